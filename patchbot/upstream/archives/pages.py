"""The pages of an index. They are kept for one run at most, since a release may be added or yanked at any time."""

from collections.abc import Iterable
from urllib.parse import urljoin

import msgspec
from msgspec import Struct

from patchbot.errors import UsageError
from patchbot.upstream import web
from patchbot.upstream.access import Access
from patchbot.upstream.answers import ask_once
from patchbot.upstream.cache import disk_errors
from patchbot.upstream.downloads import CHUNK, ask_ftp, local_file
from patchbot.upstream.urls import printable, scheme_of

MAX_PAGE_SIZE = 64 * 2**20


class Page(Struct, frozen=True):
    url: str
    content: bytes
    is_json: bool = False

    def link(self, target: str) -> str:
        url = urljoin(self.url, target)
        if scheme_of(url) == "file" and scheme_of(self.url) != "file":
            raise UsageError(
                f"{printable(self.url)} points to {printable(url)!r}, but may not use this machine's files"
            )
        return url


def read_page(url: str, access: Access, accept: str = "*/*") -> Page:
    access.policy.addresses(url)
    if scheme_of(url) == "file":
        file = local_file(url + "index.html" if url.endswith("/") else url, measured=False)
        with disk_errors(f"read {url}"):
            return Page(url, file.path.read_bytes())
    page = ask_once(access, f"page {url} {accept}", lambda: msgspec.msgpack.encode(download_page(url, access, accept)))
    return msgspec.msgpack.decode(page, type=Page)


def download_page(url: str, access: Access, accept: str) -> Page:
    if scheme_of(url) == "ftp":
        with ask_ftp(url, access, {}) as reply:
            return Page(url, joined(reply.chunks, url))
    with web.get(url, access, {"Accept": accept}) as response:
        web.require_success(response, url)
        content = joined(response.iter_content(CHUNK), url)
        return Page(response.url, content, "json" in response.headers.get("Content-Type", ""))


def joined(chunks: Iterable[bytes], url: str) -> bytes:
    content = bytearray()
    for chunk in chunks:
        content += chunk
        if len(content) > MAX_PAGE_SIZE:
            raise UsageError(f"{printable(url)} is larger than {MAX_PAGE_SIZE >> 20} MiB, the limit for an index page")
    return bytes(content)
