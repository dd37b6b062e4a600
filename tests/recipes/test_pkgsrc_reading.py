"""What patchbot makes of a package's Makefile."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import settings as effort
from hypothesis import strategies as st

from patchbot.recipes import pkgsrc
from patchbot.recipes.pkgsrc.makefile import PackageMakefile
from patchbot.report import Failure
from patchbot.settings import SeriesSettings, UpstreamSettings
from patchbot.upstream import folder_tree
from tests.cli.packaging import Repository
from tests.tools import require_program

HEAD = "DISTNAME= demo-1.2.3\nMASTER_SITES= https://example.org/\n"


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    names = ["patch-b", "patch-a", "patch-a.orig", "patch-unlisted", "patch-local-x", "README"]
    distinfo = "".join(f"SHA1 (patch-{name}) = 0\n" for name in "abc") + "Size (patch-2.gz) = 1 bytes\n"
    files = {f"devel/demo/patches/{name}": "" for name in names} | {"devel/demo/distinfo": distinfo}
    return Repository(tmp_path_factory.mktemp("pkgsrc")).write(files)


@pytest.fixture(scope="module")
def read(repository):
    def read(makefile, **settings):
        repository.write({"devel/demo/Makefile": makefile})
        entry = SeriesSettings(name="demo", path="devel/demo", **settings)
        [recipe] = pkgsrc.read(folder_tree(repository.root), [entry.path], entry)
        return recipe

    return read


def test_the_patches_are_those_that_the_build_applies(read):
    series = read(HEAD + "PATCHFILES= patch-2.gz\n").series
    assert [(patch.name, patch.strip, bool(patch.problem)) for patch in series.patches] == [
        ("patch-a", 0, False),
        ("patch-b", 0, False),
        ("patch-c", 0, True),
        ("patch-local-x", 0, False),
    ]
    assert series.notes == (
        "Ignored, as the build ignores it: patch-unlisted is not in devel/demo/distinfo.",
        "Not checked: patch-2.gz (it is downloaded).",
    )


@pytest.mark.parametrize(
    ("line", "placement"),
    [
        ("WRKSRC= ${WRKDIR}/${DISTNAME}/src/", (0, "src")),
        ("WRKSRC= ${WRKDIR}", ("guess", "")),
        ("PATCH_STRIP= -p1", (1, "")),
    ],
)
def test_where_patches_apply(read, line, placement):
    patch = read(HEAD + line).series.patches[0]
    assert (patch.strip, patch.directory) == placement


GITHUB = "MASTER_SITES= ${MASTER_SITE_GITHUB:=a/}\n"


@pytest.mark.parametrize(
    ("lines", "version", "archive"),
    [
        ("EXTRACT_SUFX= .tar.xz", "1.2.3", "https://example.org/demo-{version}.tar.xz"),
        ("DISTNAME= ssh-9.2p1\nPKGNAME= ${DISTNAME:S/p1/.1/}", "9.2p1", "https://example.org/ssh-{version}.tar.gz"),
        ("DISTNAME= d_1_2\nPKGNAME= d-1.2", "1.2", "https://example.org/d_{version_underscores}.tar.gz"),
        ("DISTNAME= x2-2", "2", "https://example.org/x2-{version}.tar.gz"),
        (
            "MASTER_SITES= ${MASTER_SITE_GNOME:=sources/demo/${PKGVERSION_NOREV:R}/}",
            "1.2.3",
            "https://download.gnome.org/sources/demo/{major}.{minor}/demo-{version}.tar.gz",
        ),
        (GITHUB, "1.2.3", "https://github.com/a/demo/archive/{version}.tar.gz"),
        (
            GITHUB + "DISTNAME= pytorch-v2.12.1\nPKGNAME= ${PYPKGPREFIX}-${DISTNAME:S/py//:S/-v/-/}\n"
            "GITHUB_PROJECT= pytorch\nGITHUB_RELEASE= v${PKGVERSION_NOREV}",
            "2.12.1",
            "https://github.com/a/pytorch/releases/download/v{version}/pytorch-v{version}.tar.gz",
        ),
        (
            "MASTER_SITES= ${MASTER_SITE_GITLAB:=a/}\nGITLAB_TAG= v1.2.3",
            "1.2.3",
            "https://gitlab.com/a/demo/-/archive/v{version}/demo-v{version}.tar.gz",
        ),
    ],
)
def test_the_version_and_the_upstream(read, lines, version, archive):
    series = read(HEAD + lines).series
    assert (series.version, series.upstream) == (version, UpstreamSettings(archive=archive))


def test_indexes_become_upstreams_of_their_own_kind(read):
    assert read(HEAD + "MASTER_SITES= ${MASTER_SITE_PYPI:=d/demo/}").series.upstream.pypi == "demo"
    assert read(HEAD + "MASTER_SITES= -${MASTER_SITE_CRATESIO}demo/1.2.3/download").series.upstream.crate == "demo"


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        ("DISTNAME!= date", "line 3: only the build can tell what DISTNAME is"),
        (".if ${OPSYS} == NetBSD\nDISTNAME= demo-2\n.endif", "line 4: only the build can tell what DISTNAME is"),
        ("MASTER_SITES= ${MASTER_SITE_OTHER:=a/}", "line 3: MASTER_SITE_OTHER is not known here"),
        (GITHUB + "GITHUB_TAG= 0123abcd", "line 4: the address of demo-1.2.3-0123abcd.tar.gz is not made from"),
        ("DISTNAME= ${:Uecho:sh}", "line 3: the modifier :sh is beyond patchbot"),
        ("DISTNAME= ${X", "line 3: a reference to a variable is not closed"),
        ("PATCHDIR= ../../../patches", "line 3: PATCHDIR is not in this repository"),
        ("DISTNAME= ${DISTNAME}", "line 3: references are nested deeper than the limit"),
        (".if 1\n" * 99, "nested deeper than the limit"),
        ("#" * 2**20, "larger than the limit"),
        ("DISTNAME= " + "${" * 999, "deeper than the limit"),
        (
            "A0= " + "x" * 9999 + "".join(f"\nA{n + 1}= ${{A{n}}}${{A{n}}}" for n in range(20)) + "\nDISTNAME= ${A20}",
            "grow",
        ),
        ("DISTNAME= ${:U" + "a" * 50 + ":C/(a*)*b//}", "could take too long"),
        ("DISTNAME= ${:U" + "a" * 500 + ":C/a*a*a*a*a*b//}", "could take too long"),
    ],
    ids=range(14),
)
def test_what_cannot_be_told_gets_a_reason(read, lines, reason):
    assert reason in read(HEAD + lines).message


def test_variables_supply_what_only_make_can_tell(read):
    makefile = HEAD + ".if ${OPSYS} == NetBSD\nEXTRACT_SUFX= .tgz\n.endif"
    assert read(makefile, variables={"EXTRACT_SUFX": ".zip"}).series.upstream.archive.endswith(".zip")


def test_values_are_those_of_bsd_make(tmp_path):
    modifiers = [
        r"tl",
        r"tu",
        r"T",
        r"H",
        r"R",
        r"E",
        r"R:R",
        r"S/_/./",
        r"S/_/./g",
        r"S/^Py//",
        r"S/gz$/xz/",
        r"S,/,-,g",
        r"S/1/&&/",
        r"S/Py//tl",
        r"S/./\//g",
        r"S/${B}/x/",
        r"S/a/b/1",
        r"C/-[^-]*$//",
        r"C/^.*-//",
        r"C/([0-9]+)_([0-9]+)/\2.\1/",
        r"C/[[:digit:]]/N/g",
        r"C/\./-/g",
        r"M*.gz",
        r"N*.gz",
        r"=/x",
        r".gz=.xz",
        r"[1]",
        r"[-1]",
        r"[1..2]",
        r"[2..1]",
        r"ts-",
        r"Uother",
        r"S/./\$/",
    ]
    lines = ["A= Py-a_b-1_2.tar.gz dir/a.1 plain", "B= b", *(f"V{n}= ${{A:{m}}}" for n, m in enumerate(modifiers))]
    lines += ["W= early", "X:= ${W}", "W= late", "Y= one \\\n\ttwo # comment", "Y+= $(W) $W \\#", "Y?= no"]
    lines += ["Z= a", "Z:= ${Z:tu}b", "N.${B}= named"]
    names = [*(f"V{n}" for n in range(len(modifiers))), "X", "Y", "Z", "N.b"]
    (tmp_path / "Makefile").write_text("\n".join(lines) + "\n")
    command = [require_program("bmake"), "-r", *(f"-V${{{name}}}" for name in names)]
    expected = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout.splitlines()
    variables = PackageMakefile(folder_tree(tmp_path), "", {})
    assert [variables[name].text for name in names] == expected


NAMES = [
    "DISTNAME",
    "PKGNAME",
    "MASTER_SITES",
    "DISTFILES",
    "WRKSRC",
    "PATCHDIR",
    "PATCH_STRIP",
    "GITHUB_SUBMODULES",
    "GITHUB_TAG",
    "X",
]
PIECES = [
    *NAMES,
    *[
        "${",
        "}",
        "$(",
        ")",
        "$",
        ":",
        ":S/",
        ":C/",
        "/",
        "\\",
        "\\1",
        "&",
        "[",
        "(",
        "*",
        "^",
        ":M",
        ":[1]",
        ":=",
        ":U",
        ":R",
        "1.2",
        "-",
        "#",
        "é",
        "..",
        "\x00",
        "\r",
    ],
    " ",
    "\\\n",
]
VALUES = st.lists(st.sampled_from([*PIECES, "${DISTNAME", "${MASTER_SITE_GITHUB:=a/}"]), max_size=9).map("".join)
STARTS = [f"{name}{operator} " for name in NAMES for operator in ("=", "+=", ":=")]
LINES = st.builds(str.__add__, st.sampled_from([*STARTS, '.include "', ".if ", ".else", ".endif", ""]), VALUES)


@effort(max_examples=200)
@given(st.lists(LINES, max_size=4))
def test_any_makefile_is_read_or_gets_a_reason(read, lines):
    recipe = read(HEAD + "\n".join(lines))
    assert recipe.message if isinstance(recipe, Failure) else recipe.series.patches
