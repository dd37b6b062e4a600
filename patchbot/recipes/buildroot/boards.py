"""The patches that boards add to packages, through `BR2_GLOBAL_PATCH_DIR` in their defconfigs."""

import posixpath
import re
from collections.abc import Sequence

from patchbot import lazy
from patchbot.tree import Tree, inside

DEFCONFIG = lazy.regex(r"(.*/)?configs/(?:.+/)?([^/]+)_defconfig")
SETTING = lazy.regex(r'^\ufeff?BR2_GLOBAL_PATCH_DIR="(.*)"', re.MULTILINE)
TOP = lazy.regex(r"^\$[({](?:BR2_EXTERNAL\w*|TOPDIR)[)}]/?")


class Boards:
    def __init__(self, tree: Tree, paths: Sequence[str], given: str | None = None) -> None:
        """`given` is a setting's value, which stands for all defconfigs."""
        self._folders = {"": _folders("", given)} if given is not None else {}
        defconfigs = {path: match for path in paths if given is None and (match := DEFCONFIG.fullmatch(path))}
        for path, file in sorted(tree.read(defconfigs).items()):
            top, board = defconfigs[path].groups("")
            values = SETTING.findall(file.content.decode(errors="replace"))
            self._folders[path if board in self._folders else board] = _folders(top, "".join(values[-1:]))
        # A package's folder there holds files itself, or in a subfolder for a version.
        parents = {posixpath.dirname(path) for path in paths}
        self._present = parents | set(map(posixpath.dirname, parents))

    def folders_for(self, package: str) -> dict[str, tuple[str, ...]]:
        """Each distinct list of further folders, by the first board that has it. The empty list has no name."""
        boards: dict[tuple[str, ...], str] = {}
        for board, folders in self._folders.items():
            own = tuple(path for folder in folders if (path := f"{folder}/{package}".lstrip("/")) in self._present)
            boards.setdefault(own, board if own else "")
        return (
            {board: own for own, board in sorted(boards.items())} if len(boards) > 1 else {"": next(iter(boards), ())}
        )


def _folders(top: str, value: str) -> list[str]:
    folders = (inside(posixpath.join(top, TOP.sub("", word))) for word in value.strip('"').split())
    return [folder for folder in folders if folder is not None]
