"""GitHub and GitHub Enterprise."""

import base64
import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, TypeVar
from urllib.parse import quote, urlsplit

from msgspec import json
from msgspec.structs import replace

from patchbot.forges.connection import Connection
from patchbot.forges.github.replies import (
    AnswerReply,
    BranchReply,
    CheckRunReply,
    CheckRunsReply,
    CommitReply,
    FileReply,
    IssueReply,
    PermissionReply,
    PostReply,
    PullReply,
    RepositoryReply,
    RuleReply,
    StatusReply,
    UserReply,
)
from patchbot.forges.protocol import (
    CHECK_NAME,
    Account,
    BehindError,
    BranchRules,
    Capabilities,
    CheckResult,
    CheckState,
    Comment,
    CommitStatus,
    Issue,
    LockedOutError,
    Pull,
    RefusedError,
    RepositoryInfo,
    unless_refused,
)
from patchbot.forges.rest import GitHubLike
from patchbot.forges.transport import Transport, messages_in

NOT_READY = "[Not ready] "
"""Leads the title of a draft where the repository has no real ones."""
ANNOTATIONS_PER_REQUEST = 50
STATES: dict[str | None, CheckState] = {
    "success": "success",
    "pending": "pending",
    None: "pending",
    "neutral": "skipped",
    "skipped": "skipped",
}
EDITOR = "query($id: ID!) { node(id: $id) { ... on PullRequest { editor { __typename login } } } }"
PROTECTION = """query($owner: String!, $name: String!, $ref: String!) { repository(owner: $owner, name: $name) {
    ref(qualifiedName: $ref) { refUpdateRule { requiresLinearHistory requiresSignatures } } } }"""

T = TypeVar("T")


