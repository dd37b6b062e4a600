"""An unsettled patch, with all that a person needs to settle it."""

from collections.abc import Sequence
from difflib import unified_diff

from patchbot.render import wording
from patchbot.render.markdown.text import code, fenced, folded, paragraphs, text
from patchbot.report import Conflict, HunkReport, PatchReport, Report

MOST_HUNKS, MOST_COMMITS = 6, 5


def unsettled(patch: PatchReport, report: Report) -> list[str]:
    """In three forms: the reason alone, with the first failed hunk, and with the other hunks too."""
    brief = paragraphs(f"#### {code(patch.patch.name)}: {patch.status}", text(patch.reason))
    failed = [(hunk, hunk.conflict) for hunk in patch.hunks if hunk.conflict]
    if not failed:
        return [brief, paragraphs(brief, evidence(patch, 3)), paragraphs(brief, evidence(patch, 8))]
    old = patch.patch.base.version if patch.patch.base else report.series.version
    hunks = [_hunk(hunk, conflict, old, report.to) for hunk, conflict in failed[:MOST_HUNKS]]

    def showing(count: int, lines: int) -> str:
        shown = f"Show {wording.counted(count, 'hunk')}" + (f" of {len(failed)}" if count < len(failed) else "")
        return paragraphs(brief, evidence(patch, lines), _tally(patch), folded(shown, paragraphs(*hunks[:count])))

    return [brief, showing(1, 3), showing(len(hunks), 8)]


def evidence(patch: PatchReport, limit: int) -> str | None:
    lines = wording.evidence_lines(patch.evidence, limit)
    return fenced("\n".join(lines)) if lines else None


def _tally(patch: PatchReport) -> str | None:
    fine = [hunk for hunk in patch.hunks if hunk.status.settled]
    failed = [hunk for hunk in patch.hunks if not hunk.status.settled]
    return f"Failed: {_numbers(failed)}. Fine: {_numbers(fine)}." if fine and failed else None


def _numbers(hunks: Sequence[HunkReport]) -> str:
    by_file: dict[str, list[str]] = {}
    for hunk in hunks:
        by_file.setdefault(hunk.file, []).append(str(hunk.number))
    if len(by_file) > MOST_HUNKS or len(hunks) > 4 * MOST_HUNKS:
        return f"{wording.counted(len(hunks), 'hunk')} in {wording.counted(len(by_file), 'file')}"
    return "; ".join(
        f"{code(file)} hunk{'s' * (len(numbers) > 1)} {', '.join(numbers)}" for file, numbers in by_file.items()
    )


def _hunk(hunk: HunkReport, conflict: Conflict, old: str, new: str) -> str:
    commits = [f"- {code(wording.commit(commit))}" for commit in conflict.commits[-MOST_COMMITS:]]
    home = conflict.likely_home
    return paragraphs(
        f"**{code(hunk.file)}, hunk {hunk.number}.** {text(conflict.reason)}",
        f"Our edit of {text(old)}:",
        fenced(conflict.hunk, "diff", 40),
        _upstreams_side(conflict, new),
        f"The code has most likely moved to {code(wording.place(home))}." if home else None,
        "\n".join(["Upstream changed these lines in:", *commits]) if commits else None,
    )


def _upstreams_side(conflict: Conflict, version: str) -> str:
    """Upstream's change as a diff of the same lines, which shows the old code and the new at once."""
    if not conflict.new:
        return f"These lines are gone from {text(version)}."
    at = f", at {code(wording.place(conflict.where))}" if conflict.where else ""
    old, new = (wording.printable(side).splitlines() for side in (conflict.old, conflict.new))
    if old == new:
        return f"These lines are the same in {text(version)}{at}."
    change = list(unified_diff(old, new, n=len(old), lineterm=""))[3:]
    return paragraphs(f"What upstream made of these lines in {text(version)}{at}:", fenced("\n".join(change), "diff"))
