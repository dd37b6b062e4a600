"""A refresh keeps the author's form, whatever that is."""

import re
import subprocess

import pytest
from unidiff import PatchSet

from patchbot.engine import carry, patched_files, rewrite_patch
from patchbot.series import Patch
from patchbot.tree import EXECUTABLE, File
from tests.engine.test_placing import OLD, PATCHED
from tests.engine.world import MemoryTree, Releases, diff, edit, gnu_result, numbered, rebase, series_of, statuses

PATCH = diff(OLD, PATCHED)
SHIFT, FUZZ = ("statement_2();", "one();\ntwo();"), ("statement_7();", "one();\ntwo();")


def context_diff(tmp_path, before, after):
    for side, content in (("a", before), ("b", after)):
        MemoryTree({"main.c": content}).export(tmp_path / side)
    return subprocess.run(["diff", "-cr", "a", "b"], cwd=tmp_path, capture_output=True).stdout.decode()


@pytest.mark.parametrize("changes", [SHIFT, FUZZ])
@pytest.mark.parametrize(
    "form",
    [
        lambda patch: "From: Author\nSubject: caf\xe9\n\n---\n main.c | 2 +-\n\n" + patch + "-- \n2.39.5\n\n",
        lambda patch: "Index: pkg/main.c\n" + "=" * 67 + "\n" + patch,
        lambda patch: patch.replace("a/main.c", "pkg/main.c.orig\t2020-01-01").replace("b/main.c", "pkg/main.c"),
        lambda patch: patch.replace("\n", "\r\n"),
        lambda patch: re.sub(r" @@\n", " @@ int main(void)\n", patch),
    ],
    ids=["mail", "quilt", "orig", "crlf", "heading"],
)
def test_only_the_hunk_changes(form, changes):
    new, expected = edit(OLD, *changes), edit(PATCHED, *changes)
    report, files = rebase(OLD, new, form(PATCH).encode("latin-1"))
    assert report.patches[0].refreshed == form(diff(new, expected)).encode("latin-1")
    assert files["main.c"] == expected


def test_unidiff_reads_what_is_written():
    new = edit(OLD, *FUZZ)
    (hunk,) = PatchSet(rebase(OLD, new, PATCH)[0].patches[0].refreshed.decode())[0]
    assert (hunk.source_start, hunk.source_length, hunk.added, hunk.removed) == (8, 7, 1, 1)


def test_hunks_that_need_nothing_keep_their_bytes():
    old = edit(numbered(40), "statement_4();", "")
    patch = diff(old, edit(old, "statement_5();", "first();", "statement_30();", "second();")).replace("\n \n", "\n\n")
    report, _ = rebase(old, edit(old, "statement_28();", "other();"), patch)
    assert report.patches[0].refreshed.decode() == patch.replace("statement_28", "other")


@pytest.mark.parametrize("changes", [SHIFT, FUZZ])
@pytest.mark.parametrize("ours", ["patched();\n", "", "statement_10();\nadded();\n"])
def test_a_context_diff_stays_one(tmp_path, changes, ours):
    patched = edit(OLD, "statement_10();\n", ours)
    new, expected = edit(OLD, *changes), edit(patched, *changes)
    report, files = rebase(OLD, new, context_diff(tmp_path, OLD, patched))
    assert (
        report.patches[0].refreshed.decode().split("\n", 3)[3]
        == context_diff(tmp_path, new, expected).split("\n", 3)[3]
    )
    assert files["main.c"] == expected


@pytest.mark.parametrize(
    ("patch", "folder"),
    [
        (Patch("p", "p", PATCH.replace("a/", "").replace("b/", "").encode(), strip=0), ""),
        (Patch("p", "p", PATCH.replace("/main", "/x/main").encode(), strip=2), ""),
        (Patch("p", "p", PATCH.encode(), directory="sub"), "sub/"),
        (Patch("p", "p", diff(PATCHED, OLD).encode(), reverse=True), ""),
    ],
    ids=["p0", "p2", "directory", "reversed"],
)
def test_recipe_options_survive_a_rename(patch, folder):
    _, files = rebase({f"{folder}main.c": OLD}, {f"{folder}core.c": edit(OLD, *FUZZ)}, patch)
    assert files == {f"{folder}core.c": edit(PATCHED, *FUZZ)}


