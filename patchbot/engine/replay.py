"""Replays a series, in order, on a new release."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from patchbot.engine.patching.apply import apply_patch
from patchbot.engine.patching.bases import BaseApplication, base_applications
from patchbot.engine.patching.release import Release
from patchbot.engine.patching.stack import Stack
from patchbot.engine.placing.checks import objections_to_rewrite
from patchbot.engine.placing.prefetch import prefetch
from patchbot.engine.placing.unedited import is_partly_rewritten, misplaced_hunk, misplaced_in_refresh
from patchbot.engine.presence.commits import CommitLog
from patchbot.engine.reporting import patch_report
from patchbot.engine.status import Case, Judgement, SkippedPatches, judge
from patchbot.engine.suggesting.offers import Offer, Offers
from patchbot.engine.tree_changes import TreeChanges
from patchbot.engine.writing.notes import form_notes
from patchbot.reasons import Reason
from patchbot.report import PatchReport, Place, Report, Status
from patchbot.series import Base, Series
from patchbot.tree import History, Tree


class Releases(Protocol):
    def trees(self, versions: Collection[str]) -> Mapping[str, Tree]: ...

    def history(self, old: str, new: str) -> History | None: ...


class Drops(Struct, frozen=True):
    """What a person has asked to drop."""

    names: frozenset[str] = frozenset()
    superseded: bool = False
    """All that are superseded, but for those that name a CVE."""

    def cover(self, report: PatchReport) -> bool:
        advised = self.superseded and report.status is Status.SUPERSEDED and not report.cves
        return report.status is not Status.UPSTREAMED and (advised or report.patch.name in self.names)


class ReplayedPatch(Struct, frozen=True):
    case: Case
    judgement: Judgement
    report: PatchReport

    @property
    def on_base(self) -> BaseApplication:
        return self.case.on_base

    @property
    def beneath(self) -> Stack:
        """The new release with the settled patches before this one."""
        return self.case.stack


def carry(series: Series, to: str, releases: Releases, drops: Drops = Drops(), accept: Collection[str] = ()) -> Report:
    """`accept` names the patches that are to become their suggestions."""
    replay = Replay(series, to, releases)
    reports, patches, notes = [], [], list(series.notes)
    for step in replay.steps(drops, Offers(to, accept)):
        reports.append(report := step.report)
        notes += form_notes(step.on_base, report, step.beneath, series)
        if not report.dropped:
            base = step.on_base.base if report.pending else None
            patches.append(replace(report.patch, content=report.refreshed or report.patch.content, base=base))
    idle = (f"The exclusion {glob} matches nothing in {to}." for glob in replay.new.idle_exclusions())
    carried = replace(series, version=to, patches=tuple(patches))
    return Report(series, tuple(reports), carried, (*notes, *idle))


def objections(series: Series, name: str, content: bytes, releases: Releases) -> tuple[Reason, ...]:
    """What the checks say of a pending patch that was rewritten as `content` for the pinned release."""
    case = _at_the_pin(series, name, releases).case
    written, rewritten = case.on_base.applied, Offer(case, content).applied
    return tuple(dict.fromkeys(objections_to_rewrite(written, rewritten, case.changes))) if written else ()


def lost_edits(series: Series, name: str, content: bytes, releases: Releases) -> list[Place]:
    """Where such a rewrite has nothing of one of the patch's edits."""
    step = _at_the_pin(series, name, releases)
    return [loss.doubt.place for loss in Offer(step.case, content).losses(step.report) if loss.is_whole]


def _at_the_pin(series: Series, name: str, releases: Releases) -> ReplayedPatch:
    steps = Replay(series.build_with(name), series.version, releases).steps(Drops())
    return next(step for step in steps if step.on_base.patch.name == name)


def bases_still_needed(series: Series, bases: Mapping[str, Base], releases: Releases) -> dict[str, Base]:
    """Of the `bases` that patches had before an edit, by name, those from which a hunk goes astray on the pin."""
    patches = tuple(replace(patch, base=bases.get(patch.name, patch.base)) for patch in series.patches)
    plain, based = (Replay(each, series.version, releases) for each in (series, replace(series, patches=patches)))
    needed = {}
    for old, new in zip(based.on_bases, plain.on_bases, strict=True):
        then, now, changes = old.applied, new.applied, based.changes[old.base.version]
        if old.patch.name in bases and then and now and (hunk := misplaced_hunk(then, now, changes)):
            needed[old.patch.name] = replace(old.base, hunk=hunk if is_partly_rewritten(then, now) else None)
    return needed


def bases_before_refresh(
    earlier: Series, series: Series, names: Mapping[str, str], releases: Releases
) -> dict[str, Base]:
    """By name, the base of each patch that was refreshed with a hunk astray. `names` gives those in `earlier`."""
    then, now = (Replay(each, series.version, releases) for each in (earlier, series))
    olds = {old.patch.name: old for old in then.on_bases if old.base.version != series.version and not old.base.hunk}
    needed = {}
    for new in now.on_bases:
        if (old := olds.get(names.get(new.patch.name, ""))) and old.applied and new.applied:
            pushed = apply_patch(old.patch, old.parsed, new.applied.before)
            if hunk := misplaced_in_refresh(old.applied, pushed, new.applied, then.changes[old.base.version]):
                needed[new.patch.name] = replace(old.base, hunk=hunk, is_refreshed=True)
    return needed


class Replay:
    def __init__(self, series: Series, to: str, releases: Releases) -> None:
        bases = dict.fromkeys([series.version, *(patch.base.version for patch in series.patches if patch.base)])
        trees = releases.trees(list(bases | {to: None}))
        opened = {version: Release(tree, series.excluded, series.tolerance) for version, tree in trees.items()}
        self.new = opened[to]
        self.on_bases = base_applications(series, opened)
        paths = {path for on_base in self.on_bases if on_base.applied for path in on_base.applied.paths}
        self._series = series
        self.changes = {version: TreeChanges(opened[version], self.new) for version in bases}
        self._logs = {
            version: CommitLog(releases.history(version, to) if version != to else None, paths) for version in bases
        }

    def steps(self, drops: Drops, offers: Offers | None = None) -> Iterator[ReplayedPatch]:
        for version, changes in self.changes.items():
            prefetch([on_base for on_base in self.on_bases if on_base.base.version == version], changes)
        stack = Stack(self.new)
        skipped = SkippedPatches([], [])
        groups: dict[int, Sequence[BaseApplication]] = {}
        for index, on_base in enumerate(self.on_bases):
            changes, log = self.changes[on_base.base.version], self._logs[on_base.base.version]
            later, group = self.on_bases[index + 1 :], groups.get(id(on_base), ())
            case = Case(on_base, stack, later, group, skipped, changes, log, self._series)
            judgement = judge(case)
            groups |= dict.fromkeys(map(id, judgement.group), judgement.group)
            report = patch_report(on_base, judgement, case.attempt, changes, log)
            if drops.cover(report) and not (offers and report.patch.name in offers.accept):
                report = replace(report, dropped_on_request=True, refreshed=None, applies_anyway=False)
            elif report.pending and offers:
                judgement, report = offers.offer(case, judgement, report)
            yield ReplayedPatch(case, judgement, report)
            if report.pending:
                skipped.unsettled.append(on_base)
            elif report.dropped_on_request:
                skipped.dropped.append(on_base)
            elif judgement.after:
                stack = judgement.after
