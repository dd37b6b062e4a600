"""Proves, from content alone, that upstream has made an edit itself."""

from collections.abc import Iterator, Sequence

from patchbot.engine.lines.align import Alignment, Pair
from patchbot.engine.lines.linediff import Run
from patchbot.engine.lines.syntax import is_disabled, is_program
from patchbot.engine.lines.text import DISTINCTIVE, Edit, Text, has_substance
from patchbot.engine.merging.sameness import Stretch, has_change

Bounds = tuple[Pair, Pair]
"""The landmarks above and below."""


def taken_edits(edits: Sequence[Edit], ours: Text, alignment: Alignment, path: str, moved: bool = False) -> set[Edit]:
    """Those of a file's edits that the new file has. With `moved`, that is another file, to which code went."""
    old, new = alignment.old, alignment.new
    if old.same_as(new):
        return set()
    taken: set[Edit] = set()
    tried: set[Bounds] = set()
    for in_order in (False,) if moved else (True,) if alignment.anchors == alignment.runs else (True, False):
        for bounds, group, patched in _grouped(
            edits, ours, alignment, alignment.anchors if in_order else alignment.runs
        ):
            if bounds in tried or taken.issuperset(group):
                continue
            tried.add(bounds)
            (old_above, above), (old_below, below) = bounds
            theirs = Stretch(new, above + 1, below) if in_order else _after_moving(alignment, bounds, group[0])
            if theirs and has_change(Stretch(old, old_above + 1, old_below), patched, theirs, group, path):
                taken.update(group)
    taken.update(edit for edit in edits if edit not in taken and _defined_elsewhere(edit, old, new, path))
    return {edit for edit in taken if not _lives_on(edit, ours, alignment)}


def vanishing_lines(edit: Edit, old: Text, ours: Text) -> list[bytes]:
    """The keys of the distinctive lines that the edit takes out of the file altogether."""
    keys = old.keys[edit.start : edit.end]
    return [key for key in keys if len(key) >= DISTINCTIVE and has_substance(key) and not ours.count(key)]


def _grouped(
    edits: Sequence[Edit], ours: Text, alignment: Alignment, runs: Sequence[Run]
) -> Iterator[tuple[Bounds, list[Edit], Stretch]]:
    """The edits in groups, each with the nearest landmarks that no edit touches, and its patched lines between them."""
    groups: list[tuple[Bounds, list[Edit]]] = []
    for edit in edits:
        joins = groups and groups[-1][0][1][0] >= edit.start
        (above, below), group = groups.pop() if joins else ((alignment.landmark_above(edit.start, runs), (-1, -1)), [])
        group.append(edit)
        groups.append(((above, below if below[0] >= edit.end else alignment.landmark_below(edit.end, runs)), group))
    growth = 0
    for (above, below), group in groups:
        start, growth = above[0] + 1 + growth, growth + sum(edit.growth for edit in group)
        yield (above, below), group, Stretch(ours, start, below[0] + growth)


def _after_moving(alignment: Alignment, bounds: Bounds, edit: Edit) -> Stretch | None:
    """Where the lines between two landmarks are, if they moved together, or with their function."""
    old, new = alignment.old, alignment.new
    (old_above, above), (old_below, below) = bounds
    scope = old.scope_at(edit.start)
    if old_above < 0 or not old.scope_at(old_above) == scope == new.scope_at(above):
        return None
    following = alignment.reverse.landmark_below(above + 1, alignment.reverse.runs)[0]
    stayed_behind = scope is not None and old.scope_at(old_below) != scope
    return Stretch(new, above + 1, following) if stayed_behind or (following == below < len(new)) else None


def _defined_elsewhere(edit: Edit, old: Text, new: Text, path: str) -> bool:
    """Whole definitions mean the same wherever in the file they stand."""
    block = b"".join(edit.added).strip(b"\n")
    if edit.start < edit.end or not is_program(path) or not block.endswith((b"\n}", b"\n};")) or block[:1].isspace():
        return False
    found = new.content.find(b"\n%s\n" % block)
    line = new.content.count(b"\n", 0, found + 1)
    is_whole = block.count(b"{") == block.count(b"}") and block not in old.content
    return found >= 0 and is_whole and not is_disabled(new, line, path)


def _lives_on(edit: Edit, ours: Text, alignment: Alignment) -> bool:
    """Whether what the edit replaces is still in the file: moved, or in one half of a function that became two."""
    old, new = alignment.old, alignment.new
    if any(map(new.count, vanishing_lines(edit, old, ours))):
        return True

    def in_scope(text: Text, key: bytes) -> bool:
        return any(text.scope_at(index) == old.scope_at(edit.start) for index in text.places(key))

    risen = (key for key in old.keys[edit.start : edit.end] if new.count(key) > ours.count(key) and has_substance(key))
    if any(in_scope(new, key) and not in_scope(ours, key) for key in risen):
        return True
    unpatched = old.keys[max(edit.start - 3, 0) : edit.end + 3]
    if not unpatched or not (copies := new.find(unpatched)) or len(copies) <= len(ours.find(unpatched)):
        return False
    scope = old.scope_at(edit.start)
    return scope is not None and not new.has_scope(scope)
