"""Puts the parts together as the two kinds of process: a server, and a worker."""

import gc
import logging
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import uvicorn
from starlette.applications import Starlette

from patchbot.app.cache import Cache
from patchbot.app.database import open_database
from patchbot.app.identity import Identity
from patchbot.app.lease import Lease
from patchbot.app.metrics import Metrics
from patchbot.app.runner import Runner
from patchbot.app.sandbox import Limits, Sandbox
from patchbot.app.settings import AppSettings
from patchbot.app.store import Store
from patchbot.app.web import monitoring_routes, webhook_route
from patchbot.app.worker import worker_name, working
from patchbot.errors import UnavailableError, UsageError
from patchbot.upstream import default_cache

logger = logging.getLogger(__name__)


def serve(settings: AppSettings, host: str, port: int, with_worker: bool) -> None:
    if not settings.webhook_secret:
        raise UsageError("PATCHBOT_WEBHOOK_SECRET is not set; without it, anyone could forge a delivery")
    with started(settings, with_worker) as (store, metrics):
        routes = [webhook_route(settings.webhook_secret, store, metrics), *monitoring_routes(store, metrics)]
        listen(Starlette(routes=routes), host, port)


def work(settings: AppSettings, host: str, port: int | None) -> None:
    with started(settings, with_worker=True) as (store, metrics):
        if port is None:
            threading.Event().wait()
        else:
            listen(Starlette(routes=monitoring_routes(store, metrics)), host, port)


@contextmanager
def started(settings: AppSettings, with_worker: bool) -> Iterator[tuple[Store, Metrics]]:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("patchbot").setLevel(logging.INFO)
    logging.getLogger("dbos").setLevel(logging.WARNING)
    # uvicorn finishes its requests first, then raises the signal again.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    identity = Identity(settings)
    store = Store(open_database(settings.database))
    metrics = Metrics(store)
    with ExitStack() as stack:
        if with_worker:
            lease = Lease(store, stack.enter_context(worker_name(store)), settings.lease_seconds)
            sandbox = Sandbox(Limits(settings.job_seconds, settings.job_memory_mb, settings.job_disk_mb), lease)
            cache = Cache(default_cache().absolute() / "app", settings.cache_mb, settings.job_disk_mb)
            stack.enter_context(working(Runner(settings, store, identity, cache, sandbox, metrics)))
            logger.info("worker %s runs up to %d jobs at a time", lease.worker, settings.jobs)
        # The command line collects garbage rarely, which would let a server grow. What is loaded by now stays,
        # so leaving it out keeps each collection short.
        gc.set_threshold(700)
        gc.freeze()
        yield store, metrics


def listen(application: Starlette, host: str, port: int) -> None:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise UnavailableError(f"cannot listen on {host} port {port}: {error}") from error
    logger.info("listening on %s port %d", host, listener.getsockname()[1])
    config = uvicorn.Config(
        application, log_config=None, access_log=False, lifespan="off", timeout_graceful_shutdown=10
    )
    uvicorn.Server(config).run([listener])
