"""Finds the edits of a patch that a command's rewrite of it lacks.

Both are read as words added and removed. Each of the patch's edits claims its words from the rewrite's, so that no word
vouches for two. Whatever an edit cannot claim is a doubt, and an edit that claims nothing is lost.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from patchbot.engine.doubts import MAX_SHOWN
from patchbot.engine.language import KEYWORDS, Language, language_of, words_in
from patchbot.engine.lines.linediff import edits_between
from patchbot.engine.lines.text import FileText, LineEdit
from patchbot.engine.net import net_merge, one_diff_per_file
from patchbot.engine.patching.apply import Application, AppliedDiff
from patchbot.engine.placing.stacking import Footprints
from patchbot.engine.results import FileResult
from patchbot.engine.status import Case
from patchbot.engine.suggesting.terms import (
    GAPS,
    SPACING,
    Term,
    Terms,
    edits_with_terms,
    file_terms,
    split_words,
    terms_between,
    word_terms,
)
from patchbot.reasons import Reason, Why
from patchbot.report import Doubt, PatchReport, Place

PUNCTUATION = frozenset(b"( ) [ ] { } , ; . : \\".split())
WORDS_SHOWN = 5


class Loss(Struct, frozen=True):
    doubt: Doubt
    is_whole: bool
    """None of the edit is left, and upstream's changes do not account for that."""


class _Change(NamedTuple):
    """One of the rewrite's. Its terms shrink as they are claimed."""

    path: str
    lines: range
    terms: Terms


class _Edit(Struct, dict=True, eq=False):
    """One of the patch's."""

    file: FileResult
    written: LineEdit
    terms: Terms
    may_be_elsewhere: bool = False
    """Its code has moved, or a pending patch is to bring it."""

    @property
    def path(self) -> str:
        section = self.file.section
        return section.target if section.diff.transfer else self.file.path or section.source

    @property
    def language(self) -> Language:
        return language_of(self.path)

    @cached_property
    def place(self) -> tuple[range, range]:
        return self.file.alignment.between(self.written.start, self.written.end)

    @cached_property
    def telling(self) -> Terms:
        """Comments, brackets and spacing count only where the edit has no more."""
        code = _only(self.terms, (term for term in self.terms if term.op in ("+", "-")))
        words = _only(code, (term for term in code if term.word not in PUNCTUATION))
        spacing = _only(self.terms, [SPACING] if self.language.minds_indentation else [])
        return (words or code) + spacing or self.terms

    @cached_property
    def core(self) -> set[Term]:
        """The words that it adds or, without any, removes."""
        return word_terms(self.telling, "+") or word_terms(self.telling, "-") or set(self.telling)

    @cached_property
    def upstreams(self) -> Terms:
        """What upstream did in its place."""
        (was, now), alignment = self.place, self.file.alignment
        return terms_between(alignment.old, was, alignment.new, now, self.language)

    @property
    def is_taken(self) -> bool:
        """Whether upstream made the very same changes to those words, among others."""
        (was, now), old, new = self.place, self.file.alignment.old, self.file.alignment.new
        edited = old.excerpt(was.start, was.stop, [self.written])
        sides = old.lines[was.start : was.stop], edited.lines, new.lines[now.start : now.stop]
        base, ours, theirs = (split_words(b"".join(side), self.language) for side in sides)
        return base != ours and set(edits_between(base, ours)) <= set(edits_between(base, theirs))

    @property
    def is_minor(self) -> bool:
        """Whether it changes only remarks, or spacing that may mean nothing."""
        if self.terms.keys() <= {SPACING, GAPS}:
            return GAPS in self.terms or not self.language.minds_indentation
        lines = (*self.file.alignment.old.lines[self.written.start : self.written.end], *self.written.added)
        only_comments = all(term.op.startswith("#") for term in self.terms)
        return only_comments and all(self.language.is_remark(line.strip()) for line in lines)

    @property
    def is_gone(self) -> bool:
        """Whether upstream has removed the lines that it changes, or both that it goes between."""
        (was, now), (start, end, _), alignment = self.place, self.written, self.file.alignment
        if self.may_be_elsewhere or self.file.text is None:
            return not self.may_be_elsewhere and self.file.section.before is not None
        if 2 * len(now) > len(was) or not (start < end or was.start < start < was.stop):
            return False
        words = words_in(alignment.old.lines[start:end] or alignment.old.lines[start - 1 : start + 1]) - KEYWORDS
        return 2 * len(words & words_in(alignment.new.lines[now.start : now.stop])) < max(len(words), 1)

    @property
    def has_left_its_place(self) -> bool:
        (was, now), alignment = self.place, self.file.alignment
        is_changed = alignment.old.keys[was.start : was.stop] != alignment.new.keys[now.start : now.stop]
        return self.may_be_elsewhere or (is_changed and alignment.has_lost(self.written.start, self.written.end))

    def doubt(self, reason: Reason) -> Doubt:
        line, new = self.place[1].start, self.file.alignment.new
        return Doubt(reason, Place(self.path, line + 1), b"".join(new.keys[line : line + 1])[:MAX_SHOWN])

    def is_beside(self, change: _Change) -> bool:
        now = self.place[1]
        return change.path == self.path and change.lines.start <= now.stop and now.start <= change.lines.stop


