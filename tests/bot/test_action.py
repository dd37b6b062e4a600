"""The Action and the workflows, as a runner would carry them out."""

import os
import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import yaml

from patchbot.forges import workflow
from tests.bot.world import CONFLICTING
from tests.tools import require_program

ROOT = Path(__file__).parents[2]
PLACEHOLDER = "OWNER/patchbot@COMMIT"
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
DOCUMENTED = re.findall(r"^```yaml\n(name: .*?)^```", (ROOT / "docs/workflow.md").read_text(), re.MULTILINE | re.DOTALL)


def test_actionlint_accepts_our_workflows_and_the_documented_ones(tmp_path):
    folder = tmp_path / ".github/workflows"
    folder.mkdir(parents=True)
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    (tmp_path / "action.yml").write_bytes((ROOT / "action.yml").read_bytes())
    ours = [path.read_text() for path in (ROOT / ".github/workflows").iterdir()]
    for number, text in enumerate([*ours, *DOCUMENTED]):
        (folder / f"{number}.yml").write_text(text.replace(PLACEHOLDER, "./"))  # So that inputs are checked too.
    linted = subprocess.run([require_program("actionlint")], cwd=tmp_path, capture_output=True, text=True)

    assert (linted.returncode, linted.stdout + linted.stderr) == (0, "")
    assert DOCUMENTED[0] == f"{workflow.ACTIONS}{workflow.GITHUB}      - uses: {PLACEHOLDER}\n"


class Runner:
    """Runs the Action's shell steps. Its other steps set up Python and the cache, and are left out."""

    def __init__(self, world):
        self._world, self._temp = world, world.folder / "runner"
        self._temp.mkdir()
        # As on a self-hosted runner, this Python starts only once it is told where its library is.
        self._python = world.folder / "python/bin/python"
        self._python.parent.mkdir(parents=True)
        finds_library = f'[ "${{LD_LIBRARY_PATH%%:*}}" = "{self._python.parent}/../lib" ]'
        self._python.write_text(f'#!/bin/sh\n{finds_library} && exec {sys.executable} "$@"\n')
        self._python.chmod(0o755)
        self.summary = self._temp / "summary"

    def use(self, token, inputs):
        given = {name: str(value).lower() if isinstance(value, bool) else value for name, value in inputs.items()}
        values = {name: spec["default"] for name, spec in ACTION["inputs"].items()} | {"token": token} | given
        context = {f"inputs.{name}": value for name, value in values.items()}
        context |= {"runner.temp": str(self._temp), "steps.python.outputs.python-path": str(self._python)}
        for step in ACTION["runs"]["steps"]:
            installed = step.get("name") == "Install patchbot" and (self._temp / "patchbot").exists()
            if "run" in step and not installed:
                outputs = self._run(step, partial(expand, context=context))
                context |= {f"steps.{step.get('id')}.outputs.{name}": value for name, value in outputs}
        return {name: expand(spec["value"], context) for name, spec in ACTION["outputs"].items()}

    def _run(self, step, expanded):
        assert "${{" not in step["run"], "an expression in a script is open to injection"
        output = self._temp / "output"
        output.write_text("")
        env = {
            **os.environ,
            **self._world.environment,
            "GITHUB_TOKEN": "",
            "GITHUB_ACTIONS": "true",
            "GITHUB_ACTION_PATH": ROOT,
            "GITHUB_OUTPUT": output,
            "GITHUB_STEP_SUMMARY": self.summary,
            "RUNNER_TEMP": self._temp,
            # pip finds the dependencies and the build backend here, rather than in an index.
            "PYTHONPATH": os.pathsep.join(path for path in sys.path if Path(path).resolve() != ROOT),
            "PIP_NO_INDEX": "1",
            "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this one inverted.
            **{name: expanded(value) for name, value in step["env"].items()},
        }
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        subprocess.run(command, cwd=self._world.checkout / expanded(step["working-directory"]), env=env, check=True)
        return [line.split("=", 1) for line in output.read_text().splitlines()]


def expand(text, context):
    return re.sub(r"\$\{\{ (\S+) \}\}", lambda match: context.get(match[1], ""), text)


def test_the_documented_jobs_verify_without_a_write_token_and_then_publish(world):
    jobs = yaml.safe_load(DOCUMENTED[1])["jobs"]
    assert set(jobs["verify"]["permissions"].values()) == {"read"}
    assert jobs["verify"]["steps"][0]["with"] == {"persist-credentials": False}
    builds = world.folder / "builds"
    world.configure(world.entry(verify=f"echo >> {builds}; ! grep licence tool.c"))
    world.release("1.1")
    runner = Runner(world)

    verified = runner.use(world.host.issue_token(write=False), jobs["verify"]["steps"][-1]["with"])
    assert world.host.writes == []
    builds.unlink()

    inputs = jobs["publish"]["steps"][-1]["with"]
    inputs["verdicts"] = expand(inputs["verdicts"], {"needs.verify.outputs.verdicts": verified["verdicts"]})
    outputs = runner.use(world.host.issue_token(), inputs)
    assert outputs == {"pull-requests": "[1]", "needs-person": "true", "verdicts": ""}
    assert world.pull.draft and "The build regressed" in world.pull.body and not builds.exists()
    assert "| `tool` | 1.0 | 1.1 | 3 offset | #1 **needs a person** |" in runner.summary.read_text()

    world.release("1.2", CONFLICTING)
    runner.use(world.host.issue_token(), {})
    assert world.pull.title == "Update tool to 1.2"

    runner.use(world.host.issue_token(), {"pull-request": "1"})
    assert world.repo.check_runs[0]["conclusion"] == "failure"


def test_the_cache_is_also_saved_after_a_run_that_fails():
    restore, save = (step for step in ACTION["runs"]["steps"] if step.get("uses", "").startswith("actions/cache"))
    run = next(step for step in ACTION["runs"]["steps"] if step.get("id") == "run")
    assert restore["with"]["path"] == save["with"]["path"] == run["env"]["PATCHBOT_CACHE"]
    assert save["uses"].startswith("actions/cache/save@") and "!cancelled()" in save["if"]


def test_no_job_that_may_write_asks_for_the_cache_of_one_that_ran_upstreams_code():
    restore = next(step for step in ACTION["runs"]["steps"] if step.get("id") == "cache")
    assert all(
        restore["with"][name].startswith("patchbot-verify=${{ inputs.verify") for name in ("key", "restore-keys")
    )
    assert "inputs.verdicts == ''" in restore["if"] and "inputs.pull-request == ''" in restore["if"]
    assert yaml.safe_load(DOCUMENTED[1])["jobs"]["publish"]["steps"][-1]["with"]["cache"] is False
