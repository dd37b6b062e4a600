"""Removes lines from a spec together with what would be left dangling: comments, empty conditionals, blank lines."""

from collections.abc import Iterable, Iterator

from patchbot import lazy
from patchbot.recipes.rpm.spec import Spec
from patchbot.recipes.rpm.statements import LogicalLine
from patchbot.recipes.text import Replacement, TextLine

PATCH_LINE = lazy.regex(r"\s*(%\{[!?]+\w+:\s*)?((?i:patch)\s*+\d*\s*:|%(auto)?patch(?!list))")
COMMENT = lazy.regex(r"\s*(#|%dnl\b)")
NOT_ITS_OWN = lazy.regex(
    r"\s*(#++|%dnl)\s*+((?i:patch|source)\d*\s*:\s*\S+\s*$|%*(auto)?patch\s*(\d|-)|.*[-=#*]{3}|.*%(global|define))|\s*##"
)
"""A line that is commented out, a rule, a heading, or a definition, which rpm heeds even in a comment."""
OPENS, CLOSES = lazy.regex(r"\s*%if"), lazy.regex(r"\s*%endif")
SHELL_OPENS, SHELL_CLOSES = lazy.regex(r"(^|[\s;])(then|do|else)\s*$"), lazy.regex(r"\s*(fi|done|else|elif)\b")


def removals(spec: Spec, statements: Iterable[LogicalLine]) -> Iterator[Replacement]:
    lines = spec.text.lines()
    listed = {patch.statement.line - 1 for patch in (*spec.patches, *spec.unused)}
    doomed = {statement.line - 1 + index for statement in statements for index in range(statement.text.count("\n") + 1)}
    for first, last in _runs(doomed):
        while True:
            # A comment speaks for all the patches that follow it directly, so it goes only with the last of them.
            shared = last + 1 in listed or PATCH_LINE.match(_text(lines, last + 1))
            while not shared and COMMENT.match(above := _text(lines, first - 1)) and not NOT_ITS_OWN.match(above):
                first -= 1
            doomed.update(range(first, last + 1))
            while first - 1 in doomed:
                first -= 1
            if not (OPENS.match(_text(lines, first - 1)) and CLOSES.match(_text(lines, last + 1))):
                break
            first, last = first - 1, last + 1
    for first, last in _runs(doomed):
        above, below = _text(lines, first - 1), _text(lines, last + 1)
        doubled_blank = not above.strip() and not below.strip() and last + 1 < len(lines)
        # The shell refuses a branch without a command.
        filler = ":\n" if SHELL_OPENS.search(above) and not COMMENT.match(above) and SHELL_CLOSES.match(below) else ""
        yield Replacement(lines[first].start, lines[last + doubled_blank].end, filler)


def _runs(indexes: set[int]) -> list[tuple[int, int]]:
    firsts = sorted(index for index in indexes if index - 1 not in indexes)
    return list(zip(firsts, sorted(index for index in indexes if index + 1 not in indexes), strict=True))


def _text(lines: list[TextLine], index: int) -> str:
    return lines[index].text if 0 <= index < len(lines) else ""
