"""What upstream did to the tree as a whole. Only a patch in trouble asks, since answering means reading more."""

import posixpath
from collections import Counter
from collections.abc import Collection, Iterable
from functools import cached_property

from patchbot.engine.release import Release
from patchbot.engine.text import DISTINCTIVE, Text, has_substance
from patchbot.report import Place

MAX_RELATIVES = 300
SAME_FILE = 0.5
CLEAR_LEAD = 0.2
FAMILIES = dict.fromkeys((".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".cu", ".cuh"), ".c")


def family(path: str) -> str:
    """Code moves between files of one family."""
    suffix = posixpath.splitext(path)[1]
    return FAMILIES.get(suffix, suffix)


class Drift:
    def __init__(self, old: Release, new: Release) -> None:
        self.old = old
        self.new = new
        self._renames: dict[str, str | None] = {}
        self._relatives: dict[str, list[str]] = {}

    @cached_property
    def arrived(self) -> list[str]:
        return [path for path in self.new.listing if path not in self.old.listing]

    @cached_property
    def departed(self) -> list[str]:
        return [path for path in self.old.listing if path not in self.new.listing]

    @cached_property
    def changed(self) -> list[str]:
        """With the new files."""
        return [path for path, content in self.new.listing.items() if self.old.listing.get(path) != content]

    @cached_property
    def altered(self) -> dict[str, list[str]]:
        """The old release's files that were changed or removed, by base name."""
        altered: dict[str, list[str]] = {}
        for path, content in self.old.listing.items():
            if self.new.listing.get(path) != content:
                altered.setdefault(posixpath.basename(path), []).append(path)
        return altered

    def relatives(self, path: str) -> list[str]:
        """The other new and changed files that code from `path` may have gone to, ready to read."""
        if path not in self._relatives:
            self._relatives[path] = self._nearest(path, self.changed, self.new)
        return self._relatives[path]

    def predecessors(self, paths: Collection[str]) -> dict[str, Text | None]:
        """Files of the new release as the old one had them."""
        self.old.fetch(path for path in paths if path in self.old.listing)
        return {path: self.old.get(path) if path in self.old.listing else None for path in paths}

    def holders(self, needle: bytes, path: str) -> dict[str, Text]:
        """The relatives of `path` that hold these bytes."""
        texts = ((other, self.new.get(other)) for other in self.relatives(path))
        return {other: text for other, text in texts if text and needle in text.content}

    def arrival(self, key: bytes, path: str) -> Place | None:
        """Where a relative of `path` has gained this line."""
        holders = {other: text for other, text in self.holders(key, path).items() if text.count(key)}
        gainers = (other for other, was in self.predecessors(holders).items() if not (was and was.count(key)))
        return next((Place(other, holders[other].positions[key][0] + 1) for other in gainers), None)

    def arrived_as(self, path: str, text: Text) -> str | None:
        """A file of this name and much the same content that upstream has added in another folder."""
        namesakes = [other for other in self.arrived if posixpath.basename(other) == posixpath.basename(path)]
        return _best_match(path, text, self._nearest(path, namesakes, self.new), self.new)

    def absorbed(self, path: str, text: Text) -> bool:
        """Whether most of a vanished file's lines have turned up in other files."""
        lines = {key for key in text.keys if len(key) >= DISTINCTIVE}
        shared = {other: lines.intersection(now.keys) for other in self.relatives(path) if (now := self.new.get(other))}
        olds = self.predecessors([other for other in shared if shared[other]])
        arrived = {key for other, was in olds.items() for key in shared[other] if not (was and was.count(key))}
        return len(arrived) > SAME_FILE * len(lines)

    def renamed(self, path: str) -> str | None:
        """The new name of a file that the new release lacks, where only one is plausible."""
        if path not in self._renames:
            self._renames[path] = self._find_rename(path) if path in self.old.listing else None
        return self._renames[path]

    def _find_rename(self, path: str) -> str | None:
        text = self.old.get(path)
        copies = [other for other in self.arrived if self.new.listing[other] == self.old.listing[path]]
        found = text and _best_match(path, text, self._nearest(path, copies or self.arrived, self.new), self.new)
        if not found or not (heir := self.new.get(found)):
            return None
        # The match must be mutual: the file may be gone while its lookalike was renamed.
        return (
            found
            if _best_match(found, heir, {path, *self._nearest(found, self.departed, self.old)}, self.old) == path
            else None
        )

    @staticmethod
    def _nearest(path: str, among: Iterable[str], release: Release) -> list[str]:
        def distance(other: str) -> tuple[bool, int]:
            return _stem(other) != _stem(path), -len(posixpath.commonprefix([path, other]))

        kin = (
            other for other in among if other != path and (family(other) == family(path) or _stem(other) == _stem(path))
        )
        nearest = sorted(kin, key=distance)[:MAX_RELATIVES]
        release.fetch(nearest)
        return nearest


def _stem(path: str) -> str:
    return posixpath.basename(path).split(".")[0]


def _best_match(path: str, text: Text, candidates: Iterable[str], release: Release) -> str | None:
    lines = Counter(filter(has_substance, text.keys))
    scores = {other: _similarity(lines, found) for other in candidates if (found := release.get(other))}
    best = max(scores.values(), default=0)
    close = [other for other, score in scores.items() if score >= SAME_FILE and score > best - CLEAR_LEAD]
    if len(close) > 1:
        close = [other for other in close if posixpath.basename(other) == posixpath.basename(path)]
    return close[0] if len(close) == 1 else None


def _similarity(lines: Counter[bytes], other: Text) -> float:
    if lines.keys().isdisjoint(other.keys):
        return 0
    theirs = Counter(filter(has_substance, other.keys))
    return 2 * (lines & theirs).total() / (lines.total() + theirs.total())
