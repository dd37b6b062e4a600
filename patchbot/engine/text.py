"""A file as lines, and edits to them. Positions here are indexes from 0."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from patchbot.diff import split_lines
from patchbot.tree import REGULAR, File

WORD = re.compile(rb"[\w\x80-\xff]")
DISTINCTIVE = 12
"""A line of fewer bytes may turn up anywhere."""


def has_substance(line: bytes) -> bool:
    """False of blank lines and mere punctuation, which match by chance."""
    return WORD.search(line) is not None


def indentation(line: bytes) -> bytes:
    return line[: len(line) - len(line.lstrip(b" \t"))]


def indent_width(line: bytes) -> int:
    return len(indentation(line).expandtabs())


class Edit(NamedTuple):
    """Replaces the lines from `start` up to `end`."""

    start: int
    end: int
    added: tuple[bytes, ...]

    @property
    def growth(self) -> int:
        return len(self.added) - (self.end - self.start)


class Text:
    """Immutable. A line's key is the line less the white space around it."""

    def __init__(self, content: bytes = b"", mode: int = REGULAR) -> None:
        self.content = content
        self.mode = mode
        self._found: dict[tuple[bytes, ...], list[int]] = {}

    def __len__(self) -> int:
        return len(self.lines)

    def __bool__(self) -> bool:
        return True

    @property
    def file(self) -> File:
        return File(self.content, self.mode)

    @cached_property
    def lines(self) -> list[bytes]:
        return split_lines(self.content)

    @cached_property
    def keys(self) -> list[bytes]:
        return list(map(bytes.strip, self.lines))

    @cached_property
    def positions(self) -> dict[bytes, list[int]]:
        positions: dict[bytes, list[int]] = {}
        for index, key in enumerate(self.keys):
            positions.setdefault(key, []).append(index)
        return positions

    def count(self, key: bytes) -> int:
        return len(self.positions.get(key, ()))

    def find(self, keys: Sequence[bytes]) -> list[int]:
        """Everywhere that a run of keys starts, in order."""
        run = tuple(keys)
        if run not in self._found:
            rarest = min(range(len(run)), key=lambda index: self.count(run[index]))
            starts = (index - rarest for index in self.positions.get(run[rarest], ()) if index >= rarest)
            self._found[run] = [start for start in starts if tuple(self.keys[start : start + len(run)]) == run]
        return self._found[run]

    def edited(self, edits: Iterable[Edit]) -> "Text":
        """`edits` are in order and do not overlap."""
        pieces: list[Sequence[bytes]] = []
        done = 0
        for start, end, added in edits:
            pieces += self.lines[done:start], added
            done = end
        *leading, last = [b"".join(piece) for piece in (*pieces, self.lines[done:]) if piece] or [b""]
        return Text(b"".join(piece if piece.endswith(b"\n") else piece + b"\n" for piece in leading) + last, self.mode)
