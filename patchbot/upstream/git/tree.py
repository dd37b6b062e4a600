"""A release in an upstream repository, whose files and submodules are fetched when they are first read."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from patchbot.errors import PatchbotError, UnavailableError, UsageError
from patchbot.tree import GITLINK, File
from patchbot.upstream.files import paths_under, write_files
from patchbot.upstream.git.mirror import Mirror
from patchbot.upstream.git.remote import Remote, RemoteRef
from patchbot.upstream.git.repository import Entries

MAX_SUBMODULE_DEPTH = 16
MAX_PREFETCH = 500
"""A read of more paths than this is a search of one release, which the others will not repeat."""


class MissingSubmodulesError(UnavailableError):
    """An export has written all but these."""


class Snapshot:
    """One commit that the mirror holds."""

    def __init__(self, mirror: Mirror, commit: str, depth: int = 0) -> None:
        self.mirror = mirror
        self.commit = commit
        self._depth = depth
        self.entries = mirror.repository.entries(commit)
        self.links = {path: object_id for path, (mode, object_id) in self.entries.items() if mode == GITLINK}
        for path in self.links:
            del self.entries[path]
        self._opened: dict[str, Snapshot | None] = {}

    def chosen(self, paths: Iterable[str]) -> Entries:
        return {path: self.entries[path] for path in paths if path in self.entries}

    def read(self, paths: Collection[str], also_fetch: Collection[str] = ()) -> dict[str, File]:
        files = dict(self.mirror.files(self.chosen(paths), also_fetch))
        for folder, inner_paths in self.within_submodules(paths).items():
            if submodule := self.submodule(folder):
                files |= {f"{folder}/{path}": file for path, file in submodule.read(inner_paths).items()}
        return files

    def within_submodules(self, paths: Collection[str]) -> dict[str, list[str]]:
        """The submodules that hold any of the paths, each with those paths from its own root."""
        return {folder: inner for folder in self.links if (inner := paths_from(folder, paths))}

    def listing(self) -> dict[str, str]:
        listing = {path: object_id for path, (_, object_id) in self.entries.items()}
        for folder, submodule in self._opened.copy().items():
            if submodule:
                listing |= {f"{folder}/{path}": object_id for path, object_id in submodule.listing().items()}
        return listing

    def everything(self, missing: dict[str, PatchbotError], prefix: str = "") -> Iterator[tuple[str, File]]:
        """Adds to `missing` the submodules that cannot be fetched."""
        yield from ((prefix + path, file) for path, file in self.mirror.files(self.entries, ()))
        for folder in self.links:
            try:
                if submodule := self.submodule(folder):
                    yield from submodule.everything(missing, f"{prefix}{folder}/")
            except PatchbotError as error:
                missing[prefix + folder] = error

    def submodule(self, folder: str) -> "Snapshot | None":
        """None where .gitmodules does not name it: git too leaves such a folder empty."""
        if folder not in self._opened:
            url = self.submodule_url(folder)
            self._opened[folder] = self._open(self.mirror.remote.submodule(url), folder) if url else None
        return self._opened[folder]

    def _open(self, remote: Remote, folder: str) -> "Snapshot":
        if self._depth == MAX_SUBMODULE_DEPTH:
            raise UsageError(f"{remote.name} is a submodule nested more than {MAX_SUBMODULE_DEPTH} deep")
        mirror, commit = Mirror(remote), self.links[folder]
        mirror.fetch_commits([RemoteRef(commit, commit)])
        return Snapshot(mirror, commit, self._depth + 1)

    def submodule_commit(self, path: str) -> str | None:
        for folder, (inner,) in self.within_submodules([path]).items():
            submodule = self.submodule(folder)
            return submodule.submodule_commit(inner) if submodule else None
        return self.links.get(path)

    def submodule_url(self, folder: str) -> str | None:
        if ".gitmodules" not in self.entries:
            return None
        _, blob = self.entries[".gitmodules"]
        self.mirror.fetch_blobs([blob])
        output = self.mirror.repository.run("config", "--no-includes", "--blob", blob, "--list", "-z")
        settings = dict(record.partition("\n")[::2] for record in os.fsdecode(output).split("\0"))
        for key, value in settings.items():
            if key.startswith("submodule.") and key.endswith(".path") and value.rstrip("/") == folder:
                return settings.get(key.removesuffix("path") + "url")
        return None


def paths_from(folder: str, paths: Iterable[str]) -> list[str]:
    return [path.removeprefix(f"{folder}/") for path in paths if path.startswith(f"{folder}/")]


class ReleaseTree:
    """Listings include a submodule once a path inside it has been read."""

    def __init__(self, snapshot: Snapshot, companions: Sequence[Snapshot]) -> None:
        """`companions` are the releases that will be asked for the same paths, so that one fetch serves all."""
        self._snapshot = snapshot
        self._companions = companions

    def read(self, paths: Iterable[str]) -> dict[str, File]:
        wanted = list(paths)
        companions = self._companions if len(wanted) <= MAX_PREFETCH else ()
        return self._snapshot.read(wanted, [blob for other in companions for _, blob in other.chosen(wanted).values()])

    def paths(self, under: str = "") -> list[str]:
        self._snapshot.read([f"{under}/"])  # Opens the submodules on the way.
        return paths_under(self.listing(), under)

    def listing(self) -> dict[str, str]:
        return self._snapshot.listing()

    def identity(self) -> str | None:
        """None with submodules, since the listing then depends on what was read."""
        return None if self._snapshot.links else f"commit {self._snapshot.commit}"

    def export(self, into: Path) -> None:
        missing: dict[str, PatchbotError] = {}
        write_files(into, self._snapshot.everything(missing))
        if missing:
            raise MissingSubmodulesError(
                "; ".join(f"the submodule {folder} is missing ({error})" for folder, error in missing.items())
            )
