"""The functions, types and sections of a file, told by indentation alone so that any language will do."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from patchbot import lazy

CONTROL = rb"(?:if|else|elif|elsif|for|foreach|while|until|do|switch|case|try|catch|except|with|return|match|sizeof)\b"
BY_KEYWORD = lazy.regex(
    rb"(?:[\w()]+\s+){0,3}?(?:def|fn|func|function|sub|class|struct|union|enum|impl|trait|module)\s+"
    rb"(?:\([^()]*\)\s*)?(?:\w+[.:])*(\w+)\b(?!\s*[*&]|\s+\w+\s*[(\[=;,])|(?i:function|macro|AC_DEFUN)\(\[?(\w+)(?![^{]*\{)"
)
BY_PARAMETERS = lazy.regex(rb"(?!%s)((?:[\w:<>,\[\]]+[\s*&]+){0,8})\**([\w:~]+)\s*\(" % CONTROL)
BY_BODY = lazy.regex(rb"(?!%s)(?:[\w.$%%/-]+[\s*]+){0,8}([\w.$%%/-]+)(?:\[\w*\])*\s*(?::|=?\s*\{|=$)" % CONTROL)
NESTED = lazy.regex(
    rb"[ \t]+(?:(?:\w+ )?(?:def|fn|func|function|sub|class) |(?!%s)\w[\w<>,\[\]]*+ [^=;(]*+\(.*\{\s*$)" % CONTROL
)
SECTION = lazy.regex(rb"\[+[\w .:\"/-]+\]+\s*$")
LABEL = lazy.regex(rb"\w+:\s*$")
BRACKET = ord("[")
NOT_AT_MARGIN = frozenset(b" \t\r\n\f#/*")
MAKE_CONDITION = lazy.regex(rb"(?:else )?ifn?(?:eq|def)\s|(?:else|endif)\s*(?:#|$)")
"""Like the preprocessor's lines, these stand at the margin of a recipe and do not end it."""
OPENERS = tuple(opener + end for opener in (b"{", b":", b"(") for end in (b"\n", b"\r\n"))
MAX_HEADING_BYTES = 200
MAX_HEADING_LINES = 20
PART = 10_000
"""Lines that are read at once, since all of a huge file may be one block."""


def indentation(line: bytes) -> bytes:
    return line[: len(line) - len(line.lstrip(b" \t"))]


def indent_width(line: bytes) -> int:
    return len(line[: len(line) - len(line.lstrip(b" \t"))].expandtabs())


def may_be_heading(line: bytes) -> bool:
    """Of a definition. Far quicker than asking for the line's scope."""
    return line[0] not in NOT_AT_MARGIN or (line.endswith(OPENERS) and NESTED.match(line) is not None)


class _Definition(NamedTuple):
    start: int
    end: int
    name: bytes


class _Block(NamedTuple):
    """From one line at the margin to the next."""

    start: int
    end: int
    name: bytes | None
    """Of the definition that it is, or goes on with."""
    nested: list[_Definition]


class Outline:
    """Reads only the blocks that it is asked about."""

    def __init__(self, lines: Sequence[bytes], has_sections: bool) -> None:
        self._lines = lines
        self._sections = (
            [i for i, line in enumerate(lines) if line[0] == BRACKET and SECTION.match(line)] if has_sections else []
        )
        self._blocks: list[_Block] = []

    def scope_at(self, index: int) -> bytes | None:
        """The name of the innermost definition around a line. A definition's own first line is inside it."""
        if not 0 <= index < len(self._lines):
            return None
        top, _, name, nested = self._block(index)
        for definition in reversed(nested[: bisect_left(nested, (index + 1,))]) if nested else ():
            if index < definition.end:
                return definition.name
        if name and (index == top or (not self._lines[top].startswith(b"}") and self._is_indented(index))):
            return name
        count = bisect_left(self._sections, index + 1)
        return self._lines[self._sections[count - 1]].strip() if count else None

    def _is_indented(self, index: int) -> bool:
        """Blank lines, labels and the preprocessor's lines are as deep as the code that follows them."""
        for line in self._lines[index : index + MAX_HEADING_LINES]:
            if line[0] in b" \t" and not line.isspace():
                return True
            if line.strip() and not (line.startswith(b"#") or LABEL.match(line) or MAKE_CONDITION.match(line)):
                return line.startswith((b"}", b"{"))
        return False

    def _block(self, index: int) -> _Block:
        position = bisect_left(self._blocks, (index + 1,))
        if position and index < self._blocks[position - 1].end:
            return self._blocks[position - 1]
        lines, start = self._lines, self._top(index)
        is_function = start >= 0 and lines[start].startswith(b"{")
        if is_function and position and self._blocks[position - 1].start == start:
            self._blocks[position - 1] = block = self._blocks[position - 1]._replace(end=self._bottom(start, index))
            return block
        # Nothing is defined inside a C function, so its end only matters once it is asked about again.
        end = index + 1 if is_function else self._bottom(start, index)
        nested = [] if is_function or end == start + 1 else self._nested(start, end)
        self._blocks.insert(position, _Block(start, end, self._heading(start), nested))
        return self._blocks[position]

    def _nested(self, top: int, end: int) -> list[_Definition]:
        lines = self._lines
        body = chain.from_iterable(lines[first : min(first + PART, end)] for first in range(top + 1, end, PART))
        openers = [i for i, line in enumerate(body, top + 1) if line.endswith(OPENERS) and NESTED.match(line)]
        return [_Definition(i, self._end_of(i, end), name) for i in openers if (name := _name(lines[i]))]

    def _bottom(self, top: int, index: int) -> int:
        lines = self._lines
        in_body = top >= 0 and lines[top].rstrip().endswith(b"{")
        for below in range(index + 1, len(lines)):
            if lines[below][0] not in NOT_AT_MARGIN and not (LABEL if in_body else MAKE_CONDITION).match(lines[below]):
                return below
        return len(lines)

    def _margin_above(self, index: int) -> Iterator[int]:
        """Upwards from a line, leaving out comments and the preprocessor's lines."""
        lines, left = self._lines, MAX_HEADING_LINES
        for above in range(index, -1, -1):
            if lines[above][0] not in NOT_AT_MARGIN and not MAKE_CONDITION.match(lines[above]):
                yield above
                if not (left := left - 1):
                    return

    def _top(self, index: int) -> int:
        """A label is a heading in make or YAML, but inside braces it is only a line."""
        first = -1
        for above in self._margin_above(index):
            first = max(first, above)
            if not LABEL.match(self._lines[above]):
                return above if self._lines[above].rstrip().endswith(b"{") else first
        return first

    def _heading(self, top: int) -> bytes | None:
        for above in self._margin_above(top):
            line = self._lines[above].rstrip()
            if above == top:
                goes_on = line[:1] in b"{)}"
            else:
                goes_on = line[:1] in b"{)" or line.endswith(b";") or bool(LABEL.match(line))
            if not goes_on:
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
    return _name_in(line.strip()[:MAX_HEADING_BYTES])


@lru_cache(maxsize=2**12)
def _name_in(key: bytes) -> bytes | None:
    if found := BY_KEYWORD.match(key):
        return found[1] or found[2]
    if found := BY_PARAMETERS.match(key):
        return found[2]
    return found[1] if (found := BY_BODY.match(key)) else None
