"""Where GNU `patch -f` puts each hunk of a file, and the numbers that it prints."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from heapq import merge
from itertools import chain
from typing import NamedTuple

from patchbot.diff import Hunk
from patchbot.engine.lines.text import FileText, LineEdit

MAX_FUZZ = 2


class Match(NamedTuple):
    start: int
    """Of the hunk's first line, in the file as it was."""
    line: int
    offset: int
    fuzz: int
    edits: tuple[LineEdit, ...]


def match_hunks(text: FileText, hunks: Sequence[Hunk], anchors: bool = True) -> list[Match | None]:
    matches: list[Match | None] = []
    offset = growth = frozen = 0
    for hunk in hunks:
        match = None
        for fuzz in range(min(MAX_FUZZ, max(hunk.context)) + 1):
            start = _locate(text, hunk, hunk.old_start + offset, frozen, fuzz, anchors)
            if start is None:
                continue
            offset, edits = start - hunk.old_start, edits_at(hunk, start if hunk.old else min(start, len(text)))
            if edits[0].start >= frozen:
                match = Match(start, start + 1 + growth, offset, fuzz, edits)
                growth, frozen = growth + sum(edit.growth for edit in edits), edits[-1].end
            break
        matches.append(match)
    return matches


def edits_at(hunk: Hunk, start: int) -> tuple[LineEdit, ...]:
    return tuple(LineEdit(start + first, start + end, added) for first, end, added in hunk.runs)


def _locate(text: FileText, hunk: Hunk, guess: int, frozen: int, fuzz: int, anchors: bool) -> int | None:
    """`frozen` lines have been written out for earlier hunks."""
    old = hunk.old
    if not old:
        return guess if guess >= 0 else None
    leading, trailing = hunk.context
    # The side with less context is taken to have lost it to an end of the file, until fuzz evens them out.
    skip_first, skip_last = (fuzz + side - max(leading, trailing) for side in (leading, trailing))
    at_top, at_bottom = anchors and skip_first < 0 and hunk.old_start == 0, anchors and skip_last < 0
    skip_first, skip_last = max(skip_first, 0), max(skip_last, 0)
    needed = old[skip_first : len(old) - skip_last]
    last = len(text) - (len(old) - skip_last)

    def fits(start: int) -> bool:
        return 0 <= start <= last and text.lines[start + skip_first : start + skip_first + len(needed)] == needed

    if at_top:
        return 0 if frozen <= leading and fits(0) else None
    if at_bottom:
        return last if last >= frozen and fits(last) else None
    if guess < frozen and guess <= last:
        # A guess inside the frozen lines is mirrored about their edge: that, the edge, then all that follows.
        mirrored = 2 * guess - frozen
        onward = _outward(text, needed, skip_first, mirrored, len(text))
        return next(filter(fits, chain([mirrored, frozen], onward)), None)
    if fits(guess):
        return guess
    return next(filter(fits, _outward(text, needed, skip_first, guess, frozen)), None)


def _outward(text: FileText, needed: list[bytes], skipped: int, guess: int, floor: int) -> Iterator[int]:
    """Possible starts, nearest first and forward on a tie. The backward search stops at `floor`."""
    found = text.find([line.strip() for line in needed]) if needed else range(len(text) + 1)
    middle = bisect_left(found, guess + skipped)
    forward = (found[index] - skipped for index in range(middle, len(found)))
    backward = (found[index] - skipped for index in reversed(range(bisect_left(found, floor + skipped), middle)))
    return merge(forward, backward, key=lambda start: abs(start - guess))
