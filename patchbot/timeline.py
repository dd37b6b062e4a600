"""A series through a run of releases, each carried from the one before."""

from collections import Counter
from itertools import islice, pairwise

from msgspec import Struct

from patchbot.report import PatchReport, Report, Status

FAILING = (Status.CONFLICT, Status.BROKEN)
COSTS = {"break": 10, "still failing": 2, "merged": 4, "fuzz": 2, "offset": 1}
"""Rough shares of a packager's attention, for each release. They only rank patches."""


class Life(Struct, frozen=True):
    """One patch's part in a timeline."""

    reports: dict[str, PatchReport]
    """By release, oldest first. They end where the patch is dropped."""
    earlier: int

    @property
    def name(self) -> str:
        return next(iter(self.reports.values())).patch.name

    @property
    def carried(self) -> dict[str, PatchReport]:
        """The reports from the pin on. Before it, a patch can neither break nor be absorbed."""
        return dict(islice(self.reports.items(), self.earlier, None))

    @property
    def failing(self) -> list[str]:
        """The releases on which it does not apply, through no other patch's fault."""
        return [release for release, report in self.carried.items() if report.status in FAILING]

    @property
    def breaks(self) -> list[str]:
        """The releases at which it began to fail."""
        failing = set(self.failing)
        return [now for before, now in pairwise(["", *self.reports]) if now in failing and before not in failing]

    @property
    def broke_at(self) -> str | None:
        return next(iter(self.breaks), None)

    @property
    def absorbed_at(self) -> str | None:
        return next((release for release, report in self.carried.items() if report.dropped), None)

    @property
    def expenses(self) -> Counter[str]:
        """How often it incurred each of the `COSTS`."""
        rewrites = Counter(str(report.status) for report in self.carried.values() if report.refreshed is not None)
        return rewrites + Counter({"break": len(self.breaks), "still failing": len(self.failing) - len(self.breaks)})

    @property
    def cost(self) -> int:
        expenses = self.expenses
        return sum(cost * expenses[kind] for kind, cost in COSTS.items())


class Timeline(Struct, frozen=True):
    reports: tuple[Report, ...]
    """One for each release."""
    earlier: int = 0
    """How many of them are older than the pin. Those are each measured from the pin, and not carried."""

    @property
    def name(self) -> str:
        return self.reports[0].series.name

    @property
    def releases(self) -> list[str]:
        return [report.to for report in self.reports]

    @property
    def notes(self) -> list[str]:
        older = f"Releases before the pinned {self.reports[0].series.version} are measured from it, and cost nothing."
        notes = [note for report in self.reports for note in report.notes]
        return list(dict.fromkeys([older, *notes] if self.earlier else notes))

    @property
    def lives(self) -> list[Life]:
        """In the series' order. Patches are followed by position, since one file may be listed twice."""
        everyone: list[dict[str, PatchReport]] = [{} for _ in self.reports[0].patches]
        living = everyone
        for index, report in enumerate(self.reports):
            for life, patch in zip(living, report.patches, strict=True):
                life[report.to] = patch
            living = [life for life in living if index < self.earlier or not life[report.to].dropped]
        return [Life(reports, self.earlier) for reports in everyone]

    def costliest(self, count: int = 5) -> list[Life]:
        return sorted((life for life in self.lives if life.cost), key=lambda life: -life.cost)[:count]
