"""A timeline as a table of patches by releases."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from patchbot.render import terminal
from patchbot.render.details import indented
from patchbot.render.history.marks import LEGEND, expenses, fate, mark
from patchbot.render.wording import counted, one_line
from patchbot.series import COMMIT_ID
from patchbot.timeline import Life, Timeline

RELEASE_WIDTH, COMMIT_WIDTH, MARK_WIDTH, GAP = 20, 7, 5, 2


def show_timelines(timelines: Sequence[Timeline]) -> None:
    console = terminal.open_console()
    for timeline in timelines:
        releases, lives = timeline.releases, timeline.lives
        title = one_line(f"{timeline.name} {releases[0]} -> {releases[-1]}")
        size = f": {counted(len(lives), 'patch')}, {counted(len(releases), 'release')}"
        terminal.show(console, Text.assemble((title, "bold"), size))
        names = min(max((cell_len(one_line(life.name)) for life in lives), default=0), console.width // 2)
        for page in _pages(releases, console.width - names) if lives else ():
            terminal.paragraph(console, [_table(lives, page, console.width)])
        terminal.paragraph(console, _legend(lives))
        fates = [f"{life.name}: {fate(life)}" for life in lives if fate(life)]
        terminal.paragraph(console, _titled("Broke or was absorbed", fates))
        costs = [f"{life.name}: {life.cost} ({expenses(life)})" for life in timeline.costliest()]
        terminal.paragraph(console, _titled("Costliest to carry", costs))
        terminal.paragraph(console, [Text(f"Note: {one_line(note)}") for note in timeline.notes])
        console.print()


def _pages(releases: Sequence[str], room: int) -> Iterator[Sequence[str]]:
    """As many releases at a time as fit."""
    count = max(1, room // max(map(_width, releases)))
    return (releases[start : start + count] for start in range(0, len(releases), count))


def _width(release: str) -> int:
    return max(MARK_WIDTH, len(_heading(release))) + GAP


def _heading(release: str) -> str:
    return release[:COMMIT_WIDTH] if COMMIT_ID.fullmatch(release) else _shortened(release, RELEASE_WIDTH)


def _shortened(name: str, width: int) -> str:
    """Both ends stay, since patches and releases are numbered at either."""
    name, tail = one_line(name), width // 3
    return name if len(name) <= width else f"{name[: width - tail - 1]}…{name[len(name) - tail :]}"


def _table(lives: Sequence[Life], releases: Sequence[str], width: int) -> Table:
    """One line for each patch."""
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column("Patch", overflow="fold")
    for release in releases:
        table.add_column(Text(_heading(release)), justify="right", no_wrap=True)
    room = max(width - sum(map(_width, releases)), MARK_WIDTH)
    for life in lives:
        if patches := [life.reports[release] for release in releases if release in life.reports]:
            marks = (Text(mark(patch), terminal.COLOURS[patch.status]) for patch in patches)
            table.add_row(Text(_shortened(life.name, room)), *marks)
    return table


def _legend(lives: Sequence[Life]) -> list[Text]:
    seen = {patch.status for life in lives for patch in life.reports.values()}
    return [Text("   ".join(f"{sign} {status}" for status, (sign, _) in LEGEND.items() if status in seen), "dim")]


def _titled(title: str, lines: Sequence[str]) -> list[RenderableType]:
    return [Text(title, "bold"), *(indented(Text(one_line(line))) for line in lines)] if lines else []
