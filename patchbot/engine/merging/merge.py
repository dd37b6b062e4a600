"""Carries one patch, file by file, from the stack that it was written for to the new one."""

import posixpath
from collections.abc import Iterable, Sequence
from itertools import pairwise

from msgspec.structs import replace

from patchbot.engine.lines.align import Alignment
from patchbot.engine.lines.text import Text
from patchbot.engine.merging.drift import Drift
from patchbot.engine.merging.fate import FileFate, HunkFate, Merge
from patchbot.engine.merging.hunks import FileMerge
from patchbot.engine.merging.names import Names
from patchbot.engine.merging.wholeness import without_half_moves
from patchbot.engine.patching.apply import Section
from patchbot.engine.patching.stack import Files, Stack
from patchbot.tree import SYMLINK


def merge_patch(sections: Iterable[Section], stack: Stack, drift: Drift) -> Merge:
    fates = []
    current = stack
    for section in sections:
        fate = _without_collisions(_file_fate(section, stack if section.diff.transfer == "copy" else current, drift))
        fates.append(fate)
        current = current.with_files(_effect(fate))
    if any(fate.path != fate.section.source for fate in fates):
        fates = [_with_folder_checked(fate, drift) for fate in fates]
    return Merge(tuple(without_half_moves(fates)), current)


def _file_fate(section: Section, stack: Stack, drift: Drift) -> FileFate:
    path = _successor(section, stack, drift)
    text = stack.get(path) if path else None
    fate = FileFate(section, path, text, Alignment(section.before or Text(), text or Text()))
    if section.before is None:
        return _creation(fate, stack, drift)
    if text and (text.mode == SYMLINK) != (section.before.mode == SYMLINK):
        return _failed(fate, "upstream changed the kind of file")
    if section.after is None or section.diff.payload:
        return _whole_file(fate, section.before, drift)
    changes_mode = section.after.mode != section.before.mode and (text is None or text.mode != section.after.mode)
    if text is None and (changes_mode or not section.hunks):
        return _failed(fate, "the file is gone")
    fate = replace(fate, hunks=_merged_hunks(fate, stack, drift), acts=changes_mode)
    if section.diff.transfer:
        return _transfer(fate, stack, drift)
    # A mode that the pinned release has already proves nothing, so the diff that sets it stays.
    return fate if section.hunks or section.after.mode != section.before.mode else replace(fate, acts=True)


def _successor(section: Section, stack: Stack, drift: Drift) -> str | None:
    if section.before is None or stack.get(section.target):
        return section.target
    return section.source if stack.get(section.source) else drift.renamed(section.source)


def _merged_hunks(fate: FileFate, stack: Stack, drift: Drift) -> tuple[HunkFate, ...]:
    path = fate.path if fate.text else None
    return FileMerge(fate.section.source, path, fate.alignment, fate.section.hunk_edits, stack, drift).fates()


def _transfer(fate: FileFate, stack: Stack, drift: Drift) -> FileFate:
    """A rename or a copy."""
    section = fate.section
    if fate.path == section.source:
        return replace(fate, acts=True)
    if fate.path != section.target:
        return _failed(fate, f"upstream renamed or removed the file that it makes {section.target} from")
    if section.diff.transfer == "copy":
        did_the_same = fate.taken
    else:
        did_the_same = not stack.get(section.source) and (fate.taken or drift.renamed(section.source) == fate.path)
    if not did_the_same:
        return _failed(fate, f"upstream has a {section.target} of its own")
    return fate


def _creation(fate: FileFate, stack: Stack, drift: Drift) -> FileFate:
    ours, text = fate.section.after or Text(), fate.text
    if text is None or (not text.content and ours.content):
        if twin := drift.arrived_as(fate.section.target, ours):
            return _failed(fate, f"upstream has added a like file as {twin}")
        if name := Names(fate.section.target, fate.alignment, ours.lines, drift).removed(
            ours.lines, 0, fate.alignment.new, 0
        ):
            return _failed(fate, f"it uses `{name}`, which upstream has removed")
        return _unchanged(fate)
    if fate.section.diff.new.mode in (None, text.mode):
        if text.content == ours.content:
            return _taken(fate)
        if fate.section.hunks and (merged := replace(fate, hunks=_merged_hunks(fate, stack, drift))).taken:
            return merged
    return _failed(fate, "upstream has added a different file of this name")


