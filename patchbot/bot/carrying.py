"""Carries or checks the series of one pull request: all of them, or none."""

from collections.abc import Sequence

from msgspec.structs import replace

from patchbot.errors import UnavailableError, UsageError
from patchbot.plan import Plan
from patchbot.project.tracking import Tracked
from patchbot.rebase import Context, Outcome, Request, check_all, rebase_all
from patchbot.rebase.combining import combine
from patchbot.report import Failure, PatchReport, Report, Status


def carry_together(group: Sequence[Tracked], context: Context, request: Request) -> tuple[list[Report], Plan]:
    """Line numbers alone are worth no commit, unless the build refuses an offset."""
    reports, plan = _carry(group, context, request)
    if plan.steps and all(map(_only_shifted, reports)):
        as_numbered = [replace(tracked, series=replace(tracked.series, renumber=False)) for tracked in group]
        if not (rest := _carry(as_numbered, context, request)[1]).steps:
            return reports, rest
    return reports, plan


def check_together(group: Sequence[Tracked], context: Context, request: Request) -> list[Outcome]:
    return _outcomes(check_all(group, context, request))


def moved_by_others(tracked: Tracked, earlier: str) -> Tracked:
    """Whoever moved it from the `earlier` version may have left a checksum, so the old archives are looked for too."""
    return tracked if earlier == tracked.series.version else replace(tracked.moved_from(earlier), is_behind=True)


def unrefreshed(report: Report) -> tuple[PatchReport, ...]:
    """The settled patches that a build would get wrong, or refuse, until `refresh` has been run."""
    refused = report.refused
    return tuple(one for one in report.patches if one.status in (Status.MERGED, Status.UPSTREAMED) or one in refused)


def committed(report: Report, plan: Plan) -> tuple[PatchReport, ...]:
    """Without the patches whose drop waits for the plan's blockers."""
    return tuple(one for one in report.patches if one.patch.name not in plan.held)


def faults(outcome: Outcome) -> tuple[str, ...]:
    """Of a series that was checked as it stands: why the build does not get it."""
    return tuple(dict.fromkeys([*outcome.report.series.faults, *outcome.plan.blockers]))


def _carry(group: Sequence[Tracked], context: Context, request: Request) -> tuple[list[Report], Plan]:
    plan, results = combine(rebase_all(group, context, request))
    return [outcome.report for outcome in _outcomes(results)], plan


def _outcomes(results: Sequence[Outcome | Failure]) -> list[Outcome]:
    if failures := [result for result in results if isinstance(result, Failure)]:
        worst = max(failures, key=lambda failure: failure.exit_status)
        kind = UsageError if worst.exit_status == UsageError.exit_status else UnavailableError
        raise kind(f"{worst.name}: {worst.message}" if len(results) > 1 else worst.message)
    return [result for result in results if isinstance(result, Outcome)]


def _only_shifted(report: Report) -> bool:
    changed = (patch for patch in report.patches if patch.refreshed is not None or patch.dropped)
    shifted = all(patch.status is Status.OFFSET and not patch.dropped for patch in changed)
    return report.to == report.series.version and shifted and not report.refused
