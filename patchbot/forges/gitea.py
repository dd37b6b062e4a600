"""Gitea and Forgejo.

Their auto-merge merges at once where no check has reported yet, so patchbot never turns it on. It merges by itself.
"""

import re
import time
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
    Issue,
    Pull,
    RefusedError,
    RepositoryInfo,
    plain_text,
    unless_refused,
)
from patchbot.forges.rest import GitHubLike
from patchbot.forges.transport import Transport

DRAFT = "WIP: "
ANY_DRAFT = re.compile(r"(?:WIP:|\[WIP\])\s*", re.IGNORECASE)
STATES: dict[str, CheckState] = {"success": "success", "pending": "pending", "skipped": "skipped"}
ACTIONS_USER = -2
WRITING = ("write", "admin", "owner")
PAUSES = (0.5, 1, 2, 4)
"""In seconds, while the server is still finding out whether a new head can merge."""

T = TypeVar("T")


class _User(Struct):
    login: str = "ghost"
    id: int = 0
    full_name: str = ""
    email: str = ""


class _Permission(Struct):
    permission: str


class _Membership(Struct):
    is_owner: bool = False


class _Team(Struct):
    id: int
    permission: str = ""
    units_map: dict[str, str] | None = None

    @property
    def writes(self) -> bool:
        return self.permission in WRITING or (self.units_map or {}).get("repo.code") in WRITING


class _Repository(Struct):
    full_name: str
    default_branch: str = "main"
    allow_merge_commits: bool = True
    allow_rebase: bool = True
    allow_squash_merge: bool = True
    allow_fast_forward_only_merge: bool = False
    parent: "_Repository | None" = None


class _Branch(Struct):
    enable_status_check: bool = False
    status_check_contexts: list[str] | None = None


class _Post(Struct, kw_only=True):
    id: int = 0
    number: int = 0
    body: str | None = None
    user: _User | None = None

    @property
    def fields(self) -> dict[str, Any]:
        user = self.user or _User()
        return {"author": user.login, "by_bot": user.id == ACTIONS_USER, "body": plain_text(self.body)}


class _Ref(Struct):
    label: str
    """The branch. `ref` turns into refs/pull/N/head once that is deleted."""
    sha: str = ""
    repo: _Repository | None = None


class _Label(Struct):
    name: str


class _Pull(_Post, kw_only=True):
    head: _Ref
    base: _Ref
    title: str
    state: str
    html_url: str = ""
    merged: bool = False
    labels: list[_Label] | None = None
    requested_reviewers: list[_User | None] | None = None


class _Status(Struct):
    id: int
    context: str
    status: str
    description: str = ""


