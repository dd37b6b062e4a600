"""A package.json with its lock file and its workspaces, and where they ask for a package."""

import posixpath
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property

from msgspec import Struct

from patchbot.errors import UsageError
from patchbot.recipes.javascript.documents import DataDocument, Keys, read_document
from patchbot.recipes.javascript.locks import Lock, find_lock
from patchbot.recipes.javascript.ranges import split_alias, split_name
from patchbot.tree import Tree, inside

MANIFEST, PNPM_WORKSPACE, YARN_SETTINGS = "package.json", "pnpm-workspace.yaml", ".yarnrc.yml"
DEPENDENCIES = ("dependencies", "devDependencies", "optionalDependencies")
OVERRIDES = (("overrides",), ("resolutions",), ("pnpm", "overrides"))


class Declaration(Struct, frozen=True):
    """One entry that asks for a package."""

    path: str
    keys: Keys
    specifier: str
    overrides: bool = False

    @property
    def name(self) -> str:
        return split_name(self.keys[-1].removeprefix("**/"))[0]

    @property
    def selector(self) -> str:
        """The range that an override is limited to, as in `"ms@npm:^2.1.0": ...`."""
        return split_name(self.keys[-1])[1]

    @property
    def package(self) -> str:
        return split_alias(self.specifier)[1] or self.name

    @property
    def range(self) -> str:
        return split_alias(self.specifier)[2]


class Project(Struct, frozen=True, dict=True):
    tree: Tree
    folder: str
    manifest: DataDocument

    @cached_property
    def lock(self) -> Lock | None:
        """One further up counts only where this folder is among its workspaces."""
        lock = find_lock(self.tree, self.folder, str(self.manifest.data.get("packageManager")).partition("@")[0])
        return lock if lock and self.folder in _workspaces(self.tree, lock) else None

    @property
    def root(self) -> str:
        return posixpath.dirname(self.lock.text.path) if self.lock else self.folder

    @cached_property
    def documents(self) -> dict[str, DataDocument]:
        """Every file that may ask for a package, by its path."""
        folders = _workspaces(self.tree, self.lock) if self.lock else [self.folder]
        paths = [posixpath.join(folder, MANIFEST) for folder in folders]
        paths += [posixpath.join(self.root, name) for name in (PNPM_WORKSPACE, YARN_SETTINGS)]
        found = (read_document(self.tree, path) for path in self.tree.read(paths))
        return {document.path: document for document in sorted(filter(None, found), key=lambda one: one.path)}

    @cached_property
    def declarations(self) -> list[Declaration]:
        return [
            declaration
            for path, document in self.documents.items()
            for declaration in declarations_in(document, is_root=posixpath.dirname(path) == self.root)
        ]


def read_project(tree: Tree, path: str) -> Project:
    if (manifest := read_document(tree, path)) is None:
        raise UsageError(f"{path} is missing")
    return Project(tree, posixpath.dirname(path), manifest)


def declarations_in(document: DataDocument, is_root: bool) -> Iterator[Declaration]:
    sections: list[Keys] = [(name,) for name in DEPENDENCIES]
    for home in ((), ("workspaces",)) if is_root else ():
        sections += [(*home, "catalog"), *((*home, "catalogs", name) for name in document.section((*home, "catalogs")))]
    for keys in (*sections, *(OVERRIDES if is_root else ())):
        for key, specifier in document.strings(keys).items():
            yield Declaration(document.path, (*keys, str(key)), specifier, keys in OVERRIDES)


def _workspaces(tree: Tree, lock: Lock) -> list[str]:
    root = posixpath.dirname(lock.text.path)
    folders = list(lock.workspaces)
    if lock.manager == "yarn classic" and (manifest := read_document(tree, posixpath.join(root, MANIFEST))):
        globs = manifest.section(("workspaces",)).get("packages", manifest.data.get("workspaces"))
        for glob in (posixpath.normpath(str(glob)) for glob in globs) if isinstance(globs, list) else ():
            start = inside(posixpath.join(root, posixpath.dirname(glob.partition("*")[0])))
            paths = (posixpath.relpath(path, root or ".") for path in tree.paths(start or root) if MANIFEST in path)
            folders += [
                posixpath.dirname(path)
                for path in paths
                if fnmatchcase(path, f"{glob}/{MANIFEST}")
                and "node_modules/" not in path
                and ("**" in glob or path.count("/") == glob.count("/") + 1)
            ]
    return [root, *(path for folder in folders if (path := inside(posixpath.join(root, folder))))]
