"""Yarn 2 and later: a `patch:` specifier in place of a dependency's range, or in `resolutions`."""

import hashlib
import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator
from urllib.parse import unquote

from msgspec import Struct

from patchbot import lazy
from patchbot.recipes.javascript.patched import (
    TOLERANCE,
    Installed,
    Listed,
    NotPublishedError,
    PackageChange,
    ahead_of_lock,
    asking_for,
    listed_at,
    successor,
    with_version_in_name,
)
from patchbot.recipes.javascript.project import Declaration, Project
from patchbot.recipes.javascript.ranges import NAME, admits, lowest, moved, newest, split_alias
from patchbot.series import Tolerance

SPECIFIER = lazy.regex(rf"patch:({NAME})@([^#]*)#(.+?)(?:::.*)?")


class Specifier(Struct, frozen=True):
    """As in `patch:ms@npm%3A2.1.3#~/one.patch&~/two.patch`."""

    name: str
    source: str
    files: tuple[str, ...]

    @property
    def package(self) -> str:
        return split_alias(self.source)[1] or self.name

    @property
    def range(self) -> str:
        return split_alias(self.source)[2]


class Use(Struct, frozen=True):
    declaration: Declaration
    specifier: Specifier
    paths: tuple[str | None, ...]
    """Of each of the specifier's files; None for one that is built into Yarn."""


class YarnPatch(Struct, frozen=True):
    label: str
    uses: tuple[Use, ...]
    listed: tuple[Listed, ...]
    tolerance: Tolerance = TOLERANCE

    def installed(self, project: Project) -> Installed:
        specifier, lock = self.uses[0].specifier, project.lock
        package = specifier.package
        if ":" in specifier.range or "/" in specifier.range:
            raise NotPublishedError(f"{package} does not come from a registry, so its patches are not checked.")
        patched = {one.version for one in lock.packages if one.package == package and one.patched} if lock else set()
        in_use = {version for version in patched if admits(specifier.range, version)}
        if not all(use.declaration.selector for use in self.uses):
            if in_use or not (version := lowest(specifier.range)):
                return Installed(package, newest(in_use) if in_use else successor(project, package, None))
            return Installed(package, version, (f"{lock.text.path} lacks the patched {version}.",) if lock else ())
        if ahead := ahead_of_lock(project, package):
            return ahead
        if in_use:
            return Installed(package, newest(in_use))
        version = successor(project, package, lowest(specifier.range), taken=patched)
        key = self.uses[0].declaration.keys[-1]
        return Installed(package, version, (f"Nothing asks for {key} any more, so {version} is installed unpatched.",))

    def declarations(self, project: Project, installed: Installed) -> list[Declaration]:
        pinning = [use.declaration for use in self.uses if not use.declaration.selector]
        return [*pinning, *asking_for(project, installed.package, installed.version)]

    def renamed(self, listed: Listed, version: str) -> str:
        package = self.uses[0].specifier.package
        path = with_version_in_name(listed.path, version)
        return path.replace(_locator_hash(package, listed.base or ""), _locator_hash(package, version))

    def update(self, project: Project, change: PackageChange) -> None:
        """A pending patch's specifier moves too: with the old one, Yarn may install the package unpatched."""
        unserved = self._unserved_ranges(project, change)
        for use in self.uses:
            one = use.declaration
            document, value = change.documents[one.path], _written(use, change)
            key = one.keys[-1]
            if follows := one.selector and unserved and self._is_left_behind(project, change, one):
                key = f"{one.name}@{'npm:' if one.selector.startswith('npm:') else ''}{unserved.pop(0)}"
            if follows and not value.startswith("patch:"):
                change.documents[one.path] = document.without(one.keys)
            else:
                change.documents[one.path] = document.with_value(one.keys, value).with_key(one.keys, key)
        if any(change.patches.values()):
            name = self.uses[0].declaration.name
            change.blockers += tuple(
                f"Add {name}@npm:{wanted} to `resolutions`, or it stays unpatched." for wanted in unserved
            )
        change.needs_manager = True

    def _unserved_ranges(self, project: Project, change: PackageChange) -> list[str]:
        """The ranges that will lead to the new version, and that no key in `resolutions` names yet."""
        installed = change.installed
        if not all(use.declaration.selector for use in self.uses):
            return []
        declared = [one.range for one in asking_for(project, installed.package, installed.version)]
        ranges = [
            wanted if change.version == installed.version else moved(wanted, change.version) for wanted in declared
        ]
        for locked in project.lock.packages if project.lock and installed.faults else ():
            if (locked.package, locked.version) == (installed.package, change.version) and not locked.patched:
                ranges += [place.rpartition("@")[2].removeprefix("npm:") for place in locked.places]
        served = {split_alias(use.declaration.selector)[2] for use in self.uses}
        return [wanted for wanted in dict.fromkeys(ranges) if wanted not in served]

    def _is_left_behind(self, project: Project, change: PackageChange, override: Declaration) -> bool:
        """A key that only other packages ask for stays, and takes them along to the new version."""
        declared = {one.range for one in asking_for(project, change.installed.package, change.installed.version)}
        return bool(change.installed.faults) or split_alias(override.selector)[2] in declared


