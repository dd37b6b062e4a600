"""A release as the build sees it, read at most once."""

import fnmatch
import posixpath
import re
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property

from patchbot.engine.lines.text import FileText
from patchbot.series import Tolerance
from patchbot.tree import MAX_LINK_DEPTH, SYMLINK, Tree, inside

GNU_PATCH = Tolerance()


def _folders(path: str) -> list[str]:
    return [path[:index] for index, letter in enumerate(path) if letter == "/"]


class Release:
    def __init__(self, tree: Tree | None, excluded: Collection[str] = (), tolerance: Tolerance = GNU_PATCH) -> None:
        """With no tree, the release is empty."""
        self._tree = tree
        self.tolerance = tolerance
        self._excluded = {glob: _glob_pattern(glob) for glob in excluded if not glob.startswith("!")}
        self._included = [_glob_pattern(glob[1:]) for glob in excluded if glob.startswith("!")]
        self._texts: dict[str, FileText | None] = {}

    def fetch(self, paths: Iterable[str]) -> None:
        """Reads in one batch what `get` and `real_path` will be asked for."""
        wanted = set(paths) - self._texts.keys()
        wanted |= {
            folder for parent in {path[: path.rfind("/") + 1] for path in wanted} for folder in _folders(parent)
        } - self._texts.keys()
        files = (
            self._tree.read(sorted(path for path in wanted if not self.excludes(path))) if wanted and self._tree else {}
        )
        self._texts |= dict.fromkeys(wanted) | {path: FileText(file.content, file.mode) for path, file in files.items()}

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
