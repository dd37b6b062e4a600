"""Auto-merge, direct pushes, and the `verify` that they rest on."""

import pytest

from tests.github.world import BRANCH, CONFLICTING, PATCHES, SHIFTED, TOOK_THIRD, changed

VERIFY = "grep -q first_fix tool.c && if grep BROKEN tool.c; then echo error: run $$ broke; exit 1; fi"
BROKEN = SHIFTED + "/* BROKEN */\n"
NEIGHBOUR = changed(SHIFTED, 31, "neighbour(31)")


@pytest.mark.parametrize("rules", ["required_checks", "ruleset_checks"])
def test_auto_merge_is_turned_on_where_checks_are_required(world, rules):
    setattr(world.repo, rules, ["build"])
    world.configure(merge="auto")
    pull = world.opened(TOOK_THIRD)

    assert (pull.auto_merge, pull.state) == ("github-actions[bot]", "open")
    pull.auto_merge = None  # By a person.
    world.assert_at_rest()


@pytest.mark.parametrize(
    ("checks", "source", "reason"),
    [
        ([], SHIFTED, "required checks"),
        (["patchbot"], SHIFTED, "required checks"),
        (["build"], NEIGHBOUR, "was merged"),
    ],
    ids=["no checks", "only our own status", "a merged patch"],
)
def test_auto_merge_waits_for_a_person(world, checks, source, reason):
    world.repo.required_checks = checks
    world.configure(merge="auto")
    pull = world.opened(source)

    assert (pull.auto_merge, pull.state, pull.draft) == (None, "open", False)
    assert reason in pull.body.partition("No auto-merge")[2]


def test_auto_merge_is_off_before_a_conflict_is_pushed(world):
    world.repo.required_checks = ["build"]
    world.configure(merge="auto")
    pull = world.opened()
    world.release("1.2", CONFLICTING)
    at_push = []
    world.github.before("POST", "git-receive-pack", lambda: at_push.append((pull.auto_merge, pull.draft)))
    world.run()

    assert at_push == [(None, True)]
    assert pull.auto_merge is None


def test_a_passed_verify_merges_at_once_where_nothing_is_required(world):
    world.configure(world.entry(verify=VERIFY), merge="auto")
    assert world.opened(SHIFTED, "--verify").merged
    assert world.pin("main") == "1.1"


def test_a_passed_verify_lets_every_series_be_pushed_directly(world):
    world.add_second_series({"verify": VERIFY}, merge="push")
    start = world.repo.head()
    world.release("1.1")
    world.run("--verify")

    assert world.repo.subjects("main", start) == ["Update tool to 1.1", "Update other to 1.1"]
    assert world.repo.pulls == []
    world.assert_at_rest("--verify")


def test_a_push_that_was_reverted_is_not_pushed_again(world):
    settings = world.settings(world.entry(verify=VERIFY), merge="push")
    world.repo.commit({"patchbot.yaml": settings})
    world.release("1.1")
    world.run("--verify")
    world.repo.commit({"patchbot.yaml": settings, **PATCHES})
    world.run("--verify")

    assert (world.pin("main"), world.pull.state) == ("1.0", "open")


def test_a_refresh_of_the_pinned_version_is_pushed_without_verify(world):
    world.release("1.1")
    world.configure(world.entry(version="1.1", merge="push"))
    start = world.repo.head()
    world.run()

    assert world.repo.subjects("main", start) == ["Refresh the patches of tool"]


@pytest.mark.parametrize("merge", ["auto", "push"])
def test_a_reverted_refresh_of_the_pinned_version_does_not_land_again(world, merge):
    world.release("1.1")
    world.configure(world.entry(version="1.1", verify="true"), merge=merge)
    world.run("--verify")
    assert world.repo.read("main", "patches/first.patch") != PATCHES["patches/first.patch"]
    reverted = world.repo.commit(PATCHES)
    world.run("--verify")
    assert world.repo.head() == reverted


def test_each_new_refresh_of_the_pinned_version_is_offered(world):
    world.release("1.1")
    world.configure(world.entry(version="1.1"))
    world.run()
    world.repo.merge(world.pull)
    world.repo.commit({"patches/first.patch": PATCHES["patches/first.patch"]})
    world.run()

    assert [pull.state for pull in world.repo.pulls] == ["closed", "open"]


