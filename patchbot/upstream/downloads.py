"""Files fetched into the cache, and their digests."""

import hashlib
import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote, urlsplit

import msgspec
from msgspec import Struct

from patchbot.download import Download
from patchbot.errors import UnavailableError, UsageError
from patchbot.templates import EXTENSION, EXTENSIONS
from patchbot.upstream.access import Access
from patchbot.upstream.answers import ask_once
from patchbot.upstream.cache import Slot, disk_errors
from patchbot.upstream.deadline import within
from patchbot.upstream.urls import NotFoundError, local_path, printable, scheme_of, without_login

DIGESTS = ("md5", "sha1", "sha256", "sha384", "sha512", "blake2b", "blake2s")
MAX_DOWNLOAD_SIZE = 8 * 2**30
CHUNK = 2**20
RECORD, PARTIAL = "record.json", "partial"
CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


class DownloadRecord(Struct, frozen=True):
    size: int
    digests: dict[str, str]
    conditions: dict[str, str] = {}
    """The headers that ask the server whether the file has changed."""

    def matches(self, checksums: Mapping[str, str]) -> bool:
        return all(self.digests[name] == value.lower() for name, value in checksums.items())


class Reply(Struct, frozen=True):
    chunks: Iterable[bytes]
    size: int | None
    conditions: dict[str, str] = {}


class Fetched(Struct, frozen=True):
    url: str
    path: Path
    record: DownloadRecord | None = None
    slot: Slot | None = None
    """Keeps the file from being pruned. A local file is read where it lies, and has none."""

    def describe(self) -> Download:
        record = self.record or measure_file(self.path)
        filename = unquote(urlsplit(self.url).path).rpartition("/")[2]
        return Download(without_login(self.url), filename, record.size, record.digests)

    def sha256(self) -> str:
        if self.record:
            return self.record.digests["sha256"]
        with disk_errors(f"read {self.path}"), self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def forget(self) -> None:
        """Makes the next run download it again."""
        if self.slot:
            with self.slot.writing():
                (self.slot.path / RECORD).unlink(missing_ok=True)


def fetch(url: str, access: Access, checksums: Mapping[str, str] | None = None) -> Fetched:
    """A cached copy is used only if it has the `checksums`, or the server says that it is current."""
    access.policy.addresses(url)
    if scheme_of(url) == "file":
        fetched = local_file(url, measured=bool(checksums))
    else:
        slot = Slot(access, "download", url)
        with slot.writing():
            record = cached_record(slot.path)
            if not (record and checksums and record.matches(checksums)):
                record = download(url, access, slot.path, None if checksums else record)
        fetched = Fetched(url, slot.path / record.digests["sha256"], record, slot)
    if checksums and not (fetched.record and fetched.record.matches(checksums)):
        raise UnavailableError(f"{printable(url)} does not have the checksum that the index gives")
    return fetched


def fetch_any(url: str, access: Access, checksums: Mapping[str, str] | None = None) -> Fetched:
    """Where the URL holds `{extension}`, the first kind of archive that the server has."""
    if EXTENSION not in url:
        return fetch(url, access, checksums)
    for extension in EXTENSIONS:
        with suppress(NotFoundError):
            return fetch(url.replace(EXTENSION, extension), access, checksums)
    raise NotFoundError(f"there is no file at {printable(url)} for any of {', '.join(EXTENSIONS)}")


def exists(url: str, access: Access) -> bool:
    """Starts the download and no more: many servers answer HEAD wrongly."""

    def probe() -> bytes:
        for choice in dict.fromkeys(url.replace(EXTENSION, extension) for extension in EXTENSIONS):
            access.policy.addresses(choice)
            with suppress(NotFoundError):
                if scheme_of(choice) == "file":
                    local_file(choice, measured=False)
                    return b"yes"
                with (ask_ftp if scheme_of(choice) == "ftp" else ask_http)(choice, access, {}):
                    return b"yes"
        return b""

    return bool(ask_once(access, f"exists {url}", probe))


def local_file(url: str, measured: bool) -> Fetched:
    path = local_path(url)
    with disk_errors(f"read {url}"):
        if not path.is_file():
            raise NotFoundError(f"there is no file at {url}")
    return Fetched(url, path, measure_file(path) if measured else None)


