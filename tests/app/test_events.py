"""Which jobs a delivery makes."""

import json
from types import SimpleNamespace

import msgspec
import pytest

from patchbot.app.database import open_database
from patchbot.app.jobs import Ask, Check, QueuedJob, Recheck, Repository, Run, Watch
from patchbot.app.store import CHORES, JOBS, Store, next_sweep
from patchbot.app.web import receive
from patchbot.bot.choices import box
from tests.app import deliveries
from tests.app.deliveries import about, comment, installation, pull_request, push
from tests.app.standin import BOT
from tests.forges.github.rest import user

PORTS = SimpleNamespace(id=1, name="distro/ports", installation=10, public=True)
WATCH = Watch(("main", "stable"), ("patchbot.yaml", "patches"), ("upstream/tool",))
UNTICKED = box("abc", "Drop it")
TICKED = UNTICKED.replace("[ ]", "[x]")
OURS = "patchbot/tool"


@pytest.fixture
def store(request):
    database = request.getfixturevalue("database" if "database" in request.fixturenames else "sqlite")
    store = Store(open_database(database))
    with store.transaction() as records:
        records.add([Repository(PORTS.id, PORTS.installation, PORTS.name)])
        records.set_watch(PORTS.id, WATCH)
        records.claim_sweep(PORTS.id, 10**9)
    yield store
    store.engine.dispose()


def deliver(store, *sent):
    return [receive(store, each.id, each.event, each.body)[0] for each in sent]


def queued(store, queue=JOBS):
    return [workflow.input["args"][0] for workflow in store.client.list_workflows(queue_name=queue)]


def tasks(store):
    return [msgspec.json.decode(job, type=QueuedJob).task for job in queued(store)]


def due(store):
    with store.transaction() as records:
        return sorted(records.due_for_sweep(100))


def installed(store):
    with store.transaction() as records:
        return [repository.name for repository in records.repositories()]


CASES = {
    "push to a patch": (lambda: push(PORTS, "README", "patches/fix.patch"), [Run()]),
    "push to the settings": (lambda: push(PORTS, "patchbot.yaml"), [Run()]),
    "push to another base": (lambda: push(PORTS, "patches/a", ref="refs/heads/stable"), [Run()]),
    "push elsewhere": (lambda: push(PORTS, "README", "patches-old/a"), []),
    "push to a topic branch": (lambda: push(PORTS, "patches/a", ref="refs/heads/topic"), []),
    "forced push": (lambda: push(PORTS, "README", forced=True), [Run()]),
    "push that lists no commits": (lambda: push(PORTS), [Run()]),
    "deleted branch": (lambda: push(PORTS, deleted=True), []),
    "a person's push to our branch": (lambda: push(PORTS, "a", ref=f"refs/heads/{OURS}"), [Run()]),
    "our own push": (lambda: push(PORTS, "patches/a", ref=f"refs/heads/{OURS}", sender=BOT), []),
    "opened": (lambda: pull_request(PORTS, "opened", 3, "topic"), [Check(3)]),
    "another bot's": (lambda: pull_request(PORTS, "synchronize", 3, "bump", sender="renovate[bot]"), [Check(3)]),
    "retitled": (lambda: pull_request(PORTS, "edited", 3, "topic"), []),
    "new base": (lambda: pull_request(PORTS, "edited", 3, "topic", changes={"base": {}}), [Check(3)]),
    "our own opened": (lambda: pull_request(PORTS, "opened", 3, OURS, sender=BOT), []),
    "a person's that looks like ours": (lambda: pull_request(PORTS, "opened", 3, OURS), [Check(3)]),
    "ticked": (lambda: pull_request(PORTS, "edited", 3, OURS, TICKED), [Ask("packager")]),
    "edited without a tick": (lambda: pull_request(PORTS, "edited", 3, OURS, UNTICKED), []),
    "ours closed": (lambda: pull_request(PORTS, "closed", 3, OURS), [Ask("packager")]),
    "command": (lambda: comment(PORTS, "/patchbot drop fix.patch"), [Ask("packager")]),
    "talk": (lambda: comment(PORTS, "Try\n/patchbot run"), []),
    "a bot's command": (lambda: comment(PORTS, "/patchbot run", sender=BOT), []),
    "rerun": (
        lambda: about(PORTS, "check_run", action="rerequested", check_run={"pull_requests": [{"number": 3}]}),
        [Check(3)],
    ),
    "rerun on a fork's": (
        lambda: about(PORTS, "check_run", action="rerequested", check_run={"head_sha": "abc", "pull_requests": []}),
        [Recheck("abc")],
    ),
    "fix": (
        lambda: about(
            PORTS,
            "issue_comment",
            action="created",
            comment={"body": "/patchbot fix"},
            issue={"number": 3, "pull_request": {}, "user": user("packager")},
        ),
        [Check(3)],
    ),
    "new default branch": (
        lambda: about(PORTS, "repository", action="edited", changes={"default_branch": {}}),
        [Run()],
    ),
    "star": (lambda: about(PORTS, "star", action="created"), []),
}


