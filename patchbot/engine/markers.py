"""Lays one patch on the pinned release for a person to finish, with markers where patchbot could not."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import Struct

from patchbot.engine.doubts import doubts_about_merge
from patchbot.engine.lines.align import Alignment
from patchbot.engine.lines.text import FileText, LineEdit
from patchbot.engine.net import net_merge
from patchbot.engine.patching.apply import AppliedDiff, apply_patch
from patchbot.engine.patching.bases import BaseApplication
from patchbot.engine.patching.stack import Stack, as_file
from patchbot.engine.placing.merge import merge_patch
from patchbot.engine.placing.place import UnplaceableError, place
from patchbot.engine.placing.stacking import Footprints
from patchbot.engine.placing.unedited import halves
from patchbot.engine.replay import Drops, Releases, Replay, ReplayedPatch
from patchbot.engine.results import FileResult, HunkResult, Merge
from patchbot.errors import BadPatchError
from patchbot.reasons import Reason, Why
from patchbot.report import Doubt
from patchbot.series import Series
from patchbot.tree import SYMLINK, File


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
    doubts: Callable[[], tuple[Doubt, ...]]
    """About the edits that fit. Once the patch is written for the pin, nothing would raise them."""


class _Region(Struct, frozen=True):
    """Lines that go between markers, in the old file and in the new."""

    was: range
    now: range
    reasons: tuple[Reason, ...]


class _Markers(Struct, frozen=True):
    label: Callable[[Sequence[Reason]], str]
    name: str
    pending: Sequence[BaseApplication]
    """The earlier patches that the work tree is without."""

    def around(
        self, reasons: Iterable[Reason], now: Sequence[bytes], was: Sequence[bytes], ours: Sequence[bytes]
    ) -> tuple[bytes, ...]:
        lines = [
            f"<<<<<<< {self.label(tuple(dict.fromkeys(reasons)))}".encode(),
            *now,
            b"||||||| what the patch was written for",
            *was,
            b"=======",
            *ours,
            f">>>>>>> {self.name}".encode(errors="surrogateescape"),
        ]
        ending = b"\r\n" if any(line.endswith(b"\r\n") for line in (now or ours)[:1]) else b"\n"
        return tuple(line if line.endswith(b"\n") else line + ending for line in lines)


def three_way(
    series: Series, name: str, releases: Releases, label: Callable[[Sequence[Reason]], str] = lambda _: "upstream"
) -> ThreeWay:
    """`label` gives the rest of a conflict's first line, from the reasons for it."""
    replay = Replay(series.build_with(name), series.version, releases)
    pending = []
    for step in replay.steps(Drops()):
        if step.on_base.patch.name == name:
            break
        pending += [step.on_base] * step.report.pending
    if (parts := _to_merge(step)) is None:
        raise BadPatchError(f"{name} has no three-way merge, as it is {step.judgement.status}.")
    changes = replay.changes[step.on_base.base.version]
    sections, stack = parts
    merge = net_merge(merge_patch(sections, stack, changes), stack, changes)
    files: dict[str, FileSides | None] = dict.fromkeys(result.path or result.section.target for result in merge.files)
    for path, text in merge.after.since(step.beneath).items():
        current = as_file(step.beneath.get(path))
        files[path] = FileSides(path, current, as_file(text), current, as_file(text), conflicted=False)
    files |= _conflicts(merge, _Markers(label, name, pending))
    return ThreeWay(tuple(filter(None, files.values())), lambda: doubts_about_merge(merge, changes))


def _to_merge(step: ReplayedPatch) -> tuple[Sequence[AppliedDiff], Stack] | None:
    """The diffs, and the stack to merge them into."""
    on_base, applied = step.on_base, step.on_base.applied
    if applied is None:
        return None
    if on_base.problem or on_base.base.hunk:
        measured = apply_patch(on_base.patch, on_base.parsed, step.beneath)
        if step.judgement.merge is None:
            return halves(applied, measured) if on_base.base.hunk else None
        applied = measured
    return applied.sections, step.beneath


def _conflicts(merge: Merge, markers: _Markers) -> dict[str, FileSides]:
    files: dict[str, FileSides] = {}
    targets = {result.section.target for result in merge.files}
    for index, result in enumerate(merge.files):
        if not result.failures:
            continue
        section, source = result.section, result.path or result.section.source
        # Upstream's new name for the file may be one that the patch gives to another.
        path = section.target if section.diff.transfer or source in targets else source
        files[path] = _conflicted(path, result, merge.files[index + 1 :], merge.after, markers)
        if section.diff.transfer == "rename" and not result.acts:
            old_name = section.source if source == path else source
            if left := as_file(merge.after.get(old_name)):
                files.setdefault(old_name, FileSides(old_name, as_file(section.before), None, left, left, True))
    return files


def _conflicted(
    path: str, result: FileResult, later: Sequence[FileResult], after: Stack, markers: _Markers
) -> FileSides:
    """`result.text` has the hunks that followed their code here from the patch's earlier files."""
    section, current = result.section, result.text
    merged = after.get(path) or current or section.after
    if current and section.after and not section.diff.payload and SYMLINK not in (current.mode, section.after.mode):
        merged = current.edited(sorted(_marked_edits(result, current, markers)))
        for hunk in _followed_their_code(path, later):
            merged = merged.edited(sorted(_arriving(hunk, merged, markers)))
        if section.after.mode != (section.before or FileText()).mode:
            merged = merged.with_mode(section.after.mode)
    return FileSides(
        path, as_file(section.before), as_file(section.after), as_file(current), as_file(merged), conflicted=True
    )


