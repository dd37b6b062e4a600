"""A tree with some files changed in memory."""

from collections.abc import Mapping, Sequence

from patchbot.tree import GITLINK, REGULAR, EditedFiles, File, Tree
from patchbot.upstream.files import PlainTree


class Overlay(EditedFiles, PlainTree):
    @classmethod
    def of(cls, beneath: Tree, contents: Mapping[str, bytes | None]) -> "Overlay":
        """A submodule stays one. All else becomes a plain file."""
        links = {path for path, file in beneath.read(contents).items() if file.mode == GITLINK}
        modes = {path: GITLINK if path in links else REGULAR for path in contents}
        return cls(beneath, {path: None if new is None else File(new, modes[path]) for path, new in contents.items()})


def contents(tree: Tree, paths: Sequence[str]) -> dict[str, bytes | None]:
    """What `Overlay.of` takes: each path's bytes, or None where it is missing."""
    files = tree.read(paths)
    return {path: files[path].content if path in files else None for path in paths}
