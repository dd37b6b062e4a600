"""Tells living workers from dead ones. DBOS leaves that to its hosted service."""

import time
from contextlib import suppress

import sqlalchemy as sa

from patchbot.app.store import Records, Store


class Lease:
    """Others take a worker's jobs when its lease expires. By then it has ended them, even if it is only cut off.

    It starts and feeds jobs during the first half of the lease, and an unfed job dies within another third.
    """

    def __init__(self, store: Store, worker: str, seconds: int) -> None:
        self.store = store
        self.worker = worker
        self.seconds = seconds
        self.patience = seconds / 3
        self.held_until = 0.0
        self.given_up = False

    def held(self) -> bool:
        return not self.given_up and time.monotonic() < self.held_until

    def renew(self) -> None:
        asked = time.monotonic()
        with self.store.transaction() as records:
            records.sql(
                """INSERT INTO patchbot_workers (id, expires_at) VALUES (:id, :expiry)
                ON CONFLICT (id) DO UPDATE SET expires_at = excluded.expires_at""",
                id=self.worker,
                expiry=database_time(records) + self.seconds,
            )
        self.held_until = asked + self.seconds / 2

    def give_up(self) -> None:
        self.given_up = True

    def erase(self) -> None:
        """Also clears away the leases of workers that never returned. Without a database, ours just expires."""
        with suppress(sa.exc.SQLAlchemyError), self.store.transaction() as records:
            statement = "DELETE FROM patchbot_workers WHERE id = :id OR expires_at < :time"
            records.sql(statement, id=self.worker, time=database_time(records))


def living_workers(records: Records) -> set[str]:
    statement = "SELECT id FROM patchbot_workers WHERE expires_at >= :time"
    return set(records.sql(statement, time=database_time(records)).scalars())


def database_time(records: Records) -> int:
    """The one clock that all workers share."""
    return int(records.connection.execute(sa.select(sa.extract("epoch", sa.func.now()))).scalar_one())
