"""A patch in quilt's form is what the real quilt writes, down to which of several equal lines count as changed."""

import os
import random
import subprocess

import pytest

from patchbot.diff.quilt import quilt_form
from patchbot.engine import rewrite_patch
from patchbot.report import Status
from patchbot.tree import EXECUTABLE, File
from tests.diff.real_git import carried, report_on
from tests.engine.world import MemoryTree, diff, edit, numbered, series_of
from tests.tools import require_program

CASES = int(os.environ.get("PATCHBOT_TEST_CASES", 300))
MAIN = f"static int {'long_' * 9}name(void)\n" + numbered(30).replace("stat", "\tstat")
FIXED = edit(MAIN, "statement_15();", "fixed();")


def quilt_refreshed(root, files, patches):
    MemoryTree(files | {f"patches/{number}.patch": patch for number, patch in enumerate(patches)}).export(root)
    (root / "patches/series").write_text("".join(f"{number}.patch\n" for number in range(len(patches))))
    env = {"PATH": os.environ["PATH"], "QUILT_DIFF_OPTS": "-p"}
    for command in ["push", "refresh -p ab --no-index --no-timestamps"] * len(patches):
        subprocess.run([require_program("quilt"), "--quiltrc=-", *command.split()], cwd=root, env=env, check=True)
    return [(root / f"patches/{number}.patch").read_bytes() for number in range(len(patches))]


def random_sides(rng):
    common = ["\n", "}\n", "\treturn 0;\n", f"static int {'long_name_' * 3} (void)   {{\n"]
    common += [f"{rng.choice(['', ' '])}line {number}\n" for number in range(rng.choice([0, 3, 40]))]
    novelty = rng.choice([0, 0.3, 0.8, 0.9])

    def lines(count):
        return [f" new {rng.random()}\n" if rng.random() < novelty else rng.choice(common) for _ in range(count)]

    old = lines(rng.choice([1, 8, 40, 150, 600]))
    new = list(old)
    for _ in range(rng.randint(1, 6)):
        start = rng.randint(0, len(new))
        new[start : start + rng.choice([0, 0, 1, 3, 30])] = lines(rng.choice([0, 1, 2, 5, 25, 90]))
    return ["".join(side).encode()[: -1 if rng.random() < 0.1 else None] or b"x\n" for side in (old, new)]


@pytest.mark.parametrize("batch", range(3))
def test_hunks_are_those_of_gnu_diff(batch, tmp_path):
    rng = random.Random(batch)
    for _ in range(CASES // 3):
        old, new = random_sides(rng)
        (tmp_path / "old").write_bytes(old)
        (tmp_path / "new").write_bytes(new)
        command = [require_program("diff"), "-up", "--label=a/main.c", "--label=b/main.c", "old", "new"]

        expected = subprocess.run(command, cwd=tmp_path, capture_output=True).stdout

        assert quilt_form(b"", [("main.c", old, new)]) == expected


@pytest.mark.parametrize("top", ["", "first();\n"], ids=["clean", "offset"])
def test_a_series_is_written_as_quilt_refreshes_it(top, repository, tmp_path_factory):
    old = {"main.c": MAIN, "gone.c": "gone\n", "empty": "", "emptied": "x\n", "was.c": numbered(20, 50), "dos": "a\r\n"}
    ours = {"main.c": FIXED, "added.c": "no newline", "empty": "x\n", "emptied": "", "dos": "b\r\n"}
    ours["now.c"] = numbered(21, 50)
    by_hand = "Why.\n\nIndex: x/main.c\n" + diff(FIXED, edit(FIXED, "_9(", "_x(", "_13(", "_y("), context=1)
    patches = [repository.mailbox(old, ours), by_hand.encode()]
    new = old | {"main.c": top + MAIN}

    report = report_on(old, new, *patches, style="quilt", renumber=False)

    written = [patch.refreshed for patch in report.patches]
    assert written == quilt_refreshed(tmp_path_factory.mktemp("quilt"), new, patches)
    again = report_on(new, new, *written, style="quilt")
    assert [(patch.status, patch.refreshed) for patch in again.patches] == [(Status.CLEAN, None)] * 2
    assert not again.notes


def test_a_clean_patch_follows_the_name_of_its_function():
    patch = quilt_form(b"", [("main.c", MAIN.encode(), FIXED.encode())])

    report = carried(MAIN, MAIN.replace("static ", "", 1), patch, style="quilt")

    assert report.status is Status.CLEAN
    assert b"@@ -13,7 +13,7 @@ int long_long_long_long_long_long_long_l\n" in report.refreshed


@pytest.mark.parametrize("extra", [File(b"run\n", EXECUTABLE), b"\0", ""], ids=["mode", "binary", "empty file"])
def test_what_quilt_would_lose_keeps_its_form_and_is_noted(extra, repository):
    mail = repository.mailbox({"main.c": MAIN}, {"main.c": FIXED, "extra": extra})

    report = report_on(MAIN, "first();\n" + MAIN, mail, style="quilt")

    assert report.patches[0].refreshed == carried(MAIN, "first();\n" + MAIN, mail).refreshed
    assert "not in quilt's form" in report.notes[0]


def test_a_resolved_patch_is_in_quilts_form_too(tmp_path):
    series = series_of(diff(MAIN, FIXED), style="quilt")
    before, after = {"main.c": MAIN}, {"main.c": FIXED + "more();\n"}

    content = rewrite_patch(series.patches[0], MemoryTree(before).files, MemoryTree(after).files, series)

    assert [content] == quilt_refreshed(tmp_path, before, [content])
