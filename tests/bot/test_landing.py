"""Auto-merge, direct pushes, and the `verify` that they rest on."""

import pytest
from msgspec.structs import replace

from patchbot.reasons import Why
from patchbot.rebase import series
from patchbot.report import Doubt, Place
from tests.bot.world import BRANCH, CONFLICTING, PATCHES, SHIFTED, SOURCE, TOOK_THIRD, patch

VERIFY = "grep -q first_fix tool.c && if grep BROKEN tool.c; then echo error: run $$ broke; exit 1; fi"
BROKEN = SHIFTED + "/* BROKEN */\n"
FUZZY = SHIFTED.replace("int value_8 ", "/* A note. */\nint value_8 ")
NEIGHBOUR = SHIFTED.replace("int value_31 ", "/* A note. */\nint value_31 ")


@pytest.mark.parametrize("rules", ["required_checks", "ruleset_checks"])
def test_auto_merge_is_turned_on_where_checks_are_required(world, rules):
    setattr(world.repo, rules, ["build"])
    world.configure(merge="auto", builds=["build"])
    pull = world.opened(TOOK_THIRD)

    assert (pull.auto_merge, pull.state) == ("github-actions[bot]", "open")
    assert "patchbot turned on auto-merge" in pull.body
    pull.auto_merge = None  # By a person.
    world.repo.report(pull, "build", "success")
    world.assert_at_rest()


@pytest.mark.parametrize(
    ("checks", "builds", "source", "reason"),
    [
        (["DCO"], [], SHIFTED, "`forge.builds`"),
        (["patchbot", "patchbot check"], ["patchbot", "patchbot check"], SHIFTED, "`forge.builds`"),
        (["build"], ["build"], NEIGHBOUR, "was merged"),
    ],
    ids=["a check that is no build", "only our own", "a merged patch"],
)
def test_auto_merge_waits_for_a_person(world, checks, builds, source, reason):
    world.repo.required_checks = checks
    world.configure(merge="auto", builds=builds)
    pull = world.opened(source)

    assert (pull.auto_merge, pull.state, pull.draft) == (None, "open", False)
    assert reason in pull.body.partition("No auto-merge")[2]


def test_auto_merge_is_off_before_a_conflict_is_pushed(world):
    world.repo.required_checks = ["build"]
    world.configure(merge="auto", builds=["build"])
    pull = world.opened()
    assert pull.auto_merge
    world.release("1.2", CONFLICTING)
    at_push = []
    world.host.before("POST", "git-receive-pack", lambda: at_push.append((pull.auto_merge, pull.draft)))
    world.run()

    assert at_push == [(None, True)]
    assert pull.auto_merge is None


@pytest.mark.parametrize(
    "repository",
    [{"auto_merge_allowed": False}, {"required_checks": ["DCO"]}],
    ids=["not allowed", "the build is not required"],
)
def test_where_auto_merge_would_not_wait_for_the_build_a_later_run_merges(world, repository):
    vars(world.repo).update({"required_checks": ["build"]} | repository)
    world.configure(merge="auto", builds=["build"])
    pull = world.opened()
    assert (pull.auto_merge, "turned on" in pull.body, "Not merged yet" in pull.body) == (None, False, True)

    run = {"id": 1, "name": "build", "head_sha": pull.sha, "status": "completed", "annotations": []}
    world.repo.report(pull, "DCO", "success")
    for conclusion in ("skipped", "success"):
        world.repo.check_runs[:] = [run | {"conclusion": conclusion}]
        world.run()
        assert pull.merged == (conclusion == "success")


@pytest.mark.parametrize(
    "rules",
    [
        {"linear_history": True},
        {"rulesets": [{"type": "required_linear_history"}]},
        {"signed_commits": True, "linear_history": True},
    ],
)
def test_it_merges_by_a_method_that_the_rules_allow(world, rules):
    vars(world.repo).update(rules)
    world.configure(world.entry(verify="true"), merge="auto")

    assert world.opened(SHIFTED, "--verify").merged
    assert sum(request.method == "PUT" for request in world.host.writes) == 1


def test_a_patch_that_the_base_gains_during_the_run_is_carried_before_the_merge(world):
    added = {"patches/series": PATCHES["patches/series"] + "new.patch\n"}
    added["patches/new.patch"] = patch("old\n", "fixed\n", "NEWS")
    world.release("1.0", SOURCE, {"NEWS": "old\n"})
    world.release("1.1", SHIFTED, {"NEWS": "rewritten\n"})
    world.configure(world.entry(verify="true"), merge="auto")
    world.host.before("POST", "/pulls$", lambda: world.repo.commit(added))
    world.run("--verify")

    assert (world.pull.merged, world.pull.draft) == (False, True)


