"""What `patchbot history --json` prints."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct, field

from patchbot.render.json import HunkEntry, dumps, patch_entry
from patchbot.render.reasons import reason_text
from patchbot.render.wording import largest_fuzz, largest_offset
from patchbot.report import Failure, PatchReport, Status
from patchbot.timeline import Life, Timeline


class ReleaseEntry(Struct, frozen=True):
    """`offset` and `fuzz` are the largest of any hunk, against the release before."""

    version: str
    status: Status
    reason: str
    offset: int | None
    fuzz: int | None
    hunks: list[HunkEntry]


class LifeEntry(Struct, frozen=True):
    name: str
    broke_at: str | None
    absorbed_at: str | None
    cost: int
    releases: list[ReleaseEntry]


class TimelineEntry(Struct, frozen=True):
    name: str
    first: str | None = field(name="from")
    to: str | None
    error: str | None = None
    releases: list[str] = []
    patches: list[LifeEntry] = []
    costliest: list[str] = []
    notes: list[str] = []


class HistoryDocument(Struct, frozen=True):
    schema: Literal[1]
    series: list[TimelineEntry]


def history_json(results: Sequence[Timeline | Failure]) -> str:
    return dumps(HistoryDocument(1, [_timeline(result) for result in results]))


def _timeline(result: Timeline | Failure) -> TimelineEntry:
    if isinstance(result, Failure):
        return TimelineEntry(result.name, result.version, None, result.message)
    return TimelineEntry(
        name=result.name,
        first=result.releases[0],
        to=result.releases[-1],
        releases=result.releases,
        patches=[_life(life) for life in result.lives],
        costliest=[life.name for life in result.costliest()],
        notes=result.notes,
    )


def _life(life: Life) -> LifeEntry:
    releases = [_release(version, patch) for version, patch in life.reports.items()]
    return LifeEntry(life.name, life.broke_at, life.absorbed_at, life.cost, releases)


def _release(version: str, patch: PatchReport) -> ReleaseEntry:
    hunks = patch_entry(patch).hunks
    return ReleaseEntry(
        version, patch.status, reason_text(patch.reason), largest_offset(patch), largest_fuzz(patch), hunks
    )
