"""Gives a patch its status. `DECISIONS`, at the end, is the whole rule: the first that answers has decided."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from patchbot.engine.doubts import doubts_about_merge
from patchbot.engine.drop_doubts import doubts_about_drop
from patchbot.engine.language import BOOKKEEPING, Kind, is_test, language_of
from patchbot.engine.lines.text import FileText, has_substance
from patchbot.engine.patching.apply import Application, apply_patch, is_applied
from patchbot.engine.patching.bases import BaseApplication
from patchbot.engine.patching.stack import Stack, same_file
from patchbot.engine.placing.builds import unpatched_builds
from patchbot.engine.placing.merge import merge_patch
from patchbot.engine.placing.stacking import Footprints, is_news, moves_code_out, provider_of, reworks, taken_together
from patchbot.engine.placing.unedited import misplaced_hunk
from patchbot.engine.presence.advice import Weighing
from patchbot.engine.presence.commits import CommitLog, Origin
from patchbot.engine.presence.cuts import Cuts, shared_cuts
from patchbot.engine.presence.proof import Proof
from patchbot.engine.presence.removal import moved_out
from patchbot.engine.results import FileResult, Merge
from patchbot.engine.tree_changes import TreeChanges
from patchbot.engine.writing.rewrite import new_content
from patchbot.errors import BadPatchError
from patchbot.reasons import Finding, Reason, Why
from patchbot.report import Doubt, Evidence, Place, Status
from patchbot.series import Series

MAX_QUOTED = 80


class SkippedPatches(Struct, frozen=True):
    """The earlier patches that the new stack is without."""

    unsettled: list[BaseApplication]
    dropped: list[BaseApplication]
    """At a person's request."""


class Judgement(Struct, frozen=True):
    status: Status
    reason: Reason
    merge: Merge | None = None
    after: Stack | None = None
    """The new stack with the patch on it, where it is carried."""
    refreshed: bytes | None = None
    evidence: Evidence | None = None
    doubts: tuple[Doubt, ...] = ()
    group: Sequence[BaseApplication] = ()
    """The patches that are proven together with this one."""


class Case(Struct, frozen=True, dict=True):
    """One patch on the new stack. Each fact about it is worked out when a decision first asks."""

    on_base: BaseApplication
    stack: Stack
    later: Sequence[BaseApplication]
    group: Sequence[BaseApplication]
    """Where an earlier patch was proven together with this one."""
    skipped: SkippedPatches
    changes: TreeChanges
    log: CommitLog
    series: Series

    @cached_property
    def measured(self) -> Application:
        """GNU patch's own attempt on the new stack."""
        return apply_patch(self.on_base.patch, self.on_base.parsed, self.stack)

    @property
    def attempt(self) -> Application | None:
        """`measured`, where a decision got that far."""
        return vars(self).get("measured")

    @cached_property
    def merge(self) -> Merge:
        sections = self.measured.sections if self.on_base.problem else self.on_base.sections
        return merge_patch(sections, self.stack, self.changes)

    @cached_property
    def weighing(self) -> Weighing:
        return Weighing(self.merge, self.changes)

    @cached_property
    def cuts(self) -> Cuts | None:
        cuts = shared_cuts(self.merge, self.changes) if self.fails else None
        return cuts if cuts and not _misses_a_patch(self) else None

    @cached_property
    def origin(self) -> Origin | None:
        return self.log.origin(self.on_base.parsed.header, self.merge.working)

    @property
    def fails(self) -> bool:
        return self.merge.failed and not self.merge.taken

    @cached_property
    def failures(self) -> list[tuple[Reason, BaseApplication | None]]:
        """Each with the unsettled patch that accounts for it."""
        return [failure for file in self.merge.files if file.failures for failure in _failures(file, self.skipped)]

    @cached_property
    def blocker(self) -> BaseApplication | None:
        """The unsettled patch for want of which this one fails, or whose absence may pass for upstream's doing."""
        if self.fails:
            blockers = [blocker for _, blocker in self.failures]
            return blockers[0] if all(blockers) else None
        return next(filter(None, (_missed_patch(file, self) for file in self.merge.working)), None)

    def on_evidence(self, status: Status, reason: Reason, origin: Origin | None = None) -> Judgement:
        evidence = replace(self.weighing.evidence, commit=origin.commit if origin else None)
        doubts = _doubts_about_drop(self) if status is Status.UPSTREAMED else ()
        return Judgement(status, reason, self.merge, evidence=evidence, doubts=doubts)


def judge(case: Case) -> Judgement:
    return next(filter(None, (decide(case) for decide in DECISIONS)))


