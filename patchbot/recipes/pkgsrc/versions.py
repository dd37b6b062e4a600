"""The upstream version that a package pins, and the package at another one."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

from patchbot.errors import UsageError
from patchbot.recipes.origin import mention
from patchbot.recipes.pkgsrc.distfiles import release_file
from patchbot.recipes.pkgsrc.expansion import UnknownError
from patchbot.recipes.pkgsrc.infrastructure import DEFAULTS
from patchbot.recipes.pkgsrc.makefile import Statement
from patchbot.recipes.pkgsrc.variables import Variables
from patchbot.recipes.probing import probe_for
from patchbot.recipes.text import Replacement, as_text

IN_DISTNAME = re.compile(r"(?:^|[-_])v?(\d[\w.]*?(?:-(?:alpha|beta|pre|rc)\.?\d*)?)(?:[-._](?:src|source|orig))?$")


def pinned_version(variables: Variables) -> str:
    """As upstream spells it, which is not always as the package's name does: 9.2p1 is packaged as 9.2.1."""
    packaged = variables["PKGVERSION_NOREV"]
    for version in [packaged, *IN_DISTNAME.findall(variables["DISTNAME"] if variables.sets("DISTNAME") else "")]:
        with suppress(UsageError):
            if release_file(at_version(variables, version, probe_for(version))) != release_file(variables):
                return version
    return packaged


def at_version(variables: Variables, old: str, new: str) -> Variables:
    """Changes the version wherever the package's name, its first distfile or its source folder take it from."""
    tracer = Variables(variables.tree, variables.package, variables.given, variables.edited)
    release_file(tracer)
    for name in ("PKGNAME", "WRKSRC"):
        with suppress(UnknownError):
            tracer[name]
    return edited(variables, _respellings(tracer.consulted.values(), old, new))


def edited(variables: Variables, edits: Iterable[tuple[Statement, Replacement]]) -> Variables:
    by_file = defaultdict(list)
    for statement, replacement in edits:
        by_file[statement.text.path].append(replacement)
    texts = {path: as_text(path, variables.texts[path].replace(changes)) for path, changes in by_file.items()}
    return Variables(variables.tree, variables.package, variables.given, {**variables.edited, **texts})


def _respellings(consulted: Iterable[Statement], old: str, new: str) -> Iterator[tuple[Statement, Replacement]]:
    for statement in consulted:
        if statement.text is not DEFAULTS and statement.name != "GITHUB_SUBMODULES":
            spellings = {old.replace(".", mark): new.replace(".", mark) for mark in "_-."}
            for match in re.finditer("|".join(mention(spelling).pattern for spelling in spellings), statement.source):
                start, end = (statement.start + position for position in match.span())
                yield statement, Replacement(start, end, spellings[match[0]])
