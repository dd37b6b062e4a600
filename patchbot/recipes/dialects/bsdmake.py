"""BSD make: assignments, `.include`, and references such as `${DISTNAME:tl}`. No condition is decided."""

import re
from collections.abc import Callable
from itertools import takewhile

from patchbot import lazy
from patchbot.recipes.core.spans import Span
from patchbot.recipes.core.values import Value
from patchbot.recipes.core.variables import Assignment, Variables
from patchbot.recipes.dialects.bsdmake_modifiers import ModifierError, modified, substituted
from patchbot.recipes.dialects.gnumake import LOGICAL_LINE
from patchbot.recipes.text import Text

MAX_NESTING = 50
CONTINUATION = lazy.regex(r"\\\r?\n[ \t]*")
COMMENT = lazy.regex(r"(?<![\\\[])#.*", re.DOTALL)
ESCAPE_OF_HASH = lazy.regex(r"\\(?=#)")
DIRECTIVE = lazy.regex(r"\.\s*(-?[a-z]+)\b\s*(.*)")
ASSIGNMENT = lazy.regex(r" *((?:[^\s=:$]|\$\{[^{}]*\})+?)\s*([+?:!]?=)\s*(.*)", re.DOTALL)
INCLUSION_GUARD = lazy.regex(r"!\s*defined\(\w+_(MK|COMMON)\)")
SUBSTITUTION = lazy.regex(r"([SC])([^A-Za-z0-9\s])")
CLOSERS = {"{": "}", "(": ")"}


class BsdMake(Variables):
    def read(self, text: Text, find: Callable[[str, Text], Text | None], *, conditional: bool = False) -> None:
        """`find` gives the file that an `.include` in the given one names, or None to leave it unread."""
        blocks: list[bool] = []  # Whether each open `.if` or `.for` makes what it holds conditional.
        for match in LOGICAL_LINE.finditer(text.content):
            if not match[0].strip():
                continue
            self.place = statement = Span(text, *match.span())
            self.budget.spend(100)
            line = Value(statement).sub(CONTINUATION, " ").sub(COMMENT, "").sub(ESCAPE_OF_HASH, "")
            if len(blocks) > MAX_NESTING:
                raise statement.error(f"conditions are nested deeper than the limit of {MAX_NESTING}")
            if directive := DIRECTIVE.fullmatch(line.shown.rstrip()):
                keyword, rest = directive.groups()
                if keyword.startswith("if") or keyword == "for":
                    blocks.append(not INCLUSION_GUARD.fullmatch(rest))
                elif keyword.startswith("el") and blocks:
                    blocks[-1] = True
                elif keyword in ("endif", "endfor") and blocks:
                    blocks.pop()
                elif keyword == "undef":
                    self.set(rest, Assignment(Value(), statement, conditional=True))
                elif keyword.endswith("include") and rest.startswith('"'):
                    path = self.expand(rest.strip('"'))
                    if included := path.known and find(path.text, text):
                        self.read(included, find, conditional=conditional or any(blocks))
            elif found := ASSIGNMENT.fullmatch(line.shown.rstrip()):
                # A name that cannot be told is none that patchbot asks for.
                name, assignment = self.expand(found[1]).shown, Assignment(line.group(found, 3), statement)
                self._assign(name, found[2], assignment, conditional=conditional or any(blocks))
        self.place = None

    def _assign(self, name: str, operator: str, written: Assignment, *, conditional: bool) -> None:
        value, lazy = written.value, True
        # `:=` keeps a reference to what is not defined yet.
        if operator == ":=" and ((now := self.expand(value)).known or f"{{{name}" in value.shown):
            value, lazy = now, False
        assign = {"+=": self.append, "?=": self.set_default}.get(operator, self.set)
        assign(name, Assignment(value, written.statement, lazy, conditional or operator == "!="))

    def substitute(self, written: Value) -> Value:
        try:
            return self._until(written, 0, "")[0]
        except ModifierError as error:
            return Value.unknown(str(error), self.place, written)

    def _until(self, written: Value, position: int, stops: str) -> tuple[Value, int]:
        """Expands up to the first of `stops` that is neither escaped nor inside a reference."""
        text, parts, start = written.shown, list[Value | str](), position
        while position < len(text) and (character := text[position]) not in stops:
            following = text[position + 1 : position + 2]
            if character == "\\" and following and stops:
                part, end = following if following in stops else written[position : position + 2], position + 2
            elif character != "$" or not following or (following in stops and following not in CLOSERS):
                position += 1
                continue
            elif following in CLOSERS:
                with self.budget:
                    part, end = self._reference(written, position + 2, CLOSERS[following])
            else:
                part, end = "$" if following == "$" else self[following], position + 2
            parts += written[start:position], part
            start = position = end
        if stops and position >= len(text):
            raise ModifierError("a reference to a variable is not closed")
        return Value(*parts, written[start:position]), position

    def _reference(self, written: Value, position: int, closer: str) -> tuple[Value, int]:
        name, position = self._until(written, position, ":" + closer)
        value = (self[name.text] if name.known else name) if name else Value()
        while not written.shown.startswith(closer, position):
            position += written.shown.startswith(":", position)  # It may be left out after `:S` and `:C`.
            value, position = self._modifier(value, written, position, closer, named=bool(name))
        return value, position + 1

    def _modifier(self, value: Value, written: Value, position: int, closer: str, *, named: bool) -> tuple[Value, int]:
        text = written.shown
        if start := SUBSTITUTION.match(text, position):
            old, position = self._until(written, start.end(), start[2])
            new, position = self._until(written, position + 1, start[2])
            flags = "".join(takewhile("1gW".__contains__, text[position + 1 : position + 9]))
            self.budget.spend((len(value) + 1) * (len(new) + len(old) + 1))
            result = self._computed(substituted, value, Value(start[1]), old, new, Value(flags))
            return result, position + 1 + len(flags)
        modifier, position = self._until(written, position, closer if text.startswith("=", position) else ":" + closer)
        self.budget.spend((len(value.shown.split()) + 1) * len(modifier) + len(value))
        if modifier.shown.startswith("U"):
            return value if named else modifier[1:], position
        return self._computed(modified, value, modifier), position

    def _computed(self, function: Callable[..., str], *inputs: Value) -> Value:
        try:
            return Value.computed(function, *inputs)
        except ModifierError as error:
            return Value.unknown(f"{error}; give the value under `variables`", self.place, *inputs)
