"""Weighs how much of a patch the new release has, line by line. This advises; only `presence` and `commits` prove."""

from collections import Counter
from collections.abc import Iterator

from msgspec import Struct
from rapidfuzz.distance import Indel
from rapidfuzz.process import extractOne

from patchbot.engine.align import Alignment
from patchbot.engine.drift import Drift
from patchbot.engine.fate import FileFate, Merge
from patchbot.engine.text import DISTINCTIVE, Edit, Text, has_substance
from patchbot.report import Evidence, Place, Sighting

RESEMBLES = 0.75
NEARBY = 10


class Weighing(Struct, frozen=True):
    evidence: Evidence
    resembled: int
    """How many of the missing lines have a close likeness among upstream's new ones."""
    untouched: bool
    """Some code that the patch replaces is still as it was."""


def weigh(merge: Merge, drift: Drift) -> Weighing:
    found: list[Sighting] = []
    missing: list[bytes] = []
    surviving: list[Sighting] = []
    resembled, untouched = 0, False
    for fate in merge.files:
        old, new = fate.section.before or Text(), fate.text or Text()
        alignment = Alignment(old, new)
        gained = _Gained(alignment, fate, drift)
        for edit in fate.section.edits:
            removed = Counter(old.keys[edit.start : edit.end])
            added = Counter(line.strip() for line in edit.added)
            absent = []
            for key in filter(has_substance, (added - removed).elements()):
                if place := gained.claim(key, edit):
                    found.append(Sighting(key, place))
                else:
                    absent.append(key)
            missing += absent
            resembled += sum(gained.resembles(key, edit) for key in absent)
            gone = [i for i in range(edit.start, edit.end) if has_substance(old.keys[i]) and old.keys[i] not in added]
            kept = [index for index in gone if index in alignment.lines]
            surviving += [Sighting(old.keys[i], Place(fate.path or "", alignment.lines[i] + 1)) for i in kept]
            untouched |= bool(gone) and kept == gone
    return Weighing(Evidence(tuple(found), tuple(missing), tuple(surviving)), resembled, untouched)


class _Gained:
    """The lines that upstream added to a file. Each can stand for one of the patch's."""

    def __init__(self, alignment: Alignment, fate: FileFate, drift: Drift) -> None:
        self.alignment, self.fate, self.drift = alignment, fate, drift
        self.unclaimed = set(range(len(alignment.new))) - set(alignment.lines.values())

    def claim(self, key: bytes, edit: Edit) -> Place | None:
        old, new = self.alignment.old, self.alignment.new
        near = self._near(edit)
        places = [index for index in new.positions.get(key, ()) if index in self.unclaimed]
        novel = len(key) >= DISTINCTIVE and not old.count(key)
        index = next((i for i in places if i in near), places[0] if places and novel else None)
        if index is not None:
            self.unclaimed.remove(index)
            return Place(self.fate.path or "", index + 1)
        return next(self._elsewhere(key), None) if novel else None

    def resembles(self, key: bytes, edit: Edit) -> bool:
        nearby = [self.alignment.new.keys[index] for index in self._near(edit) if index in self.unclaimed]
        return extractOne(key, nearby, scorer=Indel.normalized_similarity, score_cutoff=RESEMBLES) is not None

    def _near(self, edit: Edit) -> range:
        length = len(self.alignment.old)
        return self.alignment.between(max(edit.start - NEARBY, 0), min(edit.end + NEARBY, length))[1]

    def _elsewhere(self, key: bytes) -> Iterator[Place]:
        texts = {path: self.drift.new.get(path) for path in self.drift.relatives(self.fate.section.source)}
        holders = {path: text for path, text in texts.items() if text and key in text.content and text.count(key)}
        for path, was in self.drift.predecessors(holders).items():
            if not (was and was.count(key)):
                yield Place(path, holders[path].positions[key][0] + 1)


def advises_drop(weighing: Weighing) -> bool:
    evidence = weighing.evidence
    total = len(evidence.found) + len(evidence.missing)
    return bool(evidence.found) and not weighing.untouched and len(evidence.found) + weighing.resembled / 2 >= total / 2
