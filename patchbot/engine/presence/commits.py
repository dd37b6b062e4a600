"""Finds a patch's own commit in upstream's history, and the commits behind a conflict."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from patchbot import lazy
from patchbot.engine.lines.align import NEARLY_SAME, likeness
from patchbot.engine.lines.text import has_substance
from patchbot.engine.patching.apply import AppliedDiff
from patchbot.engine.results import FileResult
from patchbot.report import CommitRef
from patchbot.tree import Change, Commit, History

Lines = Counter[tuple[str, bytes]]
"""By file, however they are spaced."""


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


def _substance(change: Change) -> set[tuple[str, bytes]]:
    return {(change.path, line.strip()) for line in (*change.removed, *change.added) if has_substance(line)}


def _are_neighbours(one: Change, other: Change) -> bool:
    sides = zip(one.above[::-1], other.above[::-1], strict=False), zip(one.below, other.below, strict=False)
    same = [[line.split() == twin.split() for line, twin in side if has_substance(line + twin)] for side in sides]
    return any(side[0] for side in same if side) or 2 * sum(map(sum, same)) >= sum(map(len, same))


# Headers name a commit in many ways. Any hash will do as a lead, since the commit's diff must bear it out.
HASH = lazy.regex(rb"(?<![0-9A-Za-z])[0-9a-f]{7,64}(?![0-9A-Za-z])")
NAMES_THE_BUG = lazy.regex(rb"(?im)^[ \t#]*Fixes:.*")
SUBJECT = lazy.regex(rb"(?im)^(?:Subject|Description):\s*(?:\[[^\]\n]*\]\s*)*(.*(?:\n[ \t]+\S.*)*)")
ENOUGH_FOR_PATCH_ID = 2
MAX_BLAMED = 5


class Origin(NamedTuple):
    """A patch's commit upstream."""

    commit: CommitRef
    whole: bool
    """The commit does all that the patch does."""
    changed_by: CommitRef | None
    """The last commit since that removed its lines, or brought back those that it removed."""


class CommitLog:
    """The history of the files that a series touches, read when it is first needed."""

    def __init__(self, history: History | None, paths: Collection[str]) -> None:
        self._history = history
        self._paths = paths

    def origin(self, header: bytes, files: Sequence[FileResult]) -> Origin | None:
        sections = [file.section for file in files]
        paths = {section.target for section in sections}
        touching = self._touching(paths)
        named = _named(header, touching)
        # A lone commit is the whole release, whose content has been compared already.
        if not (named or touching[1:]):
            return None
        changes = [
            Change.within(file.section.target, file.alignment.old.lines, *edit)
            for file in files
            for edit in file.section.edits
        ]
        if not (ours := Delta.of(changes)).size:
            return None
        own = self._own_commits(changes, touching, named)
        theirs = [change for commit in own for change in self._changes_to(paths, commit)]
        share = ours.share_in(Delta.of(theirs))
        if 2 * share < 1:
            return None
        later = [commit for commit in touching[touching.index(own[0]) + 1 :] if commit not in own]
        deltas = ((commit, Delta.of(self._changes_to(paths, commit))) for commit in reversed(later))
        undoing = (_ref(commit) for commit, delta in deltas if delta.removed & ours.added or delta.added & ours.removed)
        whole = share == 1 and _has_every_line(theirs, changes) and not any(map(_does_more, sections))
        return Origin(_ref(own[-1]), whole, next(undoing, None))

    def _own_commits(
        self, changes: Sequence[Change], touching: Sequence[Commit], named: Sequence[Commit]
    ) -> list[Commit]:
        """The last commit that does all of it or, failing that, those that do a part."""
        ours, paths = Delta.of(changes), {change.path for change in changes}
        shares = {}
        for commit in touching:
            theirs = self._changes_to(paths, commit)
            delta = Delta.of(theirs)
            same_diff = delta == ours and (bool(named) or ours.size >= ENOUGH_FOR_PATCH_ID)
            if (same_diff or commit in named) and in_same_places(changes, theirs):
                shares[commit] = ours.share_in(delta)
        return [commit for commit in shares if shares[commit] == 1][-1:] or [
            commit for commit in shares if shares[commit]
        ]

    def blame(self, paths: Collection[str], gone: Iterable[bytes], come: Iterable[bytes]) -> tuple[CommitRef, ...]:
        """The commits that removed or added these lines."""
        gone, come = ({key for line in lines if has_substance(key := line.strip())} for lines in (gone, come))

        def is_behind(change: Change) -> bool:
            return any(
                line.strip() in keys for keys, lines in ((gone, change.removed), (come, change.added)) for line in lines
            )

        commits = self._touching(paths)
        if commits[1:]:
            commits = [commit for commit in commits if any(map(is_behind, self._changes_to(paths, commit)))]
        return tuple(map(_ref, commits[-MAX_BLAMED:]))

    @cached_property
    def _commits(self) -> Sequence[Commit]:
        return self._history.commits(self._paths) if self._history else ()

    @cached_property
    def _changes(self) -> Mapping[str, Sequence[Change]]:
        return self._history.changes(self._commits) if self._history else {}

    def _touching(self, paths: Collection[str]) -> list[Commit]:
        return [commit for commit in self._commits if any(path in paths for path in commit.paths)]

    def _changes_to(self, paths: Collection[str], commit: Commit) -> list[Change]:
        return [change for change in self._changes.get(commit.id, ()) if change.path in paths]


def _ref(commit: Commit) -> CommitRef:
    return CommitRef(commit.id, commit.subject)


def _named(header: bytes, commits: Sequence[Commit]) -> list[Commit]:
    """By hash, also where the commit was picked from that hash, or by subject."""
    hashes = tuple(found.decode() for found in HASH.findall(NAMES_THE_BUG.sub(b"", header)))
    titles = (
        part for found in SUBJECT.findall(header) or [header.strip()] for part in (found, found.partition(b"\n")[0])
    )
    subjects = [b" ".join(title.split()).lower() for title in titles]

    def is_named(commit: Commit) -> bool:
        subject = commit.subject.lower().encode(errors="replace")
        picked = any(f"cherry picked from commit {known}" in commit.message for known in hashes)
        return commit.id.startswith(hashes) or picked or any(likeness(one, subject) >= NEARLY_SAME for one in subjects)

    return list(filter(is_named, commits))


def _has_every_line(theirs: Sequence[Change], ours: Sequence[Change]) -> bool:
    """A Delta leaves out what a patch only moves or re-spaces, and so must not be the whole proof."""
    added = {(change.path, line) for change in theirs for line in change.added}
    wanted = ((change.path, line) for change in ours for line in change.added if line not in change.removed)
    return all(line in added for line in wanted if has_substance(line[1]))


def _does_more(section: AppliedDiff) -> bool:
    """Than lines can show."""
    changes_mode = section.before and section.after and section.before.mode != section.after.mode
    return bool(changes_mode or section.diff.transfer or not section.hunks)
