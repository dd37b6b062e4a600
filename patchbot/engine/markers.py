"""Lays one patch on the pinned release for a person to finish, with markers where patchbot could not."""

from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from patchbot.engine.lines.align import Alignment
from patchbot.engine.lines.text import FileText, LineEdit
from patchbot.engine.patching.apply import Application, apply_patch, read_patch
from patchbot.engine.patching.stack import Stack, as_file
from patchbot.engine.placing.merge import merge_patch
from patchbot.engine.replay import Drops, Releases, Replay
from patchbot.engine.results import FileResult
from patchbot.engine.writing.regenerate import rewrite_patch
from patchbot.errors import BadPatchError
from patchbot.series import Patch, Series
from patchbot.tree import File


class FileSides(Struct, frozen=True):
    """None where a side has no such file."""

    path: str
    base: File | None
    """What the patch was written for."""
    patched: File | None
    """The base with the patch applied."""
    current: File | None
    """In the pinned release, above the earlier settled patches."""
    merged: File | None
    conflicted: bool
    """True even where there are no markers, as for a file that is gone: `merged` is then `patched`."""


class ThreeWay(Struct, frozen=True):
    files: tuple[FileSides, ...]


def three_way(series: Series, name: str, releases: Releases) -> ThreeWay:
    replay = Replay(series, series.version, releases)
    step = next(step for step in replay.steps(Drops()) if step.on_base.patch.name == name)
    applied = step.on_base.applied
    if applied is None or (step.on_base.problem and step.judgement.merge is None):
        raise BadPatchError(f"{name} has no three-way merge, as it is {step.judgement.status}.")
    if step.on_base.problem:
        applied = apply_patch(step.on_base.patch, read_patch(step.on_base.patch), step.beneath)
    applied = _once_per_file(step.on_base.patch, applied)
    merge = merge_patch(applied.sections, step.beneath, replay.changes[step.on_base.base.version])
    files: dict[str, FileSides | None] = dict.fromkeys(result.path or result.section.target for result in merge.files)
    for path, text in merge.after.since(step.beneath).items():
        current = as_file(step.beneath.get(path))
        files[path] = FileSides(path, current, as_file(text), current, as_file(text), conflicted=False)
    for result in merge.files:
        if result.failures:
            sides = _conflicted(result, step.beneath, f"upstream {series.version}", name)
            files[sides.path] = sides
    return ThreeWay(tuple(filter(None, files.values())))


def _once_per_file(patch: Patch, applied: Application) -> Application:
    """A second diff of one file cannot be merged above the markers of the first."""
    if len({section.target for section in applied.sections}) == len(applied.sections):
        return applied
    before, after = (
        {path: as_file(stack.get(path)) for path in applied.paths} for stack in (applied.before, applied.after)
    )
    net = replace(patch, content=rewrite_patch(patch, before, after))
    return apply_patch(net, read_patch(net), applied.before)


def _conflicted(result: FileResult, beneath: Stack, upstream: str, name: str) -> FileSides:
    section, path = result.section, result.path or result.section.target
    current = beneath.get(path)
    merged = section.after if current is None else current
    if current and section.after and not section.diff.payload:
        marked = current.edited(sorted(_marked_edits(result, current, upstream, name)))
        merged = marked.with_mode(section.after.mode) if result.acts else marked
    return FileSides(
        path, as_file(section.before), as_file(section.after), as_file(current), as_file(merged), conflicted=True
    )


def _marked_edits(result: FileResult, current: FileText, upstream: str, name: str) -> Iterator[LineEdit]:
    base = result.section.before or FileText()
    alignment = result.alignment
    hunks = [(hunk, match.edits) for hunk, match in zip(result.hunks, result.section.matches, strict=True) if match]
    failed = [edit for hunk, edits in hunks if hunk.failure for edit in edits if edit not in hunk.taken]
    regions = _regions(alignment, failed)
    placed: list[LineEdit] = []
    for hunk, edits in hunks:
        # A hunk that fits, but reaches into a region, goes between the markers too.
        clashes = any(edit.start <= now.stop and now.start <= edit.end for edit in hunk.edits for _, now in regions)
        if hunk.path == result.path and clashes:
            failed += edits
        elif hunk.path == result.path:
            placed += hunk.edits
    yield from placed
    for was, now in _regions(alignment, sorted(failed)):
        inside = (edit for edit in result.section.edits if was.start <= edit.start and edit.end <= was.stop)
        lines = [
            f"<<<<<<< {upstream}\n".encode(),
            *current.lines[now.start : now.stop],
            b"||||||| what the patch was written for\n",
            *base.lines[was.start : was.stop],
            b"=======\n",
            *base.excerpt(was.start, was.stop, inside).lines,
            f">>>>>>> {name}\n".encode(errors="surrogateescape"),
        ]
        yield LineEdit(now.start, now.stop, tuple(line if line.endswith(b"\n") else line + b"\n" for line in lines))


def _regions(alignment: Alignment, edits: Sequence[LineEdit]) -> list[tuple[range, range]]:
    """The old and new lines around each edit, up to lines that stayed; joined where they meet."""
    regions: list[tuple[range, range]] = []
    for edit in edits:
        was, now = alignment.between(edit.start, edit.end)
        if regions and was.start <= regions[-1][0].stop:
            earlier_was, earlier_now = regions.pop()
            was, now = range(earlier_was.start, was.stop), range(earlier_now.start, now.stop)
        regions.append((was, now))
    return regions
