"""What a spec declares: its tags, sources and patches, and the commands of `%prep`."""

import posixpath
import re
from collections.abc import Callable, Mapping

from msgspec import Struct

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.recipes.core.spans import Span
from patchbot.recipes.core.values import Value
from patchbot.recipes.rpm.macros import Macro, Macros, Place
from patchbot.recipes.rpm.statements import LogicalLine, statements
from patchbot.recipes.rpm.syntax import call_end
from patchbot.recipes.rpm.unknown import MARK, is_known, known, stand_in
from patchbot.recipes.text import Text, read_text
from patchbot.tree import Tree

MAX_PATCHES = 10_000
MAX_PIECES = 64
REFERENCE = lazy.regex(r"%\{\??(\w+)\}|%(\w+)")
SECTION = lazy.regex(
    r"%(package|description|prep|generate_buildrequires|conf|build|install|check|clean|files|changelog|patchlist"
    r"|sourcelist|(?:pre|post)(?:un)?(?:trans)?|(?:trans)?(?:file)?trigger\w*|verifyscript|end)(?=\s|$)",
    re.IGNORECASE,
)
TAG = lazy.regex(r"(?P<name>[A-Za-z]+)[ \t]*(?P<number>\d{0,9})(?P<scope>\(\w+\))?[ \t]*:\s*(?P<value>.*)", re.DOTALL)
MACRO_TAGS = {"name", "version", "release", "epoch", "url"}
COMMAND = lazy.regex(
    r"%(?P<brace>\{)?(?P<name>patch|autopatch|autosetup|setup|forge(?:auto)?setup|goprep)"
    r"(?P<number>\d*)\b(?(brace)\}?)"
)
DIRECTIVE = lazy.regex(r"\n[ \t]*%")
HIDDEN_PATCHES = lazy.regex(r"""(?:^|["':])[ \t]*Patch[ \t]*(?:\d*[ \t]*:|["'%])|^%patchlist""", re.MULTILINE)

Include = Callable[[str], Text | None]


class Tag(Struct, frozen=True):
    statement: LogicalLine
    value: str
    written: Place
    """Where the spec holds the unexpanded value."""
    macros: Mapping[str, Macro]
    """As they were defined there, for the tags that a bump edits."""


class DeclaredFile(Struct, frozen=True):
    """Of a source or a patch."""

    statement: LogicalLine
    number: int
    value: str
    inputs: tuple[Place, ...]
    """Where the spec holds the unexpanded value, and then the bodies of the macros that it is made from."""
    spelled: bool
    """Whether its number is written out."""
    settled: bool
    """Whether it has that number in every build."""

    @property
    def written(self) -> Place:
        return self.inputs[0]

    @property
    def filename(self) -> str:
        return (
            self.value.rpartition("/")[2].rpartition("=")[2] if "://" in self.value else posixpath.basename(self.value)
        )

    @property
    def url(self) -> str:
        return self.value.partition("#")[0]


class PrepCommand(Struct, frozen=True):
    """A line of `%prep`."""

    statement: LogicalLine
    name: str
    """One of rpm's own, such as `patch`; empty for a shell command."""
    arguments: str
    """Expanded where the line is active. `%patch3` has `-P 3` put first."""


