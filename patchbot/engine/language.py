"""The little that the engine knows of programming languages."""

import re
from collections.abc import Iterable

from patchbot.engine.lines.text import FileText

HEADERS = (".h", ".hh", ".hpp", ".cuh")
C_FAMILY = (".c", ".cc", ".cpp", ".cxx", ".cu", *HEADERS)
BRACED = (*C_FAMILY, ".m", ".y", ".java", ".js", ".ts", ".go", ".rs")
SCRIPTED = (".py", ".pyx", ".rb")

STRING = rb""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
TOKEN = re.compile(STRING + rb"|[\w\x80-\xff]+|\+\+|--|&&|\S")
NOT_CODE_IN_BRACED = re.compile(rb"(?s)/\*.*?(?:\*/|\Z)|//[^\n]*|#\s*include[^\n]*|" + STRING)
NOT_CODE_IN_SCRIPTED = re.compile(rb'(?s)""".*?"""|' + rb"'''.*?'''|#[^\n]*|" + STRING)
WORD_OR_STRING = re.compile(rb"(?:%s|\S)+" % STRING)
CONDITIONAL = re.compile(rb"#\s*(?:(?P<never>if\s+0\b)|(?P<open>if)|(?P<other>el)|(?P<close>endif))")
INNERMOST_BRACKETS = re.compile(rb"\([^()]*\)")
BRACELESS = re.compile(rb"(?:^|[\n;{}])[ \t]*(?:else|(?:else\s+)?(?:if|for|while)\s*\0)\Z")
"""A NUL stands for the brackets and what they hold."""
MAX_CONDITION_LINES = 8
PLAIN_STATEMENT = re.compile(rb"(?!(?:if|else|for|while|do)\b)[^;{}#]+;")
WORDS_ONLY = bytes(
    byte if bytes([byte]).isalnum() or byte > 127 or byte == ord("_") else ord(" ") for byte in range(256)
)
NAME = re.compile(rb"\b[A-Za-z_]\w*")
KEYWORDS = frozenset(
    NAME.findall(
        b"""and as assert await bool break case char class const continue def default define defined del do double elif
        else endif enum except extern false finally float for from goto if ifdef ifndef import in inline int is lambda
        let long new not or pass raise return self short signed sizeof static struct switch throw true try typedef
        undef union unsigned void volatile while with yield False None NULL True"""
    )
)
# A NUL stands for the name.
DECLARATION = re.compile(
    rb"(?m)(?:#\s*define|\b(?:class|fn|func|function|let|mut|var))\s+\0|\b(?:struct|union|enum)\s+\0\s*(?:\{|$)"
    rb"|(?:^|[(,;{])[ \t]*(?!(?:return|else|goto|case)\b)(?:\w+[ \t]+)*\w+[ \t]+[*&]*\0\s*[;=,\[()]"
    rb"|^[ \t]*(?:\w+[ \t]+)+[*\w][^();\n]*,[ \t*]*\0\s*[;=,\[]|^\0\s*\(|^[ \t]*\0(?:\s*=\s*\w+)?,?\s*$|\0\s*:="
)
SHELL_FUNCTION = re.compile(rb"(?m)^[ \t]*(?:function +\0|\0 *\(\))")
BINDING = re.compile(rb"(?m)^[\w, \t]*\0[\w, \t]*(?::[^=\n]+)?=[^=]|\b(?:def|class|import|for|as|lambda)\b[^\n]*\0")


def is_header(path: str) -> bool:
    return path.endswith(HEADERS)


def is_braced(path: str) -> bool:
    return path.endswith(BRACED)


def is_program(path: str) -> bool:
    """In a language where the spaces between tokens mean nothing."""
    return path.endswith(BRACED + SCRIPTED)


def is_test(path: str) -> bool:
    return not {"test", "tests", "testsuite"}.isdisjoint(path.split("/")[:-1])


def minds_indentation(path: str) -> bool:
    return path.endswith((".py", ".pyx", ".yaml", ".yml", ".mk", ".am", ".rst")) or "makefile" in path.lower()


def is_comment(key: bytes, path: str) -> bool:
    if is_braced(path):
        return key.startswith((b"//", b"* ", b"*\t")) or (key.startswith(b"/*") and not key.partition(b"*/")[2])
    return key.startswith((b"# ", b"dnl "))


def spelling(line: bytes, path: str) -> bytes:
    """The line, however it is spaced."""
    return b" ".join(TOKEN.findall(line) if is_program(path) else WORD_OR_STRING.findall(line))


def code_of(content: bytes, path: str) -> bytes:
    """Without comments and strings, on the same lines."""
    pattern = NOT_CODE_IN_BRACED if is_braced(path) else NOT_CODE_IN_SCRIPTED
    return pattern.sub(lambda found: b" " + b"\n" * found[0].count(b"\n"), content)


def is_disabled(text: FileText, index: int, path: str) -> bool:
    """Whether a line starts inside a block comment or under `#if 0`."""
    if not is_braced(path):
        return is_program(path) and b"".join(text.lines[:index]).count(b'"""') % 2 == 1
    above = text.lines[max(index - 500, 0) : index]
    content = b"".join(above)
    # Only the last opening can be unclosed, and its own line shows whether it is in a string.
    opening = content.rfind(b"/*")
    tail = content[content.rfind(b"\n", 0, opening) + 1 :]
    if opening > content.rfind(b"*/") and not code_of(tail + b"code", path).endswith(b"code"):
        return True
    if b"if 0" not in content:
        return False
    closed, other_branch = 0, False
    for found in filter(None, (CONDITIONAL.match(line.lstrip()) for line in reversed(above))):
        if found["other"]:
            other_branch = other_branch or not closed
        elif found["close"]:
            closed += 1
        elif closed:
            closed -= 1
        elif found["never"] and not other_branch:
            return True
        else:
            other_branch = False
    return False


def is_braceless_body(text: FileText, index: int) -> bool:
    """Whether a line is the first under an `if`, `else` or loop that opens no block."""
    if index and text.keys[index - 1].endswith((b";", b"{", b"}")):
        return False
    first = max(index - MAX_CONDITION_LINES, 0)
    if not any(key.endswith((b";", b"{")) for key in text.keys[first : index + MAX_CONDITION_LINES]):
        return False  # As in CMake, where a keyword ends the block.
    code = code_of(b"".join(text.lines[first:index]), ".c").rstrip()
    inner = 1
    while inner and code.endswith(b")"):
        code, inner = INNERMOST_BRACKETS.subn(b"\0", code)
    return BRACELESS.search(code) is not None and not b"".join(text.keys[index : index + 1]).startswith(b"{")


def is_plain_statement(lines: Iterable[bytes]) -> bool:
    return PLAIN_STATEMENT.fullmatch(code_of(b"".join(lines), ".c").strip()) is not None


def words_in(lines: Iterable[bytes]) -> set[bytes]:
    """Quick and rough: also numbers, keywords and the words of comments."""
    return set(b" ".join(lines).translate(WORDS_ONLY).split())


def names_in(code: bytes) -> set[bytes]:
    return set(NAME.findall(code)) - KEYWORDS


def declares(code: bytes, name: bytes, path: str) -> bool:
    """A guess from the shape of the text around the name."""
    pattern = DECLARATION if is_braced(path) else BINDING if is_program(path) else SHELL_FUNCTION
    return pattern.search(NAME.sub(lambda found: b"\0" if found[0] == name else found[0], code)) is not None
