"""Many series: requests, engine work, quota and time."""

import socket

import pytest

from patchbot.bot.measure import Measurer
from tests.bot.world import PATCHES, SHIFTED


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
    world.assert_at_rest()
    assert measured == ["tool0"]

    world.repo.commit({"tool3/fix.patch": PATCHES["patches/second.patch"]})
    world.repo.pulls[0].state = "closed"
    measured.clear()
    world.run()
    assert (sorted(measured), world.repo.pulls[1].title) == (["tool0", "tool1", "tool3"], "Update tool1 to 1.1")

    world.release("1.1", files={"NEWS": "The tag has moved.\n"})
    measured.clear()
    world.run()
    assert len(measured) == 4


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
