"""GitLab.

Asked too early, its auto-merge refuses or merges without waiting, so patchbot never turns it on. It merges by itself.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, TypeVar
from urllib.parse import quote

from msgspec import Struct

from patchbot.forges.connection import Connection
from patchbot.forges.protocol import (
    Account,
    BehindError,
    BranchRules,
    Capabilities,
    CheckState,
    Comment,
    CommitStatus,
    ForgeError,
    Issue,
    Pull,
    RefusedError,
    RepositoryInfo,
    plain_text,
    unless_refused,
)
from patchbot.forges.rest import RestForge
from patchbot.forges.transport import Transport

DRAFT = "Draft: "
ANY_DRAFT = re.compile(r"(?:Draft:|\[Draft\]|\(Draft\))\s*", re.IGNORECASE)
STATES: dict[str, CheckState] = {
    "success": "success",
    "failed": "failure",
    "canceled": "failure",
    "skipped": "skipped",
    "manual": "skipped",
}
DEVELOPER = 30

T = TypeVar("T")


class _Member(Struct):
    username: str = "ghost"
    id: int = 0
    name: str = ""
    commit_email: str | None = None
    access_level: int = 0


class _Project(Struct):
    id: int
    path_with_namespace: str
    default_branch: str | None = None
    merge_method: str = "merge"


class _Note(Struct):
    id: int
    body: str | None = None
    author: _Member | None = None
    system: bool = False


class _Issue(Struct, kw_only=True):
    iid: int
    description: str | None = None
    author: _Member | None = None

    @property
    def fields(self) -> dict[str, Any]:
        return {"number": self.iid, "author": (self.author or _Member()).username, "body": plain_text(self.description)}


class _MergeRequest(_Issue, kw_only=True):
    title: str
    state: str
    source_branch: str
    target_branch: str
    source_project_id: int | None = None
    sha: str | None = None
    web_url: str = ""
    detailed_merge_status: str | None = None
    merge_when_pipeline_succeeds: bool = False
    merge_user: _Member | None = None
    labels: list[str] = []
    reviewers: list[_Member] | None = None


class _JobStatus(Struct):
    id: int
    name: str
    status: str
    description: str | None = None
    allow_failure: bool = False


class GitLab(RestForge):
    _draft_prefix, _body_field = DRAFT, "description"
    capabilities = Capabilities()

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._api = Transport(connection, "GitLab", "check PATCHBOT_FORGE and the server's address")
        self._fork: _Project | None = None

    @property
    def repository(self) -> RepositoryInfo:
        return RepositoryInfo(self._project.path_with_namespace, self._project.default_branch or "main")

    @cached_property
    def account(self) -> Account:
        user = self._api.get(_Member, "/user")
        return Account(user.username, user.name or user.username, user.commit_email)

    def may_write(self, login: str) -> bool | None:
        with unless_refused():
            members = self._items(list[_Member], "members/all", query=login)
            return any(member.username == login and member.access_level >= DEVELOPER for member in members)
        return None

    def rules(self, branch: str) -> BranchRules:
        """GitLab requires a pipeline, not named checks, and enforces that when patchbot asks it to merge."""
        return BranchRules(up_to_date=self._project.merge_method != "merge")

    def fork(self, create: bool) -> str | None:
        def look() -> _Project | None:
            forks = self._items(list[_Project], "forks", owned="true")
            return next((one for one in forks if one.path_with_namespace.startswith(f"{self.account.login}/")), None)

        self._fork = look()
        if self._fork is None and create:
            self._fork = self._api.call(_Project, "POST", f"{self._root}/fork", {}, look=look)
        return self._fork.path_with_namespace if self._fork else None

    def pull(self, number: int) -> Pull:
        return self._pull(self._api.get(_MergeRequest, f"{self._root}/merge_requests/{number}"))

    def open_pulls(self) -> list[Pull]:
        return list(map(self._pull, self._items(list[_MergeRequest], "merge_requests", state="opened")))

    def closed_pulls(self, source: str, branch: str) -> list[Pull]:
        return [pull for pull in map(self._pull, self._from(source, branch, "all")) if pull.state != "open"]

    def create_pull(self, source: str, branch: str, base: str, title: str, body: str, draft: bool) -> Pull:
        def look() -> _MergeRequest | None:
            return next(self._from(source, branch, "opened"), None)

        fields: dict[str, object] = {"source_branch": branch, "target_branch": base}
        fields |= {"title": DRAFT * draft + title, "description": body}
        project = self._project
        if self._fork and source == self._fork.path_with_namespace:
            project = self._fork
            fields |= {"target_project_id": self._project.id, "allow_collaboration": True}
        return self._pull(
            self._api.call(_MergeRequest, "POST", f"/projects/{project.id}/merge_requests", fields, look=look)
        )

    def close_pull(self, pull: Pull, body: str) -> None:
        self._edit(pull, state_event="close", description=body)

    def add_labels(self, pull: Pull, labels: Sequence[str]) -> None:
        self._edit(pull, add_labels=",".join(labels))

    def request_reviews(self, pull: Pull, reviewers: Sequence[str]) -> None:
        """The list replaces the present one."""
        names = dict.fromkeys((*pull.reviewers, *reviewers))
        found = {name: self._api.get(list[_Member], "/users", username=name) for name in names}
        self._edit(pull, reviewer_ids=[user.id for users in found.values() for user in users])
        if missing := [name for name in names if not found[name]]:
            raise RefusedError(f"there is no user named {', '.join(missing)}")

    def merge(self, pull: Pull, head: str) -> None:
        path = f"{self._root}/merge_requests/{pull.number}/merge"
        try:
            self._api.send("PUT", path, {"sha": head}, done=lambda: self.pull(pull.number).state == "merged")
        except ForgeError as error:
            if error.status not in (401, 405, 406, 409, 422):
                raise
            # 401 is also how GitLab says that this user may not merge. A dead token fails on the next line.
            kind = BehindError if self.pull(pull.number).behind else RefusedError
            raise kind("the token may not merge into this branch" if error.status == 401 else str(error)) from None

    def enable_auto_merge(self, pull: Pull, head: str) -> None:
        raise RefusedError("GitLab's auto-merge does not wait for a pipeline that is yet to start")

    def disable_auto_merge(self, pull: Pull) -> None:
        self._api.send("POST", f"{self._root}/merge_requests/{pull.number}/cancel_merge_when_pipeline_succeeds")

    def comments(self, pull: Pull) -> list[Comment]:
        notes = self._items(list[_Note], f"merge_requests/{pull.number}/notes", sort="asc", order_by="created_at")
        return [
            Comment(id=note.id, author=(note.author or _Member()).username, body=plain_text(note.body))
            for note in notes
            if not note.system
        ]

    def edit_comment(self, pull: Pull, comment: Comment, body: str) -> None:
        self._api.send("PUT", f"{self._comments_path(pull)}/{comment.id}", {"body": body})

    def issues(self, state: Literal["open", "closed"]) -> Iterator[Issue]:
        query = {"state": "opened" if state == "open" else state, "author_username": self.account.login}
        return (Issue(state=state, **one.fields) for one in self._items(list[_Issue], "issues", **query))

    def edit_issue(self, issue: Issue, body: str, close: bool = False) -> None:
        fields = {"description": body} | ({"state_event": "close"} if close else {})
        self._api.send("PUT", f"{self._root}/issues/{issue.number}", fields)

    def statuses(self, commit: str) -> Mapping[str, CommitStatus]:
        """A pipeline's jobs are among them."""
        listed = sorted(self._items(list[_JobStatus], f"repository/commits/{commit}/statuses"), key=lambda one: one.id)
        return {one.name: CommitStatus(_state(one), one.description or "", one.name) for one in listed}

    def set_status(self, commit: str, status: CommitStatus) -> None:
        state = "failed" if status.state == "failure" else status.state
        fields = {"state": state, "description": status.description, "name": status.name}
        self._api.send("POST", f"{self._root}/statuses/{commit}", fields)

    def sign(self, ref: str, parent: str, commits: Sequence[tuple[str, str]]) -> str:
        raise RefusedError("GitLab signs no commits for patchbot")

    @cached_property
    def _project(self) -> _Project:
        return self._api.get(_Project, f"/projects/{quote(self._connection.repository, safe='')}")

    @property
    def _root(self) -> str:
        return f"/projects/{self._project.id}"

    def _items(self, kind: type[list[T]], path: str, **query: str) -> Iterator[T]:
        return self._api.items(kind, f"{self._root}/{path}", per_page="100", **query)

    def _from(self, source: str, branch: str, state: str) -> Iterator[_MergeRequest]:
        listed = self._items(list[_MergeRequest], "merge_requests", state=state, source_branch=branch)
        return (one for one in listed if self._pull(one).source == source)

    def _comments_path(self, pull: Pull) -> str:
        return f"{self._root}/merge_requests/{pull.number}/notes"

    def _edit(self, pull: Pull, **fields: object) -> None:
        self._api.send("PUT", f"{self._root}/merge_requests/{pull.number}", fields)

    def _pull(self, reply: _MergeRequest) -> Pull:
        prefix = match[0] if (match := ANY_DRAFT.match(reply.title)) else ""
        names = {project.id: project.path_with_namespace for project in (self._project, self._fork) if project}
        return Pull(
            **reply.fields,
            state="open" if reply.state == "opened" else "closed" if reply.state == "closed" else "merged",
            title=reply.title.removeprefix(prefix),
            url=reply.web_url,
            reference=f"!{reply.iid}",
            source=names.get(reply.source_project_id or 0),
            branch=reply.source_branch,
            head=reply.sha,
            base=reply.target_branch,
            draft=bool(prefix),
            draft_prefix=prefix,
            behind=reply.detailed_merge_status == "need_rebase",
            auto_merge=(reply.merge_user or _Member()).username if reply.merge_when_pipeline_succeeds else None,
            labels=tuple(reply.labels),
            reviewers=tuple(user.username for user in reply.reviewers or ()),
        )


def _state(status: _JobStatus) -> CheckState:
    state = STATES.get(status.status, "pending")
    return "skipped" if state == "failure" and status.allow_failure else state
