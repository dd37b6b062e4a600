"""Processes die in mid-job. No accepted delivery is lost, and no pull request is made twice."""

import signal
import threading
import time

import pytest

from patchbot.app import chores
from patchbot.app.jobs import QueuedJob, Run
from tests.app.databases import outage
from tests.app.deliveries import push
from tests.app.deployment import packaging, upstream_with
from tests.app.waiting import eventually, has_ended


def two_repositories(github):
    upstream = upstream_with(github, "1.0", "2.0")
    return [github.create(f"distro/{name}", packaging(upstream.url), 10) for name in ("first", "second")]


def hold_after_write(github, ending):
    """The write takes effect, and its sender never hears of it."""
    arrived = threading.Event()

    def hold(request):
        if request.path.endswith(ending) and not arrived.is_set():
            arrived.set()
            threading.Event().wait(600)

    github.after_write = hold
    return arrived


def in_mid_job(server, arrived, repositories):
    """The first repository's job is under way, and the second's accepted."""
    assert server.send(push(repositories[0])) == 202
    assert arrived.wait(90)
    assert server.send(push(repositories[1])) == 202


def assert_jobs_end_with(process, stop):
    jobs = process.descendants
    assert jobs
    stop()
    eventually(lambda: all(has_ended(job.pid) for job in jobs), seconds=30)


def assert_one_pull_each(server, repositories):
    eventually(server.is_idle)
    assert [(len(repo.pulls), len(repo.issues)) for repo in repositories] == [(1, 1), (1, 1)]


@pytest.mark.parametrize("write", ["/git-receive-pack", "/pulls"])
def test_a_killed_server_takes_up_its_jobs_when_it_is_back(deployment, github, write):
    server = deployment.serve(jobs=1).ready()
    repositories = two_repositories(github)
    in_mid_job(server, hold_after_write(github, write), repositories)

    assert_jobs_end_with(server, server.kill)

    assert_one_pull_each(deployment.serve(), repositories)


def test_a_server_asked_to_stop_hands_its_jobs_back(deployment, github):
    server = deployment.serve(jobs=1).ready()
    repositories = two_repositories(github)
    in_mid_job(server, hold_after_write(github, "/pulls"), repositories)

    assert_jobs_end_with(server, server.popen.terminate)

    assert server.popen.wait(60) == 0
    assert_one_pull_each(deployment.serve(), repositories)


def test_a_worker_that_never_returns_is_replaced(deployment, github, postgres):
    server, doomed = deployment.serve("--no-jobs"), deployment.worker(jobs=1, lease_seconds=9).ready()
    repositories = two_repositories(github)
    in_mid_job(server, hold_after_write(github, "/pulls"), repositories)
    survivor = deployment.worker(jobs=1).ready()

    server.kill()
    assert_jobs_end_with(doomed, doomed.kill)

    assert_one_pull_each(survivor, repositories)
    assert survivor.metric("patchbot_workers") == 1


def test_a_frozen_worker_loses_its_job_before_another_takes_it(deployment, github, postgres):
    server = deployment.serve(jobs=1, lease_seconds=9).ready()
    repositories = two_repositories(github)
    in_mid_job(server, github.hold("POST", "/first/pulls$")[0], repositories)
    jobs, survivor = server.descendants, deployment.worker(jobs=1).ready()
    overlapped = []
    github.before("GET", "^/distro/first.git/", lambda: overlapped.append(not all(has_ended(job.pid) for job in jobs)))

    server.popen.send_signal(signal.SIGSTOP)
    eventually(lambda: repositories[0].pulls)
    server.popen.send_signal(signal.SIGCONT)

    assert overlapped == [False]
    assert_one_pull_each(server, repositories)
    eventually(lambda: survivor.metric("patchbot_workers") == 2)


def test_no_delivery_is_accepted_while_the_database_is_away(deployment, github, postgres):
    server = deployment.serve("--no-jobs")
    assert server.get("/healthz").status_code == 200
    sent = push(two_repositories(github)[0])

    with outage(postgres):
        assert (server.send(sent), server.get("/healthz").status_code) == (503, 503)

    assert (server.send(sent), server.metric("patchbot_jobs_waiting")) == (202, 1)


def test_a_job_outlasts_an_outage_of_the_database(deployment, github, postgres):
    server = deployment.serve(jobs=1, lease_seconds=9).ready()
    repositories = two_repositories(github)
    in_mid_job(server, hold_after_write(github, "/pulls"), repositories)

    with outage(postgres):
        eventually(lambda: not server.descendants)

    assert_one_pull_each(server, repositories)


def test_sqlite_refuses_a_second_worker(deployment):
    deployment.serve().ready()

    worker = deployment.worker()

    assert worker.popen.wait(90) == 2
    assert "several workers need PostgreSQL" in worker.log


def test_old_records_are_forgotten_but_never_a_job_that_has_not_run(store, monkeypatch):
    with store.transaction() as records:
        records.accept("old")
        records.enqueue(QueuedJob(1, Run()))
        records.enqueue(QueuedJob(2, Run()))
    ended, waiting = (workflow.workflow_id for workflow in store.client.list_workflows())
    store.client.cancel_workflow(ended)

    def remembered():
        chores.forget_the_past(store, None)
        with store.transaction() as records:
            accepted = records.has_accepted("old")
        return accepted, {workflow.workflow_id for workflow in store.client.list_workflows()}

    assert remembered() == (True, {ended, waiting})
    next_week = time.time() + 7 * chores.DAY
    monkeypatch.setattr(time, "time", lambda: next_week)
    assert remembered() == (False, {waiting})