def _unreadable(case: Case) -> Judgement | None:
    if case.on_base.applied is None:
        return Judgement(Status.BROKEN, case.on_base.patch.problem or _sentence(case.on_base.problem or ""))
    try:
        _ = case.measured
    except BadPatchError as error:
        return Judgement(Status.BROKEN, _sentence(str(error)))
    return None


def _empty(case: Case) -> Judgement | None:
    """A placeholder, which no release can be said to have."""
    return None if case.on_base.parsed.files else Judgement(Status.CLEAN, Why.EMPTY, after=case.stack)


def _partly_rewritten(case: Case) -> Judgement | None:
    """No one release is its base, so it cannot be merged."""
    base = case.on_base.base
    why = Why.REFRESHED_IN_PLACE if base.is_refreshed else Why.PARTLY_REWRITTEN
    return Judgement(Status.CONFLICT, why.of(*base.hunk, base.version)) if base.hunk else None


def _not_written_for_its_base(case: Case) -> Judgement | None:
    """Passes on a patch that was evidently written for the new release, which can then stand as its base."""
    on_base, measured = case.on_base, case.measured
    if not (on_base.applied and on_base.problem):
        return None
    patch, parsed, version = on_base.patch, on_base.parsed, on_base.base.version
    if measured.is_unmistakable and not is_applied(patch, parsed, measured.before):
        hunk = misplaced_hunk(on_base.applied, measured, case.changes)
        return Judgement(Status.CONFLICT, Why.PARTLY_REWRITTEN.of(*hunk, version)) if hunk else None
    if is_applied(patch, parsed, on_base.applied.before):
        return Judgement(Status.BROKEN, Why.BASE_HAS_IT.of(version))
    if not measured.problem:
        return Judgement(Status.CONFLICT, Why.PLACE_UNCONFIRMED.of(version))
    if blocker := _adds_its_context(on_base, case.skipped.unsettled):
        return Judgement(Status.BLOCKED, Why.BLOCKED.of(blocker.patch.name))
    return Judgement(Status.BROKEN, Why.FITS_NEITHER.of(version, on_base.problem))


def _proven_with_an_earlier_patch(case: Case) -> Judgement | None:
    return _proven_in(case.group, case)


def _proven_by_content(case: Case) -> Judgement | None:
    files = case.merge.working
    is_taken = case.merge.taken or (all(map(_only_bookkeeping_left, files)) and any(map(_changes_code, files)))
    if not is_taken or case.on_base.parsed.binaries_without_data:
        return None
    if _misses_a_patch(case):
        return None
    is_whole = all(file.taken or file.section.is_idle for file in case.merge.files)
    return case.on_evidence(Status.UPSTREAMED, Why.HAS_ITS_LINES if is_whole else Why.HAS_ITS_CODE)


def _proven_by_its_cuts(case: Case) -> Judgement | None:
    if not (case.cuts and case.cuts.is_exact) or case.on_base.parsed.binaries_without_data:
        return None
    return case.on_evidence(Status.UPSTREAMED, Why.HAS_ITS_CUTS)


def _proven_by_history(case: Case) -> Judgement | None:
    files = case.merge.working
    only_tests_left = any(file.taken for file in files) and all(f.taken or is_test(f.section.target) for f in files)
    if not ((case.fails or only_tests_left) and (origin := case.origin) and origin.whole):
        return None
    # Tests and prose that came with a fix say nothing of whether it still holds.
    code = [
        file for file in files if not is_test(path := file.section.target) and language_of(path).kind is not Kind.PROSE
    ]
    has_code = any(map(_changes_code, code))
    if not all(_still_stands(file, has_code, case.changes) for file in (code if has_code else files)):
        return None
    return case.on_evidence(Status.UPSTREAMED, Why.HAS_ITS_COMMIT.of(origin.commit.id), origin)


def _proven_with_later_patches(case: Case) -> Judgement | None:
    return _proven_in(taken_together(case.on_base, case.later, case.skipped.unsettled, case.stack, case.changes), case)


def _proven_as_reworked(case: Case) -> Judgement | None:
    """In its own files, upstream reads as later patches leave it. What else those do is for their own turn."""
    paths = {section.target for section in case.on_base.sections}
    if not any(reworks(later, case.on_base) for later in case.later):
        return None
    group = taken_together(case.on_base, case.later, case.skipped.unsettled, case.stack, case.changes, paths)
    # A later patch that has moved the fix would hold it alone, and a person might drop that one.
    if not group or moves_code_out(group[1:], paths):
        return None
    if not (case.weighing.mostly_there or (case.origin and case.origin.whole)):
        return None
    return case.on_evidence(Status.UPSTREAMED, Why.HAS_IT_AS_REWORKED.of(tuple(one.patch.name for one in group[1:])))


