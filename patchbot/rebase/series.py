"""One series from start to finish: choose the release, carry the patches there, verify, and plan the edits."""

import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from msgspec import Struct, field, structs

from patchbot.engine import Drops, carry
from patchbot.errors import PatchbotError, UnavailableError, UsageError
from patchbot.plan import Plan
from patchbot.project.tracking import Tracked
from patchbot.rebase.context import Context
from patchbot.rebase.parallel import in_processes
from patchbot.rebase.planning import plan_for
from patchbot.report import Failure, Report
from patchbot.upstream import COMMIT_ID, Upstream, open_upstream, version_order

Result = TypeVar("Result")


class Request(Struct, frozen=True):
    to: str | None = None
    """The newest stable release when None."""
    drops: Drops = field(default_factory=Drops)
    verify: bool = False
    pinned: bool = False
    """Each series stays at its own pin."""


class Outcome(Struct, frozen=True):
    tracked: Tracked
    report: Report
    plan: Plan


def check_all(
    everything: Sequence[Tracked | Failure], context: Context, request: Request, jobs: int = 1
) -> list[Report | Failure]:
    """Reports without plans. These may look at an older release or a branch, and need no checksums."""

    def check(tracked: Tracked) -> Report:
        upstream = open_upstream(tracked.series.upstream, context.tree, context.access)
        return _report(tracked, _target(tracked, upstream, request), upstream, request)

    return each_series(check, everything, jobs)


def rebase(tracked: Tracked, context: Context, request: Request) -> Outcome | Failure:
    return rebase_all([tracked], context, request)[0]


def rebase_all(
    everything: Sequence[Tracked | Failure], context: Context, request: Request, jobs: int = 1
) -> list[Outcome | Failure]:
    """More than one job forks, which a process with threads must not ask for. Each plan starts from `context.tree`."""

    def planned(tracked: Tracked) -> tuple[Report, Plan]:
        upstream = open_upstream(tracked.series.upstream, context.tree, context.access)
        to = _target(tracked, upstream, request)
        _refuse_as_pin(to, tracked.series.version, upstream)
        report = _report(tracked, to, upstream, request)
        return report, plan_for(tracked, report, upstream, context)

    results: list[Outcome | Failure] = []
    for tracked, result in zip(everything, each_series(planned, everything, jobs), strict=True):
        if isinstance(result, Failure):
            results.append(result)
        elif isinstance(tracked, Tracked):
            results.append(Outcome(tracked, *result))
    return _without_harm_to_others(results)


def _target(tracked: Tracked, upstream: Upstream, request: Request) -> str:
    pin = tracked.series.version
    if request.pinned:
        return pin
    return upstream.spelt_like(pin, request.to) if request.to else upstream.newest(pin, tracked.entry.releases)


def _refuse_as_pin(to: str, pin: str, upstream: Upstream) -> None:
    pins_a_commit = COMMIT_ID.fullmatch(pin)
    if to == pin or (pins_a_commit and COMMIT_ID.fullmatch(to)):
        return
    if not upstream.is_release(to):
        raise UsageError(f"{to} is no release, so it cannot be the pin. `patchbot check` can look at it.")
    if not re.fullmatch(r"\w[\w.+~!^:-]*", to):  # Upstream chooses its tags, and a pin ends up in scripts.
        raise UsageError(f"{to} has characters that no version should have. Add it to `releases.ignore`.")
    if not pins_a_commit and version_order(to) < version_order(pin):
        raise UsageError(
            f"{to} is older than the pinned {pin}, and would lack the patches that were dropped since. "
            "Revert the update instead; `patchbot check` can look at any release."
        )


def _report(tracked: Tracked, to: str, upstream: Upstream, request: Request) -> Report:
    names = request.drops.names & {patch.name for patch in tracked.series.patches}
    report = carry(tracked.series, to, upstream, Drops(names, request.drops.superseded))
    if not request.verify:
        return report
    from patchbot.verify import verify

    return structs.replace(report, verification=verify(report, tracked.entry, upstream))


def each_series(
    work: Callable[[Tracked], Result], everything: Sequence[Tracked | Failure], jobs: int
) -> list[Result | Failure]:
    """One series failing does not stop the others."""

    def attempt(tracked: Tracked | Failure) -> Result | Failure:
        if isinstance(tracked, Failure):
            return tracked
        try:
            return work(tracked)
        except PatchbotError as error:
            return tracked.failure(error)
        except (OSError, MemoryError) as error:
            return tracked.failure(UnavailableError(str(error) or "There is not enough memory."))

    def crashed(tracked: Tracked | Failure, how: str) -> Failure:
        return Failure(tracked.name, f"Its process {how}.", UnavailableError.exit_status)

    return in_processes(attempt, everything, jobs, crashed)


def _without_harm_to_others(results: list[Outcome | Failure]) -> list[Outcome | Failure]:
    """A series may change what it shares with another only where that one makes the same change."""
    outcomes = {result.tracked.name: result for result in results if isinstance(result, Outcome)}
    checked = [
        result.tracked.failure(UsageError(harm))
        if isinstance(result, Outcome) and (harm := harm_to_others(result, outcomes))
        else result
        for result in results
    ]
    return results if checked == results else _without_harm_to_others(checked)


def harm_to_others(outcome: Outcome, outcomes: dict[str, Outcome]) -> str | None:
    edits = {edit.path: edit for edit in outcome.plan.edits}
    for shared in outcome.tracked.shared if edits else ():
        other = outcomes.get(shared.other)
        if shared.path is None:
            if outcome.report.to != (other.report.to if other else outcome.report.series.version):
                fix = "Move both to the same release with one `patchbot refresh`."
                return f"Its version is also that of {shared.other}. {fix}"
        elif shared.path in edits and not (other and edits[shared.path] in other.plan.edits):
            return f"{shared.path} has to change, but {shared.other} uses it too. Give each series its own copy."
    return None
