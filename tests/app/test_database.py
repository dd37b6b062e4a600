import socket
import time
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest
import sqlalchemy as sa

from patchbot.app.database import MIGRATIONS, migrate, open_database
from patchbot.app.jobs import Ask, Check, QueuedJob, Repository, Run, Watch
from patchbot.app.slots import take_slot
from patchbot.app.store import Store
from patchbot.errors import UnavailableError, UsageError

TABLES = ("deliveries", "repositories", "upstreams", "waiting")
NEXT_VERSION = (*MIGRATIONS, [f"ALTER TABLE patchbot_{table} ADD COLUMN note TEXT" for table in TABLES])


def test_an_upgrade_keeps_the_records_and_the_older_release_then_refuses_them(store, database):
    with store.transaction() as records:
        records.add([Repository(2**40, 1, "distro/ports")])

    migrate(store.engine, NEXT_VERSION)

    with store.transaction() as records:
        assert records.sql("SELECT id, name, note FROM patchbot_repositories").all() == [(2**40, "distro/ports", None)]
    with pytest.raises(UsageError, match=f"schema version {len(NEXT_VERSION)}.*upgrade patchbot"):
        open_database(database)


def test_the_first_releases_database_opens_with_its_records(database):
    engine = open_database(database)
    with Store(engine).transaction() as records:
        records.add([Repository(7, 1, "distro/ports")])
        records.enqueue(QueuedJob(7, Run()))
        records.sql("DROP TABLE patchbot_slots")
        records.sql("DELETE FROM patchbot_schema WHERE version > 1")
    engine.dispose()

    store = Store(open_database(database))

    with store.transaction() as records:
        assert take_slot(records, records.repository(7), "worker", 1)
    assert store.job_counts() == (1, 0)
    store.engine.dispose()


def test_a_process_from_before_an_upgrade_carries_on(store):
    migrate(store.engine, NEXT_VERSION)

    with store.transaction() as records:
        assert records.accept("delivery")
        records.add([Repository(1, 1, "distro/ports")])
        records.set_watch(1, Watch(upstreams=("upstream/tool",)))
        records.enqueue(QueuedJob(1, Run()))
    assert store.job_counts() == (1, 0)


def test_a_retry_counts_as_waiting_and_delays_the_queue_only_once_it_is_due(store, monkeypatch):
    with store.transaction() as records:
        records.enqueue(QueuedJob(1, Run(), attempt=1), delay=600)
        assert records.queue_delay() == 0
        later = time.time() + 700
        monkeypatch.setattr(time, "time", lambda: later)
        assert 100 <= records.queue_delay() < 200
    assert store.job_counts() == (1, 0)


def test_a_failed_upgrade_changes_nothing(store):
    with pytest.raises(sa.exc.DBAPIError):
        migrate(store.engine, (*NEXT_VERSION, ("NONSENSE",)))

    migrate(store.engine)
    assert "note" not in [column["name"] for column in sa.inspect(store.engine).get_columns("patchbot_repositories")]


def test_processes_may_start_together_on_an_empty_database(database):
    with ThreadPoolExecutor() as pool:
        engines = list(pool.map(open_database, [database] * 3))

    with engines[0].connect() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM patchbot_schema").scalar() == len(MIGRATIONS)
    for engine in engines:
        engine.dispose()


@pytest.mark.parametrize(
    ("stored", "value"),
    [
        ('{"repository":7,"task":{"type":"run"},"attempt":2}', QueuedJob(7, Run(), 2)),
        ('{"repository":7,"task":{"type":"check","number":3},"attempt":0}', QueuedJob(7, Check(3))),
        ('{"repository":7,"task":{"type":"ask","user":"packager"},"attempt":0}', QueuedJob(7, Ask("packager"))),
        ('{"bases":["main"],"paths":["patches"],"upstreams":["a/b"]}', Watch(("main",), ("patches",), ("a/b",))),
    ],
)
def test_what_the_first_release_stored_stays_readable(stored, value):
    assert msgspec.json.decode(stored, type=type(value)) == value


@pytest.mark.parametrize("url", ["nonsense", "sqlite://", "sqlite:///:memory:", "mysql://u:hunter2@localhost/x"])
def test_an_unusable_url_is_refused_without_repeating_it(url):
    with pytest.raises(UsageError, match="PATCHBOT_DATABASE_URL must look like") as caught:
        open_database(url)
    assert "hunter2" not in str(caught.value)


def test_an_unreachable_database_is_named_without_its_password():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(UnavailableError, match="cannot open the database") as caught:
            open_database(f"postgres://user:hunter2@127.0.0.1:{closed.getsockname()[1]}/x")
    assert "hunter2" not in str(caught.value)
