"""pnpm and Bun: `patchedDependencies`, which maps `name@version` to a patch."""

import hashlib
import json
import posixpath
import re
from collections.abc import Iterator

from msgspec import Struct, structs

from patchbot.recipes.javascript.documents import Keys, read_document
from patchbot.recipes.javascript.locks import Lock
from patchbot.recipes.javascript.patched import (
    TOLERANCE,
    Installed,
    Listed,
    PackageChange,
    ahead_of_lock,
    asking_for,
    listed_at,
    successor,
    with_version_in_name,
)
from patchbot.recipes.javascript.project import PNPM_WORKSPACE, Declaration, Project
from patchbot.recipes.javascript.ranges import VERSION, admits, newest, split_name
from patchbot.recipes.text import Replacement
from patchbot.series import Patch, Tolerance

SECTION = "patchedDependencies"
BUN_TOLERANCE = structs.replace(TOLERANCE, whitespace="exact")


class PatchedDependency(Struct, frozen=True):
    path: str
    keys: Keys
    value: str
    listed: tuple[Listed]
    tolerance: Tolerance
    rivals: tuple[str, ...]
    """The versions or ranges in the package's other keys."""

    @property
    def label(self) -> str:
        return self.keys[-1] if self.rivals else self._package

    def installed(self, project: Project) -> Installed:
        package, lock, base = self._package, project.lock, self.listed[0].base
        if not self.rivals and (ahead := ahead_of_lock(project, package)):
            return structs.replace(ahead, faults=(*ahead.faults, *self._key_faults(ahead.version)))
        versions = lock.versions(package) if lock else set()
        taken = {version for version in versions if any(rival and admits(rival, version) for rival in self.rivals)}
        covered = {version for version in versions if self._covers(version)}
        if lock and (covered := covered & {self._selector} or covered - taken):
            version = newest({version for version in covered if asking_for(project, package, version)} or covered)
            return Installed(package, version, self._hash_faults(lock), tuple(sorted(covered - {version})))
        version = successor(project, package, base, taken)
        return Installed(package, version, self._key_faults(version))

    def declarations(self, project: Project, installed: Installed) -> list[Declaration]:
        return asking_for(project, installed.package, installed.version)

    def renamed(self, listed: Listed, version: str) -> str:
        return with_version_in_name(listed.path, version)

    def update(self, project: Project, change: PackageChange) -> None:
        """A pending patch's key moves too: with the old one, Bun would install the package unpatched."""
        document, listed = change.documents[self.path], self.listed[0]
        if (patch := change.patches[listed.path]) is None:
            change.documents[self.path], change.needs_manager = document.without(self.keys), True
            return
        key = self.keys[-1] if self._covers(change.version) else f"{self._package}@{change.version}"
        value = posixpath.join(posixpath.dirname(self.value), posixpath.basename(patch.path))
        change.documents[self.path] = document.with_value(self.keys, value).with_key(self.keys, key)
        if project.lock and not change.needs_manager:
            edit = self._bun_lock if project.lock.manager == "bun" else self._pnpm_lock
            change.lock = edit(project.lock, key, value, patch)
            change.needs_manager = change.lock is None

    @property
    def _package(self) -> str:
        return split_name(self.keys[-1])[0]

    @property
    def _selector(self) -> str:
        return split_name(self.keys[-1])[1]

    def _covers(self, version: str) -> bool:
        return self._selector in ("", "*") or admits(self._selector, version)

    def _key_faults(self, version: str) -> tuple[str, ...]:
        return () if self._covers(version) else (f"{self.path} patches {self.keys[-1]}, but {version} is installed.",)

    def _hash_faults(self, lock: Lock) -> tuple[str, ...]:
        patch, recorded = self.listed[0].patch, self._recorded_hash(lock)
        is_stale = recorded and not patch.problem and recorded != _hash(patch)
        return (f"{lock.text.path} has the hash of an earlier {patch.name}.",) if is_stale else ()

    def _recorded_hash(self, lock: Lock) -> str | None:
        """Before version 10, pnpm took another kind."""
        entry = lock.patches.get(self.keys[-1])
        recorded = str(entry.get("hash") if isinstance(entry, dict) else entry)
        return recorded if re.fullmatch("[0-9a-f]{64}", recorded) else None

    def _pnpm_lock(self, lock: Lock, key: str, value: str, patch: Patch) -> bytes | None:
        """Where the right package has its patch already, only the patch's hash and path change."""
        recorded = self._recorded_hash(lock)
        if key != self.keys[-1] or not recorded or str(lock.patches).count(recorded) > 1:
            return None
        old, new = posixpath.basename(self.value), posixpath.basename(value)
        spans = {recorded: _hash(patch), rf"(?<=[ /']){re.escape(old)}(?='?\r?$)": new}
        return lock.text.replace(
            Replacement(*found.span(), text)
            for pattern, text in spans.items()
            for found in re.finditer(pattern, lock.text.content, re.MULTILINE)
        )

    def _bun_lock(self, lock: Lock, key: str, value: str, patch: Patch) -> bytes | None:
        old, new = (json.dumps(dict([entry]))[1:-1] for entry in [(self.keys[-1], self.value), (key, value)])
        start = lock.text.content.find(old)
        return lock.text.replace([Replacement(start, start + len(old), new)]) if start >= 0 else None


def find(project: Project) -> Iterator[PatchedDependency]:
    workspace = read_document(project.tree, posixpath.join(project.folder, PNPM_WORKSPACE))
    for document, keys, tolerance in [
        (workspace, (SECTION,), TOLERANCE),
        (project.manifest, ("pnpm", SECTION), TOLERANCE),
        (project.manifest, (SECTION,), BUN_TOLERANCE),
    ]:
        entries = {str(key): value for key, value in document.strings(keys).items()} if document else {}
        for key, value in entries.items():
            assert document
            package, selector = split_name(key)
            path = posixpath.normpath(posixpath.join(project.folder, value))
            listed = listed_at(project, path, selector if re.fullmatch(VERSION, selector) else None)
            rivals = tuple(
                split_name(other)[1] for other in entries if other != key and split_name(other)[0] == package
            )
            yield PatchedDependency(document.path, (*keys, key), value, (listed,), tolerance, rivals)
        if entries:  # A project that has changed its package manager may keep the old list.
            return


def _hash(patch: Patch) -> str:
    return hashlib.sha256(patch.content.decode(errors="replace").replace("\r\n", "\n").encode()).hexdigest()
