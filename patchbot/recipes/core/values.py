"""Strings that remember where each piece of them is written, and which pieces only a build could tell."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from itertools import accumulate

from msgspec import Struct, structs

from patchbot.errors import UsageError
from patchbot.recipes.core.spans import Span

WORD = re.compile(r"\S+")


class UnknownError(UsageError):
    """Only a build could tell the value."""


class Piece(Struct, frozen=True):
    text: str
    span: Span | None = None
    """Where it is written, letter for letter."""
    inputs: tuple[Span, ...] = ()
    """What it is computed from."""
    unknown: tuple[Span | None, str] | None = None
    """The place and the reason, where it cannot be told."""

    def part(self, start: int, end: int) -> "Piece":
        end = min(end, len(self.text))
        return structs.replace(self, text=self.text[start:end], span=self.span and self.span.part(start, end))


class Value:
    """Joins its parts: a span stands for its text, and a string is written nowhere in the repository.

    An unknown piece is no error until `text` is asked for, so the other words of a list can still be used.
    """

    __slots__ = ("_starts", "pieces", "shown")

    def __init__(self, *parts: "Value | Piece | Span | str") -> None:
        pieces: list[Piece] = []
        for part in parts:
            if isinstance(part, Value):
                pieces += part.pieces
            else:
                pieces.append(_as_piece(part))
        self.pieces: tuple[Piece, ...] = tuple(piece for piece in pieces if piece.text or piece.inputs)
        self.shown = "".join(piece.text for piece in self.pieces)
        """With `…` for each unknown piece. Slices and matches count in this."""
        self._starts: list[int] | None = None

    @classmethod
    def unknown(cls, reason: str, place: Span | None, *inputs: "Value") -> "Value":
        return cls(Piece("…", None, cls(*inputs).spans, (place, reason)))

    @classmethod
    def computed(cls, function: Callable[..., str], *inputs: "Value") -> "Value":
        """`function` of the inputs' texts. It is not called if one of them is unknown."""
        joined = cls(*inputs)
        if unknown := next((piece.unknown for piece in joined.pieces if piece.unknown), None):
            return cls(Piece("…", None, joined.spans, unknown))
        return cls(Piece(function(*(value.shown for value in inputs)), None, joined.spans))

    @property
    def known(self) -> bool:
        return not any(piece.unknown for piece in self.pieces)

    @property
    def text(self) -> str:
        for place, reason in (piece.unknown for piece in self.pieces if piece.unknown):
            raise UnknownError(f"{place.where}: {reason}." if place else f"{reason}.")
        return self.shown

    @property
    def span(self) -> Span | None:
        """Where all of it is written, if that is one place."""
        spans = [piece.span for piece in self.pieces if piece.text]
        first, last = (spans[0], spans[-1]) if spans else (None, None)
        whole = Span(first.file, first.start, last.end) if first and last and first.file is last.file else None
        return whole if whole and all(spans) and whole.text == self.shown else None

    def place(self, what: str) -> Span:
        """The `span` of something that a bump must edit."""
        if not (self.text and self.span):
            raise UsageError(f"{what} is not written out in one place, so a bump could not change it.")
        return self.span

    @property
    def spans(self) -> tuple[Span, ...]:
        """Every place that has a part in it."""
        found = (span for piece in self.pieces for span in (piece.span, *piece.inputs) if span)
        return tuple(dict.fromkeys(found))

    def __repr__(self) -> str:
        return f"Value({self.shown!r})"

    def __len__(self) -> int:
        return len(self.shown)

    def __getitem__(self, part: slice) -> "Value":
        start, end, _ = part.indices(len(self.shown))
        if self._starts is None:
            self._starts = [0, *accumulate(len(piece.text) for piece in self.pieces)]
        starts = self._starts
        indices = range(bisect_right(starts, start) - 1, bisect_right(starts, end - 1) if start < end else 0)
        return Value(*(self.pieces[at].part(max(start - starts[at], 0), end - starts[at]) for at in indices))

    def group(self, match: re.Match[str], group: int | str = 0) -> "Value":
        """Of a match in `shown`. Empty where the group took no part."""
        return self[match.start(group) : match.end(group)]

    def strip(self, characters: str | None = None) -> "Value":
        return self[len(self) - len(self.shown.lstrip(characters)) : len(self.shown.rstrip(characters))]

    def words(self, pattern: re.Pattern[str] = WORD) -> list["Value"]:
        return [self.group(match) for match in pattern.finditer(self.shown)]

    def sub(self, pattern: re.Pattern[str], replace: "str | Callable[[re.Match[str]], Value | str]") -> "Value":
        """As `re.sub`, but that a string is taken as it is."""
        parts: list[Value | str] = []
        position = 0
        for match in pattern.finditer(self.shown):
            parts += self[position : match.start()], replace if isinstance(replace, str) else replace(match)
            position = match.end()
        return Value(*parts, self[position:]) if parts else self


def joined(separator: str, values: Iterable[Value]) -> Value:
    return Value(*[part for value in values for part in (separator, value)][1:])


def _as_piece(part: Piece | Span | str) -> Piece:
    if isinstance(part, Span):
        return Piece(part.text, part)
    return Piece(part) if isinstance(part, str) else part
