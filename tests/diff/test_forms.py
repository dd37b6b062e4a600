"""Patches that are compressed, encoded or empty, or that hold more or less than they seem to."""

import base64
import bz2
import gzip
import lzma
import quopri
import subprocess

import pytest

from patchbot.diff import MAX_PATCH_SIZE, looks_like_patch
from patchbot.report import Status
from patchbot.series import Tolerance
from patchbot.tree import SYMLINK, File
from tests.diff.real_git import GIT_AM, GIT_APPLY, carried, report_on
from tests.engine.world import diff, edit, gnu_result, numbered
from tests.tools import require_program

OLD = numbered(30).replace("statement_13();", "limit =10; /* größe */ ")
FIXED = edit(OLD, "statement_15();", f"retries = {'1 + ' * 30}1;")
NEW = "first();\n" + OLD
FIX = diff(OLD, FIXED).encode()
REFRESHED = diff(NEW, "first();\n" + FIXED).encode()
HEADERS = b"From: Sample <sample@example.org>\nSubject: [PATCH] Retry more\n"
COMPRESSORS = {"gzip": gzip.compress, "bzip2": bz2.compress, "xz": lzma.compress}
ENCODERS = {"quoted-printable": quopri.encodestring, "base64": base64.encodebytes}
BINARY = (
    b"diff --git a/logo.png b/logo.png\nindex 1234567..89abcde 100644\nBinary files a/logo.png and b/logo.png differ\n"
)


def encoded_mail(encoding, body=b"Why.\n---\n" + FIX, multipart=False):
    part = b"Content-Type: text/plain; charset=utf-8\nContent-Transfer-Encoding: %s\n\n" % encoding.encode()
    part += ENCODERS[encoding](body)
    if multipart:
        part = b'Content-Type: multipart/mixed; boundary="=-x"\n\n--=-x\n\nAttached.\n--=-x\n%s\n--=-x--\n' % part
    return b"From 0 Mon Sep 17 00:00:00 2001\n" + HEADERS + b"MIME-Version: 1.0\n" + part


@pytest.mark.parametrize("program", COMPRESSORS)
def test_a_compressed_patch_is_written_back_compressed(program):
    content = COMPRESSORS[program](FIX[:50]) + COMPRESSORS[program](FIX[50:])

    report = carried(OLD, NEW, content)

    assert looks_like_patch(content) and report.status is Status.OFFSET
    assert subprocess.check_output([require_program(program), "-dc"], input=report.refreshed) == REFRESHED
    assert carried(OLD, OLD, content).refreshed is None
    assert carried(OLD, FIXED, content).status is Status.UPSTREAMED


def test_gzip_stores_no_date_and_no_name():
    assert carried(OLD, NEW, gzip.compress(FIX, mtime=12345)).refreshed[3:8] == bytes(5)


@pytest.mark.parametrize("program", COMPRESSORS)
def test_unpacking_stops_at_damage_and_at_the_limit(program):
    huge = COMPRESSORS[program](bytes(2**20)) * (MAX_PATCH_SIZE >> 10)

    assert "limit of 64 MiB when unpacked" in carried(OLD, NEW, huge).reason
    assert f"{program}, and damaged" in carried(OLD, NEW, COMPRESSORS[program](FIX)[:-9]).reason


def test_another_compression_is_named():
    assert "compressed with zstd" in carried(OLD, NEW, b"\x28\xb5\x2f\xfd\0\0").reason


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize("multipart", [False, True])
@pytest.mark.parametrize("encoding", ENCODERS)
def test_an_encoded_mail_is_for_git_am_alone(encoding, multipart, newline, repository):
    mail = encoded_mail(encoding, multipart=multipart).replace(b"\n", newline)

    report = carried(OLD, NEW, mail, tolerance=GIT_AM)

    assert looks_like_patch(mail) and report.status is Status.OFFSET and report.refreshed.isascii()
    assert repository.am({"main.c": NEW}, report.refreshed)["main.c"].encode("latin-1").decode() == "first();\n" + FIXED
    for tolerance in (Tolerance(), GIT_APPLY):
        refused = carried(OLD, NEW, mail, tolerance=tolerance)
        assert refused.status is Status.BROKEN and f"encoded as {encoding}" in refused.reason


