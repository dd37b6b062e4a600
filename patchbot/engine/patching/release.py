"""A release as the build sees it, read at most once."""

import fnmatch
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import filterfalse

from patchbot.engine.lines.stored import Packer, StoredText
from patchbot.engine.lines.text import FileText, Indexed
from patchbot.series import Tolerance
from patchbot.tree import MAX_LINK_DEPTH, SYMLINK, RandomAccess, Tree, inside

GNU_PATCH = Tolerance()

MAX_UNPACKED = 32 * 2**20
"""Once a release holds so many bytes, files that are read for a search are compressed."""
MAX_BATCH = 2500


def _folders(path: str) -> list[str]:
    return [path[:index] for index, letter in enumerate(path) if letter == "/"]


class Release:
    def __init__(self, tree: Tree | None, excluded: Collection[str] = (), tolerance: Tolerance = GNU_PATCH) -> None:
        """With no tree, the release is empty."""
        self._tree = tree
        self._stored = tree.stored if isinstance(tree, RandomAccess) else None
        self.needs_batches = self._stored is None
        self.tolerance = tolerance
        self._excluded = {glob: _glob_pattern(glob) for glob in excluded if not glob.startswith("!")}
        self._included = [_glob_pattern(glob[1:]) for glob in excluded if glob.startswith("!")]
        self._texts: dict[str, FileText | None] = {}
        self._indexed = Indexed()
        self._size = 0

    def fetch(self, paths: Iterable[str], searching: bool = False) -> None:
        """Reads in one batch what `get` and `real_path` will be asked for."""
        wanted = {path for path in paths if path not in self._texts}
        parents = {path[: path.rfind("/") + 1] for path in wanted} if self.needs_batches else ()
        wanted |= {folder for parent in parents for folder in _folders(parent) if folder not in self._texts}
        unread = sorted(filterfalse(self.excludes, wanted) if self._excluded else wanted)
        self._texts |= dict.fromkeys(wanted) | dict(self._read(unread, searching))

    def _read(self, paths: list[str], searching: bool) -> Iterator[tuple[str, FileText]]:
        if self._stored:
            for path, stored in self._stored(paths).items():
                yield path, StoredText(stored, self._indexed)
            return
        for start in range(0, len(paths), MAX_BATCH):
            for path, file in (self._tree.read(paths[start : start + MAX_BATCH]) if self._tree else {}).items():
                self._size += len(file.content)
                if searching and self._size > MAX_UNPACKED:
                    yield path, StoredText(self._packer.pack(file), self._indexed)
                else:
                    yield path, FileText(file.content, file.mode, self._indexed)

    @cached_property
    def _packer(self) -> Packer:
        return Packer()

    def get(self, path: str) -> FileText | None:
        if path not in self._texts:
            self.fetch([path])
        return self._texts[path]

    def real_path(self, path: str) -> str | None:
        """With symlinked folders followed, as GNU patch follows them; None where they lead outside the tree."""
        for _ in range(MAX_LINK_DEPTH):
            links = ((folder, text) for folder in _folders(path) if (text := self.get(folder)) and text.mode == SYMLINK)
            folder, link = next(links, ("", None))
            if link is None:
                return path
            target = posixpath.join(posixpath.dirname(folder), link.content.decode(errors="surrogateescape"))
            if not (followed := inside(target + path.removeprefix(folder))):
                break
            path = followed
        return None

    @cached_property
    def listing(self) -> Mapping[str, str]:
        listing = self._tree.listing() if self._tree else {}
        return {path: blob for path, blob in listing.items() if not self.excludes(path)} if self._excluded else listing

    def idle_exclusions(self) -> list[str]:
        """The globs that match nothing."""
        paths = self._tree.paths() if self._excluded and self._tree else ()
        return [glob for glob, pattern in self._excluded.items() if not any(map(pattern.match, paths))]

    def excludes(self, path: str) -> bool:
        excluded = any(pattern.match(path) for pattern in self._excluded.values())
        return excluded and not any(pattern.match(path) for pattern in self._included)


def _glob_pattern(glob: str) -> re.Pattern[str]:
    """A folder takes its content with it."""
    glob = glob.removeprefix("./").rstrip("/")
    return re.compile(f"{fnmatch.translate(glob)}|{fnmatch.translate(glob + '/*')}")
