import json
import os
import subprocess

import pytest

from patchbot.recipes import read_recipes
from patchbot.settings import SeriesSettings
from patchbot.upstream import folder_tree
from tests.cli.packaging import Repository
from tests.recipes.easybuild_and_pkgsrc import ARCHIVES, OLD, archive, patch, said, serve_releases, settings, sha256
from tests.recipes.packages import bump, read, reason
from tests.recipes.samples import conda
from tests.recipes.test_conformance import TARGETS, Package
from tests.tools import require_program

META, RECIPE = "recipe/meta.yaml", "recipe/recipe.yaml"
server = pytest.fixture(serve_releases, name="server")


def feedstock(tmp_path, listed, path=META, top="", site="https://example.org"):
    start, version = ('{% set version = "1.9" %}', "{{ version }}")
    if path == RECIPE:
        start, version = "context:\n  version: 1.9", "${{ version }}"
    text = (
        f"{start}\n{top}package:\n  name: demo\n  version: {version}\nbuild:\n  number: 2\n"
        f"source:\n  url: {site}/demo-{version}.tar.gz\n  sha256: {sha256(ARCHIVES['1.9'])}\n{listed}"
    )
    patches = {f"recipe/{stem}.patch": patch(target) for stem, target in TARGETS.items()}
    return Repository(tmp_path / "feedstock").write(patches | settings("recipe") | {path: text})


def lists(repository):
    recipes = read_recipes(folder_tree(repository.root), SeriesSettings("demo", "recipe"))
    return {each.series.name: [one.name.removesuffix(".patch") for one in each.series.patches] for each in recipes}


def test_the_name_that_the_download_is_saved_as_moves(tmp_path, server):
    repository = feedstock(tmp_path, "  fn: saved-1.9.tar.gz\n  patches:\n    - fuzzy.patch\n", site=server.url)
    assert repository.run("refresh", "--to", "1.10").status == 0
    assert "fn: saved-1.10.tar.gz" in repository.read(META)


SELECTED = "  patches:\n    - fuzzy.patch\n    - taken.patch  # [not osx]\n    - same.patch  # [win or aarch64]\n"


@pytest.mark.parametrize(
    ("path", "listed", "expected"),
    [
        (
            META,
            SELECTED,
            {
                "demo": ["fuzzy", "taken"],
                "demo/osx": ["fuzzy"],
                "demo/win+linux-aarch64": ["fuzzy", "taken", "same"],
            },
        ),
        (META, "  patches:  # [win]\n    - same.patch  # [win]\n", {"demo": ["same"]}),
        (META, "  patches:\n    - same.patch  # [py<38]\n    - taken.patch  # [win and osx]\n", {"demo": ["same"]}),
        (
            META,
            "  patches:\n{% for n in ['same', 'taken'] %}\n    - {{ n }}.patch\n{% endfor %}\n"
            "{%- if version.split('.')[1]|int > 9 %}\n    - fuzzy.patch\n{% endif %}\n",
            {"demo": ["same", "taken"]},
        ),
        (
            RECIPE,
            "  patches:\n    - if: unix\n      then: same.patch\n      else: [taken.patch, fuzzy.patch]\n",
            {"demo": ["same"], "demo/win": ["taken", "fuzzy"]},
        ),
    ],
)
def test_each_platform_gets_its_own_patches(tmp_path, path, listed, expected):
    assert lists(feedstock(tmp_path, listed, path)) == expected


def test_a_skipped_platform_has_no_series(tmp_path):
    repository = feedstock(tmp_path, "  patches:\n    - same.patch\n    - taken.patch  # [unix]\n")
    assert list(lists(repository.edit(META, "  number", "  skip: true  # [win and py<38]\n  number"))) == [
        "demo",
        "demo/win",
    ]
    assert list(lists(repository.edit(META, "win and py<38", "win"))) == ["demo"]


