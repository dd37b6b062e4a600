"""git's binary patches."""

import base64
import re
import zlib
from collections.abc import Iterator

from patchbot import lazy
from patchbot.diff.cursor import Cursor
from patchbot.errors import BadPatchError

START = b"GIT binary patch"
BLOCK = lazy.regex(rb"(literal|delta) (\d{1,12})\s*$")
DATA = lazy.regex(rb"[A-Za-z]\S{5,}\s*$")
BLANK = lazy.regex(rb"\r?\n")
MAX_RESULT_SIZE = 256 * 2**20


def read(cursor: Cursor) -> bytes:
    """The payload's bytes: one block that leads forward, and usually one that leads back."""
    first = cursor.index
    cursor.take()
    if not BLOCK.match(cursor.peek()):
        raise cursor.error("should start the data of a binary patch")
    while cursor.take_matching(BLOCK):
        while cursor.take_matching(DATA):
            pass
        cursor.take_matching(BLANK)
    return cursor.since(first)


def decode(payload: bytes, source: bytes, reverse: bool) -> bytes:
    """What the payload makes of `source`."""
    try:
        (kind, size), *lines = list(_blocks(payload))[reverse]
        packed = b"".join(base64.b85decode(line[0][1:])[: _length(line[0][0])] for line in lines)
        data = zlib.decompressobj().decompress(packed, min(int(size), MAX_RESULT_SIZE) + 1)
        if len(data) != int(size):
            raise ValueError("wrong size")
        return data if kind == b"literal" else _apply_delta(data, source)
    except (ValueError, IndexError, StopIteration, zlib.error) as error:
        raise BadPatchError("its binary data is damaged or too large") from error


def _blocks(payload: bytes) -> Iterator[list[list[bytes]]]:
    for block in re.split(rb"\n\r?\n", payload.partition(b"\n")[2].strip()):
        yield [line.split() for line in block.splitlines()]


def _length(letter: int) -> int:
    return letter - ord("A") + 1 if letter <= ord("Z") else letter - ord("a") + 27


def _apply_delta(delta: bytes, source: bytes) -> bytes:
    codes = iter(delta)
    source_size, result_size = _varint(codes), _varint(codes)
    result = bytearray()
    for code in codes:
        if code & 0x80:  # Copy: the low seven bits say which bytes of the offset and the size follow.
            operands = bytes([next(codes) if code >> bit & 1 else 0 for bit in range(7)])
            offset, size = int.from_bytes(operands[:4], "little"), int.from_bytes(operands[4:], "little")
            result += source[offset : offset + (size or 0x10000)]
        else:
            result += bytes([next(codes) for _ in range(code)])
        if len(result) > MAX_RESULT_SIZE:
            break
    if (source_size, result_size) != (len(source), len(result)):
        raise ValueError("wrong size")
    return bytes(result)


def _varint(codes: Iterator[int]) -> int:
    value = 0
    for shift in range(0, 64, 7):
        code = next(codes)
        value |= (code & 0x7F) << shift
        if code < 0x80:
            break
    return value
