"""Renames, copies and binary changes that upstream has a part in."""

import pytest

from tests.engine.plain import OLD, OURS, TOP, renaming
from tests.engine.world import diff, edit, rebase, statuses


def test_a_binary_change_without_its_data_cannot_be_shown_upstream():
    binary = "diff --git a/logo.png b/logo.png\nindex 1111111..2222222 100644\n"
    binary += "Binary files a/logo.png and b/logo.png differ\ndiff --git a/main.c b/main.c\n"
    report, _ = rebase({"main.c": OLD, "logo.png": "\0"}, {"main.c": OURS, "logo.png": "\0"}, binary + diff(OLD, OURS))
    assert statuses(report) == ["superseded"]


def test_a_zero_context_deletion_in_context_format_that_gnu_patch_refuses():
    patch = "*** a/main.c\n--- b/main.c\n***************\n*** 20 ****\n- line 20\n--- 19 ----\n"
    assert statuses(rebase(OLD, TOP + OLD, patch)[0]) == ["broken"]


def test_upstream_took_the_rename_but_not_the_edit():
    patch = renaming("main.c", "n.c") + diff(OLD, OURS).replace("b/main.c", "b/n.c")
    report, files = rebase(OLD, {"n.c": TOP + OLD}, patch)
    assert (statuses(report), files) == (["merged"], {"n.c": TOP + OURS})


def test_a_rename_is_followed_from_a_quoted_name():
    patch = diff(OLD, OURS).replace("a/main.c", r'"a/caf\303\251.c"').replace("b/main.c", r'"b/caf\303\251.c"')
    assert statuses(rebase({"café.c": OLD}, TOP + OLD, patch)[0]) == ["merged"]


def test_a_copy_beside_an_edit_of_its_source():
    edited = edit(OLD, "line 03\n", "x\ny\n")
    patch = "diff --git a/main.c b/main.c\nindex 1111111..2222222 100644\n" + diff(OLD, edited)
    patch += "diff --git a/main.c b/z.c\nsimilarity index 95%\ncopy from main.c\ncopy to z.c\n"
    patch += "index 1111111..3333333 100644\n" + diff(OLD, OURS).replace("b/main.c", "b/z.c")
    report, files = rebase(OLD, TOP + OLD, patch)
    assert (statuses(report), files) == (["fuzz"], {"main.c": TOP + edited, "z.c": TOP + OURS})


HEADER_ALONE = "diff --git a/NEWS b/NEWS\nindex 1111111..2222222 100644\n"


@pytest.mark.parametrize("news", [{"NEWS": "2.0\n1.0\n"}, {}], ids=["changed", "gone"])
def test_a_header_without_hunks_does_not_keep_a_patch_that_upstream_took(news):
    patch = HEADER_ALONE + "diff --git a/main.c b/main.c\n" + diff(OLD, OURS)
    assert statuses(rebase({"main.c": OLD, "NEWS": "1.0\n"}, {"main.c": OURS} | news, patch)[0]) == ["upstreamed"]


def test_a_header_without_hunks_stays_in_a_refreshed_patch_and_proves_nothing():
    old, new = {"main.c": OLD, "NEWS": "1.0\n"}, {"main.c": TOP + OLD, "NEWS": "2.0\n"}
    report, _ = rebase(old, new, HEADER_ALONE + "diff --git a/main.c b/main.c\n" + diff(OLD, OURS), HEADER_ALONE)
    assert statuses(report) == ["offset", "clean"]
    assert report.patches[0].refreshed.startswith(HEADER_ALONE.encode())
