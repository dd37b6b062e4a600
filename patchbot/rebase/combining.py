"""Many plans as one. Each starts from the same tree, and several may edit one file, as with patchbot.yaml."""

from collections.abc import Sequence

from patchbot.diff import split_lines
from patchbot.errors import UsageError
from patchbot.plan import Edit, Plan, Step
from patchbot.rebase import Outcome
from patchbot.report import Failure

Span = tuple[int, int, tuple[bytes, ...]]
"""A range of the old lines, and what replaces it."""


def combine(results: Sequence[Outcome | Failure]) -> tuple[Plan, list[Outcome | Failure]]:
    """One plan for all, and the results again: a series fails where an earlier one changes the same lines."""
    net: dict[str, Edit] = {}
    kept = list(results)
    for index, result in enumerate(results):
        if isinstance(result, Outcome):
            try:
                net |= {edit.path: _merged(net.get(edit.path, edit), edit) for edit in result.plan.edits}
            except UsageError as error:
                kept[index] = result.tracked.failure(error)
    return Plan((Step("Refresh the patches", tuple(net.values())),)), kept


def _merged(first: Edit, second: Edit) -> Edit:
    if first.after == second.after:
        return first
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
    opcodes = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [(start, end, tuple(new[first:last])) for kind, start, end, first, last in opcodes if kind != "equal"]
