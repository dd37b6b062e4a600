"""The forge and the clone of one repository, open for one job."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from msgspec import Struct

from patchbot.bot.clone import Clone
from patchbot.bot.commits import Committer, named_author, signs_off
from patchbot.bot.job import Job
from patchbot.errors import UnavailableError
from patchbot.forges import open_forge
from patchbot.forges.protocol import Forge, LockedOutError, Post, Pull
from patchbot.plan import Plan
from patchbot.recipes.protocol import Author
from patchbot.series import Series
from patchbot.settings import CommitSettings


class Workspace(Struct, frozen=True):
    job: Job
    forge: Forge
    clone: Clone
    source: str
    """The repository that holds patchbot's branches: the forge's own, or the token's fork of it."""
    warnings: list[str]

    @property
    def login(self) -> str | None:
        return self.forge.account.login if self.forge.account else None

    def wrote(self, post: Post) -> bool:
        """A dry run shows what the bot would do, with a token that may be someone else's."""
        return self.job.dry_run or (post.author == self.login if self.login else post.by_bot)

    def obeys(self, login: str) -> bool:
        """Whoever runs patchbot from a fork has a say in their own pull requests."""
        return (self.job.fork and login == self.login) or bool(self.forge.may_write(login))

    def author(self, settings: CommitSettings) -> Author:
        account = self.forge.account
        return named_author(settings) or (
            Author(account.name, account.email) if account and account.email else Author()
        )

    def committer(self, settings: CommitSettings, series: list[Series], base: str) -> Committer:
        """Signs as git is told to. Where the base branch requires it, with any key there is, or through the forge."""
        signer = "key" if self.clone.signs_by_default else None
        if signer is None and self.forge.rules(base).signed:
            signer = "key" if self.clone.has_key else "forge" if self.forge.capabilities.signs_commits else None
            if signer is None and (warning := UNSIGNED.format(base)) not in self.warnings:
                self.warnings.append(warning)
        # The forge signs only as the token's account, and a sign-off must match the author.
        author = self.author(CommitSettings() if signer == "forge" else settings)
        return Committer(author, signs_off(settings, series), signer, squash=settings.squash)

    def commit(self, plan: Plan, parent: str, committer: Committer, own_branch: bool = True) -> str:
        """Makes a commit of each step, and returns the last."""
        steps = self.clone.commits.trees_and_messages(plan, parent, committer, own_branch)
        commit = self.clone.commits.write(steps, parent, committer)
        if committer.signer != "forge":
            return commit
        with self.clone.uploaded(commit) as ref:
            return self.clone.fetch(self.forge.sign(ref, parent, steps))

    def say_once(self, pull: Pull, topic: str, text: str) -> None:
        """Comments, unless we have done so on this topic before."""
        tag = f"<!-- patchbot:said {topic} -->"
        if not any(self.wrote(one) and one.body.startswith(tag) for one in self.forge.comments(pull)):
            self.forge.add_comment(pull, f"{tag}\n{text}")

    @contextmanager
    def trying_to(self, what: str) -> Iterator[None]:
        """For what may fail without costing a pull request."""
        try:
            yield
        except LockedOutError:
            raise
        except UnavailableError as error:
            self.warnings.append(f"could not {what}: {error}")


UNSIGNED = "{} requires signed commits, and patchbot has no way to sign. Set git's user.signingKey."


@contextmanager
def open_workspace(job: Job) -> Iterator[Workspace]:
    with closing(Clone(job.clone, job.connection)) as clone, closing(open_forge(job.connection)) as forge:
        name = forge.repository.name
        fork = forge.fork(create=not job.dry_run) if job.fork else None
        clone.connect(name, fork)
        yield Workspace(job, forge, clone, fork or name, [])
