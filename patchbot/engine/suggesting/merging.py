"""Merges a patch that conflicts a second time, with guesses where the first merge stopped."""

import re
from collections.abc import Collection, Sequence
from functools import cached_property, partial
from itertools import pairwise

from msgspec.structs import replace

from patchbot import lazy
from patchbot.engine.doubts import Surroundings, our_number
from patchbot.engine.language import KEYWORDS, Kind, language_of, words_in
from patchbot.engine.lines.align import Alignment
from patchbot.engine.lines.definitions import defined_by
from patchbot.engine.lines.linediff import edits_between
from patchbot.engine.lines.syntax import MAX_LINE
from patchbot.engine.lines.text import CONTEXT, LineEdit
from patchbot.engine.placing.checks import (
    CHECKS,
    Check,
    added_by_upstream_too,
    defined_twice,
    neighbour_is_control_flow,
    neighbour_leaves_a_statement_open,
    neighbour_shares_a_name,
    no_longer_parses,
    objection,
    under_a_new_condition,
)
from patchbot.engine.placing.merge import checked, effect, merge_patch
from patchbot.engine.placing.names import Names, is_undeclared
from patchbot.engine.placing.placement import Placement, placements
from patchbot.engine.placing.stacking import Footprints
from patchbot.engine.results import FileResult, HunkResult, Merge, by_path
from patchbot.engine.status import Case
from patchbot.engine.suggesting.guesses import NO_PLACE, Guess, Guesses, NoGuessError
from patchbot.engine.suggesting.moves import new_home
from patchbot.reasons import Reason, Why

OTHERWISE = lazy.regex(rb"(?:else|elif|elsif|catch|except|finally)\b")


class SecondMerge:
    def __init__(self, case: Case) -> None:
        self.hows: list[Reason] = []
        self.placed: list[Placement] = []
        self._case, self._stack = case, case.stack
        self._added = {line.strip() for _, line in case.on_base.added}
        self._authors: dict[LineEdit, LineEdit] = {}
        """From each edit that has upstream's words in it to what the patch itself brings."""

    def merge(self) -> Merge:
        """Raises NoGuessError unless every hunk has a place."""
        files, guessed_in = [], set[str | None]()
        for first in self._case.merge.files:
            is_stale = not guessed_in.isdisjoint([first.path, *by_path(first.hunks)])
            file = merge_patch([first.section], self._stack, self._case.changes).files[0] if is_stale else first
            file = self._guessed(file)
            self.placed += (edit for _, edit in placements(file, self._case.changes) if file.text)
            if file is not first:
                file = replace(file, hunks=tuple(map(_without_unchanged_lines, file.hunks)))
            files.append(file)
            self._stack = self._stack.with_files(written := effect(file))
            guessed_in.update(written if file is not first else ())
        if any(map(_removes_a_needed_declaration, self.placed)):
            raise NoGuessError
        return Merge(tuple(files), self._stack)

    def _guessed(self, file: FileResult) -> FileResult:
        section, changes = file.section, self._case.changes
        if file.failure:
            raise NoGuessError
        if not (section.before and section.after):
            return file
        in_place, hunks, matches = self._guesses(file, file.alignment), [], []
        for hunk, match in zip(file.hunks, filter(None, section.matches), strict=True):
            guessed, guesses = self._hunk(file, hunk, match.edits, in_place)
            hunks.append(replace(guessed, edits=tuple(one.placed for one in guesses)))
            # The checks read an edit's lines from the section, so that gets the guessed ones too.
            matches.append(match._replace(edits=tuple(one.written for one in guesses)))
        self.hows += in_place.hows
        if tuple(hunks) == file.hunks:
            return file
        passed = {edit for hunk in file.hunks for edit in hunk.edits}
        file = replace(file, section=replace(section, matches=tuple(matches)), hunks=tuple(hunks))
        file = checked(file, changes, [partial(self._objection, passed)])
        if file.failures or any(map(_collide, by_path(file.hunks).values())) or self._takes_a_used_number(file):
            raise NoGuessError
        return file

    def _guesses(self, file: FileResult, alignment: Alignment) -> Guesses:
        section, old = file.section, alignment.old
        lines = (line for edit in section.edits for line in (*old.lines[edit.start : edit.end], *edit.added))
        return Guesses(alignment, Names(section.source, alignment, lines, self._case.changes), self._added)

    def _hunk(
        self, file: FileResult, hunk: HunkResult, edits: Sequence[LineEdit], in_place: Guesses
    ) -> tuple[HunkResult, list[Guess]]:
        left = [edit for edit in edits if edit not in hunk.taken]
        if not hunk.failure:
            fitting = [Guess(*pair) for pair in zip(left, hunk.edits, strict=True)]
            return hunk, self._kept_up(fitting, in_place, renames=False)
        if in_place.depth(hunk.taken):  # Each side ends a block of its own there.
            hunk, left = replace(hunk, taken=()), list(edits)
        known = len(in_place.hows)
        try:
            if not file.text:
                raise NoGuessError
            guesses = self._kept_up(in_place.of_hunk(edits, hunk.taken), in_place)
            return HunkResult(file.path, file.text, taken=hunk.taken, how=Why.SAME_LINES), guesses
        except NoGuessError:
            del in_place.hows[known:]
            if Footprints(file.section, self._case.skipped.unsettled).under(left):
                raise  # Its code has neither moved nor gone: a pending patch is to bring it.
            if home := new_home(left, file, self._stack, self._case.changes):
                path, there = home[0], self._guesses(file, home[1])
                guesses = self._kept_up(there.of_hunk(left, ()), there)
                self.hows += Why.MOVED if path == file.path else Why.MOVED_TO.of(path), *there.hows
                return HunkResult(path, there.new, taken=hunk.taken, how=Why.SAME_LINES), guesses
            if not _is_removed_text(left, file):
                raise
            self.hows.append(Why.TEXT_LEFT_OUT.of(file.section.source))
            return HunkResult(file.path, file.text, taken=hunk.taken), []

    def _kept_up(self, guesses: Sequence[Guess], place: Guesses, renames: bool = True) -> list[Guess]:
        def kept_up(edit: LineEdit, written: LineEdit) -> LineEdit:
            added = place.upkeep.renamed(edit.added, written) if renames else edit.added
            if (called := place.upkeep.with_arguments(added)) is None:
                raise NoGuessError
            return edit._replace(added=called)

        kept = []
        for was, now, authors in guesses:
            placed = kept_up(now, was)
            written = was._replace(added=placed.added) if was.added == now.added else kept_up(was, was)
            kept.append(Guess(written, placed, authors))
        self._authors |= {one.placed: one.authors for one in kept if one.authors}
        return kept

    def _objection(self, passed: Collection[LineEdit], edit: Placement) -> Reason | None:
        """An edit that passed in the first merge can only be at fault together with the guessed ones."""
        return objection(edit, (defined_twice, no_longer_parses) if edit.placed in passed else self._checks)

    @cached_property
    def _checks(self) -> list[Check]:
        """Those of a carried patch, less the caution about a changed neighbour."""

        def splits_a_statement(edit: Placement) -> Reason | None:
            was, now = (
                text.code(text.below(one.end)) for text, one in ((edit.old, edit.written), (edit.new, edit.placed))
            )
            if OTHERWISE.match(now) and not OTHERWISE.match(was) and edit.placed.growth < 0:
                return Why.OPEN_STATEMENT
            is_safe = not edit.placed.growth or edit.placed in self._authors
            return None if is_safe else neighbour_leaves_a_statement_open(edit)

        def is_upstreams_too(edit: Placement) -> Reason | None:
            """Merged lines are bound to look like upstream's, so ask about the author's."""
            return added_by_upstream_too(replace(edit, written=self._authors.get(edit.placed, edit.written)))

        def is_more_than_a_default(edit: Placement) -> Reason | None:
            """`#ifndef NAME` around the definition of NAME only lets a build set it."""
            guards = {b"#ifndef " + (defined_by(code) or b"") for code in edit.code if code.startswith(b"#define ")}
            is_own = edit.new_condition is not None and edit.new.code(edit.new_condition) in guards
            return None if is_own else under_a_new_condition(edit)

        instead: dict[Check, Check] = {
            under_a_new_condition: is_more_than_a_default,
            neighbour_leaves_a_statement_open: splits_a_statement,
            added_by_upstream_too: is_upstreams_too,
        }
        waived = (neighbour_is_control_flow, neighbour_shares_a_name)
        return [instead.get(check, check) for check in CHECKS if check not in waived]

    def _takes_a_used_number(self, file: FileResult) -> bool:
        """Any two calls may pass 0 or 1."""
        edits = (edit for _, edit in placements(file, self._case.changes) if edit.beyond_git and edit.placed.growth > 0)
        return any(
            not re.search(rb"[( ][01]\)", doubt.text)
            for edit in edits
            if edit.placed not in self._authors
            for doubt in our_number(Surroundings(edit))
        )


