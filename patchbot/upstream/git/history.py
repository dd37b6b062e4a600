"""What happened between two releases, submodules included. Commits and trees come first, and blobs only for diffs."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from patchbot.tree import Change, Commit
from patchbot.upstream.git.log import Log
from patchbot.upstream.git.mirror import Mirror
from patchbot.upstream.git.remote import RemoteRef
from patchbot.upstream.git.tree import Snapshot, paths_from


class GitHistory:
    """A submodule's commits are listed after those of the repository that holds it."""

    def __init__(self, mirror: Mirror, old: RemoteRef, new: RemoteRef, release: Snapshot | None = None) -> None:
        """`release` is the snapshot of `new`, if that has been read already."""
        self._release = release
        self._mirror = mirror
        self._old = old
        self._new = new
        self._opened: tuple[Snapshot, Log] | None = None
        self._submodules: dict[str, GitHistory | None] = {}

    def commits(self, paths: Collection[str]) -> list[Commit]:
        if self._old.commit == self._new.commit or not paths:
            return []
        release, log = self._open()
        commits = log.commits(paths)
        for folder, inner_paths in release.within_submodules(paths).items():
            if history := self._submodule(folder):
                commits += [
                    replace(commit, paths=tuple(f"{folder}/{path}" for path in commit.paths))
                    for commit in history.commits(inner_paths)
                ]
        return commits

    def changes(self, commits: Collection[Commit]) -> dict[str, Sequence[Change]]:
        if not commits:
            return {}
        release, log = self._open()
        changes: dict[str, Sequence[Change]] = {}
        for folder in release.within_submodules([path for commit in commits for path in commit.paths]):
            if history := self._submodule(folder):
                batch = [replace(commit, paths=tuple(paths_from(folder, commit.paths))) for commit in commits]
                for commit_id, inner in history.changes([commit for commit in batch if commit.paths]).items():
                    changes[commit_id] = [replace(change, path=f"{folder}/{change.path}") for change in inner]
        return changes | log.changes([commit for commit in commits if commit.id not in changes])

    def _open(self) -> tuple[Snapshot, Log]:
        if self._opened is None:
            releases = mirror = self._mirror
            releases.fetch_commits([self._old, self._new])
            # Where each release is one commit, two neighbours are their own history.
            if releases.repository.commits([self._new.commit])[self._new.commit].parents != [self._old.commit]:
                mirror = releases.with_ancestors
                mirror.fetch_commits([self._old, self._new])
            self._opened = (
                self._release or Snapshot(releases, self._new.commit),
                Log(mirror, self._old.commit, self._new.commit),
            )
        return self._opened

    def _submodule(self, folder: str) -> "GitHistory | None":
        """None unless both releases have it, from the same repository."""
        if folder not in self._submodules:
            new, _ = self._open()
            old = Snapshot(new.mirror, self._old.commit)
            url = new.submodule_url(folder)
            history = None
            if url and folder in old.links and old.submodule_url(folder) == url:
                first, last = (RemoteRef(release.links[folder], release.links[folder]) for release in (old, new))
                history = GitHistory(Mirror(self._mirror.remote.submodule(url)), first, last)
            self._submodules[folder] = history
        return self._submodules[folder]
