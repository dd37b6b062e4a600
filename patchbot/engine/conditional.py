"""Carries a series whose patches differ from build to build: each build's own stack, and then one report for all."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache

from msgspec.structs import replace

from patchbot.engine import replay
from patchbot.engine.patching.apply import patched_files
from patchbot.engine.replay import Drops, Releases, Replay
from patchbot.reasons import Why
from patchbot.report import PatchReport, Report, Status
from patchbot.series import Base, Patch, Series

Result = tuple[PatchReport, Patch | None, Report]
"""Of one patch in one build: its report, what is carried on unless it is dropped, and the report of that build."""
ALL_PATCHES = -1
"""The index of the stack that has them all, which follows those of the builds."""


def carry(series: Series, to: str, releases: Releases, drops: Drops = Drops(), accept: Collection[str] = ()) -> Report:
    """`accept` names the patches that are to become their suggestions."""
    if not series.builds:
        return replay.carry(series, to, releases, drops, accept)
    stacks = [*map(series.only, series.builds), replace(series, builds=())]
    carried_on = cache(lambda index: replay.carry(stacks[index], to, releases, drops, accept))
    fitting = cache(lambda index: _fitting(stacks[index], releases))
    builds = range(len(series.builds))
    notes = [note for index in builds for note in carried_on(index).notes]
    chosen = []
    for patch in series.patches:
        having = [index for index in builds if patch.name in series.builds[index]]
        # Conditions are tried one by one, but one may imply another, as a machine implies its architecture.
        fits_none = len(having) < len(builds) and not any(patch.name in fitting(index) for index in having)
        if fits_none and (not having or patch.name in fitting(ALL_PATCHES)):
            note = f"{patch.name} needs a patch that only some builds get, so it was checked for those alone."
            notes += [note] if having else []
            having = [ALL_PATCHES]
        results = [result for index in having for result in _results(carried_on(index), patch)]
        chosen.append(_agreed(results, releases))
        notes += _where_unsettled(results)
    carried = replace(series, version=to, patches=tuple(patch for _, patch, _ in chosen if patch))
    return Report(series, tuple(report for report, _, _ in chosen), carried, tuple(dict.fromkeys(notes)))


def _fitting(stack: Series, releases: Releases) -> set[str]:
    """The patches that the build accepts on the releases that they were written for."""
    return {
        on_base.patch.name
        for on_base in Replay(stack, stack.version, releases).on_bases
        if on_base.applied and not on_base.problem
        if all(match.fuzz <= stack.tolerance.fuzz for match in on_base.applied.matches)
    }


def _results(build: Report, patch: Patch) -> Iterator[Result]:
    carried = iter(build.carried.patches)
    for report in build.patches:
        after = None if report.dropped else next(carried)
        if (report.patch.name, report.patch.directory) == (patch.name, patch.directory):
            yield replace(report, patch=patch), after, build


def _where_unsettled(results: Sequence[Result]) -> Iterator[str]:
    """Names one build, where others settle the patch."""
    pending = [result for result in results if result[0].pending]
    if 0 < len(pending) < len(results):
        report, _, build = pending[0]
        everywhere = set.intersection(*({each.name for each in other.series.patches} for *_, other in results))
        own = ", ".join(each.name for each in build.series.patches if each.name not in everywhere)
        yield f"{report.patch.name} is unsettled in the build with {own or 'no conditional patch'}, but not in all."


def _agreed(results: Sequence[Result], releases: Releases) -> Result:
    """One file serves all builds, so it is settled only if one content is right for them all."""
    if pending := next((result for result in results if result[0].pending), None):
        return pending
    if all(report.dropped for report, _, _ in results):
        return results[0]
    doubts = tuple(dict.fromkeys(doubt for report, _, _ in results for doubt in report.doubts))
    for report, patch, build in sorted(results, key=lambda result: result[0].refreshed is not None):
        if patch and all(_fits(patch, other, releases) for other in results):
            return replace(report, doubts=doubts), patch, build
    report, _, build = results[0]
    stack = build.series.patches
    beneath = stack[: [each.name for each in stack].index(report.patch.name)]
    base = report.patch.base or Base(build.series.version, tuple(each for each in beneath if not each.base))
    unsettled = PatchReport(report.patch, Status.CONFLICT, Why.BUILDS_DIFFER, cves=report.cves)
    return unsettled, replace(report.patch, base=base), build


def _fits(patch: Patch, result: Result, releases: Releases) -> bool:
    """Whether that build accepts it, and gets the edits that it would from its own refresh."""
    _, own, build = result
    if own is None or own.content == patch.content:
        return own is not None
    stack = tuple(patch if each is own else each for each in build.carried.patches)
    again = replay.carry(replace(build.carried, patches=stack), build.to, releases)
    report = next(each for each in again.patches if each.patch is patch)
    if report.status.rank > Status.FUZZ.rank or report in again.refused:
        return False
    tree = releases.trees([build.to])[build.to]
    settled = [each for each in build.carried.patches[: build.carried.patches.index(own)] if not each.base]
    ours, theirs = (
        patched_files([*settled, last], tree, build.series.excluded, build.series.tolerance) for last in (patch, own)
    )
    return ours == theirs
