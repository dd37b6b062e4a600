"""An unsettled patch, with all that a person needs to settle it."""

from difflib import unified_diff
from itertools import takewhile

from patchbot.render import wording
from patchbot.render.markdown.text import code, fenced, folded, paragraphs, text
from patchbot.render.reasons import reason_text
from patchbot.render.suggestions import news
from patchbot.report import Conflict, Doubt, HunkReport, PatchReport, Report, Status

MOST_HUNKS, MOST_COMMITS, SUGGESTION_LINES = 6, 5, 50


def unsettled(patch: PatchReport, report: Report) -> list[str]:
    """In three forms: the reason alone, with the first failed hunk, and with the other hunks too."""
    brief = f"**{code(patch.patch.name)}** ({patch.status}): {text(reason_text(patch.reason))}"
    failed = [(hunk, hunk.conflict) for hunk in patch.hunks if hunk.conflict]
    hunks = [_hunk(hunk, conflict, patch, report) for hunk, conflict in failed[:MOST_HUNKS]]

    def showing(count: int, lines: int) -> str:
        shown = hunks[:count]
        summary = wording.counted(len(failed), "failed hunk") + f", {len(shown)} shown" * (len(shown) < len(failed))
        return paragraphs(
            brief,
            _suggestion(patch, SUGGESTION_LINES * count),
            evidence(patch, lines) if _mostly_upstream(patch) else None,
            folded(summary, paragraphs(_tally(patch), *shown)) if shown else None,
        )

    return [brief, showing(1, 3), showing(MOST_HUNKS, 8)]


def evidence(patch: PatchReport, limit: int) -> str | None:
    if not patch.evidence or not (lines := wording.evidence_lines(patch.evidence, limit)):
        return None
    counts = {
        "added lines found upstream": len(patch.evidence.found),
        "not found": len(patch.evidence.missing),
        "similar ones": len(patch.evidence.alike),
        "removed lines still there": len(patch.evidence.surviving),
    }
    facts = ["upstream has its commit"] * bool(patch.evidence.commit)
    facts += [f"{what}: {count}" for what, count in counts.items() if count]
    return folded(f"Evidence ({'; '.join(facts)})", fenced("\n".join(lines)))


def doubt_text(doubt: Doubt) -> str:
    line = f": {code(doubt.text)}" if doubt.text.strip() else "."
    return f"{text(reason_text(doubt.reason))} See {code(wording.place(doubt.place))}{line}"


def _mostly_upstream(patch: PatchReport) -> bool:
    """A few of a large patch's lines turn up anywhere by chance, and would only distract."""
    found = patch.evidence
    return patch.status is Status.SUPERSEDED or bool(found and (found.commit or len(found.found) >= len(found.missing)))


def _suggestion(patch: PatchReport, limit: int) -> str | None:
    if not patch.suggestion:
        return None
    diffs, scope = news(patch, patch.suggestion)
    about = f"**Suggestion.** {text(reason_text(patch.suggestion.how))} {text(scope)}"
    doubts = "\n".join(f"- **Doubt.** {doubt_text(doubt)}" for doubt in patch.suggestion.doubts)
    return paragraphs(about.rstrip(), doubts, fenced(b"".join(map(bytes, diffs)), "diff", limit) if diffs else None)


def _tally(patch: PatchReport) -> str | None:
    """Every reason, since only the first hunks are shown."""
    failures = wording.failures(patch)
    lines = [f"- {text(reason)} {code(wording.hunk_numbers(hunks))}" for reason, hunks in failures.items()]
    fine = sum(hunk.status.settled for hunk in patch.hunks)
    return paragraphs(
        "\n".join(wording.first(lines, 2 * MOST_HUNKS, "- and {} more")) if len(patch.hunks) - fine > 1 else None,
        f"{wording.counted(fine, 'other hunk')} {'is' if fine == 1 else 'are'} fine." if fine else None,
    )


def _hunk(hunk: HunkReport, conflict: Conflict, patch: PatchReport, report: Report) -> str:
    old = patch.patch.base.version if patch.patch.base else report.series.version
    commits = [code(wording.commit(commit)) for commit in conflict.commits[-MOST_COMMITS:]]
    home, origin = conflict.likely_home, _unsettled_origin(conflict, patch, report)
    return paragraphs(
        f"**{code(hunk.file)}, hunk {hunk.number}.** {text(reason_text(conflict.reason))} Our edit of {text(old)}:",
        fenced(conflict.hunk, "diff", 40),
        _upstreams_side(conflict, report.to),
        f"Some of the lost lines are those of {code(origin)}, which is unsettled too." if origin else None,
        f"The code has most likely moved to {code(wording.place(home))}." if home else None,
        f"Changed upstream by {', '.join(commits)}." if commits and conflict.old != conflict.new else None,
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
    return paragraphs(f"What became of these lines in {text(version)}{at}:", fenced("\n".join(change), "diff"))


def _unsettled_origin(conflict: Conflict, patch: PatchReport, report: Report) -> str | None:
    """The earlier patch whose absence, rather than upstream, took lines away from under this hunk."""
    lost = {
        b"+" + line for line in set(conflict.old.splitlines()) - set(conflict.new.splitlines()) if len(line.split()) > 1
    }
    earlier = takewhile(lambda other: other is not patch, report.pending)
    return next((other.patch.name for other in earlier if lost & set(other.patch.content.splitlines())), None)
