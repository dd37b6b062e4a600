import pytest

from tests.github.standin import GitHub
from tests.github.world import World


@pytest.fixture
def github(tmp_path):
    with GitHub(tmp_path) as github:
        yield github


@pytest.fixture
def world(github, tmp_path, monkeypatch, capsys):
    return World(github, tmp_path, monkeypatch, capsys)
