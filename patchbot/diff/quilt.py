"""What `quilt refresh -p ab --no-index --no-timestamps` writes with QUILT_DIFF_OPTS=-p, as OpenWrt demands."""

import os
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from patchbot import lazy
from patchbot.diff import unified
from patchbot.diff.compare import changes
from patchbot.diff.hunks import cut, headings
from patchbot.diff.model import split_lines
from patchbot.errors import BadPatchError

HEADER_END = lazy.regex(rb"(?m)^(?:(?:---|\*\*\*|Index:)[ \t][^ \t\n]|diff -)|\Z")
HEADING_WIDTH = 40


def quilt_form(content: bytes, files: Iterable[tuple[str, bytes | None, bytes | None]]) -> bytes:
    """The description in `content`, then a diff for each path, from its old and new bytes; None for no file."""
    description = HEADER_END.split(content, maxsplit=1)[0]
    return description + b"".join(part for file in files for part in _diff(*file))


def _diff(path: str, old: bytes | None, new: bytes | None) -> Iterator[bytes]:
    if (old or b"") == (new or b""):
        return
    if any(b"\0" in side for side in (old, new) if side):
        raise BadPatchError(f"{path} is a binary file")
    name = os.fsencode(path)
    yield b"--- %s\n+++ %s\n" % (b"a/" + name if old else b"/dev/null", b"/dev/null" if new is None else b"b/" + name)
    olds, news = split_lines(old or b""), split_lines(new or b"")
    hunks = list(
        cut(olds, ((was.start, was.stop, tuple(news[now.start : now.stop])) for was, now in changes(olds, news)))
    )
    for hunk, heading in zip(hunks, headings(olds, (hunk.old_start for hunk in hunks), HEADING_WIDTH), strict=True):
        yield unified.write(replace(hunk, heading=heading))
