"""Whether a stretch of upstream's file has the change that a patch makes to that stretch."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from patchbot.engine.lines.align import likeness
from patchbot.engine.lines.linediff import edits_between
from patchbot.engine.lines.outline import indent_width
from patchbot.engine.lines.reformatting import statements
from patchbot.engine.lines.syntax import CONDITIONAL, is_disabled, is_program, minds_indentation, spelling, words_in
from patchbot.engine.lines.text import Edit, Text, has_substance, same_scope

VARIANT = 0.8


class Stretch(NamedTuple):
    text: Text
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


def has_change(base: Stretch, ours: Stretch, theirs: Stretch, edits: Sequence[Edit], path: str) -> bool:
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


def _only_spaces(edit: Edit, old: Text) -> bool:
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


def _in_their_scopes(added: Counter[Unit], wanted: Units, now: Units, ours: Text, theirs: Text, path: str) -> bool:
    """The added lines are in the function that they were meant for, and not commented out."""
    places: dict[Unit, list[int]] = {}
    for unit, line in now:
        places.setdefault(unit, []).append(line)

    def alike(line: int, other: int) -> bool:
        active = not is_disabled(theirs, other, path) or is_disabled(ours, line, path)
        return active and same_scope(ours, line, theirs, other)

    return all(any(alike(line, other) for other in places[unit]) for unit, line in wanted if unit in added)
