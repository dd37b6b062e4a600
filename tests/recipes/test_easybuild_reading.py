"""What patchbot makes of an easyconfig's text."""

import contextlib
import json
import re
import subprocess
from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import settings as effort
from hypothesis import strategies as st

from patchbot.errors import UsageError
from patchbot.recipes import easybuild
from patchbot.recipes.easybuild.templates import CONSTANTS
from patchbot.recipes.protocol import Author, Bump
from patchbot.report import Failure, PatchReport, Status
from patchbot.settings import SeriesSettings, UpstreamSettings
from patchbot.upstream import folder_tree
from tests.tools import require_program

HEAD = "name = 'Demo'\nversion = '1.2.3'\ntoolchain = SYSTEM\n"
SOURCES = "source_urls = ['https://example.org']\nsources = [SOURCE_TAR_GZ]\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recipe")
    (folder / "a.patch").write_text("Anything.\n")

    def read(body, head=HEAD + SOURCES, **settings):
        (folder / "Demo.eb").write_bytes((head + body).encode(errors="surrogatepass"))
        [recipe] = easybuild.read(
            folder_tree(folder), ["Demo.eb"], SeriesSettings(name="d", path="Demo.eb", **settings)
        )
        return recipe

    return read


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("'a.patch'", ("guess", "", False)),
        ("('a.patch', 0)", (0, "", False)),
        ("['a.patch', 'src/%(namelower)s']", ("guess", "src/demo", False)),
        ("{'name': 'a.patch', 'level': 2, 'sourcepath': './src/', 'opts': '--binary'}", (2, "src", True)),
    ],
)
def test_each_form_of_entry(read, entry, expected):
    [patch] = read(f"patches = [{entry}]").series.patches
    assert (patch.content, patch.strip, patch.directory, patch.binary) == (b"Anything.\n", *expected)


def test_the_strip_setting_replaces_only_the_guess(read):
    assert [patch.strip for patch in read("patches = ['a.patch', ('b.patch', 0)]", strip=2).series.patches] == [2, 0]


@pytest.mark.parametrize(
    ("body", "note"),
    [
        ("patches = [('a.diff', 'src')]", "a.diff (it is copied, not applied)"),
        ("patches = [('a.patch', '../other')]", "a.patch (it is applied outside the first source)"),
        ("patches = [{'name': 'a.patch', 'opts': '-d src'}]", "a.patch (it is applied with -d src)"),
        ("post_install_patches = ['a.patch']", "a.patch (it applies after installation)"),
        ("components = [('x', '2', {'patches': ['a.patch']})]", "a.patch (it is for the source of the component x)"),
    ],
)
def test_what_is_not_checked_is_said(read, body, note):
    series = read(body).series
    assert (series.patches, series.notes) == ((), (f"Not checked: {note}.",))


def test_a_component_with_the_bundles_version_is_patched_in_its_start_dir(read):
    specs = "{'source_urls': ['https://example.org'], 'sources': [SOURCE_ZIP], 'start_dir': 'core-%(version)s/src'}"
    body = f"default_component_specs = {specs}\ncomponents = [('core', version, {{'patches': ['a.patch']}})]"
    series = read(body, HEAD).series
    assert (series.upstream.archive, series.patches[0].directory) == ("https://example.org/core-{version}.zip", "src")


