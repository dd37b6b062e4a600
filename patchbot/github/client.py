"""The calls that patchbot makes on one repository. Each is safe to repeat."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import quote

from msgspec import ValidationError, convert, json, to_builtins

from patchbot.github.connection import Connection
from patchbot.github.records import Check, Comment, CommitStatus, Issue, Pull, Repository
from patchbot.github.transport import GitHubError, LockedOutError, Transport

CHECK_NAME = "patchbot check"
ANNOTATIONS_PER_REQUEST = 50
EDITOR = "query($id: ID!) { node(id: $id) { ... on PullRequest { editor { __typename login } } } }"

T = TypeVar("T")


@contextmanager
def unless_refused() -> Iterator[None]:
    """For a question that this token or this server cannot answer. A passing fault is still an error."""
    try:
        yield
    except GitHubError as error:
        if isinstance(error, LockedOutError) or error.status is None or error.status in (500, 502, 503, 504):
            raise


class Client:
    def __init__(self, connection: Connection, onlooker: bool = False) -> None:
        """An onlooker shows what the bot would do, with a token that may be someone else's."""
        self._onlooker = onlooker
        self._connection = connection
        self._api = Transport(connection)
        self._root = f"/repos/{connection.repository}"

    def close(self) -> None:
        self._api.close()

    @cached_property
    def repository(self) -> Repository:
        return _read(self._api.send("GET", self._root), Repository)

    @cached_property
    def login(self) -> str | None:
        """The bot's, if it can be told. An installation's token, such as the one in Actions, may not call /user."""
        if self._connection.login or self._onlooker:
            return self._connection.login
        with unless_refused():
            return str(self._api.send("GET", "/user")["login"])
        with unless_refused():
            return str(self._api.graphql("query { viewer { login } }")["viewer"]["login"])
        return None

    def may_write(self, login: str) -> bool:
        with unless_refused():
            reply = self._api.send("GET", f"{self._root}/collaborators/{quote(login, safe='')}/permission")
            return reply["permission"] in ("admin", "write")
        return False

    def last_editor(self, pull: Pull) -> str | None:
        with unless_refused():
            editor = ((self._api.graphql(EDITOR, id=pull.node_id) or {}).get("node") or {}).get("editor")
            if editor:
                return str(editor["login"]) + ("[bot]" if editor["__typename"] == "Bot" else "")
        return None

    def required_checks(self, branch: str) -> set[str]:
        """By branch protection and by rulesets."""
        required: set[str] = set()
        with unless_refused():
            protection = self._api.send("GET", f"{self._root}/branches/{quote(branch)}").get("protection") or {}
            checks = protection.get("required_status_checks") or {}
            if checks.get("enforcement_level") != "off":
                required.update(checks.get("contexts", ()))
        with unless_refused():
            for rule in self._api.pages(f"{self._root}/rules/branches/{quote(branch)}"):
                if rule["type"] == "required_status_checks":
                    required.update(check["context"] for check in rule["parameters"]["required_status_checks"])
        return required

    def merge_base(self, base: str, head: str) -> str | None:
        """A shallow clone cannot tell."""
        with unless_refused():
            reply = self._api.send("GET", f"{self._root}/compare/{base}...{head}?per_page=1")
            return str(reply["merge_base_commit"]["sha"])
        return None

    def pull(self, number: int) -> Pull:
        return _read(self._api.send("GET", f"{self._root}/pulls/{number}"), Pull)

    def open_pulls(self) -> list[Pull]:
        """Those from this repository's own branches, which only people with write access can make."""
        return self._local(self._api.pages(f"{self._root}/pulls", state="open"))

    def pulls_from(self, branch: str) -> list[Pull]:
        """Open or closed."""
        head = f"{self._connection.repository.partition('/')[0]}:{branch}"
        pulls = self._local(self._api.pages(f"{self._root}/pulls", state="all", head=head))
        return [pull for pull in pulls if pull.head.ref == branch]

    def changed_files(self, number: int) -> set[str]:
        files = self._api.pages(f"{self._root}/pulls/{number}/files")
        return {name for file in files for name in (file["filename"], file.get("previous_filename")) if name}

    def create_pull(self, branch: str, base: str, title: str, body: str, draft: bool) -> Pull:
        def look() -> Pull | None:
            return next((pull for pull in self.pulls_from(branch) if pull.state == "open"), None)

        fields = {"head": branch, "base": base, "title": title, "body": body, "draft": draft}
        return _read(self._api.send("POST", f"{self._root}/pulls", fields, look=look), Pull)

    def edit_pull(self, number: int, **fields: str) -> None:
        self._api.send("PATCH", f"{self._root}/pulls/{number}", fields)

    def set_draft(self, pull: Pull, draft: bool) -> None:
        mutation = "convertPullRequestToDraft" if draft else "markPullRequestReadyForReview"
        self._api.mutate(mutation, pullRequestId=pull.node_id)

    def enable_auto_merge(self, pull: Pull, head: str) -> None:
        method = self.repository.merge_method
        try:
            self._api.mutate(
                "enablePullRequestAutoMerge",
                pullRequestId=pull.node_id,
                expectedHeadOid=head,
                mergeMethod=method.upper(),
            )
        except GitHubError as error:
            if "clean status" not in str(error):  # How GitHub says that there is nothing left to wait for.
                raise
            self._api.send("PUT", f"{self._root}/pulls/{pull.number}/merge", {"sha": head, "merge_method": method})

    def disable_auto_merge(self, pull: Pull) -> None:
        self._api.mutate("disablePullRequestAutoMerge", pullRequestId=pull.node_id)

    def add_labels(self, number: int, labels: Sequence[str]) -> None:
        self._api.send("POST", f"{self._root}/issues/{number}/labels", {"labels": list(labels)})

    def request_reviews(self, number: int, reviewers: Sequence[str]) -> None:
        """A team is named `organisation/team`."""
        people = [name for name in reviewers if "/" not in name]
        teams = [name.partition("/")[2] for name in reviewers if "/" in name]
        fields = {"reviewers": people, "team_reviewers": teams}
        self._api.send("POST", f"{self._root}/pulls/{number}/requested_reviewers", fields)

    def comments(self, number: int) -> list[Comment]:
        with unless_refused():
            return _read(list(self._api.pages(f"{self._root}/issues/{number}/comments")), list[Comment])
        return []

    def say_once(self, pull: Pull, topic: str, text: str) -> None:
        """Comments on our own pull request, unless we have done so on this topic before."""
        tag = f"<!-- patchbot:said {topic} -->"

        def look() -> Comment | None:
            ours = (comment for comment in self.comments(pull.number) if comment.author == pull.author)
            return next((comment for comment in ours if comment.text.startswith(tag)), None)

        if look() is None:
            self._api.send("POST", f"{self._root}/issues/{pull.number}/comments", {"body": f"{tag}\n{text}"}, look=look)

    def issues(self, state: str) -> Iterator[Issue]:
        """Our own; those of any bot where GitHub does not tell who we are."""
        query = {"creator": self.login} if self.login else {}
        for item in self._api.pages(f"{self._root}/issues", state=state, **query):
            issue = _read(item, Issue)
            ours = issue.author == self.login if self.login else issue.author.endswith("[bot]")
            if ours and not item.get("pull_request"):
                yield issue

    def create_issue(self, title: str, body: str) -> None:
        def look() -> Issue | None:
            return next((issue for issue in self.issues("open") if issue.text == body), None)

        self._api.send("POST", f"{self._root}/issues", {"title": title, "body": body}, look=look)

    def edit_issue(self, number: int, body: str) -> None:
        self._api.send("PATCH", f"{self._root}/issues/{number}", {"body": body})

    def statuses(self, commit: str) -> list[CommitStatus] | None:
        """Newest first; None where the server does not tell."""
        with unless_refused():
            return _read(list(self._api.pages(f"{self._root}/commits/{commit}/statuses")), list[CommitStatus])
        return None

    def set_status(self, commit: str, status: CommitStatus) -> None:
        self._api.send("POST", f"{self._root}/statuses/{commit}", to_builtins(status))

    def post_check(self, commit: str, check: Check) -> None:
        """Annotations go in batches. Only the last one concludes the run, so a run cut short is taken up again."""
        identity = hashlib.sha256(json.encode(check)).hexdigest()

        def look() -> Any:
            with unless_refused():
                path = f"{self._root}/commits/{commit}/check-runs?check_name={quote(CHECK_NAME)}"
                runs = self._api.send("GET", path)["check_runs"]
                return next((run for run in runs if run["external_id"] == identity), None)
            return None

        def batch(start: int) -> dict[str, Any]:
            end = start + ANNOTATIONS_PER_REQUEST
            output = {"title": check.title, "summary": check.summary, "annotations": check.annotations[start:end]}
            concluded = {"status": "completed", "conclusion": check.conclusion}
            progress = concluded if end >= len(check.annotations) else {"status": "in_progress"}
            return {"output": to_builtins(output), **progress}

        first = {"name": CHECK_NAME, "head_sha": commit, "external_id": identity, **batch(0)}
        run = look() or self._api.send("POST", f"{self._root}/check-runs", first, look=look)
        while len(check.annotations) > ANNOTATIONS_PER_REQUEST and run["status"] != "completed":
            rest = batch(run["output"]["annotations_count"])
            run = self._api.send("PATCH", f"{self._root}/check-runs/{run['id']}", rest, look=look)

    def _local(self, items: Iterable[Any]) -> list[Pull]:
        pulls = _read(list(items), list[Pull])
        return [pull for pull in pulls if pull.head.repo == pull.base.repo]


def _read(reply: Any, kind: type[T]) -> T:
    try:
        return convert(reply, kind)
    except ValidationError as error:
        raise GitHubError(f"the reply is not one of GitHub's API ({error}); check GITHUB_API_URL") from None
