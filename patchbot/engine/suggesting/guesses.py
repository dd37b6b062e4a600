"""The likely place and text of each edit in one file's failed hunks."""

from collections.abc import Sequence
from itertools import chain

from msgspec.structs import replace

from patchbot.engine.language import words_in
from patchbot.engine.lines.align import MAX_COMPARED
from patchbot.engine.lines.linediff import common_length
from patchbot.engine.lines.outline import indentation
from patchbot.engine.lines.text import FileText, LineEdit, same_scope
from patchbot.engine.placing.indent import follow_indentation
from patchbot.engine.placing.names import Names
from patchbot.engine.placing.place import UnplaceableError, place
from patchbot.engine.results import FileResult, HunkResult
from patchbot.engine.suggesting.insertions import inserted
from patchbot.engine.suggesting.upkeep import Upkeep
from patchbot.engine.suggesting.words import WordMerge
from patchbot.engine.tree_changes import TreeChanges
from patchbot.reasons import Reason, Why

NO_PLACE = {Why.SAME_LINES, Why.SAME_WHITE_SPACE, Why.SAME_PLACE, Why.SURROUNDINGS_CHANGED, Why.NEIGHBOURS_GONE}
"""The failures that a guess can overcome."""
HALF, MOST = 0.5, 0.7
"""The share of its words by which a line is known: alone in its place, and among others that changed."""
MAX_MERGED = 2**21
"""Bytes of all three sides. Merging by words takes a hundred times as much memory."""
Pair = tuple[LineEdit, LineEdit]
"""An edit in the old file, and in the new."""


class NoGuessError(Exception):
    pass


