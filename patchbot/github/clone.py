"""Git work in a clone, which never touches its work tree, its index or its branches."""

import base64
import os
import re
import tempfile
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit

from git import Git, GitCommandError, InvalidGitRepositoryError, NoSuchPathError, Repo
from msgspec import Struct

from patchbot.disk.overlay import Overlay
from patchbot.errors import UnavailableError, UsageError
from patchbot.github.connection import Connection
from patchbot.plan import Edit, Plan
from patchbot.recipes.protocol import Author
from patchbot.render.markdown.text import inert
from patchbot.render.wording import one_line, printable
from patchbot.tree import REGULAR, Tree
from patchbot.upstream import commit_tree

TRAILERS = "Patchbot-Base: {base}\nPatchbot-Tree: {tree}\n"


class MovedError(UnavailableError):
    """Someone changed a branch or a pull request after we looked at it."""


class PushError(UnavailableError):
    pass


class Head(Struct, frozen=True):
    """The last commit of a branch."""

    commit: str
    date: datetime
    base: str | None
    """The commit that patchbot built the branch on; None where a person has added to it or rewritten it."""


def clone_repository(connection: Connection, into: Path) -> None:
    """Makes a bare, shallow clone."""
    try:
        Git().clone("--bare", "--depth=1", "--", f"{connection.url}.git", str(into), env=_signed_in(connection))
    except GitCommandError as error:
        raise UnavailableError(f"could not clone {connection.repository}: {_complaint(error)}") from None


