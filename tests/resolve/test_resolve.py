import subprocess

import pytest

from tests.cli.packaging import OLD, PATCHBOT, Repository, diff, entry, settings
from tests.resolve.projects import HEADER, NEW, PATCHES, WORK, built, changed, choose, opened, packaged


def test_the_work_tree_has_commits_markers_and_stages(project):
    work = opened(project)

    assert work.git("log", "--format=%s") == "settled.patch\ndemo 1.10\n"
    assert work.git("status", "--short") == "UU f.txt\n"
    assert (
        "<<<<<<< upstream 1.10: Upstream changed the same lines.\nsetting_12 = rewritten(1, 2)\n"
        "||||||| what the patch was written for\nsetting_12 = default_12\n"
        "=======\nsetting_12 = our_choice(12)\n>>>>>>> conflict.patch\n"
    ) in work.read("f.txt")
    assert "setting_25 = fine" in work.read("f.txt")
    assert project.git("status", "--short") == ""


def test_through_to_the_end(project):
    work = opened(project)
    choose(work, "setting_12 = our_choice(1, 2)\n")

    first = project.run("resolve", "--continue", folder=WORK)

    assert first.status == 1
    assert "second.patch" in first.out
    assert work.git("log", "--format=%s").split("\n")[:3] == ["blocked.patch", "conflict.patch", "settled.patch"]
    choose(work, "setting_35 = our_second(3, 5)\n")

    assert project.run("resolve", "--continue").status == 0
    assert project.read("patches/conflict.patch").startswith(HEADER)
    assert built(project).read("f.txt") == changed(NEW, default_3="early", default_25="finer").replace(
        "rewritten", "our_choice"
    ).replace("reworked", "our_second")
    assert set(project.run("check", "--json").statuses.values()) == {"clean"}
    assert not (project / ".patchbot/pending").exists()
    assert not (project / WORK).exists()


def test_git_mergetool_gets_all_three_sides(project):
    work = opened(project)
    tool = 'grep -q default_12 "$BASE" && grep -q our_choice "$REMOTE" && sed s/rewritten/both/ "$LOCAL" > "$MERGED"'
    work.git("config", "mergetool.script.cmd", tool)
    work.git("config", "mergetool.script.trustExitCode", "true")

    work.git("mergetool", "--tool=script", "--no-prompt")
    work.git("commit", "--message", "A commit does no harm")
    work.git("branch", "--move", "nor-does-another-name")

    assert project.run("resolve", "--continue").status == 1
    assert "+setting_12 = both(1, 2)" in project.read("patches/conflict.patch")


@pytest.mark.parametrize("kept", ["<<<<<<<", "|||||||", "=======", ">>>>>>>"])
def test_any_leftover_marker_is_refused(project, kept):
    work = opened(project)
    lines = work.read("f.txt").splitlines(keepends=True)
    work.write({"f.txt": "".join(line for line in lines if line[0] not in "<|=>" or line.startswith(kept))})
    work.git("add", "f.txt")

    ran = project.run("resolve", "--continue")

    assert ran.status == 2
    assert "markers are left at f.txt:" in ran.err
    assert project.git("status", "--short") == ""


def test_an_underline_is_no_marker(tmp_path):
    title = "Options\n=======\n"
    project = packaged(tmp_path / "project", old={"f.txt": OLD + title}, new={"f.txt": NEW + title})
    choose(opened(project), "setting_12 = both\n")

    assert "conflict.patch now changes f.txt" in project.run("resolve", "--continue").out


def test_an_empty_result_is_refused(project):
    opened(project).git("reset", "--hard")

    ran = project.run("resolve", "--continue")

    assert ran.status == 2
    assert "--drop" in ran.err


def test_taking_upstreams_side_and_dropping_leaves_nothing_behind(project):
    opened(project).git("reset", "--hard")

    project.run("resolve", "--drop")
    project.run("resolve", "--abort")

    assert [path.name for path in (project / WORK).parent.iterdir()] == [".gitignore"]


