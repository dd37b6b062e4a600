"""New bytes for hunks and whole patches, in the form of the patch that they replace."""

from msgspec.structs import replace

from patchbot.diff.compression import packed, unpacked
from patchbot.diff.encoding import encoded
from patchbot.diff.model import FileDiff, Hunk, Program
from patchbot.diff.reader import FORMATS


def file_content(text: bytes, like: bytes, program: Program) -> bytes:
    """Encoded and compressed as `like` is. Where the text is the same, so are the bytes."""
    was = unpacked(like)
    text = encoded(text, was) if program == "git am" else text
    return like if text == was else packed(text, like)


def written(hunk: Hunk, into: FileDiff, binary: bool) -> Hunk:
    """The hunk with bytes that match its lines."""
    raw: bytes = FORMATS[into.style].write(hunk)
    return replace(hunk, raw=raw.replace(b"\n", b"\r\n") if into.crlf and not binary else raw)


def renumbered(hunk: Hunk, into: FileDiff) -> Hunk:
    """The hunk with bytes that match its start lines, and are otherwise the author's."""
    return replace(hunk, raw=FORMATS[into.style].renumber(hunk))
