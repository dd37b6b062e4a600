"""Sees that upstream cut out the same code as a patch, though the comments or lines around it differ."""

from typing import NamedTuple

from patchbot.engine.language import KEYWORDS, Language, language_of, words_in
from patchbot.engine.lines.align import Alignment
from patchbot.engine.lines.text import FileText, LineEdit, has_substance
from patchbot.engine.presence.removal import Removal, moved_out
from patchbot.engine.presence.setting import is_retouched
from patchbot.engine.results import FileResult, Merge
from patchbot.engine.tree_changes import TreeChanges


class Cuts(NamedTuple):
    lines: int
    """Of code, which both sides have removed."""
    is_exact: bool
    """The code that is left around them reads the same."""


def shared_cuts(merge: Merge, changes: TreeChanges) -> Cuts | None:
    """Only if every edit that is not proven is such a cut."""
    found = []
    for file in (file for file in merge.working if not file.taken):
        if not (cuts := _only_cuts(file) and _cuts_in(file, changes)):
            return None
        found.append(cuts)
    return Cuts(sum(cuts.lines for cuts in found), all(cuts.is_exact for cuts in found)) if found else None


def _only_cuts(file: FileResult) -> bool:
    """To comment code out is to remove it."""
    if file.acts or file.failure or not file.text:
        return False
    language = language_of(file.section.source)
    old = file.alignment.old.syntax(language)

    def is_cut(edit: LineEdit) -> bool:
        added = FileText(b"".join(edit.added) + b"next\n").syntax(language)
        lines = [index for index, line in enumerate(edit.added) if line.strip()]
        # Any other comment in place of the code may be one that some tool reads.
        if lines and not words_in(file.alignment.old.keys[edit.start : edit.end]) <= words_in(edit.added):
            return False
        is_closed = not (added.inside(len(edit.added)) or old.inside(edit.start) or old.inside(edit.end))
        return is_closed and all(map(added.is_remark, lines)) and bool(old.names(range(edit.start, edit.end)))

    return all(edit.start < edit.end and is_cut(edit) for edit in file.left)


def _cuts_in(file: FileResult, changes: TreeChanges) -> Cuts | None:
    source, old, new, left = file.section.source, file.alignment.old, file.alignment.new, file.left
    language, pinned = language_of(source), changes.old.get(source) or FileText()
    syntax, cuts = old.syntax(language), [edit._replace(added=()) for edit in left]
    keys = [old.keys[line] for cut in cuts for line in range(cut.start, cut.end) if has_substance(syntax.code(line))]
    if not all(new.count(key) < pinned.count(key) for key in keys):
        return None
    edits = [edit._replace(added=()) if edit in left else edit for edit in file.section.edits]
    ours = old.edited(edits)
    since, seams = Alignment(ours, new), {cut: cut.start + sum(e.growth for e in edits if e < cut) for cut in cuts}
    if not all(_is_closed(seams[cut], old.keys[cut.start : cut.end], since, language) for cut in cuts):
        return None
    removals = (Removal(cut, old, ours, language) for cut in cuts)
    lives_on = any(removal.is_still_in(new) or removal.went_to(ours, new) for removal in removals)
    if lives_on or moved_out(cuts, old, ours, source, file.path, changes):
        return None
    return Cuts(len(keys), all(_reads_the_same(seam, since, language) for seam in seams.values()))


def _is_closed(seam: int, cut: list[bytes], since: Alignment, language: Language) -> bool:
    """Upstream has only retouched the lines on either side. With a new name, they might do what the cut did."""
    our = since.old.syntax(language)
    was, now = since.between(max(our.above(seam), 0), min(our.below(seam) + 1, len(since.old)))
    olds = [since.old.keys[line] for line in _telling(since.old, was, language)]
    news = [since.new.keys[line] for line in _telling(since.new, now, language)]
    known = words_in(map(bytes.lower, olds))
    gained = {word for word in words_in(news) - KEYWORDS if word.lower() not in known}
    is_plain = all(map(bytes.isdigit, gained)) and gained.isdisjoint(words_in(cut))
    return is_plain and len(olds) == len(news) and all(map(is_retouched, olds, news))


def _reads_the_same(seam: int, since: Alignment, language: Language) -> bool:
    """But for remarks, out to the landmarks beyond the code on either side."""
    syntax = since.old.syntax(language)
    above = since.landmark_above(max(syntax.above(seam), 0) + 1, since.anchors)
    below = since.landmark_below(syntax.below(seam), since.anchors)

    def read(text: FileText, first: int, last: int) -> list[bytes]:
        lines = _telling(text, range(max(first, 0), min(last + 1, len(text))), language)
        return [(text.lines if language.minds_indentation else text.keys)[line] for line in lines]

    return language.wraps_freely and read(since.old, above[0], below[0]) == read(since.new, above[1], below[1])


def _telling(text: FileText, lines: range, language: Language) -> list[int]:
    return [line for line in lines if text.keys[line] and not text.syntax(language).is_remark(line)]
