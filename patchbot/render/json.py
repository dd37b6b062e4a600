"""The report as one JSON document. These types are its contract, and its JSON Schema is generated from them."""

import json
from typing import Literal

import msgspec
from msgspec import Struct, field

from patchbot.plan import Plan
from patchbot.render.reasons import reason_text
from patchbot.report import (
    CommitRef,
    Conflict,
    Doubt,
    Evidence,
    Failure,
    HunkReport,
    PatchReport,
    Place,
    Report,
    Sighting,
    Status,
    Suggestion,
    Verification,
)


class ConflictEntry(Struct, frozen=True):
    """`old` is the code that the hunk was written for, `ours` that with the hunk, `new` what upstream made of it."""

    reason: str
    hunk: str
    old: str
    ours: str
    new: str
    where: Place | None
    likely_home: Place | None
    commits: tuple[CommitRef, ...]


class HunkEntry(Struct, frozen=True):
    """`line`, `offset` and `fuzz` are GNU patch's, and null where it rejects the hunk. `placed` is patchbot's."""

    file: str
    number: int
    line: int | None
    offset: int | None
    fuzz: int | None
    status: Status
    placed: Place | None
    conflict: ConflictEntry | None


class SightingEntry(Struct, frozen=True):
    text: str
    file: str
    line: int


class EvidenceEntry(Struct, frozen=True):
    """Added lines are `found` or `missing`, and removed ones `surviving`. `alike` resemble the missing ones."""

    found: list[SightingEntry]
    missing: list[str]
    surviving: list[SightingEntry]
    alike: list[SightingEntry]
    commit: CommitRef | None


class DoubtEntry(Struct, frozen=True):
    """A change of upstream's, at this place in the new release, that a person should compare with the patch."""

    reason: str
    file: str
    line: int
    text: str


class SuggestionEntry(Struct, frozen=True):
    """A likely rewrite of the patch, which `refresh --accept` takes."""

    how: str
    patch: str
    doubts: list[DoubtEntry]


class PatchEntry(Struct, frozen=True):
    """`applies_anyway` marks an unsettled patch that GNU patch accepts, so that a build may go green wrongly."""

    name: str
    status: Status
    reason: str
    path: str
    dropped: bool
    applies_anyway: bool
    cves: tuple[str, ...]
    evidence: EvidenceEntry | None
    hunks: list[HunkEntry]
    doubts: list[DoubtEntry]
    suggestion: SuggestionEntry | None


class SeriesEntry(Struct, frozen=True):
    """A series that could not be checked has an `error` and no patches."""

    name: str
    pinned: str | None = field(name="from")
    to: str | None
    error: str | None
    patches: list[PatchEntry]
    verify: Verification | None = None
    notes: tuple[str, ...] = ()
    todo: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    """Those that `refresh` changed, or would change in a dry run."""
    blockers: tuple[str, ...] = ()
    """Why the build would not yet get what was checked. Each needs a person."""


class Document(Struct, frozen=True):
    """What `patchbot check --json` and `patchbot refresh --json` print."""

    schema: Literal[1]
    series: list[SeriesEntry]


def dumps(document: object) -> str:
    """In ASCII, so that no terminal or locale can change it, and names that are not UTF-8 survive."""
    return json.dumps(msgspec.to_builtins(document))


def series_entry(result: Report | Failure, plan: Plan | None = None) -> SeriesEntry:
    if isinstance(result, Failure):
        return SeriesEntry(result.name, result.version, None, result.message, [])
    return SeriesEntry(
        name=result.series.name,
        pinned=result.series.version,
        to=result.to,
        error=None,
        patches=[patch_entry(patch, plan.held if plan else ()) for patch in result.patches],
        verify=result.verification,
        notes=result.notes,
        todo=plan.todo if plan else (),
        files=tuple(edit.path for edit in plan.edits) if plan else (),
        blockers=plan.blockers if plan else (),
    )


def patch_entry(report: PatchReport, held: tuple[str, ...] = ()) -> PatchEntry:
    return PatchEntry(
        name=report.patch.name,
        status=report.status,
        reason=reason_text(report.reason),
        path=report.patch.path,
        dropped=report.dropped and report.patch.name not in held,
        applies_anyway=report.applies_anyway,
        cves=report.cves,
        evidence=_evidence(report.evidence) if report.evidence else None,
        hunks=[_hunk(hunk) for hunk in report.hunks],
        doubts=[_doubt(doubt) for doubt in report.doubts],
        suggestion=_suggestion(report.suggestion) if report.suggestion else None,
    )


def _doubt(doubt: Doubt) -> DoubtEntry:
    return DoubtEntry(reason_text(doubt.reason), doubt.place.file, doubt.place.line, _text(doubt.text))


def _suggestion(suggestion: Suggestion) -> SuggestionEntry:
    return SuggestionEntry(reason_text(suggestion.how), _text(suggestion.content), list(map(_doubt, suggestion.doubts)))


def _hunk(hunk: HunkReport) -> HunkEntry:
    conflict = _conflict(hunk.conflict) if hunk.conflict else None
    return HunkEntry(hunk.file, hunk.number, hunk.line, hunk.offset, hunk.fuzz, hunk.status, hunk.placed, conflict)


def _conflict(conflict: Conflict) -> ConflictEntry:
    return ConflictEntry(
        reason=reason_text(conflict.reason),
        hunk=_text(conflict.hunk),
        old=_text(conflict.old),
        ours=_text(conflict.ours),
        new=_text(conflict.new),
        where=conflict.where,
        likely_home=conflict.likely_home,
        commits=conflict.commits,
    )


def _evidence(evidence: Evidence) -> EvidenceEntry:
    return EvidenceEntry(
        found=[_sighting(sighting) for sighting in evidence.found],
        missing=[_text(line) for line in evidence.missing],
        surviving=[_sighting(sighting) for sighting in evidence.surviving],
        alike=[_sighting(sighting) for sighting in evidence.alike],
        commit=evidence.commit,
    )


def _sighting(sighting: Sighting) -> SightingEntry:
    return SightingEntry(_text(sighting.text), sighting.place.file, sighting.place.line)


def _text(content: bytes) -> str:
    return content.decode(errors="backslashreplace")
