import pytest

from tests.diff.real_git import Repository


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path)
