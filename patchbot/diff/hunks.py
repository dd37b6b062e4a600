"""Cuts a file's changes into hunks, as `diff -up` and git both do."""

from collections.abc import Iterable, Iterator, Sequence

from patchbot import lazy
from patchbot.diff.model import Hunk, Line

USUAL_CONTEXT = 3
RCS_KEYWORD = lazy.regex(rb"\$(?:Id|Header|Date|Author|Revision|Source|Log|NetBSD|FreeBSD)\b[^$\n]*\$")
"""CVS would expand one inside the patch file, which then no longer applies. So it is kept out of the context."""
FUNCTION = lazy.regex(rb"[A-Za-z$_]")

Replacement = tuple[int, int, tuple[bytes, ...]]
"""Where some old lines start and end, and the lines that take their place."""


def cut(old: Sequence[bytes], replacements: Iterable[Replacement]) -> Iterator[Hunk]:
    """The hunks have no headings and no bytes yet."""
    growth = 0
    for group in grouped(replacements):
        start, end = max(group[0][0] - USUAL_CONTEXT, 0), group[-1][1] + USUAL_CONTEXT
        yield Hunk(start, start + growth, hunk_lines(old, start, end, group))
        growth += sum(len(added) - (last - first) for first, last, added in group)


def grouped(replacements: Iterable[Replacement]) -> list[list[Replacement]]:
    """Those whose context would meet share a hunk, and those that touch become one."""
    groups: list[list[Replacement]] = []
    for start, end, added in replacements:
        if not groups or start - groups[-1][-1][1] > 2 * USUAL_CONTEXT:
            groups.append([])
        elif start == groups[-1][-1][1]:
            start, _, earlier = groups[-1].pop()
            added = earlier + added
        groups[-1].append((start, end, added))
    return groups


def hunk_lines(old: Sequence[bytes], start: int, end: int, replacements: Iterable[Replacement]) -> tuple[Line, ...]:
    lines: list[Line] = []
    for first, last, added in replacements:
        lines += (Line(" ", line) for line in old[start:first])
        lines += (Line("-", line) for line in old[first:last])
        lines += (Line("+", line) for line in added)
        start = last
    return (*lines, *(Line(" ", line) for line in old[start:end]))


def headings(old: Sequence[bytes], starts: Iterable[int], width: int) -> Iterator[bytes]:
    """For hunks in order: the nearest line above each that starts with a letter, `$` or `_`."""
    heading, searched = b"", 0
    for start in starts:
        if line := next(filter(FUNCTION.match, (old[index] for index in reversed(range(searched, start)))), None):
            heading = b" " + line[:width].rstrip()
        searched = start
        yield heading
