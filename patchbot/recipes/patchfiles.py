"""Patch files as a recipe lists them, read from the downstream repository."""

import posixpath
from collections.abc import Iterable

from msgspec import structs

from patchbot.diff.compression import compression_of
from patchbot.errors import UsageError
from patchbot.series import Patch, Strip
from patchbot.tree import Tree, follow_links

ENDINGS = {"gzip": ".gz", "bzip2": ".bz2", "xz": ".xz"}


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


def unpacked_by_name(patch: Patch) -> Patch:
    """For a build that goes by a file's ending to tell whether a patch is compressed."""
    found = compression_of(patch.content)
    if patch.problem or found not in ENDINGS or patch.name.endswith(ENDINGS[found]):
        return patch
    problem = f"{patch.path} is compressed with {found}, so the build needs its name to end in {ENDINGS[found]}."
    return structs.replace(patch, problem=problem)


def never_unpacked(patch: Patch) -> Patch:
    """For a build that hands each file to `patch` as it is."""
    if found := compression_of(patch.content):
        return structs.replace(patch, problem=f"{patch.path} is compressed with {found}, and the build cannot read it.")
    return patch


def load_patches(tree: Tree, folder: str, names: Iterable[str], *, strip: Strip = 1) -> tuple[Patch, ...]:
    return tuple(load_patch(tree, name, posixpath.join(folder, name), strip=strip) for name in names)
