import hashlib
import json
import os
import shutil
import subprocess

import pytest

from tests.cli.packaging import MOVES, NEW, OLD, diff, entry, gnu_patch, settings
from tests.tools import require_program

RECORD = ".patchbot/pending/demo.json"
OURS = OLD.replace("default_8\n", "ours\n")
CLASHES = diff(OURS, OURS.replace("default_20\n", "our_own_idea\n"))
STILL_PENDING = {"moves.patch": "clean", "clashes.patch": "conflict"}


@pytest.fixture
def pending(small):
    """After a refresh to 1.10 that left one conflict."""
    (small / "patches/taken.patch").unlink()
    small.write({"patches/series": "moves.patch\nclashes.patch\n", "patches/clashes.patch": CLASHES})
    assert small.run("refresh").status == 1
    assert '"1.10"' in small.read("patchbot.yaml")
    return small


def test_a_later_check_still_needs_a_person(pending):
    ran = pending.run("check", "--json")
    assert (ran.status, ran.statuses, pending.read("patches/clashes.patch")) == (1, STILL_PENDING, CLASHES)


def test_a_further_bump_starts_from_the_old_base(pending, tmp_path):
    pending.write({"up/1.11/f.txt": "# Upstream thought better of it\n" + OLD})
    ran = pending.run("refresh", "--json")
    assert (ran.status, ran.series[0]["to"]) == (0, "1.11")
    assert not (pending / RECORD).exists()
    source = shutil.copytree(pending / "up/1.11", tmp_path / "source")
    assert "Hunk" not in gnu_patch(source, pending / "patches/moves.patch")
    assert "Hunk" not in gnu_patch(source, pending / "patches/clashes.patch")


def test_a_further_bump_that_does_not_help_keeps_the_base(pending):
    assert pending.write({"up/1.11/f.txt": "# More\n" + NEW}).run("refresh").status == 1
    record = json.loads(pending.read(RECORD))
    assert (record["version"], record["pending"][0]["base"]) == ("1.11", "1.9")
    assert [patch["content"] for patch in record["beneath"]] == [MOVES]


def test_someone_fixes_it_with_quilt_alone(pending, tmp_path):
    source = shutil.copytree(pending / "up/1.10", tmp_path / "source")

    def quilt(*arguments):
        command = [require_program("quilt"), "--quiltrc", "-", *arguments]
        environment = os.environ | {"QUILT_PATCHES": str(pending / "patches")}
        return subprocess.run(command, cwd=source, env=environment, capture_output=True).returncode

    assert (quilt("push"), quilt("push", "-f")) == (0, 1)
    (source / "f.txt").write_text((source / "f.txt").read_text().replace("taken_upstream", "our_own_idea"))
    assert quilt("refresh") == 0
    ran = pending.run("check", "--json")
    assert (ran.status, set(ran.statuses.values())) == (0, {"clean"})
    assert pending.run("refresh").status == 0
    assert not (pending / RECORD).exists()


def test_a_removed_patch_is_forgotten(pending):
    assert pending.write({"patches/series": "moves.patch\n"}).run("refresh").status == 0
    assert not (pending / ".patchbot/pending").exists()


def test_a_renamed_patch_stays_pending(pending):
    (pending / "patches/clashes.patch").rename(pending / "patches/later.patch")
    pending.edit("patches/series", "clashes", "later")
    assert pending.run("check", "--json").statuses["later.patch"] == "conflict"


def test_a_renamed_series_keeps_its_record(pending):
    pending.write(settings(entry("renamed", version="1.10")))
    assert pending.run("refresh", "--json").statuses == STILL_PENDING
    assert [path.name for path in (pending / ".patchbot/pending").iterdir()] == ["renamed.json"]


def test_a_checkout_with_crlf(pending):
    for path in (RECORD, "patchbot.yaml", "patches/series", "patches/moves.patch", "patches/clashes.patch"):
        pending.edit(path, "\n", "\r\n")
    before = pending.files()
    assert pending.run("refresh", "--json").statuses == STILL_PENDING
    assert pending.files() == before


def test_a_pin_that_is_moved_by_hand(pending):
    ran = pending.write({"up/1.11/f.txt": NEW} | settings(entry(version="1.11"))).run("check", "--json")
    assert ran.statuses == STILL_PENDING
    assert "moved from 1.10 to 1.11 by hand" in ran.series[0]["notes"][0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', "was written by a newer patchbot"),
        ('"pending": [', '<<<<<<< HEAD\n"pending": [', "is damaged"),
        ("        0\n", "        7\n", "is damaged"),
    ],
)
def test_a_record_that_cannot_be_read_is_never_ignored(pending, old, new, message):
    ran = pending.edit(RECORD, old, new).run("check")
    assert ran.status == 2
    assert f"{RECORD} {message}" in ran.err


def test_the_first_format_stays_readable(pending):
    entry = {
        "name": "clashes.patch",
        "sha256": hashlib.sha256(CLASHES.encode()).hexdigest(),
        "base": "1.9",
        "beneath": [0],
    }
    beneath = {"name": "moves.patch", "path": "patches/moves.patch", "content": MOVES}
    pending.write({RECORD: json.dumps({"format": 1, "version": "1.10", "pending": [entry], "beneath": [beneath]})})
    assert pending.run("check", "--json").statuses == STILL_PENDING
