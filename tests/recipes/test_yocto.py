import hashlib

import pytest

from patchbot.errors import UsageError
from patchbot.project.config import load_settings
from patchbot.upstream import folder_tree
from tests.cli.packaging import Repository
from tests.recipes.easybuild_and_pkgsrc import NEW, OLD, archive, patch, said, serve_releases, settings
from tests.recipes.packages import bump, read, reason
from tests.recipes.samples.yocto import FOLDER, PATH
from tests.recipes.tagged import tagged

NEW_PATH, INC = f"{FOLDER}/demo_1.10.bb", f"{FOLDER}/demo.inc"
SOURCE = 'SRC_URI = "https://example.org/${BP}.tar.gz"\n'
server = pytest.fixture(serve_releases, name="server")


@pytest.fixture
def layer(tmp_path):
    patches = {f"{FOLDER}/files/{name}.patch": patch(path) for name, path in {"a": "fuzzy.c", "b": "taken.c"}.items()}
    return Repository(tmp_path / "layer").write(patches | {"meta-demo/conf/layer.conf": ""} | settings(PATH))


def recipe(layer, text, **more):
    return read(layer.write({PATH: text}), PATH, **more)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('SRC_URI:append = " file://a.patch"\nSRC_URI += "file://b.patch"', "ba"),
        ('SRC_URI += "file://a.patch"\nSRC_URI:prepend = "file://b.patch "', "ba"),
        ('SRC_URI += "file://a.patch file://b.patch"\nSRC_URI:remove = "file://a.patch"', "b"),
        ('SRC_URI += "file://a.patch;apply=no file://b.patch file://init"', "b"),
        ('SRC_URI_append_libc-musl = " file://a.patch"', "a"),
        ('SRC_URI:append:arm = " file://a.patch"\nSRC_URI:append:mips = " file://a.patch"', "a"),
        ('MORE ??= "file://a.patch"\nMORE ?= "file://b.patch"\nSRC_URI += "${MORE}"', "b"),
        ('MORE = ""\nMORE:arm = "file://a.patch"\nSRC_URI += "${MORE}"', "a"),
        ("SRC_URI += \"${@bb.utils.contains('A', 'é', 'file://a.patch', 'file://b.patch', d)}\"", "ab"),
        ('do_install() {\nSRC_URI = "x"\n}\ndef f(d):\n    SRC_URI = "x"\n\nSRC_URI += "file://a.patch"', "a"),
    ],
)
def test_the_patches_are_those_of_src_uri(layer, text, expected):
    assert [each.name for each in recipe(layer, SOURCE + text).series.patches] == [f"{n}.patch" for n in expected]


def test_given_overrides_decide(layer):
    text = f'{SOURCE}SRC_URI:append:arm = " file://a.patch"\nSRC_URI:append:mips = " file://b.patch"\n'
    layer.write({f"{FOLDER}/files/mips/b.patch": patch("taken.c")})
    assert "files/mips/b.patch, which some machines take" in recipe(layer, text).series.notes[0]
    [only] = recipe(layer, text, variables={"OVERRIDES": "mips"}).series.patches
    assert only.path == f"{FOLDER}/files/mips/b.patch"


@pytest.mark.parametrize(
    ("work", "parameters", "expected"),
    [
        ("${UNPACKDIR}/${BP}", ";striplevel=2;patchdir=lib", (2, "lib")),
        ("${WORKDIR}/git/src", "", (1, "src")),
        ("${WORKDIR}/git/src", ";patchdir=..", (1, "")),
        ("${UNPACKDIR}/${BP}", ";patchdir=${UNPACKDIR}", (2, "")),
    ],
)
def test_where_a_patch_applies(layer, work, parameters, expected):
    [only] = recipe(layer, f'{SOURCE}S = "{work}"\nSRC_URI += "file://a.patch{parameters}"\n').series.patches
    assert (only.strip, only.directory) == expected


@pytest.mark.parametrize(
    "text",
    [
        'SRC_URI += "file://a.patch;patchdir=../other"',
        'SRC_URI += "git://example.org/lib;destsuffix=${BP}/lib file://a.patch;patchdir=lib"',
        'SRC_URI += "file://a.patch;maxver=2"',
        'SRC_URI += "https://example.org/a.patch"',
        "python () {\n    d.appendVar('SRC_URI', ' file://a.patch')\n}",
    ],
)
def test_a_patch_that_is_not_checked_is_named(layer, text):
    series = recipe(layer, f"{SOURCE}{text}\n").series
    assert (series.patches, [note[:20] for note in series.notes]) == ((), ["Not checked: a.patch"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('SRC_URI = "${GNU_MIRROR}/${BPN}/${BP}.tar.xz"', "https://ftpmirror.gnu.org/gnu/demo/demo-{version}.tar.xz"),
        ("inherit gnomebase", "https://download.gnome.org/sources/demo/{major}/demo-{version}.tar.xz"),
        ("SRC_URI = \"http://a/${@d.getVar('PV').replace('.', '_')}.zip\"", "http://a/{version_underscores}.zip"),
        (
            "def f(v):\n    return v.split('.')[0]\nSRC_URI = \"http://a/${@f('${PV}')}/${PV}.zip\"",
            "http://a/{major}/{version}.zip",
        ),
        ('inherit pypi\nPYPI_PACKAGE = "Demo"', "Demo"),
    ],
)
def test_the_upstream_is_found_without_the_core_layer(layer, text, expected):
    upstream = recipe(layer, text).series.upstream
    assert (upstream.archive or upstream.pypi) == expected


