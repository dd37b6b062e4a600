"""A spec as rpm's parser meets it: lines joined where they continue, each with the conditions that guard it."""

import re
from collections.abc import Iterator
from itertools import pairwise

from msgspec import Struct

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.recipes.rpm.expression import evaluate
from patchbot.recipes.rpm.macros import Macros
from patchbot.recipes.rpm.syntax import line_end
from patchbot.recipes.rpm.unknown import is_known
from patchbot.recipes.text import Text

MAX_LINES = 100_000
MAX_NESTING = 64
CONDITIONAL = lazy.regex(r"\s*%(?:(if|elif)(n?arch|n?os)?(?=[\s(!%])|(else|endif)\b)")
INNER_CONDITIONAL = lazy.regex(r"(?<=\n)([ \t]*%(?:if|elif|else|endif)(?:.*\\\r?\n)*.*\n?)")
DEFINES = lazy.regex(r"[ \t]*%(define|global|\{lua:)")
INLINE = lazy.regex(r"%\{(?P<flags>!\?|\?!|\?)(?P<name>\w+):\s*(?P<body>(?:(?i:patch)[ \t]*\d*[ \t]*:|%patch).*)\}")


class Guard(Struct, frozen=True):
    """A branch that only some builds take."""

    start: int
    """The line of the `%if` that it belongs to."""
    line: int


class LogicalLine(Struct, frozen=True):
    line: int
    start: int
    end: int
    """Just past the ending of its last line."""
    text: str
    """Unexpanded, without the space around it or an inline condition."""
    at: int
    """Where `text` starts."""
    active: bool
    """False where no build reads it, with its options at their defaults."""
    guards: tuple[Guard, ...]

    def excludes(self, other: "LogicalLine") -> bool:
        """Whether the two stand in different branches of one conditional."""
        return any(a.start == b.start and a != b for a in self.guards for b in other.guards)


class _Conditional(Struct, frozen=True):
    guard: Guard
    taken: bool | None
    so_far: bool | None = False
    """Whether this branch or an earlier one is taken."""


def statements(text: Text, macros: Macros) -> Iterator[LogicalLine]:
    """Lazily, since each condition depends on what the caller has made of the statements before it."""
    branches: list[_Conditional] = []
    line = 1
    for start, end in _spans(text.content):
        if line > MAX_LINES:
            raise UsageError(f"line {line}: the spec is longer than the limit of {MAX_LINES:,} lines")
        raw = text.content[start:end]
        macros.line = line
        if directive := CONDITIONAL.match(raw):
            _follow(branches, directive, macros)
        else:
            body, at, here = raw.strip(), end - len(raw.lstrip()), branches
            if inline := INLINE.fullmatch(body):
                has = macros.has(inline["name"])
                here = [
                    *branches,
                    _Conditional(Guard(line, line), has if has is None else has == (inline["flags"] == "?")),
                ]
                body, at = inline["body"], at + inline.start("body")
            guards = tuple(branch.guard for branch in here if branch.taken is None)
            with macros.in_doubt(bool(guards)):
                yield LogicalLine(line, start, end, body, at, all(branch.taken is not False for branch in here), guards)
        line += raw.count("\n")
    if branches:
        raise UsageError(f"line {branches[-1].guard.start}: this %if is never closed")


def _spans(content: str) -> Iterator[tuple[int, int]]:
    """A conditional may stand among the continued lines of a command, though not of a definition."""
    start = 0
    while start < len(content):
        end = min(line_end(content, start) + 1, len(content))
        inner = () if DEFINES.match(content, start) else INNER_CONDITIONAL.finditer(content, start, end)
        cuts = {start, end, *(position for match in inner for position in match.span(1))}
        yield from pairwise(sorted(cuts))
        start = end


def _follow(branches: list[_Conditional], directive: re.Match[str], macros: Macros) -> None:
    word, line = directive[1] or directive[3], macros.line
    earlier: bool | None
    if word == "if":
        if len(branches) >= MAX_NESTING:
            raise UsageError(f"line {line}: conditionals nest deeper than the limit of {MAX_NESTING}")
        start, earlier = line, False
    elif not branches:
        raise UsageError(f"line {line}: %{word} has no %if")
    else:
        last = branches.pop()
        start, earlier = last.guard.start, last.so_far
        if word == "endif":
            return
    skipped = earlier or any(branch.taken is False for branch in branches)
    holds = False if skipped else True if word == "else" else _holds(directive, macros)
    taken = None if holds and earlier is None else holds
    branches.append(_Conditional(Guard(start, line), taken, earlier if holds is False else holds))


def _holds(directive: re.Match[str], macros: Macros) -> bool | None:
    condition = macros.expand(re.sub(r"\\\r?\n", " ", directive.string[directive.end() :]))
    if not (kind := directive[2]):
        value = evaluate(condition)
        return None if value is None else bool(value)
    target = macros.value("_target_cpu" if kind.endswith("arch") else "_target_os")
    if is_known(target) and target in re.split(r"[\s,]+", condition):
        return not kind.startswith("n")
    return kind.startswith("n") if is_known(target + condition) else None
