"""What can stop a hunk that has found its place. `CHECKS`, at the end, lists it all."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from posixpath import dirname

from msgspec import Struct

from patchbot.engine.language import CONDITION, JUMP, Kind, Language, language_of, words_in
from patchbot.engine.lines.align import Alignment
from patchbot.engine.lines.outline import indent_width
from patchbot.engine.lines.syntax import Syntax
from patchbot.engine.lines.text import DISTINCTIVE, FileText, LineEdit
from patchbot.engine.patching.apply import Application
from patchbot.engine.placing.definitions import defined_by, is_defined_twice
from patchbot.engine.placing.names import Names
from patchbot.engine.placing.parsers import parser_refuses
from patchbot.engine.presence.advice import Gains
from patchbot.engine.results import FileResult, by_path
from patchbot.engine.tree_changes import TreeChanges
from patchbot.reasons import Reason, Why

MOSTLY = 2 / 3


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
        gained = self.alignment.gained_content
        names = [name for name in ours if name and name in gained]
        lines = (line for line in (gained.split(b"\n") if names else ()) if any(name in line for name in names))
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
    removed_elsewhere: frozenset[bytes] = frozenset()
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
        was, now = self.old.conditions(*_first_line(self.written)), self.new.conditions(*_first_line(self.placed))
        known = set(map(self.old.code, was))
        return next((line for line in now if self.new.code(line) not in known), None) if len(now) > len(was) else None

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


def objection(placement: Placement, checks: Iterable["Check"]) -> Reason | None:
    return next(filter(None, (check(placement) for check in checks)), None)


def objections_to_rewrite(written: Application, rewritten: Application, changes: TreeChanges) -> Iterator[Reason]:
    """`written` is a patch on its base, and `rewritten` what a person or a guess made of it on the new release."""
    for section in (section for section in rewritten.sections if section.after):
        path = section.target
        old, ours = written.before.get(path) or FileText(), written.after.get(path) or FileText()
        alignment = Alignment(old, section.before or FileText())
        file = MergedFile(path, alignment, ours, section.edits, changes, path)
        for edit in section.edits:
            was = alignment.reverse.between(edit.start, edit.end)[1]
            if reason := objection(Placement(file, LineEdit(was.start, was.stop, edit.added), edit), RESULT_CHECKS):
                yield Why.IN_FILE.of(path, reason)


def lands_in_a_comment(edit: Placement) -> Reason | None:
    if edit.is_undisturbed:
        return None
    inside = edit.new.inside(edit.placed.start)
    return Why.NOW_INSIDE.of(inside) if inside and inside != edit.old.inside(edit.written.start) else None


def under_another_heading(edit: Placement) -> Reason | None:
    """Blocks that are no functions, such as keys and rows, have twins too."""
    if edit.is_undisturbed:
        return None
    file, old, new = edit.file, edit.file.alignment.old, edit.file.alignment.new
    olds, news = list(edit.old.parents(*_first_line(edit.written))), list(edit.new.parents(*_first_line(edit.placed)))
    was, now = [old.keys[line] for line in olds], [new.keys[line] for line in news]
    if not (was and now) or was[0] in now or now[0] in was or new.count(now[0]) != 1 or old.count(was[0]) != 1:
        return None
    if old.count(now[0]) or (new.count(was[0]) and not edit.beyond_git):
        return Why.OTHER_SCOPE
    if file.path != file.source or old.scope_at(edit.written.start) in words_in(was[:1]) & words_in(now[:1]):
        return None
    # What looks like an edited heading is not, if ours went to another file or this one came from one.
    went = not new.count(was[0]) and file.changes.arrival(was[0], file.source)
    came = (
        text.has_line(now[0]) and text.find(new.keys[news[0] : news[0] + 2])
        for text in file.changes.former_relatives(file.source).values()
    )
    return Why.OTHER_SCOPE if went or any(came) else None


def neighbour_is_control_flow(edit: Placement) -> Reason | None:
    is_control = any(CONDITION.search(code) or JUMP.search(code) for code in edit.changed_neighbours)
    return Why.NEIGHBOUR_CONTROLS if is_control else None


def neighbour_shares_a_name(edit: Placement) -> Reason | None:
    language, neighbours = edit.file.language, edit.changed_neighbours
    names = {name.lstrip(b"$") for code in neighbours for name in language.names_in(code)}
    if names and language.kind is Kind.BRACED and not any(map(indent_width, edit.placed.added or [b" "])):
        # Declarations do not act on one another, so only the name that they declare counts.
        names = {name for name in names if name in map(defined_by, neighbours)}
    return Why.NEIGHBOUR_SHARES.of(min(shared)) if names and (shared := names & edit.names) else None


def neighbour_leaves_a_statement_open(edit: Placement) -> Reason | None:
    seams = zip(edit.written[:2], edit.placed[:2], strict=True)
    differs = edit.beyond_git and any(edit.old.is_open(was) != edit.new.is_open(now) for was, now in seams)
    return Why.OPEN_STATEMENT if differs and edit.file.language.is_code else None


def under_a_new_condition(edit: Placement) -> Reason | None:
    return Why.NEW_CONDITION if edit.beyond_git and edit.new_condition is not None else None


def jump_changes_function(edit: Placement) -> Reason | None:
    if not edit.beyond_git or not any(map(JUMP.search, edit.code)):
        return None
    old, new = edit.file.alignment.old, edit.file.alignment.new
    was, now = old.scope_at(edit.written.start - 1), new.scope_at(edit.placed.start - 1)
    depths = [
        sum(not syntax.code(line).startswith((b"with ", b"try")) for line in syntax.parents(*_first_line(one)))
        for syntax, one in ((edit.old, edit.written), (edit.new, edit.placed))
    ]
    return Why.JUMP_MOVED if was != now or depths[0] != depths[1] else None


def indents_a_string(edit: Placement) -> Reason | None:
    lines = zip(edit.written.added, edit.placed.added, strict=True)
    changed = (index for index, (was, now) in enumerate(lines) if was != now)
    return Why.INDENTS_A_STRING if "string" in map(edit.added.inside, changed) else None


def empties_a_block(edit: Placement) -> Reason | None:
    def is_whole_block(syntax: Syntax, text: FileText, start: int, end: int) -> bool:
        first, below = syntax.below(start), text.lines[syntax.below(end) :][:1]
        edges = [
            syntax.language.block.match(b"\n" + syntax.code(line)) for line in (syntax.above(start), syntax.below(end))
        ]
        if first < end and edges[0] and edges[1] and not (edges[0]["close"] or edges[1]["open"]):
            return syntax.language.kind is not Kind.BRACED
        if first >= end or next(syntax.parents(first), None) != syntax.above(start):
            return False
        return all(indent_width(line) < indent_width(text.lines[first]) for line in below)

    if edit.is_undisturbed or edit.placed.start == edit.placed.end or any(edit.code):
        return None
    old, new = edit.file.alignment.old, edit.file.alignment.new
    emptied = is_whole_block(edit.new, new, *edit.placed[:2]) and not is_whole_block(edit.old, old, *edit.written[:2])
    return Why.EMPTIES_A_BLOCK if emptied else None


def added_by_upstream_too(edit: Placement) -> Reason | None:
    if edit.is_undisturbed:
        return None
    gains, language = edit.file.gains, edit.file.language
    keys = [key for key in gains.wanted(edit.written) if key not in edit.removed_elsewhere]
    if keys and gains.is_rewrapped(edit.written):
        return Why.ADDED_NEARBY
    if not (gains.near(edit.written) or any(gains.new.count(key) > gains.old.count(key) == 0 for key in keys)):
        return None
    keys = [key for key in keys if not language.is_comment(key)] or keys
    found = [key for key, place in zip(keys, gains.seek(keys, edit.written), strict=True) if place is not None]
    novel = {key for key in keys if len(key) >= DISTINCTIVE and not gains.old.count(key)}
    if not language.names_in(b" ".join(found)) or (len(found) < len(keys) and novel.isdisjoint(found)):
        return None
    # Upstream may have edited its copy since.
    missing = sorted(novel.difference(found))
    is_there = len(novel) - len(missing) + len(gains.variants(missing, edit.written)) >= MOSTLY * len(novel)
    return Why.ADDED_NEARBY if is_there else None


def defined_twice(edit: Placement) -> Reason | None:
    file, old, new = edit.file, edit.file.alignment.old, edit.file.alignment.new
    if file.changes.old is file.changes.new or file.language.kind is Kind.PROSE:
        return None
    replaced = {defined_by(key, fields=True) for key in old.keys[edit.written.start : edit.written.end]}
    first = edit.placed.start + sum(other.growth for other in file.edits if other < edit.placed)
    for index, line in enumerate(edit.placed.added, first):
        name = defined_by(line.strip(), fields=True)
        is_suspect = name not in replaced and name in file.defined_by_upstream
        if name and is_suspect and is_defined_twice(name, index, old, new, file.merged, file.language):
            return Why.DEFINED_TWICE.of(name)
        is_global = line.startswith(b"#define") or (file.path.endswith(".go") and line[:1].isalpha())
        if name and is_global and name not in replaced and _now_defined_elsewhere(name, file):
            return Why.DEFINED_TWICE.of(name)
    return None


def uses_a_removed_name(edit: Placement) -> Reason | None:
    name = edit.file.names.removed(edit.written.added, edit.written.start - 1, edit.placed.start - 1)
    return Why.NAME_REMOVED.of(name) if name else None


def no_longer_parses(edit: Placement) -> Reason | None:
    return Why.DOES_NOT_PARSE if not edit.is_undisturbed and edit.file.stops_parsing else None


Check = Callable[[Placement], Reason | None]
RESULT_CHECKS: Sequence[Check] = (defined_twice, uses_a_removed_name, no_longer_parses)
"""These need only the result, so they also serve for a patch that was rewritten by other means."""
CHECKS: Sequence[Check] = (
    added_by_upstream_too,
    defined_twice,
    uses_a_removed_name,
    lands_in_a_comment,
    under_another_heading,
    empties_a_block,
    under_a_new_condition,
    neighbour_leaves_a_statement_open,
    neighbour_is_control_flow,
    neighbour_shares_a_name,
    jump_changes_function,
    indents_a_string,
    no_longer_parses,
)


def _now_defined_elsewhere(name: bytes, file: MergedFile) -> bool:
    """In a header that the file reads, or in its Go package."""
    changes, paths = file.changes, file.names.providers
    if file.path.endswith(".go"):
        paths = [path for path in (*paths, *changes.arrived.near(file.path)) if dirname(path) == dirname(file.path)]
    for path, was in changes.predecessors(paths).items():
        now = changes.new.get(path)
        if now and name in now.content and not (was and name in was.content):
            lines = (now.lines[index] for index in now.lines_with(name))
            if any(defined_by(line) == name for line in lines if not line[:1].isspace()):
                return True
    return False


def _first_line(edit: LineEdit) -> tuple[int, bytes | None]:
    """Where an edit is and, for an insertion, the line that shows how deep."""
    return edit.start, next(filter(bytes.strip, edit.added), b"") if edit.start == edit.end else None
