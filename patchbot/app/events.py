"""What each webhook event asks for. A handler filters, records and returns; it never calls GitHub."""

from collections.abc import Callable, Iterator

from patchbot.app import payloads
from patchbot.app.jobs import Ask, Check, QueuedJob, Recheck, Repository, Run, Task, Watch
from patchbot.app.payloads import Payload
from patchbot.app.store import Records
from patchbot.bot.choices import commands, new_ticks
from patchbot.bot.marker import BRANCH_PREFIX

MOST_COMMITS_LISTED = 2048


def record(event: str, payload: Payload, records: Records) -> None:
    if not payload.installation:
        return
    if event in ("installation", "installation_repositories"):
        record_installation(payload, payload.installation.id, records)
    elif payload.repository and event in HANDLERS:
        repository = installed(payload.repository, payload.installation.id)
        if payload.repository.archived or (event, payload.action) == ("repository", "deleted"):
            records.remove(repository)
            return
        records.add([repository])
        if announces_release(event, payload):
            records.sweep_followers(repository, payload.repository.private)
        for task in HANDLERS[event](payload, records.watch(repository.id)):
            records.enqueue(QueuedJob(repository.id, task))


def record_installation(payload: Payload, installation: int, records: Records) -> None:
    if payload.action in ("deleted", "suspend"):
        records.remove_installation(installation)
        return
    records.add(installed(each, installation) for each in payload.repositories + payload.repositories_added)
    for each in payload.repositories_removed:
        records.remove(installed(each, installation))
    if payload.action != "removed" and not payload.repositories + payload.repositories_added:
        records.enqueue_chore("inventory")


def installed(repository: payloads.RepositoryPayload, installation: int) -> Repository:
    return Repository(repository.id, installation, repository.full_name)


def announces_release(event: str, payload: Payload) -> bool:
    if event == "push":
        return payload.ref.startswith("refs/tags/") and not payload.deleted
    return event == "release" and payload.action in ("published", "released")


def on_push(push: Payload, watch: Watch | None) -> Iterator[Task]:
    branch = push.ref.removeprefix("refs/heads/")
    if branch == push.ref or push.deleted or not push.repository:
        return
    if branch.startswith(BRANCH_PREFIX):
        if person(push):
            yield Run()
    elif watch is None or (
        branch in (*watch.bases, push.repository.default_branch or branch) and may_touch(push, watch)
    ):
        yield Run()


def may_touch(push: Payload, watch: Watch) -> bool:
    if push.forced or push.created or not 0 < len(push.commits) < MOST_COMMITS_LISTED:
        return True
    return watch.covers(path for commit in push.commits for path in commit.added + commit.modified + commit.removed)


def on_pull_request(payload: Payload, watch: Watch | None) -> Iterator[Task]:
    if not (pull := payload.pull_request):
        return
    if pull.head.ref.startswith(BRANCH_PREFIX):
        if not (user := person(payload)):
            return
        if payload.action in ("closed", "reopened") or (payload.action == "edited" and new_ticks(pull.body or "")):
            yield Ask(user)
    has_settings = watch is None or watch.bases
    if has_settings and (payload.action in ("opened", "reopened", "synchronize") or "base" in payload.changes):
        yield Check(pull.number)


def on_comment(payload: Payload, _: Watch | None) -> Iterator[Task]:
    if payload.action == "created" and payload.comment and (user := person(payload)):
        verbs = {verb for verb, _ in commands(payload.comment.body)}
        if "fix" in verbs and payload.issue and payload.issue.pull_request is not None:
            yield Check(payload.issue.number)  # It reads the comment again, and asks whether its author may write.
        if verbs - {"fix"}:
            yield Ask(user)


def on_check(payload: Payload, _: Watch | None) -> Iterator[Task]:
    if payload.action == "rerequested" and (check := payload.check_run or payload.check_suite):
        yield from (Check(pull.number) for pull in check.pull_requests)
        if check.head_sha and not check.pull_requests:  # GitHub lists none that come from a fork.
            yield Recheck(check.head_sha)


def on_repository(payload: Payload, _: Watch | None) -> Iterator[Task]:
    if "default_branch" in payload.changes:
        yield Run()


def person(payload: Payload) -> str | None:
    """The sender, unless it is a bot: the App must not answer its own writes."""
    return payload.sender.login if payload.sender and payload.sender.type != "Bot" else None


HANDLERS: dict[str, Callable[[Payload, Watch | None], Iterator[Task]]] = {
    "push": on_push,
    "pull_request": on_pull_request,
    "issue_comment": on_comment,
    "check_run": on_check,
    "check_suite": on_check,
    "repository": on_repository,
    "release": lambda *_: iter(()),
}
EVENTS = frozenset((*HANDLERS, "installation", "installation_repositories"))
