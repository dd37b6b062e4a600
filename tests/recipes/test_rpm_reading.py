import re
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from patchbot.errors import UsageError
from patchbot.recipes.rpm.expression import evaluate
from patchbot.report import Failure
from patchbot.series import Tolerance
from patchbot.settings import UpstreamSettings
from tests.cli.packaging import Repository, diff
from tests.recipes.packages import as_people_save_it, bump, read, reason, tarball
from tests.tools import require_program

SOURCE = "https://example.org/demo-%{version}.tar.gz"
ABC = "Patch1: a.patch\nPatch2: b.patch\nPatch3: c.patch"
UNNUMBERED = "Patch: a.patch\nPatch: b.patch\nPatch: c.patch"


def spec(patches=ABC, prep="%autosetup -p1", *, top="", version="1.0", release="3%{?dist}", source=SOURCE, end=""):
    listed, tags = (f"{patches}\n", "") if patches.startswith("%patchlist") else ("", f"{patches}\n")
    return (
        f"{top}Name: demo\nVersion: {version}\nRelease: {release}\nSummary: Demo\nLicense: MIT\nSource0: {source}\n"
        f"{tags}%description\nDemo\n{listed}%prep\n{prep}\n%build\n{end}"
    )


@pytest.fixture
def package(tmp_path):
    repository = Repository(tmp_path / "package")
    repository.write({f"{name}.patch": diff("old\n", f"{name}\n", f"{name}.txt") for name in "abcd"})
    return repository


def load(package, text, **settings):
    return read(package.write({"demo.spec": text}), "demo.spec", **settings)


def uses(recipe):
    assert [patch.problem for patch in recipe.series.patches if patch.problem] == []
    return [(patch.name, patch.strip, patch.directory, patch.reverse) for patch in recipe.series.patches]


def names(recipe):
    return "".join(patch.name[0] for patch in recipe.series.patches)


