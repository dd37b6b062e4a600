"""Which unsettled patches get a suggestion, and the words for how it was made."""

from collections.abc import Collection, Sequence

from patchbot.engine.language import KEYWORDS, language_of, words_in
from patchbot.engine.results import FileResult
from patchbot.engine.status import Case
from patchbot.engine.suggesting.doubts import doubts_about_guesses
from patchbot.engine.suggesting.guesses import NO_PLACE, NoGuessError
from patchbot.engine.suggesting.insertions import opens_a_definition
from patchbot.engine.suggesting.merging import SecondMerge
from patchbot.engine.writing.rewrite import new_content
from patchbot.errors import BadPatchError
from patchbot.reasons import Finding, Reason, Why
from patchbot.report import Status, Suggestion

CAUTIONS = {Why.NEIGHBOUR_CONTROLS, Why.NEIGHBOUR_SHARES, Why.OPEN_STATEMENT, Why.NEW_CONDITION}


def suggestion_for(case: Case, status: Status, superseded: Collection[str] = ()) -> Suggestion | None:
    """`superseded` names the earlier pending patches that upstream seems to have."""
    if status is Status.BROKEN or case.on_base.problem or not case.fails or case.origin:
        return None
    if status is Status.SUPERSEDED and not _may_be_news(case):
        return None
    blockers = dict.fromkeys(blocker.patch.name for _, blocker in case.failures if blocker)
    if (status is Status.BLOCKED and blockers.keys() - superseded) or _edits_pending_lines(case, superseded):
        return None
    failures = [failure for file in case.merge.files for failure in file.failures]
    if not {*map(_why, failures)} <= NO_PLACE | CAUTIONS | {Why.NAME_REMOVED, Why.FILE_GONE}:
        return None
    second = SecondMerge(case)
    try:
        merge = second.merge()
        if merge.taken:
            return None
        content = new_content(case.on_base, merge, case.measured, case.series, merged=True)
    except (NoGuessError, BadPatchError):
        return None
    hows = [*(Why.DESPITE.of(failure) for failure in failures if _why(failure) in CAUTIONS), *second.hows]
    hows += map(Why.WITHOUT_PENDING.of, blockers)
    if taken := sum(bool(hunk.taken) for hunk in merge.hunks):
        hows.append(Why.PARTLY_TAKEN.of(taken))
    return Suggestion(
        _summary(hows), content or case.on_base.patch.content, doubts=doubts_about_guesses(second.placed, hows)
    )


def _edits_pending_lines(case: Case, superseded: Collection[str]) -> bool:
    """Rather than only lines next to those that an earlier pending patch wrote."""
    pending = [other.added for other in case.skipped.unsettled if other.patch.name not in superseded]
    return any(not added.isdisjoint(case.on_base.removed) for added in pending)


def _may_be_news(case: Case) -> bool:
    """Upstream seems to have the patch, so lines beside upstream's would repeat them, unless they bring a new name."""

    def is_news(added: Sequence[bytes], file: FileResult) -> bool:
        is_comment, new = language_of(file.section.target).is_comment, file.alignment.new
        words = words_in(line for line in added if not is_comment(line.strip())) - KEYWORDS
        return opens_a_definition(added) or any(next(new.lines_with(word), None) is None for word in words)

    return not any(hunk.taken for hunk in case.merge.hunks) and all(
        is_news(edit.added, file)
        for file in case.merge.files
        for hunk, edits in zip(file.hunks, file.section.hunk_edits, strict=False)
        for edit in edits
        if hunk.failure and edit.start == edit.end
    )


def _summary(hows: Sequence[Reason]) -> Reason:
    """Each once, with the lines that they count added up."""

    def summed(how: Reason) -> Reason:
        if not (isinstance(how, Finding) and how.why in (Why.REMOVED_AS_IT_IS, Why.LINES_LEFT_OUT)):
            return how
        counts = (other.facts[0] for other in hows if isinstance(other, Finding) and other.why is how.why)
        return how.why.of(sum(count for count in counts if isinstance(count, int)))

    return Why.ALL_OF.of(tuple(dict.fromkeys(map(summed, hows))))


def _why(reason: Reason) -> Reason:
    return reason.why if isinstance(reason, Finding) else reason
