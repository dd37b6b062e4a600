"""What a patch or a commit does, as bare lines, and whether later commits took that back."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from patchbot.engine.lines.align import likeness
from patchbot.engine.lines.text import has_substance
from patchbot.tree import Change, Commit

Lines = Counter[tuple[str, bytes]]
"""By file, however they are spaced."""
MAX_COMPARED = 20


class Delta(NamedTuple):
    """Lines of substance, net of those that only move."""

    added: Lines
    removed: Lines

    @classmethod
    def of(cls, changes: Iterable[Change]) -> "Delta":
        added: Lines = Counter()
        removed: Lines = Counter()
        for change in changes:
            for counter, lines in ((added, change.added), (removed, change.removed)):
                counter.update((change.path, b" ".join(line.split())) for line in lines if has_substance(line))
        return cls(added - removed, removed - added)

    @property
    def size(self) -> int:
        return self.added.total() + self.removed.total()

    def share_in(self, other: "Delta") -> float:
        return ((self.added & other.added).total() + (self.removed & other.removed).total()) / self.size


def undoing(ours: Delta, later: Iterable[tuple[Commit, Sequence[Change]]]) -> Commit | None:
    """The commit that brings back the old lines, or deletes most of the new. Edits to those are followed."""
    live, lost = ours.added, 0
    for commit, changes in later:
        whole = Delta.of(changes)
        if whole.added & ours.removed and (whole.removed & live or not ours.added):
            return commit
        for part in (Delta.of([change]) for change in changes if whole.removed & live):
            if not (hit := part.removed & whole.removed & live):
                continue
            undone = not part.added or _looks_as_before(part.added, hit, ours.removed)
            live = live - hit if undone else live - hit + part.added
            lost += hit.total() if undone else 0
        if lost > live.total():
            return commit
    return None


def _looks_as_before(replacements: Lines, patched: Lines, originals: Lines) -> bool:
    def nearest(lines: Lines) -> float:
        pairs = (
            (line, other) for _, line in list(replacements)[:MAX_COMPARED] for _, other in list(lines)[:MAX_COMPARED]
        )
        return max((likeness(*pair) for pair in pairs), default=0)

    return nearest(originals) > max(nearest(patched), 0.8)
