"""Which lines of one version of a file are which lines of another."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from rapidfuzz.distance import Indel, Levenshtein

from patchbot.engine.text import Edit, Text, has_substance

Pairs = list[tuple[int, int]]
EXACT_DIFF_CELLS = 10**8
"""Beyond this many pairs of lines, the exact diff gives way to one whose cost follows the size of the change."""
MAX_DEPTH = 8
ALIKE = 0.6


def likeness(one: bytes, other: bytes) -> float:
    return Indel.normalized_similarity(one, other)


class Alignment:
    """By keys, so indentation plays no part. A landmark is a line of substance that each side has exactly once."""

    def __init__(self, old: Text, new: Text) -> None:
        self.old = old
        self.new = new

    @cached_property
    def landmarks(self) -> Pairs:
        """In the old file's order. Where code has moved, the new file has them in another."""
        return _landmarks(self.old.keys, self.new.keys)

    @cached_property
    def new_landmarks(self) -> list[int]:
        return sorted(index for _, index in self.landmarks)

    @cached_property
    def anchors(self) -> Pairs:
        """The most landmarks that are in one order on both sides."""
        return _longest_rising(self.landmarks)

    @cached_property
    def lines(self) -> dict[int, int]:
        """From old to new, for the lines that stayed; the two ends of the file count as lines."""
        return {-1: -1, len(self.old): len(self.new), **dict(_match(self.old.keys, self.new.keys, self.anchors))}

    @cached_property
    def _kept(self) -> list[int]:
        return sorted(self.lines)

    def between(self, start: int, end: int) -> tuple[range, range]:
        """Widens old lines to the nearest that stayed, exclusive, and gives what now stands between those two."""
        above, below = self._kept[bisect_left(self._kept, start) - 1], self._kept[bisect_left(self._kept, end)]
        return range(above + 1, below), range(self.lines[above] + 1, self.lines[below])

    def counterpart(self, index: int) -> int | None:
        """The line itself or, where upstream edited it, the one line in its place that clearly resembles it."""
        if index in self.lines:
            return self.lines[index]
        was, now = self.between(index, index + 1)
        found = _most_alike(self.old.keys[index], self.new, now)
        if found is not None and _most_alike(self.new.keys[found], self.old, was) == index:
            return found
        # One line for one is an edit too, unless the old line went elsewhere.
        key = self.old.keys[index]
        return now.start if len(was) == len(now) == 1 and self.new.count(key) < self.old.count(key) else None


def edits_between(old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[Edit]:
    """A diff of exact lines."""
    old_done = new_done = 0
    for old_index, new_index in (*_match(old, new, _longest_rising(_landmarks(old, new))), (len(old), len(new))):
        if (old_index, new_index) != (old_done, new_done):
            yield Edit(old_done, old_index, tuple(new[new_done:new_index]))
        old_done, new_done = old_index + 1, new_index + 1


def _most_alike(key: bytes, text: Text, among: range) -> int | None:
    scores = sorted(((likeness(key, text.keys[index]), index) for index in among), reverse=True)
    if not has_substance(key) or not scores or scores[0][0] < ALIKE:
        return None
    return scores[0][1] if len(scores) == 1 or scores[1][0] < scores[0][0] - 0.1 else None


def _landmarks(old: Sequence[bytes], new: Sequence[bytes]) -> Pairs:
    old_counts, new_counts = Counter(old), Counter(new)
    places = dict(zip(new, range(len(new)), strict=True))
    return [
        (index, places[line])
        for index, line in enumerate(old)
        if old_counts[line] == 1 == new_counts.get(line) and has_substance(line)
    ]


def _longest_rising(pairs: Pairs) -> Pairs:
    targets = [target for _, target in pairs]
    if targets == sorted(targets):
        return pairs
    tails: list[int] = []
    lengths = []
    for target in targets:
        length = bisect_left(tails, target)
        tails[length : length + 1] = [target]
        lengths.append(length)
    run: Pairs = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(tails) - 1 - len(run):
            run.append(pair)
    return run[::-1]


def _match(old: Sequence[bytes], new: Sequence[bytes], anchors: Pairs, depth: int = 0) -> Pairs:
    """Patience diff: the anchors, and what matches in the gaps between them."""
    pairs: Pairs = []
    old_done = new_done = 0
    for old_index, new_index in (*anchors, (len(old), len(new))):
        if old_done < old_index and new_done < new_index:
            gap = _match_gap(old[old_done:old_index], new[new_done:new_index], depth)
            pairs += [(old_done + one, new_done + other) for one, other in gap]
        pairs.append((old_index, new_index))
        old_done, new_done = old_index + 1, new_index + 1
    return pairs[:-1]


def _match_gap(old: Sequence[bytes], new: Sequence[bytes], depth: int) -> Pairs:
    # Lines belong to the heading above them, so a match grows down from an anchor before it grows up.
    head = _common_length(iter(old), iter(new))
    pairs = [(index, index) for index in range(head)]
    old, new = old[head:], new[head:]
    if not old or not new:
        return pairs
    if depth < MAX_DEPTH and (anchors := _longest_rising(_landmarks(old, new))):
        rest = _match(old, new, anchors, depth + 1)
    else:
        rest = _common_subsequence(old, new)
    return pairs + [(head + one, head + other) for one, other in rest]


def _common_length(old: Iterator[bytes], new: Iterator[bytes]) -> int:
    length = 0
    for one, other in zip(old, new, strict=False):
        if one != other:
            break
        length += 1
    return length


def _common_subsequence(old: Sequence[bytes], new: Sequence[bytes]) -> Pairs:
    numbers = {line: number for number, line in enumerate({*old, *new})}
    sides = [numbers[line] for line in old], [numbers[line] for line in new]
    small = len(old) * len(new) <= EXACT_DIFF_CELLS
    steps = Indel.editops(*sides) if small else Levenshtein.editops(*sides, score_hint=32)
    return [(block.a + step, block.b + step) for block in steps.as_matching_blocks() for step in range(block.size)]
