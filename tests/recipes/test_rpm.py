import hashlib
import json
import subprocess

import pytest

from patchbot.errors import UsageError
from patchbot.settings import UpstreamSettings
from tests.cli.packaging import MOVES, NEW, OLD, TAKEN, Repository
from tests.recipes.packages import bump, tarball
from tests.recipes.test_rpm_reading import ABC, SOURCE, load, spec
from tests.tools import require_program

CHANGELOG = "%changelog\n* Mon Jan 01 2024 Packager <packager@example.org> - 1.0-3\n- Old\n"


@pytest.fixture
def package(tmp_path):
    return Repository(tmp_path / "package")


def bumped(package, text, version=None, drop=(), **settings):
    return bump(load(package, text, **settings), version, drop).files["demo.spec"].decode()


@pytest.mark.parametrize("command", ["%setup -qn", "%autosetup -p1 -n"])
def test_a_folder_that_spells_the_version_out_moves(package, command):
    assert f"{command} Demo-1.1\n" in bumped(package, spec("", f"{command} Demo-1.0"), "1.1")


def test_rpmbuild_accepts_a_bump_that_refreshes_one_patch_and_drops_another(package, tmp_path):
    old = tarball(tmp_path / "up/demo-1.0.tar.gz", "demo-1.0", {"f.txt": OLD})
    drifted = NEW.replace("default_5\n", "changed_nearby\n")
    new = tarball(tmp_path / "up/demo-1.1.tar.gz", "demo-1.1", {"f.txt": drifted})
    patches = "# From upstream\nPatch0: taken.patch\n# Ours\nPatch1: moves.patch"
    prep = "%setup -q\n%patch -P0 -p1\n%patch -P1 -p1"
    text = spec(patches, prep, source=f"file://{tmp_path}/up/demo-%{{version}}.tar.gz", end=CHANGELOG)
    checksum = f"SHA512 (demo-1.0.tar.gz) = {hashlib.sha512(old.read_bytes()).hexdigest()}\n"
    package.write({"demo.spec": text, "taken.patch": TAKEN, "moves.patch": MOVES, "sources": checksum}).commit()
    assert package.run("init").status == 0

    result = package.run("refresh", "--to", "1.1", "--json")
    assert (result.status, result.statuses) == (0, {"taken.patch": "upstreamed", "moves.patch": "fuzz"})
    assert not (package / "taken.patch").exists()
    assert package.read("sources") == f"SHA512 (demo-1.1.tar.gz) = {hashlib.sha512(new.read_bytes()).hexdigest()}\n"
    written = package.files()
    assert package.run("refresh", "--to", "1.1").status == 0
    assert package.files() == written

    package.write({new.name: new.read_bytes()})
    defines = [f"--define=_topdir {tmp_path}/build", f"--define=_sourcedir {package.root}"]
    command = [require_program("rpmbuild"), "-bp", "--nodeps", *defines, package / "demo.spec"]
    log = subprocess.check_output(command, text=True, stderr=subprocess.STDOUT)
    assert "offset" not in log
    assert "error" not in log
    [built] = (tmp_path / "build").rglob("f.txt")
    assert built.read_text() == drifted.replace("default_8\n", "ours\n")


def test_version_release_and_changelog(package):
    assert bumped(package, spec(f"Epoch: 2\n{ABC}", end=CHANGELOG), "1.1", ["b.patch"]) == spec(
        "Epoch: 2\nPatch1: a.patch\nPatch3: c.patch",
        version="1.1",
        release="1%{?dist}",
        end=CHANGELOG.replace(
            "%changelog\n",
            "%changelog\n* Tue Mar 05 2030 Packager <packager@example.org> - 2:1.1-1\n"
            "- Update to 1.1\n- Drop b.patch, applied upstream\n\n",
        ),
    )


