"""A tree with some files changed in memory."""

from collections.abc import Iterable, Mapping, Sequence

from patchbot.tree import GITLINK, REGULAR, File, Tree
from patchbot.upstream.files import PlainTree


class Overlay(PlainTree):
    """Reads each file from beneath only once, so that it stays as it was first seen. None is a missing file."""

    def __init__(self, beneath: Tree, changed: Mapping[str, File | None]) -> None:
        self._beneath = beneath
        self._changed = dict(changed)
        self._seen: dict[str, File | None] = dict(changed)

    @classmethod
    def of(cls, beneath: Tree, contents: Mapping[str, bytes | None]) -> "Overlay":
        """A submodule stays one. All else becomes a plain file."""
        links = {path for path, file in beneath.read(contents).items() if file.mode == GITLINK}
        modes = {path: GITLINK if path in links else REGULAR for path in contents}
        return cls(beneath, {path: None if new is None else File(new, modes[path]) for path, new in contents.items()})

    def read(self, paths: Iterable[str]) -> dict[str, File]:
        paths = list(paths)
        if unseen := [path for path in paths if path not in self._seen]:
            self._seen |= dict.fromkeys(unseen) | self._beneath.read(unseen)
        return {path: file for path in paths if (file := self._seen[path])}

    def paths(self, under: str = "") -> Sequence[str]:
        prefix = f"{under}/" if under else ""
        kept = [path for path in self._beneath.paths(under) if path not in self._changed]
        return sorted(kept + [path for path, file in self._changed.items() if file and path.startswith(prefix)])


def contents(tree: Tree, paths: Sequence[str]) -> dict[str, bytes | None]:
    """What `Overlay.of` takes: each path's bytes, or None where it is missing."""
    files = tree.read(paths)
    return {path: files[path].content if path in files else None for path in paths}
