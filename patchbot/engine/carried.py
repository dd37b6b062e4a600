"""The verdict on a patch that fits: how far it drifted, and its new bytes, proven."""

from patchbot.diff import parse
from patchbot.engine.merging.fate import Merge
from patchbot.engine.patching.apply import Application, apply_patch
from patchbot.engine.patching.stack import Stack, same_file
from patchbot.engine.verdict import Case, Verdict, counted, sentence
from patchbot.engine.writing.rewrite import refreshed
from patchbot.errors import BadPatchError
from patchbot.report import Status


def judge_carried(case: Case, merge: Merge, renumber: bool) -> Verdict:
    original, measured = case.original, case.measured
    renamed_upstream = any(file.section.diff.transfer and not file.acts for file in merge.files)
    if measured.problem or renamed_upstream or not _same_files(measured.after, merge.after, measured.before):
        status, reason = Status.MERGED, _merged_reason(merge, measured)
    else:
        status, reason = _drift(measured)
    if status is Status.CLEAN or (status is Status.OFFSET and not renumber):
        return Verdict(status, reason, merge, merge.after)
    content = refreshed(original.patch, original.parsed, merge)
    if not _proven(case, content, merge.after):
        return Verdict(Status.CONFLICT, "Its changes fit, but no patch in its style would apply them exactly.", merge)
    return Verdict(status, reason, merge, merge.after, content)


def _drift(measured: Application) -> tuple[Status, str]:
    fuzz = max((match.fuzz for match in measured.matches), default=0)
    offset = max((abs(match.offset) for match in measured.matches), default=0)
    if fuzz and any(hunk.cut_short for section in measured.sections for hunk in section.hunks):
        return Status.FUZZ, f"Needs fuzz {fuzz}: its last hunk is cut short, or lacks a final newline."
    if fuzz:
        return Status.FUZZ, f"Applies in the right place, with fuzz {fuzz}."
    if offset:
        return Status.OFFSET, f"Applies in the right place, up to {counted(offset, 'line')} away."
    if any(section.diff.payload for section in measured.sections):
        return Status.CLEAN, "Applies exactly; its binary data needs git apply."
    return Status.CLEAN, "Applies exactly."


def _merged_reason(merge: Merge, measured: Application) -> str:
    renamed = (file for file in merge.files if file.path and file.path != file.section.source)
    notes = [f"followed {file.section.source} to {file.path}" for file in renamed]
    taken_files = sum(file.taken and not file.hunks for file in merge.files)
    if count := taken_files + sum(bool(hunk.taken) for hunk in merge.hunks):
        notes.append(f"left out what upstream has already, in {counted(count, 'hunk')}")
    notes += [hunk.how for hunk in merge.hunks if hunk.how]
    if not measured.problem and not _same_files(measured.after, merge.after, measured.before):
        notes.insert(0, "GNU patch would apply it wrongly" if notes else "GNU patch would pick a lookalike block")
    return sentence("; ".join(dict.fromkeys(notes)) or "its context changed past fuzz 2, but not the lines it edits")


def _proven(case: Case, content: bytes, expected: Stack) -> bool:
    """The bytes to be written apply with no fuzz and no offset, and give just what was merged."""
    try:
        parsed = parse(content)
        applied = apply_patch(case.original.patch, parsed, case.measured.before)
    except BadPatchError:
        return False
    return applied.exact and not parsed.damage and _same_files(applied.after, expected, applied.before)


def _same_files(one: Stack, other: Stack, beneath: Stack) -> bool:
    paths = {*one.since(beneath), *other.since(beneath)}
    return all(same_file(one.get(path), other.get(path)) for path in paths)