@pytest.mark.parametrize(
    ("listed", "left"),
    [
        (SELECTED, "  patches:\n    - fuzzy.patch\n    - same.patch  # [win or aarch64]\n"),
        (
            "  patches:\n    - taken.patch\n    - fuzzy.patch  # [win]\n",
            "  patches:\n    - fuzzy.patch  # [win]\n",
        ),
    ],
)
def test_the_platforms_move_together(tmp_path, server, listed, left):
    repository = feedstock(tmp_path, listed, site=server.url)
    ran = repository.run("refresh", "--to", "1.10")
    assert ran.status == 0, said(ran)
    assert repository.read(META).endswith(f"{sha256(ARCHIVES['1.10'])}\n{left}")
    assert not (repository / "recipe/taken.patch").exists()


@pytest.mark.parametrize(
    ("listed", "left"),
    [
        ("  patches: [same.patch, taken.patch]\n", "  patches: [same.patch]\n"),
        ("  patches:\n  - taken.patch\n", ""),
        ("  patches:\n    - if: a\n      then: taken.patch\n    - same.patch\n", "  patches:\n    - same.patch\n"),
        (
            "  patches:\n    - if: a\n      then:\n        - taken.patch\n      else: same.patch\n",
            "  patches:\n    - if: a\n      then: []\n      else: same.patch\n",
        ),
        (
            "  patches:\n    # Both\n    - taken.patch\n    - same.patch\n",
            "  patches:\n    # Both\n    - same.patch\n",
        ),
    ],
)
def test_a_drop_leaves_a_valid_list(tmp_path, listed, left):
    repository = feedstock(tmp_path, listed, RECIPE)
    after = bump(read(repository, "recipe"), drop=["taken.patch"]).files[RECIPE].decode()
    assert after == repository.read(RECIPE).replace(listed, left)


def test_every_platforms_checksum_moves(tmp_path):
    more = "  patches:\n    - same.patch  # [unix]\n"
    repository = feedstock(
        tmp_path, f"  url: https://example.org/w-{{{{ version }}}}.zip  # [win]\n  sha256: 00  # [win]\n{more}"
    )
    repository.edit(META, ".tar.gz\n", ".tar.gz  # [unix]\n").edit(
        META, "\n  url: https://example.org/w", "  # [unix]\n  url: https://example.org/w"
    )
    after = bump(read(repository, "recipe"), "1.10").files[META].decode()
    assert f"{sha256('https://example.org/demo-1.10.tar.gz')}  # [unix]" in after
    assert f"{sha256('https://example.org/w-1.10.zip')}  # [win]" in after


def test_a_patch_that_another_source_lists_too_stays_for_it(tmp_path, server):
    second = "  - url: https://example.org/other.tgz\n    patches:\n      - taken.patch\n"
    repository = feedstock(tmp_path, "", site=server.url).edit(META, "  url", "  - url").edit(META, "  sha", "    sha")
    repository.write({META: f"{repository.read(META)}    patches:\n      - same.patch\n      - taken.patch\n{second}"})
    repository.run("refresh", "--to", "1.10")
    assert repository.read(META).endswith(f"      - same.patch\n{second}")
    assert (repository / "recipe/taken.patch").exists()


def test_the_variable_that_feeds_the_build_number_is_reset(tmp_path):
    top = "{% set build = 4 %}\n{% if cuda %}{% set build = build + 200 %}{% endif %}\n"
    repository = feedstock(tmp_path, "", top=top).edit(META, "number: 2", "number: {{ build }}")
    assert top.replace("4", "0") in bump(read(repository, "recipe"), "1.10").files[META].decode()


def test_what_only_the_build_knows_can_be_given(tmp_path):
    repository = feedstock(tmp_path, "", site="{{ mirror }}")
    assert "line 8: only the build can tell what mirror is" in reason(read(repository, "recipe"))
    series = read(repository, "recipe", variables={"mirror": "https://example.org"}).series
    assert series.upstream.archive == "https://example.org/demo-{version}.tar.gz"


