"""Git work in a clone, which never touches its work tree, its index or its branches."""

import base64
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path

from git import Git, GitCommandError, InvalidGitRepositoryError, NoSuchPathError, Repo
from msgspec import Struct

from patchbot.bot.commits import SIGNOFF, Committer, CommitWriter, complaint, read_trailers
from patchbot.bot.files import CommitFiles, ObjectReader
from patchbot.disk.overlay import Overlay
from patchbot.errors import UnavailableError, UsageError
from patchbot.forges.connection import Connection
from patchbot.forges.environment import split_remote
from patchbot.plan import Plan
from patchbot.recipes.protocol import Author
from patchbot.tree import Tree

QUIET = ("--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc")
DEPTHS = (1, 3, 30, 300, 3000)
"""How many commits a shallow clone gains at each try, in search of where two branches parted."""
FORK_PAUSES = (1, 2, 4, 8, 15, 30, 60)
"""In seconds, while a new fork is being filled."""


class MovedError(UnavailableError):
    """Someone changed a branch or a pull request after we looked at it."""


class PushError(UnavailableError):
    pass


class Head(Struct, frozen=True):
    """The last commit of a branch."""

    commit: str
    date: datetime
    base: str | None
    """The commit of the base branch on which it holds patchbot's work alone; None where it holds a person's too."""
    signed_off: bool = False
    signed: bool = False


def clone_repository(connection: Connection, into: Path) -> None:
    """Makes a bare, shallow clone."""
    url = connection.git_url(connection.repository)
    try:
        Git().clone("--bare", "--depth=1", "--", url, str(into), env=_signed_in(connection))
    except GitCommandError as error:
        raise UnavailableError(f"could not clone {connection.repository}: {complaint(error)}") from None


