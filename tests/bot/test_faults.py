"""Whatever goes wrong, the next run converges, with no duplicate and no token astray."""

import base64
import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

from patchbot.bot import run as bot
from patchbot.bot.clone import clone_repository
from patchbot.bot.job import Job
from patchbot.forges.connection import Connection
from patchbot.upstream import Access
from tests.bot.world import BRANCH, CONFLICTING, PATCHES
from tests.forges.github import GitHub
from tests.forges.server import GRAPHQL


def test_every_page_of_a_list_is_read(world):
    world.host.page_size = 1
    pull = world.opened()
    for branch in ("one", "two"):
        world.repo.commit({branch: "\n"}, branch)
        world.repo.open_pull(branch)
        world.repo.comment(pull, "Looks fine.")
    world.repo.comment(pull, "/patchbot drop first.patch")
    world.run()

    assert world.repo.read(BRANCH, "patches/first.patch") is None
    assert (len(world.repo.pulls), len(world.repo.issues)) == (3, 1)


@pytest.mark.parametrize("limit", ["primary", "secondary"])
def test_a_short_rate_limit_is_waited_out(world, limit):
    world.release("1.1")
    times = []

    def limited():
        times.append(time.monotonic())
        spent = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(time.time()) + 1)}
        headers = spent if limit == "primary" else {"Retry-After": "1"}
        world.host.fail("POST", "/pulls$", 403, f"You have exceeded a {limit} rate limit", headers)
        world.host.before("POST", "/pulls$", lambda: times.append(time.monotonic()))

    world.host.before("POST", "/statuses/", limited)
    world.run()

    assert world.pull.title == "Update tool to 1.1"
    assert times[1] - times[0] >= 1


def test_a_long_rate_limit_ends_the_run_and_the_next_takes_it_up(world):
    world.release("1.1")
    spent = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(time.time()) + 3000)}
    world.host.fail("POST", "/pulls$", 403, "API rate limit exceeded", spent)

    assert "rate limit" in world.run(status=3).output
    assert world.host.requests[-1].path.endswith("/pulls")
    world.run()
    assert world.pull.title == "Update tool to 1.1"


def test_a_502_after_any_write_that_succeeded_duplicates_nothing(world):
    for pattern in ("git-receive-pack", "/pulls$", "/issues$", "/comments$"):
        world.host.fail("POST", pattern, after=True)
    pull = world.opened(CONFLICTING)
    world.repo.commit({"NEWS": "mine\n"}, BRANCH)
    world.run()

    assert (len(world.repo.issues), len(pull.comments)) == (1, 1)
    world.assert_at_rest()


def test_a_502_before_a_write_is_retried(world):
    world.host.fail("POST", "/pulls$", times=2)
    assert world.opened().title == "Update tool to 1.1"


def test_an_expired_token_is_named(world):
    world.release("1.1")
    world.host.before("POST", "/pulls$", world.host.tokens.clear)
    assert "has expired" in world.run(status=3).output

    world.run(GITHUB_TOKEN=world.host.issue_token())
    assert world.pull.title == "Update tool to 1.1"


def test_an_expired_token_is_replaced_where_another_can_be_had(world, tmp_path):
    github = world.host
    world.release("1.1")
    connection = Connection(world.repo.name, lambda: github.issue_token("app[bot]"), github.api_url, github.server_url)
    clone_repository(connection, tmp_path / "bare")
    github.before("POST", "/pulls$", github.tokens.clear)

    assert bot.run(Job(connection, tmp_path / "bare", Access(tmp_path / "cache"))).exit_status == 0
    assert world.pull.author == "app[bot]"


def test_a_rejected_push_is_reported_and_opens_nothing(world):
    world.release("1.1")
    world.repo.git("config", "receive.hideRefs", "refs/heads/patchbot")
    assert "rejected" in world.run(status=3).output
    assert world.repo.pulls == []

    world.repo.git("config", "--unset", "receive.hideRefs")
    world.run()
    assert world.pull.head == BRANCH


