"""Carries a series through every release in a range."""

from collections.abc import Callable

from patchbot.engine import carry
from patchbot.errors import UsageError
from patchbot.project.tracking import Tracked
from patchbot.rebase.context import Context
from patchbot.timeline import Timeline
from patchbot.upstream import open_upstream, version_order


def timeline(
    tracked: Tracked, context: Context, first: str | None, last: str | None, progress: Callable[[str], None]
) -> Timeline:
    """From the pin to the newest stable release by default. `last` may be a pre-release or a branch."""
    series, allowed = tracked.series, tracked.entry.releases
    upstream = open_upstream(series.upstream, context.tree, context.access)
    first, last = (name and upstream.spelt_like(series.version, name) for name in (first, last))
    first = first or series.version
    if not upstream.is_release(first):
        raise UsageError(f"--from takes a release, and {first} is none.")
    last = last or upstream.newest(max(first, series.version, key=version_order), allowed)
    if upstream.is_release(last) and version_order(last) < version_order(first):
        raise UsageError(f"The range runs backwards: {last} is older than {first}.")

    reports = []
    releases = upstream.between(first, last, allowed)
    pin = version_order(series.version)
    earlier = sum(upstream.is_release(release) and version_order(release) < pin for release in releases)
    for number, release in enumerate(releases, 1):
        progress(f"{series.name} {release} ({number} of {len(releases)})")
        reports.append(carry(series, release, upstream))
        if number > earlier:
            series = reports[-1].carried
    return Timeline(tuple(reports), earlier)
