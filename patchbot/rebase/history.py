"""Carries a series through every release in a range."""

from collections.abc import Callable

from patchbot.engine import carry
from patchbot.errors import UsageError
from patchbot.project.tracking import Tracked
from patchbot.rebase.context import Context
from patchbot.rebase.series import traced
from patchbot.timeline import Timeline


def timeline(
    tracked: Tracked, context: Context, first: str | None, last: str | None, progress: Callable[[str], None]
) -> Timeline:
    """From the pin to the newest stable release by default. `last` may be a pre-release or a branch."""
    allowed = tracked.entry.releases
    upstream = context.open_upstream(tracked)
    series = traced(tracked, context, upstream).series
    first, last = (name and upstream.spelt_like(series.version, name) for name in (first, last))
    first = first or series.version
    if first != series.version and not upstream.is_release(first):
        raise UsageError(f"--from takes a release, and {first} is none.")
    last = last or upstream.newest(series.version if upstream.is_older(first, series.version) else first, allowed)
    if upstream.is_release(last) and upstream.is_older(last, first):
        raise UsageError(f"The range runs backwards: {last} is older than {first}.")

    reports = []
    releases = upstream.between(first, last, allowed)
    earlier = sum(upstream.is_release(release) and upstream.is_older(release, series.version) for release in releases)
    for number, release in enumerate(releases, 1):
        progress(f"{series.name} {release} ({number} of {len(releases)})")
        reports.append(carry(series, release, upstream))
        if number > earlier:
            series = reports[-1].carried
    return Timeline(tuple(reports), earlier)