@pytest.mark.parametrize(
    "body",
    [
        "patches = ['%(name)s-%(version_major_minor)s.patch']",
        "patches = ['%s-%%(ver_maj_min)s.patch' % name]",
        "patches = [f'{name}-{version[:-2]}.patch']",
        "patches = ['{}-{}.patch'.format(name, '.'.join(version.split('.')[:2]))]",
        "dependencies = [('Python', '1.2.9')]\npatches = ['Demo-%(pyshortver)s.patch']",
        "local_all = []\npatches = local_all\nfor a, b in [(1, 2)]:\n  local_all.append('Demo-%d.%d.patch' % (a, b))",
        "patches = ['Demo-1.2.patch']\nif name != 'Demo':\n  patches = []",
        "patches = ['Demo-1.2.patch']\nif ARCH == 'x86_64':\n  configopts = '--fast'",
    ],
)
def test_names_are_computed_as_python_would(read, body):
    assert [patch.name for patch in read(body).series.patches] == ["Demo-1.2.patch"]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("patches = []\nif ARCH == 'x86_64':\n  patches += ['a.patch']", "line 7: ARCH is not known here"),
        ("patches = local_all = ['a.patch']\nlocal_all.pop()", "line 7: this cannot be read without running"),
        ("patches = ['a.patch']\nexec('patches = []')", "line 7: this cannot be read without running"),
        ("patches = [open('a.patch').read()]", "line 6: this cannot be read without running"),
        ("patches = ['{0.__class__}'.format(1)]", "line 6: this cannot be read without running"),
        ("patches = ['%(arch)s.patch']", "line 6: %(arch)s is not known here"),
        ("patches = [(1, 2, 3)]", "line 6: this is no form of a patch entry"),
        ("patches = [", "line 6: '[' was never closed"),
        ("x = 'x' * 10000000000", "line 6: its values grow past the limit"),
        ("x = ['x']\n" + "x += x\n" * 99, "grow past the limit"),
        ("x = ['x']\n" + "x = [x, x]\n" * 40 + "patches = ['%s' % x]", "grow past the limit"),
        ("x = [1]\nx.append(x)\npatches = ['%s' % x]", "nested deeper than the limit"),
        ("x = [1] * 999\nfor a in x:\n for b in x:\n  for c in x:\n   pass", "grow past the limit"),
        ("patches = ['%999999999d' % 1]", "line 6: this cannot be read without running"),
        ("patches = ['a'" + " + 'a'" * 100 + "]", "nested deeper than the limit"),
        ("x = " + "-" * 100_000 + "1", "nested too deeply"),
        ("patches = ['a.patch'] * 9999", "more extensions and patches than the limit"),
        ("patches = ['\\ud800.patch']", "line 6: a name holds a character that cannot be printed"),
        ("#" * 2**20, "larger than the limit"),
    ],
    ids=range(19),
)
def test_what_cannot_be_told_gets_a_reason(read, body, reason):
    assert reason in read(body).message


def test_variables_decide_a_condition(read):
    body = "patches = []\nif ARCH == 'x86_64':\n  patches += ['a-%(arch)s.patch']"
    assert read(body, variables={"ARCH": "x86_64", "arch": "x86_64"}).series.patches[0].name == "a-x86_64.patch"


@pytest.mark.parametrize(
    ("body", "upstream"),
    [
        ("source_urls = [PYPI_LOWER_SOURCE]\nsources = [SOURCE_TAR_GZ]", {"pypi": "demo"}),
        ("easyblock = 'PythonPackage'\nsources = [SOURCE_TAR_GZ]", {"pypi": "Demo"}),
        ("sources = ['https://example.org/api/v1/crates/demo/%(version)s/download']", {"crate": "demo"}),
        (
            "github_account = 'a'\nsource_urls = [GITHUB_SOURCE]\n"
            "sources = [{'download_filename': V_VERSION_TAR_GZ, 'filename': SOURCE_TAR_GZ}]",
            {"archive": "https://github.com/a/Demo/archive/v{version}.tar.gz"},
        ),
        (
            "source_urls = ['https://example.org/1.2.3/%(version_major_minor)s']\n"
            "sources = ['d_%s.zip' % version.replace('.', '_')]",
            {"archive": "https://example.org/1.2.3/{major}.{minor}/d_{version_underscores}.zip"},
        ),
    ],
)
def test_the_upstream_follows_from_the_first_source(read, body, upstream):
    assert read(body, HEAD).series.upstream == UpstreamSettings(**upstream)


def test_a_source_that_is_pinned_apart_needs_an_upstream(read):
    body = "source_urls = ['https://example.org']\nsources = ['0123abc.tar.gz']"
    assert "line 5: the address of 0123abc.tar.gz is not made from the version" in read(body, HEAD).message
    assert read(body, HEAD, upstream=UpstreamSettings(git="somewhere")).series.version == "1.2.3"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Demo-0.9rc1_fix-1.0.patch", "Demo-1.2.3_fix-1.0.patch"),
        ("demo-20200101-fix.patch", "demo-1.2.3-fix.patch"),
        ("demo-python-0.9_fix.patch", "demo-python-1.2.3_fix.patch"),
        ("Demo_fix.patch", "Demo-1.2.3_fix.patch"),
        ("fix_gcc-12.1.patch", "Demo-1.2.3_fix_gcc-12.1.patch"),
    ],
)
def test_a_refreshed_patch_is_named_after_the_version(read, old, new):
    recipe = read(f"patches = ['{old}']")
    report = PatchReport(recipe.series.patches[0], Status.FUZZ, "", refreshed=b"New.\n")
    rewrite = recipe.rewrite(Bump("1.2.3", (report,), (), None, Author(), datetime.min))
    assert (rewrite.renamed, rewrite.files[new]) == ({old: new}, b"New.\n")


