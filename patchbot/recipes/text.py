"""A recipe held as text, so that spans of it can be replaced and every other byte kept."""

import re
from collections.abc import Iterable

from msgspec import Struct

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.tree import Tree, follow_links

BOM = "\ufeff"
MAX_RECIPE_SIZE = 16 * 2**20
MAX_LINES = 500_000
LINE = lazy.regex(r"[^\n]*\n|[^\n]+")


class Replacement(Struct, frozen=True, order=True):
    """Puts `new` in place of `content[start:end]`. Each line break in `new` becomes the file's own."""

    start: int
    end: int
    new: str = ""


class TextLine(Struct, frozen=True):
    number: int
    start: int
    end: int
    """Just past the line's ending."""
    text: str
    """Without its ending."""

    def removal(self) -> Replacement:
        return Replacement(self.start, self.end)


class Text(Struct, frozen=True):
    path: str
    content: str
    """Without the byte order mark. Line endings are as saved, and bytes that are not UTF-8 are lone surrogates."""
    bom: str = ""

    @property
    def newline(self) -> str:
        first, found, _ = self.content.partition("\n")
        return "\r\n" if found and first.endswith("\r") else "\n"

    def lines(self) -> list[TextLine]:
        return [
            TextLine(number, match.start(), match.end(), match[0].removesuffix("\n").removesuffix("\r"))
            for number, match in enumerate(LINE.finditer(self.content), 1)
        ]

    def line_number(self, position: int) -> int:
        return self.content.count("\n", 0, position) + 1

    def replace(self, replacements: Iterable[Replacement] = ()) -> bytes:
        """The file's bytes after the replacements, which must not overlap. Insertions at one place keep their order."""
        pieces, position, newline = [self.bom], 0, self.newline
        for replacement in sorted(replacements, key=lambda span: (span.start, span.end)):
            if replacement.start < position:
                raise ValueError(f"{self.path}: edits overlap on line {self.line_number(replacement.start)}")
            pieces += self.content[position : replacement.start], re.sub(r"\r?\n", newline, replacement.new)
            position = replacement.end
        return "".join([*pieces, self.content[position:]]).encode(errors="surrogateescape")


def as_text(path: str, content: bytes) -> Text:
    if len(content) > MAX_RECIPE_SIZE or content.count(b"\n") > MAX_LINES:
        raise UsageError(f"{path} is larger than the limit of {MAX_RECIPE_SIZE >> 20} MiB or {MAX_LINES:,} lines")
    if b"\r" in content.strip() and b"\n" not in content.strip():
        raise UsageError(f"{path}, line 1: save it as UTF-8, with LF or CRLF line endings")
    text = content.decode(errors="surrogateescape")
    return Text(path, text.removeprefix(BOM), BOM if text.startswith(BOM) else "")


def read_text(tree: Tree, path: str) -> Text | None:
    """None where there is no such file. The text's `path` has its symlinks resolved, so edits go to the real file."""
    real = follow_links(tree, path)
    file = tree.read([real]).get(real)
    return as_text(real, file.content) if file else None
