"""pkgsrc and pkgsrc-wip: a folder with a Makefile, `distinfo` and `patches/patch-*`."""

import posixpath
from collections.abc import Iterator, Sequence

from patchbot.errors import UsageError
from patchbot.recipes.pkgsrc.recipe import PkgsrcRecipe, read_recipe
from patchbot.report import Failure
from patchbot.settings import SeriesSettings
from patchbot.tree import Tree, follow_links


def discover(tree: Tree, paths: Sequence[str]) -> Iterator[str]:
    files = set(paths)
    folders = (posixpath.dirname(path) for path in paths if posixpath.basename(path).startswith("patch-"))
    for package, name in map(posixpath.split, dict.fromkeys(folders)):
        if name == "patches" and {posixpath.join(package, file) for file in ("Makefile", "distinfo")} <= files:
            yield package or "."


def recognises(tree: Tree, path: str) -> bool:
    folder = _folder(tree, path)
    makefile, distinfo = (posixpath.join(folder, name) for name in ("Makefile", "distinfo"))
    found = tree.read([makefile, distinfo])
    return makefile in found and (distinfo in found or b"mk/bsd.pkg.mk" in found[makefile].content)


def read(tree: Tree, paths: Sequence[str], entry: SeriesSettings) -> Iterator[PkgsrcRecipe | Failure]:
    folders = list(dict.fromkeys(_folder(tree, path) for path in paths))
    several = len(folders) > 1
    common = posixpath.commonpath([posixpath.dirname(folder) for folder in folders] or [""])
    for folder in folders:
        # In a tree, a package that borrows another's patches is carried with their owner.
        if several and not tree.paths(posixpath.join(folder, "patches")):
            continue
        name = f"{entry.name}/{folder.removeprefix(common).lstrip('/')}" if several else entry.name
        try:
            yield read_recipe(tree, folder, name, entry)
        except UsageError as error:
            yield Failure(name, str(error), error.exit_status)


def _folder(tree: Tree, path: str) -> str:
    return follow_links(tree, posixpath.dirname(path) if posixpath.basename(path) == "Makefile" else path)
