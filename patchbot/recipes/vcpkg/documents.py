"""Where the members of a JSON object are written."""

import json
import re
from typing import Any

from msgspec import Struct

from patchbot import lazy
from patchbot.recipes.core.spans import Span
from patchbot.recipes.text import Text

KEY = lazy.regex(r'\s*[{,]\s*("(?:[^"\\]|\\.)*+")\s*:\s*')


class JsonMember(Struct, frozen=True):
    data: Any
    key: Span
    value: Span
    """With the quotes of a string."""

    @property
    def removal(self) -> Span:
        """With the comma before it, or else the one after."""
        text, end = self.key.file, self.value.end
        before, rest = text.content[: self.key.start].rstrip(), text.content[end:]
        if before.endswith(","):
            return Span(text, len(before) - 1, end)
        return Span(text, self.key.start, len(text.content) - len(rest.lstrip(", \t\r\n")))

    @property
    def gap(self) -> str:
        """The white space before it."""
        before = self.key.file.content[: self.key.start]
        return before[len(before.rstrip()) :]

    def members(self) -> dict[str, "JsonMember"]:
        return members(self.value.file, self.value.start) if isinstance(self.data, dict) else {}


def members(text: Text, start: int = 0) -> dict[str, JsonMember]:
    found, decoder = {}, json.JSONDecoder()
    while key := KEY.match(text.content, start):
        try:
            data, start = decoder.raw_decode(text.content, key.end())
        except (ValueError, RecursionError):
            raise Span(text, *key.span(1)).error("this is not valid JSON") from None
        found[key[1][1:-1]] = JsonMember(data, Span(text, *key.span(1)), Span(text, key.end(), start))
    if not re.compile(r"\s*(?:\{\s*)?\}").match(text.content, start):
        raise Span(text, start, start).error("this is not valid JSON")
    return found
