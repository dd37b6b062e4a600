"""What the bot is asked to do for one repository, and what came of it."""

from enum import StrEnum
from pathlib import Path

from msgspec import Struct

from patchbot.errors import UsageError
from patchbot.github.connection import Connection
from patchbot.github.records import Pull
from patchbot.github.verdicts import Verdict, Verifier
from patchbot.project.tracking import Tracked
from patchbot.report import Failure, Report
from patchbot.upstream import Access


class NoSettingsError(UsageError):
    """The branch has no patchbot.yaml."""


class Job(Struct, frozen=True):
    connection: Connection
    clone: Path
    """A bare repository, or the folder of a work tree that holds patchbot.yaml."""
    access: Access
    verify: bool = False
    """Whether the repository's commands may run."""
    verdicts: tuple[Verdict, ...] = ()
    """From another job, in which they did."""
    jobs: int = 1
    names: tuple[str, ...] = ()
    """The series to look after; all when empty."""
    dry_run: bool = False

    @property
    def verifier(self) -> Verifier:
        return Verifier(self.verify, self.verdicts)


class Action(StrEnum):
    """What a series calls for."""

    NOTHING = "up to date"
    STUCK = "needs a person"
    """There is nothing that patchbot could commit, yet the series is not in order."""
    OPEN = "opened"
    UPDATE = "open"
    CLOSE = "closed"
    PUSH = "pushed"
    REFUSED = "closed before, so not reopened"
    CAPPED = "waiting for a place under max_open"
    TAKEN = "its branch is in someone else's use"


class Entry(Struct, frozen=True, kw_only=True):
    """One series on one base branch."""

    name: str
    base: str
    action: Action = Action.NOTHING
    failure: Failure | None = None
    tracked: Tracked | None = None
    report: Report | None = None
    newest: str = ""
    needs_person: bool = False
    todo: tuple[str, ...] = ()
    """What is left to a person where no pull request says so."""
    pull: Pull | None = None
    verdict: Verdict | None = None
    title: str = ""
    body: str = ""
    """With `title`, what the pull request says or would say."""

    @property
    def error(self) -> str | None:
        return self.failure.message if self.failure else None


class Summary(Struct, frozen=True):
    entries: tuple[Entry, ...]
    warnings: tuple[str, ...] = ()
    """What failed without costing a pull request, such as its labels."""

    @property
    def exit_status(self) -> int:
        return max((entry.failure.exit_status for entry in self.entries if entry.failure), default=0)
