"""A patience diff: lines that each side has once are paired first, then what lies between them."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import compress, count, pairwise
from operator import ne
from typing import NamedTuple

from patchbot.engine.lines.keys import Keys
from patchbot.engine.lines.text import LineEdit, has_substance

EXACT_DIFF_CELLS = 10**8
"""Beyond this many pairs of lines, the exact diff gives way to one whose cost follows the size of the change."""
MAX_DEPTH = 8
MAX_STEP = 64


class EqualRun(NamedTuple):
    """Lines that are equal on both sides."""

    old: int
    new: int
    size: int


def edits_between(old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[LineEdit]:
    old_done = new_done = 0
    for run in (*matching_runs(old, new), EqualRun(len(old), len(new), 0)):
        if (run.old, run.new) != (old_done, new_done):
            yield LineEdit(old_done, run.old, tuple(new[new_done : run.new]))
        old_done, new_done = run.old + run.size, run.new + run.size


def matching_runs(
    old: Sequence[bytes], new: Sequence[bytes], old_at: int = 0, new_at: int = 0, depth: int = 0
) -> list[EqualRun]:
    """`old_at` and `new_at` are where the two sequences stand in their files."""
    if not old or not new or set(old).isdisjoint(new):
        return []
    head = common_length(old, 0, new, 0) if old[0] == new[0] else 0
    runs = [EqualRun(old_at, new_at, head)] if head else []
    old, new, old_at, new_at = old[head:], new[head:], old_at + head, new_at + head
    if not old or not new:
        return runs
    anchors = heaviest_rising(landmark_runs(Keys(old), Keys(new))) if depth < MAX_DEPTH else []
    if not anchors:
        return runs + [EqualRun(old_at + run.old, new_at + run.new, run.size) for run in _common_subsequence(old, new)]
    old_done = new_done = 0
    for start, place, size in (*anchors, EqualRun(len(old), len(new), 0)):
        runs += matching_runs(old[old_done:start], new[new_done:place], old_at + old_done, new_at + new_done, depth + 1)
        runs.append(EqualRun(old_at + start, new_at + place, size))
        old_done, new_done = start + size, place + size
    return runs[:-1]


def common_length(old: Sequence[bytes], start: int, new: Sequence[bytes], place: int) -> int:
    """How many lines are equal from these two on. Slices are compared at the speed of C."""
    length, step = 0, 8
    while True:
        one, other = old[start + length : start + length + step], new[place + length : place + length + step]
        if one != other or len(one) < step:
            return length + next(compress(count(), map(ne, one, other)), min(len(one), len(other)))
        length, step = length + step, min(step * 2, MAX_STEP)


def heaviest_rising(runs: list[EqualRun]) -> list[EqualRun]:
    """Of runs in the old order, those with the most lines that are in the new order too."""
    if all(one.new < other.new for one, other in pairwise(runs)):
        return runs
    # The best chains so far, by where they end; each that ends later has more lines.
    ends, weights, tips = [-1], [0], [-1]
    previous = []
    for number, run in enumerate(runs):
        position = bisect_left(ends, run.new)
        weight = weights[position - 1] + run.size
        previous.append(tips[position - 1])
        beaten = slice(position, bisect_left(weights, weight + 1, position))
        ends[beaten], weights[beaten], tips[beaten] = [run.new], [weight], [number]
    chain, number = [], tips[-1]
    while number >= 0:
        chain.append(runs[number])
        number = previous[number]
    return chain[::-1]


def landmark_runs(old: Keys, new: Keys, start: int = 0) -> list[EqualRun]:
    """The equal lines from each line of substance on that both sides have exactly once, in the old order."""
    runs, expected = [], 0
    old_keys, new_keys, old_count, new_count = old.keys, new.keys, old.count, new.count
    while start < len(old_keys):
        key, size = old_keys[start], 1
        if new_count(key) == 1 == old_count(key) and has_substance(key):
            place = new.place(key, expected)
            size = common_length(old_keys, start, new_keys, place)
            runs.append(EqualRun(start, place, size))
            expected = place + size
        start += size
    return runs


def _common_subsequence(old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[EqualRun]:
    if set(old).isdisjoint(new):
        return iter(())
    from rapidfuzz.distance import Indel, Levenshtein

    numbers = {line: number for number, line in enumerate({*old, *new})}
    sides = [numbers[line] for line in old], [numbers[line] for line in new]
    small = len(old) * len(new) <= EXACT_DIFF_CELLS
    steps = Indel.editops(*sides) if small else Levenshtein.editops(*sides, score_hint=32)
    return (EqualRun(block.a, block.b, block.size) for block in steps.as_matching_blocks() if block.size)
