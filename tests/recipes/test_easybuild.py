"""Bumps of easyconfigs, through the command line."""

import gzip
import json
import subprocess

import pytest

from tests.cli.packaging import Repository
from tests.recipes.easybuild_and_pkgsrc import (
    ARCHIVES,
    NEW,
    OLD,
    SAVED_AS,
    archive,
    patch,
    said,
    serve_releases,
    settings,
    sha256,
)
from tests.tools import require_program
from tests.upstream import sources

PATCHES = {
    "demo-1.9_taken.patch": "Upstream takes this.\n" + patch("taken.c"),
    "demo-1.2_fuzzy.patch": "Its context changes.\n" + patch("fuzzy.c"),
    "demo-1.9_same.patch": "Nothing touches this.\n" + patch("src/same_file.c"),
}
TAKEN, FUZZY, SAME = map(sha256, PATCHES.values())
OLD_DIGEST, NEW_DIGEST = map(sha256, ARCHIVES.values())
HEAD = """\
easyblock = 'ConfigureMake'

name = 'demo'
version = '1.9'

homepage = 'https://example.org'
description = "Démo"

toolchain = SYSTEM

"""
SOURCES = "source_urls = ['SITE']\nsources = [SOURCE_TAR_GZ]\n"
RECIPE = f"""\
{HEAD}{SOURCES}patches = [
    # Fixed upstream after 1.9
    'demo-1.9_taken.patch',
    ('demo-1.2_fuzzy.patch', 1),  # ours alone
    '%(name)s-%(version)s_same.patch',
]
checksums = [
    '{OLD_DIGEST}',  # demo-1.9.tar.gz
    {{'demo-1.9_taken.patch': '{TAKEN}'}},
    {{'demo-1.2_fuzzy.patch':
     '{FUZZY}'}},
    {{'%(name)s-%(version)s_same.patch': '{SAME}'}},
]

moduleclass = 'tools'
"""
ONLY_FUZZY = "patches = ['demo-1.2_fuzzy.patch']\n"


server = pytest.fixture(serve_releases, name="server")


@pytest.fixture
def package(tmp_path, server):
    def make(recipe=RECIPE, path="d/demo/demo-1.9.eb", more="", others=None, save=str.encode):
        recipes = {"d/demo/demo-1.9.eb": recipe} if recipe else {}
        files = {name: save(text.replace("SITE", server.url)) for name, text in (recipes | (others or {})).items()}
        patches = {f"d/demo/{name}": content for name, content in PATCHES.items()}
        return Repository(tmp_path / "repo").write(patches | files | settings(path, more.replace("SITE", server.url)))

    return make


def bumped(repository, *options, status=0):
    ran = repository.run("refresh", "--to", "1.10", *options)
    assert ran.status == status, said(ran)
    return said(ran)


def refused(repository):
    before = repository.files()
    message = bumped(repository, status=2)
    assert repository.files() == before
    return message


def easybuild(repository, path, prefix, options):
    options += " --modules-tool=EnvironmentModules --module-syntax=Tcl --allow-use-as-root-and-accept-consequences"
    command = [require_program("eb"), path, *options.split()]
    with_modules = ["bash", "-c", '. /etc/profile.d/modules.sh && exec "$@"', "eb", *command, f"--prefix={prefix}"]
    return subprocess.run(with_modules, cwd=repository.root, capture_output=True, text=True)


def easybuild_patches(repository, path, prefix):
    """The unpacked source after EasyBuild has verified every checksum and applied every patch."""
    ran = easybuild(repository, path, prefix, "--stop=patch --enforce-checksums")
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return next((prefix / "build").glob("*/*/*/demo*"))


def test_easybuild_accepts_a_bump_that_refreshes_one_patch_and_drops_another(package, tmp_path):
    repository = package()
    bumped(repository)
    built = easybuild_patches(repository, "d/demo/demo-1.10.eb", tmp_path / "prefix")
    assert [(built / path).read_text().count("_8 = ours") for path in OLD] == [1, 1, 1]


