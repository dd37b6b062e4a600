"""The downstream repository as git knows it: its tracked files, and its past."""

import fcntl
import os
import posixpath
import re
import subprocess
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from patchbot.errors import UnavailableError
from patchbot.tree import GITLINK, File, Tree
from patchbot.upstream.files import PlainTree, check_size
from patchbot.upstream.git.command import GitError, run_git, start_git, user_environment
from patchbot.upstream.git.remote import join_url

FOLDER_MODE = 0o40000
DEPTHS = (50, 1000, 2**31 - 2**20)
"""How many commits a shallow checkout gains at each try. The last stands for all."""
Answer = TypeVar("Answer")
Fetch = Callable[[Sequence[str], Sequence[str]], object]
"""Runs `git fetch OPTIONS REMOTE COMMITS`, given the options and the commits. Fails with UnavailableError."""


class ShallowError(Exception):
    """The answer lies in commits that a shallow checkout lacks."""


class Downstream:
    """`root` is the folder with patchbot.yaml, or a bare repository. Without a `commit`, its work tree counts.

    Does nothing until it is asked. Where there is no repository, or no git, there is no past and nothing is tracked.
    """

    def __init__(self, root: Path, commit: str | None = None, fetch: Fetch | None = None) -> None:
        self._root = root
        self._commit = commit
        self._fetch = fetch or self._fetch_from_origin

    def run(self, *arguments: str) -> bytes:
        return run_git(f"read the history of {self._root}", self._command(*arguments), user_environment())

    def tracked(self) -> list[str] | None:
        """Below the root, and relative to it."""
        if not self._facts:
            return None
        listing = ("ls-tree", "-r", "--name-only", "-z", self._commit) if self._commit else ("ls-files", "-z")
        return _names(self.run(*listing))

    def holding(self, words: Collection[str]) -> list[str] | None:
        """The tracked text files that hold any of the words, in either case. Each word costs a pass."""
        if not self._facts:
            return None
        return [self._path(name) for name in _names(self._grep(words, "-l", "-i", "-F"))]

    def matching(self, pattern: str) -> list[tuple[str, str]] | None:
        """Each match of an extended regular expression in the tracked text files, after its file."""
        if not self._facts:
            return None
        found = re.findall(r"([^\0]*)\0(.*)\n", os.fsdecode(self._grep([pattern], "-o", "-E")))
        return [(self._path(name), match) for name, match in found]

    def above(self, words: Collection[str]) -> dict[str, bytes]:
        """The files with any of the words, in the folders above the root or in hidden ones there, as in ../.github."""
        if not (self._facts and (depth := self._facts[0].count("/"))):
            return {}
        found = _names(self._grep(words, "-l", "-i", "-F", under="../" * depth))
        files = (self._root / path for path in found if re.fullmatch(r"(\.\./)+(\.\w.*|[^/]+)", path))
        return {os.path.relpath(file, self._root): file.read_bytes() for file in files if file.stat().st_size < 2**18}

    def beside_origin(self, url: str) -> str:
        """A submodule's relative address, as git takes it."""
        try:
            origin = os.fsdecode(self.run("remote", "get-url", "origin")).strip()
        except GitError:
            return url
        return join_url(origin, url)

    @contextmanager
    def past(self) -> Iterator["Past | None"]:
        if not self._facts:
            yield None
            return
        prefix, shallow_file, head = self._facts
        with start_git(self._command("cat-file", "--batch"), user_environment()) as process:
            try:
                yield Past(self, process, prefix, shallow_file, head)
            finally:
                process.kill()

    def deepen(self, shallow_file: Path, boundary: Collection[str], depth: int) -> None:
        folder = os.open(shallow_file.parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)  # Series run side by side, and git allows one such fetch at a time.
            if _boundary(shallow_file) == boundary:
                quiet = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc")
                self._fetch([*quiet, f"--deepen={depth}"], sorted(boundary))
        finally:
            os.close(folder)

    @cached_property
    def _facts(self) -> tuple[str, Path, str] | None:
        """Where the root lies in the repository, the file that marks it as shallow, and the commit."""
        if not self._commit and not any((folder / ".git").exists() for folder in (self._root, *self._root.parents)):
            return None
        try:
            told = self.run(
                "rev-parse", "--show-prefix", "--git-path", "shallow", f"{self._commit or 'HEAD'}^{{commit}}"
            )
        except UnavailableError:
            return None
        *prefix, shallow_file, head = os.fsdecode(told).splitlines()
        return "".join(prefix), self._root / shallow_file, head

    def _grep(self, patterns: Collection[str], *options: str, under: str = ".") -> bytes:
        plain = (
            "-z",
            "-I",
            "--no-full-name",
            "--no-color",
            "--no-line-number",
            "--no-column",
            "--no-recurse-submodules",
        )
        command = self._command("grep", *options, *plain, "-f", "-", *filter(None, [self._commit]), "--", under)
        with start_git(command, user_environment()) as process:
            output, complaints = process.communicate(os.fsencode("\n".join(patterns)))
        if process.returncode not in (0, 1):
            raise UnavailableError(f"cannot search {self._root}: {os.fsdecode(complaints).strip()}")
        return output

    def _path(self, name: str) -> str:
        return name.removeprefix(f"{self._commit}:") if self._commit else name

    def _fetch_from_origin(self, options: Sequence[str], commits: Sequence[str]) -> None:
        self.run("-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=120", "fetch", *options, "origin", *commits)

    def _command(self, *arguments: str) -> list[str]:
        return ["-C", str(self._root), "-c", "core.fsmonitor=false", *arguments]


