import json
import os
import shutil
import subprocess

import pytest

from tests.cli.packaging import Repository
from tests.recipes.easybuild_and_pkgsrc import NEW, OLD, archive, patch, said, serve_releases, settings
from tests.recipes.packages import bump, read, reason
from tests.recipes.samples import vcpkg
from tests.recipes.tagged import tagged
from tests.recipes.test_conformance import Package
from tests.tools import require_program

PATH, PORTFILE, MANIFEST = "ports/demo", "ports/demo/portfile.cmake", "ports/demo/vcpkg.json"
VERSIONS, BASELINE = "versions/d-/demo.json", "versions/baseline.json"
server = pytest.fixture(serve_releases, name="server")


@pytest.fixture
def registry(tmp_path, server):
    return Package(tmp_path / "registry", vcpkg, server.url)


def port(tmp_path, portfile, version='"version": "1.9"'):
    patches = {f"{PATH}/{name}.patch": patch("fuzzy.c") for name in "abc"}
    manifest = f'{{\n  "name": "demo",\n  {version}\n}}\n'
    return Repository(tmp_path / "overlay").write(patches | settings(PATH) | {PORTFILE: portfile, MANIFEST: manifest})


def github(rest="PATCHES a.patch", ref="v${VERSION}"):
    return f"vcpkg_from_github(OUT_SOURCE_PATH SOURCE_PATH REPO us/demo REF {ref} SHA512 00 {rest})\n"


def assert_recorded(repository, commit, version, revision):
    newest = json.loads(repository.git("show", f"{commit}:{VERSIONS}"))["versions"][0]
    git_tree = repository.git("rev-parse", f"{commit}:{PATH}").strip()
    assert newest == {"git-tree": git_tree, "version": version, "port-version": revision}
    baseline = json.loads(repository.git("show", f"{commit}:{BASELINE}"))["default"]["demo"]
    assert baseline == {"baseline": version, "port-version": revision}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('"a.patch;b.patch;c.patch"', '"a.patch;c.patch"'),
        ('"a.patch;b.patch" c.patch', '"a.patch" c.patch'),
        ("a.patch b.patch # Why b\n c.patch", "a.patch\n c.patch"),
    ],
)
def test_a_drop_takes_just_its_own_part_of_a_line(tmp_path, before, after):
    made = bump(read(port(tmp_path, github(f"PATCHES {before}")), PATH), drop=["b.patch"])
    assert made.files[PORTFILE].decode() == github(f"PATCHES {after}")


def test_the_tag_that_is_fetched_moves_with_the_commit(tmp_path):
    upstream, commits = tagged(tmp_path)
    portfile = f"vcpkg_from_git(URL {upstream} REF {commits['1.9']} FETCH_REF v1.9 PATCHES a.patch)\n"
    overlay = port(tmp_path, portfile)
    assert overlay.run("refresh").status == 0
    assert overlay.read(PORTFILE) == portfile.replace(commits["1.9"], commits["1.10"]).replace(" v1.9", " v1.10")


def test_the_database_has_the_ports_tree_after_every_commit(registry):
    registry.write({f"{PATH}/{name}": "x\n" for name in ("cmake/a", "cmake.in", "cmake0", "é", "run")})
    (registry / PATH / "run").chmod(0o755)
    (registry / PATH / "link").symlink_to("run")
    registry.commit().refresh("--to", "1.10", "--commit")
    commits = registry.git("rev-list", "HEAD").split()[:-1]
    assert len(commits) == 2
    for commit in commits:
        assert_recorded(registry, commit, "1.10", 0)
    assert [each["version"] for each in json.loads(registry.read(VERSIONS))["versions"]] == ["1.10", "1.9"]
    assert registry.git("log", "--format=%s", "-1", commits[-1]) == "[demo] Update to 1.10\n"


def test_the_tree_is_taken_after_an_old_digest_has_moved_too(registry):
    digest = registry.read(PORTFILE).split("SHA512 ")[1].split()[0]
    registry.write({PORTFILE: f"{registry.read(PORTFILE)}set(DEMO_SHA512 {digest})\n"})
    registry.commit().refresh("--to", "1.10", "--commit")
    assert digest not in registry.read(PORTFILE)
    assert_recorded(registry, "HEAD", "1.10", 0)


def test_an_untracked_file_is_no_part_of_the_tree(registry):
    registry.commit().write({f"{PORTFILE}~": "An editor's backup\n"}).refresh("--to", "1.10", "--commit")
    assert_recorded(registry, "HEAD", "1.10", 0)


