"""What surrounds a line: a comment or string, blocks and conditions, an unfinished statement."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, islice
from typing import Literal, NamedTuple

from patchbot.engine.language import ATTRIBUTE, CONDITION, FOLLOWS_ON, GOES_ON, UNKNOWN, Kind, Language
from patchbot.engine.lines.outline import LABEL, SECTION, indent_width, indentation

MAX_LINE = 1000
"""Bytes of a line that are read. More is minified code, whose shape says nothing."""
REACH = 150
BRACKET = re.compile(rb"[][(){}]")
DIRECTIVE = re.compile(rb"#(?!\[)|(?:ifn?(?:eq|def)|endif)\b")
"""These stand at the margin of whatever they are in."""
QUOTED_IMPORT = re.compile(rb'(?:import |\t)"(?:[\w./-]*/)?(\w+)"\s*$')
PAIRS = (b"()", b"[]", b"{}")
Inside = Literal["comment", "string"]


class _Span(NamedTuple):
    """A comment or string of several lines."""

    first: int
    last: int
    end: int
    """In its last line."""
    kind: Inside


class Syntax:
    def __init__(self, content: bytes, lines: list[bytes], language: Language) -> None:
        self._content, self._lines, self.language = content, lines, language
        self._code: dict[int, bytes] = {}

    def inside(self, index: int) -> Inside | None:
        """What a line starts in."""
        return span.kind if (span := self._span(index)) else None

    def code(self, index: int) -> bytes:
        """Empty for a comment, a line of a long string, and one that the file lacks."""
        if index not in self._code:
            line = self._lines[index] if 0 <= index < len(self._lines) else b""
            if span := self._span(index):
                line = line[span.end :] if index == span.last else b""
            self._code[index] = self.language.code_of(line[:MAX_LINE]).strip()
        return self._code[index]

    def names(self, indexes: Iterable[int]) -> set[bytes]:
        return {name.lstrip(b"$") for name in self.language.names_in(b"\n".join(map(self.code, indexes)))}

    def declares(self, index: int, name: bytes) -> bool:
        if found := QUOTED_IMPORT.match(self._lines[index]):
            return found[1] == name
        return self.language.declares(b" " * self._lines[index][:1].isspace() + self.code(index), name)

    def above(self, index: int) -> int:
        """The last line of code before this one, or -1."""
        return next(filter(self.code, range(index - 1, max(index - REACH, -1), -1)), -1)

    def below(self, index: int) -> int:
        """The first line of code from this one on, or the end."""
        return next(filter(self.code, range(index, min(index + REACH, len(self._lines)))), len(self._lines))

    def is_open(self, index: int) -> bool:
        """Whether one statement goes on from the code before this line to the code after."""
        above, below = self.code(self.above(index)), self.code(self.below(index))
        braceless = self.language.kind is Kind.BRACED and above.endswith((b")", b"else")) and CONDITION.match(above)
        return bool(braceless or GOES_ON.search(above) or self.is_attribute(above) or FOLLOWS_ON.match(below))

    def is_attribute(self, code: bytes) -> bool:
        """A decorator, annotation or the like, which belongs to what follows it."""
        return self.language.wraps_freely and ATTRIBUTE.match(code) is not None

    def subject(self, index: int) -> int:
        """The line that the comments and attributes from here on are about."""
        depth = 0
        while (code := self.code(index := self.below(index))) and (depth > 0 or self.is_attribute(code)):
            index, depth = index + 1, depth + code.count(b"(") - code.count(b")")
        return index

    def parents(self, index: int, line: bytes | None = None) -> Iterator[int]:
        """Outwards, the headings that a line is indented under, and its [section]. `line` is one to be put there."""
        lines = self._lines
        margin = indentation(b"".join(lines[index : index + 1]) if line is None else line)
        for above in range(index - 1, -1, -1):
            if not margin:
                break
            if (other := lines[above]).startswith(margin) or indent_width(other) >= len(margin.expandtabs()):
                continue
            is_label = self.language.kind is Kind.BRACED and LABEL.match(other)
            if not (other.isspace() or is_label or DIRECTIVE.match(other.lstrip())) and self.code(above):
                margin = indentation(other)
                yield self._heading(above)
        if count := bisect_left(self._sections, index):
            yield self._sections[count - 1]

    def blocks(self, index: int, line: bytes | None = None) -> list[int]:
        """The first lines of all that a line is in, indented or not, with the conditions that attributes put on it."""
        count = bisect_left(self._word_blocks, (index,))
        found = {*self.parents(index, line), *self._open_brackets(index), *self._word_blocks[count - 1][1]}
        for start in (*found, index):
            while self.is_attribute(code := self.code(start := self._statement_above(start))):
                found.update([start] if CONDITION.search(code) else [])
        return sorted(found)

    def conditions(self, index: int, line: bytes | None = None) -> list[int]:
        blocks = self.blocks(index, line) if self.language.is_code else ()
        return [start for start in blocks if CONDITION.search(self.code(start))]

    def _statement_above(self, index: int) -> int:
        above = self.above(index)
        return self._heading(above) if self.code(above).startswith(b")") else above

    def _heading(self, index: int) -> int:
        """A bracket on its own belongs to the line before it or, as a row of a table, is known by its first line."""
        if self.code(index) not in (b"{", b"[", b"(", b"-") and not self.code(index).startswith((b")", b"}, {")):
            return index
        follows = self.code(self.above(index)).endswith((b",", b";", b"{", b"[", b"}"))
        if self.code(index).startswith(b"}") or (follows and not self.code(index).startswith(b")")):
            return self.below(index + 1)
        width = indent_width(self._lines[index])
        earlier = filter(self.code, range(index - 1, max(index - REACH, -1), -1))
        return next((above for above in earlier if indent_width(self._lines[above]) <= width), index)

    def _open_brackets(self, index: int) -> Iterator[int]:
        closed: list[bytes] = []
        for above in range(index - 1, max(index - REACH, -1), -1) if self.language.is_code else ():
            if not BRACKET.search(line := self._lines[above]):
                continue
            if not closed and line.startswith((b"}", b"def ", b"class ")) and self.code(above):
                return
            for bracket in reversed(BRACKET.findall(self.code(above))):
                if bracket in b")]}":
                    closed.append(bracket)
                elif not closed:
                    yield self._heading(above)
                elif bracket + closed[-1] in PAIRS:
                    closed.pop()
            if line.startswith(b"{") and not closed:
                return

    def _span(self, index: int) -> _Span | None:
        count = bisect_left(self._spans, (index,))
        return self._spans[count - 1] if count and index <= self._spans[count - 1].last else None

    @cached_property
    def _spans(self) -> list[_Span]:
        content, spans = self._content, []
        line = done = 0
        for found in self.language.comment_or_string.finditer(content):
            if b"\n" in found[0]:
                start, end = found.span()
                first = line + content.count(b"\n", done, start)
                line, done = first + found[0].count(b"\n"), end
                kind: Inside = "comment" if self.language.comment.match(content, start) else "string"
                spans.append(_Span(first, line, end - content.rfind(b"\n", 0, end) - 1, kind))
        return spans

    @cached_property
    def _word_blocks(self) -> list[tuple[int, tuple[int, ...]]]:
        """Each line such as `#if`, `else` or `fi`, with those that are in force below it."""
        block, content, stack = self.language.block, self._content, list[list[int]]()
        states: list[tuple[int, tuple[int, ...]]] = [(-1, ())]
        line = done = 0
        # The pattern starts at the line break above, which the first line lacks.
        for found in chain(block.finditer(b"\n" + b"".join(self._lines[:1])), block.finditer(content)):
            if found.string is content:
                line, done = line + content.count(b"\n", done, found.start() + 1), found.start() + 1
            is_directive = b"#" in found[0]
            if self._span(line) or (
                is_directive != (self.language.kind is Kind.BRACED) and self.language is not UNKNOWN
            ):
                continue
            if found["open"]:
                stack.append([line])
            elif stack:
                stack[-1:] = [] if found["close"] else [[stack[-1][0], line]]
            states.append((line, tuple(start for block in islice(reversed(stack), REACH) for start in block)))
        return states

    @cached_property
    def _sections(self) -> list[int]:
        lines = self._lines if self.language.kind in (Kind.DATA, Kind.UNKNOWN) else ()
        return [index for index, line in enumerate(lines) if line[:1] == b"[" and SECTION.match(line)]
