"""What can stop a hunk that has found its place. `CHECKS`, at the end, lists it all."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from posixpath import dirname

from patchbot import lazy
from patchbot.engine.language import CONDITION, JUMP, Kind, Language, language_of, words_in
from patchbot.engine.lines.align import Alignment
from patchbot.engine.lines.definitions import defined_by, is_defined_twice
from patchbot.engine.lines.outline import LABEL, indent_width
from patchbot.engine.lines.syntax import REACH, Syntax
from patchbot.engine.lines.text import DISTINCTIVE, FileText, LineEdit
from patchbot.engine.patching.apply import Application
from patchbot.engine.placing.numbers import rivals_for_a_number
from patchbot.engine.placing.placement import MergedFile, Placement
from patchbot.engine.presence.owners import first_line, is_anothers
from patchbot.engine.tree_changes import TreeChanges
from patchbot.reasons import Reason, Why

MOSTLY = 2 / 3
CMAKE_KEYWORD = lazy.regex(rb"[A-Z_]+(?: |$)")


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
    olds, news = list(edit.old.parents(*first_line(edit.written))), list(edit.new.parents(*first_line(edit.placed)))
    was, now = [old.keys[line] for line in olds], [new.keys[line] for line in news]
    is_disturbed = was != now or edit.beyond_git
    if is_disturbed and is_anothers(edit.written, edit.placed, file.alignment, file.source, file.path, file.changes):
        return Why.OTHER_SCOPE
    if not (was and now) or was[0] in now or now[0] in was or new.count(now[0]) != 1 or old.count(was[0]) != 1:
        return None
    is_extracted = edit.beyond_git and file.language.wraps_freely and old.scope_at(olds[0]) != new.scope_at(news[0])
    if old.count(now[0]) or (new.count(was[0]) and not is_extracted):
        return Why.OTHER_SCOPE
    start, end, _ = edit.written
    is_same_function = old.scope_at(start) in words_in(was[:1]) & words_in(now[:1])
    if start < end or not edit.beyond_git or is_same_function:
        return None
    # Under another heading, an insertion needs a line of its block beside it to show that this is still that block.
    at = edit.placed.start
    beside = (edit.old.above(start), edit.new.above(at)), (edit.old.below(start), edit.new.below(at))
    stayed = (line for line, place in beside if old.keys[line : line + 1] == new.keys[place : place + 1])
    return None if any(olds[0] in edit.old.parents(line) for line in stayed) else Why.OTHER_SCOPE


def takes_a_new_line_from_its_block(edit: Placement) -> Reason | None:
    """A line that upstream added at the edge of an edit would lose its heading, or get one of ours."""
    file, alignment = edit.file, edit.file.alignment

    def merged_lines(line: int) -> range:
        own = next((one for one in file.edits if one.start <= line < one.end), None)
        first = own.start if own else line
        first += sum(one.growth for one in file.edits if one.end <= first)
        return range(first, first + (len(own.added) if own else 1))

    start, end, _ = edit.placed
    if edit.is_undisturbed or (start == end and edit.beyond_git):  # The latter is for a suggestion to answer.
        return None
    for line in (edit.new.above(start), edit.new.below(end)):
        if edit.new.code(line) and not alignment.is_inherited(line) and alignment.reverse.counterpart(line) is None:
            was = _headings(alignment.new, line, file.language)
            now = _headings(file.merged, merged_lines(line).start, file.language)
            kept = [set(now).intersection(merged_lines(heading)) for heading in was]
            if not all(kept) or set(now).difference(*kept):
                return Why.LINE_CHANGES_BLOCK
    return None


def neighbour_is_control_flow(edit: Placement) -> Reason | None:
    is_control = any(CONDITION.search(code) or JUMP.search(code) for code in edit.changed_neighbours)
    return Why.NEIGHBOUR_CONTROLS if is_control and not edit.adds_declarations else None


def result_of_other_cases(edit: Placement) -> Reason | None:
    """With upstream's new ways out just above it, a `return 1` that the patch changes is reached in other cases."""
    start, end, _ = edit.written
    if not (edit.beyond_git and end - start == 1 and JUMP.match(edit.old.code(start))) or edit.old.names([start]):
        return None
    above = range(edit.file.alignment.between(start, start)[1].start, edit.placed.start)
    return Why.NEIGHBOUR_CONTROLS if any(map(JUMP.search, map(edit.new.code, above))) else None


