"""What a pull request is to hold, and what was found on the way."""

import hashlib
from datetime import datetime

from msgspec import Struct

from patchbot.bot.verdicts import CommandResults, SavedAttempt, Verdict
from patchbot.plan import Plan
from patchbot.report import PatchReport, Report


class SeriesUpdate(Struct, frozen=True):
    report: Report
    """From the base branch's pin to the release that the pull request pins."""
    newest: str
    changes: tuple[PatchReport, ...]
    """The patches as patchbot's own commits leave them."""
    unrefreshed: tuple[PatchReport, ...] = ()
    unmerged: tuple[PatchReport, ...] = ()
    """The patches that the base branch has gained or changed, and that a person's branch is yet to take in."""
    unverified: str | None = None
    """The new release's archive, if nothing vouches for it."""
    verdict: Verdict | None = None
    attempts: tuple[SavedAttempt, ...] = ()

    @property
    def left(self) -> tuple[PatchReport, ...]:
        return (*self.report.pending, *self.unrefreshed, *self.unmerged)

    @property
    def needs_person(self) -> bool:
        return self.report.needs_person or bool(self.left)

    @property
    def commands(self) -> CommandResults:
        return CommandResults((self.verdict,) if self.verdict else (), self.attempts)


class Update(Struct, frozen=True):
    series: tuple[SeriesUpdate, ...]
    plan: Plan
    """What patchbot would commit. On a branch that a person has taken over, it does not."""
    blockers: tuple[str, ...] = ()
    date: datetime | None = None
    overtaken: bool = False
    """Since the pull request was written, the base branch has moved as far as it would go."""
    waits: bool = False
    """There is no room for its pull request, so only its drift was measured: nothing was planned or built."""
    accepted: frozenset[str] = frozenset()
    releases: str | None = None
    """As `listed_releases` gives them while there is no pull request."""
    offered_releases: str | None = None
    """As it gives them once there is one."""

    @property
    def needs_person(self) -> bool:
        return bool(self.blockers) or any(one.needs_person for one in self.series)

    @property
    def patches(self) -> list[PatchReport]:
        return [patch for one in self.series for patch in one.report.patches]

    @property
    def pinned(self) -> str:
        return " ".join(one.report.series.version for one in self.series)

    @property
    def version(self) -> str:
        return " ".join(one.report.to for one in self.series)

    @property
    def moves(self) -> bool:
        return self.version != self.pinned

    @property
    def refreshes(self) -> str:
        """Tells one refresh of the pinned version from another, by the files that it starts from."""
        if self.moves:
            return ""
        return hashlib.sha256(ascii([(edit.path, edit.before) for edit in self.plan.edits]).encode()).hexdigest()[:10]
