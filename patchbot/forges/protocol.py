"""What the bot needs of a forge, in terms that fit them all. GitLab's merge request is a `Pull` here."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Literal, Protocol

from msgspec import Struct

from patchbot.errors import UnavailableError

STATUS_NAME, CHECK_NAME = "patchbot", "patchbot check"

CheckState = Literal["success", "failure", "pending", "skipped"]


class ForgeError(UnavailableError):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        """HTTP's; None where no usable reply came."""


class RefusedError(ForgeError):
    """The request arrived, and this token may not do that or this server cannot. Trying again will not help."""


class BehindError(RefusedError):
    """The branch must take in its base before it may merge."""


class LockedOutError(ForgeError):
    """The token is dead or its rate limit spent, so every further request would fail too."""


@contextmanager
def unless_refused() -> Iterator[None]:
    """For a request that the bot can do without. A passing fault is still an error."""
    try:
        yield
    except RefusedError:
        return


class Capabilities(Struct, frozen=True):
    shows_auto_merge: bool = True
    """False where `Pull.auto_merge` is None even though someone has turned it on."""
    signs_commits: bool = False


class RepositoryInfo(Struct, frozen=True):
    name: str
    """Its present one, should it have been renamed."""
    default_branch: str


class Account(Struct, frozen=True):
    login: str
    name: str
    email: str | None = None
    """The address by which the forge knows the account's commits."""


class BranchRules(Struct, frozen=True):
    """As far as the forge tells someone who is no administrator."""

    required_checks: frozenset[str] = frozenset()
    auto_merge: bool = False
    """Whether the forge can be trusted to wait for those checks, and then to merge."""
    up_to_date: bool = False
    signed: bool = False


class Post(Struct, frozen=True, kw_only=True):
    author: str
    by_bot: bool = False
    body: str


class Comment(Post, frozen=True, kw_only=True):
    id: int


class Issue(Post, frozen=True, kw_only=True):
    number: int
    state: Literal["open", "closed", "merged"]


class Pull(Issue, frozen=True, kw_only=True):
    title: str
    """Without `draft_prefix`."""
    url: str
    reference: str
    """What links to it from an issue, such as `#12`."""
    source: str | None
    """The repository that holds its branch; None where that is gone, or is a fork of which the name is not known."""
    branch: str
    head: str | None
    base: str
    draft: bool = False
    draft_prefix: str = ""
    """The start of its title, where that is what makes it a draft."""
    behind: bool = False
    """Whether the rules keep it from merging until it has taken in its base."""
    auto_merge: str | None = None
    """Who turned it on."""
    labels: tuple[str, ...] = ()
    reviewers: tuple[str, ...] = ()
    node: str = ""
    """The forge's other name for it, if it has one."""


class CommitStatus(Struct, frozen=True):
    state: CheckState
    description: str = ""
    name: str = STATUS_NAME


class Annotation(Struct, frozen=True):
    path: str
    line: int
    level: Literal["notice", "warning", "failure"]
    title: str
    message: str


class CheckResult(Struct, frozen=True):
    conclusion: Literal["success", "neutral", "failure"]
    title: str
    summary: str
    annotations: tuple[Annotation, ...] = ()

    @property
    def as_status(self) -> CommitStatus:
        return CommitStatus("failure" if self.conclusion == "failure" else "success", self.title[:140], CHECK_NAME)


class Forge(Protocol):
    """One repository. Each call is safe to repeat, and raises only `ForgeError`s."""

    @property
    def capabilities(self) -> Capabilities: ...

    @property
    def repository(self) -> RepositoryInfo: ...

    @property
    def account(self) -> Account | None:
        """The token's, if the forge tells."""

    def close(self) -> None: ...

    def may_write(self, login: str) -> bool | None:
        """None where this token may not ask."""

    def rules(self, branch: str) -> BranchRules: ...

    def fork(self, create: bool) -> str | None:
        """The name of the token's own fork. A new one may take a moment to fill."""

    def pull(self, number: int) -> Pull: ...

    def open_pulls(self) -> list[Pull]:
        """Everyone's."""

    def closed_pulls(self, source: str, branch: str) -> list[Pull]:
        """At least the token's own, merged or not."""

    def create_pull(self, source: str, branch: str, base: str, title: str, body: str, draft: bool) -> Pull: ...

    def edit_pull(self, pull: Pull, title: str, body: str) -> None:
        """A draft stays one."""

    def close_pull(self, pull: Pull, body: str) -> None: ...

    def set_draft(self, pull: Pull, draft: bool) -> Pull: ...

    def last_editor(self, pull: Pull) -> str | None:
        """Of its body, if the forge tells."""

    def add_labels(self, pull: Pull, labels: Sequence[str]) -> None: ...

    def request_reviews(self, pull: Pull, reviewers: Sequence[str]) -> None:
        """A team is named `organisation/team`."""

    def merge(self, pull: Pull, head: str) -> None:
        """Now, by the allowed method that best keeps the commits apart, and only if the branch is still at `head`."""

    def enable_auto_merge(self, pull: Pull, head: str) -> None:
        """Only where `BranchRules.auto_merge` is set."""

    def disable_auto_merge(self, pull: Pull) -> None: ...

    def comments(self, pull: Pull) -> list[Comment]:
        """Oldest first, with rising ids."""

    def add_comment(self, pull: Pull, body: str) -> None: ...

    def edit_comment(self, pull: Pull, comment: Comment, body: str) -> None: ...

    def issues(self, state: Literal["open", "closed"]) -> Iterator[Issue]:
        """At least the token's own."""

    def create_issue(self, title: str, body: str) -> None: ...

    def edit_issue(self, issue: Issue, body: str, close: bool = False) -> None: ...

    def statuses(self, commit: str) -> Mapping[str, CommitStatus]:
        """The newest of each name."""

    def checks(self, commit: str) -> Mapping[str, CheckState]:
        """All that reports on the commit, statuses included."""

    def set_status(self, commit: str, status: CommitStatus) -> None: ...

    def post_check(self, commit: str, check: CheckResult) -> None: ...

    def sign(self, ref: str, parent: str, commits: Sequence[tuple[str, str]]) -> str:
        """Makes a signed commit of each tree and message, and moves `ref` to the last. Needs `signs_commits`."""


def plain_text(body: str | None) -> str:
    """A browser saves text with CRLF."""
    return (body or "").replace("\r\n", "\n")
