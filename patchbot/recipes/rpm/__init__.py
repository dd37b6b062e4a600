"""RPM spec files, with their patches beside them or in a neighbouring SOURCES folder."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence

from patchbot import lazy
from patchbot.recipes.core.reading import labelled, may_have_patches, read_described
from patchbot.recipes.protocol import Recipe
from patchbot.recipes.rpm.recipe import describe
from patchbot.recipes.text import read_text
from patchbot.report import Failure
from patchbot.settings import SeriesSettings
from patchbot.tree import Tree

HAS_PATCHES = lazy.regex(
    r"^[ \t]*(%\{[!?]+\w+:[ \t]*)?(Patch[ \t]*\d*[ \t]*:|%patchlist\b)", re.MULTILINE | re.IGNORECASE
)


def discover(tree: Tree, paths: Sequence[str]) -> Iterator[str]:
    return (path for path in paths if path.endswith(".spec") and may_have_patches(_has_patches, tree, path))


def claims(folders: Collection[str], recipes: Sequence[str], paths: Sequence[str]) -> set[str]:
    """A SOURCES folder is a spec's even where that no longer lists a patch."""
    homes = {posixpath.dirname(path) for path in recipes}
    sources = {posixpath.normpath(posixpath.join(path, "../../SOURCES")) for path in paths if path.endswith(".spec")}
    return {home or "." for home in homes | sources}.intersection(folders)


def package_name(path: str) -> str:
    return posixpath.basename(path).removesuffix(".spec")


def recognises(tree: Tree, path: str) -> bool:
    return path.endswith(".spec") and bool(tree.read([path]))


def read(tree: Tree, paths: Sequence[str], entry: SeriesSettings) -> Iterator[Recipe | Failure]:
    labels = {path: label.removesuffix(".spec") for path, label in labelled(paths, package_name).items()}
    return read_described(tree, labels, entry, describe, _has_patches)


def _has_patches(tree: Tree, path: str) -> bool:
    text = read_text(tree, path)
    return bool(text and HAS_PATCHES.search(text.content))