@pytest.mark.parametrize("code", ["open('ran', 'w')", "__import__('os').getcwd()", "'a'.format()", "9 ** 9 ** 9"])
def test_python_is_never_run(layer, code):
    assert "line 1: only the build can run this Python" in reason(recipe(layer, f'SRC_URI = "http://a/${{@{code}}}"'))


def test_an_include_and_an_append_move_with_the_recipe(layer):
    append = "meta-other/recipes/demo_1.9.bbappend"
    layer.write(
        {
            f"{FOLDER}/demo-1.9.inc": f'{SOURCE}SRC_URI += "file://a.patch file://b.patch"\n',
            append: 'FILESEXTRAPATHS:prepend := "${THISDIR}/${PN}:"\nSRC_URI += "file://c.patch"\n',
            "meta-other/recipes/demo/c.patch": patch("src/same_file.c"),
        }
    )
    text = "require recipes-support/demo/demo-${PV}.inc\n"
    files = bump(recipe(layer, text), "1.10", drop=["b.patch", "c.patch"]).files
    assert {path: content.decode() for path, content in files.items() if content} == {
        NEW_PATH: text,
        f"{FOLDER}/demo-1.10.inc": f'{SOURCE}SRC_URI += "file://a.patch"\n',
        append.replace("1.9", "1.10"): 'FILESEXTRAPATHS:prepend := "${THISDIR}/${PN}:"\n',
    }


def test_a_recipe_for_the_same_release_moves_along(layer):
    layer.write({INC: f'{SOURCE}SRC_URI += "file://b.patch"\n', f"{FOLDER}/demo-native_1.9.bb": "require demo.inc\n"})
    rewrite = bump(recipe(layer, "require demo.inc\n"), "1.10", drop=["b.patch"])
    assert (rewrite.files[f"{FOLDER}/demo-native_1.10.bb"], rewrite.blockers) == (b"require demo.inc\n", ())


def test_a_recipe_for_another_release_never_loses_a_patch(layer):
    listing, older = f'{SOURCE}SRC_URI += "file://b.patch"\n', f"{FOLDER}/demo_0.5.bb"
    assert (
        f"{FOLDER}/files/b.patch" not in bump(recipe(layer.write({older: listing}), listing), "1.10", ["b.patch"]).files
    )
    layer.write({INC: listing, older: "require ${BPN}.inc\n"})
    with pytest.raises(UsageError, match=r"demo_0\.5\.bb uses it too"):
        bump(recipe(layer, "require demo.inc\n"), "1.10", ["b.patch"])


def test_an_append_for_every_release_never_loses_a_patch_that_an_older_one_needs(layer):
    layer.write({f"{FOLDER}/demo_%.bbappend": 'SRC_URI += "file://b.patch"\n', f"{FOLDER}/demo_0.5.bb": SOURCE})
    with pytest.raises(UsageError, match=r"demo_0\.5\.bb uses it too"):
        bump(recipe(layer, SOURCE), "1.10", ["b.patch"])


def test_a_recipe_that_moves_along_with_its_own_checksum_needs_a_person(layer):
    other = f'require demo.inc\nSRC_URI[sha256sum] = "{"0" * 64}"\n'
    layer.write({INC: f'{SOURCE}SRC_URI += "file://b.patch"\n', f"{FOLDER}/plugin_1.9.bb": other})
    assert "plugin_1.9.bb moves too" in bump(recipe(layer, "require demo.inc\n"), "1.10", ["b.patch"]).blockers[0]


@pytest.mark.parametrize("more", ["", 'PV = "1.0+git"\n'])
def test_srcrev_moves_to_the_commit_of_the_tag(layer, tmp_path, more):
    upstream, commits = tagged(tmp_path)
    address = f"git://{upstream.removeprefix('file://')};protocol=file;branch=main"
    text = f'SRC_URI = "{address} file://a.patch"\nSRCREV = "{commits["1.9"]}"\n{more}'
    ran = layer.write({PATH: text}).run("refresh")
    assert (ran.status, layer.read(PATH if more else NEW_PATH)) == (0, text.replace(commits["1.9"], commits["1.10"]))
    assert "branch" not in said(ran)


@pytest.mark.parametrize(("branch", "status"), [("old", 1), ("stable-1.x", 0), ("stable-1.9", 1), ("stable-${PV}", 0)])
def test_a_branch_for_other_releases_needs_a_person(layer, tmp_path, branch, status):
    upstream, commits = tagged(tmp_path)
    address = f"git://{upstream.removeprefix('file://')};protocol=file;branch={branch};tag=v${{PV}}"
    assert layer.write({PATH: f'SRC_URI = "{address}"\nSRCREV = "{commits["1.9"]}"\n'}).run("refresh").status == status


