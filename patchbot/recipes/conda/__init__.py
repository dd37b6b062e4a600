"""conda's recipes: a folder with conda-build's `meta.yaml` or rattler-build's `recipe.yaml`, and patches."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from functools import partial

from patchbot import lazy
from patchbot.recipes.core.reading import labelled, read_described, within
from patchbot.recipes.protocol import Recipe
from patchbot.report import Failure
from patchbot.settings import SeriesSettings
from patchbot.tree import Tree

FILES = ("recipe.yaml", "meta.yaml")
PACKAGE = lazy.regex(rb"(?:^|\r|\xef\xbb\xbf)(?:package|recipe|outputs)[ \t]*:", re.MULTILINE)
PATCHES = lazy.regex(rb"^[ \t-]*patches[ \t]*:", re.MULTILINE)


def discover(tree: Tree, paths: Sequence[str]) -> Iterator[str]:
    recipes = (path for path in paths if posixpath.basename(path) in FILES)
    return (path for path in recipes if _has_patches(tree, path) and recognises(tree, path))


def claims(folders: Collection[str], recipes: Sequence[str], paths: Sequence[str]) -> Iterator[str]:
    """In a tree of recipes, one that lists no patches may still have unused ones."""
    depths = {recipe.count("/") for recipe in recipes}
    alike = (path for path in paths if posixpath.basename(path) in FILES and path.count("/") in depths)
    return within(folders, map(posixpath.dirname, alike))


def package_name(path: str) -> str:
    """A feedstock's folder tells nothing."""
    folders = [part for part in path.split("/") if part not in (*FILES, "recipe", "conda.recipe", ".")]
    return folders[-1].removesuffix("-feedstock") if folders else ""


def recognises(tree: Tree, path: str) -> bool:
    return any(PACKAGE.search(file.content) for file in tree.read([_file(tree, path)]).values())


def read(tree: Tree, paths: Sequence[str], entry: SeriesSettings) -> Iterator[Recipe | Failure]:
    from patchbot.recipes.conda.package import describe

    labels = labelled(dict.fromkeys(_file(tree, path) for path in paths), package_name)
    return read_described(tree, labels, entry, partial(describe, {}), _has_patches)


def _file(tree: Tree, path: str) -> str:
    if posixpath.basename(path) in FILES:
        return path
    options = [posixpath.join(path, name) for name in FILES]
    return next((option for option in options if tree.read([option])), options[0])


def _has_patches(tree: Tree, path: str) -> bool:
    return any(PATCHES.search(file.content) for file in tree.read([path]).values())
