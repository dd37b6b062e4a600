"""Proves that the new release reads, at an edit's place, as the patched old one did. Not knowing is no proof."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from patchbot.engine.language import CONDITION, JUMP, KEYWORDS, NAME, RELEASES, TOKEN, Kind, language_of, words_in
from patchbot.engine.lines.align import ALIKE, RESEMBLES, Alignment, Pair, likeness, most_like
from patchbot.engine.lines.linediff import EqualRun, edits_between
from patchbot.engine.lines.outline import indent_width
from patchbot.engine.lines.statements import statements
from patchbot.engine.lines.syntax import MAX_LINE
from patchbot.engine.lines.text import CONTEXT, DISTINCTIVE, FileText, LineEdit, has_substance, same_scope

BARE = re.compile(rb"(?!return|goto)\w+[\w *]+ \**\w+(?:, \**\w+)*;|(?!return|goto)\w+ \**\w+;")
"""A declaration that does nothing."""
BOTH = re.compile(rb"&&|\b(?:and|AND)\b| -a ")
REACH = 50
"""Lines on either side of an edit in which order counts."""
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
        self._words: dict[bytes, list[tuple[bytes, bool]]] = {}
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

    def still_stands(self, edit: LineEdit) -> bool:
        """For an edit that a commit made: no line of it was changed, disabled, moved or met by a new condition."""
        ours, theirs, since = self.ours.syntax(self.language), self.new.syntax(self.language), self._since
        lines = [index for index in self.lines_of[edit] if ours.code(index) or ours.inside(index) == "string"]
        places = [place for place in map(since.kept, lines) if place is not None]
        if len(places) < len(lines) or self._lives_on(edit):
            return False
        _, around = since.between(self.lines_of[edit].start, self.lines_of[edit].stop)
        news = [index for index in around if not since.is_inherited(index)] if lines else []
        return (
            all(self._same_setting(line, place) for line, place in zip(lines, places, strict=True))
            and not (lines and self._is_reordered(lines[0], places[0]))
            and not any(CONDITION.search(code) or JUMP.search(code) for code in map(theirs.code, news))
            and ours.names(lines).isdisjoint(theirs.names(news))
        )

    def survives_in(self, edit: LineEdit, was: FileText, now: FileText) -> bool:
        """Whether a file has gained most of the lines that the edit removes, as they were, edited or reworded."""

        def survives(key: bytes) -> bool:
            for word, is_rare in self._telling_words(key, edit):
                if now.content.count(word) > was.content.count(word):
                    gained = (line for line in now.key_set if word in line and now.count(line) > was.count(line))
                    enough = 0 if is_rare and was.content.count(word) <= 1 else ALIKE if was is self.ours else RESEMBLES
                    if any(likeness(key, line) >= enough for line in gained):
                        return True
            return False

        lines = [key for key in self.old.keys[edit.start : edit.end][:REACH] if has_substance(key)]
        code = [key for key in lines if not self.language.is_comment(key)] or lines
        return bool(code) and 2 * sum(len(key) for key in code if survives(key)) >= sum(map(len, code))

    def _telling_words(self, key: bytes, edit: LineEdit) -> list[tuple[bytes, bool]]:
        """Of those that a line loses, the first and the rarest, each with whether at most its definition is left."""
        if key not in self._words:
            kept = words_in(edit.added) | KEYWORDS
            names = NAME.findall(self.language.code_of(key[:MAX_LINE])) if self.language.wraps_freely else []
            counts = {
                word: self.ours.content.count(word)
                for word in names or NAME.findall(key[:MAX_LINE])
                if word not in kept
            }
            first = [word for word in list(counts)[:1] if counts[word] <= CONTEXT]
            words = [*first, *sorted(counts, key=lambda word: (counts[word], -len(word)))[: 1 if names else CONTEXT]]
            self._words[key] = [(word, counts[word] <= 1 and len(word) > CONTEXT) for word in dict.fromkeys(words)]
        return self._words[key]

    @cached_property
    def _since(self) -> Alignment:
        return Alignment(self.ours, self.new)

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
            return all(self._is_exact(self.lines_of[edit], shift) for edit in group) and self._all_in_place(places)
        content = b"".join(theirs.lines)
        exact = [bool(edit.added) and b"".join(edit.added) in content for edit in group]
        if any(_only_spaces(edit, self.old) and not is_there for edit, is_there in zip(group, exact, strict=True)):
            return False
        has_words = words_in(line for edit in group for line in edit.added) <= words_in([content])
        return has_words and self._has_statements(base, ours, theirs, all(exact))

    def _has_statements(self, base: Stretch, ours: Stretch, theirs: Stretch, has_every_line: bool) -> bool:
        """Upstream has made our changes, however it lays them out, and its other changes do not touch them."""
        sides = [statements(*stretch, self.language) for stretch in (base, ours, theirs)]
        was, wanted, now = ([statement for _, statement in side] for side in sides)
        lines, places = ([index for index, _ in side] for side in sides[1:])
        others, pairs = list(edits_between(wanted, now)), []
        changes = list(edits_between(wanted, was))
        for start, end, removed in changes:
            unpatched = _joined([wanted[start - 1] if start else b"^", *removed, *(wanted[end : end + 1] or [b"$"])])
            if _joined([b"^", *now, b"$"]).count(unpatched) > _joined([b"^", *wanted, b"$"]).count(unpatched):
                return False
            shift = sum(other.growth for other in others if other.end <= start)
            for other in (other for other in others if other.start <= end and start <= other.end):
                is_above = other.end == start
                first = other.start + shift - other.growth * is_above
                beside = lines[other.start : other.end], places[first : first + len(other.added)]
                if not (is_above or other.start == end) or not self._is_harmless(lines[start:end], *beside, is_above):
                    return False
            if start < end:
                pairs.append((lines[start], places[start + shift]))
                if not self._is_exact(range(lines[start], lines[end - 1] + 1), pairs[-1][1] - lines[start]):
                    return False
        return (bool(changes) or has_every_line) and self._all_in_place(pairs)

    def _is_harmless(self, added: list[int], was: list[int], now: list[int], is_above: bool) -> bool:
        """Of a change next to ours: it is to comments, or only edits our neighbour, or stands among declarations."""
        ours, theirs = self.ours.syntax(self.language), self.new.syntax(self.language)
        olds, news = list(filter(ours.code, was)), list(filter(theirs.code, now))
        if not added or not any(map(ours.code, added)):
            return bool(added) and ours.inside(added[0]) != "string" and not (olds or news) and not (was and now)
        if not (olds or news) or self._are_declarations(added[0], added[-1] + 1):
            return True
        if (
            olds
            and has_substance(key := self.ours.keys[olds[-is_above]])
            and self.new.count(key) >= self.ours.count(key)
        ):
            return False  # Our neighbour has moved.
        ends_a_row = (code.endswith(b",") for code in (ours.code(added[-1]), *map(theirs.code, news)))
        depth = indent_width(self.ours.lines[ours.below(added[0])])
        if all(ends_a_row) and all(indent_width(self.new.lines[index]) == depth for index in news):
            return True
        code = [theirs.code(index) for index in news]
        is_edit = len(news) <= len(olds) and all(
            likeness(ours.code(old), new) >= ALIKE or ours.code(old).split()[:2] == new.split()[:2]
            for old, new in zip(olds[:: -1 if is_above else 1], code[:: -1 if is_above else 1], strict=False)
        )
        if is_above:
            was_control = any(CONDITION.search(ours.code(index)) for index in olds)
            return (is_edit and was_control == any(map(CONDITION.search, code))) or all(map(BARE.fullmatch, code))
        # What follows our lines matters where it takes them back, or takes them over.
        own = (ours.code(index) for index in added if indent_width(self.ours.lines[index]) == depth)
        takes_back = not self._subjects(own).isdisjoint(self._subjects(code) - self._subjects(map(ours.code, olds)))
        is_whole = ours.is_open(added[-1] + 1) == theirs.is_open(now[0] if now else 0) or not now
        return is_whole and (
            is_edit
            or not (
                takes_back
                or any(
                    RELEASES.search(theirs.code(index))
                    for index in news
                    if indent_width(self.new.lines[index]) <= depth
                )
            )
        )

    def _subjects(self, code: Iterable[bytes]) -> set[bytes]:
        """What these statements call or assign to."""
        heads = (
            re.split(rb"[(=]|(?<=\w) (?=[-\d$\"])", line)[0]
            for line in code
            if not (CONDITION.search(line) or JUMP.search(line))
        )
        return {name for head in heads for name in self.language.names_in(head)}

    def _are_declarations(self, start: int, end: int) -> bool:
        """Whether these lines of ours are whole, outside any function, and so mean the same beside any others."""
        syntax = self.ours.syntax(self.language)
        first, last = syntax.code(syntax.subject(start)), syntax.code(syntax.above(end))
        if indent_width(self.ours.lines[syntax.below(start)]) or syntax.is_open(start) or syntax.is_open(end):
            return False
        if self.language.kind is Kind.BRACED:
            return last.endswith((b";", b"}")) or last.startswith(b"#")
        following = self.ours.lines[syntax.below(end) :][:1]
        return first.startswith((b"def ", b"class ", b"import ", b"from ")) and not any(map(indent_width, following))

    def _is_exact(self, lines: range, shift: int) -> bool:
        """Where nothing less will do: with its context in an unknown language, and inside a string."""
        if self.language.kind is Kind.UNKNOWN:
            lines = range(max(lines.start - CONTEXT, 0), min(lines.stop + CONTEXT, len(self.ours)))
        elif "string" not in map(self.ours.syntax(self.language).inside, lines):
            return True
        return self.ours.lines[lines.start : lines.stop] == self.new.lines[lines.start + shift : lines.stop + shift]

    def _all_in_place(self, pairs: Sequence[Pair]) -> bool:
        ours, theirs = self.ours.syntax(self.language), self.new.syntax(self.language)
        return all(
            ours.inside(line) == theirs.inside(place)
            and self._same_setting(
                min(ours.below(line), len(self.ours) - 1), min(theirs.below(place), len(self.new) - 1)
            )
            and not self._is_reordered(line, place)
            for line, place in pairs
        )

    def _same_setting(self, line: int, place: int) -> bool:
        """The same line under another heading or condition, or in a comment, is another line."""
        ours, theirs = self.ours.syntax(self.language), self.new.syntax(self.language)
        if ours.inside(line) != theirs.inside(place) or not same_scope(self.ours, line, self.new, place):
            return False
        if ours.is_open(line) != theirs.is_open(place):
            return False
        was, now = self._setting(self.ours, line), self._setting(self.new, place)
        return len(was) == len(now) and all(map(self._same_heading, was, now))

    def _setting(self, text: FileText, line: int) -> list[int]:
        """The headings and conditions over a line, and what it is an attribute of."""
        syntax = text.syntax(self.language)
        subject = syntax.subject(line)
        return [*syntax.blocks(line), *([subject] if line < subject < len(text) else [])]

    def _same_heading(self, line: int, place: int) -> bool:
        """One that upstream has since edited will do, unless it is a label or a narrower condition."""
        old, new = self.ours.keys[line], self.new.keys[place]
        if TOKEN.findall(old.strip(b"{} ")[:MAX_LINE]) == TOKEN.findall(new.strip(b"{} ")[:MAX_LINE]):
            return True
        if (
            self.new.count(old) >= self.ours.count(old)
            or not self.language.is_code
            or old.startswith((b"case ", b"when "))
        ):
            return False
        if CONDITION.search(old) or CONDITION.search(new):
            return likeness(old, new) >= ALIKE and len(BOTH.findall(new)) <= len(BOTH.findall(old))
        return self.ours.scope_at(line) is not None and same_scope(self.ours, line, self.new, place)

    def _is_reordered(self, line: int, place: int) -> bool:
        """Whether a statement has crossed this line, edited or not: a check after the use is not the same fix."""
        is_declaration = self.language.kind is Kind.BRACED and not indent_width(self.ours.lines[line])
        if is_declaration or not self.language.is_code or self.ours.keys[line].endswith(b","):
            return False
        sides = [
            [set(text.keys[max(at - REACH, 0) : at]), set(text.keys[at : at + REACH])]
            for text, at in ((self.ours, line), (self.new, place))
        ]
        lost = [self._statements(was - now, self.ours, line, self.new) for was, now in zip(*sides, strict=True)]
        gained = [self._statements(now - was, self.new, place, self.ours) for was, now in zip(*sides, strict=True)]
        syntax = self.ours.syntax(self.language)
        names = syntax.names(range(line, line + CONTEXT))
        for side in (0, 1):
            for index, key in lost[side].items():
                found = most_like(key, gained[1 - side], RESEMBLES if CONDITION.search(key) else ALIKE)
                if found is not None:
                    # Unless either line is better explained by an edit on its own side.
                    score = likeness(key, crossed := gained[1 - side][found])
                    is_related = (
                        score == 1
                        or abs(index - line) <= 2 * CONTEXT
                        or (side and not names.isdisjoint(syntax.names([index])))
                    )
                    if is_related and most_like(key, gained[side], score) is None is most_like(
                        crossed, lost[1 - side], score
                    ):
                        return True
        return False

    def _statements(self, keys: set[bytes], text: FileText, line: int, other: FileText) -> dict[int, bytes]:
        """Those that do something, in the function of a line, and that the other version has no more often."""
        window = range(max(line - REACH, 0), min(line + REACH, len(text))) if keys else ()
        near = (index for index in window if text.keys[index] in keys and text.scope_at(index) == text.scope_at(line))
        found = {index: text.keys[index] for index in near if text.syntax(self.language).names([index])}
        return {
            index: key
            for index, key in found.items()
            if other.count(key) <= text.count(key) and not BARE.fullmatch(key)
        }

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
        return self._are_declarations(line, lines.stop) and self._all_in_place([(line, place)])

    def _lives_on(self, edit: LineEdit) -> bool:
        """Whether what the edit replaces is still in the file: moved, edited, or in one half of a split function."""
        old, ours, new = self.old, self.ours, self.new
        keys, scope = list(filter(has_substance, old.keys[edit.start : edit.end])), old.scope_at(edit.start)
        if any(len(key) >= DISTINCTIVE and new.count(key) and not ours.count(key) for key in keys):
            return True

        def in_scope(text: FileText, key: bytes) -> int:
            return sum(text.scope_at(index) == scope for index in text.places(key)[:REACH])

        if any(new.count(key) > ours.count(key) and in_scope(new, key) and not in_scope(ours, key) for key in keys):
            return True
        if all(only_removes(other, old) for other in self.edits) and self.survives_in(edit, ours, new):
            return True
        unpatched = old.keys[max(edit.start - CONTEXT, 0) : edit.end + CONTEXT]
        is_split = scope is not None and not new.has_scope(scope)
        return is_split and len(new.find(unpatched)) > len(ours.find(unpatched))


def only_removes(edit: LineEdit, old: FileText) -> bool:
    """Lines or words. That these are gone from a place does not show that they are gone for good."""
    return words_in(edit.added) < words_in(old.lines[edit.start : edit.end]) or not edit.added


def _joined(lines: Sequence[bytes]) -> bytes:
    return b"\n%s\n" % b"\n".join(lines)


def _only_spaces(edit: LineEdit, old: FileText) -> bool:
    words = b"".join(edit.added).split()
    return bool(words) and words == b"".join(old.lines[edit.start : edit.end]).split()
