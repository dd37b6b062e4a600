"""A patch on a release in a few characters, which need no colour."""

from collections import Counter

from patchbot.render.wording import counted, largest_fuzz, largest_offset
from patchbot.report import PatchReport, Status
from patchbot.timeline import REWRITE_COSTS, Life

LEGEND = {
    Status.CLEAN: ("·", "applies exactly"),
    Status.OFFSET: ("+12", "moved by so many lines"),
    Status.FUZZ: ("~1", "context changed, with this fuzz"),
    Status.MERGED: ("M", "needed a merge"),
    Status.UPSTREAMED: ("✓", "upstream has it"),
    Status.SUPERSEDED: ("?", "probably no longer needed"),
    Status.CONFLICT: ("✕", "needs a person"),
    Status.BLOCKED: ("B", "waits for an earlier patch"),
    Status.BROKEN: ("!", "cannot be applied at all"),
}


def mark(patch: PatchReport) -> str:
    if patch.status is Status.OFFSET:
        return f"{largest_offset(patch) or 0:+}"
    if patch.status is Status.FUZZ:
        return f"~{largest_fuzz(patch) or ''}"
    return LEGEND[patch.status][0]


def fate(life: Life) -> str:
    """Such as "conflict at 1.2, absorbed at 1.4"; empty for a patch that was carried all the way."""
    events = [f"{life.reports[release].status} at {release}" for release in life.breaks]
    return ", ".join(events + [f"absorbed at {life.absorbed_at}"] * bool(life.absorbed_at))


def expenses(life: Life) -> str:
    """What its cost is made of, such as "1 break, 3 offset"."""
    rewrites = Counter(report.status for report in life.reports.values() if report.refreshed is not None)
    parts = [f"{rewrites[status]} {status}" for status in reversed(REWRITE_COSTS) if rewrites[status]]
    return ", ".join([counted(len(life.breaks), "break")] * bool(life.breaks) + parts)
