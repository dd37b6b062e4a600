"""A file as lines, and edits to them. Positions here are indexes from 0."""

import sys
from array import array
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import tee
from typing import NamedTuple
from weakref import WeakValueDictionary

from patchbot import lazy
from patchbot.diff import split_lines
from patchbot.engine.language import WORDS_ONLY, Language, words_in
from patchbot.engine.lines.huge import ChunkedLines, HashedKeys, chunks_of
from patchbot.engine.lines.keys import Keys
from patchbot.engine.lines.lexing import Lexed
from patchbot.engine.lines.outline import Outline, may_be_heading
from patchbot.engine.lines.syntax import Syntax
from patchbot.tree import REGULAR, File

WORD = lazy.regex(rb"[\w\x80-\xff]")
IN_WORDS = frozenset(WORDS_ONLY.replace(b" ", b""))
SEARCHES_BEFORE_LISTING = 20
CONTEXT = 3
MAX_INDEXED = 8 * 2**20
"""In bytes of text, for each release."""
HUGE = 8 * 2**20
"""The lines of a larger file are not kept as a list."""
ALWAYS_INDEXED = 8
"""So that a few huge files that are compared do not take turns."""
DISTINCTIVE = 12
"""A line of fewer bytes may turn up anywhere."""


def has_substance(line: bytes) -> bool:
    """False of blank lines and mere punctuation, which match by chance."""
    return line[:1].isalpha() or WORD.search(line) is not None


class LineEdit(NamedTuple):
    """Replaces the lines from `start` up to `end`."""

    start: int
    end: int
    added: tuple[bytes, ...]

    @property
    def growth(self) -> int:
        return len(self.added) - (self.end - self.start)


class Indexed:
    """The texts of one release that hold indexes, which take ten times their size. The oldest give theirs up."""

    def __init__(self) -> None:
        self._sizes: OrderedDict[FileText, int] = OrderedDict()
        self._total = 0

    def add(self, text: "FileText", size: int) -> None:
        self._total += size - self._sizes.pop(text, 0)
        self._sizes[text] = size
        while self._total > MAX_INDEXED and len(self._sizes) > ALWAYS_INDEXED:
            oldest, size = self._sizes.popitem(last=False)
            self._total -= size
            oldest.forget_indexes()


_READINGS = ("_outline", "_scopes_at", "_syntax", "_mentions", "_heading_words")


