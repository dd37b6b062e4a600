"""What git would write for a change: blob ids, similarity, and the hunks with their headings."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from patchbot import lazy
from patchbot.diff.hunks import RCS_KEYWORD, USUAL_CONTEXT, cut, headings
from patchbot.diff.model import FileDiff, Hunk
from patchbot.diff.writer import written

INDEX = lazy.regex(rb"(?m)^index ([0-9a-f]+)\.\.[0-9a-f]+( [0-7]{6})?(?=\r?$)")
SIMILARITY = lazy.regex(rb"(?m)(?<=^similarity index )\d+")
STATES_A_MODE = lazy.regex(rb"(?m)^(?:new|new file|deleted file) mode ")
CHUNK = lazy.regex(rb"[^\n]{0,63}\n|[^\n]{1,64}")
HEADING_WIDTH = 80
SHA1_DIGITS = 40


class Habits(NamedTuple):
    """Which of git's defaults a patch was made with."""

    context: bool
    headings: bool


def habits(hunks: Sequence[tuple[Hunk, Sequence[bytes], int]]) -> Habits:
    """From each hunk, with its file's lines and where among them it starts."""

    def usual_context(hunk: Hunk, old: Sequence[bytes], start: int) -> bool:
        room = start + hunk.context[0], len(old) - start - hunk.runs[-1][1]
        return hunk.context == tuple(min(lines, USUAL_CONTEXT) for lines in room)

    def usual_heading(hunk: Hunk, old: Sequence[bytes], start: int) -> bool:
        """One that the file no longer has is merely out of date."""
        name = hunk.heading.strip()
        return hunk.heading == next(_headings(old, [min(start, len(old))])) or not any(
            name in line for line in old[:start]
        )

    return Habits(all(usual_context(*hunk) for hunk in hunks), all(usual_heading(*hunk) for hunk in hunks))


def true_hunks(
    diff: FileDiff, applied: Sequence[Hunk], old: Sequence[bytes], habits: Habits, binary: bool
) -> tuple[Hunk, ...]:
    """The hunks, which fit `old` exactly, cut and headed as by git. Those that stay keep their bytes."""
    hunks = list(applied)
    if habits.context:
        runs = (
            (hunk.old_start + start, hunk.old_start + end, added) for hunk in applied for start, end, added in hunk.runs
        )
        known = {(hunk.old_start, hunk.lines): hunk for hunk in applied}
        hunks = [known.get((hunk.old_start, hunk.lines)) or _headed_like(hunk, applied) for hunk in cut(old, runs)]
        if any(RCS_KEYWORD.search(line) for hunk in hunks if not hunk.raw for line in hunk.old):
            hunks = list(applied)
    hunks = [hunk if hunk.raw else written(hunk, diff, binary) for hunk in hunks]
    if not habits.headings:
        return tuple(hunks)
    return tuple(map(_with_heading, hunks, _headings(old, (hunk.old_start for hunk in hunks))))


def blob_id(content: bytes | None, digits: int) -> str:
    if content is None:
        return "0" * digits
    import hashlib  # Slow to import.

    algorithm = "sha256" if digits > SHA1_DIGITS else "sha1"
    digest = hashlib.new(algorithm, b"blob %d\0" % len(content))
    digest.update(content)
    return digest.hexdigest()[:digits]


def with_true_index(header: bytes, old: bytes | None, new: bytes | None, mode: int) -> bytes:
    """The ids keep their length. `git am -3` finds the file to merge from by the first."""

    def index(found: re.Match[bytes]) -> bytes:
        ids = "..".join(blob_id(side, len(found[1])) for side in (old, new)).encode()
        return b"index " + ids + (b"" if STATES_A_MODE.search(header) else b" %06o" % mode)

    return SIMILARITY.sub(lambda _: b"%d" % _similarity(old or b"", new or b""), INDEX.sub(index, header))


def _headed_like(hunk: Hunk, others: Sequence[Hunk]) -> Hunk:
    first = hunk.old_start + hunk.context[0]
    return replace(hunk, heading=next(one.heading for one in others if first <= one.old_start + len(one.old)))


def _with_heading(hunk: Hunk, heading: bytes) -> Hunk:
    raw = re.sub(rb"\A(@@[^@]*@@?).*?(?=\r?\n)", lambda found: found[1] + heading, hunk.raw)
    return replace(hunk, heading=heading, raw=raw)


def _headings(old: Sequence[bytes], starts: Iterable[int]) -> Iterator[bytes]:
    """As where no `diff` attribute names the language. git ends one at the first byte that is not UTF-8."""
    for heading in headings(old, starts, HEADING_WIDTH):
        yield re.split("[\udc80-\udcff]", heading.decode(errors="surrogateescape"))[0].encode()


def _similarity(old: bytes, new: bytes) -> int:
    """The share of the larger file, in per cent, that lies in lines which both have."""
    if old == new:
        return 100
    one, other = (Counter(CHUNK.findall(side.replace(b"\r\n", b"\n"))) for side in (old, new))
    return 100 * sum(len(chunk) * count for chunk, count in (one & other).items()) // max(len(old), len(new))
