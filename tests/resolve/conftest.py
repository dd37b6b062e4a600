import pytest

from tests.resolve.projects import packaged


@pytest.fixture
def project(tmp_path):
    return packaged(tmp_path / "project")
