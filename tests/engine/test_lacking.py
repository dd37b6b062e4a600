"""What an unsettled or dropped patch leaves out must not pass for upstream's doing."""

import pytest

from tests.engine.plain import CLASH, EXTRA, OLD, OURS, THEIRS, TOP, creating, deleting, project, renaming, run
from tests.engine.world import diff, edit, rebase, statuses

WITH_DUMP = edit(OLD, "line 05", "five", "line 20\n", "line 20\ndump(secret);\n")
MASKED = edit(WITH_DUMP, "dump(secret)", "dump(masked)")
NO_DUMP = edit(OLD, "line 05", "five")


@pytest.mark.parametrize("one_file", [False, True])
def test_together_ignores_the_unsettled_patch_beneath(one_file):
    later = [diff(WITH_DUMP, MASKED), diff(MASKED, NO_DUMP)]
    report, _ = rebase(OLD, CLASH, diff(OLD, WITH_DUMP), *(["".join(later)] if one_file else later))
    assert "upstreamed" not in statuses(report)


@pytest.mark.parametrize(
    "first, second",
    [
        (diff(OLD, edit(OURS, "line 05", "five")), diff(edit(OURS, "line 05", "five"), NO_DUMP)),
        (diff(OLD, NO_DUMP) + creating("x.c", EXTRA), deleting("x.c", EXTRA)),
    ],
    ids=["restores a line", "deletes a file"],
)
def test_a_header_added_to_a_pending_patch_gets_the_next_one_deleted(tmp_path, first, second):
    repository = project(tmp_path, [OLD, CLASH], first, second)
    run(repository, "refresh")
    repository.write({"patches/1.patch": "Forwarded: no\n" + first})
    assert run(repository, "refresh")[1] == "blocked"
    assert (repository / "patches/2.patch").exists()


def test_undoing_part_of_a_conflicting_patch_is_blocked_not_superseded(tmp_path):
    both = edit(OURS, "line 05", "five")
    repository = project(tmp_path, [OLD, CLASH], diff(OLD, both), diff(both, NO_DUMP))
    assert run(repository, "refresh", "--drop-superseded") == ["conflict", "blocked"]


def test_recreating_a_file_whose_deletion_conflicts_is_blocked():
    old, new = {"x.c": EXTRA}, {"x.c": EXTRA + "more\n"}
    report, _ = rebase(old, new, deleting("x.c", EXTRA), creating("x.c", edit(EXTRA, "extra 06", "six")))
    assert statuses(report) == ["conflict", "blocked"]


def test_a_patch_on_a_dropped_patchs_file_is_not_superseded(tmp_path):
    repository = project(tmp_path, [OLD, TOP + OLD], creating("x.c", EXTRA))
    repository.write({"patches/2.patch": diff(EXTRA, edit(EXTRA, "extra 06", "six"), "x.c")})
    assert run(repository, "refresh", "--drop", "1.patch")[1] == "conflict"


def test_together_loses_a_partial_revert_of_what_upstream_took():
    first, second = edit(OURS, "line 05", "five"), edit(OLD, "line 05", "reworked")
    report, _ = rebase(OLD, edit(OURS, "line 05", "reworked"), diff(OLD, first), diff(first, second))
    assert statuses(report)[1] == "merged"


def test_a_pending_patch_above_an_edit_and_a_rename_keeps_its_base(tmp_path):
    four = edit(OLD, "line 04", "four")
    third = diff(four, edit(OURS, "line 04", "4!"), "n.c")
    repository = project(tmp_path, [OLD, THEIRS], diff(OLD, four), renaming("main.c", "n.c"), third)
    assert run(repository, "refresh") == ["clean", "clean", "conflict"]
    assert run(repository, "check") == ["clean", "clean", "conflict"]
