"""Proves, from content alone, that upstream has made an edit itself."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from patchbot.engine.align import Alignment, Pair, likeness
from patchbot.engine.linediff import Run, edits_between
from patchbot.engine.outline import indent_width
from patchbot.engine.syntax import is_braced, is_disabled, is_program, spelling, statements, words_in
from patchbot.engine.text import DISTINCTIVE, Edit, Text, has_substance, same_scope

VARIANT = 0.8


class Unit(NamedTuple):
    """A line or a statement, in a form to compare."""

    key: bytes
    line: int


class Stretch(NamedTuple):
    """Some lines of a file."""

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


def taken_edits(edits: Sequence[Edit], ours: Text, alignment: Alignment, path: str, moved: bool = False) -> set[Edit]:
    """Those of a file's edits that the new file has. With `moved`, that is another file, to which functions went."""
    old, new = alignment.old, alignment.new
    if old.same_as(new):
        return set()
    taken: set[Edit] = set()
    for aligned in (False,) if moved else (True,) if alignment.anchors == alignment.runs else (True, False):
        growth = 0
        for bounds, group in _between_landmarks(edits, alignment, alignment.anchors if aligned else alignment.runs):
            base = Stretch(old, bounds[0][0] + 1, bounds[1][0])
            start, growth = base.start + growth, growth + sum(edit.growth for edit in group)
            patched = Stretch(ours, start, base.end + growth)
            tried = not (aligned or moved) and all(alignment.kept(was) == now for was, now in bounds)
            places = () if tried or taken.issuperset(group) else _places(alignment, bounds, group, aligned)
            if any(_has_change(base, patched, theirs, group, path, moved) for theirs in places):
                taken.update(group)
    return {edit for edit in taken if not any(new.count(key) for key in vanishing_lines(edit, old, ours))}


def _between_landmarks(
    edits: Sequence[Edit], alignment: Alignment, runs: Sequence[Run]
) -> list[tuple[tuple[Pair, Pair], list[Edit]]]:
    """The edits in groups, each with the nearest landmarks around it that no edit touches."""
    groups: list[tuple[tuple[Pair, Pair], list[Edit]]] = []
    for edit in edits:
        joins = groups and groups[-1][0][1][0] >= edit.start
        (above, below), group = groups.pop() if joins else ((alignment.landmark_above(edit.start, runs), (-1, -1)), [])
        group.append(edit)
        groups.append(((above, below if below[0] >= edit.end else alignment.landmark_below(edit.end, runs)), group))
    return groups


def vanishing_lines(edit: Edit, old: Text, ours: Text) -> list[bytes]:
    """The keys of the distinctive lines that the edit takes out of the file altogether."""
    keys = old.keys[edit.start : edit.end]
    return [key for key in keys if len(key) >= DISTINCTIVE and has_substance(key) and not ours.count(key)]


def _places(alignment: Alignment, bounds: tuple[Pair, Pair], edits: Sequence[Edit], aligned: bool) -> Iterator[Stretch]:
    """Where the lines between two landmarks are now."""
    old, new = alignment.old, alignment.new
    (old_above, above), (old_below, below) = bounds
    if aligned:
        yield Stretch(new, above + 1, below)
        return
    # In a function that moved, a landmark beyond its end stayed behind.
    scope = old.scope_at(edits[0].start)
    if scope and old.scope_at(old_above) == scope == new.scope_at(above):
        if old.scope_at(old_below) != scope:
            below = alignment.reverse.landmark_below(above + 1, alignment.reverse.runs)[0]
        if above < below:
            yield Stretch(new, above + 1, below)


def _has_change(base: Stretch, ours: Stretch, theirs: Stretch, edits: Sequence[Edit], path: str, moved: bool) -> bool:
    if theirs.lines == base.lines:
        return False
    if theirs.lines == ours.lines and not moved:
        return True
    for edit in edits:
        only_spacing = b"".join(base.text.lines[edit.start : edit.end]).split() == b"".join(edit.added).split()
        if only_spacing and any(map(bytes.strip, edit.added)) and b"".join(edit.added) not in b"".join(theirs.lines):
            return False
    if not _has_the_words(edits, theirs):
        return False
    was, wanted, now = (_line_units(stretch, path) for stretch in (base, ours, theirs))
    if _counts_agree(was, wanted, now) and _in_order(wanted, now):
        return _in_their_scopes(was, wanted, now, ours.text, theirs.text, path)
    was, wanted, now = (_statement_units(stretch, path) for stretch in (base, ours, theirs))
    if _counts_agree(was, wanted, now) and _side_by_side(was, wanted, now):
        return _in_their_scopes(was, wanted, now, ours.text, theirs.text, path)
    return False


