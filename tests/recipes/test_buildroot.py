import hashlib

import pytest

from patchbot.project.config import load_settings
from patchbot.upstream import folder_tree
from tests.cli.packaging import Repository
from tests.recipes.easybuild_and_pkgsrc import NEW, OLD, archive, patch, said, serve_releases, settings, sha256
from tests.recipes.packages import bump, read, reason
from tests.recipes.tagged import tagged
from tests.recipes.test_conformance import Release

PATH, MAKEFILE, HASHES = "package/demo", "package/demo/demo.mk", "package/demo/demo.hash"
END = "$(eval $(generic-package))\n"
server = pytest.fixture(serve_releases, name="server")


@pytest.fixture
def tree(tmp_path):
    patches = {f"{PATH}/0001-fuzzy.patch": patch("fuzzy.c"), f"{PATH}/0002-taken.patch": patch("taken.c")}
    return Repository(tmp_path / "tree").write(patches | settings(PATH))


def package(tree, more="", site="https://example.org", version="1.9"):
    return tree.write({MAKEFILE: f"DEMO_VERSION = {version}\nDEMO_SITE = {site}\n{more}{END}"})


@pytest.mark.parametrize(
    ("site", "more", "expected"),
    [
        (
            "$(call github,us,demo,v$(DEMO_VERSION))",
            "",
            "https://github.com/us/demo/archive/v{version}/demo-{version}.tar.gz",
        ),
        (
            "$(BR2_GNU_MIRROR)/demo",
            "DEMO_SOURCE = d$(subst .,_,$(DEMO_VERSION)).tgz\n",
            "https://ftpmirror.gnu.org/demo/d{version_underscores}.tgz",
        ),
    ],
)
def test_the_address_is_worked_out(tree, site, more, expected):
    assert read(package(tree, more, site), PATH).series.upstream.archive == expected


def test_a_package_that_is_the_whole_repository(tmp_path, server):
    def files(version):
        digest = Release(version, server.url).digest("sha256")
        return {
            "demo.mk": f"DEMO_VERSION = {version}\nDEMO_SITE = {server.url}\n{END}",
            "demo.hash": f"sha256  {digest}  demo-{version}.tar.gz\n",
        }

    alone = Repository(tmp_path / "alone").write(files("1.9") | {"0001-taken.patch": patch("taken.c")})
    assert (alone.run("init").status, alone.run("refresh", "--to", "1.10").status) == (0, 0)
    assert {path: alone.read(path) for path in alone.files() if path != "patchbot.yaml"} == files("1.10")


def test_the_customs(tree):
    series = read(package(tree), MAKEFILE).series
    assert (series.subject, series.signoff, series.tolerance.fuzz) == ("package/demo: bump version to {new}", True, 0)


def test_a_version_from_the_configuration_can_be_given(tree):
    package(tree, version="$(call qstrip,$(BR2_DEMO_VERSION))")
    assert "demo.mk, line 1: BR2_DEMO_VERSION is not known" in reason(read(tree, PATH))
    assert read(tree, PATH, variables={"BR2_DEMO_VERSION": '"1.9"'}).series.version == "1.9"


def test_a_series_file_gives_the_order_and_loses_a_dropped_line(tree):
    package(tree).write({f"{PATH}/series": "# Why\n0002-taken.patch -p0\n0001-fuzzy.patch\n"})
    recipe = read(tree, PATH)
    assert [(each.name, each.strip) for each in recipe.series.patches] == [
        ("0002-taken.patch", 1),
        ("0001-fuzzy.patch", 1),
    ]
    assert bump(recipe, drop=["0002-taken.patch"]).files[f"{PATH}/series"] == b"# Why\n0001-fuzzy.patch\n"


def test_a_folder_for_the_version_replaces_its_parent_and_is_renamed(tree):
    ignored = f"{PATH}/1.9/0001-own.patch lib_patch.Sob\n"
    package(tree).write({f"{PATH}/1.9/0001-own.patch": patch("fuzzy.c"), ".checkpackageignore": ignored})
    recipe = read(tree, PATH)
    assert [each.name for each in recipe.series.patches] == ["0001-own.patch"]
    files = bump(recipe, "1.10").files
    assert (files[f"{PATH}/1.9/0001-own.patch"], files[f"{PATH}/1.10/0001-own.patch"]) == (
        None,
        patch("fuzzy.c").encode(),
    )
    assert files[".checkpackageignore"].decode() == ignored.replace("1.9", "1.10")


