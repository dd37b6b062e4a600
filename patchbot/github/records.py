"""The parts of GitHub's replies that patchbot reads, under GitHub's own names."""

from typing import Literal

from msgspec import Struct

STATUS_CONTEXT = "patchbot"


class User(Struct, frozen=True):
    login: str = "ghost"


class Repository(Struct, frozen=True):
    full_name: str = ""
    default_branch: str = "main"
    allow_merge_commit: bool = True
    allow_rebase_merge: bool = True

    @property
    def merge_method(self) -> str:
        """The allowed method that best keeps the separate commits."""
        return "merge" if self.allow_merge_commit else "rebase" if self.allow_rebase_merge else "squash"


class Ref(Struct, frozen=True):
    ref: str
    sha: str | None = None
    repo: Repository | None = None


class Label(Struct, frozen=True):
    name: str = ""


class AutoMerge(Struct, frozen=True):
    enabled_by: User | None = None


class Post(Struct, frozen=True, kw_only=True):
    body: str | None = None
    user: User | None = None

    @property
    def text(self) -> str:
        """A browser saves text with CRLF."""
        return (self.body or "").replace("\r\n", "\n")

    @property
    def author(self) -> str:
        return (self.user or User()).login


class Comment(Post, frozen=True, kw_only=True):
    id: int


class Issue(Post, frozen=True, kw_only=True):
    number: int
    title: str = ""
    state: str = "open"
    html_url: str = ""


class Pull(Issue, frozen=True, kw_only=True):
    head: Ref
    base: Ref
    node_id: str = ""
    draft: bool = False
    merged_at: str | None = None
    auto_merge: AutoMerge | None = None
    labels: tuple[Label, ...] = ()
    requested_reviewers: tuple[User, ...] | None = None


class CommitStatus(Struct, frozen=True):
    state: str
    description: str | None = None
    context: str = STATUS_CONTEXT


class Annotation(Struct, frozen=True):
    path: str
    start_line: int
    end_line: int
    annotation_level: str
    title: str
    message: str


class Check(Struct, frozen=True):
    conclusion: Literal["success", "neutral", "failure"]
    title: str
    summary: str
    annotations: tuple[Annotation, ...] = ()