def test_a_look_at_the_bare_release_is_not_taken_for_the_resolution(project):
    work = opened(project)
    choose(work, "setting_12 = both\n")
    work.git("commit", "--all", "--message", "Mine")
    work.git("checkout", "release")

    assert "git switch patched" in project.run("resolve", "--continue").err
    assert project.git("status", "--short") == ""

    work.git("switch", "patched")
    project.run("resolve", "--continue")
    assert "+setting_12 = both" in project.read("patches/conflict.patch")


@pytest.mark.parametrize("option", ["--skip", "--drop", "--abort"])
def test_commits_that_are_not_checked_out_are_kept(tmp_path, option):
    project = packaged(tmp_path / "project", {name: PATCHES[name] for name in ("conflict.patch", "second.patch")})
    work = opened(project)
    choose(work, "setting_12 = both\n")
    work.git("commit", "--all", "--message", "An hour of work")
    work.git("checkout", "release")

    project.run("resolve", option)
    project.run("resolve", "--abort")

    assert "An hour of work" in Repository(work.root.with_name("kept-1")).git("log", "--branches")


def test_skip_and_drop(project):
    opened(project)

    assert "second.patch" in project.run("resolve", "--skip").out
    last = project.run("resolve", "--drop")

    assert last.status == 1
    assert "2 patches still pending" in last.out
    assert project.read("patches/conflict.patch") == PATCHES["conflict.patch"]
    assert project.run("check", "--json").statuses == {
        "settled.patch": "clean",
        "conflict.patch": "conflict",
        "blocked.patch": "blocked",
    }


@pytest.mark.parametrize("option", ["--skip", "--drop"])
def test_edits_that_go_into_no_patch_are_kept(project, option):
    work = opened(project)
    choose(work, "an hour of work\n")

    assert "edits-1" in project.run("resolve", option).out
    assert "kept-1" in project.run("resolve", "--abort").out

    assert "an hour of work" in Repository(work.root.with_name("kept-1")).git("show", "edits-1:f.txt")


def test_starting_again_leaves_edits_alone_and_abort_keeps_them(project):
    work = opened(project)
    choose(work, "an hour of work\n")

    opened(project)
    assert project.run("resolve", "--edit", "settled.patch").status == 2
    assert "an hour of work" in work.read("f.txt")

    assert project.run("resolve", "--abort").status == 0
    assert "an hour of work" in project.read(".patchbot/resolve/kept-1/f.txt")
    assert project.git("status", "--short") == ""


def test_abort_removes_an_untouched_work_tree(project):
    opened(project)

    project.run("resolve", "--abort")

    assert [path.name for path in (project / WORK).parent.iterdir()] == [".gitignore"]


def test_a_file_that_git_ignores_is_kept(tmp_path):
    project = packaged(tmp_path / "project", new={".gitignore": "*.local\n"})
    opened(project).write({"notes.local": "an hour of work\n"})

    project.run("resolve", "--abort")

    assert project.read(".patchbot/resolve/kept-1/notes.local") == "an hour of work\n"


def test_a_disk_that_fills_up_after_the_patch_is_written_loses_nothing(project):
    work = opened(project)
    choose(work, "setting_12 = both\n")
    (work / ".git/patchbot.new").symlink_to("/dev/full")
    assert project.run("resolve", "--continue").status == 3

    assert "--abort" in project.run("resolve", "--continue").err
    project.run("resolve", "--abort")

    assert ">>>>>>> second.patch" in opened(project).read("f.txt")
    assert "+setting_12 = both" in project.read("patches/conflict.patch")


def test_a_patch_that_changed_meanwhile_is_not_overwritten(project):
    choose(opened(project), "setting_12 = both\n")
    project.edit("patches/conflict.patch", "our choice", "a colleague's choice")

    assert project.run("resolve", "--continue").status == 2
    assert "+setting_12 = our_choice(12)" in project.read("patches/conflict.patch")