BOTH = "# 0001-fuzzy.patch\n# 0002-taken.patch\nDEMO_IGNORE_CVES += CVE-2030-1\n\n"
UNRELATED = "# Only on Windows\nDEMO_IGNORE_CVES += CVE-2030-2\n\n"


def test_a_cve_that_needs_two_patches_stays_with_the_other(tree):
    files = bump(read(package(tree, f"\n{BOTH}{UNRELATED}"), PATH), drop=["0002-taken.patch"]).files
    assert files[MAKEFILE].decode() == tree.read(MAKEFILE).replace("# 0002-taken.patch\n", "")


def test_a_cve_is_open_again_if_one_of_its_patches_is_dropped_by_force(tree, server):
    expected = package(tree, f"\n{UNRELATED}", server.url).read(MAKEFILE)
    package(tree, f"\n{BOTH}{UNRELATED}", server.url).run("refresh", "--to", "1.9", "--drop", "0001-fuzzy.patch")
    assert tree.read(MAKEFILE) == expected


def test_a_trailer_ties_a_cve_to_its_patch_and_another_mention_is_named(tree):
    kept = "# For 0002-taken.patch\nDEMO_AUTORECONF = YES\n"
    tree.write({f"{PATH}/0002-taken.patch": f"CVE: CVE-2030-1\n\n{patch('taken.c')}"})
    rewrite = bump(read(package(tree, f"{kept}DEMO_IGNORE_CVES += CVE-2030-1\n"), PATH), drop=["0002-taken.patch"])
    assert rewrite.files[MAKEFILE].decode() == package(tree, kept).read(MAKEFILE)
    assert rewrite.todo == (f"{MAKEFILE} mentions 0002-taken.patch. Remove what only that patch needed.",)


def test_a_changed_licence_needs_a_person(tree, server):
    hashes = {}
    for version, files, terms in ("1.9", OLD, "Free\n"), ("1.10", NEW, "Not free\n"):
        content = server.pages[f"/demo-{version}.tar.gz"] = archive(version, files | {"COPYING": terms})
        hashes[version] = (
            f"# After checking the signature\nsha256  {sha256(content)}  demo-{version}.tar.gz\n"
            f"sha256  {sha256(terms)}  COPYING\n"
        )
    ran = package(tree, site=server.url).write({HASHES: hashes["1.9"]}).run("refresh", "--to", "1.10")
    assert (ran.status, tree.read(HASHES)) == (1, hashes["1.10"])
    assert all(part in said(ran) for part in ("COPYING has changed", "-Free", "+Not free"))
    assert "line 1 speaks of a signature" in said(ran)


def test_an_archive_that_the_build_makes_keeps_its_old_digest(tree, tmp_path):
    upstream, _ = tagged(tmp_path)
    package(tree, "DEMO_SITE_METHOD = git\n", upstream, "v1.9").write(
        {HASHES: f"sha256  {'0' * 64}  demo-v1.9-git4.tar.gz\n"}
    )
    ran = tree.run("refresh")
    assert (ran.status, tree.read(HASHES)) == (1, f"sha256  {'0' * 64}  demo-v1.10-git4.tar.gz\n")
    assert "`make demo-source`" in said(ran)


def test_a_commit_moves_to_the_commit_of_a_release(tree, tmp_path):
    upstream, commits = tagged(tmp_path)
    ran = package(tree, "DEMO_SITE_METHOD = git\n", upstream, commits["1.9"]).run("refresh")
    assert (ran.status, read(tree, PATH).series.version) == (0, commits["1.10"]), said(ran)


def test_the_folder_on_pypi_moves_with_the_file(tree, server):
    def folder(version):
        digest = hashlib.blake2b(Release(version, "").archive, digest_size=32).hexdigest()
        return f"/packages/{digest[:2]}/{digest[2:4]}/{digest[4:]}"

    links = {f"{folder(each)}/demo-{each}.tar.gz": Release(each, "").archive for each in ("1.9", "1.10")}
    server.pages |= links | {
        "/simple/demo/": "".join(f'<a href="{to}">{to.split("/")[-1]}</a>' for to in links).encode()
    }
    tree.write(settings(PATH, f"    upstream: {{index: {server.url}/simple}}\n"))
    ran = package(tree, site=f"https://files.example.org{folder('1.9')}").run("refresh")
    assert ran.status == 0, said(ran)
    assert f"DEMO_SITE = https://files.example.org{folder('1.10')}\n" in tree.read(MAKEFILE)


