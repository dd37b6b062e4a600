"""What only Gitea does, on a real one."""

import os
import subprocess
from contextlib import closing

import pytest
import yaml
from msgspec.structs import replace

from patchbot.forges.connection import Connection
from patchbot.forges.gitea import Gitea
from patchbot.forges.workflow import scheduled_job
from tests.bot.test_action import expand
from tests.bot.world import BRANCH, SHIFTED
from tests.forges.gitea import BOT


@pytest.fixture
def host(gitea):
    return gitea


def test_a_team_that_only_reads_has_no_say(world):
    server, organisation = world.host.server, world.repo.name.partition("/")[0]
    for name, permission, members in [("readers", "read", ["reader"]), ("writers", "write", ["writer"])]:
        units = dict.fromkeys(["repo.code", "repo.issues", "repo.pulls"], permission)
        fields = {"name": name, "permission": permission, "units_map": units, "includes_all_repositories": True}
        team = server.call("POST", f"/orgs/{organisation}/teams", fields)["id"]
        for member in members:
            server.token(member)
            server.call("PUT", f"/teams/{team}/members/{member}")
    connection = Connection(
        world.repo.name, lambda: server.token(BOT), f"{server.url}/api/v1", server.url, kind="gitea"
    )

    with closing(Gitea(connection)) as forge:
        assert list(filter(forge.may_write, ["reader", "writer", "packager", "nobody"])) == ["packager"]
        server.call("PUT", f"/teams/{team}/members/{BOT}")
        assert list(filter(forge.may_write, ["reader", "writer", "packager", "nobody"])) == ["writer", "packager"]

    server.call("POST", "/user/repos", {"name": "personal"})
    server.call("PUT", f"/repos/packager/personal/collaborators/{BOT}", {"permission": "write"})
    server.call("PUT", "/repos/packager/personal/collaborators/reader", {"permission": "read"})
    with closing(Gitea(replace(connection, repository="packager/personal"))) as forge:
        assert list(filter(forge.may_write, ["reader", "packager"])) == ["packager"]


def test_a_branch_that_must_be_up_to_date_is_rebuilt_and_then_merged(world):
    rule = {"rule_name": "main", "enable_push": True, "block_on_outdated_branch": True}
    world.repo.call("POST", "/branch_protections", rule)
    world.configure(merge="auto", builds=["build"])
    pull = world.opened()
    base = world.repo.commit({"README": "unrelated\n"})
    world.repo.report(pull, "build", "success")
    assert "behind" in world.run().output and not pull.merged

    world.run()
    assert world.repo.git("rev-parse", f"{BRANCH}~").strip() == base
    world.repo.report(pull, "build", "success")
    world.run()
    assert pull.merged


def test_a_persons_auto_merge_does_not_carry_over_to_a_new_release(world):
    rule = {"rule_name": "main", "enable_push": True, "enable_status_check": True, "status_check_contexts": ["build"]}
    world.repo.call("POST", "/branch_protections", rule)
    world.opened()
    world.repo.call("POST", "/pulls/1/merge", {"Do": "merge", "merge_when_checks_succeed": True})
    world.release("1.2", SHIFTED)
    world.run()

    events = [event["type"] for event in world.repo.call("GET", "/issues/1/timeline")]
    assert "pull_cancel_scheduled_merge" in events


def test_the_steps_of_the_written_job_work_with_the_runners_variables(world, tmp_path):
    token, folder = world.environment["PATCHBOT_TOKEN"], tmp_path / "runner"
    world.repo.call("PATCH", "", {"private": True})
    (world.checkout / ".gitea").mkdir()
    step = yaml.safe_load(scheduled_job(world.checkout).text)["jobs"]["patchbot"]["steps"][0]
    context = {
        "github.server_url": world.host.server_url,
        "github.repository": world.repo.name,
        "secrets.PATCHBOT_TOKEN": token,
    }
    folder.mkdir()
    variables = {name: expand(value, context) for name, value in step["env"].items()}
    subprocess.run(step["run"], shell=True, cwd=folder, env=os.environ | variables, check=True)
    world.release("1.1")
    runner = {"GITEA_ACTIONS": "true", "GITHUB_ACTIONS": "true", "GITHUB_REPOSITORY": world.repo.name}
    world.run(cwd=folder, PATCHBOT_FORGE=None, GITHUB_SERVER_URL=world.host.server_url, **runner)

    assert world.pull.title == "Update tool to 1.1"
