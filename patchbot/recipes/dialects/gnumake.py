"""GNU make: assignments, `define`, `include`, the conditions that a recipe decides itself, and functions on text."""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping

from patchbot import lazy
from patchbot.recipes.core.spans import Span
from patchbot.recipes.core.values import Value
from patchbot.recipes.core.variables import Assignment, Variables
from patchbot.recipes.text import Text
from patchbot.tree import Tree

MAX_NESTING = 50
LINE_COST = 400
LOGICAL_LINE = lazy.regex(r"(?:[^\\\n]|\\\r?\n|\\.?)*+\n?")
CONTINUATION = lazy.regex(r"(?<![ \t])[ \t]*+\\\r?\n[ \t]*")
COMMENT = lazy.regex(r"(?<!\\)#.*", re.DOTALL)
PREFIXES = r"(?:(?:export|override|private)\s+)*+"
DIRECTIVE = lazy.regex(
    rf"{PREFIXES}(ifn?eq|ifn?def|else|endif|define|endef|undefine|[-s]?include)(?:\s++(?![:+?!]*=)|$|(?=\())"
)
ASSIGNMENT = lazy.regex(rf"{PREFIXES}((?:[^\s=:$]|\$[({{][^(){{}}]*+[)}}])+?)\s*+(:{{0,3}}=|[+?!]=)\s*")
RULE = lazy.regex(r"[^:]*+:")
FUNCTION = lazy.regex(r"([a-z-]+)\s+")
BRACKET = lazy.regex(r"[(){},]")
CLOSERS = {"(": ")", "{": "}"}


def _replaced(pattern: str, replacement: str, word: str) -> str | None:
    """None where the word does not fit the pattern, in which `%` stands for any text."""
    start, wild, end = pattern.partition("%")
    if not wild:
        return replacement if word == pattern else None
    if not (word.startswith(start) and word[len(start) :].endswith(end)):
        return None
    return replacement.replace("%", word[len(start) : len(word) - len(end)], 1)


def _patsubst(pattern: str, replacement: str, text: str) -> str:
    words = (word if (new := _replaced(pattern, replacement, word)) is None else new for word in text.split())
    return " ".join(filter(None, words))


def _filter(patterns: str, text: str, *, keep: bool = True) -> str:
    return " ".join(w for w in text.split() if any(_replaced(each, "x", w) for each in patterns.split()) == keep)


def _wordlist(first: str, last: str, text: str) -> str:
    return " ".join(text.split()[max(int(first), 1) - 1 : int(last)])


FUNCTIONS: dict[str, tuple[int, Callable[..., str]]] = {
    "addprefix": (2, lambda prefix, text: " ".join(prefix + word for word in text.split())),
    "addsuffix": (2, lambda suffix, text: " ".join(word + suffix for word in text.split())),
    "basename": (1, lambda text: " ".join(posixpath.splitext(word)[0] for word in text.split())),
    "filter": (2, _filter),
    "filter-out": (2, lambda patterns, text: _filter(patterns, text, keep=False)),
    "findstring": (2, lambda part, text: part if part in text else ""),
    "firstword": (1, lambda text: "".join(text.split()[:1])),
    "lastword": (1, lambda text: "".join(text.split()[-1:])),
    "notdir": (1, lambda text: " ".join(map(posixpath.basename, text.split()))),
    "patsubst": (3, _patsubst),
    "subst": (3, lambda old, new, text: text.replace(old, new) if old else text + new),
    "word": (2, lambda number, text: _wordlist(number, number, text)),
    "wordlist": (3, _wordlist),
}
"""Each with the number of its arguments."""


