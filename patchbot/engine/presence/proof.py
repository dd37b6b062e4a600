"""Proves that the new release reads, at an edit's place, as the patched old one did. Not knowing is no proof."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from patchbot import lazy
from patchbot.engine.language import CONDITION, JUMP, Kind, Language, language_of, words_in
from patchbot.engine.lines.align import Alignment, Pair
from patchbot.engine.lines.linediff import EqualRun, edits_between
from patchbot.engine.lines.statements import statements
from patchbot.engine.lines.text import CONTEXT, FileText, LineEdit, has_substance
from patchbot.engine.presence.bypass import Fix
from patchbot.engine.presence.removal import Removal, only_removes
from patchbot.engine.presence.setting import ROW, Setting, has_more_alternatives
from patchbot.reasons import Why

GUARD = lazy.regex(rb"(?:-?\d+\t? )?(?:el(?:se)?)?if ")
EFFECT = lazy.regex(rb"\(|\+\+|--|(?<![=!<>] )= (?!=)")
"""With `GUARD`, for tokens as `statements` gives them: what may be a call or an assignment."""
Bounds = tuple[Pair, Pair]
"""The landmarks above and below."""


class Stretch(NamedTuple):
    text: FileText
    start: int
    end: int

    @property
    def lines(self) -> list[bytes]:
        return self.text.lines[self.start : self.end]


class Proof:
    """For the edits of one file. `ours` is that file patched, and `alignment` pairs it unpatched with upstream's."""

    def __init__(self, edits: Sequence[LineEdit], ours: FileText, alignment: Alignment, path: str) -> None:
        self.edits, self.alignment, self.language = edits, alignment, language_of(path)
        self.old, self.ours, self.new = alignment.old, ours, alignment.new
        self.lines_of: dict[LineEdit, range] = {}
        growth = 0
        for edit in edits:
            self.lines_of[edit] = range(edit.start + growth, edit.end + growth + edit.growth)
            growth += edit.growth

    def taken(self, moved: bool = False) -> set[LineEdit]:
        """The edits that the new file has. With `moved`, that is another file, to which code went."""
        alignment, taken = self.alignment, set[LineEdit]()
        if self.old.same_as(self.new):
            return taken
        tried: set[Bounds] = set()
        for in_order in (False,) if moved else (True,) if alignment.anchors == alignment.runs else (True, False):
            for bounds, group in self._grouped(alignment.anchors if in_order else alignment.runs):
                if bounds in tried or taken.issuperset(group):
                    continue
                tried.add(bounds)
                (old_above, above), (old_below, below) = bounds
                theirs = Stretch(self.new, above + 1, below) if in_order else self._after_moving(bounds, group[0])
                if theirs and self._reads_the_same(Stretch(self.old, old_above + 1, old_below), theirs, group):
                    taken.update(group)
        taken.update(edit for edit in self.edits if edit not in taken and self._is_defined_elsewhere(edit))
        return {edit for edit in taken if not self._lives_on(edit)}

    def still_stands(self, edit: LineEdit, has_code: bool) -> bool:
        """For an edit that a commit made: no line of it was changed, disabled, moved or met by a new condition.

        Remarks may have changed, if the patch `has_code`.
        """
        setting, since, added = self._setting, self._setting.since, self.lines_of[edit]
        lines = [index for index in added if self.ours.keys[index] and not (has_code and setting.our.is_remark(index))]
        pairs = [(line, place) for line in lines if (place := since.kept(line)) is not None]
        if len(pairs) < len(lines) or self._lives_on(edit):
            return False
        if pairs and setting.our.is_open(pairs[-1][0] + 1) != setting.their.is_open(pairs[-1][1] + 1):
            return False
        news = [index for index in since.between(added.start, added.stop)[1] if lines and not since.is_inherited(index)]
        if any(CONDITION.search(code) or JUMP.search(code) for code in map(setting.their.code, news)):
            return False
        among = (index for index in news if pairs[0][1] < index < pairs[-1][1] and setting.their.is_open(index))
        if any(code and not ROW.fullmatch(code) for code in map(setting.their.code, among)):
            return False  # It is part of a statement of ours, as an argument is.
        is_untouched = setting.our.names(lines).isdisjoint(setting.their.names(news))
        return (
            is_untouched
            and self._all_in_place(pairs)
            and not (pairs and self._bypasses(added, pairs[0][1] - pairs[0][0]))
        )

    def obstacles(self, edit: LineEdit) -> Iterator[tuple[Why, bytes]]:
        """For an edit that is not proven, the lines that may be in the way, the most likely first."""
        since, lines = self._setting.since, self.lines_of[edit]
        was, now = since.between(lines.start, lines.stop)
        suspects = list(now)
        if lines and (place := since.kept(lines.start)) is not None:
            suspects = [*self._setting.their.conditions(place), *self._bypasses(lines, place - lines.start), *suspects]
        yield from ((Why.BUT_ALSO_HAS, key) for key in _gained(suspects, since, self.language))
        if edit.start < edit.end and self._lives_on(edit):
            yield Why.BUT_MAY_HAVE_MOVED, max(self.old.keys[edit.start : edit.end], key=len)
        own = (self.ours.keys[line] for line in lines if since.kept(line) is None)
        yield from ((Why.BUT_HAS_ELSEWHERE, key) for key in own if has_substance(key) and self.new.count(key))
        close = range(max(now.start - CONTEXT, 0), min(now.stop + CONTEXT, len(self.new)))
        yield from ((Why.BUT_ALSO_HAS, key) for key in _gained(close, since, self.language))
        yield from ((Why.BUT_ALSO_LOST, key) for key in _gained(was, since.reverse, self.language))

    @cached_property
    def _setting(self) -> Setting:
        return Setting(self.ours, self.new, self.language, self.lines_of)

    def _grouped(self, runs: Sequence[EqualRun]) -> list[tuple[Bounds, list[LineEdit]]]:
        """The edits in groups, each with the nearest landmarks that no edit touches."""
        groups: list[tuple[Bounds, list[LineEdit]]] = []
        for edit in self.edits:
            if not (groups and groups[-1][0][1][0] >= edit.start):
                groups.append(((self.alignment.landmark_above(edit.start, runs), (-1, -1)), []))
            (above, below), group = groups.pop()
            group.append(edit)
            below = below if below[0] >= edit.end else self.alignment.landmark_below(edit.end, runs)
            groups.append(((above, below), group))
        return groups

    def _after_moving(self, bounds: Bounds, edit: LineEdit) -> Stretch | None:
        """Where the lines between two landmarks are, if they moved together, or with their function."""
        old, new, reverse = self.old, self.new, self.alignment.reverse
        (old_above, above), (old_below, below) = bounds
        scope = old.scope_at(edit.start)
        if old_above < 0 or not old.scope_at(old_above) == scope == new.scope_at(above):
            return None
        following = reverse.landmark_below(above + 1, reverse.runs)[0]
        stayed_behind = scope is not None and old.scope_at(old_below) != scope
        return Stretch(new, above + 1, following) if stayed_behind or (following == below < len(new)) else None

    def _reads_the_same(self, base: Stretch, theirs: Stretch, group: Sequence[LineEdit]) -> bool:
        first, last = self.lines_of[group[0]], self.lines_of[group[-1]]
        ours = Stretch(self.ours, first.start - (group[0].start - base.start), last.stop + base.end - group[-1].end)
        if theirs.lines == base.lines:
            return False
        if theirs.lines == ours.lines:
            shift = theirs.start - ours.start
            places = [(lines.start, lines.start + shift) for edit in group if (lines := self.lines_of[edit])]
            is_safe = (
                self._has_its_context(own := self.lines_of[edit], shift) and not self._bypasses(own, shift)
                for edit in group
            )
            return all(is_safe) and self._all_in_place(places)
        content = b"".join(theirs.lines)
        exact = [any(map(has_substance, edit.added)) and b"".join(edit.added) in content for edit in group]
        if any(_only_spaces(edit, self.old) and not is_there for edit, is_there in zip(group, exact, strict=True)):
            return False
        has_words = words_in(
            line for edit in group for line in edit.added if not self.language.is_comment(line.strip())
        ) <= words_in([content])
        is_loose = has_words and not any(self._must_be_exact(self.lines_of[edit]) for edit in group)
        return is_loose and self._has_statements(base, ours, theirs, all(exact))

    def _has_statements(self, base: Stretch, ours: Stretch, theirs: Stretch, has_every_line: bool) -> bool:
        """Upstream has made our changes, however it lays them out, and its other changes do not touch them."""
        sides = [statements(*stretch, self.language) for stretch in (base, ours, theirs)]
        was, wanted, now = ([statement for _, statement in side] for side in sides)
        lines, places = ([index for index, _ in side] for side in sides[1:])
        changes, pairs = list(edits_between(wanted, was)), []
        for index in (index for start, end, removed in changes if not removed for index in range(start, end)):
            # A new check that gives up in more cases than ours still does so in ours.
            if GUARD.match(check := wanted[index]) and check not in now and self._setting.gives_up(lines[index]):
                now = [check if one not in was and _only_tests_more(check, one) else one for one in now]
        others = list(edits_between(wanted, now))
        for start, end, removed in changes:
            unpatched = _joined([wanted[start - 1] if start else b"^", *removed, *(wanted[end : end + 1] or [b"$"])])
            if _joined([b"^", *now, b"$"]).count(unpatched) > _joined([b"^", *wanted, b"$"]).count(unpatched):
                return False
            shift = sum(other.growth for other in others if other.end <= start)
            for other in (other for other in others if other.start <= end and start <= other.end):
                first = other.start + sum(one.growth for one in others if one.start < other.start)
                beside = lines[other.start : other.end], places[first : first + len(other.added)]
                if other.end == start or other.start == end:
                    if not self._setting.is_harmless(lines[start:end], *beside, other.end == start):
                        return False
                    continue
                if other.start < start or end < other.end or not self._setting.may_be_among(lines[start:end], *beside):
                    return False
                # A reworded comment may have lost its end.
                after = (*lines, ours.end)[other.end], (*places, theirs.end)[first + len(other.added)]
                if self._setting.our.inside(after[0]) != self._setting.their.inside(after[1]):
                    return False
            if start < end:
                pairs.append((lines[start], places[start + shift]))
                own = range(lines[start], lines[end] if end < len(lines) else ours.end)
                if self._bypasses(own, places[start + shift] - own.start):
                    return False
        return (bool(changes) or has_every_line) and self._all_in_place(pairs)

    def _must_be_exact(self, lines: range) -> bool:
        """An unknown language must match to the byte, with its context. The inside of a string is one too."""
        return self.language.kind is Kind.UNKNOWN or "string" in map(self._setting.our.inside, lines)

    def _has_its_context(self, lines: range, shift: int) -> bool:
        if not self._must_be_exact(lines):
            return True
        lines = range(max(lines.start - CONTEXT, 0), min(lines.stop + CONTEXT, len(self.ours)))
        return self.ours.lines[lines.start : lines.stop] == self.new.lines[lines.start + shift : lines.stop + shift]

    def _bypasses(self, lines: range, shift: int) -> list[int]:
        code = [] if self.ours.same_as(self.new) else list(filter(self._setting.our.code, lines))
        return list(Fix(self._setting, code, code[0] + shift).bypasses()) if code else []

    def _all_in_place(self, pairs: Sequence[Pair]) -> bool:
        return all(self._setting.are_same(*pair) and not self._setting.is_reordered(*pair) for pair in pairs)

    def _is_defined_elsewhere(self, edit: LineEdit) -> bool:
        """Whole definitions mean the same wherever in the file they stand."""
        block = b"".join(edit.added).strip(b"\n")
        if edit.start < edit.end or self.language.kind is not Kind.BRACED or not block.endswith((b"\n}", b"\n};")):
            return False
        found = self.new.content.find(b"\n%s\n" % block)
        if found < 0 or block in self.old.content or block.count(b"{") != block.count(b"}"):
            return False
        lines = self.lines_of[edit]
        line = lines.start + next(step for step, added in enumerate(edit.added) if added != b"\n")
        place = self.new.content.count(b"\n", 0, found + 1)
        return self._setting.are_declarations(line, lines.stop) and self._all_in_place([(line, place)])

    def _lives_on(self, edit: LineEdit) -> bool:
        removal = Removal(edit, self.old, self.ours, self.language)
        is_bare = not edit.added or all(only_removes(other, self.old) for other in self.edits)
        return removal.is_still_in(self.new) or removal.went_to(self.ours, self.new, nearby=not is_bare)


def _gained(lines: Iterable[int], alignment: Alignment, language: Language) -> Iterator[bytes]:
    """The code among these new lines that the old file has less often."""
    old, new, code = alignment.old, alignment.new, alignment.new.syntax(language).code
    keys = (new.keys[line] for line in lines if has_substance(code(line)) and not alignment.is_inherited(line))
    return (key for key in keys if new.count(key) > old.count(key))


def _only_tests_more(check: bytes, other: bytes) -> bool:
    """After an assignment, one more alternative may become part of the value."""
    effects = EFFECT.findall(check)
    return has_more_alternatives(check, other) and effects == EFFECT.findall(other) and b"= " not in effects


def _joined(lines: Sequence[bytes]) -> bytes:
    return b"\n%s\n" % b"\n".join(lines)


def _only_spaces(edit: LineEdit, old: FileText) -> bool:
    words = b"".join(edit.added).split()
    return bool(words) and words == b"".join(old.lines[edit.start : edit.end]).split()
