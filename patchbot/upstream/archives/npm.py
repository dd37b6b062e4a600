"""The published tarballs of a package in an npm registry."""

import base64
import re
from functools import cached_property
from typing import Any

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from patchbot import lazy
from patchbot.errors import UnavailableError, UsageError
from patchbot.settings import UpstreamSettings
from patchbot.tree import Tree
from patchbot.upstream.access import Access
from patchbot.upstream.archives.npmrc import login_for, npm_settings, registry_for
from patchbot.upstream.archives.pages import Page, read_page
from patchbot.upstream.archives.releases import Published
from patchbot.upstream.urls import printable
from patchbot.upstream.versions import near

NAME = lazy.regex(r"(@[\w~-][\w.~-]*/)?[\w~-][\w.~-]*", re.ASCII)
VERSION = lazy.regex(r"(\d{1,20})\.(\d{1,20})\.(\d{1,20})(-[\w.-]+)?(\+[\w.-]+)?", re.ASCII)
ABBREVIATED = "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8"
"""Leaves out each release's readme and the like, which are most of the page."""
STRONGEST_FIRST = ("sha512", "sha256", "sha1")


class Dist(Struct, frozen=True):
    tarball: str = ""
    integrity: str | None = None
    shasum: str | None = None


class NpmRelease(Struct, frozen=True):
    dist: Dist = Dist()
    deprecated: Any = None


class Packument(Struct, frozen=True):
    versions: dict[str, NpmRelease] = {}
    tags: dict[str, Any] = field(default_factory=dict, name="dist-tags")


class NpmRegistry:
    def __init__(self, package: str, registry: str, access: Access) -> None:
        self.access = access
        self._package = package
        self._url = registry + package.replace("/", "%2f")

    def versions(self, like: str) -> list[str]:
        """Nothing deprecated and no stable release past `latest`, unless the pin is so too."""
        _, packument = self._listing
        latest = str(packument.tags.get("latest"))
        ceiling = _numbers(latest) if _numbers(like) <= _numbers(latest) else ()
        is_abandoned = all(packument.versions.get(version, NpmRelease()).deprecated for version in (like, latest))
        return [
            version
            for version, release in packument.versions.items()
            if VERSION.fullmatch(version)
            and (is_abandoned or not release.deprecated)
            and (not ceiling or _numbers(version) <= ceiling or "-" in version)
        ]

    def locate(self, version: str) -> Published:
        page, packument = self._listing
        if not (release := packument.versions.get(version.partition("+")[0]) or packument.versions.get(version)):
            raise UsageError(f"{printable(self._url)} has no version {version}{near(version, packument.versions)}")
        if not (release.dist.tarball and (checksums := _checksums(release.dist))):
            raise UnavailableError(f"{printable(self._url)} gives no tarball with a checksum for version {version}")
        return Published(page.link(release.dist.tarball), checksums)

    @cached_property
    def _listing(self) -> tuple[Page, Packument]:
        page = read_page(self._url, self.access, ABBREVIATED)
        try:
            return page, msgspec.json.decode(page.content, type=Packument)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise UnavailableError(f"{printable(page.url)} is not a page of an npm registry: {error}") from error


def open_registry(settings: UpstreamSettings, downstream: Tree, access: Access) -> NpmRegistry:
    package = settings.npm or ""
    if not NAME.fullmatch(package):
        raise UsageError(f"upstream npm {package!r} is not a package's name")
    npm = npm_settings(downstream, settings.npmrc, access)
    registry = settings.index.rstrip("/") + "/" if settings.index else registry_for(package, npm)
    # The forge's token is dropped too: a registry may name a tarball anywhere.
    access = replace(access, credentials=login_for(registry, npm))
    return NpmRegistry(package, registry, access.with_login_of(registry))


def _numbers(version: str) -> tuple[int, ...]:
    parts = VERSION.fullmatch(version)
    return tuple(map(int, parts.groups()[:3])) if parts else ()


def _checksums(dist: Dist) -> dict[str, str]:
    """The strongest of the digests in `integrity`, or else the SHA-1 that old releases have alone."""
    listed = dict(re.findall(r"(sha\d+)-((?:[A-Za-z0-9+/]{4})+(?:[A-Za-z0-9+/]{2,3}=+)?)", dist.integrity or ""))
    for name in STRONGEST_FIRST:
        if name in listed:
            return {name: base64.b64decode(listed[name] + "==").hex()}
    return {"sha1": dist.shasum} if dist.shasum else {}
