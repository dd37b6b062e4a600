"""Releases that are folders of the downstream repository."""

import hashlib
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from patchbot.errors import UsageError
from patchbot.tree import File, Tree, follow_links, inside
from patchbot.upstream.files import write_files
from patchbot.upstream.templates import expand, matcher
from patchbot.upstream.versions import near

FILES_AT_ONCE = 500


class Directories:
    def __init__(self, template: str, downstream: Tree) -> None:
        plain = inside(template)
        if plain is None:
            raise UsageError(f"upstream directory {template} leads outside the repository")
        self._template = plain
        self._downstream = downstream

    def versions(self, like: str) -> list[str]:
        parts = self._template.split("/")
        varying = next((index for index, part in enumerate(parts) if "{" in part), len(parts))
        parent = follow_links(self._downstream, "/".join(parts[:varying]))
        rest = parts[varying:]
        folders = {
            "/".join(path.removeprefix(parent).lstrip("/").split("/")[: len(rest)])
            for path in self._downstream.paths(parent)
        }
        return [version for version in map(matcher("/".join(rest)), sorted(folders)) if version and self._has(version)]

    def trees(self, versions: Collection[str]) -> dict[str, Tree]:
        for version in versions:
            if not self._has(version):
                folder = expand(self._template, version)
                raise UsageError(f"upstream has no folder {folder}{near(version, self.versions(version))}")
        return {version: Subtree(self._downstream, self._folder(version)) for version in versions}

    def _folder(self, version: str) -> str:
        return follow_links(self._downstream, expand(self._template, version))

    def _has(self, version: str) -> bool:
        return bool(self._downstream.paths(self._folder(version)))


class Subtree:
    def __init__(self, tree: Tree, folder: str) -> None:
        self._tree = tree
        self._prefix = f"{folder}/" if folder else ""

    def read(self, paths: Iterable[str]) -> dict[str, File]:
        files = self._tree.read([self._prefix + path for path in paths if inside(path) == path])
        return {path.removeprefix(self._prefix): file for path, file in files.items()}

    def paths(self, under: str = "") -> list[str]:
        if inside(under) is None:
            return []
        return [path.removeprefix(self._prefix) for path in self._tree.paths(self._prefix + under)]

    def listing(self) -> dict[str, str]:
        return {path: hashlib.sha256(file.content).hexdigest() for path, file in self._files()}

    def export(self, into: Path) -> None:
        write_files(into, self._files())

    def _files(self) -> Iterator[tuple[str, File]]:
        paths = self.paths()
        for start in range(0, len(paths), FILES_AT_ONCE):
            yield from self.read(paths[start : start + FILES_AT_ONCE]).items()
