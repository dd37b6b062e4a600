"""Patch files compressed with gzip, bzip2 or xz, known by their first bytes."""

import io
import re
import zlib
from typing import Literal

from patchbot.errors import BadPatchError

MAX_PATCH_SIZE = 64 * 2**20
MAGIC = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<bzip2>BZh[1-9](?:1AY&SY|\x17rE8P\x90))|(?P<xz>\xfd7zXZ\0)"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd)|(?P<lzip>LZIP\x01)|(?P<lzma>\x5d\0\0)|(?P<zip>PK\x03\x04)|(?P<compress>\x1f\x9d)"
)


def compression_of(content: bytes) -> str | None:
    found = MAGIC.match(content)
    return found.lastgroup if found else None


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