def test_new_files_must_be_added_or_left_out(project):
    work = opened(project)
    choose(work, "setting_12 = both\n")
    work.write({"wanted.service": "new\n", "generated.txt": "by the build\n", "f.o": b"\0", "f.txt.orig": OLD})

    refused = project.run("resolve", "--continue")
    work.git("add", "wanted.service")
    project.run("resolve", "--continue", "--ignore-untracked")

    assert "does not track generated.txt, wanted.service." in refused.err
    assert "b/wanted.service" in project.read("patches/conflict.patch")
    assert "generated" not in project.read("patches/conflict.patch")
    assert (work / "generated.txt").exists()


def test_a_file_that_is_gone_needs_a_decision(tmp_path):
    patch = diff("one\ntwo\n", "one\nours\n", "gone.txt") + PATCHES["settled.patch"]
    project = packaged(tmp_path / "project", {"both.patch": patch}, old={"gone.txt": "one\ntwo\n"})
    work = opened(project)

    assert "Nothing is decided for gone.txt" in project.run("resolve", "--continue").err
    work.git("rm", "--force", "gone.txt")

    assert project.run("resolve", "--continue").status == 0
    assert built(project).files() == {"f.txt": changed(NEW, default_3="early").encode()}


def test_it_tells_where_the_code_of_a_gone_file_went(tmp_path):
    code = OLD.replace("setting", "option").replace("default", "value")
    patch = diff(code, changed(code, value_12="ours"), "old.txt")
    moved = changed(code, value_12="theirs").splitlines(keepends=True)[6:18]
    project = packaged(tmp_path / "project", {"p.patch": patch}, {"old.txt": code}, {"f.txt": NEW + "".join(moved)})

    out = project.run("resolve").out

    assert "old.txt (not in this release" in out
    assert "has most likely gone to f.txt:" in out


def test_a_superseded_patch_opens_with_the_evidence_against_a_drop(tmp_path):
    ours = OLD.replace(
        "setting_20 = default_20\n", "".join(f"limit_{n} = checked_bound(input_{n})\n" for n in "abcdef")
    )
    new = {"f.txt": ours.replace("checked_bound(input_f)", "other_way(f)")}
    project = packaged(tmp_path / "project", {"CVE-2025-1234.patch": diff(OLD, ours)}, new=new)

    assert "  names CVE-2025-1234\n  not found: limit_f = checked_bound(input_f)\n" in project.run("resolve").out


@pytest.mark.parametrize(("old", "new"), [("part", "part/new.txt"), ("part/old.txt", "part")])
def test_a_patch_whose_file_cannot_be_laid_out_does_not_stop_the_rest(tmp_path, old, new):
    patches = {"first.patch": diff("one\ntwo\n", "one\nours\n", old), **PATCHES}
    project = packaged(tmp_path / "project", patches, old={old: "one\ntwo\n"}, new={new: "other\n"})

    ran = project.run("resolve")

    assert "first.patch cannot be opened" in ran.out
    assert ">>>>>>> conflict.patch" in project.read(f"{WORK}/f.txt")
    assert project.run("resolve", "--abort").out == ""


def test_the_releases_own_settings_are_not_taken_for_ours(tmp_path):
    project = packaged(tmp_path / "project", new=settings())
    choose(opened(project), "setting_12 = both\n")

    assert "conflict.patch now changes f.txt" in project.run("resolve", "--continue", folder=WORK).out


def test_a_shell_that_is_left_in_the_removed_work_tree_is_told_so(project):
    twice = ["sh", "-c", '"$@" resolve --abort; "$@" check', "sh", *PATCHBOT]

    ran = subprocess.run(twice, cwd=opened(project).root, capture_output=True, text=True)

    assert "This folder was removed" in ran.stderr


