"""What is queued, and what passes between a worker and a job's process.

`QueuedJob` and `Watch` are stored as JSON, so a new field needs a default and an old one keeps its name.
"""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from patchbot.app.settings import Endpoints

MEGABYTE = 2**20


class Repository(Struct, frozen=True):
    id: int
    installation: int
    name: str


class Run(Struct, frozen=True, tag="run"):
    """Bring the repository's pull requests up to date, or offer it settings."""


class Check(Struct, frozen=True, tag="check"):
    number: int


class Recheck(Struct, frozen=True, tag="recheck"):
    """A check of the open pull requests whose head this commit is."""

    commit: str


class Ask(Struct, frozen=True, tag="ask"):
    """A run, if the user who ticked a box or wrote a command has write access."""

    user: str


Task = Run | Check | Recheck | Ask


class QueuedJob(Struct, frozen=True):
    """Names no commit: a job reads what GitHub has when it starts, so equal jobs can be merged and any repeated."""

    repository: int
    task: Task
    attempt: int = 0


class Watch(Struct, frozen=True):
    """What the last run depended on, which tells the deliveries that matter from the rest."""

    bases: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    """Files and folders; the root is the empty path."""
    upstreams: tuple[str, ...] = ()
    """Those on this GitHub, as `owner/name` in lower case."""

    def covers(self, changed: Iterable[str]) -> bool:
        prefixes = tuple(f"{path}/" if path else "" for path in self.paths)
        return any(f"{path}/".startswith(prefixes) for path in changed)


class Order(Struct, frozen=True):
    """All that a job's process is told."""

    task: Task
    repository: Repository
    github: Endpoints
    bot: str | None
    allowed_hosts: tuple[str, ...]
    cache: str
    scratch: str
    seconds: int = 900
    """After which the process is ended."""
    excess: str | None = None
    """Why the task was ended at a limit. With this, the process only tells the maintainers so."""


Outcome = Literal["done", "refused", "over_limit", "failed", "interrupted", "removed"]


class Result(Struct, frozen=True, tag=True):
    """Only `failed` and `interrupted` jobs are worth trying again."""

    outcome: Outcome
    detail: str = ""
    watch: Watch | None = None


class NeedToken(Struct, frozen=True, tag=True):
    pass


class Token(Struct, frozen=True):
    value: str
    expires: float
