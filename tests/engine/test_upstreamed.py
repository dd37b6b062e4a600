"""When content proves that upstream has a patch, when it only suggests so, and when it does neither."""

import pytest
from msgspec.structs import replace

from patchbot.engine import Drops
from patchbot.series import Patch
from patchbot.tree import EXECUTABLE, File
from tests.engine.test_placing import BODY, OLD, PATCHED, SAFE, function
from tests.engine.world import diff, edit, numbered, outcome, rebase, statuses

CHECK = '    if (size > limit) {\n        fail("too large", size, limit);\n        return;\n    }\n'
CHECKED = edit(BODY, "    copy", CHECK + "    copy")


def status_on(new, patched=CHECKED):
    return outcome(function("read"), function("read", patched), new)[0]


def test_a_patch_that_would_apply_a_second_time():
    patch = "--- a/main.c\n+++ b/main.c\n@@ -1,2 +1,4 @@\n x\n+end\n+new\n end\n"
    report, files = rebase("x\nend\ny\n", "x\nend\nnew\nend\ny\n", patch)
    assert (statuses(report), report.patches[0].hunks[0].fuzz, report.carried.patches) == (["upstreamed"], 0, ())
    assert files["main.c"] == "x\nend\nnew\nend\ny\n"


@pytest.mark.parametrize(
    "body",
    [
        CHECKED,
        CHECKED.replace("    ", "\t"),
        edit(CHECKED, "limit) {", "limit)\n    {", "size, limit);", "size,\n             limit);"),
        edit(CHECKED, "open_file();", "open_file(mode);", "close_file();", "close_all();"),
    ],
    ids=["as it is", "re-indented", "re-wrapped", "in new context"],
)
def test_upstream_has_it(body):
    assert status_on(function("read", body)) == "upstreamed"


@pytest.mark.parametrize(
    "body",
    [
        edit(CHECKED, "        return;\n", ""),
        edit(CHECKED, "        return;", "        cleanup();\n        return;"),
        edit(CHECKED, "size > limit", "size >= limit"),
        edit(CHECKED, "too large", "too  large"),
        edit(BODY, "    close_file", CHECK + "    close_file"),
        edit(CHECKED, CHECK, "#if 0\n" + CHECK + "#endif\n"),
        edit(CHECKED, CHECK, "/*\n" + CHECK + "*/\n"),
        edit(
            CHECKED,
            CHECK,
            "    if (debug) {\n" + CHECK.replace("    if", "        if").replace("\n    ", "\n        ") + "    }\n",
        ),
    ],
    ids=[
        "a line short",
        "a line among ours",
        "another condition",
        "another string",
        "after the use",
        "disabled",
        "a comment",
        "conditional",
    ],
)
def test_nearly_is_neither_dropped_nor_applied_twice(body):
    assert not status_on(function("read", body)).settled


def test_upstream_has_it_in_a_function_that_moved():
    old = function("read") + function("other", numbered(30))
    patch = diff(old, function("read", CHECKED) + function("other", numbered(30)))
    for new in (
        function("other", numbered(30)) + function("read", CHECKED),
        {"main.c": function("other", numbered(30)), "read.c": function("read", CHECKED)},
    ):
        assert statuses(rebase(old, new, patch)[0]) == ["upstreamed"]


def test_the_same_lines_in_another_function_prove_nothing():
    new = function("write", CHECKED) + function("read")
    assert outcome(function("read"), function("read", CHECKED), new)[1] == function("write", CHECKED) + function(
        "read", CHECKED
    )


def test_a_removed_line_that_only_moved_is_not_gone():
    without = edit(BODY, "    open_file();\n", "")
    assert status_on(function("read", without), patched=without) == "upstreamed"
    assert (
        status_on(function("read", without) + function("helper", "    open_file();\n"), patched=without) == "conflict"
    )
    moved = {"main.c": function("read", without), "helper.c": function("helper", "    open_file();\n")}
    assert statuses(rebase(function("read"), moved, diff(function("read"), function("read", without)))[0]) != [
        "upstreamed"
    ]


def test_a_removed_line_that_upstream_rewrote_is_not_gone():
    without = edit(BODY, "    open_file();\n", "")
    assert status_on(function("read", edit(BODY, "open_file()", "acquire()")), patched=without) == "conflict"


