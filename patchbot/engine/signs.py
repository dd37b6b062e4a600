"""What the new release shows of each edit of a patch, short of proof."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from msgspec import Struct
from rapidfuzz.distance import Indel
from rapidfuzz.process import extractOne

from patchbot.engine.align import likeness
from patchbot.engine.drift import Drift
from patchbot.engine.fate import FileFate
from patchbot.engine.syntax import is_comment, is_disabled
from patchbot.engine.text import DISTINCTIVE, Edit, has_substance
from patchbot.report import Evidence, Place, Sighting

WORD_OR_SIGN = re.compile(rb"[a-z0-9\x80-\xff]+|\S")
SCAFFOLDING = (b"#endif", b"#else", b"else", b"} else {")
RESEMBLES = 0.75
CLEARLY_MORE = 0.05
MOST = 0.7
NEARBY = 10
MAX_SURROUNDINGS = 600
MAX_SEARCHED = 10**6
"""Lines times hunks, beyond which no code is said to have vanished from a file that is still there."""
MAX_COMPARED = 50
MAX_SOUGHT_ELSEWHERE = 5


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
    """For one file. Each line that upstream added can stand for one of the patch's."""

    def __init__(self, fate: FileFate, drift: Drift) -> None:
        self.fate, self.drift, self.path = fate, drift, fate.section.source
        self.alignment, self.old, self.new = fate.alignment, fate.alignment.old, fate.alignment.new
        self._claimed: set[int] = set()
        self._vocabularies: dict[tuple[range, range], tuple[Counter[bytes], Counter[bytes]]] = {}

    def signs(self) -> Iterator[Sign]:
        for hunk, edits in zip(self.fate.hunks, self.fate.section.hunk_edits, strict=True):
            for edit in edits:
                yield self._proven(edit) if edit in hunk.taken else self._read(edit, fits=not hunk.failure)

    def _proven(self, edit: Edit) -> Sign:
        wanted, removed = self._net(edit)
        _, near = self._surroundings(edit)
        # A proven line may have been wrapped or spaced anew, and then has no exact place.
        roughly = Place(self.fate.path or self.path, self.alignment.between(edit.start, edit.end)[1].start + 1)
        found = tuple(Sighting(key, self._claim(key, edit, near, elsewhere=not near) or roughly) for key in wanted)
        size = len(wanted or removed)
        return Sign(Evidence(found), size, seen=size, incidental=self._only_comments(wanted, removed))

    def _read(self, edit: Edit, fits: bool) -> Sign:
        wanted, removed = self._net(edit)
        was, now = self._surroundings(edit)
        found, missing = self._seek(
            wanted, edit, now, elsewhere=not fits and self.alignment.has_lost(edit.start, edit.end)
        )
        kept = [index for index in removed if self.alignment.kept(index) is not None]
        same_words = bool(missing) and (not removed or kept != removed) and self._same_words(edit, was, now)
        news = self._unclaimed(now) if missing or not wanted else {}
        alike = [line for key in missing if (line := self._variant(key, edit, news, same_words))]
        seen = len(found) + len(alike) * same_words
        gap, filling = self.alignment.between(edit.start, edit.end)
        if (
            self.fate.text
            and not (wanted or kept)
            and len(filling) <= len(gap) - len(removed)
            and self._went(removed, news)
        ):
            seen = len(removed)
        as_it_was = not removed and len(gap) == len(filling) == edit.end - edit.start
        surviving = tuple(self._sighting(index) for index in map(self.alignment.kept, kept) if index is not None)
        return Sign(
            Evidence(tuple(found), tuple(missing), surviving, tuple(dict.fromkeys(alike))),
            len(wanted or removed),
            seen,
            resembled=0 if same_words else len(alike),
            untouched=2 * len(kept) >= len(removed) and any(self._is_code(self.old.keys[index]) for index in kept),
            undone=bool(wanted) and not (seen or alike) and (as_it_was or self._all_astray(wanted)),
            vanished=not (fits or kept) and self._vanished(edit),
            incidental=self._only_comments(wanted, removed) or not (self.fate.section.before or self.fate.text),
        )

    def _net(self, edit: Edit) -> tuple[list[bytes], list[int]]:
        """The keys that the edit really adds, and the lines that it really removes."""
        added = Counter(filter(has_substance, map(bytes.strip, edit.added)))
        keys = self.old.keys
        removed = [
            index for index in range(edit.start, edit.end) if has_substance(keys[index]) and keys[index] not in added
        ]
        return list((added - Counter(keys[edit.start : edit.end])).elements()), removed

    def _surroundings(self, edit: Edit) -> tuple[range, range]:
        was, now = self.alignment.between(max(edit.start - NEARBY, 0), min(edit.end + NEARBY, len(self.old)))
        if max(len(was), len(now)) <= MAX_SURROUNDINGS:
            return was, now
        # Where all is rewritten, take the same part of each side.
        part = (edit.start - was.start) / max(len(was), 1)
        old_first, new_first = (int(part * max(len(side) - MAX_SURROUNDINGS, 0)) for side in (was, now))
        return was[old_first:][: MAX_SURROUNDINGS + edit.end - edit.start], now[new_first:][
            : MAX_SURROUNDINGS + len(edit.added)
        ]

    def _seek(
        self, wanted: Iterable[bytes], edit: Edit, near: range, elsewhere: bool
    ) -> tuple[list[Sighting], list[bytes]]:
        found, missing = [], []
        # Lines go to another file together, so a few misses there end the search.
        misses = 0 if elsewhere else MAX_SOUGHT_ELSEWHERE
        for key in wanted:
            if place := self._claim(key, edit, near, elsewhere=misses < MAX_SOUGHT_ELSEWHERE):
                found.append(Sighting(key, place))
            else:
                missing.append(key)
                misses += self._is_novel(key)
        return found, missing

    def _claim(self, key: bytes, edit: Edit, near: range, elsewhere: bool) -> Place | None:
        everywhere = self.new.places(key)
        nearby = everywhere[bisect_left(everywhere, near.start) : bisect_left(everywhere, near.stop)]
        unclaimed = filter(self._is_unclaimed, nearby + everywhere if self._is_novel(key) else nearby)
        index = next((index for index in unclaimed if self._could_be_ours(index, edit)), None)
        if index is None:
            return self.drift.arrival(key, self.path) if elsewhere and self._is_novel(key) else None
        self._claimed.add(index)
        return self._sighting(index).place

    def _could_be_ours(self, index: int, edit: Edit) -> bool:
        """Not if it is in another of the old functions, or commented out."""
        scope = self.new.scope_at(index)
        if (
            scope
            and scope not in (self.old.scope_at(edit.start - 1), self.old.scope_at(edit.start))
            and self.old.has_scope(scope)
        ):
            return False
        return (
            is_comment(self.new.keys[index], self.path)
            or not is_disabled(self.new, index, self.path)
            or b"/*" in b"".join(edit.added)
        )

    def _all_astray(self, wanted: Iterable[bytes]) -> bool:
        return all(self.new.count(key) > self.old.count(key) for key in wanted)

    def _variant(self, key: bytes, edit: Edit, news: Mapping[int, bytes], same_words: bool) -> Sighting | None:
        """Upstream's form of an added line. One that is as like a removed line is only the old code, edited."""
        index = _most_like(key, news, 0 if same_words else RESEMBLES)
        if (
            index is None
            or is_comment(self.new.keys[index], self.path) != is_comment(key, self.path)
            or not self._could_be_ours(index, edit)
        ):
            return None
        line, margin = self.new.keys[index], 0 if same_words else CLEARLY_MORE
        removed = self.old.keys[edit.start : edit.end][:MAX_COMPARED]
        return (
            self._sighting(index)
            if all(likeness(line, key) > likeness(line, old) + margin for old in removed)
            else None
        )

    def _same_words(self, edit: Edit, was: range, now: range) -> bool:
        """Whether the words that the edit brings have come, and those that it takes away have gone."""
        before, after = _words(self.old.lines[edit.start : edit.end]), _words(edit.added)
        if (was, now) not in self._vocabularies:
            self._vocabularies[was, now] = (
                _words(self.old.lines[was.start : was.stop]),
                _words(self.new.lines[now.start : now.stop]),
            )
        old, new = self._vocabularies[was, now]
        brought, taken = after - before, before - after
        came, went = _covered(brought, new, old), _covered(taken, old, new)
        needed = 1 if (brought + taken).total() <= NEARBY else MOST
        return came >= needed * brought.total() and came + went >= needed * (brought + taken).total() > 0

    def _went(self, lines: Iterable[int], news: Mapping[int, bytes]) -> bool:
        """Whether old lines are gone, rather than moved or edited."""
        keys = [self.old.keys[index] for index in lines][:MAX_COMPARED]
        if any(self.new.count(key) >= self.old.count(key) for key in keys):
            return False
        edited = any(_most_like(key, news, RESEMBLES) is not None for key in keys)
        return not edited and not self._any_arrived(keys)

    def _vanished(self, edit: Edit) -> bool:
        start, end = edit.start, edit.end
        if self._was_absorbed:
            return False
        own = [key for key in self.old.keys[start:end] if len(key) >= DISTINCTIVE][:MAX_COMPARED]
        context = [
            key for key in self.old.keys[max(start - 3, 0) : start] + self.old.keys[end : end + 3] if has_substance(key)
        ]
        if not (own or context) or sum(not self.new.count(key) for key in context) < MOST * len(context):
            return False
        if len(self.new) * len(self.fate.hunks) > MAX_SEARCHED:
            return False
        everything = dict(enumerate(self.new.keys))
        telling = own or [key for key in context if len(key) >= DISTINCTIVE]
        return (
            bool(telling)
            and all(_most_like(key, everything, RESEMBLES) is None for key in telling)
            and not self._any_arrived(telling)
        )

    @cached_property
    def _was_absorbed(self) -> bool:
        return self.fate.text is None and self.drift.absorbed(self.path, self.old)

    def _any_arrived(self, keys: list[bytes]) -> bool:
        longest = sorted((key for key in keys if len(key) >= DISTINCTIVE), key=len)[-MAX_SOUGHT_ELSEWHERE:]
        return any(self.drift.arrival(key, self.path) for key in longest)

    def _is_unclaimed(self, index: int) -> bool:
        return index not in self._claimed and not self.alignment.is_inherited(index)

    def _unclaimed(self, near: range) -> dict[int, bytes]:
        return {index: self.new.keys[index] for index in near if self._is_unclaimed(index)}

    def _is_novel(self, key: bytes) -> bool:
        return len(key) >= DISTINCTIVE and not self.old.count(key)

    def _is_code(self, key: bytes) -> bool:
        return not is_comment(key, self.path) and key not in SCAFFOLDING

    def _only_comments(self, wanted: Iterable[bytes], removed: Iterable[int]) -> bool:
        return all(is_comment(key, self.path) for key in (*wanted, *(self.old.keys[index] for index in removed)))

    def _sighting(self, index: int) -> Sighting:
        return Sighting(self.new.keys[index], Place(self.fate.path or self.path, index + 1))


def _most_like(key: bytes, among: Mapping[int, bytes], enough: float) -> int | None:
    found = extractOne(key, among, scorer=Indel.normalized_similarity, score_cutoff=enough)
    return found[2] if found else None


def _words(lines: Iterable[bytes]) -> Counter[bytes]:
    return Counter(WORD_OR_SIGN.findall(b" ".join(lines).lower()))


def _covered(words: Counter[bytes], more: Counter[bytes], fewer: Counter[bytes]) -> int:
    """How many of the words the one side has beyond the other."""
    return sum(min(count, max(more[word] - fewer[word], 0)) for word, count in words.items())
