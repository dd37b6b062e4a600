"""Follows one edit from the file that it was written for into upstream's version of that file."""

from collections.abc import Callable
from typing import NamedTuple

from patchbot.engine.lines.align import ALIKE, Alignment, most_like
from patchbot.engine.lines.outline import indentation
from patchbot.engine.lines.text import CONTEXT, FileText, LineEdit, has_substance, same_scope
from patchbot.engine.placing.indent import follow_indentation
from patchbot.engine.placing.twins import is_the_same_twin, matching_run, may_be_a_copy
from patchbot.reasons import Reason, Why

INDENTATION_CONTEXT = 8

Follow = Callable[[int], int | None]
"""From a line of the old file to its place in the new."""


class UnplaceableError(Exception):
    def __init__(self, reason: Reason) -> None:
        self.reason = reason


class Placed(NamedTuple):
    edit: LineEdit
    how: Reason | None = None
    """What it took beyond a plain three-way merge."""
    renamed: tuple[bytes, bytes] | None = None
    """The old and new name of its function or section, where they differ."""


def place(edit: LineEdit, alignment: Alignment) -> Placed:
    old, new = alignment.old, alignment.new
    if alignment.is_unchanged:
        return Placed(edit)
    whole, edit = edit, _without_lost_blank_lines(edit, alignment)
    placed = place_by(edit, old, new, alignment.kept, alignment.counterpart)
    placed = placed._replace(how=placed.how or (None if edit == whole else Why.NEIGHBOUR_CHANGED))
    if placed.how and _repeats_a_new_neighbour(edit, alignment):
        raise UnplaceableError(Why.SOME_LINES_ADDED)
    if placed.how and _meets_an_insertion(edit, alignment):
        raise UnplaceableError(Why.SAME_PLACE)
    shift = placed.edit.start - edit.start
    run = matching_run(old, new, edit.start, edit.end, shift, CONTEXT)
    # With both neighbours edited, an insertion has no lines of its own to be told by.
    witness = next((i for i in (*range(edit.start, edit.end), edit.start - 1) if i in run), edit.start)
    if not same_scope(old, witness, new, witness + shift):
        raise UnplaceableError(Why.OTHER_SCOPE)
    was, now = old.scope_at(witness), new.scope_at(witness + shift)
    if may_be_a_copy(alignment, edit.start, shift) or (
        run and not is_the_same_twin(alignment, run, shift, renamed=was != now)
    ):
        raise UnplaceableError(Why.AMBIGUOUS)
    return placed._replace(renamed=(was, now)) if was and now and was != now else placed


def _repeats_a_new_neighbour(edit: LineEdit, alignment: Alignment) -> bool:
    added = set(filter(has_substance, map(bytes.strip, edit.added))) - set(alignment.old.keys[edit.start : edit.end])
    _, above = alignment.between(edit.start, edit.start)
    _, below = alignment.between(edit.end, edit.end)
    return any(alignment.new.keys[index] in added for index in (*above[-len(added) :], *below[: len(added)]))


def _meets_an_insertion(edit: LineEdit, alignment: Alignment) -> bool:
    """A replacement may bring extra lines with it. Where upstream added some there too, their order is open."""
    if edit.growth <= 0 or edit.start == edit.end:
        return False
    keys = [line.strip() for line in edit.added]
    for boundary, index, outermost in ((edit.start, edit.start, 0), (edit.end, edit.end - 1, len(edit.added) - 1)):
        gap, filling = alignment.between(boundary, boundary)
        if len(filling) > len(gap) and most_like(alignment.old.keys[index], dict(enumerate(keys)), ALIKE) != outermost:
            return True
    return False


