"""An edit that has found its place, with all that checks and doubts ask about it."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from patchbot.engine.language import Language, language_of
from patchbot.engine.lines.align import Alignment
from patchbot.engine.lines.definitions import defined_by
from patchbot.engine.lines.outline import indent_width
from patchbot.engine.lines.syntax import Syntax
from patchbot.engine.lines.text import FileText, LineEdit, lines_holding
from patchbot.engine.placing.names import Names
from patchbot.engine.placing.parsers import parser_refuses
from patchbot.engine.presence.gains import Gains
from patchbot.engine.presence.owners import first_line
from patchbot.engine.results import FileResult, by_path
from patchbot.engine.tree_changes import TreeChanges


class MergedFile(Struct, frozen=True, dict=True):
    """The four versions of a file: `alignment` has it before the patch and upstream's, `ours` is the former patched."""

    path: str
    alignment: Alignment
    ours: FileText
    edits: Sequence[LineEdit]
    """All that the patch does to upstream's version, in order."""
    changes: TreeChanges
    source: str
    """Its path before upstream's changes."""
    complete: bool = True
    """No hunk has failed."""
    taken_lines: frozenset[bytes] = frozenset()
    """What the patch adds and removes in the edits that upstream has made itself."""

    @property
    def language(self) -> Language:
        return language_of(self.path)

    @cached_property
    def merged(self) -> FileText:
        return self.alignment.new.edited(self.edits)

    @cached_property
    def names(self) -> Names:
        return Names(self.source, self.alignment, (line for edit in self.edits for line in edit.added), self.changes)

    @cached_property
    def gains(self) -> Gains:
        return Gains(self.alignment, self.path)

    @cached_property
    def defined_by_upstream(self) -> set[bytes | None]:
        """Of what the patch defines."""
        ours = {defined_by(line.strip(), fields=True) for edit in self.edits for line in edit.added}
        lines = lines_holding(filter(None, ours), self.alignment.gained_content)
        return {defined_by(line.strip(), fields=True) for line in lines}

    @cached_property
    def stops_parsing(self) -> bool:
        refused = (parser_refuses(self.path, text) for text in (self.merged, self.alignment.new, self.ours))
        return self.complete and next(refused) and not any(refused)


class Placement(Struct, frozen=True, dict=True):
    """One edit, as it was written for the old file and as it is to be made in the new."""

    file: MergedFile
    written: LineEdit
    placed: LineEdit
    beyond_git: bool = False
    """A plain three-way merge would have stopped here, so any harm is patchbot's alone."""
    moved: frozenset[bytes] = frozenset()
    """The lines that other edits of its hunk remove: adding these is only moving them."""

    @property
    def old(self) -> Syntax:
        return self.file.alignment.old.syntax(self.file.language)

    @property
    def new(self) -> Syntax:
        return self.file.alignment.new.syntax(self.file.language)

    @cached_property
    def added(self) -> Syntax:
        text = FileText(b"".join(self.written.added))
        return text.syntax(self.file.language)

    @cached_property
    def code(self) -> list[bytes]:
        """Of the lines that it adds."""
        inside = self.old.inside(self.written.start)
        return [b"" if inside else self.added.code(index) for index in range(len(self.written.added))]

    @cached_property
    def names(self) -> set[bytes]:
        """In the lines that it adds or removes."""
        added = self.added.names(index for index, code in enumerate(self.code) if code)
        return added | self.old.names(range(self.written.start, self.written.end))

    @cached_property
    def changed_neighbours(self) -> list[bytes]:
        """The nearest code above and below, as it was and is, where upstream changed the very next line."""
        (start, end, _), (now_start, now_end, _) = self.written, self.placed
        was, now, old, new = self.file.alignment.old.keys, self.file.alignment.new.keys, self.old, self.new
        lines = []
        if self.beyond_git and was[start - 1 : start] != now[now_start - 1 : now_start]:
            lines.append((old.above(start), new.above(now_start)))
        if self.beyond_git and was[end : end + 1] != now[now_end : now_end + 1]:
            lines.append((old.below(end), new.below(now_end)))
        changed = [
            (one, other) for one, other in lines if old.code(one) != new.code(other) and self.file.language.is_code
        ]
        # Where upstream only deleted a line, the one that is next now has not changed.
        arrived = (
            other
            for one, other in changed
            if new.code(other) not in (old.code(old.above(one)), old.code(old.below(one + 1)))
        )
        return [*(old.code(one) for one, _ in changed), *map(new.code, arrived)]

    @cached_property
    def new_condition(self) -> int | None:
        """The line of a condition that it is now under, beyond those that it was written under."""
        now = self.new.conditions(*first_line(self.placed))
        was = self.old.conditions(*first_line(self.written)) if now else []
        known = set(map(self.old.code, was))
        return next((line for line in now if self.new.code(line) not in known), None) if len(now) > len(was) else None

    @property
    def adds_declarations(self) -> bool:
        """Outside any function, where lines do not act on one another but by the names that they declare."""
        is_outside = self.file.language.only_declares and not self.file.alignment.new.scope_at(self.placed.start - 1)
        return is_outside and not any(map(indent_width, self.placed.added or [b" "]))

    @property
    def is_undisturbed(self) -> bool:
        return self.file.alignment.is_unchanged


def placements(file: FileResult, changes: TreeChanges) -> Iterator[tuple[int, Placement]]:
    """The edits that are left to make, each with the index of its hunk."""
    section, old = file.section, file.alignment.old
    taken = frozenset(
        line.strip()
        for hunk in file.hunks
        for edit in hunk.taken
        for line in (*old.lines[edit.start : edit.end], *edit.added)
    )
    merged = {}
    for path, hunks in by_path(file.hunks).items() if section.after else ():
        text, left = hunks[0].text or FileText(), [edit for hunk in hunks for edit in hunk.edits]
        alignment = file.alignment if text is file.text or not text.lines else Alignment(old, text)
        ours = section.after or FileText()
        merged[path] = MergedFile(path, alignment, ours, left, changes, section.source, not file.failures, taken)
    for number, (hunk, edits) in enumerate(zip(file.hunks, section.hunk_edits, strict=True)):
        if hunk.edits and hunk.path in merged:
            removed = frozenset(key for edit in edits for key in old.keys[edit.start : edit.end])
            for written, placed in zip((edit for edit in edits if edit not in hunk.taken), hunk.edits, strict=True):
                yield number, Placement(merged[hunk.path], written, placed, bool(hunk.how), removed)