def test_white_space_in_base64_is_passed_over_and_other_damage_is_named():
    mail = encoded_mail("base64")

    assert carried(OLD, NEW, mail[:-9] + b" \n " + mail[-9:], tolerance=GIT_AM).status is Status.OFFSET
    assert "base64 encoding is damaged" in carried(OLD, NEW, mail[:-9] + mail[-8:], tolerance=GIT_AM).reason


def test_an_encoded_mail_that_does_not_change_keeps_its_bytes():
    other = encoded_mail("quoted-printable", diff("a\n", "b\n", "other.c").encode()).replace(b"+b\n", b"+=62\n")
    old, new = ({"main.c": main, "other.c": "a\n"} for main in (OLD, NEW))

    assert carried(old, new, other + encoded_mail("base64"), tolerance=GIT_AM).refreshed.startswith(other)


@pytest.mark.parametrize("encoding", ENCODERS)
def test_a_header_that_was_left_on_a_decoded_mail_does_not_matter_to_gnu_patch(encoding):
    headers = HEADERS + b"Content-Transfer-Encoding: %s\n\n" % encoding.encode()

    assert carried(OLD, NEW, headers + FIX).refreshed == headers + REFRESHED


def test_an_encoded_message_above_an_unaffected_diff_is_fine():
    mail = encoded_mail("quoted-printable", "Größe.\n---\n".encode() + diff("a\n", "b\n").encode())

    assert carried("a\n", "a\n", mail).status is Status.CLEAN


def test_a_patch_that_git_attached_is_read(repository):
    mail = repository.mailbox({"main.c": OLD}, {"main.c": FIXED}, options=["--attach"])

    report = carried(OLD, NEW, mail, tolerance=GIT_AM)

    assert repository.am({"main.c": NEW}, report.refreshed)["main.c"].count("retries") == 1


@pytest.mark.parametrize("tolerance", [Tolerance(), GIT_AM])
@pytest.mark.parametrize(
    "end", [b"---\n", b"Signed-off-by: Sample <sample@example.org>\n\n", b"---\n main.c | 2 +-\n 1 file changed\n\n"]
)
@pytest.mark.parametrize("rest", [b"", b"\nIt then gives up.\n\n"])
def test_a_diff_in_a_message_needs_a_person(rest, end, tolerance):
    mail = HEADERS + b"\nTo see it:\n\n" + diff("a\n", "a\nsleep(60);\n", "other.c").encode() + rest + end + FIX
    old = {"main.c": OLD, "other.c": "a\n"}

    report = carried(old, old | {"main.c": FIXED}, mail, tolerance=tolerance)

    assert report.status is Status.BROKEN and "message quotes a diff of b/other.c" in report.reason


def test_a_plain_diff_and_prose_above_gits_own_diff_need_a_person():
    mail = HEADERS + b"\nTo see it:\n\n" + diff("a\n", "a\nsleep(60);\n", "other.c").encode() + b"\nIt gives up.\n\n"
    old = {"main.c": OLD, "other.c": "a\n"}

    report = carried(old, old | {"main.c": FIXED}, mail + b"diff --git a/main.c b/main.c\n" + FIX)

    assert report.status is Status.BROKEN and "message quotes a diff of b/other.c" in report.reason


OTHER = diff("a\n", "a\nsleep(60);\n", "other.c").encode()


def notes_on(patch):
    old = {"main.c": OLD, "other.c": "a\n"}
    report = report_on(old, old, patch)
    assert report.patches[0].status is Status.CLEAN
    return " ".join(report.notes)


@pytest.mark.parametrize(
    "patch",
    [
        b"Description: Retry\n To see it:\n" + OTHER + b"Forwarded: no\n\n" + FIX,
        b"To see it:\n\n" + OTHER + b"\nIt then gives up.\n\n" + FIX,
        HEADERS
        + b"\ndiff --git a/other.c b/other.c\n"
        + OTHER
        + b"\nIt gives up.\n\ndiff --git a/main.c b/main.c\n"
        + FIX,
        HEADERS + b"\nTo see it:\n\n" + OTHER + b"\ndiff --git a/main.c b/main.c\n" + FIX,
    ],
)
def test_a_diff_in_a_message_with_no_end_gets_a_note(patch):
    assert "may quote a diff of b/other.c" in notes_on(patch)


