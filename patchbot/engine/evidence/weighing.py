"""Weighs how much of a patch the new release has. This advises; only `presence` and `commits` prove."""

from collections.abc import Sequence

from msgspec import Struct

from patchbot.engine.evidence.signs import Sign, SignReader
from patchbot.engine.merging.drift import Drift
from patchbot.engine.merging.fate import Merge
from patchbot.report import Evidence

ENOUGH = 0.5
LIKENESS = 0.75


class Weighing(Struct, frozen=True):
    signs: tuple[Sign, ...]

    @property
    def evidence(self) -> Evidence:
        parts = [sign.evidence for sign in self.signs]
        return Evidence(
            found=tuple(line for part in parts for line in part.found),
            missing=tuple(line for part in parts for line in part.missing),
            surviving=tuple(line for part in parts for line in part.surviving),
            alike=tuple(line for part in parts for line in part.alike),
        )

    @property
    def untouched(self) -> bool:
        return any(sign.untouched for sign in self._essential)

    @property
    def undone(self) -> bool:
        return any(sign.undone for sign in self._essential)

    @property
    def mostly_there(self) -> bool:
        seen = sum(sign.seen for sign in self._essential)
        resembled = sum(sign.resembled for sign in self._essential)
        # Likenesses only add to what is really there.
        return seen + min(resembled * LIKENESS, seen) > ENOUGH * sum(sign.size for sign in self._essential)

    @property
    def code_vanished(self) -> bool:
        dealt_with = all(sign.vanished or sign.seen >= ENOUGH * sign.size for sign in self._essential)
        return dealt_with and any(sign.vanished for sign in self._essential)

    @property
    def _essential(self) -> Sequence[Sign]:
        return [sign for sign in self.signs if not sign.incidental] or self.signs


def weigh(merge: Merge, drift: Drift) -> Weighing:
    return Weighing(tuple(sign for fate in merge.files for sign in SignReader(fate, drift).signs()))
