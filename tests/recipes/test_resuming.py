"""Bumps that someone else began, and took further than the version. test_conformance.py has those that stop there."""

import hashlib
from importlib import import_module

import pytest

from patchbot.recipes.protocol import Bump
from patchbot.report import PatchReport, Status
from tests.cli.packaging import Repository
from tests.recipes.easybuild_and_pkgsrc import NEW, OLD, archive, patch, said, serve_releases, settings
from tests.recipes.packages import DATE, PACKAGER, Addresses, read
from tests.recipes.tagged import tagged
from tests.recipes.test_conformance import NAMES, Package, Release, bump_by_hand

server = pytest.fixture(serve_releases, name="server")
IN_PLACE = [name for name in NAMES if name not in ("debian", "easybuild")]


def package_of(name, tmp_path, server):
    return Package(tmp_path / "packages", import_module(f"tests.recipes.samples.{name}"), server.url).commit()


def bump_all_but_the_patches(package, release):
    for path in package.written:
        (package / path).unlink()
    return package.write(package.sample.files(release, package.patches))


@pytest.mark.parametrize("name", IN_PLACE)
@pytest.mark.parametrize("committed", [True, False])
def test_where_all_but_the_patches_has_moved_only_they_change(name, tmp_path, server, committed):
    package = bump_all_but_the_patches(package_of(name, tmp_path, server), Release("1.10", server.url))
    if committed:
        package.commit()
    package.refresh("--to", "1.10")
    if name == "rpm" and committed:  # A drop changes a package that may have been built.
        package.edit("demo.spec", "Release: 2", "Release: 1")
    package.assert_is("1.10", ["fuzzy", "same"])


def test_a_revision_that_may_have_been_built_is_never_lowered(tmp_path, server):
    package = bump_all_but_the_patches(package_of("alpine", tmp_path, server), Release("1.10", server.url))
    package.edit("main/demo/APKBUILD", "pkgrel=0", "pkgrel=3").commit().refresh("--to", "1.10")
    assert "pkgrel=3" in package.read("main/demo/APKBUILD")


def test_a_revision_that_a_person_chose_stays(tmp_path, server):
    package = bump_by_hand(package_of("alpine", tmp_path, server)).edit("main/demo/APKBUILD", "pkgrel=3", "pkgrel=1")
    package.commit().refresh("--to", "1.10")
    assert "pkgrel=1" in package.read("main/demo/APKBUILD")


def test_a_checksum_that_a_person_wrote_is_never_replaced(tmp_path, server):
    bump_by_hand(package := package_of("yocto", tmp_path, server))
    path = package.sample.PATH.replace("1.9", "1.10")
    package.edit(path, Release("1.9", "").digest("sha256"), "ab" * 32).commit().run("refresh", "--to", "1.10")
    assert "ab" * 32 in package.read(path) and (package / package.sample.FOLDER / "demo-1.10").is_dir()


def test_a_check_says_what_was_left(tmp_path, server):
    ran = bump_by_hand(package_of("buildroot", tmp_path, server)).commit().run("check", "--pinned")
    assert "checksum of demo-1.10.tar.gz in package/demo/demo.hash was left at 1.9" in said(ran)


def test_a_copied_easyconfig_is_finished_and_the_old_one_stays(tmp_path, server):
    package = package_of("easybuild", tmp_path, server)
    old = package.read("d/demo/demo-1.9.eb")
    package.write({"d/demo/demo-1.10.eb": old.replace("1.9", "1.10", 1)}).commit().refresh("--to", "1.10")
    package.assert_is("1.10", ["fuzzy", "same"])
    assert package.read("d/demo/demo-1.9.eb") == old


@pytest.mark.parametrize("entry", ["", "* Tue Jan 01 2030 B <b@example.org> - 1.10-1\n- New release\n\n"])
def test_a_specs_changelog_gets_one_entry_for_the_version(tmp_path, server, entry):
    package = package_of("rpm", tmp_path, server)
    (package / "sources").unlink()
    package.edit("demo.spec", "%autochangelog\n", "* Mon Jan 01 2029 A <a@example.org> - 1.9-3\n- Rebuild\n").commit()
    bump_by_hand(package).edit("demo.spec", "%changelog\n", f"%changelog\n{entry}")
    package.edit("demo.spec", "Release: 3", "Release: 1" if entry else "Release: 3").refresh("--to", "1.10")
    spec = package.read("demo.spec")
    assert [spec.count(text) for text in ("Release: 1%", " - 1.10-", " - 1.10-1\n", "- Drop taken.patch")] == [1] * 4


@pytest.mark.parametrize("is_snapshot", [False, True])
@pytest.mark.parametrize("moves_commit", [False, True])
def test_a_commit_follows_the_version(tmp_path, is_snapshot, moves_commit):
    upstream, commits = tagged(tmp_path)
    address = f"git://{upstream.removeprefix('file://')};protocol=file;branch=main"
    text = f'PV = "1.9{"+git" * is_snapshot}"\nSRC_URI = "{address} file://a.patch"\nSRCREV = "{commits["1.9"]}"\n'
    layer = Repository(tmp_path / "layer").write({"demo_git.bb": text, "files/a.patch": patch("src/same_file.c")})
    layer.write(settings("demo_git.bb")).commit().edit("demo_git.bb", '"1.9', '"1.10')
    if moves_commit or is_snapshot:
        layer.edit("demo_git.bb", commits["1.9"], commits["1.10"])
    assert layer.commit().run("check", "--pinned").status == (not (moves_commit or is_snapshot))
    assert layer.run("refresh").status == 0
    assert layer.read("demo_git.bb") == text.replace('"1.9', '"1.10').replace(commits["1.9"], commits["1.10"])


