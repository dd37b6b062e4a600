"""Upstream's changes that a person should compare with a patch that is carried.

The rule: a changed line is doubtful if it has something in common with our edit, and is close enough to matter. Each
function in `DOUBTS` is one kind of thing in common, with its own meaning of close.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

from patchbot.engine.language import CONDITION, JUMP, KEYWORDS, NAME, RELEASES, TOKEN, Kind, language_of, words_in
from patchbot.engine.lines.align import RESEMBLES, likeness
from patchbot.engine.lines.outline import NESTED
from patchbot.engine.lines.text import CONTEXT, DISTINCTIVE, FileText
from patchbot.engine.placing.checks import Placement, defined_by
from patchbot.reasons import Reason, Why
from patchbot.report import Doubt, Place

MAX_DOUBTS = 5
MAX_NAMES = 50
IN_FUNCTION, OUTSIDE = 150, 10
"""How many lines away a change is still close."""
CALL = re.compile(rb"(\w+) ?\(")
NUMBER = re.compile(rb"\b(0x[\da-fA-F]+|\d+)[uUlL]*\W*$")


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
        self.edit, self.file, self.alignment = edit, edit.file, edit.file.alignment
        self.old, self.new, self.language = self.alignment.old, self.alignment.new, edit.file.language
        self.at = edit.placed.start
        self.scope = self.new.scope_at(self.at - 1 + (edit.placed.start < edit.placed.end))
        self.removed = self.old.lines[edit.written.start : edit.written.end]

    @cached_property
    def close(self) -> list[ChangedLine]:
        """In the edit's function or, outside of any, within a few lines."""
        reach = IN_FUNCTION if self.scope else OUTSIDE
        return list(self.changes(self.at - reach, self.edit.placed.end + reach, self.scope))

    def changes(self, start: int, end: int, scope: bytes | None) -> Iterator[ChangedLine]:
        """Upstream's changes to code between two lines of the new file, in one scope. Layout is no change."""
        gaps = self.alignment.gaps
        for was, now in islice(gaps, bisect_left(gaps, start, key=lambda gap: gap[1].stop), None):
            if now.start > end:
                break
            added = (
                index for index in now[max(start - now.start, 0) : end - now.start] if self.new.scope_at(index) == scope
            )
            removed = (index for index in was[-2 * IN_FUNCTION :] if self.old.scope_at(index) == scope)
            lines = [*self.changed(True, added), *self.changed(False, removed)]
            sides = (
                [
                    word
                    for line in lines
                    if line.is_added is side
                    for word in TOKEN.findall(line.code)
                    if word not in b"{}"
                ]
                for side in (True, False)
            )
            yield from lines if next(sides) != next(sides) or len(lines) == 1 else ()

    def changed(self, is_added: bool, indexes: Iterable[int]) -> Iterator[ChangedLine]:
        """Those of these lines that are upstream's own changes, and neither this patch's nor another's."""
        alignment, changes = self.alignment, self.file.changes
        text, release = (
            (self.new, changes.new.get(self.file.path)) if is_added else (self.old, changes.old.get(self.file.source))
        )
        for index in indexes:
            stayed = alignment.is_inherited(index) if is_added else alignment.kept(index) is not None
            key = text.keys[index]
            if stayed or key in self.file.taken_lines or not (release and release.count(key)):
                continue
            if code := text.syntax(self.language).code(index):
                place = index if is_added else alignment.between(index, index + 1)[1].start
                yield ChangedLine(is_added, index, place, key, code)

    def added_with(self, word: bytes) -> Iterator[ChangedLine]:
        """Anywhere in the file."""
        return self.changed(True, self.new.lines_with(word) if word in self.alignment.gained_content else ())

    def shared(self, line: ChangedLine) -> set[bytes]:
        return self.edit.names.intersection(name.lstrip(b"$") for name in self.language.names_in(line.code))

    def doubt(self, reason: Reason, line: ChangedLine) -> Doubt:
        """With its line in the release itself, which lacks the earlier patches."""
        release, key = self.file.changes.new.get(self.file.path), self.new.keys[line.place : line.place + 1]
        places = release.places(key[0]) if release and key else ()
        place = min(places, key=lambda index: abs(index - line.place), default=line.place)
        change = reason if line.is_added else Why.BY_REMOVING.of(reason)
        return Doubt(change, Place(self.file.path, place + 1), line.key[:200])


def doubts_about(edits: Iterable[Placement]) -> tuple[Doubt, ...]:
    code = (Surroundings(edit) for edit in edits if edit.file.language.kind is not Kind.PROSE)
    found = (
        doubt
        for near in code
        if near.edit.names or any(near.edit.code)
        for find in DOUBTS
        for doubt in islice(find(near), 1)
    )
    return tuple({doubt.place: doubt for doubt in islice(found, MAX_DOUBTS)}.values())