def _followed_their_code(path: str, files: Sequence[FileResult]) -> Iterator[HunkResult]:
    """The hunks of other files that go into this one. A copy's own go into the copy."""
    for file in files:
        if not (file.section.diff.transfer and file.path == path):
            yield from (hunk for hunk in file.hunks if hunk.path == path)


def _arriving(hunk: HunkResult, marked: FileText, markers: _Markers) -> Iterator[LineEdit]:
    """An edit whose lines stand between markers gets markers of its own, at the top."""
    alignment = Alignment(hunk.text or FileText(), marked)
    for edit in hunk.edits:
        was, now = alignment.between(edit.start, edit.end)
        open_markers = sum(line.startswith((b"<<<<<<< ", b">>>>>>> ")) for line in marked.lines[: now.start]) % 2
        if len(was) == len(now) == edit.end - edit.start and not open_markers:
            yield LineEdit(now.start, now.stop, edit.added)
        else:
            old = alignment.old.lines[edit.start : edit.end]
            yield LineEdit(0, 0, markers.around([Why.HUNKS_COLLIDE], (), old, edit.added))


def _marked_edits(result: FileResult, current: FileText, markers: _Markers) -> Iterator[LineEdit]:
    base, alignment = result.section.before or FileText(), result.alignment
    footprints = Footprints(result.section, markers.pending)
    regions: list[_Region] = []
    fitting: list[tuple[Sequence[LineEdit], Sequence[LineEdit]]] = []
    for hunk, edits in zip(result.hunks, result.section.hunk_edits, strict=True):
        left = [edit for edit in edits if edit not in hunk.taken]
        if hunk.failure:
            marked, placed = _split(hunk, hunk.failure, left, alignment)
            regions += (_with_blocker(region, footprints) for region in marked)
            fitting += (([edit], [there]) for edit, there in placed.items())
        elif hunk.path == result.path and left:
            pairs = zip(left, hunk.edits, strict=False)
            fitting += [([a], [b]) for a, b in pairs] if len(left) == len(hunk.edits) else [(left, hunk.edits)]

    # An edit that fits, but reaches into a region, goes between the markers too.
    while clashing := [pair for pair in fitting if any(_clashes(*pair, region) for region in regions)]:
        fitting = [pair for pair in fitting if pair not in clashing]
        regions += (_Region(*alignment.between(edit.start, edit.end), ()) for edits, _ in clashing for edit in edits)
    yield from (edit for _, placed_edits in fitting for edit in placed_edits)
    for region in _joined(regions):
        was, now = region.was, region.now
        inside = (edit for edit in result.section.edits if was.start <= edit.start and edit.end <= was.stop)
        ours = base.excerpt(was.start, was.stop, inside).lines
        sides = current.lines[now.start : now.stop], base.lines[was.start : was.stop], ours
        yield LineEdit(now.start, now.stop, markers.around(region.reasons, *sides))


def _split(
    hunk: HunkResult, failure: Reason, edits: Sequence[LineEdit], alignment: Alignment
) -> tuple[list[_Region], dict[LineEdit, LineEdit]]:
    """A failed hunk as the regions that need a person, and the places of its edits that upstream has left alone."""
    placed: dict[LineEdit, LineEdit] = {}
    troubled: dict[LineEdit, Reason] = {}
    for edit in edits:
        try:
            there = place(edit, alignment)
        except UnplaceableError as error:
            troubled[edit] = error.reason
        else:
            placed[edit] = there.edit
    if troubled:
        also = () if failure in troubled.values() else (failure,)
        spans = [(edit.start, edit.end, (*also, reason)) for edit, reason in troubled.items()]
    elif edits:  # Every edit has a place, and would do harm there.
        name = (hunk.missing_name or "").encode()
        harmful = [edit for edit in edits if name in b"".join(edit.added)] or edits
        spans = [(harmful[0].start, harmful[-1].end, (failure,))]
    else:
        spans = []
    regions = [_Region(*alignment.between(start, end), reasons) for start, end, reasons in spans]
    return regions, placed


def _with_blocker(region: _Region, footprints: Footprints) -> _Region:
    """Lines that a pending patch is to bring would otherwise pass for lines that upstream has removed."""
    blocker = footprints.under([LineEdit(region.was.start, region.was.stop, ())])
    if blocker is None:
        return region
    reasons = region.reasons if region.now else ()
    return _Region(region.was, region.now, (Why.BLOCKED.of(blocker.patch.name), *reasons))


def _clashes(edits: Sequence[LineEdit], placed: Sequence[LineEdit], region: _Region) -> bool:
    inside = any(region.was.start <= edit.start and edit.end <= region.was.stop for edit in edits)
    return inside or any(edit.start <= region.now.stop and region.now.start <= edit.end for edit in placed)


def _joined(regions: Iterable[_Region]) -> list[_Region]:
    joined: list[_Region] = []
    for region in sorted(regions, key=lambda region: (region.was.start, region.was.stop)):
        if joined and region.was.start <= joined[-1].was.stop:
            earlier = joined.pop()
            was = range(earlier.was.start, max(earlier.was.stop, region.was.stop))
            now = range(earlier.now.start, max(earlier.now.stop, region.now.stop))
            region = _Region(was, now, earlier.reasons + region.reasons)
        joined.append(region)
    return joined
