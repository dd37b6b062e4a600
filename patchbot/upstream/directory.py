"""Releases that are folders, in the downstream repository or elsewhere on the disk."""

import posixpath
from collections.abc import Collection, Iterable
from itertools import takewhile
from pathlib import Path

from patchbot.errors import UsageError
from patchbot.templates import expand, matcher
from patchbot.tree import GITLINK, File, Tree, follow_links, inside
from patchbot.upstream.files import PlainTree
from patchbot.upstream.folders import folder_tree
from patchbot.upstream.versions import near


class Directories:
    def __init__(self, template: str, downstream: Tree, root: Path | None) -> None:
        self._template = template
        parts = posixpath.normpath(template).split("/")
        fixed = list(takewhile(lambda part: "{" not in part, parts))
        self._varying = parts[len(fixed) :]
        if inside(template) is not None:
            self._tree, self._parent = downstream, "/".join(fixed)
        elif root:
            self._tree, self._parent = folder_tree(root / "/".join([*fixed, "."])), ""
        else:
            raise UsageError(f"upstream directory {template} leads outside the repository")

    def versions(self, like: str) -> list[str]:
        parent = follow_links(self._tree, self._parent)
        folders = {
            "/".join(path.removeprefix(parent).lstrip("/").split("/")[: len(self._varying)])
            for path in self._tree.paths(parent)
        }
        found = map(matcher("/".join(self._varying)), sorted(folders))
        return [version for version in found if version and self._has(version)]

    def trees(self, versions: Collection[str]) -> dict[str, Tree]:
        for version in versions:
            if not self._has(version):
                folder = expand(self._template, version)
                raise UsageError(f"upstream has no folder {folder}{near(version, self.versions(version))}")
        return {version: Subtree(self._tree, self._folder(version)) for version in versions}

    def _folder(self, version: str) -> str:
        return follow_links(self._tree, posixpath.join(self._parent, expand("/".join(self._varying), version)))

    def _has(self, version: str) -> bool:
        return bool(self._tree.paths(self._folder(version)))


class Subtree(PlainTree):
    def __init__(self, tree: Tree, folder: str) -> None:
        self._tree = tree
        self._prefix = f"{folder}/" if folder else ""

    def read(self, paths: Iterable[str]) -> dict[str, File]:
        files = self._tree.read([self._prefix + path for path in paths if inside(path) == path])
        return {path.removeprefix(self._prefix): file for path, file in files.items() if file.mode != GITLINK}

    def paths(self, under: str = "") -> list[str]:
        if inside(under) is None:
            return []
        return [path.removeprefix(self._prefix) for path in self._tree.paths(self._prefix + under)]