@pytest.mark.parametrize("strip", ["guess", "basename"])
def test_strip_levels_that_are_not_numbers(strip):
    series = series_of(Patch("p", "p", PATCH.encode(), strip=strip))
    assert statuses(carry(series, "new", Releases(old={"main.c": OLD}, new={"main.c": "x\n" + OLD}))) == ["offset"]


def test_crlf_sources_and_no_final_newline():
    old = OLD.replace("\n", "\r\n").rstrip()
    patched = edit(old, "statement_19();", "patched();")
    _, files = rebase(old, edit(old, "statement_16();", "other();"), diff(old, patched))
    assert files["main.c"] == edit(patched, "statement_16();", "other();")


@pytest.mark.parametrize("damage", [lambda patch: patch[:-1], lambda patch: patch[: patch.index(" statement_13")]])
def test_a_cut_end_is_mended(damage):
    report, _ = rebase(OLD, OLD, damage(PATCH))
    assert (report.patches[0].status, report.patches[0].refreshed.decode()) == ("fuzz", PATCH)


def test_hunks_that_come_to_overlap_are_joined():
    old = numbered(40)
    between = "".join(old.splitlines(True)[12:25])
    patched = edit(old, "statement_10();", "first();", "statement_28();", "second();")
    report, files = rebase(old, edit(old, between, ""), diff(old, patched))
    assert (report.patches[0].refreshed.count(b"@@ -"), files["main.c"]) == (1, edit(patched, between, ""))


def git_diff(tmp_path, before, after, *options):
    def git(*arguments):
        return subprocess.run(["git", *arguments], cwd=tmp_path, check=True, capture_output=True).stdout

    git("init")
    for files in (before, after):
        git("rm", "-rfq", "--ignore-unmatch", ".")
        MemoryTree(files).export(tmp_path)
        git("add", "-A")
        git("commit", "-m", "step")
    return git("diff", *options, "HEAD^", "HEAD")


def test_git_diffs_of_every_kind(tmp_path):
    before = {"main.c": OLD, "gone.txt": "old\n", "run.sh": "echo\n", "caf\xe9.txt": "a\n"}
    after = {
        "core.c": PATCHED,
        "new.txt": "new\n",
        "empty": "",
        "run.sh": File(b"echo\n", EXECUTABLE),
        "caf\xe9.txt": "b\n",
    }
    patch = git_diff(tmp_path, before, after, "-M")
    report, files = rebase(before, before | {"main.c": edit(OLD, *FUZZ)}, patch)
    assert statuses(report) == ["fuzz"]
    assert files == after | {"core.c": edit(PATCHED, *FUZZ), "run.sh": "echo\n"}
    assert statuses(rebase(before, after, patch)[0]) == ["upstreamed"]


@pytest.mark.parametrize("data", [b"\0small", bytes(range(256)) * 40], ids=["literal", "delta"])
def test_binary_payloads(tmp_path, data):
    before, after = {"logo.png": data}, {"logo.png": data + b"\0more"}
    series = series_of(git_diff(tmp_path, before, after, "--binary"))
    assert patched_files(series.patches, MemoryTree(before)) == {"logo.png": File(after["logo.png"])}
    for new, status in ((before, "clean"), (after, "upstreamed"), ({"logo.png": b"\0other"}, "conflict")):
        assert statuses(carry(series, "new", Releases(old=before, new=new))) == [status]


def test_a_persons_edits_go_under_the_authors_header():
    before = {"main.c": OLD, "gone.c": "old\n", "run.sh": "echo\n"}
    after = {
        "main.c": edit(PATCHED, "statement_20();", "more();"),
        "new file.c": "new\n",
        "run.sh": File(b"echo\n", EXECUTABLE),
    }
    authors = "Subject: fix\n\n" + PATCH.replace(" @@\n", " @@ main\n")
    (patch,) = series_of(authors).patches

    content = rewrite_patch(patch, MemoryTree(before).files, MemoryTree(after).files)

    assert content.decode().startswith(authors)
    assert gnu_result(before, series_of(content).patches) == after | {"run.sh": "echo\n"}
