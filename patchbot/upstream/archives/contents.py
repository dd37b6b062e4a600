"""An archive's files, repacked in the cache so that any one can be read at once. The archive is read only once.

The pack is the files end to end, each compressed on its own; then the table of contents; then that table's length.
"""

import os
import posixpath
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import BinaryIO

import msgspec
import zstandard
from msgspec import Struct

from patchbot.errors import UnavailableError, UsageError
from patchbot.tree import MAX_FILE_SIZE, inside
from patchbot.upstream.archives.members import FOLDER, HARD_LINK, LARGEST_READ, Member
from patchbot.upstream.cache import Slot
from patchbot.upstream.files import blob_hash, blob_id, check_size

SUFFIX = ".pack-2"
DAMAGE = (zstandard.ZstdError, msgspec.DecodeError, OSError, ValueError)


class PackedFile(Struct, frozen=True, gc=False, array_like=True):
    start: int
    length: int
    """In the pack."""
    size: int
    mode: int
    modified: float
    blob: str
    """The id that git would give it."""


class Table(Struct, frozen=True, array_like=True):
    names: bytes
    """Of the files, with NUL between: they need not be text."""
    files: list[PackedFile]
    folders: list[bytes]


class Contents:
    def __init__(self, path: Path, name: str, slot: Slot) -> None:
        self._path, self._name, self._slot = path, name, slot
        self.key = path.stem
        self._decompressor = zstandard.ZstdDecompressor()
        self._descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)
        end = os.fstat(self._descriptor).st_size - 8
        length = min(end, int.from_bytes(os.pread(self._descriptor, 8, end)))
        table = msgspec.msgpack.decode(self._unpacked(end - length, length), type=Table)
        self._names, self._files = table.names, table.files
        self.folders = list(map(os.fsdecode, table.folders))

    def files(self) -> Iterator[tuple[str, PackedFile]]:
        return zip(os.fsdecode(self._names).split("\0"), self._files, strict=False)

    def read(self, path: str, file: PackedFile) -> bytes:
        if file.size > MAX_FILE_SIZE:
            check_size(f"{path} in {self._name}", file.size)
        try:
            return self._unpacked(file.start, file.length)
        except DAMAGE as error:
            with suppress(OSError):
                self._path.unlink()
            raise UnavailableError(f"the cache's copy of {self._name} was damaged ({error}); try again") from error

    def _unpacked(self, start: int, length: int) -> bytes:
        return self._decompressor.decompress(os.pread(self._descriptor, length, start))


def open_contents(
    slot: Slot, key: str, name: str, members: Callable[[], AbstractContextManager[Iterator[Member]]]
) -> Contents:
    """`key` changes whenever the members do."""
    path = slot.path / (key + SUFFIX)
    with slot.writing():
        with suppress(*DAMAGE):
            return Contents(path, name, slot)
        for outdated in slot.path.glob("*.pack-*"):
            outdated.unlink()
        partial = slot.path / f"partial{SUFFIX}"
        try:
            with partial.open("wb", buffering=2**20) as file, members() as found:
                write_pack(found, name, PackWriter(file))
            partial.rename(path)
        finally:
            partial.unlink(missing_ok=True)
        return Contents(path, name, slot)


class PackWriter:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        # Quicker than any positive level, and a pack is only a cache.
        self._compressor = zstandard.ZstdCompressor(level=-3, write_checksum=True)
        self._length = 0

    def add(self, member: Member) -> PackedFile:
        start = self._length
        if member.size <= LARGEST_READ:
            self._write(self._compressor.compress(content := b"".join(member.chunks)))
            size, blob = len(content), blob_id(content)
        else:
            size, blob = member.size, self._add_large(member)
        return PackedFile(start, self._length - start, size, member.mode, member.modified, blob)

    def _add_large(self, member: Member) -> str:
        """One past the limit for a file gets only its id."""
        blob = blob_hash(member.size)
        frame = self._compressor.compressobj(member.size) if member.size <= MAX_FILE_SIZE else None
        for piece in member.chunks:
            blob.update(piece)
            self._write(frame.compress(piece) if frame else b"")
        self._write(frame.flush() if frame else b"")
        return blob.hexdigest()

    def finish(self, table: Table) -> None:
        packed = self._compressor.compress(msgspec.msgpack.encode(table))
        self._write(packed + len(packed).to_bytes(8))

    def _write(self, content: bytes) -> None:
        try:
            self._length += self._file.write(content)
        except OSError as error:  # Or a full disk would be blamed on the archive.
            raise UnavailableError(f"cannot write {self._file.name}: {error}") from error


def write_pack(members: Iterable[Member], name: str, writer: PackWriter) -> None:
    files: dict[str, PackedFile] = {}
    folders = set()
    for member in members:
        if member.mode == FOLDER:
            folders.add(member.path)
        else:
            files[member.path] = linked_file(member, files, name) if member.mode == HARD_LINK else writer.add(member)
    refuse_paths_through_files(files, folders, name)
    writer.finish(Table(os.fsencode("\0".join(files)), list(files.values()), list(map(os.fsencode, folders))))


def linked_file(link: Member, files: Mapping[str, PackedFile], name: str) -> PackedFile:
    if file := files.get(inside(link.target or "") or ""):
        return file
    raise UsageError(f"{name} holds {link.path!r}, a hard link to {link.target!r}, which is outside the archive")


def refuse_paths_through_files(files: Mapping[str, PackedFile], folders: set[str], name: str) -> None:
    folders = folders | {path.rpartition("/")[0] for path in files}
    while folders:
        for path in folders & files.keys():
            raise UsageError(f"{name} holds {path!r} both as a folder and as a file or symlink")
        folders = {posixpath.dirname(folder) for folder in folders if folder}
