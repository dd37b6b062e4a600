"""A three-way merge of a few lines, word by word. White space is merged too, but never conflicts."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from patchbot import lazy
from patchbot.engine.language import KEYWORDS, Kind, Language
from patchbot.engine.lines.align import RESEMBLES, likeness
from patchbot.engine.lines.linediff import EqualRun, matching_runs
from patchbot.engine.lines.text import has_substance

MAX_CHANGED = 1000
"""In words. More is a rewrite, and the bound keeps the work linear on minified code."""
LAST_COMMA = rb"(?:,(?=[ \t\r]*+\n\s*+[])}]))?"
"""Formatters add one where a bracket gets a line of its own, so it counts as white space."""
OPERATOR = rb"[-+*/%&|^<>=!:]=+|&&|\|\||\?\?|->|=>|\+\+|--|::"
CODE = lazy.regex(rb"(%s\s*)(\d[\w.]*|[\w$\x80-\xff]+|%s|\S|\Z)" % (LAST_COMMA, OPERATOR))
TEXT = lazy.regex(rb"(%s(?:\s|\\\r?\n)*)((?:[\w@$%%+\x80-\xff-]|\.(?=\w))+|[<>=!]=+|&&|\|\||\S|\Z)" % LAST_COMMA)
END = b"\n"
"""Stands among the words for a line break that ends a statement."""
SEPARATORS = {b",", b";", b"|", b"&&", b"||", b"and", b"or", END}
OPERATORS = set(b"+ - * / % < > <= >= == != === !== ! not ++ --".split())
CONTINUES = (SEPARATORS | OPERATORS | {b"=", b"?", b"\\"}) - {b";", b"++", b"--"}
MEMBER_OF = (b".", b"->")
PATH_SIGNS = (*MEMBER_OF, b"::")
LIST_SIGNS = set(b", - [ ] { }".split())
COMMAND_ENDS = {b";", b"|", b"&&", b"||"}
AND, OR_NOT = {b"&&", b"and"}, {b"||", b"or", b"!", b"not"}
PLACEHOLDER = lazy.regex(rb"[\"'] [%{]")
"""In a format string."""
SWITCH = lazy.regex(rb"(?:no|enable|disable|with|without)-")
NAME_PART = lazy.regex(rb"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
NEGATIONS = set(b"no not non skip disable disabled ignore insecure unsafe without deny".split())
UNITS = set(b"ns us ms millis s sec secs seconds minutes bits bytes kb mb gb".split())
DEPTH = {b"(": 1, b"[": 1, b")": -1, b"]": -1}


class Words:
    """The last is empty, and has the white space at the end."""

    def __init__(self, content: bytes, language: Language) -> None:
        self.spaces: list[bytes] = []
        self.texts: list[bytes] = []
        self.keys: list[bytes] = []
        """Marked in comments and strings, whose words are not the code's. Formatters change quotes, so all are one."""
        self.offsets: list[int] = []
        spans = language.comment_or_string.finditer(content) if language.kind is not Kind.PROSE else iter(())
        span, depth = next(spans, None), 0
        for found in (CODE if language.wraps_freely else TEXT).finditer(content):
            (space, text), at = found.groups(), found.start(2)
            while span and span.end() <= at:
                span = next(spans, None)
            mark = content[span.start() : span.start() + 1] + b" " if span and span.start() <= at else b""
            key = (mark + text).replace(b"'", b'"') if language.wraps_freely else mark + text
            if b"\n" in space and self.keys and not (depth and text) and _ends(self.keys[-1], space, text, language):
                breaks, _, space = space.rpartition(b"\n")
                self._add(breaks + b"\n", b"", END, found.start())
            self._add(space, text, key, at)
            depth = max(depth + DEPTH.get(key, 0), 0)
            if not text:
                break

    def inner(self, start: int, end: int) -> list[bytes]:
        """These keys, unless they are just the comma that ends a line."""
        keys, after = self.keys[start:end], b"".join(self.keys[end : end + 1])
        return [] if keys == [b","] and (after in (END, b"") or after.startswith((b"/ ", b"# "))) else keys

    def _add(self, space: bytes, text: bytes, key: bytes, offset: int) -> None:
        self.spaces.append(space)
        self.texts.append(text)
        self.keys.append(key)
        self.offsets.append(offset)