def cached_record(folder: Path) -> DownloadRecord | None:
    with suppress(FileNotFoundError, msgspec.DecodeError):
        record = msgspec.json.decode((folder / RECORD).read_bytes(), type=DownloadRecord)
        if record.digests.keys() >= set(DIGESTS) and (folder / record.digests["sha256"]).stat().st_size == record.size:
            return record
    return None


def download(url: str, access: Access, folder: Path, cached: DownloadRecord | None) -> DownloadRecord:
    """A file is named by its content, so one that another run is reading is never changed."""
    ask = ask_ftp if scheme_of(url) == "ftp" else ask_http
    try:
        with ask(url, access, cached.conditions if cached else {}) as reply, (folder / PARTIAL).open("wb") as file:
            if reply is None:
                assert cached
                return cached
            record = measure(copied(reply, file, printable(url), access), reply.conditions)
            file.flush()
            os.fsync(file.fileno())
        (folder / PARTIAL).rename(folder / record.digests["sha256"])
        (folder / PARTIAL).write_bytes(msgspec.json.encode(record))
        (folder / PARTIAL).rename(folder / RECORD)
        return record
    finally:
        (folder / PARTIAL).unlink(missing_ok=True)


def copied(reply: Reply, file: BinaryIO, name: str, access: Access) -> Iterator[bytes]:
    done = 0
    try:
        for chunk in reply.chunks:
            done += len(chunk)
            if max(done, reply.size or 0) > MAX_DOWNLOAD_SIZE:
                raise UsageError(f"{name} is larger than {MAX_DOWNLOAD_SIZE >> 30} GiB, the limit for a download")
            file.write(chunk)
            if done != reply.size:
                access.report(name, done, reply.size)
            yield chunk
    finally:
        access.report(name, done, done)
    if reply.size not in (None, done):
        raise UnavailableError(f"the download of {name} was cut short at {done} of {reply.size} bytes")


@contextmanager
def ask_http(url: str, access: Access, conditions: Mapping[str, str]) -> Iterator[Reply | None]:
    """None where the conditions show that the file has not changed."""
    from patchbot.upstream import web

    if scheme_of(url) not in ("http", "https"):
        raise UsageError(f"cannot download {printable(url)}: only https, http, ftp and file URLs are supported")
    # Some servers label a .tar.gz as gzip-encoded. Its checksum is that of the bytes as they are sent.
    with web.get(url, access, {"Accept-Encoding": "identity", **conditions}) as response:
        if conditions and response.status_code == 304:
            yield None
            return
        web.require_success(response, url)
        headers = response.headers
        strongest = [{ask: headers[told]} for told, ask in CONDITIONS.items() if told in headers]
        chunks = response.raw.stream(CHUNK, decode_content=False)
        yield Reply(chunks, response.raw.length_remaining, strongest[0] if strongest else {})


@contextmanager
def ask_ftp(url: str, access: Access, conditions: Mapping[str, str]) -> Iterator[Reply]:
    from ftplib import all_errors
    from urllib.request import urlopen

    try:
        with access.deadline.waiting(printable(url)) as seconds:
            end = time.monotonic() + seconds
            with within(seconds, lambda: urlopen(url, timeout=min(seconds, 120))) as response:
                size = response.headers.get("Content-Length")
                chunks = takewhile(lambda _: time.monotonic() < end, iter(lambda: response.read1(CHUNK), b""))
                yield Reply(chunks, int(size) if size else None)
    except all_errors as error:
        kind = NotFoundError if re.search(r"\b550\b", str(error)) else UnavailableError
        raise kind(printable(f"cannot download {url} ({error})")) from None


def measure_file(path: Path) -> DownloadRecord:
    with disk_errors(f"read {path}"), path.open("rb") as file:
        return measure(iter(lambda: file.read(CHUNK), b""), {})


def measure(chunks: Iterable[bytes], conditions: dict[str, str]) -> DownloadRecord:
    hashes = {name: hashlib.new(name, usedforsecurity=False) for name in DIGESTS}
    size = 0
    for chunk in chunks:
        size += len(chunk)
        for running in hashes.values():
            running.update(chunk)
    return DownloadRecord(size, {name: running.hexdigest() for name, running in hashes.items()}, conditions)
