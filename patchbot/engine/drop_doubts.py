"""Upstream has all of a patch, and a change of its own that may defeat it.

Keeping the patch would not help, since nothing is left for it to do. So it is dropped with a doubt. Each function in
`DOUBTS` is one way in which such a change shows.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from itertools import islice

from patchbot import lazy
from patchbot.engine.doubts import (
    IN_FUNCTION,
    IN_SCRIPT,
    MAX_NAMES,
    ChangedLine,
    Surroundings,
    first_few,
    gist,
    name_in_the_same_function,
)
from patchbot.engine.language import CONDITION, KEYWORDS, Kind, is_test, language_of, words_in
from patchbot.engine.lines.align import Alignment
from patchbot.engine.lines.syntax import MAX_LINE
from patchbot.engine.lines.text import LineEdit, has_substance
from patchbot.engine.patching.bases import BaseApplication
from patchbot.engine.placing.placement import MergedFile, Placement
from patchbot.engine.presence.owners import first_line
from patchbot.engine.results import FileResult
from patchbot.engine.tree_changes import TreeChanges
from patchbot.reasons import Why
from patchbot.report import Doubt

BESIDE = 10
"""How many lines away a change is still close."""
LOOP = lazy.regex(rb"(?:for|foreach|while|until|loop)\b")
NUMBERED_ROW = lazy.regex(rb"[{(\[] ?\d")
CONSTANT = lazy.regex(rb"\b(?:\d\w+|[A-Z][A-Z\d_]+)\b")
STEM = lazy.regex(rb"(?=([a-z]{5}))")


class Taken(Surroundings):
    """An edit that upstream has. Here the old file is the patched one, so what has changed is upstream's alone."""

    def __init__(self, edit: Placement, removed: Sequence[bytes]) -> None:
        super().__init__(edit)
        self.removed = removed

    @cached_property
    def close(self) -> list[ChangedLine]:
        return [line for line in self.within(BESIDE) if line.is_added]

    def within(self, reach: int) -> list[ChangedLine]:
        """The changes up to so many lines away, nearest first. In a program, only those in the same function."""
        sides = (self.old, self.edit.written), (self.new, self.edit.placed)
        gists = [gist(text.keys[max(start - 2 * reach, 0) : end + 2 * reach]) for text, (start, end, _) in sides]
        lines = []
        for is_added, (text, (start, end, _)) in zip((False, True), sides, strict=True):
            scope = text.scope_at(start - (start == end))
            for line in self.changed(is_added, range(max(start - reach, 0), min(end + reach, len(text)))):
                # A line that was only moved or wrapped anew stands on both sides.
                bare = gist([self.bare(line.key)])
                is_change = has_substance(bare) and gists[is_added].count(bare) > gists[not is_added].count(bare)
                if is_change and (text.scope_at(line.line) == scope or not self.language.wraps_freely):
                    lines.append(line)
        return sorted(lines, key=lambda line: abs(line.place - self.at))

    def bare(self, key: bytes) -> bytes:
        return self.language.without_comments(key[:MAX_LINE])


def doubts_about_drop(
    files: Iterable[FileResult], patches: Sequence[BaseApplication], changes: TreeChanges
) -> tuple[Doubt, ...]:
    """What `patches` do themselves is no change of upstream's."""
    edits = (edit for file in files for edit in _taken(file, patches, changes))
    return first_few(doubt for near in edits for find in DOUBTS for doubt in islice(find(near), 1))


def _taken(file: FileResult, patches: Sequence[BaseApplication], changes: TreeChanges) -> Iterator[Taken]:
    section, source, growth = file.section, file.section.source, 0
    if not (section.before and section.after) or is_test(source) or language_of(source).kind is Kind.PROSE:
        return
    here = (patch for patch in patches if section.target in patch.paths)
    own = frozenset(line.strip() for patch in here for _, line in patch.added | patch.removed)
    since = cache(partial(Alignment, section.after))
    for hunk, edits in zip(file.hunks, section.hunk_edits, strict=True):
        path, text = hunk.path or file.path, hunk.text or file.text
        for edit in edits:
            ours = LineEdit(edit.start + growth, edit.end + growth + edit.growth, edit.added)
            growth += edit.growth
            if path and text and not (alignment := since(text)).is_unchanged:
                merged = MergedFile(path, alignment, section.after, (), changes, source, taken_lines=own)
                placement = Placement(merged, ours, _upstreams(ours, alignment))
                yield Taken(placement, section.before.keys[edit.start : edit.end])