def test_a_commit_follows_a_renamed_recipe(tmp_path):
    upstream, commits = tagged(tmp_path)
    address = f"git://{upstream.removeprefix('file://')};protocol=file;branch=main"
    text = f'SRC_URI = "{address} file://a.patch"\nSRCREV = "{commits["1.9"]}"\nPR = "r1"\n'
    layer = Repository(tmp_path / "layer").write({"demo_1.9.bb": text, "files/a.patch": patch("src/same_file.c")})
    layer.write(settings("demo_1.9.bb")).commit().git("mv", "demo_1.9.bb", "demo_1.10.bb")
    assert "was left at 1.9" in said(layer.commit().run("check", "--pinned"))
    assert layer.run("refresh").status == 0
    assert layer.read("demo_1.10.bb") == text.replace(commits["1.9"], commits["1.10"]).replace('PR = "r1"\n', "")
    assert "demo_1.10.bb" in layer.read("patchbot.yaml")


def test_a_changed_licence_needs_a_person_after_anyones_bump(tmp_path, server):
    package = package_of("buildroot", tmp_path, server)
    for version, files, terms in ("1.9", OLD, "Free\n"), ("1.10", NEW, "Not free\n"):
        server.pages[f"/demo-{version}.tar.gz"] = archive(version, files | {"COPYING": terms})
    listed, digest = "package/demo/demo.hash", hashlib.md5(b"Free\n").hexdigest()
    package.write({listed: f"{package.read(listed)}md5  {digest}  COPYING\n"})
    ran = bump_by_hand(package.commit()).commit().run("refresh", "--to", "1.10")
    assert (ran.status, "+Not free" in said(ran)) == (1, True)


def test_an_address_that_spells_the_old_version_out_moves_too(tmp_path, server):
    package = package_of("alpine", tmp_path, server).edit("main/demo/APKBUILD", "$pkgver.tar", "1.9.tar").commit()
    assert "move the address too" in said(bump_by_hand(package).commit().run("check", "--pinned"))
    package.write(settings("main/demo", f"    upstream: {{archive: '{server.url}/demo-{{version}}.tar.gz'}}\n"))
    assert package.commit().run("check", "--pinned").status == 1
    package.refresh("--to", "1.10")
    package.edit("main/demo/APKBUILD", "$pkgname-1.10.tar", "$pkgname-$pkgver.tar").assert_is("1.10", ["fuzzy", "same"])


@pytest.mark.parametrize("name", NAMES)
def test_without_history_from_names_the_former_version(name, tmp_path, server):
    package = Package(tmp_path / "packages", import_module(f"tests.recipes.samples.{name}"), server.url)
    bump_by_hand(package)
    package.refresh("--from", "1.9", "--to", "1.10")
    package.assert_is("1.10", ["fuzzy", "same"])


@pytest.mark.parametrize("name", ["buildroot", "pkgsrc", "rpm", "alpine", "openwrt", "conda", "vcpkg"])
def test_two_bumps_by_hand_in_a_row_are_finished(name, tmp_path, server):
    server.pages["/demo-1.9.5.tar.gz"] = archive("1.9.5", OLD)
    package = package_of(name, tmp_path, server)
    path = next(path for path, text in package.written.items() if "1.9" in text)
    for version in "1.9.5", "1.10":
        package.write({path: package.written[path].replace("1.9", version, 1)}).commit()
    package.refresh("--to", "1.10")
    package.assert_is("1.10", ["fuzzy", "same"])


def test_a_package_whose_patches_were_all_left_behind_is_still_found_by_a_glob(tmp_path, server):
    package = package_of("buildroot", tmp_path, server)
    (package / "package/demo/1.9").mkdir()
    for path in list((package / "package/demo").glob("*.patch")):
        path.rename(path.parent / "1.9" / path.name)
    (package / ".checkpackageignore").unlink()
    package.write(settings("package/*") | {"package/other/other.mk": "$(eval $(generic-package))\n"})
    assert bump_by_hand(package.commit()).commit().run("check", "--pinned").status == 1
    package.refresh("--to", "1.10")
    assert sorted(path.name for path in (package / "package/demo/1.10").iterdir()) == [
        "0001-fuzzy.patch",
        "0002-same.patch",
    ]


def test_a_debian_entry_under_review_is_added_to_whatever_its_suite(tmp_path, server):
    recipe = read(package_of("debian", tmp_path, server), "debian")
    dropped = (PatchReport(recipe.series.patches[0], Status.UPSTREAMED, ""),)
    made = recipe.rewrite(Bump("1.9", (), dropped, Addresses(""), PACKAGER, DATE, completes=True))
    log = made.files["debian/changelog"].decode()
    assert (log.count("demo ("), "  * Package it.\n  * Drop fuzzy.patch" in log) == (1, True)
