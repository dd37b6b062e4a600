"""A refresh is all or nothing, whatever happens while it runs."""

import errno
import os
import shutil
import signal
import stat
import subprocess
import sys
from itertools import count
from multiprocessing import get_context

import pytest

from patchbot.rebase.parallel import in_processes
from tests.cli.packaging import MOVES, PATCHBOT, TAKEN, Repository, entry, settings

CREATES = ("open", "os.mkdir", "os.symlink")
WRITES = (*CREATES, "os.rename", "os.remove", "os.rmdir", "os.chmod")
STRUCK = 100


def refresh_with_fault(repository, nth, fault):
    """Runs a real refresh in a fork, where `fault` is called before the nth write to the repository and all later."""

    def child():
        writes = count(1)
        struck = []

        def audit(event, arguments):
            inside = event in WRITES and str(arguments[0]).startswith(str(repository.root))
            if inside and (event != "open" or arguments[2] & os.O_CREAT) and next(writes) >= nth:
                struck.append(event)
                fault(event, len(struck) == 1)

        sys.addaudithook(audit)
        status = repository.run("refresh", "--json").status
        os._exit(status + STRUCK * bool(struck))

    process = get_context("fork").Process(target=child)
    process.start()
    process.join()
    return process.exitcode


def kill(event, is_first):
    os.kill(os.getpid(), signal.SIGKILL)


def full_disk(event, is_first):
    if event in CREATES:
        raise OSError(errno.ENOSPC, "No space left on device")


def one_error(event, is_first):
    if is_first:
        raise OSError(errno.EIO, "Input/output error")


def control_c(event, is_first):
    if is_first:
        raise KeyboardInterrupt


@pytest.mark.parametrize("fault", [kill, full_disk, one_error, control_c])
def test_a_fault_at_every_write(small, tmp_path, fault):
    small.write({"patches/series": "moves.patch\ntaken.patch\nclashes.patch\n"})
    small.write({"patches/clashes.patch": TAKEN.replace("-setting_20 = default_20", "-not there")})
    small.commit().edit("patches/taken.patch", "--- a/", "Not committed yet\n--- a/")
    before, report = small.files(), small.run("check", "--json")
    undisturbed = Repository(shutil.copytree(small.root, tmp_path / "undisturbed"))
    undisturbed.run("refresh")
    after = undisturbed.files()
    for nth in count(1):
        copy = Repository(shutil.copytree(small.root, tmp_path / str(nth)))
        status = refresh_with_fault(copy, nth, fault)
        if status == 1:
            break
        if status == STRUCK + 1:  # The fault met a write that did not matter.
            assert copy.files() == after
            continue
        assert fault is kill or copy.files() == before
        checked = copy.run("check", "--json")
        assert checked.out == report.out
        assert "interrupted" in checked.err or copy.files().items() >= before.items()
        assert copy.run("refresh", "--json").statuses == report.statuses
        assert copy.files() == after
        backups = copy.root.glob(".patchbot/backups/*/patches/taken.patch")
        assert {backup.read_bytes() for backup in backups} == {before["patches/taken.patch"]}
    assert nth > 15


def test_an_edit_after_a_kill_is_not_undone(small):
    def kill_once_it_is_refreshed(event, is_first):
        if small.read("patches/moves.patch") != MOVES:
            kill(event, is_first)

    assert refresh_with_fault(small, 1, kill_once_it_is_refreshed) == -signal.SIGKILL
    small.edit("patches/moves.patch", "--- a/", "A new description\n--- a/")
    assert small.run("refresh").status == 0
    assert small.read("patches/moves.patch").startswith("A new description\n")
    assert small.read("patches/series") == "moves.patch\n"


@pytest.mark.parametrize("path", ["patches/moves.patch", "patches/taken.patch", "patches/series", "patchbot.yaml"])
def test_a_file_edited_during_the_run_is_kept(small, path):
    small.write(settings(entry(more=f"    verify: echo '# edited' >> '{small / path}'\n")))
    before = small.files()
    ran = small.run("refresh", "--verify")
    assert ran.status == 3
    assert f"{path} changed while patchbot was working" in ran.err
    assert small.files() == before | {path: before[path] + b"# edited\n" * 2}


def test_runs_at_once(example, tmp_path):
    alone = Repository(shutil.copytree(example.root, tmp_path / "alone"))
    alone.run("refresh")
    runs = [subprocess.Popen([*PATCHBOT, "refresh"], cwd=example.root, stdout=subprocess.DEVNULL) for _ in range(3)]
    assert [run.wait() for run in runs] == [1, 1, 1]
    assert example.files() == alone.files()


def test_backs_up_only_what_git_could_not_restore(small):
    small.commit().edit("patches/taken.patch", "--- a/", "Not committed yet\n--- a/")
    ran = small.run("refresh")
    (backup,) = [path for path in small.root.glob(".patchbot/backups/*/**/*") if path.is_file()]
    assert backup.read_text() == "Not committed yet\n" + TAKEN
    assert str(backup.parents[1]) in ran.err
    assert ".patchbot" not in small.git("status", "--short")


def test_modes_are_kept(small):
    (small / "patches/moves.patch").chmod(0o750)
    small.run("refresh")
    assert small.read("patches/moves.patch") != MOVES
    assert stat.S_IMODE((small / "patches/moves.patch").stat().st_mode) == 0o750


def test_never_writes_through_a_symlink(small, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (small / ".patchbot").symlink_to(tmp_path / "elsewhere")
    before = small.files()
    assert small.run("refresh").status == 2
    assert (small.files(), list((tmp_path / "elsewhere").iterdir())) == (before, [])


@pytest.mark.parametrize("path", ["../outside", ".git/hooks/pre-commit", "/outside"])
def test_a_journal_cannot_lead_outside(small, path):
    change = f'{{"path": "{path}", "before": {{"content": "eA==", "mode": 33261}}, "after": null}}'
    assert small.write({".patchbot-journal": f'{{"format": 1, "changes": [{change}]}}'}).run("refresh").status == 2
    assert not (small / path).exists()


def test_jobs_run_at_once_and_a_killed_one_fails_alone():
    both_running = get_context("fork").Barrier(2, timeout=30)

    def work(item):
        if item == "dies":
            kill(None, True)
        both_running.wait()
        return item.upper()

    results = in_processes(work, ["a", "dies", "b"], 2, lambda item, how: how)
    assert results == ["A", "was killed by SIGKILL", "B"]


def test_a_journal_of_the_first_release(small):
    journal = (
        '{"format": 1, "changes": [{"path": "a", "before": {"content": "b2xkCg==", "mode": 33188}, "after": '
        '{"content": "bmV3Cg==", "mode": 33188}}, {"path": "b", "before": {"content": "Z29uZQo=", "mode": 33188}, '
        '"after": null}]}'
    )
    assert small.write({".patchbot-journal": journal, "a": "new\n"}).run("refresh").status == 0
    assert (small.read("a"), small.read("b")) == ("old\n", "gone\n")
