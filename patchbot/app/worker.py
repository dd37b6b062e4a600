"""Takes jobs from DBOS's queue, takes over from dead workers, and keeps the sweep going."""

import logging
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer
from filelock import FileLock, Timeout
from sqlalchemy.exc import SQLAlchemyError

from patchbot.app import chores
from patchbot.app.database import is_outage
from patchbot.app.jobs import QueuedJob, Run
from patchbot.app.lease import living_workers
from patchbot.app.runner import Runner
from patchbot.app.store import APPLICATION, APPLICATION_VERSION, CHORES, JOBS, Store
from patchbot.errors import UsageError

SWEEP_BACKLOG = 50
"""The sweep tops the queue up to this many repositories, so that a delivery never waits behind thousands."""
PRUNE_SECONDS = 10

logger = logging.getLogger(__name__)


@contextmanager
def worker_name(store: Store) -> Iterator[str]:
    """SQLite has one worker. Its name is fixed, so a restart resumes its jobs without waiting for the lease."""
    if store.engine.dialect.name != "sqlite":
        yield str(uuid.uuid4())
        return
    try:
        lock = FileLock(f"{store.engine.url.database}.worker").acquire(timeout=3)
    except Timeout as error:
        raise UsageError("another process runs this SQLite database's jobs; several workers need PostgreSQL") from error
    with lock:
        yield "only"


@contextmanager
def working(runner: Runner) -> Iterator[None]:
    """Leaving it ends the running jobs and queues them again."""
    lease, store, interval = runner.sandbox.lease, runner.store, runner.settings.sweep_seconds
    lease.renew()
    with ExitStack() as stack:
        stack.callback(lease.erase)
        stack.enter_context(repeating(lease.renew, lease.seconds / 10))
        launch(runner)
        stack.callback(DBOS.destroy, destroy_registry=True, workflow_completion_timeout_sec=15)
        stack.callback(lease.give_up)
        stack.enter_context(repeating(lambda: take_over(store), lease.seconds / 10))
        stack.enter_context(repeating(lambda: sweep(store, interval), 1))
        stack.enter_context(repeating(lambda: chores.schedule(store, interval), min(60, interval / 4)))
        stack.enter_context(repeating(lambda: prune(runner), PRUNE_SECONDS))
        yield


def launch(runner: Runner) -> None:
    # A job waits out a database outage of up to a week. Other failures are the runner's to retry.
    @DBOS.step(retries_allowed=True, max_attempts=10_000, max_interval_seconds=60, should_retry=is_outage)
    def run_job(queued: str) -> str:
        return runner.run(queued)

    @DBOS.workflow(name=JOBS)
    def job(queued: str) -> str:
        return run_job(queued)

    @DBOS.step()
    def do_chore(name: str) -> bool:
        return chores.do(name, runner.store, runner.identity, runner.settings.retry_seconds)

    @DBOS.workflow(name=CHORES)
    def chore(name: str) -> bool:
        return do_chore(name)

    DBOS(
        config=DBOSConfig(
            name=APPLICATION,
            application_version=APPLICATION_VERSION,
            executor_id=runner.sandbox.lease.worker,
            system_database_url=runner.store.engine.url.render_as_string(hide_password=False),
            sys_db_pool_size=5,
            serializer=DBOSPortableJSONSerializer(),
            log_level="WARNING",
        )
    )
    DBOS.launch()
    DBOS.register_queue(
        JOBS, partition_concurrency=1, worker_concurrency=runner.settings.jobs, polling_interval_sec=0.5
    )
    DBOS.register_queue(CHORES, partition_concurrency=1)


def take_over(store: Store) -> None:
    # In this order, a worker that starts in between is not taken for dead.
    busy = store.busy_workers()
    with store.transaction() as records:
        dead = busy - living_workers(records)
    if dead and (recovered := DBOS.recover_workflows(sorted(dead))):
        logger.warning("queued again %d jobs of the dead workers %s", len(recovered), ", ".join(dead))


def sweep(store: Store, interval: int) -> None:
    with store.transaction() as records:
        due = records.due_for_sweep(SWEEP_BACKLOG)
    for repository in due:
        with store.transaction() as records:
            if records.claim_sweep(repository, interval):
                records.enqueue(QueuedJob(repository, Run()))


def prune(runner: Runner) -> None:
    with runner.store.transaction() as records:
        installed = records.repositories()
    runner.cache.prune(installed)


@contextmanager
def repeating(action: Callable[[], None], seconds: float) -> Iterator[None]:
    def repeat() -> None:
        while not stop.is_set():
            try:
                action()
            except (SQLAlchemyError, OSError) as error:
                logger.error("%s", error)
            except Exception:
                logger.exception("a periodic task failed")
            stop.wait(seconds)

    stop = threading.Event()
    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
