"""How the patches of a series rest on one another."""

from collections.abc import Iterable, Iterator, Sequence

from patchbot.engine.lines.align import Alignment
from patchbot.engine.lines.linediff import edits_between
from patchbot.engine.lines.text import Edit, Text
from patchbot.engine.merging.drift import Drift
from patchbot.engine.merging.hunks import FileMerge
from patchbot.engine.merging.place import UnplaceableError, place
from patchbot.engine.patching.apply import Section
from patchbot.engine.patching.originals import Original
from patchbot.engine.patching.stack import Stack

MAX_GROUP = 8


class Footprints:
    """The lines of one file, as a patch found it, that certain earlier patches had written."""

    def __init__(self, section: Section, earlier: Iterable[Original], warily: bool = False) -> None:
        """Nobody knows where a broken patch writes; `warily`, it is taken to be everywhere in its files."""
        self._spans = [
            (original, span)
            for original in earlier
            for shaped in original.sections
            if section.source in (shaped.source, shaped.target) and (warily or not original.problem)
            for span in _spans(shaped, section.before or Text(), everywhere=bool(original.problem))
        ]

    def under(self, edits: Sequence[Edit]) -> Original | None:
        """The last patch whose lines these edits touch or adjoin. With no edits, the last to change the file."""
        touched = (
            original
            for original, span in reversed(self._spans)
            if not edits or any(edit.start <= span.stop and span.start <= edit.end for edit in edits)
        )
        return next(touched, None)


def provider_of(name: str, earlier: Iterable[Original]) -> Original | None:
    """The first of the patches that brings a name into a file."""

    def brings(section: Section) -> bool:
        return (
            name.encode() in (section.after or Text()).content
            and name.encode() not in (section.before or Text()).content
        )

    return next((original for original in earlier if any(map(brings, original.sections))), None)


def taken_together(
    first: Original, later: Iterable[Original], lacking: Sequence[Original], stack: Stack, drift: Drift
) -> list[Original]:
    """`first` and the later patches that rework its lines, if upstream has their combined result; else nothing."""
    for group, before, after in _groups(first, later):
        sections = [section for member in group for section in member.sections]
        paths = {section.target for section in sections}
        if len(paths) == len(sections):
            continue
        on_lacking = any(Footprints(section, lacking, warily=True).under(section.edits) for section in sections)
        if _has_net_change(paths, before, after, stack, drift, on_lacking):
            # A line that one member writes and another takes away shows in no net change.
            written = {(path, line.strip()) for member in group for path, line in member.added}
            lingers = (_count(stack, *line) and not _count(after, *line) for line in written)
            return [] if any(lingers) else group
    return []


def is_news(edit: Edit, path: str, text: Text, drift: Drift) -> bool:
    """Whether the edit adds a line that the new release has gained, so that no missing patch can explain it."""
    pinned = drift.old.get(path) or Text()
    return any(key and text.count(key) > pinned.count(key) for key in map(bytes.strip, edit.added))


def _count(stack: Stack, path: str, key: bytes) -> int:
    return (stack.get(path) or Text()).count(key)


def _groups(first: Original, later: Iterable[Original]) -> Iterator[tuple[list[Original], Stack, Stack]]:
    """Growing groups, each with the stack beneath it and that stack with the group on top."""
    assert first.applied
    group, before, after = [first], first.applied.before, first.applied.after
    yield group, before, after
    for original in later:
        reworks = not original.problem and any(not member.added.isdisjoint(original.removed) for member in group)
        if reworks and original.base.version == first.base.version and len(group) < MAX_GROUP:
            try:
                group, after = [*group, original], _stacked(original.sections, after)
            except UnplaceableError:
                return
            yield group, before, after


def _spans(shaped: Section, text: Text, everywhere: bool) -> Iterator[range]:
    if everywhere or shaped.after is None or shaped.before is None or shaped.diff.transfer or shaped.diff.payload:
        yield range(len(text))
        return
    kept = Alignment(shaped.after, text).kept
    growth = 0
    for edit in shaped.edits:
        start, growth = edit.start + growth, growth + edit.growth
        written = [index for index in map(kept, range(start, start + len(edit.added))) if index is not None]
        if written:
            yield range(written[0], written[-1] + 1)
        elif not edit.added and (seam := kept(start)) is not None:
            yield range(seam, seam)


def _stacked(sections: Iterable[Section], stack: Stack) -> Stack:
    for section in sections:
        text = stack.get(section.source)
        if not (text and section.before and section.after) or section.diff.transfer or section.diff.payload:
            raise UnplaceableError
        alignment = Alignment(section.before, text)
        edited = text.edited(sorted(place(edit, alignment).edit for edit in section.edits))
        stack = stack.with_files({section.source: edited.with_mode(section.after.mode)})
    return stack


def _has_net_change(paths: set[str], before: Stack, after: Stack, stack: Stack, drift: Drift, on_lacking: bool) -> bool:
    changed = False
    for path in paths:
        was, ours, theirs = before.get(path) or Text(), after.get(path), stack.get(path)
        if not (ours and theirs) or (was.mode != ours.mode != theirs.mode):
            return False
        edits = list(edits_between(was.lines, ours.lines))
        if not FileMerge(path, path, Alignment(was, theirs), [edits], stack, drift).taken.issuperset(edits):
            return False
        if on_lacking and not all(is_news(edit, path, theirs, drift) for edit in edits):
            return False
        changed |= bool(edits)
    return changed
