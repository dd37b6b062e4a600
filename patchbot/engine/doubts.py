"""Upstream's changes that a person should compare with a patch that is carried.

The rule: a changed line is doubtful if it has something in common with our edit, and is close enough to matter. Each
function in `DOUBTS` is one thing to have in common, with its own meaning of close.
"""

import os
import posixpath
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from patchbot import lazy
from patchbot.engine.language import (
    JUMP,
    KEYWORDS,
    NAME,
    RELEASES,
    Kind,
    is_test,
    language_of,
    words_in,
)
from patchbot.engine.lines.align import RESEMBLES, likeness
from patchbot.engine.lines.definitions import defined_by
from patchbot.engine.lines.outline import NESTED
from patchbot.engine.lines.syntax import MAX_LINE
from patchbot.engine.lines.text import CONTEXT, DISTINCTIVE, FileText, lines_holding
from patchbot.engine.placing.numbers import rivals_for_a_number
from patchbot.engine.placing.placement import Placement, placements
from patchbot.engine.results import Merge
from patchbot.engine.tree_changes import TreeChanges
from patchbot.reasons import Reason, Why
from patchbot.report import Doubt, Place

MAX_DOUBTS = 5
MAX_NAMES = 50
MAX_SHOWN = 200
IN_FUNCTION, IN_SCRIPT, AMONG_DECLARATIONS = 150, 30, 10
"""How many lines away a change is still close."""
COMMON = frozenset(
    b"""i j k _ N_ T String Exception List Map boolean byte catch final instanceof protected throws
    puts printf fprintf println toString""".split()
)
"""Names that any two lines may share."""
CALL = lazy.regex(rb"\b(\w+) ?\(")
OWNER = lazy.regex(rb"\b\w+(?:\.|->)(?=\w++(?! ?\())")
RETURNS_A_CONSTANT = lazy.regex(rb"\breturn \(?-?(?:\d+|(?i:true|false|none|null|nil)|[A-Z_]+)\)?;?$")
READS_ARGUMENTS = lazy.regex(rb"\$\{?[1-9]|@_;|\bshift\b")
RELATIVE_PATH = lazy.regex(rb"(?<![\w./)}])\.\.?/[\w./-]*\w")
BARE_PATH = lazy.regex(rb"(?:^|[\s=(\"']|-[IL])(?!-)([\w.-]+/[\w./-]*\w)")
NOT_THE_TYPE = lazy.regex(rb"\(.*\)|\(.*|\b(?:static|pub|inline)\b|[\s{]")


class ChangedLine(NamedTuple):
    is_added: bool
    line: int
    """In the new file if it was added, else in the old."""
    place: int
    key: bytes
    code: bytes


