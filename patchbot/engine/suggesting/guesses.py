"""The likely place and text of each edit in a failed hunk."""

from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from patchbot.engine.language import Language, words_in
from patchbot.engine.lines.align import MAX_COMPARED, Alignment
from patchbot.engine.lines.linediff import common_length
from patchbot.engine.lines.outline import indentation
from patchbot.engine.lines.text import FileText, LineEdit, same_scope
from patchbot.engine.placing.indent import follow_indentation
from patchbot.engine.placing.names import Names
from patchbot.engine.placing.place import UnplaceableError, place
from patchbot.engine.suggesting import lines
from patchbot.engine.suggesting.insertions import inserted
from patchbot.engine.suggesting.upkeep import Upkeep
from patchbot.engine.suggesting.words import WordMerge, is_only_wrapped
from patchbot.reasons import Reason, Why

NO_PLACE = {
    Why.SAME_LINES,
    Why.SAME_WHITE_SPACE,
    Why.SAME_PLACE,
    Why.SURROUNDINGS_CHANGED,
    Why.NEIGHBOURS_GONE,
    Why.SOME_LINES_ADDED,
}
"""The failures that a guess can overcome."""
HALF, MOST = 0.5, 0.7
"""The share of its words by which a line is known: alone in its place, and among others that changed."""
MAX_MERGED = 2**21
"""Bytes of all three sides. Merging by words takes a hundred times as much memory."""


class NoGuessError(Exception):
    pass


class Guess(NamedTuple):
    written: LineEdit
    """In the old file, with the lines that the checks are to read."""
    placed: LineEdit
    authors: LineEdit | None = None
    """What the patch itself brings, where `placed` has upstream's words too."""


