"""The assignments in a package's Makefile and in what it includes. No condition is decided and nothing is run."""

import re
from collections.abc import Iterator

from msgspec import Struct

from patchbot.errors import UsageError
from patchbot.recipes.text import Text

MAX_SIZE = 2**20
MAX_NESTING = 50
LOGICAL_LINE = re.compile(r"(?:[^\\\n]|\\\r?\n|\\.?)*+\n?")
CONTINUATION = re.compile(r"\\\r?\n[ \t]*")
COMMENT = re.compile(r"(?<![\\\[])#.*", re.DOTALL)
DIRECTIVE = re.compile(r"\.\s*(-?[a-z]+)\b\s*(.*)")
ASSIGNMENT = re.compile(r" *((?:[^\s=:$]|\$\{[^{}]*\})+?)\s*([+?:!]?=)\s*(.*)", re.DOTALL)
INCLUSION_GUARD = re.compile(r"!\s*defined\(\w+_(MK|COMMON)\)")


class Statement(Struct, frozen=True):
    """An assignment, or with the operator `include`, an inclusion."""

    name: str
    operator: str
    value: str
    text: Text
    start: int
    end: int
    conditional: bool
    """Under `.if` or `.for`."""

    @property
    def source(self) -> str:
        """As it is written, from `start` on, less its comment."""
        return COMMENT.sub("", self.text.content[self.start : self.end])

    def error(self, reason: str) -> UsageError:
        return UsageError(f"{self.text.path}, line {self.text.line_number(self.start)}: {reason}.")


def statements(text: Text, *, conditional: bool = False) -> Iterator[Statement]:
    if len(text.content) > MAX_SIZE:
        raise UsageError(f"{text.path} is larger than the limit of {MAX_SIZE >> 20} MiB.")
    blocks: list[bool] = []  # Whether each open `.if` or `.for` makes what it holds conditional.
    for match in LOGICAL_LINE.finditer(text.content):
        line = COMMENT.sub("", CONTINUATION.sub(" ", match[0])).rstrip().replace("\\#", "#")
        place = text, match.start(), match.end(), conditional or any(blocks)
        if len(blocks) > MAX_NESTING:
            raise Statement("", "", "", *place).error(f"conditions are nested deeper than the limit of {MAX_NESTING}")
        if directive := DIRECTIVE.fullmatch(line):
            keyword, rest = directive.groups()
            if keyword.startswith("if") or keyword == "for":
                blocks.append(not INCLUSION_GUARD.fullmatch(rest))
            elif keyword.startswith("el") and blocks:
                blocks[-1] = True
            elif keyword in ("endif", "endfor") and blocks:
                blocks.pop()
            elif keyword.endswith("include") and rest.startswith('"'):
                yield Statement(keyword, "include", rest.strip('"'), *place)
            elif keyword == "undef":
                yield Statement(rest, "undef", "", *place)
        elif assignment := ASSIGNMENT.fullmatch(line):
            yield Statement(assignment[1], assignment[2], assignment[3], *place)