def test_a_bump_adds_files_beside_the_old_ones_and_moves_the_path(package):
    repository = package()
    before = repository.files()
    bumped(repository)
    after = repository.files()
    assert {name for name in before if before[name] != after[name]} == {"patchbot.yaml"}
    assert after.keys() - before.keys() == {"d/demo/demo-1.10.eb", "d/demo/demo-1.10_fuzzy.patch"}
    assert "path: d/demo/demo-1.10.eb" in repository.read("patchbot.yaml")
    assert repository.read("d/demo/demo-1.10.eb").endswith(f"""\
patches = [
    ('demo-1.10_fuzzy.patch', 1),  # ours alone
    'demo-1.9_same.patch',
]
checksums = [
    '{NEW_DIGEST}',  # demo-1.10.tar.gz
    {{'demo-1.10_fuzzy.patch': '{sha256(after["d/demo/demo-1.10_fuzzy.patch"])}'}},
    {{'demo-1.9_same.patch': '{SAME}'}},
]

moduleclass = 'tools'
""")
    bumped(repository)
    assert repository.files() == after


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_recipe_keeps_the_way_in_which_it_was_saved(package, way):
    repository = package()
    bumped(repository)
    expected = SAVED_AS[way](repository.read("d/demo/demo-1.10.eb"))
    (repository / "d/demo/demo-1.10.eb").unlink()
    bumped(package(save=SAVED_AS[way]))
    assert (repository / "d/demo/demo-1.10.eb").read_bytes() == expected


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("['demo-1.9_taken.patch']", "[]"),
        ("['demo-1.9_taken.patch', 'demo-1.9_same.patch']", "['demo-1.9_same.patch']"),
        ("['demo-1.9_same.patch', 'demo-1.9_taken.patch']", "['demo-1.9_same.patch']"),
        ('["demo-1.2_fuzzy.patch"]', '["demo-1.10_fuzzy.patch"]'),
        ("[{'name': 'demo-1.2_fuzzy.patch', 'level': 1}]", "[{'name': 'demo-1.10_fuzzy.patch', 'level': 1}]"),
        ("[f'demo-{version}_same.patch', ('%(version)s.txt', '.')]", "['demo-1.9_same.patch', ('1.9.txt', '.')]"),
        ("[]\npatches += ['demo-1.2_fuzzy.patch']", "[]\npatches += ['demo-1.10_fuzzy.patch']"),
        (
            "[\n # Both fix tests\n 'demo-1.9_taken.patch',\n 'demo-1.9_same.patch',\n]",
            "[\n # Both fix tests\n 'demo-1.9_same.patch',\n]",
        ),
    ],
)
def test_a_list_keeps_its_layout(package, before, after):
    repository = package(f"{HEAD}{SOURCES}patches = {before}\n")
    bumped(repository)
    assert repository.read("d/demo/demo-1.10.eb").endswith(f"patches = {after}\n")


def test_the_pinned_version_is_refreshed_without_touching_a_shared_patch(package):
    fuzzy = PATCHES["demo-1.9_same.patch"].replace("default_5", "other")
    repository = package(RECIPE.replace(SAME, sha256(fuzzy))).write({"d/demo/demo-1.9_same.patch": fuzzy})
    assert repository.run("refresh", "--to", "1.9").status == 0
    assert repository.read("d/demo/demo-1.9_same.patch") == fuzzy
    assert repository.read("d/demo/demo-1.9_same-2.patch") == PATCHES["demo-1.9_same.patch"]
    assert f"{{'demo-1.9_same-2.patch': '{SAME}'}}" in repository.read("d/demo/demo-1.9.eb")


def test_the_old_file_serves_where_only_line_numbers_differ(package, server):
    server.pages["/demo-1.10.tar.gz"] = archive("1.10", {path: "\n\n" + content for path, content in OLD.items()})
    repository = package()
    before = repository.files()
    bumped(repository)
    assert repository.files().keys() - before.keys() == {"d/demo/demo-1.10.eb"}


def test_renumber_makes_a_new_file_for_other_line_numbers(package, server):
    server.pages["/demo-1.10.tar.gz"] = archive("1.10", {path: "\n\n" + content for path, content in OLD.items()})
    repository = package()
    before = repository.write({"patchbot.yaml": repository.read("patchbot.yaml") + "    renumber: true\n"}).files()
    bumped(repository)
    after, recipe = repository.files(), repository.read("d/demo/demo-1.10.eb")
    written = [path for path in after.keys() - before.keys() if path.endswith(".patch")]
    assert len(written) == len(PATCHES) and all(sha256(after[path]) in recipe for path in written)
    assert all(after[path] == content for path, content in before.items() if path != "patchbot.yaml")


