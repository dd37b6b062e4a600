#!/usr/bin/env python3
"""Runs the bot on many outdated series, against the stand-in for GitHub. Prints API calls and CPU time."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.bot.world import PATCHES, SHIFTED, SOURCE
from tests.forges.github import GitHub
from tests.forges.repository import Repository


def write_series(folder: Path, count: int, upstreams: int) -> dict[str, str]:
    """Each has its pin in a file of its own, as recipes do. The upstreams are one repository under many addresses."""
    upstream = Repository("upstream", folder / "upstream.git", {"tool.c": SOURCE})
    upstream.git("tag", "v1.0")
    upstream.git("tag", "v1.1", upstream.commit({"tool.c": SHIFTED}))
    for number in range(upstreams):
        (folder / f"{number}.git").symlink_to(upstream.path)
    entries = [
        {
            "name": f"tool{number}",
            "path": f"tool{number}",
            "version": {"file": f"tool{number}/build.sh", "pattern": "V={version}"},
        }
        | {"upstream": {"git": f"{folder.as_uri()}/{number % upstreams}.git", "tag": "v{version}"}}
        for number in range(count)
    ]
    files = {f"tool{number}/{Path(path).name}": text for number in range(count) for path, text in PATCHES.items()}
    files |= {f"tool{number}/build.sh": "V=1.0\n" for number in range(count)}
    return files | {"patchbot.yaml": yaml.safe_dump({"series": entries, "github": {"max_open": 10}})}


def measure(command: list[str], count: int, upstreams: int) -> None:
    with tempfile.TemporaryDirectory() as name, GitHub(Path(name)) as github:
        folder = Path(name)
        repo = github.create("distro/ports", write_series(folder, count, upstreams))
        subprocess.run(["git", "clone", "--quiet", repo.path, folder / "clone"], check=True)
        variables = github.environment(repo, github.issue_token()) | {"PATCHBOT_CACHE": f"{folder}/cache"}
        for run in ("first run", "with no news", "after an unrelated commit"):
            if "commit" in run:
                repo.commit({"README": "News.\n"})
            github.requests.clear()
            with subprocess.Popen(
                [*command, "run"], cwd=folder / "clone", env=os.environ | variables, stdout=subprocess.DEVNULL
            ) as process:
                usage = os.wait4(process.pid, 0)[2]
            seconds, calls = usage.ru_utime + usage.ru_stime, len(github.api_calls)
            print(f"  {run}: {calls} API calls, {seconds:.1f} s of CPU, {len(repo.pulls)} pull requests")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=1020)
    parser.add_argument("--upstreams", type=int, default=1020)
    parser.add_argument("--peer", help="another patchbot program to measure in the same run")
    options = parser.parse_args()
    for command in filter(None, [[sys.executable, "-m", "patchbot"], options.peer and [options.peer]]):
        print(*command)
        measure(command, options.series, options.upstreams)