class Guesses:
    """For the edits to one old file, in one new file."""

    def __init__(self, alignment: Alignment, names: Names, added: Collection[bytes]) -> None:
        """`added` has the keys of all lines that the patch adds."""
        self.alignment, self.old, self.new = alignment, alignment.old, alignment.new
        self.hows: list[Reason] = []
        self.upkeep = Upkeep(names, self.hows)
        self._language, self._added = names.language, added

    def of_hunk(self, edits: Sequence[LineEdit], taken: Collection[LineEdit]) -> list[Guess]:
        if len({text.lines[0].endswith(b"\r\n") for text in (self.old, self.new) if text.lines}) > 1:
            raise NoGuessError
        if guess := self._remainder(edits):
            return [guess]
        return self._in_order([edit for edit in edits if edit not in taken])

    def depth(self, edits: Iterable[LineEdit]) -> int:
        """How many blocks they leave open."""
        sides = ((edit.added, self.old.lines[edit.start : edit.end]) for edit in edits)
        codes = ([[self._language.code_of(b"".join(side))] for side in pair] for pair in sides)
        return sum(lines.depth(added, self._language) - lines.depth(gone, self._language) for added, gone in codes)

    def _in_order(self, edits: Sequence[LineEdit]) -> list[Guess]:
        guesses: list[Guess] = []
        last = edits[0]
        for edit in edits:
            found = self._of_edit(edit)
            if found and guesses and found[0].placed.start < guesses[-1].placed.end:  # Upstream has joined their lines.
                guesses.pop()
                between = self.old.lines[last.end : edit.start]
                edit = LineEdit(last.start, edit.end, (*last.added, *between, *edit.added))
                found = self._of_edit(edit, may_split=False)
            if found:
                guesses += found
                last = edit
        return guesses

    def _of_edit(self, edit: LineEdit, may_split: bool = True) -> list[Guess]:
        """Empty where nothing is left to do."""
        try:
            return [Guess(edit, place(edit, self.alignment).edit)]
        except UnplaceableError as error:
            if error.reason not in NO_PLACE:
                raise NoGuessError from error
        readings = self._inserted, self._by_words, self._quoting, self._without_option, self._removal
        rest = None if self.depth([edit]) else self._remainder([edit])
        if guess := rest or next(filter(None, (read(edit) for read in readings)), None):
            return self._in_scope(self._with_stale_comment(guess))
        if _visible(self.old.lines[edit.start : edit.end]) == _visible(edit.added):
            self.hows.append(Why.SPACE_LEFT_OUT)
            return []
        if may_split and len(pieces := lines.one_by_one(edit, self.alignment, self._language)) > 1:
            self.hows.append(Why.BY_WORDS)
            return self._in_order(pieces)
        raise NoGuessError

    def _with_stale_comment(self, guess: Guess) -> Guess:
        placed = lines.with_stale_comment(guess.written, guess.placed, self.alignment, self._language)
        if count := guess.placed.start - placed.start:
            self.hows.append(Why.REMOVED_AS_IT_IS.of(count))
        return guess._replace(placed=placed)

    def _in_scope(self, guess: Guess) -> list[Guess]:
        written, placed, _ = guess
        above = placed.start == placed.end
        if above and not placed.added:
            return []
        # A function's type may be on a line of its own, outside the function.
        ends = (written.start - above, placed.start - above), (written.end - 1, placed.end - 1)
        if not any(same_scope(self.old, was, self.new, now) for was, now in ends):
            raise NoGuessError
        return [guess]

    def _remainder(self, edits: Sequence[LineEdit]) -> Guess | None:
        if not (found := lines.remainder(edits, self.alignment, self._language)):
            return None
        left, placed, count = found
        self.hows.append(Why.LINES_LEFT_OUT.of(count))
        return Guess(left._replace(added=placed.added), placed, left)

    def _inserted(self, edit: LineEdit) -> Guess | None:
        if edit.start < edit.end or not (found := inserted(edit, self.alignment, self._language)):
            return None
        placed, how = found
        self.hows.append(how)
        if count := len(edit.added) - len(placed.added):
            self.hows.append(Why.LINES_LEFT_OUT.of(count))
        return Guess(edit._replace(added=placed.added), placed)

    def _removal(self, edit: LineEdit) -> Guess | None:
        if not (placed := lines.removal(edit, self.alignment, self._language, self._added)):
            return None
        count = sum(bool(self.new.keys[line]) for line in self.alignment.gained(range(placed.start, placed.end)))
        self.hows.append(Why.REMOVED_AS_IT_IS.of(count) if count else Why.BY_WORDS)
        return Guess(edit, placed)

    def _quoting(self, edit: LineEdit) -> Guess | None:
        return self._found(edit, lines.quoting(edit, self.alignment, self._language), Why.BY_WORDS)

    def _without_option(self, edit: LineEdit) -> Guess | None:
        return self._found(edit, lines.without_option(edit, self.alignment, self._language), Why.MOVED)

    def _found(self, edit: LineEdit, placed: LineEdit | None, how: Why) -> Guess | None:
        if placed is None:
            return None
        self.hows.append(how)
        return Guess(edit._replace(added=placed.added), placed, edit)

    def _by_words(self, edit: LineEdit) -> Guess | None:
        old, new = self.old, self.new
        was, now = self.alignment.between(edit.start, edit.end)
        reach = edit.start == edit.end  # An insertion is known by its neighbours.
        own = range(edit.start - reach, edit.end + reach)
        if own.start < was.start or own.stop > was.stop or max(len(was), len(now)) > MAX_COMPARED + len(own):
            return None
        theirs = new.lines[now.start : now.stop]
        if not theirs or sum(map(len, chain(old.lines[was.start : was.stop], edit.added, theirs))) > MAX_MERGED:
            return None
        if any(self._has_a_double(line, was, now) for line in own if self.alignment.kept(line) is None):
            return None
        known = len(self.hows)
        both = self.upkeep.renamed([*old.lines[was.start : was.stop], *edit.added], edit)
        first = self.alignment.counterpart(own.start)
        sample = (old.lines[own.start], new.lines[first]) if first is not None else (both[0], theirs[0])
        if indentation(sample[0]) != indentation(sample[1]):
            both = follow_indentation(both, [sample]) or both
        base, added = both[: len(was)], both[len(was) :]
        ours = [*base[: edit.start - was.start], *added, *base[edit.end - was.start :]]
        merge = WordMerge(b"".join(base), b"".join(ours), b"".join(theirs), self._language)
        edited = range(*(sum(map(len, base[: line - was.start])) for line in (own.start, own.stop)))
        if (merged := merge.merged(edited, HALF if len(was) == len(own) == len(now) else MOST)) is None:
            del self.hows[known:]
            return None
        self.hows.append(Why.REWRAPPED if merge.is_rewrapped and list(base) != theirs else Why.BY_WORDS)
        result = FileText(merged).lines
        if self._language.wraps_freely and edit.growth and not reach:
            removed = base[edit.start - was.start : edit.end - was.start]
            span = slice(merge.line_of(edited.start), merge.line_of(edited.stop))
            result = _in_its_own_layout(removed, added, theirs, span, self._language) or result
        placed = _trimmed(LineEdit(now.start, now.stop, tuple(result)), new.lines, result)
        written = _trimmed(edit, old.keys, list(map(bytes.strip, edit.added)))
        # The checks compare what an edit's first line is under, so both must start with the same word.
        if placed.start < placed.end and written.start < written.end:
            start = now.start + merge.line_of(sum(map(len, base[: written.start - was.start])))
            if start < placed.start:
                placed = LineEdit(start, placed.end, (*new.lines[start : placed.start], *placed.added))
        return Guess(written._replace(added=placed.added), placed, edit)

    def _has_a_double(self, line: int, was: range, now: range) -> bool:
        """Whether an old line may be another than the one in its place: it has moved, or there are now two like it."""
        key = self.old.keys[line]
        if not (words := words_in([key])):
            return False
        before, after = (
            sum(len(words & words_in([text.keys[index]])) >= MOST * len(words) for index in span)
            for text, span in ((self.old, was), (self.new, now))
        )
        has_moved = self.new.count(key) >= self.old.count(key) and key not in self.new.keys[now.start : now.stop]
        return has_moved or after > before


def _in_its_own_layout(
    removed: Sequence[bytes], added: Sequence[bytes], theirs: Sequence[bytes], span: slice, language: Language
) -> list[bytes] | None:
    """Where upstream only wrapped what an edit lays out anew, its new line breaks would fall among other words."""
    if not (added and len(removed) < len(theirs[span]) and is_only_wrapped(removed, theirs[span], language)):
        return None
    sample = removed[0], theirs[span.start]
    own = added if indentation(sample[0]) == indentation(sample[1]) else follow_indentation(added, [sample])
    return [*theirs[: span.start], *own, *theirs[span.stop :]] if own else None


def _trimmed(edit: LineEdit, olds: Sequence[bytes], added: Sequence[bytes]) -> LineEdit:
    """Less the lines at either end that stay. `added` are its lines in the same form as `olds`."""
    removed = olds[edit.start : edit.end]
    head = common_length(removed, 0, added, 0)
    tail = common_length(removed[head:][::-1], 0, added[head:][::-1], 0)
    return LineEdit(edit.start + head, edit.end - tail, edit.added[head : len(added) - tail])


def _visible(text: Sequence[bytes]) -> list[bytes]:
    return list(filter(None, map(bytes.rstrip, text)))
