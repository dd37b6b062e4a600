"""Releases that are tags of a git repository."""

import re
from collections.abc import Collection
from functools import cached_property

from patchbot.tree import History, Tree
from patchbot.upstream.access import Access
from patchbot.upstream.git.history import GitHistory
from patchbot.upstream.git.mirror import Mirror
from patchbot.upstream.git.remote import Ref, Remote
from patchbot.upstream.git.tags import Tags
from patchbot.upstream.git.tree import ReleaseTree, Snapshot
from patchbot.upstream.urls import NotFoundError
from patchbot.upstream.versions import COMMIT_ID, lead, looks_like_version, order


class GitReleases:
    """Asks for upstream's refs once, so a name means the same commit for as long as this object lives."""

    def __init__(self, url: str, template: str | None, access: Access) -> None:
        self._remote = Remote(url, access)
        self._template = template
        self._found: dict[str, Ref] = {}
        self._latest: dict[str, Snapshot] = {}

    def versions(self, like: str) -> list[str]:
        versions = self._tags.versions(like)
        if not self._template or lead(like) not in map(lead, versions):
            self._resolve([like])  # Reports a missing tag, or remembers it: it decides which tags other versions mean.
        return versions

    def trees(self, versions: Collection[str]) -> dict[str, Tree]:
        snapshots = self.snapshots(versions)
        return {version: ReleaseTree(snapshot, list(snapshots.values())) for version, snapshot in snapshots.items()}

    def snapshots(self, versions: Collection[str]) -> dict[str, Snapshot]:
        refs = self._resolve(versions)
        mirror = Mirror(self._remote)
        mirror.fetch_commits(refs.values())
        snapshots = {version: Snapshot(mirror, ref.commit) for version, ref in refs.items()}
        self._latest = snapshots
        return snapshots

    def history(self, old: str, new: str) -> History:
        refs = self._resolve([old, new])
        return GitHistory(self._remote, refs[old], refs[new], self._latest.get(new))

    def commit(self, version: str) -> str:
        return self._resolve([version])[version].commit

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
    def _refs(self) -> dict[str, Ref]:
        return self._remote.refs()

    @cached_property
    def _tags(self) -> Tags:
        return Tags(self._refs, self._template, self._remote.name)

    def _resolve(self, versions: Collection[str]) -> dict[str, Ref]:
        for version in versions:
            if version not in self._found:
                self._found[version] = self._find(version, [*versions, *self._found])
        return {version: self._found[version] for version in versions}

    def _find(self, name: str, beside: Collection[str]) -> Ref:
        if COMMIT_ID.fullmatch(name):
            return Ref(name, name)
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
