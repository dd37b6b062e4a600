"""An archive's files, repacked in the cache so that any one can be read at once. The archive is read only once.

The pack is the files' bytes end to end, cut into blocks that are compressed one by one; then the table of contents;
then that table's length.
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
from patchbot.tree import MAX_FILE_SIZE, File, inside
from patchbot.upstream.archives.members import FOLDER, HARD_LINK, Member
from patchbot.upstream.cache import Slot, disk_errors
from patchbot.upstream.files import blob_hash, check_size

BLOCK = 2**18
SUFFIX = ".pack-1"
DAMAGE = (zstandard.ZstdError, msgspec.DecodeError, OSError, ValueError)


class PackedFile(Struct, frozen=True, gc=False, array_like=True):
    start: int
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
    block_starts: list[int]
    """And where the last block ends."""


class Contents:
    def __init__(self, path: Path, name: str, slot: Slot) -> None:
        self._path, self._name, self._slot = path, name, slot
        self._decompressor = zstandard.ZstdDecompressor()
        self._descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)
        end = os.fstat(self._descriptor).st_size - 8
        length = min(end, int.from_bytes(os.pread(self._descriptor, 8, end)))
        table = msgspec.msgpack.decode(self._unpacked(end - length, end), type=Table)
        self._names, self._files = table.names, table.files
        self.folders = list(map(os.fsdecode, table.folders))
        self._block_starts = table.block_starts

    def files(self) -> Iterator[tuple[str, PackedFile]]:
        return zip(os.fsdecode(self._names).split("\0"), self._files, strict=False)

    def read(self, files: Mapping[str, PackedFile]) -> Iterator[tuple[str, File]]:
        number, block = -1, b""
        for path, file in sorted(files.items(), key=lambda item: item[1].start):
            check_size(f"{path} in {self._name}", file.size)
            pieces, start, end = [], file.start, file.start + file.size
            while start < end:
                if start // BLOCK != number:
                    block = self._block(number := start // BLOCK)
                pieces.append(block[start % BLOCK : end - number * BLOCK])
                start = (number + 1) * BLOCK
            content = b"".join(pieces)
            pieces.clear()
            yield path, File(content, file.mode)

    def _block(self, number: int) -> bytes:
        try:
            return self._unpacked(*self._block_starts[number : number + 2])
        except DAMAGE as error:
            with suppress(OSError):
                self._path.unlink()
            raise UnavailableError(f"the cache's copy of {self._name} was damaged ({error}); try again") from error

    def _unpacked(self, start: int, end: int) -> bytes:
        return self._decompressor.decompress(os.pread(self._descriptor, end - start, start))


def open_contents(
    slot: Slot, key: str, name: str, members: Callable[[], AbstractContextManager[Iterator[Member]]]
) -> Contents:
    """`key` changes whenever the members do."""
    path = slot.path / (key + SUFFIX)
    with slot.writing():
        with suppress(*DAMAGE):
            return Contents(path, name, slot)
        for outdated in slot.path.glob(f"*{SUFFIX}"):
            outdated.unlink()
        partial = slot.path / f"partial{SUFFIX}"
        try:
            with partial.open("wb") as file, members() as found:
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
        self._waiting = bytearray()
        self.size = 0
        self.block_starts = [0]

    def add(self, piece: bytes) -> None:
        self.size += len(piece)
        self._waiting += piece
        while len(self._waiting) >= BLOCK:
            self.end_block()

    def end_block(self) -> None:
        self.block_starts.append(self.block_starts[-1] + self._write(self._waiting[:BLOCK]))
        del self._waiting[:BLOCK]

    def finish(self, table: Table) -> None:
        self._file.write(self._write(msgspec.msgpack.encode(table)).to_bytes(8))

    def _write(self, content: bytes | bytearray) -> int:
        with disk_errors(f"write {self._file.name}"):  # Or a full disk would be blamed on the archive.
            return self._file.write(self._compressor.compress(content))


def write_pack(members: Iterable[Member], name: str, writer: PackWriter) -> None:
    files: dict[str, PackedFile] = {}
    folders = set()
    for member in members:
        if member.mode == FOLDER:
            folders.add(member.path)
        elif member.mode == HARD_LINK:
            files[member.path] = linked_file(member, files, name)
        else:
            start, blob = writer.size, blob_hash(member.size)
            for piece in member.chunks:
                blob.update(piece)
                if member.size <= MAX_FILE_SIZE:
                    writer.add(piece)
            size = writer.size - start if member.size <= MAX_FILE_SIZE else member.size
            files[member.path] = PackedFile(start, size, member.mode, member.modified, blob.hexdigest())
    refuse_paths_through_files(files, folders, name)
    writer.end_block()
    names = os.fsencode("\0".join(files))
    writer.finish(Table(names, list(files.values()), list(map(os.fsencode, folders)), writer.block_starts))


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
