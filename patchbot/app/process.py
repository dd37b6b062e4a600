"""The disposable process of one job. Its arguments are the channel's descriptor, and megabytes of memory and disk."""

import os
import resource
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from patchbot.app.channel import Channel
from patchbot.app.jobs import MEGABYTE, Ask, Check, Order, Outcome, Result, Watch
from patchbot.app.notice import report_excess
from patchbot.app.watching import watch_of
from patchbot.errors import UnavailableError, UsageError
from patchbot.github.bot import run
from patchbot.github.checks import check_pull
from patchbot.github.client import Client
from patchbot.github.clone import clone_repository
from patchbot.github.connection import Connection
from patchbot.github.job import Job, NoSettingsError
from patchbot.github.onboarding import onboard
from patchbot.render.wording import one_line
from patchbot.settings import SETTINGS_FILE
from patchbot.upstream import Access, Credentials, Policy

CLONE_LIFETIME = 7 * 24 * 3600  # Fetches pile up in a clone, and nothing repacks it.
OUTCOMES: dict[int, Outcome] = {0: "done", UsageError.exit_status: "refused", UnavailableError.exit_status: "failed"}


def main(descriptor: int, memory_mb: int, disk_mb: int) -> None:
    os.nice(10)  # Answering deliveries comes first.
    # The worker enforces the limits. These stop whatever grows too fast for it to notice.
    for kind, megabytes in ((resource.RLIMIT_DATA, memory_mb), (resource.RLIMIT_FSIZE, disk_mb)):
        with suppress(ValueError):  # The operator's own limit is lower.
            resource.setrlimit(kind, (2 * megabytes * MEGABYTE,) * 2)
    channel = Channel(descriptor)
    order = channel.order()
    connection = Connection(order.repository.name, channel.token, order.github.api, order.github.server, order.bot)
    try:
        result = carry_out(order, connection)
    except UsageError as error:
        result = Result("refused", str(error))
    except (UnavailableError, OSError) as error:
        result = Result("failed", str(error))
    except MemoryError:
        result = Result("over_limit", f"it needed more than {memory_mb} MB of memory")
    channel.finish(replace(result, detail=one_line(result.detail)[:2000]))


def carry_out(order: Order, connection: Connection) -> Result:
    if order.excess:
        report_excess(connection, order.task, order.excess)
        return Result("done")
    if isinstance(order.task, Ask):
        with closing(Client(connection)) as client:
            if not client.may_write(order.task.user):
                return Result("refused", f"{order.task.user} has no write access")
    with reused_clone(order, connection) as clone:
        job = Job(connection, clone, untrusting_access(order, connection), verify=False)
        return check(job, order.task.number) if isinstance(order.task, Check) else look_after(job)


def check(job: Job, number: int) -> Result:
    posted = check_pull(job, number)
    return Result("done", posted.title if posted else "nothing to check")


def look_after(job: Job) -> Result:
    try:
        summary = run(job)
    except NoSettingsError:
        number = onboard(job)
        detail = f"settings are offered in pull request {number}" if number else "no settings"
        return Result("done", detail, Watch(paths=(SETTINGS_FILE,)))
    details = (*(f"{entry.name}: {entry.error or entry.action}" for entry in summary.entries), *summary.warnings)
    return Result(OUTCOMES[summary.exit_status], "; ".join(details), watch_of(summary, job.connection.server_url))


@contextmanager
def reused_clone(order: Order, connection: Connection) -> Iterator[Path]:
    """Only a job that ends in good order puts the clone back, so the next never meets git's stale locks."""
    kept, clone = Path(order.cache, f"{connection.repository.replace('/', '+')}.git"), Path(order.scratch, "clone")
    if kept.exists() and time.time() - (kept / "HEAD").stat().st_mtime < CLONE_LIFETIME:
        kept.rename(clone)
    else:
        shutil.rmtree(kept, ignore_errors=True)
        clone_repository(connection, clone)
    yield clone
    clone.rename(kept)


def untrusting_access(order: Order, connection: Connection) -> Access:
    return Access(
        Path(order.cache),
        policy=Policy(public_only=True, hosts=frozenset(order.allowed_hosts)),
        credentials=Credentials(order.github.server, connection.token),
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
