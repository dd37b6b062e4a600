"""One upstream, put together from its settings."""

import os
import re
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Protocol
from urllib.parse import unquote

from msgspec.structs import replace

from patchbot.download import Download
from patchbot.errors import PatchbotError, UsageError
from patchbot.settings import ReleaseSettings, UpstreamSettings
from patchbot.tree import History, Tree
from patchbot.upstream.access import Access
from patchbot.upstream.directory import Directories
from patchbot.upstream.git.releases import GitReleases
from patchbot.upstream.templates import PLACEHOLDER, check_template, expand
from patchbot.upstream.urls import NotFoundError, printable
from patchbot.upstream.versions import later_releases, lead, looks_like_version, order

if TYPE_CHECKING:
    from patchbot.upstream.archives.releases import ArchiveReleases

GITHUB_ARCHIVE = (
    r"/([\w.-]+/[\w.-]+)/(?:releases/download/(.+)/[^/]+"
    r"|archive/(?:refs/tags/)?(.+)(?:\.tar\.gz|\.zip|\{extension\}))"
)


class Source(Protocol):
    def versions(self, like: str) -> Collection[str]:
        """Every release, in any order, written in the style of the version `like`."""

    def trees(self, versions: Collection[str]) -> Mapping[str, Tree]: ...


class Upstream:
    """Fetches nothing until it is asked."""

    def __init__(self, settings: UpstreamSettings, downstream: Tree, access: Access) -> None:
        self._settings = settings
        self._downstream = downstream
        self._access = access
        named = settings if settings.git else implied_git(settings)
        self._git = GitReleases(named.git, named.tag, access) if named.git else None
        has_archives = settings.archive or settings.pypi or settings.crate
        self._archives = open_archives(settings, downstream, access) if has_archives else None
        directories = Directories(settings.directory, downstream, access.root) if settings.directory else None
        files = directories or self._archives or self._git
        if files is None:
            raise UsageError("upstream needs one of git, archive, pypi, crate or directory")
        self._files: Source = files
        self._list: Source = self._git if settings.archive and self._git else files
        self._downloads: dict[str, Download] = {}

    def newest(self, pin: str, settings: ReleaseSettings) -> str:
        """The newest stable release that the settings allow, or else the pin."""
        return [pin, *later_releases(self._list.versions(pin), pin, settings)][-1]

    def between(self, first: str, last: str, settings: ReleaseSettings) -> list[str]:
        """Both ends, and the stable releases between them that the settings allow."""
        later = later_releases(self._list.versions(first), first, settings)
        if self.is_release(last):
            later = [version for version in later if order(version) < order(last)]
        return list(dict.fromkeys([first, *later, last]))

    def spelt_like(self, pin: str, name: str) -> str:
        """People name a release by its tag, too. A build that adds the `v` itself needs it as the pin is written."""
        return self._git.version_named(name, pin) if self._git and lead(name) != lead(pin) else name

    def is_release(self, version: str) -> bool:
        """False for a branch or a commit. May need upstream's list of tags, which is fetched only once."""
        return looks_like_version(version) or self._git is None or self._git.is_version(version)

    def trees(self, versions: Collection[str]) -> Mapping[str, Tree]:
        if self._git and self._files is not self._git and not all(map(self.is_release, versions)):
            # No archive exists of a branch, and trees compare only with others of their kind.
            return self._git.trees(versions)
        template = self._settings.archive or self._settings.directory
        if template and len({expand(template, version) for version in versions}) < len(set(map(order, versions))):
            raise UsageError(f"{printable(template)} does not tell the versions {' and '.join(versions)} apart")
        return self._files.trees(versions)

    def history(self, old: str, new: str) -> History | None:
        """Where the files come from elsewhere, git need not have both tags, nor be reachable unless `tag` is set."""
        if self._git is None:
            return None
        try:
            return self._git.history(old, new)
        except PatchbotError as error:
            if self._files is self._git or (self._settings.tag and not isinstance(error, NotFoundError)):
                raise
            return None

    def release_download(self, version: str) -> Download | None:
        """Checks the signature, if there is a key."""
        return self._archives.download(version) if self._archives else None

    def sdist_download(self, project: str, version: str) -> Download:
        """Another project's sdist, from the same index."""
        settings = UpstreamSettings(pypi=project, index=self._settings.index if self._settings.pypi else None)
        return open_archives(settings, self._downstream, self._access).download(version)

    def commit(self, version: str) -> str | None:
        return self._git.commit(version) if self._git else None

    def submodule_commit(self, version: str, path: str) -> str | None:
        """The commit that the release pins at `path`; None without git, or where no submodule is there."""
        return self._git.snapshots([version])[version].submodule_commit(path.strip("/")) if self._git else None

    def download(self, url: str) -> Download:
        from patchbot.upstream.downloads import fetch

        if url not in self._downloads:
            self._downloads[url] = fetch(url, self._access).describe()
        return self._downloads[url]


def open_upstream(settings: UpstreamSettings, downstream: Tree, access: Access) -> Upstream:
    sources = [name for name in ("archive", "pypi", "crate", "directory") if getattr(settings, name)]
    if len(sources) > 1:
        raise UsageError(f"upstream has both {sources[0]} and {sources[1]}; its files can come from only one")
    if settings.signature and not settings.key:
        raise UsageError("upstream has a signature, but no key to check it with")
    if settings.key and sources in ([], ["directory"]):
        raise UsageError("upstream has a key, but only the signatures of archives can be checked")
    for name in ("tag", "archive", "signature", "directory"):
        if template := getattr(settings, name):
            check_template(name, template)
    return Upstream(settings, downstream, access)


def implied_git(settings: UpstreamSettings) -> UpstreamSettings:
    """The URL of an archive on GitHub tells the repository and the tag."""
    for server in filter(None, ["https://github.com", os.environ.get("GITHUB_SERVER_URL", "").rstrip("/")]):
        if match := re.fullmatch(re.escape(server) + GITHUB_ARCHIVE, (settings.archive or "").partition("#")[0]):
            # In archive/TAG/NAME.tar.gz, the last part only names the download.
            tag = re.sub(r"(\{\w+\}[^/]*)/.*", r"\1", unquote(match[2] or match[3]))
            return replace(
                settings, git=f"{server}/{match[1]}.git", tag=settings.tag or (tag if PLACEHOLDER.search(tag) else None)
            )
    return settings


def open_archives(settings: UpstreamSettings, downstream: Tree, access: Access) -> "ArchiveReleases":
    """The imports are slow, and a git upstream needs none of them."""
    from patchbot.upstream.archives.releases import ArchiveReleases, Catalogue, Template
    from patchbot.upstream.archives.signatures import Signatures

    catalogue: Catalogue = Template(settings.archive or "")
    if settings.pypi:
        from patchbot.upstream.archives import pypi

        index = settings.index or pypi.default_index(access)
        access = access.with_login_of(index)
        catalogue = pypi.PythonIndex(settings.pypi, index, access)
    elif settings.crate:
        from patchbot.upstream.archives import crates

        index = (settings.index or crates.default_index(access)).removeprefix(crates.SPARSE)
        access = access.with_login_of(index)
        catalogue = crates.CrateIndex(settings.crate, index, access)
    signatures = Signatures(settings.key, settings.signature, downstream, access) if settings.key else None
    return ArchiveReleases(catalogue, signatures, access)
