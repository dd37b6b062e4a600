"""`run --pr N`, on a stranger's pull request."""

from tests.bot.world import CONFLICTING, PATCHES, SHIFTED, SOURCE, TOOK_THIRD, changed, patch
from tests.forges.github import GitHub


def checked(world, files):
    world.repo.commit(files, "proposal")
    pull = world.repo.open_pull("proposal", author="stranger", fork=True)
    world.run("--pr", pull.number)
    (run,) = world.repo.check_runs
    assert (run["head_sha"], run["status"]) == (pull.sha, "completed")
    return run


def notes(run):
    return [(note["path"], note["start_line"], note["annotation_level"]) for note in run["annotations"]]


def test_a_drifting_hunk_is_annotated_where_it_stands_in_the_patch(world):
    run = checked(world, {"patches/first.patch": "Why.\n\n" + patch(SHIFTED, changed(SHIFTED, 10, "other(10)"))})

    assert (run["conclusion"], notes(run)) == ("success", [("patches/first.patch", 5, "notice")])
    assert "offset -1" in run["annotations"][0]["message"]
    world.assert_at_rest("--pr", 1)


def test_a_bump_that_leaves_a_conflict_fails(world):
    world.release("1.1", CONFLICTING)
    run = checked(world, {"patchbot.yaml": world.settings(world.entry(version="1.1"))})

    assert run["conclusion"] == "failure"
    assert notes(run)[0] == ("patches/second.patch", 3, "failure")
    assert "rewritten(3, 0)" in run["output"]["summary"]


def test_a_bump_fails_where_gnu_patch_would_pick_a_twin(world):
    block = "".join(f"setting_{number} = off\n" for number in range(7))
    old, new = f"[live]\n{block}", f"[test]\n{block}\n[live]\n{block}"
    world.release("1.0", SOURCE, {"conf": old})
    world.release("1.1", SOURCE, {"conf": new})
    world.repo.commit({"patches/first.patch": patch(old + "\n", old.replace("3 = off", "3 = on") + "\n", "conf")})

    assert checked(world, {"patchbot.yaml": world.settings(world.entry(version="1.1"))})["conclusion"] == "failure"


def test_it_names_no_upstream_and_runs_no_command(world, tmp_path):
    with GitHub(tmp_path / "elsewhere") as elsewhere:
        theirs = {"upstream": {"git": f"{elsewhere.server_url}/a/b.git"}, "verify": f"touch {tmp_path}/ran"}
        settings = world.settings(world.entry(**theirs), world.entry(name="new", path="more", **theirs))
        run = checked(world, {"patchbot.yaml": settings, "more/a.patch": PATCHES["patches/first.patch"]})

    assert elsewhere.requests == [] and not (tmp_path / "ran").exists()
    assert (run["conclusion"], run["output"]["title"]) == ("neutral", "3 clean, 2 not checked")
    assert "runs no command" in world.run("--pr", 1, "--verify", status=2).output


def test_another_upstream_is_never_green_but_another_timeout_is(world):
    upstream = world.entry()["upstream"]
    run = checked(world, {"patchbot.yaml": world.settings(world.entry(upstream=upstream | {"tag": "fork-{version}"}))})
    assert run["conclusion"] == "neutral"

    world.repo.commit({"patchbot.yaml": world.settings(world.entry(upstream=upstream | {"timeout": 500}))}, "slow")
    world.run("--pr", world.repo.open_pull("slow").number)
    assert world.repo.check_runs[-1]["conclusion"] == "success"


def test_a_series_that_the_base_cannot_read_either_is_named_only_where_it_is_touched(world):
    world.add_second_series()
    world.configure(
        world.entry(), world.entry(name="other", path="more", version={"file": "V", "pattern": "{version}"})
    )
    run = checked(world, {"more/first.patch": PATCHES["patches/second.patch"]})
    assert (run["conclusion"], run["output"]["title"]) == ("neutral", "1 not checked")

    world.repo.commit({"README": "words\n"}, "words")
    world.assert_at_rest("--pr", world.repo.open_pull("words").number)


