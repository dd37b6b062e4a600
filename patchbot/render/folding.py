"""How much the default report says of each patch, so that a long series' stays readable."""

from collections.abc import Sequence
from enum import Enum, auto
from posixpath import basename

from msgspec import Struct

from patchbot.render.wording import first, one_line
from patchbot.report import PatchReport

ALL_LINES, WHOLE_LINES = 120, 60
"""What the details below the table may take; and, where they would take more, how much of that shows patches whole."""
PLACES_SHOWN = 3


class Shown(Enum):
    WHOLE = auto()
    REASON = auto()
    NOTHING = auto()


class Size(Struct, frozen=True):
    """The lines that a patch's details take."""

    whole: int
    reason: int
    """With its reason alone; 0 where that is in the table, or not worth the room."""


def fold(sizes: Sequence[Size]) -> list[Shown]:
    """The first patches are whole, and the next have their reasons, while there is room."""
    if sum(size.whole for size in sizes) <= ALL_LINES:
        return [Shown.WHOLE] * len(sizes)
    shown, used, is_full = [], 0, False
    for size in sizes:
        if not size.whole or used + size.whole <= WHOLE_LINES:
            shown.append(Shown.WHOLE)
            used += size.whole
        elif size.reason and not (is_full := is_full or used + size.reason > ALL_LINES):
            shown.append(Shown.WHOLE if size.reason == size.whole else Shown.REASON)
            used += size.reason
        else:
            shown.append(Shown.NOTHING)
    return shown


def doubted_places(patch: PatchReport) -> str:
    places = dict.fromkeys(f"{basename(doubt.place.file)}:{doubt.place.line}" for doubt in patch.doubts)
    return one_line(f"{patch.patch.name}: {', '.join(first(list(places), PLACES_SHOWN, 'and {} more'))}")
