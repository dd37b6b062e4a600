"""A patch whose lines a later one changes, where upstream has only a part of the later one."""

import pytest

from tests.engine.plain import renaming
from tests.engine.test_placing import function
from tests.engine.test_upstreamed import CHECKED
from tests.engine.world import diff, edit, numbered, rebase, statuses

OLD, FIRST, OTHER = function("read"), function("read", CHECKED), numbered(20)
SECOND = edit(FIRST, "size > limit", "size >= limit")
OURS, THEIRS = (edit(OTHER, "statement_9();", line) for line in ("ours();", "theirs();"))


def judged(first, second, new, other=THEIRS, ours=OURS):
    patches = diff(OLD, first), diff(first, second) + diff(OTHER, ours, "other.c")
    return rebase({"main.c": OLD, "other.c": OTHER}, {"main.c": new, "other.c": other}, *patches)


def test_it_is_proven_by_its_own_files():
    assert statuses(judged(FIRST, SECOND, SECOND)[0]) == ["upstreamed", "conflict"]


def test_the_rest_of_the_later_patch_is_still_carried():
    report, files = judged(FIRST, SECOND, SECOND, other=OTHER)
    assert (statuses(report), files) == (["upstreamed", "merged"], {"main.c": SECOND, "other.c": OURS})


@pytest.mark.parametrize(
    "new", [edit(SECOND, "size >= limit", "size >= 2 * limit"), edit(SECOND, "        return;\n", "")]
)
def test_not_where_upstream_differs_from_both(new):
    assert "upstreamed" not in statuses(judged(FIRST, SECOND, new)[0])


def test_not_where_upstream_has_only_the_little_that_the_later_patch_leaves():
    include = "#include <limits.h>\n"
    assert "upstreamed" not in statuses(judged(include + FIRST, include + OLD, include + OLD)[0])


def test_not_where_the_later_patch_moves_a_line_of_it_to_another_file():
    first = edit(FIRST, "    copy", "    check_bounds(buffer, size);\n    copy")
    ours = edit(OTHER, "statement_9();", "check_bounds(buffer, size + 1);")
    assert statuses(judged(first, FIRST, FIRST, ours=ours)[0])[0] == "superseded"
    assert statuses(judged(first, FIRST, FIRST)[0])[0] == "upstreamed"


def test_not_where_upstream_still_has_a_file_that_it_renames():
    first = f"diff --git a/main.c b/main.c\n{diff(OLD, FIRST)}{renaming('a.c', 'b.c')}"
    second = diff(FIRST, SECOND) + diff(OTHER, OURS, "other.c")
    old = {"main.c": OLD, "other.c": OTHER, "a.c": numbered(9, 50)}
    assert statuses(rebase(old, old | {"main.c": SECOND, "b.c": old["a.c"]}, first, second)[0])[0] != "upstreamed"
