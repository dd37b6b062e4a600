"""The real `git am` applies a refreshed mail, and `git format-patch` then writes the same bytes."""

import os
import random
from itertools import count

import pytest

from patchbot.engine import rewrite_patch
from patchbot.report import Status
from patchbot.series import Patch
from patchbot.tree import EXECUTABLE, File
from tests.diff.real_git import GIT_AM, carried
from tests.engine.world import MemoryTree, edit, numbered

CASES = int(os.environ.get("PATCHBOT_TEST_CASES", 600)) // 20
PATHS = ["main.c", "lib/util.c", "with space.c", "größe.c", f"deep/{'folder/' * 7}{'long_' * 5}name.c", "zlib/a.c"]
MAIN, OTHER = numbered(30), numbered(30, 100)
FIXED = edit(MAIN, "statement_15();", "fixed();")


class Project:
    """Files of distinct lines, so that each change has one diff and one right place."""

    def __init__(self, rng):
        self.rng, self._numbers = rng, count()
        self.base = {path: self.lines(rng.choice([4, 25, 60])) for path in rng.sample(PATHS, rng.randint(1, 4))}

    def lines(self, size):
        forms = ["    step_{}();\n"] * 5 + ["int function_{}(void)\n", "static int " + "long_" * 20 + "{}(void)\n"]
        return [self.rng.choice(forms).format(next(self._numbers)) for _ in range(size)]

    def changes(self, times):
        """By path and line, how many lines go there and which come."""
        paths = self.rng.choices(list(self.base), k=times)
        sizes = [(0, 1), (1, 1), (1, 0), (2, 3), (0, 2), (0, 70)]
        picks = ((path, self.rng.randint(0, len(self.base[path])), *self.rng.choice(sizes)) for path in paths)
        return {(path, line): (gone, self.lines(come)) for path, line, gone, come in picks}

    def with_changes(self, *changes, renamed=None):
        changes = {place: change for some in changes for place, change in some.items()}
        files = {}
        for path, lines in self.base.items():
            kept, skip = [], 0
            for index, line in enumerate([*lines, ""]):
                gone, come = changes.get((path, index), (0, []))
                skip = max(skip - 1, gone)
                kept += come if skip else [*come, line]
            files[f"src/{path}" if path == renamed else path] = "".join(kept).encode()
        return files


