"""Finds the code of a hunk that upstream has both moved and edited."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from patchbot.engine.lines.align import Alignment
from patchbot.engine.lines.linediff import EqualRun, heaviest_rising
from patchbot.engine.lines.text import CONTEXT, DISTINCTIVE, FileText, LineEdit
from patchbot.engine.patching.stack import Stack
from patchbot.engine.results import FileResult
from patchbot.engine.tree_changes import TreeChanges

REACH = 2 * CONTEXT
WITNESSES = 2
"""Lines that must have turned up there. One that the hunk edits counts twice, if nothing has taken its place."""


class MovedAlignment(Alignment):
    """Holds to one pair of lines, whatever else has changed places."""

    def __init__(self, old: FileText, new: FileText, was: int, now: int) -> None:
        super().__init__(old, new)
        self._was, self._now = was, now

    @cached_property
    def anchors(self) -> list[EqualRun]:
        agreeing = [run for run in self.runs[1:-1] if (run.old <= self._was) == (run.new <= self._now)]
        return [self.runs[0], *heaviest_rising(agreeing), self.runs[-1]]


def new_home(
    edits: Sequence[LineEdit], file: FileResult, stack: Stack, changes: TreeChanges
) -> tuple[str, Alignment] | None:
    """The one file, which may be the same, where lines in and around the edits have turned up."""
    in_place, old, source = file.alignment, file.alignment.old, file.section.source
    start, end = edits[0].start, edits[-1].end
    near = sorted(range(max(start - REACH, 0), min(end + REACH, len(old))), key=lambda line: abs(line - start))
    telling = (line for line in near if len(old.keys[line]) >= DISTINCTIVE and old.count(old.keys[line]) == 1)
    gone = [line for line in telling if in_place.kept(line) is None][: 2 * REACH]
    own = {line for edit in edits if not in_place.between(*edit[:2])[1] for line in range(edit.start, edit.end)}
    if len(gone) + len(own.intersection(gone)) < WITNESSES:
        return None
    is_wide = in_place.has_lost(start, end)
    found: dict[str, list[tuple[int, int]]] = {}
    for line in gone:
        key = old.keys[line]
        holders = changes.holding(key, source) if is_wide and not in_place.new.count(key) else {}
        gainers = [path for path, was in changes.predecessors(holders).items() if not (was and was.has_line(key))]
        for path in filter(None, {*gainers, file.path}):
            if (text := stack.get(path)) and text.count(key) == 1:
                found.setdefault(path, []).append((line, text.places(key)[0]))
    ranked = Counter({path: sum(1 + (line in own) for line, _ in pairs) for path, pairs in found.items()}).most_common(
        2
    )
    if not ranked or ranked[0][1] < WITNESSES or (ranked[1:] and 2 * ranked[1][1] > ranked[0][1]):
        return None
    path = ranked[0][0]
    return path, MovedAlignment(old, stack.get(path) or FileText(), *found[path][0])
