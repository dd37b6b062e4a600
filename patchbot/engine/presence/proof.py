"""Proves, from content alone, that upstream has made an edit itself."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from patchbot.engine.language import CONDITIONAL, is_disabled, is_program, minds_indentation, spelling, words_in
from patchbot.engine.lines.align import Alignment, Pair, likeness
from patchbot.engine.lines.linediff import EqualRun, edits_between
from patchbot.engine.lines.outline import indent_width
from patchbot.engine.lines.text import DISTINCTIVE, FileText, LineEdit, has_substance, same_scope
from patchbot.engine.presence.reformatting import statements

Bounds = tuple[Pair, Pair]
"""The landmarks above and below."""


VARIANT = 0.8


class Stretch(NamedTuple):
    text: FileText
    start: int
    end: int

    @property
    def lines(self) -> list[bytes]:
        return self.text.lines[self.start : self.end]

    @property
    def margin(self) -> int:
        """The indentation of the landmark above."""
        return indent_width(self.text.lines[self.start - 1]) if self.start else 0


class Unit(NamedTuple):
    """A line or a statement. Two are the same if they read the same and stand in the same setting."""

    spelling: bytes
    setting: tuple[object, ...]


Units = list[tuple[Unit, int]]
"""Each with its line."""


def taken_edits(
    edits: Sequence[LineEdit], ours: FileText, alignment: Alignment, path: str, moved: bool = False
) -> set[LineEdit]:
    """Those of a file's edits that the new file has. With `moved`, that is another file, to which code went."""
    old, new = alignment.old, alignment.new
    if old.same_as(new):
        return set()
    taken: set[LineEdit] = set()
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


def vanishing_lines(edit: LineEdit, old: FileText, ours: FileText) -> list[bytes]:
    """The keys of the distinctive lines that the edit takes out of the file altogether."""
    keys = old.keys[edit.start : edit.end]
    return [key for key in keys if len(key) >= DISTINCTIVE and has_substance(key) and not ours.count(key)]


def _grouped(
    edits: Sequence[LineEdit], ours: FileText, alignment: Alignment, runs: Sequence[EqualRun]
) -> Iterator[tuple[Bounds, list[LineEdit], Stretch]]:
    """The edits in groups, each with the nearest landmarks that no edit touches, and its patched lines between them."""
    groups: list[tuple[Bounds, list[LineEdit]]] = []
    for edit in edits:
        joins = groups and groups[-1][0][1][0] >= edit.start
        (above, below), group = groups.pop() if joins else ((alignment.landmark_above(edit.start, runs), (-1, -1)), [])
        group.append(edit)
        groups.append(((above, below if below[0] >= edit.end else alignment.landmark_below(edit.end, runs)), group))
    growth = 0
    for (above, below), group in groups:
        start, growth = above[0] + 1 + growth, growth + sum(edit.growth for edit in group)
        yield (above, below), group, Stretch(ours, start, below[0] + growth)


def _after_moving(alignment: Alignment, bounds: Bounds, edit: LineEdit) -> Stretch | None:
    """Where the lines between two landmarks are, if they moved together, or with their function."""
    old, new = alignment.old, alignment.new
    (old_above, above), (old_below, below) = bounds
    scope = old.scope_at(edit.start)
    if old_above < 0 or not old.scope_at(old_above) == scope == new.scope_at(above):
        return None
    following = alignment.reverse.landmark_below(above + 1, alignment.reverse.runs)[0]
    stayed_behind = scope is not None and old.scope_at(old_below) != scope
    return Stretch(new, above + 1, following) if stayed_behind or (following == below < len(new)) else None


def _defined_elsewhere(edit: LineEdit, old: FileText, new: FileText, path: str) -> bool:
    """Whole definitions mean the same wherever in the file they stand."""
    block = b"".join(edit.added).strip(b"\n")
    if edit.start < edit.end or not is_program(path) or not block.endswith((b"\n}", b"\n};")) or block[:1].isspace():
        return False
    found = new.content.find(b"\n%s\n" % block)
    line = new.content.count(b"\n", 0, found + 1)
    is_whole = block.count(b"{") == block.count(b"}") and block not in old.content
    return found >= 0 and is_whole and not is_disabled(new, line, path)


def _lives_on(edit: LineEdit, ours: FileText, alignment: Alignment) -> bool:
    """Whether what the edit replaces is still in the file: moved, or in one half of a function that became two."""
    old, new = alignment.old, alignment.new
    if any(map(new.count, vanishing_lines(edit, old, ours))):
        return True

    def in_scope(text: FileText, key: bytes) -> bool:
        return any(text.scope_at(index) == old.scope_at(edit.start) for index in text.places(key))

    risen = (key for key in old.keys[edit.start : edit.end] if new.count(key) > ours.count(key) and has_substance(key))
    if any(in_scope(new, key) and not in_scope(ours, key) for key in risen):
        return True
    unpatched = old.keys[max(edit.start - 3, 0) : edit.end + 3]
    if not unpatched or not (copies := new.find(unpatched)) or len(copies) <= len(ours.find(unpatched)):
        return False
    scope = old.scope_at(edit.start)
    return scope is not None and not new.has_scope(scope)


