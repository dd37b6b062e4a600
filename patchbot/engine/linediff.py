"""A patience diff: lines that each side has once are paired first, then what lies between them."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence

from rapidfuzz.distance import Indel, Levenshtein

from patchbot.engine.text import Edit, has_substance

Pairs = list[tuple[int, int]]
EXACT_DIFF_CELLS = 10**8
"""Beyond this many pairs of lines, the exact diff gives way to one whose cost follows the size of the change."""
MAX_DEPTH = 8


def edits_between(old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[Edit]:
    old_done = new_done = 0
    for old_index, new_index in (*matching_lines(old, new), (len(old), len(new))):
        if (old_index, new_index) != (old_done, new_done):
            yield Edit(old_done, old_index, tuple(new[new_done:new_index]))
        old_done, new_done = old_index + 1, new_index + 1


def matching_lines(old: Sequence[bytes], new: Sequence[bytes], depth: int = 0) -> Pairs:
    # Lines belong to the heading above them, so a match grows down from an anchor before it grows up.
    head = next(
        (i for i, (one, other) in enumerate(zip(old, new, strict=False)) if one != other), min(len(old), len(new))
    )
    pairs = [(index, index) for index in range(head)]
    old, new = old[head:], new[head:]
    if not old or not new:
        return pairs
    anchors = longest_rising(_unique_pairs(old, new)) if depth < MAX_DEPTH else []
    rest = _around(anchors, old, new, depth) if anchors else _common_subsequence(old, new)
    return pairs + [(head + one, head + other) for one, other in rest]


def longest_rising(pairs: Pairs) -> Pairs:
    """The most pairs that are in one order on both sides."""
    targets = [target for _, target in pairs]
    if targets == sorted(targets):
        return pairs
    tails: list[int] = []
    lengths = []
    for target in targets:
        length = len(tails) if not tails or tails[-1] < target else bisect_left(tails, target)
        tails[length : length + 1] = [target]
        lengths.append(length)
    run: Pairs = []
    wanted = len(tails) - 1
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == wanted:
            run.append(pair)
            wanted -= 1
    return run[::-1]


def _unique_pairs(old: Sequence[bytes], new: Sequence[bytes]) -> Pairs:
    old_counts, new_counts = Counter(old), Counter(new)
    places = dict(zip(new, range(len(new)), strict=True))
    return [
        (index, places[line])
        for index, line in enumerate(old)
        if old_counts[line] == 1 == new_counts.get(line) and has_substance(line)
    ]


def _around(anchors: Pairs, old: Sequence[bytes], new: Sequence[bytes], depth: int) -> Pairs:
    pairs: Pairs = []
    old_done = new_done = 0
    for old_index, new_index in (*anchors, (len(old), len(new))):
        if old_done < old_index and new_done < new_index:
            gap = matching_lines(old[old_done:old_index], new[new_done:new_index], depth + 1)
            pairs += [(old_done + one, new_done + other) for one, other in gap]
        pairs.append((old_index, new_index))
        old_done, new_done = old_index + 1, new_index + 1
    return pairs[:-1]


def _common_subsequence(old: Sequence[bytes], new: Sequence[bytes]) -> Pairs:
    numbers = {line: number for number, line in enumerate({*old, *new})}
    sides = [numbers[line] for line in old], [numbers[line] for line in new]
    small = len(old) * len(new) <= EXACT_DIFF_CELLS
    steps = Indel.editops(*sides) if small else Levenshtein.editops(*sides, score_hint=32)
    return [(block.a + step, block.b + step) for block in steps.as_matching_blocks() for step in range(block.size)]
