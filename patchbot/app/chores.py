"""Periodic work for the App as a whole. One worker does each, once in its period."""

import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime

from patchbot.app.identity import Identity
from patchbot.app.store import Store
from patchbot.errors import PatchbotError

DAY = 24 * 3600
REDELIVERY_WINDOW = 3 * DAY  # How long GitHub keeps a delivery.
REDELIVERY_OVERLAP = 300
BATCH = 500

logger = logging.getLogger(__name__)


def take_inventory(store: Store, identity: Identity) -> None:
    """Finds installations whose event was missed. A missed removal shows when a job is refused its token."""
    for installation in identity.installations():
        try:
            repositories = identity.repositories(installation)
        except PatchbotError as error:
            logger.warning("could not list installation %d: %s", installation, error)
            continue
        with store.transaction() as records:
            records.add(repositories)


def redeliver(store: Store, identity: Identity) -> None:
    """GitHub never repeats a failed delivery unasked."""
    earlier = store.client.list_workflows(workflow_id_prefix="redeliver-", status="SUCCESS", load_input=False)
    last = max((chore.created_at or 0 for chore in earlier if chore.output), default=0) / 1000
    since = max(last - REDELIVERY_OVERLAP, time.time() - REDELIVERY_WINDOW)
    for delivery, attempt in reversed(identity.failed_deliveries(since).items()):
        with store.transaction() as records:
            accepted = records.has_accepted(delivery)
        if not accepted:
            identity.redeliver(attempt)


def forget_the_past(store: Store, _: Identity) -> None:
    """DBOS keeps every workflow until it is deleted."""
    now = time.time()
    with store.transaction() as records:
        records.forget(deliveries_before=now - REDELIVERY_WINDOW - DAY, waiting_before=now - DAY)
    while ended := store.client.list_workflows(
        status=["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"],
        end_time=datetime.fromtimestamp(now - REDELIVERY_WINDOW, UTC).isoformat(),
        limit=BATCH,
        load_input=False,
        load_output=False,
    ):
        store.client.delete_workflows([workflow.workflow_id for workflow in ended])


# Each with how often it is done between two sweeps of a repository.
SCHEDULE: dict[str, tuple[Callable[[Store, Identity], None], int]] = {
    "inventory": (take_inventory, 1),
    "redeliver": (redeliver, 24),
    "forget": (forget_the_past, 1),
}


def do(chore: str, store: Store, identity: Identity, retry_seconds: int) -> bool:
    try:
        SCHEDULE[chore][0](store, identity)
    except PatchbotError as error:
        logger.warning("%s failed: %s", chore, error)
        delay = 10 * retry_seconds
        with store.transaction() as records:
            # Failures at about the same time share one retry, so that retries do not pile up in a long outage.
            records.enqueue_chore(chore, once=f"retry-{int(time.time()) // delay}", delay=delay)
        return False
    return True


def schedule(store: Store, sweep_seconds: int) -> None:
    """A period starts at the same moment for every worker, and that names its one chore."""
    now = int(time.time())
    with store.transaction() as records:
        for chore, (_, times) in SCHEDULE.items():
            records.enqueue_chore(chore, once=str(now - now % max(1, sweep_seconds // times)))
