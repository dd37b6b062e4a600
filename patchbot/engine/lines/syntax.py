"""What surrounds a line: a comment or string, blocks and conditions, an unfinished statement."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from itertools import compress, count

from patchbot import lazy
from patchbot.engine.language import ATTRIBUTE, CONDITION, FOLLOWS_ON, GOES_ON, Kind, Language
from patchbot.engine.lines.lexing import Inside, Lexed
from patchbot.engine.lines.outline import LABEL, SECTION, indent_width, indentation

MAX_LINE = 1000
"""Bytes of a line that are read. More is minified code, whose shape says nothing."""
REACH = 150
BRACKET = lazy.regex(rb"[][(){}]")
NOT_BRACKETS = bytes(set(range(256)).difference(b"()[]{}"))
DIRECTIVE = lazy.regex(rb"#(?!\[)|(?:ifn?(?:eq|def)|endif)\b")
"""These stand at the margin of whatever they are in."""
QUOTED_IMPORT = lazy.regex(rb'(?:import |\t)"(?:[\w./-]*/)?(\w+)"\s*$')
AT_TOP = (b"}", b"def ", b"class ")
"""How a line starts that no bracket above it is open at."""
PAIRS = (b"()", b"[]", b"{}")
MAX_REMEMBERED = 2**14


class _LineReader:
    """Remembers its answers, since the versions of a file have most of their lines in common."""

    def __init__(self, language: Language) -> None:
        remembered = lru_cache(MAX_REMEMBERED)
        self.code = remembered(lambda line: language.code_of(line).strip())
        self.names = remembered(language.names_in)
        self.declares = remembered(language.declares)
        self.may_bound_a_block = remembered(self._may_bound_a_block)

    def _may_bound_a_block(self, line: bytes) -> bool:
        if not BRACKET.search(line):
            return False
        return bool(
            line.startswith(AT_TOP) or _unpaired_brackets(line) or _unpaired_brackets(self.code(line[:MAX_LINE]))
        )


_reader_of = cache(_LineReader)


class _Code(dict[int, bytes]):
    """By line. No question is asked more often, so one that is asked again runs no Python."""

    def __init__(self, lines: Sequence[bytes], lexed: Lexed) -> None:
        self._lines, self._span_at, self._code_of = lines, lexed.span_at, _reader_of(lexed.language).code

    def __missing__(self, index: int) -> bytes:
        line = self._lines[index] if 0 <= index < len(self._lines) else b""
        if span := self._span_at(index):
            line = b"" if span[1] is None else line[span[1] :]
        self[index] = code = self._code_of(line[:MAX_LINE])
        return code


class Syntax:
    def __init__(self, lines: Sequence[bytes], lexed: Lexed) -> None:
        self._lines, self.lexed, self.language = lines, lexed, lexed.language
        self._reader = _reader_of(self.language)
        self.code: Callable[[int], bytes] = _Code(lines, lexed).__getitem__
        """Empty for a comment, a line of a long string, and one that the file lacks."""
        self._blocks: dict[tuple[int, bytes | None], list[int]] = {}

    def inside(self, index: int) -> Inside | None:
        """What a line starts in."""
        return span[0] if (span := self.lexed.span_at(index)) else None

    def is_remark(self, index: int) -> bool:
        """Whether a line is only a comment, and one that neither ships nor is read by a tool."""
        is_comment = not self.code(index) and self.inside(index) != "string"
        first = next(line for line in range(index, -1, -1) if self.inside(line) != "comment")
        return is_comment and all(self.language.is_remark(self._lines[line].strip()) for line in (first, index))

    def names(self, indexes: Iterable[int]) -> set[bytes]:
        return {name.lstrip(b"$") for name in self.language.names_in(b"\n".join(map(self.code, indexes)))}

    def declares(self, index: int, name: bytes) -> bool:
        if found := QUOTED_IMPORT.match(self._lines[index]):
            return found[1] == name
        code = self.code(index)
        return name in code and self._reader.declares(b" " * self._lines[index][:1].isspace() + code, name)

    def uses(self, index: int, use: bytes) -> bool:
        """Whether `Language.names_in` finds this in the line's code. A minified line may use anything."""
        code = self.code(index)
        return len(self._lines[index]) > MAX_LINE or (use.lstrip(b"$") in code and use in self._reader.names(code))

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

    def statement_start(self, index: int) -> int:
        while index > 0:
            if self.inside(index) == "string" or (self.language.is_code and self.is_open(index)):
                index -= 1
                continue
            line, bracket = next(self._unclosed(index), (index, None))
            if bracket != ord("("):
                break
            index = line
        return index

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
        width = indent_width(margin)
        for above in range(index - 1, -1, -1):
            if not margin:
                break
            if (other := lines[above]).startswith(margin) or other.isspace() or indent_width(other) >= width:
                continue
            is_label = self.language.kind is Kind.BRACED and LABEL.match(other)
            is_directive = DIRECTIVE.match(other.lstrip()) and not other.rstrip().endswith(b"\\")
            is_quoted_code = indentation(other) and self.inside(above) == "string" == self.inside(index)
            if not (is_label or is_directive) and (self.code(above) or is_quoted_code):
                margin, width = indentation(other), indent_width(other)
                yield self._heading(above)
        if number := bisect_left(self._sections, index):
            yield self._sections[number - 1]

    def blocks(self, index: int, line: bytes | None = None) -> list[int]:
        """The first lines of all that a line is in, indented or not, with the conditions that attributes put on it."""
        if (index, line) not in self._blocks:
            found = {*self.parents(index, line), *self._open_brackets(index), *self.lexed.blocks_at(index)}
            found.update([start for start in self.attributes([*found, index]) if CONDITION.search(self.code(start))])
            self._blocks[index, line] = sorted(found)
        return self._blocks[index, line]

    def attributes(self, indexes: Iterable[int]) -> Iterator[int]:
        """The decorators, annotations and the like that stand before these lines."""
        for index in indexes:
            while self.is_attribute(self.code(index := self._statement_above(index))):
                yield index

    def conditions(self, index: int, line: bytes | None = None) -> list[int]:
        blocks = self.blocks(index, line) if self.language.is_code else ()
        return [start for start in blocks if CONDITION.search(self.code(start))]

    def _statement_above(self, index: int) -> int:
        above = self.above(index)
        if (code := self.code(above)).startswith(b")"):
            return self._heading(above)
        return next(self._open_brackets(above), above) if code.endswith(b")") and b"(" not in code else above

    def _heading(self, index: int) -> int:
        """A bracket on its own belongs to the line before it or, as a row of a table, is known by its first line."""
        if self.code(index) not in (b"{", b"[", b"(", b"-") and not self.code(index).startswith((b")", b"}, {")):
            return index
        follows = self.code(self.above(index)).endswith((b",", b";", b"{", b"[", b"}"))
        if self.code(index).startswith(b"}") or (follows and not self.code(index).startswith(b")")):
            return min(self.below(index + 1), len(self._lines) - 1)
        width = indent_width(self._lines[index])
        earlier = filter(self.code, range(index - 1, max(index - REACH, -1), -1))
        return next((above for above in earlier if indent_width(self._lines[above]) <= width), index)

    def _open_brackets(self, index: int) -> Iterator[int]:
        return (self._heading(line) for line, _ in self._unclosed(index))

    def _unclosed(self, index: int) -> Iterator[tuple[int, int]]:
        """Outwards, the brackets that are open at a line, each with its own line."""
        closed: list[int] = []
        lines = self._lines[max(index - REACH + 1, 0) : max(index, 0)][::-1] if self.language.is_code else []
        for above in compress(count(index - 1, -1), map(self._reader.may_bound_a_block, lines)):
            if (line := self._lines[above]).startswith(AT_TOP) and not closed and self.code(above):
                return
            for bracket in _unpaired_brackets(self.code(above)):
                if bracket in b")]}":
                    closed.append(bracket)
                elif not closed:
                    yield above, bracket
                elif bytes([bracket, closed[-1]]) in PAIRS:
                    closed.pop()
            if line.startswith(b"{") and not closed:
                return

    @cached_property
    def _sections(self) -> list[int]:
        if self.language.kind not in (Kind.DATA, Kind.UNKNOWN):
            return []
        starts = re.compile(b"|".join(filter(None, (SECTION.pattern, self.language.section)))).match
        return [index for index, line in enumerate(self._lines) if starts(line) and (index or line != b"---\n")]


@lru_cache(MAX_REMEMBERED)
def _unpaired_brackets(code: bytes) -> bytes:
    """From right to left, less the most common pairs."""
    return code.translate(None, NOT_BRACKETS).replace(b"[]", b"").replace(b"()", b"")[::-1]
