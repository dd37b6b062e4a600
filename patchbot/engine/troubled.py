"""The verdict on a patch that does not fit: upstream has it after all, probably has it, or it needs a person."""

from collections.abc import Iterator

from msgspec.structs import replace

from patchbot.engine.evidence.commits import Origin
from patchbot.engine.evidence.weighing import Weighing, weigh
from patchbot.engine.merging.fate import Merge
from patchbot.engine.merging.stacking import Footprints, provider_of
from patchbot.engine.patching.originals import Original
from patchbot.engine.verdict import Case, Verdict, blocked_by, counted
from patchbot.report import Status


def judge_troubled(case: Case, merge: Merge) -> Verdict:
    original = case.original
    weighing = weigh(merge, case.drift)
    origin = case.log.origin(original.parsed.header, merge.working)
    reverted_by = origin.reverted_by if origin else None
    evidence = replace(weighing.evidence, commit=origin.commit if origin and not reverted_by else None)
    if origin and origin.whole and not (reverted_by or weighing.untouched or weighing.undone):
        reason = f"The new release includes it as commit {origin.commit.id[:12]}."
        return Verdict(Status.UPSTREAMED, reason, merge, evidence=evidence)

    failures = list(_failures(case, merge))
    own = [failure for failure, blocker in failures if not blocker]
    builds_on_dropped = any(
        Footprints(file.section, case.lacking.dropped).under(file.section.edits) for file in merge.files
    )
    if not (original.patch.keep or reverted_by) and (
        advice := _advice(weighing, origin, blocked=not own or builds_on_dropped)
    ):
        return Verdict(Status.SUPERSEDED, advice, merge, evidence=evidence)
    if not own:
        return blocked_by(next(blocker for _, blocker in failures if blocker), merge)
    reason = own[0] + (f" (and {counted(len(own) - 1, 'more hunk')})" if own[1:] else "")
    reason += (
        f"; upstream took the patch, but {reverted_by.id[:12]} removed or moved its lines." if reverted_by else "."
    )
    return Verdict(Status.CONFLICT, reason, merge, evidence=evidence if evidence.found or evidence.commit else None)


def _advice(weighing: Weighing, origin: Origin | None, blocked: bool) -> str | None:
    if weighing.untouched:
        return None
    if origin and not weighing.undone:
        return f"The new release includes commit {origin.commit.id[:12]}, which has much of it."
    evidence = weighing.evidence
    added = len(evidence.found) + len(evidence.missing)
    if weighing.mostly_there and evidence.found:
        alike = f", and {len(evidence.alike)} like the rest" if evidence.alike else ""
        return f"The new release has gained {len(evidence.found)} of its {counted(added, 'added line')}{alike}."
    if weighing.mostly_there and evidence.alike:
        return f"The new release has gained {counted(len(evidence.alike), 'line')} much like the {added} that it adds."
    if blocked:  # What looks gone has yet to be put there.
        return None
    if weighing.mostly_there:
        return "The lines that it removes are gone, though the code around them has changed too."
    return "The code that it changes is gone, and was not found elsewhere." if weighing.code_vanished else None


def _failures(case: Case, merge: Merge) -> Iterator[tuple[str, Original | None]]:
    """Each failure, and the unsettled patch that accounts for it."""
    for file in (file for file in merge.files if file.failures):
        footprints = Footprints(file.section, case.lacking.unsettled)
        if file.failure:
            yield f"In {file.section.source}, {file.failure}", footprints.under(())
            continue
        for number, (hunk, edits) in enumerate(zip(file.hunks, file.section.hunk_edits, strict=True), 1):
            if hunk.failure:
                name = hunk.missing_name
                blocker = provider_of(name, case.lacking.unsettled) if name else footprints.under(edits)
                failure = hunk.failure
                if dropped := Footprints(file.section, case.lacking.dropped).under(edits):
                    failure = f"it builds on {dropped.patch.name}, which is dropped"
                yield f"In hunk {number} of {file.section.source}, {failure}", blocker
