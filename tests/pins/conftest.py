import shutil

import pytest

from tests.cli.conftest import empty, small
from tests.cli.packaging import NEW, OLD, Repository

__all__ = ["empty", "small"]


@pytest.fixture
def upstream(small, tmp_path):
    """The releases 1.9 and 1.10 as the tags of a repository beside the project, and no longer in it."""
    shutil.rmtree(small / "up")
    repository = Repository(tmp_path / "demo")
    for version, content in (("1.9", OLD), ("1.10", NEW)):
        repository.write({"f.txt": content}).commit().git("tag", "--annotate", "--message=Release", f"v{version}")
    return repository


@pytest.fixture
def commits(upstream):
    return upstream.git("rev-parse", "v1.9^{}", "v1.10^{}").split()


@pytest.fixture
def archives(small, tmp_path):
    """The bytes of both releases' archives, which lie beside the project."""
    made = [shutil.make_archive(tmp_path / f"demo-{name}", "gztar", small / "up", name) for name in ("1.9", "1.10")]
    shutil.rmtree(small / "up")
    return [(tmp_path / path).read_bytes() for path in made]
