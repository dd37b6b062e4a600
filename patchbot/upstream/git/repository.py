"""Reads the objects of a repository on this machine."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from threading import Thread
from typing import IO, NamedTuple

from patchbot.errors import UnavailableError, UsageError
from patchbot.tree import EXECUTABLE, GITLINK, REGULAR, SYMLINK, File, Tree
from patchbot.upstream.files import check_size, paths_under, write_files
from patchbot.upstream.git.command import GitError, failure, run_git, start_git, user_environment

MODES = {"100644": REGULAR, "100755": EXECUTABLE, "120000": SYMLINK, "160000": GITLINK}
Entries = dict[str, tuple[int, str]]
"""The mode and object id of each path."""


class CommitHeader(NamedTuple):
    parents: list[str]
    time: int


class LocalRepository:
    def __init__(
        self, path: Path, environment: Mapping[str, str], on_failure: Callable[[], None] = lambda: None
    ) -> None:
        self.path = path
        self._on_failure = on_failure
        self._environment = environment
        self._commits: dict[str, CommitHeader] = {}

    def run(self, *arguments: str, lines: Sequence[str] = ()) -> bytes:
        try:
            return run_git(f"read {self.path}", ["-C", str(self.path), *arguments], self._environment, lines)
        except GitError:
            self._on_failure()
            raise

    def entries(self, commit: str) -> Entries:
        records = os.fsdecode(self.run("ls-tree", "-r", "-z", commit)).split("\0")[:-1]
        fields = (record.partition("\t") for record in records)
        return {path: (MODES[details[:6]], details.rpartition(" ")[2]) for details, _, path in fields}

    def commits(self, ids: Collection[str]) -> dict[str, CommitHeader]:
        """Those that are here."""
        for name, content in self.objects({f"{one}^{{commit}}": one for one in ids if one not in self._commits}):
            header = content.partition(b"\n\n")[0].decode(errors="replace")
            time = re.search(r"(?m)^committer .*> (\d{1,20}) ", header)
            parents = re.findall(r"(?m)^parent (\w+)$", header)
            self._commits[name.partition("^")[0]] = CommitHeader(parents, int(time[1]) if time else 0)
        return {one: self._commits[one] for one in ids if one in self._commits}

    def objects(self, names: Mapping[str, str]) -> Iterator[tuple[str, bytes]]:
        """Streams those objects that are here. `names` gives, by id, what to call each in a message."""
        if not names:
            return
        with start_git(["-C", str(self.path), "cat-file", "--batch", "--buffer"], self._environment) as process:
            assert process.stdin and process.stdout and process.stderr
            feeder = Thread(target=feed, args=(process.stdin, names), daemon=True)
            feeder.start()
            try:
                for object_id, name in names.items():
                    header = process.stdout.readline().split()
                    if header[1:] == [b"missing"]:
                        continue
                    size = int(header[2]) if len(header) == 3 else 0
                    check_size(name, size)
                    content = process.stdout.read(size)
                    if process.stdout.read(1) != b"\n":
                        self._on_failure()
                        raise failure(f"read {name} from {self.path}", process.stderr.read())
                    yield object_id, content
            finally:
                process.kill()
                feeder.join()

    def files(self, entries: Entries) -> Iterator[tuple[str, File]]:
        """Streams the files, which must all be here."""
        absent = dict(entries)
        for path, file in self.files_here(entries):
            del absent[path]
            yield path, file
        for path in absent:
            self._on_failure()
            raise UnavailableError(f"cannot read {path}: its content is not in {self.path}")

    def files_here(self, entries: Entries) -> Iterator[tuple[str, File]]:
        paths: dict[str, list[str]] = {}
        for path, (_, object_id) in entries.items():
            paths.setdefault(object_id, []).append(path)
        for object_id, content in self.objects({object_id: names[0] for object_id, names in paths.items()}):
            yield from ((path, File(content, entries[path][0])) for path in paths[object_id])


def feed(stream: IO[bytes], lines: Collection[str]) -> None:
    with suppress(BrokenPipeError), stream:
        stream.write("".join(f"{line}\n" for line in lines).encode())


def commit_tree(repository: Path, revision: str) -> Tree:
    """The files of a commit. Given a folder inside a work tree, the files below that.

    A submodule is not listed, but reading its path gives its commit as a GITLINK.
    """
    local = LocalRepository(repository.absolute(), user_environment())
    try:
        commit = local.run("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    except GitError as error:
        raise UsageError(f"{revision} is not a commit: {error}") from error
    return CommitTree(local, commit.decode().strip())


class CommitTree:
    def __init__(self, repository: LocalRepository, commit: str) -> None:
        self._repository = repository
        self._commit = commit

    @cached_property
    def _everything(self) -> Entries:
        return self._repository.entries(self._commit)

    @cached_property
    def _entries(self) -> Entries:
        return {path: entry for path, entry in self._everything.items() if entry[0] != GITLINK}

    def read(self, paths: Iterable[str]) -> dict[str, File]:
        found = {path: self._everything[path] for path in paths if path in self._everything}
        links = {path: File(commit.encode(), mode) for path, (mode, commit) in found.items() if mode == GITLINK}
        return links | dict(self._repository.files({path: found[path] for path in found if path not in links}))

    def paths(self, under: str = "") -> list[str]:
        return paths_under(self._entries, under)

    def listing(self) -> dict[str, str]:
        return {path: object_id for path, (_, object_id) in self._entries.items()}

    def export(self, into: Path) -> None:
        write_files(into, self._repository.files(self._entries))


def submodule_at(folder: Path) -> str | None:
    """The commit that `git add` would record: the one checked out there, or else the one in the index."""
    with suppress(GitError):
        staged = LocalRepository(folder.parent, user_environment()).run("ls-files", "--stage", "-z", "--", folder.name)
        if link := re.match(rb"160000 (\w+) \d\t" + re.escape(os.fsencode(folder.name)) + rb"\0", staged):
            if not (folder / ".git").exists():
                return link[1].decode()
            return LocalRepository(folder, user_environment()).run("rev-parse", "--verify", "HEAD").decode().strip()
    return None
