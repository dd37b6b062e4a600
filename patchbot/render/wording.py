"""The words and figures that every form of a report shares. All of it is plain text, still to be escaped."""

import shlex
from collections import Counter
from collections.abc import Iterable, Sequence

from patchbot import lazy
from patchbot.render.reasons import reason_text
from patchbot.report import CommitRef, Doubt, Evidence, HunkReport, PatchReport, Place, Report, Sighting, Status

UNPRINTABLE = lazy.regex("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
APPLIES_ANYWAY = "GNU patch accepts these unsettled patches, so the build may go green with a wrong result"
DOUBTS = "These patches are settled, but upstream made changes that a person should compare with them"
LONGEST_LINE, MOST_FILES = 300, 12


def printable(text: str | bytes) -> str:
    """Spells out control characters, direction overrides and invalid bytes. Tabs and line breaks stay."""
    if isinstance(text, bytes):
        text = text.decode(errors="surrogateescape")
    return UNPRINTABLE.sub(lambda match: _spelt_out(ord(match[0])), text.replace("\r\n", "\n"))


def one_line(text: str | bytes) -> str:
    return printable(text).strip().replace("\n", "\\n").replace("\t", " ")


def clipped(line: str, limit: int = LONGEST_LINE) -> str:
    return line if len(line) <= limit else line[: limit - 1] + "…"


def _spelt_out(code: int) -> str:
    is_byte = code < 0x100 or 0xDC80 <= code <= 0xDCFF
    return f"\\x{code & 0xFF:02x}" if is_byte else f"\\u{code:04x}"


def counted(count: int, noun: str) -> str:
    plural = "es" if noun.endswith("ch") else "s"
    return f"{count} {noun}{'' if count == 1 else plural}"


def command(*words: str) -> str:
    """A patchbot command that is safe to paste into a shell."""
    return one_line(shlex.join(["patchbot", *words]))


def place(where: Place) -> str:
    return f"{one_line(where.file)}:{where.line}"


def doubted_line(doubt: Doubt) -> str:
    return f"{place(doubt.place)}: {one_line(doubt.text)}".removesuffix(": ")


def likely_home(hunk: HunkReport, home: Place) -> str:
    return f"the code of {one_line(hunk.file)} #{hunk.number} has most likely gone to {place(home)}"


def commit(ref: CommitRef) -> str:
    return f"{ref.id[:12]} {one_line(ref.subject)}"


def largest_offset(patch: PatchReport) -> int | None:
    """With its sign; None where GNU patch would place no hunk."""
    return max((hunk.offset for hunk in patch.hunks if hunk.offset is not None), key=abs, default=None)


def largest_fuzz(patch: PatchReport) -> int | None:
    return max((hunk.fuzz for hunk in patch.hunks if hunk.fuzz is not None), default=None)


def tally(patches: Iterable[PatchReport]) -> str:
    """Such as "3 clean, 1 fuzz, 1 conflict"."""
    counts = Counter(patch.status for patch in patches)
    return ", ".join(f"{counts[status]} {status}" for status in Status if counts[status]) or "no patches"


def by_attention(patches: Iterable[PatchReport]) -> list[PatchReport]:
    """What is blocked waits for the other unsettled patches, so it comes after them. Then come the doubts."""
    unsettled = [Status.BROKEN, Status.CONFLICT, Status.SUPERSEDED, Status.BLOCKED]
    order = [*unsettled, *(status for status in reversed(Status) if status.settled)]
    return sorted(patches, key=lambda patch: (not patch.pending, not patch.doubts, order.index(patch.status)))


def failures(patch: PatchReport) -> dict[str, list[HunkReport]]:
    """The hunks that failed, by their reason."""
    grouped: dict[str, list[HunkReport]] = {}
    for hunk in patch.hunks:
        if hunk.conflict:
            grouped.setdefault(reason_text(hunk.conflict.reason), []).append(hunk)
    return grouped


def hunk_numbers(hunks: Sequence[HunkReport]) -> str:
    """Such as "a.c #1-3, #5; b.c #1"."""
    runs: dict[str, list[range]] = {}
    for hunk in hunks:
        own = runs.setdefault(hunk.file, [])
        start = own.pop().start if own and own[-1].stop == hunk.number else hunk.number
        own.append(range(start, hunk.number + 1))
    if len(runs) > MOST_FILES:
        return f"{counted(len(hunks), 'hunk')} in {len(runs)} files"
    return "; ".join(
        f"{one_line(file)} " + ", ".join(f"#{run[0]}-{run[-1]}" if len(run) > 1 else f"#{run[0]}" for run in own)
        for file, own in runs.items()
    )


def applying_anyway(report: Report) -> list[PatchReport]:
    """The patches that a report leads with, under `APPLIES_ANYWAY`."""
    return [patch for patch in report.pending if patch.applies_anyway]


def evidence_lines(evidence: Evidence | None, limit: int = 8) -> list[str]:
    """What speaks against a drop first, then what speaks for it; at most `limit` lines of each kind."""
    if evidence is None:
        return []
    return [
        *([f"upstream commit {commit(evidence.commit)}"] if evidence.commit else []),
        *first([f"not found: {one_line(line)}" for line in evidence.missing], limit, "and {} more not found"),
        *first([_sighted("alike", sighting) for sighting in evidence.alike], limit, "and {} more alike"),
        *first([_sighted("still", sighting) for sighting in evidence.surviving], limit, "and {} more still there"),
        *first([_sighted("found", sighting) for sighting in evidence.found], limit, "and {} more found"),
    ]


def _sighted(verb: str, sighting: Sighting) -> str:
    return f"{verb} at {place(sighting.place)}: {one_line(sighting.text)}"


def first(lines: list[str], limit: int, more: str) -> list[str]:
    """`more` stands for the rest, with their number in place of `{}`."""
    return lines if len(lines) <= limit else [*lines[:limit], more.format(len(lines) - limit)]
