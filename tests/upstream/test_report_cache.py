import difflib
import os
import pickle
from pathlib import Path

import pytest
from msgspec.structs import replace

from patchbot.engine import Drops, carry
from patchbot.rebase import report_cache
from patchbot.report import Status
from patchbot.series import Patch, Series
from patchbot.settings import UpstreamSettings
from patchbot.upstream import Access, default_cache
from tests.upstream.sources import Repository, tar, upstream, write

OLD = b"int main(void)\n{\n\tprepare();\n\twork(1);\n\tfinish();\n}\n"
OURS, THEIRS = OLD.replace(b"work(1)", b"work(2)"), OLD.replace(b"work(1)", b"work(3)")


def patch(patched):
    lines = difflib.diff_bytes(
        difflib.unified_diff, OLD.splitlines(True), patched.splitlines(True), b"a/main.c", b"b/main.c"
    )
    return Patch("fix.patch", "patches/fix.patch", b"".join(lines))


class Runs:
    """Each call is a run of its own, whose report must be the one that the engine gives."""

    def __init__(self, downstream=Path(os.devnull), **settings):
        self.settings = settings | {"downstream": downstream}
        self.series = Series("app", "1.0", UpstreamSettings(**settings), (patch(OURS),))

    def is_carried(self, to="2.0", drops=Drops()):
        calls = []

        def counted(*arguments):
            calls.append(arguments)
            return carry(*arguments)

        releases, access = upstream(**self.settings), Access(default_cache())
        self.report = report_cache.cached(counted, self.series, to, releases, drops, access=access)
        assert self.report == carry(self.series, to, upstream(**self.settings), drops)
        return bool(calls)


@pytest.fixture
def archives(tmp_path):
    write(tmp_path, {"1.0": tar({"main.c": OLD}), "2.0": tar({"main.c": THEIRS})})
    return Runs(archive=f"{tmp_path.as_uri()}/{{version}}")


@pytest.fixture
def project(tmp_path):
    project = Repository(tmp_path / "project")
    project.commit({"main.c": OLD}, "v1.0")
    project.commit({"main.c": THEIRS}, message="Work more")
    project.commit({"README": b"Hello\n"}, "v2.0")
    return project


def kept_file():
    (file,) = (path for path in default_cache().glob("*/report-*/*") if len(path.name) == 64)
    return file


def test_a_series_is_carried_once_for_the_pin_and_once_for_the_new_release(archives):
    assert [archives.is_carried(to) for to in ("1.0", "2.0", "1.0", "2.0")] == [True, True, False, False]
    assert archives.report.patches[0].status is Status.CONFLICT


def test_it_is_carried_again_when_anything_changes(archives, tmp_path, monkeypatch):
    assert archives.is_carried()
    archives.series = replace(archives.series, patches=(patch(OLD.replace(b"finish", b"stop")),))
    assert archives.is_carried()
    archives.series = replace(archives.series, excluded=("doc",))
    assert archives.is_carried()
    write(tmp_path, {"2.0": tar({"main.c": OLD})})
    assert archives.is_carried()
    monkeypatch.setattr(report_cache, "installation", lambda: b"another")
    assert archives.is_carried()
    assert not archives.is_carried()
    assert archives.is_carried(drops=Drops(frozenset(["fix.patch"])))


def test_an_edit_to_patchbot_or_another_version_of_a_library_counts(tmp_path, monkeypatch):
    monkeypatch.setattr("patchbot.__file__", str(tmp_path / "patchbot/__init__.py"))
    monkeypatch.syspath_prepend(tmp_path)
    digests = set()
    for files in ({"patchbot/engine/a.py": b"1"}, {"patchbot/engine/a.py": b"2"}, {"lib-2.dist-info/METADATA": b""}):
        write(tmp_path, files)
        digests.add(report_cache.installation.__wrapped__())
    assert len(digests) == 3


def test_a_moved_tag_counts(project):
    runs = Runs(git=project.url)
    assert [runs.is_carried(), runs.is_carried()] == [True, False]
    project.commit({"main.c": OURS}, "v2.0")
    assert runs.is_carried()
    assert runs.report.patches[0].status is Status.UPSTREAMED


def test_a_release_with_a_submodule_is_always_read(project):
    project.commit({}, "v2.0", submodules={"lib": (project.url, project.git("rev-parse", "HEAD"))})
    runs = Runs(git=project.url)
    assert [runs.is_carried(), runs.is_carried()] == [True, True]


def test_the_history_beside_the_archives_counts(archives, project):
    runs = Runs(**archives.settings, git=project.url)
    assert [runs.is_carried(), runs.is_carried()] == [True, False]
    assert runs.report.patches[0].hunks[0].conflict.commits[0].subject == "Work more"
    project.commit({"main.c": OURS})
    project.commit({"main.c": THEIRS}, "v2.0")
    assert runs.is_carried()
    project.git("tag", "-d", "v2.0")
    assert runs.is_carried()


def test_releases_in_folders_are_always_read(tmp_path):
    write(tmp_path, {"1.0/main.c": OLD, "2.0/main.c": THEIRS})
    runs = Runs(directory="{version}", downstream=tmp_path)
    assert [runs.is_carried(), runs.is_carried()] == [True, True]


@pytest.mark.parametrize("damage", [lambda kept: kept[:-9], lambda kept: kept.replace(b"work(3)", b"work(4)")])
def test_a_damaged_report_is_made_again(archives, damage):
    archives.is_carried()
    kept_file().write_bytes(damage(kept_file().read_bytes()))
    assert [archives.is_carried(), archives.is_carried()] == [True, False]


def test_only_values_are_loaded(tmp_path):
    key, content = bytes(32), pickle.dumps(os.getcwd)
    write(tmp_path, {"kept": report_cache._seal(key, content) + content})
    assert report_cache._load(tmp_path / "kept", key) is None


def test_the_address_is_not_kept(archives):
    archives.is_carried()
    assert archives.settings["archive"].encode() not in kept_file().read_bytes()
