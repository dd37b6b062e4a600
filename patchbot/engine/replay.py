"""Replays a series, in order, on a new release."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from patchbot.engine.evidence.commits import Log
from patchbot.engine.evidence.weighing import weigh
from patchbot.engine.judge import judge
from patchbot.engine.merging.drift import Drift
from patchbot.engine.merging.prefetch import prefetch
from patchbot.engine.merging.stacking import taken_together
from patchbot.engine.patching.apply import Application, apply_patch
from patchbot.engine.patching.originals import Original, originals
from patchbot.engine.patching.release import Release
from patchbot.engine.patching.stack import Stack
from patchbot.engine.reporting import patch_report
from patchbot.engine.stray import judge_stray
from patchbot.engine.verdict import Case, Lacking, Verdict, sentence
from patchbot.errors import BadPatchError
from patchbot.report import PatchReport, Report, Status
from patchbot.series import Series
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


class Step(Struct, frozen=True):
    original: Original
    beneath: Stack
    """The new release with the settled patches before this one."""
    verdict: Verdict
    report: PatchReport


def carry(series: Series, to: str, releases: Releases, drops: Drops = Drops()) -> Report:
    replay = Replay(series, to, releases)
    reports, patches = [], []
    for step in replay.steps(drops):
        reports.append(report := step.report)
        if not report.dropped:
            base = step.original.base if report.pending else None
            patches.append(replace(report.patch, content=report.refreshed or report.patch.content, base=base))
    idle = (f"The exclusion {glob} matches nothing in {to}." for glob in replay.new.idle_exclusions())
    carried = replace(series, version=to, patches=tuple(patches))
    return Report(series, tuple(reports), carried, (*series.notes, *idle))


class Replay:
    def __init__(self, series: Series, to: str, releases: Releases) -> None:
        bases = dict.fromkeys([series.version, *(patch.base.version for patch in series.patches if patch.base)])
        trees = releases.trees(list(bases | {to: None}))
        opened = {version: Release(tree, series.excluded) for version, tree in trees.items()}
        self.new = opened[to]
        self.originals = originals(series, opened)
        paths = {path for original in self.originals if original.applied for path in original.applied.paths}
        self._renumber = series.renumber
        self.drifts = {version: Drift(opened[version], self.new) for version in bases}
        self._logs = {
            version: Log(releases.history(version, to) if version != to else None, paths) for version in bases
        }

    def steps(self, drops: Drops) -> Iterator[Step]:
        for version, drift in self.drifts.items():
            prefetch([original for original in self.originals if original.base.version == version], drift)
        stack = Stack(self.new)
        lacking = Lacking([], [])
        together: dict[int, str] = {}
        for index, original in enumerate(self.originals):
            drift, log = self.drifts[original.base.version], self._logs[original.base.version]
            verdict, measured = self._judge(original, stack, lacking)
            if verdict.merge and verdict.status is not Status.UPSTREAMED and id(original) not in together:
                group = taken_together(original, self.originals[index + 1 :], lacking.unsettled, stack, drift)
                together |= {id(member): _joint_reason(member, group) for member in group}
            if verdict.merge and (reason := together.get(id(original))):
                evidence = weigh(verdict.merge, drift).evidence
                verdict = Verdict(Status.UPSTREAMED, reason, verdict.merge, evidence=evidence)
            report = patch_report(original, verdict, measured, drift, log)
            if drops.cover(report):
                report = replace(report, dropped_on_request=True, refreshed=None, applies_anyway=False)
            yield Step(original, stack, verdict, report)
            if report.pending:
                lacking.unsettled.append(original)
            elif report.dropped_on_request:
                lacking.dropped.append(original)
            elif verdict.after:
                stack = verdict.after

    def _judge(self, original: Original, stack: Stack, lacking: Lacking) -> tuple[Verdict, Application | None]:
        if original.applied is None:
            return Verdict(Status.BROKEN, original.patch.problem or sentence(original.problem or "")), None
        try:
            measured = apply_patch(original.patch, original.parsed, stack)
        except BadPatchError as error:
            return Verdict(Status.BROKEN, sentence(str(error))), None
        if original.problem:
            if verdict := judge_stray(original, measured, lacking.unsettled):
                return verdict, measured
            original = replace(original, applied=measured, problem=None)
        case = Case(original, measured, lacking, self.drifts[original.base.version], self._logs[original.base.version])
        return judge(case, self._renumber), measured


def _joint_reason(member: Original, group: Sequence[Original]) -> str:
    others = ", ".join(other.patch.name for other in group if other is not member)
    result = f"the combined result of this patch and {others}" if others else "its net result"
    return f"The new release has {result}."
