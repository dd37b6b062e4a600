"""rpm's macro language, less everything that would run code."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from msgspec import Struct

from patchbot import lazy
from patchbot.recipes.core.budget import Budget
from patchbot.recipes.rpm import builtins
from patchbot.recipes.rpm.expression import evaluate
from patchbot.recipes.rpm.syntax import CALL, DEFINING, call_end
from patchbot.recipes.rpm.unknown import stand_in
from patchbot.templates import expand

DEFINITION = lazy.regex(r"\s*(?P<name>\w+)(?P<options>\([^)]*\))?\s*(?P<body>.*)", re.DOTALL)
DISTRIBUTION = lazy.regex(
    r"fedora|rhel|centos\w*|epel|eln|(el|fc)\d+|(suse|sle)_version|is_opensuse|mageia|amzn\d*|azl\d*|almalinux|rocky"
    r"|flatpak|dist|scl\w*|_(?!with(out)?_)\w+"
)
"""Macros that a build may define although the spec does not."""


Place = tuple[int, int]
"""Where something starts and ends in the spec."""


class Macro(Struct, frozen=True):
    body: str
    written: Place | None = None
    """Where the spec holds its body."""
    certain: bool = True
    """False where it may not be defined at all."""
    inputs: frozenset[Place] = frozenset()
    """The bodies of the macros that its own was expanded from."""


class Macros:
    """The definitions so far. The reader of the spec says where it is, and whether every build gets there."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        self.defined: dict[str, Macro] = {}
        self.line = 0
        self._doubtful = False
        self._variables = variables
        self._defining: str | None = None
        self._budget = Budget(lambda: f"line {self.line}")
        self._consulted: set[Place] = set()

    def define(self, name: str, body: str | None, written: Place | None = None, inputs: Iterable[Place] = ()) -> None:
        """None undefines it."""
        old = self.defined.get(name)
        if self._doubtful and (old and old.body) != body:
            certain = old is not None and old.certain and body is not None
            self.defined[name] = Macro(stand_in(self.line, f"%{name}", body or ""), certain=certain)
        elif body is None:
            self.defined.pop(name, None)
        elif not self._doubtful:
            self.defined[name] = Macro(body, written, inputs=frozenset(inputs))

    def lookup(self, name: str) -> Macro | None:
        if name in self._variables:
            version = self.defined.get("version", Macro("")).body
            return Macro(expand(self._variables[name], version))
        return self.defined.get(name)

    def has(self, name: str) -> bool | None:
        """Whether it is defined; None where that depends on the build. An empty variable is undefined."""
        if name in self._variables:
            return bool(self._variables[name])
        if macro := self.defined.get(name):
            return macro.certain or None
        return True if name in builtins.MACROS else None if DISTRIBUTION.fullmatch(name) else False

    def value(self, name: str) -> str:
        """Empty where it is not defined."""
        return self.expand(f"%{{?{name}}}")

    def expand(self, text: str, at: int | None = None) -> str:
        """`at` is where the spec holds the text, if it does."""
        pieces: list[str] = []
        position = 0
        with self._budget:
            while (start := text.find("%", position)) >= 0:
                end = call_end(text, start)
                pieces += text[position:start], self._call(text[start:end], None if at is None else at + start)
                position = end
                self._budget.spend(len(pieces[-1]) + end - start + 50)
        return "".join([*pieces, text[position:]])

    @contextmanager
    def tracing(self) -> Iterator[set[Place]]:
        """Gathers the bodies of the macros that are used meanwhile."""
        outer, self._consulted = self._consulted, set()
        yield self._consulted
        self._consulted = outer

    @contextmanager
    def in_doubt(self, doubtful: bool) -> Iterator[None]:
        """While reading what only some builds read, definitions become unknown."""
        outer, self._doubtful = self._doubtful, doubtful or self._doubtful
        yield
        self._doubtful = outer

    def _call(self, call: str, at: int | None) -> str:
        if call in ("%", "%%"):
            return "%"
        if call[1] == "(":
            command = self.expand(call[2:-1])
            return builtins.shell_output(command) or stand_in(self.line, call, command)
        if call[1] == "[":
            result = evaluate(inner := self.expand(call[2:-1]))
            return stand_in(self.line, call, inner) if result is None else str(result)
        braced = call[1] == "{"
        if not (match := CALL.match(call, 1 + braced)):
            return stand_in(self.line, call)
        name, flags, rest = match["name"], match["flags"], call[match.end() : len(call) - braced]
        at = None if at is None else at + match.end()
        if "?" in flags:
            return self._conditional(call, name, flags.count("!") % 2 == 0, rest, at)
        if name in DEFINING:
            self._directive(name, rest, at)
            return ""
        if macro := self.lookup(name):
            self._budget.spend(len(macro.inputs))
            self._consulted.update(macro.inputs, filter(None, [macro.written]))
            return self.expand(macro.body) + ("" if braced else self.expand(rest))
        if name == "lua":
            mentioned = (
                self.defined[word].body for word in sorted(set(re.findall(r"\w+", rest)) & self.defined.keys())
            )
            return stand_in(self.line, call, "".join(mentioned))
        if self._defining not in (None, name) and self.has(name) is False and not rest:
            return call  # rpm leaves it in the body, where it is expanded on use: `%{version}` before the tag.
        argument = self.expand(rest[1:])
        result = builtins.MACROS[name](self, argument) if name in builtins.MACROS else None
        return stand_in(self.line, call, argument) if result is None else result

    def _conditional(self, call: str, name: str, wanted: bool, rest: str, at: int | None) -> str:
        has = self.has(name)
        if has is not None and has != wanted:
            return ""
        if not rest.startswith(":"):
            return self.expand(f"%{{{name}{rest}}}") if wanted else ""
        with self.in_doubt(has is None):
            result = self.expand(rest[1:], None if at is None else at + 1)
        return stand_in(self.line, call, result) if has is None and result.strip() else result

    def _directive(self, directive: str, rest: str, at: int | None) -> None:
        if directive == "dnl" or not (match := DEFINITION.match(rest)):
            return
        name, body = match["name"], match["body"].rstrip()
        written = None if at is None else (at + match.start("body"), at + match.start("body") + len(body))
        body = body.replace("\\\r\n", "\n").replace("\\\n", "\n")
        if directive.startswith("bcond"):
            self._build_option(name, evaluate(self.expand(body)) if directive == "bcond" else directive != "bcond_with")
        elif directive == "undefine":
            self.define(name, None)
        elif match["options"]:
            self.define(name, stand_in(self.line, f"%{name}{match['options']}"))
        elif directive == "define":
            self.define(name, body, written)
        else:
            outer, self._defining = self._defining, name
            with self.tracing() as inputs:
                body = self.expand(body)
            self._defining = outer
            self.define(name, body, written, inputs)

    def _build_option(self, name: str, default: int | str | None) -> None:
        """As `rpmbuild --with NAME` and `--without NAME` would leave it."""
        if self.has(f"_without_{name}") or (default is not None and not default and not self.has(f"_with_{name}")):
            return
        with self.in_doubt(default is None and not self.has(f"_with_{name}")):
            self.define(f"with_{name}", "1")