def _removes_a_needed_declaration(edit: Placement) -> bool:
    """The patch did away with a name, which upstream has since used again."""
    file, (start, end, _) = edit.file, edit.placed
    if edit.is_undisturbed or not file.language.is_code:
        return False
    old, new = file.alignment.old, file.alignment.new

    def is_needed(name: bytes, line: int) -> bool:
        is_undeclared_now = is_undeclared(file.merged, name, file.path, new.scope_at(line))
        return is_undeclared_now and not is_undeclared(file.ours, name, file.path, old.scope_at(edit.written.start))

    return any(
        name in file.alignment.gained_content and edit.new.declares(line, name) and is_needed(name, line)
        for line in range(start, end)
        for name in words_in([new.keys[line][:MAX_LINE]]) - KEYWORDS
    )


def _is_removed_text(edits: Sequence[LineEdit], file: FileResult) -> bool:
    """Whether they edit only prose or comments, and most words of the passage are gone from its place."""
    language, comments = language_of(file.section.source), file.comments_in(edits)
    if language.kind is not Kind.PROSE and (comments is None or not all(map(language.is_remark, comments))):
        return False
    old, new, start, end = file.alignment.old, file.alignment.new, edits[0].start, edits[-1].end
    was, now = file.alignment.between(start, end)
    passage = words_in(old.lines[start:end] or old.lines[max(start - CONTEXT, was.start) : start])
    return not file.text or 3 * len(passage & words_in(new.lines[now.start : now.stop])) < len(passage)


def _collide(hunks: Sequence[HunkResult]) -> bool:
    edits = (edit for hunk in hunks for edit in hunk.edits)
    return any(other.start < one.end or other.start == one.start for one, other in pairwise(edits))


def _without_unchanged_lines(hunk: HunkResult) -> HunkResult:
    if hunk.how not in NO_PLACE or not hunk.text:
        return hunk
    edits = (
        LineEdit(edit.start + part.start, edit.start + part.end, part.added)
        for edit in hunk.edits
        for part in edits_between(hunk.text.lines[edit.start : edit.end], edit.added)
    )
    return replace(hunk, edits=tuple(edits))
