"""The git work tree in which a person resolves a patch."""

import os
import shutil
from collections.abc import Collection, Iterable, Mapping
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from git import Git, GitCommandError

from patchbot.disk.unpack import lay
from patchbot.errors import UnavailableError
from patchbot.tree import File

BRANCH, RELEASE = "refs/heads/patched", "refs/tags/release"
CONFIG = {"merge.conflictStyle": "diff3", "mergetool.keepBackup": "false", "gc.auto": "0"}
ATTRIBUTES = "* -text -filter -ident -working-tree-encoding\n"
"""Outranks upstream's and the user's attributes, so that git holds each file's very bytes."""
IDENTITY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in {"NAME": "patchbot", "EMAIL": "patchbot@localhost"}.items()
}

Files = Mapping[str, File | None]
Stages = tuple[File | None, File | None, File | None]
"""As in a rebase: the common ancestor, the release, and the patch."""


class WorkTree:
    """Commits are made with git's plumbing, which runs no commit hooks and signs nothing."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def exists(self) -> bool:
        return (self.path / ".git/index").is_file()

    def create(self, repack: Files, title: str) -> None:
        """From the release that is in the folder."""
        lay(repack, self.path)
        self._git("init", "--template=", "--object-format=sha1")
        (self.path / ".git/info").mkdir()
        (self.path / ".git/info/attributes").write_text(ATTRIBUTES)
        for key, value in CONFIG.items():
            self._git("config", key, value)
        self._git("add", "--all", "--force")
        self._git("update-ref", RELEASE, self._text("commit-tree", self._text("write-tree"), "-m", title))
        self.rewind()

    def rewind(self) -> None:
        """Back to the bare release. Untracked files stay, so that a build can go on from where it was."""
        self._git("symbolic-ref", "HEAD", BRANCH)
        self._git("reset", "--hard", RELEASE)

    def clean(self) -> None:
        self.rewind()
        self._git("clean", "-ffdx")

    def stage(self, files: Files) -> None:
        lay(files, self.path)
        self._update_index((path, 0, file) for path, file in files.items())

    def mark_unmerged(self, stages: Mapping[str, Stages]) -> None:
        self._update_index((path, 0, None) for path in stages)
        self._update_index(
            (path, number, file) for path, three in stages.items() for number, file in enumerate(three, 1) if file
        )

    def commit(self, message: str) -> None:
        self._git(
            "update-ref", "HEAD", self._text("commit-tree", self._text("write-tree"), "-p", "HEAD", "-m", message)
        )

    def head(self) -> str:
        return self._text("rev-parse", "HEAD")

    def builds_on(self, revision: str) -> bool:
        return not self._text("rev-list", "--ignore-missing", "--max-count=1", revision, "^HEAD", "--")

    def differs_from(self, snapshot: str) -> bool:
        """Commits that the person left behind, by checking out something else, count too."""
        return self.snapshot() != snapshot or not self.builds_on(BRANCH)

    def snapshot(self) -> str:
        """The id of a tree of the tracked files as they are on disk. The person's index is left alone."""
        with TemporaryDirectory(dir=self.path / ".git") as scratch:  # A killed git leaves its lock in no one's way.
            index = str(shutil.copy2(self.path / ".git/index", scratch))
            self._git("add", "--update", index=index)
            return self._git("write-tree", index=index).decode().strip()

    def changed(self, old: str, new: str) -> list[str]:
        return self._list("diff-tree", "-r", "--name-only", old, new)

    def read(self, revision: str, paths: Collection[str]) -> dict[str, File | None]:
        files: dict[str, File | None] = dict.fromkeys(paths)
        for entry in self._list("ls-tree", "-r", revision):
            mode, kind, blob, path = entry.replace("\t", " ", 1).split(" ", 3)
            if path in files and kind == "blob":
                files[path] = File(self._git("cat-file", "blob", blob), int(mode, 8))
        return files

    def untracked(self) -> list[str]:
        return self._list("ls-files", "--others", "--exclude-standard")

    def unmerged(self) -> set[str]:
        return {entry.partition("\t")[2] for entry in self._list("ls-files", "--unmerged")}

    def save_on_branch(self, message: str) -> str:
        refs = self._refs()
        branch = next(name for number in count(1) if f"refs/heads/{(name := f'edits-{number}')}" not in refs)
        parents = ["-p", "HEAD"] if self.builds_on(BRANCH) else ["-p", "HEAD", "-p", BRANCH]
        commit = self._text("commit-tree", self.snapshot(), *parents, "-m", message)
        self._git("update-ref", f"refs/heads/{branch}", commit)
        return branch

    def holds_other_work(self) -> bool:
        """Whether a stash, branches or untracked files would be lost with it. Even ignored ones may be a person's."""
        return bool(self._list("ls-files", "--others") or self._refs() - {BRANCH, RELEASE})

    def _refs(self) -> set[str]:
        return set(self._text("for-each-ref", "--format=%(refname)").split())

    def _update_index(self, entries: Iterable[tuple[str, int, File | None]]) -> None:
        lines = b""
        for path, stage, file in entries:
            blob = self._git("hash-object", "-w", "--stdin", stdin=file.content).strip() if file else b"0" * 40
            lines += b"%o %b %d\t%b\0" % (file.mode if file else 0, blob, stage, os.fsencode(path))
        self._git("update-index", "-z", "--index-info", stdin=lines)

    def _text(self, *arguments: str) -> str:
        return os.fsdecode(self._git(*arguments)).strip()

    def _list(self, command: str, *arguments: str) -> list[str]:
        return os.fsdecode(self._git(command, "-z", *arguments)).split("\0")[:-1]

    def _git(self, *arguments: str, stdin: bytes = b"", index: str = "index") -> bytes:
        """Names the repository outright, so that git can never take the downstream one, above it, for this one."""
        folder = self.path / ".git"
        places = {"GIT_DIR": str(folder), "GIT_WORK_TREE": str(self.path), "GIT_INDEX_FILE": str(folder / index)}
        with TemporaryFile() as stream:
            stream.write(stdin)
            stream.seek(0)
            try:
                output: bytes = getattr(Git(self.path), arguments[0])(
                    *arguments[1:],
                    istream=stream,
                    env=places | IDENTITY,
                    stdout_as_string=False,
                    strip_newline_in_stdout=False,
                )
            except GitCommandError as error:
                raise UnavailableError(f"git {arguments[0]} failed in {self.path}: {error.stderr.strip()}") from error
        return output
