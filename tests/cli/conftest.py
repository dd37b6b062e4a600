import pytest

from tests.cli import packaging
from tests.cli.packaging import MOVES, RELEASES, TAKEN, Repository, settings


@pytest.fixture
def empty(tmp_path):
    return Repository(tmp_path / "project")


@pytest.fixture
def small(empty):
    """One patch that moves and one that upstream takes, on the way from 1.9 to 1.10."""
    patches = {
        "patches/series": "moves.patch\ntaken.patch\n",
        "patches/moves.patch": MOVES,
        "patches/taken.patch": TAKEN,
    }
    return empty.write(RELEASES | settings() | patches)


@pytest.fixture
def example(tmp_path):
    return packaging.example(tmp_path / "example")
