"""Releases that are archives."""

from collections.abc import Collection, Mapping
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from patchbot.download import Download
from patchbot.errors import UsageError
from patchbot.templates import expand
from patchbot.tree import Tree
from patchbot.upstream.access import Access
from patchbot.upstream.archives.signatures import Signatures
from patchbot.upstream.archives.tree import ArchiveTree
from patchbot.upstream.downloads import exists, fetch_any
from patchbot.upstream.urls import printable


class Published(Struct, frozen=True):
    url: str
    checksums: Mapping[str, str] = {}
    filename: str | None = None
    """Where the URL does not end in it."""


class Catalogue(Protocol):
    def versions(self, like: str) -> Collection[str]: ...

    def locate(self, version: str) -> Published: ...


class Template(Struct, frozen=True):
    url: str

    def versions(self, like: str) -> Collection[str]:
        raise UsageError(f"{printable(self.url)} lists no releases: name one with --to, or add upstream's git")

    def locate(self, version: str) -> Published:
        return Published(expand(self.url, version))


class ArchiveReleases:
    def __init__(self, catalogue: Catalogue, signatures: Signatures | None, access: Access) -> None:
        self._catalogue = catalogue
        self._signatures = signatures
        self._access = access
        self._trees: dict[str, ArchiveTree] = {}

    def versions(self, like: str) -> Collection[str]:
        return self._catalogue.versions(like)

    def trees(self, versions: Collection[str]) -> dict[str, Tree]:
        return {version: self._tree(version) for version in versions}

    def exists(self, version: str) -> bool:
        return version in self._trees or exists(self._catalogue.locate(version).url, self._access)

    def release_id(self, version: str) -> str:
        published = self._catalogue.locate(version)
        return " ".join([printable(published.url), *sorted(published.checksums.values())])

    def download(self, version: str) -> Download:
        tree = self._tree(version)
        tree.listing()  # An error page or half a file must never get a checksum.
        published = self._catalogue.locate(version)
        verified = "the index's checksum" if published.checksums else None
        if self._signatures:
            verified = self._signatures.verify(tree.archive, version)
        download = tree.archive.describe()
        return replace(download, filename=published.filename or download.filename, verified=verified)

    def _tree(self, version: str) -> ArchiveTree:
        if version not in self._trees:
            published = self._catalogue.locate(version)
            self._trees[version] = ArchiveTree(fetch_any(published.url, self._access, published.checksums))
        return self._trees[version]