@pytest.mark.parametrize("batch", range(3))
def test_git_format_patch_would_change_nothing(batch, repository):
    rng = random.Random(batch)
    refreshed = 0
    for _ in range(CASES // 3):
        project = Project(rng)
        ours = [project.changes(rng.randint(1, 4)) for _ in range(rng.randint(1, 3))]
        taken = rng.choice([{}, ours[0], ours[-1], dict([next(iter(ours[0].items()))])])
        renamed = rng.choice([None, None, "lib/util.c", "main.c"])
        old, new = project.with_changes(), project.with_changes(project.changes(4), taken, renamed=renamed)
        states = [project.with_changes(*ours[:size]) for size in range(len(ours) + 1)]
        if len({tuple(state.values()) for state in states}) < len(states):
            continue
        report = carried(old, new, repository.mailbox(*states), tolerance=GIT_AM)
        if not report.refreshed:
            continue

        repository.am(new, report.refreshed)

        assert repository.formatted(report.refreshed.count(b"\nSubject: ")).decode() == report.refreshed.decode()
        refreshed += 1
    assert refreshed >= CASES // 12


def test_git_am_3_merges_a_refreshed_patch_onto_the_next_release(repository):
    new = edit(MAIN, "statement_12();", "changed();")
    report = carried(MAIN, new, repository.mailbox({"main.c": MAIN}, {"main.c": FIXED}))
    repository.commit({"main.c": new})

    files = repository.am({"main.c": edit(new, "statement_18();", "later();")}, report.refreshed, "-3")

    assert files == {"main.c": edit(FIXED, "statement_12();", "changed();", "statement_18();", "later();")}


@pytest.mark.parametrize("taken", range(3))
def test_a_mail_that_upstream_took_leaves_its_mailbox(taken, repository):
    old = {f"{number}.c": numbered(9, number * 10) for number in range(3)}
    states = [{path: old[path] + "more();\n" * (int(path[0]) < size) for path in old} for size in range(4)]
    new = old | {f"{taken}.c": states[3][f"{taken}.c"]}
    note = b"Upstream-Status: Pending\n\n"

    report = carried(old, new, note + repository.mailbox(*states))

    assert repository.am(new, report.refreshed.removeprefix(note)) == states[3]
    assert report.refreshed == note + repository.formatted(2)


def test_mails_that_were_saved_without_their_from_line_are_told_apart(repository):
    old = {"a.c": MAIN, "b.c": OTHER}
    mailbox = repository.mailbox(old, old | {"a.c": FIXED}, {"a.c": FIXED, "b.c": OTHER + "more();\n"})
    mailbox = mailbox.replace(b"From %s Mon Sep 17 00:00:00 2001\n" % (b"0" * 40), b"")

    report = carried(old, old | {"a.c": FIXED}, b"Ours.\n" + mailbox)

    assert report.refreshed == b"Ours.\n" + mailbox[mailbox.rindex(b"From: ") :]


def test_renames_modes_and_binary_files_are_listed_as_git_lists_them(repository):
    old = {"src/old/main.c": MAIN, "other.c": OTHER, "run": "run\n", "gone": "gone\n", "logo": b"\0old", "x": "x\n"}
    ours = {"other.c": OTHER + "more();\n", "run": File(b"run\nfast\n", EXECUTABLE), "logo": b"\0ours", "added": "a\n"}
    ours |= {"src/new/main.c": FIXED, "x": File(b"x\ny\n", EXECUTABLE)}
    new = old | {"src/old/main.c": numbered(9, 50) + MAIN, "other.c": ours["other.c"], "x": File(b"x\n", EXECUTABLE)}

    report = carried(old, new, repository.mailbox(old, ours), tolerance=GIT_AM)

    repository.am(new, report.refreshed)
    assert report.refreshed.decode() == repository.formatted(1).decode()


@pytest.mark.parametrize("options", [["-U1"], ["--full-index"], ["--abbrev=12"], ["--no-stat"], ["--stat=40"]])
def test_the_authors_options_are_kept(options, repository):
    old, new = {"main.c": MAIN}, {"main.c": "first();\n" + MAIN}
    mail = repository.mailbox(old, {"main.c": FIXED + OTHER}, options=options)

    report = carried(old, new, mail)

    repository.am(new, report.refreshed)
    assert report.refreshed == repository.formatted(1, *options)


def test_headings_by_a_rule_for_the_language_are_kept(repository):
    source = "class Shape:\n    def area(self):\n" + MAIN.replace("stat", "        stat")
    old = {".gitattributes": "*.py diff=python\n", "shape.py": source}
    mail = repository.mailbox(old, old | {"shape.py": edit(source, "statement_15", "fixed")})

    report = carried(old, old | {"shape.py": "import os\n" + source}, mail)

    assert b"@@ -15,7 +15,7 @@ def area(self):\n" in report.refreshed


def test_a_mail_saved_with_crlf_stays_so(repository):
    old = {"a.c": MAIN, "b.c": OTHER}
    mail = repository.mailbox(old, {"a.c": FIXED, "b.c": OTHER + "more();\n"})
    new = {"a.c": edit(MAIN, "statement_12();\n", ""), "b.c": OTHER + "more();\n"}

    plain, crlf = (carried(old, new, content).refreshed for content in (mail, mail.replace(b"\n", b"\r\n")))

    assert crlf == plain.replace(b"\n", b"\r\n")


def test_a_resolved_mailbox_keeps_each_mail_and_is_true(repository):
    second = edit(FIXED, "statement_25();", "second();")
    mailbox = repository.mailbox({"main.c": MAIN}, {"main.c": FIXED}, {"main.c": second})
    before = {"main.c": edit(MAIN, "statement_15();", "theirs();")}
    after = {"main.c": edit(second, "fixed();", "theirs();\nfixed();"), "added.h": "int fixed();\n"}

    content = rewrite_patch(Patch("p", "p", mailbox), MemoryTree(before).files, MemoryTree(after).files)

    assert repository.am(before, content) == after
    assert content.decode() == repository.formatted(2).decode()


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda mail: mail[mail.index(b"diff --git") :], "not a mail"),
        (lambda mail: mail[: mail.index(b"---")] + b"\n" + mail, "holds no diff"),
    ],
)
def test_what_git_am_refuses_is_broken_only_for_git_am(spoil, words, repository):
    patch = spoil(repository.mailbox({"main.c": MAIN}, {"main.c": FIXED}))
    with pytest.raises(AssertionError):
        repository.am({"main.c": MAIN}, patch)

    report = carried(MAIN, MAIN, patch, tolerance=GIT_AM)

    assert report.status is Status.BROKEN and words in report.reason
    assert carried(MAIN, MAIN, patch).status is Status.CLEAN
