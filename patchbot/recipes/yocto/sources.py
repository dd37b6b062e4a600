"""The entries of SRC_URI and LIC_FILES_CHKSUM, and what the remote ones fetch."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from patchbot import lazy
from patchbot.recipes.core.description import Checksum, Source
from patchbot.recipes.core.spans import Span
from patchbot.recipes.core.values import Value
from patchbot.recipes.origin import url_template
from patchbot.recipes.yocto.metadata import Metadata

FIELD = lazy.regex(r"[^;]+")
DOUBLED_SLASH = lazy.regex(r"(?<=[^:/]/)/+")
WRITTEN_WORD = lazy.regex(r"""(?:\$\{[^{}]*\}|[^\s"'\\])*""")
ALGORITHMS = ("md5", "sha1", "sha256", "sha384", "sha512")
PATCH = lazy.regex(r"\.(?:patch|diff)(?:\.(?:gz|bz2|xz|Z))?$")
DEPENDENCIES = ("crate", "gomod", "gomodgit", "npmsw")


class Uri(Struct, frozen=True):
    address: Value
    parameters: dict[str, Value]

    @classmethod
    def of(cls, word: Value) -> "Uri":
        address, *fields = word.words(FIELD) or [word]
        return cls(address, {key: field[len(key) + 1 :] for field in fields for key in field.shown.split("=")[:1]})

    @property
    def scheme(self) -> str:
        """Empty where it cannot be told."""
        return self.address.shown.partition(":")[0] if ":" in self.address.shown else ""

    @property
    def path(self) -> Value:
        return self.address[len(self.scheme) + len("://") :]

    @property
    def is_patch(self) -> bool:
        if "apply" in self.parameters:
            return self.get("apply").lower() in ("yes", "y", "true", "t", "1")
        return bool(PATCH.search(self.address.shown))

    @property
    def written(self) -> Span | None:
        """The whole entry, with its variables unexpanded."""
        start = self.address.fragments[0].span
        found = start and WRITTEN_WORD.match(start.file.content, start.start)
        return Span(start.file, *found.span()) if start and found else None

    def get(self, key: str, otherwise: str = "") -> str:
        return self.parameters[key].shown if key in self.parameters else otherwise


def remote(uris: Sequence[Uri], version: str) -> list[Uri]:
    """The release comes first: the first entry that is no dependency. A crate at the recipe's version is none."""
    found = [uri for uri in uris if uri.scheme != "file" and not uri.is_patch and (uri.scheme or "/" in uri.path.shown)]
    own = [uri for uri in found if uri.scheme not in DEPENDENCIES]
    return own or [uri for uri in found if "{version}" in url_template(uri.address.shown, version)][:1]


def source_of(uri: Uri, metadata: Metadata) -> Source:
    name = uri.get("name")
    if uri.scheme in ("git", "gitsm"):
        variable = f"SRCREV_{name}" if metadata.is_set(f"SRCREV_{name}") else "SRCREV"
        revision = uri.parameters.get("rev") or metadata.get(variable)
        is_commit = not revision.known or re.fullmatch(r"[\da-f]{7,64}", revision.shown)
        return Source(
            git=Value(uri.get("protocol", "git"), "://", uri.path),
            tag=uri.parameters.get("tag") or (None if is_commit else revision),
            commit=revision if is_commit else None,
        )
    if uri.scheme == "crate":
        crate, version = uri.path.words(re.compile("[^/]+"))[-2:] if "/" in uri.path.shown else (uri.path, uri.path)
        url, name = Value("crate:", crate, "/", version), name or f"{crate.shown}-{version.shown}"
    elif uri.scheme in ("svn", "cvs", "hg", "bzr", "p4", "repo", "npm"):
        return Source(name=uri.address)
    else:
        url = uri.address.sub(DOUBLED_SLASH, "")
    return Source(urls=[url], checksums=list(_checksums(uri, name, metadata)))


def _checksums(uri: Uri, name: str, metadata: Metadata) -> Iterator[Checksum]:
    for algorithm in ALGORITHMS:
        flag = f"{name}.{algorithm}sum" if name else f"{algorithm}sum"
        digest = uri.parameters.get(f"{algorithm}sum") or metadata.get(f"SRC_URI[{flag}]")
        if digest:
            yield Checksum(algorithm, digest.place(f"SRC_URI[{flag}]"))
