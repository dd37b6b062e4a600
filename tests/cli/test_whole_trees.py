"""`init` on repositories of recipes, and settings that follow a recipe's bump."""

import shutil

import yaml

from patchbot.project.config import load_settings
from patchbot.rebase import track
from patchbot.upstream import folder_tree
from tests.cli.packaging import MOVES, RELEASES

SPEC = """Name: a
Version: 1.9
Release: 1
Source0: https://example.org/a-%{version}.tgz
Patch0: a.patch
%prep
%autosetup -p1
"""
MAKEFILE = 'DISTNAME=\tb-1.9\nMASTER_SITES=\thttps://example.org/\n.include "../../mk/bsd.pkg.mk"\n'
CHANGELOG = """c (1.9-1) unstable; urgency=low

  * First.

 -- Packager <packager@example.org>  Thu, 01 Jan 2026 00:00:00 +0000
"""


def easyconfig(name, version="1.9", patches=("fix.patch",)):
    return (
        f"name = '{name}'\nversion = '{version}'\ntoolchain = SYSTEM\nsource_urls = ['https://example.org']\n"
        f"sources = [SOURCE_TAR_GZ]\npatches = {list(patches)}\n"
    )


def proposed(repository):
    assert repository.run("init").status == 0
    return {one["name"]: one["path"] for one in yaml.safe_load(repository.read("patchbot.yaml"))["series"]}


def test_init_finds_every_system_once(empty):
    empty.write({"SPECS/a.spec": SPEC, "SOURCES/a.patch": MOVES})
    empty.write({"wip/b/Makefile": MAKEFILE, "wip/b/distinfo": "", "wip/b/patches/patch-f.txt": MOVES})
    empty.write({"c/debian/changelog": CHANGELOG, "c/debian/patches/series": "c\n", "c/debian/patches/c": MOVES})
    empty.write({"d/d-1.9.eb": easyconfig("d"), "d/fix.patch": MOVES})
    empty.write({"unpatched/e-2.eb": easyconfig("e", "2", []), "unpatched/old.patch": MOVES})
    empty.write({"vendor/f/patches/f.patch": MOVES, ".venv/lib/g.patch": MOVES})
    expected = {"a": "SPECS/a.spec", "b": "wip/b", "c": "c/debian", "d": "d/d-1.9.eb", "f": "vendor/f/patches"}
    assert proposed(empty) == expected


def test_one_glob_covers_a_tree(empty):
    names = [f"tool{letter}" for letter in "abcdefghijkl"]
    for name in names:
        empty.write({f"configs/{name}/{name}-1.9.eb": easyconfig(name), f"configs/{name}/fix.patch": MOVES})
    empty.write({"configs/toola/toola-1.8.eb": easyconfig("toola", "1.8"), "configs/retired/left.patch": MOVES})
    assert proposed(empty) == {"configs": "configs/*"}
    tree = folder_tree(empty.root)
    assert [one.name for one in track(tree, load_settings(tree))] == [f"configs/{name}" for name in names]
    assert [one.name for one in track(tree, load_settings(tree), ["configs/toolb"])] == ["configs/toolb"]


def test_path_and_keep_follow_a_new_easyconfig(empty, tmp_path):
    for version in ("1.9", "1.10"):
        shutil.make_archive(tmp_path / f"d-{version}", "gztar", empty.write(RELEASES) / "up", version)
    recipe = easyconfig("d", patches=["d-1.9_fix.patch"]).replace("https://example.org", tmp_path.as_uri())
    text = "series:\n  - name: d\n    path: d-1.9.eb  # Moves\n    patches:\n      d-1.9_fix.patch: {keep: true}\n"
    text += "    renumber: true\n"
    empty.write({"d-1.9.eb": recipe, "d-1.9_fix.patch": MOVES, "patchbot.yaml": text})
    assert empty.run("refresh", "--to", "1.10").status == 0
    assert empty.read("patchbot.yaml") == text.replace("1.9", "1.10")
    assert empty.run("check", "--pinned", "--json").statuses == {"d-1.10_fix.patch": "clean"}


def test_the_range_that_a_recipe_follows_is_the_default(empty):
    files = {
        "debian/changelog": "a (2.2.1-1) unstable; urgency=low\n\n  * New.\n\n"
        " -- Packager <packager@example.org>  Wed, 01 Jan 2020 00:00:00 +0000\n",
        "debian/watch": "version=4\nhttps://example.org/ a-(2\\.2\\.\\d+)\\.tar\\.gz\n",
        "debian/patches/series": "a.patch\n",
        "debian/patches/a.patch": MOVES,
    }
    for more, expected in [("", "2.2.x"), (", releases: {range: '<3'}", "<3")]:
        tree = folder_tree(empty.write(files | {"patchbot.yaml": f"series: [{{name: a, path: debian{more}}}]"}).root)
        (tracked,) = track(tree, load_settings(tree))
        assert tracked.entry.releases.range == expected
