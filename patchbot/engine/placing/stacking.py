"""How the patches of a series rest on one another."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence

from patchbot.engine.language import CHANGELOG, language_of
from patchbot.engine.lines.align import Alignment
from patchbot.engine.lines.linediff import edits_between
from patchbot.engine.lines.text import FileText, LineEdit
from patchbot.engine.patching.apply import AppliedDiff
from patchbot.engine.patching.bases import BaseApplication
from patchbot.engine.patching.stack import Stack
from patchbot.engine.placing.hunks import FileMerge
from patchbot.engine.placing.place import UnplaceableError, place
from patchbot.engine.presence.removal import Removal
from patchbot.engine.tree_changes import TreeChanges

MAX_GROUP = 8


class Footprints:
    """The lines of one file, as a patch found it, that certain earlier patches had written."""

    def __init__(self, section: AppliedDiff, earlier: Iterable[BaseApplication], warily: bool = False) -> None:
        """Nobody knows where a broken patch writes; `warily`, it is taken to be everywhere in its files."""
        self._spans = [
            (on_base, span)
            for on_base in earlier
            for shaped in on_base.sections
            if section.source in (shaped.source, shaped.target) and (warily or not on_base.problem)
            for span in _spans(shaped, section.before or FileText(), everywhere=bool(on_base.problem))
        ]

    def under(self, edits: Sequence[LineEdit]) -> BaseApplication | None:
        """The last patch whose lines these edits touch or adjoin. With no edits, the last to change the file."""
        touched = (
            on_base
            for on_base, span in reversed(self._spans)
            if not edits or any(edit.start <= span.stop and span.start <= edit.end for edit in edits)
        )
        return next(touched, None)


def provider_of(name: str, earlier: Iterable[BaseApplication]) -> BaseApplication | None:
    """The first of the patches that brings a name into a file."""

    def brings(section: AppliedDiff) -> bool:
        return (
            name.encode() in (section.after or FileText()).content
            and name.encode() not in (section.before or FileText()).content
        )

    return next((on_base for on_base in earlier if any(map(brings, on_base.sections))), None)


def taken_together(
    first: BaseApplication,
    later: Iterable[BaseApplication],
    skipped: Sequence[BaseApplication],
    stack: Stack,
    changes: TreeChanges,
    only_in: Container[str] | None = None,
) -> list[BaseApplication]:
    """`first` and the later patches that rework its lines, if upstream has their combined result; else nothing.

    With `only_in`, what they do to other files is left aside.
    """

    def counts(path: str) -> bool:
        return not CHANGELOG.search(path) and (only_in is None or path in only_in)

    for group, before, after in _groups(first, later, counts):
        sections = [section for member in group for section in member.sections if counts(section.target)]
        paths = {section.target for section in sections}
        if len(paths) == len(sections) or any(member.parsed.binaries_without_data for member in group):
            continue
        if any(section.diff.transfer == "rename" and stack.get(section.source) for section in sections):
            return []
        on_skipped = any(Footprints(section, skipped, warily=True).under(section.edits) for section in sections)
        if _has_net_change(paths, before, after, stack, changes, on_skipped):
            # A line that one member writes and another takes away shows in no net change.
            written = {(path, line.strip()) for member in group for path, line in member.added if path in paths}
            lingers = (_count(stack, *line) and not _count(after, *line) for line in written)
            is_exact = (_reads_as_undone(section, before, after, stack) for section in sections)
            return group if not any(lingers) and all(is_exact) else []
    return []


def moves_code_out(group: Sequence[BaseApplication], paths: Container[str]) -> bool:
    """Whether the patches put into another file, even edited, a line that they take out of these."""
    sections = [section for member in group for section in member.sections]
    removals = [
        Removal(edit._replace(start=line, end=line + 1), old, section.after or FileText(), language_of(section.source))
        for section in sections
        if section.target in paths and (old := section.before)
        for edit in section.edits
        for line in range(edit.start, edit.end)
    ]
    others = [section for section in sections if section.target not in paths]
    return any(one.went_to(to.before or FileText(), to.after or FileText()) for one in removals for to in others)


def reworks(later: BaseApplication, earlier: BaseApplication) -> bool:
    """Whether a patch removes or changes lines that another added."""
    return any(not CHANGELOG.search(path) for path, _ in earlier.added & later.removed)


def is_news(edit: LineEdit, path: str, text: FileText, changes: TreeChanges) -> bool:
    """Whether the edit adds a line that the new release has gained, so that no missing patch can explain it."""
    pinned = changes.old.get(path) or FileText()
    return any(key and text.count(key) > pinned.count(key) for key in map(bytes.strip, edit.added))


def _reads_as_undone(section: AppliedDiff, before: Stack, after: Stack, stack: Stack) -> bool:
    """Where one member of a group undoes another's edit, upstream must have nothing else either."""
    was, ours, theirs = (one.get(section.target) or FileText() for one in (before, after, stack))
    reworked, net, since = Alignment(section.after or FileText(), ours), Alignment(was, ours), Alignment(ours, theirs)
    growth = 0
    for edit in section.edits:
        start, growth = edit.start + growth, growth + edit.growth
        lines = reworked.between(start, start + len(edit.added))[1]
        if all(map(net.is_inherited, lines)):
            old, new = since.between(lines.start, lines.stop)
            if ours.keys[old.start : old.stop] != theirs.keys[new.start : new.stop]:
                return False
    return True


