"""The functions, types and sections of a file, told by indentation alone so that any language will do."""

import re
from bisect import bisect_right
from functools import cached_property
from typing import NamedTuple

CONTROL = rb"(?:if|else|elif|elsif|for|foreach|while|until|do|switch|case|try|catch|except|with|return|match|sizeof)\b"
BY_KEYWORD = re.compile(
    rb"(?:[\w()]+\s+){0,3}?(?:def|fn|func|function|sub|class|struct|union|enum|impl|trait|module)\s+"
    rb"(?:\([^()]*\)\s*)?(\w+)\b(?!\s*[*&]|\s+\w+\s*[(\[=;,])"
)
BY_PARAMETERS = re.compile(rb"(?!%s)((?:[\w:<>,\[\]]+[\s*&]+){0,8})\**([\w:~]+)\s*\(" % CONTROL)
BY_BODY = re.compile(rb"(?!%s)(?:[\w.$%%/-]+[\s*]+){0,8}([\w.$%%/-]+)(?:\[\w*\])*\s*(?::|=?\s*\{|=$)" % CONTROL)
NESTED = re.compile(
    rb"[ \t]+(?:(?:\w+ )?(?:def|fn|func|function|sub|class) |(?!%s)\w[\w<>,\[\]]*+ [^=;(]*+\(.*\{\s*$)" % CONTROL
)
SECTION = re.compile(rb"\[+[\w .:\"/-]+\]+\s*$")
LABEL = re.compile(rb"\w+:\s*$")
NOT_AT_MARGIN = frozenset(b" \t\r\n\f#/*")
OPENERS = tuple(opener + end for opener in (b"{", b":", b"(") for end in (b"\n", b"\r\n"))
MAX_HEADING_BYTES = 200
MAX_HEADING_LINES = 20


def indentation(line: bytes) -> bytes:
    return line[: len(line) - len(line.lstrip(b" \t"))]


def indent_width(line: bytes) -> int:
    return len(indentation(line).expandtabs())


class _Nested(NamedTuple):
    start: int
    end: int
    name: bytes


class Outline:
    def __init__(self, lines: list[bytes]) -> None:
        self._lines = lines
        self._blocks: dict[int, tuple[bytes | None, list[_Nested]]] = {}

    def scope_at(self, index: int) -> bytes | None:
        """The name of the innermost definition around a line. A definition's own first line is inside it."""
        if not 0 <= index < len(self._lines):
            return None
        number = bisect_right(self._margin, index) - 1
        name, nested = self._block(number)
        innermost = (one.name for one in reversed(nested[: bisect_right(nested, (index + 1,))]) if index < one.end)
        top = self._margin[number] if number >= 0 else -1
        inside = index == top or (not self._lines[top].startswith(b"}") and self._is_indented(index))
        return next(innermost, None) or (name if inside else None) or self._section(index)

    @cached_property
    def _margin(self) -> list[int]:
        """The lines that start a block, less comments, the preprocessor's lines, and labels inside a body."""
        lines = self._lines
        margin = [index for index, line in enumerate(lines) if line[0] not in NOT_AT_MARGIN]
        labels = [number for number, index in enumerate(margin) if lines[index].endswith((b":\n", b":\r\n"))]
        inner: set[int] = set()
        for number in labels:
            above = margin[number - 1]
            if (
                number
                and (above in inner or lines[above].rstrip().endswith(b"{"))
                and LABEL.match(lines[margin[number]])
            ):
                inner.add(margin[number])
        return [index for index in margin if index not in inner] if inner else margin

    @cached_property
    def _sections(self) -> list[int]:
        return [
            index for index in self._margin if self._lines[index][0] == ord("[") and SECTION.match(self._lines[index])
        ]

    def _section(self, index: int) -> bytes | None:
        count = bisect_right(self._sections, index)
        return self._lines[self._sections[count - 1]].strip() if count else None

    def _is_indented(self, index: int) -> bool:
        """Blank lines, labels and the preprocessor's lines are as deep as the code that follows them."""
        for line in self._lines[index : index + MAX_HEADING_LINES]:
            if line.strip() and not line.startswith(b"#") and not LABEL.match(line):
                return line.startswith((b" ", b"\t", b"}", b"{"))
        return False

    def _block(self, number: int) -> tuple[bytes | None, list[_Nested]]:
        """The name of what a line at the margin belongs to, and the definitions beneath that line."""
        if number not in self._blocks:
            start = self._margin[number] + 1 if number >= 0 else 0
            end = self._margin[number + 1] if number + 1 < len(self._margin) else len(self._lines)
            lines = enumerate(self._lines[start:end], start)
            candidates = [index for index, line in lines if line.endswith(OPENERS) and NESTED.match(line)]
            nested = [_Nested(i, self._end_of(i, end), name) for i in candidates if (name := _name(self._lines[i]))]
            self._blocks[number] = self._heading(number), nested
        return self._blocks[number]

    def _heading(self, number: int) -> bytes | None:
        for above in range(number, max(number - MAX_HEADING_LINES, -1), -1):
            line = self._lines[self._margin[above]].rstrip()
            continues = line.startswith((b"{", b")")) or line.endswith(b";") if above < number else line[:1] in b"{)}"
            if not continues:
                return None if line.endswith(b";") else _name(line)
        return None

    def _end_of(self, start: int, limit: int) -> int:
        width = indent_width(self._lines[start])
        for index in range(start + 1, limit):
            line = self._lines[index]
            if indent_width(line) <= width and (key := line.strip()) and key[:1] not in b"#{)":
                return index + key.startswith(b"}")
        return limit


def _name(line: bytes) -> bytes | None:
    key = line.strip()[:MAX_HEADING_BYTES]
    if found := BY_KEYWORD.match(key):
        return found[1]
    if found := BY_PARAMETERS.match(key):
        return found[2]
    return found[1] if (found := BY_BODY.match(key)) else None
