"""Where added lines go once upstream has added its own at that place, or has replaced one of their neighbours."""

import re
from collections.abc import Sequence
from itertools import product

from patchbot.engine.language import CONDITION, JUMP, RELEASES, Kind, Language, words_in
from patchbot.engine.lines.align import Alignment
from patchbot.engine.lines.outline import indent_width, indentation
from patchbot.engine.lines.text import DISTINCTIVE, FileText, LineEdit, has_substance
from patchbot.engine.placing.placement import first_line
from patchbot.reasons import Why

ASSIGNED = re.compile(rb"(?m)^[^=(\n]*?([\w.>-]+) *:?=(?!=)")
CALL = re.compile(rb"(\w+) ?\(")
CALLED = re.compile(rb"\w+ ?\(|\w+(?:\.|->)")
BRANCH = re.compile(rb"(?:\} *)?(?:el(?:se|s?if)|case|when)\b")


def inserted(edit: LineEdit, alignment: Alignment, language: Language) -> tuple[LineEdit, Why] | None:
    old, new, start = alignment.old, alignment.new, edit.start
    above, below = alignment.counterpart(start - 1), alignment.counterpart(start)
    if above is not None and below is not None:
        why, theirs = Why.BOTH_ADDED, range(above + 1, below)
        places = _order(edit, theirs, alignment, language) if above < below else []
    else:
        why, theirs = Why.ONE_NEIGHBOUR, alignment.between(start, start)[1]
        places = [above + 1] if above is not None else [below] if below is not None else []
        # With the code that it was about gone, the other neighbour tells nothing.
        stayed, lost = (start - 1, start) if above is not None else (start, start - 1)
        ours = _variables(_code(edit.added, language), language)
        is_about_lost = language.is_code and not ours.isdisjoint(_variables(old.syntax(language).code(lost), language))
        if is_about_lost or not (0 <= stayed < len(old) and has_substance(old.keys[stayed])):
            return None
    # A long name that both bring to the file is a sign of one fix, made twice.
    shared = words_in(edit.added) & words_in(new.lines[theirs.start : theirs.stop]) if language.is_code else ()
    if any(len(word) >= DISTINCTIVE and word not in old.content for word in shared):
        return None
    for place in places:
        placed = LineEdit(place, place, edit.added)
        if _is_like_its_place(edit, placed, theirs, old, new, language):
            return placed, why
    return None


def _order(edit: LineEdit, theirs: range, alignment: Alignment, language: Language) -> list[int]:
    """After upstream's lines or before them, the likelier first. Neither where the two may be rivals."""
    old, new = alignment.old, alignment.new
    ours, other = _code(edit.added, language), _code(new.lines[theirs.start : theirs.stop], language)
    after, before = theirs.stop, theirs.start
    shared = _variables(ours, language) & _variables(other, language)
    runs = not language.only_declares or old.scope_at(edit.start - 1)
    if not (language.is_code and runs and shared) or (BRANCH.match(ours) and BRANCH.match(other)):
        keys = [old.keys[edit.start - 1], *new.keys[before:after]] if edit.start else []
        is_sorted = keys and keys[0] < edit.added[0].strip() < keys[-1] and keys == sorted(keys)
        sorted_place = [before + sum(key < edit.added[0].strip() for key in keys[1:])] if is_sorted else []
        return [*(sorted_place if len(edit.added) == 1 else ()), after, before]
    assigned = [language.names_in(b" ".join(ASSIGNED.findall(code))) for code in (ours, other)]
    guards = [bool(CONDITION.search(code)) for code in (ours, other)]
    is_choice = all(guards) and all(b'""' in code.partition(b"\n")[0] for code in (ours, other))
    if shared & {name.lstrip(b"$") for names in assigned for name in names} or (all(guards) and not is_choice):
        return []
    calls = (CALL.findall(code)[:1] for code in (ours, other))
    if not is_choice and any(_is_variant(*pair) for pair in product(*calls)):
        return []
    if RELEASES.search(other):
        return [] if RELEASES.search(ours) else [before]
    return [before] if guards[0] and not is_choice else [after, before]


def _is_like_its_place(
    edit: LineEdit, placed: LineEdit, theirs: range, old: FileText, new: FileText, language: Language
) -> bool:
    """As deep in blocks, brackets and comments, under no heading of upstream's, and not past a jump of upstream's."""
    was, now = old.syntax(language), new.syntax(language)
    if was.inside(edit.start) != now.inside(placed.start):
        return False
    olds, news = was.blocks(*first_line(edit)), now.blocks(*first_line(placed))
    if len(olds) != len(news) or any(line in theirs and not old.count(new.keys[line]) for line in news):
        return False
    if [indentation(old.lines[line]) for line in olds] != [indentation(new.lines[line]) for line in news]:
        return False
    last = now.above(placed.start)
    if last in theirs and JUMP.match(now.code(last)):
        return indent_width(new.lines[last]) > indent_width(first_line(edit)[1] or b"")
    return language.kind is Kind.PROSE or was.is_open(edit.start) == now.is_open(placed.start)


def _is_variant(one: bytes, other: bytes) -> bool:
    """As `free` and `g_free`."""
    return one != other and (one.lower() in other.lower() or other.lower() in one.lower())


def _code(lines: Sequence[bytes], language: Language) -> bytes:
    return language.code_of(b"".join(lines)).strip()


def _variables(code: bytes, language: Language) -> set[bytes]:
    return {name.lstrip(b"$") for name in language.names_in(CALLED.sub(b" ", code))}
