"""Tells a block from its copies, which a diff pairs at random."""

from bisect import bisect_left

from patchbot.engine.lines.align import Alignment, Pair
from patchbot.engine.lines.text import CONTEXT, FileText, has_substance

MAX_TWINS = 20


def matching_run(old: FileText, new: FileText, start: int, end: int, shift: int, reach: int) -> range:
    """Widens old lines, by up to `reach` each way, over those that the new file has `shift` lines on."""

    def stayed(index: int) -> bool:
        return 0 <= index < len(old) and 0 <= index + shift < len(new) and old.keys[index] == new.keys[index + shift]

    above = next((step for step in range(reach) if not stayed(start - 1 - step)), reach)
    below = next((step for step in range(reach) if not stayed(end + step)), reach)
    return range(start - above, end + below)


def may_be_a_copy(alignment: Alignment, start: int, shift: int) -> bool:
    """Whether upstream doubled the lines above an edit, and the heading above them leads to the other copy."""
    old, new = alignment.old, alignment.new
    lead = old.keys[matching_run(old, new, start, start, shift, CONTEXT).start : start]
    above, above_now = alignment.landmark_above(start, alignment.runs)
    if above_now - above == shift or sum(map(has_substance, lead)) < 2:
        return False
    scope = old.scope_at(start - 1)
    return _copies_in(scope, lead, new) > _copies_in(scope, lead, old)


def is_the_same_twin(alignment: Alignment, run: range, shift: int, renamed: bool) -> bool:
    """Where a block occurs more than once, asks for a reason to pair these two."""
    old, new = alignment.old, alignment.new
    block = old.keys[run.start : run.stop]
    old_twins, new_twins = old.find(block), new.find(block)
    if len(old_twins) == len(new_twins) == 1:
        return True
    if renamed:
        return False
    (above, above_now), (below, _) = _landmarks_around(alignment, run.start)
    (new_above, _), (new_below, _) = _landmarks_around(alignment.reverse, run.start + shift)
    was, now = range(above + 1, below), range(new_above + 1, new_below)
    old_rivals, new_rivals = (
        twins[bisect_left(twins, stretch.start) : bisect_left(twins, stretch.stop)]
        for twins, stretch in ((old_twins, was), (new_twins, now))
    )
    if above_now != new_above:
        # Under another landmark, only a scope's name can still vouch for it.
        scope = old.scope_at(run.stop - 1)
        return (
            scope is not None
            and _copies_in(scope, block, old) == 1 == _copies_in(scope, block, new)
            and scope == new.scope_at(run.stop - 1 + shift)
        )
    if len(old_rivals) == len(new_rivals):
        return bisect_left(old_rivals, run.start) == bisect_left(new_rivals, run.start + shift)
    # A copy came or went. Ours is still ours if nothing changed down to it, and the copy has a heading of its own.
    if old.keys[was.start : run.start] != new.keys[now.start : run.start + shift]:
        return False
    if len(old_rivals) < len(new_rivals):
        return _next_twin_has_heading(new, new_rivals, run.start + shift, len(run), old)
    return _next_twin_has_heading(old, old_rivals, run.start, len(run), new)


def _landmarks_around(alignment: Alignment, index: int) -> tuple[Pair, Pair]:
    return alignment.landmark_above(index, alignment.runs), alignment.landmark_below(index, alignment.runs)


def _next_twin_has_heading(text: FileText, twins: list[int], ours: int, size: int, other: FileText) -> bool:
    following = twins[bisect_left(twins, ours + 1) :][:1]
    return any(
        has_substance(key) and not other.count(key) for twin in following for key in text.keys[ours + size : twin]
    )


def _copies_in(scope: bytes | None, block: list[bytes], text: FileText) -> int:
    starts = text.find(block)
    return (
        len(starts)
        if len(starts) > MAX_TWINS
        else sum(text.scope_at(start + len(block) - 1) == scope for start in starts)
    )