def test_a_drop_at_the_pinned_version_raises_the_release(package):
    text = bumped(package, spec(end=CHANGELOG), drop=["a.patch"])
    assert "Version: 1.0\nRelease: 4%{?dist}\n" in text
    assert "> - 1.0-4\n- Drop a.patch" in text


def test_autorelease_and_autochangelog_are_left_alone(package):
    parts = {"release": "%autorelease", "end": "%changelog\n%autochangelog\n"}
    assert bumped(package, spec(**parts), "1.1") == spec(version="1.1", **parts)


@pytest.mark.parametrize(
    ("before", "to", "after"),
    [
        ({"top": "%global v 1.0\n", "version": "%{v}"}, "1.2.3", {"top": "%global v 1.2.3\n"}),
        (
            {"top": "%define a 1.0\n%define b 7\n", "version": "%a.%{b}"},
            "2.1.0",
            {"top": "%define a 2.1\n%define b 0\n"},
        ),
        ({"version": "1.0%{?pre}"}, "1.1", {"version": "1.1%{?pre}"}),
        (
            {"source": "https://example.org/1.0/x-1.0.tgz"},
            "1.1",
            {"version": "1.1", "source": "https://example.org/1.1/x-1.1.tgz"},
        ),
        (
            {"top": "%global tag v1.0\n", "source": "https://example.org/%tag.tgz"},
            "1.1",
            {"top": "%global tag v1.1\n", "version": "1.1"},
        ),
        ({"source": "https://example.org/%{version_no_tilde}.tgz"}, "2.0-rc1", {"version": "2.0~rc1"}),
        ({"source": "https://example.org/%{version_no_tilde}.tgz", "version": "2.0~rc1"}, "2.0", {"version": "2.0"}),
        (
            {"top": "%global crate_version 1.0+c1\n", "source": "%{crates_source demo %{crate_version}}"},
            "1.1+c2",
            {"top": "%global crate_version 1.1+c2\n", "version": "1.1"},
        ),
        (
            {"top": "%global base 12\n", "release": "%{base}%{?dist}"},
            "1.1",
            {"top": "%global base 1\n", "version": "1.1"},
        ),
    ],
)
def test_values_are_edited_where_they_are_written(package, before, to, after):
    before = {"release": "1", **before}
    assert bumped(package, spec(**before), to) == spec(**before | after)


@pytest.mark.parametrize(
    ("parts", "to", "message"),
    [
        ({"source": "https://example.org/latest.tgz"}, "1.1", "line 6: 1.0 is not spelt out here"),
        ({"source": f"https://example.org/{'a' * 40}/demo-%version.tgz"}, "1.1", "line 6: the source names a commit"),
        ({"top": "%global a 1\n%global b 0\n", "version": "%a.%b"}, "2", "line 4: found no edit of Version"),
        ({}, "2.0-rc1", "line 2: 2.0~rc1 is not the name of a release in Source0"),
        ({}, "1%(id)", "cannot be written"),
        (
            {"patches": 'Patch: a.patch\n%if "%version" == "1.0"\nPatch: b.patch\n%endif'},
            "1.1",
            "the version decides which sources or patches",
        ),
    ],
)
def test_a_bump_that_the_build_would_not_follow_is_refused(package, parts, to, message):
    with pytest.raises(UsageError, match=message):
        bumped(package, spec(**parts), to, upstream=UpstreamSettings(git="https://example.org/demo.git"))


def test_a_patch_named_after_the_version_keeps_its_file(package):
    assert "Patch: demo-1.0-fix.patch\n" in bumped(package, spec("Patch: %{name}-%{version}-fix.patch"), "1.1")


def test_a_release_that_cannot_be_found_is_left_to_a_person(package):
    assert "Reset Release in demo.spec." in bump(load(package, spec(release="%mkrel 3")), "1.1").todo


