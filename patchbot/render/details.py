"""What the terminal says of one patch, below the table."""

import posixpath
import sys
from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.padding import Padding
from rich.text import Text

from patchbot.diff import FileDiff
from patchbot.render import wording
from patchbot.render.reasons import reason_text
from patchbot.render.sides import excerpt, sides
from patchbot.render.suggestions import is_plain, news
from patchbot.render.wording import counted, one_line, printable
from patchbot.report import Conflict, Doubt, HunkReport, PatchReport, Status

EVIDENCE_SHOWN, COMMITS_SHOWN, DOUBTS_SHOWN, SUGGESTION_SHOWN = 3, 3, 5, 40


def briefly(patch: PatchReport, width: int, *, excerpts: int, with_evidence: bool) -> Iterator[RenderableType]:
    """`excerpts` is how many failed hunks show their code."""
    yield from _doubts(patch.doubts, DOUBTS_SHOWN)
    advised = patch.pending and patch.status is Status.SUPERSEDED
    if advised or (patch.dropped and with_evidence):
        yield from _evidence(patch, EVIDENCE_SHOWN if with_evidence else 0)
    if patch.pending and patch.status is Status.CONFLICT:
        yield from _conflicts(patch, width, excerpts)
    yield from suggestion(patch, width)


def in_full(patch: PatchReport, width: int) -> Iterator[RenderableType]:
    yield from _doubts(patch.doubts, sys.maxsize)
    yield from _evidence(patch, sys.maxsize)
    for hunk in patch.hunks:
        yield Text(f"{one_line(hunk.file)} #{hunk.number}: {hunk.status}{_result(hunk)}")
        if hunk.conflict:
            yield indented(sides(hunk.conflict, width - 2, in_full=True))
            yield from map(indented, _whereabouts([(hunk, hunk.conflict)], sys.maxsize))
    yield from suggestion(patch, width, whole=True)


def suggestion(patch: PatchReport, width: int, *, whole: bool = False) -> Iterator[RenderableType]:
    if not (patch.suggestion and patch.pending):
        return
    diffs, scope = news(patch, patch.suggestion, whole=whole)
    yield Text.assemble(("Suggestion: ", "bold"), one_line(f"{reason_text(patch.suggestion.how)} {scope}"))
    rows = [row for diff in diffs for row in _rows(diff, patch)]
    yield indented(excerpt(rows, width - 2, None if whole else SUGGESTION_SHOWN))
    yield from _doubts(patch.suggestion.doubts, sys.maxsize if whole else DOUBTS_SHOWN)


def indented(part: RenderableType) -> Padding:
    return Padding(part, (0, 0, 0, 2), expand=False)


def _rows(diff: FileDiff, patch: PatchReport) -> Iterator[tuple[str, str]]:
    if not diff.hunks or not is_plain(diff):
        yield from (("@", line) for line in printable(diff.header).expandtabs(4).splitlines())
    for hunk in diff.hunks:
        yield "@", one_line(f"{_path(diff, patch)}:{hunk.old_start + 1}")
        yield from ((line.op, printable(line.text).expandtabs(4).removesuffix("\n")) for line in hunk.lines)


def _path(diff: FileDiff, patch: PatchReport) -> str:
    """In the release, as the rest of the report names files."""
    parts = (diff.new.name or diff.old.name or "").split("/")
    if isinstance(strip := patch.patch.strip, int):
        return posixpath.join(patch.patch.directory, *parts[min(strip, len(parts) - 1) :])
    endings = [posixpath.join(patch.patch.directory, *parts[level:]) for level in range(len(parts))]
    known = {hunk.file for hunk in patch.hunks}
    return next((path for path in endings if path in known), endings[-1 if strip == "basename" else 0])


def _doubts(doubts: Sequence[Doubt], limit: int) -> Iterator[RenderableType]:
    for doubt in doubts[:limit]:
        yield Text(f"Doubt: {one_line(reason_text(doubt.reason))}", "yellow")
        yield indented(_quoted(wording.doubted_line(doubt)))
    if more := len(doubts[limit:]):
        yield Text(f"({counted(more, 'more doubt')} with --verbose)", "dim")


def _evidence(patch: PatchReport, limit: int) -> Iterator[Text]:
    if patch.cves:
        yield Text(f"names {', '.join(patch.cves)}", "yellow")
    yield from map(_quoted, wording.evidence_lines(patch.evidence, limit) if limit else ())


def _quoted(line: str) -> Text:
    return Text(wording.clipped(line))


def _conflicts(patch: PatchReport, width: int, excerpts: int) -> Iterator[RenderableType]:
    failed = [(hunk, hunk.conflict) for hunk in patch.hunks if hunk.conflict]
    if len(failed) > 1:
        for reason, hunks in wording.failures(patch).items():
            yield Text(f"{one_line(reason).removesuffix('.')}: {wording.hunk_numbers(hunks)}")
    if failed and (fine := sum(hunk.status.settled for hunk in patch.hunks)):
        yield Text(f"{counted(fine, 'other hunk')} {'is' if fine == 1 else 'are'} fine.", "green")
    for hunk, conflict in failed[:excerpts]:
        if len(failed) > 1:
            yield Text(f"{one_line(hunk.file)} #{hunk.number}:")
        yield indented(sides(conflict, width - 2, in_full=False))
    yield from _whereabouts(failed, COMMITS_SHOWN)


def _whereabouts(failed: list[tuple[HunkReport, Conflict]], limit: int) -> Iterator[Text]:
    homes = [wording.likely_home(hunk, conflict.likely_home) for hunk, conflict in failed if conflict.likely_home]
    commits = {f"changed by {wording.commit(commit)}": None for _, conflict in failed for commit in conflict.commits}
    yield from map(Text, wording.first(homes, limit, "and {} more likely moved"))
    yield from map(Text, wording.first(list(commits), limit, "and by {} more"))


def _result(hunk: HunkReport) -> str:
    placed = f" at {wording.place(hunk.placed)}" if hunk.placed else ""
    reason = f". {one_line(reason_text(hunk.conflict.reason)).removesuffix('.')}" if hunk.conflict else ""
    gnu = (
        "rejects it" if hunk.line is None else f"applies it at line {hunk.line}, offset {hunk.offset}, fuzz {hunk.fuzz}"
    )
    return f"{placed}{reason}. GNU patch {gnu}."
