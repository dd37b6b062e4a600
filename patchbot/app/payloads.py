"""The few fields of GitHub's webhook payloads that the App reads."""

from typing import Annotated

from msgspec import Meta, Struct

Id = Annotated[int, Meta(ge=0, le=2**63 - 1)]  # What the database holds.


class User(Struct, frozen=True):
    login: str = ""
    type: str = "User"


class Installation(Struct, frozen=True):
    id: Id


class Repository(Struct, frozen=True):
    id: Id
    full_name: str
    default_branch: str = ""
    private: bool = True
    archived: bool = False


class Commit(Struct, frozen=True):
    added: tuple[str, ...] = ()
    modified: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()


class Branch(Struct, frozen=True):
    ref: str = ""


class PullRequest(Struct, frozen=True):
    number: int
    head: Branch = Branch()
    body: str | None = None


class Comment(Struct, frozen=True):
    body: str


class Issue(Struct, frozen=True):
    number: int
    pull_request: dict[str, object] | None = None


class CheckRun(Struct, frozen=True):
    head_sha: str = ""
    pull_requests: tuple[PullRequest, ...] = ()


class Payload(Struct, frozen=True):
    """Any event. A field that the event lacks keeps its default."""

    action: str = ""
    sender: User | None = None
    installation: Installation | None = None
    repository: Repository | None = None
    repositories: tuple[Repository, ...] = ()
    repositories_added: tuple[Repository, ...] = ()
    repositories_removed: tuple[Repository, ...] = ()
    ref: str = ""
    created: bool = False
    deleted: bool = False
    forced: bool = False
    commits: tuple[Commit, ...] = ()
    pull_request: PullRequest | None = None
    changes: dict[str, object] = {}
    issue: Issue | None = None
    comment: Comment | None = None
    check_run: CheckRun | None = None
    check_suite: CheckRun | None = None
