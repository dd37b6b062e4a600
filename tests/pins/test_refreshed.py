"""After a bump by hand, quilt gives each hunk the context of the place where GNU patch put it."""

import os
import shutil
import subprocess

import pytest

from tests.cli.packaging import diff, settings
from tests.pins.test_bases import (
    FIRST,
    FIX,
    GAP,
    RECORD,
    REWRITTEN,
    TOP,
    bump,
    function,
    patched_function,
    project,
    releases_read,
)
from tests.tools import require_program

__all__ = ["project", "releases_read"]
LOOKALIKE = "int top;\n" + function("cache") + FIRST
ALARM = "hunk 1 of m.c was refreshed where GNU patch put it, and a merge from 1.9 disagrees"
BLOCK = "int f(void)\n{\n\ta();\n\tb();\n\tif (x)\n\t\treturn 1;\n\n\n\tc();\n\treturn 0;\n}\n"
CHECKED = BLOCK.replace("\n\n\n", "\n\n\tif (too_long(name))\n\t\treturn 1;\n\n\n")
ASTRAY = {
    "on a lookalike": (FIRST, FIX, LOOKALIKE),
    "on the one that is left": (FIRST, FIX, REWRITTEN),
    "with fuzz, on one that is then unique": (FIRST, FIX, REWRITTEN.replace("c()", "d()")),
    "a second time": (BLOCK, diff(BLOCK, CHECKED, "m.c"), CHECKED),
}


def quilt_refresh(project, version="1.10"):
    source = shutil.copytree(project / f"up/{version}", project.root.with_name(f"quilt-{version}"))
    (project / "patches/series").write_text("fix.patch\n")
    environment = os.environ | {"QUILT_PATCHES": str(project / "patches")}
    for command in ["push"], ["refresh", "-p", "ab", "--no-index", "--no-timestamps"]:
        subprocess.run([require_program("quilt"), "--quiltrc=-", *command], cwd=source, env=environment, check=True)
    return project


def released(project, new):
    return bump(project).write({"up/1.10/m.c": new})


def verdict(project, command="check"):
    ran = project.run(command, "--json")
    (patch,) = ran.series[0]["patches"]
    return ran.status, patch["status"], ALARM[1:] in patch["reason"]


TOLD, QUIET = (1, "conflict", True), (0, "clean", False)


@pytest.mark.parametrize("way", ["uncommitted", "with the bump", "after the bump", "after patchbot's"])
@pytest.mark.parametrize("how", ASTRAY)
def test_a_hunk_that_went_astray_needs_a_person_once(empty, how, way):
    old, patch, new = ASTRAY[how]
    project = empty.write({"up/1.9/m.c": old, "up/1.10/m.c": new, "patches/fix.patch": patch} | settings()).commit()
    if way == "after patchbot's" and project.run("refresh").status == 0:
        project.git("checkout", "patches")
    if bump(project) and way.startswith("after"):
        project.commit()
    if quilt_refresh(project) and way != "uncommitted":
        project.commit()
    assert [verdict(project, command) for command in ("check", "refresh", "check")] == [TOLD] * 3
    assert project.run("refresh", "--from", "1.10").status == 0
    assert verdict(project.commit()) == QUIET


