#!/usr/bin/env python3
"""Times `patchbot check` on Debian's kernel series, beside `tar tf` on the same two archives.

The three files come from `apt-get source --download-only linux`, in two releases of Debian.
"""

import argparse
import difflib
import io
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

SHARE = 0.045
"""Of the kernel's C files, enough for 1,360 patches."""


def row(label: str, command: list[str], folder: Path, summary: Callable[[bytes], str] = lambda _: "") -> None:
    environment = os.environ | {"PATCHBOT_CACHE": str(folder / "cache")}
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, _, usage = os.wait4(process.pid, 0)
    times = f"{time.perf_counter() - start:.1f} s | {usage.ru_utime + usage.ru_stime:.1f} s"
    print(f"| {label} | {times} | {usage.ru_maxrss / 1024:.0f} MB | {summary(output)} |", flush=True)


def prepare(folder: Path, old: Path, new: Path, packaging: Path) -> None:
    subprocess.run(
        ["tar", "-xf", packaging.absolute(), "--strip-components=1", "debian/patches"], cwd=folder, check=True
    )
    (folder / "linux-1.tar.xz").symlink_to(old.absolute())
    (folder / "linux-2.tar.xz").symlink_to(new.absolute())
    upstream = {"archive": f"{folder.as_uri()}/linux-{{version}}.tar.xz"}
    entry = {"name": "linux", "path": "patches", "version": "1", "upstream": upstream}
    (folder / "patchbot.yaml").write_text(json.dumps({"series": [entry]}))


def listed(patches: Path) -> list[str]:
    return [line for line in (patches / "series").read_text().splitlines() if line and not line.startswith("#")]


def lengthen(patches: Path, old: Path, total: int) -> None:
    """Adds patches that each change one `return` in a C file of their own, all over the tree."""
    names = listed(patches)
    touched = {
        path for name in names for path in re.findall(rb"(?m)^\+\+\+ [^/]*/(\S+)", (patches / name).read_bytes())
    }
    chance = random.Random(0)
    with tarfile.open(old, "r|*") as archive:
        for member in archive:
            path = member.name.partition("/")[2]
            if len(names) == total:
                break
            if not (member.isreg() and path.endswith(".c")) or path.encode() in touched or chance.random() > SHARE:
                continue
            lines = io.StringIO(archive.extractfile(member).read().decode("latin-1")).readlines()
            if returns := [number for number, line in enumerate(lines[:-1]) if line.startswith("\treturn ")]:
                at = chance.choice(returns)
                edited = [*lines[:at], f"\ttrace_exit_{len(names)}();\n", *lines[at:]]
                names.append(f"added-{len(names)}.patch")
                diff = difflib.unified_diff(lines, edited, f"a/{path}", f"b/{path}")
                (patches / names[-1]).write_text("".join(diff), "latin-1")
    (patches / "series").write_text("".join(f"{name}\n" for name in names))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", type=Path, help="the older orig.tar.xz")
    parser.add_argument("new", type=Path, help="the newer orig.tar.xz")
    parser.add_argument("packaging", type=Path, help="the older debian.tar.xz")
    parser.add_argument(
        "--patches", type=int, default=1360, help="the length of a second series, with generated patches"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        prepare(folder, options.old, options.new, options.packaging)
        print("| Run | Wall time | CPU time | Peak memory | Patches |\n|---|---|---|---|---|")
        row("`tar tf` on both", ["sh", "-c", "tar tf linux-1.tar.xz && tar tf linux-2.tar.xz"], folder)
        check("Debian's series", folder)
        if options.patches:
            # In a process of its own, since a child starts with its parent's peak memory.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(lengthen, folder / "patches", options.old, options.patches).result()
            shutil.rmtree(folder / "cache")
            check("Lengthened", folder)


def check(label: str, folder: Path) -> None:
    command = [sys.executable, "-m", "patchbot", "check", "--to", "2", "--json"]
    row(f"{label}, cold", command, folder, statuses)
    row(f"{label}, warm", command, folder, statuses)
    # Any edit outdates the kept report, so this run has only the archives' files from the cache.
    patch = folder / "patches" / listed(folder / "patches")[0]
    patch.write_bytes(b"Edited\n" + patch.read_bytes())
    row(f"{label}, warm, after an edit", command, folder, statuses)


def statuses(output: bytes) -> str:
    (series,) = json.loads(output)["series"]
    counts = Counter(patch["status"] for patch in series["patches"])
    return series["error"] or ", ".join(f"{count} {status}" for status, count in counts.most_common())


if __name__ == "__main__":
    main()
