import pytest

from tests.cli.packaging import Repository
from tests.history.drifting import FILES


@pytest.fixture
def project(tmp_path):
    return Repository(tmp_path / "project").write(FILES)
