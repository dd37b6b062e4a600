"""Replays a series, in order, on a new release."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from patchbot.engine.apply import Application, Section, apply_patch
from patchbot.engine.commits import Log
from patchbot.engine.drift import Drift
from patchbot.engine.evidence import weigh
from patchbot.engine.judge import judge
from patchbot.engine.names import providers
from patchbot.engine.originals import Original, originals
from patchbot.engine.release import Release
from patchbot.engine.reporting import patch_report
from patchbot.engine.stack import Stack
from patchbot.engine.stacking import taken_together
from patchbot.engine.stray import judge_stray
from patchbot.engine.text import Edit, Text
from patchbot.engine.verdict import Case, Verdict, sentence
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
    steps = list(replay.steps(drops))
    patches = (
        replace(
            step.report.patch,
            content=step.report.refreshed or step.report.patch.content,
            base=step.original.base if step.report.pending else None,
        )
        for step in steps
        if not step.report.dropped
    )
    idle = (f"The exclusion {glob} matches nothing in {to}." for glob in replay.new.idle_exclusions())
    carried = replace(series, version=to, patches=tuple(patches))
    return Report(series, tuple(step.report for step in steps), carried, (*series.notes, *idle))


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

    def _prepare(self) -> None:
        """Foresees what judging will read, since one batch costs far less than many."""
        for version, drift in self.drifts.items():
            own = [original for original in self.originals if original.base.version == version]
            paths = {section.source for original in own for section in original.sections}
            pairs = {path: (was, drift.new.get(path)) for path in paths if (was := drift.old.get(path))}
            suspects = {
                section.source
                for original in own
                for section in original.sections
                if section.source in pairs and _lost_lines(section, *pairs[section.source])
            }
            drift.prepare(
                suspects, [other for path, (was, _) in pairs.items() for other in providers(path, was, drift)]
            )

    def steps(self, drops: Drops) -> Iterator[Step]:
        self._prepare()
        stack = Stack(self.new)
        unsettled: list[Original] = []
        dropped: list[Original] = []
        companions: dict[int, str] = {}
        for index, original in enumerate(self.originals):
            drift, log = self.drifts[original.base.version], self._logs[original.base.version]
            verdict, measured = self._judge(original, stack, unsettled, dropped)
            if verdict.merge and verdict.status is not Status.UPSTREAMED and id(original) not in companions:
                group = taken_together(original, self.originals[index + 1 :], stack, drift)
                companions |= {id(member): _joint_reason(member, group) for member in group}
            if verdict.merge and id(original) in companions:
                verdict = Verdict(
                    Status.UPSTREAMED,
                    companions[id(original)],
                    verdict.merge,
                    evidence=weigh(verdict.merge, drift).evidence,
                )
            report = patch_report(original, verdict, measured, drift, log)
            if drops.cover(report):
                report = replace(report, dropped_on_request=True, refreshed=None, applies_anyway=False)
            yield Step(original, stack, verdict, report)
            if report.pending:
                unsettled.append(original)
            elif report.dropped_on_request:
                dropped.append(original)
            elif verdict.after:
                stack = verdict.after

    def _judge(
        self, original: Original, stack: Stack, unsettled: Sequence[Original], dropped: Sequence[Original]
    ) -> tuple[Verdict, Application | None]:
        if original.applied is None:
            return Verdict(Status.BROKEN, sentence(original.problem or "")), None
        try:
            measured = apply_patch(original.patch, original.parsed, stack)
        except BadPatchError as error:
            return Verdict(Status.BROKEN, sentence(str(error))), None
        if original.problem:
            if verdict := judge_stray(original, measured, unsettled):
                return verdict, measured
            original = replace(original, applied=measured, problem=None)
        version = original.base.version
        return judge(
            Case(original, measured, unsettled, dropped, self.drifts[version], self._logs[version]), self._renumber
        ), measured


def _lost_lines(section: Section, was: Text, now: Text | None) -> bool:
    """Whether code that the diff edits seems to have left the file."""
    if now is None or now.content == was.content:
        return now is None

    def is_lost(edit: Edit) -> bool:
        keys = (section.before or was).keys[max(edit.start - 3, 0) : edit.end + 3]
        taken = edit.added and all(now.count(line.strip()) for line in edit.added)
        return not taken and sum(now.count(key) < was.count(key) for key in keys) > bool(edit.added)

    return any(map(is_lost, section.edits))


def _joint_reason(member: Original, group: Sequence[Original]) -> str:
    others = ", ".join(other.patch.name for other in group if other is not member)
    return (
        f"The new release has the combined result of this patch and {others}."
        if others
        else "The new release has its net result."
    )
