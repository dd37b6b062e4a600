"""A package's variables, gathered from its Makefile and the files that it includes."""

import posixpath
import re
import sys
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress

from msgspec import structs

from patchbot.errors import UsageError
from patchbot.recipes.pkgsrc.expansion import Expansion, UnknownError
from patchbot.recipes.pkgsrc.infrastructure import DEFAULTS
from patchbot.recipes.pkgsrc.makefile import Statement, statements
from patchbot.recipes.text import Text, read_text
from patchbot.tree import Tree, inside

MAX_WORK = 20_000_000
MAX_INCLUDES = 200
NOT_ABOUT_SOURCES = re.compile(r"(^|/)(mk/.*|buildlink3\.mk|builtin\.mk)$")
WORD = re.compile(r"(?:[^\s$]|\$\{(?:[^{}]|\{[^{}]*\})*+\}|\$)++")


class Variables:
    def __init__(
        self, tree: Tree, package: str, given: Mapping[str, str], edited: Mapping[str, Text] | None = None
    ) -> None:
        """`given` overrides the Makefile, as on make's command line. `edited` stands in for the tree's files."""
        self.tree, self.package, self.given, self.edited = tree, package, given, edited or {}
        self.texts: dict[str, Text] = {}
        self.consulted: dict[tuple[str, int], Statement] = {}
        """Every assignment that some value asked for so far rests on."""
        self.unread: list[str] = []
        """The included Makefiles that this repository lacks."""
        self._assignments: dict[str, list[tuple[int, Statement]]] = defaultdict(list)
        self._count, self._work = 0, 0
        if (makefile := self._text(posixpath.join(package, "Makefile"))) is None:
            raise UsageError(f"{package or '.'} has no Makefile.")
        self._top = Statement("", "", "", makefile, 0, 0, conditional=False)
        self._read(makefile, conditional=False)
        self._read(DEFAULTS, conditional=False)

    def __getitem__(self, name: str) -> str:
        return Expansion(self, self.place(name)).variable(name)

    def assignments(self, name: str, before: int = sys.maxsize) -> list[tuple[int, Statement]]:
        return [pair for pair in self._assignments.get(name, []) if pair[0] < before]

    def sets(self, name: str) -> bool:
        """Whether the package itself does."""
        return name in self.given or any(statement.text is not DEFAULTS for _, statement in self.assignments(name))

    def place(self, name: str) -> Statement:
        """What to name in a message about the variable."""
        own = [found for key in ("DISTNAME", name) for _, found in self.assignments(key) if found.text is not DEFAULTS]
        return own[-1] if own else self._top

    def in_force(self, name: str, before: int = sys.maxsize) -> list[tuple[int, Statement]]:
        """The assignments that may have a part in the value."""
        found: list[tuple[int, Statement]] = []
        is_set = False
        for index, statement in self.assignments(name, before) or self.assignments(name):
            self.spend(20, statement)
            if statement.operator in ("=", ":=", "!=") and not statement.conditional:
                found.clear()
            if not (statement.operator == "?=" and is_set):
                found.append((index, statement))
            is_set |= not statement.conditional
        return found

    def first_word(self, name: str) -> str | None:
        """Of a list whose later words may be unknown."""
        if name in self.given:
            return next(iter(self.given[name].split()), None)
        for index, statement in self.in_force(name):
            for word in WORD.findall(statement.value):
                if words := Expansion(self, self.place(name)).assigned(name, index, statement, word).split():
                    return words[0]
        return None

    def possible_words(self, name: str) -> list[str]:
        """Those of a list's words that can be told, whatever the conditions under which they are added."""
        if name in self.given:
            return self.given[name].split()
        words = []
        for index, statement in self.in_force(name):
            granted = structs.replace(statement, conditional=False)
            for word in WORD.findall(statement.value):
                with suppress(UnknownError):
                    words += Expansion(self, statement).assigned(name, index, granted, word).split()
        return words

    def why_empty(self, name: str, otherwise: str) -> UsageError:
        """For a list that has no `possible_words`."""
        try:
            self[name]
        except UnknownError as error:
            if self.assignments(name):
                return error
        return self.place(name).error(otherwise)

    def locate(self, relative: str, folder: str) -> str:
        """A path in the repository. Where that is one category, such as wip, its packages are `../../wip/NAME`."""
        if folder and "/" not in folder:
            category = self.given.get("PKGPATH", "wip").partition("/")[0]
            relative = posixpath.normpath(relative).replace(f"../../{category}/", "../", 1)
        return posixpath.normpath(posixpath.join(folder, relative))

    def spend(self, amount: int, place: Statement) -> None:
        self._work += amount
        if self._work > MAX_WORK:
            raise place.error(f"its values grow past the limit of {MAX_WORK:,} characters")

    def _text(self, path: str) -> Text | None:
        text = read_text(self.tree, path) if inside(path) is not None else None
        return text and self.edited.get(text.path, text)

    def _read(self, text: Text, *, conditional: bool) -> None:
        self.texts[text.path] = text
        for statement in statements(text, conditional=conditional):
            self._count += 1
            self.spend(100, statement)
            with suppress(UnknownError):  # A name that cannot be told is none that patchbot asks for.
                if statement.operator == "include":
                    self._include(statement)
                else:
                    name = Expansion(self, statement).text(statement.name)
                    self._assignments[name].append((self._count, statement))

    def _include(self, statement: Statement) -> None:
        relative = Expansion(self, statement).text(statement.value)
        if NOT_ABOUT_SOURCES.search(relative):
            return
        if len(self.texts) > MAX_INCLUDES:
            raise statement.error(f"more files are included than the limit of {MAX_INCLUDES}")
        folders = posixpath.dirname(statement.text.path), self.package
        text = next(filter(None, (self._text(self.locate(relative, folder)) for folder in folders)), None)
        if text and text.path not in self.texts:
            self._read(text, conditional=statement.conditional)
        elif not text and posixpath.basename(relative).startswith("Makefile"):
            self.unread.append(relative)
