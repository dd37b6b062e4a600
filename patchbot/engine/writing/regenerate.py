"""A patch's bytes for files that a person has edited, keeping what still holds of the author's."""

import posixpath
from collections import Counter, deque
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from patchbot.diff import FileDiff, Hunk, PatchFile, git, mailbox
from patchbot.diff.header import new_header
from patchbot.diff.hunks import USUAL_CONTEXT, grouped
from patchbot.diff.model import Side
from patchbot.engine.lines.linediff import edits_between
from patchbot.engine.lines.text import FileText, LineEdit
from patchbot.engine.patching.apply import AppliedDiff, apply_patch, read_patch
from patchbot.engine.patching.gnu import match_hunks
from patchbot.engine.patching.release import Release
from patchbot.engine.patching.stack import Stack, same_file, same_kind
from patchbot.engine.patching.targets import possible_paths
from patchbot.engine.writing.forms import in_authors_form, in_quilts_form
from patchbot.engine.writing.rewrite import Piece, write_hunks
from patchbot.series import Patch, Series, Tolerance
from patchbot.tree import File

Snapshot = Mapping[str, File | None]


def named_paths(patch: Patch, series: Series) -> set[str]:
    """Those that `rewrite_patch` must be told of, even where they do not change."""
    return possible_paths(patch, read_patch(patch, series.tolerance))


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
    unchanged = {path for path, file in before.items() if file and path not in olds}
    diffs = [diff for step in _steps(patch, parsed, start, end, unchanged) for diff in _diffs(patch, *step)]
    authors = apply_patch(patch, parsed, start).sections
    content = in_authors_form(patch, mailbox.with_diffs(parsed, diffs), authors, start, end)
    return (series and series.style == "quilt" and in_quilts_form(replace(patch, content=content), start)) or content


def _steps(
    patch: Patch, parsed: PatchFile, start: Stack, end: Stack, unchanged: set[str]
) -> list[tuple[PatchFile, Stack, Stack]]:
    """Shares the change among a mailbox's mails. Those at either end that still fit keep their own part of it."""
    parts = deque(PatchFile(mail.files) for mail in mailbox.mails(parsed) if mail.files)
    first, last = [], []
    while len(parts) > 1 and (undone := _stepped(patch, parts[-1], end, unchanged, back=True)):
        last.append((parts.pop(), undone, end))
        end = undone
    while len(parts) > 1 and (done := _stepped(patch, parts[0], start, unchanged, back=False)):
        first.append((parts.popleft(), start, done))
        start = done
    return [*first, (PatchFile(tuple(diff for part in parts for diff in part.files)), start, end), *reversed(last)]


def _stepped(patch: Patch, mail: PatchFile, stack: Stack, unchanged: set[str], *, back: bool) -> Stack | None:
    """The stack with a mail done or undone. The `unchanged` files are not in it, so would pass for absent."""
    if back and any(diff.transfer == "copy" for diff in mail.files):  # In reverse, that would be another copy.
        return None
    applied = apply_patch(replace(patch, reverse=patch.reverse != back), mail, stack)
    return applied.after if applied.fits and unchanged.isdisjoint(applied.paths) else None


def _diffs(patch: Patch, parsed: PatchFile, start: Stack, end: Stack) -> list[list[FileDiff]]:
    """What takes the place of each of its diffs."""
    sections = apply_patch(patch, parsed, start).sections
    tolerance = start.release.tolerance
    left = {path for path in {*start.changed, *end.changed} if not same_file(start.get(path), end.get(path))}
    diffs: list[list[FileDiff]] = [[] for _ in sections]
    intact = left & _intact(sections, end)
    left -= intact
    for section, own in zip(sections, diffs, strict=True):
        old, new = start.get(section.source), end.get(section.target)
        if section.target in intact:
            own.append(with_hunks(patch, section.diff, section.hunks, section.before, section.after, tolerance))
        elif section.target in left and _header_fits(patch, section, start, end):
            own.append(with_hunks(patch, section.diff, section.hunks, old, new, tolerance))
            left -= section.files.keys()
    for path in sorted(left):
        old, new = start.get(path), end.get(path)
        hunks = [hunk for section in sections for hunk in section.hunks if section.target == path]
        own = next(filter(None, reversed(diffs)), diffs[0])
        for texts in [(old, new)] if same_kind(old, new) else [(old, None), (None, new)]:
            own.append(with_hunks(patch, _new_diff(patch, sections[0], path, *texts), hunks, *texts, tolerance))
    return diffs


def _intact(sections: Sequence[AppliedDiff], end: Stack) -> set[str]:
    """The files with several diffs that still give the result."""
    counts = Counter(section.target for section in sections)
    last = {section.target: section.after for section in sections if counts[section.target] > 1}
    doubtful = {path for one in sections if one.problem or one.diff.transfer for path in (one.source, one.target)}
    return {path for path, text in last.items() if same_file(text, end.get(path))} - doubtful


def _header_fits(patch: Patch, section: AppliedDiff, start: Stack, end: Stack) -> bool:
    diff, old, new = section.diff, start.get(section.source), end.get(section.target)
    was, now = (diff.new, diff.old) if patch.reverse else (diff.old, diff.new)
    if diff.transfer and (start.get(section.target) or (diff.transfer == "rename" and end.get(section.source))):
        return False
    if diff.payload:
        return bool(new and not section.problem and same_file(old, section.before) and same_file(new, section.after))
    if diff.transfer == "copy" or (old is None, new is None) != (was.absent, now.absent) or not same_kind(old, new):
        return False
    same_text = (old or FileText()).content == (new or FileText()).content
    return bool(diff.hunks) != same_text and (new is None or new.mode == (now.mode or (old or FileText()).mode))


def _new_diff(patch: Patch, like: AppliedDiff, path: str, old: FileText | None, new: FileText | None) -> FileDiff:
    """Named as `like` names its own file."""
    model = like.diff
    name, *own = (posixpath.relpath(one, patch.directory or ".") for one in (path, like.source, like.target))
    names = zip((model.old.name or "", model.new.name or ""), own[::-1] if patch.reverse else own, strict=True)
    prefixes = [known[: known.rindex(end)] if end in known else None for known, end in names]
    known = next((prefix for prefix in prefixes if prefix is not None), "")
    prefixes = ["a/", "b/"] if known in ("a/", "b/") else [known if prefix is None else prefix for prefix in prefixes]
    texts = (new, old) if patch.reverse else (old, new)
    sides = [
        Side(f"{prefix}{name}", text is None, text.mode if text else None)
        for prefix, text in zip(prefixes, texts, strict=True)
    ]
    has_hunks = (old or FileText()).content != (new or FileText()).content
    index = found[0] + b"\n" if has_hunks and (found := git.INDEX.search(model.header)) else b""  # Made true later.
    header = new_header(sides[0], sides[1], has_hunks, model.is_git, index)
    if model.style == "context" and header.startswith(b"--- "):  # GNU patch would read that as part of the hunk above.
        header = b"diff -u\n" + header
    return FileDiff(b"", header.replace(b"\n", b"\r\n") if model.crlf else header, sides[0], sides[1], crlf=model.crlf)


def with_hunks(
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
