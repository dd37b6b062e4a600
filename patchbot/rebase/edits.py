"""Changes by hand that would otherwise turn a series green: an edit to a pending patch, and a step back."""

from contextlib import suppress

from msgspec import structs

from patchbot.engine import carry
from patchbot.errors import PatchbotError, UsageError
from patchbot.project import pending
from patchbot.project.hunks import hunks_digest
from patchbot.project.tracking import Tracked
from patchbot.report import Status
from patchbot.series import Base, Patch, Series
from patchbot.tree import Tree
from patchbot.upstream import Upstream


def with_unsettled_edits(tracked: Tracked, tree: Tree, upstream: Upstream) -> Tracked:
    """A pending patch stays so after an edit that leaves it written for its base, and in conflict from there."""
    series = tracked.series
    if not tracked.record:
        return tracked
    bases = pending.bases_before_edits(series, pending.read_record(tree, tracked.record, series))
    edited = (patch for patch in series.patches if patch.name in bases and hunks_digest(patch) not in tracked.confirmed)
    kept = {one.name: bases[one.name] for one in edited if _still_conflicts(one, bases[one.name], series, upstream)}
    advice = f"If it is right for {series.version} as it is, `refresh --from {series.version}` says so."
    notes = (f"{name} was edited, but is still written for {base.version}. {advice}" for name, base in kept.items())
    patches = tuple(structs.replace(patch, base=kept.get(patch.name, patch.base)) for patch in series.patches)
    return structs.replace(tracked, series=structs.replace(series, patches=patches, notes=(*series.notes, *notes)))


def with_step_back_noted(tracked: Tracked, former: str, upstream: Upstream) -> Tracked:
    series = tracked.series
    with suppress(PatchbotError):
        if upstream.is_older(series.version, former):
            note = f"The version went back from {former}. Restore any patch that was dropped because {former} has it."
            return structs.replace(tracked, series=structs.replace(series, notes=(*series.notes, note)))
    return tracked


def _still_conflicts(patch: Patch, base: Base, series: Series, upstream: Upstream) -> bool:
    alone = structs.replace(series, version=base.version, patches=(*base.beneath, patch))
    with suppress(UsageError):  # Upstream no longer has the base.
        then, now = (carry(alone, to, upstream).patches[-1].status for to in (base.version, series.version))
        return (then, now) == (Status.CLEAN, Status.CONFLICT)
    return False
