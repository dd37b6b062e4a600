"""POSIX shell, as far as a recipe sets variables in it. Functions are kept as their commands, and never called."""

import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase, translate
from functools import partial

from patchbot import lazy
from patchbot.recipes.core.spans import Span
from patchbot.recipes.core.values import WORD, Value
from patchbot.recipes.dialects.branches import Branching, Choices
from patchbot.recipes.text import Text
from patchbot.tree import Tree

Command = Sequence[Span]
"""Its words. An operator or a reserved word is a command of its own."""

BETWEEN = lazy.regex(r"(?:[ \t\r]|\\\r?\n|#[^\n]*)*+")
OPERATOR = lazy.regex(r";;|&&|\|\||\([ \t]*\)|[\n;&|()]")
HERE_DOCUMENT = lazy.regex(r"""<<-?[ \t]*["'\\]?([A-Za-z_][\w.-]*)["']?""")
PLAIN = {
    "": lazy.regex(r"""(?:[^\s;&|()'"`$\\<]|(?<=[<>])&|<(?!<)|\\.|'[^']*+')*+""", re.DOTALL),
    '"': lazy.regex(r'(?:[^"`$\\]|\\.)*+', re.DOTALL),
    "`": lazy.regex(r"(?:[^`\\]|\\.)*+", re.DOTALL),
    "}": lazy.regex(r'(?:[^}"`$\\]|\\.)*+', re.DOTALL),
    ")": lazy.regex(r"""(?:[^()'"`$\\#]|(?<=\S)#|#[^\n]*|\\.|'[^']*+')*+""", re.DOTALL),
}
"""By what will close it, a run of text in which nothing opens."""
OPENING = lazy.regex(r'\$[{(]|["`(]')
CLOSING = {"${": "}", "$(": ")", "(": ")", '"': '"', "`": "`"}
SPECIAL = lazy.regex(r"""\\(?:\r\n|.)|\$[{(]|\$(?:[A-Za-z_]\w*|[\d@*#?])|["'`]""", re.DOTALL)
PARAMETER = lazy.regex(r"([A-Za-z_]\w*)(%%?|##?|//?|:?[-=+]|:|\Z)(.*)", re.DOTALL)
ASSIGNMENT = lazy.regex(r"([A-Za-z_]\w*)(\+?)=")
RESERVED = ("if", "then", "elif", "else", "fi", "while", "until", "do", "done", "esac", "{", "}", "!")
ENDS = {"if": ("elif", "else", "fi"), "{": ("}",), **dict.fromkeys(("for", "while", "until"), ("done",))}
MAX_MATCHED = 500


