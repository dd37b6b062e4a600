"""Carries one patch, file by file, from the stack that it was written for to the new one."""

import posixpath
from collections.abc import Iterable, Sequence
from itertools import pairwise

from msgspec.structs import replace

from patchbot.engine.apply import Section
from patchbot.engine.drift import Drift
from patchbot.engine.fate import FileFate, HunkFate, Merge
from patchbot.engine.hunks import FileMerge
from patchbot.engine.stack import Files, Stack
from patchbot.engine.text import Edit, Text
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
    return Merge(tuple(fates), current)


def _file_fate(section: Section, stack: Stack, drift: Drift) -> FileFate:
    if section.before is None:
        return _creation(section, stack, drift)
    path = section.source if stack.get(section.source) else drift.renamed(section.source)
    text = stack.get(path) if path else None
    if text and (text.mode == SYMLINK) != (section.before.mode == SYMLINK):
        return _failed(section, path, text, "upstream changed the kind of file")
    if section.after is None or section.diff.payload:
        return _whole_file(section, section.before, path, text, drift)
    transfers = bool(section.diff.transfer)
    if transfers and (arrived := stack.get(section.target)):
        path, text, transfers = section.target, arrived, False
        if section.diff.transfer == "rename" and stack.get(section.source):
            return _failed(section, path, text, f"upstream has a {section.target} of its own")
    if transfers and path != section.source:
        return _failed(section, path, text, "upstream renamed or removed the file that it renames")
    changes_mode = section.after.mode != section.before.mode and (text is None or text.mode != section.after.mode)
    if text is None and (changes_mode or not section.hunks):
        return _failed(section, path, text, "the file is gone")
    hunks = FileMerge(section.source, section.before, _hunk_edits(section), path, stack, drift).fates()
    if section.diff.transfer and not transfers and any(hunk.edits for hunk in hunks):
        return _failed(section, path, text, f"upstream has a {section.target} too, without all of its changes")
    # A mode that the pinned release has already proves nothing, so the diff that sets it stays.
    idle = not section.hunks and not section.diff.transfer and section.after.mode == section.before.mode
    return FileFate(section, path, text, hunks, acts=transfers or changes_mode or idle)


def _creation(section: Section, stack: Stack, drift: Drift) -> FileFate:
    path, ours = section.target, section.after or Text()
    text = stack.get(path)
    if text is None or (not text.content and ours.content):
        hunks = tuple(HunkFate(path, Text(), edits) for edits in _hunk_edits(section))
        return FileFate(section, path, None, hunks, acts=True)
    mode_agrees = section.diff.new.mode is None or text.mode == ours.mode
    if text.content == ours.content and mode_agrees:
        return _taken(section, path, text)
    hunks = FileMerge(path, Text(), _hunk_edits(section), path, stack, drift).fates()
    if mode_agrees and hunks and all(hunk.taken and not hunk.edits and not hunk.failure for hunk in hunks):
        return FileFate(section, path, text, hunks)
    return _failed(section, path, text, "upstream has added a different file of this name")


def _whole_file(section: Section, before: Text, path: str | None, text: Text | None, drift: Drift) -> FileFate:
    """A deletion or a binary patch: all or nothing."""
    if text and text.content == before.content:
        return FileFate(
            section, path, text, tuple(HunkFate(path, text, edits) for edits in _hunk_edits(section)), acts=True
        )
    if text and section.after and text.content == section.after.content:
        return _taken(section, path, text)
    if text is None and section.after is None:
        if not drift.absorbed(section.source, before):
            return _taken(section, path, text)
        return _failed(section, path, text, "upstream moved the code that it deletes into other files")
    what = "the file that it deletes" if section.after is None else "the binary file"
    return _failed(section, path, text, f"upstream changed {what}" if text else "the file is gone")


def _hunk_edits(section: Section) -> list[tuple[Edit, ...]]:
    """GNU patch appends a bare insertion that is aimed past the end of the file."""
    length = len(section.before or Text())
    clamped = (
        tuple(Edit(min(start, length), min(end, length), added) for start, end, added in match.edits)
        for match in section.matches
        if match
    )
    return list(clamped)


def _taken(section: Section, path: str | None, text: Text | None) -> FileFate:
    return FileFate(section, path, text, tuple(HunkFate(path, text, taken=edits) for edits in _hunk_edits(section)))


def _failed(section: Section, path: str | None, text: Text | None, failure: str) -> FileFate:
    return FileFate(section, path, text, tuple(HunkFate(failure=failure) for _ in section.hunks), failure=failure)


def _with_folder_checked(fate: FileFate, drift: Drift) -> FileFate:
    """A patch whose files moved should not leave a new one behind."""
    folder = posixpath.dirname(fate.section.target) + "/"
    had, has = (any(path.startswith(folder) for path in release.listing) for release in (drift.old, drift.new))
    if fate.section.before is None and fate.acts and had and not has:
        return _failed(fate.section, fate.path, None, f"upstream no longer has the folder {folder}")
    return fate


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
        result = Text(merged.content, merged.mode if section.after.mode == section.before.mode else section.after.mode)
    if not section.diff.transfer:
        return files | {fate.path: result}
    return files | {fate.path: fate.text if section.diff.transfer == "copy" else None, section.target: result}


def by_path(hunks: Sequence[HunkFate]) -> dict[str, list[HunkFate]]:
    """The hunks that have work left, in the order of their files' lines."""
    grouped: dict[str, list[HunkFate]] = {}
    for hunk in hunks:
        if hunk.path and hunk.edits:
            grouped.setdefault(hunk.path, []).append(hunk)
    return {path: sorted(group, key=lambda hunk: hunk.edits[0]) for path, group in grouped.items()}
