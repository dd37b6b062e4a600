"""Turns a plan into commits, with git's plumbing."""

import os
import re
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from git import Git, GitCommandError
from msgspec import Struct

from patchbot.errors import UsageError
from patchbot.plan import Edit, Plan, Step
from patchbot.project import pending
from patchbot.recipes.protocol import Author
from patchbot.render.commits import starts_ci
from patchbot.render.markdown.text import inert, paragraphs
from patchbot.render.wording import one_line, printable
from patchbot.report import Report
from patchbot.series import Series
from patchbot.settings import CommitSettings
from patchbot.tree import GITLINK, REGULAR

TRAILERS = "Patchbot-Base: {base}\nPatchbot-Tree: {tree}\n"
SIGNOFF = "Signed-off-by: "


class Committer(Struct, frozen=True):
    author: Author
    signoff: bool = False
    signer: str | None = None
    """`key` for the user's own, or `forge`."""
    footer: str = ""
    """A paragraph of our own for each message."""
    squash: bool = False


def read_trailers(message: str) -> tuple[str, str] | None:
    """The base and the tree. `git merge --squash` indents the messages that it quotes."""
    found = re.search(r"Patchbot-Base: ([0-9a-f]+)\n *Patchbot-Tree: ([0-9a-f]+)$", message, re.MULTILINE)
    return (found[1], found[2]) if found else None


def named_author(settings: CommitSettings) -> Author | None:
    if settings.author is None:
        return None
    if not (parts := re.fullmatch(r"\s*([^<>\n]*[^<>\s])\s*<([^<>\s]+@[^<>\s]+)>\s*", settings.author)):
        raise UsageError(f"commits.author must have the form `Name <address>`, not `{one_line(settings.author)}`.")
    return Author(*parts.groups())


def signs_off(settings: CommitSettings, series: Collection[Series]) -> bool:
    return any(one.signoff for one in series) if settings.signoff is None else settings.signoff


class CommitWriter:
    """Touches no work tree, no index and no branch."""

    def __init__(self, root: Path, from_work_tree: bool = False) -> None:
        """With `from_work_tree`, content passes through git's filters, as it does in `git add`."""
        self._git = Git(root)
        self._git.update_environment(GIT_LITERAL_PATHSPECS="1")
        self._from_work_tree = from_work_tree
        try:
            self.folder: str = self._git.rev_parse("--show-prefix")
            """Where the root lies in the repository: empty, or ending in `/`."""
        except GitCommandError as error:
            raise UsageError(f"git cannot work in {root}: {complaint(error)}") from None

    def setting(self, *arguments: str) -> str:
        return str(self._git.config(*arguments, with_exceptions=False))

    def trees_and_messages(
        self, plan: Plan, parent: str, committer: Committer, own_branch: bool
    ) -> list[tuple[str, str]]:
        """On patchbot's own branch the last commit has trailers, by which it knows the branch. So a removal shows."""
        if committer.squash:
            plan = Plan((Step(paragraphs(*(step.message.strip() for step in plan.steps)), plan.edits),))
        tree, steps = parent, []
        for step in plan.steps:
            tree = self.edited(tree, step.edits)
            trailers = TRAILERS.format(base=parent, tree=tree) * (own_branch and step is plan.steps[-1])
            trailers += f"{SIGNOFF}{committer.author.name} <{committer.author.email}>\n" * committer.signoff
            message = starts_ci(inert(printable(step.message))).strip()
            steps.append((tree, paragraphs(message, committer.footer, trailers.strip()) + "\n"))
        return steps

    def write(self, steps: Sequence[tuple[str, str]], parent: str, committer: Committer) -> str:
        for tree, message in steps:
            parent = self.commit_tree(tree, [parent], message, committer)
        return parent

    def commit_tree(self, tree: str, parents: Sequence[str], message: str, committer: Committer) -> str:
        identity = {"NAME": committer.author.name, "EMAIL": committer.author.email}
        env = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in identity.items()}
        lineage = (word for parent in parents for word in ("-p", parent))
        signing = "--gpg-sign" if committer.signer == "key" else "--no-gpg-sign"
        try:
            return self._feed(message.encode(), "commit-tree", signing, *lineage, tree, env=env)
        except GitCommandError as error:
            raise UsageError(f"git could not make the commit: {complaint(error)}") from None

    def entries(self, tree: str, paths: Collection[str]) -> dict[str, tuple[int, str]]:
        """The mode and object of those paths that the commit or tree has."""
        names = [self.folder + path for path in paths]
        listing = self._git.ls_tree("--full-tree", "-z", tree, "--", *names, stdout_as_string=False) if names else b""
        records = (record.partition("\t") for record in os.fsdecode(listing).split("\0") if record)
        return {
            path.removeprefix(self.folder): (int(details.split()[0], 8), details.split()[2])
            for details, _, path in records
            if details.split()[1] != "tree"
        }

    def edited(self, tree: str, edits: Sequence[Edit]) -> str:
        """The id of the commit's or tree's files after the edits."""
        old = self.entries(tree, [edit.path for edit in edits])
        lines = b""
        for edit in sorted(edits, key=lambda edit: edit.after is not None):
            mode = edit.mode or old.get(edit.path, (REGULAR, ""))[0]
            if edit.after is None:
                mode, name = 0, "0" * len(tree)
            elif mode == GITLINK:
                name = edit.after.decode()
            else:
                filters = [f"--path={edit.path}"] * self._from_work_tree
                name = self._feed(edit.after, "hash-object", "-w", "--stdin", *filters, env={})
            lines += os.fsencode(f"{mode:o} {name}\t{self.folder}{edit.path}\0")
        with tempfile.TemporaryDirectory() as scratch:
            env = {"GIT_INDEX_FILE": f"{scratch}/index"}
            self._git.read_tree(tree, env=env)
            self._feed(lines, "update-index", "-z", "--index-info", env=env)
            return str(self._git.write_tree(env=env))

    def _feed(self, content: bytes, command: str, *arguments: str, env: dict[str, str]) -> str:
        with tempfile.TemporaryFile() as stream:
            stream.write(content)
            stream.seek(0)
            return str(getattr(self._git, command)(*arguments, istream=stream, env=env))


