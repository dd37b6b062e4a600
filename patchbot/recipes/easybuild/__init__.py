"""EasyBuild: easyconfigs, which list patches that many of them share."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from patchbot.errors import UsageError
from patchbot.recipes.core.reading import within
from patchbot.recipes.easybuild.easyconfig import Easyconfig
from patchbot.recipes.easybuild.recipe import EasyBuildRecipe, read_recipe
from patchbot.recipes.easybuild.selection import packages_in
from patchbot.report import Failure
from patchbot.settings import SeriesSettings
from patchbot.tree import Tree, follow_links

ARCHIVE_FOLDER = "__archive__"


def discover(tree: Tree, paths: Sequence[str]) -> Iterator[str]:
    for folder, files in _by_folder(_unarchived(paths)).items():
        if any(b"patches" in file.content for file in tree.read(files).values()):
            packages = packages_in(tree, files, SeriesSettings(name=folder, path=folder))
            if any(package.error or any(map(_has_patches, package.configs)) for package in packages):
                yield files[0] if len(files) == 1 else folder or "."


def claims(folders: Collection[str], recipes: Sequence[str], paths: Sequence[str]) -> Iterator[str]:
    """Even where the newest easyconfig of a folder lists no patches."""
    return within(folders, (posixpath.dirname(path) for path in paths if path.endswith(".eb")))


def package_name(path: str) -> str:
    return re.sub(r"(-[0-9].*)?\.eb$", "", posixpath.basename(path)).strip(".")


def recognises(tree: Tree, path: str) -> bool:
    return bool(_easyconfigs_at(tree, path))


def read(tree: Tree, paths: Sequence[str], entry: SeriesSettings) -> Iterator[EasyBuildRecipe | Failure]:
    folders = _by_folder(file for path in _unarchived(paths) or paths for file in _easyconfigs_at(tree, path))
    packages = [package for files in folders.values() for package in packages_in(tree, files, entry)]
    names = Counter(package.name for package in packages)
    for package in packages:
        own_name = package.name if names[package.name] == 1 else posixpath.join(package.folder, package.name)
        name = entry.name if len(packages) == 1 else f"{entry.name}/{own_name}"
        try:
            if package.error:
                raise package.error
            if len(packages) == 1 or any(map(_has_patches, package.configs)):
                yield read_recipe(tree, name, package.configs, entry)
        except UsageError as error:
            yield Failure(name, str(error), error.exit_status)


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


def _has_patches(config: Easyconfig) -> bool:
    try:
        return any(not entry.copied for part in config.parts for entry in part.entries())
    except UsageError:
        return "patches" in config.text.content  # Reading it will give the reason.
