"""Gives one patch its status."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from patchbot.diff import parse
from patchbot.engine.apply import Application, apply_patch
from patchbot.engine.commits import Log
from patchbot.engine.drift import Drift
from patchbot.engine.evidence import advises_drop, weigh
from patchbot.engine.fate import FileFate, HunkFate, Merge
from patchbot.engine.merge import merge_patch
from patchbot.engine.originals import Original
from patchbot.engine.rewrite import refreshed
from patchbot.engine.stack import Stack, as_file
from patchbot.engine.stacking import Footprints
from patchbot.engine.text import Edit, Text
from patchbot.errors import BadPatchError
from patchbot.report import Evidence, Status


class Verdict(Struct, frozen=True):
    status: Status
    reason: str
    merge: Merge | None = None
    after: Stack | None = None
    """The new stack with the patch on it, where it is carried."""
    refreshed: bytes | None = None
    evidence: Evidence | None = None


class Case(Struct, frozen=True):
    """A patch that applies to its base, and what there is to judge it by."""

    original: Original
    measured: Application
    """GNU patch's own attempt on the new stack."""
    unsettled: Sequence[Original]
    """The earlier patches that the new stack lacks for now."""
    drift: Drift
    log: Log
    renumber: bool


def judge(case: Case) -> Verdict:
    merge = merge_patch(case.original.sections, case.measured.before, case.drift)
    if merge.failed:
        return _troubled(case, merge)
    if blocker := next(_doubtful_for_want_of(case, merge), None):
        return _blocked(blocker, merge)
    if merge.taken:
        reason = "The new release has every line that it adds, and none that it removes."
        return Verdict(Status.UPSTREAMED, reason, merge, evidence=weigh(merge, case.drift).evidence)
    return _carried(case, merge)


def _carried(case: Case, merge: Merge) -> Verdict:
    patch, measured = case.original.patch, case.measured
    status, reason = drift_status(measured)
    if measured.problem or not _same_files(measured.after, merge.after, measured.before):
        status, reason = Status.MERGED, _merged_reason(merge, measured)
    if status is Status.CLEAN or (status is Status.OFFSET and not case.renumber):
        return Verdict(status, reason, merge, merge.after)
    assert case.original.parsed
    content = refreshed(patch, case.original.parsed, merge)
    if not _proven(case, content, merge.after):
        return Verdict(Status.CONFLICT, "Its changes fit, but no patch in its style would apply them exactly.", merge)
    return Verdict(status, reason, merge, merge.after, content)


def drift_status(measured: Application) -> tuple[Status, str]:
    """For a patch that GNU patch applies in the right place."""
    fuzz = max((match.fuzz for match in measured.matches), default=0)
    offset = max((abs(match.offset) for match in measured.matches), default=0)
    if fuzz and any(hunk.cut_short for section in measured.sections for hunk in section.hunks):
        return (
            Status.FUZZ,
            f"Applies with fuzz {fuzz}; the file ends before its last hunk does, or lacks a final newline.",
        )
    if fuzz:
        return Status.FUZZ, f"Applies in the right place, with fuzz {fuzz}."
    if offset:
        return Status.OFFSET, f"Applies in the right place, up to {offset} line{'s' * (offset > 1)} away."
    if any(section.diff.payload for section in measured.sections):
        return Status.CLEAN, "Applies exactly; its binary data needs git apply."
    return Status.CLEAN, "Applies exactly."


def _proven(case: Case, content: bytes, expected: Stack) -> bool:
    """The bytes to be written apply with no fuzz and no offset, and give just what was merged."""
    try:
        parsed = parse(content)
        applied = apply_patch(case.original.patch, parsed, case.measured.before)
    except BadPatchError:
        return False
    exact = not (parsed.damage or applied.problem or any(match.fuzz or match.offset for match in applied.matches))
    return exact and _same_files(applied.after, expected, applied.before)


def _same_files(one: Stack, other: Stack, beneath: Stack) -> bool:
    return all(
        as_file(one.get(path)) == as_file(other.get(path)) for path in {*one.since(beneath), *other.since(beneath)}
    )


def _merged_reason(merge: Merge, measured: Application) -> str:
    notes = [
        f"followed {file.section.source} to {file.path}"
        for file in merge.files
        if file.path and file.path != file.section.source
    ]
    if taken := sum(bool(hunk.taken) for hunk in merge.hunks) + sum(
        file.taken and not file.hunks for file in merge.files
    ):
        notes.append(f"left out what upstream has already, in {taken} hunk{'s' * (taken > 1)}")
    notes += [hunk.how for hunk in merge.hunks if hunk.how]
    if not measured.problem:
        notes.insert(0, "GNU patch would apply it wrongly" if notes else "GNU patch would pick a lookalike block")
    return sentence(
        "; ".join(dict.fromkeys(notes)) or "its context changed beyond fuzz 2, but not the lines that it edits"
    )


