"""The disposable process of one job. Its arguments are the channel's descriptor, and megabytes of memory and disk."""

import os
import resource
import sys
from contextlib import closing
from pathlib import Path

from patchbot.app.channel import Channel
from patchbot.app.jobs import MEGABYTE, Ask, Check, Order, Outcome, Result, Watch
from patchbot.app.watching import watch_of
from patchbot.errors import UnavailableError, UsageError
from patchbot.github.bot import run
from patchbot.github.checks import check_pull
from patchbot.github.client import Client
from patchbot.github.clone import clone_repository
from patchbot.github.connection import Connection
from patchbot.github.job import Job, NoSettingsError
from patchbot.github.onboarding import onboard
from patchbot.settings import SETTINGS_FILE
from patchbot.upstream import Access, Credentials, Policy

OUTCOMES: dict[int, Outcome] = {0: "done", UsageError.exit_status: "refused", UnavailableError.exit_status: "failed"}


def main(descriptor: int, memory_mb: int, disk_mb: int) -> None:
    os.nice(5)  # Answering deliveries comes first.
    # The worker enforces the limits. These stop whatever grows too fast for it to notice.
    for kind, megabytes in ((resource.RLIMIT_DATA, memory_mb), (resource.RLIMIT_FSIZE, disk_mb)):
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
    channel.finish(result)


def carry_out(order: Order, connection: Connection) -> Result:
    if isinstance(order.task, Ask):
        with closing(Client(connection)) as client:
            if not client.may_write(order.task.user):
                return Result("refused", f"{order.task.user} has no write access")
    job = Job(connection, Path(order.scratch, "clone"), untrusting_access(order, connection), verify=False)
    clone_repository(connection, job.clone)
    if isinstance(order.task, Check):
        check = check_pull(job, order.task.number)
        return Result("done", check.title if check else "nothing to check")
    try:
        summary = run(job)
    except NoSettingsError:
        number = onboard(job)
        detail = f"settings are offered in pull request {number}" if number else "no settings"
        return Result("done", detail, Watch(paths=(SETTINGS_FILE,)))
    details = (*(f"{entry.name}: {entry.error or entry.action}" for entry in summary.entries), *summary.warnings)
    return Result(OUTCOMES[summary.exit_status], "; ".join(details)[:2000], watch_of(summary, order.github.server))


def untrusting_access(order: Order, connection: Connection) -> Access:
    return Access(
        Path(order.cache),
        policy=Policy(public_only=True, hosts=frozenset(order.allowed_hosts)),
        credentials=Credentials(order.github.server, connection.token),
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
