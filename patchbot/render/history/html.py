"""Timelines as one page with no scripts and nothing to fetch: a heat map whose cells open onto their hunks."""

from collections.abc import Sequence
from itertools import groupby

from jinja2 import Environment, PackageLoader, StrictUndefined
from msgspec import Struct

from patchbot.render import wording
from patchbot.render.history import marks
from patchbot.render.reasons import reason_text
from patchbot.report import Failure, PatchReport, Status
from patchbot.timeline import COSTS, Life, Timeline

OFFSET_STEPS = (10, 100)
"""An offset is shaded darker from each of these on."""


class Spell(Struct, frozen=True):
    """Releases in a row on which a patch fares just the same. Their cells share one panel."""

    patch: PatchReport
    releases: list[str]


def heat_map(results: Sequence[Timeline | Failure]) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        finalize=_printable,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(wording=wording, marks=marks, spells=_spells, heat=_heat, reason_text=reason_text)
    return environment.get_template("page.html").render(
        timelines=[result for result in results if isinstance(result, Timeline)],
        failures=[result for result in results if isinstance(result, Failure)],
        costs=COSTS,
    )


def _printable(value: object) -> object:
    """Spells out control characters in users' text. A macro's output is of a subclass of str, and stays as it is."""
    return wording.printable(value) if isinstance(value, bytes) or type(value) is str else value


def _spells(life: Life) -> list[Spell]:
    runs = groupby(life.reports, key=life.reports.__getitem__)
    return [Spell(patch, list(releases)) for patch, releases in runs]


def _heat(patch: PatchReport) -> int:
    offset = abs(wording.largest_offset(patch) or 0) if patch.status is Status.OFFSET else 0
    return sum(offset >= step for step in OFFSET_STEPS)