def _upstreams(ours: LineEdit, since: Alignment) -> LineEdit:
    """Upstream's copy of our lines. If there are none, or they have moved, the landmark above them tells where."""
    if kept := [place for place in map(since.kept, range(ours.start, ours.end)) if place is not None]:
        return LineEdit(kept[0], kept[-1] + 1, ours.added)
    above, above_now = since.landmark_above(ours.start, since.runs)
    start, end = (min(line + above_now - above, len(since.new)) for line in ours[:2])
    return LineEdit(start, end, ours.added)


def changed_condition(near: Taken) -> Iterator[Doubt]:
    edit = near.edit
    now = list(near.changed(True, edit.new.conditions(*first_line(edit.placed)) if any(edit.code) else ()))
    was = edit.old.conditions(*first_line(edit.written)) if now else []
    for line in now:
        if not (LOOP.match(line.code) or any(gist([near.bare(line.key)]) in gist([near.old.keys[old]]) for old in was)):
            yield near.doubt(Why.DOUBT_OTHER_CONDITION, line)


def condition_for_a_removed_one(near: Taken) -> Iterator[Doubt]:
    """Upstream may have merged the check that we remove into another."""
    is_check = not any(near.edit.code) and any(CONDITION.match(near.bare(key)) for key in near.removed[:MAX_NAMES])
    lines = (line for line in near.close if CONDITION.match(line.code)) if is_check else ()
    return (near.doubt(Why.DOUBT_OTHER_CONDITION, line) for line in lines)


def line_among_ours(near: Taken) -> Iterator[Doubt]:
    """In a list or a block of settings, one entry may shadow or switch off another. Rows that go by number do not."""
    new, (start, end, _) = near.edit.new, near.edit.placed
    is_entry = new.is_open(start) or near.language.kind in (Kind.DATA, Kind.UNKNOWN)
    for line in near.close if any(near.edit.code) else ():
        is_among = start < line.line < end or (is_entry and new.blocks(line.line) == new.blocks(start) != [])
        if is_among and not NUMBERED_ROW.match(line.code) and near.alignment.reverse.counterpart(line.line) is None:
            yield near.doubt(Why.DOUBT_AMONG, line)


def limit_that_is_gone(near: Taken) -> Iterator[Doubt]:
    """We check against a constant that the rest of the function has lost, as when a buffer has shrunk."""
    limits = set(CONSTANT.findall(b"\n".join(filter(CONDITION.match, near.edit.code)))) - KEYWORDS
    lines = near.within(IN_FUNCTION) if any(limit in near.alignment.lost_content for limit in limits) else []
    limits -= words_in(line.code for line in lines if line.is_added)
    for line in lines:
        if shared := limits & words_in([line.code]):
            yield near.doubt(Why.DOUBT_NAME.of(min(shared)), line)


def removal_in_other_words(near: Taken) -> Iterator[Doubt]:
    """A new line has the stem of a word that we remove, as `WARNING_AS_ERROR` has that of `-Werror`."""
    start, end, lines = near.edit.written
    removed, added = (words_in(map(near.bare, side[:MAX_NAMES])) for side in (near.removed, lines))
    if not added < removed:
        return
    left = _stems(b" ".join(map(near.bare, near.old.keys[max(start - IN_SCRIPT, 0) : end + IN_SCRIPT])))
    stems = {stem: word for word in sorted(removed - added - KEYWORDS) for stem in _stems(word) - left}
    for line in near.within(IN_FUNCTION) if stems else ():
        if line.is_added and (shared := _stems(near.bare(line.key)) & stems.keys()):
            yield near.doubt(Why.DOUBT_RETURNED.of(stems[min(shared)]), line)


DOUBTS: Sequence[Callable[[Taken], Iterator[Doubt]]] = (
    changed_condition,
    condition_for_a_removed_one,
    line_among_ours,
    name_in_the_same_function,
    limit_that_is_gone,
    removal_in_other_words,
)


def _stems(text: bytes) -> set[bytes]:
    return set(STEM.findall(text.lower()))