def has_change(base: Stretch, ours: Stretch, theirs: Stretch, edits: Sequence[LineEdit], path: str) -> bool:
    if theirs.lines in (base.lines, ours.lines):
        return theirs.lines != base.lines
    content = b"".join(theirs.lines)
    if any(_only_spaces(edit, base.text) and b"".join(edit.added) not in content for edit in edits):
        return False
    if not words_in(line for edit in edits for line in edit.added) <= words_in([content]):
        return False
    # Either upstream has put other lines among the patch's, or it has laid the very same code out anew.
    for units, arranged in ((_line_units, _in_order), (_statement_units, _side_by_side)):
        was, wanted, now = (units(stretch, path) for stretch in (base, ours, theirs))
        plain = [[unit for unit, _ in side] for side in (was, wanted, now)]
        if _counts_agree(*plain) and arranged(*plain):
            return _in_their_scopes(
                _substance(plain[1]) - _substance(plain[0]), wanted, now, ours.text, theirs.text, path
            )
    return False


def _only_spaces(edit: LineEdit, old: FileText) -> bool:
    words = b"".join(edit.added).split()
    return bool(words) and words == b"".join(old.lines[edit.start : edit.end]).split()


def _line_units(stretch: Stretch, path: str) -> Units:
    """The same line at another depth, under another condition or inside another `#if` is another line."""
    units: Units = []
    margin = stretch.margin
    parents: list[tuple[int, bytes]] = []
    conditions: list[bytes] = []
    for index, line in enumerate(stretch.lines, stretch.start):
        if not (spelled := spelling(line, path)):
            continue
        width = indent_width(line)
        conditional = CONDITIONAL.match(line.lstrip())
        if not (conditional or spelled == b"{"):
            parents = [parent for parent in parents if parent[0] < width]
        setting = width and width - margin, line.startswith(b"\t") and minds_indentation(path), *conditions
        units.append((Unit(spelled, (*setting, *(name for _, name in parents[-1:]))), index))
        if conditional:
            conditions = [*conditions, spelled] if conditional["never"] or conditional["open"] else conditions
            conditions = conditions[:-1] if conditional["close"] else conditions
        elif spelled.startswith((b"if ", b"else", b"} else", b"elif ", b"while ")):
            parents.append((width, spelled))
    return units


def _statement_units(stretch: Stretch, path: str) -> Units:
    """Where the language minds indentation, it still counts whether a statement is deeper than the one before."""
    lines = stretch.lines
    spelled = ((index, spelling(line, path)) for index, line in enumerate(lines) if line.strip())
    units: Units = []
    above = stretch.margin
    for index, statement in statements(lines, path) if is_program(path) else spelled:
        width = indent_width(lines[index])
        setting = ((width > above) - (width < above), lines[index].startswith(b"\t") and not is_program(path))
        units.append((Unit(statement, setting if minds_indentation(path) else ()), stretch.start + index))
        above = width
    return units


def _substance(units: Sequence[Unit]) -> Counter[Unit]:
    return Counter(unit for unit in units if has_substance(unit.spelling))


def _counts_agree(was: list[Unit], wanted: list[Unit], now: list[Unit]) -> bool:
    """Every added line has come and every removed one has gone."""
    before, after, theirs = map(_substance, (was, wanted, now))
    added, removed = after - before, before - after
    if not added:
        # A line that is merely absent may have been rewritten, so nothing else may differ.
        return now == wanted != was
    if any(theirs[unit] < after[unit] for unit in added) or any(theirs[unit] > after[unit] for unit in removed):
        return False
    return not any(likeness(unit.spelling, other.spelling) >= VARIANT for other in theirs - after for unit in removed)


def _in_order(_: list[Unit], wanted: list[Unit], now: list[Unit]) -> bool:
    """Among the lines that both have: a check that comes after the use is not the same fix."""
    ours, theirs = (Counter(unit.spelling for unit in side) for side in (wanted, now))
    remaining = (unit.spelling for unit in now)
    return all(spelled in remaining for spelled, _ in wanted if theirs[spelled] >= ours[spelled])


def _side_by_side(was: list[Unit], wanted: list[Unit], now: list[Unit]) -> bool:
    """Each change stands between the same two statements as in the patch."""
    before, after, theirs = ([b"^", *(repr(unit).encode() for unit in side), b"$"] for side in (was, wanted, now))
    whole = b"\n%s\n" % b"\n".join(theirs)
    changes = ([before[edit.start - 1], *edit.added, before[edit.end]] for edit in edits_between(before, after))
    return all(b"\n%s\n" % b"\n".join(change) in whole for change in changes)


def _in_their_scopes(
    added: Counter[Unit], wanted: Units, now: Units, ours: FileText, theirs: FileText, path: str
) -> bool:
    """The added lines are in the function that they were meant for, and not commented out."""
    places: dict[Unit, list[int]] = {}
    for unit, line in now:
        places.setdefault(unit, []).append(line)

    def alike(line: int, other: int) -> bool:
        active = not is_disabled(theirs, other, path) or is_disabled(ours, line, path)
        return active and same_scope(ours, line, theirs, other)

    return all(any(alike(line, other) for other in places[unit]) for unit, line in wanted if unit in added)
