"""Makes added lines follow a block that upstream re-indented."""

from collections.abc import Callable, Sequence

from patchbot.engine.lines.outline import indent_width, indentation


def follow_indentation(added: Sequence[bytes], samples: Sequence[tuple[bytes, bytes]]) -> tuple[bytes, ...] | None:
    """`samples` are nearby lines, as they were and as they are. None where no one rule explains them all."""
    samples = [(old, new) for old, new in samples if _follows(old)]
    if not samples:
        return None
    had_tabs, has_tabs = (any(b"\t" in indentation(pair[side]) for pair in samples) for side in (0, 1))
    # A backport may be indented as upstream's later code is, and unlike the lines around it.
    margins = [indentation(line) for line in added if _follows(line)]
    is_restyled = had_tabs != has_tabs and all((b"\t" in margin) == has_tabs for margin in margins)
    if is_restyled and min(margins, key=len, default=b"") in {indentation(new) for _, new in samples} - {b""}:
        return tuple(added)
    was, now = max((indent_width(old), indent_width(new)) for old, new in samples)
    rules: list[Callable[[int], float]] = [lambda width: width + now - was, lambda width: width * now / (was or 1)]
    for rule in rules[:: -1 if was and had_tabs != has_tabs else 1]:
        if all(rule(indent_width(old)) == indent_width(new) for old, new in samples):
            widths = [rule(indent_width(line)) if _follows(line) else None for line in added]
            if any(width is not None and (width < 0 or width % 1) for width in widths):
                return None
            return tuple(_indented(line, width, has_tabs) for line, width in zip(added, widths, strict=True))
    return None


def _follows(line: bytes) -> bool:
    """Blank lines and the preprocessor's stay at the margin."""
    return bool(line.strip()) and not line.startswith(b"#")


def _indented(line: bytes, width: float | None, tabs: bool) -> bytes:
    if width is None:
        return line
    tab_count, spaces = divmod(int(width), 8) if tabs else (0, int(width))
    return b"\t" * tab_count + b" " * spaces + line.lstrip(b" \t")
