"""A patch's new bytes. What still fits keeps the author's bytes, and the rest is written in the author's style."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from patchbot import lazy
from patchbot.diff import FileDiff, Hunk, mailbox, split_lines
from patchbot.diff.header import retarget
from patchbot.diff.hunks import RCS_KEYWORD, USUAL_CONTEXT, hunk_lines
from patchbot.diff.writer import renumbered, written
from patchbot.engine.lines.text import FileText, LineEdit
from patchbot.engine.patching.apply import Application
from patchbot.engine.patching.bases import BaseApplication
from patchbot.engine.patching.gnu import edits_at, match_hunks
from patchbot.engine.patching.tolerance import git_agrees
from patchbot.engine.results import FileResult, Merge
from patchbot.engine.writing.forms import in_authors_form, in_quilts_form
from patchbot.series import Patch, Series, Tolerance

GIT_ACTION = lazy.regex(
    rb"(?:old|new|deleted file|new file) mode |(?:rename|copy) (?:from|to) |(?:dis)?similarity index "
)


class Piece(NamedTuple):
    """Edits that belong together, and the author's hunk for them, if there is one."""

    edits: tuple[LineEdit, ...]
    original: Hunk | None = None
    """As it is applied."""


class _Window(NamedTuple):
    start: int
    end: int
    piece: Piece
    intact: bool


def new_content(
    on_base: BaseApplication, merge: Merge, measured: Application, series: Series, merged: bool
) -> bytes | None:
    """None where the file stays as it is. `merged` says that its present bytes do not give the merge.

    Raises BadPatchError where no patch in its style would apply exactly.
    """
    patch, stack = on_base.patch, measured.before
    content = patch.content
    if merged or not (measured.accepted and (measured.exact if series.renumber else measured.fits)):
        diffs = (list(_diffs(patch, result, series.tolerance)) for result in merge.files)
        authors = [result.section for result in merge.files]
        content = in_authors_form(patch, mailbox.with_diffs(on_base.parsed, diffs), authors, stack, merge.after)
    if series.style == "quilt":
        content = in_quilts_form(replace(patch, content=content), stack) or content
    return None if content == patch.content else content


def write_hunks(
    patch: Patch, diff: FileDiff, text: FileText, pieces: Sequence[Piece], tolerance: Tolerance
) -> tuple[Hunk, ...]:
    """Hunks that make these edits to `text` with no offset and no fuzz."""
    hunks = []
    growth = 0
    for start, end, (edits, original), intact in _joined(
        [_window(text, piece, tolerance) for piece in sorted(pieces, key=lambda p: p.edits)]
    ):
        lines = original.lines if original and intact else hunk_lines(text.lines, start, end, edits)
        hunk = Hunk(
            start, start + growth, lines, original.heading if original else b"", original.raw if original else b""
        )
        hunk = hunk.reversed() if patch.reverse else hunk
        hunks.append(renumbered(hunk, diff) if intact else written(hunk, diff, patch.binary))
        growth += sum(edit.growth for edit in edits)
    return tuple(hunks)


def _diffs(patch: Patch, result: FileResult, tolerance: Tolerance) -> Iterator[FileDiff]:
    """One for the file itself, and one for each other file that its code moved to."""
    section, diff = result.section, result.section.diff
    pieces: dict[str | None, list[Piece]] = {result.path: []}
    texts = {}
    for hunk, original in zip(result.hunks, section.hunks, strict=True):
        if hunk.edits and hunk.text:
            pieces.setdefault(hunk.path, []).append(Piece(hunk.edits, original))
            texts[hunk.path] = hunk.text
    for path, group in pieces.items():
        acts = result.acts and path == result.path
        if path is None or not (group or acts):
            continue
        header = diff.header if acts or not _acts(diff) else _without(diff.header, GIT_ACTION)
        if diff.hunks and not group:
            header = _without(header, re.compile(rb"--- |\+\+\+ |index "))
        if path != section.source:
            header = retarget(
                header, *(posixpath.relpath(name, patch.directory or ".") for name in (section.source, path))
            )
        yield replace(
            diff, header=header, hunks=write_hunks(patch, diff, texts[path], group, tolerance) if group else ()
        )


def _acts(diff: FileDiff) -> bool:
    return bool(diff.transfer) or diff.old.mode != diff.new.mode


def _without(header: bytes, pattern: re.Pattern[bytes]) -> bytes:
    return b"".join(line for line in split_lines(header) if not pattern.match(line))


def _window(text: FileText, piece: Piece, tolerance: Tolerance) -> _Window:
    edits, original = piece
    context = USUAL_CONTEXT
    if original:
        start = edits[0].start - original.context[0]
        moved = replace(original, old_start=start, new_start=start)
        match = match_hunks(text, [moved])[0] if start >= 0 else None
        exact = match and not (match.fuzz or match.offset or original.cut_short) and edits_at(original, start) == edits
        if match and exact and (tolerance.program == "patch" or git_agrees(moved, match, text)):
            return _Window(start, start + len(original.old), piece, intact=True)
        context = max(original.context) or USUAL_CONTEXT
    while True:
        start, end = max(edits[0].start - context, 0), min(edits[-1].end + context, len(text))
        if context == 1 or not any(map(RCS_KEYWORD.search, text.lines[start:end])):
            return _Window(start, end, piece, intact=False)
        context -= 1


def _joined(windows: list[_Window]) -> list[_Window]:
    """git refuses hunks that overlap."""
    joined: list[_Window] = []
    for window in windows:
        if joined and window.start < joined[-1].end:
            start, _, (edits, original), _ = joined.pop()
            edits += window.piece.edits
            context = max(edits[0].start - start, window.end - edits[-1].end)
            window = _Window(max(edits[0].start - context, 0), edits[-1].end + context, Piece(edits, original), False)
        joined.append(window)
    return joined
