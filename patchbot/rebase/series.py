"""One series from start to finish: choose the release, carry the patches there, verify, and plan the edits."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from typing import TypeVar

from msgspec import Struct, field, structs

from patchbot.engine import Drops, carry
from patchbot.errors import PatchbotError, UnavailableError, UsageError
from patchbot.plan import Plan
from patchbot.project.tracking import Tracked
from patchbot.rebase import pins
from patchbot.rebase.bases import with_bases
from patchbot.rebase.context import Context
from patchbot.rebase.groups import without_harm_to_others
from patchbot.rebase.identifiers import with_mismatches
from patchbot.rebase.leftovers import Leftovers, Outdated
from patchbot.rebase.parallel import in_processes
from patchbot.rebase.planning import Outcome, plan_for
from patchbot.rebase.suggestions import with_attempts
from patchbot.recipes.protocol import Rewrite
from patchbot.report import Failure, Report
from patchbot.series import COMMIT_ID, Attempt
from patchbot.upstream import Upstream

Result = TypeVar("Result")
LONG_SERIES = 100
"""In patches. A shorter one is carried too quickly for its report to be worth keeping."""


class Request(Struct, frozen=True):
    to: str | Mapping[str, str] | None = None
    """One release for all, or one by the series' name. The newest stable release where there is none."""
    drops: Drops = field(default_factory=Drops)
    verify: bool = False
    pinned: bool = False
    """Each series stays at its own pin."""
    written_for: str | None = None
    """The release that the patches were written for, whatever the history says."""
    accept: frozenset[str] = frozenset()
    """The patches whose suggestions to take."""
    attempts: Mapping[str, Attempt] = {}
    """What `resolve --with` has just made of a patch, by its name."""


def check_all(
    everything: Sequence[Tracked | Failure], context: Context, request: Request, jobs: int = 1
) -> list[Outcome | Failure]:
    """These may look at an older release or a branch, and need no checksums.

    A plan has no steps. Its blockers say where the build does not get the pinned release.
    """

    def check(tracked: Tracked, context: Context) -> tuple[Report, Plan]:
        upstream = context.open_upstream(tracked)
        to = target(tracked, everything, context, upstream, request)
        tracked = traced(tracked, context, upstream, to, request.written_for)
        report = _report(tracked, to, upstream, context, request)
        if to == tracked.series.version:
            return report, Plan(blockers=(*tracked.mismatches, *_left_behind(tracked, report, upstream, context)))
        return report, Plan(blockers=tracked.mismatches, refusal=_objection(to, tracked.series.version, upstream))

    return _outcomes(check, everything, context, jobs)


def rebase(tracked: Tracked, context: Context, request: Request) -> Outcome | Failure:
    return rebase_all([tracked], context, request)[0]


def rebase_all(
    everything: Sequence[Tracked | Failure], context: Context, request: Request, jobs: int = 1
) -> list[Outcome | Failure]:
    """More than one job forks, which a process with threads must not ask for. Each plan starts from `context.tree`."""

    def planned(tracked: Tracked, context: Context) -> tuple[Report, Plan]:
        upstream = context.open_upstream(tracked)
        to = target(tracked, everything, context, upstream, request)
        if objection := _objection(to, tracked.series.version, upstream):
            raise UsageError(objection)
        tracked = traced(tracked, context, upstream, to, request.written_for)
        if ahead := next((old for old in tracked.former if tracked.is_behind and upstream.is_older(to, old)), None):
            raise UsageError(
                f"A part of the build is on {ahead} already, which is newer than {to}. Move there instead."
            )
        report = _report(tracked, to, upstream, context, request)
        return report, plan_for(tracked, report, upstream, context)

    results = without_harm_to_others(_outcomes(planned, everything, context, jobs))
    if not any(isinstance(result, Outcome) and result.plan.lock_update for result in results):
        return results
    from patchbot.rebase.locking import with_lock_files  # Slow to import, and only JavaScript needs it.

    return with_lock_files(results, context)


