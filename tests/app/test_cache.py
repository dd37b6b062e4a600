import os

from patchbot.app.cache import Cache
from patchbot.app.jobs import MEGABYTE, Repository

FIRST, SECOND, THIRD = (Repository(number, 1, f"distro/{number}") for number in (1, 2, 3))


def fill(cache, repository, megabytes=1):
    with cache.lent_to(repository) as (kept, scratch):
        (kept / "fetched").write_bytes(os.urandom(megabytes * MEGABYTE))
        (scratch / "clone").touch()
    return kept


def contents(cache, repository):
    with cache.lent_to(repository) as folders:
        return [path.name for folder in folders for path in folder.iterdir()]


def test_a_repository_sees_what_it_fetched_and_nobody_else_does(tmp_path):
    cache = Cache(tmp_path, cap_mb=100, job_mb=100)
    fill(cache, FIRST)

    assert contents(cache, FIRST) == ["fetched"]
    assert contents(cache, SECOND) == []
    assert contents(cache, Repository(FIRST.id, 2, "buyer/transferred")) == []


def test_the_least_recently_used_go_first(tmp_path):
    cache = Cache(tmp_path, cap_mb=5, job_mb=100)
    folders = [fill(cache, repository, 2) for repository in (FIRST, SECOND, THIRD)]
    os.utime(folders[1].parent / "size", (1, 1))

    cache.prune([FIRST, SECOND, THIRD])

    assert [folder.exists() for folder in folders] == [True, False, True]


def test_what_a_removed_repository_fetched_is_deleted_but_not_under_a_running_job(tmp_path):
    cache = Cache(tmp_path, cap_mb=100, job_mb=100)
    idle = fill(cache, FIRST)

    with cache.lent_to(SECOND) as (busy, _):
        cache.prune([])
        assert (idle.exists(), busy.exists()) == (False, True)


def test_a_job_never_inherits_so_much_that_it_starts_over_its_limit(tmp_path):
    cache = Cache(tmp_path, cap_mb=100, job_mb=3)
    fill(cache, FIRST, 4)

    assert contents(cache, FIRST) == []
