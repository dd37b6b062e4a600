"""Which forge, server and token a run takes, and the job that `init` writes for it."""

import json
import subprocess
from types import SimpleNamespace

import pytest
import yaml

from patchbot.errors import UsageError
from patchbot.forges import workflow
from patchbot.forges.environment import connection_from_environment
from tests.tools import require_program

GITLAB_CI = {
    "GITLAB_CI": "true",
    "CI_PROJECT_PATH": "debian/team/tool",
    "CI_SERVER_URL": "https://lab.example",
    "CI_API_V4_URL": "https://lab.example/api/v4",
}
GITEA_ACTIONS = {"GITEA_ACTIONS": "true", "GITHUB_REPOSITORY": "a/b", "GITHUB_SERVER_URL": "http://tea.example:3000"}


@pytest.fixture
def clone(tmp_path, monkeypatch):
    for name in ("GITLAB_CI", "GITEA_ACTIONS", "FORGEJO_ACTIONS", "PATCHBOT_FORGE", "PATCHBOT_TOKEN"):
        monkeypatch.delenv(name, raising=False)

    def of(origin, **variables):
        subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
        subprocess.run(["git", "-C", tmp_path, "remote", "add", "origin", origin], check=True)
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return tmp_path

    return of


@pytest.mark.parametrize(
    ("origin", "variables", "expected"),
    [
        ("git@salsa.debian.org:debian/team/tool.git", {}, "gitlab https://salsa.debian.org/api/v4 debian/team/tool"),
        ("ssh://git@codeberg.org:22/a/b", {}, "gitea https://codeberg.org/api/v1 a/b"),
        ("https://me:secret@github.com/a/b.git/", {}, "github https://api.github.com a/b"),
        (
            "http://tea.example:3000/git/a/b.git",
            {"PATCHBOT_FORGE": "forgejo"},
            "gitea http://tea.example:3000/git/api/v1 a/b",
        ),
        ("https://hub.example/a/b", {"PATCHBOT_FORGE": "github"}, "github https://hub.example/api/v3 a/b"),
        ("/a/mirror", GITLAB_CI, "gitlab https://lab.example/api/v4 debian/team/tool"),
        ("/a/mirror", GITEA_ACTIONS, "gitea http://tea.example:3000/api/v1 a/b"),
        (
            "https://tea.example/c/d",
            {"PATCHBOT_FORGE": "gitea", "GITHUB_REPOSITORY": "a/b"},
            "gitea https://tea.example/api/v1 c/d",
        ),
    ],
)
def test_the_repository_is_found(clone, origin, variables, expected):
    found = connection_from_environment(clone(origin, PATCHBOT_TOKEN="own", GITHUB_TOKEN="hub", **variables), True)
    assert (f"{found.kind} {found.api_url} {found.repository}", found.token()) == (expected, "own")


@pytest.mark.parametrize(
    ("origin", "variables", "complaint"),
    [
        ("https://codeberg.org/a/b", {}, "Set PATCHBOT_TOKEN"),
        ("/a/mirror", GITLAB_CI, "Set PATCHBOT_TOKEN"),
        ("https://unknown.example/a/b", {}, "Set PATCHBOT_FORGE"),
        ("https://unknown.example/a/b", {"PATCHBOT_FORGE": "bitbucket"}, "not bitbucket"),
    ],
)
def test_githubs_token_goes_to_no_other_forge(clone, origin, variables, complaint):
    with pytest.raises(UsageError, match=complaint):
        connection_from_environment(clone(origin, GITHUB_TOKEN="hub", **variables), True)


def installed(monkeypatch, record):
    distribution = SimpleNamespace(read_text=lambda _: record and json.dumps(record))
    monkeypatch.setattr(workflow.metadata, "distribution", lambda _: distribution)


@pytest.mark.parametrize(
    ("origin", "path", "line"),
    [
        ("git@github.com:a/b", ".github/workflows/patchbot.yml", "uses: tools/patchbot@abc123"),
        ("https://gitea.com/a/b", ".gitea/workflows/patchbot.yml", "git+https://github.com/tools/patchbot.git@abc123"),
        ("https://codeberg.org/a/b", ".forgejo/workflows/patchbot.yml", "secrets.PATCHBOT_TOKEN"),
        ("https://gitlab.com/a/b", ".gitlab/patchbot.yml", "git+https://github.com/tools/patchbot.git@abc123"),
    ],
)
def test_the_job_is_for_the_forge_at_hand_and_installs_this_copy(clone, monkeypatch, origin, path, line):
    installed(
        monkeypatch, {"url": "https://me:secret@github.com/tools/patchbot.git", "vcs_info": {"commit_id": "abc123"}}
    )
    job = workflow.scheduled_job(clone(origin))

    assert job.path == path and line in job.text and "secret@" not in job.text
    assert yaml.safe_load(job.text)


def test_an_unknown_source_is_asked_for_or_left_to_a_variable(clone, monkeypatch):
    installed(monkeypatch, None)
    root = clone("https://github.com/a/b")
    assert "uses: me/patchbot@v1\n" in workflow.scheduled_job(root, lambda _: "https://github.com/me/patchbot@v1").text
    with pytest.raises(UsageError, match="not the address"):
        workflow.scheduled_job(root, lambda _: "https://example.org/$(id)")

    job = workflow.scheduled_job(root)
    assert "OWNER" not in job.text and "PATCHBOT_SOURCE" in job.notes[-1]
    monkeypatch.setenv("PATCHBOT_FORGE", "gitea")
    for text in job.text, workflow.scheduled_job(root).text:
        linted = subprocess.run([require_program("actionlint"), "-"], input=text, capture_output=True, text=True)
        assert linted.stdout + linted.stderr == ""
