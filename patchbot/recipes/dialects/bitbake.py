"""BitBake: assignments, overrides, `require` and `inherit`. Tasks and other functions are passed over."""

import ast
import re
from collections.abc import Iterator, Mapping

from msgspec import Struct

from patchbot import lazy
from patchbot.recipes.core.spans import Span
from patchbot.recipes.core.values import Value, joined
from patchbot.recipes.core.variables import Assignment, Variables
from patchbot.recipes.dialects.bitbake_python import evaluated, parsed
from patchbot.recipes.text import Text
from patchbot.tree import Tree

LINE_COST = 400
STATEMENT = lazy.regex(
    r"""(?P<definition>def[ \t]+(?P<name>\w+).*+\n?(?:[ \t\#].*+\n?|\r?\n)*+)
      | (?P<function>[\w.+${}: \t-]*+\([ \t]*+\)[ \t]*+\{[ \t\r]*+\n(?:(?!\}[ \t\r]*+$).*+\n)*+.*+\n?)
      | (?:[^\\\n]|\\[ \t\r]*+\n|\\)*+\n?""",
    re.VERBOSE | re.MULTILINE,
)
CONTINUATION = lazy.regex(r"\\[ \t\r]*+\n")
ASSIGNMENT = lazy.regex(
    r"""(?:export\s+)?([\w+.${}/~:-]+?(?:\[[^\]]*+\])?)\s*+(\?\?=|[:?+.]=|=[+.]?)\s*+(["'])(.*)\3""", re.DOTALL
)
DIRECTIVE = lazy.regex(r"(include|require|inherit|inherit_defer|unset)\s+")
OLD_OPERATION = lazy.regex(r"_(append|prepend|remove)(?:_[a-z][\w-]*)?$")
"""As it was written before Yocto 3.4."""
OPERATIONS = ("append", "prepend", "remove")
REFERENCE = lazy.regex(r"\$\{([\w+./~:-]++)\}")
PYTHON = lazy.regex(r"\$\{@((?:\{[^{}]*+\}|[^{}])++)\}")
CHOICES = ("bb.utils.contains", "bb.utils.contains_any", "oe.utils.conditional")
"""Their third and fourth arguments are what they choose between."""
LISTS_FILES = lazy.regex(r"file://")


class Override(Struct, frozen=True):
    """An assignment to `NAME:append:libc-musl`, say."""

    operation: str | None
    """None where it takes the place of the value."""
    conditions: frozenset[str]
    variable: str
    """Where its value is kept."""


