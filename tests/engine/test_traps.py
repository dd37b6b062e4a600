"""Patches that would fit, and write the wrong code."""

import pytest

from tests.engine.samples import (
    CHECK,
    FIXED,
    OTHER,
    READ,
    TOY,
    at_20,
    before_fill,
    function,
)
from tests.engine.world import diff, edit, outcome, rebase, statuses

TARGET = "set_properties(demo\n\tOUTPUT_NAME demo\n\tSOVERSION 1\n)\n\n"


def test_a_move_that_upstream_took_does_not_delete_the_moved_code():
    block = "first_step(x);\nsecond_step(x);\nthird_step(x);\n"
    old, patched = edit(TOY, "line 10\n", "line 10\n" + block), edit(TOY, "line 25\n", "line 25\n" + block)
    new = edit(patched, "line 10\n", "line 10\nnew one\n")
    assert outcome(old, patched, new)[0] == "conflict"


@pytest.mark.parametrize(
    ("old", "patched", "new"),
    [
        ("a\nb\nc\n", "a\nnew line\nB\nc\n", "a\nnew line\nb\nc\n"),
        (TOY, at_20("changed\nnew line\n"), at_20("line 20\nnew line\n")),
        (READ, edit(before_fill("\tlock(c);\n"), "buf, len)", "buf, len - 1)"), before_fill("\tlock(c);\n")),
    ],
    ids=["above", "below", "lock-twice"],
)
def test_half_of_one_edit_taken_is_not_applied_twice(old, patched, new):
    assert outcome(old, patched, new)[0] == "conflict"


def test_a_taken_removal_is_not_made_again_in_a_new_twin():
    def source(**bodies):
        return "".join(
            f"def {name}(c):\n" + "".join(f"    {x}(c)\n" for x in body) + "\n\n" for name, body in bodies.items()
        )

    body = ["lock", "get", "flush", "free", "unlock", "step"]
    other = ["flush", "lock", "log_it", "free", "get", "step"]
    new = source(ours=body[:-1], extra=body)
    assert outcome(source(ours=body, other=other), source(ours=body[:-1], other=other), new, "m.py")[0] == "conflict"


def test_a_patch_that_the_pin_has_already_is_not_refreshed_into_a_second_copy():
    old = "one\ntwo\n\nthree\nfour\n"
    patched = "one\ntwo\n\nadded paragraph\nthree\nfour\n"
    report, files = rebase(patched, patched, diff(old, patched, context=1))
    assert files["main.c"] == patched, statuses(report)


def test_likewise_with_three_lines_of_context():
    old = "a();\nb();\n}\n\nint g;\nint h;\nint i;\n"
    patched = edit(old, "int g;\n", "void added(void)\n{\n}\n\nint g;\n")
    report, files = rebase(patched, patched, diff(old, patched))
    assert files["main.c"] == patched, statuses(report)


@pytest.mark.parametrize(
    "ours",
    [
        "consume2(c, buf);\n\twipe(buf);",
        "/* consume(c, buf); */",
        "consume(c, buf); wipe();",
        "if (c) consume(c, buf);",
        "consume(c, buf, len);",
    ],
)
@pytest.mark.parametrize(
    "condition", ["if (rc == 0)", "if (ok(c) &&\n\t    rc == 0)", "if (!rc) /* filled */", "if (!rc)\n\t\t/* filled */"]
)
def test_nothing_goes_under_a_new_if_without_braces(ours, condition):
    patched = edit(READ, "consume(c, buf);", ours)
    new = edit(READ, "consume(c, buf);", f"{condition}\n\t\tconsume(c, buf);")
    assert outcome(READ, patched, new)[0] == "conflict"


def test_an_edit_does_not_stay_under_a_condition_that_upstream_changed():
    patched, new = edit(FIXED, "-ENOMEM", "-EIO"), edit(FIXED, "buf == NULL", "!buf || !len")
    assert outcome(FIXED, patched, new)[0] == "conflict"


@pytest.mark.parametrize(
    ("old", "ours", "theirs", "path"),
    [
        (
            READ,
            before_fill("\tif (buf == NULL)\n\t\treturn -1; /* No memory. */\n"),
            edit(READ, "\tconsume", "\tif (buf == NULL) {\n\t\tlosses++;\n\t\treturn -1; // Ran out.\n\t}\n\tconsume"),
            "main.c",
        ),
        (
            TOY,
            at_20("line 20\nThe value is lost after\nline 1\n"),
            edit(TOY, "line 23\n", "line 23\nThe value is lost after line 1\n"),
            "manual.txt",
        ),
        (
            READ,
            before_fill("\tif (too_long(len)) {\n\t\tfree(buf);\n\t\treturn rc;\n\t}\n"),
            edit(READ, "\tconsume", "\tif (too_long(len)) {\n\t\txfree(buf);\n\t\treturn rc;\n\t}\n\tconsume"),
            "main.c",
        ),
        (
            TOY,
            at_20("line 20\n#ifndef MAX_DEPTH\n#define MAX_DEPTH (256)\n#endif\n"),
            edit(TOY, "line 23\n", "line 23\n#ifndef MAX_DEPTH\n#define MAX_DEPTH (10000)\n#endif\n"),
            "main.c",
        ),
        (
            TARGET + TOY,
            edit(TARGET, "\n)", "\n\tLINK_FLAGS --as-needed\n)") + TOY,
            TARGET + "if(UNIX)\n\tset_properties(demo\n\t\tLINK_FLAGS --as-needed\n\t)\nendif()\n" + TOY,
            "CMakeLists.txt",
        ),
    ],
    ids=["braced", "rewrapped", "one-new-line", "edited-since", "under-a-condition"],
)
def test_what_upstream_added_close_by_in_another_form_is_not_added_again(old, ours, theirs, path):
    assert outcome(old, ours, theirs, path)[0] == ("superseded" if path == "main.c" else "conflict")


