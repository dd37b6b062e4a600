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
from patchbot.app.jobs import MEGABYTE, Ask, Check, Order, Outcome, Recheck, Result, Watch
from patchbot.app.notice import report_excess
from patchbot.app.watching import watch_of
from patchbot.bot.clone import clone_repository
from patchbot.bot.job import Action, Job, NoSettingsError
from patchbot.bot.onboarding import onboard
from patchbot.bot.review import review
from patchbot.bot.run import run
from patchbot.errors import UnavailableError, UsageError
from patchbot.forges.connection import Connection
from patchbot.forges.github import GitHub
from patchbot.render.wording import one_line
from patchbot.settings import SETTINGS_FILE
from patchbot.upstream import Access, Credentials, Policy

CLONE_LIFETIME = 7 * 24 * 3600  # Fetches pile up in a clone, and nothing repacks it.
SHARE_OF_ALL_SERIES, SHARE_OF_ONE_SERIES = 0.6, 0.15
"""Of a job's time: in which series are begun, and for which each may wait. So the dashboard is written in time."""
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
    task, numbers = order.task, [order.task.number] if isinstance(order.task, Check) else []
    with closing(GitHub(connection)) as github:
        if isinstance(task, Ask) and not github.may_write(task.user):
            return Result("refused", f"{task.user} has no write access")
        if isinstance(task, Recheck):
            numbers = [pull.number for pull in github.open_pulls() if pull.head == task.commit]
    with reused_clone(order, connection) as clone:
        job = Job(connection, clone, untrusting_access(order, connection), seconds=order.seconds * SHARE_OF_ALL_SERIES)
        return check(job, numbers) if isinstance(task, Check | Recheck) else look_after(job)


def check(job: Job, numbers: list[int]) -> Result:
    titles = [reviewed.check.title for number in numbers if (reviewed := review(job, number))]
    return Result("done", "; ".join(titles) or "nothing to check")


def look_after(job: Job) -> Result:
    try:
        summary = run(job)
    except NoSettingsError:
        number = onboard(job)
        detail = f"settings are offered in pull request {number}" if number else "no settings"
        return Result("done", detail, Watch(paths=(SETTINGS_FILE,)))
    states = (f"{one.name}: {one.error or one.action}" for one in summary.results)
    details = "; ".join(filter(None, (summary.stopped, *states, *summary.warnings)))
    is_unfinished = any(one.action is Action.UNREACHED for one in summary.results)
    outcome = "failed" if is_unfinished else OUTCOMES[summary.exit_status]
    return Result(outcome, details, watch_of(summary, job.connection.server_url))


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
        timeout=order.seconds * SHARE_OF_ONE_SERIES,
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