def find(project: Project) -> Iterator[YarnPatch]:
    """Those of all workspaces belong to the project at their root."""
    is_root = project.tree.read([posixpath.join(project.folder, "yarn.lock")])
    if not is_root and ("patch:" not in project.manifest.text.content or project.root != project.folder):
        return
    groups = defaultdict(list)
    for one in project.declarations:
        if specifier := _parse(one.specifier):
            paths = tuple(_path(file, project.root, posixpath.dirname(one.path)) for file in specifier.files)
            if files := tuple(filter(None, paths)):
                groups[specifier.package, specifier.range, files].append(Use(one, specifier, paths))
    series_of = Counter(package for package, _, _ in groups)
    for (package, wanted, files), uses in groups.items():
        listed = tuple(listed_at(project, path, lowest(wanted)) for path in files)
        yield YarnPatch(package if series_of[package] == 1 else f"{package}@{wanted}", tuple(uses), listed)


def _parse(text: str) -> Specifier | None:
    """`yarn patch-commit` adds a second patch by wrapping the first one's specifier."""
    if not (parts := SPECIFIER.fullmatch(text)):
        return None
    source, files = unquote(parts[2]), tuple(unquote(parts[3]).split("&"))
    inner = _parse(source) if len(source) < 4096 else None
    return Specifier(parts[1], inner.source, inner.files + files) if inner else Specifier(parts[1], source, files)


def _path(file: str, root: str, workspace: str) -> str | None:
    file = file.rpartition("!")[2]  # As in `optional!./fix.patch`.
    if "builtin<" in file:
        return None
    return posixpath.normpath(posixpath.join(*((root, file[2:]) if file.startswith("~/") else (workspace, file))))


def _written(use: Use, change: PackageChange) -> str:
    """The new specifier, which is a plain range once no patch is left."""
    prefix, alias, wanted = split_alias(use.specifier.source)
    if change.version != change.installed.version or not admits(wanted, change.version):
        wanted = change.version
    files = []
    for file, path in zip(use.specifier.files, use.paths, strict=True):
        if path is None:
            files.append(file)
        elif patch := change.patches[path]:
            files.append(file.removesuffix(posixpath.basename(path)) + posixpath.basename(patch.path))
    if not any(change.patches.values()):
        return prefix + wanted if alias else wanted
    if (updated := Specifier(use.specifier.name, prefix + wanted, tuple(files))) == use.specifier:
        return use.declaration.specifier
    return f"patch:{updated.name}@{_escaped(updated.source)}#{'&'.join(map(_escaped, files))}"


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace(":", "%3A").replace("#", "%23")


def _locator_hash(package: str, version: str) -> str:
    """What ends the name that Yarn gives a patch."""
    identity = hashlib.sha512(package.removeprefix("@").replace("/", "").encode()).hexdigest()
    return hashlib.sha512(f"{identity}npm:{version}".encode()).hexdigest()[:10]
