"""Finds lines in a file. Indexes are built as they pay off, since most files are asked about only a few lines."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import count, islice

NEAR = 40
SCANS_BEFORE_INDEXING = 6
COMMON = 500
MAX_OPENING = 12


class Keys:
    def __init__(self, keys: Sequence[bytes], counts: dict[bytes, int] | None = None) -> None:
        self.keys = keys
        self.counts = Counter(keys) if counts is None else counts
        self.count: Callable[[bytes], int | None] = self.counts.get
        """None or 0 for a key that is not there."""
        self._scans = 0
        self._last_places: dict[bytes, int] = {}
        self._places: dict[bytes, list[int]] = {}
        self._openings: dict[int, dict[tuple[bytes, ...], list[int]]] = {}
        self._found: dict[tuple[bytes, ...], list[int]] = {}

    def place(self, key: bytes, expected: int = 0) -> int:
        """Of a key that occurs once."""
        if self._last_places:
            return self._last_places[key]
        if key in (near := self.keys[expected : expected + NEAR]):
            return expected + near.index(key)
        self._scans += 1
        if self._scans == SCANS_BEFORE_INDEXING:
            self._last_places = dict(zip(self.keys, count(), strict=False))
        return self.keys.index(key)

    def places(self, key: bytes) -> list[int]:
        if key not in self._places:
            times, index = self.count(key) or 0, -1
            several = (index := self.keys.index(key, index + 1) for _ in range(times))
            self._places[key] = [self.place(key)] if times == 1 else list(several)
        return self._places[key]

    def find(self, keys: Sequence[bytes]) -> list[int]:
        """Everywhere that a run of keys starts, in order."""
        run = tuple(keys)
        if run not in self._found:
            starts = self._possible_starts(run)
            self._found[run] = [start for start in starts if tuple(self.keys[start : start + len(run)]) == run]
        return self._found[run]

    def _possible_starts(self, run: tuple[bytes, ...]) -> list[int]:
        times = [self.count(key) or 0 for key in run]
        if min(times) <= COMMON or len(run) == 1:
            rarest = times.index(min(times))
            return [index - rarest for index in self.places(run[rarest]) if index >= rarest]
        # In a repetitive file no one line narrows the search, but several together do.
        opening = run[:MAX_OPENING]
        if len(opening) not in self._openings:
            starts = self._openings[len(opening)] = defaultdict(list)
            shifted = (islice(self.keys, skip, None) for skip in range(len(opening)))
            for index, keys in enumerate(zip(*shifted, strict=False)):
                starts[keys].append(index)
        return self._openings[len(opening)].get(opening, [])
