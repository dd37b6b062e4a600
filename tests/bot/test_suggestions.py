"""A suggestion lands only when someone accepts it."""

import subprocess

import pytest

from patchbot.bot.verdicts import CommandResults, SavedAttempt, load_results, save_results
from patchbot.series import Attempt
from tests.bot.world import BRANCH, CONFLICTING, PATCHES, RETYPED, SOURCE, changed, patch


@pytest.fixture
def tries(world, tmp_path):
    """A command that settles the conflict, and notes each try."""
    command = f"echo >> {tmp_path}/tries; git checkout --ours tool.c; sed -i 's/rewritten/second_fix/' tool.c"
    world.configure(world.entry(resolve_with=command))

    def both_jobs():
        file, reader = tmp_path / "findings.json", world.host.issue_token(write=False)
        world.run("--dry-run", "--verify", "--save-verdicts", file, GITHUB_TOKEN=reader)
        count = len((tmp_path / "tries").read_text())
        world.run("--verdicts", file)
        assert len((tmp_path / "tries").read_text()) == count, "the job that may write ran the command"
        return count

    return both_jobs


@pytest.mark.parametrize("by_comment", [False, True])
def test_a_command_tries_once_and_its_result_lands_in_a_commit_of_its_own(world, tries, by_comment):
    world.release("1.1", CONFLICTING)
    assert (tries(), tries()) == (1, 1)
    pull = world.pull
    assert pull.draft and "+int value_30 = second_fix(3, 0);" in pull.body
    assert world.repo.read(BRANCH, "patches/second.patch") == PATCHES["patches/second.patch"]
    world.assert_at_rest()

    if by_comment:
        world.repo.comment(pull, "/patchbot accept second.patch\n/patchbot accept first.patch")
    else:
        world.repo.tick(pull, "Accept")
    world.run()
    assert (pull.draft, world.repo.subjects(BRANCH)) == (False, ["Update tool to 1.1", "Accept 1 suggestion for tool"])
    assert "second_fix(3, 0)" in world.repo.read(BRANCH, "patches/second.patch")
    assert [comment.body.partition("\n")[2] for comment in pull.comments[1:]] == [
        "There is no suggestion for `first.patch`."
    ] * by_comment
    world.assert_at_rest()
    assert (tries(), pull.draft) == (1, False)


def test_an_acceptance_does_not_cover_another_suggestion(world, tries):
    world.release("1.1", CONFLICTING)
    tries()
    world.repo.tick(world.pull, "Accept")
    world.release("1.2", changed(CONFLICTING.replace("(3, 0)", "(4, 0)"), 5, "other(5)"))

    assert (tries(), world.pull.draft) == (2, True)
    assert world.repo.read(BRANCH, "patches/second.patch") == PATCHES["patches/second.patch"]
    assert "accepted for `second.patch` is not the one for 1.2" in world.pull.comments[0].body
    world.assert_at_rest()


def test_a_comment_made_during_a_run_does_not_accept_the_suggestion_that_the_run_brings(world):
    pull = world.opened(RETYPED)
    world.release("1.2", RETYPED.replace("long", "short"))
    world.host.before("POST", "git-receive-pack", lambda: world.repo.comment(pull, "/patchbot accept second.patch"))
    world.run()
    world.run()

    assert (pull.draft, world.repo.read(BRANCH, "patches/second.patch")) == (True, PATCHES["patches/second.patch"])
    assert "+short value_30" in pull.body and "is not the one for 1.2" in pull.comments[-1].body


def test_a_command_that_cannot_be_obeyed_is_answered(world):
    pull = world.opened(RETYPED)
    world.repo.comment(pull, "/patchbot accept")
    world.run()
    assert "`/patchbot accept NAME`" in pull.comments[-1].body

    theirs = world.repo.commit({"NEWS": "mine\n"}, BRANCH)
    world.repo.comment(pull, "/patchbot accept patches/second.patch")
    world.run()
    assert pull.sha == theirs and " --to 1.1 --accept second.patch` on it" in pull.comments[-1].body


def test_the_command_does_not_try_again_for_a_pull_request_that_was_closed(world, tries):
    world.release("1.1", CONFLICTING)
    tries()
    world.pull.state = "closed"

    assert (tries(), len(world.repo.pulls)) == (1, 1)


def test_the_results_of_many_large_attempts_fit_in_an_environment_variable(tmp_path):
    sizes = [200_000, 50_000, 50_000, 10]
    attempts = [SavedAttempt(str(size), Attempt("agent", "1.1", b"x" * size)) for size in sizes]
    save_results(file := tmp_path / "results.json", [CommandResults(attempts=tuple(attempts))])

    subprocess.run(["true"], env={"VERDICTS": file.read_text()}, check=True)
    assert [len(one.attempt.content or b"") for one in load_results(file).attempts] == [0, 50_000, 10]


def test_a_suggestion_that_builds_on_another_is_taken_only_with_it(world):
    fixed = changed(SOURCE, 30, "second_fix(30)")
    world.repo.commit({"patches/third.patch": patch(fixed, fixed.replace("(30);", "(30) + 1;"))})
    pull = world.opened(RETYPED)
    world.repo.tick(pull, "Accept the suggestion for `third.patch`")
    world.run()
    assert pull.draft and "builds on that for `second.patch`" in pull.comments[0].body

    world.repo.comment(pull, "/patchbot accept second.patch\n/patchbot accept third.patch")
    world.run()
    assert (pull.draft, world.repo.subjects(BRANCH)[-1]) == (False, "Accept 2 suggestions for tool")
    assert "+long value_30 = second_fix(30) + 1;" in world.repo.read(BRANCH, "patches/third.patch")
    world.assert_at_rest()