def neighbour_shares_a_name(edit: Placement) -> Reason | None:
    language, neighbours = edit.file.language, edit.changed_neighbours
    names = {name.lstrip(b"$") for code in neighbours for name in language.names_in(code)}
    if edit.adds_declarations:
        names.intersection_update(map(defined_by, neighbours))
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
        sum(not syntax.code(line).startswith((b"with ", b"try")) for line in {*syntax.parents(*first_line(one))})
        for syntax, one in ((edit.old, edit.written), (edit.new, edit.placed))
    ]
    return Why.JUMP_MOVED if was != now or depths[0] != depths[1] else None


def indents_a_string(edit: Placement) -> Reason | None:
    lines = zip(edit.written.added, edit.placed.added, strict=True)
    changed = (index for index, (was, now) in enumerate(lines) if was != now)
    return Why.INDENTS_A_STRING if "string" in map(edit.added.inside, changed) else None


def empties_a_block(edit: Placement) -> Reason | None:
    def is_whole_block(syntax: Syntax, text: FileText, start: int, end: int) -> bool:
        first, below = syntax.below(start), text.lines[syntax.below(end) : syntax.below(end) + 1]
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
    keys = [key for key in gains.wanted(edit.written) if key not in edit.moved]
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


def takes_the_next_number_too(edit: Placement) -> Reason | None:
    """Both sides went on with a numbered list at one place, and only a blank line keeps their lines apart."""
    start, alignment = edit.placed.start, edit.file.alignment
    if edit.is_undisturbed or edit.placed.growth <= 0:
        return None
    for number, line, is_listed in rivals_for_a_number(edit):
        between = filter(edit.new.code, range(min(line, start), max(line, start)))
        if is_listed and number not in (b"0", b"1") and not any(map(alignment.is_inherited, between)):
            return Why.SAME_NUMBER.of(number)
    return None


def uses_a_removed_name(edit: Placement) -> Reason | None:
    keys = map(bytes.strip, edit.placed.added)
    if edit.new.inside(edit.placed.start) == "comment" and all(map(edit.file.language.is_comment, keys)):
        return None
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
    takes_the_next_number_too,
    uses_a_removed_name,
    lands_in_a_comment,
    under_another_heading,
    takes_a_new_line_from_its_block,
    empties_a_block,
    under_a_new_condition,
    neighbour_leaves_a_statement_open,
    neighbour_is_control_flow,
    result_of_other_cases,
    neighbour_shares_a_name,
    jump_changes_function,
    indents_a_string,
    no_longer_parses,
)


def _headings(text: FileText, line: int, language: Language) -> list[int]:
    """Its blocks, and a label such as `private:` or, among CMake's arguments, `PRIVATE`."""
    depth, syntax = indent_width(text.lines[line]), text.syntax(language)
    above = filter(syntax.code, range(line - 1, max(line - REACH, -1), -1))
    outer = (index for index in above if indent_width(text.lines[index]) < depth)
    labels = [index for index in islice(outer, 1) if LABEL.match(text.keys[index])]
    blocks = syntax.blocks(line)
    if blocks and language is language_of(".cmake") and not syntax.code(blocks[-1]).endswith(b")"):
        labels += islice((index for index in range(line, blocks[-1], -1) if CMAKE_KEYWORD.match(syntax.code(index))), 1)
    return sorted({*blocks, *labels})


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
