"""Reads a whole patch file, as the program that applies it does."""

import codecs
import re
from functools import lru_cache

from msgspec.structs import replace

from patchbot import lazy
from patchbot.diff import binary, context, encoding, mailbox, unified
from patchbot.diff.compression import unpacked
from patchbot.diff.cursor import Cursor
from patchbot.diff.header import read_header
from patchbot.diff.model import FileDiff, PatchFile, Program
from patchbot.errors import BadPatchError

MAX_HEADERS_SIZE = 2**14
FORMATS = {"unified": unified, "context": context}

PATCH_LINE = lazy.regex(rb"(?m)^(?:\xef\xbb\xbf)?(?:@@ -\d|\*{15}.*\n\*\*\* \d|diff --git |--- .*\n\+\+\+ )")
WEB_PAGE = lazy.regex(rb"(?i)(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html|\?xml)")
# What may not stand in the text around the diffs, since GNU patch would skip it or apply it unseen.
STRAYS = {
    "starts a hunk that is cut off from its file's header": lazy.regex(rb"(?m)^(?:@@ -\d|\*{15}.*\n\*\*\* \d)"),
    "names a file, but no hunk header follows": lazy.regex(rb"(?m)^--- .*\n\+\+\+ .*\n[-+ \t\r\n]*?^[-+ ](?!-- )"),
}
GNU_STRAYS = {
    "starts an indented diff, which GNU patch applies and git does not": lazy.regex(
        rb"(?m)^[ \t]+\+\+\+ .*\n[ \t]+@@ -\d"
    ),
    "starts a hunk in diff's normal format, which has no context; use diff -u": lazy.regex(
        rb"(?m)^\d+(?:,\d+)?[acd]\d+(?:,\d+)?\r?\n[<>] "
    ),
}
GIT_BINARY_WITHOUT_DATA = lazy.regex(rb"\nindex .*\nBinary files ")
AUTHOR = lazy.regex(rb"(?im)^(?:From:|Author:|# User )")
SPILLED_LINE = lazy.regex(rb"(?:[ \t].*\n|\r?\n)*+(?!-{2,}\s)[-+]")


def looks_like_patch(content: bytes) -> bool:
    """True of damaged patches too, so that they are reported and not passed over."""
    try:
        return bool(PATCH_LINE.search(content) or PATCH_LINE.search(encoding.decoded(unpacked(content))))
    except BadPatchError:
        return False


def parse(content: bytes, program: Program = "patch") -> PatchFile:
    """The result is of the text, unpacked and decoded. `writer.file_content` puts it back into the file's form."""
    content = unpacked(content)
    if program == "git am":
        content = encoding.decoded(content)
    elif body := next(filter(_hides_a_diff, encoding.bodies(content)), None):
        raise BadPatchError(
            f"it is a mail encoded as {body.encoding}, which only git am decodes; "
            "save it again with git am and git format-patch"
        )
    return parse_text(content, program)


@lru_cache(maxsize=256)  # A patch is read to apply it, to prove its refreshed form, and to record it.
def parse_text(content: bytes, program: Program) -> PatchFile:
    if WEB_PAGE.match(content):
        raise BadPatchError("it is a web page, not a patch")
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise BadPatchError("it is saved as UTF-16, which GNU patch cannot read")
    bom = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    cursor = Cursor(content.removeprefix(bom))
    files: list[FileDiff] = []
    damage = None
    strays = STRAYS | GNU_STRAYS if program == "patch" else STRAYS
    while True:
        text_line = cursor.index + 1
        text, diff = _next_header(cursor)
        after_hunk = bool(files and files[-1].hunks) and not _ends_a_part(text, files[0].lead)
        damage = damage or _damage(text if files else _without_quoted_hunks(text), text_line, strays, after_hunk)
        if diff is None:
            break
        files.append(_read_body(cursor, replace(diff, lead=text if files else bom + text)))
    parsed = PatchFile(tuple(files), text, damage)
    if not files:
        binaries = "".join(f", and no data for the binary file {name}" for name in parsed.binaries_without_data[:1])
        raise BadPatchError(damage or f"it holds no diff{binaries}")
    if not damage and (quoted := mailbox.quoted_diff(parsed)):
        name = quoted.new.name or quoted.old.name
        damage = f"its message quotes a diff of {name}, which would be applied too; start those lines with `> `"
    if program == "git apply":  # It alone never strips carriage returns.
        parsed = replace(parsed, files=tuple(replace(diff, crlf=False) for diff in files))
    if program != "patch":
        damage = damage or _refusal_of_git(parsed, program)
    return replace(parsed, damage=damage)


def _refusal_of_git(parsed: PatchFile, program: Program) -> str | None:
    mails = mailbox.mails(parsed)
    if any(diff.style == "context" for diff in parsed.files):
        return f"it is a context diff, which {program} cannot read; use diff -u"
    if any(GIT_BINARY_WITHOUT_DATA.search(text) for mail in mails for text in mail.texts):
        return f"it changes a binary file but holds no data, so {program} refuses it; use git diff --binary"
    if program == "git am" and not AUTHOR.search(parsed.header):
        return "it is not a mail with a From: line, so git am refuses it"
    if program == "git am" and any(mailbox.SUBJECT.search(mail.trailer) and not mail.files for mail in mails):
        return "one of its mails holds no diff, at which git am stops"
    return None


def _hides_a_diff(body: encoding.Body) -> bool:
    """Whether its diffs read otherwise once they are decoded."""
    if not body.is_encoded:
        return False
    text = body.decoded()
    start = PATCH_LINE.search(text)
    return bool(start and text[start.start() :].rstrip() not in body.content.replace(b"\r\n", b"\n"))


def _ends_a_part(text: bytes, headers: bytes) -> bool:
    """Whether it starts with the line that divides a multipart mail."""
    text = text.lstrip()
    return text.startswith(b"--") and text.startswith(tuple(mailbox.boundaries(headers[:MAX_HEADERS_SIZE])))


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


def _without_quoted_hunks(lead: bytes) -> bytes:
    """Above the end of a message, a hunk that names no file is prose, which every program skips."""
    end = max((found.start() for pattern in mailbox.MESSAGE_ENDS for found in pattern.finditer(lead)), default=0)
    return lead[:end].replace(b"\n@@ -", b"\n>@ -") + lead[end:]


def _damage(text: bytes, first_line: int, strays: dict[str, re.Pattern[bytes]], after_hunk: bool) -> str | None:
    def line_at(offset: int) -> int:
        return first_line + text.count(b"\n", 0, offset)

    if after_hunk and (spilled := SPILLED_LINE.match(text)):
        return f"line {line_at(spilled.end())} is outside any hunk: a hunk header is lost, or its counts are wrong"
    for problem, pattern in strays.items():
        if stray := pattern.search(text):
            return f"line {line_at(stray.start())} {problem}"
    return None
