"""From a new upstream tag to a pull request."""

import shutil
import subprocess

import pytest
from msgspec.structs import replace

from patchbot.project.tracking import track
from tests.bot.world import BRANCH, CONFLICTING, PATCHES, SHIFTED, TOOK_THIRD, World, changed
from tests.forges.github import GitHub, route
from tests.forges.server import GRAPHQL, Refusal
from tests.tools import require_program


def test_a_settled_series_gets_a_ready_pull_request_that_gnu_patch_accepts(world, tmp_path):
    pull = world.opened()

    assert (pull.title, pull.draft, pull.head, pull.base) == ("Update tool to 1.1", False, BRANCH, "main")
    assert (world.repo.status(pull), world.pin()) == ("success", "1.1")
    assert "| `first.patch` | offset | +1 |  |" in pull.body
    (tmp_path / "tool.c").write_text(SHIFTED)
    for name in world.repo.read(BRANCH, "patches/series").split():
        content = world.repo.read(BRANCH, f"patches/{name}")
        command = [require_program("patch"), "-p1", "--fuzz=0"]
        applied = subprocess.run(command, input=content, cwd=tmp_path, text=True, capture_output=True, check=True)
        assert applied.stdout == "patching file tool.c\n"
    world.assert_at_rest()


def test_a_conflict_gets_a_draft_with_the_settled_work_and_an_explanation(world):
    world.release("1.1", CONFLICTING, message="Compute it another way")
    world.run()

    pull = world.pull
    assert (pull.draft, world.repo.status(pull), world.pin()) == (True, "failure", "1.1")
    assert world.repo.read(BRANCH, "patches/second.patch") == PATCHES["patches/second.patch"]
    assert world.repo.read(BRANCH, "patches/first.patch") != PATCHES["patches/first.patch"]
    explanation = pull.body.partition("### Drift")[0]
    for part in ("+int value_30 = second_fix(30);", "-int value_30 = compute(30);", "+int value_30 = rewritten(3, 0);"):
        assert part in explanation
    assert "Compute it another way" in explanation
    assert "patchbot resolve tool" in explanation
    world.assert_at_rest()


def test_refresh_drops_and_merges_are_separate_commits_and_a_drop_shows_its_evidence(world):
    pull = world.opened(changed(TOOK_THIRD, 31, "neighbour(31)"))

    assert world.repo.subjects(BRANCH) == [
        "Update tool to 1.1",
        "Drop 1 patch from tool",
        "Merge 1 patch of tool with 1.1",
    ]
    evidence = "tool.c:51: int value_50 = third_fix(50);"
    assert evidence in pull.body.partition("### Dropped")[2]
    assert evidence in world.repo.git("log", "-1", f"{BRANCH}~")
    assert world.repo.read(BRANCH, "patches/third.patch") is None


def test_an_unverified_download_is_listed_and_holds_auto_merge_back(world):
    world.release("1.1")
    for version in ("1.0", "1.1"):
        world.upstream.git("archive", "--prefix=tool/", "-o", world.folder / f"tool-{version}.tar.gz", f"v{version}")
    old = subprocess.check_output(["sha256sum", world.folder / "tool-1.0.tar.gz"], text=True).split()[0]
    upstream = {**world.entry()["upstream"], "archive": f"{world.folder.as_uri()}/tool-{{version}}.tar.gz"}
    world.repo.commit({"build.sh": f"SUM={old}\n"})
    world.configure(
        world.entry(upstream=upstream, checksum={"file": "build.sh", "pattern": "SUM=(.*)"}),
        merge="auto",
        builds=["build"],
    )
    world.repo.required_checks = ["build"]
    world.run()

    assert "tool-1.1.tar.gz was not verified" in world.pull.body.partition("### Before merging")[2]
    assert world.pull.auto_merge is None


def test_the_users_work_tree_index_and_branches_are_left_alone(world):
    (world.checkout / "patches/first.patch").write_text("staged\n")
    world.git("add", ".")
    (world.checkout / "patches/second.patch").write_text("unsaved work\n")

    def state():
        return [world.git(*words.split()) for words in ("status -s", "diff HEAD", "ls-files -s", "branch -v")]

    before = state()
    world.opened()

    assert state() == before
    assert "first_fix" in world.repo.read(BRANCH, "patches/first.patch")


def check_out_as_actions_does(world):
    url = world.git("remote", "get-url", "origin").strip()
    shutil.rmtree(world.checkout)
    world.git("clone", "--depth=1", world.repo.path.as_uri(), world.checkout, cwd=world.folder)
    world.git("remote", "set-url", "origin", url)
    world.git("config", f"http.{world.host.server_url}/.extraheader", "AUTHORIZATION: basic b2xkOm9sZA==")
    world.environment["GITHUB_ACTIONS"] = "true"


