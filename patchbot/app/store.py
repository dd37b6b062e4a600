"""The App's records. A delivery and the jobs that it causes are written in one transaction."""

import time
import uuid
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec
import sqlalchemy as sa
from dbos import DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions

from patchbot.app.jobs import QueuedJob, Repository, Run, Watch

APPLICATION = "patchbot"
# DBOS runs a workflow only under the version that queued it, by default a hash of the code. Ours are a
# single step that is safe to repeat, so one fixed version lets every release finish any other's jobs.
APPLICATION_VERSION = "1"
JOBS, CHORES = "jobs", "chores"
"""Each names a queue and the workflow that it runs."""
RUNNING = "PENDING"  # As DBOS calls it.


def options_for(queue: str, partition: str, delay: int) -> EnqueueOptions:
    """A partition runs one workflow at a time."""
    options = EnqueueOptions(
        queue_name=queue, workflow_name=queue, queue_partition_key=partition, app_version=APPLICATION_VERSION
    )
    if delay:
        options["delay_seconds"] = delay
    return options


class Store:
    def __init__(self, engine: sa.Engine) -> None:
        self.engine = engine
        self.client = DBOSClient(
            system_database_engine=engine,
            application_name=APPLICATION,
            serializer=DBOSPortableJSONSerializer(),
            retry_connection_errors=False,
        )

    @contextmanager
    def transaction(self) -> Iterator["Records"]:
        with self.engine.begin() as connection:
            yield Records(connection, self.client)

    def busy_workers(self) -> set[str]:
        running = self.client.list_workflows(status=RUNNING, load_input=False, load_output=False)
        return {workflow.executor_id for workflow in running if workflow.executor_id}

    def job_counts(self) -> tuple[int, int]:
        """How many wait and how many run. Only DBOS knows of those that it took back from a dead worker."""
        jobs = self.client.list_workflows(
            status=["DELAYED", "ENQUEUED", RUNNING], queue_name=JOBS, load_input=False, load_output=False
        )
        running = sum(job.status == RUNNING for job in jobs)
        return len(jobs) - running, running


