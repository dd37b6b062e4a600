"""Which of a package's many easyconfigs is the one to bump."""

import re
from collections.abc import Sequence

from patchbot.recipes.easybuild.easyconfig import Easyconfig

PRE_RELEASE = re.compile(r"alpha|beta|dev|pre|rc")
FIRST_YEARLY_VERSION = 2014
GCC_EPOCH = 2011
"""Toolchains are named by year or by their GCC, and GCC's major version has kept step: 2023a has GCC 12."""

Order = list[tuple[int, int, str]]


def newest(configs: Sequence[Easyconfig]) -> list[Easyconfig]:
    """The variants of the newest version that are built with its newest toolchain."""
    best = max(configs, key=lambda config: (_order(config.version), _generation(*config.toolchain)))
    return [config for config in configs if (config.version, config.toolchain) == (best.version, best.toolchain)]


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
