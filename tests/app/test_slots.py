from concurrent.futures import ThreadPoolExecutor

import pytest

from patchbot.app.jobs import Repository
from patchbot.app.lease import Lease
from patchbot.app.slots import free_slot, share_of, take_slot

LARGE = [Repository(number, 10, f"large/{number}") for number in range(1, 9)]
SMALL = Repository(9, 20, "small/ports")


@pytest.fixture
def take(store):
    """Takes one of a living worker's four slots."""
    Lease(store, "living", 3600).renew()
    with store.transaction() as records:
        records.add([*LARGE, SMALL])

    def take(repository, worker="living"):
        with store.transaction() as records:
            return take_slot(records, repository, worker, 4)

    return take


def test_the_shares():
    assert [share_of(slots) for slots in (1, 2, 4, 8)] == [1, 1, 3, 6]


def test_jobs_that_start_at_one_moment_get_no_more_than_the_share(take):
    with ThreadPoolExecutor(len(LARGE)) as pool:
        assert sum(pool.map(take, LARGE)) == 3
    assert take(SMALL)


def test_the_only_installation_may_fill_every_slot(store, take):
    with store.transaction() as records:
        records.remove(SMALL)

    assert all(map(take, LARGE[:4]))


def test_a_slot_is_free_again_after_its_job_or_its_worker(store, take):
    assert [take(LARGE[0], "dead"), *map(take, LARGE[1:5])] == [True, True, True, True, False]
    assert take(LARGE[1])  # Once more, as after a crash.

    for worker, is_free in [("dead", False), ("living", True)]:
        with store.transaction() as records:
            free_slot(records, LARGE[1].id, worker)
        assert take(LARGE[4]) == is_free