class WordChange(NamedTuple):
    """The base's words from `start` to `end` became one side's from `first` to `last`."""

    start: int
    end: int
    first: int
    last: int

    @property
    def is_swap(self) -> bool:
        return self.end - self.start == self.last - self.first == 1


class WordMerge:
    def __init__(self, base: bytes, ours: bytes, theirs: bytes, language: Language) -> None:
        self.base, self.ours, self.theirs = (Words(side, language) for side in (base, ours, theirs))
        self.language = language
        self._theirs = changes(self.base.keys, self.theirs.keys)

    @property
    def is_rewrapped(self) -> bool:
        return self.base.keys == self.theirs.keys

    def line_of(self, offset: int) -> int:
        """Upstream's line for the first of the base's words from this byte on that it kept."""
        kept = _kept(self._theirs or (), len(self.base.keys))
        words = range(bisect_left(self.base.offsets, offset), len(self.base.keys))
        place = next((kept[word] for word in words if word in kept), 0)
        return b"".join(self.theirs.spaces[: place + 1]).count(b"\n")

    def merged(self, edited: range, share: float) -> bytes | None:
        """Upstream must have kept that share of the words in the `edited` bytes of the base."""
        ours, theirs = changes(self.base.keys, self.ours.keys), self._theirs
        own = range(*(bisect_left(self.base.offsets, offset) for offset in (edited.start, edited.stop)))
        if ours is None or theirs is None or not self._is_recognisable(ours, theirs, own, share):
            return None
        # `a, b` becomes `a, x, b` by adding `x,` or `, x`. Either may keep the sides apart.
        for mine, other in ((ours, theirs), (self._slid(ours, self.ours), self._slid(theirs, self.theirs))):
            left = None if self._comes_between(other, own) else self._left_to_do(mine, other)
            if left is not None and (merged := self._joined(left, mine, other)) is not None:
                return merged
        return None

    def _is_recognisable(
        self, ours: Sequence[WordChange], theirs: Sequence[WordChange], own: range, share: float
    ) -> bool:
        untouched, kept = (_kept(side, len(self.base.keys)) for side in (ours, theirs))
        words = [index for index in own if has_substance(self.base.texts[index])]
        others = [index for index in words if index in untouched]
        if others and not any(index in kept for index in others):  # `verify: no` is not `insecure: no`.
            return likeness(b"".join(self.base.texts), b"".join(self.theirs.texts)) >= RESEMBLES
        return sum(index in kept for index in words) >= share * len(words)

    def _comes_between(self, theirs: Sequence[WordChange], own: range) -> bool:
        """Whether upstream put a statement among those that we edit, and so into a block that we may open."""
        inner = own[1:-1]
        added = (self.theirs.keys[change.first : change.last] for change in theirs if change.start in inner)
        return END in self.base.keys[inner.start : inner.stop] and any(END in keys for keys in added)

    def _slid(self, found: Sequence[WordChange], side: Words) -> list[WordChange]:
        slid, keys = list[WordChange](), self.base.keys
        for change in found:
            while change.start > (slid[-1].end if slid else 0) and (
                (change.start == change.end or change.first == change.last)
                and keys[change.end - 1] == side.keys[change.last - 1]
            ):
                change = WordChange(*(index - 1 for index in change))
            slid.append(change)
        return slid

    def _left_to_do(self, ours: Sequence[WordChange], theirs: Sequence[WordChange]) -> list[WordChange] | None:
        """Our changes less those that upstream made too. None where one clashes with upstream's."""
        base, done = self.base.keys, {(*one[:2], *self.theirs.keys[one.first : one.last]) for one in theirs}
        left = [one for one in ours if (*one[:2], *self.ours.keys[one.first : one.last]) not in done]
        places = _kept(theirs, len(base))
        depths = [[0, *accumulate(DEPTH.get(key, 0) for key in keys)] for keys in (base, self.theirs.keys)]
        replaced = (key for other in theirs if other.first < other.last for key in base[other.start : other.end])
        dropped = set(filter(has_substance, replaced)) - set(self.theirs.keys) | self._qualified(theirs)
        if self._are_at_odds(ours, theirs):
            return None
        for one in left:
            above = [other for other in theirs if other.start < one.start][-1:]
            below = [other for other in theirs if other.start >= one.start][:2]
            if any(self._clash(one, other) for other in above + below):
                return None
            if not dropped.isdisjoint(self.ours.keys[one.first : one.last]):
                return None
            # In `f(g(a))`, the bracket that closed `f(a)` seems to have stayed, but it is now g's.
            place = places.get(one.start)
            fits_anywhere = one.is_swap or (one.first == one.last and self.language.wraps_freely)
            if place is not None and not fits_anywhere and depths[0][one.start] != depths[1][place]:
                return None
        return left

    def _are_at_odds(self, ours: Sequence[WordChange], theirs: Sequence[WordChange]) -> bool:
        """Whether upstream's words change what ours mean, however far apart they stand."""
        base = self.base.keys
        mine, other = (
            {key for change in changes for key in side.keys[change.first : change.last]}
            for changes, side in ((ours, self.ours), (theirs, self.theirs))
        )
        removed = {key for change in theirs for key in base[change.start : change.end]}
        swaps = ((base[change.start], self.theirs.keys[change.first]) for change in theirs if change.is_swap)
        return bool(
            any(map(has_substance, removed & other - set(self.ours.keys)))  # What we remove would stay.
            or (mine & AND and (other | removed) & OR_NOT)
            or (mine & OR_NOT and (other | removed) & AND)
            or all(any(map(PLACEHOLDER.match, keys)) for keys in (mine, other))  # Their arguments' order is open.
            or any(means_otherwise(*swap) for swap in swaps)
            or self._replaces_a_call(ours, self._extended_calls([*theirs, *(self._theirs or ())]))
            or (self._is_relisted(theirs, self.theirs) and self._adds_words(ours, self.ours))
            or (self._is_relisted(ours, self.ours) and self._adds_words(theirs, self.theirs))
        )

    def _extended_calls(self, theirs: Sequence[WordChange]) -> set[int]:
        """The brackets, among the base's words, of the calls that upstream gave more arguments."""
        base, calls = self.base.keys, set()
        for start, end, first, last in theirs:
            is_first = base[start - 1 : start + 1] == [b"(", b")"] and first < last
            if is_first or self.theirs.keys[first:last].count(b",") > base[start:end].count(b","):
                bracket = _opening(base, start)
                calls |= {bracket} if bracket and base[bracket] == b"(" else set()
        return calls

    def _replaces_a_call(self, ours: Sequence[WordChange], brackets: set[int]) -> bool:
        """By another name or another receiver, which need not take the same arguments."""
        called = {word for bracket in brackets for word in _callee(self.base.keys, bracket)}
        return any(
            not called.isdisjoint(range(start, end)) or (start in called and self.ours.keys[last - 1] in PATH_SIGNS)
            for start, end, _, last in ours
        )

    def _is_relisted(self, found: Sequence[WordChange], side: Words) -> bool:
        """Whether it writes a list in another form, as `- a` for `[a]`. An item in the old form would not be one."""
        signs = {Kind.DATA: LIST_SIGNS, Kind.PROSE: set()}.get(self.language.kind, {b","})
        changed = (self.base.inner(start, end) + side.inner(first, last) for start, end, first, last in found)
        return any(not signs.isdisjoint(keys) and not any(map(has_substance, keys)) for keys in changed)

    def _adds_words(self, found: Sequence[WordChange], side: Words) -> bool:
        return any(
            sum(map(has_substance, side.keys[first:last])) > sum(map(has_substance, self.base.keys[start:end]))
            for start, end, first, last in found
        )

    def _qualified(self, theirs: Sequence[WordChange]) -> set[bytes]:
        """Names that are now part of a longer one, as `buf` is of `out->buf`."""
        base, names = self.base.keys, set()
        for start, end, first, last in theirs:
            added = self.theirs.keys[first:last]
            names |= {base[end]} if added and added[-1] in MEMBER_OF else set()
            names |= {base[start - 1]} if added and added[0] in MEMBER_OF else set()
        return set(filter(has_substance, names))

    def _clash(self, one: WordChange, other: WordChange) -> bool:
        if one.start < other.end and other.start < one.end:
            return True
        base = self.base.keys
        ours, theirs = (
            side.keys[change.first : change.last] + base[change.start : change.end]
            for side, change in ((self.ours, one), (self.theirs, other))
        )
        items = self._is_item(one, self.ours), self._is_item(other, self.theirs)
        if one.start == one.end == other.start == other.end:
            shared = (_stems(ours) & _stems(theirs)) - KEYWORDS - SEPARATORS
            if not self.language.wraps_freely and self.language.is_code and not COMMAND_ENDS.isdisjoint(theirs):
                return True  # Our words would go to upstream's new command.
            own = [key for key in ours if has_substance(key)]
            if own and all(base.count(key) == self.ours.keys.count(key) for key in own):
                return True  # They only changed places.
            if all(key.isdigit() for key in (*ours, *theirs) if has_substance(key)):
                return True  # Two values for one optional argument.
            return not all(items) or len(shared) > (len(ours) / 4 if self.language.kind is Kind.PROSE else 0)
        between = base[min(one.end, other.end) : max(one.start, other.start)]
        for change, is_item, beside in zip((one, other), items, (other, one), strict=True):
            if not between and change.start == change.end and not is_item and beside.first == beside.last:
                return True  # What it adds to is gone.
        if any(items) or not (SEPARATORS | {b"(", b")", b"=", b"{", b"}", b":"}).isdisjoint(between):
            return False
        if not between and not all(change.is_swap or change.start == change.end for change in (one, other)):
            return True
        # Two changes to one sum or comparison may be two fixes for one fault, as `<` for `<=` and `n - 1` for `n`.
        is_rename = any(
            change.is_swap and all(key.replace(b"_", b"a")[:1].isalpha() for key in keys)
            for change, keys in ((one, ours), (other, theirs))
        )
        operators = OPERATORS if self.language.wraps_freely else OPERATORS - {b"/"}  # A script's are in paths.
        return not is_rename and not operators.isdisjoint((*ours, *between, *theirs)) and self.language.is_code

    def _is_item(self, change: WordChange, side: Words) -> bool:
        """Whether it only adds or removes whole members of a list, or whole statements."""
        if change.start < change.end and change.first < change.last:
            return False
        words, start, end = (side, *change[2:]) if change.start == change.end else (self.base, *change[:2])
        if words.keys[start] in SEPARATORS or words.keys[end - 1] in SEPARATORS:
            return True
        is_text = not self.language.wraps_freely or words.keys[start] != words.texts[start]
        is_apart = all(words.spaces[at] or not has_substance(words.texts[at - (at == start)]) for at in (start, end))
        return is_text and is_apart and OPERATORS.isdisjoint(words.keys[start:end])

    def _joined(
        self, left: Sequence[WordChange], ours: Sequence[WordChange], theirs: Sequence[WordChange]
    ) -> bytes | None:
        base, size = self.base, len(self.base.keys)
        in_ours, in_theirs = _kept(ours, size), _kept(theirs, size)
        steps = sorted([(one[:2], 0, one) for one in theirs] + [(one[:2], 1, one) for one in left])
        parts, keys, done, last_side = list[bytes](), list[bytes](), 0, 0

        for (start, end), side, change in (*steps, ((size, size), 0, WordChange(size, size, 0, 0))):
            for index in range(done, start):
                was = base.spaces[index]
                mine, other = self.ours.spaces[in_ours[index]], self.theirs.spaces[in_theirs[index]]
                is_mine = other == was or (mine != was and index == done and last_side)
                text = self.theirs.texts[in_theirs[index]]
                parts += (
                    mine if is_mine else other,
                    self.ours.texts[in_ours[index]] if text == base.texts[index] else text,
                )
            words, others, places = (self.ours, self.theirs, in_theirs) if side else (self.theirs, self.ours, in_ours)
            spaces = words.spaces[change.first : change.last]
            is_appended = start == end and base.keys[start : start + 1] in ([b")"], [b"]"], [b"}"], [END])
            is_respaced = (side and not is_appended) or start < end
            if is_respaced and spaces and spaces[0] == base.spaces[start] and start in places:
                spaces[0] = others.spaces[places[start]]
            parts += map(bytes.__add__, spaces, words.texts[change.first : change.last])
            keys += base.keys[done:start] + words.keys[change.first : change.last]
            done, last_side = end, side
        merged = b"".join(parts)
        # Words can run together, or into a comment.
        again = Words(merged, self.language).keys
        if merged.count(b",,") > max(b"".join(side.texts).count(b",,") for side in (self.ours, self.theirs)):
            return None
        return merged if [key for key in again if key != END] == [key for key in keys if key != END] else None