def test_one_that_lags_behind_its_base_is_checked_as_it_would_merge(world):
    world.repo.commit({"patches/first.patch": patch(SHIFTED, changed(SHIFTED, 10, "other(10)"))}, "proposal")
    world.release("1.1", TOOK_THIRD)
    world.repo.commit({"patchbot.yaml": world.settings(world.entry(version="1.1")), "patches/series": "first.patch\n"})
    run = checked(world, {})

    assert (run["conclusion"], run["output"]["title"]) == ("success", "1 clean")


def test_one_into_a_branch_without_settings_gets_no_check(world):
    world.repo.commit({"patchbot.yaml": None}, "pages")
    world.repo.commit({"index.html": "Hello\n"}, "proposal")
    pull = world.repo.open_pull("proposal", base="pages")

    assert world.run("--pr", pull.number).writes == []


def test_with_a_read_only_token_the_exit_status_is_the_check(world):
    world.release("1.1", CONFLICTING)
    world.repo.commit({"patchbot.yaml": world.settings(world.entry(version="1.1"))}, "proposal")
    world.repo.open_pull("proposal", author="stranger", fork=True)
    output = world.run(
        "--pr", 1, status=1, GITHUB_TOKEN=world.host.issue_token(write=False), GITHUB_ACTIONS="true"
    ).output
    assert "\n::error file=patches/second.patch,line=3," in output

    world.run("--pr", 1, GITHUB_TOKEN=world.host.issue_token("packager"))
    assert (world.repo.check_runs, world.repo.status(world.pull, "patchbot check")) == ([], "failure")


def test_broken_settings_fail_the_check(world):
    run = checked(world, {"patchbot.yaml": "seires: []\n"})
    assert run["conclusion"] == "failure" and "seires" in run["output"]["summary"]


def test_a_pull_request_that_touches_no_series_gets_no_check(world):
    world.repo.commit({"README": "words\n"}, "words")
    world.repo.open_pull("words")
    world.repo.commit({"patches/series": "first.patch\n"})
    world.assert_at_rest("--pr", 1)


def test_many_annotations_go_in_batches_and_none_twice(world):
    long = "".join(f"line {number}\n" for number in range(1200))
    world.release("1.0", SOURCE, {"long": long})
    for method in ("POST", "PATCH"):
        world.host.fail(method, "/check-runs", after=True)
    run = checked(world, {"patches/first.patch": patch("\n" + long, "\n" + long.replace("5\n", "5!\n"), "long")})

    assert len(set(notes(run))) == len(notes(run)) == 120


def test_another_commit_beside_the_same_version_fails(world):
    build = "VERSION=1.0\nCOMMIT={}\n".format
    world.configure(world.entry(version={"file": "build", "pattern": "VERSION={version}"}))
    world.repo.commit({"build": build(world.upstream.git("rev-parse", "v1.0").strip())})
    run = checked(world, {"build": build("ab" * 20)})
    assert run["conclusion"] == "failure" and "build, line 2" in run["output"]["summary"]


def test_a_bump_fails_where_quilt_has_refreshed_a_hunk_on_a_twin(world):
    block = "".join(f"setting_{number} = off\n" for number in range(7))
    old, new = f"[live]\n{block}\n", f"# Settings\n[test]\n{block}\n[live]\n{block}\n"
    world.release("1.0", SOURCE, {"conf": old})
    world.release("1.1", SOURCE, {"conf": new})
    written, refreshed = (patch(text, text.replace("3 = off", "3 = on", 1), "conf") for text in (old, new))
    world.repo.commit({"patches/first.patch": written})

    run = checked(
        world, {"patchbot.yaml": world.settings(world.entry(version="1.1")), "patches/first.patch": refreshed}
    )
    assert run["conclusion"] == "failure" and "was refreshed where GNU patch put it" in run["output"]["summary"]