def test_a_recent_refresh_after_a_bump_long_ago(project, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2001-01-01T00:00:00Z")
    released(project, REWRITTEN.replace("c()", "d()")).commit()
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2003-01-01T00:00:00Z")
    assert [verdict(quilt_refresh(project)), verdict(project.commit())] == [TOLD] * 2


def test_the_record_keeps_the_alarm(project):
    assert verdict(quilt_refresh(released(project, LOOKALIKE)), "refresh") == TOLD
    shutil.rmtree(project / ".git")
    assert verdict(project) == TOLD


def test_the_real_base_may_lie_two_bumps_back(project):
    released(project, LOOKALIKE).commit()
    bump(project, "1.11").write({"up/1.11/m.c": "int more;\n" + LOOKALIKE})
    assert verdict(quilt_refresh(project, "1.11").commit()) == TOLD


def test_a_new_name_hides_nothing(project):
    quilt_refresh(released(project, LOOKALIKE)).git("mv", "patches/fix.patch", "patches/0001-fix.patch")
    assert verdict(project.write({"patches/series": "0001-fix.patch\n"}).commit()) == TOLD


def test_nor_does_a_hunk_that_a_person_rewrote(project):
    fixed = FIRST.replace("0666", "0600", 1)
    project.write(
        {"up/1.9/m.c": FIRST + TOP, "patches/fix.patch": diff(FIRST + TOP, fixed + TOP.replace("= 1", "= 2"), "m.c")}
    )
    new = LOOKALIKE + TOP.replace("= 1", "= 5")
    released(project.commit(), new)
    project.write({"patches/fix.patch": diff(new, new.replace("0666", "0600", 1).replace("= 5", "= 6"), "m.c")})
    assert verdict(project) == TOLD


@pytest.mark.parametrize("committed", [False, True])
def test_the_earlier_form_can_be_restored(project, committed):
    assert verdict(quilt_refresh(released(project, LOOKALIKE)).commit()) == TOLD
    if project.write({"patches/fix.patch": FIX}) and committed:
        project.commit()
    assert (project.run("refresh").status, patched_function(project)) == (0, "history")
    assert verdict(project.commit()) == QUIET


def test_a_hunk_that_a_person_moved_raises_no_alarm(project):
    new = function("cache") + function("saved_history") + function("logfile")
    moved = function("cache") + function("saved_history", "open(path, 0600)") + function("logfile")
    assert verdict(released(project, new).write({"patches/fix.patch": diff(new, moved, "m.c")}).commit()) == QUIET


@pytest.mark.parametrize("refreshed_first", [False, True])
def test_nor_does_one_that_resolve_leaves_where_gnu_patch_put_it(project, refreshed_first):
    if released(project, REWRITTEN) and refreshed_first:
        quilt_refresh(project)
    assert project.run("refresh").status == 1
    project.commit().run("resolve")
    (path,) = (
        path for path in project.root.parent.rglob("m.c") if "0600" in path.read_text() and "quilt-" not in str(path)
    )
    path.write_text("int ours;\n" + REWRITTEN.replace("0666", "0600"))
    assert project.run("resolve", "--continue", "--force").status == 0
    assert verdict(project.commit()) == QUIET


def test_a_confirmed_patch_stays_so_when_its_lines_are_renumbered(project):
    quilt_refresh(released(project, LOOKALIKE)).edit("patches/fix.patch", "@@ -4,7 +4,7", "@@ -3,7 +3,7")
    assert project.run("refresh", "--from", "1.10").status == 0
    assert verdict(project.commit()) == QUIET


def test_a_sound_refresh_is_looked_at_once(project, releases_read):
    assert verdict(quilt_refresh(released(project, GAP[:22] + FIRST)).commit()) == QUIET
    releases_read.clear()
    assert (verdict(project, "refresh"), releases_read, (project / RECORD).exists()) == (QUIET, {"1.10"}, False)


def test_and_an_old_one_never(project, releases_read, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2001-01-01T00:00:00Z")
    quilt_refresh(released(project, GAP[:22] + FIRST.replace("c()", "d()"))).commit()
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2001-03-01T00:00:00Z")
    assert (verdict(project.write({"README": "More\n"}).commit()), releases_read) == (QUIET, {"1.10"})


def test_restoring_a_patch_that_upstream_took_drops_it(empty):
    old, patch, new = ASTRAY["a second time"]
    project = empty.write({"up/1.9/m.c": old, "up/1.10/m.c": new, "patches/fix.patch": patch} | settings()).commit()
    assert verdict(quilt_refresh(bump(project)).commit(), "refresh") == TOLD
    assert verdict(project.commit().write({"patches/fix.patch": patch}), "refresh") == (0, "upstreamed", False)
