"""Where a macro call ends, and where a line does."""

import re

from patchbot import lazy

BRACKETS = {"{": lazy.regex(r"\\.|[{}]", re.DOTALL), "(": lazy.regex(r"\\.|[()]", re.DOTALL), "[": lazy.regex(r"[][]")}
LINE_TOKEN = lazy.regex(r"\\\r?\n|\\.|%[%{(\[]|\n")
CALL = lazy.regex(r"(?P<flags>[!?]*)(?P<name>[A-Za-z_]\w*)")
DEFINING = {"global", "define", "undefine", "bcond", "bcond_with", "bcond_without", "dnl"}
TAKING_THE_LINE = DEFINING | {"pypi_source", "crates_source"}


def call_end(text: str, start: int) -> int:
    """Where the macro call at `text[start]`, a percent sign, ends. One that is never closed runs to the end."""
    opening = text[start + 1 : start + 2]
    if opening in BRACKETS:
        depth = 0
        for bracket in BRACKETS[opening].finditer(text, start + 1):
            depth += 0 if len(bracket[0]) > 1 else 1 if bracket[0] == opening else -1
            if depth == 0:
                return bracket.end()
        return len(text)
    if not (match := CALL.match(text, start + 1)):
        return start + 1 + (opening == "%")
    takes_line = not match["flags"] and match["name"] in TAKING_THE_LINE
    return line_end(text, match.end()) if takes_line and text[match.end() : match.end() + 1].isspace() else match.end()


def line_end(text: str, position: int) -> int:
    """Where the line ends, given that a backslash or an open macro call continues it."""
    while token := LINE_TOKEN.search(text, position):
        if token[0] == "\n":
            return token.start()
        position = call_end(text, token.start()) if token[0][1] in BRACKETS and token[0][0] == "%" else token.end()
    return len(text)
