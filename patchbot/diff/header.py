"""The lines that name a file, in plain and in git diffs."""

import codecs
import os
import re

from msgspec.structs import replace

from patchbot import lazy
from patchbot.diff import context, unified
from patchbot.diff.cursor import Cursor
from patchbot.diff.model import FileDiff, Side, Style, split_lines

PREAMBLE = lazy.regex(rb"Index: |={20}|RCS file: |retrieving revision |diff (?!--git )")
GIT_FIELD = lazy.regex(
    rb"(index|(?:old|new|deleted file|new file) mode|(?:rename|copy) (?:from|to)|(?:dis)?similarity index) (.*?)\s*$"
)
GIT_INDEX = lazy.regex(rb"([0-9a-f]+)\.\.([0-9a-f]+)")
QUOTED = lazy.regex(rb'"((?:[^"\\]|\\[0-3][0-7]{2}|\\[abfnrtv"\\])*)"')
ESCAPES = {b'"': b'\\"', b"\\": b"\\\\", b"\t": b"\\t", b"\n": b"\\n"}
EPOCH = lazy.regex(rb"1970-01-01|1969-12-31|Jan +1 [\d:]+ 1970|Dec 31 [\d:]+ 1969")


def read_header(cursor: Cursor) -> FileDiff | None:
    """The header that starts here, as a file with no hunks yet. Where none does, the cursor steps over some text."""
    first = cursor.index
    while cursor.take_matching(PREAMBLE):
        pass
    git = _read_git_header(cursor) if cursor.peek().startswith(b"diff --git ") else None
    diff = _read_names(cursor, git) or git
    if diff and not cursor.peek().startswith(b"Binary files "):
        header = cursor.since(first)
        return replace(diff, header=header, crlf=header.endswith(b"\r\n"))
    if cursor.index == first:
        cursor.take()
    return None


def retarget(header: bytes, old: str, new: str) -> bytes:
    """The header for another file, in the same style of names."""
    plain = os.fsencode(old)
    quoted = re.sub(rb"[\x80-\xff]", lambda found: b"\\%03o" % found[0][0], plain)
    name = re.compile(rb'(?<=[\s/"])(?:%s|%s)(?=[^\s/]*\s)' % (re.escape(plain), re.escape(quoted)))
    lines = []
    for line in split_lines(header):
        if line.startswith((b"--- ", b"+++ ", b"*** ")):
            line = name.sub(lambda _: os.fsencode(new), line, count=1)
            if " " in new and b"\t" not in line:  # Without a tab, the name would end at its first space.
                line = re.sub(rb"(\r?\n)", rb"\t\1", line)
        elif line.startswith((b"diff ", b"Index: ", b"RCS file: ")):
            line = name.sub(lambda _: os.fsencode(new), line)
        lines.append(line)
    return b"".join(lines)


def _read_names(cursor: Cursor, git: FileDiff | None) -> FileDiff | None:
    """The `---` and `+++` lines, or `***` and `---`, where a hunk follows them."""
    marks = [cursor.peek(ahead)[:4] for ahead in range(2)]
    style: Style
    if marks == [b"*** ", b"--- "] and cursor.peek(2).startswith(context.START):
        style = "context"
    elif sorted(marks) == [b"+++ ", b"--- "] and cursor.peek(2).startswith(unified.START):
        style = "unified"
    elif marks[0] in (b"--- ", b"+++ ") and cursor.peek(1).startswith(unified.START):
        only = _side(cursor.take(), Side())  # GNU patch makes do with one name.
        return FileDiff(b"", b"", only, only)
    else:
        return None
    diff = git or FileDiff(b"", b"", Side(), Side())
    old, new = cursor.take(), cursor.take()
    if old.startswith(b"+++ "):
        old, new = new, old
    return replace(diff, old=_side(old, diff.old), new=_side(new, diff.new), style=style)