def _troubled(case: Case, merge: Merge) -> Verdict:
    original = case.original
    assert original.parsed
    weighing = weigh(merge, case.drift)
    evidence = weighing.evidence
    origin = case.log.origin(original.parsed.header, original.sections)
    advisable = not (original.patch.keep or weighing.untouched)
    if origin and not origin.reverted_by:
        evidence = Evidence(evidence.found, evidence.missing, evidence.surviving, origin.commit)
        commit = f"commit {origin.commit.id[:12]}"
        if origin.whole and not weighing.untouched:
            return Verdict(Status.UPSTREAMED, f"The new release includes it as {commit}.", merge, evidence=evidence)
        if advisable:
            return Verdict(
                Status.SUPERSEDED,
                f"The new release includes {commit}, which has most but not all of it.",
                merge,
                evidence=evidence,
            )
    if advisable and not origin and advises_drop(weighing):
        found, total = len(evidence.found), len(evidence.found) + len(evidence.missing)
        return Verdict(
            Status.SUPERSEDED,
            f"The new release has gained {found} of its {total} added lines.",
            merge,
            evidence=evidence,
        )
    failures = list(_failures(case, merge))
    if own := [failure for failure, blocker in failures if not blocker]:
        more = f", and {len(own) - 1} more" if len(own) > 1 else ""
        revert = (
            f"; upstream took it and reverted it in {origin.reverted_by.id[:12]}"
            if origin and origin.reverted_by
            else ""
        )
        return Verdict(
            Status.CONFLICT, f"{own[0]}{more}{revert}.", merge, evidence=evidence if evidence.found else None
        )
    return _blocked(next(blocker for _, blocker in failures if blocker), merge)


def _blocked(blocker: Original, merge: Merge) -> Verdict:
    return Verdict(Status.BLOCKED, f"Builds on {blocker.patch.name}, which is not settled.", merge)


def _failures(case: Case, merge: Merge) -> Iterator[tuple[str, Original | None]]:
    """Each failure, and the unsettled patch that accounts for it."""
    for file in merge.files:
        if not file.failures:
            continue
        footprints = Footprints(file.section, case.unsettled)
        if file.failure:
            yield f"In {file.section.source}, {file.failure}", footprints.under(())
            continue
        for number, (hunk, edits) in enumerate(_hunks_with_edits(file), 1):
            if hunk.failure:
                blocker = _provider(hunk.missing_name, case) if hunk.missing_name else footprints.under(edits)
                yield f"In hunk {number} of {file.section.source}, {hunk.failure}", blocker


def _provider(name: str, case: Case) -> Original | None:
    def brings(original: Original) -> bool:
        texts = ((section.before or Text(), section.after or Text()) for section in original.sections)
        return any(name.encode() in after.content and name.encode() not in before.content for before, after in texts)

    return next(filter(brings, case.unsettled), None)


def _doubtful_for_want_of(case: Case, merge: Merge) -> Iterator[Original]:
    """Where an earlier patch is missing, its absence can pass for upstream's doing."""
    for file in merge.files:
        doubtful = [
            edit for hunk in file.hunks for edit in hunk.taken if not _brings_news(edit, file, hunk, case.drift)
        ]
        doubtful += [edit for hunk, edits in _hunks_with_edits(file) if hunk.how for edit in edits]
        if doubtful or (file.taken and not file.hunks):
            yield from filter(None, [Footprints(file.section, case.unsettled).under(doubtful)])


def _brings_news(edit: Edit, file: FileFate, hunk: HunkFate, drift: Drift) -> bool:
    """Whether the edit adds a line that the new release has gained."""
    was, now = drift.old.get(file.section.source) or Text(), hunk.text or Text()
    return any(key and now.count(key) > was.count(key) for key in map(bytes.strip, edit.added))


def _hunks_with_edits(file: FileFate) -> Iterator[tuple[HunkFate, tuple[Edit, ...]]]:
    return ((hunk, match.edits) for hunk, match in zip(file.hunks, file.section.matches, strict=True) if match)


def sentence(clause: str) -> str:
    return clause[:1].upper() + clause[1:].removesuffix(".") + "."
