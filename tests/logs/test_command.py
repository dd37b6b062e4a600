import gzip
import json
import lzma
import subprocess

import pytest

from patchbot.logs.text import MAX_LOG_SIZE
from tests.cli.packaging import PATCHBOT, Repository

LOG = b"""\
Applying patch patches/moved.patch
patching file a.c
Hunk #1 succeeded at 10 with fuzz 1 (offset -5 lines).

Applying patch patches/conflict.patch
patching file a.c
Hunk #1 FAILED at 40.
Patch patches/conflict.patch does not apply (enforce with -f)
"""


@pytest.fixture
def log(tmp_path):
    return lambda content, *options: (
        Repository(tmp_path).write({"build.log": content}).run("log", "build.log", *options)
    )


def test_json(log):
    ran = log(LOG, "--json")

    document = json.loads(ran.out)
    assert (ran.status, document["schema"], document["cause"]) == (1, 1, "patch")
    assert [line["line"] for line in document["lines"]] == [7, 8]
    keys = ("file", "number", "line", "offset", "fuzz", "status")
    assert [(patch["name"], [patch["hunks"][0][key] for key in keys]) for patch in document["patches"]] == [
        ("moved.patch", ["a.c", 1, 10, -5, 1, "fuzz"]),
        ("conflict.patch", ["a.c", 1, None, None, None, "conflict"]),
    ]


def test_table(log):
    assert log(LOG).out == (
        "Patches: 1 fuzz, 1 conflict\n"
        "\n"
        "Patch           Status    Offset  Fuzz  Reason\n"
        "moved.patch     fuzz          -5     1  Applied, though its context has changed.\n"
        "conflict.patch  conflict                Hunk 1 of a.c does not apply.\n"
        "\n"
        "Cause: patch. A patch did not apply.\n"
        "      7  Hunk #1 FAILED at 40.\n"
        "      8  Patch patches/conflict.patch does not apply (enforce with -f)\n"
    )


def test_a_good_build_exits_with_0(log):
    assert log(LOG.partition(b"\n\n")[0]).status == 0


def test_escapes_stay_text(log):
    assert "\x1b" not in log(b"a.c:1:1: error: \x1b]0;title\x07 [bold]\n").out


@pytest.mark.parametrize(
    "saved",
    [
        gzip.compress(LOG, mtime=0),
        b"\xef\xbb\xbf" + LOG,
        LOG.replace(b"\n", b"\r\n"),
        LOG.replace(b"\n", b"  \n"),
        LOG.rstrip(),
        LOG + b"caf\xe9\n",
        LOG.replace(b"Hunk", b"\x1b[33mHunk\x1b[0m"),
    ],
    ids=["gzip", "BOM", "CRLF", "trailing spaces", "no final newline", "Latin-1", "colours"],
)
def test_as_people_save_it(log, saved):
    assert log(saved, "--json") == log(LOG, "--json")


def test_from_a_pipe(log):
    piped = subprocess.run([*PATCHBOT, "log", "/dev/stdin", "--json"], input=gzip.compress(LOG), capture_output=True)

    assert piped.stdout.decode() == log(LOG, "--json").out


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (gzip.compress(LOG, mtime=0)[:-20], "damaged gzip"),
        (lzma.compress(LOG), "unpack or convert"),
        (LOG.decode().encode("utf-16"), "unpack or convert"),
    ],
    ids=["empty", "cut short", "xz", "UTF-16"],
)
def test_what_cannot_be_read_is_refused(log, content, message):
    ran = log(content, "--json")

    assert (ran.status, ran.out) == (2, "")
    assert message in ran.err


def test_a_missing_or_huge_file_is_refused(tmp_path):
    with (tmp_path / "huge.log").open("wb") as huge:
        huge.truncate(MAX_LOG_SIZE + 1)

    missing, huge = (Repository(tmp_path).run("log", name) for name in ("missing.log", "huge.log"))

    assert (missing.status, huge.status) == (2, 2)
    assert "missing.log" in missing.err
    assert "more than 1024 MiB" in huge.err
