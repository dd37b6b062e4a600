"""Edits by hand to a patch, which may leave a hunk written for an older release and yet turn the series green."""

from collections.abc import Mapping
from contextlib import suppress

from msgspec import structs

from patchbot.engine import bases_before_refresh, bases_still_needed
from patchbot.errors import UsageError
from patchbot.project import pending
from patchbot.project.hunks import beneath_each, hunk_places, hunks_digest
from patchbot.project.tracking import Tracked
from patchbot.report import Report
from patchbot.series import Base, Patch, Series
from patchbot.tree import Tree
from patchbot.upstream import Upstream


def with_unsettled_edits(tracked: Tracked, tree: Tree, upstream: Upstream) -> Tracked:
    """A pending patch stays so after an edit that leaves a hunk written for its base, and out of place on the pin."""
    series = tracked.series
    if not tracked.record:
        return tracked
    bases = pending.bases_before_edits(series, pending.read_record(tree, tracked.record, series))
    edited = {patch.name: hunks_digest(patch) for patch in series.patches if patch.name in bases}
    before = {digest: bases[name] for name, digest in edited.items() if digest not in tracked.confirmed}
    needed = still_needed(series, before, upstream)
    kept = {name: needed[digest] for name, digest in edited.items() if digest in needed}
    advice = f"If it is right for {series.version} as it is, `refresh --from {series.version}` says so."
    notes = (f"{name} was edited, but is still written for {base.version}. {advice}" for name, base in kept.items())
    patches = tuple(structs.replace(patch, base=kept.get(patch.name, patch.base)) for patch in series.patches)
    return structs.replace(tracked, series=structs.replace(series, patches=patches, notes=(*series.notes, *notes)))


def still_needed(series: Series, bases: Mapping[str, Base], upstream: Upstream) -> dict[str, Base]:
    """Of the bases that patches had before an edit, those that they must keep. Both are by `hunks_digest`."""
    digests = {patch.name: hunks_digest(patch) for patch in series.patches if not patch.base}
    named = {name: bases[digest] for name, digest in digests.items() if digest in bases}
    with suppress(UsageError):  # Upstream no longer has the base.
        needed = bases_still_needed(series, named, upstream) if named else {}
        return {digests[name]: base for name, base in needed.items()}
    return {}


def reviewed_edits(series: Series, report: Report, upstream: Upstream) -> list[Patch]:
    """The conflicts that a person has just settled, and that the history would take for half done or misplaced."""
    accepted = {result.patch.name for result in report.patches if result.suggestion}
    if not (accepted or any(patch.base for patch in series.patches)):
        return []
    settled = {patch.name: patch for patch in report.carried.patches if not patch.base}
    olds = [old for old in series.patches if old.name in settled and (old.base or old.name in accepted)]
    names = {old.name: old.name for old in olds}
    bases = {
        hunks_digest(settled[old.name]): old.base or Base(series.version, beneath)
        for old, beneath in zip(series.patches, beneath_each(series.patches), strict=True)
        if old.name in names and hunk_places(old) & hunk_places(settled[old.name])
    }
    needed = still_needed(report.carried, bases, upstream)
    astray = {*bases_before_refresh(series, report.carried, names, upstream)} if names else set()
    astray |= {old.name for old in olds if old.base and old.base.hunk}
    return [patch for patch in settled.values() if patch.name in astray or (needed and hunks_digest(patch) in needed)]
