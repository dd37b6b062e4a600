"""One upstream, put together from its settings."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import unquote

from msgspec.structs import replace

from patchbot.download import Download
from patchbot.errors import PatchbotError, UsageError
from patchbot.series import COMMIT_ID, Patch
from patchbot.settings import ReleaseSettings, UpstreamSettings
from patchbot.templates import PLACEHOLDER, check_template, expand
from patchbot.tree import History, Tree
from patchbot.upstream.access import Access
from patchbot.upstream.choice import Choice, ReleaseSource
from patchbot.upstream.deadline import Deadline
from patchbot.upstream.directory import Directories
from patchbot.upstream.git.releases import GitReleases
from patchbot.upstream.git.remote import Remote
from patchbot.upstream.numbering import SEMANTIC, numbering_of
from patchbot.upstream.updates import are_unlike_dates, by_date
from patchbot.upstream.urls import NotFoundError, printable
from patchbot.upstream.versions import highest, lead, looks_like_version, order

if TYPE_CHECKING:
    from patchbot.upstream.archives.releases import ArchiveReleases

GITHUB_ARCHIVE = (
    r"/([\w.-]+/[\w.-]+)/(?:releases/download/(.+)/[^/]+"
    r"|archive/(?:refs/tags/)?(.+)(?:\.tar\.gz|\.zip|\{extension\}))"
)


class Upstream:
    """Fetches nothing until it is asked."""

    def __init__(self, settings: UpstreamSettings, downstream: Tree, access: Access, patches: Sequence[Patch]) -> None:
        self.notes: list[str] = []
        """What a reader should know of how releases were chosen and read. It grows as they are."""
        self._patches = patches
        self._settings = settings
        self._downstream = downstream
        self._access = access
        named = settings if settings.git else implied_git(settings)
        self._git = GitReleases(Remote(named.git, access), named.tag, settings.export) if named.git else None
        has_archives = settings.archive or settings.pypi or settings.crate or settings.npm
        self._archives = open_archives(settings, downstream, access, patches) if has_archives else None
        directories = Directories(settings.directory, downstream, access.root) if settings.directory else None
        files = directories or self._archives or self._git
        if files is None:
            raise UsageError("upstream needs one of git, archive, pypi, crate, npm or directory")
        self._files: ReleaseSource = files
        self._list: ReleaseSource = self._git if settings.archive and self._git and not settings.index else files
        self._numbering = SEMANTIC if settings.npm or settings.crate else None
        self._downloads: dict[str, Download] = {}

    def newest(self, pin: str, settings: ReleaseSettings) -> str:
        """The newest stable release that the settings allow, or else the pin. With `branch`, the commit at its tip."""
        if self._settings.branch:
            return self._tip(self._settings.branch, pin)
        choice = Choice(self._list, self._git, self._archives, pin, settings, self._numbering, self._announced())
        newest = next(choice.newest_first(), pin)
        self._note(*choice.notes(newest))
        return newest

    def between(self, first: str, last: str, settings: ReleaseSettings) -> list[str]:
        """Both ends, and the stable releases between them that the settings allow."""
        if self._settings.branch:
            return list(dict.fromkeys([first, last]))
        choice = Choice(self._list, self._git, self._archives, first, settings, self._numbering, self._announced())
        later = list(choice.newest_first(before=last if self.is_release(last) else None))
        return list(dict.fromkeys([first, *reversed(later), last]))

    def is_older(self, version: str, pin: str) -> bool:
        """By the project's own numbering or, where either is a commit, by its history. False where that is open."""
        if self._git and (COMMIT_ID.fullmatch(pin) or COMMIT_ID.fullmatch(version)):
            release = self.release_of(pin) if COMMIT_ID.fullmatch(pin) and self.is_release(version) else None
            return self.is_older(version, release) if release else self._git.descends(pin, version)
        if are_unlike_dates(version, pin):
            return by_date(version) < by_date(pin)
        numbering = self._numbering or numbering_of([version], pin, None)
        with suppress(PatchbotError):  # Beside an archive, a release that is named needs no listing.
            if self._git and self._list is self._git:
                numbering = numbering_of(self._git.versions(pin), pin, self._git.descends)
            elif numbering.maybe_decimal:
                numbering = numbering_of(self._list.versions(pin), pin, None)
        return all(key(version) < key(pin) for key in (numbering.order, numbering.order_as_decimals))

    def release_of(self, commit: str) -> str | None:
        """The release that is tagged at this very commit."""
        return highest(self._git.releases_at(commit)) if self._git else None

    def release_before(self, commit: str) -> str | None:
        """The release at this commit, or else the newest among its ancestors."""
        return (self.release_of(commit) or highest(self._git.releases_before(commit))) if self._git else None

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
        if self._git and (self._files is self._git or not (self.is_release(old) and self.is_release(new))):
            return self._git.history(old, new)
        from patchbot.upstream.linked.history import FoundHistory, Leads, OptionalHistory, named_history

        if self._git:
            try:
                history = named_history(self._git, old, new, partial(self._files.trees, [old, new]))
            except PatchbotError as error:
                if self._settings.tag and not isinstance(error, NotFoundError):
                    raise
                return None
            return history if self._settings.tag else OptionalHistory(history, self._note)
        if not self._settings.find_history:
            return None
        leads = Leads(
            self._settings, self._patches, self._archives.url(new) if self._archives else "file:///", self._access
        )
        return OptionalHistory(FoundHistory(self._files.trees([old, new]), leads, self._note), self._note)

    def release_download(self, version: str, *, verify: bool = True) -> Download | None:
        """`verify` checks the signature, if there is a key."""
        return self._archives.download(version, verify=verify) if self._archives else None

    def identifiers(self, version: str, kind: str) -> list[str]:
        with suppress(PatchbotError):  # Carrying reports a release that cannot be read.
            if kind == "commit":
                return list(filter(None, [self.commit(version), self.tag_id(version)]))
            if (archive := self.release_download(version, verify=False)) and kind in archive.digests:
                return [archive.digests[kind]]
        return []

    def sdist_download(self, project: str, version: str) -> Download:
        """Another project's sdist, from the same index."""
        settings = UpstreamSettings(pypi=project, index=self._settings.index if self._settings.pypi else None)
        return open_archives(settings, self._downstream, self._access).download(version)

    def commit(self, version: str) -> str | None:
        return self._git.commit(version) if self._git else None

    def tag_of(self, version: str, like: str) -> str | None:
        """Its name, among the tags that are named as the one of `like` is."""
        return self._git.tag_of(version, like) if self._git else None

    def tag_id(self, version: str) -> str | None:
        """The id of the release's annotated tag, by which a build may pin it. Without one, its commit."""
        return self._git.tag_id(version) if self._git else None

    def is_on_branch(self, version: str, branch: str) -> bool | None:
        with suppress(PatchbotError):
            return self._git.is_on_branch(version, branch) if self._git else None
        return None

    def default_branch(self) -> str | None:
        return self._git.default_branch() if self._git else None

    def release_id(self, version: str) -> str | None:
        """Changes when the release does, as far as listings tell. None for a folder, which has no listing."""
        if self._archives and self.is_release(version):
            return self._archives.release_id(version)
        return None if self._settings.directory else self.commit(version)

    def submodule_commit(self, version: str, path: str) -> str | None:
        """The commit that the release pins at `path`; None without git, or where no submodule is there."""
        return self._git.snapshots([version])[version].submodule_commit(path.strip("/")) if self._git else None

    def download(self, url: str) -> Download:
        from patchbot.upstream.downloads import fetch

        if url not in self._downloads:
            self._downloads[url] = fetch(url, self._access).describe()
        return self._downloads[url]

    def _announced(self) -> str | None:
        """With `git` alone, `index` is the list of releases in a forge's API."""
        if not (self._settings.index and self._files is self._git):
            return None
        from patchbot.upstream.archives.pages import read_page

        return read_page(self._settings.index, self._access, "application/json").content.decode(errors="replace")

    def _tip(self, branch: str, pin: str) -> str:
        assert self._git
        if not COMMIT_ID.fullmatch(pin):
            raise UsageError(f"upstream follows the branch {branch}, so the pin must be a full commit id, not {pin}")
        tip = self._git.tip(branch)
        if self._git.descends(pin, tip):
            self._note(f"The pinned commit is ahead of the branch {branch}.")
            return pin
        return tip

    def _note(self, *notes: str) -> None:
        self.notes += [note for note in notes if note not in self.notes]


