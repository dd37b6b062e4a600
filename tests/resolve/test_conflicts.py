"""What goes between markers, what is said about it, and what --continue checks again."""

import subprocess

import pytest

from tests.cli.packaging import OLD, Repository, diff, entry, settings
from tests.engine.world import edit, numbered
from tests.resolve.projects import OURS, PATCHES, WORK, built, changed, choose, opened, packaged

CODE = '#include "util.h"\n' + numbered(40)
HEADERS = {"util.h": "int old_compare(char *a, char *b);\n"}, {"util.h": "int new_compare(char *a, char *b);\n"}


@pytest.mark.parametrize("upstreams", [[5], [20], [10, 15], [5, 10, 15, 20]])
def test_it_marks_as_many_regions_as_git(tmp_path, upstreams):
    ours = changed(OLD, **{f"default_{number}": f"ours_{number}" for number in (5, 10, 15, 20)})
    new = changed(OLD, **{f"default_{number}": f"theirs({number}, 0)" for number in upstreams})
    project = packaged(tmp_path / "project", {"p.patch": diff(OLD, ours)}, new={"f.txt": new})
    sides = Repository(tmp_path / "sides").write({"new": new, "old": OLD, "ours": ours})
    git = subprocess.run(["git", "merge-file", "--diff3", "new", "old", "ours"], cwd=sides.root, check=False)

    marked = opened(project).read("f.txt")

    assert marked.count("<<<<<<<") == git.returncode == len(upstreams)
    assert unlabelled(marked) == unlabelled(sides.read("new"))


def unlabelled(text):
    return [line[:7] if line[:1] in "<|>" else line for line in text.splitlines()]


@pytest.fixture
def calling(tmp_path):
    """One hunk conflicts, and another has two edits, of which one calls a function that upstream renamed."""
    ours = edit(
        CODE, "statement_5(", "ours(", "statement_27(", "fine(", "_30();\n", "_30();\nif (old_compare(p, q)) return;\n"
    )
    old, new = {"m.c": CODE, **HEADERS[0]}, {"m.c": edit(CODE, "statement_5();", "theirs(1, 2);"), **HEADERS[1]}
    return packaged(tmp_path / "project", {"p.patch": diff(CODE, ours, "m.c")}, old, new)


def test_each_conflict_has_its_reason_in_the_file_and_in_the_terminal(calling):
    out = calling.run("resolve").out

    lines = calling.read(f"{WORK}/m.c").splitlines()
    marked = {number: line for number, line in enumerate(lines, 1) if line.startswith("<<<<<<<")}
    assert ["old_compare" in line for line in marked.values()] == [False, True]
    assert "fine();" in lines
    for number, line in marked.items():
        assert f"line {number}: {line.removeprefix('<<<<<<< upstream 1.10: ')}\n" in out


def test_an_edit_that_fits_has_its_doubt_shown(tmp_path):
    ours = edit(CODE, "statement_5(", "ours(", "_30();\n", "_30();\nfree(buffer);\n")
    new = edit(CODE, "statement_5();", "theirs(1, 2);", "_36();\n", "_36();\nrelease(buffer);\n")
    project = packaged(tmp_path / "project", {"p.patch": diff(CODE, ours, "m.c")}, {"m.c": CODE}, {"m.c": new})

    out = " ".join(project.run("resolve").out.split())

    line = new.splitlines().index("release(buffer);") + 1
    assert f"Doubt: Upstream changed code close by that also uses `buffer`. m.c:{line}: release(buffer);" in out


def test_continue_objects_to_a_removed_name_until_it_is_mended(calling):
    work = opened(calling)
    choose(work, "ours(1, 2);\n", "m.c")
    choose(work, "if (old_compare(p, q)) return;\n", "m.c")

    refused = calling.run("resolve", "--continue")

    assert (refused.status, calling.git("status", "--short")) == (2, "")
    assert "old_compare" in refused.err
    work.edit("m.c", "old_compare", "new_compare")
    assert calling.run("resolve", "--continue").status == 0


def test_a_person_can_overrule_the_checks(calling):
    work = opened(calling)
    choose(work, "ours(1, 2);\n", "m.c")
    choose(work, "if (old_compare(p, q)) return;\n", "m.c")

    assert calling.run("resolve", "--continue", "--force").status == 0
    assert "old_compare" in built(calling).read("m.c")


def test_taking_the_patchs_whole_file_does_not_undo_upstreams_other_changes(project):
    opened(project).git("checkout", "--theirs", "f.txt")

    ran = project.run("resolve", "--continue")

    assert (ran.status, project.git("status", "--short")) == (2, "")
    assert "undoes all of upstream's changes to f.txt" in ran.err


