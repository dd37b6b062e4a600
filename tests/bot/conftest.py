from types import SimpleNamespace

import pytest

from patchbot.forges.transport import Transport
from tests.bot.world import World
from tests.forges.gitea import Gitea, running_gitea
from tests.forges.github import GitHub
from tests.forges.gitlab import GitLab


@pytest.fixture(autouse=True)
def outside_ci(monkeypatch):
    """These would point patchbot at the forge that runs the tests."""
    for name in ("CI", "GITLAB_CI", "GITEA_ACTIONS", "FORGEJO_ACTIONS", "PATCHBOT_FORGE", "PATCHBOT_TOKEN"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def github(tmp_path):
    with GitHub(tmp_path) as github:
        yield github


@pytest.fixture
def gitlab(tmp_path):
    with GitLab(tmp_path) as gitlab:
        yield gitlab


@pytest.fixture(scope="session")
def gitea_server():
    with running_gitea() as server:
        yield server


@pytest.fixture
def gitea(gitea_server, tmp_path, monkeypatch):
    host, send = Gitea(gitea_server, tmp_path), Transport._request

    def noting_writes(self, method, path, body):
        host.writes += [SimpleNamespace(method=method, path=path)] * (method != "GET")
        return send(self, method, path, body)

    monkeypatch.setattr(Transport, "_request", noting_writes)
    return host


@pytest.fixture
def host(github):
    return github


@pytest.fixture
def world(host, tmp_path, monkeypatch, capsys):
    return World(host, tmp_path, monkeypatch, capsys)
