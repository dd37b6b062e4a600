"""A timeline as a table of patches by releases."""

from collections.abc import Iterator, Sequence

from rich.table import Table
from rich.text import Text

from patchbot.render import terminal
from patchbot.render.history.marks import LEGEND, expenses, fate, mark
from patchbot.render.wording import counted, one_line
from patchbot.timeline import Life, Timeline

NAME_WIDTH, MARK_WIDTH, GAP = 40, 5, 2


def show_timelines(timelines: Sequence[Timeline]) -> None:
    console = terminal.open_console()
    for timeline in timelines:
        releases, lives = timeline.releases, timeline.lives
        title = one_line(f"{timeline.name} {releases[0]} -> {releases[-1]}")
        size = f": {counted(len(lives), 'patch')}, {counted(len(releases), 'release')}"
        terminal.show(console, Text.assemble((title, "bold"), size))
        for page in _pages(releases, console.width):
            terminal.paragraph(console, [_table(lives, page)] if lives else [])
        terminal.paragraph(console, _legend(lives))
        fates = [f"{life.name}: {fate(life)}" for life in lives if fate(life)]
        terminal.paragraph(console, _titled("Broke or was absorbed", fates))
        costs = [f"{life.name}: {life.cost} ({expenses(life)})" for life in timeline.costliest()]
        terminal.paragraph(console, _titled("Costliest to carry", costs))
        terminal.paragraph(console, [Text(f"Note: {one_line(note)}") for note in timeline.notes])
        console.print()


def _pages(releases: Sequence[str], width: int) -> Iterator[Sequence[str]]:
    """As many releases at a time as fit beside the names."""
    column = max(MARK_WIDTH, *map(len, releases)) + GAP
    count = max(1, (width - min(NAME_WIDTH, width // 2)) // column)
    return (releases[start : start + count] for start in range(0, len(releases), count))


def _table(lives: Sequence[Life], releases: Sequence[str]) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column("Patch", overflow="fold")
    for release in releases:
        table.add_column(Text(one_line(release)), justify="right", no_wrap=True)
    for life in lives:
        if patches := [life.reports[release] for release in releases if release in life.reports]:
            marks = (Text(mark(patch), terminal.COLOURS[patch.status]) for patch in patches)
            table.add_row(Text(one_line(life.name)), *marks)
    return table


def _legend(lives: Sequence[Life]) -> list[Text]:
    seen = {patch.status for life in lives for patch in life.reports.values()}
    return [Text("   ".join(f"{sign} {status}" for status, (sign, _) in LEGEND.items() if status in seen), "dim")]


def _titled(title: str, lines: Sequence[str]) -> list[Text]:
    return [Text(title, "bold"), *(Text(f"  {one_line(line)}") for line in lines)] if lines else []