class Guesses:
    def __init__(self, file: FileResult, changes: TreeChanges) -> None:
        self.file, self.alignment, self.old, self.new = file, file.alignment, file.alignment.old, file.alignment.new
        self.hows: list[Reason] = []
        self.by_words: dict[LineEdit, LineEdit] = {}
        """From each edit that was merged word by word to the author's."""
        lines = (line for edit in file.section.edits for line in (*self.old.lines[edit.start : edit.end], *edit.added))
        self._upkeep = Upkeep(Names(file.section.source, file.alignment, lines, changes), self.hows)
        self._language = self._upkeep.language

    def result(self) -> FileResult:
        """The checks read an edit's lines from the section, so that gets the guessed ones too."""
        section, hunks, matches = self.file.section, [], []
        for hunk, match in zip(self.file.hunks, filter(None, section.matches), strict=True):
            edits = [edit for edit in match.edits if edit not in hunk.taken]
            if hunk.failure:
                pairs = self._pairs(edits)
                hunk = HunkResult(self.file.path, self.new, taken=hunk.taken, how=hunk.failure)
            else:
                pairs = list(zip(edits, hunk.edits, strict=True))
            pairs = [(self._kept_up(was, was), self._kept_up(now, was)) for was, now in pairs]
            hunks.append(replace(hunk, edits=tuple(now for _, now in pairs)))
            matches.append(match._replace(edits=tuple(was for was, _ in pairs)))
        return replace(self.file, section=replace(section, matches=tuple(matches)), hunks=tuple(hunks))

    def _kept_up(self, edit: LineEdit, written: LineEdit) -> LineEdit:
        if (added := self._upkeep.with_arguments(self._upkeep.renamed(edit.added, written))) is None:
            raise NoGuessError
        return edit._replace(added=added)

    def _pairs(self, edits: Sequence[LineEdit]) -> list[Pair]:
        pairs: list[Pair] = []
        last = edits[0]
        for edit in edits:
            pair = self._pair(edit)
            if pair and pairs and pair[1].start < pairs[-1][1].end:  # Upstream has joined their lines.
                pairs.pop()
                between = self.old.lines[last.end : edit.start]
                pair = self._pair(edit := LineEdit(last.start, edit.end, (*last.added, *between, *edit.added)))
            if pair:
                pairs.append(pair)
                last = edit
        return pairs

    def _pair(self, edit: LineEdit) -> Pair | None:
        """None where nothing is left to do."""
        try:
            return edit, place(edit, self.alignment).edit
        except UnplaceableError as error:
            if error.reason not in NO_PLACE or len({text.lines[0].endswith(b"\r\n") for text in self._texts}) > 1:
                raise NoGuessError from error
        is_insertion = edit.start == edit.end
        if is_insertion and (found := inserted(edit, self.alignment, self._language)):
            placed, how = found
        elif found := self._merged(edit):
            placed, how = found
            self.by_words[placed] = edit
            edit = _trimmed(edit, self.old.keys, list(map(bytes.strip, edit.added)))._replace(added=placed.added)
        elif _visible(self.old.lines[edit.start : edit.end]) == _visible(edit.added):
            self.hows.append(Why.SPACE_LEFT_OUT)
            return None
        else:
            raise NoGuessError
        self.hows.append(how)
        if placed.start == placed.end and not placed.added:
            return None
        above = placed.start == placed.end
        if not same_scope(self.old, edit.start - above, self.new, placed.start - above):
            raise NoGuessError
        return edit, placed

    @property
    def _texts(self) -> list[FileText]:
        return [text for text in (self.old, self.new) if text.lines]

    def _merged(self, edit: LineEdit) -> tuple[LineEdit, Why] | None:
        old, new = self.old, self.new
        was, now = self.alignment.between(edit.start, edit.end)
        reach = edit.start == edit.end  # An insertion is known by its neighbours.
        own = range(edit.start - reach, edit.end + reach)
        if own.start < was.start or own.stop > was.stop or max(len(was), len(now)) > MAX_COMPARED + len(own):
            return None
        theirs = new.lines[now.start : now.stop]
        if sum(map(len, chain(old.lines[was.start : was.stop], edit.added, theirs))) > MAX_MERGED:
            return None
        if any(self._has_a_double(line, was, now) for line in own if self.alignment.kept(line) is None):
            return None
        lines = self._upkeep.renamed([*old.lines[was.start : was.stop], *edit.added], edit)
        first = self.alignment.counterpart(own.start)
        sample = (old.lines[own.start], new.lines[first]) if first is not None else (lines[0], b"".join(theirs[:1]))
        if indentation(sample[0]) != indentation(sample[1]):
            lines = follow_indentation(lines, [sample]) or lines
        base, added = lines[: len(was)], lines[len(was) :]
        ours = [*base[: edit.start - was.start], *added, *base[edit.end - was.start :]]
        merge = WordMerge(b"".join(base), b"".join(ours), b"".join(theirs), self._language)
        edited = range(*(sum(map(len, base[: line - was.start])) for line in (own.start, own.stop)))
        if (merged := merge.merged(edited, HALF if len(was) == len(own) == len(now) else MOST)) is None:
            return None
        result = FileText(merged).lines
        placed = _trimmed(LineEdit(now.start, now.stop, tuple(result)), new.lines, result)
        # The checks would take the second line of a wrapped `if (` for one that is under a new condition.
        depth = self._depth(old, was.start, edit.start)
        while placed.start > now.start and self._depth(new, now.start, placed.start) > depth:
            placed = LineEdit(placed.start - 1, placed.end, (new.lines[placed.start - 1], *placed.added))
        return placed, Why.REWRAPPED if merge.is_rewrapped and list(base) != theirs else Why.BY_WORDS

    def _depth(self, text: FileText, start: int, end: int) -> int:
        code = b"".join(map(text.syntax(self._language).code, range(start, end)))
        return code.count(b"(") - code.count(b")")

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


def _trimmed(edit: LineEdit, lines: Sequence[bytes], added: Sequence[bytes]) -> LineEdit:
    """Less the lines at either end that stay. `added` are its lines in the same form as `lines`."""
    removed = lines[edit.start : edit.end]
    head = common_length(removed, 0, added, 0)
    tail = common_length(removed[head:][::-1], 0, added[head:][::-1], 0)
    return LineEdit(edit.start + head, edit.end - tail, edit.added[head : len(added) - tail])


def _visible(lines: Sequence[bytes]) -> list[bytes]:
    return list(filter(None, map(bytes.rstrip, lines)))
