"""The releases of a crate in a sparse registry index."""

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct

from patchbot.errors import UnavailableError, UsageError
from patchbot.upstream.access import Access
from patchbot.upstream.archives.pages import Page, read_page
from patchbot.upstream.archives.releases import Published
from patchbot.upstream.urls import printable, split_url
from patchbot.upstream.versions import near

DEFAULT_REGISTRY = "crates-io"
SPARSE = "sparse+"


class CrateVersion(Struct, frozen=True):
    name: str
    vers: str
    cksum: str
    yanked: bool = False


class IndexConfig(Struct, frozen=True):
    dl: str


def default_index(access: Access) -> str:
    """The registry that the user's cargo is set to use, if that has a sparse index."""
    if access.policy.public_only:
        return public_index()
    path = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo", "config.toml")
    try:
        config = tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot read cargo's settings in {path}: {error}") from error
    name = os.environ.get("CARGO_REGISTRY_DEFAULT") or config.get("registry", {}).get("default", DEFAULT_REGISTRY)
    name = config.get("source", {}).get(name, {}).get("replace-with", name)
    index: str = (
        os.environ.get(f"CARGO_REGISTRIES_{name.upper().replace('-', '_')}_INDEX")
        or config.get("registries", {}).get(name, {}).get("index")
        or config.get("source", {}).get(name, {}).get("registry", "")
    )
    if index.startswith(SPARSE):
        return index
    if name != DEFAULT_REGISTRY:
        raise UsageError(f"cargo is set to use {name}, which has no sparse index; set upstream's index to one")
    return public_index()


def public_index() -> str:
    """The public registry keeps its sparse index on the subdomain `index`."""
    from packageurl.contrib.purl2url import get_repo_url

    page: str = get_repo_url("pkg:cargo/any")  # type: ignore[no-untyped-call]
    return f"https://index.{split_url(page).hostname}"


class CrateIndex:
    def __init__(self, crate: str, index: str, access: Access) -> None:
        if not re.fullmatch(r"[A-Za-z0-9][\w-]*", crate, re.ASCII):
            raise UsageError(f"upstream crate {crate!r} is not a crate's name")
        self._crate = crate
        self._index = index.rstrip("/")
        self._access = access
        self._pages: dict[str, Page] = {}

    def versions(self, like: str) -> list[str]:
        releases = self._releases()
        return [release.vers for release in releases if not release.yanked]

    def locate(self, version: str) -> Published:
        releases = {without_build(release.vers): release for release in self._releases()}
        if not (release := releases.get(without_build(version))):
            raise UsageError(f"the crate {self._crate} has no version {version}{near(version, releases)}")
        page = self._page("config.json")
        with index_errors(page):
            template = msgspec.json.decode(page.content, type=IndexConfig).dl
        return Published(
            page.link(download_url(template, release)),
            {"sha256": release.cksum},
            f"{release.name}-{release.vers}.crate",
        )

    def _releases(self) -> list[CrateVersion]:
        page = self._page(f"{prefix(self._crate)}/{self._crate}".lower())
        with index_errors(page):
            return msgspec.json.Decoder(CrateVersion).decode_lines(page.content)

    def _page(self, path: str) -> Page:
        if path not in self._pages:
            self._pages[path] = read_page(f"{self._index}/{path}", self._access)
        return self._pages[path]


@contextmanager
def index_errors(page: Page) -> Iterator[None]:
    try:
        yield
    except (msgspec.DecodeError, UnicodeError) as error:
        raise UnavailableError(f"{printable(page.url)} is not a page of a sparse index: {error}") from error


def without_build(version: str) -> str:
    return version.partition("+")[0]


def prefix(crate: str) -> str:
    return {1: "1", 2: "2", 3: f"3/{crate[0]}"}.get(len(crate), f"{crate[:2]}/{crate[2:4]}")


def download_url(template: str, release: CrateVersion) -> str:
    markers = {
        "{crate}": release.name,
        "{version}": release.vers,
        "{prefix}": prefix(release.name),
        "{lowerprefix}": prefix(release.name).lower(),
        "{sha256-checksum}": release.cksum,
    }
    if not any(marker in template for marker in markers):
        template += "/{crate}/{version}/download"
    for marker, value in markers.items():
        template = template.replace(marker, value)
    return template
