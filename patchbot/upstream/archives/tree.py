"""An archive as a tree, whose root is the folder that the build enters."""

import os
import posixpath
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path

from patchbot.diff import parse
from patchbot.errors import BadPatchError
from patchbot.series import Patch
from patchbot.tree import File, StoredFile
from patchbot.upstream.archives.contents import Contents, PackedFile
from patchbot.upstream.cache import disk_errors
from patchbot.upstream.files import is_exported, paths_under, write_files
from patchbot.upstream.versions import tokens


class ArchiveTree:
    def __init__(self, contents: Callable[[], Contents], version: str, expected: Callable[[], Iterable[str]]) -> None:
        """`expected` gives paths that the tree should have, in case the archive has no single top folder."""
        self._open = contents
        self._version = version
        self._expected = expected

    def read(self, paths: Iterable[str]) -> dict[str, File]:
        return dict(self._read(paths))

    def stored(self, paths: Iterable[str]) -> dict[str, StoredFile]:
        files, read = self._files, self._contents.read
        found = ((path, files[path]) for path in paths if path in files)
        return {path: StoredFile(file.size, file.mode, partial(read, path, file)) for path, file in found}

    def paths(self, under: str = "") -> list[str]:
        return paths_under(self._files, under)

    def listing(self) -> dict[str, str]:
        return {path: file.blob for path, file in self._files.items()}

    def identity(self) -> str:
        return f"archive {self._contents.key} {self._top}"

    def export(self, into: Path) -> None:
        """Keeps empty folders and files' times: without them, make would try to regenerate `configure`."""
        folders = (folder.removeprefix(self._top) for folder in self._contents.folders if folder.startswith(self._top))
        with disk_errors(f"write the release to {into}"):
            for folder in filter(is_exported, folders):
                (into / folder).mkdir(parents=True, exist_ok=True)
            write_files(into, self._read(self._files))
            for path in filter(is_exported, self._files):
                modified = min(max(0, self._files[path].modified), 2**33)
                os.utime(into / path, (modified, modified), follow_symlinks=False)

    def _read(self, paths: Iterable[str]) -> Iterator[tuple[str, File]]:
        found = ((path, self._files[path]) for path in paths if path in self._files)
        return ((path, File(self._contents.read(path, file), file.mode)) for path, file in found)

    @cached_property
    def _contents(self) -> Contents:
        return self._open()

    @cached_property
    def _top(self) -> str:
        return top_folder([path for path, _ in self._contents.files()], self._version, self._expected)

    @cached_property
    def _files(self) -> dict[str, PackedFile]:
        top = self._top
        return {path.removeprefix(top): file for path, file in self._contents.files() if path.startswith(top)}


def top_folder(paths: Collection[str], version: str, expected: Callable[[], Iterable[str]]) -> str:
    """With its slash, or empty. Of several, the one with most expected files, or else with the version's name."""
    # What macOS adds beside the folder does not count.
    sizes = Counter(path[: path.find("/") + 1] for path in paths if not path.startswith(("._", "__MACOSX/")))
    only = next(iter(sizes)) if len(sizes) == 1 else None

    def has_version(top: str) -> bool:
        return f".{'.'.join(tokens(version))}." in f".{'.'.join(tokens(top))}."

    if only is not None and (not only or has_version(only)):
        return only
    wanted = set(expected())
    found = Counter(path[: path.find("/") + 1] for path in paths if path.partition("/")[2] in wanted)
    found[""] = len(wanted.intersection(paths))

    if only:  # An archive with no top folder may hold nothing but `src/`.
        return "" if found[""] and not found[only] else only

    def rank(top: str) -> tuple[int, bool, bool, int]:
        is_named = has_version(top) and 2 * sizes[top] >= sizes[""]
        return found[top], is_named, not top, sizes[top]

    return max(["", *sizes], key=rank)


def patched_paths(patches: Sequence[Patch]) -> Iterator[str]:
    """Where the level to strip is to be guessed, the paths at every level."""
    for patch in patches:
        with suppress(BadPatchError):
            for name in {side.name for diff in parse(patch.content).files for side in (diff.old, diff.new)}:
                parts = name.split("/") if name else []
                for level in [patch.strip] if isinstance(patch.strip, int) else range(len(parts)):
                    yield posixpath.normpath(posixpath.join(patch.directory, "/".join(parts[level:])))
