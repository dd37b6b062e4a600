"""vcpkg's ports, in a registry or an overlay: a folder with `vcpkg.json`, `portfile.cmake` and patches."""

import posixpath
from collections.abc import Collection, Iterator, Sequence

from patchbot.recipes.core.ports import PATCH_FILE
from patchbot.recipes.core.reading import labelled, read_described, within
from patchbot.recipes.protocol import Recipe
from patchbot.recipes.vcpkg.port import MANIFEST, PORTFILE, describe
from patchbot.report import Failure
from patchbot.settings import SeriesSettings
from patchbot.tree import Tree


def discover(tree: Tree, paths: Sequence[str]) -> Iterator[str]:
    folders = [posixpath.dirname(path) for path in paths if posixpath.basename(path) == PORTFILE]
    ports = (folder for folder in folders if tree.read([posixpath.join(folder, MANIFEST)]))
    return (port or "." for port in ports if _has_patches(tree, port))


def claims(folders: Collection[str], recipes: Sequence[str], paths: Sequence[str]) -> Iterator[str]:
    return within(folders, recipes)


def package_name(path: str) -> str:
    return posixpath.basename(_folder(path)).strip(".")


def recognises(tree: Tree, path: str) -> bool:
    return bool(tree.read([posixpath.join(_folder(path), PORTFILE)]))


def read(tree: Tree, paths: Sequence[str], entry: SeriesSettings) -> Iterator[Recipe | Failure]:
    return read_described(
        tree, labelled(dict.fromkeys(map(_folder, paths)), package_name), entry, describe, _has_patches
    )


def _has_patches(tree: Tree, folder: str) -> bool:
    return any(map(PATCH_FILE.search, tree.paths(folder)))


def _folder(path: str) -> str:
    return posixpath.dirname(path) if posixpath.basename(path) in (PORTFILE, MANIFEST) else path