class Clone:
    """Base branches are on the repository itself. patchbot's own are there too, or on a fork."""

    def __init__(self, root: Path, connection: Connection) -> None:
        """`root` is a bare repository, or the folder of a work tree that holds patchbot.yaml."""
        try:
            self._repo = Repo(root, search_parent_directories=True)
        except (InvalidGitRepositoryError, NoSuchPathError):
            raise UsageError(f"{root} is not in a git repository; `run --dry-run` works without one") from None
        self.commits = CommitWriter(root)
        self.root, self.folder = root, self.commits.folder
        self._objects = ObjectReader(root)
        self._trees: dict[str, Tree] = {}
        self._connection = connection
        self._git = self._repo.git
        self._parent = self._source = "origin"

    def connect(self, repository: str, fork: str | None) -> None:
        self._parent = "origin" if self._origin_serves(repository) else self._connection.git_url(repository)
        self._source = self._connection.git_url(fork) if fork else self._parent
        for pause in FORK_PAUSES if fork else ():
            with suppress(UnavailableError):
                if self._transfer("ls-remote", "--heads", self._source):
                    break
            time.sleep(pause)

    def close(self) -> None:
        self._objects.close()
        self._repo.close()

    @cached_property
    def signs_by_default(self) -> bool:
        return self.commits.setting("--type=bool", "commit.gpgSign") == "true"

    @cached_property
    def has_key(self) -> bool:
        return bool(self.commits.setting("user.signingKey"))

    def tree(self, commit: str) -> Tree:
        """Fetches the commit if need be."""
        if commit not in self._trees:
            self.fetch(commit)
            self._trees[commit] = Overlay(CommitFiles(self._objects, commit), {})  # Asks git for each file once.
        return self._trees[commit]

    def tree_id(self, commit: str) -> str:
        return self._repo.commit(self.fetch(commit)).tree.hexsha

    def base_tip(self, branch: str) -> str | None:
        return self._tip(self._parent, f"refs/heads/{branch}")

    def tip(self, ref: str) -> str | None:
        """Of one of patchbot's own refs, as the remote has it now."""
        return self._tip(self._source, ref)

    def branches(self, prefix: str) -> dict[str, str]:
        """The tips of those of patchbot's own that start with it."""
        lines = self._transfer("ls-remote", "--heads", self._source, f"refs/heads/{prefix}*").splitlines()
        return {name.removeprefix("refs/heads/"): commit for commit, name in (line.split("\t") for line in lines)}

    def head(self, branch: str, base: str) -> Head | None:
        """One of patchbot's branches, beside the commit `base` of its base branch."""
        if (tip := self.tip(f"refs/heads/{branch}")) is None:
            return None
        last = self._repo.commit(self.fetch_own(tip))
        while last.parents and (len(last.parents) > 1 or not read_trailers(str(last.message))):
            parent = self._repo.commit(self.fetch_own(last.parents[0].hexsha))
            if len(last.parents) == 1 and last.tree != parent.tree:
                break
            last = parent  # Past a merge, or an empty commit that was to start CI.
        message = str(last.message)
        built_on = None
        if trailers := read_trailers(message):
            first_base, first_tree = trailers
            is_plain = last.hexsha == tip and self.tree_id(tip) == first_tree
            built_on = first_base if is_plain else self._built_on(tip, base, first_base, first_tree)
        return Head(tip, last.authored_datetime, built_on, SIGNOFF in message, bool(last.gpgsig))

    def _built_on(self, tip: str, base: str, first_base: str, first_tree: str) -> str | None:
        """After a merge of the base or a rebase, it is ours if it holds the first tree and the base's news, no more."""
        if (fork_point := self.fork_point(base, tip)) is None:
            return None
        try:
            self.fetch(first_base)
        except UnavailableError:  # The base branch was rewritten since.
            return None
        # Taking the news out also recreates the first tree, which the remote may no longer have. Putting it back
        # shows a person who undid some of it, as by deleting a patch that the base had gained.
        is_ours = self._merged_tree(fork_point, tip, first_base) == first_tree and self._merged_tree(
            first_base, fork_point, first_tree
        ) == self.tree_id(tip)
        return fork_point if is_ours else None

    def fetch(self, commit: str, remote: str | None = None) -> str:
        if commit not in self._trees and not self._succeeds("cat-file", "-e", f"{commit}^{{commit}}"):
            depth = ["--depth=1"] if self._disposable and self._shallow else []
            self._transfer("fetch", *QUIET, *depth, remote or self._parent, commit)
        return commit

    def fetch_own(self, commit: str) -> str:
        """From where patchbot's branches are."""
        return self.fetch(commit, self._source)

    def deepen(self, options: Sequence[str], commits: Sequence[str]) -> None:
        """The repository also serves the commits of a fork's pull request, but not of a branch without one."""
        try:
            self._transfer("fetch", *options, self._parent, *commits)
        except UnavailableError:
            if self._source == self._parent:
                raise
            self._transfer("fetch", *options, self._source, *commits)

    def fork_point(self, base: str, head: str) -> str | None:
        """The last commit that they share; None if there is none within reach."""
        for depth in (*DEPTHS, None):
            if found := self._git.merge_base(self.fetch(base), self.fetch(head), with_exceptions=False):
                return str(found)
            if depth is None or not self._shallow:
                break
            self.deepen([*QUIET, f"--deepen={depth}"], [base, head])
        return None

    def changed_paths(self, old: str, new: str) -> set[str]:
        """Relative to the root."""
        listing = self._git.diff_tree("-r", "-z", "--name-only", "--no-renames", old, new, stdout_as_string=False)
        paths = os.fsdecode(listing).split("\0")
        return {path.removeprefix(self.folder) for path in paths if path and path.startswith(self.folder)}

    def diff(self, old: str, new: str) -> bytes:
        options = "-r", "--patch", "--binary", "--find-renames"
        return bytes(self._git.diff_tree(*options, old, new, stdout_as_string=False, strip_newline_in_stdout=False))

    def merged(self, fork_point: str, base: str, head: str) -> str | None:
        """The commit that merging `head` into `base` would give. None where they conflict, or git is before 2.38."""
        tree = self._merged_tree(*map(self.fetch, (fork_point, base, head)))
        return tree and self.commits.commit_tree(tree, [base, head], "Merge", Committer(Author()))

    def _merged_tree(self, common: str, *sides: str) -> str | None:
        """Each is a commit or a tree."""

        def copy(name: str, *parents: str) -> str:
            return self.commits.commit_tree(f"{name}^{{tree}}", parents, "", Committer(Author()))

        root = copy(common)  # A history of three commits, as this git may lack --merge-base.
        try:
            return str(self._git.merge_tree("--write-tree", *(copy(side, root) for side in sides)))
        except GitCommandError:
            return None

    def holds(self, head: Head, plan: Plan, base: str) -> bool:
        """Whether merging the branch into `base` would do just what the plan says."""
        if head.base is None:
            return False
        paths = [edit.path for edit in plan.edits]
        return (
            self.commits.entries(self.fetch(head.base), paths) == self.commits.entries(base, paths)
            and (self._shallow or self._succeeds("merge-base", "--is-ancestor", head.base, base))
            and self.commits.edited(head.base, plan.edits) == self.tree_id(head.commit)
        )

    def push(self, branch: str, commit: str | None, expected: str | None) -> None:
        self.move(f"refs/heads/{branch}", commit, expected)

    def move(self, ref: str, commit: str | None, expected: str | None) -> None:
        """Moves the remote's ref only if it is still at `expected`. None stands for no such ref."""
        alone = ["--no-verify", "--no-follow-tags", "--no-recurse-submodules"]
        lease = f"--force-with-lease={ref}:{expected or ''}"
        try:
            self._transfer("push", *alone, lease, self._source, f"{commit or ''}:{ref}")
        except UnavailableError as error:
            if "shallow update" in str(error) and commit and self._shallow:  # The fork lags behind the base branch.
                self._transfer("fetch", *QUIET, "--unshallow", self._parent)
                if not self._shallow:
                    return self.move(ref, commit, expected)
            tip = self.tip(ref)
            if tip == expected:
                self._refuse_a_branch_in_the_way(ref)
                raise PushError(f"{ref} was not updated: {error}") from None
            if tip != commit:  # Otherwise only the reply was lost.
                raise MovedError(f"{ref} changed during the run") from None
        return None

    @contextmanager
    def uploaded(self, commit: str) -> Iterator[str]:
        """Gives the forge the commit's files, under a ref that no rule for branches covers."""
        ref = f"refs/patchbot/signing/{commit}"
        self.move(ref, commit, None)
        try:
            yield ref
        finally:
            with suppress(UnavailableError):
                self.move(ref, None, self.tip(ref))

    def _refuse_a_branch_in_the_way(self, ref: str) -> None:
        folder = ref.rpartition("/")[0]
        if folder.startswith("refs/heads/") and self.tip(folder):
            name = folder.removeprefix("refs/heads/")
            raise UsageError(f"There is a branch named {name}, so git allows none that starts with {name}/. Rename it.")

    def _tip(self, remote: str, ref: str) -> str | None:
        only = ["--heads"] if ref.startswith("refs/heads/") else []  # Or the forge lists every pull request's, too.
        lines = (line.split("\t") for line in self._transfer("ls-remote", *only, remote, ref).splitlines())
        return next((commit for commit, name in lines if name == ref), None)

    @property
    def _disposable(self) -> bool:
        """Fetching shallowly would cut a person's history short; not to would fetch all of it for an older branch."""
        return self._repo.bare or "true" in (os.environ.get("CI"), os.environ.get("GITHUB_ACTIONS"))

    @property
    def _shallow(self) -> bool:
        return Path(self._repo.common_dir, "shallow").exists()

    def _origin_serves(self, repository: str) -> bool:
        """It may be a mirror or use ssh, but must not be another repository of that server, such as a fork."""
        if "origin" not in self._repo.remotes:
            return False
        url = self._git.remote("get-url", "origin")
        origin, wanted = split_remote(url), split_remote(self._connection.git_url(repository))
        if not (origin and wanted) or origin[0].partition("://")[2] != wanted[0].partition("://")[2]:
            return True
        has_login = re.match(r"https?://[^/]*@", url)  # Such as GitLab's job token, which may not push.
        return origin[1].lower() == wanted[1].lower() and not has_login

    def _succeeds(self, command: str, *arguments: str) -> bool:
        status, _, _ = getattr(self._git, command)(*arguments, with_exceptions=False, with_extended_output=True)
        return bool(status == 0)

    def _transfer(self, command: str, *arguments: str) -> str:
        try:
            return str(getattr(self._git, command)(*arguments, env=_signed_in(self._connection)))
        except GitCommandError as error:
            raise UnavailableError(f"git {command} failed: {complaint(error)}") from None


def _signed_in(connection: Connection) -> dict[str, str]:
    """An environment in which git sends the token to the forge's address and to no other."""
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
