import gc
import os
import resource
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from patchbot.errors import UnavailableError
from patchbot.upstream import Access, default_cache, list_cache, prune_cache
from tests.upstream.sources import contents, release, tar

READ = """
import sys
from pathlib import Path
from patchbot.errors import UnavailableError
from patchbot.settings import UpstreamSettings
from patchbot.upstream import *
source = open_upstream(UpstreamSettings(**{sys.argv[1]: sys.argv[2]}), folder_tree(Path()), Access(default_cache()))
try:
    assert source.trees(["1.0"])["1.0"].read(["main.c"])["main.c"].content == b"one\\n"
except UnavailableError:
    sys.exit(3)
"""


@pytest.fixture(params=["git", "archive"])
def source(request, remote, server):
    server.pages["/1.0.tar"] = tar({"top/main.c": b"one\n"}, "")
    return {"git": remote.url} if request.param == "git" else {"archive": f"{server.url}/{{version}}.tar"}


def command(source):
    return [sys.executable, "-B", "-c", READ, *next(iter(source.items()))]


def reads_right(source):
    return contents(release(**source), "main.c") == {"main.c": b"one\n"}


def test_runs_at_once_while_the_cache_is_pruned(source):
    runs = [subprocess.Popen(command(source)) for _ in range(3)]
    while any(run.poll() is None for run in runs):
        prune_cache(default_cache(), max_age=0)
        time.sleep(0.005)
    assert [run.returncode for run in runs] == [0, 0, 0]


@pytest.mark.parametrize("room", [0, 100, 1000])
def test_a_full_disk(source, room):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    assert subprocess.run(command(source), preexec_fn=limit).returncode == 3
    assert reads_right(source)


def test_what_a_kill_leaves_behind(remote):
    release("2.0", git=remote.url)
    (entry,) = list_cache(default_cache())
    repository = entry.path / "repository"
    for name in ("shallow.lock", "objects/pack/tmp_pack_1", f"refs/arrived/{remote.git('rev-parse', 'v1.0')}.lock"):
        (repository / name).touch()
    assert reads_right({"git": remote.url})
    assert not list(repository.rglob("tmp_*"))


def test_any_one_file_lost_or_emptied_costs_at_most_one_run(source):
    """As a power cut may leave the cache."""
    assert reads_right(source)
    count = sum(path.is_file() for path in default_cache().rglob("*"))
    for index in range(count):
        for damage in (os.unlink, lambda path: os.truncate(path, 0)):
            gc.collect()
            prune_cache(default_cache(), max_age=0)
            assert reads_right(source)
            victim = sorted(path for path in default_cache().rglob("*") if path.is_file())[index]
            victim.chmod(0o600)
            damage(victim)
            with suppress(UnavailableError):
                assert reads_right(source)
            gc.collect()
            assert reads_right(source), victim


def test_a_cache_that_cannot_be_made(source, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UnavailableError, match="cannot use the cache"):
        release(access=Access(tmp_path / "file"), **source)


def test_pruning_spares_what_is_in_use(source):
    tree = release(**source)
    assert prune_cache(default_cache(), max_age=0) == []
    assert tree.read(["main.c"])
    del tree
    assert len(prune_cache(default_cache(), max_age=0)) == 1
    assert list_cache(default_cache()) == []


def test_pruning_takes_what_was_long_unused(server):
    cache = default_cache()
    for age, version in enumerate(["3", "2", "1"]):
        server.pages[f"/{version}"] = tar({"a": b""}, "")
        release(version, archive=f"{server.url}/{{version}}")
        (entry,) = [entry for entry in list_cache(cache) if entry.source == f"{server.url}/{version}"]
        os.utime(entry.path / "in-use", (0, time.time() - age * 1000))
    assert [entry.source[-1] for entry in prune_cache(cache, max_age=1500)] == ["1"]
    assert [entry.source[-1] for entry in list_cache(cache)] == ["3", "2"]