class BitBake(Variables):
    """Where it depends on the build whether local files are listed, they are, unless OVERRIDES is given."""

    def __init__(self, tree: Tree, given: Mapping[str, str], defaults: Mapping[str, str]) -> None:
        self._weak = dict(defaults)
        super().__init__(tree, given, self._weak)
        self._overrides: dict[str, list[Override]] = {}
        self._definitions: dict[str, str] = {}
        self._undecided: dict[frozenset[str], None] = {}
        """The overrides and the tests that lists of files were found to depend on."""
        self._assumed: frozenset[str] | None = None

    def in_each_build(self, name: str) -> Iterator[Value]:
        """A list of files with no further override and no test that holds, and then with each. Empty if it has none."""
        self._undecided.clear()
        self.get(name)
        for assumed in [frozenset[str](), *self._undecided] if self._undecided else ():
            self._assumed = assumed
            value, self._assumed = self.get(name), None
            yield value

    def include(self, keyword: str, name: Value, within: Text) -> None:
        """Reads the file or class that a `require`, `include` or `inherit` names."""

    def read(self, text: Text) -> None:
        outer = self.place
        for match in STATEMENT.finditer(text.content):
            if match["definition"]:
                self._definitions[match["name"]] = match[0]
            elif not match["function"] and match[0].strip() and not match[0].lstrip().startswith("#"):
                self.place = statement = Span(text, *match.span())
                self.budget.spend(LINE_COST * (1 + match[0].count("\n")))
                with self.budget:
                    self._statement(Value(statement).sub(CONTINUATION, "").strip(), statement)
        self.place = outer

    def _statement(self, line: Value, statement: Span) -> None:
        if found := ASSIGNMENT.fullmatch(line.shown):
            name = self.expand(found[1]).shown if "$" in found[1] else found[1]
            name = OLD_OPERATION.sub(lambda old: old[0].replace("_", ":"), name)
            self._assign(self._kept_as(name), found[2], Assignment(line.group(found, 4), statement))
        elif directive := DIRECTIVE.match(line.shown):
            for word in self.expand(line[directive.end() :]).words():
                if directive[1] == "unset":
                    self.unset(word.shown)
                else:
                    self.include(directive[1], word, statement.file)
        elif re.match(r"SRC_URI\b|SRC_URI_", line.shown):
            raise statement.error("this is no assignment that BitBake can read")

    def _kept_as(self, name: str) -> str:
        """Each `:append` counts, so each gets a name of its own."""
        base, *conditions = [name] if name.endswith("]") else name.split(":")
        if conditions:
            operation = next((each for each in conditions if each in OPERATIONS), None)
            overrides = self._overrides.setdefault(base, [])
            name = f"{name} {len(overrides)}" if operation else name
            if name not in self:
                overrides.append(Override(operation, frozenset(conditions) - {operation}, name))
        return name

    def _assign(self, name: str, operator: str, assignment: Assignment) -> None:
        if operator == ":=":
            self.set(name, Assignment(self.expand(assignment.value), assignment.statement, lazy=False))
        elif operator == "=":
            self.set(name, assignment)
        elif operator == "?=":
            self.set_default(name, assignment)
        elif operator == "??=":
            self.set(f"{name} weakly", assignment)
        else:
            if name not in self:
                self.set(name, Assignment(Value(self._weak.get(name, ""))))
            self.append(name, assignment, " " * ("+" in operator), in_front=operator.startswith("="))

    def is_set(self, name: str) -> bool:
        return name in self or f"{name} weakly" in self or name in self._overrides or name in self._weak

    def get(self, name: str, otherwise: str = "") -> Value:
        return self[name] if self.is_set(name) else Value(otherwise)

    def __getitem__(self, name: str) -> Value:
        if name in self.given or not self.is_set(name):
            return super().__getitem__(name)
        overrides, stored = self._overrides.get(name, []), super().__getitem__
        self.budget.spend(100 * len(overrides))
        active = self._active() if any(each.conditions for each in overrides) else set()
        candidates = [f"{name} weakly", name]
        candidates += (each.variable for each in overrides if not each.operation and each.conditions <= active)
        chosen = next((each for each in reversed(candidates) if each in self), name)
        value = stored(chosen) if chosen in self or name in self._weak else Value()
        removed = set[str]()
        for override in overrides:
            is_certain = override.conditions <= active
            may_list = not is_certain and self._assumed is None and self._may_list_files(name, override)
            if may_list:
                self._undecided[override.conditions] = None
            if override.operation == "remove":
                removed.update(stored(override.variable).shown.split() if is_certain else ())
            elif override.operation and is_certain:
                value = Value(*[value, stored(override.variable)][:: 1 if override.operation == "append" else -1])
            elif may_list:
                value = joined(" ", [value, stored(override.variable)][:: -1 if override.operation == "prepend" else 1])
            self.budget.spend(len(value))
        return joined(" ", (word for word in value.words() if word.shown not in removed)) if removed else value

    def _active(self) -> set[str]:
        active, assumed = set(super().__getitem__("OVERRIDES").shown.split(":")), self._assumed or frozenset()
        return active - {"class-target" for each in assumed if each.startswith("class-")} | assumed

    def _may_list_files(self, name: str, override: Override) -> bool:
        if "OVERRIDES" in self.given or name == "LIC_FILES_CHKSUM":
            return False
        if name == "SRC_URI":
            return bool(override.operation)
        return any(LISTS_FILES.search(each.value.shown) for each in self.assignments(override.variable))

    def statements(self, name: str) -> Iterator[Assignment]:
        """Every assignment to the variable, under any override."""
        for variable in (name, *(override.variable for override in self._overrides.get(name, ()))):
            yield from self.assignments(variable)

    def substitute(self, written: Value) -> Value:
        if "${" not in written.shown:
            return written
        value = written.sub(REFERENCE, lambda match: self[match[1]])
        if value is not written and REFERENCE.search(value.shown):  # As in ${A_${B}}.
            return self.expand(value)
        return value.sub(PYTHON, lambda match: self._python(value.group(match, 1).strip()))

    def _python(self, source: Value) -> Value:
        match parsed(source.shown):
            case ast.Expr(
                ast.Call(function, [subject, wanted, ast.Constant(str()) as one, ast.Constant(str()) as other, _])
            ) if ast.unparse(function) in CHOICES and LISTS_FILES.search(source.shown):
                test = f"{ast.unparse(subject)} has {ast.unparse(wanted)}"
                if self._assumed is not None:
                    return _quoted(source, one if test in self._assumed else other)
                self._undecided[frozenset([test])] = None
                return joined(" ", (_quoted(source, each) for each in (one, other)))
        return evaluated(source, self, self._definitions)


def _quoted(source: Value, string: ast.expr) -> Value:
    """What stands between its quotes. Python counts columns in bytes."""
    encoded = source.shown.encode()
    start, end = (len(encoded[:column].decode()) for column in (string.col_offset, string.end_col_offset))
    return source[start + 1 : end - 1]
