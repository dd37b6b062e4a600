"""A patch on a release in a few characters, which need no colour."""

from patchbot.render.wording import largest_fuzz, largest_offset
from patchbot.report import PatchReport, Status
from patchbot.timeline import COSTS, Life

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
    """Such as "broke at 1.2, absorbed at 1.4"; empty for a patch that was carried all the way."""
    superseded = [release for release, report in life.carried.items() if report.status is Status.SUPERSEDED]
    events = dict.fromkeys(life.breaks, "broke") | dict.fromkeys(superseded[:1], "superseded")
    events |= {life.absorbed_at: "absorbed"} if life.absorbed_at else {}
    return ", ".join(f"{events[release]} at {release}" for release in life.reports if release in events)


def expenses(life: Life) -> str:
    """Such as "1 break, 3 offset"."""
    counts = life.expenses
    return ", ".join(f"{counts[kind]} {kind}" for kind in COSTS if counts[kind])