@pytest.mark.parametrize(
    ("command", "options", "source"),
    [(VERIFY, [], SHIFTED), ("false", ["--verify"], SHIFTED), (VERIFY, ["--verify"], NEIGHBOUR)],
    ids=["not verified", "already failing", "a merged patch"],
)
def test_a_direct_push_becomes_a_pull_request(world, command, options, source):
    world.configure(world.entry(verify=command), merge="push")
    pull = world.opened(source, *options)

    assert (world.pin("main"), pull.draft) == ("1.0", False)
    assert "Not pushed directly" in pull.body


def test_a_protected_branch_gets_a_pull_request_instead_of_the_push(world):
    world.configure(world.entry(verify=VERIFY), merge="push")
    world.repo.git("config", "receive.hideRefs", "refs/heads/main")
    world.opened(SHIFTED, "--verify")

    assert world.pin("main") == "1.0"
    world.assert_at_rest("--verify")


@pytest.mark.parametrize("merge", ["auto", "push"])
def test_a_regression_makes_a_draft_with_the_log_and_lands_nothing(world, merge):
    world.repo.required_checks = ["build"]
    world.configure(world.entry(verify=VERIFY), merge=merge)
    pull = world.opened(BROKEN, "--verify")

    assert (pull.draft, pull.auto_merge, world.repo.status(pull), world.pin("main")) == (True, None, "failure", "1.0")
    shown = pull.body.partition("### Drift")[0]
    assert "error: run" in shown and "Unpatched upstream fails too" in shown
    world.assert_at_rest("--verify")
    world.assert_at_rest()


def test_a_regression_stands_until_a_persons_fix_has_been_verified(world):
    world.configure(world.entry(verify="! grep BROKEN tool.c || ! grep first_fix tool.c"))
    pull = world.opened(BROKEN, "--verify")
    assert "first.patch is the first patch" in pull.body

    world.repo.commit({"patches/series": "first.patch\nthird.patch\n"}, BRANCH)
    world.run("--verify")
    assert (pull.draft, world.repo.status(pull)) == (True, "failure")

    world.repo.commit({"patches/series": "third.patch\n"}, BRANCH)
    world.run()
    assert pull.draft and "not verified yet" in pull.body
    world.run("--verify")
    assert (pull.draft, world.repo.status(pull)) == (False, "success")


def test_content_that_has_passed_is_not_built_again(world, tmp_path):
    world.configure(world.entry(verify=f"echo built >> {tmp_path}/builds"))
    world.opened(SHIFTED, "--verify")
    builds = (tmp_path / "builds").read_text()
    world.assert_at_rest("--verify")

    assert (tmp_path / "builds").read_text() == builds


@pytest.mark.parametrize("meanwhile", ["nothing", "the tag moves", "a patch goes", "the command changes"])
def test_a_saved_verdict_counts_only_for_the_content_that_it_ran_on(world, tmp_path, meanwhile):
    world.configure(world.entry(verify=VERIFY), merge="push")
    world.release("1.1")
    file, reader = tmp_path / "verdicts.json", world.github.issue_token(write=False)
    world.run("--dry-run", "--verify", "--save-verdicts", file, GITHUB_TOKEN=reader)
    match meanwhile:
        case "the tag moves":
            world.release("1.1", files={"configure": "another file\n"})
        case "a patch goes":
            world.repo.commit({"patches/series": "first.patch\n"})
        case "the command changes":
            world.configure(world.entry(verify="true"), merge="push")
    world.run("--verdicts", file, PATCHBOT_CACHE=str(tmp_path / "another job's"))

    assert (world.pin("main"), len(world.repo.pulls)) == (("1.1", 0) if meanwhile == "nothing" else ("1.0", 1))


@pytest.mark.parametrize(("content", "complaint"), [("", "does not hold"), ('{"format":2,"verdicts":7}', "newer")])
def test_unreadable_verdicts_are_refused(world, tmp_path, content, complaint):
    (tmp_path / "verdicts.json").write_text(content)
    assert complaint in world.run("--verdicts", tmp_path / "verdicts.json", status=2).output
