"""Texts whose content is not held, since a search for moved code goes through hundreds of megabytes."""

from functools import cached_property, partial

from patchbot.engine.lines.text import FileText, Indexed
from patchbot.tree import File, StoredFile


class StoredText(FileText):
    """Reads its content again whenever it has given it up."""

    _MADE_AGAIN = (*FileText._MADE_AGAIN, "content")

    def __init__(self, file: StoredFile, indexed: Indexed) -> None:
        super().__init__(mode=file.mode, indexed=indexed)
        self.size, self._read = file.size, file.read

    @cached_property
    def content(self) -> bytes:
        self._hold_index()
        return self._read()

    def glimpse(self) -> bytes:
        return vars(self).get("content") or self._read()

    def has_line(self, key: bytes) -> bool:
        return self._has_hash_of(key)


class Packer:
    """Stores in memory the files of a tree that is slow to read again."""

    def __init__(self) -> None:
        import zstandard

        self._compress = zstandard.ZstdCompressor(level=-1).compress
        self._decompress = zstandard.ZstdDecompressor().decompress

    def pack(self, file: File) -> StoredFile:
        packed = bytes(memoryview(self._compress(file.content)))  # The original holds on to its worst-case size.
        return StoredFile(len(file.content), file.mode, partial(self._decompress, packed))
