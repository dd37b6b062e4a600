"""A folder on disk as a tree."""

import errno
import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from patchbot.tree import EXECUTABLE, GITLINK, REGULAR, SYMLINK, File, Tree, inside
from patchbot.upstream.cache import disk_errors
from patchbot.upstream.files import PlainTree, check_size
from patchbot.upstream.git.repository import submodule_at


def folder_tree(root: Path) -> Tree:
    return FolderTree(root.absolute())


class FolderTree(PlainTree):
    """Remembers nothing, so it always shows the disk as it is now. `.git` is not listed.

    Reading the path of a submodule gives its commit as a GITLINK.
    """

    def __init__(self, root: Path) -> None:
        self._root = root

    def read(self, paths: Iterable[str]) -> dict[str, File]:
        return {path: file for path in paths if (file := self._file(path))}

    def paths(self, under: str = "") -> list[str]:
        folder = inside(under)
        with disk_errors(f"list {self._root / under}"):
            if folder is None or (folder and not self._is_folder(folder)):
                return []
            return sorted(self._walk(f"{folder}/" if folder else ""))

    def _walk(self, prefix: str) -> Iterator[str]:
        folders = [prefix]
        while folders:
            folder = folders.pop()
            with os.scandir(self._root / folder) as entries:
                for entry in entries:
                    if entry.name == ".git":
                        continue
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(f"{folder}{entry.name}/")
                    elif entry.is_symlink() or entry.is_file():
                        yield folder + entry.name

    def _file(self, path: str) -> File | None:
        with disk_errors(f"read {path}"):
            status = self._status(path) if inside(path) == path else None
            if status and stat.S_ISLNK(status.st_mode):
                return File(os.readlink(os.fsencode(self._root / path)), SYMLINK)  # noqa: PTH115 (Path would tidy it)
            if status and stat.S_ISREG(status.st_mode):
                check_size(path, status.st_size)
                return File((self._root / path).read_bytes(), EXECUTABLE if status.st_mode & stat.S_IXUSR else REGULAR)
            if path and status and stat.S_ISDIR(status.st_mode) and may_be_submodule(self._root / path):
                commit = submodule_at(self._root / path)
                return File(commit.encode(), GITLINK) if commit else None
        return None

    def _is_folder(self, path: str) -> bool:
        status = self._status(path)
        return status is not None and stat.S_ISDIR(status.st_mode)

    def _status(self, path: str) -> os.stat_result | None:
        """None where nothing is there, or the way to it goes through a symlink."""
        parts = path.split("/")
        try:
            for count in range(1, len(parts)):
                if not stat.S_ISDIR(os.lstat("/".join([str(self._root), *parts[:count]])).st_mode):
                    return None
            return os.lstat(f"{self._root}/{path}")
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.ENAMETOOLONG):
                return None
            raise


def may_be_submodule(folder: Path) -> bool:
    """Spares a call to git for each folder that is read."""
    if os.access(f"{folder}/.git", os.F_OK):
        return True
    if folder.stat().st_nlink > 2:  # It has folders in it, and listing a large one is slow.
        return False
    with os.scandir(folder) as entries:
        return next(entries, None) is None
