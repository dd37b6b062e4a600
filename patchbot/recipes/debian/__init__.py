"""Debian source packages: a `debian` folder with a quilt series."""

import posixpath
from collections.abc import Collection, Iterator, Sequence

from patchbot.recipes import quilt
from patchbot.recipes.core.reading import may_have_patches, read_each, within
from patchbot.recipes.debian.recipe import read_recipe, series_files
from patchbot.recipes.protocol import Recipe
from patchbot.recipes.text import read_text
from patchbot.report import Failure
from patchbot.settings import SeriesSettings
from patchbot.tree import Tree, follow_links


def discover(tree: Tree, paths: Sequence[str]) -> list[str]:
    folders = {posixpath.dirname(posixpath.dirname(path)) for path in series_files(paths)}
    return sorted(f or "." for f in folders if _is_packaging(tree, f) and may_have_patches(_has_patches, tree, f))


def claims(folders: Collection[str], recipes: Sequence[str], paths: Sequence[str]) -> Iterator[str]:
    return within(folders, recipes)


def package_name(path: str) -> str:
    return posixpath.basename(f"/{path}".removesuffix("/debian")).strip(".")


def recognises(tree: Tree, path: str) -> bool:
    return _packaging_folder(tree, path) is not None


def read(tree: Tree, paths: Sequence[str], entry: SeriesSettings) -> Iterator[Recipe | Failure]:
    # A glob can match both a package's folder and the `debian` in it.
    given = {folder: path for path in paths if (folder := _packaging_folder(tree, path)) is not None}
    labels = {folder: folder.removesuffix("/debian") for folder in given}
    return read_each(
        tree, labels, entry, lambda at, name: [read_recipe(tree, given[at], at, name, entry)], _has_patches
    )


def _packaging_folder(tree: Tree, path: str) -> str | None:
    """`path` may be the `debian` folder, or the package around it."""
    real = follow_links(tree, path)
    return next((folder for folder in (real, posixpath.join(real, "debian")) if _is_packaging(tree, folder)), None)


def _is_packaging(tree: Tree, folder: str) -> bool:
    changelog, control = (posixpath.join(folder, name) for name in ("changelog", "control"))
    files = tree.read([changelog, control])
    return changelog in files and (control in files or posixpath.basename(folder) == "debian")


def _has_patches(tree: Tree, folder: str) -> bool:
    listings = [read_text(tree, path) for path in series_files(tree.paths(posixpath.join(folder, "patches")))]
    return any(listing and quilt.entries(listing) for listing in listings)
