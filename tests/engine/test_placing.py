"""Each rule that places a hunk, with its near miss beside it."""

import pytest

from patchbot.render.reasons import reason_text
from tests.engine.world import diff, edit, numbered, outcome, rebase, statuses, text

BODY = "".join(
    f"    {call};\n"
    for call in ["lock()", "prepare()", "open_file()", "copy(buffer, size)", "close_file()", "unlock()", "finish()"]
)
SAFE = BODY.replace("copy(buffer, size)", "copy_checked(buffer, size)")
OLD = numbered(20)
PATCHED = edit(OLD, "statement_10();", "patched();")
GUARDED = edit(OLD, "statement_10();", "guard();\nstatement_10();")


def function(name, body=BODY):
    return f"void {name}(void)\n{{\n{body}}}\n\n"


@pytest.mark.parametrize(
    ("status", "changes"),
    [
        ("clean", ("statement_20();", "other();")),
        ("offset", ("statement_2();", "one();\ntwo();")),
        ("fuzz", ("statement_7();", "other();")),
        ("fuzz", ("statement_12();", "other();")),
        ("merged", ("statement_9();", "other();")),
        ("merged", ("statement_9();", "renamed_9();", "statement_11();", "renamed_11();")),
    ],
)
def test_drift_around_a_replaced_line(status, changes):
    assert outcome(OLD, PATCHED, edit(OLD, *changes)) == (status, edit(PATCHED, *changes))


def test_the_same_line_changed_upstream_conflicts():
    assert outcome(OLD, PATCHED, edit(OLD, "statement_10();", "statement_10(flag);"))[0] == "conflict"


def test_an_insertion_follows_an_edited_neighbour():
    changes = "statement_9();", "statement_9(flag);"
    assert outcome(OLD, GUARDED, edit(OLD, *changes)) == ("merged", edit(GUARDED, *changes))


def test_two_insertions_at_one_place_conflict():
    assert outcome(OLD, GUARDED, edit(OLD, "statement_10();", "theirs();\nstatement_10();"))[0] == "conflict"


def test_an_insertion_whose_neighbour_moved_away_conflicts():
    new = edit(OLD, "statement_10();", "other();", "statement_3();", "statement_3();\nstatement_10();")
    assert outcome(OLD, GUARDED, new)[0] == "conflict"


def test_the_right_twin_is_chosen_where_gnu_patch_picks_the_wrong_one():
    report, files = rebase(
        function("read"), function("write") + function("read"), diff(function("read"), function("read", SAFE))
    )
    (patch,) = report.patches
    assert (patch.status, patch.hunks[0].line, patch.hunks[0].placed.line) == ("merged", 3, 14)
    assert files["main.c"] == function("write") + function("read", SAFE)


def test_twins_that_swap_places():
    old, new = function("read") + function("write"), function("write") + function("read")
    patched = function("read", SAFE) + function("write")
    assert outcome(old, patched, new) == ("merged", function("write") + function("read", SAFE))


@pytest.mark.parametrize("heading", ["[{}]", "{}:", "# {}"])
def test_twins_under_flat_headings(heading):
    def section(name, tls=0):
        return f"{heading.format(name)}\nport=1\nuser=x\nactive=on\ntls={tls}\nlog=off\nretry=2\nend\n"

    result = outcome(section("prod"), section("prod", 1), section("test") + section("prod"), "app.conf")
    assert result == ("merged", section("test") + section("prod", 1))


def test_a_block_that_upstream_doubled_is_ambiguous():
    assert outcome(function("read"), function("read", SAFE), function("read", BODY * 2))[0] == "conflict"


@pytest.mark.parametrize("target_first", [True, False])
def test_a_target_that_is_gone_while_a_lookalike_stays(target_first):
    order = 1 if target_first else -1
    old, patched = ("".join([function("read", body), function("write")][::order]) for body in (BODY, SAFE))
    report, _ = rebase(old, function("write"), diff(old, patched))
    assert (report.patches[0].status, report.patches[0].applies_anyway) == ("conflict", True)


def test_a_fresh_copy_is_not_the_target_that_was_edited_in_place():
    new = function("read", edit(BODY, "size)", "size, 0)")) + function("write")
    assert outcome(function("read"), function("read", SAFE), new)[0] == "conflict"


def test_added_lines_follow_new_indentation():
    old = text("""
        def load(path):
            stream = open(path)
            data = stream.read()
            return parse(data)
        """)
    patched = edit(old, "    return", "    if not data:\n        raise Empty\n    return")
    new = edit(old.replace("    ", "        "), "):\n", "):\n    with lock:\n")
    expected = edit(new, "        return", "        if not data:\n            raise Empty\n        return")
    assert outcome(old, patched, new, "load.py") == ("merged", expected)


def test_added_lines_follow_tabs_turned_into_spaces():
    old = function("read").replace("    ", "\t")
    patched = edit(old, "\tcopy", "\tif (!size)\n\t\treturn;\n\tcopy")
    assert outcome(old, patched, function("read")) == ("merged", patched.replace("\t", "    "))


