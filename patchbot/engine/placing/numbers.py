"""Finds a free number that a patch and upstream have each taken, in one numbered list or in lines of the same shape."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import islice, pairwise
from typing import NamedTuple

from patchbot import lazy
from patchbot.engine.language import CONDITION, JUMP, NAME, TOKEN, Kind, Language
from patchbot.engine.placing.placement import Placement
from patchbot.engine.presence.owners import first_line

MAX_LINES = 50
MAX_COLUMNS = 8
NUMBER = lazy.regex(
    rb"(?<![\w.])(?:1[uUlL]* *<< *(?P<shift>\d\d?)|(?P<digits>0[xX][\da-fA-F]+|0b[01]+|\d{1,20}))[uUlL]*(?![\w.])"
)
SIGN, CALL = lazy.regex(rb"[^\w\s\"']|$"), lazy.regex(rb"\b[a-z]\w*\(")
USE = lazy.regex(rb"\w\[\d|[=!<>]=|\);$")
"""A size, an index, a comparison or a call, which gives no number out."""

Column = tuple[int, bytes, tuple[bytes, ...]]
"""Where a number stands in a line: after so many commas, this first sign and these calls."""


class Number(NamedTuple):
    value: int
    text: bytes
    digits: bytes
    is_last: bool
    """No word follows it in its line."""


class Rival(NamedTuple):
    number: bytes
    """As the patch spells it."""
    line: int
    """Upstream's."""
    is_listed: bool
    """Both go on with a numbered list."""


def rivals_for_a_number(edit: Placement) -> Iterator[Rival]:
    language, new = edit.file.language, edit.file.alignment.new
    for code, added in zip(edit.code[:MAX_LINES], edit.written.added, strict=False):
        numbers = _numbers(code, language)
        if not numbers or JUMP.search(code) or CONDITION.search(code.removeprefix(b"case")):
            continue
        for column, number in numbers.items():
            lines = list(_gained_with(number, column, edit))
            is_list = bool(lines) and not USE.search(code) and _goes_on_with_a_list(number, column, edit)
            for line in (line for line in lines if _entry(new.keys[line], language) != _entry(added, language)):
                is_listed = is_list and abs(line - edit.placed.start) <= MAX_LINES
                if is_listed or (number.is_last and _is_free_and_alike(number, code, line, edit)):
                    yield Rival(number.text, line, is_listed)


def _gained_with(number: Number, column: Column, edit: Placement) -> Iterator[int]:
    """Upstream's new lines in the edit's scope. Close by, they may spell the number otherwise."""
    alignment, new, start = edit.file.alignment, edit.file.alignment.new, edit.placed.start
    close = alignment.gained(range(max(start - MAX_LINES, 0), min(start + MAX_LINES, len(new))))
    far = new.lines_with(number.digits) if number.is_last and number.digits in alignment.gained_content else ()
    for line in sorted({*close, *(line for line in far if not alignment.is_inherited(line))}):
        theirs = _numbers(edit.new.code(line), edit.file.language).get(column)
        if theirs and theirs.value == number.value and _is_in_its_scope(line, edit):
            yield line


def _is_in_its_scope(line: int, edit: Placement) -> bool:
    """In settings, each key at the margin is a scope, so there the headings decide too."""
    new, (start, end, _), is_data = edit.file.alignment.new, edit.placed, edit.file.language.kind is Kind.DATA
    is_sibling = is_data and [*edit.new.parents(line)] == [*edit.new.parents(*first_line(edit.placed))]
    return is_sibling or new.scope_at(line) == new.scope_at(start - (start == end))


def _goes_on_with_a_list(number: Number, column: Column, edit: Placement) -> bool:
    """Whether it is in an enum, is next after its column's nearest numbers, or with them mostly counts up in steps."""
    at = edit.written.start
    if any(b"enum" in edit.new.code(line).split() for line in islice(edit.new.parents(*first_line(edit.placed)), 1)):
        return True
    lines = sorted(range(at - MAX_LINES, at + MAX_LINES), key=lambda line: abs(line + 0.5 - at))
    entries = (_numbers(edit.old.code(line), edit.file.language).get(column) for line in lines)
    values = [entry.value for entry in entries if entry]
    if len(values) > 1 and number.value == max(values) + 1:
        return True
    # The list may be short and other numbers follow, so any count of them will do. One does only if it is alone.
    for count in range(min(len(values), 2), len(values) + 1):
        pairs = list(pairwise(sorted([number.value, *values[:count]])))
        steps = Counter(high - low for low, high in pairs)
        regular = sum(high - low == 1 or steps[high - low] > 1 or _is_next_bit(low, high) for low, high in pairs)
        if steps[0] or 2 * regular > len(pairs):
            return not steps[0]
    return False


def _is_next_bit(low: int, high: int) -> bool:
    return low.bit_count() == 1 and high == 2 * low


def _is_free_and_alike(number: Number, code: bytes, line: int, edit: Placement) -> bool:
    """Whether upstream's line has the shape of this code, as no line of its scope had before."""
    alignment, language, theirs = edit.file.alignment, edit.file.language, edit.new.code(line)
    old, scope, shape = alignment.old, alignment.new.scope_at(line), _shape(code, language)
    olds = (edit.old.code(index) for index in old.lines_with(number.digits) if old.scope_at(index) == scope)
    return theirs != code and _shape(theirs, language) == shape and all(_shape(one, language) != shape for one in olds)


@lru_cache(MAX_LINES * MAX_LINES)
def _numbers(code: bytes, language: Language) -> Mapping[Column, Number]:
    """The last in each column. Of a row of data, only those at its end."""
    numbers = {}
    for found in list(NUMBER.finditer(code))[-MAX_COLUMNS:]:
        head, digits = code[: found.start()], found["shift"] or found["digits"]
        column = head.count(b","), SIGN.findall(head)[0], tuple(CALL.findall(head))
        numbers[column] = Number(_value(found, language), found[0], digits, not re.search(rb"\w", code[found.end() :]))
    return numbers


def _value(found: re.Match[bytes], language: Language) -> int:
    if found["shift"]:
        return 1 << int(found["shift"])
    digits = found["digits"]
    is_octal = language.kind is Kind.BRACED and re.fullmatch(rb"0[0-7]+", digits)
    return int(digits, 8 if is_octal else 10 if digits.isdigit() else 0)


def _entry(line: bytes, language: Language) -> list[bytes]:
    """With its strings, which may be all that tells two entries apart."""
    return TOKEN.findall(language.without_comments(line).strip().removesuffix(b","))


def _shape(code: bytes, language: Language) -> list[bytes]:
    code = NUMBER.sub(lambda found: b"%d" % _value(found, language), code.removesuffix(b","))
    return TOKEN.findall(re.sub(rb"x(?: x)+", b"x", NAME.sub(b"x", code)))
