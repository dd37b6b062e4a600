"""The commands to run next."""

from collections.abc import Iterable

from patchbot.render.wording import command
from patchbot.report import PatchReport, Report, Status

FEW_SUGGESTIONS = 8

Advice = tuple[str, str]
"""A purpose, and the command that serves it."""


def after_check(report: Report) -> list[Advice]:
    changes = any(patch.refreshed is not None or patch.dropped for patch in report.patches)
    if changes or report.to != report.series.version:
        return [("Next", command("refresh", report.series.name, "--to", report.to)), *accepting(report)]
    return after_refresh(report)


def has_many_suggestions(patches: Iterable[PatchReport]) -> bool:
    """Too many to give each its own command."""
    return sum(bool(patch.pending and patch.suggestion) for patch in patches) > FEW_SUGGESTIONS


def accepting(report: Report) -> list[Advice]:
    refresh = ("refresh", report.series.name, "--to", report.to)
    if has_many_suggestions(report.patches):
        return [("To take a suggestion", command(*refresh, "--accept", "PATCH"))]
    groups = ((*patch.suggestion.needs, patch.patch.name) for patch in report.pending if patch.suggestion)
    options = ((word for name in names for word in ("--accept", name)) for names in groups)
    return [("To take a suggestion", command(*refresh, *words)) for words in options]


def after_refresh(report: Report) -> list[Advice]:
    name = report.series.name
    refresh = ("refresh", name, "--to", report.to)
    superseded = [patch for patch in report.pending if patch.status is Status.SUPERSEDED]
    advice = accepting(report)
    if any(not patch.cves for patch in superseded):
        advice.append(("To drop what is superseded", command(*refresh, "--drop-superseded")))
    advice += [
        (
            f"Once you are sure that upstream fixed {', '.join(patch.cves)}",
            command(*refresh, "--drop", patch.patch.name),
        )
        for patch in superseded
        if patch.cves
    ]
    if any(patch.status in (Status.CONFLICT, Status.BLOCKED) for patch in report.pending):
        advice.append(("To settle the conflicts", command("resolve", name)))
    if any(patch.status is Status.BROKEN for patch in report.pending):
        advice.append(("Once the broken patches are repaired or removed", command(*refresh)))
    return advice
