"""One upstream, put together from its settings."""

from collections.abc import Collection, Mapping
from typing import Protocol

from patchbot.download import Download
from patchbot.errors import UsageError
from patchbot.settings import ReleaseSettings, UpstreamSettings
from patchbot.tree import History, Tree
from patchbot.upstream.access import Access
from patchbot.upstream.directory import Directories
from patchbot.upstream.git.releases import GitReleases
from patchbot.upstream.versions import later_releases, order


class Source(Protocol):
    def versions(self, like: str) -> Collection[str]:
        """Every release, in any order, written in the style of the version `like`."""

    def trees(self, versions: Collection[str]) -> Mapping[str, Tree]: ...


class Upstream:
    def __init__(self, source: Source, git: GitReleases | None) -> None:
        self._source = source
        self._git = git

    def newest(self, pin: str, settings: ReleaseSettings) -> str:
        """The newest stable release that the settings allow, or else the pin."""
        return [pin, *later_releases(self._source.versions(pin), pin, settings)][-1]

    def between(self, first: str, last: str, settings: ReleaseSettings) -> list[str]:
        later = later_releases(self._source.versions(first), first, settings)
        return list(dict.fromkeys([first, *(version for version in later if order(version) < order(last)), last]))

    def trees(self, versions: Collection[str]) -> Mapping[str, Tree]:
        return self._source.trees(versions)

    def history(self, old: str, new: str) -> History | None:
        return self._git.history(old, new) if self._git else None

    def release_download(self, version: str) -> Download | None:
        return None


def open_upstream(settings: UpstreamSettings, downstream: Tree, access: Access) -> Upstream:
    if settings.directory:
        return Upstream(Directories(settings.directory, downstream), None)
    if settings.git:
        git = GitReleases(settings.git, settings.tag, access)
        return Upstream(git, git)
    raise UsageError("upstream needs one of git or directory")
