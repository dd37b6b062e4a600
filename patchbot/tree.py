"""Read-only views of files: a release, a commit or a folder. Paths are relative and use `/`."""

import posixpath
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

from msgspec import Struct

from patchbot.errors import UsageError

REGULAR, EXECUTABLE, SYMLINK = 0o100644, 0o100755, 0o120000
GITLINK = 0o160000
MAX_FILE_SIZE = 256 * 2**20
MAX_LINK_DEPTH = 16


class File(Struct, frozen=True):
    """A symlink's content is its target."""

    content: bytes
    mode: int = REGULAR


class Tree(Protocol):
    def read(self, paths: Iterable[str]) -> dict[str, File]:
        """Those of `paths` that are files or symlinks, in one batch. Links are never followed, even midway."""

    def paths(self, under: str = "") -> Sequence[str]:
        """Every file and symlink below the folder `under`, as sorted paths from the tree's root."""

    def listing(self) -> Mapping[str, str]:
        """Every path with an id of its content, comparable between the releases of one upstream."""

    def export(self, into: Path) -> None:
        """Writes the whole tree into an empty folder, for a build."""


class StoredFile(Struct, frozen=True):
    size: int
    mode: int
    read: Callable[[], bytes]


@runtime_checkable
class RandomAccess(Protocol):
    """A tree that reads any one file so quickly that there is no need for batches, or to keep what was read."""

    def stored(self, paths: Iterable[str]) -> dict[str, StoredFile]:
        """The files that `read` would give."""


@runtime_checkable
class Identifiable(Protocol):
    def identity(self) -> str | None:
        """The same only for trees with the same files and modes. None where that cannot be promised."""


class EditedFiles:
    """Some files changed in memory; None is a missing one. Each other is read once, and stays as it was first seen."""

    def __init__(self, beneath: Tree, changed: Mapping[str, File | None]) -> None:
        self._beneath = beneath
        self._changed = dict(changed)
        self._seen: dict[str, File | None] = dict(changed)

    def read(self, paths: Iterable[str]) -> dict[str, File]:
        paths = list(paths)
        if unseen := [path for path in paths if path not in self._seen]:
            self._seen |= dict.fromkeys(unseen) | self._beneath.read(unseen)
        return {path: file for path in paths if (file := self._seen[path])}

    def paths(self, under: str = "") -> Sequence[str]:
        prefix = f"{under}/" if under else ""
        kept = [path for path in self._beneath.paths(under) if path not in self._changed]
        return sorted(kept + [path for path, file in self._changed.items() if file and path.startswith(prefix)])


class Commit(Struct, frozen=True):
    id: str
    message: str
    paths: tuple[str, ...]
    """Those of the paths asked about that it changed."""

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


class Change(Struct, frozen=True):
    """One run of lines that a commit replaced. Lines keep their endings, and `line` counts in the parent."""

    path: str
    line: int
    removed: tuple[bytes, ...]
    added: tuple[bytes, ...]
    above: tuple[bytes, ...] = ()
    below: tuple[bytes, ...] = ()
    """Up to three of the parent's lines on either side."""

    @classmethod
    def within(
        cls, path: str, old: Sequence[bytes], start: int, end: int, added: tuple[bytes, ...], offset: int = 0
    ) -> "Change":
        """Replaces `old[start:end]`, where `offset` lines of the file come before `old`."""
        above, below = old[max(start - 3, 0) : start], old[end : end + 3]
        return cls(path, offset + start + 1, tuple(old[start:end]), added, tuple(above), tuple(below))


class History(Protocol):
    """What upstream did between two releases. Nothing is fetched until it is asked for."""

    def commits(self, paths: Collection[str]) -> Sequence[Commit]:
        """The commits, merges aside, that only the newer release has and that changed any of `paths`; oldest first."""

    def changes(self, commits: Collection[Commit]) -> Mapping[str, Sequence[Change]]:
        """What each commit did to its `paths`, by commit id, in one batch."""


def inside(path: str) -> str | None:
    """The path in its plain form, or None where it leads outside the tree."""
    plain = posixpath.normpath(path)
    if plain.startswith("/") or plain.split("/")[0] == ".." or "\0" in plain:
        return None
    return "" if plain == "." else plain


def follow_links(tree: Tree, path: str) -> str:
    """Where `path` really is, whether or not it exists. Refuses a path or link that leads outside the tree."""
    current = path
    for _ in range(MAX_LINK_DEPTH):
        if (plain := inside(current)) is None:
            raise UsageError(f"{path} leads outside the repository")
        parts = plain.split("/") if plain else []
        prefixes = ["/".join(parts[: count + 1]) for count in range(len(parts))]
        files = tree.read(prefixes)
        link = next((prefix for prefix in prefixes if prefix in files and files[prefix].mode == SYMLINK), None)
        if link is None:
            return plain
        target = files[link].content.decode(errors="surrogateescape")
        current = posixpath.join(posixpath.dirname(link), target) + plain.removeprefix(link)
    raise UsageError(f"{path} goes through more than {MAX_LINK_DEPTH} symlinks")


def read_file(tree: Tree, path: str) -> bytes | None:
    """One file's content, through any symlinks that stay inside the tree."""
    real = follow_links(tree, path)
    file = tree.read([real]).get(real)
    return file.content if file and file.mode != GITLINK else None
