"""Turns a judgement into the report on a patch and its hunks."""

from collections import Counter
from collections.abc import Iterator

from patchbot import lazy
from patchbot.diff import Hunk
from patchbot.engine.lines.text import DISTINCTIVE, FileText
from patchbot.engine.patching.apply import Application, AppliedDiff
from patchbot.engine.patching.bases import BaseApplication
from patchbot.engine.patching.gnu import Match
from patchbot.engine.presence.commits import CommitLog
from patchbot.engine.results import FileResult, HunkResult, by_path
from patchbot.engine.status import Judgement
from patchbot.engine.tree_changes import TreeChanges
from patchbot.reasons import Reason
from patchbot.report import Conflict, HunkReport, PatchReport, Place, Status

CVE = lazy.regex(rb"(?i)CVE[-_ ]?(\d{4})[-_](\d{4,})")


def patch_report(
    on_base: BaseApplication, judgement: Judgement, measured: Application | None, changes: TreeChanges, log: CommitLog
) -> PatchReport:
    sections = measured.sections if measured else ()
    results = judgement.merge.files if judgement.merge else [None] * len(sections)
    hunks = (
        _hunk_reports(section, result, judgement.status, changes, log)
        for section, result in zip(sections, results, strict=True)
    )
    prose = [diff.lead for diff in on_base.parsed.files] if on_base.applied else [on_base.patch.content[:65536]]
    cves = CVE.findall(b"\n".join([on_base.patch.name.encode(errors="replace"), *prose]))
    return PatchReport(
        on_base.patch,
        judgement.status,
        judgement.reason,
        tuple(hunk for reports in hunks for hunk in reports),
        judgement.refreshed,
        targets=tuple(judgement.after.since(measured.before)) if judgement.after and measured else (),
        evidence=judgement.evidence,
        cves=tuple(dict.fromkeys(f"CVE-{int(year)}-{number.decode()}" for year, number in cves)),
        doubts=judgement.doubts,
        applies_anyway=not judgement.status.settled and measured is not None and measured.accepted,
    )


def _hunk_reports(
    measured: AppliedDiff, result: FileResult | None, status: Status, changes: TreeChanges, log: CommitLog
) -> Iterator[HunkReport]:
    places = _places(result) if result else {}
    for index, (hunk, match) in enumerate(zip(measured.hunks, measured.matches, strict=True)):
        line, offset, fuzz = (match.line, match.offset, match.fuzz) if match else (None, None, None)
        hunk_status, conflict = status, None
        if result and status is not Status.UPSTREAMED:
            hunk_result, based = result.hunks[index], result.section.matches[index]
            hunk_status = status if hunk_result.failure else _hunk_status(hunk_result, match, measured.source)
            if hunk_result.failure and based and status is not Status.BLOCKED:
                conflict = explain(hunk_result.failure, hunk, based, result, changes, log)
        yield HunkReport(
            measured.target, index + 1, line, offset, fuzz, hunk_status, places.get(index), hunk.patch_line, conflict
        )


def _hunk_status(result: HunkResult, match: Match | None, source: str) -> Status:
    if not result.edits:
        return Status.UPSTREAMED
    if match is None or match.edits != result.edits or result.path != source:
        return Status.MERGED
    return Status.FUZZ if match.fuzz else Status.OFFSET if match.offset else Status.CLEAN


def _places(result: FileResult) -> dict[int, Place]:
    """By hunk, counted as GNU patch counts `line`: from the hunk's first line, below what earlier hunks add."""
    indexes = {id(hunk): index for index, hunk in enumerate(result.hunks)}
    places = {}
    for path, hunks in by_path(result.hunks).items():
        growth = 0
        for hunk in hunks:
            index = indexes[id(hunk)]
            places[index] = Place(
                path, max(hunk.edits[0].start - result.section.hunks[index].context[0], 0) + growth + 1
            )
            growth += sum(edit.growth for edit in hunk.edits)
    return places


MAX_NEW_LINES = 80
CLUES = 4
NEIGHBOURHOOD = 40


def explain(
    reason: Reason, hunk: Hunk, match: Match, result: FileResult, changes: TreeChanges, log: CommitLog
) -> Conflict:
    alignment, old = result.alignment, result.alignment.old
    start, end = min(match.start, len(old)), min(match.start + len(hunk.old), len(old))
    was = old.lines[start:end]
    ours = old.excerpt(start, end, match.edits)
    _, span = alignment.between(start, end)
    now = alignment.new.lines[span.start : span.stop][: len(ours) + MAX_NEW_LINES]
    clues = {key for key in old.keys[start:end] if len(key) >= DISTINCTIVE}
    vanished = len(clues.intersection(map(bytes.strip, now))) * 2 < len(clues)
    return Conflict(
        reason,
        hunk.raw,
        b"".join(was),
        ours.content,
        b"".join(now),
        where=Place(result.path, span.start + 1) if result.path and result.text else None,
        likely_home=_likely_home(clues, old, result, span, changes) if vanished else None,
        commits=log.blame(
            {result.section.source, result.path or result.section.source}, set(was) - set(now), set(now) - set(was)
        ),
    )


def _likely_home(
    clues: set[bytes], old: FileText, result: FileResult, span: range, changes: TreeChanges
) -> Place | None:
    """Where most of the vanished lines now stand together."""
    telling = sorted((key for key in clues if old.count(key) == 1), key=lambda key: (-len(key), key))[:CLUES]
    holders = {path: text for key in telling for path, text in changes.holding(key, result.section.source).items()}
    olds = changes.predecessors(holders) | {result.path or "": None}
    spots: Counter[tuple[str, int]] = Counter()
    for path, text in (holders | {result.path or "": result.text or FileText()}).items():
        was = olds[path]
        news = [key for key in telling if not (was and was.count(key))]
        lines = sorted(i for key in news for i in text.places(key)[:CLUES] if path != result.path or i not in span)
        for line in lines:
            spots[path, line] = sum(line <= other < line + NEIGHBOURHOOD for other in lines)
    return next(
        (Place(path, line + 1) for (path, line), count in spots.most_common(1) if count * 2 >= len(telling)), None
    )
