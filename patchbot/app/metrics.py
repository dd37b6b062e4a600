"""What /metrics shows. Counters belong to this process; gauges come from the database that all share."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy.exc import SQLAlchemyError

from patchbot.app.lease import living_workers
from patchbot.app.store import Store

JOB_BUCKETS = (1, 2, 5, 10, 30, 60, 120, 300, 900)


class Metrics:
    def __init__(self, store: Store) -> None:
        self.registry = registry = CollectorRegistry()
        self.deliveries = Counter("patchbot_deliveries", "Deliveries answered", ["event", "status"], registry=registry)
        self.answer_seconds = Histogram("patchbot_answer_seconds", "Time to answer a delivery", registry=registry)
        self.jobs = Counter("patchbot_jobs", "Jobs ended", ["task", "outcome"], registry=registry)
        self.job_seconds = Histogram("patchbot_job_seconds", "Time a job took", buckets=JOB_BUCKETS, registry=registry)
        ProcessCollector(registry=registry)
        registry.register(SharedState(store))


class SharedState(Collector):
    def __init__(self, store: Store) -> None:
        self.store = store

    def collect(self) -> Iterator[GaugeMetricFamily]:
        try:
            with self.store.transaction() as records:
                repositories, overdue = records.sweep_counts()
                delay = records.queue_delay()
                workers = len(living_workers(records))
            waiting, running = self.store.job_counts()
        except SQLAlchemyError:
            return
        yield GaugeMetricFamily("patchbot_repositories", "Repositories where the App is installed", repositories)
        yield GaugeMetricFamily("patchbot_sweeps_due", "Repositories whose sweep is not yet queued", overdue)
        yield GaugeMetricFamily("patchbot_jobs_waiting", "Jobs queued, retries included", waiting)
        yield GaugeMetricFamily("patchbot_jobs_running", "Jobs started and not ended", running)
        yield GaugeMetricFamily("patchbot_queue_delay_seconds", "How long the oldest job has been due", delay)
        yield GaugeMetricFamily("patchbot_workers", "Workers with a lease", workers)