def test_the_setting_that_lets_actions_open_pull_requests_is_named(world):
    world.release("1.1")
    world.host.fail("POST", "/pulls$", 403, "GitHub Actions is not permitted to create or approve pull requests.")
    assert "Settings > Actions > General" in world.run(status=3).output


def test_side_features_fail_without_costing_the_pull_request(world):
    world.configure(labels=["patches"], reviewers=["stranger"])
    world.release("1.1")
    world.host.fail("POST", "/labels$", 403, "Resource not accessible by integration")
    world.host.fail("POST", "/issues$", 410, "Issues are disabled for this repo")
    output = world.run().output

    assert all(f"could not {what}" in output for what in ("add labels", "request reviews", "update the dashboard"))
    world.run()
    assert world.pull.labels == ["patches"]


def test_a_failing_status_that_cannot_be_set_fails_the_run(world):
    world.release("1.1", CONFLICTING)
    world.host.fail("POST", "/statuses/", 403, "Resource not accessible by integration")
    assert "statuses: write" in world.run(status=3).output
    assert world.pull.draft

    world.run()
    assert world.repo.status(world.pull) == "failure"


def killed_after_its_first_write(world):
    """Whether it got that far."""
    command = [sys.executable, "-m", "patchbot", "run"]
    env = {**os.environ, **world.environment}
    process = subprocess.Popen(command, cwd=world.checkout, env=env, start_new_session=True)
    world.host.after_write = lambda _: os.killpg(process.pid, signal.SIGKILL)
    assert process.wait() in (0, -signal.SIGKILL)
    world.host.after_write = None
    return process.returncode != 0


def test_runs_that_are_killed_after_every_single_write_still_converge(world):
    def converge():
        for _ in range(12):
            if not killed_after_its_first_write(world):
                return
            for pull in world.repo.pulls:
                pending = world.repo.git("ls-tree", pull.sha, ".patchbot")
                assert not pending or (pull.draft and not pull.auto_merge)
        pytest.fail("it never came to rest")

    world.repo.required_checks = ["build"]
    world.configure(merge="auto", builds=["build"], labels=["patches"], reviewers=["packager"])
    world.release("1.1")
    converge()
    pull = world.pull
    assert (pull.labels, pull.auto_merge, world.repo.status(pull)) == (["patches"], "github-actions[bot]", "success")

    world.release("1.2", CONFLICTING)
    converge()
    assert (world.pull.title, pull.draft, world.repo.status(pull)) == ("Update tool to 1.2", True, "failure")

    world.configure(world.entry(releases={"ignore": ["*"]}))
    converge()
    assert (world.pull.state, len(pull.comments), len(world.repo.issues)) == ("closed", 1, 1)


@pytest.mark.parametrize("takes_effect", [False, True])
def test_a_run_that_ends_as_it_makes_a_draft_leaves_none_that_stays(world, takes_effect):
    pull = world.opened()
    world.repo.commit({"patches/second.patch": "damaged\n"}, BRANCH)

    def end_the_run(request):
        if request.path == GRAPHQL:
            pull.draft = takes_effect
            world.host.tokens.clear()

    world.host.after_write = end_the_run
    world.run(status=3)
    world.host.after_write, world.environment["GITHUB_TOKEN"] = None, world.host.issue_token()
    if not takes_effect:
        world.run()
    assert pull.draft

    world.repo.commit({"patches/second.patch": PATCHES["patches/second.patch"]}, BRANCH)
    world.run()
    assert not pull.draft


@pytest.mark.parametrize(("method", "path"), [("GET", "/tools$"), ("GET", "/pulls$"), ("POST", "/pulls$")])
@pytest.mark.parametrize("reply", [b"<html>Sign in</html>", b"", b'[{"number": 1, "hea', b"null", b"\xff"])
def test_an_answer_that_is_not_githubs_is_no_bug_of_ours(world, method, path, reply):
    world.release("1.1")
    world.host.fail(method, path, 200, reply)
    assert "check GITHUB_API_URL" in world.run(status=3).output


