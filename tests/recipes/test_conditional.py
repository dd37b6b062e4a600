"""Patches that only some builds get are carried on the stack of each build, never on one that no build has."""

import base64

import pytest

from patchbot.recipes.core.builds import differing_builds
from patchbot.series import Patch
from tests.cli.packaging import Repository, diff, gnu_patch
from tests.recipes.easybuild_and_pkgsrc import archive, numbered, said, serve_releases, settings

server = pytest.fixture(serve_releases, name="server")
OLD = numbered("line")
RECIPES = {
    "yocto overrides": {
        "demo_1.9.bb": 'SRC_URI = "SITE/${BP}.tar.gz"\nSRC_URI:append:libc-musl = " file://a.patch"\n'
        'SRC_URI:append:libc-glibc = " file://b.patch"\nSRC_URI:append = " file://c.patch"\n'
        'FILESEXTRAPATHS:prepend := "${THISDIR}:"\n'
    },
    "yocto contains": {
        "demo_1.9.bb": 'SRC_URI = "SITE/${BP}.tar.gz \\\n'
        "  ${@bb.utils.contains('PACKAGECONFIG', 'x', 'file://a.patch', 'file://b.patch', d)} \\\n"
        '  file://c.patch"\nFILESEXTRAPATHS:prepend := "${THISDIR}:"\n'
    },
    "vcpkg": {
        "vcpkg.json": '{"name": "demo", "version": "1.9"}',
        "portfile.cmake": "set(OWN b.patch)\nif(VCPKG_TARGET_IS_WINDOWS)\n  set(OWN a.patch)\nendif()\n"
        'vcpkg_download_distfile(ARCHIVE URLS "SITE/demo-${VERSION}.tar.gz" FILENAME demo.tar.gz)\n'
        'vcpkg_extract_source_archive(SOURCE_PATH ARCHIVE "${ARCHIVE}" PATCHES ${OWN} c.patch)\n',
    },
    "vcpkg apply": {
        "vcpkg.json": '{"name": "demo", "version": "1.9"}',
        "portfile.cmake": 'vcpkg_download_distfile(ARCHIVE URLS "SITE/demo-${VERSION}.tar.gz" FILENAME demo.tar.gz)\n'
        'vcpkg_extract_source_archive(S ARCHIVE "${ARCHIVE}")\n'
        "if(WIN32)\n  vcpkg_apply_patches(SOURCE_PATH ${S} PATCHES a.patch)\n"
        "else()\n  vcpkg_apply_patches(SOURCE_PATH ${S} PATCHES b.patch)\nendif()\n"
        "vcpkg_apply_patches(SOURCE_PATH ${S} PATCHES c.patch)\n",
    },
    "alpine": {
        "APKBUILD": 'pkgname=demo\npkgver=1.9\nsource="SITE/demo-$pkgver.tar.gz"\n'
        'case "$CARCH" in\nx86) source="$source a.patch" ;;\n*) source="$source b.patch" ;;\nesac\n'
        'source="$source c.patch"\n'
    },
    "rpm": {
        "demo.spec": "Name: demo\nVersion: 1.9\nRelease: 1\nSource: SITE/demo-%{version}.tar.gz\n"
        "%ifarch s390x\nPatch1: a.patch\n%else\nPatch2: b.patch\n%endif\nPatch3: c.patch\n%prep\n%autosetup -p1\n"
    },
    "conda-build": {
        "meta.yaml": "package:\n  name: demo\n  version: 1.9\nsource:\n  url: SITE/demo-1.9.tar.gz\n  patches:\n"
        "    - a.patch  # [py<38]\n    - b.patch  # [py>=38]\n    - c.patch\n"
    },
    "rattler-build": {
        "recipe.yaml": 'package:\n  name: demo\n  version: "1.9"\nsource:\n  url: SITE/demo-1.9.tar.gz\n  patches:\n'
        "    - if: cuda\n      then: a.patch\n      else: b.patch\n    - c.patch\n"
    },
}


def edit(number, new, text=OLD):
    return text.replace(f"default_{number}\n", f"{new}\n")


