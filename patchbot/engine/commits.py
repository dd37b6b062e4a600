"""Finds a patch's own commit in upstream's history, and the commits behind a conflict."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from patchbot.engine.align import likeness
from patchbot.engine.apply import Section
from patchbot.engine.text import DISTINCTIVE, Text, has_substance
from patchbot.report import CommitRef
from patchbot.tree import Change, Commit, History

REFERENCE = re.compile(
    rb"(?im)^(?:From |commit )([0-9a-f]{40})\b"
    rb"|cherry.picked from (?:commit )?([0-9a-f]{7,40})\b"
    rb"|^\s*(?:Origin|Applied-Upstream|Upstream|Upstream-Status|Upstream-Commit):.*?\b([0-9a-f]{7,40})\b"
    rb"|^(?!\s*Fixes:).*/(?:commits?|c)/(?:\?id=)?([0-9a-f]{7,40})\b"
)
SUBJECT = re.compile(rb"(?im)^(?:Subject|Description):\s*(?:\[[^\]\n]*\]\s*)*(.*(?:\n[ \t]+\S.*)*)")
SAME_SUBJECT = 0.9
LIKE_DIFF = 0.5
ENOUGH_FOR_PATCH_ID = 2
MAX_BLAMED = 5

Lines = Counter[tuple[str, bytes]]
"""By file, without their white space."""


class Delta(NamedTuple):
    """Lines of substance, net of those that only move."""

    added: Lines
    removed: Lines

    @property
    def size(self) -> int:
        return self.added.total() + self.removed.total()

    def shared(self, other: "Delta") -> int:
        return (self.added & other.added).total() + (self.removed & other.removed).total()


class Origin(NamedTuple):
    """A patch's commit upstream."""

    commit: CommitRef
    whole: bool
    """The commit has all that the patch does."""
    reverted_by: CommitRef | None


class Log:
    """The history of the files that a series touches, read when it is first needed."""

    def __init__(self, history: History | None, paths: Collection[str]) -> None:
        self._history = history
        self._paths = paths

    @cached_property
    def commits(self) -> Sequence[Commit]:
        return self._history.commits(self._paths) if self._history else ()

    @cached_property
    def _changes(self) -> Mapping[str, Sequence[Change]]:
        return self._history.changes(self.commits) if self._history else {}

    def origin(self, header: bytes, sections: Sequence[Section]) -> Origin | None:
        ours = _patch_delta(sections)
        paths = {section.target for section in sections}
        touching = [commit for commit in self.commits if not paths.isdisjoint(commit.paths)]
        named = _named(header, touching)
        # A lone commit is the whole release, whose content has been compared already.
        if not ours.size or not (named or len(touching) > 1):
            return None
        deltas = {
            commit.id: _delta(change for change in self._changes.get(commit.id, ()) if change.path in paths)
            for commit in touching
        }
        same_diff = [commit for commit in touching if deltas[commit.id] == ours and ours.size >= ENOUGH_FOR_PATCH_ID]
        own = [commit for commit in touching if commit in same_diff or commit in named]
        own = [commit for commit in own if ours.shared(deltas[commit.id])]
        together = _net(
            sum((deltas[c.id].added for c in own), Counter()), sum((deltas[c.id].removed for c in own), Counter())
        )
        whole = [commit for commit in own if ours.shared(deltas[commit.id]) == ours.size]
        if not own or not (whole or ours.shared(together) >= LIKE_DIFF * ours.size):
            return None
        commit = (whole or own)[-1]
        later = touching[touching.index(commit if whole else own[0]) + 1 :]
        revert = next(
            (
                other
                for other in later
                if _undoes(deltas[other.id], ours) or (commit.id in other.message and "revert" in other.message.lower())
            ),
            None,
        )
        return Origin(_ref(commit), bool(whole) or ours.shared(together) == ours.size, _ref(revert) if revert else None)

    def blame(
        self, paths: Collection[str | None], gone: Iterable[bytes], come: Iterable[bytes]
    ) -> tuple[CommitRef, ...]:
        """The commits that removed or added these lines."""
        touching = [commit for commit in self.commits if any(path in paths for path in commit.paths)]
        if len(touching) > 1:
            gone, come = ({key for line in lines if len(key := line.strip()) >= DISTINCTIVE} for lines in (gone, come))
            touching = [
                commit
                for commit in touching
                for changes in [[change for change in self._changes.get(commit.id, ()) if change.path in paths]]
                if any(line.strip() in gone for change in changes for line in change.removed)
                or any(line.strip() in come for change in changes for line in change.added)
            ]
        return tuple(map(_ref, touching[-MAX_BLAMED:]))


def _ref(commit: Commit) -> CommitRef:
    return CommitRef(commit.id, commit.subject)


def _named(header: bytes, commits: Sequence[Commit]) -> list[Commit]:
    """By hash, here or in the commit's own note of where it was picked from, or by subject."""
    hashes = tuple(b"".join(groups).decode().lower() for groups in REFERENCE.findall(header))
    subjects = [
        b" ".join(part.split()).lower() for found in SUBJECT.findall(header) for part in (found, found.split(b"\n")[0])
    ]
    return [
        commit
        for commit in commits
        if commit.id.startswith(hashes)
        or any(f"cherry picked from commit {known}" in commit.message for known in hashes)
        or any(
            likeness(subject, commit.subject.lower().encode(errors="replace")) >= SAME_SUBJECT for subject in subjects
        )
    ]


def _undoes(later: Delta, ours: Delta) -> bool:
    """Whether a commit takes back any of the patch, and is not a later edit of it."""
    taken_out, put_back = later.removed & ours.added, later.added & ours.removed
    replacements = later.added - ours.removed
    return (
        bool(put_back and taken_out)
        or (bool(taken_out or put_back) and not replacements)
        or (
            bool(ours.added)
            and taken_out == ours.added
            and not ours.removed
            and later.size <= 3 * ours.size
            and not any(likeness(line, other) >= 0.6 for _, line in taken_out for _, other in replacements)
        )
    )


def _patch_delta(sections: Iterable[Section]) -> Delta:
    return _delta(
        Change(
            section.target, edit.start + 1, tuple((section.before or Text()).lines[edit.start : edit.end]), edit.added
        )
        for section in sections
        for edit in section.edits
    )


def _delta(changes: Iterable[Change]) -> Delta:
    added: Lines = Counter()
    removed: Lines = Counter()
    for change in changes:
        for counter, lines in ((added, change.added), (removed, change.removed)):
            counter.update((change.path, b"".join(line.split())) for line in lines if has_substance(line))
    return _net(added, removed)


def _net(added: Lines, removed: Lines) -> Delta:
    return Delta(added - removed, removed - added)