def _has_the_words(edits: Sequence[Edit], theirs: Stretch) -> bool:
    """A quick way to say no."""
    words = set(words_in(b"".join(line for edit in edits for line in edit.added)))
    return words.issubset(words_in(b"".join(theirs.lines)))


def _line_units(stretch: Stretch, path: str) -> list[Unit]:
    """Depth counts: the same line under a new condition is another line."""
    return [
        Unit(b"%d %s" % (indent_width(line) and indent_width(line) - stretch.margin, spelling(line, path)), index)
        for index, line in enumerate(stretch.lines, stretch.start)
        if line.strip()
    ]


def _statement_units(stretch: Stretch, path: str) -> list[Unit]:
    """The same however the code is wrapped and indented, where the language allows that."""
    if not is_program(path):
        return []
    lines = stretch.lines
    found = list(statements(lines, path))
    widths = [0 if is_braced(path) else indent_width(lines[index]) for index, _ in found]
    margins = [0 if is_braced(path) else stretch.margin, *widths]
    steps = ((width > margin) - (width < margin) for width, margin in zip(widths, margins, strict=False))
    return [
        Unit(b"%d %s" % (step, key), stretch.start + index) for step, (index, key) in zip(steps, found, strict=True)
    ]


def _substance(units: Sequence[Unit]) -> Counter[bytes]:
    return Counter(key for key, _ in units if has_substance(key.partition(b" ")[2]))


def _counts_agree(was: Sequence[Unit], wanted: Sequence[Unit], now: Sequence[Unit]) -> bool:
    """Every added line has come and every removed one has gone."""
    before, after, theirs = map(_substance, (was, wanted, now))
    added, removed = after - before, before - after
    if not added:
        # A line that is merely absent may have been rewritten, so nothing else may differ.
        return [key for key, _ in now] == [key for key, _ in wanted] != [key for key, _ in was]
    if any(theirs[key] < after[key] for key in added) or any(theirs[key] > after[key] for key in removed):
        return False
    return not any(likeness(key, other) >= VARIANT for other in theirs - after for key in removed)


def _in_order(wanted: Sequence[Unit], now: Sequence[Unit]) -> bool:
    """Among the lines that both have: a check that comes after the use is not the same fix."""
    ours, theirs = Counter(key for key, _ in wanted), Counter(key for key, _ in now)
    remaining = (key for key, _ in now)
    return all(key in remaining for key, _ in wanted if theirs[key] >= ours[key])


def _side_by_side(was: Sequence[Unit], wanted: Sequence[Unit], now: Sequence[Unit]) -> bool:
    """Each change stands between the same two statements as in the patch."""
    before, after, theirs = ([b"^", *(key for key, _ in units), b"$"] for units in (was, wanted, now))
    whole = b"\n%s\n" % b"\n".join(theirs)
    changes = ([before[edit.start - 1], *edit.added, before[edit.end]] for edit in edits_between(before, after))
    return all(b"\n%s\n" % b"\n".join(change) in whole for change in changes)


def _in_their_scopes(
    was: Sequence[Unit], wanted: Sequence[Unit], now: Sequence[Unit], ours: Text, theirs: Text, path: str
) -> bool:
    """The added lines are in the function that they were meant for, and not commented out."""
    added = _substance(wanted) - _substance(was)
    places: dict[bytes, list[int]] = {}
    for key, line in now:
        places.setdefault(key, []).append(line)

    def alike(line: int, other: int) -> bool:
        active = not is_disabled(theirs, other, path) or is_disabled(ours, line, path)
        return active and same_scope(ours, line, theirs, other)

    return all(any(alike(line, other) for other in places[key]) for key, line in wanted if key in added)