def is_only_wrapped(old: Sequence[bytes], new: Sequence[bytes], language: Language) -> bool:
    """White space means something in a string or comment, and may before a second statement."""
    sides = b"".join(old), b"".join(new)
    keys = [Words(side, language).keys for side in sides]
    was, now = ([key for key in side if key != END] for side in keys)
    quoted = [[found[0] for found in language.comment_or_string.finditer(side)] for side in sides]
    has_blocks = language.minds_indentation and keys[0].count(END) > 1
    return was == now and quoted[0] == quoted[1] and not has_blocks


def means_otherwise(name: bytes, new: bytes) -> bool:
    """`SkipVerify` is no new name for `Verify`, nor `timeout_ms` for `timeout_s`: their values mean something else."""
    was, now = ({part.lower() for part in NAME_PART.findall(one)} for one in (name, new))
    is_scaled = bool(was & UNITS and now & UNITS) and (was ^ now) & UNITS - {b"s", b"sec", b"secs", b"seconds"}
    return bool(was & NEGATIONS) != bool(now & NEGATIONS) or bool(is_scaled)


def changes(old: Sequence[bytes], new: Sequence[bytes]) -> list[WordChange] | None:
    """None where there are too many."""
    from rapidfuzz.distance import Levenshtein

    if Levenshtein.distance(old, new, score_cutoff=MAX_CHANGED) > MAX_CHANGED:
        return None
    return list(_between([*matching_runs(old, new), EqualRun(len(old), len(new), 0)]))


