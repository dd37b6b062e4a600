"""Hunks in the unified format."""

import re

from patchbot import lazy
from patchbot.diff.cursor import Cursor
from patchbot.diff.model import Hunk, Line, Op

START = b"@@ -"
HEADER = lazy.regex(rb"@@ -(\d{1,12})(?:,(\d{1,12}))? ?\+(\d{1,12})(?:,(\d{1,12}))? ?@@?(.*?)\r?\n")
OPS: dict[bytes, Op] = {b" ": " ", b"-": "-", b"+": "+"}
NO_NEWLINE = b"\n\\ No newline at end of file\n"
MAX_LOST_CONTEXT = 3


def read(cursor: Cursor, crlf: bool) -> Hunk:
    first = cursor.index
    if not (header := cursor.take_matching(HEADER)):
        raise cursor.error("is a damaged hunk header")
    old_left, new_left = int(header[2] or 1), int(header[4] or 1)
    old_start, new_start = max(int(header[1]) - bool(old_left), 0), max(int(header[3]) - bool(new_left), 0)
    lines: list[Line] = []
    while (old_left or new_left) and (raw := cursor.peek())[-1:] == b"\n":
        op, text = OPS.get(raw[:1]), raw[1:]
        if op is None and raw.startswith(b"#"):  # GNU patch allows comments anywhere.
            cursor.take()
            continue
        if op is None and raw.startswith((b"\n", b"\r\n", b"\t")):
            op, text = " ", raw
        old_left, new_left = old_left - (op != "+"), new_left - (op != "-")
        if op is None or old_left < 0 or new_left < 0:
            raise cursor.error(f"does not fit the line counts of the hunk at line {first + 1}")
        lines.append(Line(op, cursor.take_text(text)))
    if old_left != new_left or old_left > MAX_LOST_CONTEXT:
        if cursor.peek() and old_left + new_left == 1:
            raise cursor.error("has no final newline, so GNU patch refuses the patch; add one if the line is whole")
        raise cursor.error(f"ends the file in the middle of the hunk at line {first + 1}")
    if old_left:
        cursor.take()
        lines += [Line(" ", b"\r\n" if crlf else b"\n")] * old_left
    if all(line.op == " " for line in lines):
        raise cursor.error(f"ends a hunk that changes nothing, from line {first + 1}")
    return Hunk(old_start, new_start, tuple(lines), header[5], cursor.since(first), first + 1, bool(old_left))


def write(hunk: Hunk) -> bytes:
    body = (op.encode() + text + (b"" if text.endswith(b"\n") else NO_NEWLINE) for op, text in hunk.lines)
    ranges = _range(hunk.old_start, len(hunk.old)), _range(hunk.new_start, len(hunk.new))
    return b"@@ -%s +%s @@%s\n" % (*ranges, hunk.heading) + b"".join(body)


def renumber(hunk: Hunk) -> bytes:
    """The hunk's own bytes, but for its two start lines."""
    starts = hunk.old_start + bool(hunk.old), hunk.new_start + bool(hunk.new)
    return re.sub(rb"\A@@ -\d+([^+]*)\+\d+", lambda found: b"@@ -%d%s+%d" % (starts[0], found[1], starts[1]), hunk.raw)


def _range(start: int, count: int) -> bytes:
    return b"%d" % (start + 1) if count == 1 else b"%d,%d" % (start + bool(count), count)
