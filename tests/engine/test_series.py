"""Patches that rest on one another, and series that are carried more than once."""

import pytest
from msgspec.structs import replace

from patchbot.engine import Drops, carry, patched_files
from patchbot.render.reasons import reason_text
from patchbot.series import Base, Patch
from patchbot.tree import SYMLINK, File
from tests.engine.test_placing import OLD, PATCHED
from tests.engine.world import MemoryTree, Releases, diff, edit, gnu_result, rebase, series_of, statuses

REWORKED = edit(PATCHED, "patched();", "patched(again);")
THEIRS = edit(OLD, "statement_10();", "theirs();")


def test_a_patch_builds_on_an_earlier_one():
    report, files = rebase(OLD, "new();\n" + OLD, diff(OLD, PATCHED), diff(PATCHED, REWORKED))
    assert (statuses(report), files["main.c"]) == (["offset", "offset"], "new();\n" + REWORKED)


def test_a_conflict_blocks_what_builds_on_it_and_nothing_else():
    last = edit(REWORKED, "statement_19();", "last();")
    report, files = rebase(OLD, THEIRS, diff(OLD, PATCHED), diff(PATCHED, REWORKED), diff(REWORKED, last))
    assert statuses(report) == ["conflict", "blocked", "clean"]
    assert reason_text(report.patches[1].reason) == "Builds on 1.patch, which is not settled."
    assert files["main.c"] == edit(THEIRS, "statement_19();", "last();")


def test_what_builds_on_a_dropped_patch_conflicts():
    report, _ = rebase(OLD, OLD, diff(OLD, PATCHED), diff(PATCHED, REWORKED), drops=Drops(frozenset({"1.patch"})))
    assert (report.patches[0].dropped, report.patches[1].status) == (True, "conflict")
    assert "1.patch" in reason_text(report.patches[1].reason)


def test_a_conflict_shows_all_three_sides():
    report, _ = rebase(OLD, THEIRS, diff(OLD, PATCHED))
    conflict = report.patches[0].hunks[0].conflict
    assert [side.splitlines()[3] for side in (conflict.old, conflict.ours, conflict.new)] == [
        b"statement_10();",
        b"patched();",
        b"theirs();",
    ]
    assert (conflict.where.file, conflict.where.line) == ("main.c", 7)


def test_a_conflict_names_the_likely_home_of_vanished_code():
    block = "".join(OLD.splitlines(True)[5:15])
    new = {"main.c": edit(OLD, block, ""), "moved.c": edit(block, "statement_10()", "statement_10(flag)")}
    report, _ = rebase(OLD, new, diff(OLD, PATCHED))
    assert report.patches[0].hunks[0].conflict.likely_home.file == "moved.c"


@pytest.mark.parametrize(
    ("patch", "reason"),
    [
        (diff("a\nb\n", "a\nc\n"), "applies to neither release"),
        (diff(OLD, PATCHED, "../outside.c"), "leads outside the tree"),
        (diff(OLD, PATCHED, "link/main.c"), "leads outside the tree"),
        (diff(OLD, PATCHED, ".git/config"), "leads outside the tree"),
        (diff(PATCHED, OLD), "seems to have it already"),
        ("Notes, and no diff.\n", "holds no diff"),
        (Patch("gone.patch", "gone.patch", problem="The file is missing."), "is missing"),
    ],
)
def test_a_broken_patch_does_not_stop_the_rest(patch, reason):
    files = {"main.c": OLD, "link": File(b"../..", SYMLINK)}
    report = carry(series_of(patch, diff(OLD, PATCHED)), "new", Releases(old=files, new=files))
    assert statuses(report) == ["broken", "clean"]
    assert reason in reason_text(report.patches[0].reason)


def test_a_patch_written_for_the_new_release():
    assert statuses(rebase(OLD, THEIRS, diff(THEIRS, PATCHED))[0]) == ["clean"]


def test_a_pending_patch_stays_pending_and_keeps_its_base():
    releases = Releases(old={"main.c": OLD}, new={"main.c": THEIRS}, newer={"main.c": "top();\n" + OLD})
    first = carry(series_of(diff(OLD, PATCHED), diff(PATCHED, REWORKED)), "new", releases)

    again = carry(first.carried, "new", releases)
    assert (statuses(again), again.carried) == (["conflict", "blocked"], first.carried)

    further = carry(first.carried, "newer", releases)
    assert gnu_result({"main.c": "top();\n" + OLD}, further.carried.patches) == {"main.c": "top();\n" + REWORKED}


def test_fixing_a_pending_patch_unblocks_the_next():
    releases = Releases(old={"main.c": OLD}, new={"main.c": THEIRS})
    carried = carry(series_of(diff(OLD, PATCHED), diff(PATCHED, REWORKED)), "new", releases).carried
    fixed = replace(carried.patches[0], content=diff(THEIRS, PATCHED).encode(), base=None)
    assert statuses(carry(replace(carried, patches=(fixed, carried.patches[1])), "new", releases)) == ["clean"] * 2


def test_offsets_can_be_left_alone():
    report = carry(
        series_of(diff(OLD, PATCHED), renumber=False), "new", Releases(old={"main.c": OLD}, new={"main.c": "x\n" + OLD})
    )
    assert (report.patches[0].status, report.patches[0].refreshed) == ("offset", None)


def test_excluded_files_are_not_there():
    files = {"main.c": OLD, "doc/nonfree.txt": "text\n"}
    series = series_of(diff("text\n", "more\n", "doc/nonfree.txt"), excluded=("doc", "*.exe"))
    report = carry(series, "new", Releases(old=files, new=files))
    assert (statuses(report), report.notes) == (["broken"], ("The exclusion *.exe matches nothing in new.",))
    assert patched_files([], MemoryTree(files), series.excluded) == {"doc/nonfree.txt": None}


def test_a_file_that_an_earlier_patch_renamed_is_not_gone_upstream():
    rename = "diff --git a/main.c b/n.c\nsimilarity index 100%\nrename from main.c\nrename to n.c\n"
    pending = Patch("later.patch", "later.patch", diff(OLD, PATCHED).encode(), base=Base("old"))
    assert statuses(rebase(OLD, OLD, rename, pending)[0]) == ["clean", "conflict"]


def test_a_lost_final_newline_is_named_where_it_breaks_a_patch():
    old = OLD + "last();\n"
    patch = diff(old, edit(old, OLD.splitlines(True)[-1], "ours();\n")).removesuffix("\n")
    (report,) = rebase(old, old, patch)[0].patches
    assert report.status == "broken" and "final newline" in reason_text(report.reason)


def test_a_patch_beneath_that_was_rewritten_since_is_not_upstreams_change():
    old = "int f(int n)\n{\n" + "".join(f"\tstep_{number}(n);\n" for number in range(20)) + "}\n"
    was, now = (edit(old, "\tstep_1(n);\n", f"\t{line}\n") for line in ("other(n);", "if (!on) return 0;"))
    fixed, taken = (edit(text, "\tstep_15", "\tcheck(n);\n\tstep_15") for text in (was, old))
    first, second = series_of(diff(old, now), diff(was, fixed)).patches
    beneath = (replace(first, content=diff(old, was).encode()),)
    by_hand = series_of(replace(first, base=Base("old")), replace(second, base=Base("old", beneath)))
    releases = Releases(old={"main.c": old}, new={"main.c": taken})

    assert statuses(carry(series_of(first, second), "new", releases)) == ["clean", "upstreamed"]
    assert statuses(carry(replace(by_hand, version="new"), "new", releases)) == ["clean", "upstreamed"]
