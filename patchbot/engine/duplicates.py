"""Stops a hunk from adding what upstream has added in another form or place."""

from collections.abc import Iterator, Sequence

from patchbot.engine.scope import has_scope, scope_at
from patchbot.engine.syntax import is_program
from patchbot.engine.text import DISTINCTIVE, Edit, Text, has_substance

MOSTLY = 2 / 3


def added_lines(edits: Sequence[Edit], old: Text) -> Iterator[tuple[Edit, int]]:
    """Where in the patched file each line of substance is that an edit adds, and does not just put back."""
    growth = 0
    for edit in edits:
        removed = set(old.keys[edit.start : edit.end])
        for index, line in enumerate(edit.added, edit.start + growth):
            if has_substance(line) and line.strip() not in removed:
                yield edit, index
        growth += edit.growth


def duplication(lines: Sequence[int], old: Text, ours: Text, new: Text, path: str) -> str | None:
    """Why the `lines` of the patched file would be there twice, as a clause for a person."""
    keys = [ours.keys[index] for index in lines]
    risen = (index for index in lines if new.count(ours.keys[index]) > old.count(ours.keys[index]))
    gained = [index for index in risen if _gained_in_scope(ours.keys[index], scope_at(ours, index), old, new)]
    novel = {key for key in keys if len(key) >= DISTINCTIVE and not old.count(key)}
    arrived = novel & {ours.keys[index] for index in gained}
    if gained and (len(gained) == len(lines) or (len(arrived) > 1 and len(arrived) >= MOSTLY * len(novel))):
        return "upstream has added the same lines close by"
    headings = (index for index in lines if is_program(path) and not ours.lines[index][:1].isspace())
    for name in filter(None, (scope_at(ours, index) for index in headings)):
        if has_scope(new, name) and not has_scope(old, name):
            return f"upstream now defines `{name.decode(errors='replace')}` too"
    return None


def _gained_in_scope(key: bytes, scope: bytes | None, old: Text, new: Text) -> bool:
    def count(text: Text) -> int:
        return sum(scope_at(text, index) == scope for index in text.positions.get(key, ())[:100])

    return count(new) > count(old)
