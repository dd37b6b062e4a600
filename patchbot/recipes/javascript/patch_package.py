"""patch-package: the files in `patches/`, each named after its package and version."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct, structs

from patchbot import lazy
from patchbot.recipes.javascript.locks import Lock, Locked
from patchbot.recipes.javascript.patched import (
    TOLERANCE,
    Installed,
    Listed,
    NotPublishedError,
    PackageChange,
    ahead_of_lock,
    asking_for,
    successor,
)
from patchbot.recipes.javascript.project import Declaration, Project
from patchbot.recipes.javascript.ranges import VERSION, admits, newest
from patchbot.recipes.patchfiles import load_patch
from patchbot.series import Tolerance
from patchbot.tree import follow_links

PART = r"(?:@[\w.~-]+[+/])?[\w.~-]+"
FILE_NAME = lazy.regex(rf"((?:{PART}\+\+)*{PART})\+({VERSION}?)(?:\+(\d{{1,9}})(?:\+[^+/]*)?)?(?:\.dev)?\.patch")
"""As in `outer++@scope+inner+1.2.3+001+label.dev.patch`."""
PATCH_DIR = lazy.regex(r"""patch-package\b[^&|;]*?--patch-dir[= ]+["']?([^\s"'&|;]+)""")


class PatchPackage(Struct, frozen=True):
    names: tuple[str, ...]
    """From the outermost package to the patched one."""
    listed: tuple[Listed, ...]
    tolerance: Tolerance = TOLERANCE

    @property
    def label(self) -> str:
        return "/".join(self.names)

    def installed(self, project: Project) -> Installed:
        name, own = self.names[-1], _own_declaration(project, self.names[0])
        package = own.package if own and len(self.names) == 1 else name
        if len(self.names) == 1 and (ahead := ahead_of_lock(project, package)):
            return ahead
        base, lock = self.listed[0].base, project.lock
        if lock and (locked := self._placed(project, lock)):
            if not locked.version:
                raise NotPublishedError(f"{name} does not come from a registry, so its patches are not checked.")
            return Installed(locked.package, locked.version)
        versions = lock.versions(package) if lock else set()
        asked = {version for version in versions if own and len(self.names) == 1 and admits(own.range, version)}
        if base and base in (asked or versions):
            return Installed(package, base)
        return Installed(package, newest(asked) if asked else successor(project, package, base))

    def declarations(self, project: Project, installed: Installed) -> list[Declaration]:
        found = asking_for(project, installed.package, installed.version)
        return [one for one in found if one.name == self.names[-1] and (one.overrides or len(self.names) == 1)]

    def renamed(self, listed: Listed, version: str) -> str:
        before, _, after = listed.path.rpartition(f"+{listed.base}")
        return f"{before}+{version}{after}"

    def update(self, project: Project, change: PackageChange) -> None:
        """The folder is the only list."""

    def _placed(self, project: Project, lock: Lock) -> Locked | None:
        """The entry for just the folder that is patched, where the lock file tells."""
        workspace = project.folder.removeprefix(project.root).lstrip("/")
        if lock.manager == "npm":
            return lock.at(posixpath.join(workspace, _folder(self.names)), _folder(self.names))
        if lock.manager == "bun":
            return lock.at(f"{project.manifest.data.get('name')}/{self.label}", self.label)
        own = _own_declaration(project, self.names[0])
        locked, needs = None, {own.name: own.specifier} if own else {}
        for name in self.names:
            if not (locked := lock.at(f"{name}@{needs.get(name)}", f"{name}@npm:{needs.get(name)}")):
                return None
            needs = locked.needs
        return locked


def find(project: Project) -> Iterator[PatchPackage]:
    scripts = "\n".join(project.manifest.strings(("scripts",)).values())
    found = defaultdict(list)
    for folder in dict.fromkeys([*PATCH_DIR.findall(scripts), "patches"]):
        home = follow_links(project.tree, posixpath.join(project.folder, folder))
        for path in project.tree.paths(home):
            if parts := FILE_NAME.fullmatch(name := path.removeprefix(home).lstrip("/")):
                names = tuple(part.replace("+", "/") for part in parts[1].split("++"))
                found[names].append((int(parts[3] or 0), _listed(project, names, name, path, parts[2])))
    for names, numbered in found.items():
        yield PatchPackage(names, tuple(listed for _, listed in sorted(numbered, key=lambda pair: pair[0])))


def _listed(project: Project, names: tuple[str, ...], name: str, path: str, version: str) -> Listed:
    folder = _folder(names)
    patch = load_patch(project.tree, name, path, strip=folder.count("/") + 2)
    # Stripped of its folders, another package's file would pass for one of this package's.
    stray = re.search(rb"^diff --git a/(?!%b/)(\S+)" % re.escape(folder).encode(), patch.content, re.MULTILINE)
    if stray:
        patch = structs.replace(patch, problem=f"It changes {stray[1].decode(errors='replace')}, outside {folder}.")
    return Listed(patch, path, version)


def _folder(names: tuple[str, ...]) -> str:
    return "/".join(f"node_modules/{name}" for name in names)


def _own_declaration(project: Project, name: str) -> Declaration | None:
    own = (one for one in project.declarations if one.path == project.manifest.path and not one.overrides)
    return next((one for one in own if one.name == name), None)