def test_a_missing_file_proves_nothing():
    report, _ = rebase(OLD, {"README": "text\n"}, diff(OLD, edit(OLD, "statement_10();\n", "")))
    assert not report.patches[0].status.settled


def test_white_space_needs_an_exact_match():
    tabbed = edit(BODY, "    copy", "\tcopy")
    assert status_on(function("read", tabbed), patched=tabbed) == "upstreamed"
    assert status_on(function("read", edit(BODY, "    copy", "  copy")), patched=tabbed) == "conflict"


@pytest.mark.parametrize(("mode", "status"), [(EXECUTABLE, "upstreamed"), (0o100644, "clean")])
def test_a_mode_needs_an_exact_match(mode, status):
    patch = "diff --git a/main.c b/main.c\nold mode 100644\nnew mode 100755\n"
    assert statuses(rebase(OLD, {"main.c": File(b"changed\n", mode)}, patch)[0]) == [status]


def test_half_a_patch_taken():
    both = edit(PATCHED, "statement_20();", "last();")
    report, files = rebase(OLD, PATCHED, "Subject: two changes\n\n" + diff(OLD, both))
    assert [hunk.status for hunk in report.patches[0].hunks] == ["upstreamed", "clean"]
    assert report.patches[0].refreshed.decode() == "Subject: two changes\n\n" + diff(PATCHED, both)
    assert files["main.c"] == both


def test_two_stacked_patches_taken_together():
    final = edit(PATCHED, "patched();", "patched(twice);")
    assert statuses(rebase(OLD, final, diff(OLD, PATCHED), diff(PATCHED, final))[0]) == ["upstreamed"] * 2
    assert statuses(rebase(OLD, final, diff(OLD, PATCHED) + diff(PATCHED, final))[0]) == ["upstreamed"]


def three_patches():
    """The first two are unrelated, and the third reworks both."""
    first = edit(OLD, "statement_3();", "statement_3();\nalpha(1);")
    second = edit(first, "statement_15();", "statement_15();\nbeta(1);")
    final = edit(second, "alpha(1)", "alpha(2)", "beta(1)", "beta(2)")
    return final, [diff(OLD, first), diff(first, second), diff(second, final)]


@pytest.mark.parametrize(
    ("first", "second", "theirs"),
    [
        ("stats(on);", "statement_15();", "stats(full);"),
        ("statement_15();\nstats(on);", "statement_15();", "statement_15();\nreport(full);"),
        ("new_way();", "statement_15();", ""),
    ],
)
def test_a_patch_that_undoes_part_of_a_backport_stays_where_upstream_went_on(first, second, theirs):
    fixed = edit(OLD, "statement_3();", "check();\nstatement_3();")
    first, second, theirs = (edit(fixed, "statement_15();", code) for code in (first, second, theirs))
    assert statuses(rebase(OLD, theirs, diff(OLD, first), diff(first, second))[0])[1] != "upstreamed"


def test_a_patch_is_no_advice_for_the_other_hunks_of_one_that_touches_it():
    first = edit(OLD, "statement_15();", "check(n);\nstatement_15();")
    others = "statement_3();", "statement_3();\nmax = limit();\nlog_limit(max);"
    second = edit(first, "check(n)", "check(n, max)", *others)
    new = edit(OLD, "statement_15();", "other();\nstatement_15();", *others)
    assert statuses(rebase(OLD, new, diff(OLD, first), diff(first, second))[0])[0] == "conflict"


def test_the_rest_of_a_taken_patch_is_not_added_where_upstream_has_put_it_elsewhere():
    old = "void f(void)\n{\n\tif (a) {\n\t\tb();\n\t}\n\tc();\n\tif (d) {\n\t\te();\n\t}\n}\n" + OLD + "count++;\n"
    fixed = edit(old, "statement_10();", "check();\nstatement_10();")
    patched, new = (edit(fixed, f"\t\t{call}();\n", f"\t\t{call}();\n\t\tcount++;\n") for call in "be")
    assert not outcome(old, patched, new)[0].settled


def test_a_binary_file_without_data_keeps_a_group():
    final, patches = three_patches()
    patches[2] += "diff --git a/logo.png b/logo.png\nindex 1111111..2222222 100644\n"
    patches[2] += "Binary files a/logo.png and b/logo.png differ\n"
    assert "upstreamed" not in statuses(rebase(OLD, final, *patches)[0])


def test_patches_that_a_third_reworks_are_taken_together():
    final, patches = three_patches()
    assert statuses(rebase(OLD, final, *patches)[0]) == ["upstreamed"] * 3


