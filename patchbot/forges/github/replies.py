"""The parts of GitHub's replies that patchbot reads, with GitHub's own names for the fields."""

from typing import Any

from msgspec import Struct, field

from patchbot.forges.protocol import plain_text


class AnswerReply(Struct):
    data: Any = None
    errors: list[Any] = []


class UserReply(Struct):
    login: str = "ghost"
    id: int = 0
    name: str | None = None


class PermissionReply(Struct):
    permission: str


class RepositoryReply(Struct):
    full_name: str = ""
    default_branch: str = "main"
    allow_merge_commit: bool = True
    allow_rebase_merge: bool = True
    allow_squash_merge: bool = True
    allow_auto_merge: bool = True
    parent: "RepositoryReply | None" = None


class RequiredChecksReply(Struct):
    enforcement_level: str = ""
    contexts: list[str] = []


class ProtectionReply(Struct):
    required_status_checks: RequiredChecksReply | None = None


class BranchReply(Struct):
    protection: ProtectionReply | None = None


class StatusReply(Struct):
    context: str = ""
    state: str = ""
    description: str | None = None


class ParametersReply(Struct):
    required_status_checks: list[StatusReply] = []
    strict_required_status_checks_policy: bool = False
    allowed_merge_methods: tuple[str, ...] = ("merge", "rebase", "squash")


class RuleReply(Struct):
    type: str
    parameters: ParametersReply = field(default_factory=ParametersReply)


class PostReply(Struct, kw_only=True):
    id: int = 0
    body: str | None = None
    user: UserReply | None = None

    @property
    def fields(self) -> dict[str, Any]:
        author = (self.user or UserReply()).login
        return {"author": author, "by_bot": author.endswith("[bot]"), "body": plain_text(self.body)}


class IssueReply(PostReply, kw_only=True):
    number: int
    pull_request: Any = None


class RefReply(Struct):
    ref: str
    sha: str | None = None
    repo: RepositoryReply | None = None


class LabelReply(Struct):
    name: str = ""


class AutoMergeReply(Struct):
    enabled_by: UserReply | None = None


class PullReply(IssueReply, kw_only=True):
    head: RefReply
    base: RefReply
    title: str = ""
    state: str = "open"
    html_url: str = ""
    node_id: str = ""
    draft: bool = False
    merged_at: str | None = None
    mergeable_state: str = ""
    auto_merge: AutoMergeReply | None = None
    labels: list[LabelReply] = []
    requested_reviewers: list[UserReply] | None = None


class OutputReply(Struct):
    annotations_count: int = 0


class CheckRunReply(Struct):
    id: int
    name: str = ""
    status: str = ""
    conclusion: str | None = None
    external_id: str | None = None
    output: OutputReply = field(default_factory=OutputReply)


class CheckRunsReply(Struct):
    check_runs: list[CheckRunReply]


class CommitReply(Struct):
    sha: str


class FileReply(Struct):
    content: str