class FileText:
    """Immutable, and indexed as questions are asked. A line's key is the line less the white space around it."""

    _MADE_AGAIN: tuple[str, ...] = ("lines", "keys", "key_set", "substance", "index", *_READINGS)
    _syntax: Syntax | None = None

    def __init__(self, content: bytes = b"", mode: int = REGULAR, indexed: Indexed | None = None) -> None:
        self._content = content
        self._indexed = indexed
        self.mode = mode
        self.size = len(content)
        self._searches = 0
        self._scopes: dict[bytes, bool] = {}

    def __len__(self) -> int:
        return len(self.lines)

    def __bool__(self) -> bool:
        return True

    @property
    def file(self) -> File:
        return File(self.content, self.mode)

    @cached_property
    def content(self) -> bytes:
        return self._content

    @cached_property
    def lines(self) -> list[bytes] | ChunkedLines:
        self._hold_index()
        return ChunkedLines(chunks_of(self.content)) if self.size > HUGE else split_lines(self.content)

    @cached_property
    def keys(self) -> list[bytes] | ChunkedLines:
        lines = self.lines
        return list(map(bytes.strip, lines)) if isinstance(lines, list) else ChunkedLines(lines.chunks, stripped=True)

    @cached_property
    def key_set(self) -> set[bytes]:
        self._hold_index()
        return set(map(bytes.strip, self.content.split(b"\n")))

    @cached_property
    def key_hashes(self) -> bytes:
        """Of the distinct keys, in 8 bytes each: small enough to keep for the many files that are only searched."""
        if self.size > HUGE:
            return array("q", map(hash, self.keys)).tobytes()
        return array("q", set(map(hash, map(bytes.strip, self.glimpse().split(b"\n"))))).tobytes()

    def glimpse(self) -> bytes:
        """The content, for one look that should not crowd out the files that are worked on."""
        return self.content

    def shared(self, hashes: set[int]) -> set[int]:
        """Those of the hashes that are of one of its keys."""
        return hashes.intersection(memoryview(self.key_hashes).cast("q"))

    def _hold_index(self) -> None:
        if self._indexed:
            self._indexed.add(self, self.size)

    def forget_indexes(self) -> None:
        for name in self._MADE_AGAIN:
            vars(self).pop(name, None)

    @cached_property
    def substance(self) -> set[bytes]:
        """The distinct keys that are more than punctuation."""
        return set(filter(WORD.search, self.key_set))

    @cached_property
    def substance_count(self) -> int:
        return len(self.substance)

    @cached_property
    def index(self) -> Keys:
        return Keys(self.keys) if isinstance(self.keys, list) else HashedKeys(self.keys)

    @cached_property
    def _outline(self) -> Outline:
        return Outline(self.lines, self._may_have_sections)

    @cached_property
    def _may_have_sections(self) -> bool:
        return self.content.startswith(b"[") or b"\n[" in self.content

    def same_as(self, other: "FileText") -> bool:
        """In content."""
        if self is other or self.size != other.size:
            return self is other
        if isinstance(self, _EditedText) or isinstance(other, _EditedText):
            return self.lines == other.lines
        return self.content == other.content

    def with_mode(self, mode: int) -> "FileText":
        return self if mode == self.mode else FileText(self.content, mode)

    def count(self, key: bytes) -> int:
        return self.index.count(key) or 0

    def has_line(self, key: bytes) -> bool:
        """For a file that is only searched. A few scans cost less than hashing its lines."""
        if self._searches < SEARCHES_BEFORE_LISTING and "key_hashes" not in vars(self):
            self._searches += 1
            if key not in self.content:
                return False
            if len(key) >= DISTINCTIVE:
                return key in map(bytes.strip, lines_holding([key], self.content))
        return self._has_hash_of(key)

    def _has_hash_of(self, key: bytes) -> bool:
        return hash(key).to_bytes(8, sys.byteorder, signed=True) in self.key_hashes

    def places(self, key: bytes) -> list[int]:
        return self.index.places(key)

    def find(self, keys: Sequence[bytes]) -> list[int]:
        return self.index.find(keys)

    def lines_with(self, word: bytes) -> Iterator[int]:
        """The lines in which these bytes stand as a whole word, once for each time that they do."""
        self._mentions[word], lines = tee(self._mentions.get(word) or _lines_with(word, self.content))
        return lines

    @cached_property
    def _mentions(self) -> dict[bytes, Iterator[int]]:
        self._hold_index()
        return {}

    @cached_property
    def _scopes_at(self) -> dict[int, bytes | None]:
        return {}

    def scope_at(self, index: int) -> bytes | None:
        if index not in self._scopes_at:
            self._scopes_at[index] = self._outline.scope_at(index)
        return self._scopes_at[index]

    def syntax(self, language: Language) -> Syntax:
        if self._syntax is None or self._syntax.language is not language:
            self._syntax = Syntax(self.lines, self._lexed(language))
        return self._syntax

    def _lexed(self, language: Language) -> Lexed:
        return Lexed(self.content, language)

    def has_scope(self, name: bytes) -> bool:
        if name not in self._scopes:
            self._scopes[name] = name in map(self.scope_at, self.headings_with(name))
        return self._scopes[name]

    def headings_with(self, word: bytes) -> Iterator[int]:
        """Those of its lines that may open a definition."""
        is_worth_listing = len(self._mentions) >= SEARCHES_BEFORE_LISTING and self.size <= HUGE
        if is_worth_listing and not words_in([word]) <= self._heading_words:
            return iter(())
        return (index for index in self.lines_with(word) if may_be_heading(self.lines[index]))

    @cached_property
    def _heading_words(self) -> set[bytes]:
        return words_in(filter(may_be_heading, self.lines))

    def excerpt(self, start: int, end: int, edits: Iterable[LineEdit]) -> "FileText":
        """These lines alone, with the edits made that lie among them."""
        shifted = (LineEdit(edit.start - start, edit.end - start, edit.added) for edit in edits)
        return FileText(b"".join(self.lines[start:end])).edited(shifted)

    def edited(self, edits: Iterable[LineEdit]) -> "FileText":
        """`edits` are in order and do not overlap."""
        if not (edits := tuple(edits)):
            return self
        # Measuring, merging and proving a patch each make the same edits.
        self._versions[edits] = text = self._versions.get(edits) or self._with(edits)
        return text

    @cached_property
    def _versions(self) -> "WeakValueDictionary[tuple[LineEdit, ...], FileText]":
        return WeakValueDictionary()

    def _with(self, edits: Sequence[LineEdit]) -> "FileText":
        last_lines = [edit.added[-1] for edit in edits if edit.added] + self.lines[-1:]
        if b"".join(last_lines).count(b"\n") == len(last_lines):
            return _EditedText(self, edits)
        # Only a file's last line may lack its newline.
        *leading, last = _spliced(self.lines, edits, (edit.added for edit in edits)) or [b""]
        return FileText(b"".join(line if line.endswith(b"\n") else line + b"\n" for line in leading) + last, self.mode)