class Surroundings:
    """One edit, and what upstream did to its file."""

    def __init__(self, edit: Placement) -> None:
        self.edit, self.file, self.alignment, self.tree = edit, edit.file, edit.file.alignment, edit.file.changes
        self.old, self.new, self.language = self.alignment.old, self.alignment.new, edit.file.language
        self.at = edit.placed.start
        self.scope = self.new.scope_at(self.at - 1 + (edit.placed.start < edit.placed.end))

    @cached_property
    def close(self) -> list[ChangedLine]:
        """The changes in the edit's function or, outside of any, within some lines. Additions first, nearest first."""
        reach = IN_FUNCTION if self.scope else AMONG_DECLARATIONS if self.language.kind is Kind.BRACED else IN_SCRIPT
        lines = self.between(self.at - reach, self.edit.placed.end + reach, self.scope)
        return sorted(lines, key=lambda line: (not line.is_added, abs(line.place - self.at)))

    def between(self, start: int, end: int, scope: bytes | None) -> Iterator[ChangedLine]:
        """Upstream's changes to code between two lines of the new file, in one scope. Layout is no change."""
        gaps = self.alignment.gaps if self.language.is_code else []
        for was, now in islice(gaps, bisect_left(gaps, start, key=lambda gap: gap[1].stop), None):
            if now.start > end:
                break
            news, olds = now[max(start - now.start, 0) : end - now.start], was[-2 * IN_FUNCTION :]
            if gist(self.new.keys[news.start : news.stop]) == gist(self.old.keys[olds.start : olds.stop]):
                continue
            added = list(self.changed(True, (index for index in news if self.new.scope_at(index) == scope)))
            removed = list(self.changed(False, (index for index in olds if self.old.scope_at(index) == scope)))
            gists = {gist(line.key for line in side) for side in (added, removed)}
            yield from added + removed if len(gists) > 1 else ()

    def changed(self, is_added: bool, indexes: Iterable[int]) -> Iterator[ChangedLine]:
        """Those of these lines that are upstream's own changes, and neither this patch's nor another's."""
        text = self.new if is_added else self.old
        release = self.tree.new.get(self.file.path) if is_added else self.tree.old.get(self.file.source)
        for index in indexes:
            key = text.keys[index]
            stayed = self.alignment.is_inherited(index) if is_added else self.alignment.kept(index) is not None
            if stayed or key in self.file.taken_lines or not (release and release.count(key)):
                continue
            if code := text.syntax(self.language).code(index):
                place = index if is_added else self.alignment.between(index, index + 1)[1].start
                yield ChangedLine(is_added, index, place, key, code)

    def added_with(self, word: bytes) -> Iterator[ChangedLine]:
        """Anywhere in the file."""
        return self.changed(True, self.new.lines_with(word) if word in self.alignment.gained_content else ())

    def gained_elsewhere(
        self, word: bytes, lines_of: Callable[[FileText, bytes], Iterable[int]]
    ) -> Iterator[tuple[str, FileText, int]]:
        """In the other files that mention a word, those of some lines that are new."""
        mentioning = self.tree.mentioning(word, self.file.source).items()
        others = {path: text for path, text in mentioning if path != self.file.path}
        found = {path: lines for path, text in others.items() if (lines := list(lines_of(text, word)))}
        for path, was in self.tree.predecessors(found).items():
            was = was or self.tree.old.get(self.tree.former_name(path, self.file.source) or path) or FileText()
            yield from ((path, others[path], i) for i in found[path] if not was.has_line(others[path].keys[i]))

    def was_alike(self, added: ChangedLine, key: bytes) -> bool:
        """Whether upstream only edited a line, other than ours, that resembled this one before."""
        was = self.alignment.reverse.counterpart(added.line)
        is_other = was is not None and not self.edit.written.start <= was < self.edit.written.end
        return is_other and likeness(key, self.old.keys[was or 0]) >= RESEMBLES

    def is_still_used(self, word: bytes) -> bool:
        """In the patched file."""
        removed = range(self.edit.written.start, self.edit.written.end)
        others = (self.old.keys[index] for index in self.old.lines_with(word) if index not in removed)
        return any(map(self.file.ours.count, others)) or word in words_in(
            line for one in self.file.edits for line in one.added
        )

    def shared(self, line: ChangedLine) -> set[bytes]:
        """Two fields of one structure have nothing in common."""
        code = OWNER.sub(b"", line.code) if self.language.wraps_freely else line.code
        return (self.edit.names - COMMON).intersection(name.lstrip(b"$") for name in self.language.names_in(code))

    def changes_the_result(self, removed: ChangedLine, function: bytes) -> bool:
        """The function's type has changed, or it no longer returns a constant that it did."""
        if removed.is_added or RETURNS_A_CONSTANT.search(removed.code):
            return not removed.is_added and function not in map(self.new.scope_at, self.new.places(removed.key))
        if function not in words_in([removed.code]) or self.old.scope_at(removed.line - 1) == function:
            return False
        now = (line.code for line in self.between(removed.place, removed.place + CONTEXT, function) if line.is_added)
        return NOT_THE_TYPE.sub(b"", removed.code) not in (NOT_THE_TYPE.sub(b"", code) for code in now)

    def doubt(self, reason: Reason, line: ChangedLine) -> Doubt:
        """With its line in the release itself, which lacks the earlier patches."""
        release, key = self.tree.new.get(self.file.path), self.new.keys[line.place : line.place + 1]
        places = release.places(key[0]) if release and key else ()
        place = min(places, key=lambda index: abs(index - line.place), default=line.place)
        change = reason if line.is_added else Why.BY_REMOVING.of(reason)
        return Doubt(change, Place(self.file.path, place + 1), line.key[:MAX_SHOWN])


