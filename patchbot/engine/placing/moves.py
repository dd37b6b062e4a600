"""Finds a hunk's code where upstream has moved it, in its own file or another."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from msgspec import Struct

from patchbot.engine.language import language_of
from patchbot.engine.lines.align import RESEMBLES, Alignment, likeness
from patchbot.engine.lines.text import CONTEXT, FileText, LineEdit, has_substance
from patchbot.engine.placing.place import UnplaceableError, place_by
from patchbot.engine.placing.twins import matching_run, may_be_a_copy
from patchbot.engine.presence.owners import Owner, owners_of
from patchbot.reasons import Why

REACH = 8
ENOUGH_LINES = 3
"""Fewer lines of substance than this match by chance."""
MAX_CANDIDATES = 20


class Destination(Struct, frozen=True, dict=True):
    """A file that code may have moved to."""

    path: str
    predecessor: Callable[[], FileText | None]
    now: FileText

    @cached_property
    def was(self) -> FileText | None:
        """Slow for a new file, which may be a renamed one."""
        return self.predecessor()


class Move(NamedTuple):
    home: Destination
    edits: tuple[LineEdit, ...]


class _Candidate(NamedTuple):
    home: Destination
    run: range
    shift: int
    same_scope: bool


def find_move(
    edits: Sequence[LineEdit], ours: FileText, in_place: Alignment, homes: Callable[[bytes], Iterable[Destination]]
) -> Move | None:
    """`in_place` aligns the hunk's file with its successor. `homes` gives the files that have a line."""
    old = in_place.old
    start, end = edits[0].start, edits[-1].end
    if not (core := _core(old, start, end)):
        return None
    first, last = core
    if _moves_its_own_lines(edits, old, ours):
        return None  # The patch itself moves these lines, so a copy elsewhere is its result.
    needle = max(old.keys[first:last], key=len)
    holders = list(homes(needle))
    hopeful = (home for home in holders if home.now is in_place.new or _may_match(old, first, last, home.now))
    candidates = [candidate for home in hopeful for candidate in _candidates(old, first, last, home)]
    candidates = [candidate for candidate in candidates if candidate.same_scope] or candidates
    if not candidates:
        return None
    if len(candidates) > 1:
        raise UnplaceableError(Why.AMBIGUOUS)
    home, run, shift, same_scope = candidates[0]
    if not (same_scope and home.now is in_place.new) and _stays_in_place(in_place, edits, run, same_scope, home.path):
        return None
    if _added_in_place(in_place, edits) or (home.now is in_place.new and may_be_a_copy(in_place, start, shift)):
        return None
    block = old.keys[run.start : run.stop]
    formers = (holder.was for holder in holders if holder.was is not old)
    if not same_scope and home.was is not old and any(was and was.find(block) for was in formers):
        return None  # It may as well have been copied from that other file.
    kept = {index: index + shift for index in run}
    return Move(home, tuple(place_by(edit, old, home.now, kept.get, kept.get).edit for edit in edits))


def _core(old: FileText, start: int, end: int) -> tuple[int, int] | None:
    """The lines that must be found unchanged: those that are edited, widened until they say something."""
    for reach in range(start == end, CONTEXT + 1):
        first, last = max(start - reach, 0), min(end + reach, len(old))
        keys = old.keys[first:last]
        if any(map(has_substance, keys)) and len(old.find(keys)) <= MAX_CANDIDATES // 2:
            return first, last
    return None


def _may_match(old: FileText, first: int, last: int, text: FileText) -> bool:
    """Spares indexing the many files that share no more with the core than one common line, such as `return 0;`."""
    core, content = old.keys[first:last], text.glimpse()
    if not all(key in content for key in core):
        return False
    if sum(map(has_substance, core)) >= ENOUGH_LINES - 1:
        return True
    sides = reversed(old.keys[max(first - REACH, 0) : first]), old.keys[last : last + REACH]
    neighbours = (key for side in sides for key in islice(filter(has_substance, side), 1))
    return any(key in content for key in neighbours) or content.count(max(core, key=len)) > MAX_CANDIDATES


def _candidates(old: FileText, first: int, last: int, home: Destination) -> Iterable[_Candidate]:
    scope = old.scope_at(first)
    places = home.now.find(old.keys[first:last])
    if len(places) > MAX_CANDIDATES:
        raise UnplaceableError(Why.AMBIGUOUS)
    for found in places:
        run = matching_run(old, home.now, first, last, found - first, REACH)
        substance = sum(map(has_substance, old.keys[run.start : run.stop]))
        if substance < ENOUGH_LINES - 1:
            continue
        same_scope = scope is not None and scope == home.now.scope_at(found)
        if not same_scope and (
            substance < ENOUGH_LINES or (scope and home.now.has_scope(scope) and home.was is not old)
        ):
            continue
        if not _is_lookalike(old, run, first, last, home, found):
            yield _Candidate(home, run, found - first, same_scope)