@pytest.mark.parametrize(
    ("before", "drop", "after"),
    [
        ("# A\n# more\nPatch1: a.patch\n# B\nPatch2: b.patch", "a", "# B\nPatch2: b.patch"),
        ("# Both\nPatch1: a.patch\nPatch2: b.patch", "a", "# Both\nPatch2: b.patch"),
        ("# Both\nPatch1: a.patch\nPatch2: b.patch", "b", "# Both\nPatch1: a.patch"),
        ("# Both\nPatch1: a.patch\nPatch2: b.patch\n# C\nPatch3: c.patch", "ab", "# C\nPatch3: c.patch"),
        ("## Ours\n# A\nPatch1: a.patch\n# B\nPatch2: b.patch", "a", "## Ours\n# B\nPatch2: b.patch"),
        ("# Off\n#Patch0: d.patch\nPatch1: a.patch", "a", "# Off\n#Patch0: d.patch"),
        ("# All\n\n# A\nPatch1: a.patch\n\n# B\nPatch2: b.patch", "a", "# All\n\n# B\nPatch2: b.patch"),
        ("Patch1: a.patch\n# B\n%if 0%{?rhel}\n# b\nPatch2: b.patch\n%endif", "b", "Patch1: a.patch"),
        ("%patchlist\n# Both\na.patch\nb.patch\n# C\nc.patch", "ac", "%patchlist\n# Both\nb.patch"),
    ],
)
def test_a_comment_goes_with_the_last_of_its_patches(package, before, drop, after):
    text = bumped(package, spec(before, release="%autorelease"), drop=[f"{name}.patch" for name in drop])
    assert text == spec(after, release="%autorelease")


def test_unnumbered_patches_are_numbered_only_where_numbers_are_used(package):
    patches = "Patch:    a.patch\nPatch:    b.patch\nPatch:    c.patch"
    assert "\nPatch:    b.patch\nPatch:    c.patch\n" in bumped(package, spec(patches), drop=["a.patch"])
    by_number = spec(patches, "%autosetup -N\n%autopatch -M1\ncat %{PATCH2}")
    assert "\nPatch1:   b.patch\nPatch:    c.patch\n" in bumped(package, by_number, drop=["a.patch"])


def test_an_application_in_a_branch_that_is_not_taken_goes_too(package):
    prep = "%setup\n%if 0\n%patch -P2 -p0\n%else\n%patch -P2 -p1\n%endif\n%patch 1 3"
    assert "-P2" not in bumped(package, spec(prep=prep), drop=["b.patch"])


def test_a_number_that_another_branch_shares_is_not_orphaned(package):
    text = spec("%if 0%{?rhel}\nPatch1: a.patch\n%else\nPatch1: b.patch\n%endif", "%setup\n%patch -P1")
    with pytest.raises(UsageError, match="line 10 gives the number 1 to another patch"):
        bumped(package, text, drop=["a.patch"])


def test_a_patch_that_a_neighbouring_spec_names_keeps_its_file(package):
    files = bump(load(package.write({"other.spec": "Patch: a.patch"}), spec()), drop=["a.patch", "b.patch"]).files
    assert [path for path, content in files.items() if content is None] == ["b.patch"]


def test_a_separate_changes_file_is_left_to_a_person(package):
    rewrite = bump(load(package.write({"demo.changes": ""}), spec(release="0", end="%changelog\n")), "1.1")
    assert rewrite.files["demo.spec"].decode() == spec(version="1.1", release="0", end="%changelog\n")
    assert "Add an entry to demo.changes." in rewrite.todo


