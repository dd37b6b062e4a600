"""A patch is carried from the release that it was written for, whoever moved the version."""

import shutil
import subprocess

import pytest

from tests.cli.packaging import MOVES, TAKEN, Repository, diff, entry, gnu_patch, settings

RECORD = ".patchbot/pending/demo.json"


def function(name, call="open(path, 0666)"):
    body = "".join(f"    {line};\n" for line in ("int fd", "setup()", "prepare()", f"fd = {call}", "a()", "b()", "c()"))
    return f"int {name}(void)\n{{\n{body}}}\n\n"


FIRST = function("history") + function("logfile")
FIX = diff(FIRST, FIRST.replace("0666", "0600", 1), "m.c")
SHIFTED = function("cache") + FIRST
"""The patch applies exactly, in the wrong function."""
REWRITTEN = function("history", "openat(dir, path, mode)") + function("logfile")
"""Only the lookalike is left."""


@pytest.fixture
def project(empty):
    releases = {"up/1.9/m.c": FIRST, "up/1.10/m.c": SHIFTED}
    return empty.write(releases | settings() | {"patches/fix.patch": FIX}).commit()


def bump(project, version="1.10"):
    return project.write(settings(entry(version=f'"{version}"')))


def patched_function(project, version="1.10", patch="patches/fix.patch"):
    source = shutil.copytree(project / f"up/{version}", project.root.with_name("source"), dirs_exist_ok=True)
    gnu_patch(source, project / patch)
    return (source / "m.c").read_text().partition("0600")[0].rpartition("\nint ")[2].removeprefix("int ").split("(")[0]


@pytest.mark.parametrize("committed", [False, True])
def test_the_patch_stays_in_its_function(project, committed):
    if bump(project) and committed:
        project.commit()
    assert project.run("check", "--json").statuses == {"fix.patch": "merged"}
    assert (project.run("refresh").status, patched_function(project)) == (0, "history")
    ran = project.commit().run("check", "--json")
    assert (ran.statuses, ran.series[0]["notes"]) == ({"fix.patch": "clean"}, [])


def test_a_hand_bump_and_a_refresh_give_what_a_refresh_gives(small, tmp_path):
    by_hand = Repository(shutil.copytree(small.commit().root, tmp_path / "by-hand"))
    ran = bump(by_hand).commit().run("refresh", "--json")
    assert (ran.statuses, by_hand.files()) == (small.run("refresh", "--json").statuses, small.files())