def _taken_but_not_proven(case: Case) -> Judgement | None:
    keep = case.on_base.patch.keep
    if not case.merge.taken:
        return None
    if not case.blocker:
        return case.on_evidence(Status.CONFLICT if keep else Status.SUPERSEDED, Why.BINARY_WITHOUT_DATA)
    if keep or not (case.weighing.evidence.found and case.weighing.mostly_there):
        return None
    return case.on_evidence(Status.SUPERSEDED, Why.TAKEN_BUT_BLOCKED.of(case.blocker.patch.name))


def _probably_taken(case: Case) -> Judgement | None:
    """Advice on a patch that does not fit."""
    if not case.fails or case.on_base.patch.keep:
        return None
    advice = Why.LOST_ITS_LINES.of(case.cuts.lines) if case.cuts else _advice(case)
    return case.on_evidence(Status.SUPERSEDED, _with_obstacle(advice, case), case.origin) if advice else None


def _blocked(case: Case) -> Judgement | None:
    return Judgement(Status.BLOCKED, Why.BLOCKED.of(case.blocker.patch.name), case.merge) if case.blocker else None


def _conflicts(case: Case) -> Judgement | None:
    if not case.fails:
        return None
    first, *others = (failure for failure, blocker in case.failures if not blocker)
    reason = Why.AND_MORE_HUNKS.of(first, len(others)) if others else first
    if case.origin and case.origin.changed_by:
        reason = Why.TAKEN_AND_UNDONE.of(reason, case.origin.changed_by.id)
    judgement = case.on_evidence(Status.CONFLICT, reason, case.origin)
    shown = judgement.evidence and (judgement.evidence.found or judgement.evidence.commit)
    return judgement if shown else replace(judgement, evidence=None)


def _only_a_remnant_fits(case: Case) -> Judgement | None:
    if case.on_base.patch.keep or not any(hunk.taken for hunk in case.merge.hunks):
        return None
    is_remnant = all(map(_only_comments_or_tests_left, case.merge.working))
    return case.on_evidence(Status.SUPERSEDED, Why.ONLY_COMMENTS_LEFT) if is_remnant else None


def _undone_by_an_unsettled_patch(case: Case) -> Judgement | None:
    """Where upstream is past both patches, the first alone would bring back what the second takes out again."""
    merge = case.merge
    added = {
        (hunk.path, line) for hunk in merge.hunks for edit in hunk.edits for line in edit.added if has_substance(line)
    }
    later = next((later for later in case.later if 2 * len(added & later.removed) > len(added)), None)
    if later is None or later.problem or later.base.version != case.on_base.base.version:
        return None
    above = merge_patch(later.sections, merge.after, case.changes)
    is_taken = any(hunk.taken for hunk in (*merge.hunks, *above.hunks))
    if not above.failed or not (is_taken or Weighing(above, case.changes).evidence.found or case.origin):
        return None
    is_spent = added <= later.removed and not case.on_base.patch.keep
    return case.on_evidence(Status.SUPERSEDED if is_spent else Status.CONFLICT, Why.UNDONE_LATER.of(later.patch.name))


def _carried(case: Case) -> Judgement:
    merge = case.merge
    status, reason = (Status.MERGED, _how_merged(case)) if _needs_merging(case) else _drift(case.measured)
    try:
        content = new_content(case.on_base, merge, case.measured, case.series, merged=status is Status.MERGED)
    except BadPatchError:
        return Judgement(Status.CONFLICT, Why.CANNOT_BE_WRITTEN, merge)
    return Judgement(status, reason, merge, merge.after, content, doubts=_doubts(case))


DECISIONS: Sequence[Callable[[Case], Judgement | None]] = (
    _unreadable,
    _empty,
    _partly_rewritten,
    _not_written_for_its_base,
    _proven_with_an_earlier_patch,
    _proven_by_content,
    _proven_by_its_cuts,
    _proven_by_history,
    _proven_with_later_patches,
    _proven_as_reworked,
    _taken_but_not_proven,
    _probably_taken,
    _blocked,
    _conflicts,
    _only_a_remnant_fits,
    _undone_by_an_unsettled_patch,
    _carried,
)


def _sentence(clause: str) -> str:
    return clause[:1].upper() + clause[1:].removesuffix(".") + "."