class Clone:
    def __init__(self, root: Path, connection: Connection) -> None:
        """`root` is a bare repository, or the folder of a work tree that holds patchbot.yaml."""
        try:
            self._repo = Repo(root, search_parent_directories=True)
            self.folder: str = Git(root).rev_parse("--show-prefix")
            """Where the root lies in the repository: empty, or ending in `/`."""
        except GitCommandError as error:
            raise UsageError(f"git cannot work in {root}: {_complaint(error)}") from None
        except (InvalidGitRepositoryError, NoSuchPathError):
            raise UsageError(f"{root} is not in a git repository; `run --dry-run` works without one") from None
        self._root = root
        self._trees: dict[str, Tree] = {}
        self._connection = connection
        self._git = self._repo.git
        self._remote = "origin" if self._origin_serves(connection) else f"{connection.url}.git"

    def close(self) -> None:
        self._repo.close()

    def tree(self, commit: str) -> Tree:
        """Fetches the commit if need be."""
        if commit not in self._trees:
            self._fetch(commit)
            self._trees[commit] = Overlay(commit_tree(self._root, commit), {})  # Asks git for each file once.
        return self._trees[commit]

    def head(self, branch: str) -> Head | None:
        """As the remote has it now."""
        tip = self.tip(f"refs/heads/{branch}")
        if tip is None:
            return None
        commit = self._repo.commit(self._fetch(tip))
        # Amending or rebasing changes the committer or the tree, so one commit vouches for all that lie beneath it.
        trailers = re.search(TRAILERS.format(base="([0-9a-f]+)", tree=commit.tree.hexsha), str(commit.message))
        ours = commit.committer.email == Author().email
        return Head(tip, commit.committed_datetime, trailers[1] if trailers and ours else None)

    def tip(self, ref: str) -> str | None:
        only = ["--heads"] if ref.startswith("refs/heads/") else []  # Or GitHub lists every pull request's, too.
        lines = (line.split("\t") for line in self._transfer("ls-remote", *only, self._remote, ref).splitlines())
        return next((commit for commit, name in lines if name == ref), None)

    def _fetch(self, commit: str) -> str:
        if commit not in self._trees and not self._succeeds("cat-file", "-e", f"{commit}^{{commit}}"):
            depth = ["--depth=1"] if self._disposable and self._shallow else []
            quiet = ["--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc"]
            self._transfer("fetch", *quiet, *depth, self._remote, commit)
        return commit

    def merged(self, fork_point: str, base: str, head: str) -> Tree | None:
        """What merging `head` into `base` would give. None where they conflict, or git is older than 2.38."""

        def commit(tree: str, *parents: str) -> str:
            return self._commit_tree(f"{tree}^{{tree}}", parents, "", datetime.now(UTC))

        root = commit(self._fetch(fork_point))  # A history of three commits, as a shallow clone has none.
        sides = [commit(self._fetch(side), root) for side in (base, head)]
        try:
            return self.tree(commit(self._git.merge_tree("--write-tree", *sides)))
        except GitCommandError:
            return None

    def holds(self, head: Head, plan: Plan, base: str) -> bool:
        """Whether merging the branch into `base` would do just what the plan says."""
        if head.base is None:
            return False
        then = self.tree(head.base).read(edit.path for edit in plan.edits)
        return (
            (self._shallow or self._succeeds("merge-base", "--is-ancestor", head.base, base))
            and all(edit.before == (then[edit.path].content if edit.path in then else None) for edit in plan.edits)
            and self._edited(head.base, plan.edits, head.base) == self._repo.commit(head.commit).tree.hexsha
        )

    def commit(self, plan: Plan, base: str, date: datetime) -> str:
        """Makes a commit of each step, and returns the last. Only that has trailers, so its removal shows."""
        parent = base
        for step in plan.steps:
            tree = self._edited(parent, step.edits, base)
            trailers = f"\n{TRAILERS.format(base=base, tree=tree)}" * (step is plan.steps[-1])
            parent = self._commit_tree(tree, [parent], f"{inert(printable(step.message)).strip()}\n{trailers}", date)
        return parent

    def push(self, branch: str, commit: str | None, expected: str | None) -> None:
        self.move(f"refs/heads/{branch}", commit, expected)

    def move(self, ref: str, commit: str | None, expected: str | None) -> None:
        """Moves the remote's ref only if it is still at `expected`. None stands for no such ref."""
        alone = ["--no-verify", "--no-follow-tags", "--no-recurse-submodules"]
        lease = f"--force-with-lease={ref}:{expected or ''}"
        try:
            self._transfer("push", *alone, lease, self._remote, f"{commit or ''}:{ref}")
        except UnavailableError as error:
            tip = self.tip(ref)
            if tip == expected:
                raise PushError(f"{ref} was not updated: {error}") from None
            if tip != commit:  # Otherwise only the reply was lost.
                raise MovedError(f"{ref} changed during the run") from None

    @property
    def _disposable(self) -> bool:
        """Fetching shallowly would cut a person's history short; not to would fetch all of it for an older branch."""
        return self._repo.bare or os.environ.get("GITHUB_ACTIONS") == "true"

    @cached_property
    def _shallow(self) -> bool:
        return bool(self._git.rev_parse("--is-shallow-repository") == "true")

    def _origin_serves(self, connection: Connection) -> bool:
        """It may be a mirror or use ssh, but must not be another repository of that server, such as a fork."""
        if "origin" not in self._repo.remotes:
            return False
        server = re.escape(urlsplit(connection.server_url).netloc)
        named = re.search(rf"[/@]{server}[:/]([^/]+/[^/]+?)(\.git)?/?$", self._git.remote("get-url", "origin"))
        return not (server and named) or named[1].lower() == connection.repository.lower()

    def _commit_tree(self, tree: str, parents: Sequence[str], message: str, date: datetime) -> str:
        identity = {"NAME": Author().name, "EMAIL": Author().email, "DATE": f"{date.timestamp():.0f} +0000"}
        env = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in identity.items()}
        lineage = (word for parent in parents for word in ("-p", parent))
        return self._feed(message.encode(), "commit-tree", "--no-gpg-sign", *lineage, tree, env=env)

    def _edited(self, commit: str, edits: Sequence[Edit], base: str) -> str:
        """The id of the commit's tree after the edits. Files keep the modes that they have in `base`."""
        old = self.tree(base).read(edit.path for edit in edits)
        entries = b""
        for edit in edits:
            if edit.after is None:
                entry = f"0 {'0' * len(commit)}"
            else:
                blob = self._feed(edit.after, "hash-object", "-w", "--stdin", env={})
                entry = f"{old[edit.path].mode if edit.path in old else REGULAR:o} {blob}"
            entries += os.fsencode(f"{entry}\t{self.folder}{edit.path}\0")
        with tempfile.TemporaryDirectory() as scratch:
            env = {"GIT_INDEX_FILE": f"{scratch}/index"}
            self._git.read_tree(commit, env=env)
            self._feed(entries, "update-index", "-z", "--index-info", env=env)
            return str(self._git.write_tree(env=env))

    def _feed(self, content: bytes, command: str, *arguments: str, env: dict[str, str]) -> str:
        with tempfile.TemporaryFile() as stream:
            stream.write(content)
            stream.seek(0)
            return str(getattr(self._git, command)(*arguments, istream=stream, env=env))

    def _succeeds(self, command: str, *arguments: str) -> bool:
        status, _, _ = getattr(self._git, command)(*arguments, with_exceptions=False, with_extended_output=True)
        return bool(status == 0)

    def _transfer(self, command: str, *arguments: str) -> str:
        try:
            return str(getattr(self._git, command)(*arguments, env=_signed_in(self._connection)))
        except GitCommandError as error:
            raise UnavailableError(f"git {command} failed: {_complaint(error)}") from None


def _signed_in(connection: Connection) -> dict[str, str]:
    """An environment in which git sends the token to GitHub's address and to no other."""
    credentials = base64.b64encode(f"x-access-token:{connection.token()}".encode()).decode()
    section = f"http.{connection.server_url.rstrip('/')}/"
    settings = [
        (f"{section}.extraHeader", ""),  # Forgets the header that actions/checkout may have saved.
        (f"{section}.extraHeader", f"Authorization: Basic {credentials}"),
        (f"{section}.followRedirects", "false"),
        ("http.lowSpeedLimit", "1"),
        ("http.lowSpeedTime", "120"),
    ]
    inherited = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    env = {"GIT_TERMINAL_PROMPT": "0", "GIT_CONFIG_COUNT": str(inherited + len(settings))}
    for number, (key, value) in enumerate(settings, inherited):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return env


def _complaint(error: GitCommandError) -> str:
    """What git said. It leaves the credentials out of any URL."""
    return one_line(" ".join(error.stderr.strip().removeprefix("stderr: '").removesuffix("'").split()))
