"""One queued job, from its start to its retry."""

import logging
import random

import msgspec

from patchbot.app.cache import Cache
from patchbot.app.identity import Identity, RemovedError
from patchbot.app.jobs import Order, QueuedJob, Repository, Result, Run, Task
from patchbot.app.metrics import Metrics
from patchbot.app.sandbox import Sandbox
from patchbot.app.settings import AppSettings
from patchbot.app.slots import free_slot, take_slot
from patchbot.app.store import Store
from patchbot.errors import UnavailableError
from patchbot.render.wording import one_line

ATTEMPTS = 6
BACKOFF = 3
DEFERRAL_SECONDS = 2

logger = logging.getLogger(__name__)


class Runner(msgspec.Struct, frozen=True):
    settings: AppSettings
    store: Store
    identity: Identity
    cache: Cache
    sandbox: Sandbox
    metrics: Metrics

    def run(self, queued: str) -> str:
        """Safe to repeat from the top, which is what happens after a crash."""
        job = msgspec.json.decode(queued, type=QueuedJob)
        worker = self.sandbox.lease.worker
        try:
            with self.store.transaction() as records:
                repository = records.repository(job.repository)
                if repository and not take_slot(records, repository, worker, self.settings.jobs):
                    records.stop_waiting(queued)
                    records.enqueue(job, delay=DEFERRAL_SECONDS)
                    return "deferred"
                if isinstance(job.task, Run):
                    # The run may find new paths to watch, and a push to those must not be ignored meanwhile.
                    records.set_watch(job.repository, None)
                    records.claim_sweep(job.repository, self.settings.sweep_seconds)  # A due one would repeat it.
                records.stop_waiting(queued)
            return self.work(job, repository) if repository else "removed"
        finally:
            with self.store.transaction() as records:
                free_slot(records, job.repository, worker)

    def work(self, job: QueuedJob, repository: Repository) -> str:
        with self.metrics.job_seconds.time():
            result = self.attempt(job.task, repository)
        if result.outcome == "over_limit":
            told = self.attempt(job.task, repository, excess=result.detail)
            if told.outcome != "done":
                logger.warning("could not tell %s of the limit: %s", repository.name, told.detail)
        self.conclude(job, repository, result)
        self.metrics.jobs.labels(type(job.task).__name__.lower(), result.outcome).inc()
        level = logging.INFO if result.outcome == "done" else logging.WARNING
        logger.log(
            level,
            "%s %s, attempt %d, %s: %s",
            repository.name,
            job.task,
            job.attempt + 1,
            result.outcome,
            one_line(result.detail),
        )
        return result.outcome

    def attempt(self, task: Task, repository: Repository, excess: str | None = None) -> Result:
        allowed = tuple(self.settings.allowed_hosts.replace(",", " ").split())
        try:
            login = self.identity.login
            with self.cache.lent_to(repository) as (cache, scratch):
                order = Order(
                    task,
                    repository,
                    self.settings.github,
                    login,
                    allowed,
                    str(cache),
                    str(scratch),
                    self.settings.job_seconds,
                    excess,
                )
                return self.sandbox.run(order, lambda: self.identity.token_for(repository))
        except RemovedError as error:
            return Result("removed", str(error))
        except (UnavailableError, OSError) as error:
            return Result("failed", str(error))
        except Exception as error:  # Such as a proxy's page in place of GitHub's reply. DBOS would drop the job.
            return Result("failed", repr(error))

    def conclude(self, job: QueuedJob, repository: Repository, result: Result) -> None:
        """A retry is a new job, so that it holds neither a slot nor the repository while it waits."""
        with self.store.transaction() as records:
            if result.watch and isinstance(job.task, Run):
                records.set_watch(repository.id, result.watch)
            if result.outcome == "removed":
                records.remove(repository)
            elif result.outcome == "interrupted":
                records.enqueue(job, delay=1)
            elif result.outcome == "failed" and job.attempt + 1 < ATTEMPTS:
                delay = round(self.settings.retry_seconds * BACKOFF**job.attempt * random.uniform(1, 1.25))
                records.enqueue(QueuedJob(job.repository, job.task, job.attempt + 1), delay)