def place_by(edit: LineEdit, old: FileText, new: FileText, kept: Follow, counterpart: Follow) -> Placed:
    """`kept` maps the lines that stayed, and `counterpart` also those that were edited."""
    size = edit.end - edit.start
    start = (
        _replacement_start(edit, old, new, kept) if size else _insertion_point(edit.start, old, new, kept, counterpart)
    )
    undisturbed = kept(edit.start - 1) == start - 1 and kept(edit.end) == start + size
    # One bracket is like another, so only both its neighbours tell which is meant.
    is_bare = size and not undisturbed and not any(map(has_substance, old.lines[edit.start : edit.end]))
    if is_bare and (counterpart(edit.start - 1), counterpart(edit.end)) != (start - 1, start + size):
        raise UnplaceableError(Why.SURROUNDINGS_CHANGED)
    if edit.added and not edit.added[-1].endswith(b"\n") and start + size < len(new):
        raise UnplaceableError(Why.END_OF_FILE)
    added = _adapted(edit, old, new, start - edit.start)
    how = Why.REINDENTED if added != edit.added else None
    return Placed(LineEdit(start, start + size, added), how or (None if undisturbed else Why.NEIGHBOUR_CHANGED))


def _without_lost_blank_lines(edit: LineEdit, alignment: Alignment) -> LineEdit:
    """Those at its edges, which upstream has removed too."""
    old, kept = alignment.old, alignment.kept
    lines = [index for index in range(edit.start, edit.end) if old.keys[index] or kept(index) is not None]
    return LineEdit(lines[0], lines[-1] + 1, edit.added) if any(old.keys[index] for index in lines) else edit


def _replacement_start(edit: LineEdit, old: FileText, new: FileText, kept: Follow) -> int:
    start = kept(edit.start)
    if start is None or any(kept(index) != start + step for step, index in enumerate(range(edit.start, edit.end))):
        raise UnplaceableError(Why.SAME_LINES)
    was, now = old.lines[edit.start : edit.end], new.lines[start : start + edit.end - edit.start]
    only_spacing = b"".join(was).split() == b"".join(edit.added).split()
    if was != now and (only_spacing or [line.lstrip(b" \t") for line in was] != [line.lstrip(b" \t") for line in now]):
        raise UnplaceableError(Why.SAME_WHITE_SPACE)
    return start


def _insertion_point(start: int, old: FileText, new: FileText, kept: Follow, counterpart: Follow) -> int:
    above, below = counterpart(start - 1), counterpart(start)
    if (above is None) != (below is None):
        # One neighbour was simply deleted if the lines on either side of it now meet.
        gone = start - 1 if above is None else start
        above, below = kept(gone - 1), kept(gone + 1)
        if above is None or below != above + 1 or new.count(old.keys[gone]) >= old.count(old.keys[gone]):
            above = None
    if above is None or below is None:
        raise UnplaceableError(Why.NEIGHBOURS_GONE)
    if below != above + 1:
        raise UnplaceableError(Why.SAME_PLACE)
    # Two lines that only resemble its neighbours may be a sibling's. The next line out must vouch for them.
    near = (index for index in range(max(start - 2, 0), min(start + 2, len(old))) if kept(index) is not None)
    if kept(start - 1) is None is kept(start) and not any(has_substance(old.keys[index]) for index in near):
        raise UnplaceableError(Why.NEIGHBOURS_GONE)
    return below


def _adapted(edit: LineEdit, old: FileText, new: FileText, shift: int) -> tuple[bytes, ...]:
    """The added lines, indented as their surroundings now are."""
    own = [index for index in range(edit.start, edit.end) if old.keys[index]]
    run = matching_run(old, new, edit.start, edit.end, shift, INDENTATION_CONTEXT)
    above = [index for index in range(run.start, edit.start) if old.keys[index]]
    below = [index for index in range(edit.end, run.stop) if old.keys[index]]
    # An edited neighbour is outside the run, but shows the indentation as well.
    neighbours = (above[-1:] or [edit.start - 1]) + (below[:1] or [edit.end])
    nearest = [i for i in own or neighbours if 0 <= i < len(old) and 0 <= i + shift < len(new) and old.keys[i]]
    pairs = [(old.lines[index], new.lines[index + shift]) for index in nearest if new.keys[index + shift]]
    if any(was.endswith(b"\r\n") != now.endswith(b"\r\n") for was, now in pairs):
        raise UnplaceableError(Why.LINE_ENDINGS)
    if not edit.added or all(indentation(was) == indentation(now) for was, now in pairs):
        return edit.added
    wider = [(old.lines[index], new.lines[index + shift]) for index in (*above, *below)]
    added = follow_indentation(edit.added, pairs + wider) or follow_indentation(edit.added, pairs)
    if added is None:
        raise UnplaceableError(Why.UNEVEN_INDENTATION)
    return added
