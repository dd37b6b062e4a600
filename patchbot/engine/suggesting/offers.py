"""Gives each pending patch of a series its suggestion, and puts an accepted one in the patch's place."""

from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from patchbot.engine.doubts import doubts_about_merge, first_few
from patchbot.engine.patching.apply import Application, apply_patch, read_patch
from patchbot.engine.patching.bases import BaseApplication
from patchbot.engine.patching.stack import Stack
from patchbot.engine.placing.merge import merge_patch
from patchbot.engine.presence.commits import CommitLog
from patchbot.engine.reporting import patch_report
from patchbot.engine.status import Case, Judgement, SkippedPatches, judge
from patchbot.engine.tree_changes import TreeChanges
from patchbot.errors import BadPatchError, UsageError
from patchbot.reasons import Why
from patchbot.report import PatchReport, Status, Suggestion
from patchbot.series import Base

if TYPE_CHECKING:
    from patchbot.engine.suggesting.losses import Loss


class Offer(Struct, frozen=True, dict=True):
    """What a pending patch becomes, once its own suggestion or those that it `needs` are accepted."""

    case: Case
    suggested: bytes | None
    """None where the patch is simply carried then."""
    needs: tuple[str, ...] = ()

    @cached_property
    def content(self) -> bytes:
        return self.suggested or judge(self.case).refreshed or self.case.on_base.patch.content

    @cached_property
    def applied(self) -> Application:
        patch = replace(self.case.on_base.patch, content=self.content)
        return apply_patch(patch, read_patch(patch, self.case.series.tolerance), self.case.stack)

    @property
    def applies(self) -> bool:
        """Fuzz will do where a hunk can mean no other place, as next to another patch that was rewritten since."""
        try:
            return self.applied.has_one_place
        except BadPatchError:
            return False

    def losses(self, report: PatchReport) -> list["Loss"]:
        from patchbot.engine.suggesting.losses import losses  # Most runs need none.

        return losses(self.case, report, self.applied)


