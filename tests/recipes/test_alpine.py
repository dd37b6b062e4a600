import hashlib

import pytest

from tests.cli.packaging import Repository
from tests.recipes.easybuild_and_pkgsrc import patch, settings
from tests.recipes.packages import bump, read, reason

PATH, APKBUILD = "main/demo", "main/demo/APKBUILD"
ARCHIVE = "https://example.org/demo-$pkgver.tar.gz"


def aport(tmp_path, more="", source=f"{ARCHIVE} a.patch", pkgver="1.9"):
    text = f'pkgname=demo\npkgver={pkgver}\npkgrel=2\nsource="{source}"\n{more}'
    patches = {f"{PATH}/{name}.patch": patch("fuzzy.c") for name in ("a", "b", "demo-c")}
    return Repository(tmp_path / "aports").write(patches | settings(PATH) | {APKBUILD: text})


def test_the_customs(tmp_path):
    series = read(aport(tmp_path), APKBUILD).series
    assert (series.subject, series.signoff, series.tolerance.fuzz) == ("main/demo: upgrade to {new}", False, 2)


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ("", (1, "")),
        ('patch_args="-p0"', (0, "")),
        ('builddir="$srcdir"/demo-$pkgver/src', (1, "src")),
        ('builddir="$srcdir"', ("guess", "")),
        ("prepare() {\n\tfor i in $source; do patch -p2 -i $i; done\n}", (2, "")),
    ],
)
def test_where_patches_apply(tmp_path, more, expected):
    [found] = read(aport(tmp_path, more), PATH).series.patches
    assert (found.strip, found.directory) == expected


def test_a_patch_for_one_architecture_is_checked_and_can_be_dropped(tmp_path):
    more = 'case "$CARCH" in\n\tarm*|x86) source="$source $pkgname-c.patch" ;;\nesac\n'
    recipe = read(aport(tmp_path, more), PATH)
    assert [each.name for each in recipe.series.patches] == ["a.patch", "demo-c.patch"]
    assert b'x86) source="$source" ;;' in bump(recipe, drop=["demo-c.patch"]).files[APKBUILD]


def test_the_older_layout_of_lists_keeps_its_quotes(tmp_path):
    sums = f'sha512sums="{"0" * 128}  d-1.9.tgz\n{"1" * 128}  a.patch\n{"2" * 128}  b.patch"\n'
    repository = aport(tmp_path, sums, f"d-$pkgver.tgz::{ARCHIVE}\n\ta.patch\n\tb.patch")
    digest = hashlib.sha512(b"https://example.org/demo-1.10.tar.gz").hexdigest()
    assert bump(read(repository, PATH), "1.10", drop=["b.patch"]).files[APKBUILD].decode() == (
        f'pkgname=demo\npkgver=1.10\npkgrel=0\nsource="d-$pkgver.tgz::{ARCHIVE}\n\ta.patch"\n'
        f'sha512sums="{digest}  d-1.10.tgz\n{"1" * 128}  a.patch"\n'
    )


@pytest.mark.parametrize(
    ("pkgver", "spelling", "old", "new", "expected"),
    [
        ("9.9_p1", "${pkgver/_/}", "9.9p1", "10.0p2", "10.0_p2"),
        ("2.0_rc1", "${pkgver/_/-}", "2.0-rc1", "2.0", "2.0"),
    ],
)
def test_the_version_is_upstreams_spelling(tmp_path, pkgver, spelling, old, new, expected):
    recipe = read(aport(tmp_path, source=f"https://example.org/d-{spelling}.tgz a.patch", pkgver=pkgver), PATH)
    assert (recipe.series.version, recipe.series.upstream.archive) == (old, "https://example.org/d-{version}.tgz")
    assert f"pkgver={expected}\n".encode() in bump(recipe, new).files[APKBUILD]


def test_a_version_that_abuild_would_refuse_needs_a_person(tmp_path):
    assert "does not take 2.0-rc1" in bump(read(aport(tmp_path), PATH), "2.0-rc1").blockers[0]


def test_patches_that_were_not_checked_keep_a_bump_from_being_green(tmp_path):
    more = '. ../common\nprepare() {\n\tdefault_prepare\n\tpatch -p1 <"$srcdir"/x\n}\n'
    recipe = read(aport(tmp_path, more, f"{ARCHIVE} fix.patch::https://example.org/1 a.patch"), PATH)
    assert len(recipe.series.notes) == len(bump(recipe, "1.10").blockers) == 3


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ("prepare() {\n\tautoreconf\n}", "does not call default_prepare"),
        ('source="$source $(ls *.patch)"', "line 5: only the build can tell what this command prints"),
        ('patch_args="-p1 -R"', "cannot follow patch_args"),
        ('a="b\n', "line 5: a quote or bracket is not closed"),
    ],
)
def test_what_cannot_be_told_has_a_reason(tmp_path, more, expected):
    assert expected in reason(read(aport(tmp_path, more), PATH))
