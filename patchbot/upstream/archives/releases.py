"""Releases that are archives."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from threading import Thread
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from patchbot.download import Download
from patchbot.errors import PatchbotError
from patchbot.series import Patch
from patchbot.tree import Tree
from patchbot.upstream.access import Access
from patchbot.upstream.archives.archive import Archive
from patchbot.upstream.archives.contents import Contents
from patchbot.upstream.archives.signatures import Signatures
from patchbot.upstream.archives.tree import ArchiveTree, patched_paths
from patchbot.upstream.downloads import exists, fetch_any
from patchbot.upstream.urls import NotFoundError, printable

LARGE = 4 * 2**20
EARLIEST_DATE = 11 * 365 * 86400
"""Late in 1980. Reproducible archives date their files to the start of 1970 or 1980."""


class Published(Struct, frozen=True):
    url: str
    checksums: Mapping[str, str] = {}
    filename: str | None = None
    """Where the URL does not end in it."""
    uploaded: float | None = None


class Catalogue(Protocol):
    def versions(self, like: str) -> Collection[str]: ...

    def locate(self, version: str) -> Published: ...


class ArchiveReleases:
    def __init__(
        self, catalogue: Catalogue, signatures: Signatures | None, access: Access, patches: Sequence[Patch]
    ) -> None:
        self._catalogue = catalogue
        self._signatures = signatures
        self._access = access
        self._patches = patches
        self._archives: dict[str, Archive] = {}
        self._trees: dict[str, ArchiveTree] = {}

    def versions(self, like: str) -> Collection[str]:
        return self._catalogue.versions(like)

    def trees(self, versions: Collection[str]) -> dict[str, Tree]:
        """Where the top folder is in doubt, the patches decide it for the first, and that decides it for the others."""
        trees: dict[str, ArchiveTree] = {}
        large = []
        for version in versions:
            expected = next(iter(trees.values())).paths if trees else partial(patched_paths, self._patches)
            contents = cache((archive := self._archive(version)).contents)
            if version not in self._trees and archive.fetched.path.stat().st_size >= LARGE:
                large.append(contents)
            trees[version] = self._trees.get(version) or ArchiveTree(contents, version, expected)
        read_side_by_side(large)
        if not trees.keys() <= self._trees.keys():  # Listings are large, and `history` goes through many releases.
            self._trees = trees
        return dict(trees)

    def exists(self, version: str) -> bool:
        published = self._catalogue.locate(version)
        return bool(published.checksums) or exists(published.url, self._access)

    def predates(self, one: str, other: str) -> bool:
        """By the index's times of upload or, failing those, by the newest file of each. False where that is open."""
        with suppress(NotFoundError):
            first, second = (self._catalogue.locate(each).uploaded or self._last_change(each) for each in (one, other))
            return 0 < first < second
        return False

    def _last_change(self, version: str) -> float:
        times, now = (file.modified for _, file in self._archive(version).contents().files()), time.time()
        return max((each for each in times if EARLIEST_DATE < each < now), default=0)

    def url(self, version: str) -> str:
        return self._catalogue.locate(version).url

    def release_id(self, version: str) -> str:
        published = self._catalogue.locate(version)
        return " ".join([printable(published.url), *sorted(published.checksums.values())])

    def download(self, version: str, *, verify: bool = True) -> Download:
        archive = self._archive(version)
        archive.contents()  # An error page or half a file must never get a checksum.
        published = self._catalogue.locate(version)
        verified = "the index's checksum" if published.checksums else None
        if self._signatures and verify:
            verified = self._signatures.verify(archive.fetched, version)
        download = archive.describe()
        return replace(download, filename=published.filename or download.filename, verified=verified)

    def _archive(self, version: str) -> Archive:
        if version not in self._archives:
            published = self._catalogue.locate(version)
            self._archives[version] = Archive(fetch_any(published.url, self._access, published.checksums), self._access)
        return self._archives[version]


def read_side_by_side(archives: Sequence[Callable[[], Contents]]) -> None:
    """Decompression is most of the work, and frees the interpreter for the other. A failure recurs when it matters."""

    def read(archive: Callable[[], Contents]) -> None:
        with suppress(PatchbotError):
            archive()

    for pair in zip(archives[::2], archives[1::2], strict=False):
        threads = [Thread(target=read, args=(archive,), daemon=True) for archive in pair]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
