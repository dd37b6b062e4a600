"""Weighs how much of a patch upstream has. This advises; only `proof` and `commits` prove."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from patchbot.engine.language import FOR_A_TOOL
from patchbot.engine.lines.align import RESEMBLES
from patchbot.engine.lines.text import CONTEXT, DISTINCTIVE, FileText, LineEdit, has_substance
from patchbot.engine.presence.gains import MAX_COMPARED, Gains
from patchbot.engine.presence.layout import is_only_layout, relaid_lines
from patchbot.engine.presence.phrases import lines_with_its_words
from patchbot.engine.results import FileResult, HunkResult, Merge
from patchbot.engine.tree_changes import TreeChanges
from patchbot.report import Evidence, Place, Sighting

SCAFFOLDING = (b"#endif", b"#else", b"else", b"} else {")


class EditEvidence(Struct, frozen=True):
    evidence: Evidence
    size: int
    """In lines of substance: those that it adds or, if there are none, removes."""
    seen: int = 0
    resembled: int = 0
    untouched: bool = False
    """The code that it replaces is still as it was."""
    incidental: bool = False
    """It only comments, or adds a file that upstream lacks, such as a test."""
    removed: Sequence[bytes] = ()
    """By its whole hunk."""


class Weighing:
    """How much of a patch the new release has."""

    def __init__(self, merge: Merge, changes: TreeChanges) -> None:
        is_layout = is_only_layout(merge.working)
        self._edits = edits = [edit for file in merge.working for edit in _weigh_file(file, changes, is_layout)]
        parts = [edit.evidence for edit in edits]
        self.evidence = Evidence(
            found=tuple(line for part in parts for line in part.found),
            missing=tuple(line for part in parts for line in part.missing),
            surviving=tuple(line for part in parts for line in part.surviving),
            alike=tuple(line for part in parts for line in part.alike),
        )
        essential = [edit for edit in edits if not edit.incidental] or edits
        self.untouched = any(edit.untouched for edit in essential)
        self.seen = sum(edit.seen for edit in essential)
        self.resembled = sum(edit.resembled for edit in essential)
        self.size = sum(edit.size for edit in essential)
        # A likeness may as well be another change, so it only adds to what is really there.
        self.mostly_there = 2 * (self.seen + min(self.resembled * RESEMBLES, self.seen)) > self.size

    def has_what_replaces(self, keys: set[bytes]) -> bool:
        parts = [edit.evidence for edit in self._edits if not keys.isdisjoint(edit.removed)]
        return sum(len(part.found) - len(part.missing) for part in parts) > 0


def _weigh_file(file: FileResult, changes: TreeChanges, is_layout: bool) -> Iterator[EditEvidence]:
    source, path = file.section.source, file.path or file.section.source
    gains, pinned, ours = Gains(file.alignment, source), changes.old.get(source) or FileText(), file.section.after
    old, new, language = gains.old, gains.new, gains.language

    def sightings(indexes: Iterable[int | None]) -> tuple[Sighting, ...]:
        return tuple(Sighting(new.keys[index], Place(path, index + 1)) for index in indexes if index is not None)

    def should_be_gone(key: bytes) -> bool:
        is_code = not language.is_comment(key) and key not in SCAFFOLDING
        return is_code and new.count(key) > (ours.count(key) if ours else 0)

    for hunk, edits in zip(file.hunks, file.section.hunk_edits, strict=True):
        replaced = [key for edit in edits for key in old.keys[edit.start : edit.end]]
        for edit in edits:
            wanted, added = gains.wanted(edit), set(map(bytes.strip, edit.added))
            removed = [
                i for i in range(edit.start, edit.end) if has_substance(old.keys[i]) and old.keys[i] not in added
            ]
            size, rewritten = len(wanted or removed), []
            relaid = relaid_lines(edit, file.alignment, language)
            if edit in hunk.taken:
                size -= 0 if is_layout else (relaid & Counter(wanted)).total()
                evidence, seen, resembled = Evidence(tuple(_proven_lines(wanted, edit, hunk, file))), size, 0
            else:
                places = [
                    None if index is None or gains.belongs_elsewhere(index, edit) else Place(path, index + 1)
                    for index in gains.seek(wanted, edit)
                ]
                if hunk.failure and file.alignment.has_lost(edit.start, edit.end):
                    places = _with_arrivals(wanted, places, edit, file, changes)
                if not (is_layout and all(places)):
                    wanted, places = _without_found(relaid, wanted, places)
                size = len(wanted or removed)
                found = tuple(Sighting(key, place) for key, place in zip(wanted, places, strict=True) if place)
                missing = tuple(key for key, place in zip(wanted, places, strict=True) if not place)
                variants = gains.variants(missing, edit)
                variants = {index: variants[index] for index in variants if not gains.belongs_elsewhere(index, edit)}
                is_telling = any(variants.values()) or gains.are_telling([line.text for line in found], missing)
                seen = len(found) + sum(variants.values()) - gains.orphans(edit, missing) if is_telling else 0
                resembled, alike = len(variants) - sum(variants.values()), list(variants)
                if seen < size and (rewritten := lines_with_its_words(edit, file.alignment, language)):
                    seen, resembled, alike = size, 0, rewritten
                evidence = Evidence(found, missing, sightings(map(file.alignment.kept, removed)), sightings(alike))
            # A line that only an earlier patch had taken away is not upstream's doing.
            seen -= sum(
                old.count(key) < pinned.count(key) >= new.count(key) for key in wanted if key not in evidence.missing
            )
            left = [line.text for line in evidence.surviving]
            keys = (*wanted, *(old.keys[index] for index in removed))
            only_comments = all(language.is_comment(key) and not FOR_A_TOOL.match(key) for key in keys)
            untouched = not rewritten and 2 * len(left) >= len(removed) and any(map(should_be_gone, left))
            incidental = only_comments or not (file.section.before or file.text)
            yield EditEvidence(evidence, size, seen, resembled, untouched, incidental, replaced)


def _without_found(
    relaid: Counter[bytes], wanted: Sequence[bytes], places: Sequence[Place | None]
) -> tuple[list[bytes], list[Place | None]]:
    """Old code in a new layout is no evidence. Where upstream lacks it, it still counts: the layout may be the fix."""
    left, kept = relaid.copy(), []
    for key, place in zip(wanted, places, strict=True):
        if place and left[key]:
            left[key] -= 1
        else:
            kept.append((key, place))
    return [key for key, _ in kept], [place for _, place in kept]


def _proven_lines(wanted: Sequence[bytes], edit: LineEdit, hunk: HunkResult, file: FileResult) -> Iterator[Sighting]:
    text = hunk.text or FileText()
    line = file.alignment.between(edit.start, edit.end)[1].start if text is file.alignment.new else 0
    for key in wanted:
        # A line that was wrapped or spaced anew has no exact place, and is put with the one before.
        line = next((place for place in text.places(key) if place >= line), line)
        yield Sighting(key, Place(hunk.path or file.section.source, line + 1))


def _with_arrivals(
    wanted: Sequence[bytes], places: Sequence[Place | None], edit: LineEdit, file: FileResult, changes: TreeChanges
) -> list[Place | None]:
    """Adds the lines that another file has gained, if the code around the edit went there too."""
    old, source = file.alignment.old, file.section.source
    around = old.keys[max(edit.start - CONTEXT, 0) : edit.end + CONTEXT][:MAX_COMPARED]
    telling = {key for key in around if len(key) >= DISTINCTIVE}
    paths = sorted(
        {
            place.file
            for key in sorted(telling, key=lambda key: (-len(key), key))[:CONTEXT]
            if (place := changes.arrival(key, source))
        }
    )
    texts = ((path, changes.new.get(path) or FileText()) for path in paths)
    homes = [(path, text) for path, text in texts if sum(map(text.has_line, telling)) > 1]

    def arrival(key: bytes) -> Place | None:
        is_novel = len(key) >= DISTINCTIVE and not old.count(key)
        return next(
            (Place(path, text.places(key)[0] + 1) for path, text in homes if is_novel and text.count(key)), None
        )

    return [place or arrival(key) for key, place in zip(wanted, places, strict=True)]
