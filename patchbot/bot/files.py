"""The files of a clone's commits. A thousand recipes are read file by file, so one git process serves them all."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from patchbot.errors import UnavailableError
from patchbot.project.repository import Downstream, Past
from patchbot.tree import File, Tree, inside
from patchbot.upstream import commit_tree
from patchbot.upstream.files import PlainTree


class ObjectReader:
    """Each fork starts a process of its own, which ends with it."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._processes = ExitStack()
        self._by_pid: dict[int, tuple[Past, dict[str, Tree]]] = {}

    def close(self) -> None:
        self._processes.close()

    @contextmanager
    def tree(self, commit: str) -> Iterator[Tree]:
        if (pid := os.getpid()) not in self._by_pid:
            if (past := self._processes.enter_context(Downstream(self.root, commit).past())) is None:
                raise UnavailableError(f"git cannot read the commit {commit} in {self.root}")
            self._by_pid[pid] = past, {}
        past, trees = self._by_pid[pid]
        try:
            if commit not in trees:
                trees[commit] = past.tree(commit)
            yield trees[commit]
        except BaseException:
            del self._by_pid[pid]  # Half an answer may be left in its pipe.
            raise


class CommitFiles(PlainTree):
    def __init__(self, reader: ObjectReader, commit: str) -> None:
        self._reader, self._commit = reader, commit

    def read(self, paths: Iterable[str]) -> dict[str, File]:
        with self._reader.tree(self._commit) as tree:
            return tree.read(paths)

    def paths(self, under: str = "") -> Sequence[str]:
        if not (folder := inside(under)):
            return [] if folder is None else self._all_paths
        with self._reader.tree(self._commit) as tree:
            return tree.paths(folder)

    @cached_property
    def _all_paths(self) -> Sequence[str]:
        return commit_tree(self._reader.root, self._commit).paths()
