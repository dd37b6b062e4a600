"""The three sides of a conflict for a terminal: next to each other where they fit, else one below the other."""

from textwrap import dedent

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from patchbot.render.wording import place, printable
from patchbot.report import Conflict

LINES_SHOWN = 14
WIDEST_TABLE = 240


def sides(conflict: Conflict, width: int, *, in_full: bool) -> RenderableType:
    """A `+` marks each line that the old code did not have."""
    titles = ["old code", f"upstream now{f', {place(conflict.where)}' if conflict.where else ''}", "with our patch"]
    old, new, ours = _dedented([conflict.old, conflict.new, conflict.ours])
    columns = [_column(lines, set(old), in_full) for lines in (old, new, ours)]
    table = Table(box=None, pad_edge=False, header_style="dim")
    needed = 0
    for title, column in zip(titles, columns, strict=True):
        table.add_column(Text(title), overflow="fold")
        needed += max(len(title), *(line.cell_len for line in column.split())) + 2
    if needed <= min(width, WIDEST_TABLE):
        table.add_row(*columns)
        return table
    return Group(
        *(part for title, column in zip(titles, columns, strict=True) for part in (Text(title, "dim"), column))
    )


def _dedented(blocks: list[bytes]) -> list[list[str]]:
    """Less the indentation that all of them share."""
    split = [printable(block).expandtabs(4).splitlines() for block in blocks]
    lines = iter(dedent("\n".join(line for block in split for line in block)).split("\n"))
    return [[next(lines) for _ in block] for block in split]


def _column(lines: list[str], old: set[str], in_full: bool) -> Text:
    shown = [Text(f"  {line}") if line in old else Text(f"+ {line}", "green") for line in lines]
    if len(shown) > LINES_SHOWN + 1 and not in_full:
        shown[LINES_SHOWN:] = [Text(f"  ({len(shown) - LINES_SHOWN} more lines with --verbose)", "dim")]
    return Text("\n").join(shown) if shown else Text("  (nothing)", "dim")
