"""Debian source packages: a `debian` folder with a quilt series."""

import posixpath
from collections.abc import Collection, Iterator, Sequence

from patchbot.errors import UsageError
from patchbot.recipes import quilt
from patchbot.recipes.core.reading import within
from patchbot.recipes.debian.recipe import DebianRecipe, read_recipe, series_files
from patchbot.recipes.text import read_text
from patchbot.report import Failure
from patchbot.settings import SeriesSettings
from patchbot.tree import Tree, follow_links


def discover(tree: Tree, paths: Sequence[str]) -> list[str]:
    folders = {posixpath.dirname(posixpath.dirname(path)) for path in series_files(paths)}
    return sorted(folder or "." for folder in folders if _is_packaging(tree, folder) and _has_patches(tree, folder))


def claims(folders: Collection[str], recipes: Sequence[str], paths: Sequence[str]) -> Iterator[str]:
    return within(folders, recipes)


def package_name(path: str) -> str:
    return posixpath.basename(f"/{path}".removesuffix("/debian")).strip(".")


def recognises(tree: Tree, path: str) -> bool:
    return _packaging_folder(tree, path) is not None


def read(tree: Tree, paths: Sequence[str], entry: SeriesSettings) -> Iterator[DebianRecipe | Failure]:
    # A glob can match both a package's folder and the `debian` in it.
    folders = {folder: path for path in paths if (folder := _packaging_folder(tree, path)) is not None}
    for folder, path in folders.items():
        name = entry.name if len(folders) == 1 else f"{entry.name}/{folder.removesuffix('/debian')}"
        try:
            if len(folders) == 1 or _has_patches(tree, folder):
                yield read_recipe(tree, path, folder, name, entry)
        except UsageError as error:
            yield Failure(name, str(error), error.exit_status)


def _packaging_folder(tree: Tree, path: str) -> str | None:
    """`path` may be the `debian` folder, or the package around it."""
    real = follow_links(tree, path)
    return next((folder for folder in (real, posixpath.join(real, "debian")) if _is_packaging(tree, folder)), None)


def _is_packaging(tree: Tree, folder: str) -> bool:
    changelog, control = (posixpath.join(folder, name) for name in ("changelog", "control"))
    files = tree.read([changelog, control])
    return changelog in files and (control in files or posixpath.basename(folder) == "debian")


def _has_patches(tree: Tree, folder: str) -> bool:
    """A series that cannot be opened may have some, and reading it will say what is wrong."""
    try:
        listings = [read_text(tree, path) for path in series_files(tree.paths(posixpath.join(folder, "patches")))]
    except UsageError:
        return True
    return any(listing and quilt.entries(listing) for listing in listings)
