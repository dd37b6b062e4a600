"""One patched package: its series, and its bump."""

import base64
import posixpath
import re
from collections.abc import Iterator

from msgspec import Struct, structs

from patchbot.errors import UsageError
from patchbot.plan import LockUpdate
from patchbot.recipes.changes import check_version
from patchbot.recipes.javascript.bots import Bots
from patchbot.recipes.javascript.locks import locks_beside
from patchbot.recipes.javascript.patched import Installed, PackageChange, Patched, asking_for
from patchbot.recipes.javascript.project import Project
from patchbot.recipes.javascript.ranges import admits, moved, split_alias
from patchbot.recipes.protocol import Bump, Identifier, Rewrite
from patchbot.series import Base, Patch, Series
from patchbot.settings import SeriesSettings, UpstreamSettings

COMMANDS = {
    "npm": "npm install --package-lock-only --ignore-scripts",
    "pnpm": "pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts",
    "yarn": "yarn install --mode=update-lockfile",
    "yarn classic": "yarn install --ignore-scripts",
    "bun": "bun install --lockfile-only --ignore-scripts",
}
"""What brings each package manager's lock file up to date."""


class PackageRecipe(Struct, frozen=True):
    path: str
    series: Series
    project: Project
    patched: Patched
    installed: Installed

    def rewrite(self, bump: Bump) -> Rewrite:
        check_version(bump.version)
        project, lock, installed = self.project, self.project.lock, self.installed
        patches = self._patches(bump)
        change = PackageChange(bump.version, installed, patches, dict(project.documents))
        change.needs_manager = bool(lock) and bump.version not in (lock.versions(installed.package) if lock else ())
        if bump.version != installed.version:
            self._move_declarations(change)
        self.patched.update(project, change)

        files: dict[str, bytes | None] = {}
        for listed in self.patched.listed:
            patch = patches[listed.path]
            if patch is None or patch.path != listed.path:
                files[listed.path] = None
            if patch and (patch.path != listed.path or patch.content != listed.patch.content):
                files[listed.patch.path if patch.path == listed.path else patch.path] = patch.content
        files |= {path: one.text.replace() for path, one in change.documents.items() if one != project.documents[path]}
        if lock and change.lock:
            files[lock.text.path] = change.lock
        names = {listed.patch.name: patches[listed.path] for listed in self.patched.listed}
        renamed = {old: patch.name for old, patch in names.items() if patch and patch.name != old}
        blockers = (*change.blockers, *self._other_locks(bump.version))
        if installed.others and (bump.refreshed or bump.dropped):
            others = " and ".join(installed.others)
            blockers += (f"{installed.package} {others} had the same patch. Give each version its own.",)
        return Rewrite(files, renamed, blockers=blockers, lock_update=self._lock_update(change))

    def identifiers(self) -> Iterator[Identifier]:
        if (lock := self.project.lock) and self.series.upstream.npm:
            pinned = self.installed.package, self.series.version
            for locked in (one for one in lock.packages if (one.package, one.version) == pinned):
                if digests := re.findall(r"sha512-([A-Za-z0-9+/]{86}==)", locked.integrity):
                    values = tuple(base64.b64decode(digest).hex() for digest in digests)
                    yield Identifier("sha512", values, f"{lock.text.path}, {locked.package}", None)

    def _other_locks(self, version: str) -> Iterator[str]:
        package, own = self.installed.package, self.project.lock
        for lock in locks_beside(self.project.tree, own) if own else ():
            if (versions := lock.versions(package)) and version not in versions:
                yield f"{lock.text.path} lacks {package} {version}. Run `{COMMANDS[lock.manager]}`, or remove it."

    def _patches(self, bump: Bump) -> dict[str, Patch | None]:
        """A pending patch keeps its name, which goes on telling its base."""
        refreshed = {report.patch.name: report.refreshed for report in bump.refreshed}
        dropped = {report.patch.name for report in bump.dropped}
        patches: dict[str, Patch | None] = {}
        for listed in self.patched.listed:
            patch = listed.patch
            stays = patch.problem or patch.name in bump.pending or patch.name in dropped
            path = listed.path if stays else self.patched.renamed(listed, bump.version)
            if path != listed.path and self.project.tree.read([path]):
                raise UsageError(f"{listed.path} would become {path}, which exists. Remove one of the two.")
            name = patch.name.removesuffix(posixpath.basename(listed.path)) + posixpath.basename(path)
            new = structs.replace(patch, name=name, path=path, content=refreshed.get(patch.name) or patch.content)
            patches[listed.path] = None if patch.name in dropped else new
        return patches

    def _move_declarations(self, change: PackageChange) -> None:
        if not (declarations := self.patched.declarations(self.project, self.installed)):
            raise UsageError(
                f"No package.json asks for {self.installed.package} {self.installed.version} itself. "
                "Update the package that needs it, and `patchbot refresh` then carries the patches."
            )
        for one in declarations:
            if not one.specifier.startswith("patch:"):
                specifier = split_alias(one.specifier)[0] + moved(one.range, change.version)
                change.documents[one.path] = change.documents[one.path].with_value(one.keys, specifier)
        change.needs_manager = True

    def _lock_update(self, change: PackageChange) -> LockUpdate | None:
        if not (lock := self.project.lock) or not change.needs_manager:
            return None
        where = f" in {self.project.root}" if self.project.root else ""
        blocker = f"{lock.text.path} needs its package manager: run `{COMMANDS[lock.manager]}`{where}."
        package, pin = self.installed.package, self.installed.version
        former = pin if pin in lock.versions(package) else self.patched.listed[0].base or pin
        return LockUpdate(lock.text.path, package, change.version, former, blocker)