def doubts_about_merge(merge: Merge, changes: TreeChanges) -> tuple[Doubt, ...]:
    files = merge.files if changes.old is not changes.new else ()
    return doubts_about(edit for file in files if file.text for _, edit in placements(file, changes))


def doubts_about(edits: Iterable[Placement]) -> tuple[Doubt, ...]:
    code = (edit for edit in edits if edit.file.language.kind is not Kind.PROSE and (edit.names or any(edit.code)))
    return first_few(doubt for near in map(Surroundings, code) for find in DOUBTS for doubt in islice(find(near), 1))


def first_few(found: Iterable[Doubt]) -> tuple[Doubt, ...]:
    """One for each place."""
    return tuple({doubt.place: doubt for doubt in reversed(list(islice(found, MAX_DOUBTS)))}.values())[::-1]


def new_condition(near: Surroundings) -> Iterator[Doubt]:
    line = None if near.alignment.is_unchanged else near.edit.new_condition
    return (near.doubt(Why.DOUBT_CONDITION, one) for one in near.changed(True, () if line is None else [line]))


def name_in_the_same_function(near: Surroundings) -> Iterator[Doubt]:
    return (near.doubt(Why.DOUBT_NAME.of(min(names)), line) for line in near.close if (names := near.shared(line)))


def way_out_of_the_function(near: Surroundings) -> Iterator[Doubt]:
    """Our early exit may skip a new clean-up, or return what now means something else."""
    close = near.close if any(map(JUMP.search, near.edit.code)) else []
    above = [line.line for line in close if line.is_added and line.place < near.at]
    for line in close:
        is_below = above and line.is_added and line.place >= near.at
        shared = near.edit.new.names(above) & near.edit.new.names([line.line]) - COMMON if is_below else ()
        if is_below and not line.code.startswith(b"#") and (shared or RELEASES.search(line.code)):
            yield near.doubt(Why.DOUBT_CLEAN_UP, line)
        elif near.scope and near.changes_the_result(line, near.scope):
            yield near.doubt(Why.DOUBT_RESULT.of(near.scope), line)


def name_in_a_callee_or_caller(near: Surroundings) -> Iterator[Doubt]:
    """The same fix may have been made one call away."""
    ours, new = set(CALL.findall(b"\n".join(near.edit.code))), near.new
    beside = b"\n".join(map(near.edit.new.code, range(near.at - CONTEXT, near.edit.placed.end + CONTEXT)))
    ours |= set() if near.language.wraps_freely else near.edit.names
    for name in sorted(
        ours.union((CALL if near.language.wraps_freely else NAME).findall(beside)) - KEYWORDS - {near.scope}
    )[:MAX_NAMES]:
        headings = () if near.alignment.is_unchanged else islice(new.headings_with(name), MAX_NAMES)
        start = next((index for index in headings if _unqualified(new.scope_at(index)) == name), None)
        for line in () if start is None else near.between(start, start + IN_FUNCTION, new.scope_at(start)):
            if name in ours and near.changes_the_result(line, new.scope_at(start or 0) or name):
                yield near.doubt(Why.DOUBT_RESULT.of(name), line)
            elif name in ours and line.is_added and READS_ARGUMENTS.search(line.key):
                yield near.doubt(Why.DOUBT_DECLARATION.of(name), line)
            elif line.is_added and len(names := near.shared(line) - {name}) > 1:
                yield near.doubt(Why.DOUBT_NAME.of(min(names)), line)
        # Other files are slow to search, and worth it where a resource may now be released twice.
        is_worth_it = start is None and name not in ours and any(map(RELEASES.search, near.edit.code))
        for path, text, index in near.gained_elsewhere(name, _lines_of_function) if is_worth_it else ():
            if len(names := near.edit.names & text.syntax(near.language).names([index])) > 1:
                yield Doubt(Why.DOUBT_NAME.of(min(names)), Place(path, index + 1), text.keys[index][:MAX_SHOWN])
    for call in islice(new.lines_with(near.scope), MAX_NAMES) if near.scope and near.alignment.gaps else ():
        around = b"".join(line[:MAX_LINE] for line in new.lines[max(call - CONTEXT, 0) : call + CONTEXT + 1])
        if sum(name in around for name in near.edit.names) < 2:  # Spares most calls a look at their scope.
            continue
        for line in near.between(call - CONTEXT, call + CONTEXT + 1, new.scope_at(call)):
            if line.is_added and len(names := near.shared(line)) > 1 and near.scope not in words_in([line.code]):
                yield near.doubt(Why.DOUBT_NAME.of(min(names)), line)


