"""Which results of `resolve --with` count as having lost an edit of the patch."""

import pytest

from tests.cli.packaging import OLD, diff
from tests.resolve.projects import changed, packaged
from tests.resolve.test_with_command import suggestions

UPSTREAMS_SIDE = "sed -i -e '/^<<<<<<</d' -e '/^|||||||/,/^>>>>>>>/d' f.txt"
CALLS = changed(OLD, default_10="open_at(root, name, 0666)", default_30="make_at(root, folder, 0666)")
OTHER = "void g(void)\n{\n    chmod(log, 0666);\n}\n"
LOG = diff(OTHER, OTHER.replace("0666", "0600"), "g.c")


def tried(tmp_path, command, ours, new, old=CALLS):
    """The patch also has an edit that fits, with the same word, in another file."""
    files = {"g.c": OTHER, "h.txt": "int h;\n"}
    project = packaged(tmp_path / "p", {"p.patch": diff(old, ours) + LOG}, files | {"f.txt": old}, files | new)
    return project.run("resolve", "--with", command).out, bool(suggestions(project))


@pytest.mark.parametrize(
    ("then", "refusal"),
    [
        ("true", "lacks the patch's edit at f.txt:10, f.txt:30."),
        ("sed -i '/open_at/s/0666/0600/' f.txt", "lacks the patch's edit at f.txt:30."),
        ("sed -i '/open_at/s/0666/0644/; /make_at/s/0666/0600/' f.txt", "lacks the patch's edit at f.txt:10."),
        ("echo 'mode(0600);' >> h.txt", "lacks the patch's edit at f.txt:30."),
        ("sed -i s/0666/0600/ f.txt; git checkout HEAD g.c", "lacks the patch's edit at g.c:3."),
        ("sed -i s/0666/0600/ f.txt", None),
        ("sed -i '/open_at/s/0666/0600/' f.txt; echo 'mode(0600);' >> h.txt", None),
        ("sed -i s/0666/0600/ f.txt; git checkout HEAD g.c; echo 'chmod(log, 0600);' >> h.txt", None),
    ],
)
def test_each_conflict_is_judged_by_itself(tmp_path, then, refusal):
    new = {"f.txt": CALLS.replace("(root", "(base")}

    out, kept = tried(tmp_path, f"{UPSTREAMS_SIDE}; {then}", CALLS.replace("0666", "0600"), new)

    assert kept == (refusal is None), out
    assert (refusal or "") in out


@pytest.mark.parametrize(
    ("ours", "theirs", "faithful"),
    [
        ("open_at(root, name, 0600)", "open_at(base, name, 0666)", "open_at(base, name, 0600)"),
        ("open_safely(root, name, 0666)", "fs_open_at(root, name, 0666)", "fs_open_safely(root, name, 0666)"),
        ("open_at(root, name)", "open_at(base, name, 0666)", "open_at(base, name)"),
        ("open_at(name, root, 0666)", "open_at(root, name, 0644)", "open_at(name, root, 0644)"),
        ("open_at(safe, name, 0600)", "open_at(base, name, 0600)", "open_at(safe, name, 0600)"),
    ],
    ids=["changed", "renamed", "removed", "reordered", "partly taken"],
)
@pytest.mark.parametrize("is_faithful", [True, False])
def test_a_faithful_rewrite_passes_and_upstreams_side_does_not(tmp_path, ours, theirs, faithful, is_faithful):
    ours, new = (CALLS.replace("open_at(root, name, 0666)", call) for call in (ours, theirs))
    command = f"{UPSTREAMS_SIDE}; sed -i 's/{theirs}/{faithful if is_faithful else theirs}/' f.txt"

    out, kept = tried(tmp_path, command, ours, {"f.txt": new})

    assert (kept, "The result lacks the patch's edit" in out) == (is_faithful, not is_faithful), out


def test_an_edit_that_upstream_made_too_may_be_left_out(tmp_path):
    new = {"f.txt": CALLS.replace("root, name, 0666", "base, name, 0600")}

    assert tried(tmp_path, UPSTREAMS_SIDE, CALLS.replace("name, 0666", "name, 0600"), new)[1]


@pytest.mark.parametrize(
    ("moved", "then", "kept"),
    [(False, "true", True), (True, "true", False), (True, "sed -i s/0666/0600/ h.txt", True)],
    ids=["removed", "moved and lost", "moved and followed"],
)
def test_a_hunk_goes_only_with_its_code(tmp_path, moved, then, kept):
    lines = CALLS.splitlines(keepends=True)
    block = "".join(lines[4:16]).replace("(root", "(base")
    new = {"f.txt": "".join(lines[:4] + lines[16:]), "h.txt": "int h;\n" + block * moved}

    out, was_kept = tried(tmp_path, f"{UPSTREAMS_SIDE}; {then}", CALLS.replace("name, 0666", "name, 0600"), new)

    assert was_kept == kept, out


def test_a_file_without_markers_must_not_stay_upstreams(tmp_path):
    removal = "--- a/old.c\n+++ /dev/null\n@@ -1,2 +0,0 @@\n-unsafe(1);\n-unsafe(2);\n"
    old, new = ({"g.c": OTHER, "old.c": f"unsafe(1);\nunsafe({n});\n"} for n in (2, 3))
    project = packaged(tmp_path / "p", {"p.patch": removal + LOG}, old, new)

    assert "lacks the patch's edit at old.c:1." in project.run("resolve", "--with", "git add old.c").out
    assert "has a suggestion from it" in project.run("resolve", "--with", "git rm -f old.c").out


def test_an_empty_file_must_stay(tmp_path):
    birth = "diff --git a/__init__.py b/__init__.py\nnew file mode 100644\nindex 0000000..e69de29\n"
    patch = f"{birth}diff --git a/f.txt b/f.txt\n{diff(CALLS, CALLS.replace('0666', '0600'))}"
    new = {"f.txt": CALLS.replace("(root", "(base")}
    project = packaged(tmp_path / "p", {"p.patch": patch}, {"f.txt": CALLS}, new)
    faithful = f"{UPSTREAMS_SIDE}; sed -i s/0666/0600/ f.txt"

    assert "edit at __init__.py:1." in project.run("resolve", "--with", f"{faithful}; git rm -f __init__.py").out
    assert "has a suggestion from it" in project.run("resolve", "--with", faithful).out
