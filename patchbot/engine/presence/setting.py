"""Whether lines that upstream has mean there what they do in the patched file."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property

from patchbot import lazy
from patchbot.engine.language import CONDITION, FAILS, GIVES_UP, JUMP, NAME, RELEASES, TOKEN, Language, words_in
from patchbot.engine.lines.align import ALIKE, NEARLY_SAME, RESEMBLES, Alignment, likeness, most_like
from patchbot.engine.lines.outline import indent_width
from patchbot.engine.lines.syntax import MAX_LINE
from patchbot.engine.lines.text import CONTEXT, FileText, LineEdit, has_substance, same_scope

REACH = 50
"""Lines on either side of an edit in which order counts."""
BARE = lazy.regex(rb"(?!(?:return|goto|delete|throw|await|yield) )\w+ [\w *,]+;")
"""A declaration that does nothing."""
INITIAL_VALUE = lazy.regex(rb" = [-A-Z\d_]+(?=;)")
DECLARING = (b"def ", b"class ", b"import ", b"from ", b"function ", b"export ", b"sub ", b"use ")
TESTS = lazy.regex(rb"[!&|<>=]|\b(?:(?i:and|or|not)|ifn\w+|unless|\d\w*)\b| -[a-z]{1,2} ")
ELSE = lazy.regex(rb"(?:\} ?|# *)?el(?:se|s?e?if)\b")
IF = lazy.regex(rb"(?:\} ?)?(?:else ?|els?)?if\b")
ROW = lazy.regex(rb"\{[^{}]*\},")
NAMED = lazy.regex(rb"\w+ ?[:=](?![:=])")
ROW_KEY = lazy.regex(rb"""[{(\[]? ?(?:"[^"]+"|'[^']+') ?[,:](?=.)|""" + NAMED.pattern)
CALL_OPENS = lazy.regex(rb"\w\((?:[^()]*,)?$")
ASSIGNED = lazy.regex(rb"(\w+)\s*[-+|&:]?=(?!=)")


class Setting:
    """A `line` is one of the patched file, and a `place` one of upstream's."""

    def __init__(self, ours: FileText, new: FileText, language: Language, added: Mapping[LineEdit, range]) -> None:
        self.ours, self.new, self.language, self._added = ours, new, language, added
        self.our, self.their = ours.syntax(language), new.syntax(language)
        self.since = Alignment(ours, new)
        self._new_with: dict[bytes, list[int]] = {}

    @cached_property
    def gained_words(self) -> set[bytes]:
        return words_in([self.since.gained_content])

    @cached_property
    def ways_out(self) -> set[bytes]:
        """The jumps that the patch adds."""
        return set(filter(JUMP.search, (self.our.code(line) for lines in self._added.values() for line in lines)))

    @cached_property
    def _mended(self) -> set[int]:
        """The lines that take the place of others, one for one."""
        return {line for edit, lines in self._added.items() if not edit.growth for line in lines}

    def new_with(self, word: bytes) -> list[int]:
        """Anywhere in the file, the lines of code with this word that upstream added or edited."""
        if word not in self._new_with:
            new, ours = self.new, self.ours
            gained = (i for i in new.lines_with(word) if new.count(new.keys[i]) > ours.count(new.keys[i]))
            self._new_with[word] = [i for i in gained if not self.since.is_inherited(i) and self.their.code(i)]
        return self._new_with[word]

    def are_same(self, line: int, place: int) -> bool:
        """The same line in a comment, under another heading, condition or decorator, is another."""
        if self.our.inside(line) != self.their.inside(place):
            return False
        line, place = min(self.our.below(line), len(self.ours) - 1), min(self.their.below(place), len(self.new) - 1)
        if not same_scope(self.ours, line, self.new, place):
            return False
        follows_a_row = ROW.fullmatch(self.our.code(line)) and ROW.fullmatch(self.their.code(self.their.above(place)))
        if self.our.is_open(line) != self.their.is_open(place) and not follows_a_row:
            return False
        was, now = self._headings(self.ours, line), self._headings(self.new, place)
        attributes = set(map(self.our.code, self.our.attributes([*was, line])))
        if not attributes.issuperset(map(self.their.code, self.their.attributes([*now, place]))):
            return False
        # The wider a condition, the less is left for its `else`.
        may_widen = not any(ELSE.match(self.our.code(start)) for start in was)
        is_mended = line in self._mended
        return len(was) == len(now) and all(
            self._is_same_heading(*pair, may_widen, is_mended) for pair in zip(was, now, strict=True)
        )

    def is_reordered(self, line: int, place: int) -> bool:
        """Whether a statement has crossed this line, edited or not: a check after the use is not the same fix."""
        is_declaration = self.language.only_declares and not indent_width(self.ours.lines[line])
        if is_declaration or not self.language.is_code or self.ours.keys[line].endswith(b","):
            return False
        lost, gained = self._changed(self.ours, line, self.new, place), self._changed(self.new, place, self.ours, line)
        for side, index, key in ((one, *item) for one in (0, 1) for item in lost[one].items()):
            if (found := most_like(key, gained[1 - side], RESEMBLES if CONDITION.search(key) else ALIKE)) is None:
                continue
            score = likeness(key, crossed := gained[1 - side][found])
            # Either line may be better explained by an edit on its own side.
            if most_like(key, gained[side], score) is None and most_like(crossed, lost[1 - side], score) is None:
                is_a_use = side and self.our.names([index]) & self.our.names([self.our.below(line)])
                if score == 1 or is_a_use or abs(index - line) <= CONTEXT * (1 + side):
                    return True
        return False

    def is_harmless(self, lines: list[int], was: list[int], now: list[int], is_above: bool) -> bool:
        """Of upstream's change from `was` to `now`, right next to our `lines`."""
        olds, news = list(filter(self.our.code, was)), list(filter(self.their.code, now))
        if not any(map(self.our.code, lines)):  # A removal or a comment has nothing but its neighbours to go by.
            return False
        # A block that now ends above ours is no statement. `are_same` tells whether it was one of ours.
        if not olds and all(is_above and self.their.code(index) == b"}" for index in news):
            return True
        depth = indent_width(self.ours.lines[self.our.below(lines[0])])
        old, new = list(map(self.our.code, olds)), list(map(self.their.code, news))
        own = self._targets(self.our.code(index) for index in lines if indent_width(self.ours.lines[index]) == depth)
        beside = [self.their.code(index) for index in news if indent_width(self.new.lines[index]) <= depth]
        if self.are_declarations(lines[0], lines[-1] + 1):
            return is_above or own.isdisjoint(
                self._targets(code for code in beside if code.startswith((b"#undef", b"del ")))
            )
        neighbour = self.ours.keys[olds[-is_above]] if olds else b""
        if has_substance(neighbour) and self.new.count(neighbour) >= self.ours.count(neighbour):
            return False  # It has moved.
        if self.are_rows(lines[-1:], news):
            return not self._displaces(lines[0], olds, news, is_above)
        pairs = zip(old[::-1], new[::-1], strict=False) if is_above else zip(old, new, strict=False)
        is_edit = len(new) <= len(old) and all(is_retouched(*pair) for pair in pairs)
        if is_above:
            same_flow = any(map(CONDITION.search, old)) == any(map(CONDITION.search, new))
            if (is_edit and same_flow) or all(map(BARE.fullmatch, new)):
                return True
            # A new statement may be the use that ours should come before. One more check that gives up is not.
            heads = {i for i in news if indent_width(self.new.lines[i]) <= depth and has_substance(self.their.code(i))}
            is_check = heads == {news[0]} and CONDITION.match(new[0]) and any(map(FAILS.search, new[-2:]))
            follower = self.our.below(lines[-1] + 1)
            return bool(is_check and not old) and self.our.names([*lines, follower]).isdisjoint(self.their.names(heads))
        # What follows our lines matters where it goes on with them, or takes them back.
        following = self.ours.lines[(below := self.our.below(lines[-1] + 1)) : below + 1]
        is_deeper = news and indent_width(self.new.lines[news[0]]) > max([depth, *map(indent_width, following)])
        if is_deeper or (now and self.our.is_open(lines[-1] + 1) != self.their.is_open(now[0])):
            return False
        return is_edit or not (own & (self._targets(new) - self._targets(old)) or any(map(RELEASES.search, beside)))

    def are_rows(self, lines: list[int], places: list[int]) -> bool:
        """Whole rows of one table, which mean the same among any others."""
        rows = [(self.ours.lines[i], self.our.code(i)) for i in lines] + [
            (self.new.lines[i], self.their.code(i)) for i in places
        ]
        return len({indent_width(line) for line, _ in rows}) == 1 and all(code.endswith(b",") for _, code in rows)

    def _displaces(self, line: int, olds: list[int], news: list[int], is_above: bool) -> bool:
        """Whether a new row has the same key as ours, or a new argument moves ours to another position."""
        ours, gained = self.ours.keys[line], {self.new.keys[i] for i in news} - {self.ours.keys[i] for i in olds}
        if (key := ROW_KEY.match(ours)) and any(row.startswith(key[0]) for row in gained):
            return True
        opener = next(map(self.our.code, self.our.parents(line)), b"")
        is_positional = self.language.wraps_freely and CALL_OPENS.search(opener) and not NAMED.match(ours)
        return bool(is_positional and is_above and len(news) != len(olds))

    def may_be_among(self, lines: list[int], was: list[int], now: list[int]) -> bool:
        """Of upstream's change to our `lines`: more rows of a table, or a remark that is reworded."""
        if all(map(self.our.is_remark, was)) and not any(
            self.their.code(i) or self.their.inside(i) == "string" for i in now
        ):
            return self.language.wraps_freely and len(was) <= len(now) and any(map(self.our.code, lines))
        return not was and self.are_rows(lines, now) and all(ROW.fullmatch(self.their.code(index)) for index in now)

    def gives_up(self, line: int) -> bool:
        """Whether the block of one of our conditions ends with an error, whatever else it holds."""
        our, lines, last = self.our, self.ours.lines, line
        for index in filter(our.code, range(line + 1, min(line + REACH, len(lines)))):
            if indent_width(lines[index]) <= indent_width(lines[line]) and our.code(index) != b"{":
                break
            last = index if has_substance(our.code(index)) else last
        is_direct = last == line or next(our.parents(last), None) == line
        return is_direct and GIVES_UP.search(our.code(last)) is not None

    def are_declarations(self, start: int, end: int) -> bool:
        """Whether these lines of ours are whole, outside any function, and so mean the same beside any others."""
        our = self.our
        if indent_width(self.ours.lines[our.below(start)]) or our.is_open(start) or our.is_open(end):
            return False
        if self.language.only_declares:
            return (last := our.code(our.above(end))).endswith(
                (b";", b"}") if self.language.wraps_freely else b")"
            ) or last.startswith(b"#")
        is_whole = not any(map(indent_width, self.ours.lines[our.below(end) : our.below(end) + 1]))
        return is_whole and self.language.wraps_freely and our.code(our.subject(start)).startswith(DECLARING)

    def _headings(self, text: FileText, line: int) -> list[int]:
        syntax = text.syntax(self.language)
        subject = syntax.subject(line)
        blocks = {*syntax.blocks(line)}
        for branch in tuple(blocks):  # An `else` holds where the conditions before it do not.
            while ELSE.match(code := syntax.code(branch)) and not code.startswith(b"#"):
                depth, above = indent_width(text.lines[branch]), range(branch - 1, max(branch - 4 * REACH, -1), -1)
                siblings = (index for index in above if indent_width(text.lines[index]) <= depth)
                if (branch := next((index for index in siblings if IF.match(syntax.code(index))), -1)) >= 0:
                    blocks.add(branch)
        return [*sorted(blocks), *([subject] if line < subject < len(text) else [])]

    def _is_same_heading(self, line: int, place: int, may_widen: bool, is_mended: bool) -> bool:
        """One that upstream has since edited will do if it is a function's or loop's, or a wider condition."""
        old, new = self.ours.keys[line], self.new.keys[place]
        if self.since.kept(line) not in (None, place) and not self.language.is_code:
            return False
        if old == new or self.tokens(old) == self.tokens(new):
            return True
        is_label = not self.language.is_code or old.startswith((b"case ", b"when "))
        if is_label or self.new.count(old) >= self.ours.count(old):
            return False
        if CONDITION.search(old) or CONDITION.search(new):
            if may_widen and (has_more_alternatives(old, new) or old.replace(b"#if ", b"#ifdef ") == new):
                return True
            was, now = (Counter(TESTS.findall(key)) for key in (old, new))
            if new.startswith((b"for ", b"for(")):
                return now <= was and likeness(old, new) >= ALIKE
            # A line that was only mended has gone wherever the faulty one would have.
            return (is_mended and now == was and likeness(old, new) >= NEARLY_SAME) or self._is_renamed(old, new)
        return self.ours.scope_at(line) is not None and same_scope(self.ours, line, self.new, place)

    def _is_renamed(self, old: bytes, new: bytes) -> bool:
        """Whether two lines differ in one name, which upstream has replaced throughout the file."""
        was, now = self.tokens(old), self.tokens(new)
        names = {pair for pair in zip(was, now, strict=False) if pair[0] != pair[1]} if len(was) == len(now) else ()
        if len(names) != 1 or not all(map(NAME.fullmatch, pair := min(names))):
            return False
        counts = [[len(list(text.lines_with(name))) for name in pair] for text in (self.ours, self.new)]
        return counts[0][1] == counts[1][0] == 0 and min(counts[0][0], counts[1][1]) > 1

    def tokens(self, key: bytes) -> list[bytes]:
        """Less its comments and outer braces."""
        tokens = TOKEN.findall(self.language.without_comments(key[:MAX_LINE]).strip(b"{} \t"))
        return tokens or [key]

    def _changed(self, text: FileText, at: int, other: FileText, other_at: int) -> list[dict[int, bytes]]:
        """Above and below a line, the statements of its function that the other version lacks on that side."""
        sides = []
        for start, end in ((-REACH, 0), (0, REACH)):
            there = set(other.keys[max(other_at + start, 0) : other_at + end])
            here = enumerate(text.keys[max(at + start, 0) : at + end], max(at + start, 0))
            gone = ((index, key) for index, key in here if key not in there and other.count(key) <= text.count(key))
            acting = ((index, key) for index, key in gone if not BARE.fullmatch(INITIAL_VALUE.sub(b"", key)))
            own = ((index, key) for index, key in acting if text.scope_at(index) == text.scope_at(at))
            sides.append({index: key for index, key in own if text.syntax(self.language).names([index])})
        return sides

    def _targets(self, code: Iterable[bytes]) -> set[bytes]:
        """What these statements call or assign to."""
        heads = (
            b" ".join(ASSIGNED.findall(line))
            if CONDITION.search(line) or JUMP.search(line)
            else re.split(rb'[(=]|(?<=\w) (?=[-\d$"])', line)[0]
            for line in code
        )
        return self.language.names_in(b"\n".join(heads))


def is_retouched(old: bytes, new: bytes) -> bool:
    """Whether a line of code is still the statement that it was."""
    return likeness(old, new) >= ALIKE or old.split()[:2] == new.split()[:2]


def has_more_alternatives(old: bytes, new: bytes) -> bool:
    """Whether a condition is the old one, and then `||` or `or` and more. So it holds whenever the old one does."""
    was, now = _terms(old), _terms(new)
    rest = now[len(was) :] if now[: len(was)] == was and not {b"unless", b"until"}.intersection(was) else []
    # These bind less tightly than `||`.
    if rest[:2] == [b"|", b"|"] and b"not" not in was:
        return {b"and", b"xor", b"if", b"?", b",", b";"}.isdisjoint(rest)
    return rest[:1] == [b"or"] and {b"xor", b"if", b",", b";"}.isdisjoint(rest)


def _terms(condition: bytes) -> list[bytes]:
    """Its tokens, less the brackets around the whole test. What other brackets enclose is one term."""
    terms: list[bytes] = []
    depth = 0
    for token in TOKEN.findall(condition[:MAX_LINE].strip(b"{}: ").removesuffix(b" then")):
        terms.append(terms.pop() + b" " + token if depth > 0 else token)
        depth += (token == b"(") - (token == b")")
    if len(terms) > 1 and terms[-1].startswith(b"(") and CONDITION.fullmatch(terms[-2]):
        return terms[:-1] + _terms(terms[-1][1:].removesuffix(b")"))
    return terms
