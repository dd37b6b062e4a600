"""What every kind of tree does alike: choosing paths, limiting sizes and writing an export."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from patchbot.errors import UsageError
from patchbot.tree import EXECUTABLE, MAX_FILE_SIZE, SYMLINK, File, Tree, inside
from patchbot.upstream.cache import disk_errors

FILES_AT_ONCE = 500


class PlainTree(Tree):
    """For a tree that has no quicker way to list or export its files than to read them."""

    def listing(self) -> dict[str, str]:
        return {path: blob_id(file.content) for path, file in self._files()}

    def export(self, into: Path) -> None:
        write_files(into, self._files())

    def _files(self) -> Iterator[tuple[str, File]]:
        paths = self.paths()
        for start in range(0, len(paths), FILES_AT_ONCE):
            yield from self.read(paths[start : start + FILES_AT_ONCE]).items()


def blob_hash(size: int) -> "hashlib._Hash":
    """Given the content too, it is git's id for a file, so a listing can be compared with a tag's."""
    return hashlib.sha1(b"blob %d\0" % size, usedforsecurity=False)


def blob_id(content: bytes) -> str:
    running = blob_hash(len(content))
    running.update(content)
    return running.hexdigest()


def paths_under(paths: Iterable[str], folder: str) -> list[str]:
    plain = inside(folder)
    if plain is None:
        return []
    prefix = f"{plain}/" if plain else ""
    return sorted(path for path in paths if path.startswith(prefix))


def check_size(name: str, size: int) -> None:
    if size > MAX_FILE_SIZE:
        raise UsageError(f"{name} is larger than {MAX_FILE_SIZE >> 20} MiB, the limit for one file")


def is_exported(path: str) -> bool:
    """git would obey the settings and hooks in a `.git` that a release brought."""
    return ".git" not in path.lower().split("/")


def write_files(into: Path, files: Iterable[tuple[str, File]]) -> None:
    """Symlinks are made last, after every folder, so that nothing is ever written through one."""
    links = {}
    with disk_errors(f"write the release to {into}"):
        for path, file in files:
            if inside(path) != path:
                raise UsageError(f"the release holds {path!r}, which leads outside its tree")
            if not is_exported(path):
                continue
            target = into / path
            target.parent.mkdir(parents=True, exist_ok=True)
            if file.mode == SYMLINK:
                links[target] = os.fsdecode(file.content.partition(b"\0")[0])
            else:
                target.write_bytes(file.content)
                target.chmod(0o755 if file.mode == EXECUTABLE else 0o644)
        for target, destination in links.items():
            target.symlink_to(destination)
