#!/usr/bin/env python3
"""Reads every patch below a folder and writes it back. Fails where a byte is lost, or only patchbot refuses one."""

import argparse
import subprocess
import tempfile
from pathlib import Path

from patchbot.diff import parse
from patchbot.errors import BadPatchError


def gnu_complaint(path: Path) -> str:
    """GNU patch exits with 2 on a syntax error, even where the files are not there."""
    with tempfile.TemporaryDirectory() as empty:
        done = subprocess.run(["patch", "-f", "--dry-run", "-i", path.absolute()], cwd=empty, capture_output=True)
    return done.stderr.decode(errors="replace").strip() if done.returncode == 2 else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="such as the installed package easybuild-easyconfigs")
    paths = sorted(parser.parse_args().folder.rglob("*.patch"))
    identical = refused = 0
    for path in paths:
        content = path.read_bytes()
        try:
            parsed = parse(content)
        except BadPatchError as error:
            complaint = gnu_complaint(path)
            refused += bool(complaint)
            print(f"{path.name}: {error}. GNU patch: {complaint or 'accepts it'}")
            continue
        identical += bytes(parsed) == content
        if parsed.damage:
            print(f"{path.name} is damaged, so GNU patch applies only part of it: {parsed.damage}")
    print(f"{len(paths)} patches: {identical} written back byte for byte, {refused} refused by both")
    raise SystemExit(not paths or identical + refused != len(paths))


if __name__ == "__main__":
    main()