class GnuMake(Variables):
    def __init__(self, tree: Tree, given: Mapping[str, str], defaults: Mapping[str, str] | None = None) -> None:
        super().__init__(tree, given, {"empty": "", "space": " ", "comma": ",", **(defaults or {})})
        self._arguments: list[Value] = []

    def include(self, path: Value) -> Text | None:
        """The file that an `include` names, or None to leave it unread."""
        return None

    def read(self, text: Text, *, conditional: bool = False) -> None:
        blocks: list[list[bool | None]] = []  # For each open condition, whether each branch so far is taken.
        lines, in_rule, outer = self._lines(text), False, self.place
        for statement, line in lines:
            if in_rule and statement.text.startswith("\t"):
                continue
            directive = DIRECTIVE.match(line.shown)
            keyword, rest = (directive[1], line[directive.end() :]) if directive else ("", line)
            if keyword.startswith(("if", "else", "endif")):
                self._branch(blocks, keyword, rest, statement)
                continue
            body = _body(statement, lines) if keyword == "define" else None
            taken = [False if True in block[:-1] else block[-1] for block in blocks]
            if False in taken:
                continue
            unsure, in_rule = conditional or any(None in block for block in blocks), False
            if body is not None:
                name = self.expand(rest).shown.rstrip(":= \t")
                self._assign(name, "=", Assignment(Value(body).strip("\r\n"), statement, conditional=unsure))
            elif keyword == "undefine":
                self.set(rest.shown, Assignment(Value(), statement, conditional=unsure))
            elif keyword.endswith("include"):
                for included in filter(None, map(self.include, self.expand(rest).words())):
                    with self.budget:
                        self.read(included, conditional=unsure)
            elif found := ASSIGNMENT.match(line.shown):
                written = Assignment(line[found.end() :], statement, conditional=unsure)
                self._assign(self.expand(found[1]).shown, found[2], written)
            else:
                in_rule = bool(RULE.match(line.shown))
        self.place = outer

    def _lines(self, text: Text) -> Iterator[tuple[Span, Value]]:
        for match in LOGICAL_LINE.finditer(text.content):
            if match[0].strip() and not match[0].lstrip().startswith("#"):
                self.place = statement = Span(text, *match.span())
                self.budget.spend(LINE_COST * (1 + match[0].count("\n")))
                yield statement, Value(statement).sub(CONTINUATION, " ").sub(COMMENT, "").strip()

    def _branch(self, blocks: list[list[bool | None]], keyword: str, rest: Value, statement: Span) -> None:
        if keyword.startswith("if"):
            if len(blocks) >= MAX_NESTING:
                raise statement.error(f"conditions are nested deeper than the limit of {MAX_NESTING}")
            blocks.append([self._holds(keyword, rest)])
        elif not blocks:
            raise statement.error(f"this {keyword} has no condition before it")
        elif keyword == "endif":
            blocks.pop()
        else:
            chained = DIRECTIVE.match(rest.shown)
            self.budget.spend(100 * len(blocks[-1]))
            blocks[-1].append(self._holds(chained[1], rest[chained.end() :]) if chained else True)

    def _holds(self, keyword: str, test: Value) -> bool | None:
        """None where only the build can tell."""
        if keyword.endswith("def"):
            sides = [self[self.expand(test).shown], Value()]
        else:
            sides = [self.expand(side).strip() for side in _split(test[1:-1], 2)] if test.shown[:1] == "(" else []
        if len(sides) != 2 or not all(side.known for side in sides):
            return None
        return (sides[0].shown == sides[1].shown) == (keyword in ("ifeq", "ifndef"))

    def _assign(self, name: str, operator: str, written: Assignment) -> None:
        earlier = self.assignments(name)
        if operator.startswith(":") or (operator == "+=" and earlier and not earlier[-1].lazy):
            written = Assignment(self.expand(written.value), written.statement, False, written.conditional)
        elif operator == "!=":
            written = Assignment(written.value, written.statement, conditional=True)
        {"+=": self.append, "?=": self.set_default}.get(operator, self.set)(name, written)

    def substitute(self, written: Value) -> Value:
        text, parts, position = written.shown, list[Value | str](), 0
        while 0 <= (start := text.find("$", position)) < len(text) - 1:
            parts.append(written[position:start])
            if (opener := text[start + 1]) not in CLOSERS:
                parts.append("$" if opener == "$" else self._variable(opener))
                position = start + 2
            elif (end := _closing(text, start + 1)) is None:
                return Value.unknown("a reference to a variable is not closed", self.place, written)
            else:
                parts.append(self._reference(written[start + 2 : end]))
                position = end + 1
        return Value(*parts, written[position:]) if parts else written

    def _variable(self, name: str) -> Value:
        if name in tuple("123456789"):
            return Value(*self._arguments[int(name) - 1 : int(name)])
        return self[name]

    def _reference(self, inner: Value) -> Value:
        if function := FUNCTION.match(inner.shown):
            return self._function(function[1], inner[function.end() :])
        if not (name := self.expand(inner)).known:
            return name
        variable, _, change = name.shown.partition(":")
        old, is_substitution, new = change.partition("=")
        if not is_substitution:
            return self._variable(name.shown)
        old, new = (old, new) if "%" in old else (f"%{old}", f"%{new}")
        return self._computed(_patsubst, [Value(old), Value(new), self._variable(variable)])

    def _function(self, name: str, written: Value) -> Value:
        if name in FUNCTIONS and len(arguments := _split(written, FUNCTIONS[name][0])) == FUNCTIONS[name][0]:
            return self._computed(FUNCTIONS[name][1], [self.expand(argument) for argument in arguments])
        if name == "strip":
            return self.expand(written).strip()
        if name == "call":
            macro, *arguments = (self.expand(argument) for argument in _split(written, 10))
            outer, self._arguments = self._arguments, arguments
            try:
                return self[macro.shown.strip()]
            finally:
                self._arguments = outer
        if name == "if":
            test, *branches = _split(written, 3)
            if (decided := self.expand(test)).known:
                return self.expand(Value(*(branches[:1] if decided.strip() else branches[1:])))
        reason = f"only the build can tell what $({name} …) gives; give the variable under `variables`"
        return Value.unknown(reason, self.place, self.expand(written))

    def _computed(self, function: Callable[..., str], arguments: list[Value]) -> Value:
        self.budget.spend((len(arguments[-1]) + 1) * (1 + sum(map(len, arguments[:-1]))))
        try:
            return Value.computed(function, *arguments)
        except ValueError:
            return Value.unknown("a word's number is no number", self.place, *arguments)


def _body(start: Span, lines: Iterator[tuple[Span, Value]]) -> Span:
    """Takes the lines up to the matching `endef`."""
    depth = 1
    for statement, line in lines:
        if directive := not statement.text.startswith("\t") and DIRECTIVE.match(line.shown):
            depth += {"define": 1, "endef": -1}.get(directive[1], 0)
        if not depth:
            return Span(start.file, start.end, statement.start)
    raise start.error("this define has no endef")


def _closing(text: str, start: int) -> int | None:
    """make counts only the brackets of the kind that opens the reference."""
    depth, steps = 0, {text[start]: 1, CLOSERS[text[start]]: -1}
    for match in BRACKET.finditer(text, start):
        if not (depth := depth + steps.get(match[0], 0)):
            return match.start()
    return None


def _split(written: Value, most: int) -> list[Value]:
    """At the commas outside brackets. The last argument takes any further ones."""
    arguments, start, depth = list[Value](), 0, 0
    for match in BRACKET.finditer(written.shown):
        depth += (match[0] in "({") - (match[0] in ")}")
        if match[0] == "," and not depth and len(arguments) < most - 1:
            arguments.append(written[start : match.start()])
            start = match.end()
    return [*arguments, written[start:]]