@pytest.fixture(params=RECIPES)
def packaged(request, tmp_path, server):
    def package(new, **patched):
        for version, text in ("1.9", OLD), ("1.10", new):
            server.pages[f"/demo-{version}.tar.gz"] = archive(version, {"f.txt": text})
        files = {f"demo/{name}": text.replace("SITE", server.url) for name, text in RECIPES[request.param].items()}
        patches = {f"demo/{stem}.patch": diff(OLD, text) for stem, text in patched.items()}
        return Repository(tmp_path / "packages").write(files | patches | settings(next(iter(files))))

    return package


def test_two_that_exclude_each_other_may_change_the_same_line(packaged, tmp_path):
    new = "heading\n" + edit(5, "changed")
    package = packaged(new, a=edit(8, "for a"), b=edit(8, "for b"), c=edit(25, "for all"))
    assert set(package.run("check", "--pinned", "--json").statuses.values()) == {"clean"}
    ran = package.run("refresh", "--to", "1.10")
    assert ran.status == 0, said(ran)
    for stem in "ab":
        source = Repository(tmp_path / stem).write({"f.txt": new})
        for name in stem, "c":
            gnu_patch(source.root, package / f"demo/{name}.patch")
        assert source.read("f.txt") == edit(25, "for all", edit(8, f"for {stem}", new))


def test_one_is_dropped_and_the_other_meets_upstreams_line(packaged):
    package = packaged(edit(8, "for a"), a=edit(8, "for a"), b=edit(8, "for b"), c=edit(25, "for all"))
    statuses = package.run("refresh", "--to", "1.10", "--json").statuses
    assert (statuses["a.patch"], statuses["b.patch"]) == ("upstreamed", "conflict")
    assert (package / "demo/b.patch").exists() and not (package / "demo/a.patch").exists()


def test_a_shared_patch_gets_no_context_that_a_build_refuses(packaged):
    """Upstream removes the lines between it and a.patch."""
    new = "".join(line for number, line in enumerate(OLD.splitlines(True), 1) if not 10 <= number <= 23)
    package = packaged(new, a=edit(8, "for a"), b=edit(1, "for b"), c=edit(25, "for all"))
    takes_fuzz = any((package / "demo" / name).exists() for name in ("APKBUILD", "meta.yaml", "recipe.yaml"))
    before = package.read("demo/c.patch")
    ran = package.run("refresh", "--to", "1.10", "--json")
    if takes_fuzz:
        assert ran.status == 0, said(ran)
    else:
        assert (ran.status, ran.statuses["c.patch"], package.read("demo/c.patch")) == (1, "conflict", before)
        assert "own copy" in ran.out


def test_one_that_was_written_on_another_is_refreshed_on_it(tmp_path, server):
    """Alone it would need fuzz, so every build that gets it gets the other too."""
    first, new = edit(8, "for a"), f"heading\n{OLD}"
    for version, text in ("1.9", OLD), ("1.10", new):
        server.pages[f"/demo-{version}.tar.gz"] = archive(version, {"f.txt": text})
    recipe = f'SRC_URI = "{server.url}/${{BP}}.tar.gz"\n'
    recipe += 'SRC_URI:append:arm = " file://a.patch"\nSRC_URI:append:qemuarm = " file://b.patch"\n'
    files = {"files/a.patch": diff(OLD, first), "files/b.patch": diff(first, edit(11, "for b", first))}
    layer = Repository(tmp_path / "layer").write(files | {"demo_1.9.bb": recipe} | settings("demo_1.9.bb"))
    ran = layer.run("refresh", "--to", "1.10")
    assert (ran.status, "b.patch needs a patch that only some builds get" in said(ran)) == (0, True)
    assert layer.read("files/b.patch") == diff(f"heading\n{first}", f"heading\n{edit(11, 'for b', first)}")


def test_a_conflict_is_resolved_on_the_stack_of_its_own_build(packaged):
    package = packaged(edit(8, "theirs"), a=edit(25, "for a"), b=edit(8, "for b"), c=edit(15, "for all"))
    assert package.run("refresh", "--to", "1.10").status == 1
    ran = package.run(
        "resolve", "--with", "grep -q 'for a' f.txt || sed -i '/^[<|=>]\\{7\\}/d; /theirs/d; /default_8$/d' f.txt"
    )
    assert package.run("refresh", "--to", "1.10", "--accept", "b.patch").status == 0, said(ran)
    assert "-line_8 = theirs\n+line_8 = for b\n" in package.read("demo/b.patch")