def test_a_shallow_checkout_with_a_saved_token_works_as_actions_checkout_leaves_it(world):
    world.repo.commit({"README": "more history\n"})
    check_out_as_actions_does(world)
    world.opened()

    assert world.repo.subjects(BRANCH) == ["Update tool to 1.1"]
    world.assert_at_rest()


def test_a_shallow_checkout_follows_a_branch_that_lags(world):
    world.repo.commit({"README": "more history\n"})
    pull = world.opened()
    theirs = world.repo.commit({"NEWS": "mine\n"}, BRANCH)
    world.repo.commit({"README": "yet more\n"})
    check_out_as_actions_does(world)
    world.run()
    world.repo.tick(pull, "Fresh start")
    world.run()

    assert world.repo.head(f"patchbot-kept/tool--{theirs[:10]}") == theirs


def test_in_a_clone_of_a_fork_it_works_on_the_repository_that_was_named(world):
    fork = world.host.create("someone/tools", {"patchbot.yaml": world.settings(), **PATCHES})
    world.git("remote", "set-url", "origin", f"{world.host.server_url}/{fork.name}.git")

    assert world.opened().head == BRANCH
    assert list(fork.branches) == ["main"]


def test_a_clone_that_git_will_not_open_is_named(world):
    assert "safe.directory" in world.run(status=2, GIT_TEST_ASSUME_DIFFERENT_OWNER="1").output


def test_settings_may_lie_in_a_subfolder_beside_other_settings(world):
    nested = {f"vendor/{path}": content for path, content in {"patchbot.yaml": world.settings(), **PATCHES}.items()}
    world.repo.commit(nested)
    world.git("pull", world.repo.path)
    world.opened()
    world.run(cwd=world.checkout / "vendor/patches")

    assert [pull.state for pull in world.repo.pulls] == ["open", "open"]
    touched = world.repo.git("diff", "--name-only", "main", world.repo.pulls[1].head).split()
    assert touched and all(path.startswith("vendor/") for path in touched)
    world.assert_at_rest()


def test_a_dry_run_needs_no_token_remote_or_repository(world):
    world.release("1.1", CONFLICTING)
    shutil.rmtree(world.checkout / ".git")
    output = world.run("--dry-run", **dict.fromkeys(world.environment)).output

    assert output.startswith("# Update tool to 1.1\n\nCarries **tool** from 1.0 to **1.1**")
    assert "rewritten(3, 0)" in output
    assert world.host.requests == []


def test_a_dry_run_with_a_token_prints_what_the_real_run_then_writes(world):
    world.release("1.1", CONFLICTING)
    dry = world.run("--dry-run")
    world.run()

    assert dry.writes == []
    assert world.pull.body.rpartition("<!--")[0] in dry.output

    world.repo.tick(world.pull, "second.patch")
    as_someone_else = world.run("--dry-run", GITHUB_TOKEN=world.host.issue_token("packager", write=False))
    assert "Dropped on request" in as_someone_else.output


@pytest.mark.parametrize(
    ("variable", "value"),
    [("GITHUB_TOKEN", None), ("GITHUB_REPOSITORY", None), ("GITHUB_REPOSITORY", "tools"), ("GITHUB_API_URL", "api")],
)
def test_a_missing_or_wrong_variable_is_named(world, variable, value):
    assert variable in world.run(status=2, **{variable: value}).output


@pytest.mark.parametrize("left_out", ["GITHUB_API_URL", "GITHUB_SERVER_URL"])
def test_either_address_of_an_enterprise_server_implies_the_other(world, left_out):
    world.release("1.1")
    world.run(**{left_out: None})
    assert world.pull.title == "Update tool to 1.1"


def test_a_series_that_is_up_to_date_gets_no_pull_request(world):
    assert "up to date" in world.run().output
    assert (world.repo.pulls, list(world.repo.branches)) == ([], ["main"])


def test_one_series_failing_does_not_stop_the_others(world):
    world.configure(world.entry(name="lost", path="nowhere"), world.entry())
    world.release("1.1")

    assert "nowhere" in world.run(status=2).output
    assert world.pull.title == "Update tool to 1.1"


def test_series_that_share_a_pin_move_in_one_pull_request(world):
    world.repo.commit({"Dockerfile": "ARG VERSION=1.0\n"})
    world.add_second_series({"version": {"file": "Dockerfile", "pattern": "VERSION=(.*)"}})
    world.run()
    world.release("1.1")

    world.run("other")
    pull = world.pull

    assert (pull.title, world.repo.read(BRANCH, "Dockerfile")) == ("Update tool and other to 1.1", "ARG VERSION=1.1\n")
    assert all("+8,7" in world.repo.read(BRANCH, f"{folder}/first.patch") for folder in ("patches", "more"))
    assert "## tool" in pull.body and "## other" in pull.body

    world.repo.commit({"more/second.patch": "damaged\n"}, BRANCH)
    world.run()
    assert pull.draft and world.dashboard.body.count("**needs a person**") == 2
    world.assert_at_rest()


