#!/usr/bin/env python3
"""Prints the speed and memory figures of docs/figures.md, with git's rebase beside patchbot in the same run."""

import argparse
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from workloads import (
    GIT_ENVIRONMENT,
    Size,
    git,
    write_archive_case,
    write_git_case,
    write_huge_case,
    write_minified_case,
    write_small_case,
)

USUAL = Size(patches=40, hunks=3, lines=2000)
CASES = {
    "one small patch": (write_small_case, 200),
    "usual": (write_git_case, USUAL),
    "10 x patches": (write_git_case, replace(USUAL, patches=400)),
    "10 x hunks": (write_git_case, replace(USUAL, hunks=30)),
    "10 x file size": (write_git_case, replace(USUAL, lines=20_000)),
    "100 MiB file": (write_huge_case, 100),
    "minified, 50 kB": (write_minified_case, 50),
    "minified, 500 kB": (write_minified_case, 500),
    "minified, 5 MB": (write_minified_case, 5000),
}


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    megabytes: float = 0


def conflicts(case: Path) -> bool:
    return (case / "upstream/bundle.js").exists()


def refresh(case: Path, work: Path, cache: Path) -> Cost:
    shutil.copytree(case / "downstream", work)
    command = [sys.executable, "-m", "patchbot", "refresh", "--to", "2.0", "--json"]
    environment = os.environ | GIT_ENVIRONMENT | {"PATCHBOT_CACHE": str(cache)}
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=work, env=environment, stdout=subprocess.PIPE, text=True) as process:
        (series,) = json.load(process.stdout)["series"]
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) != conflicts(case):
        raise SystemExit(f"patchbot did not end as expected: {series['error']}")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024)


def git_rebase(url: str, case: Path, work: Path) -> Cost:
    """From the same start to the same end: the upstream repository, and refreshed patch files."""
    start = time.perf_counter()
    git(case, "clone", "--quiet", "--branch", "v1.0", url, work)
    git(work, "am", "--quiet", *sorted((case / "downstream/patches").iterdir()))
    with suppress(subprocess.CalledProcessError) if conflicts(case) else nullcontext():
        git(work, "rebase", "--quiet", "--onto", "v2.0", "v1.0")
    git(work, "format-patch", "--quiet", "v2.0")
    return Cost(time.perf_counter() - start)


def unpack_and_patch(case: Path, work: Path) -> Cost:
    """What a build does to learn less: it reads only the new release."""
    start = time.perf_counter()
    work.mkdir()
    subprocess.run(["tar", "-xzf", case / "project-2.0.tar.gz", "--strip-components=1"], cwd=work, check=True)
    for patch in sorted((case / "downstream/patches").iterdir()):
        # It refuses the patches that upstream has, and finding that out is part of the work.
        subprocess.run(["patch", "--forward", "-p1", "-i", patch], cwd=work, capture_output=True, check=False)
    return Cost(time.perf_counter() - start)


@contextmanager
def git_server(case: Path) -> Iterator[str]:
    """On loopback: a repository that is simply on disk would be read in place, and nothing fetched."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["git", "daemon", "--listen=127.0.0.1", f"--port={port}", "--export-all", f"--base-path={case}"]
    with subprocess.Popen(command) as server:
        try:
            yield f"git://127.0.0.1:{port}/upstream"
        finally:
            server.terminate()


def median(runs: int, measure: Callable[[Path], Cost]) -> Cost:
    def once() -> Cost:
        with tempfile.TemporaryDirectory() as scratch:
            return measure(Path(scratch))

    return sorted(once() for _ in range(runs))[runs // 2]


def row(label: str, case: Path, runs: int, peer: Callable[[Path, Path], Cost]) -> None:
    cold = median(runs, lambda scratch: refresh(case, scratch / "work", scratch / "cache"))
    refresh(case, case / "first", case / "cache")
    warm = median(runs, lambda scratch: refresh(case, scratch / "work", case / "cache"))
    other = median(runs, lambda scratch: peer(case, scratch / "work"))
    times = " | ".join(f"{cost.seconds:.2f} s" for cost in (cold, warm, other))
    print(f"| {label} | {times} | {cold.megabytes:.0f} MB |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="each figure is the median of this many")
    parser.add_argument("--archive-megabytes", type=int, default=400, help="0 leaves the archive out")
    parser.add_argument("--only", default="", help="the cases whose names hold this, such as `minified`")
    options = parser.parse_args()
    print("| Case | Cold cache | Warm cache | Peer | patchbot's peak memory |\n|---|---|---|---|---|")
    for label, (write, size) in CASES.items():
        if options.only not in label:
            continue
        with tempfile.TemporaryDirectory() as folder, git_server(Path(folder)) as url:
            # In a process of its own, since a child starts with its parent's peak memory.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(write, Path(folder), size, url).result()
            row(label, Path(folder), options.runs, partial(git_rebase, url))
    if options.archive_megabytes and options.only in "archives":
        with tempfile.TemporaryDirectory() as folder:
            write_archive_case(Path(folder), USUAL, options.archive_megabytes)
            row(f"{options.archive_megabytes} MB archives", Path(folder), 1, unpack_and_patch)


if __name__ == "__main__":
    main()
