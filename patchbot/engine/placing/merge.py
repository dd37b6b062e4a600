"""Carries one patch, file by file, from the stack that it was written for to the new one."""

import posixpath
from collections.abc import Iterable, Sequence
from itertools import pairwise

from msgspec.structs import replace

from patchbot.engine.lines.align import Alignment
from patchbot.engine.lines.text import FileText
from patchbot.engine.patching.apply import AppliedDiff
from patchbot.engine.patching.stack import Files, Stack, same_kind
from patchbot.engine.placing.checks import CHECKS, Check, objection
from patchbot.engine.placing.hunks import FileMerge
from patchbot.engine.placing.placement import placements
from patchbot.engine.placing.wholeness import kept_whole, without_half_moves, without_repeats
from patchbot.engine.results import FileResult, HunkResult, Merge, by_path
from patchbot.engine.tree_changes import TreeChanges
from patchbot.reasons import Reason, Why


def merge_patch(sections: Iterable[AppliedDiff], stack: Stack, changes: TreeChanges) -> Merge:
    results = []
    current, starts = stack, dict[int, Stack]()
    for section in sections:
        start = starts.setdefault(section.batch, current)
        result = _without_collisions(
            _file_result(section, start if section.diff.transfer == "copy" else current, changes)
        )
        results.append(result := checked(result, changes))
        current = current.with_files(effect(result))
    if any(result.path != result.section.source for result in results):
        results = [_with_folder_checked(result, changes) for result in results]
    return Merge(tuple(without_repeats(without_half_moves(results))), current)


def checked(file: FileResult, changes: TreeChanges, checks: Sequence[Check] = CHECKS) -> FileResult:
    hunks = list(file.hunks)
    for number, edit in placements(file, changes):
        if not hunks[number].failure and (reason := objection(edit, checks)):
            if file.section.before is None:
                return _failed(file, reason)
            hunks[number] = HunkResult(taken=hunks[number].taken, failure=reason)
    return replace(file, hunks=kept_whole(hunks, file.alignment.old, file.section.source))


def _file_result(section: AppliedDiff, stack: Stack, changes: TreeChanges) -> FileResult:
    path = _successor(section, stack, changes)
    text = stack.get(path) if path else None
    result = FileResult(section, path, text, Alignment(section.before or FileText(), text or FileText()))
    if section.before is None:
        return _creation(result, stack, changes)
    if not same_kind(text, section.before):
        return _failed(result, Why.FILE_KIND)
    if section.after is None or section.diff.payload:
        return _whole_file(result, section.before, changes)
    changes_mode = section.after.mode != section.before.mode and (text is None or text.mode != section.after.mode)
    if text is None and (changes_mode or not section.hunks):
        return _failed(result, Why.FILE_GONE)
    result = replace(result, hunks=_merged_hunks(result, stack, changes), acts=changes_mode)
    if section.diff.transfer:
        return _transfer(result, stack, changes)
    # A mode that the pinned release has already proves nothing, so the diff that sets it stays.
    return result if section.hunks or section.after.mode != section.before.mode else replace(result, acts=True)


def _successor(section: AppliedDiff, stack: Stack, changes: TreeChanges) -> str | None:
    moved = section.before and section.after and stack.link_target(section.source)
    if moved and moved == changes.renamed(section.source):  # Upstream left a symlink behind.
        return moved
    if section.before is None or stack.get(section.target):
        return section.target
    return section.source if stack.get(section.source) else changes.renamed(section.source)


def _merged_hunks(result: FileResult, stack: Stack, changes: TreeChanges) -> tuple[HunkResult, ...]:
    path = result.path if result.text else None
    section, ours = result.section, result.section.after or FileText()
    return FileMerge(section.source, path, result.alignment, ours, section.hunk_edits, stack, changes).results()


def _transfer(result: FileResult, stack: Stack, changes: TreeChanges) -> FileResult:
    """A rename or a copy."""
    section = result.section
    if result.path == section.source:
        return replace(result, acts=True)
    if result.path != section.target:
        return _failed(result, Why.SOURCE_GONE.of(section.target))
    if section.diff.transfer == "copy":
        did_the_same = result.taken
    else:
        did_the_same = not stack.get(section.source) and (
            result.taken or changes.renamed(section.source) == result.path
        )
    if not did_the_same:
        return _failed(result, Why.TARGET_EXISTS.of(section.target))
    return result