def test_added_lines_that_are_in_upstreams_new_style_stay_as_they_are():
    old, new = function("read"), function("read").replace("    ", "\t")
    check = "\tif (!size)\n\t\treturn;\n"
    assert outcome(old, edit(old, "    copy", check + "    copy"), new) == (
        "merged",
        edit(new, "\tcopy", check + "\tcopy"),
    )


def test_an_insertion_between_lines_indented_apart_conflicts():
    old = "def load():\n    first()\n    second()\n    third()\n"
    patched = edit(old, "    third", "    ours()\n    third")
    new = "def load():\n    first()\n    if flag:\n        second()\n    third()\n"
    assert outcome(old, patched, new, "load.py")[0] == "conflict"


def test_code_that_moved_within_its_file():
    rest = function("other", numbered(30).replace("statement", "    statement"))
    changed = edit(BODY, "    prepare();\n", "", "    close_file();", "    close_file(now);")
    _, result = outcome(function("read") + rest, function("read", SAFE) + rest, rest + function("read", changed))
    assert result == rest + function("read", changed.replace("copy(", "copy_checked("))


def test_a_split_file_takes_each_hunk_to_its_half():
    rest = function("other", numbered(30).replace("statement", "    statement"))
    patched_rest = edit(rest, "statement_15", "patched")
    patch = diff(function("read") + rest, function("read", SAFE) + patched_rest)
    report, files = rebase(function("read") + rest, {"main.c": rest, "io/read.c": function("read")}, patch)
    assert statuses(report) == ["merged"]
    assert files == {"main.c": patched_rest, "io/read.c": function("read", SAFE)}


def test_code_that_moved_to_two_files_is_ambiguous():
    new = {"main.c": OLD, "unix.c": function("read"), "windows.c": function("read")}
    report, _ = rebase(function("read") + OLD, new, diff(function("read") + OLD, function("read", SAFE) + OLD))
    assert statuses(report) == ["conflict"]


def test_a_lookalike_that_another_file_always_had_is_not_moved_code():
    old = {"main.c": function("read") + OLD, "other.c": function("read")}
    new = {"main.c": OLD, "other.c": "/* changed */\n" + function("read")}
    report, _ = rebase(old, new, diff(old["main.c"], function("read", SAFE) + OLD))
    assert not report.patches[0].status.settled


def test_a_renamed_file_is_followed():
    report, files = rebase(OLD, {"src/core.c": "new();\n" + OLD}, diff(OLD, PATCHED))
    assert reason_text(report.patches[0].reason) == "Followed main.c to src/core.c."
    assert files == {"src/core.c": "new();\n" + PATCHED}


def test_a_renamed_lookalike_is_not_the_file_that_is_gone():
    sibling = edit(
        OLD,
        "statement_1();",
        "a();",
        "statement_2();",
        "b();",
        "statement_3();",
        "c();",
        "statement_4();",
        "d();",
        "statement_5();",
        "e();",
    )
    report, _ = rebase({"main.c": OLD, "sibling.c": sibling}, {"renamed.c": sibling}, diff(OLD, PATCHED))
    assert not report.patches[0].status.settled


COUNTER = "static int count;\n\n" + function(
    "tick", "    prepare();\n    count++;\n    report(count);\n    finish();\n"
)


def test_a_name_renamed_in_the_context():
    patched = edit(COUNTER, "    report", "    trace();\n    report")
    new = COUNTER.replace("count", "total")
    assert outcome(COUNTER, patched, new) == ("merged", patched.replace("count", "total"))


def test_added_lines_that_use_a_renamed_name_conflict():
    patched = edit(COUNTER, "    report", "    trace(count);\n    report")
    report, _ = rebase(COUNTER, COUNTER.replace("count", "total"), diff(COUNTER, patched))
    assert reason_text(report.patches[0].reason) == "In hunk 1 of main.c, it uses `count`, which upstream has removed."


@pytest.mark.parametrize(
    ("new_header", "status"), [("void other(void);\n", "conflict"), ("int helper(void);\n", "clean")]
)
def test_a_name_that_a_header_no_longer_declares(new_header, status):
    source = '#include "util.h"\n' + function("read")
    patch = diff(source, edit(source, "    copy", "    helper();\n    copy"))
    report, _ = rebase(
        {"main.c": source, "util.h": "void helper(void);\n"}, {"main.c": source, "util.h": new_header}, patch
    )
    assert statuses(report) == [status]


def test_a_local_variable_that_only_another_function_still_has():
    other = function("write", "    int length = 0;\n    use(length);\n")
    old = function("read", "    int length = 1;\n" + BODY) + other
    assert (
        outcome(old, edit(old, "    unlock", "    use(length);\n    unlock"), function("read") + other)[0] == "conflict"
    )


def test_a_library_name_that_upstream_stopped_using_is_still_there():
    old = function("write", '    puts("text");\n') + function("read")
    assert outcome(old, edit(old, "    copy", '    puts("more");\n    copy'), function("read"))[0] == "offset"


def test_a_line_in_a_very_repetitive_file():
    half = "a\nb\n" * 10_000
    patch = "--- a/main.c\n+++ b/main.c\n@@ -19999,4 +19999,5 @@\n a\n b\n+new\n a\n b\n"
    _, files = rebase(half + half, "top\n" + half + half, patch)
    assert files["main.c"] == "top\n" + half + "new\n" + half
