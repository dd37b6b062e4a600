"""The real git, to make mails with and to apply them."""

import os
import subprocess
from pathlib import Path

from patchbot.engine import carry
from patchbot.series import Tolerance
from tests.engine.world import Releases, as_file, series_of
from tests.tools import require_program

GIT_AM = Tolerance("git am", fuzz=0, empty=False)
GIT_APPLY = Tolerance("git apply", fuzz=0, empty=False)
IDENTITY = {"NAME": "Sample", "EMAIL": "sample@example.org", "DATE": "2024-01-01T00:00:00Z"}


class Repository:
    def __init__(self, root):
        self.root = Path(root)
        self.git("init", "-q")

    def git(self, *arguments, input=None):
        people = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in IDENTITY.items()}
        env = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", **people}
        command = [require_program("git"), *arguments]
        done = subprocess.run(command, cwd=self.root, input=input, env=env, capture_output=True)
        assert done.returncode == 0, (done.stderr, input)
        return done.stdout

    def commit(self, files, message="Release"):
        for path in self.files():
            (self.root / path).unlink()
        for path, content in files.items():
            file = as_file(content)
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_bytes(file.content)
            (self.root / path).chmod(file.mode & 0o777)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)

    def files(self):
        paths = {str(path.relative_to(self.root)): path for path in self.root.rglob("*") if path.is_file()}
        return {name: path.read_bytes().decode("latin-1") for name, path in paths.items() if name[:5] != ".git/"}

    def mailbox(self, base, *states, options=()):
        """A mail for each state of the files after the first."""
        self.commit(base)
        for number, files in enumerate(states, 1):
            self.commit(files, f"Change {number}\n\nSigned-off-by: Sample <sample@example.org>")
        return self.formatted(len(states), *options)

    def formatted(self, count, *options):
        return self.git("format-patch", "--stdout", "--zero-commit", "--no-numbered", f"-{count}", *options)

    def am(self, base, mailbox, *options):
        self.commit(base)
        self.git("am", "-q", *options, input=mailbox)
        return self.files()


def report_on(old, new, *patches, **options):
    old, new = ({"main.c": side} if isinstance(side, str) else side for side in (old, new))
    return carry(series_of(*patches, **options), "new", Releases(old=old, new=new))


def carried(old, new, patch, **options):
    return report_on(old, new, patch, **options).patches[0]
