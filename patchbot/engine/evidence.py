"""Weighs how much of a patch the new release has. This advises; only `presence` and `commits` prove."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

from msgspec import Struct
from rapidfuzz.distance import Indel
from rapidfuzz.process import extractOne

from patchbot.engine.drift import Drift
from patchbot.engine.fate import FileFate, Merge
from patchbot.engine.syntax import is_comment
from patchbot.engine.text import DISTINCTIVE, Edit, has_substance
from patchbot.report import Evidence, Place, Sighting

WORD = re.compile(rb"[A-Za-z0-9\x80-\xff]+")
RESEMBLES = 0.75
MOST_WORDS = 0.7
NEARBY = 10
ENOUGH = 0.5


class Sign(Struct, frozen=True):
    """What the new release shows of one edit."""

    evidence: Evidence
    size: int
    """In lines of substance: those that it adds or, if there are none, removes."""
    seen: float
    """How many of them upstream has dealt with. A likeness counts for less than the line itself."""
    untouched: bool
    """The code that it replaces is still as it was."""
    undone: bool
    """It only adds code, its place is as it was, and none of that code is anywhere."""
    vanished: bool
    """The code that it concerns is nowhere to be found."""
    incidental: bool
    """It only comments, or adds a file that upstream lacks, such as a test."""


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
        return seen > 0 and seen >= ENOUGH * sum(sign.size for sign in self._essential)

    @property
    def code_vanished(self) -> bool:
        return any(sign.vanished for sign in self.signs) and all(
            sign.vanished or sign.seen >= ENOUGH * sign.size for sign in self._essential
        )

    @property
    def _essential(self) -> Sequence[Sign]:
        return [sign for sign in self.signs if not sign.incidental] or self.signs


def weigh(merge: Merge, drift: Drift) -> Weighing:
    scales = ((_Scale(fate, drift), fate.section.edits) for fate in merge.files)
    return Weighing(tuple(scale.sign(edit) for scale, edits in scales for edit in edits))


class _Scale:
    """For the edits of one file. Each line that upstream added can stand for one of theirs."""

    def __init__(self, fate: FileFate, drift: Drift) -> None:
        self.fate, self.drift = fate, drift
        self.old, self.new = fate.alignment.old, fate.alignment.new
        self.claimed: set[int] = set()

    def sign(self, edit: Edit) -> Sign:
        path, alignment = self.fate.section.source, self.fate.alignment
        was, now = alignment.between(max(edit.start - NEARBY, 0), min(edit.end + NEARBY, len(self.old)))
        added = Counter(filter(has_substance, map(bytes.strip, edit.added)))
        removed = [
            i for i in range(edit.start, edit.end) if has_substance(self.old.keys[i]) and self.old.keys[i] not in added
        ]
        wanted = list((added - Counter(self.old.keys[edit.start : edit.end])).elements())
        places = [self._claim(key, now) for key in wanted]
        missing = [key for key, place in zip(wanted, places, strict=True) if not place]
        kept = [index for index in removed if index in alignment.lines]
        same_words = len(kept) < max(len(removed), 1) and self._same_words(edit, was, now)
        alike = [line for key in missing if (line := self._likeness(key, now, 0 if same_words else RESEMBLES))]
        evidence = Evidence(
            found=tuple(Sighting(key, place) for key, place in zip(wanted, places, strict=True) if place),
            missing=tuple(missing),
            surviving=tuple(self._sighting(alignment.lines[index]) for index in kept),
            alike=tuple(dict.fromkeys(alike)),
        )
        vanished = not kept and self._vanished(edit, now)
        if wanted:
            seen = len(evidence.found) + len(alike) * RESEMBLES
        else:
            seen = len(removed) - len(kept) if same_words or vanished else 0
        lines = [*wanted, *(self.old.keys[index] for index in removed)]
        return Sign(
            evidence,
            len(wanted or removed),
            seen,
            untouched=kept == removed and any(self._is_code(index) for index in kept),
            undone=bool(wanted) and not (removed or seen) and self._still_adjacent(edit),
            vanished=vanished,
            incidental=all(is_comment(key, path) for key in lines) or not (self.fate.section.before or self.fate.text),
        )

    @cached_property
    def _inherited(self) -> set[int]:
        return set(self.fate.alignment.lines.values())

    def _still_adjacent(self, edit: Edit) -> bool:
        was, now = self.fate.alignment.between(edit.start, edit.end)
        return len(was) == len(now) == edit.end - edit.start

    def _is_code(self, index: int) -> bool:
        key = self.old.keys[index]
        return not is_comment(key, self.fate.section.source) and key not in (b"#endif", b"#else", b"else", b"} else {")

    def _claim(self, key: bytes, near: range) -> Place | None:
        places = [i for i in self.new.positions.get(key, ()) if i not in self._inherited and i not in self.claimed]
        novel = len(key) >= DISTINCTIVE and not self.old.count(key)
        index = next((i for i in places if i in near), places[0] if places and novel else None)
        if index is None:
            return self.drift.arrival(key, self.fate.section.source) if novel else None
        self.claimed.add(index)
        return self._sighting(index).place

    def _likeness(self, key: bytes, near: range, enough: float) -> Sighting | None:
        news = {i: self.new.keys[i] for i in near if i not in self._inherited and i not in self.claimed}
        found = extractOne(key, news, scorer=Indel.normalized_similarity, score_cutoff=enough)
        return self._sighting(found[2]) if found else None

    def _same_words(self, edit: Edit, was: range, now: range) -> bool:
        """Whether the words that the edit brings have come, and those that it takes away have gone."""
        before, after = _words(self.old.lines[edit.start : edit.end]), _words(edit.added)
        old, new = _words(self.old.lines[was.start : was.stop]), _words(self.new.lines[now.start : now.stop])
        brought, taken = after - before, before - after
        came, went = brought & (new - old), taken & (old - new)
        return (
            bool(came or (went and not brought))
            and (came + went).total() >= MOST_WORDS * (brought + taken).total()
            and came.total() >= MOST_WORDS * brought.total()
        )

    def _vanished(self, edit: Edit, near: range) -> bool:
        around = (
            self.old.keys[edit.start : edit.end]
            if edit.start < edit.end
            else self.old.keys[max(edit.start - 2, 0) : edit.end + 2]
        )
        keys = [key for key in around if len(key) >= DISTINCTIVE][:NEARBY]
        path = self.fate.section.source
        return bool(keys) and not any(
            self.new.count(key) >= self.old.count(key)
            or self._likeness(key, near, RESEMBLES - 0.15)
            or self.drift.arrival(key, path)
            for key in keys
        )

    def _sighting(self, index: int) -> Sighting:
        return Sighting(self.new.keys[index], Place(self.fate.path or "", index + 1))


def _words(lines: Iterable[bytes]) -> Counter[bytes]:
    return Counter(WORD.findall(b" ".join(lines).lower()))
