"""Looks for the lines that a patch adds among those that upstream added: as they are, or in a like form."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping

from patchbot.engine.evidence.absence import MAX_COMPARED, MAX_SOUGHT_ELSEWHERE, MOST
from patchbot.engine.lines.align import RESEMBLES, likeness, most_like
from patchbot.engine.lines.syntax import is_comment, is_disabled
from patchbot.engine.lines.text import DISTINCTIVE, Edit
from patchbot.engine.merging.drift import Drift
from patchbot.engine.merging.fate import FileFate
from patchbot.report import Place, Sighting

WORD_OR_SIGN = re.compile(rb"[a-z0-9\x80-\xff]+|\S")
CLEARLY_MORE = 0.05
NEARBY = 10
FEW_WORDS = 10
MAX_SURROUNDINGS = 600


class Lookout:
    """For one file. Each line that upstream added can stand for one of the patch's."""

    def __init__(self, fate: FileFate, drift: Drift) -> None:
        self.drift, self.path, self.new_path = drift, fate.section.source, fate.path or fate.section.source
        self.alignment, self.old, self.new = fate.alignment, fate.alignment.old, fate.alignment.new
        self._claimed: set[int] = set()

    def sighting(self, index: int) -> Sighting:
        return Sighting(self.new.keys[index], Place(self.new_path, index + 1))

    def seek(self, wanted: Iterable[bytes], edit: Edit, elsewhere: bool) -> list[Place | None]:
        """With `elsewhere`, also in other files. Lines go there together, so a few misses end that search."""
        places = []
        _, near = self._surroundings(edit)
        misses = 0 if elsewhere else MAX_SOUGHT_ELSEWHERE
        for key in wanted:
            is_novel = len(key) >= DISTINCTIVE and not self.old.count(key)
            place = self._claim(key, edit, near, anywhere=is_novel)
            if place is None and is_novel and misses < MAX_SOUGHT_ELSEWHERE:
                place = self.drift.arrival(key, self.path)
                misses += place is None
            places.append(place)
        return places

    def news(self, edit: Edit) -> dict[int, bytes]:
        """Upstream's new lines near the edit that nothing has claimed."""
        return {index: self.new.keys[index] for index in self._surroundings(edit)[1] if self._is_unclaimed(index)}

    def variant(self, key: bytes, edit: Edit, news: Mapping[int, bytes], same_words: bool) -> Sighting | None:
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

    def has_same_words(self, edit: Edit) -> bool:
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

    def _surroundings(self, edit: Edit) -> tuple[range, range]:
        was, now = self.alignment.between(max(edit.start - NEARBY, 0), min(edit.end + NEARBY, len(self.old)))
        # Where much is rewritten, take the same part of each side.
        part = (edit.start - was.start) / max(len(was), 1)
        length = MAX_SURROUNDINGS + max(edit.end - edit.start, len(edit.added))
        old_first, new_first = (int(part * max(len(side) - length, 0)) for side in (was, now))
        return was[old_first : old_first + length], now[new_first : new_first + length]

    def _claim(self, key: bytes, edit: Edit, near: range, anywhere: bool) -> Place | None:
        places = self.new.places(key)
        nearby = places[bisect_left(places, near.start) : bisect_left(places, near.stop)]
        for index in nearby + places if anywhere else nearby:
            if self._is_unclaimed(index) and self._could_be_ours(index, edit):
                self._claimed.add(index)
                return Place(self.new_path, index + 1)
        return None

    def _is_unclaimed(self, index: int) -> bool:
        return index not in self._claimed and not self.alignment.is_inherited(index)

    def _could_be_ours(self, index: int, edit: Edit) -> bool:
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