class Shell(Branching):
    SEPARATOR, ITEM = " ", WORD

    def __init__(self, tree: Tree, given: Mapping[str, str], choices: Choices | None = None) -> None:
        super().__init__(tree, given, choices)
        self.functions: dict[str, list[Command]] = {}
        self.unread: list[Span] = []
        """The commands that run other code, which may set anything."""

    def read(self, text: Text) -> None:
        self._run(self._commands(text))

    def _run(self, commands: Iterator[Command], until: Sequence[str] = ()) -> str:
        """Returns which of `until` ended it."""
        last, is_guarded = "", False
        for command in commands:
            self.place, first = command[0], command[0].text
            if first in until:
                return first
            if first in ("&&", "||", "\n"):
                is_guarded = is_guarded or first != "\n"
                continue
            if is_guarded:
                self.begin_block(command[0], _condition(command))
            with self.budget:
                if first[0] == "(" and len(first) > 1:
                    self.functions[last] = list(_body(commands))
                elif first == "case":
                    self._case(command, commands)
                elif first in ENDS:
                    self._block(command, commands)
                elif first in (".", "source", "eval") or (first in self.functions and command[1:]):
                    self.unread.append(command[0])
                else:
                    self._assign(command)
            if is_guarded:
                self.end_block()
            last, is_guarded = first, False
        if until and self.place:
            raise self.place.error(f"`{until[-1]}` is missing")
        return ""

    def _block(self, head: Command, commands: Iterator[Command]) -> None:
        self.begin_block(head[0], _condition(head) if head[0].text == "if" else None)
        if head[0].text == "for" and head[1:]:
            self.values[head[1].text] = self.unknown(head[1].text)
        while (end := self._run(commands, ENDS[head[0].text])) in ("elif", "else"):
            self.begin_branch(is_else=end == "else")
        self.end_block()

    def _case(self, head: Command, commands: Iterator[Command]) -> None:
        """It is decided where its word is known, as in `case $pkgver in`."""
        word, patterns = self.whole(self.expand(head[1])) if head[1:] else Value(), list(head[3:])
        taken, is_decided = None, word.known and len(word) < MAX_MATCHED
        before, is_first = dict(self.values), True
        self.begin_block(head[0], None if is_decided else _condition(head))
        for command in commands:
            if command[0].text == ")":
                if not is_first:
                    self.begin_branch(is_else=any(pattern.text == "*" for pattern in patterns))
                forms, is_first = [self.expand(pattern) for pattern in patterns], False
                is_decided = is_decided and all(form.known for form in forms)
                end, patterns = self._run(commands, (";;", "esac")), []
                if is_decided and taken is None and any(fnmatchcase(word.shown, form.shown) for form in forms):
                    taken = self.values
                if end == "esac":
                    break
            elif command[0].text == "esac":
                break
            elif not OPERATOR.match(command[0].text):
                patterns += command
        self.end_block()
        self.values = (taken or before) if is_decided else self.values

    def undefined(self, name: str) -> Value:
        return self.unknown(name)

    def substitute(self, written: Value) -> Value:
        """Takes the quotes away too."""
        text, parts, position, is_quoted = written.shown, list[Value | str](), 0, False
        while match := SPECIAL.search(text, position):
            self.budget.spend(100)
            parts.append(written[position : match.start()])
            found, position = match[0], match.end()
            if found == '"':
                is_quoted = not is_quoted
            elif found == "'" and not is_quoted:
                position = text.find("'", position) + 1 or len(text)
                parts.append(written[match.end() : position - 1])
            elif found[0] in "\\'":
                is_kept = found == "'" or (is_quoted and found[1] not in '$`"\\')
                parts.append("" if found[-1] == "\n" else written.group(match)[0 if is_kept else 1 :])
            else:
                if found in CLOSING:
                    position = self._end(text, position, CLOSING[found])
                if found in ("$(", "`"):
                    value = Value.unknown("only the build can tell what this command prints", self.place)
                else:
                    value = self._parameter(written[match.end() : position - 1]) if found == "${" else self[found[1:]]
                around = text[: match.start()].rstrip('"')[-1:] + text[position:].lstrip('"')[:1]
                self.budget.spend(len(text) // 100)
                parts.append(self.whole(value) if around.strip() else value)
        return Value(*parts, written[position:])

    def _parameter(self, inner: Value) -> Value:
        if not (match := PARAMETER.fullmatch(inner.shown)):
            return self.unknown(inner.shown[:40])
        name, operator, rest = match[1], match[2], inner.group(match, 3)
        if not operator:
            return self[name]
        if operator[-1] in "-=+":
            is_set = name in self and (operator[0] != ":" or bool(self[name]))
            return self.expand(rest) if is_set == (operator[-1] == "+") else self.get(name)
        value = self.whole(self[name])
        if len(value) > MAX_MATCHED or len(rest) > MAX_MATCHED:
            return self.unknown(name, value)
        self.budget.spend(len(value) ** 2 + 1000)
        if operator == ":":
            if not (value.known and (numbers := re.fullmatch(r" ?(-?\d*)(?::(-?\d+))?", self.expand(rest).shown))):
                return self.unknown(name, value)
            start, length = int(numbers[1].rstrip("-") or 0), numbers[2] and int(numbers[2])
            return Value.computed(lambda text: text[start:][:length], value)
        if operator[0] != "/":
            return Value.computed(partial(_trimmed, operator), value, self.expand(rest))
        slash = re.search(r"(?<!\\)/|\Z", rest.shown)
        old, new = (rest[: slash.start()], rest[slash.end() :]) if slash else (rest, Value())
        self.budget.spend(len(value) * len(new := self.expand(new)))
        return Value.computed(partial(_replaced, operator), value, self.expand(old), new)

    def _assign(self, command: Command) -> None:
        words = command[command[0].text in ("export", "readonly") :]
        found = [ASSIGNMENT.match(word.text) for word in words]
        for word, match in zip(words, found, strict=True) if all(found) else ():
            assert match
            value = self.expand(word.part(match.end(), len(word.text)))
            self.values[match[1]] = Value(self.get(match[1]), value) if match[2] else value

    def _commands(self, text: Text) -> Iterator[Command]:
        content, position = text.content, 0
        words: list[Span] = []
        documents: list[str] = []
        while (position := _past(BETWEEN, content, position)) < len(content):
            self.budget.spend(50)
            self.place = Span(text, position, position)
            if document := HERE_DOCUMENT.match(content, position):
                documents.append(document[1])
                position = document.end()
                continue
            operator = OPERATOR.match(content, position)
            word = Span(text, position, operator.end() if operator else self._end(content, position, ""))
            position = max(word.end, position + 1)
            if operator or (not words and word.text in RESERVED):
                yield from filter(None, (words, [word]))
                words = []
            elif word.text:
                words.append(word)
            while word.text == "\n" and documents:
                end = re.compile(rf"^\t*{re.escape(documents.pop(0))}\r?$|\Z", re.MULTILINE).search(content, position)
                position = end.end() if end else position
        yield from filter(None, [words])

    def _end(self, text: str, position: int, closing: str) -> int:
        """Just past `closing`; or, without one, the end of the word."""
        while True:
            position = _past(PLAIN[closing], text, position)
            if closing and text.startswith(closing, position):
                return position + 1
            if (opening := OPENING.match(text, position)) and (closing or opening[0] != "("):
                with self.budget:
                    position = self._end(text, opening.end(), CLOSING[opening[0]])
            elif text.startswith("$", position):
                position += 1
            elif self.place and (closing or text.startswith("'", position)):
                raise self.place.error("a quote or bracket is not closed")
            else:
                return position


def _condition(command: Command) -> str:
    """Two tests that read alike may differ in their branches, so each is known by its place."""
    return str(command[0].start)


def _past(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def _body(commands: Iterator[Command]) -> Iterator[Command]:
    """In braces, or in parentheses for a subshell."""
    pair, depth = "", 0
    for command in commands:
        first = command[0].text
        pair = pair or {"{": "{}", "(": "()"}.get(first, "")
        depth += (first == pair[:1]) - (first == pair[1:])
        if pair and not depth:
            return
        yield command


def _trimmed(operator: str, text: str, pattern: str) -> str:
    lengths = sorted(range(len(text) + 1), reverse=len(operator) == 2)
    cuts = (
        (text[:n], text[n:]) if operator[0] == "#" else (text[len(text) - n :], text[: len(text) - n]) for n in lengths
    )
    return next((rest for cut, rest in cuts if fnmatchcase(cut, pattern.replace("[^", "[!"))), text)


def _replaced(operator: str, text: str, pattern: str, new: str) -> str:
    """Each time the longest match. `#` or `%` in front ties it to the start or the end."""
    anchor = pattern[:1] if operator == "/" and pattern[:1] in "#%" else ""
    matches = re.compile(translate(pattern[len(anchor) :].replace("[^", "[!"))).match
    result, start = "", 0
    while start < len(text):
        ends = [len(text)] if anchor == "%" else range(len(text), start, -1)
        end = next((end for end in ends if matches(text[start:end])), None)
        result, start = (result + new, end) if end else (result + text[start], start + 1)
        if anchor == "#" or (end and operator == "/"):
            break
    return result + text[start:]
