"""References such as `${DISTNAME:tl}`, expanded as BSD make would."""

import re
import sys
from itertools import takewhile
from typing import TYPE_CHECKING

from patchbot.errors import UsageError
from patchbot.recipes.pkgsrc.infrastructure import DEFAULTS, STAND_INS
from patchbot.recipes.pkgsrc.makefile import Statement
from patchbot.recipes.pkgsrc.modifiers import ModifierError, modified, substituted

if TYPE_CHECKING:
    from patchbot.recipes.pkgsrc.variables import Variables

MAX_DEPTH = 50
SUBSTITUTION = re.compile(r"([SC])([^A-Za-z0-9\s])")
CLOSERS = {"{": "}", "(": ")"}


class UnknownError(UsageError):
    """Only make could tell the value."""


class Expansion:
    def __init__(self, variables: "Variables", place: Statement, before: int = sys.maxsize, depth: int = 0) -> None:
        """`before` hides later assignments, from a `:=`."""
        self._variables, self._place, self._before, self._depth = variables, place, before, depth

    def variable(self, name: str) -> str:
        variables = self._variables
        if (fixed := variables.given.get(name, STAND_INS.get(name))) is not None:
            return fixed
        if not (in_force := variables.in_force(name, self._before)):
            raise self._unknown(f"{name} is not known here; give it under `variables`")
        return " ".join(self.assigned(name, index, statement, statement.value) for index, statement in in_force)

    def text(self, text: str) -> str:
        return self._until(text, 0, "")[0]

    def assigned(self, name: str, index: int, statement: Statement, text: str) -> str:
        """Expands `text`, which is all or part of what the statement assigns."""
        place = self._place if statement.text is DEFAULTS else statement
        inner = self._deeper(place, index if statement.operator == ":=" else self._before)
        if statement.conditional or statement.operator in ("!=", "undef"):
            raise inner._unknown(f"only make can tell what {name} is; give it under `variables`")
        self._variables.consulted[statement.text.path, statement.start] = statement
        return inner.text(text)

    def _deeper(self, place: Statement, before: int) -> "Expansion":
        if self._depth >= MAX_DEPTH:
            raise place.error(f"variables refer to each other deeper than the limit of {MAX_DEPTH}")
        return Expansion(self._variables, place, before, self._depth + 1)

    def _until(self, text: str, position: int, stops: str) -> tuple[str, int]:
        """Expands up to the first of `stops` that is neither escaped nor inside a reference."""
        pieces = []
        while position < len(text) and (character := text[position]) not in stops:
            following = text[position + 1 : position + 2]
            if character == "$" and following in CLOSERS:
                inner = self._deeper(self._place, self._before)
                piece, position = inner._reference(text, position + 2, CLOSERS[following])
            elif character == "\\" and following and stops:
                piece, position = following if following in stops else character + following, position + 2
            elif character == "$" and following and following not in stops:
                piece, position = "$" if following == "$" else self.variable(following), position + 2
            else:
                piece, position = character, position + 1
            self._variables.spend(len(piece) + 10, self._place)
            pieces.append(piece)
        if stops and position >= len(text):
            raise self._unknown("a reference to a variable is not closed")
        return "".join(pieces), position

    def _reference(self, text: str, position: int, closer: str) -> tuple[str, int]:
        name, position = self._until(text, position, ":" + closer)
        value = self.variable(name) if name else ""
        try:
            while not text.startswith(closer, position):
                position += text.startswith(":", position)  # It may be left out after `:S` and `:C`.
                value, position = self._modifier(value, text, position, closer, named=bool(name))
        except ModifierError as error:
            raise self._unknown(f"{error}; give the value under `variables`") from error
        return value, position + 1

    def _modifier(self, value: str, text: str, position: int, closer: str, *, named: bool) -> tuple[str, int]:
        if start := SUBSTITUTION.match(text, position):
            old, position = self._until(text, start.end(), start[2])
            new, position = self._until(text, position + 1, start[2])
            flags = "".join(takewhile("1gW".__contains__, text[position + 1 : position + 9]))
            self._variables.spend((len(value) + 1) * (len(new) + len(old) + 1), self._place)
            return substituted(value, start[1], old, new, flags), position + 1 + len(flags)
        modifier, position = self._until(text, position, closer if text.startswith("=", position) else ":" + closer)
        self._variables.spend((len(value.split()) + 1) * len(modifier) + len(value), self._place)
        if modifier.startswith("U"):
            return value if named else modifier[1:], position
        return modified(value, modifier), position

    def _unknown(self, reason: str) -> UnknownError:
        self._variables.spend(self._place.start // 100, self._place)  # For counting the lines up to it.
        return UnknownError(str(self._place.error(reason)))
