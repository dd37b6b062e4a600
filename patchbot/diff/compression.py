"""Patch files compressed with gzip, bzip2 or xz, known by their first bytes."""

import io
import zlib
from typing import Literal

from patchbot.errors import BadPatchError

MAX_PATCH_SIZE = 64 * 2**20
MAGIC: dict[str, bytes | tuple[bytes, ...]] = {
    "gzip": b"\x1f\x8b",
    "bzip2": tuple(b"BZh%d%s" % (level, block) for level in range(1, 10) for block in (b"1AY&SY", b"\x17rE8P\x90")),
    "xz": b"\xfd7zXZ\0",
    "zstd": b"\x28\xb5\x2f\xfd",
    "lzip": b"LZIP\x01",
    "lzma": b"\x5d\0\0",
    "zip": b"PK\x03\x04",
    "compress": b"\x1f\x9d",
}


def compression_of(content: bytes) -> str | None:
    return next((name for name, magic in MAGIC.items() if content.startswith(magic)), None)


def unpacked(content: bytes) -> bytes:
    """Stops at the size limit, however far the data would expand."""
    if compression := compression_of(content):
        import lzma

        try:
            with _open(compression, io.BytesIO(content), "rb") as file:
                content = file.read(MAX_PATCH_SIZE + 1)
        except (OSError, EOFError, MemoryError, zlib.error, lzma.LZMAError) as error:
            raise BadPatchError(f"it is compressed with {compression}, and damaged or cut short") from error
    if len(content) > MAX_PATCH_SIZE:
        when = " when unpacked" if compression else ""
        raise BadPatchError(f"it is larger than the limit of {MAX_PATCH_SIZE >> 20} MiB{when}")
    return content


def packed(content: bytes, like: bytes) -> bytes:
    """Compressed as `like` is. No name or date is stored, so equal patches give equal bytes."""
    if not (compression := compression_of(like)):
        return content
    buffer = io.BytesIO()
    with _open(compression, buffer, "wb") as file:
        file.write(content)
    return buffer.getvalue()


def _open(compression: str, buffer: io.BytesIO, mode: Literal["rb", "wb"]) -> io.BufferedIOBase:
    import bz2
    import gzip
    import lzma

    match compression:
        case "gzip":
            return gzip.GzipFile(fileobj=buffer, mode=mode, mtime=0)
        case "bzip2":
            return bz2.BZ2File(buffer, mode)
        case "xz":
            return lzma.LZMAFile(buffer, mode)
    raise BadPatchError(f"it is compressed with {compression}; unpack it, or use gzip, bzip2 or xz")