def test_easybuild_accepts_a_refreshed_compressed_patch_and_an_empty_one(package, tmp_path):
    files = {"demo-1.2_fuzzy.patch.gz": gzip.compress(PATCHES["demo-1.2_fuzzy.patch"].encode()), "empty.patch": b""}
    listed = "patches = ['demo-1.2_fuzzy.patch.gz', ('empty.patch', 1)]\n"
    repository = package(f"{HEAD}{SOURCES}{listed}checksums = {[OLD_DIGEST, *map(sha256, files.values())]}\n")
    bumped(repository.write({f"d/demo/{name}": content for name, content in files.items()}))
    assert "'demo-1.10_fuzzy.patch.gz'" in repository.read("d/demo/demo-1.10.eb")
    built = easybuild_patches(repository, "d/demo/demo-1.10.eb", tmp_path / "prefix")
    assert "_8 = ours" in (built / "fuzzy.c").read_text()
    repository.edit("d/demo/demo-1.10.eb", "('empty.patch', 1)", "'empty.patch'")
    assert repository.run("check", "--to", "1.10", "--json").statuses["empty.patch"] == "broken"


def test_a_conflict_stays_pending_in_the_new_recipe(package, server):
    changed = OLD["src/same_file.c"].replace("same_8 = default_8\n", "rewrite(everything);\n")
    server.pages["/demo-1.10.tar.gz"] = archive("1.10", NEW | {"src/same_file.c": changed})
    repository = package()
    bumped(repository, status=1)
    ran = repository.run("check", "--to", "1.10", "--json")
    assert (ran.status, ran.statuses["demo-1.10_fuzzy.patch"]) == (1, "clean")
    assert ran.statuses["demo-1.9_same.patch"] in ("conflict", "superseded")  # Without its record it would be broken.


def variant(toolchain, suffix="", version="1.9", body=SOURCES + ONLY_FUZZY):
    name, generation = toolchain.split("-")
    head = HEAD.replace("SYSTEM", f"{{'name': '{name}', 'version': '{generation}'}}").replace("1.9", version)
    return {f"d/demo/demo-{version}-{toolchain}{suffix}.eb": f"{head}versionsuffix = '{suffix}'\n{body}"}


def test_the_variants_of_the_newest_toolchain_share_one_refreshed_patch(package):
    more_patches = f"{SOURCES}patches = ['demo-1.2_fuzzy.patch', 'demo-1.9_taken.patch']\n"
    recipes = {
        **variant("foss-2025a", version="1.8"),
        **variant("foss-2023b"),
        **variant("GCCcore-12.3.0"),
        **variant("foss-2024a"),
        **variant("foss-2024a", "-CUDA", body=more_patches),
        **variant("foss-2024a", "-whl", body="sources = [SOURCE_WHL]\n"),
    }
    repository = package(None, "d/demo", others=recipes)
    before = repository.files()
    assert "another source: d/demo/demo-1.9-foss-2024a-whl.eb" in bumped(repository)
    new = ["d/demo/demo-1.10-foss-2024a-CUDA.eb", "d/demo/demo-1.10-foss-2024a.eb", "d/demo/demo-1.10_fuzzy.patch"]
    assert sorted(repository.files().keys() - before.keys()) == new
    assert all(repository.read(path).endswith("patches = ['demo-1.10_fuzzy.patch']\n") for path in new[:2])


def test_a_target_that_exists_is_left_alone(package):
    theirs = HEAD.replace("1.9", "1.10") + SOURCES
    repository = package(others={"d/demo/demo-1.10.eb": theirs})
    before = repository.files()
    assert "exists already" in bumped(repository)
    assert repository.files() == before | {"patchbot.yaml": settings("d/demo/demo-1.10.eb")["patchbot.yaml"].encode()}


def test_a_glob_yields_each_package_that_has_patches(package):
    others = {
        "o/other/other-1.9.eb": HEAD.replace("demo", "other")
        + "source_urls = ['SITE']\nsources = ['demo-%(version)s.tar.gz']\n"
        + "patches = [{'name': 'demo-1.2_fuzzy.patch', 'alt_location': 'demo'}]\n",
        "p/plain/plain-1.9.eb": HEAD.replace("demo", "plain") + SOURCES,
    }
    repository = package(path="'*/*/*.eb'", others=others)
    ran = repository.run("refresh", "--to", "1.10", "--json")
    assert [(series["name"], series["error"]) for series in ran.series] == [("demo/demo", None), ("demo/other", None)]
    assert "{'name': 'demo-1.10_fuzzy.patch', 'alt_location': 'demo'}" in repository.read("o/other/other-1.10.eb")


def test_a_glob_names_the_patches_of_a_bundle_that_it_cannot_check(package):
    bundle = HEAD.replace("demo", "bundle") + "exts_list = [('six', '1.0', {'patches': ['six.patch']})]\n"
    ran = package(path="'*/*'", others={"b/bundle/bundle-1.9.eb": bundle}).run("check", "--to", "1.10", "--json")
    assert "Not checked: six.patch" in ran.series[0]["error"]
    assert len(ran.statuses) == 3


