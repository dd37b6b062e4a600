"""Releases in memory, and the real diff and patch to make and check patches with."""

import difflib
import hashlib
import subprocess
import tempfile
from pathlib import Path
from textwrap import dedent

from patchbot.engine import Drops, carry
from patchbot.series import Patch, Series
from patchbot.settings import UpstreamSettings
from patchbot.tree import EXECUTABLE, File


def as_file(content):
    return content if isinstance(content, File) else File(content.encode() if isinstance(content, str) else content)


class MemoryTree:
    def __init__(self, files):
        self.files = {path: as_file(content) for path, content in files.items()}

    def read(self, paths):
        return {path: self.files[path] for path in paths if path in self.files}

    def paths(self, under=""):
        return sorted(self.files)

    def listing(self):
        return {path: hashlib.sha1(file.content).hexdigest() for path, file in self.files.items()}

    def export(self, into):
        for path, file in self.files.items():
            (into / path).parent.mkdir(parents=True, exist_ok=True)
            (into / path).write_bytes(file.content)
            (into / path).chmod(0o755 if file.mode == EXECUTABLE else 0o644)


class Releases:
    def __init__(self, **versions):
        self.versions = {version: MemoryTree(files) for version, files in versions.items()}

    def trees(self, versions):
        return {version: self.versions[version] for version in versions}

    def history(self, old, new):
        return None


def text(source):
    return dedent(source).removeprefix("\n")


def numbered(count, start=1):
    return "".join(f"statement_{number}();\n" for number in range(start, start + count))


def edit(source, *changes):
    """Replaces each first text, which must occur once, with the second."""
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert source.count(old) == 1, old
        source = source.replace(old, new)
    return source


def diff(before, after, path="main.c", context=3):
    lines = difflib.unified_diff(before.splitlines(True), after.splitlines(True), f"a/{path}", f"b/{path}", n=context)
    return "".join(line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in lines)


def series_of(*patches, **options):
    named = (
        patch if isinstance(patch, Patch) else Patch(f"{number}.patch", f"{number}.patch", as_file(patch).content)
        for number, patch in enumerate(patches, 1)
    )
    return Series("demo", "old", UpstreamSettings(), tuple(named), **options)


def gnu_result(files, patches):
    """The tree after the real GNU patch has applied these patches with no fuzz and no offset."""
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        MemoryTree(files).export(root)
        for patch in patches:
            flags = [f"-p{patch.strip}", *["-R"] * patch.reverse, *["--binary"] * patch.binary]
            command = ["patch", "-f", "--fuzz=0", "--no-backup-if-mismatch", *flags]
            done = subprocess.run(command, input=patch.content, cwd=root / patch.directory, capture_output=True)
            assert done.returncode == 0 and b"offset" not in done.stdout, done
        found = (path for path in root.rglob("*") if path.is_file())
        return {str(path.relative_to(root)): path.read_bytes().decode("latin-1") for path in found}


def rebase(old, new, *patches, drops=Drops()):
    """The report, and what GNU patch makes of the settled patches on the new release."""
    old, new = ({"main.c": side} if isinstance(side, str) else side for side in (old, new))
    report = carry(series_of(*patches), "new", Releases(old=old, new=new), drops)
    return report, gnu_result(new, [patch for patch in report.carried.patches if not patch.base])


def outcome(old, patched, new, path="main.c"):
    """One patch to one file: its status, and the file with the settled patch on it."""
    report, files = rebase({path: old}, {path: new}, diff(old, patched, path))
    return report.patches[0].status, files[path]


def statuses(report):
    return [patch.status for patch in report.patches]
