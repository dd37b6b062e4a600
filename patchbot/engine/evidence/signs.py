"""What the new release shows of each edit of a patch, short of proof."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec import Struct

from patchbot.engine.evidence.absence import Absence
from patchbot.engine.evidence.sightings import Lookout
from patchbot.engine.lines.syntax import is_comment
from patchbot.engine.lines.text import Edit, Text, has_substance
from patchbot.engine.merging.drift import Drift
from patchbot.engine.merging.fate import FileFate, HunkFate
from patchbot.report import Evidence, Place, Sighting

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

    def __init__(self, fate: FileFate, drift: Drift) -> None:
        self.fate, self.path = fate, fate.section.source
        self.alignment, self.old, self.new = fate.alignment, fate.alignment.old, fate.alignment.new
        self.pinned = drift.old.get(self.path) or Text()
        self.lookout, self.absence = Lookout(fate, drift), Absence(fate, drift)

    def signs(self) -> Iterator[Sign]:
        for hunk, edits in zip(self.fate.hunks, self.fate.section.hunk_edits, strict=True):
            for edit in edits:
                yield self._proven(edit, hunk) if edit in hunk.taken else self._read(edit, fits=not hunk.failure)

    def _proven(self, edit: Edit, hunk: HunkFate) -> Sign:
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

    def _read(self, edit: Edit, fits: bool) -> Sign:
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
            incidental=self._only_comments(wanted, removed) or not (self.fate.section.before or self.fate.text),
        )

    def _net(self, edit: Edit) -> tuple[list[bytes], list[int]]:
        """The keys that the edit really adds, and the lines that it really removes."""
        added = Counter(filter(has_substance, map(bytes.strip, edit.added)))
        keys = self.old.keys[edit.start : edit.end]
        removed = [index for index, key in enumerate(keys, edit.start) if has_substance(key) and key not in added]
        return list((added - Counter(keys)).elements()), removed

    def _never_left(self, keys: Iterable[bytes]) -> int:
        """How many of these lines only an earlier patch had taken away."""
        return sum(self.old.count(key) < self.pinned.count(key) >= self.new.count(key) for key in keys)

    def _is_undone(self, edit: Edit, wanted: Iterable[bytes], removed: list[int]) -> bool:
        gap, filling = self.alignment.between(edit.start, edit.end)
        as_it_was = not removed and len(gap) == len(filling) == edit.end - edit.start
        return as_it_was or all(self.new.count(key) > self.old.count(key) for key in wanted)

    def _should_be_gone(self, key: bytes) -> bool:
        """Code that the patch does away with, and does not just move."""
        is_code = not is_comment(key, self.path) and key not in SCAFFOLDING
        return is_code and self.new.count(key) > (self.fate.section.after or Text()).count(key)

    def _only_comments(self, wanted: Iterable[bytes], removed: Iterable[int]) -> bool:
        return all(is_comment(key, self.path) for key in (*wanted, *(self.old.keys[index] for index in removed)))
