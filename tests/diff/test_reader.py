import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from patchbot.diff import MAX_PATCH_SIZE, looks_like_patch, parse, split_lines
from patchbot.engine import carry
from patchbot.errors import BadPatchError
from tests.engine.world import Releases, series_of

NAMES = b"--- a/file\n+++ b/file\n"
HUNK = b"@@ -1,3 +1,3 @@\n one\n-two\n+2\n three\n"
PATCH = NAMES + HUNK
FORMS = {
    "mail": b"From 0 Mon\nSubject: x\n\n- a list\n---\n file | 2 +-\n\n" + PATCH + b"-- \n2.39.5\n\n",
    "latin-1": b"Author: Ren\xe9e\x0c\n" + PATCH,
    "bom": b"\xef\xbb\xbf" + PATCH,
    "crlf": PATCH.replace(b"\n", b"\r\n"),
    "blank lines around": b"\n\n" + PATCH + b"\n\n",
    "trailing spaces on headers": PATCH.replace(b"file\n", b"file  \n").replace(b"@@\n", b"@@  \n"),
    "git": b"diff --git a/file b/file\nindex 12ab..34cd 100644\n" + PATCH,
    "quilt": b"Index: x/file\n" + b"=" * 67 + b"\n" + PATCH,
    "dates": b"--- a/file.orig\t2020-01-01 00:00\n+++ b/file 2020-01-01\n" + HUNK,
    "one name": b"+++ b/file\n" + HUNK,
    "binary note": b"Binary files a/x and b/x differ\n" + PATCH + b"Only in b: y\n",
    "context": b"*** a/file\n--- b/file\n***************\n"
    b"*** 1,3 ****\n  one\n! two\n  three\n--- 1,3 ----\n  one\n! 2\n  three\n",
}


@pytest.mark.parametrize("content", FORMS.values(), ids=FORMS)
def test_forms_read_alike_and_write_back(content):
    parsed = parse(content)
    (diff,) = parsed.files
    assert [(op, text.rstrip()) for op, text in diff.hunks[0].lines] == [
        (" ", b"one"),
        ("-", b"two"),
        ("+", b"2"),
        (" ", b"three"),
    ]
    assert (diff.new.name, parsed.damage, bytes(parsed), looks_like_patch(content)) == ("b/file", None, content, True)


def test_context_without_its_space():
    (hunk,) = parse(NAMES + b"@@ -1,3 +1,3 @@\n\n-two\n+2\n\tthree\n").files[0].hunks
    assert hunk.old == [b"\n", b"two\n", b"\tthree\n"]


def test_lines_that_look_like_headers_inside_a_hunk():
    (diff,) = parse(NAMES + b"@@ -1 +1 @@\n--- a/x\n+++ b/x\n").files
    assert (diff.hunks[0].old, diff.hunks[0].new) == ([b"-- a/x\n"], [b"++ b/x\n"])


@pytest.mark.parametrize(
    ("line", "name"),
    [(b"b/two words\t2020", "b/two words"), (b'"b/caf\\303\\251 \\"x\\""', 'b/caf\xe9 "x"'), (b"/dev/null", None)],
)
def test_names(line, name):
    assert parse(b"--- a/file\n+++ " + line + b"\n" + HUNK).files[0].new.name == name


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"<!DOCTYPE html>\n<pre>\n" + PATCH, "web page"),
        (PATCH.decode().encode("utf-16"), "UTF-16"),
        (NAMES + HUNK.partition(b"\n")[2], "no hunk header follows"),
        (PATCH + b" nine\n-ten\n+10\n", "Line 9 is outside any hunk"),
        (PATCH + b"\n" + HUNK, "cut off from its file's header"),
        (NAMES + b"@@ -1,2 +1,2 @@\n one\n-two\n+2\n+more\n", "counts are wrong"),
        (PATCH.replace(b"1,3", b"1,4") + b"diff a b\n" + PATCH, "does not fit the line counts"),
        (PATCH.replace(b"1,3", b"1,9"), "in the middle of the hunk"),
        (NAMES + b"@@ -1 +1 @@\n-two\n+2", "no final newline"),
        (NAMES + b"@@ -x +1 @@\n", "damaged hunk header"),
        (PATCH + b"diff a/x b/x\n1c1\n< a\n---\n> b\n", "normal format"),
        (b"x" * (MAX_PATCH_SIZE + 1), "limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_patch_is_broken_and_says_why(content, cause):
    files = {"file": b"one\ntwo\nthree\n"}
    (report,) = carry(series_of(content), "new", Releases(old=files, new=files)).patches
    assert report.status == "broken"
    assert cause in report.reason


EXTRA = b"""diff --git "a/\\400" b/file
rename from file
rename to other
copy from x
new file mode 120000
deleted file mode 100644
old mode 100755
GIT binary patch
literal 3
Kc${NkWB>pF0RRC2
delta 9
--- /dev/null
+++ /dev/null
--- a/../x
+++ b//
@@ -0,0 +1 @@
@@ -1,3 +0,0 @@
@@ -999999999999,0 +1 @@
*** 0 ****
--- 3,1 ----
+ added
- two
\\ No newline at end of file
"""
LINES = sorted({line for content in (*FORMS.values(), EXTRA) for line in split_lines(content)})


@st.composite
def mangled(draw):
    lines = split_lines(draw(st.sampled_from(list(FORMS.values()))))
    for _ in range(draw(st.integers(1, 5))):
        start = draw(st.integers(0, len(lines)))
        junk = draw(st.lists(st.sampled_from(LINES) | st.binary(max_size=4), max_size=3))
        lines[start : start + draw(st.integers(0, 2))] = junk
    return b"".join(lines)


@given(mangled())
@settings(max_examples=500)
def test_any_bytes_write_back_or_are_refused(content):
    releases = Releases(old={"file": b"one\ntwo\nthree\n"}, new={"file": b"zero\n1\ntwo\nthree"})
    (report,) = carry(series_of(content), "new", releases).patches
    try:
        assert bytes(parse(content)) == content
    except BadPatchError:
        assert report.status == ("broken" if content else "clean")  # An empty file is a placeholder.


def test_a_hunk_in_a_mails_message_is_prose():
    assert parse(b"From: A <a@example.org>\nSubject: Fix\n\nThey differ so:\n" + HUNK + b"---\n" + PATCH).damage is None
