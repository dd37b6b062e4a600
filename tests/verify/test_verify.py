import subprocess
import time
from contextlib import suppress

import psutil
import pytest
import yaml

from patchbot.verify.command import MAX_OUTPUT, run_command
from tests.cli.packaging import MOVES, NEW, OLD, PATCHBOT, RELEASES, Repository, diff
from tests.tools import require_program

ON_NEW = "grep -q heading f.txt"


@pytest.fixture
def project(tmp_path):
    return Repository(tmp_path / "project").write(RELEASES | {"patches/moves.patch": MOVES})


def configure(project, command, **more):
    entry = {"name": "demo", "path": "patches", "version": "1.9", "upstream": {"directory": "up/{version}"}}
    project.write({"patchbot.yaml": yaml.safe_dump({"series": [{**entry, "verify": command, **more}]})})


def verified(project, command, **more):
    configure(project, command, **more)
    ran = project.run("check", "--verify", "--json")
    return ran.status, ran.series[0]["verify"]


def written_pid(path):
    deadline = time.monotonic() + 30
    while not (path.exists() and path.read_text().endswith("\n")) and time.monotonic() < deadline:
        time.sleep(0.05)
    return int(path.read_text())


def has_ended(pid):
    deadline = time.monotonic() + 10
    with suppress(psutil.NoSuchProcess):
        while psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.05)
    return True


@pytest.mark.parametrize(
    ("command", "status", "outcome"),
    [
        ("grep -q ours f.txt", 0, "passed"),
        (f"! {ON_NEW}", 1, "regressed"),
        (ON_NEW, 0, "fixed"),
        ("false", 0, "already-failing"),
        (f"! {ON_NEW} || cp f.txt /dev/full", 0, "spurious"),
        (f"! {ON_NEW} || kill -9 $$", 0, "spurious"),
        (f"! {ON_NEW} || {{ echo 'curl: (6) Could not resolve host: example.org'; exit 6; }}", 0, "spurious"),
        (f"! {ON_NEW} && cp f.txt /dev/full", 0, "spurious"),
        (f"{ON_NEW} || cp f.txt /dev/full", 0, "passed"),
        ("cp f.txt /dev/full; true", 0, "passed"),
        (f"cp f.txt /dev/full; echo 'PASS: full disk'; ! {ON_NEW}", 1, "regressed"),
        (None, 0, "skipped"),
    ],
)
def test_outcomes(project, command, status, outcome):
    ran_status, verification = verified(project, command)

    assert (ran_status, verification["outcome"]) == (status, outcome)
    assert verification["culprit"] is None


def test_nothing_runs_while_a_patch_is_unsettled(project):
    project.write({"patches/conflict.patch": diff(OLD, OLD.replace("default_20\n", "other\n"))})

    assert verified(project, f"touch {project / 'ran'}")[1]["outcome"] == "skipped"
    assert not (project / "ran").exists()


def test_a_patch_that_applies_cleanly_breaks_a_c_build(project):
    require_program("cc")
    main = '#include "api.h"\n\nint main(void)\n{\n\treturn 0;\n}\n'
    project.write(
        {
            "up/1.9/api.h": "static int scale(int value) { return value; }\n",
            "up/1.10/api.h": "static int scale(int value, int by) { return value * by; }\n",
            "up/1.9/main.c": main,
            "up/1.10/main.c": main,
            "patches/scale.patch": diff(main, main.replace("return 0", "return scale(0)"), "main.c"),
            "patches/touch.patch": diff(OLD, OLD.replace("default_35\n", "also ours\n")),
        }
    )
    configure(project, "cc -o demo main.c && ./demo")
    before = project.files()

    ran = project.run("check", "--verify", "--json")

    verification = ran.series[0]["verify"]
    assert (ran.status, ran.statuses["scale.patch"], verification["outcome"]) == (1, "clean", "regressed")
    assert (verification["upstream_fails"], verification["culprit"]) == (False, "scale.patch")
    assert "too few arguments" in verification["excerpt"]
    assert project.files() == before


def test_upstream_fails_too_and_the_excerpt_has_the_error(project):
    noisy = f"! {ON_NEW} || {{ seq 5000; echo 'a.c:1:1: error: the cause'; seq 5000; exit 1; }}"

    verification = verified(project, noisy)[1]

    assert (verification["upstream_fails"], verification["culprit"]) == (True, None)
    assert "the cause" in verification["excerpt"]
    assert len(verification["excerpt"].splitlines()) < 30


@pytest.mark.parametrize(("accidents", "outcome", "runs"), [(1, "passed", 3), (2, "spurious", 2)])
def test_an_accident_is_retried_once_in_a_fresh_tree(project, accidents, outcome, runs):
    tally = project / "runs"
    command = f"mkdir fresh && echo >> {tally} && {{ [ $(wc -l < {tally}) -gt {accidents} ] || cp f.txt /dev/full; }}"

    assert verified(project, command)[1]["outcome"] == outcome
    assert len(tally.read_text()) == runs


def test_a_timeout_is_spurious_and_ends_the_whole_group(project):
    command = f"trap '' TERM; sleep 600 & echo $! > {project / 'pid'}; wait"

    verification = verified(project, command, verify_timeout=1)[1]

    assert verification["outcome"] == "spurious"
    assert "ran out of time" in verification["reason"]
    assert has_ended(written_pid(project / "pid"))


def test_a_pending_patch_that_is_dropped_leaves_no_baseline(project):
    project.write({"patches/old.patch": diff(NEW.replace("default_30", "never"), NEW)})
    configure(project, "false")

    ran = project.run("refresh", "--verify", "--json", "--drop", "old.patch")

    assert (ran.status, ran.series[0]["verify"]["outcome"]) == (1, "regressed")


def test_what_a_passing_command_leaves_running_is_ended(tmp_path):
    finished = run_command("sleep 600 & echo $!", tmp_path, 300)

    assert finished.status == 0
    assert has_ended(int(finished.output))


def test_the_build_dies_with_patchbot(project, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(project.root.parent))
    configure(project, f"sleep 600 & echo $! > {project / 'pid'}; wait")

    with subprocess.Popen([*PATCHBOT, "check", "--verify"], cwd=project.root) as patchbot:
        try:
            pid = written_pid(project / "pid")
        finally:
            patchbot.kill()

    assert has_ended(pid)


def test_only_the_end_of_a_flood_is_kept(tmp_path):
    finished = run_command(f"yes | head -c {3 * MAX_OUTPUT}; cat; echo end", tmp_path, 300)

    assert (finished.status, len(finished.output), finished.output[-4:]) == (0, MAX_OUTPUT, b"end\n")


def test_the_command_gets_build_settings_but_no_secrets(tmp_path, monkeypatch):
    for name in ("GITHUB_TOKEN", "GITHUB_PATH", "DEPLOY", "CARGO_REGISTRY_TOKEN", "SSH_AUTH_SOCK", "GIT_ASKPASS"):
        monkeypatch.setenv(name, "hush")
    monkeypatch.setenv("PIP_INDEX_URL", "https://packager:hush@example.org/simple")
    monkeypatch.setenv("https_proxy", "packager:hush@example.org:3128")
    monkeypatch.setenv("CFLAGS", "-O1")

    environment = run_command("env", tmp_path, 300).output

    assert b"CFLAGS=-O1" in environment
    assert b"hush" not in environment