def definition_of_our_name(near: Surroundings) -> Iterator[Doubt]:
    """A function, macro or setting that we use is defined otherwise now, here or in a file that this one reads."""
    file, tree, is_program = near.file, near.tree, near.language.wraps_freely
    used = near.edit.added.names(index for index, code in enumerate(near.edit.code) if code) - words_in(
        file.taken_lines
    )
    for path in [file.path, *file.names.providers] if near.language.is_code else ():
        is_here = path == file.path
        suspects = used & (file.names.in_lost_lines if is_here else tree.names_in_lost_lines(path))
        if suspects:
            lost = near.alignment.lost_content if is_here else b"\n".join(tree.lost_lines(path))
            lines = lines_holding(suspects, lost)
            outer = (line for line in lines if not (is_program and line[:1].isspace()) or NESTED.match(line))
            suspects &= set(map(_defined_name, outer))
        if is_here and not is_program:  # A script may set a variable again.
            suspects |= used & set(map(_defined_name, lines_holding(used, near.alignment.gained_content)))
        old, new = tree.old.get(file.source if is_here else path) or FileText(), tree.new.get(path) or FileText()
        for name in sorted(suspects):
            was, now = _definitions(name, old, path), _definitions(name, new, path)
            for line in (now[one] for one in now if one not in was and (was or is_here)):
                if is_here or not new.keys[line].startswith(b"my "):  # Perl's, and private to its file.
                    yield Doubt(Why.DOUBT_DECLARATION.of(name), Place(path, line + 1), new.keys[line][:MAX_SHOWN])


def use_of_what_we_remove(near: Surroundings) -> Iterator[Doubt]:
    """Or of a function whose heading we change."""
    start, end, _ = near.edit.written
    code = [index for index in range(start, end) if near.language.is_code and near.edit.old.code(index)][:MAX_NAMES]
    defined = {_defined_name(near.old.keys[index]) for index in code if not near.old.scope_at(index - 1)}
    defined |= {near.old.scope_at(start) or b""} - {near.old.scope_at(start - 1)} if code else set()
    for word in sorted(words_in(near.old.lines[index][:MAX_SHOWN] for index in code) - KEYWORDS - COMMON):
        if not NAME.match(word) or not (word in defined or word in near.alignment.gained_content):
            continue
        is_redefined = word in defined and near.old.scope_at(start) == word
        if not is_redefined and near.is_still_used(word):
            continue
        for line in near.added_with(word):
            if word in words_in([line.code]) and not near.edit.new.declares(line.line, word):
                yield near.doubt(Why.DOUBT_USED.of(word), line)
        is_shared = word in defined and not any(near.old.keys[index].startswith(b"static") for index in code)
        for path, text, index in near.gained_elsewhere(word, FileText.lines_with) if is_shared else ():
            if word in text.syntax(near.language).names([index]):
                yield Doubt(Why.DOUBT_USED.of(word), Place(path, index + 1), text.keys[index][:MAX_SHOWN])


def our_number(near: Surroundings) -> Iterator[Doubt]:
    for number, index, _ in rivals_for_a_number(near.edit):
        yield from (near.doubt(Why.DOUBT_NUMBER.of(number), line) for line in near.changed(True, [index]))


