"""What a patch is judged by, and the outcome."""

from msgspec import Struct

from patchbot.engine.evidence.commits import Log
from patchbot.engine.merging.drift import Drift
from patchbot.engine.merging.fate import Merge
from patchbot.engine.patching.apply import Application
from patchbot.engine.patching.originals import Original
from patchbot.engine.patching.stack import Stack
from patchbot.report import Evidence, Status


class Lacking(Struct, frozen=True):
    """The earlier patches that the new stack is without."""

    unsettled: list[Original]
    dropped: list[Original]
    """At a person's request."""


class Case(Struct, frozen=True):
    original: Original
    measured: Application
    """GNU patch's own attempt on the new stack."""
    lacking: Lacking
    drift: Drift
    log: Log


class Verdict(Struct, frozen=True):
    status: Status
    reason: str
    merge: Merge | None = None
    after: Stack | None = None
    """The new stack with the patch on it, where it is carried."""
    refreshed: bytes | None = None
    evidence: Evidence | None = None


def blocked_by(blocker: Original, merge: Merge | None = None) -> Verdict:
    return Verdict(Status.BLOCKED, f"Builds on {blocker.patch.name}, which is not settled.", merge)


def sentence(clause: str) -> str:
    return clause[:1].upper() + clause[1:].removesuffix(".") + "."


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" + "s" * (count != 1)
