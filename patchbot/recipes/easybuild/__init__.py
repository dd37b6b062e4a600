"""EasyBuild: easyconfigs, which list patches that many of them share."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from patchbot.recipes.core.reading import labelled, read_each, within
from patchbot.recipes.easybuild.recipe import read_recipe
from patchbot.recipes.easybuild.selection import packages_in
from patchbot.recipes.protocol import Recipe
from patchbot.report import Failure
from patchbot.settings import SeriesSettings
from patchbot.tree import Tree, follow_links

ARCHIVE_FOLDER = "__archive__"


def discover(tree: Tree, paths: Sequence[str]) -> Iterator[str]:
    for folder, files in _by_folder(_unarchived(paths)).items():
        packages = packages_in(tree, files, SeriesSettings(name=folder, path=folder))
        if any(b"patches" in file.content for file in tree.read(files).values()) and any(
            p.has_patches for p in packages
        ):
            yield files[0] if len(files) == 1 else folder or "."


def claims(folders: Collection[str], recipes: Sequence[str], paths: Sequence[str]) -> Iterator[str]:
    """Even where the newest easyconfig of a folder lists no patches."""
    return within(folders, (posixpath.dirname(path) for path in paths if path.endswith(".eb")))


def package_name(path: str) -> str:
    return re.sub(r"(-[0-9].*)?\.eb$", "", posixpath.basename(path)).strip(".")


def recognises(tree: Tree, path: str) -> bool:
    return bool(_easyconfigs_at(tree, path))


def read(tree: Tree, paths: Sequence[str], entry: SeriesSettings) -> Iterator[Recipe | Failure]:
    folders = _by_folder(file for path in _unarchived(paths) or paths for file in _easyconfigs_at(tree, path))
    found = {
        posixpath.join(each.folder, each.name): each
        for files in folders.values()
        for each in packages_in(tree, files, entry)
    }

    def read_one(key: str, name: str) -> list[Recipe]:
        if error := found[key].error:
            raise error
        return [read_recipe(tree, name, found[key].configs, entry)]

    return read_each(tree, labelled(found, posixpath.basename), entry, read_one, lambda _, key: found[key].has_patches)


def _unarchived(paths: Iterable[str]) -> list[str]:
    return [path for path in paths if ARCHIVE_FOLDER not in path.split("/")]


def _easyconfigs_at(tree: Tree, path: str) -> list[str]:
    if path.endswith(".eb"):
        return [path]
    folder = follow_links(tree, path)
    return _by_folder(tree.paths(folder)).get(folder, [])


def _by_folder(paths: Iterable[str]) -> dict[str, list[str]]:
    folders = defaultdict(list)
    for path in dict.fromkeys(paths):
        if path.endswith(".eb"):
            folders[posixpath.dirname(path)].append(path)
    return folders
