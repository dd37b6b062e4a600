"""What the forges' APIs have in common. Each forge overrides what it does in its own way."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from patchbot.forges.protocol import CheckResult, CheckState, Comment, CommitStatus, Forge, Issue, Pull, unless_refused
from patchbot.forges.transport import Transport


class RestForge(Forge):
    """Every forge has commit statuses, and can show a draft by its title."""

    _api: Transport
    _draft_prefix: str
    _body_field = "body"
    """Of a pull request or an issue."""

    def close(self) -> None:
        self._api.close()

    def edit_pull(self, pull: Pull, title: str, body: str) -> None:
        self._edit(pull, title=pull.draft_prefix + title, **{self._body_field: body})

    def set_draft(self, pull: Pull, draft: bool) -> Pull:
        prefix = self._draft_prefix * draft
        self._edit(pull, title=prefix + pull.title)
        return replace(pull, draft=draft, draft_prefix=prefix)

    def last_editor(self, pull: Pull) -> str | None:
        return None

    def add_comment(self, pull: Pull, body: str) -> None:
        def done() -> bool:
            return any(comment.body == body for comment in self.comments(pull))

        self._api.send("POST", self._comments_path(pull), {"body": body}, done=done)

    def create_issue(self, title: str, body: str) -> None:
        def done() -> bool:
            return any(issue.body == body for issue in self.issues("open"))

        self._api.send("POST", f"{self._root}/issues", {"title": title, self._body_field: body}, done=done)

    def checks(self, commit: str) -> Mapping[str, CheckState]:
        return {name: status.state for name, status in self.statuses(commit).items()}

    def post_check(self, commit: str, check: CheckResult) -> None:
        with unless_refused():
            if check.as_status in self.statuses(commit).values():
                return
        self.set_status(commit, check.as_status)

    @property
    @abstractmethod
    def _root(self) -> str:
        """The repository's path in the API."""

    @abstractmethod
    def _comments_path(self, pull: Pull) -> str: ...

    @abstractmethod
    def _edit(self, pull: Pull, **fields: object) -> None: ...


class GitHubLike(RestForge):
    """The part of GitHub's API that Gitea has copied."""

    def close_pull(self, pull: Pull, body: str) -> None:
        self._edit(pull, state="closed", body=body)

    def request_reviews(self, pull: Pull, reviewers: Sequence[str]) -> None:
        people = [name for name in reviewers if "/" not in name]
        teams = [name.partition("/")[2] for name in reviewers if "/" in name]
        fields = {"reviewers": people, "team_reviewers": teams}
        self._api.send("POST", f"{self._root}/pulls/{pull.number}/requested_reviewers", fields)

    def edit_comment(self, pull: Pull, comment: Comment, body: str) -> None:
        self._api.send("PATCH", f"{self._root}/issues/comments/{comment.id}", {"body": body})

    def edit_issue(self, issue: Issue, body: str, close: bool = False) -> None:
        fields = {"body": body} | ({"state": "closed"} if close else {})
        self._api.send("PATCH", f"{self._root}/issues/{issue.number}", fields)

    def set_status(self, commit: str, status: CommitStatus) -> None:
        fields = {"state": status.state, "description": status.description, "context": status.name}
        self._api.send("POST", f"{self._root}/statuses/{commit}", fields)

    @property
    def _root(self) -> str:
        return f"/repos/{self.repository.name}"

    def _comments_path(self, pull: Pull) -> str:
        return f"{self._root}/issues/{pull.number}/comments"

    def _edit(self, pull: Pull, **fields: object) -> None:
        self._api.send("PATCH", f"{self._root}/pulls/{pull.number}", fields)
