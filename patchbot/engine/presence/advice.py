"""Weighs how much of a patch the new release has. This advises; only `proof` and `commits` prove."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from msgspec import Struct

from patchbot.engine.language import is_comment, is_disabled
from patchbot.engine.lines.align import RESEMBLES, likeness, most_like
from patchbot.engine.lines.text import DISTINCTIVE, FileText, LineEdit, has_substance
from patchbot.engine.results import FileResult, HunkResult, Merge
from patchbot.engine.tree_changes import TreeChanges
from patchbot.report import Evidence, Place, Sighting

MOST = 0.7
MAX_COMPARED = 50
MAX_SOUGHT_ELSEWHERE = 5
MAX_SEARCHED = 10**6
"""Lines times hunks, beyond which no code is said to have vanished from a file that is still there."""


class Absence:
    def __init__(self, result: FileResult, changes: TreeChanges) -> None:
        self.result, self.changes = result, changes
        self.old, self.new = result.alignment.old, result.alignment.new

    def was_removed(self, edit: LineEdit, lines: Sequence[int], news: Mapping[int, bytes]) -> bool:
        """Whether these lines are gone with nothing in their place. `news` are upstream's new lines nearby."""
        gap, filling = self.result.alignment.between(edit.start, edit.end)
        keys = [self.old.keys[index] for index in lines[:MAX_COMPARED]]
        if self.result.text is None or len(filling) > len(gap) - len(lines):
            return False
        if any(self.new.count(key) >= self.old.count(key) for key in keys):
            return False
        return all(most_like(key, news, RESEMBLES) is None for key in keys) and not self._any_arrived(keys)

    def has_vanished(self, edit: LineEdit) -> bool:
        """Whether the edit's lines and most of their context are nowhere to be found, nor anything like them."""
        keys = self.old.keys
        around = [*keys[max(edit.start - 3, 0) : edit.start], *keys[edit.end : edit.end + 3]]
        context = list(filter(has_substance, around))
        telling = _distinctive(keys[edit.start : edit.end])[:MAX_COMPARED] or _distinctive(context)
        if self.result.text is None:
            # An earlier patch may have taken away a file that upstream still has.
            upstream_removed_it = self.result.section.before and not self.changes.new.get(self.result.section.source)
            return bool(upstream_removed_it) and not self._file_was_absorbed and not self._any_arrived(telling)
        if sum(not self.new.count(key) for key in context) < MOST * len(context):
            return False
        if not telling or len(self.new) * len(self.result.hunks) > MAX_SEARCHED:
            return False
        everything = dict(enumerate(self.new.keys))
        return all(most_like(key, everything, RESEMBLES) is None for key in telling) and not self._any_arrived(telling)

    @cached_property
    def _file_was_absorbed(self) -> bool:
        return self.changes.absorbed(self.result.section.source, self.old)

    def _any_arrived(self, keys: Iterable[bytes]) -> bool:
        longest = sorted(_distinctive(keys), key=len)[-MAX_SOUGHT_ELSEWHERE:]
        return any(self.changes.arrival(key, self.result.section.source) for key in longest)


def _distinctive(keys: Iterable[bytes]) -> list[bytes]:
    return [key for key in keys if len(key) >= DISTINCTIVE]


WORD_OR_SIGN = re.compile(rb"[a-z0-9\x80-\xff]+|\S")
CLEARLY_MORE = 0.05
NEARBY = 10
FEW_WORDS = 10
MAX_SURROUNDINGS = 600


