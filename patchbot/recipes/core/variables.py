"""The evaluator of a recipe's variables. A dialect reads statements into it, and says what a reference looks like."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from msgspec import Struct

from patchbot.errors import UsageError
from patchbot.recipes.core.budget import Budget
from patchbot.recipes.core.spans import Span
from patchbot.recipes.core.values import Value
from patchbot.recipes.text import Text, read_text
from patchbot.tree import Tree, inside

MAX_SIZE = 2**20
MAX_FILES = 200
PIECE_COST = 30


class Assignment(Struct, frozen=True):
    value: Value
    statement: Span | None = None
    """All of the statement, for messages and to remove it. None for a default."""
    lazy: bool = True
    """Whether `value` is as written, and expanded at each use. If not, the dialect has expanded it already."""
    conditional: bool = False
    """Under a condition that only a build can decide."""


class Variables(ABC):
    def __init__(self, tree: Tree, given: Mapping[str, str], defaults: Mapping[str, str] | None = None) -> None:
        """`given` overrides the recipe, as the `variables` setting does. `defaults` are written in the dialect."""
        self.tree, self.given, self._defaults = tree, given, defaults or {}
        self.files: dict[str, Text] = {}
        """Those that were opened, by path."""
        self.place: Span | None = None
        """The statement that is being read or expanded."""
        self.budget = Budget(lambda: self.place.where if self.place else next(iter(self.files), "The recipe"))
        self._history: dict[str, list[Assignment]] = {}
        self._terms: dict[str, list[Assignment]] = {}
        self._replaced_under: dict[str, Span | None] = {}

    @abstractmethod
    def substitute(self, written: Value) -> Value:
        """Replaces each reference in `written`. It looks up with `self[name]`, and recurses through `expand`."""

    def expand(self, written: Value | Span | str) -> Value:
        with self.budget:
            self.budget.spend(len(written := Value(written)))
            return self._paid(self.substitute(written))

    def open(self, path: str) -> Text | None:
        """The recipe, or a file that it includes. None where the repository lacks it."""
        if inside(path) is None or (text := read_text(self.tree, path)) is None:
            return None
        if len(text.content) > MAX_SIZE:
            raise UsageError(f"{text.path} is larger than the limit of {MAX_SIZE >> 20} MiB.")
        if len(self.files) >= MAX_FILES:
            raise UsageError(f"{text.path}: more files are included than the limit of {MAX_FILES}.")
        self.budget.spend(len(text.content))
        return self.files.setdefault(text.path, text)

    @contextmanager
    def at(self, statement: Span | None) -> Iterator[None]:
        """Names the statement in messages about what is expanded meanwhile."""
        outer, self.place = self.place, statement or self.place
        try:
            yield
        finally:
            self.place = outer

    def set(self, name: str, assignment: Assignment) -> None:
        if assignment.conditional:
            self.append(name, assignment)
            self._replaced_under[name] = assignment.statement
        else:
            self._record(name, assignment)
            self._terms[name] = [assignment]
            self._replaced_under.pop(name, None)

    def set_default(self, name: str, assignment: Assignment) -> None:
        """make's `?=`."""
        if name not in self._terms:
            self.set(name, assignment)
        elif all(earlier.conditional for earlier in self._history[name]):
            self.append(name, assignment)

    def append(self, name: str, assignment: Assignment, separator: str = " ", *, in_front: bool = False) -> None:
        self._record(name, assignment)
        terms = self._terms.setdefault(name, self._default(name) if assignment.conditional else [])
        added = [Assignment(Value(separator), lazy=False), assignment] if terms else [assignment]
        if in_front:
            self.budget.spend(len(terms))
            terms[:0] = reversed(added)
        else:
            terms += added

    def unset(self, name: str) -> None:
        self._terms.pop(name, None)
        self._replaced_under.pop(name, None)

    def __contains__(self, name: str) -> bool:
        """Whether the recipe or a setting sets it. A default does not count."""
        return name in self.given or name in self._terms

    def __getitem__(self, name: str) -> Value:
        """Never fails for a name that is not set: the value is then unknown."""
        terms = self.terms(name)
        if not terms:
            return self.undefined(name)
        reason = f"only the build can tell what {name} is; give it under `variables`"
        if name in self._replaced_under and name not in self.given:
            return Value.unknown(reason, self._replaced_under[name], *(term.value for term in terms))
        parts = (Value.unknown(reason, t.statement, t.value) if t.conditional else t.value for t in terms)
        return self._paid(Value(*parts))

    def get(self, name: str, otherwise: str = "") -> Value:
        return self[name] if name in self or name in self._defaults else Value(otherwise)

    def undefined(self, name: str) -> Value:
        """A file that was not read may set it. A dialect can override this, for names that are computed or empty."""
        return Value.unknown(f"{name} is not known here; give it under `variables`", self.place)

    def terms(self, name: str) -> list[Assignment]:
        """The assignments that may have a part in the value, each expanded, with the separators between them."""
        if name in self.given:
            return [Assignment(Value(self.given[name]), lazy=False)]
        expanded = []
        for term in self._terms.get(name) or self._default(name):
            with self.at(term.statement):
                value = self.expand(term.value) if term.lazy else self._paid(term.value)
            expanded.append(Assignment(value, term.statement, False, term.conditional))
        return expanded

    def possible_words(self, name: str) -> list[Value]:
        """A list's words, whatever the conditions under which they are added. Some may be unknown."""
        return [word for term in self.terms(name) for word in term.value.words()]

    def assignments(self, name: str) -> list[Assignment]:
        """All that the recipe has, in force or not, as they were recorded."""
        return self._history.get(name, [])

    def names(self) -> list[str]:
        return list(self._terms)

    def _default(self, name: str) -> list[Assignment]:
        return [Assignment(Value(self._defaults[name]))] if name in self._defaults else []

    def _record(self, name: str, assignment: Assignment) -> None:
        self.budget.spend(100)
        self._history.setdefault(name, []).append(assignment)

    def _paid(self, value: Value) -> Value:
        self.budget.spend(len(value) + PIECE_COST * sum(1 + len(fragment.inputs) for fragment in value.fragments))
        return value