def test_sources_follows_every_file_that_the_version_names(package):
    lines = ["SHA512 (data.zip) = 01", "SHA512 (demo-1.0.tar.gz) = 02", "SHA512 (demo-1.0.tar.gz.sig) = 03"]
    package.write({"sources": "\r\n".join([*lines, "SHA512 (vendor-1.0.tar) = 04"])})
    text = spec(f"Source1: {SOURCE}.sig\nSource2: data.zip\nSource3: vendor-%version.tar\n{ABC}")
    rewrite = bump(load(package, text), "1.1")
    new = [
        f"SHA512 ({name}) = {hashlib.sha512(f'https://example.org/{name}'.encode()).hexdigest()}"
        for name in ("demo-1.1.tar.gz", "demo-1.1.tar.gz.sig")
    ]
    assert rewrite.files["sources"].decode() == "\r\n".join([lines[0], *new, "SHA512 (vendor-1.1.tar) = 04"])
    assert rewrite.todo[0] == "Upload demo-1.1.tar.gz, demo-1.1.tar.gz.sig, vendor-1.1.tar to the lookaside cache."
    assert [blocker[:57] for blocker in rewrite.blockers] == [
        "sources, line 4: put the checksum of vendor-1.1.tar there"
    ]


def test_a_crate_comes_from_the_configured_index(package, tmp_path):
    index, entries = tmp_path / "index", []
    for version, text in {"1.0.0": OLD, "1.1.0": NEW}.items():
        crate = tarball(index / f"files/demo/{version}/download", f"demo-{version}", {"f.txt": text}).read_bytes()
        entries.append({"name": "demo", "vers": version, "cksum": hashlib.sha256(crate).hexdigest(), "yanked": False})
    config = json.dumps({"dl": f"file://{index}/files"})
    Repository(index).write({"config.json": config, "de/mo/demo": "\n".join(map(json.dumps, entries))})
    package.write(
        {
            "demo.spec": spec("Patch: moves.patch", version="1.0.0", source="%{crates_source}"),
            "moves.patch": MOVES,
            "sources": "SHA512 (demo-1.0.0.crate) = 00\n",
            "patchbot.yaml": f"series:\n  - {{name: demo, path: demo.spec, upstream: {{index: 'file://{index}'}}}}\n",
        }
    )
    assert package.run("refresh", "--json").statuses == {"moves.patch": "offset"}
    assert package.read("sources") == f"SHA512 (demo-1.1.0.crate) = {hashlib.sha512(crate).hexdigest()}\n"


def test_a_spec_that_cannot_be_bumped_is_still_checked(package):
    text = spec("Patch: taken.patch", source="https://example.org/latest.tar.gz")
    yaml = "series:\n  - {name: demo, path: demo.spec, upstream: {directory: 'up/{version}'}}\n"
    files = {"demo.spec": text, "taken.patch": TAKEN, "up/1.0/f.txt": OLD, "up/1.1/f.txt": NEW, "patchbot.yaml": yaml}
    before = package.write(files).files()
    assert package.run("check", "--json").statuses == {"taken.patch": "upstreamed"}
    assert package.run("refresh").status == 2
    assert package.files() == before


def test_a_glob_covers_a_tree_of_specs(package, tmp_path):
    tarball(tmp_path / "demo-1.0.tar.gz", "demo-1.0", {"f.txt": OLD})
    good = spec("Patch: moves.patch", source=f"file://{tmp_path}/demo-%version.tar.gz")
    package.write({"a/a.spec": good, "a/moves.patch": MOVES, "b/b.spec": spec(""), "c/c.spec": f"%if 1\n{good}"})
    package.write({"patchbot.yaml": "series:\n  - {name: all, path: '*/*.spec'}\n"})
    result = package.run("check", "--to", "1.0", "--json")
    assert [(series["name"], bool(series["error"])) for series in result.series] == [("all/a", False), ("all/c", True)]
    assert result.statuses == {"moves.patch": "clean"}


@pytest.mark.parametrize(("name", "old", "new"), [("Demo2.", "2.03.16", "2.03.17"), ("demo", "2026a", "2026b")])
def test_a_version_may_run_into_the_name_of_its_source(package, name, old, new):
    source = f"https://example.org/{name}%{{version}}.tgz"
    text = spec(version=old, source=source)
    assert load(package, text).series.upstream.archive == source.replace("%", "")
    assert bumped(package, text, new) == spec(version=new, source=source, release="1%{?dist}")
