"""Which of a package's many easyconfigs are the ones to bump: the variants of its newest version and toolchain."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.recipes.easybuild.easyconfig import Easyconfig, parse
from patchbot.recipes.text import read_text
from patchbot.settings import SeriesSettings
from patchbot.tree import Tree

PRE_RELEASE = lazy.regex(r"alpha|beta|dev|pre|rc")
FIRST_YEARLY_VERSION = 2014
GCC_EPOCH = 2011
"""Toolchains are named by year or by their GCC, and GCC's major version has kept step: 2023a has GCC 12."""

Order = list[tuple[int, int, str]]


class Newest(Struct, frozen=True):
    name: str
    folder: str
    configs: Sequence[Easyconfig] = ()
    """The variants to bump."""
    error: UsageError | None = None

    @property
    def has_patches(self) -> bool:
        try:
            return bool(self.error) or any(
                not e.copied for c in self.configs for part in c.parts for e in part.entries()
            )
        except UsageError:  # Reading it will give the reason.
            return any("patches" in config.text.content for config in self.configs)


def packages_in(tree: Tree, files: Sequence[str], entry: SeriesSettings) -> Iterator[Newest]:
    """Among one folder's files. A file that cannot be read is a failure of its own, since it may be the newest."""
    given = ({"version": entry.version} if isinstance(entry.version, str) else {}) | entry.variables
    folder, ranked = posixpath.dirname(files[0]), defaultdict(list)
    for path in files:
        try:
            if (text := read_text(tree, path)) is None:
                raise UsageError(f"{path} is missing.")
            config = parse(text, given)
            rank = _order(config.version), config.version, _generation(*config.toolchain)
            ranked[config.name].append((rank, config))
        except UsageError as error:
            yield Newest(posixpath.basename(path).removesuffix(".eb"), folder, error=error)
    for name, configs in ranked.items():
        if ranks := [rank for rank, config in configs if entry.version in (None, config.version)]:
            yield Newest(name, folder, [config for rank, config in configs if rank == max(ranks)])
        else:
            yield Newest(name, folder, error=UsageError(f"No easyconfig of {name} has the `version` {entry.version}."))


def _generation(name: str, version: str) -> tuple[int, bool, Order, bool, str]:
    order = _order(version)
    number = order[0][1]
    yearly = number >= FIRST_YEARLY_VERSION
    year = number if yearly else number + GCC_EPOCH if name.startswith("GCC") else 0
    return year, yearly, order, name == "foss", name


def _order(version: str) -> Order:
    """1.10 follows 1.9; 2.0rc1 and 2.0b1 precede 2.0, which precedes 2.0a and 2.0.1."""
    spelt_out = re.sub(r"(?<=\d)(a|b)(?=\d)", lambda match: {"a": "alpha", "b": "beta"}[match[1]], version.lower())
    tokens = re.findall(r"[0-9]{1,18}|[a-z]+", spelt_out.removeprefix("v"))
    order = [(2, int(t), "") if t.isdigit() else (-1 if PRE_RELEASE.fullmatch(t) else 1, 0, t) for t in tokens]
    return [*order, (0, 0, "")]