def new_condition(near: Surroundings) -> Iterator[Doubt]:
    line = None if near.alignment.is_unchanged else near.edit.new_condition
    for changed in near.changed(True, () if line is None else [line]):
        yield near.doubt(Why.DOUBT_CONDITION, changed)


def name_in_the_same_function(near: Surroundings) -> Iterator[Doubt]:
    for line in sorted(near.close, key=lambda line: (not line.is_added, abs(line.place - near.at))):
        if near.language.is_code and (shared := near.shared(line)):
            yield near.doubt(Why.DOUBT_NAME.of(min(shared)), line)


def way_out_of_the_function(near: Surroundings) -> Iterator[Doubt]:
    """Our early exit may skip a new clean-up, or return what now means something else."""
    jumps = [code for code in near.edit.code if JUMP.search(code)]
    above = [line.line for line in near.close if line.is_added and line.place < near.at] if jumps else []
    acquired = near.edit.new.names(above)
    for line in near.close if jumps and near.scope else ():
        is_below = line.is_added and line.place >= near.at and above
        if is_below and (RELEASES.search(line.code) or acquired & near.edit.new.names([line.line])):
            yield near.doubt(Why.DOUBT_CLEAN_UP, line)
        elif not line.is_added and _changes_the_result(line, near.scope, near):
            yield near.doubt(Why.DOUBT_RESULT.of(near.scope or b""), line)


def name_in_a_callee_or_caller(near: Surroundings) -> Iterator[Doubt]:
    """The same fix may have been made one call away."""
    if near.alignment.is_unchanged or not near.language.is_code:
        return
    ours = set(CALL.findall(b"\n".join(near.edit.code)))
    beside = near.new.lines[max(near.at - CONTEXT, 0) : near.edit.placed.end + CONTEXT]
    for name in sorted(ours.union(CALL.findall(b"".join(line[:200] for line in beside))))[:MAX_NAMES]:
        start = next((index for index in near.new.lines_with(name) if near.new.scope_at(index) == name), None)
        for line in () if start is None or name == near.scope else near.changes(start, start + IN_FUNCTION, name):
            if name in ours and not line.is_added and _changes_the_result(line, name, near):
                yield near.doubt(Why.DOUBT_RESULT.of(name), line)
            elif line.is_added and len(near.shared(line) - {name}) > 1:
                yield near.doubt(Why.DOUBT_NAME.of(min(near.shared(line))), line)
    for index in islice(near.new.lines_with(near.scope), MAX_NAMES) if near.scope else ():
        if (caller := near.new.scope_at(index)) != near.scope:
            for line in near.changes(index - CONTEXT, index + CONTEXT + 1, caller):
                if line.is_added and len(near.shared(line)) > 1 and near.scope not in words_in([line.code]):
                    yield near.doubt(Why.DOUBT_NAME.of(min(near.shared(line))), line)


def declaration_of_our_name(near: Surroundings) -> Iterator[Doubt]:
    """A function, macro or setting that we use is declared otherwise now, here or in a file that this one reads."""
    file, changes = near.file, near.file.changes
    used = near.edit.added.names(index for index, code in enumerate(near.edit.code) if code)
    for path in [file.path, *file.names.providers] if near.language.is_code else ():
        is_here = path == file.path
        old, new = changes.old.get(file.source if is_here else path), changes.new.get(path)
        suspects = used & changes.names_in_lost_lines(path)
        if suspects and near.language.wraps_freely:
            suspects &= words_in(
                line for line in changes.lost_lines(path) if not line[:1].isspace() or NESTED.match(line)
            )
        if is_here and not near.language.wraps_freely:
            suspects |= used & words_in([near.alignment.gained_content])
        for name in sorted(suspects - words_in(file.taken_lines))[:MAX_NAMES] if old and new else ():
            was, now = (_declared(name, text or FileText(), path) for text in (old, new))
            for declaration in now.keys() - was.keys() if was or is_here else ():
                place = Place(path, now[declaration] + 1)
                yield Doubt(Why.DOUBT_DECLARATION.of(name), place, (new or FileText()).keys[place.line - 1][:200])


def use_of_what_we_remove(near: Surroundings) -> Iterator[Doubt]:
    """Or of a function whose heading we change."""
    if near.alignment.is_unchanged or not near.removed or not near.language.is_code:
        return
    first = near.edit.written.start
    code = [index for index in range(first, near.edit.written.end) if near.edit.old.code(index)]
    words = near.language.names_in(b" ".join(near.old.lines[index][:200] for index in code[:MAX_NAMES]))
    for word in sorted({word.lstrip(b"$") for word in words} & words_in([near.alignment.gained_content])):
        is_gone = next(near.file.ours.lines_with(word), None) is None
        if is_gone or (near.old.scope_at(first) == word != near.old.scope_at(first - 1)):
            for line in near.added_with(word):
                if word in words_in([line.code]) and not near.edit.new.declares(line.line, word):
                    yield near.doubt(Why.DOUBT_USED.of(word), line)