def test_packages_that_share_the_version_need_a_person(tree):
    libs = f"DEMO_LIBS_VERSION = $(DEMO_VERSION)\nDEMO_LIBS_SITE = $(DEMO_SITE)\n{END}"
    package(tree).write({f"{PATH}/demo-libs/demo-libs.mk": libs})
    assert "share the version: demo-libs." in bump(read(tree, PATH), "1.10").blockers[0]
    assert "share the version: demo." in bump(read(tree, f"{PATH}/demo-libs"), "1.10").blockers[0]


def test_a_package_that_shares_the_hash_file_needs_a_person(tree):
    package(tree).write({HASHES: f"sha256  {'0' * 64}  demo-1.9.tar.gz\n", "package/headers/headers.mk": END})
    (tree / "package/headers/headers.hash").symlink_to("../demo/demo.hash")
    assert "share the version: headers." in bump(read(tree, PATH), "1.10").blockers[0]


def test_a_forges_archive_of_a_commit_is_hashed(tree, tmp_path, server):
    upstream, commits = tagged(tmp_path)
    old, new, content = commits["1.9"], commits["1.10"], Release("1.10", "").archive
    server.pages[f"/archive/{new}/demo-{new}.tar.gz"] = content
    package(tree, site=f"{server.url}/archive/$(DEMO_VERSION)", version=old)
    assert read(tree, PATH).series.upstream.git == f"{server.url}.git"
    tree.write(settings(PATH, f"    upstream: {{git: {upstream}}}\n") | {HASHES: f"sha256  0  demo-{old}.tar.gz\n"})
    assert tree.run("refresh").status == 0
    assert tree.read(HASHES) == f"sha256  {sha256(content)}  demo-{new}.tar.gz\n"


def test_a_glob_for_nested_packages_leaves_out_the_others(tree):
    package(tree).write({"package/x/lib/lib.mk": f"LIB_VERSION = 1.0\nLIB_SITE = https://example.org\n{END}"})
    assert read(tree, "package/*/*").path == "package/x/lib"


def test_each_board_of_an_external_tree_gets_its_series(tree, server):
    package(tree, site=server.url).write(
        {
            "external.desc": "name: OURS\n",
            "configs/plain_defconfig": "BR2_arm=y\n",
            "configs/kiosk_defconfig": 'BR2_GLOBAL_PATCH_DIR="$(BR2_EXTERNAL_OURS_PATH)/board/patches"\n',
            "board/patches/demo/0001-same.patch": patch("src/same_file.c"),
        }
    )
    (tree / "patchbot.yaml").unlink()
    tree.run("init")
    assert [entry.path for entry in load_settings(folder_tree(tree.root)).series] == [PATH]
    ran = tree.run("refresh", "--to", "1.10", "--json")
    assert {each["name"]: len(each["patches"]) for each in ran.series} == {"demo": 2, "demo/kiosk": 3}
    assert (ran.status, (tree / f"{PATH}/0002-taken.patch").exists()) == (0, False)


def test_patches_that_are_not_checked_are_named(tree):
    more = "DEMO_PATCH = fix.patch\ndefine DEMO_HOOK\n\t$(APPLY_PATCHES) $(@D) debian\nendef\n"
    assert read(package(tree, more), PATH).series.notes == (
        "Not checked: fix.patch (it is downloaded).",
        f"Not checked: the patches that {MAKEFILE} applies on line 5.",
    )


def test_another_packages_exemption_for_a_patch_of_the_same_name_stays(tree):
    other = "package/other/0002-taken.patch lib_patch.Sob\n"
    package(tree).write({".checkpackageignore": f"{PATH}/0002-taken.patch lib_patch.Sob\n{other}"})
    assert bump(read(tree, PATH), drop=["0002-taken.patch"]).files[".checkpackageignore"] == other.encode()


def test_a_boards_folder_for_the_version_is_renamed_without_what_was_dropped(tree, server):
    files = {"configs/plain_defconfig": "BR2_arm=y\n", "configs/kiosk_defconfig": 'BR2_GLOBAL_PATCH_DIR="board"\n'}
    files |= {"board/demo/1.9/1.patch": patch("src/same_file.c"), "board/demo/1.9/2.patch": patch("taken.c")}
    package(tree, site=server.url).write(files)
    (tree / PATH / "0002-taken.patch").unlink()
    assert tree.run("refresh", "--to", "1.10").status == 0
    assert [path for path in tree.files() if path.startswith("board/")] == ["board/demo/1.10/1.patch"]


def test_the_version_for_cve_checks_moves(tree, server):
    assert package(tree, "DEMO_CPE_ID_VERSION = 1.9\n", site=server.url).run("refresh", "--to", "1.10").status == 0
    assert "DEMO_CPE_ID_VERSION = 1.10\n" in tree.read(MAKEFILE)
