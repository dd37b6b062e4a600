"""After someone else has moved a recipe's version, the rest of the bump is still to be made."""

from contextlib import suppress

from msgspec import structs

from patchbot.errors import PatchbotError
from patchbot.project import pending
from patchbot.project.tracking import Tracked
from patchbot.rebase.context import Context
from patchbot.rebase.identifiers import wrong_identifiers
from patchbot.recipes.protocol import Bump, Recipe, Resumable, Resumed
from patchbot.upstream import Upstream


def is_resumed(tracked: Tracked) -> bool:
    return isinstance(tracked.recipe, Resumed)


def with_rest_of_bump(
    tracked: Tracked,
    former: str,
    before: Recipe | None,
    context: Context,
    upstream: Upstream,
    *,
    is_committed: bool = True,
) -> Tracked:
    """`before` is the recipe ahead of that move. A move back to an older release is left as it was made."""
    series, begun = tracked.series, tracked.recipe
    wrong = wrong_identifiers(begun, series, before, former, upstream) if isinstance(begun, Resumable) else {}
    tracked = structs.replace(tracked, mismatches=tuple(wrong.values()))
    with suppress(PatchbotError):  # Upstream may no longer have a former commit.
        if upstream.is_older(series.version, former):
            note = f"The version went back from {former}. Restore any patch that was dropped because {former} has it."
            return structs.replace(tracked, series=structs.replace(series, notes=(*series.notes, note)))
    if not isinstance(begun, Resumable):
        return tracked
    tracked = structs.replace(tracked, is_behind=tracked.is_behind or not is_committed)
    bump = Bump(series.version, (), (), upstream, context.author, context.now, completes=tracked.is_behind)
    if (recipe := begun.resume(former, before, bump)) is None:
        return tracked
    # A folder that is named after the former version may hold patches that were not found at the pin.
    kept = {name for name, settings in tracked.entry.patches.items() if settings.keep}
    patches = tuple(structs.replace(patch, keep=patch.name in kept) for patch in recipe.series.patches)
    faults, builds = recipe.series.faults, recipe.series.builds
    series = structs.replace(series, patches=patches, builds=builds, faults=faults, notes=(*series.notes, *faults))
    if tracked.record:
        series = pending.with_bases(series, pending.read_record(context.tree, tracked.record, series))
    # Where one checksum was left from before, the rest of the bump writes them all anew. So it does a commit.
    old = {one.values for one in (before if isinstance(before, Resumable) else begun).identifiers()}
    left = {one.is_commit for one in begun.identifiers() if one.values in old}
    mismatches = tuple(sentence for one, sentence in wrong.items() if one.is_commit not in left)
    return structs.replace(tracked, recipe=recipe, series=series, mismatches=mismatches)
