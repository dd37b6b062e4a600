"""YAML whose scalars remember where they are written, even when a template has produced it."""

import re
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from itertools import islice

import yaml
from msgspec import Struct

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.recipes.core.budget import Budget
from patchbot.recipes.core.spans import Span
from patchbot.recipes.core.values import Value

SECTION = lazy.regex(r"""^["']?([\w-]+)["']?[ \t]*:.*(?:\n(?![\w"']).*)*+\n?""", re.MULTILINE)
UNPRINTABLE = lazy.regex("[\0-\t\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")
HEADER = lazy.regex(r"[ \t]*(?:- +if:.*|(?P<key>[\w-]+):[ \t]*(?:#.*)?)\r?")
NO_CONTENT = lazy.regex(r"\s*(?:#|\{[%#]|\Z)")


class Node(Struct, frozen=True):
    """One that is missing is false, and has nothing in it."""

    document: Value
    node: yaml.Node | None = None

    def __bool__(self) -> bool:
        return bool(self.node and self.node.value)

    def __getitem__(self, key: str) -> "Node":
        return next(reversed(self.every(key)), Node(self.document))

    def every(self, key: str) -> list["Node"]:
        """A key may be repeated, where each stands under another condition."""
        return [value for name, value in self.pairs() if name == key]

    def pairs(self) -> list[tuple[str, "Node"]]:
        pairs = self.node.value if isinstance(self.node, yaml.MappingNode) else ()
        return [(key.value, Node(self.document, value)) for key, value in pairs if isinstance(key.value, str)]

    def items(self) -> list["Node"]:
        """Anything but a list is a list of itself."""
        if isinstance(self.node, yaml.SequenceNode):
            return [Node(self.document, item) for item in self.node.value]
        return [self] if self else []

    @property
    def written(self) -> Value:
        """With its quotes."""
        return self.document[self.node.start_mark.index : self.node.end_mark.index] if self.node else Value()

    @property
    def scalar(self) -> Value:
        if not isinstance(self.node, yaml.ScalarNode):
            return Value()
        written, text = self.written, self.node.value
        start = written.shown.rfind(text)
        return written[start : start + len(text)] if start >= 0 else Value.computed(lambda _: text, written)


def parse(document: Value, keys: Collection[str], budget: Budget, path: str) -> Node:
    """Only the top-level sections with those keys, and any that holds an anchor."""
    sections = SECTION.finditer(document.shown)
    wanted = Value(*(document.group(each) for each in sections if each[1] in keys or re.search(r"[:-] &\w", each[0])))
    budget.spend(30 * len(wanted))
    try:
        return Node(wanted, _composed(UNPRINTABLE.sub(" ", wanted.shown)))
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        places = wanted[mark.index :].spans if mark else ()
        problem = getattr(error, "problem", None) or "it is nested past the limit"
        raise UsageError(f"{places[0].where if places else path}: this is not valid YAML: {problem}.") from None


@lru_cache(maxsize=8)
def _composed(text: str) -> yaml.Node | None:
    node: yaml.Node | None = yaml.compose(text, yaml.BaseLoader)
    return node


def item_removal(item: Span) -> Span:
    """Its line; or, within `[a, b]`, itself and a comma."""
    lines = item.whole_lines()
    before, after = lines.text[: item.start - lines.start], lines.text[item.end - lines.start :]
    if comma := re.match(r"[ \t]*,[ \t]*", after):
        return Span(item.file, item.start, item.end + comma.end())
    if after.lstrip().startswith("]") or re.search(r"(?:then|- +\w+):\s*$", before):
        return Span(item.file, lines.start + len(before.rstrip(", \t")), item.end)
    return lines


def emptied(removed: Collection[Span]) -> Mapping[Span, str]:
    """The edits that tidy up after those lines of a list: a key or an `if` item goes with the last thing in it.

    It goes by indentation, as a template's text is no YAML yet.
    """
    edits = {span: " []" if span.file.content.endswith("then:", 0, span.start) else "" for span in removed}
    for text in {span.file for span in removed}:
        lines = [Span.of_line(text, line) for line in text.lines() if not NO_CONTENT.match(line.text)]
        touched = (span for span, new in edits.items() if new or span == span.whole_lines())
        empty = {line for span in touched for line in lines if line.overlaps(span)}
        for index in reversed(range(len(lines))):
            line, header = lines[index], HEADER.fullmatch(lines[index].text.rstrip("\n"))
            below = list(_nested(line, islice(lines, index + 1, None))) if header else []
            if header and below and empty.issuperset(below):
                empty.add(line)
                if header["key"] == "then":  # It must stay while there is an `else`.
                    edits[line.part(header.end("key"), header.end("key") + 1)] = ": []"
                else:
                    edits |= dict.fromkeys([line, *below], "")
    return edits


def _nested(header: Span, following: Iterator[Span]) -> Iterator[Span]:
    """A list may stand as far in as its key."""

    def depth(line: Span) -> int:
        return 2 * (len(line.text) - len(rest := line.text.lstrip())) + rest.startswith("-")

    for line in following:
        if depth(line) <= depth(header):
            return
        yield line
