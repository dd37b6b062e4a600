"""Bumps that someone else began, and took further than the version. test_conformance.py has those that stop there."""

import hashlib
from importlib import import_module

import pytest

from patchbot.recipes.protocol import Bump
from patchbot.report import PatchReport, Status
from tests.cli.packaging import Repository
from tests.recipes.easybuild_and_pkgsrc import ARCHIVES, NEW, OLD, archive, patch, said, serve_releases, settings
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


def test_a_revision_that_only_starts_like_the_old_one_stays(tmp_path, server):
    package = package_of("openwrt", tmp_path, server).edit("utils/demo/Makefile", "RELEASE:=3", "RELEASE:=23").commit()
    bump_by_hand(package).edit("utils/demo/Makefile", "RELEASE:=23", "RELEASE:=2").refresh("--to", "1.10")
    assert "PKG_RELEASE:=2\n" in package.read("utils/demo/Makefile")


def test_openwrts_older_forms_are_finished_too(tmp_path, server):
    package, path = package_of("openwrt", tmp_path, server), "utils/demo/Makefile"
    old, new = Release("1.9", ""), Release("1.10", "")
    package.edit(path, f"PKG_HASH:={old.digest('sha256')}", f"PKG_MD5SUM:={old.digest('md5')}")
    package.edit(path, "PKG_RELEASE:=3", "PKG_RELEASE:=3.1").commit()
    assert "was left at 1.9" in said(bump_by_hand(package).commit().run("check", "--pinned"))
    package.refresh("--to", "1.10")
    assert f"PKG_MD5SUM:={new.digest('md5')}\n" in package.read(path) and "PKG_RELEASE:=1\n" in package.read(path)


def test_a_renamed_recipe_is_searched_for_leftovers(tmp_path, server):
    package, digest = package_of("yocto", tmp_path, server), Release("1.9", "").digest("sha512")
    package.write({package.sample.PATH: f'{package.read(package.sample.PATH)}SOURCE_ID = "{digest}"\n'}).commit()
    bump_by_hand(package)
    ran = package.commit().run("refresh", "--to", "1.10")
    assert (ran.status, digest in package.read(package.sample.PATH.replace("1.9", "1.10"))) == (0, False), said(ran)


def test_a_spec_without_a_new_changelog_entry_may_have_been_built(tmp_path, server):
    package = package_of("rpm", tmp_path, server)
    (package / "sources").unlink()
    package.edit("demo.spec", "%autochangelog\n", "* Mon Jan 01 2029 A <a@example.org> - 1.9-3\n- Rebuild\n").commit()
    bump_by_hand(package).commit().refresh("--to", "1.10")
    assert "Release: 4%" in package.read("demo.spec") and " - 1.10-4\n" in package.read("demo.spec")


class Mistyped(Release):
    def digest(self, algorithm):
        return super().digest(algorithm)[::-1]


def bumped_with(release, name, tmp_path, server, more=""):
    """Completely, with a patch that needs no change and one that upstream took."""
    package = Package(tmp_path / "packages", import_module(f"tests.recipes.samples.{name}"), server.url)
    package.write(settings(package.sample.PATH, more)).commit()
    for path in () if name == "easybuild" else package.written:
        (package / path).unlink()
    package.write(package.sample.files(release, {stem: package.patches[stem] for stem in ("same", "taken")}))
    return package.write(settings(package.sample.PATH.replace("1.9", "1.10"), more)).commit()


@pytest.mark.parametrize("name", [name for name in NAMES if name != "debian"])
def test_a_wrong_checksum_is_kept_and_fails_until_it_is_corrected(name, tmp_path, server):
    wrong, right = Mistyped("1.10", server.url), Release("1.10", server.url)
    package = bumped_with(wrong, name, tmp_path, server)
    for command in ("check", "--pinned"), ("refresh", "--to", "1.10"), ("check", "--to", "1.9"):
        ran = package.run(*command)
        assert (ran.status, "is not the one of 1.10 as it was checked" in said(ran)) == (1, True), said(ran)
    assert len(package.series().patches) == 2  # What the build gets may lack the fix.
    for kind in "md5", "sha256", "sha512", "blake2s":
        files = package.files()
        package.write({path: files[path].decode().replace(wrong.digest(kind), right.digest(kind)) for path in files})
    package.commit().refresh("--to", "1.10")
    assert (len(package.series().patches), package.run("check", "--pinned").status) == (1, 0)