def test_a_check_that_upstream_added_to_the_next_function_is_still_carried():
    new = READ + edit(OTHER, "\tflush_all", CHECK + "\tflush_all")
    assert outcome(READ + OTHER, FIXED + OTHER, new) == ("clean", before_fill(CHECK, new))


def test_hunks_are_not_split_from_the_declaration_that_they_need():
    head = "#include <stdlib.h>\n" + "".join(f"#define K{n} {n}\n" for n in range(12))
    old = head + READ + OTHER
    patched = edit(
        old, "<stdlib.h>\n", "<stdlib.h>\nstatic int limit_bytes = 4;\n", "\tfree", "\tcheck(limit_bytes);\n\tfree"
    )
    report, _ = rebase({"main.c": old}, {"main.c": head + OTHER, "io.c": READ}, diff(old, patched))
    assert statuses(report) == ["conflict"]


def test_a_fix_does_not_follow_a_copy_while_its_function_lives_on_rewritten():
    new = {"main.c": function("read_a", "\treturn stream(c, xalloc(len));\n") + OTHER, "legacy/main.c": READ + OTHER}
    report, _ = rebase({"main.c": READ + OTHER}, new, diff(READ + OTHER, FIXED + OTHER))
    assert statuses(report)[0] == "conflict"


def test_an_opening_brace_is_not_taken_without_its_closing_one():
    patched = edit(READ, "\tconsume(c, buf);\n", "\tif (rc) {\n\tconsume(c, buf);\n\t}\n")
    new = edit(READ, "\tconsume(c, buf);\n\tfree(buf);\n", "\tif (rc) {\n\tconsume(c, buf);\n\tfree(buf);\n\t}\n")
    assert outcome(READ, patched, new)[0] == "superseded"


@pytest.mark.parametrize(
    ("opening", "closing", "path"), [("ifeq ($(A),yes)", "endif", "Makefile"), ("if test -n a; then", "fi", "build.sh")]
)
def test_another_block_s_closing_word_does_not_pass_for_the_patch_s(opening, closing, path):
    old = at_20(f"{opening.replace('a', 'b')}\nline 20\n{closing}\n\n")
    patched = edit(old, "line 20\n", f"{opening}\nsystem copy\nelse\nline 20\n", f"{closing}\n", f"{closing}\n" * 2)
    new = edit(old, "line 21\n", f"{opening.replace('a', 'c')}\ntracing\n{closing}\n\nline 21\n")
    wanted = edit(patched, "line 21\n", new[new.index("\n\n") + 2 : new.index("line 22")])
    assert outcome(old, patched, new, path) == ("fuzz", wanted)


@pytest.mark.parametrize("to", ["main.c", "other.c"])
def test_a_block_that_upstream_moved_and_reworded_is_not_added_again(to):
    block = "first_step(state, 1);\nsecond_step(state, 2);\nthird_step(state, 3);\n"

    def release(path, line, added):
        return {"main.c": TOY, "other.c": TOY} | {path: edit(TOY, line, line + added)}

    old, patched = release("main.c", "line 5\n", block), release(to, "line 30\n", block)
    patch = "".join(diff(old[path], patched[path], path) for path in old)
    new = release(to, "line 33\n", block.replace("state", "ctx->state"))
    assert statuses(rebase(old, new, patch)[0])[0] == ("superseded" if to == "main.c" else "conflict")


def test_an_edit_to_a_file_that_is_gone_does_not_go_to_a_new_copy_of_its_sibling():
    def page(name):
        own = "".join(f"About the {name} backend, part {number}.\n" for number in range(12))
        return own + "Each database needs a folder.\nThe default is\n/var/data\nIt must exist already.\n"

    old = {"bdb.5": page("bdb"), "mdb.5": page("mdb")}
    new = {"mdb.5": "New.\n" + page("mdb"), "wt.5": page("wt")}
    patch = diff(page("bdb"), edit(page("bdb"), "/var/data", "/var/lib"), "bdb.5")
    assert statuses(rebase(old, new, patch)[0])[0] == "conflict"


def test_an_edit_does_not_go_to_an_archived_copy_while_the_living_one_has_it():
    patched = at_20("line 20, corrected\n")
    report, _ = rebase({"manual": TOY}, {"v1/manual": TOY, "v2/manual": patched}, diff(TOY, patched, "manual"))
    assert statuses(report)[0] == "conflict"


def test_an_edit_to_a_file_that_is_gone_does_not_go_to_its_renamed_twin():
    ours, twin = "ours\n" + TOY, "twin\n" + TOY
    report, _ = rebase(
        {"a.c": ours, "b.c": twin}, {"c.c": twin + "more\n"}, diff(ours, edit(ours, "e 20", "e X"), "a.c")
    )
    assert statuses(report)[0] == "conflict"


def test_a_rename_that_changes_the_suffix_is_no_trap():
    report, _ = rebase({"NOTES": TOY}, {"docs/notes.txt": "x\n" + TOY}, diff(TOY, at_20("ours\n"), "NOTES"))
    assert statuses(report) == ["merged"]


def test_an_insertion_whose_neighbour_was_deleted_is_no_trap():
    assert outcome(TOY, at_20("line 20\nadded\n"), edit(TOY, "line 21\n", ""))[0] == "merged"
