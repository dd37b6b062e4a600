"""Merges a patch that conflicts a second time, with guesses where the first merge stopped."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

from msgspec.structs import replace

from patchbot.engine.doubts import doubts_about
from patchbot.engine.lines.linediff import edits_between
from patchbot.engine.lines.text import LineEdit
from patchbot.engine.placing.checks import (
    CHECKS,
    Check,
    added_by_upstream_too,
    neighbour_is_control_flow,
    neighbour_leaves_a_statement_open,
    neighbour_shares_a_name,
)
from patchbot.engine.placing.merge import checked, merge_patch
from patchbot.engine.placing.placement import Placement, placements
from patchbot.engine.results import FileResult, HunkResult, by_path
from patchbot.engine.status import Case
from patchbot.engine.suggesting.guesses import NO_PLACE, Guesses, NoGuessError
from patchbot.engine.suggesting.insertions import opens_a_definition
from patchbot.engine.tree_changes import TreeChanges
from patchbot.engine.writing.rewrite import new_content
from patchbot.errors import BadPatchError
from patchbot.reasons import Finding, Reason, Why
from patchbot.report import Status, Suggestion

CAUTIONS = {Why.NEIGHBOUR_CONTROLS, Why.NEIGHBOUR_SHARES, Why.OPEN_STATEMENT}


def suggestion_for(case: Case, status: Status) -> Suggestion | None:
    if not (status is Status.CONFLICT or (status is Status.SUPERSEDED and _may_be_news(case))):
        return None
    if case.on_base.problem or not case.fails or case.origin or any(blocker for _, blocker in case.failures):
        return None
    failures = [failure for file in case.merge.files for failure in file.failures]
    if not {*map(_why, failures)} <= NO_PLACE | CAUTIONS | {Why.NAME_REMOVED}:
        return None
    hows: list[Reason] = [Why.DESPITE.of(failure) for failure in failures if _why(failure) in CAUTIONS]
    try:
        merge = merge_patch(case.on_base.sections, case.stack, case.changes, partial(_guessed, hows=hows))
        if merge.failed or merge.taken:
            return None
        content = new_content(case.on_base, merge, case.measured, case.series, merged=True)
    except (NoGuessError, BadPatchError):
        return None
    if taken := sum(bool(hunk.taken) for hunk in merge.hunks):
        hows.append(Why.PARTLY_TAKEN.of(taken))
    return Suggestion(Why.ALL_OF.of(tuple(dict.fromkeys(hows))), content or case.on_base.patch.content)


def _may_be_news(case: Case) -> bool:
    """Upstream seems to have the patch, so lines beside upstream's would repeat them, unless they define a sibling."""
    edits = (
        edit
        for file in case.merge.files
        for hunk, edits in zip(file.hunks, file.section.hunk_edits, strict=False)
        for edit in edits
        if hunk.failure and edit.start == edit.end
    )
    return not any(hunk.taken for hunk in case.merge.hunks) and all(opens_a_definition(edit.added) for edit in edits)


def _guessed(file: FileResult, changes: TreeChanges, hows: list[Reason]) -> FileResult:
    if not (file.section.before and file.section.after and file.text):
        return checked(file, changes)
    guesses = Guesses(file, changes)
    file = checked(guesses.result(), changes, _checks(guesses))
    hows += guesses.hows
    if file.failures or any(_collide(hunks) for hunks in by_path(file.hunks).values()):
        raise NoGuessError
    doubts = doubts_about(edit for _, edit in placements(file, changes) if edit.beyond_git)
    if any(_why(doubt.reason) is Why.DOUBT_NUMBER for doubt in doubts):
        raise NoGuessError
    return replace(file, hunks=tuple(map(_without_unchanged_lines, file.hunks)))


def _checks(guesses: Guesses) -> list[Check]:
    """Those of a carried patch, less the caution about a changed neighbour."""

    def splits_a_statement(edit: Placement) -> Reason | None:
        is_safe = not edit.placed.growth or edit.placed in guesses.by_words
        return None if is_safe else neighbour_leaves_a_statement_open(edit)

    def is_upstreams_too(edit: Placement) -> Reason | None:
        """Merged lines are bound to look like upstream's, so ask about the author's."""
        return added_by_upstream_too(replace(edit, written=guesses.by_words.get(edit.placed, edit.written)))

    instead: dict[Check, Check] = {
        neighbour_leaves_a_statement_open: splits_a_statement,
        added_by_upstream_too: is_upstreams_too,
    }
    waived = (neighbour_is_control_flow, neighbour_shares_a_name)
    return [instead.get(check, check) for check in CHECKS if check not in waived]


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


def _why(reason: Reason) -> Reason:
    return reason.why if isinstance(reason, Finding) else reason
