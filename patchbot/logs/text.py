"""A log as blocks of plain text, and the messages in them.

Messages are found anywhere in a line, because CI systems put stamps before them and web pages lose their line breaks.
"""

import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO, TypeVar, cast

from patchbot.errors import UsageError

MAX_LOG_SIZE = 2**30
BLOCK_SIZE = 2**20
MAX_LINE = 16 * BLOCK_SIZE
GZIP_MAGIC = b"\x1f\x8b"
COLOUR = re.compile(r"\x1b(?:\[[0-9;?]*[A-Za-z]|\(B)")

Meaning = TypeVar("Meaning")


def log_blocks(path: Path) -> Iterator[str]:
    """The text of a plain or gzipped log, which may be a pipe."""
    try:
        with ExitStack() as stack:
            stream: BinaryIO = stack.enter_context(path.open("rb"))
            if not stream.seekable():
                stream = _spooled(stream, stack.enter_context(TemporaryFile()))
            if _peek(stream).startswith(GZIP_MAGIC):
                stream = cast(BinaryIO, stack.enter_context(gzip.GzipFile(fileobj=stream)))
            _check(stream, path)
            yield from text_blocks(stream)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UsageError(f"{path} is a damaged gzip file: {error}") from error
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error


def text_blocks(stream: BinaryIO) -> Iterator[str]:
    """Blocks of whole lines, without colours. Closes the stream."""
    with io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace") as text:
        while block := text.read(BLOCK_SIZE):
            yield COLOUR.sub("", block + text.readline(MAX_LINE))


def messages(block: str, table: Iterable[tuple[re.Pattern[str], Meaning]]) -> list[tuple[re.Match[str], Meaning]]:
    """Every match that starts a word, in the log's order.

    One search for each pattern is many times faster than one for all, as long as each starts with plain text.
    """
    found = [
        (match, meaning)
        for pattern, meaning in table
        for match in pattern.finditer(block)
        if not (match[0][0].isalpha() and block[match.start() - 1 : match.start()].isalpha())
    ]
    return sorted(found, key=lambda pair: pair[0].start())


def _spooled(pipe: BinaryIO, spool: BinaryIO) -> BinaryIO:
    while spool.tell() <= MAX_LOG_SIZE and (chunk := pipe.read(BLOCK_SIZE)):
        spool.write(chunk)
    return spool


def _peek(stream: BinaryIO) -> bytes:
    stream.seek(0)
    start = stream.read(512)
    stream.seek(0)
    return start


def _check(stream: BinaryIO, path: Path) -> None:
    stream.seek(MAX_LOG_SIZE)
    if stream.read(1):
        raise UsageError(f"{path} holds more than {MAX_LOG_SIZE // 2**20} MiB of text; pass the part that matters")
    start = _peek(stream)
    if not start:
        raise UsageError(f"{path} is empty")
    if b"\0" in start or start.startswith((b"BZh", b"\x28\xb5\x2f\xfd")):
        raise UsageError(f"{path} is neither UTF-8 text nor gzipped text; unpack or convert it first")
