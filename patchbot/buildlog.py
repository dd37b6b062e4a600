"""What a build log tells."""

from typing import Literal

from msgspec import Struct

from patchbot.report import PatchReport

Cause = Literal["none", "patch", "disk", "memory", "timeout", "network", "build"]


class Quote(Struct, frozen=True, order=True):
    line: int
    text: str


class BuildLog(Struct, frozen=True):
    cause: Cause
    quotes: tuple[Quote, ...]
    """The lines that decide the cause."""
    patches: tuple[PatchReport, ...]

    @property
    def needs_person(self) -> bool:
        return self.cause != "none" or any(patch.pending for patch in self.patches)
