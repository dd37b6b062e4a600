"""A patch whose lines a later one changes, where upstream has only a part of the later one."""

import pytest

from tests.engine.test_placing import BODY, function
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


def test_not_where_the_later_patch_moves_the_fix_and_upstream_has_only_what_is_left():
    include = "#include <limits.h>\n"
    moved = edit(OTHER, "statement_9();\n", edit(CHECKED, BODY.splitlines(True)[0], ""))
    assert "upstreamed" not in statuses(judged(include + FIRST, include + OLD, include + OLD, ours=moved)[0])
