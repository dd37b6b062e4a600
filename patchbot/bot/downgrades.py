"""A pull request that moves a pin back. Its patches may all apply while those that were dropped since are missing."""

from contextlib import suppress
from datetime import UTC, datetime

from patchbot.bot.observe import Revision
from patchbot.errors import UsageError
from patchbot.project.config import load_settings
from patchbot.project.hunks import hunks_digest
from patchbot.project.past import Earlier, SeriesPast
from patchbot.project.tracking import Tracked, track
from patchbot.rebase import Context
from patchbot.report import Failure

EVER = datetime(1971, 1, 1, tzinfo=UTC)
REVERT = "To go back, revert the commits of the update: that restores its patches and checksums too."
LACKS = "This moves back from {old} to {new}, but lacks {names}, which the series had before {old}. " + REVERT
UNKNOWN = "Not checked: whether {new} needs a patch that was dropped on the way to {old}."
FORWARD_ONLY = "This moves {name} back from {old} to {new}, and patchbot only carries patches forward. " + REVERT


def moved_back_from(tracked: Tracked, context: Context) -> str | None:
    if not tracked.is_behind:
        return None
    with suppress(UsageError):  # The check reports it.
        upstream = context.open_upstream(tracked)
        return next((old for old in tracked.former if upstream.is_older(tracked.series.version, old)), None)
    return None


def missing_patches(tracked: Tracked, old: str, start: Revision) -> Failure | None:
    """Compares with the series before its last update. `start` is what the pull request builds on."""
    new, before = tracked.series.version, _before_last_move(tracked.name, start)
    if before:
        earlier, updated = before
        # To remove one in this very pull request is a person's decision.
        present = [*updated.series.patches, *tracked.series.patches]
        names, digests = {patch.name for patch in present}, set(map(hunks_digest, present))
        gone = (patch for patch in earlier.series.patches if patch.name not in names)
        if lost := [patch.name for patch in gone if hunks_digest(patch) not in digests]:
            return Failure(tracked.name, LACKS.format(old=old, new=new, names=", ".join(lost)), 1)
        if earlier.series.version == new:
            return None
    return Failure(tracked.name, UNKNOWN.format(old=old, new=new), 0)


def _before_last_move(name: str, start: Revision) -> tuple[Tracked, Tracked] | None:
    """The series then, and at `start`."""
    with suppress(UsageError):
        found = track(start.tree, load_settings(start.tree), [name])
        if start.history and isinstance(now := found[0], Tracked):
            with start.history.past() as past:
                moved = past and past.deep_enough(lambda: SeriesPast(now, start.tree, past).last_move(EVER))
                return (moved.tracked, now) if isinstance(moved, Earlier) else None
    return None