def copy_of_the_old_code(near: Surroundings) -> Iterator[Doubt]:
    """What we replace, or the lines that we go between, now stand in a second place too."""
    start, end, added = near.edit.written
    block = near.old.keys[max(start - 1, 0) : start + 1]
    if start < end or near.edit.names & near.edit.old.names([start]):
        block = [max(near.old.keys[start : max(end, start + 1)], key=len)]
    if len(b"".join(block)) < DISTINCTIVE or not near.edit.old.code(start) or not near.language.is_code:
        return
    if start == end and near.edit.adds_declarations:  # Any file may have the same two imports.
        return
    originals, copies = near.old.find(block), near.new.find(block)
    elsewhere = (at + len(block) - 1 for at in copies if not near.at - 1 <= at <= near.edit.placed.end)
    for line in near.changed(True, elsewhere if len(copies) > len(originals) else ()):
        yield near.doubt(Why.DOUBT_COPY, line)
    if len(originals) > 1:
        return
    replaced = words_in(block) - words_in(added) - KEYWORDS if start < end else ()
    for line in (line for word in sorted(replaced)[:MAX_NAMES] if NAME.match(word) for line in near.added_with(word)):
        if likeness(block[0], line.key) >= RESEMBLES and not near.was_alike(line, block[0]):
            yield near.doubt(Why.DOUBT_COPY, line)
    others = near.tree.arrived.of(near.file.source) | near.tree.changed.read(near.file.names.providers)
    shipped = (path for path in others if path != near.file.path and not is_test(path))
    holders = [path for path in shipped if others[path].has_line(block[-1])]
    for path, was in near.tree.predecessors(holders).items():
        if (found := others[path].find(block)) and not (
            was.find(block) if was else near.tree.former_name(path, near.file.source)
        ):
            yield Doubt(Why.DOUBT_COPY, Place(path, found[0] + len(block)), block[-1][:MAX_SHOWN])


def relative_path(near: Surroundings) -> Iterator[Doubt]:
    """It was written for the folder that the code has left."""
    path, folder = near.file.path, posixpath.dirname(near.file.path)
    if folder == posixpath.dirname(near.file.source):
        return
    added = (line[:MAX_LINE] for line, code in zip(near.edit.written.added, near.edit.code, strict=True) if code)
    # A build file needs no `./` before a path.
    for named in (RELATIVE_PATH if near.language.wraps_freely else BARE_PATH).findall(b"".join(added))[:MAX_NAMES]:
        target = posixpath.normpath(posixpath.join(folder, os.fsdecode(named)))
        # An import may leave out the file's ending, or name a folder.
        if not any(f"{other}/".startswith((f"{target}/", f"{target}.")) for other in near.tree.new.listing):
            yield Doubt(
                Why.DOUBT_PATH.of(named),
                Place(path, near.at + 1),
                b"".join(near.new.keys[near.at : near.at + 1])[:MAX_SHOWN],
            )


DOUBTS: Sequence[Callable[[Surroundings], Iterator[Doubt]]] = (
    new_condition,
    name_in_the_same_function,
    way_out_of_the_function,
    name_in_a_callee_or_caller,
    definition_of_our_name,
    copy_of_the_old_code,
    use_of_what_we_remove,
    our_number,
    relative_path,
)


def _lines_of_function(text: FileText, name: bytes) -> Iterator[int]:
    start = next((index for index in text.headings_with(name) if text.scope_at(index) == name), len(text))
    return (index for index in range(start, len(text)) if text.scope_at(index) == name)


def gist(keys: Iterable[bytes]) -> bytes:
    return b"".join(keys).translate(None, b" \t{}")


def _unqualified(scope: bytes | None) -> bytes:
    return (scope or b"").rpartition(b"::")[2]


def _defined_name(line: bytes) -> bytes:
    """Also of a C function whose type is on the line above, and of a Go method."""
    name = defined_by(line.strip()) or (line.partition(b"(")[0].strip() if line[:1].isalpha() else b"")
    return re.split(rb"[ .:$]", name)[-1]


def _definitions(name: bytes, text: FileText, path: str) -> dict[bytes, int]:
    """Outside functions, however they are spaced and wrapped, each with its line."""
    syntax, found = text.syntax(language_of(path)), {}
    for index in islice((i for i in text.lines_with(name) if _defined_name(text.lines[i]) == name), MAX_NAMES):
        code = b""
        for line in map(syntax.code, range(index, index + AMONG_DECLARATIONS)):
            code += line.removesuffix(b"\\")
            if code.count(b"(") <= code.count(b")") and not line.endswith(b"\\"):
                break
        scope, above = (_unqualified(text.scope_at(line)) for line in (index, index - 1))
        if scope in (b"", name) and above != name and syntax.declares(index, name):
            found[b"".join(code.split()).rstrip(b"{;")] = index
    return found
