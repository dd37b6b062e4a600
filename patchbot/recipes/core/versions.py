"""The edits that put another version where a recipe has the pinned one."""

import re
from collections.abc import Iterable

from patchbot.recipes.core.spans import Span
from patchbot.recipes.core.values import Piece, Value
from patchbot.recipes.origin import mention

MAX_PIECES = 8
BRANCH_FOLDERS = (r"(?:(?<=/)|(?<=/v)){}(?=(?:\.x)?/)", r"(?:^|(?<=[/-])|(?<=/v)){}(?=(?:\.x)?/|$)")
"""Where the version's first part, and its first two, are taken to follow it."""


def spread(value: Value, version: str) -> dict[Span, str]:
    """Shares the version out among the places that make up `value`, as in `$(MAJOR).$(MINOR)`. Empty if it cannot."""
    free = [piece for piece in value.pieces if piece.span and re.search(r"\d", piece.text)]

    def by_numbers(piece: Piece) -> str:
        return re.sub(r"\d+", r"\\d+", re.escape(piece.text))

    def by_dots(piece: Piece) -> str:
        """Each takes as many parts as it has, and the last takes the rest."""
        return ".+" if piece is free[-1] else r"\.".join(part and "[^.]+" for part in piece.text.split("."))

    for shape in (by_numbers, by_dots) if 0 < len(free) <= MAX_PIECES else ():
        pattern = "".join(f"({shape(piece)})" if piece in free else re.escape(piece.text) for piece in value.pieces)
        if match := re.fullmatch(pattern, version):
            return {piece.span: text for piece, text in zip(free, match.groups(), strict=True) if piece.span}
    return {}


def respell(spans: Iterable[Span], old: str, new: str) -> dict[Span, str]:
    """Wherever they spell the version out, as `1.2.3`, `1_2_3` or `1-2-3`, or name a folder `1.2` or `v1` after it."""
    spellings = {old.replace(".", mark): new.replace(".", mark) for mark in "_-."}
    patterns = [mention(spelling).pattern for spelling in spellings]
    for length, folder in enumerate(BRANCH_FOLDERS[: old.count(".")], 1):
        old_branch, new_branch = (".".join(version.split(".")[:length]) for version in (old, new))
        spellings[old_branch] = new_branch
        patterns.append(folder.format(re.escape(old_branch)))
    pattern = re.compile("|".join(patterns))
    return {span.part(*match.span()): spellings[match[0]] for span in spans for match in pattern.finditer(span.text)}