def test_a_refused_merge_is_quoted_once_and_tried_again(world):
    world.repo.auto_merge_allowed = False
    world.configure(world.entry(verify="true"), merge="auto")
    world.host.fail("PUT", "/merge$", 405, "At least 1 approving review is required", times=6)
    pull = world.opened(SHIFTED, "--verify")
    assert "approving review" in pull.body.partition("Not merged yet")[2]
    assert {request.method for request in world.run().writes} == {"PUT"}

    world.run()
    assert pull.merged


@pytest.mark.parametrize("rules", ["required_checks", "ruleset_checks"])
def test_where_branches_must_be_up_to_date_ours_follows_its_base(world, rules):
    vars(world.repo).update({rules: ["build"], "up_to_date": True})
    world.configure(merge="auto", builds=["build"])
    pull = world.opened()
    base = world.repo.commit({"README": "unrelated\n"})
    world.run()

    assert (world.repo.git("rev-parse", f"{BRANCH}~").strip(), pull.auto_merge) == (base, "github-actions[bot]")
    world.assert_at_rest()


@pytest.mark.parametrize("merge", ["auto", "push"])
def test_an_archive_that_nothing_vouches_for_does_not_land_even_with_no_checksum_to_write(world, merge):
    world.release("1.1")
    for version in ("1.0", "1.1"):
        world.upstream.git("archive", "--prefix=tool/", "-o", world.folder / f"tool-{version}.tar.gz", f"v{version}")
    upstream = {**world.entry()["upstream"], "archive": f"{world.folder.as_uri()}/tool-{{version}}.tar.gz"}
    world.configure(world.entry(upstream=upstream, verify="true"), merge=merge)
    world.run("--verify")

    assert (world.pin("main"), world.pull.draft) == ("1.0", False)
    assert "`tool-1.1.tar.gz` was not verified" in world.pull.body


@pytest.mark.parametrize("merge", ["auto", "push"])
def test_a_doubt_leaves_it_ready_but_lands_nothing(world, monkeypatch, merge):
    def doubting(*arguments):
        report, doubt = carry(*arguments), Doubt(Why.ACCEPTED, Place("tool.c", 12))
        return replace(report, patches=(replace(report.patches[0], doubts=(doubt,)), *report.patches[1:]))

    carry = series.carry
    monkeypatch.setattr(series, "carry", doubting)
    world.configure(world.entry(verify="true"), merge=merge)
    pull = world.opened(SHIFTED, "--verify")

    assert (world.pin("main"), pull.draft, pull.auto_merge) == ("1.0", False, None)
    assert "there are doubts" in pull.body and "tool.c:12" in pull.body.partition("### Drift")[0]


def test_a_password_in_the_log_reaches_neither_the_body_nor_the_saved_verdict(world, tmp_path):
    (tmp_path / "login").write_text("https://me:hunter2@example.org/x DB_PASSWORD=swordfish only-in-a-variable")
    world.configure(world.entry(verify=f"! grep BROKEN tool.c || (cat {tmp_path}/login; exit 1)"))
    world.release("1.1", BROKEN)
    world.run("--verify", "--save-verdicts", tmp_path / "verdicts", DEPLOY_KEY="only-in-a-variable")

    for said in world.pull.body, (tmp_path / "verdicts").read_text():
        assert "example.org/x" in said
        assert not any(secret in said for secret in ("hunter2", "swordfish", "only-in-a-variable"))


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
    world.release("1.1", FUZZY)
    world.configure(world.entry(version="1.1", merge="push"))
    start = world.repo.head()
    world.run()

    assert world.repo.subjects("main", start) == ["Refresh the patches of tool"]


@pytest.mark.parametrize("merge", ["auto", "push"])
def test_a_reverted_refresh_of_the_pinned_version_does_not_land_again(world, merge):
    world.release("1.1", FUZZY)
    world.configure(world.entry(version="1.1", verify="true"), merge=merge)
    world.run("--verify")
    assert world.repo.read("main", "patches/first.patch") != PATCHES["patches/first.patch"]
    reverted = world.repo.commit(PATCHES)
    world.run("--verify")
    assert world.repo.head() == reverted


def test_each_new_refresh_of_the_pinned_version_is_offered(world):
    world.release("1.1", FUZZY)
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
    file, reader = tmp_path / "verdicts.json", world.host.issue_token(write=False)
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