class Lookout:
    """For one file. Each line that upstream added can stand for one of the patch's."""

    def __init__(self, result: FileResult, changes: TreeChanges) -> None:
        self.changes, self.path, self.new_path = changes, result.section.source, result.path or result.section.source
        self.alignment, self.old, self.new = result.alignment, result.alignment.old, result.alignment.new
        self._claimed: set[int] = set()

    def sighting(self, index: int) -> Sighting:
        return Sighting(self.new.keys[index], Place(self.new_path, index + 1))

    def seek(self, wanted: Iterable[bytes], edit: LineEdit, elsewhere: bool) -> list[Place | None]:
        """With `elsewhere`, also in other files. Lines go there together, so a few misses end that search."""
        places = []
        _, near = self._surroundings(edit)
        misses = 0 if elsewhere else MAX_SOUGHT_ELSEWHERE
        for key in wanted:
            is_novel = len(key) >= DISTINCTIVE and not self.old.count(key)
            place = self._claim(key, edit, near, anywhere=is_novel)
            if place is None and is_novel and misses < MAX_SOUGHT_ELSEWHERE:
                place = self.changes.arrival(key, self.path)
                misses += place is None
            places.append(place)
        return places

    def news(self, edit: LineEdit) -> dict[int, bytes]:
        """Upstream's new lines near the edit that nothing has claimed."""
        return {index: self.new.keys[index] for index in self._surroundings(edit)[1] if self._is_unclaimed(index)}

    def variant(self, key: bytes, edit: LineEdit, news: Mapping[int, bytes], same_words: bool) -> Sighting | None:
        """Upstream's form of an added line. One that is as like a removed line is only the old code, edited."""
        index = most_like(key, news, 0 if same_words else RESEMBLES)
        if index is None or not self._could_be_ours(index, edit):
            return None
        line = self.new.keys[index]
        closeness = likeness(line, key) - (0 if same_words else CLEARLY_MORE)
        is_old_code = any(
            likeness(line, old) >= closeness for old in self.old.keys[edit.start : edit.end][:MAX_COMPARED]
        )
        return (
            None if is_old_code or is_comment(line, self.path) != is_comment(key, self.path) else self.sighting(index)
        )

    def has_same_words(self, edit: LineEdit) -> bool:
        """Whether the words that the edit brings have come, and those that it takes away have gone."""
        was, now = self._surroundings(edit)
        old, new = (
            b" ".join(text.lines[part.start : part.stop]).lower() for text, part in ((self.old, was), (self.new, now))
        )
        before, after = _words(self.old.lines[edit.start : edit.end]), _words(edit.added)
        brought, taken = after - before, before - after
        total = brought.total() + taken.total()
        needed = 1 if total <= FEW_WORDS else MOST
        if sum(count for word, count in brought.items() if word in new) < needed * brought.total():
            return False
        olds, news = _words([old]), _words([new])
        came, went = _covered(brought, news, olds), _covered(taken, olds, news)
        return came >= needed * brought.total() and came + went >= needed * total > 0

    def _surroundings(self, edit: LineEdit) -> tuple[range, range]:
        was, now = self.alignment.between(max(edit.start - NEARBY, 0), min(edit.end + NEARBY, len(self.old)))
        # Where much is rewritten, take the same part of each side.
        part = (edit.start - was.start) / max(len(was), 1)
        length = MAX_SURROUNDINGS + max(edit.end - edit.start, len(edit.added))
        old_first, new_first = (int(part * max(len(side) - length, 0)) for side in (was, now))
        return was[old_first : old_first + length], now[new_first : new_first + length]

    def _claim(self, key: bytes, edit: LineEdit, near: range, anywhere: bool) -> Place | None:
        places = self.new.places(key)
        nearby = places[bisect_left(places, near.start) : bisect_left(places, near.stop)]
        for index in nearby + places if anywhere else nearby:
            if self._is_unclaimed(index) and self._could_be_ours(index, edit):
                self._claimed.add(index)
                return Place(self.new_path, index + 1)
        return None

    def _is_unclaimed(self, index: int) -> bool:
        return index not in self._claimed and not self.alignment.is_inherited(index)

    def _could_be_ours(self, index: int, edit: LineEdit) -> bool:
        """Not if it is in another of the old functions, or commented out."""
        scope = self.new.scope_at(index)
        if scope and scope not in map(self.old.scope_at, (edit.start - 1, edit.start)) and self.old.has_scope(scope):
            return False
        if is_comment(self.new.keys[index], self.path) or not is_disabled(self.new, index, self.path):
            return True
        return any(b"/*" in line or b'"""' in line for line in edit.added)


def _words(lines: Iterable[bytes]) -> Counter[bytes]:
    return Counter(WORD_OR_SIGN.findall(b" ".join(lines).lower()))


def _covered(words: Counter[bytes], more: Counter[bytes], fewer: Counter[bytes]) -> int:
    """How many of the words the one side has beyond the other."""
    return sum(min(count, max(more[word] - fewer[word], 0)) for word, count in words.items())


SCAFFOLDING = (b"#endif", b"#else", b"else", b"} else {")


class Sign(Struct, frozen=True):
    evidence: Evidence
    size: int
    """In lines of substance: those that it adds or, if there are none, removes."""
    seen: int = 0
    """How many of them upstream has dealt with, if in other lines."""
    resembled: int = 0
    """How many more have a likeness there, which may as well be another change."""
    untouched: bool = False
    """The code that it replaces is still as it was."""
    undone: bool = False
    """Its code is not in its place, which is as it was, or is only in another function."""
    vanished: bool = False
    """The code that it concerns is nowhere to be found, and nor is anything like it."""
    incidental: bool = False
    """It only comments, or adds a file that upstream lacks, such as a test."""