def open_upstream(
    settings: UpstreamSettings, downstream: Tree, access: Access, patches: Sequence[Patch] = ()
) -> Upstream:
    """The patches help to find the top folder of an archive that has several, and upstream's repository."""
    sources = [name for name in ("archive", "pypi", "crate", "npm", "directory") if getattr(settings, name)]
    if len(sources) > 1:
        raise UsageError(f"upstream has both {sources[0]} and {sources[1]}; its files can come from only one")
    if settings.signature and not settings.key:
        raise UsageError("upstream has a signature, but no key to check it with")
    if settings.key and sources in ([], ["directory"]):
        raise UsageError("upstream has a key, but only the signatures of archives can be checked")
    for name in ("tag", "archive", "signature", "directory"):
        if template := getattr(settings, name):
            check_template(name, template)
    if settings.branch and not (settings.git or implied_git(settings).git):
        raise UsageError("upstream has a branch, but no git to find it in")
    deadline = Deadline(min(settings.timeout, access.timeout or settings.timeout))
    return Upstream(settings, downstream, replace(access, deadline=deadline), patches)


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


def open_archives(
    settings: UpstreamSettings, downstream: Tree, access: Access, patches: Sequence[Patch] = ()
) -> "ArchiveReleases":
    """The imports are slow, and a git upstream needs none of them."""
    from patchbot.upstream.archives.releases import ArchiveReleases, Catalogue
    from patchbot.upstream.archives.signatures import Signatures

    catalogue: Catalogue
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
    elif settings.npm:
        from patchbot.upstream.archives import npm

        catalogue = registry = npm.open_registry(settings, downstream, access)
        access = registry.access
    else:
        from patchbot.upstream.archives.listing import DownloadFolder, DownloadPage

        template = settings.archive or ""
        catalogue = (
            DownloadPage(template, settings.index, access) if settings.index else DownloadFolder(template, access)
        )
    signatures = Signatures(settings.key, settings.signature, downstream, access) if settings.key else None
    return ArchiveReleases(catalogue, signatures, access, patches)
