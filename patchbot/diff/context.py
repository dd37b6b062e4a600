"""Hunks in the context format, which lists the old lines and then the new."""

import re
from collections.abc import Iterator
from itertools import groupby

from patchbot import lazy
from patchbot.diff.cursor import Cursor
from patchbot.diff.model import Hunk, Line
from patchbot.diff.unified import NO_NEWLINE

START = b"********"
OLD_RANGE = lazy.regex(rb"\*\*\* (\d{1,12})(?:,(\d{1,12}))? \*+\s*$")
NEW_RANGE = lazy.regex(rb"--- (\d{1,12})(?:,(\d{1,12}))? -+\s*$")

Marked = tuple[bytes, bytes]
"""A line's mark (space, `-`, `+` or `!`) and its text."""


def read(cursor: Cursor, crlf: bool) -> Hunk:
    first = cursor.index
    heading = cursor.take().lstrip(b"*").rstrip(b"\r\n")
    old_first, old_count = _read_range(cursor, OLD_RANGE)
    old = [] if NEW_RANGE.match(cursor.peek()) else _read_side(cursor, old_count, b" -!")
    new_first, new_count = _read_range(cursor, NEW_RANGE)
    # A side with no change of its own is left out.
    listed = not old or any(mark == b"!" for mark, _ in old) or new_count > sum(mark == b" " for mark, _ in old)
    listed = listed and (new_count > 1 or cursor.peek().startswith((b"+ ", b"! ")))
    new = _read_side(cursor, new_count, b" +!") if listed else []
    old, new = old or _context_of(new), new or _context_of(old)
    if _context_of(old) != _context_of(new) or all(mark == b" " for mark, _ in old + new):
        raise cursor.error(f"ends a hunk whose two halves do not belong together, from line {first + 1}")
    if not new and new_first:
        raise cursor.error("ends a deletion with no context, which GNU patch refuses in this format; use diff -u")
    starts = max(old_first - bool(old), 0), max(new_first - bool(new), 0)
    return Hunk(*starts, tuple(_interleave(old, new)), heading, cursor.since(first), first + 1)


def write(hunk: Hunk) -> bytes:
    sides: dict[str, list[bytes]] = {"-": [], "+": []}
    for _, group in groupby(hunk.lines, key=lambda line: line.op == " "):
        run = list(group)
        replaces = len({line.op for line in run}) == 2
        for op, text in run:
            line = (b"! " if replaces else op.encode() + b" ") + text + (b"" if text.endswith(b"\n") else NO_NEWLINE)
            for side in sides if op == " " else [op]:
                sides[side].append(line)
    old, new = (b"".join(sides[op]) if any(line[:1] != b" " for line in sides[op]) else b"" for op in "-+")
    return b"***************%s\n*** %s ****\n%s--- %s ----\n%s" % (
        hunk.heading,
        _range(hunk.old_start, len(hunk.old)),
        old,
        _range(hunk.new_start, len(hunk.new)),
        new,
    )


def renumber(hunk: Hunk) -> bytes:
    """The hunk's own bytes, but for its two ranges."""
    raw = re.sub(rb"(?m)^\*\*\* [\d,]+", b"*** " + _range(hunk.old_start, len(hunk.old)), hunk.raw)
    return re.sub(rb"(?m)^--- [\d,]+", b"--- " + _range(hunk.new_start, len(hunk.new)), raw)


def _range(start: int, count: int) -> bytes:
    return b"%d,%d" % (start + 1, start + count) if count > 1 else b"%d" % (start + count)


def _read_range(cursor: Cursor, pattern: re.Pattern[bytes]) -> tuple[int, int]:
    if not (found := cursor.take_matching(pattern)):
        raise cursor.error("should give the line range of a context hunk")
    first = int(found[1])
    return first, int(found[2] or first) - first + 1


def _read_side(cursor: Cursor, count: int, marks: bytes) -> list[Marked]:
    side = []
    for _ in range(count):
        raw = cursor.peek()
        mark, text = (b" ", raw.lstrip(b" ")) if raw in (b"\n", b" \n", b"\r\n") else (raw[:1], raw[2:] or b"\n")
        if not raw.endswith(b"\n") or mark not in marks:
            raise cursor.error("does not fit the line range of its context hunk")
        side.append((mark, cursor.take_text(text)))
    return side


def _context_of(side: list[Marked]) -> list[Marked]:
    return [line for line in side if line[0] == b" "]


def _interleave(old: list[Marked], new: list[Marked]) -> Iterator[Line]:
    additions = iter(new)
    for mark, text in [*old, (b" ", b"")]:
        if mark != b" ":
            yield Line("-", text)
            continue
        for new_mark, new_text in additions:
            yield Line(" " if new_mark == b" " else "+", new_text)
            if new_mark == b" ":
                break
