import hashlib
import os
import shutil
import subprocess

import pytest

from patchbot.recipes import read_recipes
from patchbot.settings import SeriesSettings
from patchbot.upstream import folder_tree
from tests.cli.packaging import Repository
from tests.recipes.easybuild_and_pkgsrc import NEW, patch, said, serve_releases, settings
from tests.recipes.packages import bump, read, reason
from tests.recipes.samples.openwrt import PATH, RULES, files
from tests.recipes.tagged import tagged
from tests.recipes.test_conformance import TARGETS, Release
from tests.tools import require_program

MAKEFILE = f"{PATH}/Makefile"
ARCHIVE = "PKG_SOURCE:=demo-$(PKG_VERSION).tar.gz\nPKG_SOURCE_URL:=https://example.org\n"
server = pytest.fixture(serve_releases, name="server")


@pytest.fixture
def feed(tmp_path):
    return Repository(tmp_path / "feed").write({f"{PATH}/patches/010-fuzzy.patch": patch("fuzzy.c")} | settings(PATH))


def package(feed, text, version="PKG_VERSION:=1.9\n"):
    return feed.write({MAKEFILE: f"PKG_NAME:=demo\n{version}{text}{RULES}"})


def test_quilt_changes_nothing_after_a_bump(tmp_path, server):
    def from_git(path):
        return (
            f"Subject: [PATCH] Fix\n\n---\ndiff --git a/{path} b/{path}\nindex 1111111..2222222 100644\n{patch(path)}"
        )

    patches = {stem: from_git(path) for stem, path in TARGETS.items()}
    feed = Repository(tmp_path / "feed").write(files(Release("1.9", server.url), patches) | settings(PATH))
    assert feed.run("refresh", "--to", "1.10").status == 0
    build = Repository(tmp_path / "build").write(NEW)
    shutil.copytree(feed / f"{PATH}/patches", build / "patches")
    names = ["010-fuzzy.patch", "020-same.patch"]
    assert sorted(path.name for path in (build / "patches").iterdir()) == names
    build.write({"patches/series": "\n".join(names) + "\n"})
    for name in names:
        for command in "push", "refresh -p ab --no-index --no-timestamps":
            quilt = [require_program("quilt"), "--quiltrc=-", *command.split()]
            subprocess.run(quilt, cwd=build.root, env=os.environ | {"QUILT_DIFF_OPTS": "-p"}, check=True)
        assert build.read(f"patches/{name}") == feed.read(f"{PATH}/patches/{name}")


def test_the_customs(feed):
    series = read(package(feed, ARCHIVE), MAKEFILE).series
    assert (series.subject, series.signoff, series.style) == ("demo: update to {new}", True, "quilt")


@pytest.mark.parametrize(
    ("site", "expected"),
    [
        ("@SF/demo", "https://downloads.sourceforge.net/demo/demo-{version}.tar.gz"),
        (
            "https://codeload.github.com/us/demo/tar.gz/v$(PKG_VERSION)?",
            "https://github.com/us/demo/archive/v{version}.tar.gz",
        ),
        ("https://example.org\nPKG_SOURCE_URL_FILE:=v$(PKG_VERSION).tgz", "https://example.org/v{version}.tgz"),
    ],
)
def test_the_address_is_worked_out(feed, site, expected):
    assert read(package(feed, f"{ARCHIVE}PKG_SOURCE_URL:={site}\n"), PATH).series.upstream.archive == expected


def test_an_unknown_mirror_can_be_given(feed):
    package(feed, f"{ARCHIVE}PKG_SOURCE_URL:=@OURS/demo\n")
    assert "@OURS is not known" in reason(read(feed, PATH))
    upstream = read(feed, PATH, variables={"@OURS": "https://example.org"}).series.upstream
    assert upstream.archive == "https://example.org/demo/demo-{version}.tar.gz"


def test_a_python_package_comes_from_the_index(feed):
    assert read(package(feed, "PYPI_NAME:=Demo\ninclude ../pypi.mk\n"), PATH).series.upstream.pypi == "Demo"


def test_the_version_is_spelt_as_upstream_spells_it(feed):
    version = "REAL_VERSION:=1.9p1\nPKG_VERSION:=$(subst p,_p,$(REAL_VERSION))\n"
    rewrite = bump(read(package(feed, ARCHIVE.replace("PKG_VERSION", "REAL_VERSION"), version), PATH), "1.10p2")
    assert (rewrite.files[MAKEFILE].decode(), rewrite.blockers) == (feed.read(MAKEFILE).replace("1.9p1", "1.10p2"), ())


def test_a_git_source_moves_its_commit_and_needs_a_person_for_the_hash(feed, tmp_path):
    upstream, commits = tagged(tmp_path)
    source = f"PKG_SOURCE_PROTO:=git\nPKG_SOURCE_URL:={upstream}\nPKG_SOURCE_VERSION:={commits['1.9']}\n"
    before = package(feed, f"{source}PKG_MIRROR_HASH:={'0' * 64}\n").read(MAKEFILE)
    ran = feed.run("refresh")
    assert feed.read(MAKEFILE) == before.replace(":=1.9", ":=1.10").replace(commits["1.9"], commits["1.10"])
    assert (ran.status, "package/demo/check FIXUP=1" in said(ran)) == (1, True)


def test_another_download_that_goes_by_the_version_needs_a_person(feed):
    package(feed, f"{ARCHIVE}define Download/docs\n  FILE:=docs-$(PKG_VERSION).zip\nendef\n")
    assert "Download/docs goes by the version" in bump(read(feed, PATH), "1.10").blockers[0]


def test_each_folder_that_a_build_applies_is_a_series(feed):
    package(feed, f"{ARCHIVE}PATCH_DIR:=./patches-$(PKG_VERSION)\nHOST_PATCH_DIR:=./patches-host\n")
    feed.write({f"{PATH}/patches-1.9/no-ending": patch("taken.c"), f"{PATH}/patches-host/1.patch": patch("taken.c")})
    target, host = read_recipes(folder_tree(feed.root), SeriesSettings("demo", PATH))
    assert [(each.series.name, each.series.patches[0].name) for each in (target, host)] == [
        ("demo", "no-ending"),
        ("demo/patches-host", "1.patch"),
    ]
    assert target.series.notes == (f"Not checked: {PATH}/patches, which the Makefile may apply by itself.",)
    assert bump(target, "1.10").files[f"{PATH}/patches-1.10/no-ending"] == patch("taken.c").encode()


def test_a_download_block_gets_its_checksum(feed):
    block = f"  URL:=https://example.org/\n  URL_FILE:=docs-$(PKG_VERSION).zip\n  FILE:=docs.zip\n  HASH:={'ab' * 32}\n"
    package(feed, f"{ARCHIVE}define Download/docs\n{block}endef\n")
    made = bump(read(feed, PATH), "1.10")
    digest = hashlib.sha256(b"https://example.org/docs-1.10.zip").hexdigest()
    assert (made.blockers, f"  HASH:={digest}\n" in made.files[f"{PATH}/Makefile"].decode()) == ((), True)