def _between(runs: Sequence[EqualRun]) -> Iterator[WordChange]:
    old = new = 0
    for run in runs:
        if (run.old, run.new) != (old, new):
            yield WordChange(old, run.old, new, run.new)
        old, new = run.old + run.size, run.new + run.size


def _kept(found: Sequence[WordChange], size: int) -> dict[int, int]:
    """From each word of the base that stayed to its place."""
    places: dict[int, int] = {}
    old = new = 0
    for change in (*found, WordChange(size, size, 0, 0)):
        places.update(zip(range(old, change.start), range(new, new + change.start - old), strict=True))
        old, new = change.end, change.last
    return places


def _opening(keys: Sequence[bytes], index: int) -> int:
    """The bracket that is open before this word, or 0."""
    depths = accumulate(DEPTH.get(key, 0) for key in reversed(keys[:index]))
    return next((index - step for step, depth in enumerate(depths, 1) if depth > 0), 0)


def _callee(keys: Sequence[bytes], bracket: int) -> Iterator[int]:
    """The words that say what a bracket calls: all of `a.b().c`, less what is in brackets."""
    index = bracket - 1
    while index >= 0:
        if keys[index] in (b")", b"]"):
            index = _opening(keys, index) - 1
            continue
        yield index
        is_optional = keys[index : index + 2] == [b"?", b"."]
        if not (is_optional or keys[index] in PATH_SIGNS or keys[index - 1] in PATH_SIGNS):
            return
        index -= 1


def _stems(keys: Sequence[bytes]) -> set[bytes]:
    """`-O2` and `-O3` are one option, and so are `-fpie` and `-fno-pie`."""
    return set(filter(has_substance, (SWITCH.sub(b"", key).rstrip(b"0123456789.") for key in keys)))


def _ends(last: bytes, space: bytes, following: bytes, language: Language) -> bool:
    if not following:
        return True
    if language.kind is Kind.PROSE:
        return space.count(b"\n") > 1 or not has_substance(following)
    if language.wraps_freely:
        return last not in CONTINUES and following not in CONTINUES | {b")", b"]", b"{", b"."}
    return last != b"," and b"\\" not in space
