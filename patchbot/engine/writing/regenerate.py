"""A patch's bytes for files that a person has edited, keeping what still holds of the author's."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from patchbot.diff import FileDiff, Hunk, PatchFile
from patchbot.diff.header import new_header
from patchbot.diff.model import Side
from patchbot.engine.lines.linediff import edits_between
from patchbot.engine.lines.text import FileText, LineEdit
from patchbot.engine.patching.apply import Section, apply_patch, read_patch
from patchbot.engine.patching.gnu import match_hunks
from patchbot.engine.patching.release import Release
from patchbot.engine.patching.stack import Stack
from patchbot.engine.writing.rewrite import USUAL_CONTEXT, Piece, write_hunks
from patchbot.errors import BadPatchError
from patchbot.series import Patch
from patchbot.tree import File

Snapshot = Mapping[str, File | None]


def rewrite_patch(patch: Patch, before: Snapshot, after: Snapshot) -> bytes:
    """The bytes are proven to turn `before` into `after`. Raises BadPatchError where no patch in its style can."""
    parsed = read_patch(patch)
    changed = sorted(path for path in {*before, *after} if before.get(path) != after.get(path))
    olds, news = (
        {path: FileText(file.content, file.mode) if (file := side.get(path)) else None for path in changed}
        for side in (before, after)
    )
    stack = Stack(Release(None), olds)
    sections = apply_patch(patch, parsed, stack).sections
    files: list[FileDiff] = []
    lead, left = b"", dict.fromkeys(changed)
    for section in sections:
        lead += section.diff.lead
        source, target = section.source, section.target
        if target in left and _header_fits(patch, section, olds.get(source), news[target], news.get(source)):
            files.append(
                replace(_with_hunks(patch, section.diff, section.hunks, olds.get(source), news[target]), lead=lead)
            )
            left = {path: None for path in left if path not in (source, target)}
            lead = b""
    for path in left:
        diff = _new_diff(patch, parsed.files[0], sections[0].target, path, olds[path], news[path])
        hunks = [hunk for section in sections for hunk in section.hunks if section.target == path]
        files.append(replace(_with_hunks(patch, diff, hunks, olds[path], news[path]), lead=b"" if files else lead))
        lead = lead if len(files) > 1 else b""
    content = bytes(PatchFile(tuple(files), lead + parsed.trailer))
    _prove(replace(patch, content=content), stack, after)
    return content


def _prove(patch: Patch, stack: Stack, wanted: Snapshot) -> None:
    applied = apply_patch(patch, read_patch(patch), stack)
    wrong = [path for path in stack.changed if ((text := applied.after.get(path)) and text.file) != wanted.get(path)]
    if wrong or not applied.exact:
        raise BadPatchError(
            f"{patch.name} cannot express the changes to {', '.join(wrong) or 'these files'} in its own style"
        )


def _header_fits(
    patch: Patch, section: Section, old: FileText | None, new: FileText | None, source_after: FileText | None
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
    header = new_header(sides[0], sides[1], has_hunks, git=b"diff --git " in model.header)
    return FileDiff(b"", header.replace(b"\n", b"\r\n") if model.crlf else header, sides[0], sides[1], crlf=model.crlf)


def _with_hunks(
    patch: Patch, diff: FileDiff, authors: Sequence[Hunk], old: FileText | None, new: FileText | None
) -> FileDiff:
    if diff.payload:
        return diff
    text = old or FileText()
    known = [Piece(match.edits, hunk) for hunk, match in zip(authors, match_hunks(text, authors), strict=True) if match]
    pieces = [
        _as_the_author_had_it(edits, known, text)
        for edits in _clusters(edits_between(text.lines, (new or FileText()).lines))
    ]
    return replace(diff, hunks=write_hunks(patch, diff, text, pieces))


def _clusters(edits: Iterator[LineEdit]) -> list[list[LineEdit]]:
    clusters: list[list[LineEdit]] = []
    for edit in edits:
        if not clusters or edit.start - clusters[-1][-1].end > 2 * USUAL_CONTEXT:
            clusters.append([])
        clusters[-1].append(edit)
    return clusters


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
