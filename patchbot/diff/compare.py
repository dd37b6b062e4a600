"""Which lines GNU diff calls changed. Many diffs are equally short, and quilt's is the one that it picks.

The method is Myers' search from both ends ("An O(ND) Difference Algorithm and Its Variations", 1986), with the
choices that GNU diff makes before and after it. A property test holds it to the real program.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile

from patchbot.errors import BadPatchError

HORIZON = 3
"""So many of the lines that both files start and end with take part."""
MAX_ROUNDS = 4096
"""GNU diff gives up the exact search here, and guesses."""

Lines = Sequence[bytes]


def changes(old: Lines, new: Lines) -> Iterator[tuple[range, range]]:
    """Each run of old lines, and the new lines that replace it."""
    head = max(_common(old, new) - HORIZON, 0)
    tail = max(_common(old[head:][::-1], new[head:][::-1]) - HORIZON, 0)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    old_marks, new_marks = _changed(old, new)
    _slide(old, old_marks, new_marks)
    _slide(new, new_marks, old_marks)
    old_at = new_at = head
    for removed, added in zip(old_marks.split(b"\0"), new_marks.split(b"\0"), strict=True):
        if removed or added:
            yield range(old_at, old_at + len(removed)), range(new_at, new_at + len(added))
        old_at, new_at = old_at + len(removed) + 1, new_at + len(added) + 1


def _common(one: Lines, other: Lines) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))


def _changed(old: Lines, new: Lines) -> tuple[bytearray, bytearray]:
    """For each line of each file, 1 where it has no partner in the other."""
    old_kept, new_kept = _worth_pairing(old, new), _worth_pairing(new, old)
    old_marks, new_marks = bytearray(b"\1" * len(old)), bytearray(b"\1" * len(new))
    for x, y in _pairs([old[index] for index in old_kept], [new[index] for index in new_kept], 0, 0):
        old_marks[old_kept[x]] = new_marks[new_kept[y]] = 0
    return old_marks, new_marks


def _worth_pairing(lines: Lines, others: Lines) -> list[int]:
    """Leaves out lines that the other file lacks (`n`), and frequent ones (`f`) deep in a run of those."""
    counts, many = Counter(others), 5 * _rough_root(len(lines) // 64)
    kinds = "".join("f" if counts[line] > many else "." if counts[line] else "n" for line in lines)
    kinds = re.sub("n(?:f*n)*", lambda run: _left_out(run[0]), kinds)
    return [index for index, kind in enumerate(kinds) if kind != "n"]


def _left_out(run: str) -> str:
    if run.count("f") * 4 > len(run):
        return run
    run = re.sub(f"f{{{_rough_root(len(run) // 4) + 1},}}", lambda found: "." * len(found[0]), run)
    for _ in ("from the start", "from the end"):
        depth = min(at for at in (run.find("nnn"), run.find("n", 8), len(run)) if at >= 0)
        run = (run[:depth].replace("f", ".") + run[depth:])[::-1]
    return run.replace("f", "n")


def _rough_root(number: int) -> int:
    """The square root, rounded down to a power of two."""
    return 1 << max(number.bit_length() - 1, 0) // 2


def _pairs(old: Lines, new: Lines, old_at: int, new_at: int) -> Iterator[tuple[int, int]]:
    """A longest common subsequence, in no order."""
    head = _common(old, new)
    tail = _common(old[head:][::-1], new[head:][::-1])
    yield from ((old_at + step, new_at + step) for step in range(head))
    yield from ((old_at + len(old) - step, new_at + len(new) - step) for step in range(1, tail + 1))
    old, new, old_at, new_at = old[head : len(old) - tail], new[head : len(new) - tail], old_at + head, new_at + head
    if old and new:
        x, y = _midpoint(old, new)
        yield from _pairs(old[:x], new[:y], old_at, new_at)
        yield from _pairs(old[x:], new[y:], old_at + x, new_at + y)


def _midpoint(old: Lines, new: Lines) -> tuple[int, int]:
    """Where the two searches meet. Each keeps the furthest `x` that it has reached on every diagonal `x - y`."""
    width, height = len(old), len(new)
    forward, backward = {0: 0}, {width - height: width}

    def next_diagonals(reached: dict[int, int]) -> range:
        high, low = max(reached), min(reached)
        return range(high + 1 if high < width else high - 1, (low - 1 if low > -height else low + 1) - 1, -2)

    for _ in range(MAX_ROUNDS):
        before, forward = forward, {}
        for diagonal in next_diagonals(before):
            x = max(before.get(diagonal - 1, -2) + 1, before.get(diagonal + 1, -1))
            while x < width and x - diagonal < height and old[x] == new[x - diagonal]:
                x += 1
            forward[diagonal] = x
            if diagonal in backward and backward[diagonal] <= x:
                return x, x - diagonal
        before, backward = backward, {}
        for diagonal in next_diagonals(before):
            x = min(before.get(diagonal - 1, width + 1), before.get(diagonal + 1, width + 2) - 1)
            while x > 0 and x - diagonal > 0 and old[x - 1] == new[x - diagonal - 1]:
                x -= 1
            backward[diagonal] = x
            if diagonal in forward and x <= forward[diagonal]:
                return x, x - diagonal
    raise BadPatchError("it reorders too many lines to tell how GNU diff would write it")


def _slide(lines: Lines, marks: bytearray, other_marks: bytearray) -> None:
    """Joins the runs of changes that can slide together. Each then goes to the last place where it faces a change in
    the other file, or else as far down as it can."""
    faces_change = [bool(run) for run in other_marks.split(b"\0")]  # By how many paired lines lie above.
    end = above = 0
    while (start := marks.find(1, end)) >= 0:
        above += start - end
        end, size = _run_end(marks, start), 0
        while size != end - start:
            size = end - start
            while start and lines[start - 1] == lines[end - 1]:
                marks[start - 1], marks[end - 1] = 1, 0
                start, end, above = marks.rfind(0, 0, start) + 1, end - 1, above - 1
            facing = end if faces_change[above] else None
            while end < len(lines) and lines[start] == lines[end]:
                marks[start], marks[end] = 0, 1
                start, end, above = start + 1, _run_end(marks, end), above + 1
                facing = end if faces_change[above] else facing
        while facing and end > facing:
            start, end, above = start - 1, end - 1, above - 1
            marks[start], marks[end] = 1, 0


def _run_end(marks: bytearray, start: int) -> int:
    end = marks.find(0, start)
    return end if end >= 0 else len(marks)
