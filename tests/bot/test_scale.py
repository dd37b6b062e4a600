"""Many series: requests, engine work, quota and time."""

import os
import socket
import subprocess
import sys

import pytest

from patchbot.bot.measure import Measurer
from tests.bot.world import BRANCH, CONFLICTING, PATCHES, SHIFTED, SOURCE


def many(world, count, first=(), **forge):
    entries = [world.entry(name=f"tool{number}", path=f"tool{number}") for number in range(count)]
    files = {f"tool{number}/fix.patch": PATCHES["patches/first.patch"] for number in range(count)}
    world.repo.commit({"patchbot.yaml": world.settings(*first, *entries, **forge), **files})


@pytest.fixture
def measured(monkeypatch):
    names, measure = [], Measurer.measure
    monkeypatch.setattr(
        Measurer, "measure", lambda self, one, **room: names.append(one.name) or measure(self, one, **room)
    )
    return names


def test_requests_do_not_grow_with_the_series_that_wait(world):
    world.release("1.1")
    counts = []
    for count in (2, 2, 8, 8):
        many(world, count, max_open=1, dashboard=False)
        world.host.requests.clear()
        world.run()
        counts.append(len(world.host.api_calls))

    assert counts[1] == counts[3]


def test_only_series_with_news_are_carried_again_and_those_that_wait_get_their_turn(world, measured):
    world.release("1.1")
    many(world, 4, max_open=1)
    world.run()
    measured.clear()
    assert (world.run().writes, measured) == ([], [])

    world.repo.commit({"tool3/fix.patch": PATCHES["patches/second.patch"]})
    world.repo.pulls[0].state = "closed"
    measured.clear()
    world.run()
    assert (sorted(measured), world.repo.pulls[1].title) == (["tool0", "tool1", "tool3"], "Update tool1 to 1.1")

    world.release("1.1", files={"NEWS": "The tag has moved.\n"})
    measured.clear()
    world.run()
    assert len(measured) == 4


NEWS = {
    "a moved tag": lambda world: world.release("1.1", files={"NEWS": "The tag has moved.\n"}),
    "a commit on the base branch": lambda world: world.repo.commit({"README": "News.\n"}),
    "a tick": lambda world: world.repo.tick(world.pull, "Drop `first.patch`"),
    "a command": lambda world: world.repo.comment(world.pull, "/patchbot run"),
    "a title": lambda world: setattr(world.pull, "title", "Mine"),
    "a status": lambda world: world.repo.report(world.pull, "patchbot", "failure"),
    "a rule": lambda world: setattr(world.repo, "required_checks", ["build"]),
    "a push": lambda world: world.repo.commit({"NEWS": "mine\n"}, BRANCH),
}


def test_an_open_pull_request_is_carried_again_on_any_news_and_only_then(world, measured):
    world.opened()
    for news, happen in NEWS.items():
        measured.clear()
        assert (world.run().writes, measured) == ([], []), f"before {news}"
        happen(world)
        world.run()
        assert measured == ["tool"], news


def test_a_fresh_checkout_in_another_process_gains_from_the_cache(world, measured, tmp_path):
    """As in a scheduled job."""
    world.repo.required_checks = [f"check {number}" for number in range(9)]  # Each process orders a set in its own way.
    world.release("1.1")
    many(world, 2, max_open=1)
    world.git("clone", "--depth=1", world.repo.path.as_uri(), tmp_path / "job")
    environment = os.environ | world.environment | {"CI": "true"}
    subprocess.run([sys.executable, "-m", "patchbot", "run"], cwd=tmp_path / "job", env=environment, check=True)

    assert (world.run().writes, measured) == ([], [])


def test_an_archive_that_is_replaced_is_news_for_its_pull_request(world, measured, tmp_path):
    def publish(version, source):
        world.release(version, source)
        world.upstream.git("archive", "--prefix=tool/", "-o", tmp_path / f"tool-{version}.tar", f"v{version}")

    archive = {"archive": f"{tmp_path.as_uri()}/tool-{{version}}.tar"}
    world.configure(world.entry(upstream=world.entry()["upstream"] | archive))
    publish("1.0", SOURCE)
    publish("1.1", SHIFTED)
    world.run()
    world.run()
    assert (measured, world.pull.draft) == (["tool"], False)

    publish("1.1", CONFLICTING)
    world.run()
    assert world.pull.draft


def test_a_second_pin_that_is_moved_by_hand_is_news(world):
    places = [{"file": name, "pattern": "V={version}"} for name in ("one.sh", "two.sh")]
    world.release("1.1", SOURCE, {"NEWS": "1.1\n"})
    world.repo.commit({"one.sh": "V=1.1\n", "two.sh": "V=1.1\n"})
    world.configure(world.entry(version=places))
    assert "up to date" in world.run().output

    world.repo.commit({"two.sh": "V=1.0\n"})
    world.run()
    assert world.repo.read(BRANCH, "two.sh") == "V=1.1\n"


def test_out_of_quota_it_reports_what_it_did_and_the_next_run_goes_on(world):
    world.release("1.1")
    many(world, 3)
    world.host.after_write = lambda request: request.path.endswith("/pulls") and setattr(world.host, "quota", 0)
    output = world.run(status=3).output
    assert "tool0 1.1 (1 offset): opened" in output and "It has 2 series left" in output

    world.host.after_write = world.host.quota = None
    world.run()
    assert (len(world.repo.pulls), world.dashboard.body.count("ready")) == (3, 3)


def test_a_silent_host_is_named_costs_no_other_pull_request_and_goes_last_next_time(world, measured):
    world.release("1.1")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        upstream = {"git": f"http://127.0.0.1:{silent.getsockname()[1]}/slow.git", "timeout": 1}
        many(world, 1, [world.entry(name="slow", upstream=upstream)])
        world.run(status=3)
        world.pull.state = "closed"
        measured.clear()
        world.run(status=3)

    assert measured == ["tool0", "slow"]
    assert "**Error:**" in next(line for line in world.dashboard.body.splitlines() if "`slow`" in line)


def test_nothing_is_built_for_a_series_that_must_wait(world, tmp_path):
    world.add_second_series({"verify": f"echo >> {tmp_path}/builds"}, max_open=1)
    world.opened(SHIFTED, "--verify")

    assert len((tmp_path / "builds").read_text()) == 2  # The pinned release and the new one.
    assert "waiting" in world.dashboard.body
