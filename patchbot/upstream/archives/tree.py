"""An archive as a tree. It is never unpacked: each batch of reads costs at most one pass."""

import hashlib
import os
import posixpath
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from patchbot.errors import UnavailableError, UsageError
from patchbot.tree import MAX_FILE_SIZE, File, inside
from patchbot.upstream.archives.members import FOLDER, HARD_LINK, Member, chunks, open_members
from patchbot.upstream.cache import disk_errors
from patchbot.upstream.downloads import Fetched
from patchbot.upstream.files import check_size, is_exported, paths_under, write_files
from patchbot.upstream.urls import printable

KEPT_UNASKED = 8 * 2**20
"""The first pass keeps this many bytes beyond what was asked for, so a small archive needs no other."""


class Entry(Struct, frozen=True, gc=False):
    position: int
    """Which member holds the content."""
    mode: int
    size: int
    modified: float
    digest: str


class Contents(Struct, frozen=True):
    entries: dict[str, Entry]
    folders: set[str]
    kept: dict[int, bytes]


class ArchiveTree:
    def __init__(self, archive: Fetched) -> None:
        self.archive = archive
        self._name = printable(archive.url)
        self._scanned: Contents | None = None

    def read(self, paths: Iterable[str]) -> dict[str, File]:
        wanted = set(paths)
        contents = self._contents(wanted)
        entries = {path: contents.entries[path] for path in wanted if path in contents.entries}
        kept = {
            path: File(contents.kept[at.position], at.mode)
            for path, at in entries.items()
            if at.position in contents.kept
        }
        return kept | dict(self._files({path: entry for path, entry in entries.items() if path not in kept}))

    def paths(self, under: str = "") -> list[str]:
        return paths_under(self._contents().entries, under)

    def listing(self) -> dict[str, str]:
        return {path: entry.digest for path, entry in self._contents().entries.items()}

    def export(self, into: Path) -> None:
        """Keeps empty folders and files' times: without them, make would try to regenerate `configure`."""
        contents = self._contents()
        with disk_errors(f"write the release to {into}"):
            for folder in filter(is_exported, contents.folders):
                (into / folder).mkdir(parents=True, exist_ok=True)
            write_files(into, self._files(contents.entries))
            for path in filter(is_exported, contents.entries):
                modified = min(max(0, contents.entries[path].modified), 2**33)
                os.utime(into / path, (modified, modified), follow_symlinks=False)

    def _contents(self, wanted: Collection[str] = ()) -> Contents:
        try:
            self._scanned = self._scanned or without_top_folder(scan(self.archive.path, self._name, wanted))
        except UnavailableError:
            self.archive.forget()
            raise
        return self._scanned

    def _files(self, entries: dict[str, Entry]) -> Iterator[tuple[str, File]]:
        """One pass, as far as the last of the entries."""
        paths: dict[int, list[str]] = {}
        for path, entry in entries.items():
            check_size(f"{path} in {self._name}", entry.size)
            paths.setdefault(entry.position, []).append(path)
        if not paths:
            return
        with open_members(self.archive.path, self._name) as members:
            for position, member in enumerate(members):
                if names := paths.pop(position, None):
                    content = b"".join(chunks(member))
                    if hashlib.sha256(content).hexdigest() != entries[names[0]].digest:
                        break
                    yield from ((path, File(content, entries[path].mode)) for path in names)
                    if not paths:
                        return
        raise UnavailableError(f"{self._name} changed while it was being read")


def scan(archive: Path, name: str, wanted: Collection[str]) -> Contents:
    """Lists the archive. Whether it has a top folder is not known yet, so `wanted` paths match with one or without."""
    contents = Contents({}, set(), {})
    room = KEPT_UNASKED
    with open_members(archive, name) as members:
        for position, member in enumerate(members):
            if member.mode == FOLDER:
                contents.folders.add(member.path)
            elif member.mode == HARD_LINK:
                contents.entries[member.path] = linked_entry(member, contents, name)
            else:
                pieces: Iterable[bytes] = chunks(member)
                is_wanted = member.path in wanted or member.path.partition("/")[2] in wanted
                if member.size <= (MAX_FILE_SIZE if is_wanted else room):
                    contents.kept[position] = b"".join(pieces)
                    pieces = [contents.kept[position]]
                    room -= 0 if is_wanted else member.size
                contents.entries[member.path] = Entry(
                    position, member.mode, member.size, member.modified, digest(pieces)
                )
    refuse_paths_through_files(contents, name)
    return contents


def digest(pieces: Iterable[bytes]) -> str:
    running = hashlib.sha256()
    for piece in pieces:
        running.update(piece)
    return running.hexdigest()


def linked_entry(link: Member, contents: Contents, name: str) -> Entry:
    if entry := contents.entries.get(inside(link.target or "") or ""):
        return entry
    raise UsageError(f"{name} holds {link.path!r}, a hard link to {link.target!r}, which is outside the archive")


def refuse_paths_through_files(contents: Contents, name: str) -> None:
    folders = contents.folders | {posixpath.dirname(path) for path in contents.entries}
    while folders:
        for path in folders & contents.entries.keys():
            raise UsageError(f"{name} holds {path!r} both as a folder and as a file or symlink")
        folders = {posixpath.dirname(folder) for folder in folders if folder}


def without_top_folder(contents: Contents) -> Contents:
    """Where all files are in one folder, patches are relative to that. What macOS adds beside it does not count."""
    tops = {"".join(path.partition("/")[:2]) for path in contents.entries if not path.startswith(("._", "__MACOSX/"))}
    if len(tops) != 1 or not (top := tops.pop()).endswith("/"):
        return contents
    entries = {path.removeprefix(top): entry for path, entry in contents.entries.items() if path.startswith(top)}
    return Contents(
        entries, {path.removeprefix(top) for path in contents.folders if path.startswith(top)}, contents.kept
    )
