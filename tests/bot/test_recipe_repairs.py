"""A pull request that changes only a recipe's version ends as patchbot's own would."""

from importlib import import_module

import pytest

from tests.recipes.easybuild_and_pkgsrc import serve_releases
from tests.recipes.test_conformance import NAMES, Package, bump_by_hand

server = pytest.fixture(serve_releases, name="releases")


def texts(package):
    return {path: content.decode() for path, content in package.files().items()}


@pytest.mark.parametrize("name", NAMES)
def test_a_repair_gives_the_files_of_a_plain_refresh(world, releases, tmp_path, name):
    sample = import_module(f"tests.recipes.samples.{name}")
    plain, theirs = (Package(tmp_path / folder, sample, releases.url) for folder in ("plain", "theirs"))
    plain.refresh("--to", "1.10")
    world.repo.commit(dict.fromkeys(world.repo.git("ls-tree", "-r", "--name-only", "main").split()) | texts(theirs))
    bump_by_hand(theirs)
    world.repo.commit(dict.fromkeys(theirs.written) | texts(theirs), "bump")
    pull = world.repo.open_pull("bump", "renovate[bot]")

    world.run("--pr", 1, "--fix")

    paths = world.repo.git("ls-tree", "-r", "--name-only", "bump").split()
    repaired, expected = {path: world.repo.read("bump", path) for path in paths}, texts(plain)
    for path in getattr(sample, "WRITTEN_BY_HAND", ()):
        del repaired[path], expected[path]
    assert (repaired, world.repo.status(pull, "patchbot check")) == (expected, "success")
    world.assert_at_rest("--pr", 1, "--fix")
