"""Gives a patch that applies to its base a status on the new stack."""

from collections.abc import Iterator

from msgspec.structs import replace

from patchbot.engine.carried import judge_carried
from patchbot.engine.evidence.weighing import weigh
from patchbot.engine.lines.text import Edit, Text
from patchbot.engine.merging.drift import Drift
from patchbot.engine.merging.fate import FileFate, HunkFate, Merge
from patchbot.engine.merging.merge import merge_patch
from patchbot.engine.merging.stacking import Footprints
from patchbot.engine.patching.originals import Original
from patchbot.engine.troubled import judge_troubled
from patchbot.engine.verdict import Case, Verdict, blocked_by
from patchbot.report import Status


def judge(case: Case, renumber: bool) -> Verdict:
    merge = merge_patch(case.original.sections, case.measured.before, case.drift)
    if merge.failed:
        return judge_troubled(case, merge)
    blocker = next(_doubts(case, merge), None)
    if blocker and not merge.taken:
        return blocked_by(blocker, merge)
    if not merge.taken:
        verdict = judge_carried(case, merge, renumber)
        return (verdict.status is Status.MERGED and _remnant(case, merge)) or verdict
    evidence = weigh(merge, case.drift).evidence
    if not blocker:
        reason = "The new release has every line that it adds, and none that it removes."
        return Verdict(Status.UPSTREAMED, reason, merge, evidence=evidence)
    if evidence.found and not case.original.patch.keep:
        reason = f"The new release seems to have it, but it builds on {blocker.patch.name}, which is not settled."
        return Verdict(Status.SUPERSEDED, reason, merge, evidence=evidence)
    return blocked_by(blocker, merge)


def _remnant(case: Case, merge: Merge) -> Verdict | None:
    """Advice against carrying what still fits of a patch that upstream has taken, and perhaps reworked since."""
    original = case.original
    if original.patch.keep or not any(hunk.taken or hunk.how for hunk in merge.hunks):
        return None
    origin = case.log.origin(original.parsed.header, original.sections)
    if not origin or not origin.whole or origin.reverted_by:
        return None
    weighing = weigh(merge, case.drift)
    reason = f"The new release includes it as commit {origin.commit.id[:12]}, and has changed that code since."
    evidence = replace(weighing.evidence, commit=origin.commit)
    return None if weighing.untouched else Verdict(Status.SUPERSEDED, reason, merge, evidence=evidence)


def _doubts(case: Case, merge: Merge) -> Iterator[Original]:
    """The unsettled patches whose absence may have passed for upstream's doing."""
    for file in merge.files:
        doubtful = [edit for hunk in file.hunks for edit in hunk.taken if not _is_news(edit, file, hunk, case.drift)]
        for hunk, edits in zip(file.hunks, file.section.hunk_edits, strict=True):
            doubtful += edits if hunk.how else ()
        if doubtful or (file.taken and not file.hunks):
            yield from filter(None, [Footprints(file.section, case.lacking.unsettled).under(doubtful)])


def _is_news(edit: Edit, file: FileFate, hunk: HunkFate, drift: Drift) -> bool:
    """Whether the edit adds a line that the new release has gained."""
    was, now = drift.old.get(file.section.source) or Text(), hunk.text or Text()
    return any(key and now.count(key) > was.count(key) for key in map(bytes.strip, edit.added))
