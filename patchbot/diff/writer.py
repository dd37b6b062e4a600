"""New bytes for a file's hunks, in the format and line endings of the patch that they go into."""

from msgspec.structs import replace

from patchbot.diff.model import FileDiff, Hunk
from patchbot.diff.reader import FORMATS


def written(hunk: Hunk, into: FileDiff, binary: bool) -> Hunk:
    """The hunk with bytes that match its lines."""
    raw: bytes = FORMATS[into.style].write(hunk)
    return replace(hunk, raw=raw.replace(b"\n", b"\r\n") if into.crlf and not binary else raw)


def renumbered(hunk: Hunk, into: FileDiff) -> Hunk:
    """The hunk with bytes that match its start lines, and are otherwise the author's."""
    return replace(hunk, raw=FORMATS[into.style].renumber(hunk))