def test_edit_refreshes_the_later_patches(tmp_path):
    first = changed(OLD, default_3="early")
    patches = {"first.patch": diff(OLD, first), "later.patch": diff(first, changed(first, default_5="late"))}
    project = packaged(tmp_path / "project", patches)

    opened(project, "--edit", "patches/first.patch").edit("f.txt", "early\n", "earlier\n# and why\n")

    assert project.run("resolve", "--continue").status == 0
    assert built(project).read("f.txt") == changed(NEW, default_3="earlier\n# and why", default_5="late")


def test_an_edit_that_breaks_a_later_patch_opens_that_one(tmp_path):
    first = changed(OLD, default_3="early")
    patches = {"first.patch": diff(OLD, first), "later.patch": diff(first, changed(first, early="late"))}
    project = packaged(tmp_path / "project", patches)
    opened(project, "--edit", "first.patch").edit("f.txt", "early\n", "otherwise\n")

    work = opened(project, "--continue")

    assert ">>>>>>> later.patch" in work.read("f.txt")


def test_an_edit_without_changes_keeps_every_byte(project):
    opened(project, "--edit", "settled.patch")

    project.run("resolve", "--continue")

    assert project.git("status", "--short") == ""
    assert not (project / WORK).exists()


def test_bytes_survive_git_settings_and_upstreams_attributes(tmp_path, monkeypatch):
    name, old, new = "a é.txt", b"one\r\ncaf\xe9\r\nthree\r\n", b"one\r\nrewritten\r\nthree\r\n"
    patch = f"--- a/{name}\t\n+++ b/{name}\t\n".encode() + b"@@ -1,3 +1,3 @@\n one\r\n-caf\xe9\r\n+th\xe9\r\n three\r\n"
    settings = {".gitattributes": "* text eol=lf\n", ".gitignore": "*.txt\n"}
    project = packaged(tmp_path / "project", {"p.patch": patch}, old={name: old}, new={name: new, **settings})
    (tmp_path / "config").write_text(
        "[core]\nautocrlf = true\n[commit]\ngpgSign = true\n[user]\nuseConfigOnly = true\n"
    )
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))

    opened(project).write({name: b"one\r\nboth \xe9\r\nthree\r\n"})

    assert project.run("resolve", "--continue").status == 0
    assert built(project).files()[name] == b"one\r\nboth \xe9\r\nthree\r\n"


@pytest.mark.parametrize(
    "options", [["--continue"], ["--skip"], ["--drop"], ["--abort"], ["--skip", "--drop"], ["--edit", "x"], ["other"]]
)
def test_wrong_usage_changes_nothing(project, options):
    before = project.files()

    assert project.run("resolve", *options).status == 2
    assert project.files() == before


def test_it_goes_on_to_the_next_series(tmp_path):
    project = packaged(tmp_path / "project", {"second.patch": PATCHES["second.patch"]})
    project.write({"more/other.patch": PATCHES["second.patch"]})
    project.write(settings(entry(version='"1.10"'), entry("more", "more"))).run("refresh")
    choose(opened(project), "setting_35 = both\n")

    assert ">>>>>>> other.patch" in opened(project, "--continue").read("f.txt")


@pytest.mark.parametrize("failing", [entry("bad", "nowhere"), entry("bad", "more", version='"0.1"')])
def test_one_series_failing_does_not_stop_the_others(tmp_path, failing):
    project = packaged(tmp_path / "project", {"second.patch": PATCHES["second.patch"]})
    project.write(settings(failing, entry(version='"1.10"')) | {"more/other.patch": PATCHES["settled.patch"]})
    choose(opened(project), "setting_35 = both\n")

    ran = project.run("resolve", "--continue")

    assert (ran.status, ran.err.startswith("patchbot: bad: ")) == (2, True)
    assert "demo 1.10: nothing is left to resolve" in ran.out