class Records:
    """One transaction. Change a repository's row before its jobs, so that locks are taken in one order."""

    def __init__(self, connection: sa.Connection, client: DBOSClient) -> None:
        self.connection = connection
        self.client = client

    def sql(self, statement: str, **values: object) -> "sa.CursorResult[*tuple[Any, ...]]":
        return self.connection.execute(sa.text(statement), {"now": int(time.time()), **values})

    def accept(self, delivery: str) -> bool:
        """False for a delivery that came before."""
        statement = "INSERT INTO patchbot_deliveries (id, received_at) VALUES (:id, :now) ON CONFLICT DO NOTHING"
        return self.sql(statement, id=delivery).rowcount == 1

    def has_accepted(self, delivery: str) -> bool:
        return self.sql("SELECT 1 FROM patchbot_deliveries WHERE id = :id", id=delivery).first() is not None

    def add(self, repositories: Iterable[Repository]) -> None:
        """Those not known yet are due for a sweep."""
        statement = """
            INSERT INTO patchbot_repositories (id, installation, name, sweep_at)
            VALUES (:id, :installation, :name, :now)
            ON CONFLICT (id) DO UPDATE SET installation = excluded.installation, name = excluded.name"""
        if rows := [{**msgspec.structs.asdict(each), "now": int(time.time())} for each in repositories]:
            self.connection.execute(sa.text(statement), rows)

    def remove(self, repository: Repository) -> None:
        """Spares a repository that has moved to another installation since."""
        statement = "DELETE FROM patchbot_repositories WHERE id = :id AND installation = :installation"
        self.sql(statement, id=repository.id, installation=repository.installation)

    def remove_installation(self, installation: int) -> None:
        self.sql("DELETE FROM patchbot_repositories WHERE installation = :installation", installation=installation)

    def repository(self, id: int) -> Repository | None:
        row = self.sql("SELECT id, installation, name FROM patchbot_repositories WHERE id = :id", id=id).first()
        return Repository(*row) if row else None

    def has_other_installations(self, installation: int) -> bool:
        statement = "SELECT 1 FROM patchbot_repositories WHERE installation <> :installation LIMIT 1"
        return self.sql(statement, installation=installation).first() is not None

    def repositories(self) -> list[Repository]:
        return [Repository(*row) for row in self.sql("SELECT id, installation, name FROM patchbot_repositories")]

    def watch(self, repository: int) -> Watch | None:
        """None where anything may matter: before the first run, while one waits or runs, and after one broke off."""
        statement = """
            SELECT watch FROM patchbot_repositories
            WHERE id = :id AND NOT EXISTS (SELECT 1 FROM patchbot_waiting WHERE job = :run)"""
        stored = self.sql(statement, id=repository, run=as_json(QueuedJob(repository, Run()))).scalar()
        return msgspec.json.decode(stored, type=Watch) if stored else None

    def set_watch(self, repository: int, watch: Watch | None) -> None:
        statement = "UPDATE patchbot_repositories SET watch = :watch WHERE id = :id"
        if self.sql(statement, id=repository, watch=watch and as_json(watch)).rowcount and watch:
            self.sql("DELETE FROM patchbot_upstreams WHERE repository = :id", id=repository)
            for name in set(watch.upstreams):
                statement = "INSERT INTO patchbot_upstreams (repository, name) VALUES (:id, :name)"
                self.sql(statement, id=repository, name=name)

    def sweep_followers(self, upstream: Repository, private: bool) -> None:
        """Brings their sweep forward. Outside its installation, nobody learns when a private upstream releases."""
        self.sql(
            """UPDATE patchbot_repositories SET sweep_at = 0
            WHERE id IN (SELECT repository FROM patchbot_upstreams WHERE name = :name)
            AND (installation = :installation OR NOT :private)""",
            name=upstream.name.lower(),
            installation=upstream.installation,
            private=private,
        )

    def due_for_sweep(self, backlog: int) -> Sequence[int]:
        """As many repositories as can be queued without more than `backlog` of them waiting."""
        waiting = self.sql("SELECT count(DISTINCT repository) FROM patchbot_waiting WHERE attempt = 0").scalar_one()
        statement = "SELECT id FROM patchbot_repositories WHERE sweep_at <= :now ORDER BY sweep_at LIMIT :room"
        return self.sql(statement, room=max(0, backlog - waiting)).scalars().all()

    def claim_sweep(self, repository: int, interval: int) -> bool:
        """False where another worker was first."""
        statement = "UPDATE patchbot_repositories SET sweep_at = :next WHERE id = :id AND sweep_at <= :now"
        return self.sql(statement, id=repository, next=next_sweep(repository, interval, time.time())).rowcount == 1

    def enqueue(self, job: QueuedJob, delay: int = 0) -> None:
        """Does nothing while an equal job waits.

        DBOS's own deduplication lasts until a job ends, which would lose a push that arrives in mid-job.
        """
        statement = """
            INSERT INTO patchbot_waiting (job, repository, attempt, due_at)
            VALUES (:job, :id, :attempt, :due) ON CONFLICT DO NOTHING"""
        due = int(time.time()) + delay
        if self.sql(statement, job=as_json(job), id=job.repository, attempt=job.attempt, due=due).rowcount:
            options = options_for(JOBS, str(job.repository), delay)
            self.client.enqueue_in_transaction(self.connection, options, as_json(job))

    def enqueue_chore(self, chore: str, once: str | None = None, delay: int = 0) -> None:
        """Of the calls that share a value of `once`, only the first counts."""
        options = options_for(CHORES, chore, delay)
        options["workflow_id"] = f"{chore}-{once or uuid.uuid4()}"
        self.client.enqueue_in_transaction(self.connection, options, chore)

    def stop_waiting(self, queued: str) -> None:
        self.sql("DELETE FROM patchbot_waiting WHERE job = :job", job=queued)

    def sweep_counts(self) -> tuple[int, int]:
        """How many repositories there are, and how many are due for a sweep."""
        total, due = self.sql(
            "SELECT count(*), count(*) FILTER (WHERE sweep_at <= :now) FROM patchbot_repositories"
        ).one()
        return total, due

    def queue_delay(self) -> int:
        """The seconds for which the oldest waiting job has been due."""
        return int(self.sql("SELECT :now - min(due_at) FROM patchbot_waiting WHERE due_at < :now").scalar() or 0)

    def forget(self, deliveries_before: float, waiting_before: float) -> None:
        self.sql("DELETE FROM patchbot_deliveries WHERE received_at < :limit", limit=int(deliveries_before))
        self.sql("DELETE FROM patchbot_waiting WHERE due_at < :limit", limit=int(waiting_before))


def as_json(value: QueuedJob | Watch) -> str:
    return msgspec.json.encode(value).decode()


def next_sweep(repository: int, interval: int, now: float) -> int:
    """Each repository has its own moment in the interval, so sweeps spread out however installations bunch."""
    return int(now) + interval - (int(now) + zlib.crc32(str(repository).encode())) % interval
