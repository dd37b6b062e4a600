"""A position in the lines of a patch that is being read."""

import re

from patchbot.diff.model import split_lines
from patchbot.errors import BadPatchError


class Cursor:
    def __init__(self, content: bytes) -> None:
        self.lines = split_lines(content)
        self.index = 0

    def peek(self, ahead: int = 0) -> bytes:
        """Empty past the end."""
        index = self.index + ahead
        return self.lines[index] if index < len(self.lines) else b""

    def take(self) -> bytes:
        line = self.peek()
        self.index += bool(line)
        return line

    def take_matching(self, pattern: re.Pattern[bytes]) -> re.Match[bytes] | None:
        if found := pattern.match(self.peek()):
            self.take()
        return found

    def take_text(self, text: bytes) -> bytes:
        """Steps over a hunk's line, and the note after it that the file has no final newline."""
        self.index += 1
        if self.index >= len(self.lines) or self.lines[self.index][:1] != b"\\":
            return text
        self.take()
        return text.removesuffix(b"\n")

    def since(self, index: int) -> bytes:
        return b"".join(self.lines[index : self.index])

    def error(self, problem: str) -> BadPatchError:
        return BadPatchError(f"line {min(self.index + 1, len(self.lines))} {problem}")
