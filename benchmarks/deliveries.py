"""Floods a real `patchbot serve` with signed deliveries while its jobs run, then measures what a job costs.

    python -m benchmarks.deliveries [--postgres URL] [--series DOWNSTREAM UPSTREAM]

Upstream releases again halfway, and every repository gets a push after that. So a pull request that does not end
on the last release shows a lost delivery, even one that was answered. GitHub is the tests' stand-in, on loopback.
"""

import argparse
import http.client
import os
import random
import re
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from pathlib import Path

import psutil
from cryptography.hazmat.primitives.asymmetric import rsa

from patchbot.app.cache import folder_size
from patchbot.app.sandbox import memory_of
from tests.app.databases import postgres_database
from tests.app.deliveries import comment, push
from tests.app.deployment import Deployment, packaging, release, upstream_with
from tests.app.standin import AppGitHub

TARGET_P99 = 0.25
SENDERS = 16
MB = 2**20


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--deliveries", type=int, default=2000)
    parser.add_argument("--repositories", type=int, default=200)
    parser.add_argument("--rate", type=float, default=50, help="deliveries a second")
    parser.add_argument("--postgres", metavar="URL", help="a server on which to create a database; otherwise SQLite")
    parser.add_argument(
        "--series",
        nargs=2,
        type=Path,
        metavar=("DOWNSTREAM", "UPSTREAM"),
        help="also measure the jobs of a real series: a folder with a patchbot.yaml, and a clone of its git upstream",
    )
    options = parser.parse_args()
    if options.deliveries < 2 * options.repositories:
        parser.error("each repository needs two deliveries")
    os.environ.pop("PATCHBOT_TEST_OPENAPI", None)  # Validating replies would take the cores from the App.
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        github = stack.enter_context(AppGitHub(folder, rsa.generate_private_key(65537, 2048)))
        database = options.postgres and stack.enter_context(postgres_database(options.postgres))
        server = stack.enter_context(Deployment(folder, github, database or f"sqlite:///{folder}/app.sqlite")).serve()
        server.ready()
        upstream = upstream_with(github, "1.0", "2.0")
        files = packaging(upstream.url)
        repos = [github.create(f"distro/ports-{n}", files, 1 + n % 20) for n in range(options.repositories)]
        print(f"{'PostgreSQL' if database else 'SQLite'}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f} before")
        passed = flood(server, upstream, repos, options)
        print("a job with no news:", job_cost(server, github, repos[:10]))
        release(upstream, "4.0")
        print("a job that updates a pull request:", job_cost(server, github, repos[:10]))
        print(f"cache: {folder_size(folder / 'cache') / len(repos) / 1024:.0f} KB a repository")
        if options.series:
            real = real_series(github, *options.series)
            print("the real series' first job:", job_cost(server, github, [real]))
            print("its next, with no news:", job_cost(server, github, [real]))
            (cache,) = folder.glob(f"cache/app/repositories/*-{real.id}")
            print(f"its cache: {folder_size(cache) / MB:.1f} MB; its pull requests: {len(real.pulls)}")
        print(f"load {os.getloadavg()[0]:.1f} after")
    sys.exit(not passed)