def uses_by_rpmbuild(package, *options):
    """Runs the real %prep with a `patch` that only notes how it was called."""
    top = package.root.parent
    tarball(package / "demo-1.0.tar.gz", "demo-1.0", {"src/lib/file": ""})
    (top / "calls").write_text("")
    (top / "patch").write_text(f'echo "$(grep -o "b/[a-z]" | head -1) $PWD $*" >> {top}/calls')
    defines = [f"_topdir {top}/build", f"_sourcedir {package.root}", f"__patch sh {top}/patch", "_buildshell /bin/bash"]
    command = [require_program("rpmbuild"), "-bp", "--nodeps", *(f"--define={each}" for each in defines), *options]
    result = subprocess.run([*command, package / "demo.spec"], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    found = []
    for call in (top / "calls").read_text().splitlines():
        name, folder = call.split()[:2]
        level, below = re.search(r" -p ?(\d+)", call), re.search(r" -d (\S+)", call)
        folder = "/".join(filter(None, [folder.rpartition("/demo-1.0")[2].strip("/"), below and below[1]]))
        found.append((f"{name[2:]}.patch", int(level[1]) if level else "basename", folder, " -R" in call))
    return found


SPELLINGS = {
    "autosetup": (ABC, "%autosetup -p1"),
    "bare autosetup": (ABC, "%autosetup"),
    "declaration order": ("Patch9: a.patch\nPatch02: b.patch\nPatch: c.patch", "%autosetup -p 2"),
    "patchlist": ("%patchlist\n# why\na.patch\n\nb.patch\nc.patch", "%autosetup -p1"),
    "patchlist by number": ("%patchlist\na.patch\nb.patch\nc.patch", "%setup -q\n%patch -P2 -P0\n%autopatch -p1 1"),
    "patchlist by range": ("%patchlist\na.patch\nb.patch\nc.patch", "%setup\n%autopatch -m2 -p2\n%autopatch -M1 -p1"),
    "URLs": ("Patch: https://example.org/a.patch\npatch : https://example.org/1#/b.patch", "%autosetup -p1"),
    "ranges": (ABC, "%autosetup -N\n%autopatch -p2 -m 3\n%autopatch -M2 -p1"),
    "autopatch numbers": (ABC, "%setup -q\n%autopatch -p1 3 1\n%autopatch -p0 2"),
    "glued": (ABC, "%setup -q\n%patch3 -p1 -b .x\n%patch1\n%patch2 -p2 -R"),
    "option P": (ABC, "%setup -q\n%patch -P 2 -p1\n%patch -p3 -P3 -P1 -F2 -E"),
    "positional": (ABC, "%setup -q\n%patch 3 1 -p1 -z .2\n%patch 2"),
    "P before positional": (ABC, "%setup -q\n%patch 3 -P 2 1"),
    "numberless": ("Patch0: a.patch\nPatch1: b.patch", "%setup -q\n%patch -p1\n%patch -P1"),
    "unnumbered": (UNNUMBERED, "%setup -q\n%patch -P2 -p1\n%patch -P0\n%patch -P1 -p2"),
    "after a number": ("Patch: a.patch\nPatch10: b.patch\nPatch: c.patch", "%setup\n%autopatch -m10 -p2\n%patch -P0"),
    "folders": (ABC, "%setup -q\npushd src\n%patch -P1\ncd lib\n%patch -P2\npopd\n%patch -P3 -d src"),
    "subshell": (ABC, "%setup -q\n(cd src; ls)\n%patch -P1\n(\ncd 'src/lib'\n%patch -P2\n)\n%patch -P3"),
    "build folder": (ABC, "%setup -q\ncd %{_builddir}\ncd demo-1.0/src\n%autopatch -p1"),
    "setup below the top": (ABC, "%autosetup -n %{name}-%{version}/src -p1"),
    "computed top": (ABC, "%setup -q -n %(echo demo)-1.0\ncd src\n%autopatch -p1"),
    "setup -c": (ABC, "%setup -qc\ncd %{name}-%{version}\n%autopatch -p1"),
    "macros": ("%global stem a\n%define late %{stem}\n%global stem b\nPatch: %{late}.patch", "%autosetup -p%[1+1]"),
    "defined in a comment": ("#%global pick b\n%{!?pick:%global pick a}\nPatch: %pick.patch", "%autosetup -p1"),
    "options": (
        "%bcond_with x\n%bcond_without y\n%bcond z 0\n%if %{with x} || %{with z}\nPatch: a.patch\n%elif %{with y}\n"
        "Patch: b.patch\n%else\nPatch: c.patch\n%endif\n%{?with_y:Patch: d.patch}",
        "%autosetup -p1",
    ),
    "guarded application": (ABC, '%setup -q\n%if "%{name}" != "demo"\n%patch -P1\n%endif\n%patch -P2\n%patch -P3'),
    "shell branch": (ABC, "%setup -q\nif true; then\n%patch -P1\nfi\n%patch -P2 -P3"),
    "continued": (ABC, "%setup -q\necho \\\n%if 0\n x \\\n%endif\n y\n%autopatch -p1"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_order_level_and_folder_are_rpmbuilds(package, spelling):
    recipe = load(package, spec(*SPELLINGS[spelling]))
    assert uses(recipe) == uses_by_rpmbuild(package) != []


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_after_a_drop_rpmbuild_applies_the_others_as_before(package, spelling):
    recipe = load(package, spec(*SPELLINGS[spelling]))
    for name in {min(names(recipe)), names(recipe)[len(names(recipe)) // 2]}:
        package.write({"demo.spec": bump(recipe, drop=[f"{name}.patch"]).files["demo.spec"]})
        assert f"{name}.patch\n" not in package.read("demo.spec")
        assert uses_by_rpmbuild(package) == [use for use in uses(recipe) if use[0][0] != name]


def test_expressions_are_rpms():
    cases = ["1 || 0 && 0", "0 && 0 || 1", "!1 == 0", "010 > 9", '"a" < "b"', "2 - 1 - 1", "0 ? 2 : 1 ? 3 : 4", "!(0)"]
    command = [require_program("rpm"), *(f"--eval=%[{case}]" for case in cases)]
    assert [str(evaluate(case)) for case in cases] == subprocess.check_output(command, text=True).split()


def test_tools_other_than_patch_strip_one_level(package):
    assert {patch.strip for patch in load(package, spec(prep="%autosetup -S git_am")).series.patches} == {1}


def test_a_declarative_build_system_implies_autosetup(package):
    text = spec(f"{ABC}\nBuildSystem: cmake").partition("%prep")[0]
    assert uses(load(package, text))[0] == ("a.patch", 1, "", False)


CONDITIONAL = "Patch1: a.patch\n%if 0%{?rhel} > 8\nPatch2: b.patch\n%endif\n%ifarch s390x\nPatch3: c.patch\n%endif"


def test_patches_that_some_builds_apply_are_checked(package):
    recipe = load(package, spec(CONDITIONAL))
    assert names(recipe) == "abc"
    assert recipe.series.notes == (
        "Checked, although only some builds apply them: b.patch (line 9), c.patch (line 12).",
    )


def test_variables_settle_conditions_and_what_is_left_out_is_named(package):
    recipe = load(package, spec(CONDITIONAL), variables={"rhel": "", "_target_cpu": "s390x"})
    assert names(recipe) == "ac"
    assert recipe.series.notes == ("Not checked, because the default build does not apply them: b.patch (line 9).",)
    assert "b.patch (line 9)" in "".join(bump(recipe, "2.0").todo)


def test_a_variable_turns_an_option_on(package):
    text = spec("%bcond_with extra\nPatch: a.patch\n%if %{with extra}\nPatch: b.patch\n%endif")
    recipe = load(package, text, variables={"_with_extra": "1"})
    assert uses(recipe) == uses_by_rpmbuild(package, "--with=extra")
    assert names(recipe) == "ab"


def test_a_patch_that_the_shell_applies_needs_the_strip_setting(package):
    text = spec(prep="%setup -q\n%patch -P1 -P3\npatch -p2 < %{PATCH2}")
    assert "line 15: no %patch or %autopatch applies it" in load(package, text).series.patches[-1].problem
    recipe = load(package, text, strip=2)
    assert uses(recipe)[-1] == ("b.patch", 2, "", False)
    with pytest.raises(UsageError, match="line 15 uses patch 2"):
        bump(recipe, drop=["b.patch"])


@pytest.mark.parametrize(
    ("prep", "problem"),
    [
        ("%setup -q\ncd ../other\n%autopatch", "line 14: the patch is applied outside Source0's tree"),
        ("%setup -q -T -c\n%autopatch", "line 13: the patch is applied outside"),
        ("%setup -q\ncd src/$x\n%autopatch", "line 14: the patch is applied in src/$x"),
        ("%setup -q\n%patch 1 2 3 -o copy", "line 14: with -o"),
    ],
)
def test_a_patch_whose_place_is_not_the_release_is_broken(package, prep, problem):
    assert problem in load(package, spec(prep=prep)).series.patches[0].problem


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (spec(top="%global v %(date)\n", version="%v"), "line 3: Version depends on `%(date)` on line 1"),
        (spec(source="%{cran_source}"), "line 6: Source0 depends on `%{cran_source}` on line 6"),
        (spec(source="demo-%{version}.tar.gz"), "line 6: nothing says where demo-1.0.tar.gz comes from"),
        (spec(source=f"https://example.org/{'a' * 40}/demo-1.0.tar.gz"), "line 6: the source is a snapshot"),
        (spec(version="1.0^20300101"), "line 2: 1.0^20300101 is not the name of a release"),
        (spec('%{lua: print("Patch1: a.patch")}'), "line 7: a macro declares patches"),
        (spec('%[0 ? "" : "Patch: a.patch"]'), "line 7: a macro declares patches"),
        (spec("Patch: %{lua: x}"), "line 7: the patch's name depends on"),
        (spec("%include %{_sourcedir}/list"), "line 7: list is included, but this repository has no one such file"),
        (spec(prep="%setup\n%patch -P7"), "line 14 applies patch 7, which is not declared"),
        (spec(prep="%setup\n%patch -X"), "line 14: cannot read %patch"),
        (spec("%if 0%{?rhel}\nPatch: a.patch\n%endif\nPatch: b.patch", "%setup\n%patch -P1"), "line 10 depends on a"),
        (spec(top="%if 1\n"), "line 1: this %if is never closed"),
        (spec(top="%define a %a\n", version="%a"), "line 3: references are nested deeper than the limit"),
        (spec(top="%if 1\n" * 65), "line 65: conditionals nest deeper"),
        (spec(top="%global a xx\n" + "%global a %a%a\n" * 40), "past the limit"),
        (spec(top="".join(f"%define m{n} %m{n + 1}%m{n + 1}\n" for n in range(40)), version="%m0"), "past the limit"),
        (spec("Patch: a.patch\n" * 10_001), "the limit of 10,000 patches"),
        (spec().encode("utf-16"), "line 1: a NUL byte"),
    ],
    ids=lambda value: value if len(value) < 70 else "",
)
def test_what_cannot_be_read_is_named(package, text, message):
    assert message in reason(load(package, text))


INCLUDING = spec("Patch: %{stem}.patch", top="%include %{_sourcedir}/site_macros\n")


@pytest.mark.parametrize(
    ("places", "variables"),
    [
        ({"site_macros": "a", "other/site_macros": "b"}, {}),
        ({"site_macros": "b", "libs/site_macros": "a"}, None),
        ({"shared/rpm/site_macros": "a"}, {}),
        ({"one/site_macros": "a", "other/site_macros": "b"}, {"site_macros": "one/site_macros"}),
        ({}, {"site_macros": "", "stem": "a"}),
    ],
)
def test_an_included_file_is_found_elsewhere_in_the_repository(package, places, variables):
    package.write({path: f"%global stem {stem}\n" for path, stem in places.items()})
    path = "libs/demo/SPECS/demo.spec"
    assert names(read(package.write({path: INCLUDING}), path, variables=variables or {})) == "a"


def test_an_included_file_is_never_guessed_and_may_not_list_patches(package):
    package.write({"one/site_macros": "%global stem a\n", "other/site_macros": "%global stem b\n"})
    assert "`site_macros: PATH`" in reason(load(package, INCLUDING))
    assert "patches may be listed in site_macros" in reason(load(package.write({"site_macros": "Patch: b"}), INCLUDING))


@pytest.mark.parametrize(
    ("top", "prep", "tolerance"),
    [
        ("", "%autosetup -p1", Tolerance(fuzz=0)),
        ("%global _default_patch_fuzz 2\n", "%autosetup -p1", Tolerance(fuzz=2)),
        ("%global _default_patch_fuzz 2\n", "%setup\n%patch 1 2\n%patch 3 -F1", Tolerance(fuzz=1)),
        ("", "%setup\n%patch 1 2 3 -F 2", Tolerance(fuzz=2)),
        ("", "%autosetup -S quilt", Tolerance(fuzz=2)),
        ("%global _default_patch_fuzz 2\n", "%autosetup -S git", Tolerance("git apply", fuzz=0, empty=False)),
        ("", "%autosetup -N -S git_am\n%autopatch", Tolerance("git am", fuzz=0, empty=False)),
    ],
)
def test_what_the_build_accepts(package, top, prep, tolerance):
    assert load(package, spec(prep=prep, top=top)).series.tolerance == tolerance


def test_nothing_is_run_and_a_variable_supplies_the_value(package):
    text = spec(top=f"%global dir %(touch {package.root}/ran)\n", source="https://example.org/%dir/demo-%version.tgz")
    recipe = load(package, text, variables={"dir": "{major}.{minor}"})
    assert recipe.series.upstream.archive == "https://example.org/{major}.{minor}/demo-{version}.tgz"
    assert b"Version: 2.1.1\n" in bump(recipe, "2.1.1").files["demo.spec"]
    assert not (package / "ran").exists()


@pytest.mark.parametrize(
    ("top", "source", "upstream"),
    [
        ("", "https://example.org/v%{version}.tar.gz#/demo.tgz", {"archive": "https://example.org/v{version}.tar.gz"}),
        ("", "%{pypi_source}", {"pypi": "demo"}),
        ("%global srcname Other\n", "%pypi_source", {"pypi": "Other"}),
        ("", "%pypi_source a_b %{version} zip", {"pypi": "a_b"}),
        ("", "https://example.org/packages/source/d/demo/demo-%{version}.tar.gz", {"pypi": "demo"}),
        ("%global crate some-sys\n", "%{crates_source}", {"crate": "some-sys"}),
        (
            "%global forgeurl https://github.com/owner/project\n",
            "%{forgesource}",
            {"archive": "https://github.com/owner/project/archive/v{version}/project-{version}.tar.gz"},
        ),
        (
            "%define dir %(echo %{version} | cut -d. -f1-2)\n%global tag R%{version}\n",
            "https://example.org/%dir/%tag/%(echo %version | tr . _).tgz",
            {"archive": "https://example.org/{major}.{minor}/R{version}/{version_underscores}.tgz"},
        ),
    ],
)
def test_upstreams(package, top, source, upstream):
    recipe = load(package, spec(top=top, version="1.2.3", source=source))
    assert recipe.series.upstream == UpstreamSettings(**upstream)
    assert b"Version: 2.0.1\n" in bump(recipe, "2.0.1").files["demo.spec"]


@pytest.mark.parametrize(
    "verify",
    [
        "%{gpgverify} --keyring='%{SOURCE2}' --signature='%{SOURCE1}' --data='%{SOURCE0}'",
        "%gpgverify -k2 -s1 -d0",
        "xzcat %{S:0} | %{gpgverify} \\\n  --keyring=%{S:2} --signature=%{S:1} --data=-",
    ],
)
def test_gpgverify_names_the_key_and_the_signature(package, verify):
    text = spec(f"Source1: {SOURCE}.sig\nSource2: https://example.org/keys.gpg\n{ABC}", f"{verify}\n%autosetup -p1")
    upstream = load(package.write({"keys.gpg": ""}), text).series.upstream
    assert (upstream.key, upstream.signature) == ("keys.gpg", "https://example.org/demo-{version}.tar.gz.sig")


def test_patches_in_a_neighbouring_sources_folder(package):
    package.write({"SPECS/demo.spec": spec("Patch: é x.patch"), "SOURCES/é x.patch": "content"})
    assert [(patch.path, patch.content) for patch in read(package, "SPECS/demo.spec").series.patches] == [
        ("SOURCES/é x.patch", b"content")
    ]


@pytest.mark.parametrize("spelling", ["patchlist", "options", "folders", "continued", "ranges", "option P"])
def test_specs_as_people_save_them(package, spelling):
    text = spec(*SPELLINGS[spelling], end="%changelog\n* Mon Jan 01 2029 Packager - 1.0-3\n- Old\n")
    clean = load(package, text)
    expected = bump(clean, "2.0", ["b.patch"]).files["demo.spec"].decode()
    for how, saved in as_people_save_it(text).items():
        recipe = load(package, saved)
        assert uses(recipe) == uses(clean), how
        written = bump(recipe, "2.0", ["b.patch"]).files["demo.spec"].decode()
        assert written.split() == as_people_save_it(expected)[how].split(), how
        assert how == "trailing spaces" or written == as_people_save_it(expected)[how], how


WORDS = [
    *[
        "%",
        "%%",
        "{",
        "}",
        "(",
        ")",
        "[",
        "]",
        "?",
        "!",
        ":",
        "\\",
        "#",
        "-",
        "0",
        "1",
        "1.0",
        "a",
        "x",
        "'",
        '"',
        ";",
        "&&",
        "²",
        "é",
        "/",
        "..",
        "-P",
        "-p",
        "-m",
        "-M",
        "-n",
        "-c",
        "-T",
        "-d",
        "-S",
        "%{",
        "%(",
        "%[",
        "%{?",
        "%{!?",
    ],
    *[
        "%if",
        "%ifarch",
        "%elif",
        "%else",
        "%endif",
        "%global",
        "%define",
        "%undefine",
        "%bcond",
        "%{with",
        "%{expand:",
        "%{lua:",
        "%include",
    ],
    *[
        "%patch",
        "%autopatch",
        "%autosetup",
        "%setup",
        "%prep",
        "%patchlist",
        "%changelog",
        "%package",
        "%version",
        "%pypi_source",
    ],
    *[
        "Patch:",
        "Patch1:",
        "Source:",
        "Version:",
        "Release:",
        "Epoch:",
        "a.patch",
        "b.patch",
        "%{PATCH1}",
        "rhel",
        "cd",
        "pushd",
        "popd",
        "%gpgverify",
    ],
    *["\n", " "] * 12,
]


@settings(max_examples=200)
@given(
    st.sampled_from(list(SPELLINGS.values())),
    st.lists(st.tuples(st.integers(0, 40), st.lists(st.sampled_from(WORDS))), max_size=3),
)
def test_any_spec_is_read_and_bumped_or_refused(tmp_path_factory, parts, insertions):
    words = re.split(r"(?<=\s)", spec(*parts))
    for position, noise in insertions:
        words.insert(position, "".join(noise))
    recipe = load(Repository(tmp_path_factory.getbasetemp() / "fuzzed-spec"), "".join(words))
    if isinstance(recipe, Failure):
        said = [recipe.message]
    else:
        said = [*recipe.series.notes, *(patch.problem for patch in recipe.series.patches), recipe.series.version]
        try:
            rewrite = bump(recipe, "2.0", [patch.name for patch in recipe.series.patches[:1]])
            said += [*rewrite.todo, rewrite.files["demo.spec"].decode()]
        except UsageError as error:
            said.append(str(error))
    assert "\0" not in "".join(filter(None, said))
