"""The little that the engine knows of programming languages."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from patchbot.engine.text import Text

BRACED = {
    ".c",
    ".h",
    ".cc",
    ".cpp",
    ".cxx",
    ".hh",
    ".hpp",
    ".cu",
    ".cuh",
    ".m",
    ".y",
    ".java",
    ".js",
    ".ts",
    ".go",
    ".rs",
}
SCRIPTED = {".py", ".pyx", ".rb"}

STRING = rb""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
TOKEN = re.compile(STRING + rb"|[\w\x80-\xff]+|\+\+|--|&&|\S")
NOT_CODE_IN_BRACED = re.compile(rb"(?s)/\*.*?(?:\*/|\Z)|//[^\n]*|#\s*include[^\n]*|" + STRING)
NOT_CODE_IN_SCRIPTED = re.compile(rb'(?s)""".*?"""|' + rb"'''.*?'''|#[^\n]*|" + STRING)
CONTINUES = (b",", b"(", b"[", b"=", b"&&", b"|", b"+", b"?", b"\\")
CONDITIONAL = re.compile(rb"#\s*(?:(?P<never>if\s+0\b)|(?P<open>if)|(?P<other>el)|endif)")


def is_braced(path: str) -> bool:
    return posixpath.splitext(path)[1] in BRACED


def is_program(path: str) -> bool:
    """In a language where the spaces between tokens mean nothing."""
    return posixpath.splitext(path)[1] in BRACED | SCRIPTED


def spelling(line: bytes, path: str) -> bytes:
    """The line, however it is spaced."""
    return b" ".join(TOKEN.findall(line) if is_program(path) else line.split())


def code_of(content: bytes, path: str) -> bytes:
    """Without comments and strings, on the same lines."""
    pattern = NOT_CODE_IN_BRACED if is_braced(path) else NOT_CODE_IN_SCRIPTED
    return pattern.sub(lambda found: b" " + b"\n" * found[0].count(b"\n"), content)


def statements(lines: Sequence[bytes], path: str) -> Iterator[tuple[int, bytes]]:
    """Spellings with wrapped lines joined and braces set apart, each with the index of its first line."""
    tokens: list[bytes] = []
    first = 0
    for index, line in enumerate(lines):
        first = first if tokens else index
        tokens += TOKEN.findall(line)
        if tokens and (tokens[-1] in CONTINUES or tokens.count(b"(") > tokens.count(b")")) and index - first < 20:
            continue
        statement = b" ".join(token for token in tokens if token != b"\\")
        pieces = re.split(rb"(^\} | \{$)", statement) if is_braced(path) else [statement]
        yield from ((first, piece.strip()) for piece in pieces if piece)
        tokens = []
    if tokens:
        yield first, b" ".join(tokens)


def is_disabled(text: Text, index: int, path: str) -> bool:
    """Whether a line starts inside a block comment or under `#if 0`."""
    above = text.lines[max(index - 500, 0) : index]
    if not is_braced(path):
        return is_program(path) and b"".join(text.lines[:index]).count(b'"""') % 2 == 1
    if not code_of(b"".join(above) + b"code", path).endswith(b"code"):
        return True
    closed, other_branch = 0, False
    for found in filter(None, (CONDITIONAL.match(line.lstrip()) for line in reversed(above))):
        if found["other"]:
            other_branch = other_branch or not closed
        elif not (found["never"] or found["open"]):
            closed += 1
        elif closed:
            closed -= 1
        elif found["never"] and not other_branch:
            return True
        else:
            other_branch = False
    return False
