"""From settings to series: each with its recipe, its pin, and what the repository records of it."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress

from msgspec import Struct, structs

from patchbot.errors import PatchbotError, UsageError
from patchbot.project import pending
from patchbot.project.locations import locate
from patchbot.recipes import read_recipes
from patchbot.recipes.protocol import Recipe
from patchbot.report import Failure
from patchbot.series import Patch, Series
from patchbot.settings import Location, SeriesSettings, Settings
from patchbot.tree import Tree, read_file


class Shared(Struct, frozen=True):
    """What another series has in common with this one."""

    other: str
    path: str | None = None
    """A patch file; None stands for the place that holds the version."""


class Tracked(Struct, frozen=True):
    entry: SeriesSettings
    recipe: Recipe
    series: Series
    """The recipe's series, with `keep` and the bases of pending patches attached."""
    record: str | None = None
    """The path of its pending record, where it has one."""
    shared: tuple[Shared, ...] = ()

    @property
    def name(self) -> str:
        return self.series.name

    def failure(self, error: PatchbotError) -> Failure:
        return Failure(self.name, str(error), error.exit_status, self.series.version)


def track(tree: Tree, settings: Settings, names: Collection[str] = ()) -> list[Tracked | Failure]:
    """The series called `names`, or all of them. An entry's name stands for every series that it yields."""
    # All are read even so: a series must not change what it shares with one that was not asked for.
    found = [(entry, item) for entry in settings.series for item in _read(tree, entry)]
    _refuse_unknown(names, {name for entry, item in found for name in (entry.name, item.name)})
    stray = pending.stray_records(tree, [item.name for _, item in found])
    shared = _shared({item.name: _uses(tree, entry, item) for entry, item in found})
    return [
        item
        if isinstance(item, Failure)
        else _with_record(tree, structs.replace(item, shared=shared[item.name]), stray)
        for entry, item in found
        if not names or entry.name in names or item.name in names
    ]


def _read(tree: Tree, entry: SeriesSettings) -> Sequence[Tracked | Failure]:
    try:
        version = locate(tree, entry.version, "version").value if isinstance(entry.version, Location) else entry.version
        recipes = read_recipes(tree, structs.replace(entry, version=version))
    except PatchbotError as error:
        return [Failure(entry.name, str(error), error.exit_status)]
    series = [recipe.series for recipe in recipes if not isinstance(recipe, Failure)]
    unlisted = sorted(set(entry.patches) - {patch.name for one in series for patch in one.patches})
    notes = (f"`patches` has settings for {', '.join(unlisted)}, which no series lists.",) if unlisted else ()
    return [recipe if isinstance(recipe, Failure) else _tracked(entry, recipe, notes) for recipe in recipes]


def _tracked(entry: SeriesSettings, recipe: Recipe, notes: tuple[str, ...]) -> Tracked:
    if entry.releases.range is None:
        entry = structs.replace(entry, releases=structs.replace(entry.releases, range=recipe.series.release_range))
    kept = {name for name, settings in entry.patches.items() if settings.keep}
    patches = tuple(
        structs.replace(patch, keep=True) if patch.name in kept else patch
        for patch in _repeats_marked(recipe.series.patches)
    )
    return Tracked(entry, recipe, structs.replace(recipe.series, patches=patches, notes=recipe.series.notes + notes))


def _repeats_marked(patches: Sequence[Patch]) -> Iterator[Patch]:
    seen = set()
    for patch in patches:
        use = patch.path, patch.directory, patch.reverse
        yield structs.replace(patch, problem=f"{patch.path} is listed twice.") if use in seen else patch
        seen.add(use)


def _with_record(tree: Tree, tracked: Tracked, stray: Collection[str]) -> Tracked | Failure:
    try:
        if (path := pending.find_record(tree, tracked.series, stray)) is None:
            return tracked
        series = pending.with_bases(tracked.series, path, read_file(tree, path) or b"")
    except PatchbotError as error:
        return tracked.failure(error)
    return structs.replace(tracked, series=series, record=path)


def _shared(uses: Mapping[str, Sequence[Hashable]]) -> dict[str, tuple[Shared, ...]]:
    users: dict[Hashable, list[str]] = defaultdict(list)
    for name, keys in uses.items():
        for key in keys:
            users[key].append(name)
    return {
        name: tuple(
            Shared(other, key if isinstance(key, str) else None)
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
    if isinstance(entry.version, Location):
        with suppress(PatchbotError):
            found = locate(tree, entry.version, "version")
            uses += [(found.text.path, start) for start in found.starts]
    elif entry.version:
        uses.append((entry.name, version or entry.version))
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