def test_taking_the_patchs_whole_file_is_fine_where_upstream_changed_nothing_else(tmp_path):
    new = {"f.txt": changed(OLD, default_35="reworked(3, 5)")}
    project = packaged(tmp_path / "project", {"second.patch": PATCHES["second.patch"]}, new=new)
    opened(project).git("checkout", "--theirs", "f.txt")

    assert project.run("resolve", "--continue").status == 0


@pytest.mark.parametrize("order", [("a.c", "b.c"), ("b.c", "a.c")])
def test_a_hunk_that_follows_its_code_into_a_conflicted_file_is_kept(tmp_path, order):
    function = "void moved(void)\n{\n" + numbered(12, 101).replace("statement", "    statement") + "}\n"
    old = {"a.c": numbered(20, 201) + function, "b.c": numbered(30)}
    ours = {
        "a.c": edit(old["a.c"], "_106();\n", "_106();\n    fix();\n"),
        "b.c": edit(old["b.c"], "statement_20(", "ours("),
    }
    new = {"a.c": numbered(20, 201), "b.c": function + edit(old["b.c"], "statement_20();", "theirs(1, 2);")}
    project = packaged(tmp_path / "project", {"p.patch": "".join(diff(old[p], ours[p], p) for p in order)}, old, new)
    choose(opened(project), "ours(1, 2);\n", "b.c")

    assert project.run("resolve", "--continue").status == 0
    assert built(project).read("b.c") == edit(new["b.c"], "_106();\n", "_106();\n    fix();\n", "theirs", "ours")


def test_backups_are_announced_once(project):
    project.git("rm", "-r", "--cached", "patches")
    work = opened(project)
    choose(work, "setting_12 = both\n")
    first = project.run("resolve", "--continue").out
    choose(work, "setting_35 = both\n")

    second = project.run("resolve", "--continue").out

    assert ".patchbot/backups" in first
    assert "backups" not in second.replace(str(project.root), "")
    assert [path.read_text() for path in project.root.glob(".patchbot/backups/*/patches/second.patch")] == [
        PATCHES["second.patch"]
    ]


def test_a_dead_submodule_that_no_patch_touches_is_left_out(tmp_path):
    upstream = Repository(tmp_path / "upstream").write({"f.txt": OLD}).commit()
    upstream.write({".gitmodules": f'[submodule "vendor"]\npath = vendor\nurl = {(tmp_path / "gone").as_uri()}\n'})
    upstream.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor")
    for version, content in {"1.9": OLD, "1.10": changed(OLD, default_35="reworked(3, 5)")}.items():
        upstream.write({"f.txt": content}).git("add", "f.txt", ".gitmodules")
        upstream.git("commit", "--message", version)
        upstream.git("tag", version)
    project = Repository(tmp_path / "project").write({"patches/second.patch": PATCHES["second.patch"]})
    project.write(settings(entry(upstream=f"{{git: '{upstream.root.as_uri()}'}}"))).run("refresh")

    assert "vendor" in project.run("resolve").out
    choose(Repository(project / WORK), "setting_35 = both\n")
    assert project.run("resolve", "--continue").status == 0


def test_a_marker_names_the_pending_patch_whose_lines_are_missing(tmp_path):
    second = changed(OURS, fine="finer", default_35="our_second")
    project = packaged(tmp_path / "project", {"first.patch": diff(OLD, OURS), "second.patch": diff(OURS, second)})
    opened(project)
    assert "Builds on first.patch, which is not settled." in opened(project, "--skip").read("f.txt")


def test_an_accepted_patch_whose_hunks_stay_the_same_is_settled_for_good(tmp_path):
    code = "void run(void)\n{\n    p = find();\n    show(p);\n}\n"
    patch = "--- a/m.c\n+++ b/m.c\n@@ -3,0 +4 @@\n+    note(p);\n"
    releases = {"up/1.9/m.c": code, "up/1.10/m.c": edit(code, "(p)", "(p, 1)")}
    project = Repository(tmp_path / "project").write(settings() | releases | {"patches/a.patch": patch}).commit()
    assert project.run("refresh", "--accept", "a.patch", "--json").statuses == {"a.patch": "merged"}
    assert project.commit().run("check", "--json").statuses == {"a.patch": "clean"}


def test_markers_end_as_the_files_lines_do(tmp_path):
    old, new = b"one\r\ntwo\r\nthree\r\n", b"one\r\nrewritten\r\nthree\r\n"
    patch = b"--- a/f.txt\n+++ b/f.txt\n@@ -1,3 +1,3 @@\n one\r\n-two\r\n+ours\r\n three\r\n"
    project = packaged(tmp_path / "project", {"p.patch": patch}, {"f.txt": old}, {"f.txt": new})

    marked = (opened(project).root / "f.txt").read_bytes()

    assert marked.count(b"\r\n") == marked.count(b"\n") == 9
    assert "line 2: Upstream changed the same lines.\n" in project.run("resolve").out
