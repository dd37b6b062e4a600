"""Places in a recipe's files."""

import re

from msgspec import Struct

from patchbot.errors import UsageError
from patchbot.recipes.text import Text, TextLine

REST_IS_EMPTY = re.compile(r"[ \t]*(?:\\|#.*)?\r?(?:\n|\Z)")


class Span(Struct, frozen=True):
    file: Text
    start: int
    end: int

    @classmethod
    def of_line(cls, file: Text, line: TextLine) -> "Span":
        """With its ending."""
        return cls(file, line.start, line.end)

    @property
    def text(self) -> str:
        return self.file.content[self.start : self.end]

    @property
    def where(self) -> str:
        return f"{self.file.path}, line {self.file.line_number(self.start)}"

    def error(self, reason: str) -> UsageError:
        return UsageError(f"{self.where}: {reason}.")

    def part(self, start: int, end: int) -> "Span":
        """Counted from this span's start, as the positions of a match in its `text` are."""
        return Span(self.file, self.start + start, self.start + end)

    def overlaps(self, other: "Span") -> bool:
        return self.file.path == other.file.path and self.start < other.end and other.start < self.end

    def whole_lines(self) -> "Span":
        content = self.file.content
        end = content.find("\n", max(self.end - 1, self.start)) + 1 or len(content)
        return Span(self.file, content.rfind("\n", 0, self.start) + 1, end)

    def paragraph(self) -> "Span":
        """Of whole lines. Between two empty lines, they take the second along."""
        content, newline = self.file.content, self.file.newline
        stands_alone = content.endswith(newline * 2, 0, self.start) and content.startswith(newline, self.end)
        return Span(self.file, self.start, self.end + len(newline) * stands_alone)

    def list_item(self) -> "Span":
        """What to remove so that this word leaves a list whose items are parted by white space.

        That is its line, with any comment there, if it stands alone. After a backslash it is the line break before it.
        """
        content, lines = self.file.content, self.whole_lines()
        before = content[lines.start : self.start]
        if before.strip(" \t"):
            if before[-1] in " \t":
                return Span(self.file, lines.start + len(before.rstrip(" \t")), self.end)
        elif content.endswith(("\\\n", "\\\r\n"), 0, lines.start):
            return Span(self.file, len(content[: content.rindex("\\", 0, lines.start)].rstrip(" \t")), self.end)
        elif REST_IS_EMPTY.match(content, self.end):
            return lines
        rest = content[self.end : lines.end]
        return Span(self.file, self.start, lines.end - len(rest.lstrip(" \t")))
