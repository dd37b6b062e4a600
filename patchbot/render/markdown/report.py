"""The sections of a report: what needs a person first, then the drift table, then what is worth a reviewer's look."""

from collections.abc import Sequence

from patchbot.render import wording
from patchbot.render.markdown.conflicts import doubt_text, evidence, unsettled
from patchbot.render.markdown.fitting import Section
from patchbot.render.markdown.text import code, fenced, paragraphs, row, text
from patchbot.render.reasons import reason_text
from patchbot.report import PatchReport, Report, Status, Verification

MOST_NAMES, MOST_DOUBTS = 10, 10
LONGEST_OPEN_TABLE = 25


def attention(
    report: Report, advice: str = "", todo: Sequence[str] = (), blockers: Sequence[str] = ()
) -> list[Section]:
    """`advice` is Markdown on how to settle the pending patches."""
    sections = []
    if risky := wording.applying_anyway(report):
        sections.append(Section(f"> [!CAUTION]\n> {wording.APPLIES_ANYWAY}: {names(risky)}."))
    if report.verification and report.verification.outcome == "regressed":
        sections.append(Section(_regression(report.verification)))
    sections += bullets("The build would not get what was checked", blockers)
    if doubted := [_doubts(patch) for patch in report.patches if patch.doubts]:
        sections.append(Section(f"### Doubts\n\n{wording.DOUBTS}.\n", doubted, weight=4))
    if report.pending:
        items = [unsettled(patch, report) for patch in wording.by_attention(report.pending)]
        sections.append(Section(paragraphs("### Needs a person", advice), items, separator="\n\n", weight=4))
    return sections + bullets("Before merging", todo)


def drift(report: Report) -> list[Section]:
    if not report.patches:
        return []
    header = row(["Patch", "Status", "Offset", "Fuzz"]) + "\n|---|---|--:|--:|"
    rows = [[_drift_row(patch)] for patch in wording.by_attention(report.patches)]
    if len(rows) <= LONGEST_OPEN_TABLE:
        return [Section(paragraphs("### Drift", header), rows)]
    summary = f"<details><summary>{wording.tally(report.patches)}</summary>"
    return [Section(paragraphs("### Drift", summary, header), rows, "</details>")]


def changes(patches: Sequence[PatchReport]) -> list[Section]:
    """Each drop with its evidence, and each merge with what was done."""
    dropped = [_drop(patch) for patch in patches if patch.dropped]
    merged = [
        [f"- {code(patch.patch.name)}: {text(reason_text(patch.reason))}"]
        for patch in patches
        if patch.status is Status.MERGED and not patch.dropped
    ]
    sections = [
        Section("### Dropped", dropped, separator="\n\n", weight=4),
        Section("### Merged: worth a look\n", merged, weight=2),
    ]
    return [section for section in sections if section.items]


def bullets(heading: str, sentences: Sequence[str]) -> list[Section]:
    """Any lines after a sentence's first are a diff."""
    items = [
        [f"- {text(first)}", f"- {text(first)}\n{fenced(diff, 'diff')}"] if diff else [f"- {text(first)}"]
        for first, _, diff in (sentence.partition("\n") for sentence in sentences)
    ]
    return [Section(f"### {heading}\n", items, weight=4)] if items else []


def names(patches: Sequence[PatchReport]) -> str:
    listed = ", ".join(code(patch.patch.name) for patch in patches[:MOST_NAMES])
    return listed + (f" and {len(patches) - MOST_NAMES} more" if len(patches) > MOST_NAMES else "")


def _drift_row(patch: PatchReport) -> str:
    status = f"**{patch.status}**" if patch.pending else patch.status + ", dropped" * patch.dropped_on_request
    offset, fuzz = wording.largest_offset(patch), wording.largest_fuzz(patch)
    # Zeros stay blank, so that the drift stands out. A dash is for a patch of which GNU patch places no hunk.
    figures = ["-", "-"] if offset is None else [f"{offset:+}" if offset else "", str(fuzz or "")]
    return row([code(patch.patch.name), status, *figures])


def _doubts(patch: PatchReport) -> list[str]:
    """In two forms: with the first doubt, and with more."""
    lines = [f"  - {doubt_text(doubt)}" for doubt in patch.doubts]
    heading = f"- {code(patch.patch.name)} ({patch.status})"
    return ["\n".join([heading, *wording.first(lines, limit, "  - and {} more")]) for limit in (1, MOST_DOUBTS)]


def _drop(patch: PatchReport) -> list[str]:
    asked = f"Dropped on request; it was {code(patch.status)}. " if patch.dropped_on_request else ""
    cves = [cve for cve in patch.cves if cve not in patch.patch.name]
    mentions = f" It mentions {text(', '.join(cves))}." if cves else ""
    brief = f"**{code(patch.patch.name)}**: {asked}{text(reason_text(patch.reason))}{mentions}"
    return [brief, paragraphs(brief, evidence(patch, 2)), paragraphs(brief, evidence(patch, 5))]


def _regression(verification: Verification) -> str:
    log = fenced(verification.excerpt, limit=200) if verification.excerpt else None
    return paragraphs("### The build regressed", text(verification.reason), log)