@pytest.mark.parametrize(("new", "status"), [("Free\nA change below\n", 0), ("Not free\n", 1)])
def test_only_the_licences_own_lines_count(layer, server, new, status):
    def text(terms):
        digest = hashlib.md5(terms.splitlines(keepends=True)[0].encode()).hexdigest()
        return f'LIC_FILES_CHKSUM = "file://COPYING;endline=1;md5={digest}"\nSRC_URI = "{server.url}/${{BP}}.tar.gz"\n'

    for version, files, terms in ("1.9", OLD, "Free\n"), ("1.10", NEW, new):
        server.pages[f"/demo-{version}.tar.gz"] = archive(version, files | {"COPYING": terms})
    ran = layer.write({PATH: text("Free\n")}).run("refresh", "--to", "1.10")
    assert (ran.status, layer.read(NEW_PATH), "License-Update" in said(ran)) == (status, text(new), bool(status))


def test_what_is_left_for_a_person(layer):
    layer.write(
        {f"{FOLDER}/files/b.patch": f"CVE: CVE-2030-1\n{patch('taken.c')}", f"{FOLDER}/demo_1.9%.bbappend": "\n"}
    )
    layer.write({f"{FOLDER}/demo_1.%.bbappend": "\n"})
    text = f'{SOURCE}SRC_URI += "file://b.patch crate://example.org/x/1.0"\nCVE_STATUS[CVE-2030-2] = "disputed"\n'
    rewrite = bump(recipe(layer, text), "2.0", ["b.patch"])
    assert rewrite.todo == (
        "b.patch marked CVE-2030-1 as fixed. If it is reported again, set CVE_STATUS.",
        "Review CVE_STATUS for CVE-2030-2.",
    )
    assert rewrite.blockers == (
        f"{FOLDER}/demo_1.%.bbappend no longer matches the recipe's name. Rename it.",
        "Update the list of dependencies, as with `bitbake -c update_crates demo`.",
    )


def test_an_append_to_another_layers_recipe_needs_settings(layer, server):
    append, start = f"{FOLDER}/demo_%.bbappend", 'FILESEXTRAPATHS:prepend := "${THISDIR}/files:"\n'
    layer.write({append: f'{start}SRC_URI += "file://a.patch file://b.patch"\n'})
    (layer / "patchbot.yaml").unlink()
    assert "set `version` and `upstream`" in said(layer.run("init"))
    assert [entry.path for entry in load_settings(folder_tree(layer.root)).series] == [append]
    layer.write(
        settings(append, f'    version: "1.9"\n    upstream: {{archive: "{server.url}/demo-{{version}}.tar.gz"}}\n')
    )
    ran = layer.run("refresh", "--to", "1.10")
    assert (ran.status, layer.read(append)) == (1, f'{start}SRC_URI += "file://a.patch"\n')
    assert "Check that the build gets 1.10" in said(ran)


@pytest.mark.parametrize(("old", "new"), [("1.9", "1.10"), ("1.9%", "1.10%"), ("1.%", "1.%"), ("0.8", "0.8")])
def test_a_preferred_version_follows_the_recipe(layer, old, new):
    conf = "meta-demo/conf/distro/ours.conf"
    layer.write({conf: f'PREFERRED_VERSION_demo ?= "{old}"\nPREFERRED_VERSION_demos = "1.9"\n'})
    files = bump(recipe(layer, SOURCE), "1.10").files
    assert files.get(conf, layer.read(conf).encode()).decode() == layer.read(conf).replace(old, new, 1)


def test_tracked_recipes_that_share_a_checksum_move_together(tmp_path, server):
    old, new = (hashlib.sha256(server.pages[f"/demo-{version}.tar.gz"]).hexdigest() for version in ("1.9", "1.10"))
    shared = f'BPN = "demo"\nSRC_URI = "{server.url}/${{BP}}.tar.gz file://b.patch"\nSRC_URI[sha256sum] = "{old}"\n'
    files = {"demo_1.9.bb": 'require demo.inc\nSRC_URI += "file://a.patch"\n', "tools_1.9.bb": "require demo.inc\n"}
    files |= {"demo.inc": shared, "demo-1.9/a.patch": patch("fuzzy.c"), "demo-1.9/b.patch": patch("taken.c")}
    layer = Repository(tmp_path / "layer").write(files | settings("'*.bb'"))
    ran = layer.run("refresh", "demo/tools", "--to", "1.10")
    assert ran.status == 0, said(ran)
    assert set(layer.files()) == {"demo_1.10.bb", "tools_1.10.bb", "demo.inc", "demo-1.10/a.patch", "patchbot.yaml"}
    assert layer.read("demo.inc") == shared.replace(old, new).replace(" file://b.patch", "")
    assert "fuzzy_5 = changed" in layer.read("demo-1.10/a.patch")


def test_the_version_for_cve_checks_moves(layer):
    assert b'CVE_VERSION = "1.10"' in bump(recipe(layer, f'{SOURCE}CVE_VERSION = "1.9"\n'), "1.10").files[NEW_PATH]
