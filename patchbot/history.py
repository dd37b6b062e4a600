"""Carries a series through every release in a range."""

from collections.abc import Callable

from patchbot.context import Context
from patchbot.engine import carry
from patchbot.errors import UsageError
from patchbot.timeline import Timeline
from patchbot.tracking import Tracked
from patchbot.upstream import open_upstream, version_order


def timeline(
    tracked: Tracked, context: Context, first: str | None, last: str | None, progress: Callable[[str], None]
) -> Timeline:
    """From the pin to the newest stable release by default. `last` may be a pre-release or a branch."""
    series, allowed = tracked.series, tracked.entry.releases
    upstream = open_upstream(series.upstream, context.tree, context.access)
    first = first or series.version
    if not upstream.is_release(first):
        raise UsageError(f"--from takes a release, and {first} is none.")
    if version_order(first) < version_order(series.version):
        raise UsageError(
            f"The patches are written for {series.version}, so they tell nothing of the older {first}. "
            "Run history in a checkout from that time."
        )
    last = last or upstream.newest(first, allowed)
    if upstream.is_release(last) and version_order(last) < version_order(first):
        raise UsageError(f"The range runs backwards: {last} is older than {first}.")

    reports = []
    releases = upstream.between(first, last, allowed)
    for number, release in enumerate(releases, 1):
        progress(f"{series.name} {release} ({number} of {len(releases)})")
        reports.append(carry(series, release, upstream))
        series = reports[-1].carried
    return Timeline(tuple(reports))
