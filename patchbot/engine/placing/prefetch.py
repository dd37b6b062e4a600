"""Prepares the searches of a whole series at once. These are guesses, and no result depends on them."""

from collections.abc import Iterator, Sequence

from patchbot.engine.lines.align import lost_much
from patchbot.engine.lines.sought import SoughtLines
from patchbot.engine.lines.text import CONTEXT, FileText, LineEdit
from patchbot.engine.patching.apply import AppliedDiff
from patchbot.engine.patching.bases import BaseApplication
from patchbot.engine.tree_changes import TreeChanges, providers

AROUND = 12
"""How many lines from an edit the searches for its code take their clues."""


def prefetch(on_bases: Sequence[BaseApplication], changes: TreeChanges) -> None:
    sections = [section for on_base in on_bases for section in on_base.sections]
    olds = {section.source: was for section in sections if (was := changes.old.get(section.source))}
    suspects, keys = [], set()
    for section in (section for section in sections if section.source in olds):
        was, now = olds[section.source], changes.new.get(section.source)
        edits = [] if now and now.same_as(was) else list(_disturbed_edits(section, now.content if now else b""))
        keys |= {key for edit in edits for key in _keys_around(edit, section.before or was, AROUND)}
        keys |= {line.strip() for edit in edits for line in edit.added}
        if now is None:
            keys |= was.substance
        if now is None or _seems_moved(edits, section, was, now):
            suspects.append(section)
    changes.sought = SoughtLines(keys)
    if changes.new.needs_batches:
        others = [other for path, was in olds.items() for other in providers(path, [was], changes)]
        others += [other for path in olds for other in changes.arrived.near(path)]
        changes.prepare({section.source for section in suspects}, others)
    lost = {(scope, section.source) for section in suspects for scope in _lost_scopes(section, changes)}
    changes.seek(lost, changes.sought.read)


def _lost_scopes(section: AppliedDiff, changes: TreeChanges) -> Iterator[bytes]:
    """The functions that the diff edits and its file no longer has."""
    if not (section.before and section.after):
        return
    now = changes.new.get(section.source)
    for edits in filter(None, section.hunk_edits):
        if (scope := section.before.scope_at(edits[0].start)) and not (now and now.has_scope(scope)):
            yield scope


def _seems_moved(edits: Sequence[LineEdit], section: AppliedDiff, was: FileText, now: FileText) -> bool:
    """Whether code that these edits change seems to have left the file."""
    only_removes = not any(edit.added for edit in section.edits)

    def is_lost(edit: LineEdit) -> bool:
        if edit.added and all(now.count(line.strip()) for line in edit.added):
            return False
        keys = _keys_around(edit, section.before or was, CONTEXT)
        return not all(map(now.count, keys)) if only_removes else lost_much(keys, was, now)

    return any(map(is_lost, edits))


def _keys_around(edit: LineEdit, text: FileText, reach: int) -> list[bytes]:
    return [line.strip() for line in text.lines[max(edit.start - reach, 0) : edit.end + reach]]


def _disturbed_edits(section: AppliedDiff, content: bytes) -> Iterator[LineEdit]:
    """Of the hunks whose lines no longer stand as they did. Most do, and that is told without an index."""
    position = 0
    for hunk, match in zip(section.hunks, section.matches, strict=True):
        if (found := content.find(b"".join(hunk.old), position)) >= 0:
            position = found
        elif match:
            yield from match.edits
