"""A resolve that e31b465 left open, in format 1, goes on."""

import json

import pytest

from tests.cli.packaging import Repository, diff, settings
from tests.resolve.projects import WORK, built, choose

PENDING = {
    "format": 1,
    "version": "1.10",
    "pending": [
        {
            "name": "p.patch",
            "sha256": "f39ea4c97858b722b2b1cea9cfa486a26dce61b29dbcbf065dd6624395310f42",
            "base": "1.9",
            "beneath": [],
        }
    ],
    "beneath": [],
}
SESSION = (
    '{"names": [], "skipped": [], "series": "demo", "version": "1.10", '
    '"unedited": "dfc5928652cc17963278e4d9f2a062de8014858b", '
    '"opened": {"name": "p.patch", "reason": "In hunk 1 of f.txt, upstream changed the same lines.", '
    '"fingerprint": "4aabde5b3fd19a6557d019c63105bcfecb27e7c1bc3235b4c07194a5a16c427a", '
    '"parent": "b26e611721488e3e4a9f894a93eea193844ef0e0", "paths": ["f.txt"], "conflicted": ["f.txt"], '
    '"unmarked": [], "gone": [], "hints": []}, "format": 1}'
)
OLD, NEW = "one\ntwo\nthree\n", "one\nrewritten\nthree\n"
MARKED = (
    "one\n<<<<<<< upstream 1.10\nrewritten\n||||||| what the patch was written for\ntwo\n"
    "=======\nours\n>>>>>>> p.patch\nthree\n"
)


@pytest.fixture
def left_open(tmp_path, monkeypatch):
    for role in ("AUTHOR", "COMMITTER"):
        for key, value in {"NAME": "patchbot", "EMAIL": "patchbot@localhost", "DATE": "@0 +0000"}.items():
            monkeypatch.setenv(f"GIT_{role}_{key}", value)
    project = Repository(tmp_path / "project").write(settings()).edit("patchbot.yaml", '"1.9"', '"1.10"')
    project.write({"patches/p.patch": diff(OLD, OLD.replace("two", "ours")), "patches/series": "p.patch\n"})
    project.write({"up/1.9/f.txt": OLD, "up/1.10/f.txt": NEW, f"{WORK}/f.txt": NEW})
    project.write({".patchbot/pending/demo.json": json.dumps(PENDING)})
    work = Repository(project / WORK)
    for command in (
        ["init", "--initial-branch=patched"],
        ["add", "."],
        ["commit", "-m", "demo 1.10"],
        ["tag", "release"],
    ):
        work.git(*command)
    work.write({"f.txt": MARKED, ".git/patchbot.json": SESSION})
    return project


def test_it_is_shown_and_continued(left_open):
    assert "f.txt\n  line 2\n" in left_open.run("resolve").out
    choose(Repository(left_open / WORK), "both\n")

    assert left_open.run("resolve", "--continue").status == 0
    assert built(left_open).read("f.txt") == "one\nboth\nthree\n"
    assert not (left_open / WORK).exists()


def test_a_newer_format_is_refused(left_open):
    left_open.edit(f"{WORK}/.git/patchbot.json", '"format": 1', '"format": 2')

    assert "newer patchbot" in left_open.run("resolve").err
