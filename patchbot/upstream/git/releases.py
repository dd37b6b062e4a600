"""Releases that are tags of a git repository."""

import re
from collections.abc import Collection
from functools import cached_property
from itertools import filterfalse

from patchbot.series import COMMIT_ID
from patchbot.tree import History, Tree
from patchbot.upstream.git.export import exported_tree, is_altered
from patchbot.upstream.git.history import GitHistory
from patchbot.upstream.git.mirror import Mirror
from patchbot.upstream.git.remote import Remote, RemoteRef
from patchbot.upstream.git.tags import Tags
from patchbot.upstream.git.tree import ReleaseTree, Snapshot
from patchbot.upstream.urls import NotFoundError
from patchbot.upstream.versions import lead, looks_like_version, near, order


class GitReleases:
    """Asks for upstream's refs once, so a name means the same commit for as long as this object lives."""

    def __init__(self, remote: Remote, template: str | None, export: bool = False) -> None:
        self._remote = remote
        self._export = export
        self._template = template
        self._found: dict[str, RemoteRef] = {}
        self._snapshots: dict[str, Snapshot] = {}

    def versions(self, like: str) -> list[str]:
        versions = self._tags.versions(like)
        if not self._template or lead(like) not in map(lead, versions):
            self._resolve([like])  # Reports a missing tag, or remembers it: it decides which tags other versions mean.
        return versions

    def trees(self, versions: Collection[str]) -> dict[str, Tree]:
        snapshots = self.snapshots(versions)
        if self._export and any(map(is_altered, snapshots.values())):
            return {version: exported_tree(snapshot) for version, snapshot in snapshots.items()}
        return {version: ReleaseTree(snapshot, list(snapshots.values())) for version, snapshot in snapshots.items()}

    def snapshots(self, versions: Collection[str]) -> dict[str, Snapshot]:
        refs = self._resolve(versions)
        self._mirror.fetch_commits(refs.values())
        for ref in refs.values():
            if ref.commit not in self._snapshots:
                self._snapshots[ref.commit] = Snapshot(self._mirror, ref.commit)
        if len(self._snapshots) > len(refs) + 2:  # Listings are large, and `history` goes through many releases.
            self._snapshots = {ref.commit: self._snapshots[ref.commit] for ref in refs.values()}
        return {version: self._snapshots[ref.commit] for version, ref in refs.items()}

    def history(self, old: str, new: str) -> History:
        refs = self._resolve([old, new])
        return GitHistory(self._mirror, refs[old], refs[new], self._snapshots.get(refs[new].commit))

    def commit(self, version: str) -> str:
        """Never the id of an annotated tag, even where `version` is one."""
        ref = self._resolve([version])[version]
        return next((tag.commit for tag in self._refs.values() if tag.id == ref.id), ref.commit)

    def tag_id(self, version: str) -> str:
        return self._resolve([version])[version].id

    def tip(self, branch: str) -> str:
        if not (ref := self._refs.get(f"heads/{branch}")):
            branches = [name.removeprefix("heads/") for name in self._refs if name.startswith("heads/")]
            raise NotFoundError(f"{self._remote.name} has no branch {branch}{near(branch, branches)}")
        return ref.commit

    def is_on_branch(self, version: str, branch: str) -> bool:
        tip = self.tip(branch)
        return self.commit(version) == tip or self.descends(tip, version)

    def default_branch(self) -> str | None:
        return self._remote.default_branch()

    def descends(self, later: str, earlier: str) -> bool:
        """False where either has no tag, as the pin of an archive need not."""
        try:
            refs = self._resolve([later, earlier])
        except NotFoundError:
            return False
        return self._mirror.descends(refs[later], refs[earlier])

    def releases_at(self, commit: str) -> list[str]:
        return self._tags.versions_at({self.commit(commit)})

    def releases_before(self, commit: str) -> list[str]:
        """Fetches the commit's history."""
        history = self._mirror.with_ancestors
        history.fetch_commits([RemoteRef(commit, commit)])
        return self._tags.versions_at(set(history.repository.run("rev-list", commit).decode().split()))

    def all_releases(self) -> list[str]:
        return self._tags.versions_at({ref.commit for ref in self._refs.values()})

    def misfits(self, like: str) -> dict[str, str]:
        return self._tags.misfits(like)

    def tag_of(self, version: str, like: str) -> str | None:
        return self._tags.name(version, [like])

    def is_version(self, name: str) -> bool:
        """Whether a tag stands for it. Under the pattern `v{version}`, v1.0 names a tag but is no version."""
        return self._tags.ref(name, ()) is not None

    def version_named(self, name: str, like: str) -> str:
        """The release that `name` means, in the style of the version `like`. Any other name stays as it is."""
        tags = self._tags
        named = self._refs.get(f"tags/{name}") or tags.ref(name, [like])
        alike = (version for version in tags.versions(like) if order(version) == order(name)) if named else ()
        return next((version for version in alike if tags.ref(version, [like]) == named), name)

    @cached_property
    def _mirror(self) -> Mirror:
        return Mirror(self._remote)

    @property
    def _refs(self) -> dict[str, RemoteRef]:
        return self._remote.refs()

    @cached_property
    def _tags(self) -> Tags:
        return Tags(self._refs, self._template, self._remote.name)

    def _resolve(self, versions: Collection[str]) -> dict[str, RemoteRef]:
        for version in versions:
            if version not in self._found:
                self._found[version] = self._find(
                    version, [*filterfalse(COMMIT_ID.fullmatch, [*versions, *self._found])]
                )
        return {version: self._found[version] for version in versions}

    def _find(self, name: str, beside: Collection[str]) -> RemoteRef:
        if COMMIT_ID.fullmatch(name):
            return RemoteRef(name, name)
        refs, tags = self._refs, self._tags
        if ref := tags.ref(name, beside):
            return ref
        # A version whose tag is missing must not become a branch, or another project's tag, of the same name.
        for candidate in (
            () if looks_like_version(name) else (name.removeprefix("refs/"), f"tags/{name}", f"heads/{name}")
        ):
            if candidate in refs:
                return refs[candidate]
        if f"heads/{name}" in refs:
            raise NotFoundError(f"{self._remote.name} has no release {name}; its branch of that name is heads/{name}")
        if re.fullmatch(r"(?=.*[a-f])[0-9a-f]{7,}", name):
            raise NotFoundError(f"{self._remote.name} has no tag or branch {name}; a commit id must be given in full")
        raise tags.missing(name)