def read_recipe(project: Project, patched: Patched, bots: Bots, name: str, entry: SeriesSettings) -> PackageRecipe:
    installed = patched.installed(project)
    package, pin = installed.package, installed.version
    patches: list[Patch] = []
    faults = list(installed.faults)
    for index, listed in enumerate(patched.listed):
        if listed.base in (None, pin):
            patches.append(listed.patch)
            continue
        beneath = tuple(earlier.patch for earlier in patched.listed[:index] if not earlier.patch.problem)
        patches.append(structs.replace(listed.patch, base=Base(listed.base or pin, beneath)))
        faults.append(f"{listed.patch.name} was written for {listed.base}, but the project is at {pin}.")

    is_direct = bool(patched.declarations(project, installed))
    notes = [] if is_direct else [f"Only other packages ask for {package}, so its version follows the lock file."]
    locked = project.lock.versions(package) if project.lock else set()
    if (others := sorted(locked - {pin})) and pin in locked:
        notes.append(f"The lock file also has {package} {' and '.join(others)}, which this series does not check.")
    series = Series(
        name,
        pin,
        _upstream(project, package, entry.upstream or UpstreamSettings()),
        tuple(patches),
        # A repair keeps to the version that someone chose.
        release_range=None if is_direct and not faults else f"<={pin}",
        notes=tuple(notes),
        tolerance=patched.tolerance,
        faults=tuple(faults),
        locked=True,
        unpatched=tuple(version for version in others if _is_bypassing(project, installed, version)),
        bumped_by=bots.bumping(package, posixpath.join(project.root, "package.json")),
    )
    return PackageRecipe(project.manifest.path, series, project, patched, installed)


def _upstream(project: Project, package: str, setting: UpstreamSettings) -> UpstreamSettings:
    """`git` adds history only: the patches edit built files, which a repository lacks."""
    if setting.archive or setting.directory:
        return setting
    npmrc = posixpath.join(project.root, ".npmrc") if project.root else None
    return structs.replace(setting, npm=package, npmrc=setting.npmrc or npmrc)


def _is_bypassing(project: Project, installed: Installed, version: str) -> bool:
    """Whether the project itself asks for this other version, where the patched one would not do."""
    asking = asking_for(project, installed.package, version)
    return version not in installed.others and any(not admits(one.range, installed.version) for one in asking)