@pytest.mark.parametrize("expression", ["''.__class__.__mro__", "'x' * 10**12", "'%9999999999s' % 1", "lipsum(9)"])
def test_jinja_is_never_run(tmp_path, expression):
    repository = feedstock(tmp_path, f"  patches:\n    - {{{{ {expression} }}}}\n")
    assert "only the build can tell" in reason(read(repository, "recipe"))


def test_each_strip_level_is_guessed(tmp_path, server):
    repository = feedstock(tmp_path, "  patches:\n    - fuzzy.patch\n    - same.patch\n", site=server.url)
    repository.edit("recipe/fuzzy.patch", "--- a/", "--- ").edit("recipe/fuzzy.patch", "+++ b/", "+++ ")
    repository.edit(META, "- same.patch", "- same.patch\n    - new.patch")
    repository.write({"recipe/new.patch": "--- /dev/null\n+++ b/new.c\n@@ -0,0 +1 @@\n+int new;\n"})
    statuses = repository.run("check", "--json", "--to", "1.10").statuses
    assert statuses == {"fuzzy.patch": "fuzz", "same.patch": "clean", "new.patch": "clean"}


def offline(tmp_path):
    channel = Repository(tmp_path / "channel").write({"noarch/repodata.json": json.dumps({"packages": {}})})
    return f"file://{channel.root}", os.environ | {"HOME": str(tmp_path)}


def test_conda_build_takes_the_bump(tmp_path, server):
    program, (channel, environment) = require_program("conda-build"), offline(tmp_path)
    package = Package(tmp_path / "feedstock", conda, server.url)
    package.refresh("--to", "1.10")
    command = [program, "recipe", "--source", "--croot", tmp_path / "work", "--override-channels", "-c", channel]
    subprocess.run(command, cwd=package.root, env=environment, check=True)
    built = [next((tmp_path / "work").rglob(path.split("/")[-1])).read_text() for path in TARGETS.values()]
    assert [text.count("_8 = ours") for text in built] == [1, 1, 1]


def test_rattler_build_takes_the_bump(tmp_path, server):
    program, (channel, environment) = require_program("rattler-build"), offline(tmp_path)
    listed = "  patches:\n    - fuzzy.patch\n    - if: unix\n      then: taken.patch\n    - same.patch\n"
    repository = feedstock(tmp_path, listed, RECIPE, site=server.url)
    script = " && ".join(f"grep -q ours {path}" for path in TARGETS.values())
    ran = repository.edit(RECIPE, "  number", f"  script: {script}\n  number").run("refresh", "--to", "1.10")
    assert ran.status == 0, said(ran)
    command = [program, "build", "--recipe", RECIPE, "--channel", channel, "--output-dir", tmp_path / "out"]
    subprocess.run(command, cwd=repository.root, env=environment, check=True)
    assert list((tmp_path / "out").glob("*/demo-1.10-*_0.conda"))


def test_a_patch_for_every_platform_is_resolved_once(tmp_path, server):
    theirs = OLD["fuzzy.c"].replace("default_8\n", "theirs(1, 2)\n")
    server.pages["/demo-1.10.tar.gz"] = archive("1.10", OLD | {"fuzzy.c": theirs})
    package = Package(tmp_path / "feedstock", conda, server.url)
    package.edit("recipe/meta.yaml", "patches/same.patch", "patches/same.patch  # [win]")
    assert package.run("refresh", "--to", "1.10").status == package.run("resolve").status == 1
    package.write({".patchbot/resolve/work/fuzzy.c": theirs.replace("theirs", "ours")})
    assert package.run("resolve", "--continue").status == 0
    assert "+fuzzy_8 = ours(1, 2)" in package.read("recipe/patches/fuzzy.patch")
    assert not list((package / ".patchbot").glob("pending/**/*.json"))
