"""pkgsrc and pkgsrc-wip: a folder with a Makefile, `distinfo` and `patches/patch-*`."""

import posixpath
from collections.abc import Collection, Iterator, Sequence

from patchbot.recipes.core.reading import read_described, within
from patchbot.recipes.pkgsrc.package import describe
from patchbot.recipes.protocol import Recipe
from patchbot.report import Failure
from patchbot.settings import SeriesSettings
from patchbot.tree import Tree, follow_links


def discover(tree: Tree, paths: Sequence[str]) -> Iterator[str]:
    files = set(paths)
    folders = (posixpath.dirname(path) for path in paths if posixpath.basename(path).startswith("patch-"))
    for package, name in map(posixpath.split, dict.fromkeys(folders)):
        if name == "patches" and {posixpath.join(package, file) for file in ("Makefile", "distinfo")} <= files:
            yield package or "."


def claims(folders: Collection[str], recipes: Sequence[str], paths: Sequence[str]) -> Iterator[str]:
    return within(folders, recipes)


def package_name(path: str) -> str:
    return posixpath.basename(path).strip(".")


def recognises(tree: Tree, path: str) -> bool:
    folder = _folder(tree, path)
    makefile, distinfo = (posixpath.join(folder, name) for name in ("Makefile", "distinfo"))
    found = tree.read([makefile, distinfo])
    return makefile in found and (distinfo in found or b"mk/bsd.pkg.mk" in found[makefile].content)


def read(tree: Tree, paths: Sequence[str], entry: SeriesSettings) -> Iterator[Recipe | Failure]:
    folders = [_folder(tree, path) for path in paths]
    common = posixpath.commonpath([posixpath.dirname(folder) for folder in folders] or [""])
    labels = {folder: folder.removeprefix(common).lstrip("/") for folder in folders}
    return read_described(tree, labels, entry, describe, _has_patches)


def _has_patches(tree: Tree, folder: str) -> bool:
    """In a tree, a package that borrows another's patches is carried with their owner."""
    return bool(tree.paths(posixpath.join(folder, "patches")))


def _folder(tree: Tree, path: str) -> str:
    return follow_links(tree, posixpath.dirname(path) if posixpath.basename(path) == "Makefile" else path)
