"""Code in a form that is the same however a formatter has wrapped, spaced or braced it."""

from collections.abc import Iterator, Sequence

from patchbot.engine.language import TOKEN, WORD_OR_STRING, Kind, Language
from patchbot.engine.lines.outline import indent_width
from patchbot.engine.lines.text import FileText

CONTINUES = (b"(", b"=", b"&&", b"|", b"+", b"?", b"\\")
CONTROL = (b"if", b"for", b"while")
MAX_WRAPPED = 20

Statement = tuple[int, list[bytes]]
"""The index of its first line, and its tokens."""


def statements(text: FileText, start: int, end: int, language: Language) -> list[tuple[int, bytes]]:
    """Each with its first line. Where indentation counts, a statement begins with its step from the one before."""
    lines = text.lines[start:end]
    if language.wraps_freely:
        found = list(_unwrapped(lines))
    else:
        found = [(index, WORD_OR_STRING.findall(line)) for index, line in enumerate(lines) if line.strip()]
    if language.kind is Kind.BRACED:
        found = _without_needless_braces([(index, part) for index, tokens in found for part in _parts(tokens)])
    above = text.lines[start - 1] if start else b""
    for index, tokens in found if language.minds_indentation else ():
        line = lines[index]
        tokens.insert(0, b"%d%s" % (indent_width(line) - indent_width(above), b"\t" * line.startswith(b"\t")))
        above = line
    return [(start + index, b" ".join(tokens)) for index, tokens in found]


def _unwrapped(lines: Sequence[bytes]) -> Iterator[Statement]:
    tokens: list[bytes] = []
    first = 0
    for index, line in enumerate(lines):
        first = first if tokens else index
        more = TOKEN.findall(line)
        # Formatters put a comma after the last item when the bracket gets a line of its own.
        tokens = (tokens[:-1] if tokens[-1:] == [b","] and more[:1] in ([b")"], [b"]"]) else tokens) + more
        is_open = tokens and (tokens[-1] in CONTINUES or tokens.count(b"(") > tokens.count(b")"))
        if tokens and not (is_open and index - first < MAX_WRAPPED and index + 1 < len(lines)):
            if statement := [token for token in tokens if token != b"\\"]:
                yield first, statement
            tokens = []


def _parts(tokens: list[bytes]) -> Iterator[list[bytes]]:
    """Braces, conditions and what they govern, each by itself."""
    part: list[bytes] = tokens if tokens[-1] == b"," else []  # A row of a table stays whole.
    depth = 0
    for token in () if part else tokens:
        if token in (b"{", b"}") and part and not depth:
            yield part
            part = []
        part.append(token)
        depth += (token == b"(") - (token == b")")
        if not depth and (
            part in ([b"{"], [b"}"], [b"else"]) or token == b";" or (token == b")" and part[0] in CONTROL)
        ):
            yield part
            part = []
    if part:
        yield part


def _without_needless_braces(found: list[Statement]) -> list[Statement]:
    kept: list[Statement] = []
    for statement in found:
        kept.append(statement)
        if len(kept) >= 4:
            control, opening, body, closing = (tokens for _, tokens in kept[-4:])
            if control[0] in (*CONTROL, b"else") and (opening, body[-1], closing) == ([b"{"], b";", [b"}"]):
                kept[-3:] = [kept[-2]]
    return kept