def _adds_its_context(on_base: BaseApplication, unsettled: Sequence[BaseApplication]) -> BaseApplication | None:
    """The earlier patch that adds lines which this one looks for in vain."""
    wanted = {
        (section.source, line)
        for section in on_base.sections
        for hunk, match in zip(section.hunks, section.matches, strict=True)
        for line in hunk.old
        if not match and not (section.before and section.before.count(line.strip()))
    }
    return next((earlier for earlier in unsettled if not wanted.isdisjoint(earlier.added)), None)


def _misses_a_patch(case: Case) -> bool:
    return any(_missed_patch(file, case) for file in case.merge.working)


def _missed_patch(file: FileResult, case: Case) -> BaseApplication | None:
    taken = ((edit, hunk.text or FileText()) for hunk in file.hunks for edit in hunk.taken)
    unsure = [edit for edit, text in taken if not is_news(edit, file.section.source, text, case.changes)]
    for hunk, edits in zip(file.hunks, file.section.hunk_edits, strict=True):
        unsure += edits if hunk.how else ()
    if not (unsure or (file.taken and not file.hunks)):
        return None
    return Footprints(file.section, case.skipped.unsettled, warily=file.taken).under(unsure)


def _failures(file: FileResult, skipped: SkippedPatches) -> Iterator[tuple[Reason, BaseApplication | None]]:
    footprints = Footprints(file.section, skipped.unsettled)
    if file.failure:
        yield Why.IN_FILE.of(file.section.source, file.failure), footprints.under(())
        return
    for number, (hunk, edits) in enumerate(zip(file.hunks, file.section.hunk_edits, strict=True), 1):
        if failure := hunk.failure:
            name = hunk.missing_name
            blocker = provider_of(name, skipped.unsettled) if name else footprints.under(edits)
            if dropped := Footprints(file.section, skipped.dropped).under(edits):
                failure = Why.BUILDS_ON_DROPPED.of(dropped.patch.name)
            yield Why.IN_HUNK.of(number, file.section.source, failure), blocker


def _proven_in(group: Sequence[BaseApplication], case: Case) -> Judgement | None:
    if not group:
        return None
    others = tuple(other.patch.name for other in group if other is not case.on_base)
    reason = Why.HAS_COMBINED_RESULT.of(others) if others else Why.HAS_NET_RESULT
    return replace(case.on_evidence(Status.UPSTREAMED, reason), group=group)


def _still_stands(file: FileResult, has_code: bool, changes: TreeChanges) -> bool:
    section, old, ours = file.section, file.alignment.old, file.section.after or FileText()
    proof = Proof(section.edits, ours, file.alignment, section.source)
    stands = file.text and all(proof.still_stands(edit, has_code) for edit in file.left)
    return file.taken or bool(stands and not moved_out(section.edits, old, ours, section.source, file.path, changes))


def _changes_code(file: FileResult) -> bool:
    return file.comments_in(file.section.edits) is None


def _only_bookkeeping_left(file: FileResult) -> bool:
    """Such as a year of copyright, or an `$Id$`."""
    comments = None if file.acts or file.failure or not file.left else file.comments_in(file.left)
    return file.taken or bool(comments and all(map(BOOKKEEPING.match, comments)))


def _advice(case: Case) -> Reason | None:
    weighing, evidence = case.weighing, case.weighing.evidence
    if weighing.untouched:
        return None
    if case.origin and (weighing.seen or weighing.resembled):
        return Why.HAS_LIKE_COMMIT.of(case.origin.commit.id)
    found, alike, added = len(evidence.found), len(evidence.alike), len(evidence.found) + len(evidence.missing)
    if weighing.mostly_there and found:
        return Why.GAINED_LINES_AND_LIKE.of(found, added, alike) if alike else Why.GAINED_LINES.of(found, added)
    return Why.GAINED_LIKE_LINES.of(alike, added) if weighing.mostly_there and alike else _taken_as_reworked(case)


def _taken_as_reworked(case: Case) -> Reason | None:
    """Upstream cannot be expected to have the lines that a later patch replaces, if it has that one."""
    weighing, on_base = case.weighing, case.on_base
    for later in case.later:
        if later.problem or later.base.version != on_base.base.version or not reworks(later, on_base):
            continue
        replaced = {line.strip() for _, line in on_base.added & later.removed}
        lines = (*weighing.evidence.missing, *(line.text for line in weighing.evidence.found))
        left = weighing.size - sum(key in replaced for key in lines)
        if left <= 0 or 2 * weighing.seen > left:
            above = Weighing(merge_patch(later.sections, case.stack, case.changes), case.changes)
            if not above.untouched and above.has_what_replaces(replaced):
                return Why.HAS_ITS_REWORKING.of(later.patch.name)
    return None


