"""The messages of a plan's commits."""

from collections.abc import Sequence

from patchbot.render.reasons import reason_text
from patchbot.render.wording import counted, evidence_lines, one_line, tally
from patchbot.report import PatchReport, Report


def refresh_message(report: Report, refreshed: Sequence[PatchReport]) -> str:
    moves = report.to != report.series.version
    subject = f"Update {report.series.name} to {report.to}" if moves else f"Refresh the patches of {report.series.name}"
    return _message(
        subject,
        [f"Against {one_line(report.to)}: {tally(report.patches)}."],
        _listed("Refreshed:", refreshed),
        _listed("Left for a person:", report.pending),
    )


def drop_message(report: Report, dropped: Sequence[PatchReport]) -> str:
    return _message(
        f"Drop {counted(len(dropped), 'patch')} from {report.series.name}",
        *([_entry(patch), *(f"  {line}" for line in _grounds(patch))] for patch in dropped),
    )


def merge_message(report: Report, merged: Sequence[PatchReport]) -> str:
    return _message(
        f"Merge {counted(len(merged), 'patch')} of {report.series.name} with {report.to}",
        _listed("GNU patch would fail or go wrong on these:", merged),
    )


def _grounds(patch: PatchReport) -> list[str]:
    return [
        *(["dropped on request"] if patch.dropped_on_request else []),
        *([f"names {', '.join(patch.cves)}"] if patch.cves else []),
        *evidence_lines(patch.evidence),
    ]


def _listed(heading: str, patches: Sequence[PatchReport]) -> list[str]:
    return [heading, *map(_entry, patches)] if patches else []


def _entry(patch: PatchReport) -> str:
    return f"- {one_line(patch.patch.name)} ({patch.status}): {one_line(reason_text(patch.reason))}"


def _message(subject: str, *paragraphs: list[str]) -> str:
    return "\n\n".join([one_line(subject), *("\n".join(lines) for lines in paragraphs if lines)]) + "\n"