class Gitea(GitHubLike):
    _draft_prefix = DRAFT
    capabilities = Capabilities(shows_auto_merge=False)

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._api = Transport(connection, "Gitea", "check PATCHBOT_FORGE and the server's address")
        self._closed: list[Pull] | None = None
        self._rules: dict[str, BranchRules] = {}

    @property
    def repository(self) -> RepositoryInfo:
        return RepositoryInfo(self._repository.full_name, self._repository.default_branch)

    @cached_property
    def account(self) -> Account | None:
        """Without `read:user`, a person's token could not tell its own pull requests from those of others."""
        try:
            user = self._api.get(_User, "/user")
        except RefusedError as error:
            if "scope" in str(error):
                raise
            return None
        return Account(user.login, user.full_name or user.login, user.email or None)

    def may_write(self, login: str) -> bool | None:
        """No one question tells. Assignees are the writers, and the members of teams that only read."""
        name, owner = quote(login, safe=""), self.repository.name.partition("/")[0]
        with unless_refused():  # Only an administrator may ask, and the answer leaves most teams out.
            if self._api.get(_Permission, f"{self._root}/collaborators/{name}/permission").permission in WRITING:
                return True
        try:
            if login not in {user.login for user in self._api.get(list[_User], f"{self._root}/assignees")}:
                return False
            teams = self._api.get(list[_Team], f"{self._root}/teams")
        except RefusedError as error:
            return True if error.status == 405 else None  # A person's repository has no teams.
        if all(team.writes for team in teams):
            return True
        for team in filter(lambda team: team.writes, teams):
            with unless_refused():
                self._api.send("GET", f"/teams/{team.id}/members/{name}")
                return True
        with unless_refused():
            return self._api.get(_Membership, f"/users/{name}/orgs/{owner}/permissions").is_owner or None
        return None

    def rules(self, branch: str) -> BranchRules:
        """A required check may be a glob, which the server enforces when patchbot asks it to merge."""
        if branch not in self._rules:
            found = self._api.get(_Branch, f"{self._root}/branches/{quote(branch)}")
            required = found.status_check_contexts or () if found.enable_status_check else ()
            self._rules[branch] = BranchRules(frozenset(name for name in required if not re.search(r"[*?\[{]", name)))
        return self._rules[branch]

    def fork(self, create: bool) -> str | None:
        def look() -> _Repository | None:
            own = self._items(list[_Repository], "/user/repos")
            prefix = f"{self.account.login}/" if self.account else ""
            forks = (one for one in own if one.parent and one.parent.full_name == self.repository.name)
            return next((one for one in forks if one.full_name.startswith(prefix)), None)

        found = look()
        if found is None and create:
            found = self._api.call(_Repository, "POST", f"{self._root}/forks", {}, look=look)
        return found.full_name if found else None

    def pull(self, number: int) -> Pull:
        return _pull(self._api.get(_Pull, f"{self._root}/pulls/{number}"))

    def open_pulls(self) -> list[Pull]:
        return list(map(_pull, self._items(list[_Pull], f"{self._root}/pulls", state="open")))

    def closed_pulls(self, source: str, branch: str) -> list[Pull]:
        """The server cannot filter by branch, so our own are listed once."""
        if self._closed is None:
            listed = self._items(list[_Pull], f"{self._root}/pulls", state="closed", **self._only_ours("poster"))
            self._closed = list(map(_pull, listed))
        return [pull for pull in self._closed if (pull.source, pull.branch) == (source, branch)]

    def create_pull(self, source: str, branch: str, base: str, title: str, body: str, draft: bool) -> Pull:
        def look() -> _Pull | None:
            listed = self._items(list[_Pull], f"{self._root}/pulls", state="open")
            return next((one for one in listed if (_pull(one).source, one.head.label) == (source, branch)), None)

        from_fork = source != self.repository.name
        head = f"{source.partition('/')[0]}:{branch}" if from_fork else branch
        fields = {"head": head, "base": base, "title": DRAFT * draft + title, "body": body}
        pull = _pull(self._api.call(_Pull, "POST", f"{self._root}/pulls", fields, look=look))
        if from_fork:
            with unless_refused():
                self._edit(pull, allow_maintainer_edit=True)
        return pull

    def close_pull(self, pull: Pull, body: str) -> None:
        self._closed = None
        super().close_pull(pull, body)

    def add_labels(self, pull: Pull, labels: Sequence[str]) -> None:
        added = self._api.call(list[_Label], "POST", f"{self._root}/issues/{pull.number}/labels", {"labels": labels})
        if missing := set(labels) - {label.name for label in added}:
            raise RefusedError(f"the repository has no label named {', '.join(sorted(missing))}")

    def merge(self, pull: Pull, head: str) -> None:
        repository = self._repository
        allowed = {
            "merge": repository.allow_merge_commits,
            "rebase": repository.allow_rebase,
            "squash": repository.allow_squash_merge,
        }
        method = next((method for method in allowed if allowed[method]), "fast-forward-only")
        path, fields = f"{self._root}/pulls/{pull.number}/merge", {"Do": method, "head_commit_id": head}
        self._closed = None
        for pause in (*PAUSES, None):
            try:
                return self._api.send("POST", path, fields, done=lambda: self.pull(pull.number).state == "merged")
            except RefusedError as error:
                if re.search("behind the base|diverg", str(error), re.IGNORECASE):
                    raise BehindError(str(error), error.status) from None
                if pause is None or "try again later" not in str(error):
                    raise
                time.sleep(pause)
        return None

    def enable_auto_merge(self, pull: Pull, head: str) -> None:
        raise RefusedError("Gitea's auto-merge does not wait for a check that is yet to start")

    def disable_auto_merge(self, pull: Pull) -> None:
        with unless_refused():  # It was not on.
            self._api.send("DELETE", f"{self._root}/pulls/{pull.number}/merge")

    def comments(self, pull: Pull) -> list[Comment]:
        listed = self._api.get(list[_Post], self._comments_path(pull))
        return [Comment(id=one.id, **one.fields) for one in listed]

    def issues(self, state: Literal["open", "closed"]) -> Iterator[Issue]:
        query = {"state": state, "type": "issues", **self._only_ours("created_by")}
        listed = self._items(list[_Post], f"{self._root}/issues", **query)
        return (Issue(number=one.number, state=state, **one.fields) for one in listed)

    def statuses(self, commit: str) -> Mapping[str, CommitStatus]:
        listed = sorted(self._items(list[_Status], f"{self._root}/commits/{commit}/statuses"), key=lambda one: one.id)
        return {
            one.context: CommitStatus(STATES.get(one.status, "failure"), one.description, one.context) for one in listed
        }

    def sign(self, ref: str, parent: str, commits: Sequence[tuple[str, str]]) -> str:
        raise RefusedError("Gitea signs no commits for patchbot")

    @cached_property
    def _repository(self) -> _Repository:
        return self._api.get(_Repository, f"/repos/{self._connection.repository}")

    def _items(self, kind: type[list[T]], path: str, **query: str) -> Iterator[T]:
        return self._api.items(kind, path, limit="50", **query)

    def _only_ours(self, parameter: str) -> dict[str, str]:
        """The user of a workflow's token is in no table, so the server cannot filter by it."""
        return {parameter: self.account.login} if self.account and not self.account.login.endswith("-actions") else {}


def _pull(reply: _Pull) -> Pull:
    prefix = match[0] if (match := ANY_DRAFT.match(reply.title)) else ""
    return Pull(
        **reply.fields,
        number=reply.number,
        state="merged" if reply.merged else "open" if reply.state == "open" else "closed",
        title=reply.title.removeprefix(prefix),
        url=reply.html_url,
        reference=f"#{reply.number}",
        source=reply.head.repo.full_name if reply.head.repo else None,
        branch=reply.head.label,
        head=reply.head.sha or None,
        base=reply.base.label,
        draft=bool(prefix),
        draft_prefix=prefix,
        labels=tuple(label.name for label in reply.labels or ()),
        reviewers=tuple(user.login for user in reply.requested_reviewers or () if user),
    )
