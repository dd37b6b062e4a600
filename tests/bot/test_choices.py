"""Tick boxes and `/patchbot` comments."""

import pytest

from patchbot.bot.choices import commands, new_ticks
from tests.bot.world import BRANCH, CONFLICTING


def series(world):
    return world.repo.read(BRANCH, "patches/series").split()


def test_a_tick_drops_a_patch_survives_updates_and_can_be_taken_back(world):
    pull = world.opened(CONFLICTING)
    world.repo.tick(pull, "second.patch")
    assert new_ticks(pull.body)
    world.run()
    assert (series(world), pull.draft, world.repo.status(pull)) == (["first.patch", "third.patch"], False, "success")
    assert "Dropped on request" in pull.body and not new_ticks(pull.body)

    world.release("1.2", CONFLICTING)
    world.run()
    assert (series(world), world.pin()) == (["first.patch", "third.patch"], "1.2")

    world.repo.tick(pull, "second.patch")
    world.run()
    assert "second.patch" in series(world) and pull.draft


def test_a_tick_made_during_a_run_is_not_lost(world):
    pull = world.opened()
    world.release("1.2")
    world.host.before("POST", "git-receive-pack", lambda: world.repo.tick(pull, "first.patch"))
    world.run()

    assert (series(world), world.pin()) == (["second.patch", "third.patch"], "1.2")


@pytest.mark.parametrize("editor", ["stranger", "another-app[bot]"])
def test_only_people_with_write_access_are_obeyed(world, editor):
    pull = world.opened()
    world.repo.tick(pull, "first.patch", editor)
    world.repo.comment(pull, "/patchbot drop second.patch", editor)
    world.run()

    assert len(series(world)) == 3
    assert "[x]" not in pull.body


def test_comments_are_obeyed_once(world):
    pull = world.opened()
    world.repo.comment(pull, "/patchbot drop `first.patch`\r\n/patchbot drop third.patch \r\n/patchbot drop fourth")
    world.repo.comment(pull, "Do not say\n/patchbot drop second.patch")
    world.run()
    assert series(world) == ["second.patch"]
    assert "no patch named `fourth`" in pull.comments[-1].body

    world.repo.tick(pull, "first.patch")
    world.repo.comment(pull, "/patchbot keep third.patch")
    world.run()
    assert len(series(world)) == 3
    world.assert_at_rest()


@pytest.mark.parametrize("by_comment", [False, True])
def test_a_fresh_start_rebuilds_the_branch_and_keeps_a_persons_commits_elsewhere(world, by_comment):
    pull = world.opened()
    world.repo.tick(pull, "first.patch")
    world.run()
    theirs = world.repo.commit({"NEWS": "mine\n"}, BRANCH)
    world.release("1.2")
    world.run()
    if by_comment:
        world.repo.comment(pull, "/patchbot fresh start")
    else:
        world.repo.tick(pull, "Fresh start")
    world.run()

    assert (world.repo.read(BRANCH, "NEWS"), world.pin()) == (None, "1.2")
    assert series(world) == ["second.patch", "third.patch"]
    kept = f"patchbot-kept/tool--{theirs[:10]}"
    assert world.repo.head(kept) == theirs and kept in pull.comments[-1].body
    world.assert_at_rest()


def test_a_fresh_start_needs_no_comments(world):
    pull = world.opened()
    world.repo.commit({"NEWS": "mine\n"}, BRANCH)
    world.repo.tick(pull, "Fresh start")
    world.host.fail("POST", "/comments$", 404, "Not Found")
    world.run()

    assert world.repo.read(BRANCH, "NEWS") is None


def test_what_is_a_command():
    def is_command(comment):
        return bool(list(commands(comment)))

    assert all(map(is_command, ["/patchbot run", " /patchbot fresh-start\r\nThanks", "/patchbot drop a b.patch"]))
    assert not any(map(is_command, ["> /patchbot run", "/patchbot", "/patchbot dropped", "/patchbots run", ""]))
