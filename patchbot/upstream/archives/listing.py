"""Archives at an address that holds the version, listed by the download folder's index page or by another page."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from html.parser import HTMLParser
from urllib.parse import quote, unquote, urlsplit

from patchbot.errors import PatchbotError, UsageError
from patchbot.templates import EXTENSION, EXTENSIONS, FOLDER, FOLDERS, PLACEHOLDER, expand, matcher
from patchbot.upstream.access import Access
from patchbot.upstream.archives.releases import Published
from patchbot.upstream.cache import disk_errors
from patchbot.upstream.downloads import exists
from patchbot.upstream.urls import NotFoundError, local_path, printable, scheme_of
from patchbot.upstream.versions import highest, numbers, order

MAX_FOLDERS = 30
ADVICE = "name a release with --to, or give upstream a git or an index"


class DownloadFolder:
    def __init__(self, template: str, access: Access) -> None:
        self._template = template
        self._access = access.with_login_of(template)

    def versions(self, like: str) -> set[str]:
        address = re.split("[?#]", self._template)[0]
        try:
            versions = set(self._versions_in(address, like))
        except PatchbotError as error:
            raise type(error)(f"{error}, so no releases are listed: {ADVICE}") from error
        if not versions:
            raise UsageError(f"no index page lists files like {printable(self._template)}: {ADVICE}")
        return versions

    def locate(self, version: str) -> Published:
        first, *others = urls = dict.fromkeys(expand(self._template.replace(FOLDER, name), version) for name in FOLDERS)
        return Published(next((url for url in urls if others and exists(url, self._access)), first))

    def _versions_in(self, template: str, like: str) -> Iterator[str]:
        """Goes down through folders such as `v{major}.{minor}/`, but for those before the pin's."""
        parts = template.split("/")
        level = next((index for index, part in enumerate(parts) if holds_version(part)), 0)
        if level < 3:  # The version is in the host's name, or only in the query.
            return
        folder, below = "/".join([*parts[:level], ""]), "/".join(parts[level + 1 :])
        version_in = any_archive_matcher(unquote(parts[level]).replace(FOLDER, "{version}"))
        found = {name: version for name in self._names(folder) if (version := version_in(name))}
        if "{version" in parts[level] or not holds_version(below):
            yield from found.values()
            return
        later = [name for name, start in found.items() if numbers(start) >= numbers(like)[: len(numbers(start))]]
        for name in sorted(later, key=lambda name: order(found[name]))[-MAX_FOLDERS:]:
            with suppress(NotFoundError):
                yield from self._versions_in(f"{folder}{quote(name)}/{below}", like)

    def _names(self, folder: str) -> list[str]:
        self._access.policy.addresses(folder)
        if scheme_of(folder) == "file":
            with disk_errors(f"list {folder}"):
                return os.listdir(path) if (path := local_path(folder)).is_dir() else []  # noqa: PTH208
        return [link_path(link).rpartition("/")[2] for link in links_on(folder, self._access)]


class DownloadPage:
    """The template gives the files' names, and the page where they are."""

    def __init__(self, template: str, page: str, access: Access) -> None:
        self._template = template
        self._page = page
        self._access = access

    def versions(self, like: str) -> list[str]:
        if not self._links:
            raise UsageError(f"{printable(self._page)} links to no files like {printable(self._template)}")
        return list(self._links)

    def locate(self, version: str) -> Published:
        """Pages drop their links to old releases, which mostly stay beside the new."""
        if version in self._links:
            return Published(self._links[version])
        if "://" in self._template:
            return Published(expand(self._template, version))
        newest = highest(self.versions(version)) or ""
        host, path = re.findall("(?s)(.*?://[^/]*|)(.*)", self._links[newest])[0]
        for spelling in ("{version}", "{version_underscores}", "{version_dashes}", "/{major}.{minor}/"):
            path = path.replace(expand(spelling, newest), spelling)
        return Published(expand(host + path, version))

    @cached_property
    def _links(self) -> dict[str, str]:
        parts = link_path(self._template).split("/")
        name = parts[max((index for index, part in enumerate(parts) if holds_version(part)), default=0) :]
        # SourceForge puts /download after a file's name.
        endings = {
            link: "/".join(link_path(link).removesuffix("/download").split("/")[-len(name) :])
            for link in links_on(self._page, self._access)
        }
        links: dict[str, str] = {}
        for template in dict.fromkeys(
            "/".join(name).removesuffix("/download").replace(EXTENSION, end) for end in EXTENSIONS
        ):
            version_in = matcher(template)
            for link, ending in endings.items():
                if version := version_in(ending):
                    links.setdefault(version, link)
        return links


def holds_version(template: str) -> bool:
    return bool(PLACEHOLDER.search(template.replace(EXTENSION, "")))


def any_archive_matcher(name: str) -> Callable[[str], str | None]:
    """A release in another compression is listed too, so that a change of format is noticed."""
    stem = next((name.removesuffix(end) for end in (EXTENSION, *EXTENSIONS) if name.endswith(end)), None)
    matchers = [matcher(stem + extension) for extension in EXTENSIONS] if stem else [matcher(name)]
    return lambda name: next(filter(None, (version_in(name) for version_in in matchers)), None)


def link_path(link: str) -> str:
    return unquote(urlsplit(link).path).rstrip("/")


def links_on(url: str, access: Access) -> list[str]:
    from patchbot.upstream.archives.pages import read_page

    page = read_page(url, access, "text/html,*/*")
    text = page.content.decode(errors="replace")
    parser = LinkParser()
    with suppress(AssertionError):  # Its answer to a marked section that it does not know.
        parser.feed(text)
    # An FTP server lists a folder as `ls -l` does.
    targets = parser.targets if parser.targets or scheme_of(url) != "ftp" else text.split()
    links = []
    for target in targets:
        with suppress(UsageError, ValueError):
            links.append(page.link(target))
    return links


class LinkParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.targets: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.targets += [value.strip() for name, value in attrs if tag == "a" and name == "href" and value]
