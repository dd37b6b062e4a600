"""What became of a series on a release. Line numbers count from 1."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

from patchbot.reasons import Reason
from patchbot.series import Patch, Series


class Status(StrEnum):
    """In order of how much attention each needs."""

    CLEAN = "clean"
    OFFSET = "offset"
    FUZZ = "fuzz"
    MERGED = "merged"
    UPSTREAMED = "upstreamed"
    SUPERSEDED = "superseded"
    CONFLICT = "conflict"
    BLOCKED = "blocked"
    BROKEN = "broken"

    @property
    def rank(self) -> int:
        return RANKS[self]

    @property
    def settled(self) -> bool:
        return self.rank <= Status.UPSTREAMED.rank


RANKS = {status: rank for rank, status in enumerate(Status)}


class Place(Struct, frozen=True):
    file: str
    line: int


class CommitRef(Struct, frozen=True):
    id: str
    subject: str


class Conflict(Struct, frozen=True):
    """All that a person needs to settle one hunk."""

    reason: Reason
    hunk: bytes
    """As it stands in the patch, from its header on."""
    old: bytes
    """The lines that it was written against."""
    ours: bytes
    """Those lines with the hunk applied."""
    new: bytes
    """What upstream made of those lines; empty where they are gone."""
    where: Place | None = None
    """Where `new` starts in the new release."""
    likely_home: Place | None = None
    """Where code that vanished has most likely gone."""
    commits: tuple[CommitRef, ...] = ()
    """The upstream commits that changed those lines."""


class HunkReport(Struct, frozen=True):
    """`number`, `line`, `offset` and `fuzz` are GNU patch's; the last three are None where it rejects the hunk."""

    file: str
    number: int
    line: int | None
    offset: int | None
    fuzz: int | None
    status: Status
    placed: Place | None = None
    patch_line: int | None = None
    """Where the hunk starts in the patch file."""
    conflict: Conflict | None = None


class Sighting(Struct, frozen=True):
    text: bytes
    place: Place


class Evidence(Struct, frozen=True):
    """Why upstream is thought to have a patch."""

    found: tuple[Sighting, ...] = ()
    """The patch's added lines that the release has gained."""
    missing: tuple[bytes, ...] = ()
    """Its added lines that were not found."""
    surviving: tuple[Sighting, ...] = ()
    """Its removed lines that the release still has."""
    alike: tuple[Sighting, ...] = ()
    """Upstream's new lines that resemble the missing ones."""
    commit: CommitRef | None = None
    """The patch's own commit upstream."""


class Doubt(Struct, frozen=True):
    """A change of upstream's that may undo or duplicate a settled patch, which only a person can tell."""

    reason: Reason
    place: Place
    """In the new release."""
    text: bytes = b""
    """Upstream's line."""


class Suggestion(Struct, frozen=True):
    """A likely rewrite of an unsettled patch. It lands only when a person accepts it."""

    how: Reason
    content: bytes
    needs: tuple[str, ...] = ()
    """The earlier patches whose suggestions must be accepted with it."""
    doubts: tuple[Doubt, ...] = ()
    """They become the patch's own once it is accepted."""


class PatchReport(Struct, frozen=True):
    patch: Patch
    status: Status
    reason: Reason
    hunks: tuple[HunkReport, ...] = ()
    refreshed: bytes | None = None
    """The bytes to write; None where the file stays as it is."""
    targets: tuple[str, ...] = ()
    """The files of the new release that the settled patch changes."""
    evidence: Evidence | None = None
    cves: tuple[str, ...] = ()
    """The CVEs that its name or header mentions."""
    dropped_on_request: bool = False
    applies_anyway: bool = False
    """Unsettled, yet GNU patch accepts it: the build may go green with a wrong result."""
    doubts: tuple[Doubt, ...] = ()
    suggestion: Suggestion | None = None

    @property
    def dropped(self) -> bool:
        return self.dropped_on_request or self.status is Status.UPSTREAMED

    @property
    def pending(self) -> bool:
        return not (self.status.settled or self.dropped_on_request)


VerifyOutcome = Literal["passed", "regressed", "fixed", "already-failing", "spurious", "skipped"]


class Verification(Struct, frozen=True):
    """The `verify` command on the patched new release, against the patched pinned one."""

    outcome: VerifyOutcome
    reason: str
    excerpt: str = ""
    """The part of the log that matters."""
    upstream_fails: bool | None = None
    """After a regression: whether the new release fails without any patch, too."""
    culprit: str | None = None
    """After a regression: the first patch with which it fails."""


class Report(Struct, frozen=True):
    series: Series
    patches: tuple[PatchReport, ...]
    carried: Series
    """The series after a refresh, ready to be carried again: new pin and bytes, drops gone, bases on what pends."""
    notes: tuple[str, ...] = ()
    """What a reader should know, beginning with the series' own notes."""
    verification: Verification | None = None

    @property
    def to(self) -> str:
        return self.carried.version

    @property
    def pending(self) -> tuple[PatchReport, ...]:
        return tuple(patch for patch in self.patches if patch.pending)

    @property
    def doubts(self) -> tuple[Doubt, ...]:
        return tuple(doubt for patch in self.patches for doubt in patch.doubts)

    @property
    def refused(self) -> tuple[PatchReport, ...]:
        """The patches that fit, but with more offset or fuzz than the build accepts until they are refreshed."""
        accepts = self.series.tolerance.accepts
        return tuple(
            patch
            for patch in self.patches
            if patch.status in (Status.OFFSET, Status.FUZZ)
            and not all(accepts(hunk.offset or 0, hunk.fuzz or 0) for hunk in patch.hunks)
        )

    @property
    def needs_person(self) -> bool:
        return bool(self.pending) or (self.verification is not None and self.verification.outcome == "regressed")


class Failure(Struct, frozen=True):
    """A series that could not be checked."""

    name: str
    message: str
    exit_status: int
    version: str | None = None
