"""An upstream, a packager's repository on a forge, and a checkout of it in which `patchbot run` runs."""

import difflib
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from patchbot.cli import main
from tests.forges.repository import Repository

SOURCE = "".join(f"int value_{number} = compute({number});\n" for number in range(1, 61))
BRANCH = "patchbot/tool"
CONTRIBUTOR = "contributor"


def changed(source, number, to):
    assert f"compute({number})" in source
    return source.replace(f"compute({number})", to)


def patch(old, new, path="tool.c"):
    return "".join(difflib.unified_diff(old.splitlines(True), new.splitlines(True), f"a/{path}", f"b/{path}"))


PATCHES = {
    "patches/series": "first.patch\nsecond.patch\nthird.patch\n",
    "patches/first.patch": patch(SOURCE, changed(SOURCE, 10, "first_fix(10)")),
    "patches/second.patch": patch(SOURCE, changed(SOURCE, 30, "second_fix(30)")),
    "patches/third.patch": patch(SOURCE, changed(SOURCE, 50, "third_fix(50)")),
}
SHIFTED = "/* A licence. */\n" + SOURCE
CONFLICTING = changed(SHIFTED, 30, "rewritten(3, 0)")
RESOLVED = patch(CONFLICTING, CONFLICTING.replace("rewritten(3, 0)", "second_fix(3, 0)"))
RETYPED = SHIFTED.replace("int value_30", "long value_30")
"""A conflict for which patchbot has a suggestion."""
TOOK_THIRD = changed(SHIFTED, 50, "third_fix(50)")


@dataclass
class Result:
    status: int
    output: str
    writes: list


class World:
    def __init__(self, host, folder, monkeypatch, capsys):
        self.host, self.folder, self._monkeypatch, self._capsys = host, folder, monkeypatch, capsys
        self.upstream = Repository("upstream", folder / "upstream.git", {"tool.c": SOURCE})
        self.upstream.git("tag", "v1.0")
        self.repo = host.create("packagers/tools", {"patchbot.yaml": self.settings(), **PATCHES})
        self.checkout = folder / "checkout"
        self.git("clone", "--template=", self.repo.path, self.checkout, cwd=folder)
        self.git("remote", "set-url", "origin", f"{host.server_url}/{self.repo.name}.git")
        self.environment = host.environment(self.repo, host.issue_token())
        self.options = []

    def use_a_fork(self):
        """From here on, patchbot runs as someone without write access."""
        self.environment = self.host.environment(self.repo, self.host.issue_token(CONTRIBUTOR, write=False))
        self.options = ["--fork"]

    @property
    def source(self):
        """The repository that holds patchbot's branches."""
        return self.host.fork(self.repo, CONTRIBUTOR) if self.options else self.repo

    def entry(self, **changes):
        upstream = {"git": self.upstream.path.as_uri(), "tag": "v{version}"}
        return {"name": "tool", "path": "patches", "version": "1.0", "upstream": upstream, **changes}

    def settings(self, *entries, commits=None, **forge):
        return yaml.safe_dump(
            {"series": list(entries or [self.entry()]), "forge": forge} | ({"commits": commits} if commits else {})
        )

    def configure(self, *entries, **forge):
        self.repo.commit({"patchbot.yaml": self.settings(*entries, **forge)})

    def add_second_series(self, entry=None, **forge):
        entry = entry or {}
        copies = {path.replace("patches/", "more/"): content for path, content in PATCHES.items()}
        settings = self.settings(self.entry(**entry), self.entry(name="other", path="more", **entry), **forge)
        self.repo.commit({"patchbot.yaml": settings, **copies})

    def release(self, version, source=SHIFTED, files=None, message="Prepare a release"):
        self.upstream.commit({"tool.c": source, **(files or {})}, message=message)
        self.upstream.git("tag", "--force", f"v{version}")

    def git(self, *arguments, cwd=None):
        command = ["git", *arguments]
        return subprocess.run(command, cwd=cwd or self.checkout, check=True, capture_output=True, text=True).stdout

    def patchbot(self, *arguments, status=0, cwd=None, **environment):
        """A variable that is set to None is left out."""
        seen = len(self.host.writes)
        with self._monkeypatch.context() as context, pytest.raises(SystemExit) as exit:
            for name, value in {**self.environment, **environment}.items():
                context.setenv(name, value or "")
            context.chdir(cwd or self.checkout)
            context.setattr(sys, "argv", ["patchbot", *map(str, arguments)])
            main()
        self.host.sync()
        result = Result(exit.value.code, "".join(self._capsys.readouterr()), self.host.writes[seen:])
        assert result.status == status, result.output
        return result

    def run(self, *arguments, **options):
        return self.patchbot("run", "--jobs=1", *self.options, *arguments, **options)

    def opened(self, source=SHIFTED, *arguments):
        """The pull request for a release 1.1."""
        self.release("1.1", source)
        self.run(*arguments)
        return self.pull

    def assert_at_rest(self, *arguments):
        """By its own lights, not because it remembers the last run."""
        self.forget_runs()
        assert [(request.method, request.path) for request in self.run(*arguments).writes] == []

    def forget_runs(self):
        for memo in Path(os.environ["PATCHBOT_CACHE"]).glob("*/runs-*"):
            shutil.rmtree(memo)

    @property
    def pull(self):
        (only,) = self.repo.pulls
        return only

    @property
    def dashboard(self):
        (only,) = self.repo.issues
        return only

    def pin(self, branch=BRANCH):
        return yaml.safe_load((self.repo if branch == "main" else self.source).read(branch, "patchbot.yaml"))["series"][
            0
        ]["version"]
