"""Reads a whole patch file, accepting what GNU patch accepts."""

import codecs
import re

from msgspec.structs import replace

from patchbot.diff import binary, context, unified
from patchbot.diff.cursor import Cursor
from patchbot.diff.header import read_header
from patchbot.diff.model import FileDiff, PatchFile
from patchbot.errors import BadPatchError

MAX_PATCH_SIZE = 64 * 2**20
FORMATS = {"unified": unified, "context": context}

PATCH_LINE = re.compile(rb"(?m)^(?:\xef\xbb\xbf)?(?:@@ -\d|\*{15}.*\n\*\*\* \d|diff --git |--- .*\n\+\+\+ )")
WEB_PAGE = re.compile(rb"(?i)(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html|\?xml)")
# What may not stand in the text around the diffs, since GNU patch would skip it or apply it unseen.
STRAYS = {
    "starts a hunk that is cut off from its file's header": re.compile(rb"(?m)^(?:@@ -\d|\*{15}.*\n\*\*\* \d)"),
    "names a file, but no hunk header follows": re.compile(rb"(?m)^--- .*\n\+\+\+ .*\n[-+ \t\r\n]*?^[-+ ](?!-- )"),
    "starts an indented diff, which GNU patch applies and git does not": re.compile(
        rb"(?m)^[ \t]+\+\+\+ .*\n[ \t]+@@ -\d"
    ),
    "starts a hunk in diff's normal format, which has no context; use diff -u": re.compile(
        rb"(?m)^\d+(?:,\d+)?[acd]\d+(?:,\d+)?\r?\n[<>] "
    ),
}
SPILLED_LINE = re.compile(rb"(?:[ \t].*\n|\r?\n)*+(?!-{2,}\s)[-+]")


def looks_like_patch(content: bytes) -> bool:
    """True of damaged patches too, so that they are reported and not passed over."""
    return PATCH_LINE.search(content) is not None


def parse(content: bytes) -> PatchFile:
    if len(content) > MAX_PATCH_SIZE:
        raise BadPatchError(f"it is larger than the limit of {MAX_PATCH_SIZE >> 20} MiB")
    if WEB_PAGE.match(content):
        raise BadPatchError("it is a web page, not a patch")
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise BadPatchError("it is saved as UTF-16, which GNU patch cannot read")
    bom = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    cursor = Cursor(content.removeprefix(bom))
    files: list[FileDiff] = []
    damage = None
    while True:
        text_line = cursor.index + 1
        text, diff = _next_header(cursor)
        damage = damage or _damage(text, text_line, after_hunk=bool(files and files[-1].hunks))
        if diff is None:
            break
        files.append(_read_body(cursor, replace(diff, lead=text if files else bom + text)))
    if not files:
        raise BadPatchError(damage or "it holds no diff")
    return PatchFile(tuple(files), text, damage)


def _next_header(cursor: Cursor) -> tuple[bytes, FileDiff | None]:
    start = cursor.index
    while cursor.peek():
        end = cursor.index
        if diff := read_header(cursor):
            return b"".join(cursor.lines[start:end]), diff
    return cursor.since(start), None


def _read_body(cursor: Cursor, diff: FileDiff) -> FileDiff:
    if cursor.peek().startswith(binary.START):
        return replace(diff, payload=binary.read(cursor))
    hunks, style = [], FORMATS[diff.style]
    while cursor.peek().startswith(style.START):
        hunks.append(style.read(cursor, diff.crlf))
    # The epoch is a real date too, in reproducible archives: it marks an absent file only beside an empty side.
    old = replace(diff.old, absent=False) if diff.old.name and any(hunk.old for hunk in hunks) else diff.old
    new = replace(diff.new, absent=False) if diff.new.name and any(hunk.new for hunk in hunks) else diff.new
    return replace(diff, old=old, new=new, hunks=tuple(hunks))


def _damage(text: bytes, first_line: int, after_hunk: bool) -> str | None:
    def line_at(offset: int) -> int:
        return first_line + text.count(b"\n", 0, offset)

    if after_hunk and (spilled := SPILLED_LINE.match(text)):
        return f"line {line_at(spilled.end())} is outside any hunk: a hunk header is lost, or its counts are wrong"
    for problem, pattern in STRAYS.items():
        if stray := pattern.search(text):
            return f"line {line_at(stray.start())} {problem}"
    return None
