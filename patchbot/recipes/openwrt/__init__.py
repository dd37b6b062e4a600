"""OpenWrt and its feeds: a folder with a Makefile and `patches/`."""

import posixpath
from collections.abc import Collection, Iterator, Sequence

from patchbot import lazy
from patchbot.recipes.core.reading import labelled, read_described, within
from patchbot.recipes.openwrt.package import describe, patch_folders
from patchbot.recipes.protocol import Recipe
from patchbot.report import Failure
from patchbot.settings import SeriesSettings
from patchbot.tree import Tree

RULES = lazy.regex(rb"include\s+\$[({]INCLUDE_DIR[)}]/(?:package|host-build)\.mk")
IN_PATCH_FOLDER = lazy.regex(r"(?:(.*?)/)??patches[^/]*/")


def discover(tree: Tree, paths: Sequence[str]) -> Iterator[str]:
    folders = dict.fromkeys(found[1] or "." for path in paths if (found := IN_PATCH_FOLDER.match(path)))
    return (folder for folder in folders if recognises(tree, folder))


def claims(folders: Collection[str], recipes: Sequence[str], paths: Sequence[str]) -> Iterator[str]:
    return within(folders, recipes)


def package_name(path: str) -> str:
    return posixpath.basename(path).strip(".")


def recognises(tree: Tree, path: str) -> bool:
    makefile = posixpath.join(_folder(path), "Makefile")
    return any(RULES.search(file.content) for file in tree.read([makefile]).values())


def read(tree: Tree, paths: Sequence[str], entry: SeriesSettings) -> Iterator[Recipe | Failure]:
    # A glob for nested packages, as lang/*/*, also matches the Makefiles of the others.
    wanted = [path for path in paths if not path.endswith("Makefile") or entry.path.endswith("Makefile")]
    labels = labelled(map(_folder, wanted), package_name)
    return read_described(tree, labels, entry, describe, lambda tree, folder: bool(patch_folders(tree, folder)))


def _folder(path: str) -> str:
    return posixpath.dirname(path) if posixpath.basename(path) in ("Makefile", ".") else path