def _creation(result: FileResult, stack: Stack, changes: TreeChanges) -> FileResult:
    ours, text = result.section.after or FileText(), result.text
    if text is None or (not text.content and ours.content):
        if twin := changes.arrived_as(result.section.target, ours):
            return _failed(result, Why.LIKE_FILE_ADDED.of(twin))
        return _unchanged(result)
    if result.section.diff.new.mode in (None, text.mode):
        if text.content == ours.content:
            return _taken(result)
        if result.section.hunks and (merged := replace(result, hunks=_merged_hunks(result, stack, changes))).taken:
            return merged
    return _failed(result, Why.OTHER_FILE_ADDED)


def _whole_file(result: FileResult, before: FileText, changes: TreeChanges) -> FileResult:
    """A deletion or a binary patch: all or nothing."""
    text, after = result.text, result.section.after
    is_blind = bool(before.content) and not (result.section.hunks or result.section.diff.payload)
    if text and (is_blind or text.content == before.content):
        return _unchanged(result)
    if text and after and text.content == after.content:
        return _taken(result)
    if text:
        return _failed(result, Why.BINARY_CHANGED if after else Why.DELETED_FILE_CHANGED)
    if after:
        return _failed(result, Why.FILE_GONE)
    if changes.absorbed(result.section.source, before):
        return _failed(result, Why.DELETED_CODE_MOVED)
    return _taken(result)


def _unchanged(result: FileResult) -> FileResult:
    hunks = (HunkResult(result.path, result.text or FileText(), edits) for edits in result.section.hunk_edits)
    return replace(result, hunks=tuple(hunks), acts=True)


def _taken(result: FileResult) -> FileResult:
    return replace(
        result, hunks=tuple(HunkResult(result.path, result.text, taken=edits) for edits in result.section.hunk_edits)
    )


def _failed(result: FileResult, failure: Reason) -> FileResult:
    return replace(
        result, hunks=tuple(HunkResult(failure=failure) for _ in result.section.hunks), acts=False, failure=failure
    )


def _with_folder_checked(result: FileResult, changes: TreeChanges) -> FileResult:
    """A patch whose files moved should not leave a new one behind."""
    if result.section.before or not result.acts:
        return result
    folder = posixpath.dirname(result.section.target) + "/"
    had, has = (any(path.startswith(folder) for path in release.listing) for release in (changes.old, changes.new))
    return _failed(result, Why.FOLDER_GONE.of(folder)) if had and not has else result


def _without_collisions(result: FileResult) -> FileResult:
    spans = sorted(
        (hunk.path, hunk.edits[0].start, hunk.edits[-1].end, n) for n, hunk in enumerate(result.hunks) if hunk.edits
    )
    colliding = {
        number
        for (path, start, end, one), (next_path, next_start, _, other) in pairwise(spans)
        if path == next_path and (next_start < end or next_start == start)
        for number in (one, other)
    }
    collided = HunkResult(failure=Why.HUNKS_COLLIDE)
    return replace(result, hunks=tuple(collided if n in colliding else hunk for n, hunk in enumerate(result.hunks)))


def effect(result: FileResult) -> Files:
    files: dict[str, FileText | None] = {}
    for path, hunks in by_path(result.hunks).items():
        files[path] = (hunks[0].text or FileText()).edited(edit for hunk in hunks for edit in hunk.edits)
    section = result.section
    if not result.acts or result.path is None:
        return files
    if section.before is None or section.after is None or section.diff.payload:
        text = section.after
    else:
        merged = files.pop(result.path, None) or result.text or FileText()
        text = merged if section.after.mode == section.before.mode else merged.with_mode(section.after.mode)
    if not section.diff.transfer:
        return files | {result.path: text}
    return files | ({result.path: None} if section.diff.transfer == "rename" else {}) | {section.target: text}