def _count(stack: Stack, path: str, key: bytes) -> int:
    return (stack.get(path) or FileText()).count(key)


def _groups(
    first: BaseApplication, later: Iterable[BaseApplication], counts: Callable[[str], bool]
) -> Iterator[tuple[list[BaseApplication], Stack, Stack]]:
    """Growing groups, each with the stack beneath it and that stack with the group on top."""
    assert first.applied

    def added_by(patches: Iterable[BaseApplication]) -> set[tuple[str, bytes]]:
        return {(path, line) for patch in patches for path, line in patch.added if counts(path)}

    def stacked_on(stack: Stack, patches: Iterable[BaseApplication]) -> Stack | None:
        return _stacked((section for patch in patches for section in patch.sections if counts(section.target)), stack)

    before, after = first.applied.before, first.applied.after
    yield [first], before, after
    series = [first, *(one for one in later if not one.problem and one.base.version == first.base.version)]
    members, added = [0], added_by([first])
    for last, on_base in enumerate(series):
        if not last or added.isdisjoint(on_base.removed):
            continue
        members.append(last)
        stacked = stacked_on(after, [on_base])
        if stacked is None:  # It may also rework patches in between, without which it has no lines to change.
            for between in range(last - 1, 0, -1):
                if any(reworks(series[member], series[between]) for member in members if member > between):
                    members = sorted({*members, between})
            stacked = stacked_on(first.applied.after, [series[member] for member in members[1:MAX_GROUP]])
        if stacked is None or len(members) > MAX_GROUP:
            return
        group, after = [series[member] for member in members], stacked
        yield group, before, after
        added = added_by(group)


def _spans(shaped: AppliedDiff, text: FileText, everywhere: bool) -> Iterator[range]:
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


def _stacked(sections: Iterable[AppliedDiff], stack: Stack) -> Stack | None:
    for section in sections:
        text = stack.get(section.source)
        if not (text and section.before and section.after) or section.diff.transfer or section.diff.payload:
            return None
        alignment = Alignment(section.before, text)
        try:
            edited = text.edited(sorted(place(edit, alignment).edit for edit in section.edits))
        except UnplaceableError:
            return None
        stack = stack.with_files({section.source: edited.with_mode(section.after.mode)})
    return stack


def _has_net_change(
    paths: set[str], before: Stack, after: Stack, stack: Stack, changes: TreeChanges, on_skipped: bool
) -> bool:
    changed = False
    for path in paths:
        was, ours, theirs = before.get(path) or FileText(), after.get(path), stack.get(path)
        if not (ours and theirs) or (was.mode != ours.mode != theirs.mode):
            return False
        edits = list(edits_between(was.lines, ours.lines))
        if not FileMerge(path, path, Alignment(was, theirs), ours, [edits], stack, changes).taken.issuperset(edits):
            return False
        if on_skipped and not all(is_news(edit, path, theirs, changes) for edit in edits):
            return False
        changed |= bool(edits)
    return changed
