"""One platform's patches, which the build applies on top of those for all."""

import pytest
import yaml

from tests.cli.packaging import MOVES, NEW, OLD, RELEASES, TAKEN, diff, entry, gnu_patch, settings
from tests.cli.test_init import Host

OURS = OLD.replace("default_8\n", "ours\n")
ON_TOP = diff(OURS, OURS.replace("default_10\n", "for_linux\n"))
PATCHES = {"patches/all.patch": MOVES, "patches/taken.patch": TAKEN, "patches/linux/all.patch": ON_TOP}


@pytest.fixture(params=['{file: VERSION, pattern: "{version}"}', '"1.9"'])
def layered(request, empty):
    version = request.param
    entries = entry(version=version), entry("linux", version=version, more="    subfolders: [linux]\n")
    return empty.write(RELEASES | PATCHES | settings(*entries) | ({"VERSION": "1.9\n"} if "file" in version else {}))


def built(repository):
    for name in "all.patch", "linux/all.patch":
        assert "Hunk" not in gnu_patch(repository / "up/1.10", repository / "patches" / name)
    return repository.read("up/1.10/f.txt")


def test_they_are_carried_on_top(layered):
    ran = layered.run("refresh")
    assert ran.status == 0 and "Ignored" not in ran.out
    assert not (layered / "patches/taken.patch").exists()
    assert built(layered) == NEW.replace("default_8\n", "ours\n").replace("default_10\n", "for_linux\n")


@pytest.mark.parametrize("series", ["demo", "linux"])
def test_resolving_a_shared_patch_settles_it_in_every_series(layered, series):
    new = NEW.replace("default_8\n", "theirs(1, 2)\n")
    assert layered.write({"up/1.10/f.txt": new}).run("refresh").status == 1
    assert layered.run("resolve", series).status == 1
    resolved = new.replace("theirs(1, 2)", "ours(1, 2)")
    ran = layered.write({".patchbot/resolve/work/f.txt": resolved}).run("resolve", "--continue")
    assert ran.status == 0, ran
    assert layered.run("check", "--pinned").status == 0
    assert built(layered) == resolved.replace("default_10\n", "for_linux\n")


def test_a_series_file_gives_the_whole_order(layered):
    ran = layered.write({"patches/series": "all.patch\n"}).run("check")
    assert ran.status == 2 and "`subfolders` needs" in ran.err


def test_init_tells_patches_on_top_from_an_alternative(empty, tmp_path):
    host = Host(tmp_path / "host")
    host.archive("zed-2.0")
    build = f"VERSION = 2.0\nURL = {host.url}/zed-$(VERSION).tar.gz\n"
    other = diff(OLD, OLD.replace("default_8\n", "another\n"))
    empty.write(PATCHES | {"Makefile": build, "patches/lts/all.patch": other}).run("init")
    entries = yaml.safe_load(empty.read("patchbot.yaml"))["series"]
    found = [(one["path"], one.get("subfolders")) for one in entries]
    assert found == [("patches", None), ("patches", ["linux"]), ("patches/lts", None)]
