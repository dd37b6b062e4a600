"""A patch as values. Each keeps the bytes that it was read from, so `bytes(parse(text)) == text`."""

import io
import os
from functools import cached_property
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from patchbot import lazy

Op = Literal[" ", "-", "+"]
Style = Literal["unified", "context"]
Program = Literal["patch", "git apply", "git am"]
BINARY_WITHOUT_DATA = lazy.regex(
    rb"(?m)^(?:Binary files|Files) (?=.* differ\r?$)(.+?) and (.*) differ\r?$"  # diff and git
    rb"|^Binary file (.+) has changed\r?$"  # Mercurial
    rb"|^Index: (.+?)\r?\n=+\r?\nCannot display: file marked as a binary type"  # Subversion
)
OPPOSITE: dict[Op, Op] = {" ": " ", "-": "+", "+": "-"}


def split_lines(content: bytes) -> list[bytes]:
    """Only a line feed ends a line, and each line keeps its own."""
    return io.BytesIO(content).readlines()


class Line(NamedTuple):
    op: Op
    text: bytes


class Hunk(Struct, frozen=True, dict=True):
    old_start: int
    """The index, from 0, of its first line in the old file; for a bare insertion, of the line that follows."""
    new_start: int
    lines: tuple[Line, ...]
    heading: bytes = b""
    """What follows the line numbers, usually a function's name."""
    raw: bytes = b""
    patch_line: int = 0
    cut_short: bool = False
    """The file ends before the hunk does, and GNU patch takes the missing context to be blank."""

    @cached_property
    def old(self) -> list[bytes]:
        return [text for op, text in self.lines if op != "+"]

    @property
    def new(self) -> list[bytes]:
        return [text for op, text in self.lines if op != "-"]

    @cached_property
    def context(self) -> tuple[int, int]:
        """How many lines of context lead and trail."""
        return self.runs[0][0], len(self.old) - self.runs[-1][1]

    @cached_property
    def runs(self) -> list[tuple[int, int, tuple[bytes, ...]]]:
        """Each run of changes: where among the old lines it starts and ends, and the lines that it adds."""
        runs = []
        start = end = 0
        added: list[bytes] = []
        for op, text in (*self.lines, (" ", b"")):
            if op == "+":
                added.append(text)
            elif op == "-":
                end += 1
            else:
                if added or start < end:
                    runs.append((start, end, tuple(added)))
                    added.clear()
                start = end = end + 1
        return runs

    def reversed(self) -> "Hunk":
        lines = tuple(Line(OPPOSITE[op], text) for op, text in self.lines)
        return replace(self, old_start=self.new_start, new_start=self.old_start, lines=lines)


class Side(Struct, frozen=True):
    """What a file's header says of the file before, or after."""

    name: str | None = None
    """Before any stripping; None for /dev/null."""
    absent: bool = False
    mode: int | None = None
    blob: str | None = None
    """From git's `index` line."""


class FileDiff(Struct, frozen=True):
    lead: bytes
    """The text between the file before and this one's header."""
    header: bytes
    old: Side
    new: Side
    hunks: tuple[Hunk, ...] = ()
    style: Style = "unified"
    transfer: Literal["rename", "copy"] | None = None
    payload: bytes = b""
    """git's binary patch."""
    crlf: bool = False
    """The header ends in CRLF, so GNU patch strips a carriage return from every line."""

    @property
    def is_git(self) -> bool:
        return b"diff --git " in self.header

    def __bytes__(self) -> bytes:
        return self.lead + self.header + self.payload + b"".join(hunk.raw for hunk in self.hunks)


class PatchFile(Struct, frozen=True):
    files: tuple[FileDiff, ...]
    trailer: bytes = b""
    damage: str | None = None
    """Why GNU patch would apply something other than what is written, and report success."""

    @property
    def header(self) -> bytes:
        return self.files[0].lead if self.files else self.trailer

    @property
    def binaries_without_data(self) -> list[str]:
        """The files of which it says only that they differ, named as it names them."""
        found = BINARY_WITHOUT_DATA.findall(b"".join([*(diff.lead for diff in self.files), self.trailer]))
        return [os.fsdecode(old if new == b"/dev/null" else new or b"".join(only)) for old, new, *only in found]

    def __bytes__(self) -> bytes:
        return b"".join(map(bytes, self.files)) + self.trailer
