"""Yocto and OpenEmbedded: `NAME_VERSION.bb`, what it includes, and the `.bbappend` files that add to it."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from functools import partial

from patchbot import lazy
from patchbot.recipes.core.reading import labelled, may_have_patches, read_described, within
from patchbot.recipes.protocol import Recipe
from patchbot.recipes.yocto.metadata import Layers, Metadata, name_and_version
from patchbot.recipes.yocto.recipe import describe
from patchbot.report import Failure
from patchbot.settings import SeriesSettings
from patchbot.tree import Tree

ENDINGS = (".bb", ".bbappend")
NAMES_A_PATCH = lazy.regex(r"^(?![ \t]*#).*?(?:\.(?:patch|diff)\b|;apply=[yYtT1])", re.MULTILINE)
READS_MORE = lazy.regex(rb"\.patch|\.diff|;apply=|^(?:require|include)\s", re.MULTILINE)


def discover(tree: Tree, paths: Sequence[str]) -> Iterator[str]:
    has_patches = partial(_has_patches, Layers(paths))
    return (path for path in paths if path.endswith(ENDINGS) and may_have_patches(has_patches, tree, path))


def claims(folders: Collection[str], recipes: Sequence[str], paths: Sequence[str]) -> Iterator[str]:
    """What lies beside any recipe, and a layer's Python. At the repository's top, only where BitBake looks."""
    homes = {f"{top}lib" for top in Layers(paths).tops}
    for folder, name in (posixpath.split(path) for path in paths if path.endswith(ENDINGS)):
        package, version = name_and_version(name)
        homes |= {folder} if folder else {"files", package, f"{package}-{version}"}
    return within(folders, homes)


def package_name(path: str) -> str:
    return name_and_version(path)[0]


def recognises(tree: Tree, path: str) -> bool:
    return path.endswith(ENDINGS) and bool(tree.read([path]))


def read(tree: Tree, paths: Sequence[str], entry: SeriesSettings) -> Iterator[Recipe | Failure]:
    layers = Layers(tree.paths())
    labels = labelled(paths, package_name)
    return read_described(tree, labels, entry, partial(describe, layers), partial(_has_patches, layers))


def _has_patches(layers: Layers, tree: Tree, path: str) -> bool:
    """A `.bbappend` is read with its recipe, where the repository has that."""
    if path.endswith(".bbappend") and layers.has_recipe_for(path):
        return False
    files = tree.read([path, *layers.appends_of(tree, path)]).values()
    if not any(READS_MORE.search(file.content) for file in files):
        return False
    texts = Metadata(tree, layers, path, {}).files.values()
    return any(NAMES_A_PATCH.search(text.content) for text in texts if not text.path.endswith(".bbclass"))
