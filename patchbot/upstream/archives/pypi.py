"""The source distributions of a project in a Python package index."""

import json
import os
import re
from contextlib import suppress

from packaging.utils import canonicalize_name, canonicalize_version
from packaging.version import InvalidVersion, Version
from pypi_simple import (
    ACCEPT_JSON_PREFERRED,
    PYPI_SIMPLE_ENDPOINT,
    DistributionPackage,
    ProjectPage,
    UnsupportedRepoVersionError,
)

from patchbot.errors import UnavailableError, UsageError
from patchbot.upstream.access import Access
from patchbot.upstream.archives.pages import Page, read_page
from patchbot.upstream.archives.releases import Published
from patchbot.upstream.downloads import DIGESTS
from patchbot.upstream.urls import printable
from patchbot.upstream.versions import near

INDEX_VARIABLES = ("PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL")


def default_index(access: Access) -> str:
    """Untrusted settings do not get this machine's index, which may be private."""
    chosen = [] if access.policy.public_only else [os.environ.get(name) for name in INDEX_VARIABLES]
    return re.sub(r"^[\w-]+=", "", next(filter(None, chosen), PYPI_SIMPLE_ENDPOINT))  # uv allows NAME=URL.


class PythonIndex:
    def __init__(self, project: str, index: str, access: Access) -> None:
        if not re.fullmatch(r"[A-Za-z0-9][\w.-]*", project, re.ASCII):
            raise UsageError(f"upstream pypi {project!r} is not a project's name")
        self._project = project
        self._url = f"{index.rstrip('/')}/{canonicalize_name(project)}/"
        self._access = access
        self._page: Page | None = None
        self._sdists: list[DistributionPackage] = []

    def versions(self, like: str) -> list[str]:
        _, sdists = self._listing()
        return [version for sdist in sdists if not sdist.is_yanked and (version := listed(sdist.version or ""))]

    def locate(self, version: str) -> Published:
        """A yanked release can still be named: it may be the pinned one."""
        page, sdists = self._listing()
        wanted = canonicalize_version(version)
        found = [sdist for sdist in sdists if canonicalize_version(sdist.version or "") == wanted]
        if not found:
            others = {sdist.version or "" for sdist in sdists}
            raise UsageError(f"{printable(self._url)} has no sdist of version {version}{near(version, others)}")
        best = min(found, key=lambda sdist: (sdist.is_yanked, not sdist.filename.endswith(".tar.gz")))
        checksums = {name: best.digests[name] for name in DIGESTS if name in best.digests}
        uploaded = best.upload_time.timestamp() if best.upload_time else None
        return Published(page.link(best.url), checksums, uploaded=uploaded)

    def _listing(self) -> tuple[Page, list[DistributionPackage]]:
        if not self._page:
            page = read_page(self._url, self._access, ACCEPT_JSON_PREFERRED)
            self._sdists = [package for package in self._parse(page).packages if package.package_type == "sdist"]
            self._page = page
        if not self._sdists:
            raise UsageError(f"{printable(self._url)} lists no sdists")
        return self._page, self._sdists

    def _parse(self, page: Page) -> ProjectPage:
        try:
            if page.is_json:
                return ProjectPage.from_json_data(json.loads(page.content), page.url)
            return ProjectPage.from_html(self._project, page.content, page.url)
        except (ValueError, UnsupportedRepoVersionError) as error:
            raise UnavailableError(f"{printable(page.url)} is not a page of a Python package index") from error


def listed(version: str) -> str | None:
    """A pre-release gets its full spelling: 2.0b would pass for the letter release after 2.0."""
    with suppress(InvalidVersion):
        return str(Version(version)) if Version(version).is_prerelease else version
    return None