@pytest.mark.parametrize(("was", "now"), [("beta(2);\n", ""), ("beta(2)", "beta(1)"), ("alpha(2)", "alpha(3)")])
def test_a_group_that_upstream_has_only_in_part_keeps_its_last_patch(was, now):
    final, patches = three_patches()
    found = statuses(rebase(OLD, edit(final, was, now), *patches)[0])
    assert found[0] != "upstreamed" != found[2]


@pytest.mark.parametrize(
    ("theirs", "status"), [("check(len);\nlimit(len);\nlog(len, 2);", "superseded"), ("other();", "conflict")]
)
def test_a_patch_is_advised_away_where_upstream_seems_to_have_what_replaces_it(theirs, status):
    first, final, new = (
        edit(OLD, "statement_10();", code) for code in ("quick_fix();", "check(len);\nlimit(len);\nlog(len);", theirs)
    )
    assert statuses(rebase(OLD, new, diff(OLD, first), diff(first, final))[0])[0] == status


def test_a_line_that_a_later_patch_moves_to_where_upstream_has_it():
    first = edit(OLD, "statement_3();", "statement_3();\n#define FLAG 1")
    final = edit(OLD, "statement_15();", "statement_15();\n#define FLAG 2")
    assert statuses(rebase(OLD, final, diff(OLD, first), diff(first, final))[0]) == ["upstreamed"] * 2


def test_undoing_an_unsettled_patch_is_not_upstreamed():
    first = edit(PATCHED, "statement_18();", "statement_18();\ntemporary();")
    new = edit(OLD, "statement_10();", "theirs();")
    assert statuses(rebase(OLD, new, diff(OLD, first), diff(first, PATCHED))[0]) == ["conflict", "blocked"]


def test_a_copy_with_another_comment_is_proven():
    ours, theirs = (
        edit(BODY, "    copy", f"    /* {note} */\n    reset_errors();\n    copy") for note in ("Reset", "Reset.")
    )
    assert status_on(function("read", theirs), patched=ours) == "upstreamed"


def test_a_function_that_upstream_now_defines_is_not_defined_again():
    old = function("read") + OLD
    assert (
        outcome(old, function("helper", "    ours();\n") + old, old + function("helper", "    theirs();\n"))[0]
        == "conflict"
    )


REWORDED = function("read", edit(CHECKED, '"too large"', '"size too large"'))
CHECK_PATCH = Patch("check.patch", "check.patch", diff(function("read"), function("read", CHECKED)).encode())


def test_strong_evidence_is_advice_and_shows_its_lines():
    report, _ = rebase(function("read"), REWORDED, CHECK_PATCH)
    (patch,) = report.patches
    assert (patch.status, patch.pending) == ("superseded", True)
    assert [(line.text, line.place.line) for line in patch.evidence.found] == [
        (b"if (size > limit) {", 6),
        (b"return;", 8),
    ]
    assert patch.evidence.missing == (b'fail("too large", size, limit);',)


def test_no_advice_where_the_replaced_code_survives():
    patched = edit(CHECKED, "close_file();", "close_file_safely();")
    assert status_on(REWORDED, patched) == "conflict"


def test_another_change_to_the_same_line_is_no_evidence():
    assert status_on(function("read", edit(BODY, "size)", "size + 1)")), patched=SAFE) == "conflict"


def test_keep_silences_the_advice():
    assert statuses(rebase(function("read"), REWORDED, replace(CHECK_PATCH, keep=True))[0]) == ["conflict"]


@pytest.mark.parametrize(
    ("name", "drops", "dropped"),
    [
        ("check.patch", Drops(superseded=True), True),
        ("CVE-2024-12345.patch", Drops(superseded=True), False),
        ("CVE-2024-12345.patch", Drops(frozenset({"CVE-2024-12345.patch"})), True),
    ],
)
def test_a_patch_that_names_a_cve_is_only_dropped_by_name(name, drops, dropped):
    report, _ = rebase(function("read"), REWORDED, replace(CHECK_PATCH, name=name), drops=drops)
    assert (report.patches[0].dropped, len(report.carried.patches)) == (dropped, int(not dropped))


def test_a_comment_is_not_worth_carrying_alone():
    patched = "/* Changed for packaging. */\n" + PATCHED
    assert outcome(OLD, patched, PATCHED)[0] == "superseded"
