"""What the lock files of npm, pnpm, Yarn and Bun say is installed."""

import json
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal

import yaml
from msgspec import Struct

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.recipes.javascript.documents import section
from patchbot.recipes.javascript.ranges import NAME, VERSION, split_alias, split_name
from patchbot.recipes.text import Text, read_text
from patchbot.tree import Tree

Manager = Literal["npm", "pnpm", "yarn", "yarn classic", "bun"]
FILES = {
    "pnpm-lock.yaml": "pnpm",
    "bun.lock": "bun",
    "yarn.lock": "yarn",
    "npm-shrinkwrap.json": "npm",
    "package-lock.json": "npm",
}
TARBALL = lazy.regex(r"(?!git\b|file:).*/(-|download)/.*")
"""How registries lay out their addresses, unlike git hosts."""


class Locked(Struct, frozen=True):
    package: str
    version: str
    """Empty for what comes from git, a folder or any address but a registry's."""
    places: tuple[str, ...] = ()
    """Its folder for npm, its key for Bun, and for Yarn each `name@range` that leads to it."""
    needs: dict[str, str] = {}
    """For Yarn, the ranges of its dependencies."""
    patched: bool = False
    integrity: str = ""
    """Text that holds the digests of its archive. Yarn 2 and later record only that of their own zip."""


class Lock(Struct, frozen=True):
    text: Text
    manager: Manager
    format: str
    packages: tuple[Locked, ...]
    workspaces: tuple[str, ...] = ()
    """Their folders, from that of the lock file. Yarn 1 does not record them."""
    patches: dict[str, Any] = {}
    """`patchedDependencies`: a path for Bun, and for pnpm a hash, perhaps with a path."""

    def versions(self, package: str) -> set[str]:
        return {locked.version for locked in self.packages if locked.package == package and locked.version}

    def at(self, *places: str) -> Locked | None:
        return next((locked for place in places for locked in self.packages if place in locked.places), None)


def find_lock(tree: Tree, folder: str, preferred: str) -> Lock | None:
    """The nearest one at or above `folder`. Of several there, that of the `preferred` package manager."""
    for name in sorted(FILES, key=lambda name: FILES[name] != preferred):
        if tree.read([path := posixpath.join(folder, name)]):
            return read_lock(tree, path)
    if tree.read([path := posixpath.join(folder, "bun.lockb")]):
        raise UsageError(f"{path} is binary. `bun install --save-text-lockfile` writes bun.lock instead.")
    return find_lock(tree, posixpath.dirname(folder), preferred) if folder else None


def locks_beside(tree: Tree, lock: Lock) -> Iterator[Lock]:
    """Another package manager's, which a part of the build may use."""
    paths = {posixpath.join(posixpath.dirname(lock.text.path), name) for name in FILES} - {lock.text.path}
    for path in sorted(tree.read(paths)):
        with suppress(UsageError):
            if (other := read_lock(tree, path)).manager != lock.manager:
                yield other


def read_lock(tree: Tree, path: str) -> Lock:
    if (text := read_text(tree, path)) is None:
        raise UsageError(f"{path} is missing")
    return parse_lock(text)


