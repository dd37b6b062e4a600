"""From settings to series: each with its recipe, its pin, and what the repository records of it."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress

from msgspec import Struct, structs

from patchbot.errors import PatchbotError, UsageError
from patchbot.project import pending
from patchbot.project.hunks import hunks_digest
from patchbot.project.locations import locate, pin_of
from patchbot.project.submodules import submodule_urls
from patchbot.recipes import folder, read_recipes
from patchbot.recipes.protocol import Pinning, Recipe
from patchbot.report import Failure
from patchbot.series import Patch, Series
from patchbot.settings import SeriesSettings, Settings, UpstreamSettings
from patchbot.tree import Tree, inside


class Shared(Struct, frozen=True):
    """What another series has in common with this one."""

    other: str
    path: str | None = None
    """A patch file; None stands for a place that holds the pin."""
    same_recipe: bool = False
    """Whether both are series of one recipe, as those for two platforms are."""
    recipe: str | None = None
    """The other's path."""


class Tracked(Struct, frozen=True):
    entry: SeriesSettings
    recipe: Recipe
    series: Series
    """The recipe's series, with `keep` and the bases of pending patches attached."""
    record: str | None = None
    """The path of its pending record, where it has one."""
    shared: tuple[Shared, ...] = ()
    former: tuple[str, ...] = ()
    """The earlier releases that parts of the build may still be on."""
    is_behind: bool = False
    """The record, or a place of the pin, shows that some are."""
    stale: tuple[str, ...] = ()
    """The old digests and names that the build still had after the last refresh."""
    mismatches: tuple[str, ...] = ()
    """A sentence for each checksum or commit of the build that is not the pinned release's."""
    has_other_upstream: bool = False
    """A pull request names another than the one that it is checked against, so its checksums may differ."""
    confirmed: frozenset[str] = frozenset()
    """The `hunks_digest` of each patch that a person found right for the pin, whatever it was written for."""

    @property
    def name(self) -> str:
        return self.series.name

    @property
    def pin_files(self) -> list[str]:
        """Those that may hold the pin or its checksums, which can lie apart from a recipe."""
        places = self.recipe.pin_places() if isinstance(self.recipe, Pinning) else ()
        return list(dict.fromkeys([self.recipe.path, *self.entry.files, *(path for path, _ in places)]))

    def confirming(self, *patches: Patch) -> "Tracked":
        return structs.replace(self, confirmed=self.confirmed | set(map(hunks_digest, patches)))

    def moved_from(self, *releases: str) -> "Tracked":
        return structs.replace(self, former=tuple(dict.fromkeys([*self.former, *releases])))

    def failure(self, error: PatchbotError) -> Failure:
        return Failure(self.name, str(error), error.exit_status, self.series.version)


def track(
    tree: Tree, settings: Settings, names: Collection[str] = (), *, whole_pins: bool = False
) -> list[Tracked | Failure]:
    """The series called `names`, or all of them. An entry's name stands for every series that it yields.

    `whole_pins` adds those that share a pin with them.
    """
    # All are read even so: a series must not change what it shares with one that was not asked for.
    found = [(entry, item) for entry in settings.series for item in read_entry(tree, entry)]
    _refuse_unknown(names, {name for entry, item in found for name in (entry.name, item.name)})
    stray = pending.stray_records(tree, [item.name for _, item in found])
    recipes = {item.name: (entry.name, item.recipe.path) for entry, item in found if isinstance(item, Tracked)}
    shared = _shared({item.name: _uses(tree, entry, item) for entry, item in found}, recipes)
    chosen = {item.name for entry, item in found if not names or entry.name in names or item.name in names}
    chosen |= {use.other for name in chosen for use in shared[name] if whole_pins and use.path is None}
    in_use = {patch.path for _, item in found if isinstance(item, Tracked) for patch in item.series.patches}

    def completed(item: Tracked) -> Tracked | Failure:
        ignored = item.recipe.ignored(but=in_use) if isinstance(item.recipe, folder.FolderRecipe) else ()
        series = structs.replace(item.series, notes=(*ignored, *item.series.notes))
        return with_record(tree, structs.replace(item, series=series, shared=shared[item.name]), stray)

    return [item if isinstance(item, Failure) else completed(item) for _, item in found if item.name in chosen]


def read_entry(tree: Tree, entry: SeriesSettings) -> Sequence[Tracked | Failure]:
    """The series of one entry, without their records."""
    try:
        recipes = _recipes(tree, structs.replace(entry, version=pin_of(tree, entry), upstream=_upstream(tree, entry)))
    except PatchbotError as error:
        return [Failure(entry.name, str(error), error.exit_status)]
    series = [recipe.series for recipe in recipes if not isinstance(recipe, Failure)]
    unlisted = sorted(set(entry.patches) - {patch.name for one in series for patch in one.patches})
    notes = (f"`patches` has settings for {', '.join(unlisted)}, which no series lists.",) if unlisted else ()
    return [recipe if isinstance(recipe, Failure) else _tracked(entry, recipe, notes) for recipe in recipes]


