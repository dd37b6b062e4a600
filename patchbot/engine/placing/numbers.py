"""Finds a free number that a patch and upstream have each taken, in lines of the same shape."""

import re
from collections.abc import Iterator

from patchbot import lazy
from patchbot.engine.language import CONDITION, JUMP, NAME, TOKEN
from patchbot.engine.placing.placement import Placement

MAX_LINES = 50
NUMBER = lazy.regex(rb"\b(0x[\da-fA-F]+|\d+)[uUlL]*\W*$")


def rivals_for_a_number(edit: Placement) -> Iterator[tuple[bytes, int]]:
    """Each number, with upstream's line."""
    alignment, old, new = edit.file.alignment, edit.file.alignment.old, edit.file.alignment.new
    for code in edit.code[:MAX_LINES]:
        if not (found := NUMBER.search(code)) or JUMP.search(code) or CONDITION.search(code.removeprefix(b"case")):
            continue
        number, shape = found[1], _shape(code)
        for line in new.lines_with(number) if number in alignment.gained_content else ():
            scope = new.scope_at(edit.placed.start - (edit.placed.start == edit.placed.end))
            is_alike = edit.new.code(line) != code and _shape(edit.new.code(line)) == shape
            if is_alike and new.scope_at(line) == scope and not alignment.is_inherited(line):
                olds = (index for index in old.lines_with(number) if old.scope_at(index) == scope)
                if shape not in map(_shape, map(edit.old.code, olds)):
                    yield number, line


def _shape(code: bytes) -> list[bytes]:
    return TOKEN.findall(re.sub(rb"x(?: x)+", b"x", NAME.sub(b"x", code)))
