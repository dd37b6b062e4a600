"""Reads a whole file for what reaches across lines: long comments and strings, and blocks such as `#if`."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from operator import itemgetter
from typing import Literal, TypeVar

from patchbot import lazy
from patchbot.engine.language import UNKNOWN, Kind, Language

MAX_NESTED = 150
DIRECTIVE = lazy.regex(rb"#[ \t]*+(?:if|el|end).*")
Inside = Literal["comment", "string"]
Span = tuple[int, int, Inside]
"""A comment or string: how many lines it reaches below its first, and where in the last it ends."""
Edits = Sequence[tuple[int, int, tuple[bytes, ...]]]
Found = TypeVar("Found")
LINE = itemgetter(0)
NEWLINE = ord("\n")


class Lexed:
    """Reads only as far down as it is asked. An edited file takes over from its `parent` what `edits` leave alone."""

    def __init__(self, content: bytes, language: Language, parent: "Lexed | None" = None, edits: Edits = ()) -> None:
        self._content, self.language = content, language
        self._spans: list[tuple[int, Span]] = []
        self._unread = len(content)
        """How many bytes follow the last of those spans; 0 once there are no more."""
        self._open_blocks: list[tuple[int, ...]] = []
        self._stacks = [self._open_blocks[:]]
        """The blocks that are open at the top of the file, and below each of the `_block_lines` so far."""
        # The quote ends a string that the added lines leave open, so that it shows as one.
        pieces = [Lexed(b"".join([b"\n", *added, b"'"]), language) for _, _, added in edits] if parent else []
        if not parent or any(
            parent.span_at(start) or parent.span_at(end) or piece.span_at(len(added) + 1)
            for (start, end, added), piece in zip(edits, pieces, strict=True)
        ):
            return
        self._spans = _mended(parent._spans, edits, (piece._spans for piece in pieces))
        self._unread = parent._unread
        if "_block_lines" in vars(parent):
            self._block_lines = _mended(parent._block_lines, edits, (piece._block_lines for piece in pieces))

    def span_at(self, index: int) -> tuple[Inside, int | None] | None:
        """What a line starts in, and where in the line that ends, if it does."""
        if self._unread and not (self._spans and self._spans[-1][0] >= index):
            self._read_to(index)
        if count := bisect_left(self._spans, (index,)):
            first, (reach, end, kind) = self._spans[count - 1]
            if index <= first + reach:
                return kind, end if index == first + reach else None
        return None

    def blocks_at(self, index: int) -> Iterator[int]:
        """The lines such as `#if` and `else` that are in force at a line."""
        count, stack = bisect_left(self._block_lines, (index,)), self._open_blocks
        for line, role in self._block_lines[len(self._stacks) - 1 : count]:
            if not self.span_at(line):
                if role == "open":
                    stack.append((line,))
                elif stack:
                    stack[-1:] = [] if role else [(stack[-1][0], line)]
            self._stacks.append(stack[-MAX_NESTED:])
        return chain.from_iterable(self._stacks[count])

    def _read_to(self, index: int) -> None:
        """Up to the first span that starts in this line or below."""
        content, spans, done = self._content, self._spans, len(self._content) - self._unread
        line = spans[-1][0] + spans[-1][1][0] if spans else 0
        for found in self.language.comment_or_string.finditer(content, done):
            if NEWLINE in found[0]:
                start, end = found.span()
                line, reach = line + content.count(b"\n", done, start), found[0].count(b"\n")
                kind: Inside = "comment" if self.language.comment.match(content, start) else "string"
                spans.append((line, (reach, end - content.rfind(b"\n", 0, end) - 1, kind)))
                if line >= index:
                    self._unread = len(content) - end
                    return
                line, done = line + reach, end
        self._unread = 0

    @cached_property
    def _block_lines(self) -> list[tuple[int, str | None]]:
        """Each with "open", "close" or, for one such as `else`, None. Some may be in a comment or string."""
        language, content, lines = self.language, self._content, []
        matches: Iterable[re.Match[bytes]] = language.block.finditer(content)
        if language.kind is Kind.BRACED:  # Far quicker than trying each line.
            starts = (content.rfind(b"\n", 0, found.start()) for found in DIRECTIVE.finditer(content))
            matches = filter(None, (language.block.match(content, start) for start in starts))
        line = done = 0
        # The pattern starts at the line break above, which the first line lacks.
        first = b"\n" + (content[: content.find(b"\n") + 1] or content)
        for found in chain(language.block.finditer(first), matches):
            if found.string is content:
                line, done = line + content.count(b"\n", done, found.start() + 1), found.start() + 1
            if language is UNKNOWN or (b"#" in found[0]) == (language.kind is Kind.BRACED):
                lines.append((line, found.lastgroup))
        return lines


def _mended(
    found: list[tuple[int, Found]], edits: Edits, in_added: Iterable[list[tuple[int, Found]]]
) -> list[tuple[int, Found]]:
    """What was found in a file's lines, renumbered after the edits. Each edit's added lines count from 1."""
    mended: list[tuple[int, Found]] = []
    done = shift = 0
    for (start, end, added), new in zip(edits, in_added, strict=True):
        mended += [(line + shift, one) for line, one in found[done : bisect_left(found, start, key=LINE)]]
        mended += [(start + shift + line - 1, one) for line, one in new]
        done, shift = bisect_left(found, end, key=LINE), shift + len(added) - (end - start)
    return mended + [(line + shift, one) for line, one in found[done:]]
