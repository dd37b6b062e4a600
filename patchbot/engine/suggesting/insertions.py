"""Where added lines go once upstream has added its own at that place, or has replaced one of their neighbours."""

import re
from collections.abc import Sequence
from itertools import dropwhile
from operator import not_

from patchbot import lazy
from patchbot.engine.language import CONDITION, JUMP, KEYWORDS, RELEASES, Kind, Language, words_in
from patchbot.engine.lines.align import Alignment
from patchbot.engine.lines.definitions import defined_by
from patchbot.engine.lines.outline import indent_width, indentation
from patchbot.engine.lines.text import CONTEXT, DISTINCTIVE, FileText, LineEdit, has_substance, same_scope
from patchbot.engine.presence.owners import first_line
from patchbot.engine.suggesting.lines import is_flat
from patchbot.reasons import Why

ASSIGNED = lazy.regex(rb"(?m)^[^=(\n]*?([\w.>-]+) *:?=(?!=)")
TEST = lazy.regex(
    rb"(?:%s)(?:[^\n]*(?:&&|\|\||[,(])\n)*[^\n]*" % CONDITION.pattern.removeprefix(b"(?i)"), re.IGNORECASE
)
"""A condition, with the lines that it is wrapped onto."""
OWN_TO_AN_IF = lazy.regex(rb"\bif (\w+) :=")
MEMBER = lazy.regex(rb"\s*(?:#\s*include\b|import |from \S+ import |use |[\w.-]+ *\+=|[\w\"'./-]+ *[,\\]\s*$)")
"""A line of a list in which the order means little, and no line rests on another."""
GROUP = lazy.regex(rb'\s*#\s*include\s*([<"])')
NUMBER = lazy.regex(rb"\b\d[\w.]*")
ELSE_IF = lazy.regex(rb"(?:\} *)?el(?:se |s)?if\b([^\n]*)")
EXEC = lazy.regex(rb"(?m)^\s*exec [^<>\d]")
CALL = lazy.regex(rb"(\w+) ?\((\w+)")
CALLED = lazy.regex(rb"\w+ ?\(|\w+(?:\.|->)")
HEADING = lazy.regex(
    rb"(?:\} *)?el(?:se |s)?if[^<>\n]*=="
    rb"|(?:async )?(?:case|when|def|class|function|sub)\b|@\w|[\w|\"*-]+(?:\(\) *\{|\))"
)
"""Starts a branch or a function, whose variables are its own."""


def inserted(edit: LineEdit, alignment: Alignment, language: Language) -> tuple[LineEdit, Why] | None:
    old, new, start = alignment.old, alignment.new, edit.start
    above, below = alignment.counterpart(start - 1), alignment.counterpart(start)
    is_member = is_flat(edit.added, language) and all(map(MEMBER.match, filter(bytes.strip, edit.added)))
    if above is not None and below is not None:
        if _is_a_lookalike(start, below, old, new):
            return None
        why, theirs = Why.BOTH_ADDED, range(above + 1, below)
        if is_member:
            gained = (line for line in theirs if new.count(new.keys[line]) > old.count(new.keys[line]))
            both = {new.lines[line] for line in gained if has_substance(new.lines[line])}
            edit = edit._replace(added=tuple(line for line in edit.added if line not in both) or edit.added)
        places = _order(edit, theirs, alignment, language) if above < below else []
    else:
        why, theirs = Why.ONE_NEIGHBOUR, alignment.between(start, start)[1]
        places = [above + 1] if above is not None else [below] if below is not None else []
        # With the code that it was about gone, the other neighbour tells nothing.
        stayed, lost = (start - 1, start) if above is not None else (start, start - 1)
        ours = FileText(b"".join(edit.added)).syntax(language).names(range(len(edit.added)))
        is_apart = not theirs and edit.added[-1 if lost == start else 0].isspace()
        is_about_lost = language.is_code and not is_apart and not ours.isdisjoint(old.syntax(language).names([lost]))
        if is_apart and places and old.keys[stayed : stayed + 1] == [b""]:
            stayed += stayed - lost
        if is_about_lost or not (0 <= stayed < len(old) and has_substance(old.keys[stayed])):
            return None
        if is_member and places:
            places += theirs.start, theirs.stop
    if is_member:
        places.sort(key=lambda place: not _is_beside_its_like(edit.added, place, new))
    if language.is_code and _may_be_one_fix(edit.added, new.lines[theirs.start : theirs.stop], old):
        return None
    for place in places:
        placed = LineEdit(place, place, edit.added)
        if _is_like_its_place(edit, placed, theirs, old, new, language):
            return placed, why
    return None


def opens_a_definition(lines: Sequence[bytes]) -> bool:
    """Of a function, a key or a case."""
    first = next(filter(bytes.strip, lines), b"").strip()
    return bool(HEADING.match(first) or defined_by(first))


def _is_a_lookalike(was: int, now: int, old: FileText, new: FileText) -> bool:
    """Whether a line only reads like the old one, which has moved elsewhere with the lines after it."""
    lines = list(dropwhile(not_, old.keys[was : was + 2 * CONTEXT]))[:CONTEXT]
    if not lines or new.count(lines[0]) <= old.count(lines[0]) or len(old.find(lines)) != 1:
        return False
    places = new.find(lines)
    return bool(places) and not any(now <= place < now + CONTEXT for place in places)


