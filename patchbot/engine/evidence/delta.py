"""What a patch or a commit does, as bare lines, and whether later commits took that back."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from patchbot.engine.lines.align import ALIKE, likeness
from patchbot.engine.lines.text import has_substance
from patchbot.tree import Change, Commit

Lines = Counter[tuple[str, bytes]]
"""By file, however they are spaced."""
MAX_COMPARED = 20
UNLIKE, SAME = 0.35, 0.8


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


def in_same_places(ours: Sequence[Change], theirs: Sequence[Change]) -> bool:
    """Whether the changes that share lines mostly share a neighbour too. A backport's context may differ in part."""
    lines = [(change, _substance(change)) for change in theirs]
    pairings = ([other for other, shared in lines if shared & _substance(change)] for change in ours)
    agree = [
        any(_are_neighbours(change, other) for other in others)
        for change, others in zip(ours, pairings, strict=True)
        if others
    ]
    return 2 * sum(agree) > len(agree)


def follow(ours: Delta, later: Iterable[tuple[Commit, Sequence[Change]]]) -> tuple[Commit | None, Lines]:
    """The commit, if any, that brings back the old lines or deletes most of the new; and what became of the new."""
    live, lost = ours.added, 0
    for commit, changes in later:
        whole = Delta.of(changes)
        if whole.added & ours.removed and (whole.removed & live or not ours.added):
            return commit, live
        for part in (Delta.of([change]) for change in changes if whole.removed & live):
            if not (hit := part.removed & whole.removed & live):
                continue
            undone = not part.added or _looks_as_before(part, hit, ours.removed)
            live = live - hit if undone else live - hit + part.added
            lost += hit.total() if undone else 0
        if lost > live.total():
            return commit, live
    return None, live


def _looks_as_before(change: Delta, patched: Lines, originals: Lines) -> bool:
    """Whether what replaces the patched lines comes from the old code, or from other lines that went with them."""
    replacements = [line for _, line in list(change.added)[:MAX_COMPARED]]

    def nearest(lines: Lines) -> float:
        return max(
            (likeness(line, other) for line in replacements for _, other in list(lines)[:MAX_COMPARED]), default=0
        )

    def holds(lines: Lines) -> bool:
        return any(other in line for line in replacements for _, other in lines)

    only_others = len(replacements) <= (change.removed - patched).total() < MAX_COMPARED and nearest(patched) < UNLIKE
    return (
        only_others
        or (holds(originals) and not holds(patched) and nearest(patched) < ALIKE)
        or nearest(originals) > max(nearest(patched), SAME)
    )


def _substance(change: Change) -> set[tuple[str, bytes]]:
    return {(change.path, line.strip()) for line in (*change.removed, *change.added) if has_substance(line)}


def _are_neighbours(one: Change, other: Change) -> bool:
    sides = zip(one.above[::-1], other.above[::-1], strict=False), zip(one.below, other.below, strict=False)
    same = [[line.split() == twin.split() for line, twin in side if has_substance(line + twin)] for side in sides]
    return any(side[0] for side in same if side) or 2 * sum(map(sum, same)) >= sum(map(len, same))
