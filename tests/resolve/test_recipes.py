"""A resolution reaches the recipe's checksums."""

import pytest

from tests.cli.packaging import Repository
from tests.recipes.easybuild_and_pkgsrc import ARCHIVES, OLD, archive, patch, serve_releases, settings, sha256
from tests.recipes.test_easybuild import HEAD
from tests.recipes.test_pkgsrc import MAKEFILE, distinfo, pkgsrc_patch
from tests.resolve.projects import choose, opened

CONFLICTING = archive("1.10", OLD | {"fuzzy.c": OLD["fuzzy.c"].replace("default_8\n", "default_8 + 1\n")})

server = pytest.fixture(serve_releases, name="server")


def resolved(tmp_path, server, files):
    server.pages["/demo-1.10.tar.gz"] = CONFLICTING
    project = Repository(tmp_path / "project").write(files)
    assert project.run("refresh", "--to", "1.10").status == 1
    choose(opened(project), "fuzzy_8 = ours + 1\n", "fuzzy.c")
    assert project.run("resolve", "--continue").status == 0
    return project


def test_pkgsrc(tmp_path, server):
    old = pkgsrc_patch("fuzzy.c")
    files = {
        "demo/Makefile": MAKEFILE.replace("SITE/", f"{server.url}/"),
        "demo/distinfo": distinfo({"demo-1.9.tar.gz": ARCHIVES["1.9"]}, {"patch-fuzzy.c": old}),
        "demo/patches/patch-fuzzy.c": old,
    }

    project = resolved(tmp_path, server, files | settings("demo"))

    new = project.read("demo/patches/patch-fuzzy.c")
    assert new == old.replace("default_8\n", "default_8 + 1\n").replace("ours\n", "ours + 1\n")
    assert project.read("demo/distinfo") == distinfo({"demo-1.10.tar.gz": CONFLICTING}, {"patch-fuzzy.c": new})


def test_easybuild_leaves_the_old_easyconfig_its_patch(tmp_path, server):
    old = patch("fuzzy.c")
    recipe = (
        f"{HEAD}source_urls = ['{server.url}']\nsources = [SOURCE_TAR_GZ]\npatches = ['demo-1.9_fix.patch']\n"
        f"checksums = ['{sha256(ARCHIVES['1.9'])}', '{sha256(old)}']\n"
    )

    project = resolved(
        tmp_path, server, {"d/demo-1.9.eb": recipe, "d/demo-1.9_fix.patch": old} | settings("d/demo-1.9.eb")
    )

    new = project.read("d/demo-1.10_fix.patch")
    assert "+fuzzy_8 = ours + 1\n" in new
    assert sha256(new) in project.read("d/demo-1.10.eb")
    assert (project.read("d/demo-1.9.eb"), project.read("d/demo-1.9_fix.patch")) == (recipe, old)