def test_what_the_bump_cannot_move_makes_a_draft_that_names_it_until_a_person_has(world):
    world.release("1.1", TOOK_THIRD)
    old, new = (world.upstream.git("rev-parse", tag).strip() for tag in ("v1.0", "v1.1"))
    world.repo.commit({"build.sh": f"git checkout {old}\n"})
    world.run()
    pull = world.pull
    assert (pull.draft, world.repo.status(pull)) == (True, "failure")
    assert "build.sh" in pull.body.partition("### Drift")[0] and "### Dropped" not in pull.body

    world.repo.commit({"patches/series": "first.patch\nsecond.patch\n", "NEWS": "mine\n"}, BRANCH)
    world.run()
    assert pull.draft
    world.repo.commit({"build.sh": f"git checkout {new}\n"}, BRANCH)
    world.run()
    assert (pull.draft, world.repo.status(pull)) == (False, "success")


@pytest.mark.parametrize("merge", [None, "pr"])
def test_a_bump_is_left_to_the_other_bot_unless_the_series_says_otherwise(world, monkeypatch, merge):
    def with_renovate(*arguments):
        return [replace(one, series=replace(one.series, bumped_by="Renovate")) for one in track(*arguments)]

    monkeypatch.setattr("patchbot.bot.run.track", with_renovate)
    world.configure(world.entry(merge=merge))
    world.release("1.1")
    world.run()

    assert (len(world.repo.pulls), "left to Renovate" in world.dashboard.body) == ((1, False) if merge else (0, True))


def test_line_numbers_alone_open_nothing(world):
    world.release("1.1")
    world.configure(world.entry(version="1.1"))

    assert "(3 offset): up to date" in world.run().output
    assert world.repo.pulls == []


def test_labels_and_reviewers_are_added_once_and_may_be_removed(world):
    world.configure(labels=["patches"], reviewers=["packager", "packagers/security"])
    pull = world.opened()
    assert (pull.labels, pull.reviewers) == (["patches"], ["packager", "security"])

    pull.labels, pull.reviewers = [], []
    world.assert_at_rest()


def test_the_cap_holds_a_pull_request_back_until_another_is_merged(world):
    world.add_second_series(max_open=1)
    world.repo.merge(world.opened())
    assert "waiting" in world.dashboard.body

    world.run()
    assert [pull.title for pull in world.repo.pulls] == ["Update tool to 1.1", "Update other to 1.1"]


def test_each_base_branch_gets_its_own_pull_request_by_its_own_settings(world):
    world.repo.commit({"patchbot.yaml": world.settings(world.entry(releases={"ignore": ["2.0"]}))}, "release/1")
    world.configure(bases=["main", "release/1"])
    world.release("1.1")
    world.release("2.0")
    world.run()

    assert [(pull.base, world.pin(pull.head)) for pull in world.repo.pulls] == [("main", "2.0"), ("release/1", "1.1")]
    world.assert_at_rest()


def test_where_drafts_are_unavailable_the_title_says_so_until_it_is_ready(world):
    world.repo.drafts = False
    pull = world.opened(CONFLICTING)
    assert (pull.title, pull.draft, world.repo.status(pull)) == ("[Not ready] Update tool to 1.1", False, "failure")
    world.assert_at_rest()

    world.release("1.2")
    world.run()
    assert pull.title == "Update tool to 1.2"


def test_where_drafts_are_unavailable_the_title_warns_before_a_conflict_is_pushed(world):
    world.repo.drafts = False
    pull = world.opened()
    world.release("1.2", CONFLICTING)
    at_push = []
    world.host.before("POST", "git-receive-pack", lambda: at_push.append(pull.title))
    world.run()

    assert at_push == ["[Not ready] Update tool to 1.1"]


def test_a_server_with_only_pull_requests_is_enough(tmp_path, monkeypatch, capsys):
    def missing(method, template):
        @route(method, template)
        def refuse(*_, **__):
            raise Refusal(404, "Not Found")

        return refuse

    class Plain(GitHub):
        graphql = missing("POST", GRAPHQL)
        list_issues = missing("GET", "/repos/{owner}/{repo}/issues")
        list_comments = missing("GET", "/repos/{owner}/{repo}/issues/{issue_number}/comments")
        list_statuses = missing("GET", "/repos/{owner}/{repo}/commits/{ref}/statuses")
        create_status = missing("POST", "/repos/{owner}/{repo}/statuses/{sha}")

    with Plain(tmp_path) as github:
        world = World(github, tmp_path, monkeypatch, capsys)
        world.git("remote", "set-url", "origin", world.repo.path)
        world.environment["GITHUB_SERVER_URL"] = github.folder.as_uri()
        pull = world.opened(CONFLICTING)

        assert pull.draft
        world.assert_at_rest()

        world.release("1.2")
        world.run()
        assert (world.pull.title, world.pin()) == ("Update tool to 1.2", "1.2")
