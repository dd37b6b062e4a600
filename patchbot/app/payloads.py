"""The few fields of GitHub's webhook payloads that the App reads."""

from typing import Annotated

from msgspec import Meta, Struct

Id = Annotated[int, Meta(ge=0, le=2**63 - 1)]  # What the database holds.


class UserPayload(Struct, frozen=True):
    login: str = ""
    type: str = "User"


class InstallationPayload(Struct, frozen=True):
    id: Id


class RepositoryPayload(Struct, frozen=True):
    id: Id
    full_name: str
    default_branch: str = ""
    private: bool = True
    archived: bool = False


class CommitPayload(Struct, frozen=True):
    added: tuple[str, ...] = ()
    modified: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()


class BranchPayload(Struct, frozen=True):
    ref: str = ""


class PullRequestPayload(Struct, frozen=True):
    number: int
    head: BranchPayload = BranchPayload()
    body: str | None = None


class CommentPayload(Struct, frozen=True):
    body: str


class IssuePayload(Struct, frozen=True):
    number: int = 0
    pull_request: dict[str, object] | None = None


class CheckRunPayload(Struct, frozen=True):
    head_sha: str = ""
    pull_requests: tuple[PullRequestPayload, ...] = ()


class Payload(Struct, frozen=True):
    """Any event. A field that the event lacks keeps its default."""

    action: str = ""
    sender: UserPayload | None = None
    installation: InstallationPayload | None = None
    repository: RepositoryPayload | None = None
    repositories: tuple[RepositoryPayload, ...] = ()
    repositories_added: tuple[RepositoryPayload, ...] = ()
    repositories_removed: tuple[RepositoryPayload, ...] = ()
    ref: str = ""
    created: bool = False
    deleted: bool = False
    forced: bool = False
    commits: tuple[CommitPayload, ...] = ()
    pull_request: PullRequestPayload | None = None
    changes: dict[str, object] = {}
    issue: IssuePayload | None = None
    comment: CommentPayload | None = None
    check_run: CheckRunPayload | None = None
    check_suite: CheckRunPayload | None = None