def _is_lookalike(old: FileText, run: range, first: int, last: int, home: Destination, found: int) -> bool:
    """Whether the match is better explained by other code than the hunk's: what stood there before, or a twin."""
    # What follows a block says little of which twin it is, unless the block is too common to go by.
    lead, core = old.keys[run.start : last], old.keys[first:last]
    block = lead if sum(map(has_substance, lead)) >= ENOUGH_LINES else old.keys[run.start : run.stop]
    scope, new_scope = old.scope_at(first), home.now.scope_at(found)

    def others(text: FileText | None) -> list[bytes | None]:
        """The scopes in which a file had the block, the hunk's own copy aside."""
        starts = (at for at in text.find(block)[:MAX_CANDIDATES] if text is not old or at != run.start) if text else ()
        return [text.scope_at(at + first - run.start) for at in starts if text]

    twins = others(old) + others(home.was)

    def owners(text: FileText, at: int) -> set[Owner]:
        return owners_of(LineEdit(at, at + 1, ()), text, language_of(home.path))

    # An insertion at a block's end has the next block's heading in its core, which says nothing of what is above.
    above = old.keys[run.start : first + 1]
    sought = [(core, 0), (above, len(above) - 1)] if sum(map(has_substance, above)) >= ENOUGH_LINES else [(core, 0)]
    stood = (
        owners(text, at + offset)
        for text in filter(None, (old, home.was))
        for keys, offset in sought
        for at in text.find(keys)[:MAX_CANDIDATES]
    )
    if (strangers := owners(home.now, found) - owners(old, first)) and not all(map(strangers.isdisjoint, stood)):
        return True
    return scope in twins if scope and scope == new_scope else bool(twins)


def _moves_its_own_lines(edits: Sequence[LineEdit], old: FileText, ours: FileText) -> bool:
    removals = (old.keys[edit.start : edit.end] for edit in edits)
    moved = (keys for keys in removals if any(map(has_substance, keys)) and len(ours.find(keys)) >= len(old.find(keys)))
    return any(not any(keys[0] in map(bytes.strip, edit.added) for edit in edits) for keys in moved)


def _stays_in_place(alignment: Alignment, edits: Sequence[LineEdit], run: range, same_scope: bool, path: str) -> bool:
    """Whether a match in another function or file is only a copy."""
    owners = owners_of(edits[0], alignment.old, language_of(path))
    staying = {owner for owner in owners if owner.is_in(alignment.new)}
    has_scope = any(owner.is_scope for owner in staying)
    added = [key for edit in edits for key in map(bytes.strip, edit.added)]
    is_done = all(alignment.new.count(key) > alignment.old.count(key) for key in added)
    # Where the function lives on, a namesake is not its heir. A block that has had the edit needs none elsewhere.
    if (has_scope and same_scope) or (is_done and (has_scope or (owners and staying == owners))):
        return True
    return _left_a_likeness(alignment, run, edits[0].start, edits[-1].end)


def _added_in_place(alignment: Alignment, edits: Sequence[LineEdit]) -> bool:
    """Whether upstream has begun the same change at the old place. Then that is still the place."""
    _, now = alignment.between(edits[0].start, edits[-1].end)
    news = {alignment.new.keys[index] for index in now if not alignment.is_inherited(index)}
    return any(has_substance(line) and line.strip() in news for edit in edits for line in edit.added)


def _left_a_likeness(alignment: Alignment, run: range, start: int, end: int) -> bool:
    """Whether the old place still has the code, edited. Then an exact copy elsewhere is only a copy."""
    old, new = alignment.old, alignment.new
    around = range(start, end) if start < end else range(max(start - 1, 0), min(start + 1, len(old)))
    _, now = alignment.between(around.start, around.stop)
    ours = filter(has_substance, old.keys[around.start : around.stop])
    if not any(likeness(key, new.keys[index]) >= RESEMBLES for key in ours for index in now):
        return False
    # Lines that the file no longer has at all have moved, whatever stands in their place.
    departed = [key for key in old.keys[run.start : run.stop] if has_substance(key) and not new.count(key)]
    return len(departed) < end - start + ENOUGH_LINES
