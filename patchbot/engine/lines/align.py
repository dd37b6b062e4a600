"""Which lines of one version of a file are which lines of another.

Lines are compared by key, so indentation plays no part. A landmark is a line of substance that each version has
exactly once. Lines belong to the heading above them, so a match grows down from a landmark before it grows up.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, pairwise, takewhile
from operator import itemgetter

from patchbot.engine.lines.linediff import EqualRun, common_length, heaviest_rising, landmark_runs, matching_runs
from patchbot.engine.lines.text import FileText, has_substance

# Every cut-off for likeness, from 0 to 1.
ALIKE = 0.6
"""A line may be another, edited."""
RESEMBLES = 0.75
"""It probably is."""
NEARLY_SAME = 0.9
CLEARLY_MORE = 0.1
SAME_FILE = 0.5
"""The share of their lines that a file and its renamed self have in common."""
MAX_LIKENED = slice(1000)
"""Of a line's bytes, since the work grows with their square."""
MAX_COMPARED = 200
MAX_PARAMETERS = 10
Pair = tuple[int, int]
"""A line's index in the old file, and in the new."""
OLD, NEW = itemgetter(0), itemgetter(1)


def likeness(one: bytes, other: bytes) -> float:
    from rapidfuzz.distance import Indel

    return Indel.normalized_similarity(one[MAX_LIKENED], other[MAX_LIKENED])


def most_like(key: bytes, among: Mapping[int, bytes], enough: float) -> int | None:
    if not among:
        return None
    from rapidfuzz.distance import Indel
    from rapidfuzz.process import extractOne

    found = extractOne(
        key, among, scorer=Indel.normalized_similarity, processor=itemgetter(MAX_LIKENED), score_cutoff=enough
    )
    return found[2] if found else None


def lost_much(keys: Sequence[bytes], old: FileText, new: FileText) -> bool:
    """Whether about half of these lines of the old file, or more, are gone from the new."""
    telling = list(filter(has_substance, keys))
    lost = sum(new.count(key) < old.count(key) for key in telling)
    return lost > 1 and 2 * lost >= len(telling) - 1


