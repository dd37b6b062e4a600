"""A suggestion lands only when someone accepts it."""

import pytest

from tests.bot.world import BRANCH, CONFLICTING, PATCHES, changed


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
