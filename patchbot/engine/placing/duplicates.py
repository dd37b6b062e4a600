"""Stops a hunk from adding what upstream has added in another form or place."""

import re
from collections.abc import Sequence

from patchbot.engine.language import is_comment, is_program
from patchbot.engine.lines.align import RESEMBLES, most_like
from patchbot.engine.lines.text import DISTINCTIVE, FileText, LineEdit, has_substance
from patchbot.reasons import Reason, Why

MOSTLY = 2 / 3
NEARBY = 20
MAX_PLACES = 100
LAYOUT = re.compile(rb"(?<=[;{},])\s*(?:/\*|//).*|\s+|[{}]")


def added_lines(hunks: Sequence[Sequence[LineEdit]], old: FileText) -> dict[LineEdit, list[int]]:
    """Where in the patched file the lines of substance are that each edit adds, and its hunk does not just move."""
    added = {}
    growth = 0
    for edits in hunks:
        removed = {key for edit in edits for key in old.keys[edit.start : edit.end]}
        for edit in edits:
            numbered = enumerate(edit.added, edit.start + growth)
            added[edit] = [index for index, line in numbered if has_substance(line) and line.strip() not in removed]
            growth += edit.growth
    return added


def duplication(
    lines: Sequence[int], old: FileText, ours: FileText, new: FileText, around: tuple[range, range], path: str
) -> Reason | None:
    """Why these lines of the patched file would be there twice. `around` is their place in the old and new file."""
    lines = [index for index in lines if not is_comment(ours.keys[index], path)] or lines
    was, now = (
        text.keys[max(span.start - NEARBY, 0) : span.stop + NEARBY]
        for text, span in zip((old, new), around, strict=True)
    )
    news = {key for key in set(now).difference(was) if not old.count(key)}
    respellings = set(map(_gist, news))
    added = [ours.keys[index] for index in lines]
    if news and not all(map(new.count, added)) and _is_rewrapped(added, was, now):
        return Why.ADDED_NEARBY

    def is_gained(index: int) -> bool:
        key = ours.keys[index]
        if not new.count(key):
            return bool(news) and not old.count(key) and _gist(key) in respellings
        if new.count(key) <= old.count(key):
            return False
        scope = ours.scope_at(index)
        # Only two named scopes tell lines apart that are close together.
        unnamed = key in news and not (scope and all(map(new.scope_at, new.places(key)[:MAX_PLACES])))
        return unnamed or _gained_in_scope(key, scope, old, new)

    novel = {key for key in added if len(key) >= DISTINCTIVE and not old.count(key)}
    # Common lines are slow to trace, and only matter if every line was gained.
    if all(map(is_gained, sorted(lines, key=lambda index: new.count(ours.keys[index])))) and lines:
        return Why.ADDED_NEARBY
    arrived = {ours.keys[index] for index in lines if ours.keys[index] in novel and is_gained(index)}
    if arrived:
        # Upstream may have edited its copy since. A likeness only adds to lines that are really there.
        spare = dict(enumerate(sorted(news - arrived)))
        alike = sum(most_like(key, spare, RESEMBLES) is not None for key in novel - arrived)
        if len(arrived) + alike >= MOSTLY * len(novel):
            return Why.ADDED_NEARBY
    headings = (index for index in lines if is_program(path) and not ours.lines[index][:1].isspace())
    for name in filter(None, (ours.scope_at(index) for index in headings)):
        if new.has_scope(name) and not old.has_scope(name):
            return Why.DEFINED_TWICE.of(name)
    return None


def _gist(key: bytes) -> bytes:
    return LAYOUT.sub(b"", key)


def _is_rewrapped(added: Sequence[bytes], was: Sequence[bytes], now: Sequence[bytes]) -> bool:
    """Whether the added lines have turned up with their breaks in other places."""
    ours, before, after = (b"".join(b"".join(keys).split()) for keys in (added, was, now))
    return len(ours) >= DISTINCTIVE and after.count(ours) > before.count(ours)


def _gained_in_scope(key: bytes, scope: bytes | None, old: FileText, new: FileText) -> bool:
    def count(text: FileText) -> int:
        return sum(text.scope_at(index) == scope for index in text.places(key)[:MAX_PLACES])

    return count(new) > count(old)
