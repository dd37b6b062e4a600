"""A patched package, as any of the four tools lists it, and the version of it that is installed."""

import posixpath
from collections.abc import Collection, Mapping
from typing import Protocol

from msgspec import Struct

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.recipes.javascript.documents import DataDocument
from patchbot.recipes.javascript.project import Declaration, Project
from patchbot.recipes.javascript.ranges import VERSION, admits, lowest, newest
from patchbot.recipes.patchfiles import load_patch
from patchbot.series import Patch, Tolerance

TOLERANCE = Tolerance(offset=20, fuzz=0, whitespace="trailing", empty=False, blind_deletes=True, anchors=False)
"""patch-package's rules. pnpm and Yarn apply patches with copies of its code."""
VERSION_IN_NAME = lazy.regex(rf"(?:@|\+|-npm-)({VERSION}?)(?:-[0-9a-f]{{10}}|\+.*)?(?:\.dev)?\.(?:patch|diff)$")


class NotPublishedError(UsageError):
    """The package comes from git or a folder, so it has no tarball to check."""


class Listed(Struct, frozen=True):
    patch: Patch
    path: str
    """Where the tool looks for it, which may be a symlink."""
    base: str | None
    """The version in its name or key."""


class Installed(Struct, frozen=True):
    package: str
    """Its name in the registry, which an alias hides."""
    version: str
    faults: tuple[str, ...] = ()
    others: tuple[str, ...] = ()
    """The other installed versions that get the same patch."""


class PackageChange(Struct):
    """A bump on its way through the tool's files."""

    version: str
    """The new one."""
    installed: Installed
    patches: Mapping[str, Patch | None]
    """Each patch as it will be, by its present path; None where it is dropped."""
    documents: dict[str, DataDocument]
    lock: bytes | None = None
    """The lock file, where it can be edited with certainty."""
    needs_manager: bool = False
    blockers: tuple[str, ...] = ()


class Patched(Protocol):
    @property
    def label(self) -> str:
        """Names the series."""

    @property
    def listed(self) -> tuple[Listed, ...]: ...

    @property
    def tolerance(self) -> Tolerance: ...

    def installed(self, project: Project) -> Installed: ...

    def declarations(self, project: Project, installed: Installed) -> list[Declaration]:
        """The entries that a bump moves. There are none where only other packages ask for this one."""

    def renamed(self, listed: Listed, version: str) -> str:
        """The path of the patch once it is written for `version`."""

    def update(self, project: Project, change: PackageChange) -> None:
        """Edits what lists the patches. The declarations have been moved already."""


def listed_at(project: Project, path: str, version_in_key: str | None) -> Listed:
    """The name's version outranks the key's, which a bot may have moved, and which moves while a patch is pending."""
    patch = load_patch(project.tree, posixpath.basename(path), path)
    return Listed(patch, path, version_in_name(path) or version_in_key)


def version_in_name(path: str) -> str | None:
    found = VERSION_IN_NAME.search(posixpath.basename(path))
    return found[1] if found else None


def with_version_in_name(path: str, version: str) -> str:
    found = VERSION_IN_NAME.search(path, path.rfind("/") + 1)
    return path[: found.start(1)] + version + path[found.end(1) :] if found else path


def asking_for(project: Project, package: str, version: str) -> list[Declaration]:
    """A workspace that asks for another line of the package is left to it."""
    return [one for one in project.declarations if one.package == package and admits(one.range, version)]


def ahead_of_lock(project: Project, package: str) -> Installed | None:
    """A bot that bumps package.json leaves the lock file behind where the stale patch stops its install."""
    declarations = [one for one in project.declarations if one.package == package]
    locked = project.lock.versions(package) if project.lock else set()
    if any(one.overrides and not (one.selector or lowest(one.range)) for one in declarations):
        return None
    for one in [one for one in declarations if one.overrides and not one.selector] or declarations:
        if (version := lowest(one.range)) and not any(admits(one.range, other) for other in locked):
            behind = (
                (f"{one.path} asks for {one.range}, which {project.lock.text.path} lacks.",) if project.lock else ()
            )
            return Installed(package, version, behind)
    return None


def successor(project: Project, package: str, base: str | None, taken: Collection[str] = ()) -> str:
    """The installed version that a patch for `base` is now meant for. Those `taken` have patches of their own."""
    if project.lock is None:
        if base is None:
            raise UsageError(f"There is no lock file to tell which version of {package} is installed.")
        return base
    versions = project.lock.versions(package)
    if not versions and any(locked.package == package for locked in project.lock.packages):
        raise NotPublishedError(f"{package} does not come from a registry, so its patches are not checked.")
    if not (free := versions.difference(taken)):
        raise UsageError(f"{project.lock.text.path} has no {package} for this patch. Remove the patch, or install.")
    later = {version for version in free if not base or newest([base, version]) == version} or free
    likely = {version for version in later if asking_for(project, package, version)} or later
    if len(likely) > 1:
        raise UsageError(f"The patch is for {base}, and {package} is now at {' and '.join(sorted(likely))}. Name one.")
    return likely.pop()
