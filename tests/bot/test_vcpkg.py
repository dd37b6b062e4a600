"""A vcpkg registry's version database, in the commits that the bot pushes."""

import json

import pytest

from tests.bot.world import PATCHES, TOOK_THIRD
from tests.recipes.samples import vcpkg
from tests.recipes.test_conformance import Release

PORT, VERSIONS = vcpkg.PATH, vcpkg.HISTORY[0]


@pytest.fixture
def files(world):
    patches = {path.replace("patches", PORT): content for path, content in PATCHES.items()}
    names = " ".join(path.rpartition("/")[2] for path in patches)
    portfile = f"vcpkg_from_git(URL {world.upstream.path.as_uri()} REF v${{VERSION}} PATCHES {names})\n"
    written = {path: text.replace("1.9", "1.0") for path, text in vcpkg.files(Release("1.9", ""), {}).items()}
    written |= {f"{PORT}/portfile.cmake": portfile, "patchbot.yaml": world.settings({"name": "tool", "path": PORT})}
    world.repo.commit(dict.fromkeys(PATCHES) | patches | written)
    return written


def assert_recorded(world, commits):
    assert len(commits) > 1
    for commit in reversed(commits):
        newest, *older = json.loads(world.repo.git("show", f"{commit}:{VERSIONS}"))["versions"]
        git_tree = world.repo.git("rev-parse", f"{commit}:{PORT}").strip()
        assert (newest["version"], newest["git-tree"]) == ("1.1", git_tree)
    assert len(older) == 1


def test_each_commit_of_a_bump_has_the_ports_tree(world, files):
    pull = world.opened(TOOK_THIRD)
    assert pull.title == "[demo] Update to 1.1"
    assert_recorded(world, world.repo.git("rev-list", f"main..{pull.head}").split())
    world.assert_at_rest()


@pytest.mark.parametrize("is_recorded", [False, True])
def test_and_so_has_each_commit_that_repairs_anothers_bump(world, files, is_recorded):
    world.release("1.1", TOOK_THIRD)
    manifest, versions = json.loads(files[f"{PORT}/vcpkg.json"]), json.loads(files[VERSIONS])
    manifest |= {"version": "1.1", "port-version": 0}
    versions["versions"][:0] = [{"git-tree": "2e" * 20, "version": "1.1", "port-version": 0}] * is_recorded
    world.repo.commit({f"{PORT}/vcpkg.json": json.dumps(manifest), VERSIONS: json.dumps(versions)}, "bump")
    world.repo.open_pull("bump", "packager")
    world.run("--pr", 1, "--fix")
    assert_recorded(world, world.repo.git("rev-list", "main..bump").split()[:-1])
