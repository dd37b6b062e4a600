"""Which lines of one version of a file are which lines of another."""

from bisect import bisect_left
from functools import cached_property
from operator import itemgetter

from rapidfuzz.distance import Indel

from patchbot.engine.linediff import Pairs, longest_rising, matching_lines
from patchbot.engine.text import Text, has_substance

ALIKE = 0.6
MAX_COMPARED = 200


def likeness(one: bytes, other: bytes) -> float:
    return Indel.normalized_similarity(one, other)


class Alignment:
    """By keys, so indentation plays no part. The lines between two anchors are only compared when asked about."""

    def __init__(self, old: Text, new: Text) -> None:
        self.old = old
        self.new = new
        self._gaps: dict[int, Pairs] = {}

    @cached_property
    def landmarks(self) -> Pairs:
        """The lines of substance that each side has exactly once, in the old file's order."""
        old_counts, new_counts, places = self.old.counts, self.new.counts, self.new.last_places
        return [
            (index, places[key])
            for index, key in enumerate(self.old.keys)
            if old_counts[key] == 1 and new_counts.get(key) == 1 and (key[:1].isalpha() or has_substance(key))
        ]

    @cached_property
    def new_landmarks(self) -> list[int]:
        return sorted(map(itemgetter(1), self.landmarks))

    @cached_property
    def anchors(self) -> Pairs:
        """The most landmarks that kept their order, and the two ends of the file, which count as lines."""
        return [(-1, -1), *longest_rising(self.landmarks), (len(self.old), len(self.new))]

    def kept(self, index: int) -> int | None:
        """Where an old line is now, if it stayed."""
        was, now = self._next_kept(index, side=0)[1]
        return now if was == index else None

    def is_inherited(self, new_index: int) -> bool:
        return bool(self.old.count(self.new.keys[new_index])) and self._next_kept(new_index, side=1)[1][1] == new_index

    def between(self, start: int, end: int) -> tuple[range, range]:
        """Widens old lines to the nearest that stayed, exclusive, and gives what now stands between those two."""
        above, below = self._next_kept(start, side=0)[0], self._next_kept(end, side=0)[1]
        return range(above[0] + 1, below[0]), range(above[1] + 1, below[1])

    def counterpart(self, index: int) -> int | None:
        """The line itself or, where upstream edited it, the one line in its place that clearly resembles it."""
        if (same := self.kept(index)) is not None:
            return same
        was, now = self.between(index, index + 1)
        key = self.old.keys[index]
        found = _most_alike(key, self.new, now)
        if found is not None and _most_alike(self.new.keys[found], self.old, was) == index:
            return found
        # One line for one is an edit too, unless the old line went elsewhere.
        return now.start if len(was) == len(now) == 1 and self.new.count(key) < self.old.count(key) else None

    def _next_kept(self, index: int, side: int) -> tuple[tuple[int, int], tuple[int, int]]:
        """The pair of kept lines before a line of one side, and the pair at or after it."""
        number = max(bisect_left(self.anchors, index, key=itemgetter(side)), 1)
        if number not in self._gaps:
            (old_above, above), (old_below, below) = ends = self.anchors[number - 1 : number + 1]
            inner = matching_lines(self.old.keys[old_above + 1 : old_below], self.new.keys[above + 1 : below])
            self._gaps[number] = [ends[0], *((old_above + 1 + was, above + 1 + now) for was, now in inner), ends[1]]
        pairs = self._gaps[number]
        position = bisect_left(pairs, index, key=itemgetter(side))
        return pairs[position - 1], pairs[position]


def _most_alike(key: bytes, text: Text, among: range) -> int | None:
    if not has_substance(key) or len(among) > MAX_COMPARED:
        return None
    scores = sorted(((likeness(key, text.keys[index]), index) for index in among), reverse=True)
    if not scores or scores[0][0] < ALIKE:
        return None
    return scores[0][1] if len(scores) == 1 or scores[1][0] < scores[0][0] - 0.1 else None
