"""Keeps one installation from filling every worker's slots."""

from patchbot.app.jobs import Repository
from patchbot.app.lease import living_workers
from patchbot.app.store import Records

SLOTS_LOCK = int.from_bytes(b"pb-slots")


def share_of(slots: int) -> int:
    """An installation leaves a quarter of all slots, and at least one, to the others."""
    return max(1, slots - max(1, slots // 4))


def take_slot(records: Records, repository: Repository, worker: str, slots_per_worker: int) -> bool:
    """False where the repository's installation has its share already. A dead worker's slots count as free."""
    if records.connection.dialect.name != "sqlite":  # There, the one worker has one connection.
        records.sql(f"SELECT pg_advisory_xact_lock({SLOTS_LOCK})")
    # A repository runs one job at a time, so a slot in its name is left over from a crash.
    records.sql("DELETE FROM patchbot_slots WHERE repository = :id", id=repository.id)
    workers = living_workers(records)
    holders = records.sql("SELECT worker FROM patchbot_slots WHERE installation = :id", id=repository.installation)
    taken = sum(holder in workers for holder in holders.scalars())
    if taken >= share_of(slots_per_worker * len(workers)) and records.has_other_installations(repository.installation):
        return False
    records.sql(
        "INSERT INTO patchbot_slots (repository, installation, worker) VALUES (:id, :installation, :worker)",
        id=repository.id,
        installation=repository.installation,
        worker=worker,
    )
    return True


def free_slot(records: Records, repository: int, worker: str) -> None:
    """Spares the slot of a worker that has taken the job over since."""
    records.sql("DELETE FROM patchbot_slots WHERE repository = :id AND worker = :worker", id=repository, worker=worker)
