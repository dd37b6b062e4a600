"""The real sandbox around small programs that misbehave as a job might."""

import json
import sys
import threading
import time

import psutil
import pytest

from patchbot.app.database import open_database
from patchbot.app.jobs import Order, Repository, Result, Run, Token
from patchbot.app.lease import Lease
from patchbot.app.sandbox import Limits, Sandbox
from patchbot.app.settings import Endpoints
from patchbot.app.store import Store
from tests.app.waiting import eventually, has_ended

PROLOGUE = """
import json, os, pathlib, subprocess, sys, time
from patchbot.app.channel import Channel
from patchbot.app.jobs import Result
channel = Channel(int(sys.argv[1]))
order = channel.order()
"""
LEAVES_A_CHILD = """
child = subprocess.Popen(["sleep", "600"])
pathlib.Path("pids").write_text(f"{os.getpid()} {child.pid}")
"""


@pytest.fixture
def lease(sqlite):
    lease = Lease(Store(open_database(sqlite)), "worker", 600)
    lease.renew()
    return lease


@pytest.fixture
def scratch(tmp_path):
    (tmp_path / "scratch").mkdir()
    return tmp_path / "scratch"


@pytest.fixture
def run(lease, scratch):
    def run(program, mint=None, seconds=60, memory_mb=500, disk_mb=500):
        github = Endpoints("http://127.0.0.1", "http://127.0.0.1")
        order = Order(Run(), Repository(1, 1, "a/b"), github, "bot", (), str(scratch / "cache"), str(scratch))
        sandbox = Sandbox(Limits(seconds, memory_mb, disk_mb), lease, (sys.executable, "-c", PROLOGUE + program))
        return sandbox.run(order, mint)

    return run


def all_ended(scratch):
    return all(has_ended(int(pid)) for pid in (scratch / "pids").read_text().split())


def test_a_job_inherits_no_secret(run, monkeypatch):
    for name in ("WEBHOOK_SECRET", "DATABASE_URL", "PRIVATE_KEY_FILE"):
        monkeypatch.setenv(f"PATCHBOT_{name}", "hunter2")
    monkeypatch.setenv("PGPASSWORD", "hunter2")

    result = run("channel.finish(Result('done', json.dumps([dict(os.environ), os.listdir('/dev/fd')])))")

    environment, descriptors = json.loads(result.detail)
    assert "PATH" in environment
    assert "hunter2" not in result.detail
    assert len(descriptors) == 5  # The standard three, the channel, and the listing itself.


def test_a_token_is_reused_until_it_nears_its_end(run):
    tokens = iter([Token("old", time.time() + 60), Token("new", time.time() + 3600)])

    result = run("channel.finish(Result('done', ' '.join(channel.token() for _ in range(3))))", lambda: next(tokens))

    assert result.detail == "old new new"


@pytest.mark.parametrize(
    ("program", "limit", "detail"),
    [
        ("", {"seconds": 3}, "3 seconds"),
        (
            "subprocess.run([sys.executable, '-c', 'import time; x = b\"x\" * 2**27; time.sleep(600)'])",
            {"memory_mb": 100},
            "100 MB of memory",
        ),
        ("for name in 'abc': pathlib.Path(name).write_bytes(os.urandom(2**20))", {"disk_mb": 2}, "2 MB of disk"),
    ],
)
def test_a_job_over_a_limit_is_ended_with_all_that_it_started(run, scratch, program, limit, detail):
    result = run(f"{LEAVES_A_CHILD}{program}\ntime.sleep(600)", **limit)

    assert result == Result("over_limit", f"it needed more than {detail}")
    eventually(lambda: all_ended(scratch))


def test_a_crash_is_a_failure_and_leaves_nothing_behind(run, scratch):
    descriptors = psutil.Process().num_fds()

    assert run(LEAVES_A_CHILD + "os._exit(1)") == Result("failed", "its process died")

    eventually(lambda: all_ended(scratch))
    assert psutil.Process().num_fds() <= descriptors


def test_a_worker_that_loses_its_lease_ends_its_job(run, lease):
    threading.Timer(1, lease.give_up).start()

    assert run("time.sleep(600)").outcome == "interrupted"


def test_a_job_dies_when_its_worker_hangs(run, lease, scratch):
    def hang():
        eventually(lambda: all_ended(scratch))
        return Token("late", 0)

    lease.patience = 3

    assert run(LEAVES_A_CHILD + "channel.token()", hang) == Result("failed", "its process died")
