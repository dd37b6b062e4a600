"""Edits of an easyconfig's expressions that keep its layout."""

import ast
import re
from itertools import accumulate

from patchbot import lazy
from patchbot.recipes.easybuild.terms import Term
from patchbot.recipes.text import Replacement, Text

PYTHON_LINE = lazy.regex(r"[^\r\n]*(?:\r\n?|\n)?")
COMMA = lazy.regex(r"\s*,[ \t]*")
LINE_END = lazy.regex(r"[ \t]*,?[ \t]*(#.*)?\s*")
MAX_LINE_LENGTH = 120


class SyntaxEdits:
    def __init__(self, text: Text, syntax: ast.Module) -> None:
        self._content, self._lines = text.content, ["", *PYTHON_LINE.findall(text.content)]
        self._starts = [0, *accumulate(map(len, self._lines))]
        self._lists = {item: node for node in ast.walk(syntax) if isinstance(node, ast.List) for item in node.elts}

    def is_literal(self, node: ast.expr) -> bool:
        return isinstance(node, ast.Constant) and node.end_lineno is not None

    def literal(self, node: ast.expr, value: str) -> Replacement:
        """In the quotes that are there."""
        source = repr(value)
        if self._content[self._span(node)[0]] == '"' and not {'"', "'"} & set(value):
            source = f'"{source[1:-1]}"'
        return Replacement(*self._span(node), source)

    def pair(self, node: ast.expr, key: str, value: str) -> Replacement:
        """A dictionary of one key, on two lines where EasyBuild's style check wants that."""
        one_line = f"{{{key!r}: {value!r}}}"
        fits = node.col_offset + len(one_line) + len(",") <= MAX_LINE_LENGTH
        return Replacement(*self._span(node), one_line if fits else f"{{{key!r}:\n {' ' * node.col_offset}{value!r}}}")

    def field_before(self, key: ast.expr, name: str, value: str | list[str]) -> Replacement:
        start = self._span(key)[0]
        indent = self._content[self._starts[key.lineno] : start]
        return Replacement(start, start, f"{name!r}: {value!r}," + (f"\n{indent}" if indent.isspace() else " "))

    def removal(self, item: Term, name: str) -> Replacement:
        """Takes an item out of its list, with the comment that belongs to it alone."""
        node = item.node
        if node not in self._lists:
            raise item.error(f"the entry for {name} is computed, so it cannot be removed")
        start, end = self._span(node)
        if not self._stands_alone(node):
            comma = COMMA.match(self._content, end)
            before = self._content[self._starts[node.lineno] : start]
            kept = before.rstrip(" ").removesuffix(",") if before.strip() else before
            return Replacement(start, comma.end()) if comma else Replacement(start - len(before) + len(kept), end)
        first, after = self._comment_start(node), (node.end_lineno or 0) + 1
        next_line = self._lines[after].strip()
        heads_a_group = node is not self._lists[node].elts[-1] and next_line and "#" not in next_line
        if heads_a_group and name not in "".join(self._lines[first : node.lineno]):
            first = node.lineno
        return Replacement(self._starts[first], self._starts[after])

    def renaming_in_comments(self, node: ast.expr, old: str, new: str) -> list[Replacement]:
        """A bare checksum is customarily labelled with its file's name, above or beside it."""
        above = self._starts[self._comment_start(node)], self._starts[node.lineno]
        beside = self._span(node)[1], self._starts[(node.end_lineno or 0) + 1]
        mention = re.compile(rf"(?<=[#\s]){re.escape(old)}(?!\S)")
        matches = [match for span in (above, beside) for match in mention.finditer(self._content, *span)]
        return [Replacement(*match.span(), new) for match in matches if self._stands_alone(node)]

    def _stands_alone(self, node: ast.expr) -> bool:
        start, end = self._span(node)
        rest = LINE_END.fullmatch(self._content, end, self._starts[(node.end_lineno or 0) + 1])
        return bool(rest) and not self._content[self._starts[node.lineno] : start].strip()

    def _comment_start(self, node: ast.expr) -> int:
        line = node.lineno
        while self._lines[line - 1].lstrip().startswith("#"):
            line -= 1
        return line

    def _span(self, node: ast.expr) -> tuple[int, int]:
        return self._position(node.lineno, node.col_offset), self._position(node.end_lineno, node.end_col_offset)

    def _position(self, line: int | None, column: int | None) -> int:
        """Python counts columns in bytes."""
        return self._starts[line or 0] + len(self._lines[line or 0].encode(errors="replace")[:column].decode())