def traced(
    tracked: Tracked, context: Context, upstream: Upstream, to: str | None = None, written_for: str | None = None
) -> Tracked:
    """With what others' changes have left behind: the patches' bases, and the releases that the build is still on."""
    to = to or tracked.series.version
    tracked = with_bases(tracked, context, upstream, to, written_for)
    if behind := pins.lagging(context.tree, tracked, upstream).values():
        tracked = structs.replace(tracked.moved_from(*behind), is_behind=True)
    return with_mismatches(tracked, context, upstream) if to == tracked.series.version else tracked


def _outcomes(
    work: Callable[[Tracked, Context], tuple[Report, Plan]],
    everything: Sequence[Tracked | Failure],
    context: Context,
    jobs: int,
) -> list[Outcome | Failure]:
    shares = len(everything) > 1 and not context.access.answers
    with context.access.one_run() if shares else nullcontext(context.access) as access:
        results = each_series(lambda tracked: work(tracked, structs.replace(context, access=access)), everything, jobs)
    return [
        tracked
        if isinstance(tracked, Failure)
        else result
        if isinstance(result, Failure)
        else Outcome(tracked, *result)
        for tracked, result in zip(everything, results, strict=True)
    ]


def target(
    tracked: Tracked, everything: Sequence[Tracked | Failure], context: Context, upstream: Upstream, request: Request
) -> str:
    pin = tracked.series.version
    if request.pinned:
        return pin
    if named := request.to if isinstance(request.to, str | None) else request.to.get(tracked.name):
        to = upstream.spelt_like(pin, named)
    else:
        to = upstream.newest(pin, tracked.entry.releases)
        sharing = {shared.other for shared in tracked.shared if shared.path is None}
        for other in (other for other in everything if isinstance(other, Tracked) and other.name in sharing):
            theirs = context.open_upstream(other).newest(other.series.version, other.entry.releases)
            to = theirs if theirs != to and upstream.is_older(theirs, to) else to
    return pin if COMMIT_ID.fullmatch(pin) and to != pin and upstream.commit(to) == pin else to


def _objection(to: str, pin: str, upstream: Upstream) -> str | None:
    """Why the pin cannot move there."""
    if to == pin or (COMMIT_ID.fullmatch(pin) and COMMIT_ID.fullmatch(to)):
        return None
    if not upstream.is_release(to):
        return f"{to} is no release, so it cannot be the pin. `patchbot check` can look at it."
    if not re.fullmatch(r"\w[\w.+~!^:-]*", to):  # Upstream chooses its tags, and a pin ends up in scripts.
        return f"{to} has characters that no version should have. Add it to `releases.ignore`."
    if upstream.is_older(to, pin):
        return (
            f"{to} is older than the pinned {pin}, and would lack the patches that were dropped since. "
            "Revert the update instead; `patchbot check` can look at any release."
        )
    return None


def _carrier(tracked: Tracked, context: Context) -> Callable[..., Report]:
    if len(tracked.series.patches) < LONG_SERIES:
        return carry
    from patchbot.rebase.report_cache import cached

    return partial(cached, carry, access=context.access)


def _report(tracked: Tracked, to: str, upstream: Upstream, context: Context, request: Request) -> Report:
    names = request.drops.names & {patch.name for patch in tracked.series.patches}
    series, accept = with_attempts(tracked.series, request.attempts), tuple(sorted(request.accept))
    report = _carrier(tracked, context)(series, to, upstream, Drops(names, request.drops.superseded), accept)
    report = structs.replace(report, notes=(*report.notes, *upstream.notes))
    if not request.verify:
        return report
    from patchbot.verify import verify

    return structs.replace(report, verification=verify(report, tracked.entry, upstream))


def _left_behind(tracked: Tracked, report: Report, upstream: Upstream, context: Context) -> tuple[str, ...]:
    places = pins.lagging(context.tree, tracked, upstream) if tracked.is_behind else {}
    outdated = Outdated(tracked, report, upstream, upstream, context)
    found = Leftovers(tracked, report, outdated, context.tree).search({}, Rewrite({}), fix=False).blockers
    others = (blocker for blocker in found if not blocker.startswith(tuple(f"{place} " for place in places)))
    return (
        *(f"{place} is still on {release}. `patchbot refresh` moves it." for place, release in places.items()),
        *others,
    )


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