class GitHub(GitHubLike):
    _draft_prefix = NOT_READY

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        # GitHub asks for a second between writes. A plain-HTTP server is a local one, with no such limit.
        self._api = Transport(connection, "GitHub", "check GITHUB_API_URL", connection.api_url.startswith("https:"))
        self._rules: dict[str, tuple[BranchRules, list[str]]] = {}

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(signs_commits=self.account is not None and self.account.login.endswith("[bot]"))

    @property
    def repository(self) -> RepositoryInfo:
        return RepositoryInfo(
            self._repository.full_name or self._connection.repository, self._repository.default_branch
        )

    @cached_property
    def account(self) -> Account | None:
        """An installation's token, such as the one in Actions, may not call /user."""
        login, user = self._connection.login, None
        if login is None:
            with unless_refused():
                user = self._api.get(UserReply, "/user")
        if login is None and user is None:
            with unless_refused():
                login = _dig(self._graphql("query { viewer { login } }"), "viewer", "login")
        if login:
            user = UserReply(login)
            with unless_refused():
                user = self._api.get(UserReply, f"/users/{quote(login, safe='')}")
        if user is None:
            return None
        mailbox = f"{user.id}+{user.login}" if user.id else user.login
        host = urlsplit(self._connection.server_url).hostname or "github.com"
        return Account(user.login, user.name or user.login, f"{mailbox}@users.noreply.{host}")

    def may_write(self, login: str) -> bool | None:
        try:
            reply = self._api.get(PermissionReply, f"{self._root}/collaborators/{quote(login, safe='')}/permission")
        except RefusedError as error:
            return None if error.status == 403 else False
        return reply.permission in ("admin", "write")

    def rules(self, branch: str) -> BranchRules:
        return self._rules_and_methods(branch)[0]

    def fork(self, create: bool) -> str | None:
        if self.account:
            with unless_refused():
                usual = self._api.get(
                    RepositoryReply, f"/repos/{self.account.login}/{self.repository.name.split('/')[1]}"
                )
                if usual.parent and usual.parent.full_name == self.repository.name:
                    return usual.full_name
        if not create:
            return None
        # For a fork that exists under another name, this gives that one.
        return self._api.call(RepositoryReply, "POST", f"{self._root}/forks", {"default_branch_only": True}).full_name

    def pull(self, number: int) -> Pull:
        return _pull(self._api.get(PullReply, f"{self._root}/pulls/{number}"))

    def open_pulls(self) -> list[Pull]:
        return list(map(_pull, self._items(list[PullReply], "pulls", state="open")))

    def closed_pulls(self, source: str, branch: str) -> list[Pull]:
        return list(map(_pull, self._pulls_from(source, branch, "closed")))

    def create_pull(self, source: str, branch: str, base: str, title: str, body: str, draft: bool) -> Pull:
        def create(title: str, draft: bool) -> Pull:
            head = branch if source == self.repository.name else f"{source.partition('/')[0]}:{branch}"
            fields = {"head": head, "base": base, "title": title, "body": body, "draft": draft}
            return _pull(self._api.call(PullReply, "POST", f"{self._root}/pulls", fields, look=look))

        def look() -> PullReply | None:
            return next(self._pulls_from(source, branch, "open"), None)

        try:
            return create(title, draft)
        except RefusedError as error:
            if "not permitted to create" in str(error):
                setting = "Settings > Actions > General > Allow GitHub Actions to create and approve pull requests"
                raise RefusedError(f"{error} Turn on {setting}.", error.status) from None
            if "draft pull requests are not supported" not in str(error).lower():
                raise
        return create(NOT_READY + title, False)

    def set_draft(self, pull: Pull, draft: bool) -> Pull:
        if not (draft or pull.draft_prefix):
            self._mutate("markPullRequestReadyForReview", pull)
            return replace(pull, draft=False)
        if draft:
            with unless_refused():
                self._mutate("convertPullRequestToDraft", pull)
                return replace(pull, draft=True)
        return super().set_draft(pull, draft)

    def last_editor(self, pull: Pull) -> str | None:
        with unless_refused():
            editor = _dig(self._graphql(EDITOR, id=pull.node), "node", "editor")
            if login := _dig(editor, "login"):
                return f"{login}[bot]" if _dig(editor, "__typename") == "Bot" else str(login)
        return None

    def add_labels(self, pull: Pull, labels: Sequence[str]) -> None:
        self._api.send("POST", f"{self._root}/issues/{pull.number}/labels", {"labels": labels})

    def merge(self, pull: Pull, head: str) -> None:
        def by(method: str) -> None:
            path, fields = f"{self._root}/pulls/{pull.number}/merge", {"sha": head, "merge_method": method}
            self._api.send("PUT", path, fields, done=lambda: self.pull(pull.number).state == "merged")

        try:
            self._by_any_method(pull, by)
        except RefusedError as error:
            raise BehindError(str(error), error.status) if self.pull(pull.number).behind else error from None

    def enable_auto_merge(self, pull: Pull, head: str) -> None:
        def by(method: str) -> None:
            self._mutate("enablePullRequestAutoMerge", pull, expectedHeadOid=head, mergeMethod=method.upper())

        self._by_any_method(pull, by)

    def disable_auto_merge(self, pull: Pull) -> None:
        self._mutate("disablePullRequestAutoMerge", pull)

    def comments(self, pull: Pull) -> list[Comment]:
        return [
            Comment(id=one.id, **one.fields) for one in self._items(list[PostReply], f"issues/{pull.number}/comments")
        ]

    def issues(self, state: Literal["open", "closed"]) -> Iterator[Issue]:
        query = {"creator": self.account.login} if self.account else {}
        listed = self._items(list[IssueReply], "issues", state=state, **query)
        return (Issue(number=one.number, state=state, **one.fields) for one in listed if one.pull_request is None)

    def statuses(self, commit: str) -> Mapping[str, CommitStatus]:
        newest_first = list(self._items(list[StatusReply], f"commits/{commit}/statuses"))
        return {
            one.context: CommitStatus(STATES.get(one.state, "failure"), one.description or "", one.context)
            for one in reversed(newest_first)
        }

    def checks(self, commit: str) -> Mapping[str, CheckState]:
        """Several workflows may each have a job of one name, and then the worst counts."""
        results = list(super().checks(commit).items())
        results += [(run.name, STATES.get(run.conclusion, "failure")) for run in self._check_runs(commit)]
        return dict(sorted(results, key=lambda result: ["skipped", "success", "pending", "failure"].index(result[1])))

    def set_status(self, commit: str, status: CommitStatus) -> None:
        try:
            super().set_status(commit, status)
        except RefusedError as error:
            raise RefusedError(f"{error} (it needs `statuses: write`)", error.status) from None

    def post_check(self, commit: str, check: CheckResult) -> None:
        try:
            self._post_check_run(commit, check)
        except RefusedError:  # Only Apps may.
            super().post_check(commit, check)

    def sign(self, ref: str, parent: str, commits: Sequence[tuple[str, str]]) -> str:
        """GitHub signs a bot's commit only if it names no author and no committer."""
        for tree, message in commits:
            fields = {"message": message, "tree": tree, "parents": [parent]}
            parent = self._api.call(CommitReply, "POST", f"{self._root}/git/commits", fields).sha
        self._api.send("PATCH", f"{self._root}/git/{ref}", {"sha": parent, "force": True})
        return parent

    def file(self, path: str) -> bytes | None:
        """From the default branch, without a clone."""
        try:
            return base64.b64decode(self._api.get(FileReply, f"{self._root}/contents/{quote(path)}").content)
        except RefusedError as error:
            if error.status == 404:
                return None
            raise

    @cached_property
    def _repository(self) -> RepositoryReply:
        return self._api.get(RepositoryReply, f"/repos/{self._connection.repository}")

    def _items(self, kind: type[list[T]], path: str, **query: str) -> Iterator[T]:
        return self._api.items(kind, f"{self._root}/{path}", per_page="100", **query)

    def _pulls_from(self, source: str, branch: str, state: str) -> Iterator[PullReply]:
        listed = self._items(list[PullReply], "pulls", state=state, head=f"{source.partition('/')[0]}:{branch}")
        return (one for one in listed if (_pull(one).source, one.head.ref) == (source, branch))

    def _by_any_method(self, pull: Pull, attempt: Callable[[str], None]) -> None:
        """Not every rule can be read, so a refusal of one method leads to the next."""
        errors = []
        for method in self._rules_and_methods(pull.base)[1]:
            try:
                return attempt(method)
            except RefusedError as error:
                errors.append(error)
        raise errors[0] if errors else RefusedError("the branch's rules allow no method of merging")

    def _rules_and_methods(self, branch: str) -> tuple[BranchRules, list[str]]:
        """From branch protection and from rulesets."""
        if branch in self._rules:
            return self._rules[branch]
        repository, rules, required = self._repository, list[RuleReply](), set[str]()
        with unless_refused():
            protection = self._api.get(BranchReply, f"{self._root}/branches/{quote(branch)}").protection
            if (checks := protection and protection.required_status_checks) and checks.enforcement_level != "off":
                required.update(checks.contexts)
        with unless_refused():
            rules += self._items(list[RuleReply], f"rules/branches/{quote(branch)}")
        with unless_refused():
            owner, name = self.repository.name.split("/")
            reply = self._graphql(PROTECTION, owner=owner, name=name, ref=f"refs/heads/{branch}")
            names = {"requiresLinearHistory": "required_linear_history", "requiresSignatures": "required_signatures"}
            rules += [RuleReply(names[key]) for key in names if _dig(reply, "repository", "ref", "refUpdateRule", key)]

        kinds = {rule.type for rule in rules}
        required.update(check.context for rule in rules for check in rule.parameters.required_status_checks)
        allowed = {
            "merge": repository.allow_merge_commit and "required_linear_history" not in kinds,
            "rebase": repository.allow_rebase_merge and "required_signatures" not in kinds,
            "squash": repository.allow_squash_merge,
        }
        methods = [
            method
            for method in allowed
            if allowed[method] and all(method in rule.parameters.allowed_merge_methods for rule in rules)
        ]
        strict = any(rule.parameters.strict_required_status_checks_policy for rule in rules)
        found = BranchRules(frozenset(required), repository.allow_auto_merge, strict, "required_signatures" in kinds)
        return self._rules.setdefault(branch, (found, methods))

    def _check_runs(self, commit: str, **query: str) -> list[CheckRunReply]:
        pages = self._api.pages(CheckRunsReply, f"{self._root}/commits/{commit}/check-runs", per_page="100", **query)
        return [run for page in pages for run in page.check_runs]

    def _post_check_run(self, commit: str, check: CheckResult) -> None:
        """Annotations go in batches. Only the last one concludes the run, so a run cut short is taken up again."""
        identity = hashlib.sha256(json.encode(check)).hexdigest()
        annotations = [
            {"path": note.path, "start_line": note.line, "end_line": note.line, "annotation_level": note.level}
            | {"title": note.title, "message": note.message}
            for note in check.annotations
        ]

        def look() -> CheckRunReply | None:
            with unless_refused():
                runs = self._check_runs(commit, check_name=CHECK_NAME)
                return next((run for run in runs if run.external_id == identity), None)
            return None

        def batch(start: int) -> dict[str, Any]:
            end = start + ANNOTATIONS_PER_REQUEST
            output = {"title": check.title, "summary": check.summary, "annotations": annotations[start:end]}
            concluded = {"status": "completed", "conclusion": check.conclusion}
            return {"output": output, **(concluded if end >= len(annotations) else {"status": "in_progress"})}

        first = {"name": CHECK_NAME, "head_sha": commit, "external_id": identity, **batch(0)}
        run = look() or self._api.call(CheckRunReply, "POST", f"{self._root}/check-runs", first, look=look)
        while len(annotations) > ANNOTATIONS_PER_REQUEST and run.status != "completed":
            rest = batch(run.output.annotations_count)
            run = self._api.call(CheckRunReply, "PATCH", f"{self._root}/check-runs/{run.id}", rest, look=look)

    def _mutate(self, name: str, pull: Pull, **arguments: str) -> None:
        query = (
            f"mutation($input: {name[0].upper()}{name[1:]}Input!) {{ {name}(input: $input) {{ clientMutationId }} }}"
        )
        self._graphql(query, input={"pullRequestId": pull.node, **arguments})

    def _graphql(self, query: str, **variables: Any) -> Any:
        url = f"{self._connection.api_url.removesuffix('/v3')}/graphql"
        reply = self._api.call(AnswerReply, "POST", url, {"query": query, "variables": variables})
        if reply.errors:
            spent = any(_dig(error, "type") == "RATE_LIMITED" for error in reply.errors)
            raise (LockedOutError if spent else RefusedError)(
                f"GitHub answered: {': '.join(messages_in(reply.errors))}"
            )
        return reply.data


def _dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _pull(reply: PullReply) -> Pull:
    prefix = NOT_READY if reply.title.startswith(NOT_READY) and not reply.draft else ""
    return Pull(
        **reply.fields,
        number=reply.number,
        state="merged" if reply.merged_at else "open" if reply.state == "open" else "closed",
        title=reply.title.removeprefix(prefix),
        url=reply.html_url,
        reference=f"#{reply.number}",
        source=reply.head.repo.full_name if reply.head.repo else None,
        branch=reply.head.ref,
        head=reply.head.sha or None,
        base=reply.base.ref,
        draft=reply.draft or bool(prefix),
        draft_prefix=prefix,
        behind=reply.mergeable_state == "behind",
        auto_merge=(reply.auto_merge.enabled_by or UserReply()).login if reply.auto_merge else None,
        labels=tuple(label.name for label in reply.labels),
        reviewers=tuple(user.login for user in reply.requested_reviewers or ()),
        node=reply.node_id,
    )
