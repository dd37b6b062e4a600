"""RPM spec files, with their patches beside them or in a neighbouring SOURCES folder."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from patchbot.errors import UsageError
from patchbot.recipes.rpm.recipe import RpmRecipe, read_recipe
from patchbot.recipes.text import read_text
from patchbot.report import Failure
from patchbot.settings import SeriesSettings
from patchbot.tree import Tree

HAS_PATCHES = re.compile(
    r"^[ \t]*(%\{[!?]+\w+:[ \t]*)?(Patch[ \t]*\d*[ \t]*:|%patchlist\b)", re.MULTILINE | re.IGNORECASE
)


def discover(tree: Tree, paths: Sequence[str]) -> Iterator[str]:
    return (path for path in paths if path.endswith(".spec") and _has_patches(tree, path))


def claims(folders: Collection[str], recipes: Sequence[str], paths: Sequence[str]) -> set[str]:
    homes = {posixpath.dirname(path) for path in recipes}
    sources = {posixpath.join(posixpath.dirname(home), "SOURCES") for home in homes}
    return {home or "." for home in homes | sources}.intersection(folders)


def package_name(path: str) -> str:
    return posixpath.basename(path).removesuffix(".spec")


def recognises(tree: Tree, path: str) -> bool:
    return path.endswith(".spec") and bool(tree.read([path]))


def read(tree: Tree, paths: Sequence[str], entry: SeriesSettings) -> Iterator[RpmRecipe | Failure]:
    stems = Counter(package_name(path) for path in paths)
    for path in paths:
        package = package_name(path) if stems[package_name(path)] == 1 else path.removesuffix(".spec")
        name = entry.name if len(paths) == 1 else f"{entry.name}/{package}"
        try:
            if len(paths) == 1 or _has_patches(tree, path):
                yield read_recipe(tree, path, name, entry)
        except UsageError as error:
            yield Failure(name, str(error), error.exit_status)


def _has_patches(tree: Tree, path: str) -> bool:
    """A spec that cannot be opened may have some, and reading it will say what is wrong."""
    try:
        text = read_text(tree, path)
    except UsageError:
        return True
    return bool(text and HAS_PATCHES.search(text.content))