class PastCommit(Struct, frozen=True):
    id: str
    paths: frozenset[str]
    """Those of the paths asked about that it changed."""


class Past:
    """Reads only the folders and files that are asked for, all through one process: a tree of recipes is large."""

    def __init__(
        self, repository: Downstream, process: subprocess.Popen[bytes], prefix: str, shallow_file: Path, head: str
    ) -> None:
        self.head = head
        self._repository = repository
        self._process = process
        self._prefix = prefix
        self._shallow_file = shallow_file
        self._depths = iter(DEPTHS)
        self._folders: dict[str, dict[str, tuple[int, str]]] = {}

    def tree(self, commit: str) -> Tree:
        return _PastTree(self, self.object(commit).split(maxsplit=2)[1].decode(), self._prefix)

    def parents(self, commit: str) -> list[str]:
        headers = self.object(commit).partition(b"\n\n")[0]
        parents = [parent.decode() for parent in re.findall(rb"(?m)^parent (\w+)$", headers)]
        if parents and commit in _boundary(self._shallow_file):
            raise ShallowError
        return parents

    def date(self, commit: str) -> datetime:
        found = re.search(rb"(?m)^committer .* (\d{1,10}) \S+$", self.object(commit))
        return datetime.fromtimestamp(int(found[1]) if found else 0, UTC)

    def changes(
        self, start: str, paths: Collection[str], since: datetime | None = None, word: str | None = None
    ) -> list[PastCommit]:
        """The commits up to `start` that changed any of the files or folders, newest first; or a line with `word`."""
        limit = [f"--since={since:%Y-%m-%d %H:%M:%S %z}"] if since else []
        limit += ["--no-textconv", "--text", "-G" + re.sub(r"\W", ".", word)] if word else []
        options = ("-z", "-c", "--name-only", "--no-renames", "--topo-order", "--no-show-signature", "--no-follow")
        settings = ("-c", "log.showRoot=true", "-c", "diff.relative=false", "-c", "diff.ignoreSubmodules=none")
        wanted = [path or "." for path in paths]
        log = self._repository.run(*settings, "log", *options, "--format=%x01%H", *limit, start, "--", *wanted)
        commits = []
        for record in os.fsdecode(log).split("\1")[1:]:
            commit, *names = record.split("\0")
            changed = frozenset(name.lstrip("\n").removeprefix(self._prefix) for name in names if name)
            commits.append(PastCommit(commit, changed))
        return commits

    def before_changes(self, paths: Collection[str], since: datetime) -> list[str]:
        """The last commit, and each that a change to these paths has followed since then. The oldest comes last."""
        changes = self.changes(self.head, paths, since)
        return [self.head, *(parent for commit in changes for parent in self.parents(commit.id)[::-1])]

    def deep_enough(self, question: Callable[[], Answer]) -> Answer | None:
        """Deepens a shallow checkout until it holds the answer. None where it never does."""
        while True:
            with suppress(ShallowError):
                return question()
            if not self.deepen():
                return None

    def deepen(self) -> bool:
        """False where no more of the past can be had."""
        if (depth := next(self._depths, None)) is None:
            return False
        try:
            self._repository.deepen(self._shallow_file, _boundary(self._shallow_file), depth)
        except UnavailableError:
            return False
        return True

    def folder(self, tree: str) -> dict[str, tuple[int, str]]:
        """The mode and id of each entry."""
        if tree not in self._folders:
            entries = re.findall(rb"(?s)([0-7]+) ([^\0]+)\0(.{%d})" % (len(tree) // 2), self.object(tree))
            self._folders[tree] = {os.fsdecode(name): (int(mode, 8), raw.hex()) for mode, name, raw in entries}
        return self._folders[tree]

    def object(self, name: str) -> bytes:
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(f"{name}\n".encode())
        self._process.stdin.flush()
        header = self._process.stdout.readline().split()
        if len(header) != 3:
            raise UnavailableError(f"cannot read {name} from the repository's history")
        check_size(name, int(header[2]))
        return self._process.stdout.read(int(header[2]) + 1)[:-1]


class _PastTree(PlainTree):
    def __init__(self, past: Past, top: str, prefix: str) -> None:
        self._past = past
        self._top = top
        self._prefix = prefix

    def read(self, paths: Iterable[str]) -> dict[str, File]:
        entries = {path: self._entry(path) for path in paths}
        return {
            path: File(name.encode() if mode == GITLINK else self._past.object(name), mode)
            for path, (mode, name) in entries.items()
            if mode not in (0, FOLDER_MODE)
        }

    def paths(self, under: str = "") -> list[str]:
        mode, name = self._entry(under)
        folders, found = [(under, name)] * (mode == FOLDER_MODE), []
        while folders:
            folder, tree = folders.pop()
            for child, (mode, name) in self._past.folder(tree).items():
                if mode == FOLDER_MODE:
                    folders.append((posixpath.join(folder, child), name))
                elif mode != GITLINK:
                    found.append(posixpath.join(folder, child))
        return sorted(found)

    def _entry(self, path: str) -> tuple[int, str]:
        mode, name = FOLDER_MODE, self._top
        for part in filter(None, (self._prefix + path).split("/")):
            mode, name = self._past.folder(name).get(part, (0, "")) if mode == FOLDER_MODE else (0, "")
        return mode, name


def _boundary(shallow_file: Path) -> set[str]:
    """The commits whose parents a shallow checkout lacks."""
    return set(shallow_file.read_text().split()) if shallow_file.exists() else set()


def _names(listing: bytes) -> list[str]:
    return os.fsdecode(listing).split("\0")[:-1]
