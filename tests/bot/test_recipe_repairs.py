"""A pull request that changes only a recipe's version ends as patchbot's own would."""

from importlib import import_module

import pytest

from tests.pins.test_identifiers import with_other_digests
from tests.recipes.easybuild_and_pkgsrc import serve_releases, settings, sha256
from tests.recipes.test_conformance import NAMES, Package, Release, bump_by_hand

server = pytest.fixture(serve_releases, name="releases")


def texts(package):
    return {path: content.decode() for path, content in package.files().items()}


def publish(world, package):
    world.repo.commit(dict.fromkeys(world.repo.git("ls-tree", "-r", "--name-only", "main").split()) | texts(package))


@pytest.mark.parametrize("name", NAMES)
def test_a_repair_gives_the_files_of_a_plain_refresh(world, releases, tmp_path, name):
    sample = import_module(f"tests.recipes.samples.{name}")
    plain, theirs = (Package(tmp_path / folder, sample, releases.url) for folder in ("plain", "theirs"))
    plain.refresh("--to", "1.10")
    publish(world, theirs)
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


def test_a_wrong_checksum_fails_the_check_and_holds_back_a_drop(world, releases, tmp_path):
    package = Package(tmp_path / "theirs", import_module("tests.recipes.samples.openwrt"), releases.url)
    publish(world, package)
    bump_by_hand(package).edit("utils/demo/Makefile", Release("1.9", "").digest("sha256"), "ab" * 32)
    world.repo.commit(texts(package), "bump")
    pull = world.repo.open_pull("bump", "renovate[bot]")

    output = world.run("--pr", 1, "--fix").output

    assert world.repo.status(pull, "patchbot check") == "failure" and "as it was checked" in output
    assert world.repo.read("bump", "utils/demo/patches/100-taken.patch")
    world.assert_at_rest("--pr", 1, "--fix")


def test_a_checksum_that_is_changed_apart_from_its_recipe_is_news(world, releases, tmp_path):
    releases.pages["/"] = b'<a href="demo-1.10.tar.gz">new</a>'
    package = Package(tmp_path / "theirs", import_module("tests.recipes.samples.buildroot"), releases.url)
    publish(world, package)
    package.refresh("--to", "1.10")
    publish(world, package)
    assert "up to date" in world.run().output

    old, new = (Release(version, "").digest("sha256") for version in ("1.9", "1.10"))
    world.repo.commit(texts(package.edit("package/demo/demo.hash", new, old)))
    world.run()
    assert new in world.repo.read("patchbot/demo", "package/demo/demo.hash")


def test_a_download_that_failed_is_tried_again_in_the_next_run(world, releases, tmp_path):
    releases.pages |= {"/": b'<a href="demo-1.10.tar.gz">new</a>', "/docs-1.9.txt": b"Old"}
    package = Package(tmp_path / "theirs", import_module("tests.recipes.samples.buildroot"), releases.url)
    package.edit("package/demo/demo.mk", "DEMO_SITE", "DEMO_EXTRA_DOWNLOADS = docs-$(DEMO_VERSION).txt\nDEMO_SITE")
    package.edit("package/demo/demo.hash", "md5 ", f"sha256  {sha256('Old')}  docs-1.9.txt\nmd5 ")
    package.write(settings("package/demo", f"    upstream: {{archive: '{releases.url}/demo-{{version}}.tar.gz'}}\n"))
    publish(world, package)
    world.run()
    assert world.pull.draft

    releases.pages["/docs-1.10.txt"] = b"New"
    world.run()
    assert not world.pull.draft


@pytest.mark.parametrize("name", ["buildroot", "easybuild", "rpm"])
def test_a_pull_request_that_changes_only_a_checksum_is_checked(world, releases, tmp_path, name):
    package = Package(tmp_path / "theirs", import_module(f"tests.recipes.samples.{name}"), releases.url)
    right = texts(package)
    publish(world, package)
    for number, files, status in (1, texts(with_other_digests(package)), "failure"), (2, right, "success"):
        world.repo.commit(files, f"checksum-{number}")
        pull = world.repo.open_pull(f"checksum-{number}")
        world.run("--pr", number)
        assert world.repo.status(pull, "patchbot check") == status
        publish(world, package)


def test_the_checksum_of_an_archive_that_only_the_pull_request_names_is_not_checked(world, releases, tmp_path):
    package = Package(tmp_path / "theirs", import_module("tests.recipes.samples.alpine"), releases.url)
    publish(world, package)
    world.repo.commit(texts(with_other_digests(package).edit("main/demo/APKBUILD", ".tar.gz", ".tar.xz")), "xz")
    world.run("--pr", world.repo.open_pull("xz").number)
    assert world.repo.check_runs[-1]["conclusion"] == "neutral"