class _EditedText(FileText):
    """Mends its parent's indexes where it can, which is far quicker than making its own."""

    _MADE_AGAIN = (*FileText._MADE_AGAIN, "content")

    def __init__(self, parent: FileText, edits: Sequence[LineEdit]) -> None:
        super().__init__(mode=parent.mode, indexed=parent._indexed)
        self.size = parent.size + sum(
            sum(map(len, edit.added)) - sum(map(len, parent.lines[edit.start : edit.end])) for edit in edits
        )
        self._parent, self._edits = parent, edits
        self._may_have_sections = parent._may_have_sections or any(
            line[:1] == b"[" for edit in edits for line in edit.added
        )
        self._length = len(parent) + sum(edit.growth for edit in edits)

    def __len__(self) -> int:
        return self._length

    @cached_property
    def lines(self) -> list[bytes] | ChunkedLines:
        """From the nearest earlier version that still has its own."""
        steps, text = [self._edits], self._parent
        while isinstance(text, _EditedText) and "lines" not in vars(text):
            steps.append(text._edits)
            text = text._parent
        lines = text.lines
        for edits in reversed(steps):
            added = (edit.added for edit in edits)
            lines = _spliced(lines, edits, added) if isinstance(lines, list) else lines.edited(edits)
        self._hold_index()
        return lines

    @cached_property
    def content(self) -> bytes:
        lines = self.lines
        return b"".join(lines if isinstance(lines, list) else (one.content for one in lines.chunks))

    def _hold_index(self) -> None:
        if self._indexed:
            self._indexed.add(self, self.size // 3)

    def _lexed(self, language: Language) -> Lexed:
        parent = self._parent
        # A backslash may carry an unclosed quote over the edge of an edit.
        edges = (
            line for start, end, added in self._edits for line in (*parent.lines[max(start - 1, 0) : end], *added[-1:])
        )
        if (isinstance(parent, _EditedText) and not parent._syntax) or any(line.endswith(b"\\\n") for line in edges):
            return super()._lexed(language)
        return Lexed(self.content, language, parent.syntax(language).lexed, self._edits)

    @cached_property
    def keys(self) -> list[bytes] | ChunkedLines:
        self._hold_index()
        if not isinstance(keys := vars(self._parent).get("keys"), list):
            return super().keys
        return _spliced(keys, self._edits, (map(bytes.strip, edit.added) for edit in self._edits))

    @cached_property
    def index(self) -> Keys:
        parent = self._parent
        if type(vars(parent).get("index")) is not Keys:
            return super().index
        counts = dict(parent.index.counts)
        for start, end, added in self._edits:
            for key in parent.keys[start:end]:
                counts[key] -= 1
            for key in map(bytes.strip, added):
                counts[key] = counts.get(key, 0) + 1
        if isinstance(parent, _EditedText) and isinstance(parent._parent, _EditedText):
            # Or a long series would hold every index of every version of its files.
            for name in ("content", "keys", "index", *_READINGS):
                vars(parent._parent).pop(name, None)
        return Keys(self.keys, counts)


def _lines_with(word: bytes, content: bytes) -> Iterator[int]:
    line = done = 0
    found = -1
    while (found := content.find(word, found + 1)) >= 0:
        end = found + len(word)
        if (end == len(content) or content[end] not in IN_WORDS) and not (found and content[found - 1] in IN_WORDS):
            line, done = line + content.count(b"\n", done, found), found
            yield line


def lines_holding(parts: Iterable[bytes], content: bytes) -> set[bytes]:
    """The lines in which any of these stands, without their line feeds. The others are never split off."""
    spans = set()
    for part in parts:
        end = 0
        while (found := content.find(part, end)) >= 0:
            end = content.find(b"\n", found) + 1 or len(content) + 1
            spans.add((content.rfind(b"\n", 0, found) + 1, end - 1))
    return {content[start:end] for start, end in spans}


def _spliced(items: Sequence[bytes], edits: Sequence[LineEdit], replacements: Iterable[Iterable[bytes]]) -> list[bytes]:
    result: list[bytes] = []
    done = 0
    for edit, added in zip(edits, replacements, strict=True):
        result += items[done : edit.start]
        result += added
        done = edit.end
    result += items[done:]
    return result


def same_scope(old: FileText, old_index: int, new: FileText, new_index: int) -> bool:
    """Also true where the one was renamed to the other."""
    was, now = old.scope_at(old_index), new.scope_at(new_index)
    return was == now or not ((was and new.has_scope(was)) or (now and old.has_scope(now)))
