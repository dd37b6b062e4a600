"""What a recipe needs to know of a file that the build downloads."""

from collections.abc import Collection, Mapping
from typing import Protocol

from msgspec import Struct

from patchbot.tree import Tree


class Download(Struct, frozen=True):
    url: str
    filename: str
    size: int
    digests: dict[str, str]
    """In hex, by hashlib's names: md5, sha1, sha256, sha384, sha512, blake2b and blake2s."""
    verified: str | None = None
    """How it was verified, such as "the index's checksum" or "a signature by KEY"; None where it was not."""


class Downloads(Protocol):
    """Each file is fetched once, when it is first asked for."""

    def release_download(self, version: str) -> Download | None:
        """The release's archive; None where upstream is only a git repository or a folder."""

    def sdist_download(self, project: str, version: str) -> Download:
        """The source archive of any project on the Python index."""

    def submodule_commit(self, version: str, path: str) -> str | None:
        """The commit that a release pins for the submodule at `path`."""

    def commit(self, version: str) -> str | None:
        """The release's commit id; None where upstream has no known git repository."""

    def identifiers(self, version: str, kind: str) -> list[str]:
        """The release's digest of that kind or, for `commit`, the ids of its commit and tag. Empty where unknown."""

    def is_on_branch(self, version: str, branch: str) -> bool | None:
        """Whether the branch contains the release's commit; None where there is no such branch, or no answer."""

    def trees(self, versions: Collection[str]) -> Mapping[str, Tree]:
        """The releases' files, such as a licence whose digest the recipe holds."""

    def download(self, url: str) -> Download:
        """Any other file, such as a recipe's second source."""
