"""Commits that look like a patch's own, and ways to name the real one."""

import pytest

from tests.cli.packaging import Repository
from tests.engine.plain import OLD, OURS, THEIRS, project
from tests.engine.world import diff, edit


class History:
    def __init__(self, tmp_path):
        self.tmp_path, self.repository = tmp_path, Repository(tmp_path / "upstream")
        self.git("init", "-qb", "main")

    def git(self, *arguments):
        return self.repository.git("-c", "user.name=Upstream", "-c", "user.email=upstream@example.org", *arguments)

    def start(self, text):
        self.commit("Start", text)
        self.git("tag", "v1")
        return self

    def commit(self, subject, text, path="main.c"):
        self.repository.write({path: text})
        self.git("add", "-A")
        self.git("commit", "-qm", subject)
        return self.git("rev-parse", "HEAD").strip()

    def judge(self, patch):
        self.git("tag", "v2")
        upstream = f'{{git: "{self.repository.root.as_uri()}", tag: "v{{version}}"}}'
        return project(self.tmp_path, [], patch, upstream=upstream).run("check", "--json").series[0]["patches"][0]


@pytest.fixture
def history(tmp_path, monkeypatch):
    monkeypatch.setenv("PATCHBOT_CACHE", str(tmp_path / "cache"))
    return History(tmp_path)


def function(name, *body):
    lines = (f"{name}_begin();", *body, f"{name}_end();", "return 0;")
    return f"int {name}(char *buf, int len)\n{{\n" + "".join(f"\t{line}\n" for line in lines) + "}\n\n"


GUARD = ("if (len > MAX_LEN)", "\treturn -EINVAL;")


def test_an_equal_diff_elsewhere_in_the_function_is_not_the_patchs_commit(history):

    def parse(header=(), body=()):
        first = ("len = header_len(buf);", *header, "memcpy(header, buf, len);", "check(header);", "buf += len;")
        return function("parse", *first, "len = body_len(buf);", *body, "memcpy(body, buf, len);")

    history.start(parse()).commit("Guard the header", parse(GUARD))
    history.commit("Trace", parse(GUARD, ["trace(len);"]))
    assert history.judge("CVE-2025-0001\n" + diff(parse(), parse(body=GUARD)))["status"] == "superseded"


def test_the_same_on_plain_lines(history):
    guard = "if (len > max)\n  return too_long();\n"
    elsewhere = edit(OLD, "line 05\n", "line 05\n" + guard)
    history.start(OLD).commit("Check", elsewhere)
    history.commit("Log", edit(elsewhere, "line 20\n", "line 20\nlog_it();\n"))
    assert history.judge(diff(OLD, edit(OLD, "line 20\n", "line 20\n" + guard)))["status"] == "superseded"


def test_an_equal_diff_in_another_function_is_no_reason_to_advise_a_drop(history):
    old = function("reader", "load(buf, len);") + function("writer", "store(buf, len);")
    reader = function("reader", *GUARD, "load(buf, len);")
    history.start(old).commit("Guard reader", reader + function("writer", "store(buf, len);"))
    history.commit("Pass the context", reader + function("writer", "other_call(ctx, buf, len);"))
    patch = diff(old, edit(old, "\tstore(", "\t" + "\n\t".join(GUARD) + "\n\tstore("))
    assert history.judge(patch)["status"] == "conflict"


def test_a_commit_that_a_merge_discarded_proves_nothing(history):
    history.start(OLD).git("checkout", "-qb", "side")
    fix = history.commit("Fix", OURS)
    history.git("checkout", "-q", "main")
    history.commit("Other", THEIRS)
    history.git("merge", "-q", "-X", "ours", "side", "-m", "Merge")
    assert history.judge(f"Origin: upstream, {fix}\n" + diff(OLD, OURS))["status"] == "conflict"


def test_a_revert_that_also_touches_the_line(history):
    fix = history.start(OLD).commit("Fix", OURS)
    history.commit("Back out", edit(OLD, "line 20", "line 20 /* must stay as it is */"))
    assert history.judge(f"Origin: upstream, {fix}\n" + diff(OLD, OURS))["status"] == "conflict"


def test_a_revert_that_also_edits_a_neighbour_is_no_reason_to_advise_a_drop(history):
    guarded = edit(OLD, "line 20\n", "line 20\nif (len > max) return -1;\n")
    fix = history.start(OLD).commit("Fix", guarded)
    history.commit("Tidy", edit(OLD, "line 21", "other"))
    assert history.judge(f"Origin: upstream, {fix}\n" + diff(OLD, guarded))["status"] == "merged"


def test_a_patch_that_adds_an_empty_file_to_its_commit_is_not_wholly_upstream(history):
    fix = history.start(OLD).commit("Fix", OURS)
    history.commit("Rework", THEIRS)
    empty = "diff --git a/__init__.py b/__init__.py\nnew file mode 100644\nindex 0000000..e69de29\n"
    patch = f"Origin: upstream, {fix}\n{empty}diff --git a/main.c b/main.c\n" + diff(OLD, OURS)
    assert history.judge(patch)["status"] == "conflict"


GUARDED = edit(OLD, "line 20\n", "line 20\nif (len > max) return -1;\n")
REWORKED = edit(OLD, "line 20\n", "line 20\ntrace();\nif (len > max) return -1;\n")


@pytest.mark.parametrize(
    "header",
    [
        "https://example.org/gitweb/?p=r.git;a=commitdiff;h={}",
        "https://example.org/r/commit/?h=main&id={}",
        "Origin: upstream,\n https://example.org/r/+/{}",
        "Upstream-Status: Backport\n [{}]",
        "# Upstream: {}",
        "[ Upstream commit {} ]",
        "Reject long input",
    ],
)
def test_more_ways_to_name_the_commit(history, header):
    fix = history.start(OLD).commit("Reject long input", GUARDED)
    history.commit("Rework", REWORKED)
    assert history.judge(header.format(fix) + "\n\n" + diff(OLD, GUARDED))["status"] == "upstreamed"


def test_a_commit_that_was_reverted_and_landed_again(history):
    fix = history.start(OLD).commit("Fix", GUARDED)
    for subject, text in [("Back out", OLD), ("Land again", GUARDED), ("Rework", REWORKED)]:
        history.commit(subject, text)
    assert history.judge(f"Origin: upstream, {fix}\n" + diff(OLD, GUARDED))["status"] == "upstreamed"


@pytest.mark.parametrize("code_stays", [True, False])
def test_only_the_fate_of_its_code_counts_where_a_fix_came_with_a_test(history, code_stays):
    old, fixed = function("load", "read(buf, len);"), function("load", *GUARD, "read(buf, len);")
    test = "".join(f"check_length {size}\n" for size in range(10))
    history.start(old).repository.write({"tests/long.sh": test})
    commit = history.commit("Guard the length", fixed)
    history.git("rm", "-q", "tests/long.sh")
    history.commit(
        "Port the tests", edit(fixed, "\tif (len", "\ttrace();\n\tif (len") if code_stays else old + "int more;\n"
    )
    new_test = diff("", test, "tests/long.sh").replace("a/tests/long.sh", "/dev/null")
    status = history.judge(f"Origin: {commit}\n" + diff(old, fixed) + new_test)["status"]
    assert (status == "upstreamed") is code_stays
