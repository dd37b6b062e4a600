"""Upstream has a fix's lines at their place, and lines of its own that get round them or take them back."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, count, filterfalse, islice, takewhile, zip_longest

from patchbot import lazy
from patchbot.engine.language import CONDITION, FAILS, GATE, GIVES_UP, JUMP, RELEASES, C, Kind, words_in
from patchbot.engine.lines.align import ALIKE, NEARLY_SAME, likeness, most_like
from patchbot.engine.lines.definitions import defined_by
from patchbot.engine.lines.outline import indent_width
from patchbot.engine.lines.syntax import DIRECTIVE
from patchbot.engine.lines.text import CONTEXT
from patchbot.engine.presence.setting import REACH, Setting

LOOP = lazy.regex(rb"\b(?:for|foreach|while|do|loop|switch)\b")
LOOP_JUMP = lazy.regex(rb"(?:break|continue|next)\b")
MACRO = lazy.regex(rb"#\s*(?:define|undef)\s+(\w+)")
IMPORT = lazy.regex(rb"(?:from|import|use)\b")
CALL = lazy.regex(rb"\b(?!(?:if|while|return)\b)\w+ ?\(")
CALLED = lazy.regex(rb"(\w+) ?\(|^@?(\w+)\b(?! *[-+|:?]?=)")
TESTS_A_FLAG = lazy.regex(rb"if[ (!]+\w+[ ){:]*")
ONLY_LEAVES = lazy.regex(rb"(?:goto|return) \w+;?$")
ERROR = lazy.regex(rb"\berr(?:or)?\b")
SETS_AN_ERROR = lazy.regex(rb"err(?:or)? :?= (?:-|.*Err)")
RETURNS_ERROR = lazy.regex(rb"return (?:\w+, )*\(?err(?:or)?\)?;?$")
VALUE = lazy.regex(rb"(?i)\d\w*|true|false")
ALTERNATIVE = lazy.regex(rb"\|\||\bor\b")
SETS = lazy.regex(
    rb"(?:#\s*(?:define|undef)|unset|del|\(setq|(?i:set|option)\(?)\s*\b([\w.]+)|([A-Z]\w+|set) [^=]*$"
    rb"|(?:\w+ )?([\w$.>\[\]\"-]+)\s*(?:(?P<adds>[+|])?[:?]?=(?!=)|: )"
)


class Fix:
    """The `lines` of code that one edit adds. In upstream's file they start at `place`."""

    def __init__(self, setting: Setting, lines: Sequence[int], place: int) -> None:
        self.setting, self.lines, self.place = setting, lines, place
        self.our, self.their, self.new, self.since = setting.our, setting.their, setting.new, setting.since
        self.follower = self.our.below(lines[-1] + 1)
        self.jumps = [code for code in map(self.our.code, lines) if JUMP.search(code)]
        is_check = self.jumps and CONDITION.match(self.our.code(lines[0]))
        self.checked = self.our.names(lines[:1]) & self.our.names([self.follower]) if is_check else set()
        margin = indent_width(setting.ours.lines[lines[0]])
        outer = (self.our.code(line) for line in lines if indent_width(setting.ours.lines[line]) == margin)
        self.settled = self.checked.union(filter(None, map(_set_by, outer)))
        """The names that it checks or sets."""

    def bypasses(self) -> Iterator[int]:
        if self.setting.language.kind is Kind.PROSE:
            return
        far = (
            index
            for name in sorted(self.settled)
            for index in self.setting.new_with(name)
            if index > self.place + REACH
        )
        for index in chain(self._new_lines(), far):
            if GATE.match(self.new.keys[index]):
                is_harm = set(self.their.parents(self.place)).issuperset(self.their.parents(index))
            elif not self.their.code(index) or not self._is_in_its_function(index):
                continue
            else:
                is_harm = self._overrides(index) if index > self.place else self._gets_round(index)
            if (is_harm and not self._is_only_edited(index)) or self._opens_a_way_out(index):
                yield index
        yield from filterfalse(self._is_only_edited, chain(self._new_meanings(), self._redefinitions()))
        yield from chain(self._new_values(), self._overtaken())

    def _new_meanings(self) -> Iterator[int]:
        """The macros, definitions and imports that give another meaning to a name that the fix uses."""
        return (index for name, index in self._mentions if self._defines(index, name))

    def _new_values(self) -> Iterator[int]:
        """The lines that now give another value to a constant that the fix reads, or another number to a variable."""
        for name, index in self._mentions:
            function, was = self._function_at(index), self.since.reverse.counterpart(index)
            if was is None or function not in (None, name, self._function_at(self.place)):
                continue
            old, new = (self.setting.tokens(key) for key in (self.setting.ours.keys[was], self.new.keys[index]))
            if not _set_by(self.their.code(index)) == _set_by(self.our.code(was)) == name:
                continue
            is_constant = function in (None, name) and (name.isupper() or b"const" in new)
            old, new = (tokens[tokens.index(name) :] if name in tokens else tokens for tokens in (old, new))
            changed = {one for one, other in zip_longest(old, new, fillvalue=b"") if one != other}
            if changed and (is_constant or all(map(VALUE.fullmatch, changed))) and self._only_reads(name):
                yield index

    def _only_reads(self, name: bytes) -> bool:
        """A script's variable is read with a `$`."""
        use = name if self.setting.language.wraps_freely else b"$" + name
        sets = (_set_by(self.our.code(line)) == name for line in self.lines)
        return any(self.our.uses(line, use) for line in self.lines) and not any(sets)

    @cached_property
    def _mentions(self) -> list[tuple[bytes, int]]:
        """The lines that upstream added or edited, with each name of the fix that they have."""
        names = self.our.names(self.lines) & self.setting.gained_words if self.setting.language.is_code else ()
        return [(name, index) for name in sorted(names) for index in self.setting.new_with(name)]

    def _defines(self, index: int, name: bytes) -> bool:
        """Where the fix sees it. Its own function may well set a variable, but not what the fix calls."""
        code = self.their.code(index)
        if macro := MACRO.match(code):
            return macro[1] == name and index < self.place
        if b"=" in code and _set_by(code, anew=True) == name:
            called = (b"".join(found) for line in self.lines for found in CALLED.findall(self.our.code(line)))
            defines = self._function_at(index) != self._function_at(self.place) or name in called
        else:
            is_heading = not code.endswith(b";") and self.new.scope_at(index) == name
            defines = bool(is_heading or IMPORT.match(code)) and self._is_declaration(index, name)
        return defines and set(self._owners(index)).issubset(self._owners(self.place))

    def _is_declaration(self, index: int, name: bytes) -> bool:
        return defined_by(self.their.code(index)) == name or self.their.declares(index, name)

    def _overtaken(self) -> Iterator[int]:
        """In C, the declaration that followed ours and now comes first. It may need ours."""
        key = b"".join(self.setting.ours.keys[self.follower : self.follower + 1])
        is_declaration = self.setting.language is C and not indent_width(self.setting.ours.lines[self.lines[0]])
        if is_declaration and self.since.is_landmark(key):
            yield from (index for index in self.new.places(key) if index < self.place)

    def _owners(self, index: int) -> list[int]:
        """The functions, classes and the like that a line is in."""
        code = self.their.code
        return [
            line for line in self.their.parents(index) if not (CONDITION.match(code(line)) or code(line) == b"try:")
        ]

    def _redefinitions(self) -> Iterator[int]:
        """Those further down of what the fix is in, where the last one wins. Each `FROM` defines the image anew."""
        their, language, owners = self.their, self.setting.language, self._owners
        for start in (*owners(self.place), their.subject(self.place)) if not language.only_declares else ():
            if their.code(start).startswith(b"FROM "):
                was_last = all(line <= self.lines[-1] for line in self.setting.ours.lines_with(b"FROM"))
                yield from (index for index in self.setting.new_with(b"FROM") if was_last and index > self.place)
                continue
            name = defined_by(their.code(start))
            # A build file reuses its variables.
            if name and (
                name.rpartition(b".")[2] == self.new.scope_at(start) or (language.wraps_freely and start < self.place)
            ):
                for index in self.setting.new_with(name):
                    if self._is_declaration(index, name) and index > self.place and owners(index) == owners(start):
                        yield index

    def _new_lines(self) -> Iterator[int]:
        start, end, gaps = self.place - REACH, self.place + len(self.lines) + REACH, self.since.gaps
        rest = islice(gaps, bisect_left(gaps, start, key=lambda gap: gap[1].stop), None)
        for _, now in takewhile(lambda gap: gap[1].start < end, rest):
            yield from self.since.gained(range(max(now.start, start), min(now.stop, end)))

    def _function_at(self, index: int) -> bytes | None:
        line = self.new.lines[index]
        if not (indent_width(line) or DIRECTIVE.match(line)):
            return None
        # A long string with lines at the margin seems to end a function.
        return self.new.scope_at(index) or next(filter(None, map(self.new.scope_at, self.their.parents(index))), None)

    def _is_in_its_function(self, index: int) -> bool:
        """Several may have one name, each for another build."""
        function, between = self._function_at(index), range(*sorted((index, self.place)))
        return function == self._function_at(self.place) and not (
            function and any(self.new.lines[line][:1] == b"}" == self.their.code(line) for line in between)
        )

    def _is_only_edited(self, index: int) -> bool:
        key, was = self.new.keys[index], self.since.reverse.between(index, index + 1)[1][:REACH]
        olds = {line: old for line in was if MACRO.findall(old := self.setting.ours.keys[line]) == MACRO.findall(key)}
        return most_like(key, olds, ALIKE) is not None

    @cached_property
    def _guarded(self) -> set[int]:
        """The statement that the fix comes before, and the first that shares a name with it."""
        our, ours, names = self.our, self.setting.ours, self.our.names(self.lines)
        below = takewhile(lambda line: ours.scope_at(line) == ours.scope_at(self.follower), count(self.follower))
        acting = [line for line in islice(below, REACH) if our.names([line])]
        # Testing a flag that the fix has no part in does nothing yet.
        is_idle = TESTS_A_FLAG.fullmatch(our.code(self.follower)) and names.isdisjoint(our.names([self.follower]))
        first = acting[1:2] if is_idle else [self.follower] if self.follower in acting else []
        sharing = (line for line in acting if names & our.names([line]) and not CONDITION.search(our.code(line)))
        codes = {line: our.code(line) for line in (*first, *islice(sharing, 1))}
        return {line for line, code in codes.items() if not (ONLY_LEAVES.match(code) or GIVES_UP.search(code))}

    def _repeats_a_use(self, index: int) -> bool:
        key, names = self.new.keys[index], self.their.names([index])
        for line in self._guarded:
            use, used = self.setting.ours.keys[line], self.our.names([line])
            is_same_call = len(used) > 1 and used <= names and CALL.search(self.our.code(line))
            if is_same_call or likeness(key, use) >= NEARLY_SAME or words_in([use]) <= words_in([key]):
                return True
        return False

    def _opens_a_way_out(self, index: int) -> bool:
        """Whether the condition of an old jump above has gained an alternative."""
        code, body = self.their.code(index), range(index, min(index + CONTEXT + 1, self.place))
        if not (body and CONDITION.match(code) and (was := self.since.reverse.counterpart(index)) is not None):
            return False
        jumps = (
            line for line in body if JUMP.search(self.their.code(line)) and index in (line, *self.their.parents(line))
        )
        is_wider = len(ALTERNATIVE.findall(code)) > len(ALTERNATIVE.findall(self.our.code(was)))
        return is_wider and any(
            self.their.code(line) not in self.setting.ways_out and self._gets_round(line) for line in jumps
        )

    def _gets_round(self, index: int) -> bool:
        """Whether a line above repeats the use or, unless it is part of giving up, jumps or acts on what is checked."""
        their, code = self.their, self.their.code(index)
        if not self.setting.language.is_code:
            return False
        is_a_use, acts = self._repeats_a_use(index), self.checked & their.names([index]) and not CONDITION.search(code)
        if not (is_a_use or acts or JUMP.search(code)):
            return False
        if self.setting.are_declarations(self.lines[0], self.lines[-1] + 1):
            return False
        own = sorted(set(their.blocks(index)).difference(their.blocks(self.place)))
        if not own:
            return is_a_use or not FAILS.search(code)
        if any(self.since.is_inherited(start) and their.code(start).startswith(b"#") for start in own):
            return False  # It is for another build.
        if LOOP_JUMP.match(code):  # It skips the use as well, unless the loop is there to check.
            is_checking = self.jumps and not any(map(LOOP_JUMP.match, self.jumps))
            return bool(is_checking) and not any(LOOP.search(their.code(start)) for start in own)
        if is_a_use and not RELEASES.search(code):
            return True
        return not self._is_giving_up(index, own[-1])

    def _is_giving_up(self, index: int, heading: int) -> bool:
        """Whether a line's own block deals with a failure. One that is nested in it says nothing of that."""
        code, depth = self.their.code, indent_width(self.new.lines[index])
        rest = filter(code, range(index, self.place))
        below = takewhile(lambda line: indent_width(self.new.lines[line]) >= depth, rest)
        block = [
            code(line) for line in (*range(heading + 1, index), *below) if indent_width(self.new.lines[line]) <= depth
        ]
        # `return err` may as well pass on a success.
        has_error = ERROR.search(code(heading)) or any(map(SETS_AN_ERROR.match, block))
        return any(FAILS.search(line) and (has_error or not RETURNS_ERROR.match(line)) for line in block)

    def _overrides(self, index: int) -> bool:
        """Whether a line below, in the fix's block, sets what the fix sets or checks. A local is free once read."""
        their, language = self.their, self.setting.language
        name = _set_by(their.code(index), anew=True)
        if not name or name not in self.settled:
            return False
        parent, parents = next(their.parents(self.place), None), [*their.parents(index), None]
        if parent not in (parents if language.is_code else parents[:1]):
            return False
        own = range(self.place, self.place + self.lines[-1] + 1 - self.lines[0])
        others = (line for line in self.new.lines_with(name) if line != index and line not in own)
        if language.wraps_freely:
            is_lasting = name in self.checked or not self._function_at(index)
            return is_lasting or not any(self.place < line < index for line in others)
        # A command that a script runs often, such as `RUN`, is no setting.
        return b"=" in their.code(index) or not any(_set_by(their.code(line)) == name for line in others)


def _set_by(code: bytes, anew: bool = False) -> bytes | None:
    found = SETS.match(code)
    return next(filter(None, found.groups())) if found and not (anew and found["adds"]) else None