class Offers:
    """Is asked about the pending patches in their order."""

    def __init__(self, to: str, accept: Collection[str]) -> None:
        self._to, self.accept = to, accept
        self._offers: dict[str, Offer] = {}
        self._suggested: set[str] = set()
        self._superseded: set[str] = set()
        self._accepted_paths: set[str] = set()

    def offer(self, case: Case, judgement: Judgement, report: PatchReport) -> tuple[Judgement, PatchReport]:
        name = report.patch.name
        suggestion = self._by_a_command(case, report) or self._own(case, judgement)
        if name in self.accept:
            return self._accepted(case, suggestion)
        if report.status is Status.SUPERSEDED:
            self._superseded.add(name)
        if suggestion:
            self._suggested.add(name)
            self._offers.setdefault(name, Offer(case, suggestion.content))
        return judgement, replace(report, suggestion=suggestion)

    def _by_a_command(self, case: Case, report: PatchReport) -> Suggestion | None:
        """The latest that still applies. One that only an accepted patch is in the way of was shown, so it counts."""
        for attempt in reversed(case.on_base.patch.attempts):
            content = attempt.content if attempt.version == self._to else None
            offer, how = Offer(case, content), Why.MADE_BY_COMMAND.of(attempt.command)
            if content and offer.applies:
                lacking = (loss.doubt for loss in offer.losses(report))
                doubts = first_few(chain(lacking, doubts_about_merge(case.merge, case.changes)))
                return Suggestion(how, content, doubts=doubts)
            if content and not self._accepted_paths.isdisjoint(_paths(case)):
                return Suggestion(how, content)
        return None

    def _own(self, case: Case, judgement: Judgement) -> Suggestion | None:
        from patchbot.engine.suggesting.suggest import suggestion_for  # Most runs need none.

        name, above, needs = case.on_base.patch.name, case, list[str]()
        may_build = judgement.merge and judgement.status is not Status.SUPERSEDED
        while may_build and (blockers := self._blockers(above)):
            wanted = {*needs, *blockers, *(other for one in blockers for other in self._offers[one].needs)}
            needs = [other for other in self._offers if other in wanted]
            if (stack := _with_offers(case, [self._offers[other] for other in needs])) is None:
                return None
            unsettled = [other for other in case.skipped.unsettled if other.patch.name not in needs]
            above = replace(case, stack=stack, skipped=replace(case.skipped, unsettled=unsettled))
        if not needs:
            return suggestion_for(case, judgement.status, self._superseded)
        if not (above.merge.failed or above.merge.taken or above.blocker):
            self._offers[name] = Offer(above, None, tuple(needs))
        if not (above.fails and (suggestion := suggestion_for(above, judge(above).status, self._superseded))):
            return None
        self._offers[name] = Offer(above, suggestion.content, tuple(needs))
        first = tuple(other for other in needs if other in self._suggested)
        return replace(suggestion, how=Why.ALL_OF.of((Why.ABOVE_SUGGESTIONS.of(first), suggestion.how)), needs=first)

    def _blockers(self, case: Case) -> set[str]:
        """The pending patches beneath it that have an offer, unless upstream seems to have them."""
        if not self._offers:
            return set()
        names = {one.patch.name for one in (case.blocker, *(blocker for _, blocker in case.failures)) if one}
        names |= {one.patch.name for one in case.skipped.unsettled if not one.added.isdisjoint(case.on_base.removed)}
        return (names & self._offers.keys()) - self._superseded

    def _accepted(self, case: Case, suggestion: Suggestion | None) -> tuple[Judgement, PatchReport]:
        """It is then `merged`, and keeps `suggestion` to show why."""
        patch = case.on_base.patch
        if suggestion is None and (offer := self._offers.get(patch.name)):
            first = ", ".join(name for name in offer.needs if name in self._suggested)
            raise UsageError(f"{patch.name} needs no suggestion. It is carried once you accept that for {first}.")
        if suggestion is None and not case.on_base.problem and case.blocker:
            raise UsageError(
                f"{patch.name} has no suggestion. Settle {case.blocker.patch.name} first, which it builds on."
            )
        if suggestion is None:
            raise UsageError(f"{patch.name} has no suggestion for {self._to}. `patchbot resolve` opens it.")
        if suggestion.needs:
            first = ", ".join(suggestion.needs)
            raise UsageError(f"The suggestion for {patch.name} builds on that for {first}. Accept them together.")
        if not (offer := Offer(case, suggestion.content)).applies:
            raise UsageError(
                f"The suggestion for {patch.name} does not apply above the others that you accept. "
                "Accept those first, and then repeat `patchbot resolve --with` with `--again`."
            )
        new, applied = replace(patch, content=offer.content), offer.applied
        on_base = BaseApplication(new, Base(self._to), read_patch(new, case.series.tolerance), applied)
        changes, log = _no_changes(case), CommitLog(None, ())
        judgement = judge(Case(on_base, case.stack, (), (), SkippedPatches([], []), changes, log, case.series))
        if judgement.after is None:
            raise UsageError(f"With its suggestion, {patch.name} would be {judgement.status}, so nothing was written.")
        self._accepted_paths |= applied.paths
        content = judgement.refreshed or offer.content
        refreshed = None if content == patch.content else content
        judgement = replace(judgement, status=Status.MERGED, reason=Why.ACCEPTED, refreshed=refreshed)
        report = patch_report(on_base, judgement, applied, changes, log)
        return judgement, replace(report, patch=patch, doubts=suggestion.doubts, suggestion=suggestion)


def _paths(case: Case) -> set[str]:
    """Its files, by their names in both releases."""
    return {path for file in case.merge.files for path in (file.section.source, file.path) if path}


def _no_changes(case: Case) -> TreeChanges:
    return TreeChanges(case.changes.new, case.changes.new)


def _with_offers(case: Case, offers: Sequence[Offer]) -> Stack | None:
    """Its stack with these on top, in its own files. None where settled patches have come in their way."""
    stack, paths = case.stack, _paths(case)
    for offer in (one for one in offers if not paths.isdisjoint(_paths(one.case))):
        if not offer.applies:
            return None
        sections = (section for section in offer.applied.sections if section.target in paths)
        merge = merge_patch(sections, stack, _no_changes(case))
        if merge.failed:
            return None
        stack = merge.after
    return stack
