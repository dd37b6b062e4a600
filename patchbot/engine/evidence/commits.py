"""Finds a patch's own commit in upstream's history, and the commits behind a conflict."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from patchbot.engine.evidence.delta import Delta, undoing
from patchbot.engine.lines.align import likeness
from patchbot.engine.lines.text import Text, has_substance
from patchbot.engine.patching.apply import Section
from patchbot.report import CommitRef
from patchbot.tree import Change, Commit, History

REFERENCE = re.compile(
    rb"(?im)^(?:From|commit) ([0-9a-f]{40})\b"
    rb"|cherry.picked from (?:commit )?([0-9a-f]{7,40})\b"
    rb"|^[ \t]*(?:Origin|Applied-Upstream|Upstream|Upstream-Status|Upstream-Commit):.*?\b([0-9a-f]{7,40})\b"
    rb"|^(?![ \t]*Fixes:).*/(?:commits?|c)/(?:\?id=)?([0-9a-f]{7,40})\b"
)
SUBJECT = re.compile(rb"(?im)^(?:Subject|Description):\s*(?:\[[^\]\n]*\]\s*)*(.*(?:\n[ \t]+\S.*)*)")
SAME_SUBJECT = 0.9
LIKE_DIFF = 0.5
ENOUGH_FOR_PATCH_ID = 2
MAX_BLAMED = 5


class Origin(NamedTuple):
    """A patch's commit upstream."""

    commit: CommitRef
    whole: bool
    """The commit does all that the patch does."""
    reverted_by: CommitRef | None


class Log:
    """The history of the files that a series touches, read when it is first needed."""

    def __init__(self, history: History | None, paths: Collection[str]) -> None:
        self._history = history
        self._paths = paths

    def origin(self, header: bytes, sections: Sequence[Section]) -> Origin | None:
        changes = [
            Change(section.target, start + 1, tuple((section.before or Text()).lines[start:end]), added)
            for section in sections
            for start, end, added in section.edits
        ]
        ours, paths = Delta.of(changes), {section.target for section in sections}
        touching = self._touching(paths)
        named = _named(header, touching)
        # A lone commit is the whole release, whose content has been compared already.
        if not ours.size or not (named or touching[1:]):
            return None
        deltas = {commit: Delta.of(self._changes_to(paths, commit)) for commit in touching}
        same = [commit for commit in touching if deltas[commit] == ours and ours.size >= ENOUGH_FOR_PATCH_ID]
        own = [commit for commit in touching if (commit in same or commit in named) and ours.share_in(deltas[commit])]
        own = [commit for commit in own if ours.share_in(deltas[commit]) == 1][-1:] or own
        theirs = [change for commit in own for change in self._changes_to(paths, commit)]
        share = ours.share_in(Delta.of(theirs))
        if share < LIKE_DIFF:
            return None
        later = [commit for commit in touching[touching.index(own[0]) + 1 :] if commit not in own]
        said = (commit for commit in later if _says_it_reverts(commit, own))
        revert = next(said, None) or undoing(ours, ((commit, self._changes_to(paths, commit)) for commit in later))
        whole = share == 1 and _has_every_line(theirs, changes) and not any(map(_does_more, sections))
        return Origin(_ref(own[-1]), whole, _ref(revert) if revert else None)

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
    hashes = tuple(b"".join(groups).decode().lower() for groups in REFERENCE.findall(header))
    titles = (part for found in SUBJECT.findall(header) for part in (found, found.partition(b"\n")[0]))
    subjects = [b" ".join(title.split()).lower() for title in titles]

    def is_named(commit: Commit) -> bool:
        subject = commit.subject.lower().encode(errors="replace")
        picked = any(f"cherry picked from commit {known}" in commit.message for known in hashes)
        return commit.id.startswith(hashes) or picked or any(likeness(one, subject) >= SAME_SUBJECT for one in subjects)

    return list(filter(is_named, commits))


def _says_it_reverts(commit: Commit, own: Iterable[Commit]) -> bool:
    return any(f"reverts commit {other.id[:7]}" in commit.message for other in own)


def _has_every_line(theirs: Sequence[Change], ours: Sequence[Change]) -> bool:
    """A Delta leaves out what a patch only moves or re-spaces, and so must not be the whole proof."""
    added = {(change.path, line) for change in theirs for line in change.added}
    wanted = ((change.path, line) for change in ours for line in change.added if line not in change.removed)
    return all(line in added for line in wanted if has_substance(line[1]))


def _does_more(section: Section) -> bool:
    """Than lines can show."""
    changes_mode = section.before and section.after and section.before.mode != section.after.mode
    return bool(changes_mode or section.diff.transfer or section.diff.payload)