def _side(line: bytes, known: Side) -> Side:
    rest = line[4:].lstrip()
    if quoted := QUOTED.match(rest):
        name, date = _unquote(quoted[0]), rest[quoted.end() :]
    else:
        # A name may hold spaces only where a tab ends it.
        bare = rest.partition(b"\t")[0].rstrip() if b"\t" in rest else b"".join(rest.split()[:1])
        name, date = os.fsdecode(bare), rest[len(bare) :]
    if name == "/dev/null":
        return replace(known, name=None, absent=True)
    return replace(known, name=name, absent=known.absent or bool(EPOCH.search(date)))


def _read_git_header(cursor: Cursor) -> FileDiff | None:
    names = cursor.take().removeprefix(b"diff --git ").strip()
    fields = {}
    while field := cursor.take_matching(GIT_FIELD):
        fields[field[1].decode()] = field[2]
    if not fields:
        return None
    old_name, new_name = _git_names(names, fields.get("rename from") or fields.get("copy from"))
    blobs = GIT_INDEX.match(fields.get("index", b""))
    old_blob, new_blob = (blobs[1].decode(), blobs[2].decode()) if blobs else (None, None)
    old = Side(old_name, "new file mode" in fields, None, old_blob)
    new = Side(new_name, "deleted file mode" in fields, None, new_blob)
    return FileDiff(
        b"",
        b"",
        replace(old, mode=_mode(fields.get("old mode") or fields.get("deleted file mode"))),
        replace(new, mode=_mode(fields.get("new mode") or fields.get("new file mode"))),
        transfer="rename" if "rename from" in fields else "copy" if "copy from" in fields else None,
    )


def _git_names(names: bytes, source: bytes | None) -> tuple[str, str]:
    """Splits `a/x b/y`, where either name may hold spaces."""
    if quoted := QUOTED.search(names):
        cut = quoted.end() if quoted.start() == 0 else quoted.start()
    elif names.count(b" ") == 1:
        cut = names.index(b" ")
    elif source and source + b" " in names:
        cut = names.index(source + b" ") + len(source)
    else:
        cut = len(names) // 2
    return _unquote(names[:cut].strip()), _unquote(names[cut:].strip())


def _unquote(name: bytes) -> str:
    quoted = QUOTED.fullmatch(name)
    return os.fsdecode(codecs.decode(quoted[1], "unicode_escape").encode("latin-1") if quoted else name)


def _mode(digits: bytes | None) -> int | None:
    return int(digits, 8) if digits and re.fullmatch(rb"[0-7]{6}", digits) else None


def new_header(old: Side, new: Side, has_hunks: bool, git: bool, index: bytes) -> bytes:
    """In git's form where that is asked for, or where a plain header could not say enough."""
    names = [_quote(side.name or "") for side in (old, new)]
    if old.absent or new.absent:
        modes = b"new file mode %o\n" % (new.mode or 0) if old.absent else b"deleted file mode %o\n" % (old.mode or 0)
        git = git or (new.mode if old.absent else old.mode) != 0o100644
    else:
        modes = b"old mode %o\nnew mode %o\n" % (old.mode or 0, new.mode or 0) if old.mode != new.mode else b""
        git = git or bool(modes)
    header = b"diff --git %s %s\n%s" % (*names, modes + index) if git or not has_hunks else b""
    shown = (b"/dev/null" if side.absent else name for side, name in zip((old, new), names, strict=True))
    return header + (b"--- %s\n+++ %s\n" % tuple(shown) if has_hunks else b"")


def git_quoted(name: str) -> bytes:
    raw = os.fsencode(name)
    escaped = re.sub(rb"[^ !#-\[\]-~]", lambda found: ESCAPES.get(found[0]) or b"\\%03o" % found[0][0], raw)
    return b'"%s"' % escaped if escaped != raw else raw


def _quote(name: str) -> bytes:
    """GNU patch needs quotes around a space too."""
    quoted = git_quoted(name)
    return b'"%s"' % quoted if b" " in quoted and not quoted.startswith(b'"') else quoted
