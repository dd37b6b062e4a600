"""JavaScript: a package.json whose dependencies are patched by patch-package, pnpm, Yarn or Bun."""

import posixpath
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from msgspec import structs

from patchbot.errors import UsageError
from patchbot.recipes.javascript import patch_package, patched_dependencies, yarn
from patchbot.recipes.javascript.bots import read_bots
from patchbot.recipes.javascript.patched import NotPublishedError, Patched, version_in_name
from patchbot.recipes.javascript.project import MANIFEST, Project, read_project
from patchbot.recipes.javascript.recipe import PackageRecipe, read_recipe
from patchbot.report import Failure
from patchbot.settings import SeriesSettings
from patchbot.tree import Tree


def discover(tree: Tree, paths: Sequence[str]) -> Iterator[str]:
    for path in paths:
        if recognises(tree, path):
            with suppress(UsageError):  # Test fixtures are often broken on purpose.
                if next(_patched(read_project(tree, path)), None):
                    yield path


def claims(folders: Collection[str], recipes: Sequence[str], paths: Sequence[str]) -> Iterator[str]:
    """A project's `patches`, and any other folder whose patches are all named after a package and its version."""
    usual = {posixpath.join(posixpath.dirname(recipe), "patches") for recipe in recipes}
    for folder in folders if recipes else ():
        patches = (path for path in paths if posixpath.dirname(path) == folder and path.endswith((".patch", ".diff")))
        if folder in usual or all(map(version_in_name, list(patches) or [""])):
            yield folder


def package_name(path: str) -> str:
    return posixpath.basename(posixpath.dirname(path)) or "npm"


def recognises(tree: Tree, path: str) -> bool:
    return posixpath.basename(path) == MANIFEST and "node_modules" not in path.split("/")


def read(tree: Tree, paths: Sequence[str], entry: SeriesSettings) -> Iterator[PackageRecipe | Failure]:
    """Series are named `ENTRY/PACKAGE` even where there is one, so that a second patch renames nothing."""
    if entry.version:
        raise UsageError(f"{entry.name} takes its versions from the lock file. Remove `version`.")
    bots, only = read_bots(tree), entry.upstream.npm if entry.upstream else None
    for path in paths:
        project = read_project(tree, path)
        prefix = posixpath.join(entry.name, project.folder if len(paths) > 1 else "")
        recipes: list[PackageRecipe] = []
        skipped: list[str] = []
        for patched in (patched for patched in _patched(project) if only in (None, patched.label)):
            name = entry.name if only and len(paths) == 1 else posixpath.join(prefix, patched.label)
            try:
                recipes.append(read_recipe(project, patched, bots, name, entry))
            except NotPublishedError as error:
                skipped.append(str(error))
            except UsageError as error:
                yield Failure(name, str(error), error.exit_status)
        if recipes:
            first = recipes[0].series
            recipes[0] = structs.replace(recipes[0], series=structs.replace(first, notes=(*first.notes, *skipped)))
        elif skipped:
            yield Failure(entry.name, " ".join(skipped), UsageError.exit_status)
        yield from recipes


def _patched(project: Project) -> Iterator[Patched]:
    yield from patch_package.find(project)
    yield from patched_dependencies.find(project)
    yield from yarn.find(project)
