"""From the paths that an entry matches to its series."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from msgspec import structs

from patchbot.errors import UsageError
from patchbot.recipes.core.builds import differing_builds
from patchbot.recipes.core.description import Describe, Description, Source
from patchbot.recipes.core.draft import Draft
from patchbot.recipes.core.recipe import COMMIT, DescribedRecipe
from patchbot.recipes.core.values import Value
from patchbot.recipes.origin import choose_upstream, index_upstream, url_template
from patchbot.recipes.probing import probe_for, template_of
from patchbot.recipes.protocol import Recipe
from patchbot.report import Failure
from patchbot.series import Series
from patchbot.settings import SeriesSettings, UpstreamSettings
from patchbot.tree import Tree

HasPatches = Callable[[Tree, str], bool]


def within(folders: Iterable[str], homes: Iterable[str]) -> Iterator[str]:
    """For `System.claims`: the folders that are one of `homes` or below it."""
    prefixes = {tuple(home.split("/")) if home not in ("", ".") else () for home in homes}
    for folder in folders:
        parts = tuple(folder.split("/"))
        if any(parts[:length] in prefixes for length in range(len(parts) + 1)):
            yield folder


def labelled(paths: Iterable[str], label: Callable[[str], str]) -> dict[str, str]:
    """Each path with its package's name, or with itself where two packages have one name."""
    labels = {path: label(path) for path in paths}
    counts = Counter(labels.values())
    return {path: name if counts[name] == 1 else path for path, name in labels.items()}


def may_have_patches(has_patches: HasPatches, tree: Tree, path: str) -> bool:
    """For `System.discover`: a recipe that cannot be opened may have some, and reading it will say what is wrong."""
    try:
        return has_patches(tree, path)
    except UsageError:
        return True


def read_each(
    tree: Tree,
    labels: Mapping[str, str],
    entry: SeriesSettings,
    read: Callable[[str, str], Iterable[Recipe | Failure]],
    has_patches: HasPatches,
) -> Iterator[Recipe | Failure]:
    """Calls `read` with each path of `labels` and the series' name. Of many recipes, those without patches are left."""
    for path, label in labels.items():
        name = entry.name if len(labels) == 1 else f"{entry.name}/{label}"
        try:
            if len(labels) == 1 or has_patches(tree, path):
                yield from read(path, name)
        except UsageError as error:
            yield Failure(name, str(error), error.exit_status)


def read_described(
    tree: Tree, labels: Mapping[str, str], entry: SeriesSettings, describe: Describe, has_patches: HasPatches
) -> Iterator[Recipe | Failure]:
    """`System.read` for a system that describes its recipes. `has_patches` is a quick look that may err to yes."""

    def read(path: str, name: str) -> Iterator[Recipe | Failure]:
        descriptions = list(describe(tree, path, entry))
        for description in descriptions:
            full_name = f"{name}/{description.part}" if description.part else name
            try:
                if description.patches or description.notes or len(labels) == 1:
                    yield _recipe(tree, path, full_name, entry, describe, description, descriptions)
            except UsageError as error:
                yield Failure(full_name, str(error), error.exit_status)

    return read_each(tree, labels, entry, read, has_patches)


def _recipe(
    tree: Tree,
    path: str,
    name: str,
    entry: SeriesSettings,
    describe: Describe,
    description: Description,
    descriptions: Sequence[Description],
) -> DescribedRecipe:
    version = entry.version if isinstance(entry.version, str) else description.version.text
    if not version:
        raise description.error("the version is empty; set `version`")
    patches = tuple(listed.patch for listed in description.patches)
    customs = structs.asdict(description.customs)
    builds = differing_builds(patches, description.builds, path)
    series = Series(
        name, version, UpstreamSettings(), patches, notes=tuple(description.notes), builds=builds, **customs
    )
    siblings = [other for other in descriptions if other is not description]
    recipe = DescribedRecipe(path, series, description, siblings, tree, entry, describe)

    def own_upstream() -> UpstreamSettings:
        found = description.upstream or description.complete_upstream(_upstream(recipe))
        return found if found.git else structs.replace(found, links=tuple(filter(None, description.links)))

    upstream = choose_upstream(entry.upstream, own_upstream)
    return structs.replace(recipe, series=structs.replace(series, upstream=upstream))


def _upstream(recipe: DescribedRecipe) -> UpstreamSettings:
    description, version = recipe.description, recipe.series.version
    if not description.sources:
        raise description.error("the recipe downloads nothing")
    source = description.sources[0]
    if COMMIT.fullmatch(version):
        if source.git:
            return UpstreamSettings(git=source.git.text, export=bool(source.urls))
        raise description.error("the version is a commit, and nothing names its repository")
    if source.git:
        tag = _template(recipe, lambda source: source.tag or Value()) if source.tag else None
        if not (tag or source.commit):
            raise description.error(f"the tag is not made from the version, {version}")
        export = bool(source.urls and source.commit)  # The build gets the forge's archive of the commit.
        return UpstreamSettings(git=source.git.text, tag=tag and tag.removeprefix("refs/tags/"), export=export)
    if snapshot := COMMIT.search(_url(source).shown):
        raise description.error(f"the source is a snapshot of commit {snapshot[0]}, not a release")
    if not source.urls:
        raise description.error(f"nothing says where {source.filename.text} comes from")
    if index := index_upstream(_url(source).text):
        return index
    if not (template := _template(recipe, _url)):
        raise description.error(
            f"the address of {source.filename.shown} is not made from the version, {version}. "
            "If only the version was moved, move the address too"
        )
    return UpstreamSettings(archive=template)


def _url(source: Source) -> Value:
    return next((url for url in source.urls if url.known), source.urls[0] if source.urls else Value())


def _template(recipe: DescribedRecipe, value_of: Callable[[Source], Value]) -> str | None:
    """A recipe may compute an address in any way, so it is read again with a made-up version."""
    version, pinned = recipe.series.version, value_of(recipe.description.sources[0]).text
    plain, probe = url_template(pinned, version), probe_for(version)
    # In `1.2/demo-1.2.tar.gz`, only a longer version shows whether the folder is named after all of it.
    is_ambiguous = version.count(".") == 1 and plain.count("{version}") > 1
    rest = re.sub(r"\{version\w*\}", "", plain)
    is_plain = rest != plain and "{" not in rest and not any(number in rest for number in re.findall(r"\d+", version))
    if is_plain and not is_ambiguous:  # Nothing else in it can come from the version, so one reading is enough.
        return plain
    for made_up in [probe_for(f"{version}.0"), probe] if is_ambiguous else [probe]:
        with suppress(UsageError):
            recipe.description.move_version(draft := Draft(recipe.tree), version, made_up)
            probed = value_of(next(iter(recipe.read_again(draft, made_up).sources), Source())).text
            if (template := template_of(pinned, probed, version, made_up)) or (made_up == probe and probed != pinned):
                return template
    return plain if "{version" in plain else None