def _recipes(tree: Tree, entry: SeriesSettings) -> Sequence[Recipe | Failure]:
    try:
        return read_recipes(tree, entry)
    except UsageError:
        if not folder.is_emptied(tree, entry):
            raise
        return list(folder.read(tree, [], entry))


def _upstream(tree: Tree, entry: SeriesSettings) -> UpstreamSettings | None:
    """A submodule supplies the repository."""
    path = next((location.submodule for _, location in entry.locations if location.submodule), None)
    if path is None or (entry.upstream and entry.upstream.git):
        return entry.upstream
    if (url := submodule_urls(tree).get(inside(path) or "")) is None:
        raise UsageError(f".gitmodules has no address for the submodule {path}. Set `upstream.git`.")
    return structs.replace(entry.upstream or UpstreamSettings(), git=url)


def _tracked(entry: SeriesSettings, recipe: Recipe, notes: tuple[str, ...]) -> Tracked:
    if entry.releases.range is None:
        entry = structs.replace(entry, releases=structs.replace(entry.releases, range=recipe.series.release_range))
    kept = {name for name, settings in entry.patches.items() if settings.keep}
    patches = tuple(
        structs.replace(patch, keep=True) if patch.name in kept else patch
        for patch in _repeats_marked(recipe.series.patches)
    )
    renumber = recipe.series.renumber if entry.renumber is None else entry.renumber
    series = structs.replace(recipe.series, patches=patches, notes=recipe.series.notes + notes, renumber=renumber)
    return Tracked(entry, recipe, series)


def _repeats_marked(patches: Sequence[Patch]) -> Iterator[Patch]:
    seen = set()
    for patch in patches:
        use = patch.path, patch.directory, patch.reverse
        yield structs.replace(patch, problem=f"{patch.path} is listed twice.") if use in seen else patch
        seen.add(use)


def with_record(tree: Tree, tracked: Tracked, stray: Collection[str] = ()) -> Tracked | Failure:
    try:
        if (path := pending.find_record(tree, tracked.series, stray)) is None:
            return tracked
        record = pending.read_record(tree, path, tracked.series)
    except PatchbotError as error:
        return tracked.failure(error)
    series, confirmed = pending.with_bases(tracked.series, record), frozenset(record.confirmed)
    if record.version != series.version:
        moved = f"The version was moved from {record.version} to {series.version} by hand."
        series, confirmed = structs.replace(series, notes=(*series.notes, moved)), frozenset()
    tracked = structs.replace(tracked, former=record.former, is_behind=bool(record.former), stale=record.stale)
    return structs.replace(tracked, series=series, record=path, confirmed=confirmed)


def _shared(
    uses: Mapping[str, Sequence[Hashable]], recipes: Mapping[str, tuple[str, str]]
) -> dict[str, tuple[Shared, ...]]:
    users: dict[Hashable, list[str]] = defaultdict(list)
    for name, keys in uses.items():
        for key in keys:
            users[key].append(name)
    return {
        name: tuple(
            Shared(
                other,
                key if isinstance(key, str) else None,
                recipes.get(name, name) == recipes.get(other),
                recipes[other][1] if other in recipes else None,
            )
            for key in keys
            for other in users[key]
            if other != name
        )
        for name, keys in uses.items()
    }


def _uses(tree: Tree, entry: SeriesSettings, item: Tracked | Failure) -> list[Hashable]:
    """The paths of its patches, and the places of its pin. A series that cannot be read still builds from its pin."""
    patches, version = (item.series.patches, item.series.version) if isinstance(item, Tracked) else ((), item.version)
    uses: list[Hashable] = [*dict.fromkeys(patch.path for patch in patches)]
    for kind, location in entry.locations:
        with suppress(PatchbotError):
            found = locate(tree, location, kind)
            uses += [(found.text.path, start) for start in found.starts]
    if isinstance(entry.version, str):
        uses.append((entry.name, version or entry.version))
    elif isinstance(item, Tracked) and tree.read([item.recipe.path]):
        uses.append((item.recipe.path, version, item.series.upstream))
    if isinstance(item, Tracked) and isinstance(item.recipe, Pinning):
        uses += [(place, version) for place in item.recipe.pin_places()]
    return uses


def _refuse_unknown(names: Collection[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise UsageError(f"There is no series named {name}. {nearest(name, known)}")


def nearest(name: str, known: Collection[str]) -> str:
    """A sentence for someone who mistyped a name."""
    from difflib import get_close_matches

    if close := get_close_matches(name, known, n=1):
        return f"Did you mean {close[0]}?"
    return f"There is {', '.join(sorted(known)[:10]) or 'none'}{', and more' if len(known) > 10 else ''}."
