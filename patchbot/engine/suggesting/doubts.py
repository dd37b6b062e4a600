"""Upstream's changes that a person should compare with a suggestion: those of a carried patch, and four more."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from msgspec.structs import replace

from patchbot import lazy
from patchbot.engine.doubts import MAX_DOUBTS, Surroundings, doubts_about
from patchbot.engine.language import KEYWORDS, NAME, words_in
from patchbot.engine.lines.definitions import defined_by
from patchbot.engine.lines.text import DISTINCTIVE
from patchbot.engine.placing.placement import Placement
from patchbot.engine.suggesting.insertions import ASSIGNED
from patchbot.reasons import Finding, Reason, Why
from patchbot.report import Doubt

WITH_MEMBERS = lazy.regex(rb"\b[A-Za-z_]\w*(?:(?:\.|->)\w+)*")
"""So that `p` counts for less once it is `c->p`."""


def doubts_about_guesses(edits: Sequence[Placement], hows: Sequence[Reason]) -> tuple[Doubt, ...]:
    renames = (how for how in hows if isinstance(how, Finding) and how.why is Why.NEW_NAME)
    explained = {Why.DOUBT_NAME.of(how.facts[1]) for how in renames}
    changed = [Surroundings(edit) for edit in edits if edit.file.language.is_code or edit.beyond_git]
    finders = (new_line_removed, new_line_passed_over, same_new_name, stale_name)
    own = (doubt for find in finders for near in changed for doubt in islice(find(near), 1))
    by_place: dict[object, Doubt] = {}
    for doubt in chain(own, doubts_about(_without_merged_lines(edits))):
        if doubt.reason not in explained:
            by_place.setdefault(doubt.place, doubt)
    return tuple(by_place.values())[:MAX_DOUBTS]


def new_line_removed(near: Surroundings) -> Iterator[Doubt]:
    """Such as a new `case` in a `switch` that the patch replaces."""
    (start, end, _), placed = near.edit.written, near.edit.placed
    known = words_in([*near.old.lines[start:end], *placed.added]) | KEYWORDS
    for line in near.changed(True, range(placed.start, placed.end)):
        if near.alignment.reverse.counterpart(line.line) is None and any(
            map(NAME.match, words_in([line.code]) - known)
        ):
            yield near.doubt(Why.DOUBT_LINE_LOST, line)


def new_line_passed_over(near: Surroundings) -> Iterator[Doubt]:
    """The patch changes each line of a list, which has a new one now."""
    written, placed = near.edit.written, near.edit.placed
    following = next((edit for edit in near.file.edits if edit > placed), None)
    if following and written.start < written.end and following.start < following.end:
        between = range(placed.end, following.start)
        if not any(map(near.alignment.is_inherited, between)):
            yield from (near.doubt(Why.DOUBT_LINE_PASSED, line) for line in near.changed(True, between))


def same_new_name(near: Surroundings) -> Iterator[Doubt]:
    """The patch defines or sets a name that was new to the file, and upstream has done something else with it."""
    names = {name for code in near.edit.code for name in (defined_by(code), *ASSIGNED.findall(code)) if name}
    for name in sorted(names):
        if len(name) >= DISTINCTIVE and name in near.file.ours.content and name not in near.old.content:
            lines = (line for line in near.added_with(name) if not near.file.ours.count(line.key))
            yield from (near.doubt(Why.DOUBT_SAME_NAME.of(name), line) for line in lines)


def stale_name(near: Surroundings) -> Iterator[Doubt]:
    """The patch adds a use of a name, as a guard does, and upstream took that name out of the line that it is for."""

    def uses(codes: Iterable[bytes]) -> Counter[bytes]:
        code = b" ".join(codes)
        return Counter(name for name in NAME.findall(code) + WITH_MEMBERS.findall(code) if name not in KEYWORDS)

    edit = near.edit
    written, placed = range(*edit.written[:2]), range(*edit.placed[:2])
    was, now = near.alignment.between(written.start, written.stop)
    if edit.beyond_git and near.language.is_code:
        lost = uses(map(edit.old.code, was)) - uses(map(edit.new.code, now))
        added = uses(edit.code) - uses(map(edit.new.code, placed))
        for name in sorted(lost & added & uses(map(edit.old.code, written))):
            yield from (near.doubt(Why.DOUBT_STALE.of(name), line) for line in near.changed(True, placed or now))


def _without_merged_lines(edits: Sequence[Placement]) -> Iterator[Placement]:
    """What upstream did to the edits' own lines is shown by the suggestion itself."""
    merged: dict[str, set[bytes]] = defaultdict(set)
    for edit in (edit for edit in edits if edit.beyond_git):
        old, new, (written, placed) = edit.file.alignment.old, edit.file.alignment.new, (edit.written, edit.placed)
        merged[edit.file.path].update(old.keys[written.start : written.end], new.keys[placed.start : placed.end])
    # One copy for all of a file's edits, since it caches what they ask about.
    files = {id(edit.file): edit.file for edit in edits if merged[edit.file.path]}
    copies = {key: replace(file, taken_lines=file.taken_lines | merged[file.path]) for key, file in files.items()}
    return (replace(edit, file=copies[id(edit.file)]) if id(edit.file) in copies else edit for edit in edits)
