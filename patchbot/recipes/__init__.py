"""The packaging systems, each a module that satisfies `protocol.System`."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from importlib import import_module
from itertools import takewhile
from typing import cast

from patchbot.errors import UsageError
from patchbot.recipes.protocol import Recipe, System
from patchbot.report import Failure
from patchbot.settings import SeriesSettings
from patchbot.tree import Tree, follow_links, inside

SYSTEMS = {
    "easybuild": r"\.eb$",
    "rpm": r"\.spec$",
    "debian": r"(^|/)(debian|changelog)(/|$)",
    "buildroot": r"(^|/)([^/\n]+)/\2\.mk$|^[^/\n]+\.mk$|\A.*\.mk\Z",
    "openwrt": r"(^|/)Makefile$",
    "yocto": r"\.bb(append)?$",
    "vcpkg": r"(^|/)(portfile\.cmake|vcpkg\.json)$",
    "conda": r"(^|/)(meta|recipe)\.yaml$",
    "alpine": r"(^|/)APKBUILD$",
    "pkgsrc": r"(^|/)(distinfo|DESCR|patch-.*)$|\A.*Makefile\Z",
    "javascript": r"(^|/)package\.json$",
    "folder": r"",
}
"""In the order in which they are asked, each with what some file's path must match for it to be worth importing."""


def systems_for(files: Sequence[str]) -> Iterator[System]:
    """The systems that may have a recipe among `files`. The plain folder is always the last."""
    listing = "\n".join(files)
    for name, sign in SYSTEMS.items():
        if re.search(sign, listing, re.MULTILINE):
            yield cast(System, import_module(f"{__name__}.{name}"))


def read_recipes(tree: Tree, entry: SeriesSettings) -> list[Recipe | Failure]:
    """Every series at the entry's `path`, which may be a glob over the recipes of one system.

    There is none once the recipes there have lost their last patch.
    """
    paths, files = _expand(tree, posixpath.normpath(as_renamed(tree, entry.path)))
    for system in systems_for(files):
        # The first system wins: the other folders that a glob matches hold its patches and support files.
        if claimed := [path for path in paths if system.recognises(tree, path)]:
            return list(system.read(tree, claimed, entry))
    raise UsageError(f"There is no folder of patches and no recipe with patches at {entry.path}")


def as_renamed(tree: Tree, path: str) -> str:
    """Whoever bumps a BitBake recipe renames it, and need not know of the setting that names it."""
    named = re.fullmatch(r"(.*_)[^_/]+\.bb", inside(path) or "")
    if not named or is_glob(path) or tree.read([named[0]]):
        return path
    others = [each for each in tree.paths(posixpath.dirname(named[0])) if fnmatchcase(each, f"{named[1]}*.bb")]
    return others[0] if len(others) == 1 else path


def is_glob(path: str) -> bool:
    return any(character in path for character in "*?[{")


def _expand(tree: Tree, pattern: str) -> tuple[list[str], Sequence[str]]:
    """The files and folders that match, and all the files that they could hold."""
    real = follow_links(tree, pattern)
    files = [real] if tree.read([real]) else tree.paths(real)
    if files or not is_glob(pattern):
        return [real] if files else [], files
    parts = real.split("/")
    files = tree.paths("/".join(takewhile(lambda part: not is_glob(part), parts)))
    split = [tuple(path.split("/")) for path in files]
    candidates = {path[:length] for path in split for length in range(1, len(path) + 1)}
    return sorted("/".join(path) for path in candidates if matches(path, parts)), files


def matches(path: Sequence[str], pattern: Sequence[str]) -> bool:
    """As a shell does: `*` stays within a folder, `**` spans any number, and neither matches a hidden name."""
    reached = {0}  # How many of the path's parts the pattern so far may stand for.
    for index, part in enumerate(pattern, 1):
        step = set()
        for length, name in enumerate(path):
            is_open = length in reached or (part == "**" and length in step)
            if is_open and _is_match(name, part) and (part.startswith(".") or not name.startswith(".")):
                step.add(length + 1)
        reached = step | reached if part == "**" and index < len(pattern) else step
        if not reached:
            return False
    return len(path) in reached


def _is_match(name: str, part: str) -> bool:
    """One `{a,b}` in a part stands for either."""
    if choice := re.fullmatch(r"([^{]*)\{([^{}]*,[^{}]*)\}(.*)", part):
        return any(fnmatchcase(name, choice[1] + option + choice[3]) for option in choice[2].split(","))
    return fnmatchcase(name, part)
