"""Streams the members of a tar or zip file, within limits, and notices where it is damaged or cut short."""

import bz2
import gzip
import lzma
import os
import stat
import tarfile
import time
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BufferedReader
from pathlib import Path
from typing import IO, Any, Self, cast

import zstandard
from msgspec import Struct
from msgspec.structs import replace

from patchbot.errors import UnavailableError, UsageError
from patchbot.tree import EXECUTABLE, REGULAR, SYMLINK, inside

FOLDER, HARD_LINK, SPECIAL = stat.S_IFDIR, -1, -2
MAX_MEMBERS = 1_000_000
LARGEST_READ = 2**20
BUFFER = 2**18
MAX_NAME_LENGTH = 4096
MAX_EXPANSION = 100
ALWAYS_ALLOWED_SIZE = 2**30
"""An archive may expand to this, or to MAX_EXPANSION times its size if that is more."""
MAX_PADDING = 2**24
DAMAGE = (
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, zstandard.ZstdError),
    *(OSError, EOFError, ValueError, IndexError, OverflowError, RuntimeError),
)


class Member(Struct, frozen=True):
    path: str
    mode: int
    size: int
    modified: float
    chunks: Iterable[bytes]
    """Can be read until the next member is asked for. A symlink's content is its target."""
    target: str | None = None


@contextmanager
def open_members(path: Path, name: str) -> Iterator[Iterator[Member]]:
    """Damage met while the members are read is reported too."""
    try:
        with path.open("rb") as file:
            is_zip = file.peek(4).startswith((b"PK\3\4", b"PK\5\6"))
            members = zip_members(file) if is_zip else tar_members(decompressed(file))
            yield within_limits(members, name, max(ALWAYS_ALLOWED_SIZE, MAX_EXPANSION * path.stat().st_size))
    except DAMAGE as error:
        raise UnavailableError(f"{name} is damaged, cut short, or no tar or zip archive ({error})") from error


def within_limits(members: Iterator[Member], name: str, allowed_size: int) -> Iterator[Member]:
    size = 0
    for count, member in enumerate(members):
        size += member.size + len(member.path) + len(member.target or "")
        if count >= MAX_MEMBERS or size > allowed_size:
            raise UsageError(f"{name} expands past the limit of {allowed_size >> 20} MiB or {MAX_MEMBERS} files")
        if member.size < 0 or max(len(member.path), len(member.target or "")) > MAX_NAME_LENGTH:
            raise ValueError("a member has an impossible name or size")
        if (plain := inside(member.path)) is None:
            raise UsageError(f"{name} holds {member.path!r}, which leads outside its tree")
        if plain and member.mode != SPECIAL:
            yield replace(member, path=plain)


def decompressed(file: IO[bytes]) -> IO[bytes]:
    start = file.read(6)
    file.seek(0)
    reader = next((reader for magic, reader in READERS.items() if start.startswith(magic)), None)
    stream: Any = reader(file) if reader else file
    # With few and large reads, two archives that are read side by side seldom wait for the interpreter.
    return BufferedReader(stream, BUFFER) if reader and stream.seekable() else stream


def zstd_reader(file: IO[bytes]) -> IO[bytes]:
    return zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)


READERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x5d\0\0": lzma.open,
    b"\x28\xb5\x2f\xfd": zstd_reader,
    b"\x50\x2a\x4d\x18": zstd_reader,  # pzstd starts with a frame to skip.
}


class StrictHeader(tarfile.TarInfo):
    """tarfile takes a damaged or absent header for the archive's end, which would make files seem missing."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if isinstance(error, tarfile.EOFHeaderError):  # type: ignore[attr-defined]
                raise
            raise tarfile.ReadError(str(error)) from error


class BoundedReads:
    """tarfile reads an extended header in one piece, whatever size it claims."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.seek, self.tell, self.seekable = stream.seek, stream.tell, stream.seekable

    def read(self, size: int) -> bytes:
        if not 0 <= size <= LARGEST_READ:
            raise ValueError("a header has an impossible size")
        return self._stream.read(size)


def tar_members(stream: IO[bytes]) -> Iterator[Member]:
    with tarfile.TarFile(fileobj=cast("IO[bytes]", BoundedReads(stream)), tarinfo=StrictHeader) as archive:
        while header := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]
            target = header.linkname if header.issym() or header.islnk() else None
            if target is not None:
                size, content = len(link := os.fsencode(target)), iter([link])
            elif header.issparse():
                size, content = header.size, chunks(partial(archive.extractfile, header))
            else:  # extractfile costs more than the decompression of a small file.
                size, content = header.size, next_bytes(stream, header.size)
            yield Member(header.name, tar_mode(header), size, header.mtime, content, target)
    stream.read(MAX_PADDING)  # The compressor's own checksum comes last.


def tar_mode(header: tarfile.TarInfo) -> int:
    if header.isreg():
        return EXECUTABLE if header.mode & stat.S_IXUSR else REGULAR
    return {tarfile.DIRTYPE: FOLDER, tarfile.SYMTYPE: SYMLINK, tarfile.LNKTYPE: HARD_LINK}.get(header.type, SPECIAL)


def zip_members(file: IO[bytes]) -> Iterator[Member]:
    with zipfile.ZipFile(file) as archive:
        if promised_members(file) not in (len(archive.infolist()) & 0xFFFF, 0xFFFF):
            raise zipfile.BadZipFile("members are missing from its directory")
        for header in archive.infolist():
            modified = time.mktime((*header.date_time, 0, 0, -1))
            yield Member(
                zip_name(header), zip_mode(header), header.file_size, modified, chunks(partial(archive.open, header))
            )


def promised_members(file: IO[bytes]) -> int:
    """The 16-bit count in a zip's last record. zipfile ignores it, so a damaged entry can hide those after it."""
    file.seek(max(0, file.seek(0, os.SEEK_END) - 2**17))
    return int.from_bytes(file.read().rpartition(b"PK\5\6")[2][6:8], "little")


def zip_name(header: zipfile.ZipInfo) -> str:
    """Unless a name is flagged as UTF-8, unzip takes its bytes as they are."""
    return header.filename if header.flag_bits & 0x800 else os.fsdecode(header.filename.encode("cp437"))


def zip_mode(header: zipfile.ZipInfo) -> int:
    mode = header.external_attr >> 16
    if header.is_dir():
        return FOLDER
    return SYMLINK if stat.S_ISLNK(mode) else EXECUTABLE if mode & stat.S_IXUSR else REGULAR


def chunks(opener: Callable[[], IO[bytes] | None]) -> Iterator[bytes]:
    if stream := opener():
        with stream:
            yield from iter(lambda: stream.read(LARGEST_READ), b"")


def next_bytes(stream: IO[bytes], size: int) -> Iterator[bytes]:
    while size:
        if not (chunk := stream.read(min(size, LARGEST_READ))):
            raise EOFError("it ends within a file")
        size -= len(chunk)
        yield chunk
