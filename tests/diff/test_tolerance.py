"""A patch is judged and written for the program that the build applies it with."""

import pytest
from msgspec.structs import replace

from patchbot.engine import patched_files
from patchbot.report import Status
from patchbot.series import Tolerance
from patchbot.tree import SYMLINK, File
from tests.diff.real_git import GIT_APPLY, carried, report_on
from tests.engine.world import MemoryTree, diff, edit, numbered, series_of

OLD = numbered(30).replace("stat", "\tstat")
FIXED = edit(OLD, "statement_15();", "fixed();")
FIX = diff(OLD, FIXED)
TOP = "first();\nsecond();\n"


def git_applied(repository, source, patch, *options):
    (repository.root / "main.c").write_bytes(source.encode())
    repository.git("apply", *options, input=patch)
    return repository.files()["main.c"]


@pytest.mark.parametrize(("offset", "rewritten"), [(None, False), (2, False), (1, True), (0, True)])
def test_line_numbers_are_left_alone_unless_the_build_refuses_them(offset, rewritten):
    report = carried(OLD, TOP + OLD, FIX, renumber=False, tolerance=Tolerance(offset=offset))

    assert report.status is Status.OFFSET
    assert report.refreshed == (diff(TOP + OLD, TOP + FIXED).encode() if rewritten else None)


@pytest.mark.parametrize(("line", "context", "rewritten"), [(15, 3, False), (4, 3, True), (2, 3, True), (15, 0, True)])
def test_what_git_would_refuse_is_rewritten(line, context, rewritten, repository):
    fixed = edit(OLD, f"statement_{line}();", "fixed();")
    patch = diff(OLD, fixed, context=context).encode()

    report = carried(OLD, TOP + OLD, patch, renumber=False, tolerance=GIT_APPLY)

    assert bool(report.refreshed) == rewritten
    assert git_applied(repository, TOP + OLD, report.refreshed or patch) == TOP + fixed


@pytest.mark.parametrize("whitespace", ["exact", "trailing", "any"])
@pytest.mark.parametrize(
    ("source", "accepted_by"),
    [
        (OLD.replace(";", "; "), {"trailing"}),
        (OLD.replace("\n", "\r\n"), {"trailing", "any"}),
        (OLD.replace("\t", "    "), {"any"}),
        (OLD.replace("\t", ""), set()),
    ],
    ids=["trailing space", "CRLF", "other indentation", "no indentation"],
)
def test_white_space_that_the_build_ignores_breaks_no_patch(source, accepted_by, whitespace, repository):
    tolerance = replace(GIT_APPLY, whitespace=whitespace)

    pinned, moved = (carried(source, new, FIX, tolerance=tolerance) for new in (source, TOP + source))

    if whitespace not in accepted_by:
        assert pinned.status is Status.BROKEN
        if whitespace == "any":
            with pytest.raises(AssertionError):
                git_applied(repository, source, FIX.encode(), "--ignore-whitespace")
        return
    lines = source.splitlines(True)
    wanted = "".join([TOP, *lines[:14], "\tfixed();\n", *lines[15:]])
    assert (pinned.status, pinned.refreshed) == (Status.CLEAN, None)
    assert moved.refreshed == diff(TOP + OLD, TOP + FIXED).encode()
    files = patched_files(series_of(moved.refreshed).patches, MemoryTree({"main.c": TOP + source}), (), tolerance)
    assert files == {"main.c": File(wanted.encode())}
    if whitespace == "any":
        assert git_applied(repository, TOP + source, moved.refreshed, "--ignore-whitespace") == wanted


def test_ignored_white_space_does_not_make_a_patch_upstreamed():
    spaces = diff(OLD, edit(OLD, "\tstatement_15", "  statement_15"))

    assert carried(OLD, OLD + TOP, spaces, tolerance=replace(GIT_APPLY, whitespace="any")).status is Status.CLEAN


def test_git_apply_keeps_the_carriage_returns_of_a_crlf_patch(repository):
    old, new, fixed, patch = (text.replace("\n", "\r\n") for text in (OLD, TOP + OLD, TOP + FIXED, FIX))

    for release in (new, new.replace("statement_13", "other")):
        report = carried(old, release, patch, tolerance=GIT_APPLY)

        assert git_applied(repository, release, report.refreshed).replace("other", "statement_13") == fixed


def test_git_cannot_read_a_context_diff():
    patch = "*** a/main.c\n--- b/main.c\n***************\n*** 1 ****\n! a\n--- 1 ----\n! b\n"

    assert carried("a\n", "a\n", patch).status is Status.CLEAN
    assert "context diff" in carried("a\n", "a\n", patch, tolerance=GIT_APPLY).reason


def test_git_is_given_the_real_path_behind_a_symlinked_folder():
    old, new = {"lib/main.c": OLD}, {"lib": File(b"src", SYMLINK), "src/main.c": OLD}

    report = carried(old, new, diff(OLD, FIXED, "lib/main.c"), tolerance=GIT_APPLY)

    assert report.refreshed == diff(OLD, FIXED, "src/main.c").encode()


def test_a_pending_patch_applies_anyway_only_if_the_build_takes_it():
    reports = (
        report_on(OLD.replace("_15", "_x"), edit(OLD, "_12", "_y"), FIX, tolerance=t) for t in (Tolerance(), GIT_APPLY)
    )

    assert [report.patches[0].applies_anyway for report in reports] == [True, False]


def test_a_new_file_with_odd_line_numbers_is_fine_for_git():
    patch = "--- /dev/null\n+++ b/added.c\n@@ -0,0 +2 @@\n+added();\n"

    assert carried(OLD, OLD, patch, tolerance=GIT_APPLY).status is Status.CLEAN


def test_a_file_that_a_repack_includes_again_can_be_patched():
    assert carried(OLD, OLD, FIX, excluded=("*.c",)).status is Status.BROKEN
    assert carried(OLD, OLD, FIX, excluded=("*.c", "!main.*")).status is Status.CLEAN


@pytest.mark.parametrize("news", ["News.\n", "More news.\n"])
def test_a_deletion_without_its_lines_is_fine_where_the_build_does_not_read_the_file(news):
    deletion = "diff --git a/NEWS b/NEWS\ndeleted file mode 100644\nindex 4f7e3bc..0000000\n"
    old, new = {"NEWS": "News.\n", "main.c": OLD}, {"NEWS": news, "main.c": TOP + OLD}
    patch = deletion + "diff --git a/main.c b/main.c\n"

    report = carried(old, new, patch + FIX, tolerance=Tolerance(blind_deletes=True))

    assert report.refreshed == (patch + diff(TOP + OLD, TOP + FIXED)).encode()
    assert (report.status, set(report.targets)) == (Status.OFFSET, {"NEWS", "main.c"})
    assert carried(old, new, patch + FIX).status is Status.BROKEN


def test_a_reason_keeps_the_case_of_a_path():
    assert carried(OLD, OLD, FIX.replace("a/main.c", "main.c").replace("b/main.c", "main.c")).reason.startswith(
        "The path main.c "
    )
