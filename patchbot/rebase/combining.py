"""Many plans as one. Each starts from the same tree, and several may edit one file, as with patchbot.yaml."""

from collections.abc import Collection, Mapping, Sequence

from msgspec import structs

from patchbot.diff import split_lines
from patchbot.errors import UsageError
from patchbot.plan import Edit, Plan, Step
from patchbot.rebase.groups import without_harm_to_others
from patchbot.rebase.planning import Outcome
from patchbot.report import Failure

Span = tuple[int, int, tuple[bytes, ...]]
"""A range of the old lines, and what replaces it."""


def combine(results: Sequence[Outcome | Failure]) -> tuple[Plan, list[Outcome | Failure]]:
    """One plan for all, with each series' commits in turn, and the results again.

    A series fails where an earlier one changes the same lines, and so do those that share its pin.
    """
    kept = list(results)
    net: dict[str, Edit] = {}
    steps: list[Step] = []
    edits = (edit for result in results if isinstance(result, Outcome) for edit in result.plan.edits)
    removed = {edit.before for edit in edits if edit.after is None}
    for index, result in enumerate(results):
        if isinstance(result, Outcome):
            try:
                steps += _after(net, result.plan, removed)
            except UsageError as error:
                kept[index] = result.tracked.failure(error)
                return combine(without_harm_to_others(kept))
            net |= {edit.path: _merged(net.get(edit.path, edit), edit, removed) for edit in result.plan.edits}
    plans = [result.plan for result in results if isinstance(result, Outcome)]
    todo = dict.fromkeys(item for plan in plans for item in plan.todo)
    blockers = dict.fromkeys(blocker for plan in plans for blocker in plan.blockers)
    return Plan(tuple(steps), tuple(todo), tuple(blockers), held=sum((plan.held for plan in plans), ())), kept


def _after(earlier: Mapping[str, Edit], plan: Plan, removed: Collection[bytes | None]) -> list[Step]:
    """The plan's steps, on top of the earlier series' edits."""
    steps, current = [], dict[str, bytes | None]()
    original = {edit.path: edit.before for step in reversed(plan.steps) for edit in step.edits}
    for step in plan.steps:
        edits = []
        for edit in step.edits:
            own, theirs = structs.replace(edit, before=original[edit.path]), earlier.get(edit.path)
            before = current.get(edit.path, theirs.after if theirs else own.before)
            after = current[edit.path] = _merged(theirs or own, own, removed).after
            edits += [Edit(edit.path, before, after, edit.mode)] * (before != after)
        steps += [Step(step.message, tuple(edits))] * bool(edits)
    return steps


def _merged(first: Edit, second: Edit, removed: Collection[bytes | None]) -> Edit:
    """A new file with content that was `removed` elsewhere is only renamed, so the other's edit of it counts."""
    if first.after == second.after or (first.before is None and second.after in removed):
        return first
    if first.before is None and first.after in removed:
        return second
    clash = UsageError(f"Another series changes the same lines of {first.path}. Refresh this one again, after it.")
    if first.before is None or first.after is None or second.after is None:
        raise clash
    old = split_lines(first.before)
    lines: list[bytes] = []
    position, previous = 0, -1
    for start, end, new in sorted({*_spans(old, first.after), *_spans(old, second.after)}):
        if start < position or start == previous:
            raise clash
        lines += *old[position:start], *new
        position, previous = end, start
    return Edit(first.path, first.before, b"".join([*lines, *old[position:]]))


def _spans(old: list[bytes], content: bytes) -> list[Span]:
    from difflib import SequenceMatcher

    new = split_lines(content)
    if len(old) == len(new):  # Values changed in place. A diff could pair a line with its twin in another entry.
        return [(index, index + 1, (line,)) for index, line in enumerate(new) if line != old[index]]
    spans: list[Span] = []
    for kind, start, end, first, last in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if last - first > end - start:
            spans.append((start, end, tuple(new[first:last])))
        elif kind != "equal":  # Line by line, since two series may each drop some of the same list's items.
            successors: dict[int, tuple[bytes, ...]] = {}
            for index in range(first, last):
                room = range(max(successors, default=start - 1) + 1, end - (last - index) + 1)
                likeness = {at: SequenceMatcher(None, old[at], new[index]).quick_ratio() for at in room}
                successors[max(room, key=likeness.__getitem__)] = (new[index],)
            spans += [(at, at + 1, successors.get(at, ())) for at in range(start, end)]
    return spans