def test_through_two_bumps_a_rename_and_a_new_header_long_ago(project, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2001-01-01T00:00:00Z")
    bump(project).commit().git("mv", "patches/fix.patch", "patches/0001-fix.patch")
    project.commit().edit("patches/0001-fix.patch", "--- a/", "Forwarded: no\n--- a/").commit()
    bump(project, "1.11").write({"up/1.11/m.c": SHIFTED}).commit()
    assert project.run("refresh").status == 0
    assert patched_function(project, "1.11", "patches/0001-fix.patch") == "history"


def test_a_patch_that_was_merged_after_the_bump(project):
    project.git("mv", "patches/fix.patch", "fix.txt")
    project.write({"patches/.gitkeep": ""}).commit().git("switch", "--create", "fix")
    project.write({"patches/fix.patch": FIX}).commit().git("switch", "main")
    bump(project).commit().git("merge", "--no-edit", "fix")
    assert (project.run("refresh").status, patched_function(project)) == (0, "history")


def test_a_build_that_is_older_than_its_settings(empty):
    build = Repository(empty / "package")
    build.write({"up/1.9/m.c": FIRST, "up/1.10/m.c": SHIFTED, "patches/fix.patch": FIX, "VERSION": "1.9\n"})
    empty.commit().write({"package/VERSION": "1.10\n"}).commit()
    build.write(settings(entry(version='{file: VERSION, pattern: "{version}"}')))
    assert (build.run("refresh").status, patched_function(build)) == (0, "history")


@pytest.mark.parametrize("date", ["", "2001-01-01T00:00:00Z"])
def test_a_lookalike_that_slid_into_its_place(project, monkeypatch, date):
    monkeypatch.setenv("GIT_COMMITTER_DATE", date)
    bump(project).write({"up/1.10/m.c": function("logfile")}).commit()
    assert project.run("check").status == 1


def test_a_patch_that_is_written_on_top_of_one_that_was_left(small):
    new = (small.commit() / "up/1.10/f.txt").read_text().replace("default_8\n", "ours\n")
    bump(small).commit().write({"patches/top.patch": diff(new, new.replace("ours\n", "ours_again\n"))})
    ran = small.write({"patches/series": "moves.patch\ntaken.patch\ntop.patch\n"}).commit().run("check", "--json")
    assert ran.statuses == {"moves.patch": "offset", "taken.patch": "upstreamed", "top.patch": "clean"}


@pytest.fixture
def shallow(project, tmp_path):
    bump(project).commit().write({"README": "More\n"}).commit()
    subprocess.run(["git", "clone", "--quiet", "--depth=1", project.root.as_uri(), tmp_path / "shallow"], check=True)
    return Repository(tmp_path / "shallow")


def test_a_shallow_checkout_is_deepened(shallow):
    assert (shallow.run("refresh").status, patched_function(shallow)) == (0, "history")


@pytest.mark.parametrize("lost", ["origin", "repository", "release"])
def test_without_history_the_place_is_not_confirmed(shallow, lost):
    if lost == "origin":
        shallow.git("remote", "remove", "origin")
    else:
        shutil.rmtree(shallow / {"repository": ".git", "release": "up/1.9"}[lost])
    (note,) = shallow.run("check", "--json").series[0]["notes"]
    assert note.startswith("The place of fix.patch could not be confirmed")


def test_a_person_says_what_the_patches_were_written_for(project):
    shutil.rmtree(bump(project) / ".git")
    assert project.run("check", "--from", "1.9", "--json").statuses == {"fix.patch": "merged"}
    assert (project.run("refresh", "--from", "1.9").status, patched_function(project)) == (0, "history")


def test_a_confirmed_patch_raises_no_second_alarm(project):
    assert bump(project).commit().run("refresh", "--from", "1.10").status == 0
    assert project.commit().run("check", "--json").statuses == {"fix.patch": "clean"}
    bump(project, "1.11").write({"up/1.11/m.c": function("newest") + SHIFTED}).commit()
    assert (project.run("refresh").status, patched_function(project, "1.11")) == (0, "cache")
    assert not (project / RECORD).exists()


@pytest.fixture
def releases_read(monkeypatch):
    from patchbot.upstream import Upstream

    read, trees = set(), Upstream.trees
    monkeypatch.setattr(Upstream, "trees", lambda self, versions: read.update(versions) or trees(self, versions))
    return read


def test_a_healthy_series_looks_at_the_past_once(small, releases_read):
    small.write({"patches/series": "moves.patch\n"}).commit()
    assert bump(small).commit().run("check").status == 0
    assert releases_read == {"1.9", "1.10"}
    releases_read.clear()
    assert (small.run("check").status, small.run("refresh").status, releases_read) == (0, 0, {"1.10"})


def test_an_old_healthy_series_never_does(small, releases_read, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2001-01-01T00:00:00Z")
    small.write({"up/1.10/f.txt": small.read("up/1.9/f.txt") + "# The end\n"}).commit()
    bump(small).commit()
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2001-03-01T00:00:00Z")
    assert (small.write({"README": "More\n"}).commit().run("check").status, releases_read) == (0, {"1.10"})
    assert (small.read("patches/moves.patch"), small.read("patches/taken.patch")) == (MOVES, TAKEN)


@pytest.fixture
def pending(project):
    assert project.write({"up/1.10/m.c": REWRITTEN}).run("refresh").status == 1
    return project


def with_header(project):
    return project.write({"patches/fix.patch": "Forwarded: no\n" + FIX.replace("a/m.c", "a/m.c\t2001-01-01")})


def test_a_new_header_settles_nothing(pending):
    shutil.rmtree(pending / ".git")
    record = pending.read(RECORD)
    assert with_header(pending).run("refresh", "--json").statuses == {"fix.patch": "conflict"}
    assert pending.read(RECORD) == record


def test_a_record_that_was_left_out_settles_nothing(pending):
    pending.git("commit", "--all", "--message=Update")
    shutil.rmtree(pending / ".patchbot")
    assert pending.run("check", "--json").statuses == {"fix.patch": "conflict"}


def test_a_record_of_the_first_release(pending):
    record = (
        '{"format": 1, "version": "1.10", "pending": [{"name": "fix.patch", "base": "1.9", "beneath": [], '
        '"sha256": "421676841c6df96953ef9d0c5b983d1228d913d43bb6174b75de284b1d5b3bdf"}], "beneath": []}'
    )
    ran = pending.write({RECORD: record}).commit().run("refresh", "--json")
    assert (ran.statuses, pending.read(RECORD)) == ({"fix.patch": "conflict"}, record)
    assert with_header(pending).commit().run("check", "--json").statuses == {"fix.patch": "conflict"}


def test_a_patch_that_does_not_apply_cannot_be_confirmed(small):
    clash = TAKEN.replace("taken_upstream", "our_own_idea")
    assert small.write({"patches/taken.patch": clash}).run("refresh").status == 1
    ran = small.run("refresh", "--from", "1.10", "--json")
    assert (ran.statuses["taken.patch"], ran.series[0]["files"]) == ("conflict", [])


ALONE = "int a;\nint b;\nint c;\n" + function("history") + "int other;\n" * 9
PRIVATE = diff(ALONE, ALONE.replace("0666", "0600"), "m.c")
BENEATH = {
    "a copy": ALONE + function("ours"),
    "a line close by": ALONE.replace("int fd", "int fd = 0"),
    "another name": ALONE.replace("history", "our_history"),
}


@pytest.mark.parametrize("beneath", BENEATH.values(), ids=BENEATH)
@pytest.mark.parametrize("change", ["added", "removed"])
def test_our_own_change_beneath_a_patch_is_not_upstreams(empty, beneath, change):
    releases = {"up/1.9/m.c": ALONE, "up/1.10/m.c": "int top;\n" * 9 + ALONE}
    patches = {"patches/1.patch": diff(ALONE, beneath, "m.c"), "patches/2.patch": PRIVATE}
    lists = ["2.patch\n", "1.patch\n2.patch\n"]
    for listed in lists if change == "added" else reversed(lists):
        empty.write(releases | settings() | patches | {"patches/series": listed}).commit()

    def last_patch(*arguments):
        found = empty.run("check", "--json", *arguments).series[0]["patches"][-1]
        return found["status"], found["doubts"]

    expected = last_patch("--to", "1.10")
    bump(empty).commit()
    assert last_patch() == expected


def test_a_lookalike_that_our_own_patch_adds_beneath_does_not_take_the_patch(empty):
    releases = {"up/1.9/m.c": ALONE, "up/1.10/m.c": ALONE + "int end;\n"}
    empty.write(releases | settings() | {"patches/2.patch": PRIVATE}).commit()
    empty.write({"patches/1.patch": diff(ALONE, ALONE.replace("int history", function("ours") + "int history"), "m.c")})
    assert bump(empty).commit().run("check", "--json").statuses["2.patch"] == "merged"


@pytest.mark.parametrize("edited", [FIX.replace("0600", "0640"), FIX + diff("", "new\n", "n.c")])
def test_an_edit_that_leaves_the_conflict_settles_nothing(pending, edited):
    for command in "check", "refresh", "check":
        ran = pending.write({"patches/fix.patch": edited, "README": command}).run(command, "--json")
        assert ran.statuses == {"fix.patch": "conflict"}
        pending.commit()
    assert pending.run("refresh", "--from", "1.10").status == 0


def test_a_version_that_went_back_may_lack_dropped_patches(small):
    assert small.commit().run("refresh").status == 0
    ran = bump(small.commit(), "1.9").commit().run("check", "--pinned")
    assert "The version went back from 1.10." in ran.out


GAP = "".join(f"int gap_{number};\n" for number in range(9))
TOP = "int a;\nint b;\nint c;\nint limit = 1;\n" + GAP
PAIRS = {
    "rewritten": (TOP, TOP.replace("= 1", "= 2"), lambda text: text.replace("limit", "our_limit")),
    "renumbered": (
        (FIRST + GAP).replace("()", "(1)").replace("(void)", "_1(void)").replace("0666", "0777"),
        ("int top;\n" + FIRST + GAP).replace("()", "(1)").replace("(void)", "_1(void)").replace("0666", "0777"),
        lambda text: text.replace("0777", "0700", 1),
    ),
}
"""The code above FIRST in each release, and the patch's first change."""


def half_edited(project, how, rest, way):
    """Bumps, and then writes the first of two hunks for 1.10. Returns the patch with both written for it."""
    old, new, change = PAIRS[how]
    both = diff(old + FIRST, change(old) + FIRST.replace("0666", "0600", 1), "m.c")
    project.write({"up/1.9/m.c": old + FIRST, "up/1.10/m.c": new + rest, "patches/fix.patch": both}).commit()
    if way == "record":
        assert project.run("refresh").status == 1
        shutil.rmtree(project / ".git")
    elif bump(project) and way == "after the bump":
        project.commit()
    first = diff(new + rest, change(new) + rest, "m.c")
    project.write({"patches/fix.patch": first + both[both.rindex("@@ -") :]})
    if way.endswith("the bump"):
        project.commit()
    right = rest.replace("mode)", "0600)") if rest == REWRITTEN else rest.replace("0666", "0600", 1)
    return diff(new + rest, change(new) + right, "m.c")


@pytest.mark.parametrize("way", ["record", "uncommitted", "with the bump", "after the bump"])
@pytest.mark.parametrize("how", PAIRS)
def test_a_hunk_that_an_edit_left_alone_is_still_written_for_its_base(project, how, way):
    whole = half_edited(project, how, REWRITTEN, way)
    for command in "check", "refresh", "check":
        ran = project.run(command, "--json")
        assert (ran.status, ran.statuses) == (1, {"fix.patch": "conflict"})
        assert "hunk 2 of m.c is still written for 1.9" in ran.series[0]["patches"][0]["reason"]
    assert project.write({"patches/fix.patch": whole}).run("refresh").status == 0
    assert not (project / RECORD).exists()


@pytest.mark.parametrize("way", ["record", "after the bump"])
def test_such_a_hunk_may_fit_exactly_in_the_wrong_function(project, way, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2001-01-01T00:00:00Z")
    half_edited(project, "rewritten", SHIFTED, way)
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2001-06-01T00:00:00Z")
    assert project.write({"README": "More\n"}).commit().run("check", "--json").statuses == {"fix.patch": "conflict"}
    assert project.run("refresh", "--from", "1.10").status == 0
    assert project.commit().run("check").status == 0


@pytest.mark.parametrize("way", ["record", "after the bump"])
def test_such_a_hunk_is_no_concern_where_it_belongs(project, way):
    half_edited(project, "rewritten", FIRST, way)
    assert project.run("check", "--json").statuses == {"fix.patch": "clean"}


def test_nor_does_naming_the_old_release_settle_it(project):
    half_edited(project, "rewritten", REWRITTEN, "uncommitted")
    assert project.run("check", "--from", "1.9", "--json").statuses == {"fix.patch": "conflict"}


def test_resolve_opens_a_half_edited_patch_and_its_result_stands(project):
    half_edited(project, "rewritten", REWRITTEN, "after the bump")
    assert project.run("refresh").status == 1
    project.commit().run("resolve")
    (path,) = (path for path in project.root.parent.rglob("m.c") if "<<<<<<<" in path.read_text())
    assert ("our_limit = 2" in path.read_text(), path.read_text().count("<<<<<<<")) == (True, 1)
    # The person finds that the lookalike is the right place after all.
    path.write_text(PAIRS["rewritten"][1].replace("limit", "our_limit") + REWRITTEN.replace("0666", "0600"))
    assert project.run("resolve", "--continue").status == 0
    assert project.commit().run("check", "--json").statuses == {"fix.patch": "clean"}


def test_a_hunk_that_resolve_leaves_in_place_raises_no_second_alarm(project):
    half_edited(project, "rewritten", SHIFTED, "after the bump")
    assert project.run("refresh").status == 1
    project.commit().run("resolve")
    (path,) = (path for path in project.root.parent.rglob("m.c") if "0600" in path.read_text())
    path.write_text(PAIRS["rewritten"][1].replace("limit", "our_limit") + SHIFTED.replace("0666", "0600", 1))
    assert project.run("resolve", "--continue").status == 0
    assert project.commit().run("check", "--json").statuses == {"fix.patch": "clean"}
