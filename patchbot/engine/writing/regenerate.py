"""A patch's bytes for files that a person has edited, keeping what still holds of the author's."""

import posixpath
from collections import deque
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from patchbot.diff import FileDiff, Hunk, PatchFile, git, mailbox
from patchbot.diff.header import new_header
from patchbot.diff.hunks import USUAL_CONTEXT, grouped
from patchbot.diff.model import Side
from patchbot.diff.reader import parse_text
from patchbot.engine.lines.linediff import edits_between
from patchbot.engine.lines.text import FileText, LineEdit
from patchbot.engine.patching.apply import Application, AppliedDiff, apply_patch, read_patch
from patchbot.engine.patching.gnu import match_hunks
from patchbot.engine.patching.release import Release
from patchbot.engine.patching.stack import Stack, same_file
from patchbot.engine.writing.forms import in_authors_form, in_quilts_form
from patchbot.engine.writing.rewrite import Piece, write_hunks
from patchbot.series import Patch, Series, Tolerance
from patchbot.tree import File

Snapshot = Mapping[str, File | None]


def rewrite_patch(patch: Patch, before: Snapshot, after: Snapshot, series: Series | None = None) -> bytes:
    """The bytes are proven to turn `before` into `after`. Raises BadPatchError where no patch in its style can."""
    tolerance = series.tolerance if series else Tolerance()
    changed = [path for path in {*before, *after} if before.get(path) != after.get(path)]
    olds, news = (
        {path: FileText(file.content, file.mode) if (file := side.get(path)) else None for path in changed}
        for side in (before, after)
    )
    start = Stack(Release(None, tolerance=tolerance), olds)
    end = start.with_files(news)
    parsed = read_patch(patch, replace(tolerance, empty=False))
    diffs = [diff for step in _steps(patch, parsed, start, end) for diff in _diffs(patch, *step)]
    authors = apply_patch(patch, parsed, start).sections
    content = in_authors_form(patch, mailbox.with_diffs(parsed, diffs), authors, start, end)
    return (series and series.style == "quilt" and in_quilts_form(replace(patch, content=content), start)) or content


def one_diff_per_file(patch: Patch, applied: Application) -> Application:
    if len({section.target for section in applied.sections}) == len(applied.sections):
        return applied
    parsed = PatchFile(tuple(section.diff for section in applied.sections))
    net = b"".join(
        bytes(replace(diff, lead=b""))
        for diffs in _diffs(patch, parsed, applied.before, applied.after)
        for diff in diffs
    )
    program = applied.before.release.tolerance.program
    return apply_patch(patch, parse_text(net, program), applied.before)


def _steps(patch: Patch, parsed: PatchFile, start: Stack, end: Stack) -> list[tuple[PatchFile, Stack, Stack]]:
    """Shares the change among a mailbox's mails. Those at either end that still fit keep their own part of it."""
    parts = deque(PatchFile(mail.files) for mail in mailbox.mails(parsed) if mail.files)
    first, last = [], []
    while len(parts) > 1 and (undone := apply_patch(replace(patch, reverse=not patch.reverse), parts[-1], end)).fits:
        last.append((parts.pop(), undone.after, end))
        end = undone.after
    while len(parts) > 1 and (done := apply_patch(patch, parts[0], start)).fits:
        first.append((parts.popleft(), start, done.after))
        start = done.after
    return [*first, (PatchFile(tuple(diff for part in parts for diff in part.files)), start, end), *reversed(last)]