@pytest.mark.parametrize(
    ("above", "between"),
    [
        (b"Wait longer.\n---\n", b"And retry more.\n"),
        (b"", b"And retry more.\n"),
        (b"Wait longer.\n", b"Only in b: main.c.orig\n"),
        (b"Wait longer.\n", b"\n"),
        (b"Description: Wait longer\n", b"Description: Retry more\n"),
        (b"commit 1234567\n\nWait longer.\n", b"commit 89abcde\nAuthor: Sample <sample@example.org>\n"),
    ],
)
def test_other_text_between_diffs_gets_none(above, between):
    assert notes_on(above + OTHER + between + FIX) == ""


@pytest.mark.parametrize("end", [b"---\n", b"---\r\n", b"Signed-off-by: Sample <sample@example.org>\n\n"])
def test_a_hunk_that_names_no_file_is_prose_in_a_message(end):
    message = b"The build makes this change:\n\n@@ -1 +1 @@\n-a\n+b\n\n" + end

    assert carried(OLD, NEW, message + FIX).refreshed == message + REFRESHED


def test_a_diff_that_the_program_skips_is_part_of_the_message():
    def mail(prefix):
        return HEADERS + b"\n" + b"".join(prefix + line for line in FIX.splitlines(True)) + b"---\n" + FIX

    assert carried(OLD, NEW, mail(b"> ")).refreshed == mail(b"> ").removesuffix(FIX) + REFRESHED
    assert carried(OLD, NEW, mail(b"  "), tolerance=GIT_AM).status is Status.OFFSET
    assert carried(OLD, NEW, mail(b"  ")).status is Status.BROKEN


@pytest.mark.parametrize(
    "marker",
    [
        BINARY,
        b"Binary files a/logo.png and b/logo.png differ\n",
        b"Binary files a/logo.png and /dev/null differ\r\n",
        b"Binary file logo.png has changed\n",
        b"Index: logo.png\n" + b"=" * 67 + b"\nCannot display: file marked as a binary type.\n",
    ],
)
def test_a_binary_change_without_data_is_never_settled_in_silence(marker):
    for patch in (marker + FIX, FIX + marker):
        report = report_on(OLD, NEW, patch)

        assert report.patches[0].refreshed == patch.replace(FIX, REFRESHED)
        assert "logo.png, so the build does not get" in report.notes[0]
        assert carried(OLD, FIXED, patch).status is Status.SUPERSEDED
    assert "no data for the binary file" in carried(OLD, NEW, marker).reason


def test_git_refuses_a_binary_change_without_data():
    assert "git apply refuses it" in carried(OLD, OLD, BINARY + FIX, tolerance=GIT_APPLY).reason


@pytest.mark.parametrize("content", [b"", gzip.compress(b"")])
def test_an_empty_placeholder_is_kept_where_the_build_accepts_it(content):
    report = report_on(OLD, FIXED, content, FIX, content)

    assert [patch.status for patch in report.patches] == [Status.CLEAN, Status.UPSTREAMED, Status.CLEAN]
    assert [patch.content for patch in report.carried.patches] == [content, content]
    assert report.notes[0] == "1.patch is empty, so it changes nothing."
    assert carried(OLD, NEW, content, tolerance=GIT_APPLY).status is Status.BROKEN


@pytest.mark.parametrize("content", [b"\n", b"# Nothing yet.\n"])
def test_text_with_no_diff_is_no_placeholder_as_gnu_patch_refuses_it(content):
    assert carried(OLD, NEW, content).status is Status.BROKEN


def test_a_file_is_followed_behind_the_symlink_that_it_left():
    patches = diff(OLD, FIXED, "lib/main.c"), diff(FIXED, FIXED + "more();\n", "lib/main.c")

    report = report_on({"lib/main.c": OLD}, {"lib/main.c": File(b"../src/a.c", SYMLINK), "src/a.c": NEW}, *patches)

    assert [patch.status for patch in report.patches] == [Status.MERGED] * 2
    result = gnu_result({"src/a.c": NEW}, report.carried.patches)["src/a.c"]
    assert result.encode("latin-1").decode() == f"first();\n{FIXED}more();\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"twin.c": OLD}, {"main.c": File(b"twin.c", SYMLINK), "twin.c": OLD}),
        ({}, {"main.c": File(b"other.c", SYMLINK), "other.c": numbered(30, 500), "copy.c": OLD}),
        ({}, {"main.c": File(b"../main.c", SYMLINK)}),
        ({}, {"main.c": File(b"main.c", SYMLINK)}),
    ],
)
def test_a_symlink_to_anything_else_needs_a_person(old, new):
    assert not carried({"main.c": OLD} | old, new, FIX).status.settled
