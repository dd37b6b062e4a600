"""Patch files as a recipe lists them, read from the downstream repository."""

import posixpath
from collections.abc import Iterable

from patchbot.errors import UsageError
from patchbot.series import Patch, Strip
from patchbot.tree import Tree, follow_links


def load_patch(tree: Tree, name: str, path: str, *, strip: Strip = 1, directory: str = "") -> Patch:
    """The patch that is listed as `name` and kept at `path`; with a `problem` where it cannot be had."""
    try:
        real = follow_links(tree, path)
        file = tree.read([real]).get(real)
    except UsageError as error:
        return Patch(name, path, strip=strip, directory=directory, problem=f"{error}.")
    if file is None:
        return Patch(name, real, strip=strip, directory=directory, problem=f"{path} is missing.")
    return Patch(name, real, file.content, strip, directory)


def load_patches(tree: Tree, folder: str, names: Iterable[str], *, strip: Strip = 1) -> tuple[Patch, ...]:
    return tuple(load_patch(tree, name, posixpath.join(folder, name), strip=strip) for name in names)
