"""Buildroot and its external trees: a folder with `NAME.mk`, `NAME.hash` and patches."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from functools import partial

from patchbot import lazy
from patchbot.recipes.buildroot.boards import Boards
from patchbot.recipes.buildroot.makefile import makefile_in, makefile_of
from patchbot.recipes.buildroot.package import describe
from patchbot.recipes.core.reading import labelled, read_described, within
from patchbot.recipes.protocol import Recipe
from patchbot.report import Failure
from patchbot.settings import SeriesSettings
from patchbot.tree import Tree

INFRASTRUCTURE = lazy.regex(rb"\$\(eval\s+\$\([\w-]+-package\)")


def discover(tree: Tree, paths: Sequence[str]) -> Iterator[str]:
    boards = Boards(tree, paths)
    makefiles = [path for path in paths if path.endswith(".mk")]
    packages = [_package(path) for path in makefiles if "/" not in path or _package(path) != path]
    return (package for package in packages if _has_patches(boards, tree, package) and recognises(tree, package))


def claims(folders: Collection[str], recipes: Sequence[str], paths: Sequence[str]) -> set[str]:
    """A board's folder of patches has its package's name, and may have one for a version inside.

    Buildroot itself keeps patches for its tools and tests in `support`.
    """
    names = set(map(package_name, recipes))
    tops = [path.partition("configs/")[0] for path in paths if re.search(r"(^|/)configs/[^/]+_defconfig$", path)]
    of_boards = (folder for folder in within(folders, [top.rstrip("/") for top in tops]))
    own = [path.replace("package/pkg-generic.mk", "support") for path in paths if path.endswith("/pkg-generic.mk")]
    return {
        *within(folders, [*map(_folder, recipes), *own]),
        *(each for each in of_boards if names.intersection(each.split("/")[-2:])),
    }


def package_name(path: str) -> str:
    return posixpath.basename(path).removesuffix(".mk")


def recognises(tree: Tree, path: str) -> bool:
    return any(INFRASTRUCTURE.search(file.content) for file in tree.read([makefile_of(path)]).values())


def read(tree: Tree, paths: Sequence[str], entry: SeriesSettings) -> Iterator[Recipe | Failure]:
    boards = Boards(tree, tree.paths(), entry.variables.get("BR2_GLOBAL_PATCH_DIR"))
    # A glob for nested packages, as package/*/*, also matches the makefiles of the others.
    wanted = [path for path in paths if not path.endswith(".mk") or entry.path.endswith(".mk")]
    labels = labelled(map(_package, wanted), package_name)
    return read_described(tree, labels, entry, partial(describe, boards), partial(_has_patches, boards))


def _has_patches(boards: Boards, tree: Tree, package: str) -> bool:
    """A subfolder with a makefile is another package, not a version's."""
    files = tree.paths(folder := _folder(package))
    homes = {posixpath.dirname(path) for path in files if path.endswith((".patch", "/series"))}
    own = (home == folder or (posixpath.dirname(home) == folder and makefile_in(home) not in files) for home in homes)
    return any(own) or any(boards.folders_for(package_name(package)).values())


def _folder(package: str) -> str:
    return posixpath.dirname(makefile_of(package))


def _package(path: str) -> str:
    return posixpath.dirname(path) if path == makefile_in(posixpath.dirname(path)) else path