@pytest.mark.parametrize(("status", "header"), [(200, "Link"), (307, "Location")])
def test_no_link_or_redirect_leads_to_another_host(world, tmp_path, status, header):
    with GitHub(tmp_path / "elsewhere") as elsewhere:
        url = f"{elsewhere.api_url}/repos/packagers/tools/pulls?page=2"
        world.host.fail(
            "GET", "/pulls$", status, b"[]", {header: f'<{url}>; rel="next"' if status == 200 else url}, times=9
        )
        assert "check GITHUB_API_URL" in world.run(status=3).output

    assert elsewhere.requests == []


def test_a_renamed_repository_is_followed(world):
    pull = world.opened()
    world.host.rename(world.repo, "others/utilities")
    world.release("1.2", CONFLICTING)
    world.run()

    assert (world.pull.title, pull.draft, world.pin(), world.repo.status(pull)) == (
        "Update tool to 1.2",
        True,
        "1.2",
        "failure",
    )


def test_a_rename_during_the_run_loses_no_write(world):
    world.release("1.1")
    world.host.before("POST", "/pulls$", lambda: world.host.rename(world.repo, "others/utilities"))
    world.run()

    assert world.pull.title == "Update tool to 1.1"


def test_a_branch_named_patchbot_is_explained(world):
    world.repo.commit({"NEWS": "mine\n"}, "patchbot")
    world.release("1.1")
    assert "There is a branch named patchbot" in world.run(status=2).output


def test_two_runs_at_once_leave_one_dashboard(world):
    def another_run():
        subprocess.run([sys.executable, "-m", "patchbot", "run"], cwd=world.checkout, env=environment, check=True)

    environment = {**os.environ, **world.environment}
    world.host.before("POST", "/issues$", another_run)
    world.run()
    assert [issue.state for issue in world.repo.issues] == ["open", "closed"]

    world.opened()
    assert "ready" in world.repo.issues[0].body


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_verify_finds_the_token_neither_through_git_nor_in_patchbots_environment(world, tmp_path):
    token, seen = world.environment["GITHUB_TOKEN"], tmp_path / "seen"
    (tmp_path / ".gitconfig").write_text(f"[credential]\nhelper = !echo username=x && echo password={token} #\n")
    world.git("config", "http.https://example.org/.extraheader", f"Authorization: Bearer {token}")
    world.configure(world.entry(verify=f"(git config --list; cat /proc/$PPID/environ) >> {seen}"))
    world.release("1.1")
    env = {**os.environ, **world.environment, "HOME": tmp_path, "TMPDIR": world.checkout}
    subprocess.run([sys.executable, "-m", "patchbot", "run", "--verify"], cwd=world.checkout, env=env, check=True)

    assert "GITHUB_REPOSITORY=" in seen.read_text()
    assert token not in seen.read_text()


def test_the_token_reaches_no_argument_file_output_command_or_upstream(world, tmp_path):
    token = world.environment["GITHUB_TOKEN"]
    spy = tmp_path / "bin/git"
    spy.parent.mkdir()
    spy.write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/arguments\nexec {shutil.which("git")} "$@"\n')
    spy.chmod(0o755)
    world.release("1.1")
    with GitHub(tmp_path / "elsewhere") as elsewhere:
        private = world.entry(name="private", path="more", upstream={"git": f"{elsewhere.server_url}/a/b.git"})
        world.add_second_series()
        world.configure(world.entry(verify=f"env >> {tmp_path}/environment"), private)
        world.host.fail("POST", "git-receive-pack", 403, "Refused")
        output = world.run("--verify", status=3, PATH=f"{spy.parent}:{os.environ['PATH']}").output

    assert elsewhere.requests and not any(request.headers["Authorization"] for request in elsewhere.requests)
    assert "push" in (tmp_path / "arguments").read_text() and (tmp_path / "environment").exists()
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    everything = b"".join([output.encode(), world.dashboard.body.encode(), *(path.read_bytes() for path in files)])
    assert token.encode() not in everything
    assert base64.b64encode(f"x-access-token:{token}".encode()) not in everything
