"""Proof from upstream's commits, on real git repositories."""

import subprocess

import pytest

from patchbot.engine import carry
from patchbot.render.reasons import reason_text
from patchbot.settings import UpstreamSettings
from patchbot.upstream import Access, folder_tree, open_upstream
from tests.engine.test_placing import BODY, function
from tests.engine.test_upstreamed import CHECK, CHECKED
from tests.engine.world import diff, edit, series_of

OLD, FIXED = function("read"), function("read", CHECKED)
REWRITTEN = function("read", edit(BODY, "    copy(buffer, size);", "    copy_within(buffer, size, limit);"))
EDITED = edit(FIXED, "size > limit", "size >= limit", "size, limit", "size")
FOLLOWED_UP = edit(FIXED, "        return;", "        count_it();\n        return;")
PATCH = diff(OLD, FIXED)


class Project:
    def __init__(self, folder):
        self.folder = folder / "project"
        self.cache = folder / "cache"
        self.folder.mkdir()
        self.git("init")
        self.commit(OLD, "Start")
        self.git("tag", "old")

    def git(self, *arguments):
        return subprocess.run(["git", *arguments], cwd=self.folder, check=True, capture_output=True, text=True).stdout

    def commit(self, content, subject):
        (self.folder / "main.c").write_text(content)
        self.git("add", ".")
        self.git("commit", "-m", subject)
        return self.git("rev-parse", "HEAD").strip()

    def judge(self, patch):
        self.git("tag", "new")
        settings = UpstreamSettings(git=self.folder.as_uri(), tag="{version}")
        upstream = open_upstream(settings, folder_tree(self.folder), Access(self.cache))
        return carry(series_of(patch), "new", upstream).patches[0]


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def with_more(content):
    return content + function("more", "    something_else();\n")


@pytest.mark.parametrize(
    "header",
    [
        "From {id} Mon Sep 17 00:00:00 2001",
        "(cherry picked from commit {id})",
        "Origin: upstream, https://example.org/project/commit/{id}",
        "Applied-Upstream: 2.0, commit:{id:.10}",
        "Upstream-Status: Backport [https://example.org/cgit/commit/?id={id}]",
        "Upstream: {id}",
        "See https://example.org/project/-/commit/{id}",
        "Subject: [PATCH 1/2] Check the size\n before copying",
    ],
)
def test_a_patch_that_names_its_commit(project, header):
    commit = project.commit(with_more(FIXED), "Check the size before copying")
    project.commit(with_more(FOLLOWED_UP), "Count")
    report = project.judge(header.format(id=commit) + "\n\n" + PATCH)
    assert (report.status, report.evidence.commit.id) == ("upstreamed", commit)


def test_a_commit_with_the_same_diff(project):
    project.commit(FIXED, "Anything")
    project.commit(FOLLOWED_UP, "Count")
    assert project.judge(PATCH).status == "upstreamed"


def test_a_fixes_line_names_the_bug(project):
    commit = project.commit(with_more(FIXED), "Anything")
    project.commit(with_more(FOLLOWED_UP), "Count")
    assert project.judge(f"Fixes: https://example.org/commit/{commit}\n\n" + PATCH).status == "superseded"


@pytest.mark.parametrize("undone", [OLD, with_more(OLD)], ids=["alone", "in a larger commit"])
def test_a_reverted_commit_proves_nothing_whatever_the_subject(project, undone):
    commit = project.commit(FIXED, "Check the size")
    revert = project.commit(undone, "Speed things up")
    project.commit(edit(undone, "    copy(", "    measure();\n    copy("), "Measure")
    report = project.judge(f"From {commit} Mon Sep 17 00:00:00 2001\n\n" + PATCH)
    assert report.status == "conflict"
    assert revert[:12] in reason_text(report.reason)


def test_a_patch_that_adds_to_its_commit_is_not_wholly_upstream(project):
    commit = project.commit(FIXED, "Check the size")
    project.commit(EDITED, "Tidy up")
    extended = diff(OLD, edit(FIXED, "        return;", "        wipe(buffer);\n        return;"))
    report = project.judge(f"From {commit} Mon Sep 17 00:00:00 2001\n\n" + extended)
    assert (report.status, report.evidence.commit.id) == ("superseded", commit)


def test_a_conflict_names_the_commits_behind_it(project):
    project.commit(with_more(OLD), "Unrelated")
    project.commit(with_more(REWRITTEN), "Copy within the limit")
    report = project.judge(diff(OLD, edit(OLD, "copy(buffer", "move(buffer")))
    assert [commit.subject for commit in report.hunks[0].conflict.commits] == ["Copy within the limit"]


def test_the_same_edit_in_another_function_is_not_the_patch(project):
    twin = function("write")
    project.commit(OLD + twin, "Add a twin")
    project.git("tag", "--force", "old")
    project.commit(FIXED + twin, "Check the size")
    project.commit(FIXED + edit(twin, "    copy(", "    measure();\n    copy("), "Measure")
    assert project.judge(diff(OLD + twin, OLD + function("write", CHECKED))).status == "conflict"


def test_a_fix_that_was_tidied_and_then_reverted(project):
    commit = project.commit(FIXED, "Check the size")
    for content in (EDITED, OLD, edit(OLD, "    copy(", "    measure();\n    copy(")):
        project.commit(content, "Change things")
    assert project.judge(f"From {commit} Mon Sep 17 00:00:00 2001\n\n" + PATCH).status == "conflict"


def test_a_revert_to_nearly_the_old_line(project):
    fixed = edit(OLD, "copy(buffer, size)", "copy_at_most(limit, buffer, size)")
    commit = project.commit(fixed, "Limit the copy")
    project.commit(edit(OLD, "size)", "size + 0)"), "Simplify")
    assert project.judge(f"From {commit} Mon Sep 17 00:00:00 2001\n\n" + diff(OLD, fixed)).status == "conflict"


def test_a_patch_that_fits_again_after_upstream_reworked_it_is_not_merged_back(project):
    commit = project.commit(FIXED, "Check the size")
    project.commit(edit(OLD, "open_file()", "open_file_within(limit)"), "Check while opening")
    assert project.judge(f"From {commit} Mon Sep 17 00:00:00 2001\n\n" + PATCH).status == "conflict"


@pytest.mark.parametrize(
    ("weakened", "status"),
    [
        (EDITED, "superseded"),
        (edit(FIXED, CHECK, "".join(f"// {line}" for line in CHECK.splitlines(True))), "conflict"),
        (edit(FIXED, CHECK, f"#ifdef STRICT\n{CHECK}#endif\n"), "superseded"),
        (edit(FIXED, "        return;", "        if (strict)\n            return;"), "superseded"),
        (edit(FIXED, CHECK, "    if (legacy) goto unchecked;\n" + CHECK), "superseded"),
        (edit(FIXED, CHECK, "    limit = ~0;\n" + CHECK), "superseded"),
    ],
    ids=["another value", "commented out", "at build time", "at run time", "bypassed", "its input set"],
)
def test_a_commit_that_was_weakened_since_is_no_proof(project, weakened, status):
    commit = project.commit(FIXED, "Check the size")
    project.commit(weakened, "Accept more")
    assert project.judge(f"From {commit} Mon Sep 17 00:00:00 2001\n\n" + PATCH).status == status
