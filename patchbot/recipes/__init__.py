"""The packaging systems, each a module that satisfies `protocol.System`."""

import re
from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import cast

from patchbot.recipes.protocol import System
from patchbot.tree import Tree

SYSTEMS = {
    "easybuild": r"\.eb$",
    "rpm": r"\.spec$",
    "debian": r"(^|/)(debian|changelog)(/|$)",
    "pkgsrc": r"(^|/)(Makefile|distinfo|patch-[^/]*)$",
    "folder": r"",
}
"""In the order in which they are asked, each with what some file's path must match for it to be worth importing."""


def systems_for(files: Sequence[str]) -> Iterator[System]:
    """The systems that may have a recipe among `files`. The plain folder is always the last."""
    listing = "\n".join(files)
    for name, sign in SYSTEMS.items():
        if re.search(sign, listing, re.MULTILINE):
            yield cast(System, import_module(f"{__name__}.{name}"))


def system_at(tree: Tree, path: str) -> System | None:
    """The system of the recipe at `path`, which is a file or a folder."""
    return next((system for system in systems_for([path, *tree.paths(path)]) if system.recognises(tree, path)), None)
