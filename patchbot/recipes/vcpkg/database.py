"""A registry's version database, which finds each version of a port by git's id of the port's folder."""

import hashlib
import json
import posixpath
from collections import defaultdict
from collections.abc import Mapping
from itertools import combinations, islice
from typing import Any

from msgspec import Struct

from patchbot.recipes.core.draft import Draft
from patchbot.recipes.core.spans import Span
from patchbot.recipes.text import read_text
from patchbot.recipes.vcpkg.documents import JsonMember, members
from patchbot.tree import File, Tree

VERSION_KEYS = ("version", "version-semver", "version-date", "version-string")
PORT_FILES = (".patch", ".diff", ".json", ".cmake")
MAX_TRIES = 64
FOLDER_MODE = 0o40000


class Checkout(Struct, frozen=True):
    """How the port's folder differs from what git stores."""

    untracked: tuple[str, ...] = ()
    """Such as an editor's backup."""
    converted: bool = False
    """Whether git has turned LF into CRLF."""

    def git_tree(self, files: Mapping[str, File]) -> str:
        tracked = {name: file for name, file in files.items() if name not in self.untracked}
        return tree_id({name: _with_lf(file) if self.converted else file for name, file in tracked.items()}).hex()


class Database:
    """It is false for an overlay port, which has none."""

    def __init__(self, tree: Tree, folder: str) -> None:
        ports, self._name = posixpath.split(folder)
        self._folder, self._home = folder, posixpath.join(posixpath.dirname(ports), "versions")
        self.path = path = f"{self._home}/{self._name[:1]}-/{self._name}.json"
        text = read_text(tree, path) if posixpath.basename(ports) == "ports" else None
        self._list = members(text).get("versions") if text else None
        entries = self._list.data if self._list and isinstance(self._list.data, list) else []
        self._entries: list[dict[str, Any]] = [
            each for each in entries if isinstance(each, dict) and "git-tree" in each
        ]

    def __bool__(self) -> bool:
        return bool(self._entries)

    def trees(self, version: str) -> dict[int, str]:
        """Those that are recorded for a version, by its port-version."""
        entries = (each for each in self._entries if version in map(each.get, VERSION_KEYS))
        found = ((each.get("port-version", 0), str(each["git-tree"])) for each in entries)
        return {revision: git_tree for revision, git_tree in found if isinstance(revision, int)}

    def is_newest(self, version: str) -> bool:
        return any(version in map(entry.get, VERSION_KEYS) for entry in self._entries[:1])

    def checkout(self, tree: Tree, version: str, revision: int) -> Checkout | None:
        """The way in which the folder gets its recorded id. None if there is none."""
        recorded, files = self.trees(version).get(revision), self._files(tree)
        names = sorted(files, key=lambda name: name.endswith(PORT_FILES))
        choices = (choice for count in range(len(names)) for choice in combinations(names, count))
        tries = (Checkout(choice, converted) for choice in islice(choices, MAX_TRIES) for converted in (False, True))
        return next((one for one in tries if recorded in (None, one.git_tree(files))), None)

    def has_crlf(self, tree: Tree) -> bool:
        return any(_with_lf(file) != file for file in self._files(tree).values())

    def _files(self, tree: Tree) -> dict[str, File]:
        files = tree.read(tree.paths(self._folder))
        return {path.removeprefix(f"{self._folder}/"): file for path, file in files.items()}

    def recorded(
        self, key: str, version: str, revision: int, checkout: Checkout, tree: Tree
    ) -> dict[str, bytes | None]:
        """Its files once they have the port as it is in `tree`, as `vcpkg x-add-version` writes them."""
        assert self._list
        draft, listed = Draft(tree), self._list.value
        git_tree = checkout.git_tree(self._files(tree))
        start = listed.text.index("{")
        if (old := self.trees(version).get(revision)) and (at := listed.text.find(old)) >= 0:
            draft.replace(listed.part(at, at + len(old)), git_tree)
        else:
            gap = listed.text[1:start]
            inner = next(iter(members(listed.file, listed.start + start).values()), self._list).gap
            entry = {"git-tree": git_tree, key: version, "port-version": revision}
            written = ",".join(f'{inner}"{name}": {json.dumps(value)}' for name, value in entry.items())
            draft.replace(listed.part(start, start), f"{{{written}{gap}}},{gap}")
        baselines = read_text(draft.original, f"{self._home}/baseline.json")
        default = members(baselines).get("default") if baselines else None
        port = default.members().get(self._name) if default else None
        if port and "baseline" in (own := port.members()):
            draft.replace(own["baseline"].value, json.dumps(version))
            if revision or "port-version" in own:
                draft.replace_all(set_revision(own, "baseline", revision))
        return {path: file.content if file else None for path, file in draft.files().items()}


def set_revision(document: Mapping[str, JsonMember], after: str, revision: int) -> dict[Span, str]:
    if "port-version" in document:
        return {document["port-version"].value: str(revision)}
    last = document[after].value
    return {Span(last.file, last.end, last.end): f',{document[after].gap}"port-version": {revision}'}


def tree_id(files: Mapping[str, File]) -> bytes:
    """Git sorts a folder as if its name ended in a slash."""
    entries: dict[str, tuple[int, bytes]] = {}
    folders: dict[str, dict[str, File]] = defaultdict(dict)
    for path, file in files.items():
        name, slash, rest = path.partition("/")
        if slash:
            folders[name][rest] = file
        else:
            entries[name] = file.mode, _object_id(b"blob", file.content)
    entries |= {f"{name}/": (FOLDER_MODE, tree_id(inner)) for name, inner in folders.items()}
    named = sorted((name.encode(errors="surrogateescape"), *entry) for name, entry in entries.items())
    return _object_id(b"tree", b"".join(b"%o %s\0%s" % (mode, name.rstrip(b"/"), id) for name, mode, id in named))


def _with_lf(file: File) -> File:
    return file if b"\0" in file.content else File(file.content.replace(b"\r\n", b"\n"), file.mode)


def _object_id(kind: bytes, content: bytes) -> bytes:
    return hashlib.sha1(b"%s %d\0%s" % (kind, len(content), content), usedforsecurity=False).digest()