def test_the_tree_is_that_of_the_bytes_that_git_stores(registry):
    registry.commit().git("config", "core.autocrlf", "true")
    shutil.rmtree(registry / PATH)
    registry.git("checkout", "--", PATH)
    assert "\r\n" in registry.read(PORTFILE)
    registry.refresh("--to", "1.10")
    assert_recorded(registry.commit(), "HEAD", "1.10", 0)


def test_a_tree_with_crlf_that_cannot_be_confirmed_needs_a_person(registry):
    ran = registry.edit(PORTFILE, "\n", " \r\n").run("refresh", "--to", "1.10")
    assert ran.status == 1 and "x-add-version --overwrite-version" in said(ran)


def test_a_change_at_the_pin_is_a_new_port_version(registry):
    recorded = registry.commit().git("rev-parse", f"HEAD:{PATH}").strip()
    registry.refresh("--to", "1.9", "--drop", "same.patch", "--commit")
    assert_recorded(registry, "HEAD", "1.9", 4)
    assert json.loads(registry.read(MANIFEST))["port-version"] == 4
    assert json.loads(registry.read(VERSIONS))["versions"][1]["git-tree"] == recorded


def test_settling_a_pending_patch_mends_the_same_entry(registry, server):
    server.pages["/demo-1.10.tar.gz"] = archive("1.10", NEW | {"fuzzy.c": OLD["fuzzy.c"].replace("default_8", "x")})
    assert registry.commit().run("refresh", "--to", "1.10", "--commit").status == 1
    assert_recorded(registry, "HEAD", "1.10", 0)
    registry.refresh("--to", "1.10", "--drop", "fuzzy.patch", "--commit")
    assert_recorded(registry, "HEAD", "1.10", 0)
    assert len(json.loads(registry.read(VERSIONS))["versions"]) == 2


def test_a_port_may_be_the_whole_repository(registry, tmp_path):
    alone = Repository(shutil.copytree(registry / PATH, tmp_path / "alone"))
    alone.run("init")
    ran = alone.run("refresh", "--to", "1.10")
    assert (ran.status, (alone / "taken.patch").exists()) == (0, False), said(ran)


def test_vcpkg_would_write_the_same(registry):
    program = require_program("vcpkg")
    registry.write({".vcpkg-root": "", "scripts/vcpkgTools.xml": '<?xml version="1.0"?>\n<tools version="2"></tools>'})
    registry.commit().refresh("--to", "1.10")
    ours = registry.files()
    registry.git("checkout", "versions")
    registry.commit()
    environment = os.environ | {"VCPKG_DISABLE_METRICS": "1", "VCPKG_FORCE_SYSTEM_BINARIES": "1"}
    for command in ["format-manifest", MANIFEST], ["x-add-version", "demo"]:
        subprocess.run(
            [program, *command, f"--vcpkg-root={registry.root}"], cwd=registry.root, env=environment, check=True
        )
    assert {path: registry.files()[path] for path in ours} == ours


@pytest.mark.parametrize(
    ("portfile", "expected"),
    [
        (github(), "https://github.com/us/demo/archive/v{version}.tar.gz"),
        (
            'string(REPLACE "." "_" TAG "R_${VERSION}")\n' + github(ref='"${TAG}"'),
            "https://github.com/us/demo/archive/R_{version_underscores}.tar.gz",
        ),
        (
            "vcpkg_from_gitlab(GITLAB_URL https://example.org REPO a/b/demo REF ${VERSION} PATCHES a.patch)",
            "https://example.org/a/b/demo/-/archive/{version}/demo-{version}.tar.gz",
        ),
        (
            'string(REGEX MATCH [[^[0-9]+]] MAJOR "${VERSION}")\n'
            'vcpkg_download_distfile(ARCHIVE URLS "https://example.org/${MAJOR}/d-${VERSION}.zip" FILENAME d.zip)\n'
            'vcpkg_extract_source_archive_ex(OUT_SOURCE_PATH SOURCE_PATH ARCHIVE "${ARCHIVE}" PATCHES a.patch)',
            "https://example.org/{major}/d-{version}.zip",
        ),
    ],
)
def test_the_address_is_worked_out(tmp_path, portfile, expected):
    series = read(port(tmp_path, portfile), PATH).series
    assert (series.upstream.archive, [each.name for each in series.patches]) == (expected, ["a.patch"])
    assert (series.tolerance.program, series.tolerance.fuzz) == ("git apply", 0)