class SignReader:
    """For one file."""

    def __init__(self, result: FileResult, changes: TreeChanges) -> None:
        self.result, self.path = result, result.section.source
        self.alignment, self.old, self.new = result.alignment, result.alignment.old, result.alignment.new
        self.pinned = changes.old.get(self.path) or FileText()
        self.lookout, self.absence = Lookout(result, changes), Absence(result, changes)

    def signs(self) -> Iterator[Sign]:
        for hunk, edits in zip(self.result.hunks, self.result.section.hunk_edits, strict=True):
            for edit in edits:
                yield self._proven(edit, hunk) if edit in hunk.taken else self._read(edit, fits=not hunk.failure)

    def _proven(self, edit: LineEdit, hunk: HunkResult) -> Sign:
        wanted, removed = self._net(edit)
        text, path = hunk.text or self.new, hunk.path or self.path
        line = self.alignment.between(edit.start, edit.end)[1].start if text is self.new else 0
        found = []
        for key in wanted:
            # A line that was wrapped or spaced anew has no exact place, and is put with the one before.
            places = text.places(key)
            line = places[min(bisect_left(places, line), len(places) - 1)] if places else line
            found.append(Sighting(key, Place(path, line + 1)))
        size = len(wanted or removed)
        return Sign(
            Evidence(tuple(found)),
            size,
            seen=size - self._never_left(wanted),
            incidental=self._only_comments(wanted, removed),
        )

    def _read(self, edit: LineEdit, fits: bool) -> Sign:
        wanted, removed = self._net(edit)
        places = self.lookout.seek(wanted, edit, elsewhere=not fits and self.alignment.has_lost(edit.start, edit.end))
        found = tuple(Sighting(key, place) for key, place in zip(wanted, places, strict=True) if place)
        missing = tuple(key for key, place in zip(wanted, places, strict=True) if not place)
        kept = (index for index in map(self.alignment.kept, removed) if index is not None)
        surviving = tuple(map(self.lookout.sighting, kept))

        news = self.lookout.news(edit) if missing or not wanted else {}
        same_words = (
            bool(missing and news) and len(surviving) < max(len(removed), 1) and self.lookout.has_same_words(edit)
        )
        alike = [line for key in missing if news and (line := self.lookout.variant(key, edit, news, same_words))]
        only_removes = not (wanted or surviving) and self.absence.was_removed(edit, removed, news)
        return Sign(
            Evidence(found, missing, surviving, tuple(dict.fromkeys(alike))),
            len(wanted or removed),
            seen=len(removed)
            if only_removes
            else len(found) - self._never_left(line.text for line in found) + len(alike) * same_words,
            resembled=0 if same_words else len(alike),
            untouched=2 * len(surviving) >= len(removed) and any(self._should_be_gone(line.text) for line in surviving),
            undone=bool(wanted) and not (found or alike) and self._is_undone(edit, wanted, removed),
            vanished=not (fits or surviving) and self.absence.has_vanished(edit),
            incidental=self._only_comments(wanted, removed) or not (self.result.section.before or self.result.text),
        )

    def _net(self, edit: LineEdit) -> tuple[list[bytes], list[int]]:
        """The keys that the edit really adds, and the lines that it really removes."""
        added = Counter(filter(has_substance, map(bytes.strip, edit.added)))
        keys = self.old.keys[edit.start : edit.end]
        removed = [index for index, key in enumerate(keys, edit.start) if has_substance(key) and key not in added]
        return list((added - Counter(keys)).elements()), removed

    def _never_left(self, keys: Iterable[bytes]) -> int:
        """How many of these lines only an earlier patch had taken away."""
        return sum(self.old.count(key) < self.pinned.count(key) >= self.new.count(key) for key in keys)

    def _is_undone(self, edit: LineEdit, wanted: Iterable[bytes], removed: list[int]) -> bool:
        gap, filling = self.alignment.between(edit.start, edit.end)
        as_it_was = not removed and len(gap) == len(filling) == edit.end - edit.start
        return as_it_was or all(self.new.count(key) > self.old.count(key) for key in wanted)

    def _should_be_gone(self, key: bytes) -> bool:
        """Code that the patch does away with, and does not just move."""
        is_code = not is_comment(key, self.path) and key not in SCAFFOLDING
        return is_code and self.new.count(key) > (self.result.section.after or FileText()).count(key)

    def _only_comments(self, wanted: Iterable[bytes], removed: Iterable[int]) -> bool:
        return all(is_comment(key, self.path) for key in (*wanted, *(self.old.keys[index] for index in removed)))


ENOUGH = 0.5
LIKENESS = 0.75


class Weighing(Struct, frozen=True):
    signs: tuple[Sign, ...]

    @property
    def evidence(self) -> Evidence:
        parts = [sign.evidence for sign in self.signs]
        return Evidence(
            found=tuple(line for part in parts for line in part.found),
            missing=tuple(line for part in parts for line in part.missing),
            surviving=tuple(line for part in parts for line in part.surviving),
            alike=tuple(line for part in parts for line in part.alike),
        )

    @property
    def untouched(self) -> bool:
        return any(sign.untouched for sign in self._essential)

    @property
    def undone(self) -> bool:
        return any(sign.undone for sign in self._essential)

    @property
    def mostly_there(self) -> bool:
        seen = sum(sign.seen for sign in self._essential)
        resembled = sum(sign.resembled for sign in self._essential)
        # Likenesses only add to what is really there.
        return seen + min(resembled * LIKENESS, seen) > ENOUGH * sum(sign.size for sign in self._essential)

    @property
    def code_vanished(self) -> bool:
        dealt_with = all(sign.vanished or sign.seen >= ENOUGH * sign.size for sign in self._essential)
        return dealt_with and any(sign.vanished for sign in self._essential)

    @property
    def _essential(self) -> Sequence[Sign]:
        return [sign for sign in self.signs if not sign.incidental] or self.signs


def weigh(merge: Merge, changes: TreeChanges) -> Weighing:
    return Weighing(tuple(sign for result in merge.files for sign in SignReader(result, changes).signs()))
