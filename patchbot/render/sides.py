"""Excerpts of code for a terminal. `-` marks a line that was removed and `+` one that was added."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from os.path import commonprefix
from textwrap import dedent

from rich.cells import cell_len, chop_cells
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from patchbot.render.wording import place, printable
from patchbot.report import Conflict

LINES_SHOWN, CONTEXT = 14, 2
WIDEST_TABLE = 240
LONGEST_LINE, LEAD = 240, 30
"""Of a longer line, this much is shown, from a little before its first difference."""
COLOURS = {"+": "green", "-": "red", "@": "cyan", " ": ""}

Row = tuple[str, str]
"""A mark and a line."""


def sides(conflict: Conflict, width: int, *, in_full: bool) -> RenderableType:
    """The three sides next to each other where they fit, and otherwise the two changes as diffs."""
    now = f"upstream now{f', {place(conflict.where)}' if conflict.where else ''}"
    old, new, ours = _dedented([conflict.old, conflict.new, conflict.ours])
    if max(map(len, (old, new, ours))) <= LINES_SHOWN:
        changed = {index for side in (new, ours) for index in _unmatched(old, side)}
        columns = {"old code": _marked(old, changed, "-")}
        for title, side in {now: new, "with our patch": ours}.items():
            columns[title] = _marked(side, set(_unmatched(side, old)), "+")
        widths = (max(cell_len(title), *map(cell_len, lines.plain.split("\n"))) + 2 for title, lines in columns.items())
        if sum(widths) <= min(width, WIDEST_TABLE):
            table = Table(box=None, pad_edge=False, header_style="dim")
            for title in columns:
                table.add_column(Text(title))
            table.add_row(*columns.values())
            return table
    limit = None if in_full else LINES_SHOWN
    theirs = excerpt(list(_change(old, new)), width, limit) if old != new else Text("  (the same as before)", "dim")
    return Group(
        Text(now, "dim"), theirs, Text("with our patch", "dim"), excerpt(list(_change(old, ours)), width, limit)
    )


def excerpt(rows: Sequence[Row], width: int, limit: int | None) -> Text:
    """Changed lines go on in the next row, and context is cut at the edge."""
    shown, room = rows if limit is None or len(rows) <= limit + 1 else rows[:limit], max(width - 2, LEAD)
    lines = []
    for mark, line in shown:
        if mark == "@" and line.rpartition(":")[2].isdigit() and cell_len(line) > room:
            line = "…" + chop_cells(line[::-1], room - 1)[0][::-1]  # The file's name and the line say most.
        parts = chop_cells(line if len(line) <= LONGEST_LINE else line[:LONGEST_LINE] + "…", room) or [""]
        if mark in " @" and parts[1:]:
            parts = [parts[0][:-1] + "…"]
        lines += [Text(f"{'↪' if index else mark} {part}", COLOURS[mark]) for index, part in enumerate(parts)]
    if hidden := len(rows) - len(shown):
        lines.append(Text(f"  ({hidden} more lines with --verbose)", "dim"))
    return Text("\n").join(lines)


def _dedented(blocks: list[bytes]) -> list[list[str]]:
    """Less the indentation that all of them share."""
    split = [printable(block).expandtabs(4).splitlines() for block in blocks]
    lines = iter(dedent("\n".join(line for block in split for line in block)).split("\n"))
    return [[next(lines) for _ in block] for block in split]


def _unmatched(lines: list[str], other: list[str]) -> Iterator[int]:
    for kind, start, end, _, _ in SequenceMatcher(None, lines, other).get_opcodes():
        if kind != "equal":
            yield from range(start, end)


def _marked(lines: list[str], changed: set[int], mark: str) -> Text:
    shown = [
        Text(f"{mark} {line}", COLOURS[mark]) if n in changed else Text(f"  {line}") for n, line in enumerate(lines)
    ]
    return Text("\n").join(shown) if shown else Text("  (nothing)", "dim")


def _change(old: list[str], new: list[str]) -> Iterator[Row]:
    for number, group in enumerate(SequenceMatcher(None, old, new).get_grouped_opcodes(CONTEXT)):
        if number:
            yield " ", "…"
        for kind, start, end, new_start, new_end in group:
            if kind == "equal":
                yield from ((" ", line) for line in old[start:end])
            else:
                rows = [*(("-", line) for line in old[start:end]), *(("+", line) for line in new[new_start:new_end])]
                yield from _from_the_difference(rows)


def _from_the_difference(rows: list[Row]) -> list[Row]:
    """Minified lines may be alike for far longer than is shown."""
    long = [line for _, line in rows if len(line) > LONGEST_LINE]
    skip = len(commonprefix(long)) - LEAD if long[1:] else 0  # noqa: RUF071 (these are no paths)
    return [(mark, "…" + line[skip:] if skip > 0 and len(line) > LONGEST_LINE else line) for mark, line in rows]