@pytest.mark.parametrize(("build", "expected"), CASES.values(), ids=CASES)
def test_the_jobs_of_a_delivery(store, build, expected):
    assert deliver(store, build()) == [202]
    assert tasks(store) == expected


def test_any_push_counts_while_a_run_may_be_changing_what_is_watched(store):
    with store.transaction() as records:
        records.set_watch(PORTS.id, None)

    deliver(store, push(PORTS, "new-series/a.patch"))

    assert tasks(store) == [Run()]


def test_a_pull_request_is_checked_while_the_first_settings_wait_for_their_run(store, database):
    with store.transaction() as records:
        records.set_watch(PORTS.id, Watch(paths=("patchbot.yaml",)))

    deliver(store, pull_request(PORTS, "opened", 2, "early"))
    deliver(store, push(PORTS, "patchbot.yaml"), pull_request(PORTS, "opened", 3, "topic"))

    assert set(tasks(store)) == {Run(), Check(3)}


def test_a_burst_makes_one_job_and_a_push_after_its_start_another(store, database):
    first = push(PORTS, "patches/a")
    deliver(store, first, push(PORTS, "patches/b"), push(PORTS, "patches/c"))
    assert tasks(store) == [Run()]

    (job,) = queued(store)
    with store.transaction() as records:
        records.stop_waiting(job)

    assert (deliver(store, first), tasks(store)) == ([200], [Run()])
    assert (deliver(store, push(PORTS, "patches/d")), tasks(store)) == ([202], [Run(), Run()])


@pytest.mark.parametrize(
    ("public", "installation_id", "woken"), [(True, 20, True), (False, 20, False), (False, PORTS.installation, True)]
)
def test_a_release_wakes_the_followers_that_may_know_of_it(store, database, public, installation_id, woken):
    upstream = SimpleNamespace(id=2, name="Upstream/Tool", installation=installation_id, public=public)

    deliver(store, push(upstream, ref="refs/tags/v2.0"))

    assert (PORTS.id in due(store)) == woken


@pytest.mark.parametrize(
    "build",
    [
        lambda: installation("deleted", PORTS.installation),
        lambda: installation("suspend", PORTS.installation),
        lambda: deliveries.repositories("removed", PORTS),
        lambda: about(PORTS, "repository", action="archived", archived=True),
        lambda: about(PORTS, "repository", action="deleted"),
    ],
)
def test_removal(store, build):
    deliver(store, build())

    assert installed(store) == []


def test_an_installation_is_swept_at_once_and_one_that_lists_nothing_is_looked_up(store):
    other = SimpleNamespace(id=2, name="other/ports", installation=20, public=True)

    deliver(store, installation("created", 20, other))
    assert (due(store), queued(store, CHORES)) == ([other.id], [])

    deliver(store, installation("unsuspend", 30))
    assert queued(store, CHORES) == ["inventory"]


def test_sweeps_spread_over_the_interval():
    hours = [next_sweep(repository, 6 * 3600, now=0) // 3601 for repository in range(1000, 7000)]

    assert all(900 < hours.count(hour) < 1100 for hour in range(6))


def test_the_sweep_leaves_room_in_the_queue(store):
    with store.transaction() as records:
        records.add(Repository(id, 1, f"distro/{id}") for id in range(2, 100))
        records.enqueue(QueuedJob(PORTS.id, Run()))

        assert len(records.due_for_sweep(backlog=10)) == 9


def test_a_comment_needs_no_more_than_its_body_and_sender(store):
    sent = json.loads(comment(PORTS, "/patchbot run").body) | {"issue": {}}

    assert receive(store, "bare", "issue_comment", json.dumps(sent).encode())[0] == 202
    assert tasks(store) == [Ask("packager")]
