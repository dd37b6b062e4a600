"""A series through a run of releases, each carried from the one before."""

from itertools import pairwise

from msgspec import Struct

from patchbot.report import PatchReport, Report, Status

REWRITE_COSTS = {Status.OFFSET: 1, Status.FUZZ: 2, Status.MERGED: 4}
BREAK_COST = 10
"""Rough shares of a packager's attention. They only rank patches."""


class Life(Struct, frozen=True):
    """One patch's part in a timeline."""

    reports: dict[str, PatchReport]
    """By release, oldest first. They end where the patch is dropped."""

    @property
    def name(self) -> str:
        return next(iter(self.reports.values())).patch.name

    @property
    def breaks(self) -> list[str]:
        """The releases at which it came to need a person."""
        states = [("", False), *((release, report.pending) for release, report in self.reports.items())]
        return [release for (_, was_pending), (release, pending) in pairwise(states) if pending and not was_pending]

    @property
    def broke_at(self) -> str | None:
        return next(iter(self.breaks), None)

    @property
    def absorbed_at(self) -> str | None:
        return next((release for release, report in self.reports.items() if report.dropped), None)

    @property
    def cost(self) -> int:
        rewrites = (report.status for report in self.reports.values() if report.refreshed is not None)
        return sum(REWRITE_COSTS.get(status, 0) for status in rewrites) + BREAK_COST * len(self.breaks)


class Timeline(Struct, frozen=True):
    reports: tuple[Report, ...]
    """One for each release."""

    @property
    def name(self) -> str:
        return self.reports[0].series.name

    @property
    def releases(self) -> list[str]:
        return [report.to for report in self.reports]

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for report in self.reports for note in report.notes))

    @property
    def lives(self) -> list[Life]:
        """In the series' order. Patches are followed by position, since one file may be listed twice."""
        everyone: list[dict[str, PatchReport]] = [{} for _ in self.reports[0].patches]
        living = everyone
        for report in self.reports:
            for life, patch in zip(living, report.patches, strict=True):
                life[report.to] = patch
            living = [life for life in living if not life[report.to].dropped]
        return [Life(reports) for reports in everyone]

    def costliest(self, count: int = 5) -> list[Life]:
        return sorted((life for life in self.lives if life.cost), key=lambda life: -life.cost)[:count]
