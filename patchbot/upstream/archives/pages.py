"""The pages of a package index. They are never cached, since a release may be added or yanked at any time."""

from urllib.parse import urljoin

from msgspec import Struct

from patchbot.errors import UsageError
from patchbot.upstream import web
from patchbot.upstream.access import Access
from patchbot.upstream.cache import disk_errors
from patchbot.upstream.downloads import CHUNK, local_file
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
    with web.get(url, access, {"Accept": accept}) as response:
        web.require_success(response, url)
        content = bytearray()
        for chunk in response.iter_content(CHUNK):
            content += chunk
            if len(content) > MAX_PAGE_SIZE:
                raise UsageError(
                    f"{printable(url)} is larger than {MAX_PAGE_SIZE >> 20} MiB, the limit for an index page"
                )
        return Page(response.url, bytes(content), "json" in response.headers.get("Content-Type", ""))
