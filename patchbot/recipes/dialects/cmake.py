"""CMake scripts: commands, their arguments, and the few commands that compute strings and lists."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from msgspec import Struct

from patchbot import lazy
from patchbot.recipes.core.spans import Span
from patchbot.recipes.core.values import Value, joined
from patchbot.recipes.dialects.branches import Branching, Choices
from patchbot.recipes.text import Text
from patchbot.regexes import MAX_SECONDS, bounded
from patchbot.tree import Tree, inside

TOKEN = lazy.regex(
    r"(?P<comment>#\[(?P<a>=*)\[.*?(?:\](?P=a)\]|\Z)|#[^\n]*)|\[(?P<b>=*)\[.*?(?:\](?P=b)\]|\Z)"
    r'|"(?:[^"\\]|\\.)*+"?|[()]|(?:[^\s()#"\\]|\\.|"[^"\\\n]*+")++',
    re.DOTALL,
)
SPECIAL = lazy.regex(r"\\.|\$(?:ENV|CACHE)?\{|\}", re.DOTALL)
ESCAPES = {"\\n": "\n", "\\t": "\t", "\\r": "\r", "\\\n": ""}
NAME = lazy.regex(r"[A-Za-z_][\w-]*")
SETTERS = ("file", "math", "get_filename_component", "cmake_path", "separate_arguments", "execute_process")
READS_A_LIST = ("LENGTH", "GET", "JOIN", "FIND", "SUBLIST")


class Command(Struct, frozen=True):
    name: str
    """In lower case."""
    span: Span
    tokens: Sequence[Span]
    """The arguments as they are written."""


def commands(text: Text) -> Iterator[Command]:
    tokens: list[Span] = []
    name, depth = Span(text, 0, 0), 0
    for match in TOKEN.finditer(text.content):
        if match["comment"]:
            continue
        token = Span(text, *match.span())
        depth += (match[0] == "(") - (match[0] == ")")
        if depth < 0:
            raise token.error("this parenthesis closes nothing")
        if depth == 0 and match[0] == ")":
            yield Command(name.text.lower(), Span(text, name.start, token.end), tokens[1:])
            tokens = []
        elif depth == 0:
            name = token
        else:
            tokens.append(token)
    if depth:
        raise name.error("this command has no end")


class CMake(Branching):
    """In paths, `/` is the top of the repository."""

    SEPARATOR, ITEM = ";", re.compile("[^;]+")

    def __init__(self, tree: Tree, given: Mapping[str, str], choices: Choices | None = None) -> None:
        super().__init__(tree, given, choices)
        self.commands: list[Command] = []

    def run(self, text: Text) -> Iterator[Command]:
        """Yields each command that is not CMake's way to set a variable, once its arguments can be expanded."""
        definitions = 0
        for command in commands(text):
            self.budget.spend(100 + 20 * len(command.tokens))
            self.commands.append(command)
            self.values["CMAKE_CURRENT_LIST_DIR"] = Value("/", text.path.rpartition("/")[0])
            self.place, name = command.span, command.name
            definitions += (name in ("function", "macro")) - (name in ("endfunction", "endmacro"))
            if definitions:
                continue
            if name in ("if", "elseif", "else", "endif", "foreach", "endforeach", "while", "endwhile"):
                self._branch(command)
            elif name == "include":
                yield from self._include(self.arguments(command)[:1])
            elif name in ("set", "unset", "list", "vcpkg_list", "string") and (words := self.arguments(command)):
                {"set": self._set, "unset": self._set, "string": self._string}.get(name, self._list)(words)
            else:
                yield command
                for token in command.tokens:  # Any of them may name a result.
                    if NAME.fullmatch(token.text) and (name in SETTERS or token.text not in self.values):
                        self.values[token.text] = self.unknown(token.text)

    def arguments(self, command: Command) -> list[Value]:
        """A list stays one argument here. `items` parts it."""
        return [self._argument(token) for token in command.tokens]

    def items(self, *arguments: Value) -> list[Value]:
        return [item for argument in arguments for item in argument.words(self.ITEM)]

    def substitute(self, written: Value) -> Value:
        """References nest, as in `${${PORT}_REF}`."""
        stack: list[list[Value | str]] = [[]]
        position = 0
        for match in SPECIAL.finditer(written.shown):
            stack[-1].append(written[position : match.start()])
            position = match.end()
            if match[0].endswith("{") and match[0][0] == "$":
                stack.append([match[0][1:-1]])
            elif match[0] == "}" and len(stack) > 1:
                name = Value(*stack.pop())
                value = self[name.shown] if name.known else name
                is_alone = len(stack) == 1 and position == len(written) and not any(stack[0])
                stack[-1].append(value if is_alone else self.whole(value))
            else:
                stack[-1].append(ESCAPES.get(match[0], match[0][-1]))
            self.budget.spend(100)
        return Value(*stack[0], written[position:]) if len(stack) == 1 else self.unknown(written.shown[:40])

    def undefined(self, name: str) -> Value:
        return self.unknown(name)

    def _argument(self, token: Span) -> Value:
        if bracket := re.match(r"\[=*\[", token.text):
            return Value(token)[bracket.end() : -bracket.end()]
        written = Value(token)[1:-1] if token.text.startswith('"') else Value(token)
        return self.expand(written) if SPECIAL.search(token.text) else written

    def _branch(self, command: Command) -> None:
        if command.name.startswith("end"):
            self.end_block()
        elif command.name.startswith("else"):
            self.begin_branch(is_else=command.name == "else")
        else:
            words = self.arguments(command)
            shown = [word.shown for word in words]
            if "MATCHES" in shown[1:-1]:
                subject, _, pattern = words[shown.index("MATCHES", 1) - 1 :][:3]
                self._match(pattern, self.values.get(subject.shown, subject))
            self.begin_block(
                command.span, " ".join(each.text for each in command.tokens) if command.name == "if" else None
            )
            if command.name == "foreach" and words:
                self.values[shown[0]] = self.unknown(shown[0])

    def _include(self, names: Sequence[Value]) -> Iterator[Command]:
        for name in (name.shown for name in names if name.known and name.shown.startswith("/")):
            if (path := inside(name[1:])) and path not in self.files and (text := self.open(path)):
                with self.budget:
                    yield from self.run(text)

    def _set(self, words: Sequence[Value]) -> None:
        self.values[words[0].shown] = joined(";", (word for word in words[1:] if word))

    def _list(self, words: Sequence[Value]) -> None:
        action, name = [*(word.shown for word in words), ""][:2]
        old = [self[name]] if name in self else []
        if action in ("SET", "APPEND", "PREPEND"):
            self._set([Value(name), *old * (action == "APPEND"), *words[2:], *old * (action == "PREPEND")])
        elif action == "GET" and len(words) == 4 and re.fullmatch(r"-?\d{1,4}", words[2].shown) and self[name].known:
            items = self.items(self[name])[int(words[2].shown) :]
            self.values[words[3].shown] = items[0] if items else self.unknown(words[3].shown)
        else:
            result = words[-1].shown if action in READS_A_LIST else name
            self.values[result] = self.unknown(result, *old)

    def _string(self, arguments: Sequence[Value]) -> None:
        words = list(map(self.whole, arguments))
        shown = [word.shown for word in words]
        match shown:
            case ["APPEND", name, *_]:
                self.values[name] = Value(self.whole(self.get(name)), *words[2:])
            case ["CONCAT", name, *_]:
                self.values[name] = Value(*words[2:])
            case ["REPLACE", _, new, name, *_]:
                self.budget.spend(len(new) * len(subject := Value(*words[4:])))
                self.values[name] = Value.computed(str.replace, subject, words[1], words[2])
            case ["TOLOWER" | "TOUPPER" as case, _, name]:
                self.values[name] = Value.computed(str.lower if case == "TOLOWER" else str.upper, words[1])
            case ["SUBSTRING", _, start, length, name] if re.fullmatch(r"\d{1,4} (-1|\d{1,4})", f"{start} {length}"):
                rest = words[1][int(start) :]
                self.values[name] = (rest if length == "-1" else rest[: int(length)]) if words[1].known else words[1]
            case ["REGEX", "MATCH", _, name, *_]:
                self.values[name] = self._match(words[2], Value(*words[4:]))
            case ["REGEX", "REPLACE", _, new, name, *_]:
                self.budget.spend(len(new) * len(subject := Value(*words[5:])))
                self.values[name] = Value.computed(_replaced, words[2], words[3], subject)
            case _:
                self.values |= {name: self.unknown(name, *words[1:]) for name in shown[1:] if NAME.fullmatch(name)}

    def _match(self, pattern: Value, subject: Value) -> Value:
        found: Any = None
        if pattern.known and subject.known:
            self.budget.spend(20_000)
            with bounded(pattern.shown) as compiled:
                found = compiled.search(subject.shown, timeout=MAX_SECONDS)
        groups = [*((found[0], *found.groups("")) if found else ()), *[""] * 10]
        for number, group in enumerate(groups[:10]):
            self.values[f"CMAKE_MATCH_{number}"] = Value.computed(partial(_first, group), pattern, subject)
        return self.values["CMAKE_MATCH_0"]


def _first(result: str, *_: str) -> str:
    return result


def _replaced(pattern: str, replacement: str, subject: str) -> str:
    def filled(match: Any) -> str:
        groups = [match[0], *match.groups(""), *[""] * 9]
        return re.sub(r"\\(\d)", lambda reference: groups[int(reference[1])], replacement)

    with bounded(pattern) as compiled:
        return compiled.sub(filled, subject, timeout=MAX_SECONDS)