def our_number(near: Surroundings) -> Iterator[Doubt]:
    """We and upstream each took the same free number, in lines of the same shape."""

    def shape(code: bytes) -> list[bytes]:
        return TOKEN.findall(NAME.sub(b"x", code))

    for code in near.edit.code[:MAX_NAMES] if not near.alignment.is_unchanged else ():
        if (number := NUMBER.search(code)) and not (JUMP.search(code) or CONDITION.search(code.removeprefix(b"case"))):
            taken = (
                line for line in near.added_with(number[1]) if shape(line.code) == shape(code) and line.code != code
            )
            olds = (
                shape(near.edit.old.code(index))
                for index in near.old.lines_with(number[1])
                if near.old.scope_at(index) == near.scope
            )
            for line in (line for line in taken if near.new.scope_at(line.line) == near.scope):
                yield from () if shape(code) in olds else [near.doubt(Why.DOUBT_NUMBER.of(number[1]), line)]


def copy_of_the_old_code(near: Surroundings) -> Iterator[Doubt]:
    """What we replace, or the lines that we go between, now stand in a second place too."""
    start, end, _ = near.edit.written
    keys = near.old.keys[start:end] or near.old.keys[max(start - 1, 0) : start + 1]
    block = keys if start == end else [max(keys, key=len)]
    if len(b"".join(block)) < DISTINCTIVE or not near.edit.old.code(start) or not near.language.is_code:
        return
    if len(copies := near.new.find(block)) > len(near.old.find(block)):
        for line in near.changed(True, (at + len(block) - 1 for at in copies if abs(at - near.at) > len(keys))):
            yield near.doubt(Why.DOUBT_COPY, line)
    for word in (
        sorted(words_in(block) - words_in(near.edit.placed.added) - KEYWORDS)[:MAX_NAMES] if start < end else ()
    ):
        for line in near.added_with(word) if word[:1].isalpha() and near.old.count(block[0]) == 1 else ():
            yield from [near.doubt(Why.DOUBT_COPY, line)] if likeness(block[0], line.key) >= RESEMBLES else ()
    changes = near.file.changes
    for path, text in changes.arrived.of(near.file.source).items() if near.old.find(block)[1:] == [] else ():
        copies = text.find(block) if path != near.file.path and text.has_line(block[-1]) else []
        if copies and not changes.former_name(path, near.file.source):
            yield Doubt(Why.DOUBT_COPY, Place(path, copies[0] + len(block)), block[-1][:200])


DOUBTS: Sequence[Callable[[Surroundings], Iterator[Doubt]]] = (
    new_condition,
    name_in_the_same_function,
    way_out_of_the_function,
    name_in_a_callee_or_caller,
    declaration_of_our_name,
    use_of_what_we_remove,
    our_number,
    copy_of_the_old_code,
)


def _changes_the_result(removed: ChangedLine, function: bytes | None, near: Surroundings) -> bool:
    """The function's type has changed, or it no longer returns a constant that it did."""
    now = [line.code for line in near.changes(removed.place, removed.place + CONTEXT, function) if line.is_added]
    if function and function in words_in([removed.code]) and not JUMP.search(removed.code):
        outside = [re.sub(rb"\(.*\)|\(.*|\b(?:static|pub|inline)\b|[\s{]", b"", code) for code in (removed.code, *now)]
        return outside[0] not in outside[1:] and near.old.scope_at(removed.line - 1) != function
    places = near.new.places(removed.key)
    is_constant = re.search(
        rb"\breturn \(?-?(?:\d+|true|false|True|False|None|NULL|nil|null|[A-Z_]+)\)?;?$", removed.code
    )
    return bool(is_constant) and all(near.new.scope_at(index) != function for index in places[:IN_FUNCTION])


def _declared(name: bytes, text: FileText, path: str) -> dict[bytes, int]:
    """Outside functions, however they are spaced and wrapped, each with its line."""
    syntax, found = text.syntax(language_of(path)), {}
    lines = (
        index
        for index in text.lines_with(name)
        if (defined_by(key := text.keys[index]) or key.partition(b"(")[0].strip()).endswith(name)
    )
    for index in islice(lines, MAX_NAMES):
        code = b""
        for line in map(syntax.code, range(index, index + OUTSIDE)):
            if (code := code + line).count(b"(") <= code.count(b")"):
                break
        if (
            b"+=" not in code
            and code
            and text.scope_at(index) in (None, name)
            and text.scope_at(index - 1) != name
            and syntax.declares(index, name)
        ):
            found[b"".join(chain(TOKEN.findall(code))).rstrip(b"{;")] = index
    return found
