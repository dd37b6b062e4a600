"""What the bot is asked to do for one repository, and what came of it."""

from enum import StrEnum
from pathlib import Path

from msgspec import Struct

from patchbot.bot.verdicts import CommandResults, Verifier
from patchbot.errors import UsageError
from patchbot.forges.connection import Connection
from patchbot.project.tracking import Tracked
from patchbot.report import Failure
from patchbot.upstream import Access


class NoSettingsError(UsageError):
    """The branch has no patchbot.yaml."""


class Job(Struct, frozen=True):
    connection: Connection
    clone: Path
    """A bare repository, or the folder of a work tree that holds patchbot.yaml."""
    access: Access
    verifier: Verifier = Verifier()
    jobs: int = 1
    names: tuple[str, ...] = ()
    """The series to look after; all when empty."""
    dry_run: bool = False
    fork: bool = False
    seconds: float | None = None
    """After this long, the series that are left wait for the next run."""


class Action(StrEnum):
    """What a series calls for."""

    NOTHING = "up to date"
    STUCK = "needs a person"
    """There is nothing that patchbot could commit, yet the series is not in order."""
    OPEN = "opened"
    UPDATE = "open"
    CLOSE = "closed"
    PUSH = "pushed"
    MERGE = "merged"
    REFUSED = "closed before, so not reopened"
    CAPPED = "waiting for a place under max_open"
    TAKEN = "its branch is in someone else's use"
    UNREACHED = "left for the next run"


class PullLink(Struct, frozen=True):
    number: int
    url: str
    reference: str


class SeriesResult(Struct, frozen=True, kw_only=True):
    """One series on one base branch."""

    name: str
    base: str
    action: Action = Action.NOTHING
    failure: Failure | None = None
    tracked: Tracked | None = None
    version: str = ""
    """The release that it was measured on."""
    newest: str = ""
    drift: str = ""
    needs_person: bool = False
    todo: tuple[str, ...] = ()
    """What is left to a person where no pull request says so."""
    pull: PullLink | None = None
    commands: CommandResults = CommandResults()
    title: str = ""
    body: str = ""
    """With `title`, what the pull request would say after a dry run. Of series that share one, the first has it."""

    @property
    def left_to(self) -> str | None:
        """The other bot that is to make the next bump."""
        series = self.tracked.series if self.tracked else None
        return series.bumped_by if series and self.newest != series.version else None

    @property
    def error(self) -> str | None:
        return self.failure.message if self.failure else None


class Summary(Struct, frozen=True):
    results: tuple[SeriesResult, ...]
    warnings: tuple[str, ...] = ()
    """What failed without costing a pull request, such as its labels."""
    stopped: str | None = None
    """Why the run ended early."""

    @property
    def exit_status(self) -> int:
        return max([3 * bool(self.stopped), *(one.failure.exit_status for one in self.results if one.failure)])
