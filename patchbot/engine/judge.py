"""Gives a patch that applies to its base a status on the new stack."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from patchbot.engine.carried import judge_carried
from patchbot.engine.evidence.weighing import weigh
from patchbot.engine.lines.syntax import is_comment, is_program, is_test
from patchbot.engine.lines.text import Text
from patchbot.engine.merging.fate import FileFate, Merge
from patchbot.engine.merging.merge import merge_patch
from patchbot.engine.merging.stacking import Footprints, is_news
from patchbot.engine.patching.originals import Original
from patchbot.engine.troubled import judge_troubled
from patchbot.engine.verdict import Case, Verdict, blocked_by
from patchbot.report import Status

BINARY_WITHOUT_DATA = re.compile(rb"\nindex [^\n]*\nBinary files ")


def judge(case: Case, renumber: bool) -> Verdict:
    merge = merge_patch(case.original.sections, case.measured.before, case.drift)
    if merge.failed and not merge.taken:
        return judge_troubled(case, merge)
    blocker = next(_doubts(case, merge), None)
    if blocker and not merge.taken:
        return blocked_by(blocker, merge)
    if not merge.taken:
        verdict = judge_carried(case, merge, renumber)
        return (verdict.status is Status.MERGED and _remnant(case, merge)) or verdict
    weighing, keep = weigh(merge, case.drift), case.original.patch.keep
    evidence = weighing.evidence
    if not blocker and BINARY_WITHOUT_DATA.search(case.original.patch.content):
        reason = "The new release has its text, but it also changes a binary file, and holds no data to compare."
        return Verdict(Status.CONFLICT if keep else Status.SUPERSEDED, reason, merge, evidence=evidence)
    if not blocker:
        reason = "The new release has every line that it adds, and none that it removes."
        return Verdict(Status.UPSTREAMED, reason, merge, evidence=evidence)
    if evidence.found and weighing.mostly_there and not keep:
        reason = f"The new release seems to have it, but it builds on {blocker.patch.name}, which is not settled."
        return Verdict(Status.SUPERSEDED, reason, merge, evidence=evidence)
    return blocked_by(blocker, merge)


def _remnant(case: Case, merge: Merge) -> Verdict | None:
    """Advice against carrying what still fits of a patch that upstream has taken, and perhaps reworked since."""
    original = case.original
    if original.patch.keep or not any(hunk.taken or hunk.how for hunk in merge.hunks):
        return None
    if any(hunk.taken for hunk in merge.hunks) and all(map(_only_trimmings_left, merge.working)):
        reason = "The new release has all of its code; only comments or new tests are left."
        return Verdict(Status.SUPERSEDED, reason, merge, evidence=weigh(merge, case.drift).evidence)
    origin = case.log.origin(original.parsed.header, merge.working)
    if not origin or not origin.whole or origin.reverted_by:
        return None
    weighing = weigh(merge, case.drift)
    reason = f"The new release includes it as commit {origin.commit.id[:12]}, and has changed that code since."
    evidence = replace(weighing.evidence, commit=origin.commit)
    return None if weighing.untouched else Verdict(Status.SUPERSEDED, reason, merge, evidence=evidence)


def _only_trimmings_left(file: FileFate) -> bool:
    path = file.section.target
    if file.acts:
        return file.section.before is None and is_test(path)
    edits = ((hunk.text or Text(), edit) for hunk in file.hunks for edit in hunk.edits)
    keys = [line.strip() for text, edit in edits for line in (*text.lines[edit.start : edit.end], *edit.added)]
    return not keys or (is_program(path) and all(is_comment(key, path) for key in keys))


def _doubts(case: Case, merge: Merge) -> Iterator[Original]:
    """The unsettled patches whose absence may have passed for upstream's doing."""
    for file in merge.files:
        taken = ((edit, hunk.text or Text()) for hunk in file.hunks for edit in hunk.taken)
        doubtful = [edit for edit, text in taken if not is_news(edit, file.section.source, text, case.drift)]
        for hunk, edits in zip(file.hunks, file.section.hunk_edits, strict=True):
            doubtful += edits if hunk.how else ()
        if doubtful or (file.taken and not file.hunks):
            yield from filter(
                None, [Footprints(file.section, case.lacking.unsettled, warily=bool(file.taken)).under(doubtful)]
            )