class Alignment:
    def __init__(self, old: FileText, new: FileText) -> None:
        self.old = old
        self.new = new
        self._gaps: dict[int, list[EqualRun]] = {}

    @cached_property
    def runs(self) -> list[EqualRun]:
        """The equal lines from each landmark on, in the old file's order. The files' two ends count as landmarks."""
        head = common_length(self.old.keys, 0, self.new.keys, 0)
        inner = landmark_runs(self.old.index, self.new.index, head)
        return [EqualRun(-1, -1, head + 1), *inner, EqualRun(len(self.old), len(self.new), 1)]

    @cached_property
    def anchors(self) -> list[EqualRun]:
        """The runs that did not move."""
        return [self.runs[0], *heaviest_rising(self.runs[1:-1]), self.runs[-1]]

    def is_landmark(self, key: bytes) -> bool:
        return self.old.count(key) == 1 == self.new.count(key) and has_substance(key)

    def landmark_above(self, index: int, runs: Sequence[EqualRun]) -> Pair:
        """The last one before an old line, among these runs."""
        start, place, size = runs[bisect_left(runs, index, key=OLD) - 1]
        found = self._first_landmark(range(min(start + size, index) - 1, start, -1), default=start)
        return found, found + place - start

    def landmark_below(self, index: int, runs: Sequence[EqualRun]) -> Pair:
        """The first one from an old line on."""
        number = bisect_left(runs, index, key=OLD)
        (start, place, size), following = runs[number - 1], runs[number]
        found = self._first_landmark(range(index, start + size), default=following.old)
        return found, following.new if found == following.old else found + place - start

    def kept(self, index: int) -> int | None:
        """Where an old line is now, if it stayed."""
        start, place, size = self._around(index, OLD)[0]
        return index + place - start if index < start + size else None

    def is_inherited(self, new_index: int) -> bool:
        run = self._around(new_index, NEW)[0]
        return new_index < run.new + run.size

    def gained(self, lines: range) -> Iterator[int]:
        """Those of the new lines that are not inherited."""
        index = lines.start
        while index < lines.stop:
            run, following = self._around(index, NEW)
            if index < run.new + run.size:
                index = run.new + run.size
            else:
                end = max(following.new, index + 1)
                yield from range(index, min(end, lines.stop))
                index = end

    def between(self, start: int, end: int) -> tuple[range, range]:
        """Widens old lines to the nearest that stayed, exclusive, and gives what now stands between those two."""
        above = self._around(start - 1, OLD)[0]
        first = min(above.old + above.size, start)
        last, below = self._around(end, OLD)
        below = last if end < last.old + last.size else below
        stop = max(below.old, end)
        return range(first, stop), range(first + above.new - above.old, stop + below.new - below.old)

    def counterpart(self, index: int) -> int | None:
        """The line itself or, where upstream edited it, the one line in its place that clearly resembles it."""
        if (same := self.kept(index)) is not None:
            return same
        was, now = self.between(index, index + 1)
        key = self.old.keys[index]
        found = _clearly_most_like(key, self.new, now)
        if found is not None and _clearly_most_like(self.new.keys[found], self.old, was) == index:
            return found
        # One line for one is an edit too, unless the old line went elsewhere.
        return now.start if len(was) == len(now) == 1 and self.new.count(key) < self.old.count(key) else None

    @cached_property
    def is_unchanged(self) -> bool:
        return self.old.same_as(self.new)

    @cached_property
    def gaps(self) -> list[tuple[range, range]]:
        """The old and new lines between the anchors: at least all that did not stay."""
        pairs = () if self.is_unchanged else pairwise(self.anchors)
        return [(range(run.old + run.size, then.old), range(run.new + run.size, then.new)) for run, then in pairs]

    @cached_property
    def lost_content(self) -> bytes:
        """With the lines that open a list in which something changed, as a function's name does its parameters."""
        lines, keys = self.old.lines, self.old.keys
        spans = (range(was.start - 1, max(was.start - MAX_PARAMETERS, -1), -1) for was, now in self.gaps if was or now)
        heads = (index for span in spans for index in takewhile(lambda i: keys[i].endswith((b",", b"(")), span))
        return b"".join(lines[index] for index in chain(heads, *(was for was, _ in self.gaps)))

    @cached_property
    def gained_content(self) -> bytes:
        return b"".join(line for _, now in self.gaps for line in self.new.lines[now.start : now.stop])

    def has_lost(self, start: int, end: int) -> bool:
        """Whether enough lines in and around these are gone from the file for the code to be in another."""
        return lost_much(self.old.keys[max(start - 3, 0) : end + 3], self.old, self.new)

    @cached_property
    def reverse(self) -> "Alignment":
        return Alignment(self.new, self.old)

    def _first_landmark(self, indexes: Iterable[int], default: int) -> int:
        return next((index for index in indexes if self.is_landmark(self.old.keys[index])), default)

    def _around(self, index: int, side: "itemgetter[int]") -> tuple[EqualRun, EqualRun]:
        """The last run that starts at or before a line, and the next. Gaps are only compared when asked about."""
        number = min(bisect_right(self.anchors, index, key=side), len(self.anchors) - 1)
        above, below = self.anchors[number - 1], self.anchors[number]
        if index < side(above) + above.size:
            return above, below
        if number not in self._gaps:
            start, place = above.old + above.size, above.new + above.size
            inner = matching_runs(self.old.keys[start : below.old], self.new.keys[place : below.new], start, place)
            self._gaps[number] = [above, *inner, below, below]
        runs = self._gaps[number]
        position = min(bisect_right(runs, index, key=side), len(runs) - 1)
        return runs[position - 1], runs[position]


def _clearly_most_like(key: bytes, text: FileText, among: range) -> int | None:
    if not has_substance(key) or len(among) > MAX_COMPARED:
        return None
    scores = sorted(((likeness(key, text.keys[index]), index) for index in among), reverse=True)
    if not scores or scores[0][0] < ALIKE:
        return None
    return scores[0][1] if len(scores) == 1 or scores[1][0] < scores[0][0] - CLEARLY_MORE else None