def flood(server, upstream, repos, options):
    halves = [traffic(repos, options.deliveries // 2, seed) for seed in (1, 2)]
    process = psutil.Process(server.popen.pid)
    answers, marks = [], {}
    # The senders get a process of their own, so that the stand-in's threads add nothing to the times.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        for name, half in zip(("half sent", "all sent"), halves, strict=True):
            if answers:
                release(upstream, "3.0")
            answers += pool.submit(send_all, server.url, half, options.rate).result()
            marks[name] = footprint(process)
    during = server.metric("patchbot_jobs_total")
    drain(server)
    marks["jobs done"] = footprint(process)

    times = sorted(seconds for _, seconds in answers)
    median, p99 = statistics.median(times), times[int(len(times) * 0.99) - 1]
    refused = sum(status != 202 for status, _ in answers)
    stale = sum(["3.0" in pull.title for pull in repo.pulls] != [True] for repo in repos)
    jobs, done = server.metric("patchbot_jobs_total"), server.metric("patchbot_jobs_total", outcome="done")
    print(f"{len(answers)} deliveries for {len(repos)} repositories at {options.rate:g} a second: {refused} refused")
    print(f"answer: median {median * 1000:.0f} ms, p99 {p99 * 1000:.0f} ms, longest {times[-1] * 1000:.0f} ms")
    print(f"jobs: {jobs:.0f}, of which {during:.0f} ended during the flood and {jobs - done:.0f} did not succeed")
    print(f"repositories without exactly one pull request, at the last release: {stale}")
    for name, (memory, descriptors) in marks.items():
        print(f"server when {name}: {memory / MB:.0f} MB, {descriptors} descriptors")
    (memory, descriptors), (last_memory, last_descriptors) = marks["half sent"], marks["jobs done"]
    flat = last_memory < memory * 1.1 and last_descriptors <= descriptors
    return not refused and not stale and p99 <= TARGET_P99 and flat


def traffic(repos, count, seed):
    """A push to a patch of each repository, among more of those, other pushes, and talk."""
    chance = random.Random(seed)
    kinds = [
        lambda repo: push(repo, "patches/fix.patch"),
        lambda repo: push(repo, "README", *(f"docs/{number}.md" for number in range(19))),
        lambda repo: comment(repo, "Looks right to me. " * 100),
    ]
    deliveries = [kinds[0](repo) for repo in repos]
    deliveries += [chance.choice(kinds)(chance.choice(repos)) for _ in range(count - len(repos))]
    chance.shuffle(deliveries)
    return deliveries


def send_all(url, deliveries, rate):
    """Each status and time. That counts from when the delivery was due, so a slow answer cannot hide the next."""
    start = time.monotonic()

    def send(number):
        due = start + number / rate
        time.sleep(max(0, due - time.monotonic()))
        connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=10)
        try:
            connection.request("POST", "/webhook", deliveries[number].body, deliveries[number].headers())
            return connection.getresponse().status, time.monotonic() - due
        except OSError:
            return None, time.monotonic() - due
        finally:
            connection.close()

    with ThreadPoolExecutor(SENDERS) as pool:
        return list(pool.map(send, range(len(deliveries))))


def footprint(process):
    return process.memory_info().rss, process.num_fds()


def drain(server):
    while not server.is_idle():
        time.sleep(1)


def real_series(github, downstream, clone):
    upstream = upstream_with(github, name="upstream/real")
    upstream.git("fetch", clone.absolute(), "refs/tags/*:refs/tags/*")
    paths = (path.relative_to(downstream) for path in downstream.rglob("*") if path.is_file())
    files = {str(path): (downstream / path).read_bytes() for path in paths if ".git" not in path.parts}
    files["patchbot.yaml"] = re.sub(r"\bgit: .*", f"git: {upstream.url}", files["patchbot.yaml"].decode())
    return github.create("distro/real", files, installation=1)


def job_cost(server, github, repos):
    """The mean of one job for each repository, run one at a time."""
    process = psutil.Process(server.popen.pid)
    deliveries = [push(repo, "patches/fix.patch") for repo in repos]
    before, first_request, seconds = cpu(process), len(github.requests), server.metric("patchbot_job_seconds_sum")
    with PeakMemory(process) as peak:
        for delivery in deliveries:
            server.send(delivery)
            drain(server)
    if server.metric("patchbot_jobs_total") != server.metric("patchbot_jobs_total", outcome="done"):
        sys.exit(f"some jobs did not succeed:\n{server.log}")
    calls = sum(".git/" not in request.path for request in github.requests[first_request:])
    seconds = server.metric("patchbot_job_seconds_sum") - seconds
    return (
        f"{(cpu(process) - before) / len(repos):.2f} s of CPU, {seconds / len(repos):.2f} s in all, "
        f"{calls / len(repos):.0f} API calls, at most {peak.bytes / MB:.0f} MB"
    )


def cpu(process):
    """Of its jobs that have ended."""
    times = process.cpu_times()
    return times.children_user + times.children_system


class PeakMemory(threading.Thread):
    """Of a server's jobs together."""

    def __init__(self, process):
        super().__init__()
        self.process, self.bytes, self.stop = process, 0, threading.Event()

    def run(self):
        while not self.stop.wait(0.1):
            self.bytes = max(self.bytes, memory_of(self.process) - self.process.memory_info().rss)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop.set()
        self.join()


if __name__ == "__main__":
    main()
