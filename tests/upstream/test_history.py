import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from patchbot.diff import split_lines
from patchbot.errors import UnavailableError
from patchbot.tree import Change
from patchbot.upstream import default_cache, list_cache
from tests.upstream.sources import Repository, upstream


def subjects(project, old, new, *paths):
    return [commit.subject for commit in upstream(git=project.url).history(old, new).commits(paths)]


def test_commits_that_touch_the_paths_oldest_first(project):
    first = project.commit({"main.c": b"two\nthree\n", "other": b""}, message="Add three\n\nBecause.")
    project.commit({"other": b"x", "main.c.orig": b"x"}, message="Unrelated")
    second = project.commit({"main.c": None, 'doc/é "*\n': b"a\r\nb"}, "v3.0", "Move")
    history = upstream(git=project.url).history("2.0", "3.0")
    commits = history.commits(["main.c", 'doc/é "*\n', "doc", "../outside", ""])
    assert [(commit.id, commit.message, commit.paths) for commit in commits] == [
        (first, "Add three\n\nBecause.", ("main.c",)),
        (second, "Move", ('doc/é "*\n', "main.c")),
    ]
    assert history.changes(commits) == {
        first: [Change("main.c", 2, (), (b"three\n",), above=(b"two\n",))],
        second: [Change('doc/é "*\n', 1, (), (b"a\r\n", b"b")), Change("main.c", 1, (b"two\n", b"three\n"), ())],
    }


def test_old_release_on_a_stable_branch(project):
    project.git("checkout", "-qb", "stable", "v1.0")
    project.commit({"main.c": b"backport\n"}, "v1.1", "Backport")
    project.git("checkout", "-q", "main")
    project.commit({"main.c": b"fix\n"}, "v3.0", "Fix")
    assert subjects(project, "1.1", "3.0", "main.c") == ["Change", "Fix"]
    assert subjects(project, "3.0", "1.0", "main.c") == []


def test_a_change_and_its_revert_on_a_merged_branch_are_both_seen(project):
    project.git("checkout", "-qb", "topic", "v1.0")
    project.commit({"main.c": b"tried\n"}, message="Try")
    project.commit({"main.c": b"one\n"}, message="Undo")
    project.git("checkout", "-q", "main")
    project.git("merge", "-q", "--no-edit", "topic")
    project.git("tag", "v3.0")
    assert subjects(project, "2.0", "3.0", "main.c") == ["Try", "Undo"]


def test_neighbouring_releases_need_no_second_fetch(project):
    project.commit({"main.c": b"three\n"}, "v3.0", "Three")
    assert subjects(project, "2.0", "3.0", "main.c") == ["Three"]
    assert [entry.kind for entry in list_cache(default_cache())] == ["git"]


def test_a_later_release_extends_the_cached_history(project):
    project.commit({"main.c": b"three\n"}, "v3.0", "Three")
    assert subjects(project, "1.0", "3.0", "main.c") == ["Change", "Three"]
    project.commit({"main.c": b"four\n"}, "v4.0", "Four")
    assert subjects(project, "2.0", "4.0", "main.c") == ["Three", "Four"]


def test_blobs_of_other_paths_are_not_fetched(project):
    project.commit({"main.c": b"three\n", "large": os.urandom(500_000)}, "v3.0")
    history = upstream(git=project.url).history("1.0", "3.0")
    assert len(history.changes(history.commits(["main.c"]))) == 2
    assert sum(entry.size for entry in list_cache(default_cache())) < 50_000


def test_binary_files_and_modes_have_no_changes(project):
    (project.path / "main.c").chmod(0o755)
    commit = project.commit({"image": b"\0\1"}, "v3.0")
    history = upstream(git=project.url).history("2.0", "3.0")
    assert history.changes(history.commits(["main.c", "image"])) == {commit: []}


def test_commits_inside_a_submodule(project, tmp_path):
    library = Repository(tmp_path / "library")
    before = library.commit({"lib.c": b"bug\n"})
    fix = library.commit({"lib.c": b"fix\n"}, message="Fix")
    project.commit({}, "v3.0", submodules={"lib": ("../library", before)})
    project.commit({"main.c": b"four\n"}, "v4.0", "Four", submodules={"lib": ("../library", library.commit({}))})
    history = upstream(git=project.url).history("3.0", "4.0")
    commits = history.commits(["lib/lib.c", "main.c"])
    assert [(commit.subject, commit.paths) for commit in commits] == [("Four", ("main.c",)), ("Fix", ("lib/lib.c",))]
    assert history.changes(commits)[fix] == [Change("lib/lib.c", 1, (b"bug\n",), (b"fix\n",))]


def test_a_failed_fetch_is_not_an_empty_history(project):
    history = upstream(git=project.url).history("1.0", "2.0")
    shutil.rmtree(project.path)
    with pytest.raises(UnavailableError):
        history.commits(["main.c"])


PIECES = [
    b"a\n",
    b"b\n",
    b"\n",
    b"\r",
    b"\x0c\x85",
    b"-- a\n",
    b"++ b\n",
    b"@@ -1 +1 @@\n",
    b"\\ No\n",
    b"index 1..2\n",
]


@settings(max_examples=8)
@given(st.lists(st.lists(st.lists(st.sampled_from(PIECES)).map(b"".join), min_size=2, max_size=2), min_size=8))
def test_changes_turn_each_old_file_into_the_new(pairs):
    with tempfile.TemporaryDirectory() as folder:
        repository = Repository(Path(folder, "project"))
        for side in (0, 1):
            repository.commit({str(name): pair[side] for name, pair in enumerate(pairs)}, f"v{side}.0")
        history = upstream(git=repository.url).history("0.0", "1.0")
        changes = history.changes(history.commits([str(name) for name in range(len(pairs))]))
    files = [split_lines(old) for old, _ in pairs]
    for change in reversed([change for of_commit in changes.values() for change in of_commit]):
        span = slice(change.line - 1, change.line - 1 + len(change.removed))
        assert tuple(files[int(change.path)][span]) == change.removed
        files[int(change.path)][span] = change.added
    assert [b"".join(lines) for lines in files] == [new for _, new in pairs]


def test_an_upstream_that_is_itself_shallow(project, tmp_path):
    for number in (3, 4):
        project.commit({"main.c": b"%d\n" % number}, f"v{number}.0", f"Release {number}")
    project.git("clone", "-q", "--bare", "--depth=3", project.url, tmp_path / "shallow")
    project.git("-C", tmp_path / "shallow", "config", "uploadpack.allowFilter", "true")
    source = upstream(git=str(tmp_path / "shallow"))
    assert source.trees(["4.0"])["4.0"].read(["main.c"])["main.c"].content == b"4\n"
    history = source.history("2.0", "4.0")
    commits = history.commits(["main.c"])
    assert [commit.subject for commit in commits] == ["Release 3", "Release 4"]
    assert history.changes(commits)[commits[0].id] == [Change("main.c", 1, (b"two\n",), (b"3\n",))]
