"""What must hold on every forge: the stand-ins for GitHub and GitLab, and a real Gitea."""

import pytest

from tests.bot.world import BRANCH, CONFLICTING, CONTRIBUTOR, RESOLVED, RETYPED, SHIFTED, TOOK_THIRD

with_and_without_write_access = pytest.mark.parametrize("fork", [False, True], ids=["write access", "from a fork"])


@pytest.fixture(params=["github", "gitea", "gitlab"])
def host(request):
    return request.getfixturevalue(request.param)


@with_and_without_write_access
def test_a_conflict_opens_a_draft_and_a_persons_fix_makes_it_ready(world, fork):
    if fork:
        world.use_a_fork()
    pull = world.opened(CONFLICTING)
    assert (pull.title, pull.head, pull.draft) == ("Update tool to 1.1", BRANCH, True)
    assert world.repo.status(pull) == (None if fork else "failure")
    world.assert_at_rest()

    theirs = world.source.commit({"patches/second.patch": RESOLVED}, BRANCH)
    world.run()
    assert (pull.draft, pull.sha, world.repo.status(pull)) == (False, theirs, None if fork else "success")
    assert len(pull.comments) == 1 and "will not push" in pull.comments[0].body
    assert (len(world.repo.issues), BRANCH in world.repo.branches) == ((0, False) if fork else (1, True))
    world.assert_at_rest()


@with_and_without_write_access
def test_a_newer_release_updates_it_and_a_closed_one_stays_closed(world, fork):
    if fork:
        world.use_a_fork()
    pull = world.opened()
    world.repo.commit({"README": "The base moves on, and a fork does not.\n"})
    for version, source, draft in [("1.2", CONFLICTING, True), ("1.3", SHIFTED, False)]:
        world.release(version, source)
        world.run()
        assert (world.pull.title, world.pin(), pull.draft) == (f"Update tool to {version}", version, draft)

    pull.state = "closed"
    assert "not reopened" in world.run().output
    world.release("1.4")
    world.run()
    assert [(one.state, one.title[-3:]) for one in world.repo.pulls] == [("closed", "1.3"), ("open", "1.4")]


def test_without_write_access_a_refused_push_points_to_forks(world):
    world.release("1.1")
    world.use_a_fork()
    world.options = []
    assert "run --fork" in world.run(status=3).output


def test_ticks_and_comments_count_only_from_people_with_write_access(world):
    world.repo.add_label("patches")
    world.configure(labels=["patches"], reviewers=["packager"])
    pull = world.opened(CONFLICTING)
    assert (pull.labels, pull.reviewers) == (["patches"], ["packager"])
    assert f"{'!' if 'merge_requests' in world.run().output else '#'}1 **needs a person**" in world.dashboard.body

    world.repo.tick(pull, "Drop `second.patch`")
    world.repo.comment(pull, "/patchbot drop first.patch")
    world.repo.comment(pull, "/patchbot drop third.patch", CONTRIBUTOR)
    world.run()
    assert (world.repo.read(BRANCH, "patches/series"), pull.draft) == ("third.patch\n", False)
    world.assert_at_rest()


def test_a_writer_accepts_a_suggestion_into_a_commit_of_its_own(world):
    pull = world.opened(RETYPED)
    world.repo.comment(pull, "/patchbot accept second.patch", CONTRIBUTOR)
    world.assert_at_rest()

    world.repo.tick(pull, "Accept")
    world.run()
    assert (pull.draft, world.repo.subjects(BRANCH)) == (False, ["Update tool to 1.1", "Accept 1 suggestion for tool"])
    assert "+long value_30 = second_fix(30);" in world.repo.read(BRANCH, "patches/second.patch")


def test_merging_the_base_in_is_no_takeover_and_a_removed_series_is_closed(world):
    pull = world.opened()
    world.repo.commit({"README": "News.\n"})
    world.repo.update_branch(pull)
    merged = pull.sha
    world.run()
    assert (pull.sha, pull.comments) == (merged, [])

    world.release("1.2")
    world.run()
    assert (pull.title, world.pin()) == ("Update tool to 1.2", "1.2")

    world.configure(world.entry(releases={"ignore": ["*"]}))
    world.run()
    assert (pull.state, world.repo.head(BRANCH)) == ("closed", None)
    world.configure()
    world.run()
    assert [one.state for one in world.repo.pulls] == ["closed", "open"]


def test_it_merges_only_once_the_named_build_has_passed(world):
    world.configure(merge="auto", builds=["build"])
    pull = world.opened()
    for name, state, words in [
        ("DCO", "success", "after `build` passed"),
        ("build", "failure", "`build` did not pass"),
    ]:
        world.repo.report(pull, name, state)
        world.run()
        assert (pull.merged, words in pull.body) == (False, True)

    world.repo.report(pull, "build", "success")
    assert "merged" in world.run().output
    assert (pull.merged, world.pin("main")) == (True, "1.1")
    world.assert_at_rest()


def test_commits_are_made_as_the_tokens_account(world):
    world.configure(commits={"signoff": True})
    world.opened()
    author, signoff = world.repo.git("log", "-1", "--format=%an <%ae>%n%(trailers:key=Signed-off-by)", BRANCH).split(
        "\n"
    )[:2]

    assert world.host.bot in author.partition("<")[2]
    assert signoff == f"Signed-off-by: {author}"


def test_another_bots_bump_is_checked_and_repaired(world):
    world.release("1.1", TOOK_THIRD)
    bump = world.repo.commit({"patchbot.yaml": world.settings(world.entry(version="1.1"))}, "bump")
    pull = world.repo.open_pull("bump", "renovate")
    world.run("--pr", pull.number)
    assert (world.repo.status(pull, "patchbot check"), pull.sha) == ("failure", bump)

    world.run("--pr", pull.number, "--fix")
    assert world.repo.subjects("bump", bump) == ["Refresh the patches of tool", "Drop 1 patch from tool"]
    assert world.repo.status(pull, "patchbot check") == "success"
    assert len(pull.comments) == 1 and "| `third.patch` | upstreamed |" in pull.comments[0].body
    world.assert_at_rest("--pr", pull.number, "--fix")

    world.release("1.2", CONFLICTING)
    world.repo.git("branch", "--force", "bump", "main")
    world.repo.commit({"patchbot.yaml": world.settings(world.entry(version="1.2"))}, "bump")
    world.run("--pr", pull.number)
    assert (
        world.repo.status(pull, "patchbot check"),
        "third_fix" in world.repo.read("bump", "patches/third.patch"),
    ) == ("failure", True)
    assert len(pull.comments) == 1 and "| `second.patch` | **conflict** |" in pull.comments[0].body
