"""Runs one job in a disposable process, with limits, and without the App's secrets."""

import os
import signal
import site
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path

import msgspec
import psutil
from msgspec import Struct

from patchbot.app.cache import folder_size
from patchbot.app.jobs import MEGABYTE, NeedToken, Order, Result, Token
from patchbot.app.lease import Lease

JOB_COMMAND = (sys.executable, "-P", "-m", "patchbot.app.process")
WATCHDOG_COMMAND = (sys.executable, "-I", "-S", str(Path(__file__).with_name("watchdog.py")))
INHERITED = frozenset(
    {"PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "HTTPS_PROXY", "NO_PROXY"}
    | {"SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO"}
)
INSPECTION_SECONDS = 0.5
MAX_MESSAGE = 16 * MEGABYTE


class Limits(Struct, frozen=True):
    seconds: int
    memory_mb: int
    disk_mb: int


class Sandbox(Struct, frozen=True):
    limits: Limits
    lease: Lease
    command: Sequence[str] = JOB_COMMAND

    def run(self, order: Order, mint_token: Callable[[], Token]) -> Result:
        """The job asks for tokens as it needs them. Nothing that it starts outlives this call, or this process."""
        deadline, pause = time.monotonic() + self.limits.seconds, INSPECTION_SECONDS
        with self.started(order) as (job, channel, feed_watchdog):
            try:
                channel.send_bytes(msgspec.json.encode(order))
                while self.lease.held():
                    feed_watchdog()
                    if channel.poll(pause):
                        message = msgspec.json.decode(channel.recv_bytes(MAX_MESSAGE), type=NeedToken | Result)
                        if isinstance(message, Result):
                            return message
                        channel.send_bytes(msgspec.json.encode(mint_token()))
                    began = time.thread_time()
                    if excess := self.excess(job, order, deadline):
                        return Result("over_limit", f"it needed more than {excess}")
                    # Measuring a large cache takes time from answering deliveries, so it is done less often.
                    pause = min(INSPECTION_SECONDS + 20 * (time.thread_time() - began), self.lease.patience / 4)
            except (EOFError, ConnectionError):
                if self.lease.held():
                    return Result("failed", "its process died")
        return Result("interrupted", "the worker is stopping, or has lost the database")

    def excess(self, job: psutil.Process, order: Order, deadline: float) -> str | None:
        if time.monotonic() > deadline:
            return f"{self.limits.seconds} seconds"
        if memory_of(job) > self.limits.memory_mb * MEGABYTE:
            return f"{self.limits.memory_mb} MB of memory"
        if folder_size(Path(order.cache)) + folder_size(Path(order.scratch)) > self.limits.disk_mb * MEGABYTE:
            return f"{self.limits.disk_mb} MB of disk"
        return None

    @contextmanager
    def started(self, order: Order) -> Iterator[tuple[psutil.Process, Connection, Callable[[], object]]]:
        environment = environment_for(order)
        watchdog_command = [*WATCHDOG_COMMAND, str(self.lease.patience)]
        ours, theirs = Pipe()
        with (
            ours,
            theirs,
            subprocess.Popen(
                watchdog_command, stdin=subprocess.PIPE, bufsize=0, env=environment, process_group=0
            ) as watchdog,
            subprocess.Popen(
                [*self.command, str(theirs.fileno()), str(self.limits.memory_mb), str(self.limits.disk_mb)],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=environment,
                cwd=order.scratch,
                process_group=watchdog.pid,
            ) as job,
        ):
            theirs.close()
            try:
                assert watchdog.stdin
                lifeline = watchdog.stdin
                yield psutil.Process(job.pid), ours, lambda: lifeline.write(b".")
            finally:
                os.killpg(watchdog.pid, signal.SIGKILL)


def environment_for(order: Order) -> dict[str, str]:
    return {
        **{name: value for name, value in os.environ.items() if name.upper() in INHERITED},
        "HOME": order.scratch,
        "TMPDIR": order.scratch,
        "LC_ALL": "C.UTF-8",
        "PYTHONUSERBASE": site.getuserbase(),  # Where `pip install --user` put patchbot, now that HOME has moved.
        "GITHUB_SERVER_URL": order.github.server,
    }


def memory_of(job: psutil.Process) -> int:
    total = 0
    for process in (job, *job.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total