def _diffs(patch: Patch, parsed: PatchFile, start: Stack, end: Stack) -> list[list[FileDiff]]:
    """What takes the place of each of its diffs."""
    sections = apply_patch(patch, parsed, start).sections
    tolerance = start.release.tolerance
    left = {path for path in {*start.changed, *end.changed} if not same_file(start.get(path), end.get(path))}
    diffs: list[list[FileDiff]] = [[] for _ in sections]
    for section, own in zip(sections, diffs, strict=True):
        old, new = start.get(section.source), end.get(section.target)
        if section.target in left and _header_fits(patch, section, old, new, end.get(section.source)):
            own.append(_with_hunks(patch, section.diff, section.hunks, old, new, tolerance))
            left -= {section.source, section.target}
    for path in sorted(left):
        old, new = start.get(path), end.get(path)
        diff = _new_diff(patch, parsed.files[0], sections[0].target, path, old, new)
        hunks = [hunk for section in sections for hunk in section.hunks if section.target == path]
        own = next(filter(None, reversed(diffs)), diffs[0])
        own.append(_with_hunks(patch, diff, hunks, old, new, tolerance))
    return diffs


def _header_fits(
    patch: Patch, section: AppliedDiff, old: FileText | None, new: FileText | None, source_after: FileText | None
) -> bool:
    diff = section.diff
    was, now = (diff.new, diff.old) if patch.reverse else (diff.old, diff.new)
    if diff.payload:
        return bool(new and section.after and not section.problem and new.file == section.after.file)
    if (
        diff.transfer == "copy"
        or (diff.transfer and source_after)
        or (old is None, new is None) != (was.absent, now.absent)
    ):
        return False
    same_text = (old or FileText()).content == (new or FileText()).content
    return bool(diff.hunks) != same_text and (new is None or new.mode == (now.mode or (old or FileText()).mode))


def _new_diff(
    patch: Patch, model: FileDiff, model_path: str, path: str, old: FileText | None, new: FileText | None
) -> FileDiff:
    """Named as `model` names its own file."""
    model_name, name = (posixpath.relpath(one, patch.directory or ".") for one in (model_path, path))
    names = [side.name or "" for side in (model.old, model.new)]
    prefixes = [known[: known.rindex(model_name)] if model_name in known else None for known in names]
    known = next((prefix for prefix in prefixes if prefix is not None), "")
    prefixes = ["a/", "b/"] if known in ("a/", "b/") else [known if prefix is None else prefix for prefix in prefixes]
    texts = (new, old) if patch.reverse else (old, new)
    sides = [
        Side(f"{prefix}{name}", text is None, text.mode if text else None)
        for prefix, text in zip(prefixes, texts, strict=True)
    ]
    has_hunks = (old or FileText()).content != (new or FileText()).content
    index = found[0] + b"\n" if has_hunks and (found := git.INDEX.search(model.header)) else b""  # Made true later.
    header = new_header(sides[0], sides[1], has_hunks, b"diff --git " in model.header, index)
    return FileDiff(b"", header.replace(b"\n", b"\r\n") if model.crlf else header, sides[0], sides[1], crlf=model.crlf)


def _with_hunks(
    patch: Patch,
    diff: FileDiff,
    authors: Sequence[Hunk],
    old: FileText | None,
    new: FileText | None,
    tolerance: Tolerance,
) -> FileDiff:
    if diff.payload:
        return diff
    text = old or FileText()
    known = [Piece(match.edits, hunk) for hunk, match in zip(authors, match_hunks(text, authors), strict=True) if match]
    pieces = [
        _as_the_author_had_it([LineEdit(*edit) for edit in edits], known, text)
        for edits in grouped(edits_between(text.lines, (new or FileText()).lines))
    ]
    return replace(diff, hunks=write_hunks(patch, diff, text, pieces, tolerance))


def _as_the_author_had_it(edits: Sequence[LineEdit], known: Sequence[Piece], text: FileText) -> Piece:
    """One change can be written as several diffs; the author's is the one to keep."""
    reach = USUAL_CONTEXT
    near = [
        piece
        for piece in known
        if piece.edits[0].start - reach <= edits[-1].end and edits[0].start <= piece.edits[-1].end + reach
    ]
    same = (piece for piece in near if text.edited(piece.edits).content == text.edited(edits).content)
    return next(same, Piece(tuple(edits), near[0].original if near else None))
