"""Where the program that a build uses differs from plain GNU patch."""

import re

from msgspec.structs import replace

from patchbot.diff import Hunk, Line
from patchbot.engine.lines.text import FileText
from patchbot.engine.patching.gnu import Match, match_hunks
from patchbot.series import Tolerance


def matched(
    text: FileText, hunks: tuple[Hunk, ...], tolerance: Tolerance
) -> tuple[tuple[Hunk, ...], tuple[Match | None, ...]]:
    """A hunk that fits but for white space that the build ignores comes back with the file's own lines."""
    matches = tuple(match_hunks(text, hunks, tolerance.anchors))
    if tolerance.whitespace == "exact" or all(match and not (match.offset or match.fuzz) for match in matches):
        return hunks, matches

    def loose(line: bytes) -> bytes:
        if tolerance.whitespace == "trailing" or tolerance.program == "patch":
            line = line.rstrip()
        # `--ignore-whitespace` ignores how much there is, but not whether there is any.
        return (re.sub(rb"\s+", b" ", line.rstrip(b"\r\n")) if tolerance.whitespace == "any" else line) + b"\n"

    loosened = [
        replace(hunk, lines=tuple(line if line.op == "+" else Line(line.op, loose(line.text)) for line in hunk.lines))
        for hunk in hunks
    ]
    matches = tuple(match_hunks(FileText(b"".join(map(loose, text.lines))), loosened, tolerance.anchors))
    return tuple(_respelled(hunk, match, text) for hunk, match in zip(hunks, matches, strict=True)), matches


def git_agrees(hunk: Hunk, match: Match, text: FileText) -> bool:
    """Whether git surely puts it where GNU patch does. git ties a hunk at line 1 to the top of the file and one with
    no context below it to the end, and chooses otherwise among lookalikes."""
    if match.fuzz or (hunk.old_start + bool(hunk.old) <= 1 and match.start):
        return False
    if not hunk.context[1] and match.start + len(hunk.old) != len(text):
        return False
    keys = [line.strip() for line in hunk.old]
    return hunk.new_start == match.line - 1 or not keys or len(text.find(keys)) == 1


def _respelled(hunk: Hunk, match: Match | None, text: FileText) -> Hunk:
    if not match or match.fuzz:
        return hunk
    olds = iter(text.lines[match.start : match.start + len(hunk.old)])
    return replace(hunk, lines=tuple(line if line.op == "+" else Line(line.op, next(olds)) for line in hunk.lines))
