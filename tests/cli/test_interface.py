"""How the command behaves in terminals, pipes and shells."""

import os
import pty
import re
import shlex
import subprocess
import sys
from contextlib import suppress
from types import SimpleNamespace

import pytest
import yaml

from patchbot import __version__
from patchbot.cli.progress import progress_on_stderr
from patchbot.recipes import SYSTEMS
from tests.cli.packaging import CHECKOUT, OLD, PATCHBOT, Repository, entry, settings


def on_a_terminal(repository, *arguments, **variables):
    ours, theirs = pty.openpty()
    environment = {name: value for name, value in os.environ.items() if "COLOR" not in name}
    environment |= {"TERM": "xterm", **variables}
    with subprocess.Popen([*PATCHBOT, *arguments], cwd=repository.root, env=environment, stdout=theirs):
        os.close(theirs)
        output = b""
        with os.fdopen(ours, "rb", buffering=0) as screen, suppress(OSError):
            while chunk := screen.read(4096):
                output += chunk
    return output.decode()


def imported_by(repository, *arguments):
    script = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr)); import patchbot.__main__"
    )
    command = [sys.executable, "-c", script, *arguments]
    return set(
        subprocess.run(command, cwd=repository.root, capture_output=True, text=True).stderr.splitlines()[-1].split()
    )


def test_version(empty):
    assert empty.run("--version") == (0, f"patchbot {__version__}\n", "")


def test_colour_unless_no_color(example):
    colour = re.compile(r"\x1b\[(\d;)?3\dm")
    assert colour.search(on_a_terminal(example, "check"))
    assert not colour.search(on_a_terminal(example, "check", NO_COLOR="1"))


@pytest.mark.parametrize("columns", [40, 80])
def test_narrow_terminals(example, columns):
    screen = re.sub(r"\x1b\[[\d;]*m", "", on_a_terminal(example, "check", COLUMNS=str(columns)))
    # A command stays in one line, so that it can be copied.
    assert max(len(line) for line in screen.splitlines() if ": patchbot " not in line) <= columns
    assert all(name in screen for name in example.run("check", "--json").statuses)


@pytest.mark.parametrize("arguments", [["check"], ["check", "--json"], ["refresh", "--dry-run"]])
def test_a_closed_pipe_is_quiet(example, arguments):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*PATCHBOT, *arguments], cwd=example.root, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.stderr == b""


def test_a_long_download_shows_progress_in_a_log(capsys, monkeypatch):
    show = progress_on_stderr()
    for second, done in [(0, 0), (1, 10**6), (6, 6 * 10**6), (7, 7 * 10**6), (8, 8 * 10**6)]:
        monkeypatch.setattr("patchbot.cli.progress.time", SimpleNamespace(monotonic=lambda now=second: now))
        show("big.tar.gz", done, 8 * 10**6)
    assert capsys.readouterr() == ("", "Fetching (6.0 MB of 8.0 MB) big.tar.gz\n")


def test_shell_completion(empty):
    asked = {"_PATCHBOT_COMPLETE": "complete_bash", "COMP_WORDS": "patchbot refresh --dr", "COMP_CWORD": "2"}
    done = subprocess.run(PATCHBOT, env=os.environ | asked, capture_output=True, text=True)
    assert done.stdout.split() == ["--drop", "--drop-superseded", "--dry-run"]


def test_help_imports_nothing_heavy(empty):
    modules = imported_by(empty, "--help")
    assert "patchbot.cli.check" in modules
    assert not modules & {"rich", "yaml", "msgspec", "git", "github", "requests"}


def test_refresh_imports_only_what_it_uses(example):
    modules = imported_by(example, "refresh", "--json")
    assert "patchbot.recipes.folder" in modules
    unused = {"rich", "pydantic", "requests", "git", "github", "jinja2", "asyncio", "tarfile", "multiprocessing"}
    assert not modules & (unused | {f"patchbot.recipes.{name}" for name in ("easybuild", "rpm", "debian", "pkgsrc")})


def test_a_bump_without_conflicts_imports_nothing_for_other_jobs(small):
    modules = imported_by(small, "refresh", "--json")
    assert "patchbot.engine.writing.rewrite" in modules
    libraries = {"zstandard", "regex", "psutil", "unidiff", "logging", "dataclasses", "pickle", "socket", "email"}
    ours = ["bot", "forges", "resolve", "verify", "logs", "project.discovery", "engine.suggesting.suggest"]
    ours += [f"recipes.{name}" for name in (*SYSTEMS, "core", "dialects") if name != "folder"]
    assert modules & (libraries | {f"patchbot.{name}" for name in ours}) == set()


def test_the_pre_commit_hook_ignores_newer_releases(example):
    (hook,) = yaml.safe_load((CHECKOUT / ".pre-commit-hooks.yaml").read_text())
    _, *arguments = shlex.split(hook["entry"])
    assert example.run(*arguments).status == 0
    assert example.edit("patches/destdir.patch", "-\tcp tally", "-\tcp other").run(*arguments).status == 1


def test_the_cache_is_shown_and_pruned(small, tmp_path):
    upstream = Repository(tmp_path / "upstream").write({"f.txt": OLD}).commit()
    upstream.git("tag", "v1.9")
    small.write(settings(entry(upstream=f"{{git: '{upstream.root.as_uri()}'}}")))
    subprocess.run([*PATCHBOT, "check"], cwd=small.root, check=True, capture_output=True)
    assert upstream.root.as_uri() in small.run("cache", "--prune").out
    assert upstream.root.as_uri() not in small.run("cache", "--prune", "--days", "0").out