def test_a_patch_behind_a_symlink_is_refreshed_where_easybuild_looks(package):
    repository = package()
    (repository / "d/demo/demo-1.2_fuzzy.patch").rename(repository / "elsewhere.patch")
    (repository / "d/demo/demo-1.2_fuzzy.patch").symlink_to("../../elsewhere.patch")
    bumped(repository)
    assert sha256(repository.read("d/demo/demo-1.10_fuzzy.patch")) in repository.read("d/demo/demo-1.10.eb")


def test_another_patched_part_that_moves_is_hashed_and_flagged(package, server):
    server.pages["/plugin-1.10.1.tar.gz"] = b"plugin"
    options = "{'patches': ['%(name)s-%(version)s.patch'], 'checksums': ['a', 'b']}"
    repository = package(f"{HEAD}{SOURCES}{ONLY_FUZZY}exts_list = [('plugin', version + '.1', {options})]\n")
    assert "Check these by hand, for their source has moved too: plugin-1.9.1.patch" in bumped(repository)
    expected = f"{{'patches': ['plugin-1.9.1.patch'], 'checksums': ['{sha256('plugin')}', 'b']}}"
    assert expected in repository.read("d/demo/demo-1.10.eb")


def test_an_extension_that_names_the_packages_file_gets_the_same_digest(package):
    options = "{'source_urls': ['SITE/unused'], 'checksums': ['a'], 'patches': ['demo-1.2_fuzzy.patch']}"
    repository = package(f"{HEAD}{SOURCES}checksums = ['a']\nexts_list = [(name, version, {options})]\n")
    bumped(repository)
    assert repository.read("d/demo/demo-1.10.eb").count(NEW_DIGEST) == 2


def test_init_finds_the_recipe_and_not_its_patches_as_a_folder(package):
    repository = package()
    (repository / "patchbot.yaml").unlink()
    repository.run("init")
    assert repository.read("patchbot.yaml").count("path:") == 1
    assert len(repository.run("check", "--to", "1.10", "--json").statuses) == 3


def test_a_source_that_spells_the_version_out_follows_it(package):
    repository = package(RECIPE.replace("SOURCE_TAR_GZ", "'demo-1.9.tar.gz'"))
    bumped(repository)
    assert "sources = ['demo-1.10.tar.gz']" in repository.read("d/demo/demo-1.10.eb")
    assert NEW_DIGEST in repository.read("d/demo/demo-1.10.eb")


def test_a_second_source_that_goes_by_the_version_gets_its_own_digest(package, server):
    server.pages["/data-1.10.txt"] = b"new data"
    lists = "sources = [SOURCE_TAR_GZ, 'fixed.txt', 'data-%(version)s.txt']\nchecksums = ['a', 'b', ('c', 'd')]\n"
    repository = package(HEAD + SOURCES + lists + ONLY_FUZZY)
    bumped(repository)
    assert f"['{NEW_DIGEST}', 'b', '{sha256('new data')}']" in repository.read("d/demo/demo-1.10.eb")


def test_a_failed_download_of_a_second_source_changes_nothing(package):
    repository = package(f"{HEAD}{SOURCES}sources += ['data-%(version)s.txt']\nchecksums = ['a', 'b']\n{ONLY_FUZZY}")
    before = repository.files()
    assert repository.run("refresh", "--to", "1.10").status in (2, 3)
    assert repository.files() == before


def test_a_source_packed_from_git_stops_easybuild_until_it_has_been_hashed(package, tmp_path):
    upstream = sources.Repository(tmp_path / "demo.git")
    for version, files in (("1.9", OLD), ("1.10", NEW)):
        upstream.commit({path: content.encode() for path, content in files.items()}, tag=f"v{version}")
    git = f"{{'url': '{tmp_path.as_uri()}', 'repo_name': name, 'tag': 'v%(version)s'}}"
    source = f"sources = [{{'filename': SOURCE_TAR_XZ, 'git_config': {git}}}]\n"
    repository = package(f"{HEAD}{source}{ONLY_FUZZY}checksums = ['{OLD_DIGEST}', '{FUZZY}']\n")
    assert "Run `eb --inject-checksums --force`" in said(repository.run("refresh"))
    recipe = repository, "d/demo/demo-1.10.eb", tmp_path / "prefix"
    stopped = easybuild(*recipe, "--stop=patch")
    assert stopped.returncode != 0
    assert "MISSING: run eb --inject-checksums" in stopped.stdout + stopped.stderr
    assert easybuild(*recipe, "--inject-checksums --force").returncode == 0
    assert "_8 = ours" in (easybuild_patches(*recipe) / "fuzzy.c").read_text()