def _is_beside_its_like(added: Sequence[bytes], place: int, text: FileText) -> bool:
    """As a system header is beside another, and not among the project's own."""
    ours, *beside = (GROUP.match(line) for line in (added[0], *text.lines[max(place - 1, 0) : place + 1]))
    return any(ours and other and ours[1] == other[1] for other in beside)


def _may_be_one_fix(ours: Sequence[bytes], theirs: Sequence[bytes], old: FileText) -> bool:
    """Both bring one long name to the file, and not each a name of its own as well."""
    one, other = (
        {word for word in words_in(lines) if next(old.lines_with(word), None) is None} for lines in (ours, theirs)
    )
    own = (any(not word.isdigit() for word in words - KEYWORDS) for words in (one - other, other - one))
    return any(len(word) >= DISTINCTIVE for word in one & other) and not all(own)


def _order(edit: LineEdit, theirs: range, alignment: Alignment, language: Language) -> list[int]:
    """After upstream's lines or before them, the likelier first. Neither where the two may be rivals."""
    old, new = alignment.old, alignment.new
    ours, other = _code(edit.added, language), _code(new.lines[theirs.start : theirs.stop], language)
    after, before = theirs.stop, theirs.start
    runs = language.is_code and (not language.only_declares or old.scope_at(edit.start - 1))
    if runs and not _are_branches(ours, other):
        shared = _variables(ours, language) & _variables(other, language) - set(OWN_TO_AN_IF.findall(ours))
        if (shared and _are_rivals(ours, other, shared, language)) or _make_one_call(ours, other):
            return []
        if RELEASES.search(other):
            return [before] if shared else [after]
        if RELEASES.search(ours) and not JUMP.search(ours) and (shared or JUMP.search(other)):
            return [after] * (not JUMP.search(other)) + [before] * (not shared)  # After each use, before each way out.
        following = _variables(old.syntax(language).code(old.syntax(language).below(edit.start)), language)
        if JUMP.search(ours) or shared & following or EXEC.search(other):  # Before upstream uses what it guards.
            return [before]
    keys, key = [*old.keys[: edit.start][-1:], *new.keys[before:after]], edit.added[0].strip()
    may_be_sorted = len(edit.added) == 1 and (MEMBER.match(key) or not (runs and language.wraps_freely))
    if may_be_sorted and keys and keys[0] < key < keys[-1] and keys == sorted(keys):
        return [after - sum(key < one for one in keys), after, before]
    return [after, before]


def _are_branches(ours: bytes, theirs: bytes) -> bool:
    """Or functions. Two of `else if` must compare with a value each, or test different things."""
    one, other = ELSE_IF.match(ours), ELSE_IF.match(theirs)
    is_apart = one and other and words_in([one[1]]) & words_in([other[1]]) <= KEYWORDS
    return bool(is_apart or (HEADING.match(ours) and HEADING.match(theirs)))


def _are_rivals(ours: bytes, theirs: bytes, shared: set[bytes], language: Language) -> bool:
    """Two pieces of code with variables in common: one sets such a variable, or both test or release it."""
    assigned = language.names_in(b" ".join(ASSIGNED.findall(ours + b"\n" + theirs)))
    tested = (_variables(b"\n".join(TEST.findall(code)), language) for code in (ours, theirs))
    is_choice = all(b'""' in code.partition(b"\n")[0] for code in (ours, theirs))  # Each compares with its own string.
    return bool(
        shared & assigned
        or (set.intersection(*tested) and not is_choice)
        or (RELEASES.search(ours) and RELEASES.search(theirs))
    )


def _is_like_its_place(
    edit: LineEdit, placed: LineEdit, theirs: range, old: FileText, new: FileText, language: Language
) -> bool:
    """As deep in blocks, brackets and comments, under no heading of upstream's, and leaving no code past a jump."""
    was, now = old.syntax(language), new.syntax(language)
    if was.inside(edit.start) != now.inside(placed.start) or not same_scope(old, edit.start - 1, new, placed.start - 1):
        return False
    olds, news = was.blocks(*first_line(edit)), now.blocks(*first_line(placed))
    if len(olds) != len(news) or any(line in theirs and not old.count(new.keys[line]) for line in news):
        return False
    if [indentation(old.lines[line]) for line in olds] != [indentation(new.lines[line]) for line in news]:
        return False
    following, end = now.below(placed.start), next(filter(bytes.strip, reversed(edit.added)), b"")
    if following in theirs and JUMP.match(end.strip()) and indent_width(end) <= indent_width(new.lines[following]):
        return False
    last = now.above(placed.start)
    if last in theirs and JUMP.match(now.code(last)):
        return indent_width(new.lines[last]) > indent_width(first_line(edit)[1] or b"")
    return language.kind is Kind.PROSE or was.is_open(edit.start) == now.is_open(placed.start)


def _make_one_call(ours: bytes, theirs: bytes) -> bool:
    """With two numbers, as `umask(022)` and `umask(077)`, or in two spellings, as `free(p)` and `g_free(p)`."""
    if ours != theirs and not ours.endswith(b",") and NUMBER.sub(b"0", ours) == NUMBER.sub(b"0", theirs):
        return True
    one, other = CALL.search(ours), CALL.search(theirs)
    if not (one and other) or one[1] == other[1] or one[2] != other[2]:
        return False
    return one[1].lower() in other[1].lower() or other[1].lower() in one[1].lower()


def _code(lines: Sequence[bytes], language: Language) -> bytes:
    return language.code_of(b"".join(lines)).strip()


def _variables(code: bytes, language: Language) -> set[bytes]:
    return {name.lstrip(b"$") for name in language.names_in(CALLED.sub(b" ", code))}