def test_patches_under_conditions_are_checked_and_can_be_dropped(tmp_path):
    lists = (
        "if(WIN32)\n    list(APPEND MORE b.patch)\nelse()\n    set(MORE ${CMAKE_CURRENT_LIST_DIR}/c.patch)\nendif()\n"
    )
    recipe = read(port(tmp_path, lists + github("PATCHES\n a.patch # b.patch\n ${MORE}\n")), PATH)
    assert [each.name for each in recipe.series.patches] == ["a.patch", "b.patch", "c.patch"]
    after = bump(recipe, drop=["b.patch", "c.patch"]).files[PORTFILE].decode()
    assert after.startswith("if(WIN32)\nelse()\n    set(MORE)\nendif()\n")


@pytest.mark.parametrize(
    "listed", ["PATCHES a.patch", '\n  PATCHES\n    "a.patch"', "\n  PATCHES\n    a.patch # Why\n"]
)
def test_the_keyword_goes_with_the_last_patch(tmp_path, listed):
    after = bump(read(port(tmp_path, github(listed)), PATH), drop=["a.patch"]).files[PORTFILE].decode()
    assert after.split("SHA512 00")[1].strip() == ")"


def test_a_patch_that_was_not_checked_keeps_a_bump_from_being_green(tmp_path):
    download = "vcpkg_download_distfile(FIX URLS https://example.org/1.diff FILENAME fix.diff SHA512 11)\n"
    recipe = read(port(tmp_path, download + github('PATCHES "${FIX}" a.patch') + "apply(b.patch)"), PATH)
    assert [note.split()[2] for note in recipe.series.notes] == ["fix.diff", "b.patch"]
    assert [blocker.split()[2] for blocker in bump(recipe, "1.10").blockers] == ["fix.diff", "b.patch"]


@pytest.mark.parametrize(
    ("portfile", "expected"),
    [
        ("file(GLOB ALL *.patch)\n" + github("PATCHES ${ALL}"), "line 1: only the build can tell what ALL is"),
        ("if(A)\nset(R 1)\nelse()\nset(R 2)\nendif()\n" + github(ref="${R}"), "only the build can tell what R is"),
        ("if(A)\nset(P a)\nendif()\n" + github("PATCHES ${P}.patch"), "only the build can tell what P is"),
        ('set(ALL "")\nfile(GLOB ALL *.patch)\n' + github("PATCHES ${ALL}"), "only the build can tell what ALL is"),
        ("our_download(PATCHES a.patch)", "does not know what our_download downloads"),
        (github()[:-2], "line 1: this command has no end"),
    ],
)
def test_what_cannot_be_told_has_a_reason(tmp_path, portfile, expected):
    assert expected in reason(read(port(tmp_path, portfile), PATH))


def test_a_digest_that_is_set_elsewhere_needs_a_person(tmp_path):
    recipe = read(port(tmp_path, "include(sums)\n" + github().replace("00", "${SUM}")), PATH)
    assert "line 2: put the sha512 digest of" in bump(recipe, "1.10").blockers[0]


def test_a_commit_moves_with_the_version(tmp_path):
    url, commits = tagged(tmp_path)
    portfile = "vcpkg_from_git(\n  URL {url}\n  REF {commit} # v{version}\n  PATCHES a.patch\n)\n".format
    overlay = port(tmp_path, portfile(url=url, commit=commits["1.9"], version="1.9"))
    ran = overlay.run("refresh", "--to", "1.10")
    assert ran.status == 0, said(ran)
    assert overlay.read(PORTFILE) == portfile(url=url, commit=commits["1.10"], version="1.10")
    assert json.loads(overlay.read(MANIFEST))["version"] == "1.10"


def test_a_dated_port_follows_its_branch(tmp_path):
    url, commits = tagged(tmp_path)
    branch = Repository(tmp_path / "upstream").git("branch", "--show-current").strip()
    portfile = f"vcpkg_from_git(URL {url} REF {commits['1.9']} HEAD_REF {branch} PATCHES a.patch)"
    overlay = port(tmp_path, portfile, '"version-date": "2001-02-03"')
    ran = overlay.run("refresh")
    assert ran.status == 0, said(ran)
    assert commits["1.10"] in overlay.read(PORTFILE)
    assert json.loads(overlay.read(MANIFEST))["version-date"] > "2020"


def test_a_changed_licence_needs_a_person(registry):
    registry.write({PORTFILE: registry.read(PORTFILE) + 'vcpkg_install_copyright(FILE_LIST "${SOURCE_PATH}/taken.c")'})
    ran = registry.run("refresh", "--to", "1.10")
    assert (ran.status, "The licence in taken.c has changed" in said(ran)) == (1, True)