def test_a_source_that_had_no_checksum_may_stay_without(package):
    recipe = f"{HEAD}sources = [SOURCE_TAR_GZ, 'by-hand-%(version)s.bin']\n{ONLY_FUZZY}checksums = [None, None]\n"
    repository = package(recipe, more="    upstream: {archive: 'SITE/demo-{version}.tar.gz'}\n")
    bumped(repository)
    assert f"checksums = ['{NEW_DIGEST}', None]" in repository.read("d/demo/demo-1.10.eb")


def test_a_bundle_follows_its_own_extension_on_pypi_to_a_new_spelling(package, server):
    files = {"Demo-1.9.tar.gz": ARCHIVES["1.9"], "demo-1.10.tar.gz": ARCHIVES["1.10"]}
    links = "".join(f'<a href="/{name}#sha256={sha256(content)}">{name}</a>' for name, content in files.items())
    server.pages |= {"/simple/demo/": (200, {"Content-Type": "text/html"}, links.encode())}
    server.pages |= {f"/{name}": content for name, content in files.items()}
    extensions = f"""\
exts_list = [
    ('six', '1.9', {{'patches': ['six-%(version)s_fix.patch']}}),
    ('Demo', version, {{
        'patches': ['demo-1.9_taken.patch'],
        'checksums': ['{OLD_DIGEST}', '{TAKEN}'],
    }}),
]
"""
    recipe = HEAD.replace("ConfigureMake", "PythonBundle") + extensions
    repository = package(recipe, more="    upstream: {index: SITE/simple/}\n")
    assert "Not checked: six-1.9_fix.patch" in said(repository.run("refresh"))
    assert repository.read("d/demo/demo-1.10.eb").endswith(f"""\
    ('six', '1.9', {{'patches': ['six-%(version)s_fix.patch']}}),
    ('Demo', version, {{
        'source_tmpl': 'demo-%(version)s.tar.gz',
        'patches': [],
        'checksums': ['{NEW_DIGEST}'],
    }}),
]
""")


def test_a_patch_that_was_edited_by_hand_gets_its_checksum_and_a_mention(package):
    edited = "Reworded.\n" + patch("src/same_file.c")
    repository = package().write({"d/demo/demo-1.9_same.patch": edited})
    assert "Review demo-1.9_same.patch" in bumped(repository)
    assert sha256(edited) in repository.read("d/demo/demo-1.10.eb")


def test_checksums_json_gains_the_new_files(package):
    repository = package(HEAD + SOURCES + ONLY_FUZZY, others={"d/demo/checksums.json": '{\n    "old": "0"\n}\n'})
    bumped(repository)
    refreshed = sha256(repository.read("d/demo/demo-1.10_fuzzy.patch"))
    expected = {"old": "0", "demo-1.10_fuzzy.patch": refreshed, "demo-1.10.tar.gz": NEW_DIGEST}
    assert json.loads(repository.read("d/demo/checksums.json")) == expected


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (f"sources = ['demo-abc123.tar.gz']\n{ONLY_FUZZY}", "line 11: this source does not go by the version"),
        (f"{SOURCES}patches = ['demo-1.9_%s.patch' % n for n in ['same', 'taken']]\n", "line 13: the entry for"),
        (f"{SOURCES}{ONLY_FUZZY}checksums = ['a', {{'other.patch': 'b'}}]\n", "line 14: by its position"),
        (f"{SOURCES}{ONLY_FUZZY}checksums = ['a'] * 2\n", "line 14: these checksums are computed or shared"),
        (f"{SOURCES}patches = checksums = ['demo-1.9_taken.patch', 'demo-1.9_same.patch']\n", "line 13: "),
        (f"version = '1.' + '9'\n{SOURCES}{ONLY_FUZZY}", "line 11: the version is computed"),
        (
            f"{SOURCES}patches = ['demo-1.2_fuzzy.patch']\nexts_list = [('a', '1', {{'patches': patches}})]\n",
            "computed",
        ),
    ],
)
def test_a_bump_that_cannot_be_made_right_is_refused(package, body, reason):
    assert reason in refused(package(HEAD + body, more="    upstream: {archive: 'SITE/demo-{version}.tar.gz'}\n"))
