"""Turns a verdict into the report on a patch and its hunks."""

import re
from collections.abc import Iterator

from patchbot.engine.evidence.commits import Log
from patchbot.engine.explain import explain
from patchbot.engine.merging.drift import Drift
from patchbot.engine.merging.fate import FileFate, HunkFate
from patchbot.engine.merging.merge import by_path
from patchbot.engine.patching.apply import Application, Section
from patchbot.engine.patching.gnu import Match
from patchbot.engine.patching.originals import Original
from patchbot.engine.verdict import Verdict, sentence
from patchbot.report import HunkReport, PatchReport, Place, Status

CVE = re.compile(rb"(?i)CVE[-_ ]?(\d{4})[-_](\d{4,})")


def patch_report(
    original: Original, verdict: Verdict, measured: Application | None, drift: Drift, log: Log
) -> PatchReport:
    sections = measured.sections if measured else ()
    fates = verdict.merge.files if verdict.merge else [None] * len(sections)
    hunks = (
        _hunk_reports(section, fate, verdict.status, drift, log) for section, fate in zip(sections, fates, strict=True)
    )
    prose = [diff.lead for diff in original.parsed.files] if original.applied else [original.patch.content[:65536]]
    cves = CVE.findall(b"\n".join([original.patch.name.encode(errors="replace"), *prose]))
    return PatchReport(
        original.patch,
        verdict.status,
        verdict.reason,
        tuple(hunk for reports in hunks for hunk in reports),
        verdict.refreshed,
        targets=tuple(verdict.after.since(measured.before)) if verdict.after and measured else (),
        evidence=verdict.evidence,
        cves=tuple(dict.fromkeys(f"CVE-{int(year)}-{number.decode()}" for year, number in cves)),
        applies_anyway=not verdict.status.settled and measured is not None and not measured.problem,
    )


def _hunk_reports(
    measured: Section, fate: FileFate | None, status: Status, drift: Drift, log: Log
) -> Iterator[HunkReport]:
    places = _places(fate) if fate else {}
    for index, (hunk, match) in enumerate(zip(measured.hunks, measured.matches, strict=True)):
        line, offset, fuzz = (match.line, match.offset, match.fuzz) if match else (None, None, None)
        hunk_status, conflict = status, None
        if fate and status is not Status.UPSTREAMED:
            hunk_fate, based = fate.hunks[index], fate.section.matches[index]
            hunk_status = status if hunk_fate.failure else _hunk_status(hunk_fate, match, measured.source)
            if hunk_fate.failure and based and status is not Status.BLOCKED:
                conflict = explain(sentence(hunk_fate.failure), hunk, based, fate, drift, log)
        yield HunkReport(
            measured.target, index + 1, line, offset, fuzz, hunk_status, places.get(index), hunk.patch_line, conflict
        )


def _hunk_status(fate: HunkFate, match: Match | None, source: str) -> Status:
    if not fate.edits:
        return Status.UPSTREAMED
    if match is None or match.edits != fate.edits or fate.path != source:
        return Status.MERGED
    return Status.FUZZ if match.fuzz else Status.OFFSET if match.offset else Status.CLEAN


def _places(fate: FileFate) -> dict[int, Place]:
    """By hunk, counted as GNU patch counts `line`: from the hunk's first line, below what earlier hunks add."""
    indexes = {id(hunk): index for index, hunk in enumerate(fate.hunks)}
    places = {}
    for path, hunks in by_path(fate.hunks).items():
        growth = 0
        for hunk in hunks:
            index = indexes[id(hunk)]
            places[index] = Place(path, max(hunk.edits[0].start - fate.section.hunks[index].context[0], 0) + growth + 1)
            growth += sum(edit.growth for edit in hunk.edits)
    return places