@pytest.mark.parametrize(("written_on", "line"), [(OLD, 20), (edit(8, "for a"), 9)], ids=["meets b", "needs a"])
def test_a_patch_for_all_builds_must_fit_them_all(packaged, written_on, line):
    package = packaged(OLD, a=edit(8, "for a"), b=edit(20, "for b"))
    package.write({"demo/c.patch": diff(written_on, edit(line, "for all", written_on))})
    for command in ("check", "--pinned"), ("refresh", "--to", "1.10"):
        ran = package.run(*command)
        assert (ran.status, "c.patch is unsettled in the build" in said(ran)) == (1, True), said(ran)


def test_a_shared_patch_that_is_resolved_for_one_build_is_still_checked_for_the_other(packaged):
    package = packaged(edit(20, "theirs"), a=edit(19, "for a"), b=edit(1, "for b"), c=edit(20, "for all"))
    assert package.run("refresh", "--to", "1.10").status == 1
    above_a = edit(19, "for a", new := edit(20, "theirs"))
    both = above_a.replace("for a", "for a and all").replace("theirs", "for all")
    package.write({"demo/a.patch": diff(new, above_a), "demo/c.patch": diff(above_a, both)})
    ran = package.run("check", "--pinned", "--json")
    assert (ran.status, ran.statuses["a.patch"]) == (1, "clean")


def test_a_patch_on_which_the_builds_differ_stays_pending_until_it_is_dropped(tmp_path, server):
    new = "".join(line for number, line in enumerate(OLD.splitlines(True), 1) if not 10 <= number <= 23)
    for version, text in ("1.9", OLD), ("1.10", new):
        server.pages[f"/demo-{version}.tar.gz"] = archive(version, {"f.txt": text})
    patched = {"a": edit(8, "for a"), "b": edit(1, "for b"), "c": edit(25, "for all")}
    files = {f"{stem}.patch": diff(OLD, text) for stem, text in patched.items()}
    files["demo.spec"] = RECIPES["rpm"]["demo.spec"].replace("SITE", server.url)
    package = Repository(tmp_path / "package").write(files | settings("demo.spec")).commit()
    server.pages["/"] = b'<a href="demo-1.9.tar.gz">old</a> <a href="demo-1.10.tar.gz">new</a>'
    assert "conflict" in said(package.run("history"))
    for _ in range(2):
        assert package.run("refresh", "--to", "1.10", "--json").statuses["c.patch"] == "conflict"
    assert package.commit().run("check", "--pinned").status == 1
    assert package.run("refresh", "--drop", "c.patch").status == 0
    assert package.run("check", "--pinned").status == 0


def test_each_variant_of_an_easyconfig_is_a_build(tmp_path, server):
    server.pages |= {f"/demo-{version}.tar.gz": archive(version, {"f.txt": OLD}) for version in ("1.9", "1.10")}
    files = settings("d/demo")
    for stem in "ab":
        files[f"d/demo/{stem}.patch"] = diff(OLD, edit(8, f"for {stem}"))
        files[f"d/demo/demo-1.9-{stem}.eb"] = (
            f"name = 'demo'\nversion = '1.9'\nversionsuffix = '-{stem}'\ntoolchain = SYSTEM\n"
            f"source_urls = ['{server.url}']\nsources = [SOURCE_TAR_GZ]\npatches = ['{stem}.patch']\n"
        )
    ran = Repository(tmp_path / "easyconfigs").write(files).run("refresh", "--to", "1.10", "--json")
    assert (ran.status, ran.statuses) == (0, {"a.patch": "clean", "b.patch": "clean"})


@pytest.mark.parametrize(("path", "expected"), [("f.txt", (("a", "c"), ("c",))), ("other.txt", ())])
def test_the_files_of_a_mail_that_only_git_am_decodes_count(path, expected):
    headers = b"From: A <a@example.org>\nSubject: Fix\nContent-Transfer-Encoding: base64\n\n"
    mail = headers + base64.encodebytes(f"Why.\n---\n{diff(OLD, edit(5, 'ours'), path)}".encode())
    patches = [Patch("a", "a", mail), Patch("c", "c", diff(OLD, edit(7, "common")).encode())]
    assert differing_builds(patches, [["a", "c"], ["c"]], "demo.bb") == expected
