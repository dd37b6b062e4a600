"""A file as lines, and edits to them. Positions here are indexes from 0."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from patchbot.diff import split_lines
from patchbot.engine.outline import Outline
from patchbot.tree import REGULAR, File

WORD = re.compile(rb"[\w\x80-\xff]")
DISTINCTIVE = 12
"""A line of fewer bytes may turn up anywhere."""


def has_substance(line: bytes) -> bool:
    """False of blank lines and mere punctuation, which match by chance."""
    return WORD.search(line) is not None


class Edit(NamedTuple):
    """Replaces the lines from `start` up to `end`."""

    start: int
    end: int
    added: tuple[bytes, ...]

    @property
    def growth(self) -> int:
        return len(self.added) - (self.end - self.start)


class Text:
    """Immutable, and indexed as questions are asked. A line's key is the line less the white space around it."""

    def __init__(self, content: bytes = b"", mode: int = REGULAR) -> None:
        self.content = content
        self.mode = mode
        self._places: dict[bytes, list[int]] = {}
        self._found: dict[tuple[bytes, ...], list[int]] = {}
        self._scopes: dict[bytes, bool] = {}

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
    def key_set(self) -> set[bytes]:
        """Cheaper than `counts`, for the many files that are only searched."""
        return set(map(bytes.strip, self.content.split(b"\n")))

    @cached_property
    def counts(self) -> Counter[bytes]:
        return Counter(self.keys)

    @cached_property
    def last_places(self) -> dict[bytes, int]:
        return dict(zip(self.keys, range(len(self)), strict=True))

    @cached_property
    def _outline(self) -> Outline:
        return Outline(self.lines)

    def count(self, key: bytes) -> int:
        return self.counts.get(key, 0)

    def places(self, key: bytes) -> list[int]:
        if self.count(key) <= 1:
            return [self.last_places[key]] if self.count(key) else []
        if key not in self._places:
            index = -1
            self._places[key] = [index := self.keys.index(key, index + 1) for _ in range(self.count(key))]
        return self._places[key]

    def find(self, keys: Sequence[bytes]) -> list[int]:
        """Everywhere that a run of keys starts, in order."""
        run = tuple(keys)
        if run not in self._found:
            rarest = run.index(min(run, key=self.count))
            starts = (index - rarest for index in self.places(run[rarest]) if index >= rarest)
            self._found[run] = [start for start in starts if tuple(self.keys[start : start + len(run)]) == run]
        return self._found[run]

    def lines_with(self, word: bytes) -> Iterator[int]:
        """The lines in which these bytes stand, once for each time that they do."""
        line = done = 0
        found = -1
        while (found := self.content.find(word, found + 1)) >= 0:
            line, done = line + self.content.count(b"\n", done, found), found
            yield line

    def scope_at(self, index: int) -> bytes | None:
        return self._outline.scope_at(index)

    def has_scope(self, name: bytes) -> bool:
        if name not in self._scopes:
            self._scopes[name] = any(self.scope_at(index) == name for index in self.lines_with(name))
        return self._scopes[name]

    def edited(self, edits: Iterable[Edit]) -> "Text":
        """`edits` are in order and do not overlap."""
        pieces: list[Sequence[bytes]] = []
        done = 0
        for start, end, added in edits:
            pieces += self.lines[done:start], added
            done = end
        *leading, last = [b"".join(piece) for piece in (*pieces, self.lines[done:]) if piece] or [b""]
        return Text(b"".join(piece if piece.endswith(b"\n") else piece + b"\n" for piece in leading) + last, self.mode)


def same_scope(old: Text, old_index: int, new: Text, new_index: int) -> bool:
    """Also true where the one was renamed to the other."""
    was, now = old.scope_at(old_index), new.scope_at(new_index)
    return was == now or not ((was and new.has_scope(was)) or (now and old.has_scope(now)))
