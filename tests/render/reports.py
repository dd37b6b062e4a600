"""Real reports on small releases, and what they look like in a terminal and as Markdown."""

import io

from markdown_it import MarkdownIt
from msgspec.structs import replace
from rich.console import Console

from patchbot.engine import carry
from patchbot.render import terminal
from patchbot.render.markdown.fitting import fit
from patchbot.render.markdown.report import attention
from tests.engine.world import Releases, diff, numbered, series_of

OLD = numbered(60)


def report_on(new, *patched, old=OLD):
    releases = Releases(old={"main.c": old}, new={"main.c": new})
    return carry(series_of(*(diff(old, one) for one in patched)), "new", releases)


def amended(report, **fields):
    """With other values for its first patch."""
    return replace(report, patches=(replace(report.patches[0], **fields), *report.patches[1:]))


def printed(show, *values, width=terminal.UNWRAPPED, **options):
    console = Console(file=io.StringIO(), width=width, highlight=False, markup=False)
    show(console, *values, **options)
    return console.file.getvalue()


def as_html(report, **options):
    return MarkdownIt().render(fit(attention(report, **options)))
