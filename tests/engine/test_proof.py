"""What is proof that upstream has a patch, in other forms and places, and what only looks like it."""

import pytest

from tests.engine.samples import (
    BODY,
    CHECK,
    FIXED,
    MOVED_AMONG_MANY,
    OTHER,
    READ,
    TOY,
    at_20,
    before_fill,
    function,
    lines,
)
from tests.engine.world import diff, edit, outcome, rebase, statuses


@pytest.mark.parametrize(
    ("old", "patched", "new"),
    [
        (TOY, at_20(""), edit(at_20(""), "line 35\n", "line 35\nline 20\n")),
        (TOY, at_20("fixed\n"), edit(at_20("fixed\n"), "line 22\n", "line 22\nline 20\n")),
        (
            READ,
            edit(READ, "\tfree(buf);\n", ""),
            edit(READ, "\tconsume(c, buf);\n\tfree(buf);\n", "\tfree(buf);\n\tconsume(c, buf);\n"),
        ),
    ],
    ids=["toy-removal", "toy-change", "free-one-line-up"],
)
def test_a_short_removed_line_that_only_moved_is_not_gone(old, patched, new):
    assert outcome(old, patched, new)[0] == ("superseded" if "fixed" in new else "conflict")


@pytest.mark.parametrize(
    "theirs",
    [
        '\tif (buf == NULL)\n\t\twarn("oom");\n\tif (len > MAX)\n\t\treturn -ENOMEM;\n',
        f"#ifdef DEBUG\n{CHECK}#endif\n",
    ],
    ids=["body-under-another-if", "under-ifdef"],
)
def test_added_lines_that_mean_something_else_upstream(theirs):
    assert outcome(READ, FIXED, before_fill(theirs))[0] == "superseded"


def test_a_function_that_became_two_is_not_fixed_by_fixing_one():
    new = OTHER + before_fill(CHECK, function("read_b", BODY)) + function("read_c", BODY)
    assert outcome(OTHER + READ, OTHER + FIXED, new)[0] == "conflict"


def test_a_file_that_it_deletes_was_only_renamed():
    source = (READ + OTHER).splitlines(True)
    patch = f"--- a/src/zip.c\n+++ /dev/null\n@@ -1,{len(source)} +0,0 @@\n" + "".join("-" + line for line in source)
    report, _ = rebase({"src/zip.c": READ + OTHER}, MOVED_AMONG_MANY, patch)
    assert statuses(report) == ["conflict"]


@pytest.mark.parametrize(
    ("path", "ours", "theirs"),
    [("a.sh", 'cut -d "  " x\n', 'cut -d " " x\n'), ("Makefile", "\tnewcmd\n", "        newcmd\n")],
)
def test_white_space_that_means_something(path, ours, theirs):
    old = "all:\n\ta\n\tb\n"
    assert (
        outcome(old, edit(old, "\tb\n", ours + "\tb\n"), edit(old, "\tb\n", theirs + "\tb\n"), path)[0] == "superseded"
    )


@pytest.mark.parametrize(
    ("old", "patched", "new", "path"),
    [
        (READ, FIXED, before_fill("\tif (buf == NULL) return -ENOMEM;\n"), "main.c"),
        (READ, FIXED, before_fill("\tif (buf == NULL) {\n\t\treturn -ENOMEM;\n\t}\n"), "main.c"),
        ("a()\nopen(p)\nb()\n", "a()\nopen(p, mode)\nb()\n", "a()\nopen(\n    p,\n    mode,\n)\nb()\n", "m.py"),
        (
            "f() {\n  a\n  b\n}\n",
            "f() {\n  a\n  if x; then\n    y\n  fi\n  b\n}\n",
            "f() {\n    a\n    if x; then\n        y\n    fi\n    b\n}\n",
            "a.sh",
        ),
        (TOY + OTHER, READ + TOY + OTHER, TOY + OTHER + READ, "main.c"),
    ],
    ids=["one-line", "braces", "trailing-comma", "sh-reindented", "function-elsewhere"],
)
def test_upstream_has_it_reformatted_or_moved(old, patched, new, path):
    assert outcome(old, patched, new, path)[0] == "upstreamed"


def test_upstream_has_it_in_a_file_that_was_split_off():
    new = {"main.c": lines(25), "g.c": edit(lines(15, 26), "line 32\n", "fixed line\n")}
    assert statuses(rebase(TOY, new, diff(TOY, edit(TOY, "line 32\n", "fixed line\n")))[0]) == ["upstreamed"]