@contextmanager
def committing(
    root: Path, plan: Plan, settings: CommitSettings, reports: Sequence[Report], user: Author
) -> Iterator[None]:
    """Around writing the plan to disk: adds its commits to the current branch. Other work stays as it is."""
    if not plan.steps:
        yield
        return
    writer, git = CommitWriter(root, from_work_tree=True), Git(root)
    git.update_environment(GIT_LITERAL_PATHSPECS="1")
    paths = sorted({edit.path for step in plan.steps for edit in step.edits})
    try:
        parent = git.rev_parse("--verify", "HEAD")
        guarded = [path for path in paths if not _is_ours_to_commit(git, root, path)]
        status = ("--porcelain", "--untracked-files=all", "--ignore-submodules=dirty")
        if guarded and (changed := git.status(*status, "--", *guarded)):
            raise UsageError(f"{changed.splitlines()[0][3:]} has uncommitted changes. Commit or stash them first.")
        signer = "key" if writer.setting("--type=bool", "commit.gpgSign") == "true" else None
        signoff = signs_off(settings, [report.series for report in reports])
        committer = Committer(
            named_author(settings) or _gits_author(git) or user, signoff, signer, squash=settings.squash
        )
        commit = writer.write(writer.trees_and_messages(plan, parent, committer, False), parent, committer)
        yield
        git.update_ref("-m", "patchbot refresh", "HEAD", commit, parent)
        git.reset("--quiet", commit, "--", *paths)
    except GitCommandError as error:
        raise UsageError(f"git could not commit in {root}: {complaint(error)}") from None


def _is_ours_to_commit(git: Git, root: Path, path: str) -> bool:
    """A record that `resolve --with` wrote. One that an uncommitted refresh wrote belongs with the rest of that."""
    if not (path.startswith(f"{pending.FOLDER}/") and (root / path).is_file()):
        return False
    committed = git.cat_file("blob", f"HEAD:./{path}", with_exceptions=False, stdout_as_string=False)
    if committed and pending.differ_only_in_attempts(path, committed, (root / path).read_bytes()):
        return True
    changed = git.diff("HEAD", "--name-only", "-z", "--relative", "--ignore-submodules=dirty").split("\0")
    return all(name.startswith(f"{pending.FOLDER}/") for name in changed if name)


def _gits_author(git: Git) -> Author | None:
    """Whom `git commit` would name, unless it would have to guess."""
    identity = git(c="user.useConfigOnly=true").var("GIT_AUTHOR_IDENT", with_exceptions=False)
    return Author(*found.groups()) if (found := re.match(r"(.+) <(.+)>", identity)) else None


def complaint(error: GitCommandError) -> str:
    """What git said. It leaves the credentials out of any URL."""
    return one_line(" ".join(error.stderr.strip().removeprefix("stderr: '").removesuffix("'").split()))