class Spec:
    def __init__(self, text: Text, variables: Mapping[str, str], include: Include) -> None:
        self.text, self._variables, self._include = text, variables, include
        self.macros = Macros(variables)
        self.statements: list[LogicalLine] = []
        self.tags: dict[str, Tag] = {}
        """Those of the main package, by their names in lower case."""
        self.sources: list[DeclaredFile] = []
        self.patches: list[DeclaredFile] = []
        self.numbered: dict[int, list[DeclaredFile]] = {}
        """The same patches. Branches of a conditional may each give a number to another."""
        self.unused: list[DeclaredFile] = []
        """The patches in branches that are not taken, unexpanded."""
        self.prep: list[PrepCommand] | None = None
        self.changelog: LogicalLine | None = None
        self._section = ""
        self._highest = {"source": (-1, True), "patch": (-1, True)}
        try:
            if MARK in text.content:
                raise UsageError(f"line {text.line_number(text.content.index(MARK))}: a NUL byte; save it as UTF-8")
            for statement in statements(text, self.macros):
                self.statements.append(statement)
                self._read(statement)
                # A changelog is half of most specs, and says nothing unless a directive follows.
                if statement is self.changelog and not DIRECTIVE.search(text.content, statement.end - 1):
                    break
        except UsageError as error:
            raise UsageError(f"{text.path}, {error}") from None

    def read_again(self, edited: Tree) -> "Spec":
        return Spec(read_text(edited, self.text.path) or self.text, self._variables, self._include)

    def span(self, place: Place) -> Span:
        return Span(self.text, *place)

    def traced(self, tag: Tag) -> Value:
        """The tag's value, less `%dist`, taken apart down to where each piece of it is written."""
        content, parts, todo = self.text.content, list[Span | str](), [tag.written]
        while todo and len(parts) < MAX_PIECES:
            start, end = todo.pop()
            percent = content.find("%", start, end)
            parts.append(self.span((start, end if percent < 0 else percent)))
            if percent >= 0:
                call = content[percent : min(call_end(content, percent), end)]
                todo.append((percent + len(call), end))
                reference = REFERENCE.fullmatch(call)
                if reference and (macro := tag.macros.get(reference[1] or reference[2])) and macro.written:
                    todo.append(macro.written)
                elif call not in ("%{?dist}", "%{dist}", "%dist"):
                    parts.append(self.macros.expand(call))
        return Value(tag.value) if todo else Value(*parts)

    def where(self, statement: LogicalLine) -> str:
        return f"{self.text.path}, line {statement.line}"

    def source(self, number: int) -> DeclaredFile | None:
        return next((source for source in self.sources if source.number == number), None)

    def _read(self, statement: LogicalLine) -> None:
        if section := SECTION.match(statement.text):
            if statement.active:
                self._enter(section[1].lower(), statement)
        elif statement.text.startswith("%include ") and statement.active:
            self._read_included(statement)
        elif self.prep is not None and self._section == "prep":
            self.prep.append(self._command(statement))
        elif self._section in ("", "package") and (tag := TAG.fullmatch(statement.text)):
            self._tag(statement, tag)
        elif self._section.endswith("list") and not statement.text.startswith(("#", "%dnl")):
            self._declare(self._section.removesuffix("list"), statement, "", 0)
        elif statement.active and "%" in statement.text and self._section != "changelog":
            self._expand_for_effect(statement)

    def _enter(self, section: str, statement: LogicalLine) -> None:
        self._section = section
        if section == "prep":
            self.prep = self.prep or []
        elif section == "changelog":
            self.changelog = statement

    def _expand(self, statement: LogicalLine, offset: int) -> str:
        text = statement.text[offset:]
        return (self.macros.expand(text, statement.at + offset) if statement.active else text).strip()

    def _expand_for_effect(self, statement: LogicalLine) -> None:
        """rpm expands even comments, so `#%global` defines."""
        expanded = self._expand(statement, 0)
        unread = statement.text if not is_known(expanded) and statement.text.startswith("%") else ""
        if self._section in ("", "package") and expanded[:1] != "#" and HIDDEN_PATCHES.search(f"{expanded}\n{unread}"):
            raise UsageError(f"line {statement.line}: a macro declares patches. Write them out as Patch tags.")

    def _read_included(self, statement: LogicalLine) -> None:
        """For its definitions only: patches that are listed there could not be dropped."""
        name = posixpath.basename(known(self._expand(statement, len("%include")), f"line {statement.line}: %include"))
        if self._section not in ("", "package", "prep", "patchlist"):
            return
        included = self._include(name)
        if not included:
            raise UsageError(
                f"line {statement.line}: {name} is included, but this repository has no one such file. "
                f'Give its path under `variables` as `{name}: PATH`, or as `{name}: ""` if no source or patch needs it.'
            )
        if self._section == "patchlist" or re.search(r"^(Patch|%patch)", included.content, re.M | re.I):
            raise UsageError(f"line {statement.line}: patches may be listed in {name}, and only the spec's are read")
        for inner in statements(included, self.macros):
            if inner.active and inner.text.startswith("%"):
                self.macros.line = statement.line
                self.macros.expand(inner.text)

    def _command(self, statement: LogicalLine) -> PrepCommand:
        match = COMMAND.match(statement.text)
        arguments = re.sub(r"\\\r?\n", " ", self._expand(statement, match.end() if match else 0))
        if not match:
            return PrepCommand(statement, "", arguments)
        return PrepCommand(
            statement, match["name"], f"-P {match['number']} {arguments}" if match["number"] else arguments
        )

    def _tag(self, statement: LogicalLine, match: re.Match[str]) -> None:
        if (name := match["name"].lower()) in self._highest:
            self._declare(name, statement, match["number"], match.start("value"))
            return
        value = self._expand(statement, match.start("value"))
        if statement.active and self._section == "":
            name += match["scope"] or ""
            if statement.guards and name in self.tags and self.tags[name].value != value:
                value = stand_in(statement.guards[-1].start, "%if")
            written = statement.at + match.start("value"), statement.at + match.end("value")
            is_editable = name in ("version", "release") and name not in self.tags
            self.tags[name] = Tag(statement, value, written, dict(self.macros.defined) if is_editable else {})
            if name in MACRO_TAGS:
                for spelling in (name, name.upper()):
                    self.macros.defined[spelling] = Macro(value.replace("%", "%%"))

    def _declare(self, kind: str, statement: LogicalLine, spelled: str, offset: int) -> None:
        written = statement.at + offset, statement.at + len(statement.text)
        with self.macros.tracing() as inputs:
            value = self._expand(statement, offset)
        for each in [value] if offset else value.splitlines():  # A line of a list may expand to several.
            self._add(kind, statement, spelled, each.strip(), (written, *inputs))

    def _add(self, kind: str, statement: LogicalLine, spelled: str, value: str, inputs: tuple[Place, ...]) -> None:
        if len(self.patches) + len(self.unused) + len(self.sources) >= MAX_PATCHES:
            raise UsageError(f"line {statement.line}: more than the limit of {MAX_PATCHES:,} patches and sources")
        highest, settled = self._highest[kind]
        number = int(spelled) if spelled else highest + 1
        declaration = DeclaredFile(statement, number, value, inputs, bool(spelled), bool(spelled) or settled)
        if not statement.active:
            self.unused += [declaration] if kind == "patch" else []
            return
        if number > highest:
            self._highest[kind] = number, declaration.settled and not statement.guards
        (self.patches if kind == "patch" else self.sources).append(declaration)
        if kind == "patch":
            self.numbered.setdefault(number, []).append(declaration)
        self.macros.defined[f"{kind.upper()}{number}"] = Macro(f"./{declaration.filename}".replace("%", "%%"))