def _whole_file(fate: FileFate, before: Text, drift: Drift) -> FileFate:
    """A deletion or a binary patch: all or nothing."""
    text, after = fate.text, fate.section.after
    if text and text.content == before.content:
        return _unchanged(fate)
    if text and after and text.content == after.content:
        return _taken(fate)
    if text:
        return _failed(fate, "upstream changed the " + ("binary file" if after else "file that it deletes"))
    if after:
        return _failed(fate, "the file is gone")
    if drift.absorbed(fate.section.source, before):
        return _failed(fate, "upstream moved the code that it deletes into other files")
    return _taken(fate)


def _unchanged(fate: FileFate) -> FileFate:
    hunks = (HunkFate(fate.path, fate.text or Text(), edits) for edits in fate.section.hunk_edits)
    return replace(fate, hunks=tuple(hunks), acts=True)


def _taken(fate: FileFate) -> FileFate:
    return replace(fate, hunks=tuple(HunkFate(fate.path, fate.text, taken=edits) for edits in fate.section.hunk_edits))


def _failed(fate: FileFate, failure: str) -> FileFate:
    return replace(
        fate, hunks=tuple(HunkFate(failure=failure) for _ in fate.section.hunks), acts=False, failure=failure
    )


def _with_folder_checked(fate: FileFate, drift: Drift) -> FileFate:
    """A patch whose files moved should not leave a new one behind."""
    if fate.section.before or not fate.acts:
        return fate
    folder = posixpath.dirname(fate.section.target) + "/"
    had, has = (any(path.startswith(folder) for path in release.listing) for release in (drift.old, drift.new))
    return _failed(fate, f"upstream no longer has the folder {folder}") if had and not has else fate


def _without_collisions(fate: FileFate) -> FileFate:
    spans = sorted(
        (hunk.path, hunk.edits[0].start, hunk.edits[-1].end, n) for n, hunk in enumerate(fate.hunks) if hunk.edits
    )
    colliding = {
        number
        for (path, start, end, one), (next_path, next_start, _, other) in pairwise(spans)
        if path == next_path and (next_start < end or next_start == start)
        for number in (one, other)
    }
    collided = HunkFate(failure="another of its hunks now goes to the same place")
    return replace(fate, hunks=tuple(collided if n in colliding else hunk for n, hunk in enumerate(fate.hunks)))


def _effect(fate: FileFate) -> Files:
    files: dict[str, Text | None] = {}
    for path, hunks in by_path(fate.hunks).items():
        files[path] = (hunks[0].text or Text()).edited(edit for hunk in hunks for edit in hunk.edits)
    section = fate.section
    if not fate.acts or fate.path is None:
        return files
    if section.before is None or section.after is None or section.diff.payload:
        result = section.after
    else:
        merged = files.pop(fate.path, None) or fate.text or Text()
        result = merged if section.after.mode == section.before.mode else merged.with_mode(section.after.mode)
    if not section.diff.transfer:
        return files | {fate.path: result}
    return files | ({fate.path: None} if section.diff.transfer == "rename" else {}) | {section.target: result}


def by_path(hunks: Sequence[HunkFate]) -> dict[str, list[HunkFate]]:
    """The hunks that have work left, in the order of their files' lines."""
    grouped: dict[str, list[HunkFate]] = {}
    for hunk in hunks:
        if hunk.path and hunk.edits:
            grouped.setdefault(hunk.path, []).append(hunk)
    return {path: sorted(group, key=lambda hunk: hunk.edits[0]) for path, group in grouped.items()}
