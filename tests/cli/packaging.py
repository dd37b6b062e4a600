"""A downstream repository in a temporary folder, and the real command line run in it."""

import contextlib
import difflib
import io
import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from patchbot.cli import main
from tests.tools import require_program

CHECKOUT = Path(__file__).parents[2]
PATCHBOT = [sys.executable, "-m", "patchbot"]


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def series(self):
        return json.loads(self.out)["series"]

    @property
    def statuses(self):
        return {patch["name"]: patch["status"] for series in self.series for patch in series["patches"]}


class Repository:
    def __init__(self, root):
        self.root = root
        root.mkdir(exist_ok=True)

    def __truediv__(self, path):
        return self.root / path

    def write(self, files):
        for path, content in files.items():
            (self / path).parent.mkdir(parents=True, exist_ok=True)
            (self / path).write_bytes(content.encode() if isinstance(content, str) else content)
        return self

    def read(self, path):
        return (self / path).read_bytes().decode()

    def edit(self, path, old, new):
        assert old in self.read(path)
        return self.write({path: self.read(path).replace(old, new)})

    def files(self):
        """Everything but git's own files and patchbot's backups."""
        found = {str(path.relative_to(self.root)): path for path in self.root.rglob("*") if path.is_file()}
        return {
            name: path.read_bytes() for name, path in found.items() if not name.startswith((".git/", ".patchbot/b"))
        }

    def run(self, *arguments, folder=""):
        out, err = io.StringIO(), io.StringIO()
        with (
            contextlib.chdir(self / folder),
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
            mock.patch.object(sys, "argv", ["patchbot", *map(str, arguments)]),
        ):
            try:
                main()
            except SystemExit as end:
                return Ran(end.code, out.getvalue(), err.getvalue())
        raise AssertionError("main returned")

    def git(self, *arguments):
        return subprocess.run(["git", *arguments], cwd=self.root, check=True, capture_output=True, text=True).stdout

    def commit(self):
        self.git("init", "--quiet", "--initial-branch=main")
        self.git("add", ".")
        self.git("commit", "--quiet", "--message", "Package it")
        return self


def example(root):
    """A copy of the example that the README runs."""
    repository = Repository(root)
    shutil.copy(CHECKOUT / "patchbot.yaml", root)
    shutil.copytree(CHECKOUT / "patches", root / "patches")
    return repository


def diff(old, new, path="f.txt"):
    return "".join(difflib.unified_diff(old.splitlines(True), new.splitlines(True), f"a/{path}", f"b/{path}"))


def gnu_patch(folder, patch):
    command = [require_program("patch"), "--force", "--fuzz=0", "-p1", "--input", patch]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


OLD = "".join(f"setting_{number} = default_{number}\n" for number in range(1, 41))
NEW = "# A new heading\n\n" + OLD.replace("default_20\n", "taken_upstream\n")
MOVES = diff(OLD, OLD.replace("default_8\n", "ours\n"))
"""Has an offset on NEW."""
TAKEN = diff(OLD, OLD.replace("default_20\n", "taken_upstream\n"))
RELEASES = {"up/1.9/f.txt": OLD, "up/1.10/f.txt": NEW}


def entry(name="demo", path="patches", version='"1.9"', upstream='{directory: "up/{version}"}', more=""):
    return f"  - name: {name}\n    path: {path}\n    version: {version}\n    upstream: {upstream}\n{more}"


def settings(*entries):
    return {"patchbot.yaml": "series:\n" + "".join(entries or [entry()])}