NAMES = st.sampled_from(
    [
        "patches",
        "checksums",
        "sources",
        "source_urls",
        "exts_list",
        "components",
        "version",
        "name",
        "toolchain",
        "versionsuffix",
        "x",
    ]
)
KEYS = st.sampled_from(
    ["name", "level", "sourcepath", "copy", "opts", "alt_location", "filename", "git_config", "patches", "checksums"]
)
ATOMS = st.sampled_from(["'a.patch'", "'%(version)s'", "'%s'", "''", "'é/..'", "0", "-1", "None", "1.5", "b''", "ARCH"])
EXPRESSIONS = st.recursive(
    ATOMS | NAMES,
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: f"[{', '.join(items)}]")
        | st.lists(inner, min_size=1, max_size=3).map(lambda items: f"({', '.join(items)},)")
        | st.dictionaries(KEYS, inner, max_size=3).map(
            lambda fields: "{" + ", ".join(f"'{key}': {value}" for key, value in fields.items()) + "}"
        )
        | st.builds(
            str.format,
            st.sampled_from(["({} + {})", "({} % {})", "({} * {})", "({})[{}]", "({}).join({})", "[{} for x in {}]"]),
            inner,
            inner,
        )
    ),
    max_leaves=8,
)
STATEMENTS = st.builds(
    str.format,
    st.sampled_from(["{} = {}", "{} += {}", "{}.append({})", "{}[0] = {}", "if {}: patches = {}", "for x in {}: {}"]),
    NAMES,
    EXPRESSIONS,
)


@effort(max_examples=400)
@given(st.lists(STATEMENTS | st.text(max_size=5), max_size=4), st.booleans())
def test_any_recipe_is_read_and_rewritten_or_gets_a_reason(read, statements, drop):
    recipe = read("\n".join(["patches = ['a.patch']", "checksums = ['0', '1']", *statements]))
    if not isinstance(recipe, Failure):
        reports = tuple(PatchReport(patch, Status.FUZZ, "", refreshed=b"New.\n") for patch in recipe.series.patches)
        changes = ((), reports) if drop else (reports, ())
        with contextlib.suppress(UsageError):
            recipe.rewrite(Bump(recipe.series.version, *changes, None, Author(), datetime.min))


def test_a_list_may_stand_in_an_f_string(read):
    assert read("x = ['y']\nconfigopts = f'{x}'\npatches = ['a.patch']").series.patches[0].name == "a.patch"


ASK_THE_FRAMEWORK = """
import json
from easybuild.tools.options import set_up_configuration
set_up_configuration(args=["--allow-use-as-root-and-accept-consequences", "--fetch"], silent=True)
from easybuild.framework.easyconfig import templates as t
constants = {name: value for name, (value, _) in t.TEMPLATE_CONSTANTS.items()}
constants |= {name: constants[other] for name, other in t.ALTERNATIVE_EASYCONFIG_TEMPLATE_CONSTANTS.items()}
config = {"name": "Demo", "version": "1.2.3", "versionprefix": "", "versionsuffix": ""}
config["toolchain"] = {"name": "system", "version": "system"}
config["dependencies"] = [(name, "4.5.6") for name in ("CUDA", "Java", "Perl", "Python", "R")]
values = t.template_constant_dict(config)
values |= {name: values[other] for name, other in t.ALTERNATIVE_EASYCONFIG_TEMPLATES.items() if other in values}
print(json.dumps([constants, values]))
"""


def test_constants_and_templates_are_the_frameworks(read):
    python = re.search(r'EB_PYTHON="(.*?)"', Path(require_program("eb")).read_text())[1]
    constants, templates = json.loads(subprocess.check_output([python, "-c", ASK_THE_FRAMEWORK]).splitlines()[-1])
    # An index's address is the user's to give, and these others are known only during a build.
    missing = {"CRAN_SOURCE", "CRAN_URL", "R_SOURCE", "R_URL", "SHLIB_EXT"}
    during_a_build = {"arch", "module_name", "rpath_enabled", "software_commit", "sysroot"}

    def plain(value):
        return re.sub(".*(?=/packages/source/)", "", value)

    assert {name: plain(CONSTANTS[name]) for name in constants if name in CONSTANTS} == {
        name: plain(value) for name, value in constants.items() if name not in missing
    }
    names = sorted(templates.keys() - during_a_build)
    dependencies = [(name, "4.5.6") for name in ("CUDA", "Java", "Perl", "Python", "R")]
    recipe = read(f"dependencies = {dependencies}\npatches = {[f'{name}=%({name})s.patch' for name in names]}")
    assert not isinstance(recipe, Failure), recipe.message
    assert [patch.name for patch in recipe.series.patches] == [f"{name}={templates[name]}.patch" for name in names]