def test_a_wrong_checksum_is_no_concern_of_the_next_bump(tmp_path, server):
    server.pages["/demo-1.11.tar.gz"] = archive("1.11", NEW)
    bumped_with(Mistyped("1.10", server.url), "alpine", tmp_path, server).refresh("--to", "1.11")


@pytest.mark.parametrize("is_mirror", [True, False])
def test_another_address_is_held_against_a_checksum_only_if_it_had_the_same_archive_before(tmp_path, server, is_mirror):
    for version, files in ("1.9", OLD), ("1.10", NEW):
        server.pages[f"/other/{version}.tar.gz"] = ARCHIVES[version] if is_mirror else archive(version, files, "other")
    redirect = f"    upstream: {{archive: '{server.url}/other/{{version}}.tar.gz'}}\n"
    package = bumped_with(Mistyped("1.10", server.url), "alpine", tmp_path, server, redirect)
    assert package.run("refresh", "--to", "1.10").status == is_mirror


@pytest.mark.parametrize(("revision", "status"), [("v1.10", 0), ("annotated", 0), ("main", 1)])
def test_a_commit_that_a_person_wrote_must_be_the_releases(tmp_path, revision, status):
    address, commits = tagged(tmp_path)
    upstream = Repository(tmp_path / "upstream")
    upstream.git("tag", "--force", "--message", "Release", "v1.10")
    upstream.write({"NEWS": "Later\n"}).commit()
    written = upstream.git("rev-parse", "v1.10" if revision == "annotated" else f"{revision}^{{commit}}").strip()
    source = f"git://{address.removeprefix('file://')};protocol=file;branch=main"
    text = f'PV = "1.9"\nPR = "r1"\nSRC_URI = "{source} file://a.patch"\nSRCREV = "{commits["1.9"]}"\n'
    layer = Repository(tmp_path / "layer").write({"demo_git.bb": text, "files/a.patch": patch("src/same_file.c")})
    layer.write(settings("demo_git.bb")).commit().edit("demo_git.bb", '"1.9', '"1.10')
    layer.edit("demo_git.bb", commits["1.9"], written)
    assert [layer.run(command).status for command in ("check", "refresh")] == [status] * 2
    assert written in layer.read("demo_git.bb")


def test_the_checksum_of_an_archive_that_the_build_makes_is_taken_on_trust(tmp_path, server):
    address, _ = tagged(tmp_path)
    package, path = package_of("openwrt", tmp_path, server), "utils/demo/Makefile"
    git = f"PKG_SOURCE_PROTO:=git\nPKG_SOURCE_VERSION:=v$(PKG_VERSION)\nPKG_SOURCE_URL:={address}\nPKG_MIRROR_HASH"
    package.edit(path, f"PKG_SOURCE_URL:={server.url}/\nPKG_HASH", git).commit()
    bump_by_hand(package).edit(path, Release("1.9", "").digest("sha256"), "ab" * 32).commit().refresh("--to", "1.10")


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
    assert layer.read("demo_1.10.bb") == text.replace(commits["1.9"], commits["1.10"])  # 1.10-r1 may exist.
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
    package.edit("main/demo/APKBUILD", "pkgrel=3", "pkgrel=0")  # It stayed, as 1.10-r3 may have been built.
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


def test_an_old_folder_never_replaces_the_patches_that_a_person_has_put_elsewhere(tmp_path, server):
    package = package_of("yocto", tmp_path, server)
    package.refresh("--to", "1.10")
    (package / package.sample.FOLDER / "demo-1.10").rename(package / package.sample.FOLDER / "files")
    before = package.write({path: text for path, text in package.written.items() if path.endswith(".patch")}).files()
    assert package.commit().run("check", "--pinned").status == 0
    package.refresh("--to", "1.10")
    assert package.files() == before
