"""Strings that remember where each fragment of them is written, and which fragments only a build could tell."""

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


class Fragment(Struct, frozen=True):
    text: str
    span: Span | None = None
    """Where it is written, letter for letter."""
    inputs: tuple[Span, ...] = ()
    """What it is computed from."""
    unknown: tuple[Span | None, str] | None = None
    """The place and the reason, where it cannot be told."""

    def part(self, start: int, end: int) -> "Fragment":
        end = min(end, len(self.text))
        return structs.replace(self, text=self.text[start:end], span=self.span and self.span.part(start, end))


class Value:
    """Joins its parts: a span stands for its text, and a string is written nowhere in the repository.

    An unknown fragment is no error until `text` is asked for, so the other words of a list can still be used.
    """

    __slots__ = ("_starts", "fragments", "shown")

    def __init__(self, *parts: "Value | Fragment | Span | str") -> None:
        fragments: list[Fragment] = []
        for part in parts:
            if isinstance(part, Value):
                fragments += part.fragments
            else:
                fragments.append(_as_fragment(part))
        self.fragments: tuple[Fragment, ...] = tuple(
            fragment for fragment in fragments if fragment.text or fragment.inputs
        )
        self.shown = "".join(fragment.text for fragment in self.fragments)
        """With `…` for each unknown fragment. Slices and matches count in this."""
        self._starts: list[int] | None = None

    @classmethod
    def unknown(cls, reason: str, place: Span | None, *inputs: "Value") -> "Value":
        return cls(Fragment("…", None, cls(*inputs).spans, (place, reason)))

    @classmethod
    def computed(cls, function: Callable[..., str], *inputs: "Value") -> "Value":
        """`function` of the inputs' texts. It is not called if one of them is unknown."""
        joined = cls(*inputs)
        if unknown := next((fragment.unknown for fragment in joined.fragments if fragment.unknown), None):
            return cls(Fragment("…", None, joined.spans, unknown))
        return cls(Fragment(function(*(value.shown for value in inputs)), None, joined.spans))

    @property
    def known(self) -> bool:
        return not any(fragment.unknown for fragment in self.fragments)

    @property
    def text(self) -> str:
        for place, reason in (fragment.unknown for fragment in self.fragments if fragment.unknown):
            raise UnknownError(f"{place.where}: {reason}." if place else f"{reason}.")
        return self.shown

    @property
    def span(self) -> Span | None:
        """Where all of it is written, if that is one place."""
        spans = [fragment.span for fragment in self.fragments if fragment.text]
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
        found = (span for fragment in self.fragments for span in (fragment.span, *fragment.inputs) if span)
        return tuple(dict.fromkeys(found))

    def __repr__(self) -> str:
        return f"Value({self.shown!r})"

    def __len__(self) -> int:
        return len(self.shown)

    def __getitem__(self, part: slice) -> "Value":
        start, end, _ = part.indices(len(self.shown))
        if self._starts is None:
            self._starts = [0, *accumulate(len(fragment.text) for fragment in self.fragments)]
        starts = self._starts
        indices = range(bisect_right(starts, start) - 1, bisect_right(starts, end - 1) if start < end else 0)
        return Value(*(self.fragments[at].part(max(start - starts[at], 0), end - starts[at]) for at in indices))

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


def _as_fragment(part: Fragment | Span | str) -> Fragment:
    if isinstance(part, Span):
        return Fragment(part.text, part)
    return Fragment(part) if isinstance(part, str) else part