def losses(case: Case, report: PatchReport, rewritten: Application) -> list[Loss]:
    """`rewritten` is applied to the case's stack."""
    files = net_merge(case.merge, case.stack, case.changes).files
    edits, changes = list(_edits(files, case, report)), list(_changes(_spelt_alike(rewritten, files)))
    lacks: dict[_Edit, Reason | None] = {}
    for finds in (_all_in_place, _all_anywhere, _some_in_place, _half_anywhere, _other_words_in_place):
        for edit in (edit for edit in edits if edit not in lacks):
            if sources := finds(edit, changes):
                lacks[edit] = _lack(edit, edit.telling & _claim(edit.terms, sources), sources)
    return [
        Loss(edit.doubt(why), edit not in lacks and not (edit.is_minor or edit.is_gone or edit.is_taken))
        for edit in edits
        if (why := lacks.get(edit, Why.DOUBT_LEFT_OUT))
    ]


def _lack(edit: _Edit, missing: Terms, sources: Sequence[_Change]) -> Reason | None:
    if not (any(map(edit.is_beside, sources)) or edit.has_left_its_place):
        return Why.DOUBT_LEFT_OUT
    for op, why in (("+", Why.DOUBT_NOT_ADDED), ("-", Why.DOUBT_NOT_REMOVED)):
        # What upstream has removed already, the rewrite cannot remove.
        if words := [term.word for term in missing if term.op == op and not (op == "-" and edit.upstreams[term])]:
            return why.of(b" ".join(words[:WORDS_SHOWN])[:MAX_SHOWN])
    return Why.DOUBT_LEFT_OUT if SPACING in missing else None


def _all_in_place(edit: _Edit, changes: Sequence[_Change]) -> Sequence[_Change]:
    beside = list(filter(edit.is_beside, changes))
    return beside if edit.telling <= _offered(edit.telling, beside) else ()


def _all_anywhere(edit: _Edit, changes: Sequence[_Change]) -> Sequence[_Change]:
    return next(([change] for change in changes if edit.telling <= change.terms), ())


def _some_in_place(edit: _Edit, changes: Sequence[_Change]) -> Sequence[_Change]:
    beside = list(filter(edit.is_beside, changes))
    return beside if _offered(edit.core, beside) else ()


def _half_anywhere(edit: _Edit, changes: Sequence[_Change]) -> Sequence[_Change]:
    return changes if 2 * len(_offered(edit.core, changes)) >= len(edit.core) else ()


def _other_words_in_place(edit: _Edit, changes: Sequence[_Change]) -> Sequence[_Change]:
    """Names may have changed, but numbers have not, and what the edit replaces must be gone."""
    beside, op = list(filter(edit.is_beside, changes)), min(edit.core).op
    if any(term.word[:1].isdigit() for term in edit.core) or not any(word_terms(+one.terms, op) for one in beside):
        return ()
    replaced = word_terms(edit.telling, "-")
    return beside if replaced <= (_offered(replaced, beside) + edit.upstreams).keys() else ()


def _offered(terms: Iterable[Term], changes: Sequence[_Change]) -> Terms:
    return +Counter({term: sum(change.terms[term] for change in changes) for term in terms})


def _claim(terms: Terms, changes: Sequence[_Change]) -> Terms:
    """Gives those that are left wanting."""
    for change in changes:
        claimed = terms & change.terms
        change.terms.subtract(claimed)
        terms = terms - claimed
    return terms


def _edits(files: Iterable[FileResult], case: Case, report: PatchReport) -> Iterator[_Edit]:
    """Those that upstream has not provably made."""
    moved = [hunk.conflict.old for hunk in report.hunks if hunk.conflict and hunk.conflict.likely_home]
    for file in files:
        section, old = file.section, file.alignment.old
        if (acts := file_terms(section)) and (file.acts or file.failure):
            yield _Edit(file, LineEdit(0, 0, ()), acts)
        footprints = Footprints(section, case.skipped.unsettled)
        # Diffed anew, like the rewrite, since a move can be written in two ways.
        ours = old.edited(file.left) if section.after else old
        for edit, terms in edits_with_terms(old, ours, language_of(section.target)):
            own = b"".join(old.lines[edit.start : edit.end] or old.lines[max(edit.start - 1, 0) : edit.start + 1])
            yield _Edit(file, edit, terms, bool(footprints.under([edit])) or any(own in hunk for hunk in moved))


def _spelt_alike(rewritten: Application, files: Iterable[FileResult]) -> Iterable[AppliedDiff]:
    """A rewrite may spell the patch's copy or rename as a new file, and its binary file as text."""
    sections = one_diff_per_file(rewritten.sections)
    for file in files:
        own, source = file.section.diff, file.path or file.section.source
        is_transferred = own.transfer == "copy" or (own.transfer and not rewritten.after.get(source))
        for index, section in enumerate(sections):
            if own.payload and section.target in (source, file.section.target):
                sections[index] = replace(section, diff=own)
            elif is_transferred and section.target == file.section.target and not section.before:
                sections[index] = replace(section, source=source, before=file.text)
    renamed = {section.source for section in sections if section.source != section.target}
    return (section for section in sections if section.after or section.source not in renamed)


def _changes(sections: Iterable[AppliedDiff]) -> Iterator[_Change]:
    for section in sections:
        before, after = section.before or FileText(), section.after or FileText()
        yield _Change(section.target, range(len(before)), file_terms(section))
        for edit, terms in () if section.diff.payload else edits_with_terms(before, after, language_of(section.target)):
            yield _Change(section.target, range(edit.start, edit.end), terms)


def _only(terms: Terms, wanted: Iterable[Term]) -> Terms:
    return +Counter({term: terms[term] for term in wanted})
