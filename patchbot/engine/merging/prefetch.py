"""Foresees what judging a series will read, since one batch costs far less than many. A miss only costs time."""

from collections.abc import Sequence

from patchbot.engine.lines.align import lost_much
from patchbot.engine.lines.text import Edit, Text
from patchbot.engine.merging.drift import Drift
from patchbot.engine.merging.providers import providers
from patchbot.engine.patching.apply import Section
from patchbot.engine.patching.originals import Original


def prefetch(originals: Sequence[Original], drift: Drift) -> None:
    sections = [section for original in originals for section in original.sections]
    olds = {section.source: was for section in sections if (was := drift.old.get(section.source))}
    suspects = {
        section.source
        for section in sections
        if section.source in olds and _lost_lines(section, olds[section.source], drift.new.get(section.source))
    }
    drift.prepare(suspects, [other for path, was in olds.items() for other in providers(path, [was], drift)])


def _lost_lines(section: Section, was: Text, now: Text | None) -> bool:
    """Whether code that the diff edits seems to have left the file."""
    if now is None or now.same_as(was):
        return now is None

    edits = section.edits
    only_removes = not any(edit.added for edit in edits)

    def is_lost(edit: Edit) -> bool:
        if edit.added and all(now.count(line.strip()) for line in edit.added):
            return False
        keys = [line.strip() for line in (section.before or was).lines[max(edit.start - 3, 0) : edit.end + 3]]
        return not all(map(now.count, keys)) if only_removes else lost_much(keys, was, now)

    return any(map(is_lost, edits))