def parse_lock(text: Text) -> Lock:
    path, content = text.path, "\n".join(line.rstrip() for line in text.content.split("\n"))
    if conflict := re.search(r"^<<<<<<< ", content, re.MULTILINE):
        raise UsageError(f"{path}, line {content.count(chr(10), 0, conflict.start()) + 1} has a merge conflict")
    read = {"pnpm-lock.yaml": _pnpm, "bun.lock": _bun, "yarn.lock": _yarn}.get(posixpath.basename(path), _npm)
    try:
        return read(text, content)
    except (yaml.YAMLError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise UsageError(f"{path} is damaged ({' '.join(str(error).split())}). Install again to mend it.") from None


def _published(version: str) -> str:
    return version if re.fullmatch(VERSION, version := version.partition("+")[0]) else ""


def _npm(text: Text, content: str) -> Lock:
    data = json.loads(content)
    entries = data.get("packages") or dict(_nested(data, ""))
    packages = []
    for place, entry in entries.items():
        if "node_modules/" in place:
            _, alias, version = split_alias(entry.get("version", ""))
            from_registry = not entry.get("resolved") or TARBALL.fullmatch(entry["resolved"])
            name = alias or entry.get("name") or place.rpartition("node_modules/")[2]
            version = _published(version) if from_registry else ""
            packages.append(Locked(str(name), version, (place,), integrity=str(entry.get("integrity"))))
    folders = tuple(place for place in entries if "node_modules/" not in place)
    return Lock(text, "npm", str(data.get("lockfileVersion")), tuple(packages), folders)


def _nested(parent: dict[str, Any], folder: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """The first format, as the later ones list it."""
    for name, entry in section(parent, "dependencies").items():
        yield (place := posixpath.join(folder, "node_modules", name)), entry
        yield from _nested(entry, place)


def _bun(text: Text, content: str) -> Lock:
    data = json.loads(re.sub(r",(?=\n\s*[}\]])", "", content))
    named = ((key, *split_name(entry[0]), str(entry[-1])) for key, entry in section(data, "packages").items())
    packages = tuple(Locked(name, _published(version), (key,), integrity=last) for key, name, version, last in named)
    folders, patches = tuple(section(data, "workspaces")), section(data, "patchedDependencies")
    return Lock(text, "bun", str(data["lockfileVersion"]), packages, folders, patches)


def _pnpm(text: Text, content: str) -> Lock:
    """pnpm's layout is regular, and PyYAML would take seconds over a large project's."""
    blocks = dict(re.findall(r"^(\w+):(.*\n?(?:(?: .*)?\n)*(?: .*)?)", content, re.MULTILINE))
    entry = rf"""^  ['"]?/?({NAME})[@/]([^\s(_'"]*?)(?:[(_'"].*|:)$((?:\n    .*)*)"""
    entries = re.findall(entry, blocks.get("packages", ""), re.MULTILINE)
    packages = tuple(Locked(name, _published(version), integrity=body) for name, version, body in entries)
    folders = re.findall(r"""^  ['"]?([^\s'"].*?)['"]?:(?: \{\})?$""", blocks.get("importers", ""), re.MULTILINE)
    patches = section(yaml.load(blocks.get("patchedDependencies", ""), yaml.BaseLoader))
    return Lock(text, "pnpm", blocks["lockfileVersion"].strip("\n '\""), packages, tuple(folders), patches)


def _yarn(text: Text, content: str) -> Lock:
    packages, folders, format = [], [], ""
    for header, body in re.findall(r"^([^\s#].*):\n((?: .*\n?)*)", content, re.MULTILINE):
        own = dict(re.findall(r'^  (\w+):? "?([^"\n]*)', body, re.MULTILINE))
        needs = dict(re.findall(rf'^    "?({NAME})"?:? "?([^"\n]*)', body, re.MULTILINE))
        places = tuple(place.strip('"') for place in header.split(", "))
        name, source = split_name(own.get("resolution", places[0]))
        if header == "__metadata":
            format = own["version"]
        elif source.startswith("workspace:"):
            folders.append(source.removeprefix("workspace:"))
        else:
            if is_patch := source.startswith("patch:"):
                name = split_name(source.removeprefix("patch:"))[0]  # The entry's own name may be an alias.
            from_registry = source.startswith("npm:") or (is_patch and re.search(r"@npm%(25)*3A", source))
            version = own["version"] if from_registry or TARBALL.fullmatch(own.get("resolved", "")) else ""
            patched = is_patch and not re.search(r"#(optional!|~)?builtin<[^&]*$", source.partition("::")[0])
            name, integrity = split_alias(source)[1] or name, own.get("integrity", "")
            packages.append(Locked(name, _published(version), places, needs, patched, integrity))
    return Lock(text, "yarn" if format else "yarn classic", format, tuple(packages), tuple(folders))