def _with_obstacle(advice: Reason, case: Case) -> Reason:
    """Names the one thing that keeps it from being proof."""
    evidence, file = case.weighing.evidence, next(file for file in case.merge.working if not file.taken)
    path = file.section.source
    if evidence.missing and not case.cuts:
        texts, is_comment = [file.alignment.new for file in case.merge.working], language_of(path).is_comment
        key = min(evidence.missing, key=lambda key: (is_comment(key), any(text.count(key) for text in texts)))
        return Why.BUT_LACKS.of(advice, key[:MAX_QUOTED])
    if evidence.surviving:
        return Why.BUT_STILL_HAS.of(advice, evidence.surviving[0].text[:MAX_QUOTED])
    proof = Proof(file.section.edits, file.section.after or FileText(), file.alignment, path)
    for why, line in chain.from_iterable(map(proof.obstacles, file.left if file.text else ())):
        return why.of(advice, line[:MAX_QUOTED])
    return Why.BUT_ELSEWHERE.of(advice, path)


def _doubts(case: Case) -> tuple[Doubt, ...]:
    if case.changes.old is case.changes.new:
        return ()
    doubts = doubts_about_merge(case.merge, case.changes)
    doubted = {doubt.place.file for doubt in doubts}
    doubts += tuple(
        doubt for doubt in unpatched_builds(case.merge.files, case.changes) if doubt.place.file not in doubted
    )
    disturbed = next((hunk for hunk in case.merge.hunks if hunk.how and hunk.edits), None)
    if disturbed and (origin := case.origin) and origin.changed_by:
        reason = Why.DOUBT_UNDONE.of(origin.commit.id, origin.changed_by.id)
        return (Doubt(reason, Place(disturbed.path or "", disturbed.edits[0].start + 1)), *doubts)
    return doubts


def _doubts_about_drop(case: Case) -> tuple[Doubt, ...]:
    doubts = doubts_about_drop(case.merge.working, (case.on_base, *case.later), case.changes)
    return (*doubts, *unpatched_builds(case.merge.files, case.changes))


def _only_comments_or_tests_left(file: FileResult) -> bool:
    path = file.section.target
    if file.acts:
        return file.section.before is None and is_test(path)
    comments = file.comments_in(file.left)
    return comments is not None and all(map(language_of(path).is_remark, comments))


def _needs_merging(case: Case) -> bool:
    renamed_upstream = any(file.section.diff.transfer and not file.acts for file in case.merge.files) or any(
        isinstance(hunk.how, Finding) and hunk.how.why is Why.SCOPE_RENAMED for hunk in case.merge.hunks
    )
    return bool(case.measured.problem) or renamed_upstream or not _is_the_merge(case.measured, case)


def _drift(measured: Application) -> tuple[Status, Reason]:
    fuzz = max((match.fuzz for match in measured.matches), default=0)
    offset = max((abs(match.offset) for match in measured.matches), default=0)
    if fuzz:
        cut_short = any(hunk.cut_short for section in measured.sections for hunk in section.hunks)
        return Status.FUZZ, (Why.CUT_SHORT if cut_short else Why.FUZZ).of(fuzz)
    if offset:
        return Status.OFFSET, Why.OFFSET.of(offset)
    return Status.CLEAN, Why.BINARY if any(section.diff.payload for section in measured.sections) else Why.EXACT


def _how_merged(case: Case) -> Reason:
    merge = case.merge
    renamed = (file for file in merge.files if file.path and file.path != file.section.source)
    notes: list[Reason] = [Why.RENAMED.of(file.section.source, file.path or "") for file in renamed]
    taken_files = sum(file.taken and not file.hunks for file in merge.files)
    if count := taken_files + sum(bool(hunk.taken) for hunk in merge.hunks):
        notes.append(Why.PARTLY_TAKEN.of(count))
    notes += [hunk.how for hunk in merge.hunks if hunk.how]
    if not case.measured.problem and not _is_the_merge(case.measured, case):
        notes.insert(0, Why.GNU_GOES_WRONG if notes else Why.GNU_PICKS_LOOKALIKE)
    return Why.ALL_OF.of(tuple(dict.fromkeys(notes))) if notes else Why.PAST_FUZZ


def _is_the_merge(applied: Application, case: Case) -> bool:
    one, other = applied.after, case.merge.after
    return all(same_file(one.get(path), other.get(path)) for path in {*one.since(case.stack), *other.since(case.stack)})
