"""Carries a series whose patches differ from build to build: each build's own stack, and then one report for all."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache

from msgspec.structs import replace

from patchbot.engine import replay
from patchbot.engine.patching.apply import patched_files
from patchbot.engine.replay import Drops, Releases
from patchbot.reasons import Why
from patchbot.report import PatchReport, Report, Status
from patchbot.series import Base, Patch, Series

Result = tuple[PatchReport, Patch | None, Report]
"""Of one patch in one build: its report, what is carried on unless it is dropped, and the report of that build."""


def carry(series: Series, to: str, releases: Releases, drops: Drops = Drops(), accept: Collection[str] = ()) -> Report:
    """`accept` names the patches that are to become their suggestions."""
    if not series.builds:
        return replay.carry(series, to, releases, drops, accept)
    builds = [replay.carry(series.only(names), to, releases, drops, accept) for names in series.builds]
    whole = cache(lambda: replay.carry(series, to, releases, drops, accept))
    notes = [note for build in builds for note in build.notes]
    chosen = []
    for patch in series.patches:
        results = [result for build in builds for result in _results(build, patch)]
        # A stack to which it did not even apply at its base may be one that no build has.
        sound = [result for result in results if result[0].status is not Status.BROKEN]
        chosen.append(_agreed(sound or [*_results(whole(), patch)], releases))
        if len(sound) < len(results) and chosen[-1][0].status is not Status.BROKEN:
            notes.append(f"{patch.name} needs a patch that only some builds get, so it was checked for those alone.")
    carried = replace(series, version=to, patches=tuple(patch for _, patch, _ in chosen if patch))
    return Report(series, tuple(report for report, _, _ in chosen), carried, tuple(dict.fromkeys(notes)))


def _results(build: Report, patch: Patch) -> Iterator[Result]:
    carried = iter(build.carried.patches)
    for report in build.patches:
        after = None if report.dropped else next(carried)
        if (report.patch.name, report.patch.directory) == (patch.name, patch.directory):
            yield replace(report, patch=patch), after, build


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
