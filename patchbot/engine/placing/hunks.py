"""Decides on a file's hunks: does upstream have each, and if not, where does it go?"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import PurePosixPath

from msgspec.structs import replace

from patchbot.engine.lines.align import Alignment
from patchbot.engine.lines.text import CONTEXT, FileText, LineEdit, has_substance
from patchbot.engine.patching.stack import Stack
from patchbot.engine.placing.moves import Destination, find_move
from patchbot.engine.placing.place import UnplaceableError, place
from patchbot.engine.presence.owners import Owner, came_from_elsewhere, is_anothers
from patchbot.engine.presence.proof import Proof
from patchbot.engine.presence.removal import moved_out
from patchbot.engine.results import HunkResult
from patchbot.engine.tree_changes import TreeChanges, is_set_aside
from patchbot.reasons import Why


class FileMerge:
    """The edits of one file, grouped by hunk, against that file's successor at `path`, if it has one."""

    def __init__(
        self,
        source: str,
        path: str | None,
        alignment: Alignment,
        ours: FileText,
        hunks: Sequence[Sequence[LineEdit]],
        stack: Stack,
        changes: TreeChanges,
    ) -> None:
        self.source, self.path, self.alignment = source, path, alignment
        self.ours = ours
        self.hunks, self.stack, self.changes = hunks, stack, changes
        self.edits = [edit for edits in hunks for edit in edits]
        self.old, self.new = alignment.old, alignment.new if path else None
        self._taken_elsewhere: dict[str, set[LineEdit]] = {}

    def results(self) -> tuple[HunkResult, ...]:
        results = zip(self.hunks, map(self._result, self.hunks), strict=True)
        return tuple(HunkResult(failure=Why.AMBIGUOUS) if self._was_split(*one) else one[1] for one in results)

    @cached_property
    def taken(self) -> set[LineEdit]:
        taken = Proof(self.edits, self.ours, self.alignment, self.source).taken() if self.new else set()
        return taken - moved_out(taken, self.old, self.ours, self.source, self.path, self.changes)

    def _result(self, edits: Sequence[LineEdit]) -> HunkResult:
        taken = tuple(edit for edit in edits if edit in self.taken)
        left = [edit for edit in edits if edit not in self.taken]
        if not left:
            return HunkResult(self.path, self.new, taken=taken)
        try:
            result = self._in_place(left)
        except UnplaceableError as error:
            result = self._elsewhere(left) or HunkResult(failure=error.reason)
        return replace(result, taken=taken + result.taken)

    def _in_place(self, edits: Sequence[LineEdit]) -> HunkResult:
        if not self.path:
            raise UnplaceableError(Why.FILE_GONE)
        placed = [place(edit, self.alignment) for edit in edits]
        for edit, one in zip(edits, placed, strict=True):
            if one.renamed and is_anothers(edit, one.edit, self.alignment, self.source, self.path, self.changes):
                raise UnplaceableError(Why.OTHER_SCOPE)
        hows = (Why.SCOPE_RENAMED.of(*one.renamed) if one.renamed else one.how for one in placed)
        how = next(filter(None, hows), None)
        return HunkResult(self.path, self.new, tuple(one.edit for one in placed), how=how)

    def _was_split(self, edits: Sequence[LineEdit], result: HunkResult) -> bool:
        """Whether the function has a second new home, as one for each platform, which would go without the fix."""
        if result.path in (None, self.source) or not (scope := edits and self.old.scope_at(edits[0].start)):
            return False
        others = [home.path for home in self._gainers_of(scope) if home.path != result.path]
        stem = PurePosixPath(self.source).stem
        # Any file may have a `main` or an `__init__` of its own.
        return any(
            PurePosixPath(path).name.startswith(stem)
            or not came_from_elsewhere([Owner(scope, True)], self.source, self.changes)
            for path in others
        )

    def _elsewhere(self, edits: Sequence[LineEdit]) -> HunkResult | None:
        homes_of_scope = self._new_homes_of(self.old.scope_at(edits[0].start))
        homes = homes_of_scope or self._homes_of_neighbours(edits)
        around = filter(has_substance, self.old.keys[max(edits[0].start - CONTEXT, 0) : edits[-1].end + CONTEXT])
        # A heading alone does not show that the code went there.
        went_there = len(homes) == 1 and sum(map(homes[0].now.has_line, around)) > 1
        if went_there and self._taken_in(homes[0]).issuperset(edits):
            return HunkResult(homes[0].path, homes[0].now, taken=tuple(edits))
        try:
            move = find_move(edits, self.ours, self.alignment, lambda key: homes_of_scope or self._homes(key, edits))
        except UnplaceableError as error:
            return HunkResult(failure=error.reason)
        if move is None:
            return None
        if self._is_in_another_copy(edits, move.home.path):
            return HunkResult(failure=Why.AMBIGUOUS)
        how = Why.MOVED if move.home.path == self.path else Why.MOVED_TO.of(move.home.path)
        return HunkResult(move.home.path, move.home.now, move.edits, how=how)

    def _is_in_another_copy(self, edits: Sequence[LineEdit], path: str) -> bool:
        """Whether the code went to a second file besides `path`, and has these edits there."""
        if path == self.path:
            return False
        block = self.old.excerpt(max(edits[0].start - CONTEXT, 0), edits[-1].end + CONTEXT, edits).keys
        homes = self._others(max(block, key=len)) if block else ()
        others = (home for home in homes if home.path != path and home.now.find(block))
        return any(not (home.was and home.was.find(block)) for home in others)

    def _new_homes_of(self, scope: bytes | None) -> list[Destination]:
        """The other files that have gained a function which this one has lost."""
        if scope is None or (self.new and self.new.has_scope(scope)):
            return []
        return self._gainers_of(scope)

    def _gainers_of(self, scope: bytes) -> list[Destination]:
        homes = self._homes_among(
            path for path, text in self.changes.mentioning(scope, self.source).items() if text.has_scope(scope)
        )
        return [home for home in homes if not (home.was and home.was.has_scope(scope))]

    def _homes_of_neighbours(self, edits: Sequence[LineEdit]) -> list[Destination]:
        """For code outside any function: the other files that have gained the line above it."""
        start, end = edits[0].start, edits[-1].end
        above = next(filter(has_substance, reversed(self.old.keys[max(start - 3, 0) : start])), None)
        if above is None or self.old.scope_at(start) or self.alignment.new.count(above):
            return []
        homes = self._others(above) if self.alignment.has_lost(start, end) else []
        return [home for home in homes if not (home.was and home.was.count(above))]

    def _taken_in(self, home: Destination) -> set[LineEdit]:
        if home.path not in self._taken_elsewhere:
            alignment = Alignment(self.old, home.now)
            self._taken_elsewhere[home.path] = Proof(self.edits, self.ours, alignment, home.path).taken(moved=True)
        return self._taken_elsewhere[home.path]

    def _homes(self, key: bytes, edits: Sequence[LineEdit]) -> Iterator[Destination]:
        if self.path and self.new:
            yield Destination(self.path, lambda: self.old, self.new)
        if self.alignment.has_lost(edits[0].start, edits[-1].end):
            yield from self._others(key)

    def _others(self, key: bytes) -> list[Destination]:
        """The other changed files that have this line."""
        return self._homes_among(self.changes.holding(key, self.source))

    def _homes_among(self, paths: Iterable[str]) -> list[Destination]:
        olds = self.changes.predecessors(
            [path for path in paths if path != self.path and not is_set_aside(self.source, path)]
        )

        def predecessor(path: str) -> FileText | None:
            former = self.changes.former_name(path, self.source)
            return self.changes.old.get(former) if former and former != self.source else olds[path]

        return [Destination(path, partial(predecessor, path), now) for path in olds if (now := self.stack.get(path))]
