"""The result of checking anyone's pull request, as a forge shows it."""

from collections.abc import Iterator, Sequence

from patchbot.bot.carrying import faults, unrefreshed
from patchbot.forges.protocol import Annotation, CheckResult
from patchbot.rebase import Outcome
from patchbot.render import wording
from patchbot.render.markdown import report as sections
from patchbot.render.markdown.fitting import OMISSION, Section, fit
from patchbot.render.markdown.text import code, text
from patchbot.render.reasons import reason_text
from patchbot.report import Failure, HunkReport, PatchReport, Status

MOST_SERIES, MOST_ANNOTATIONS = 20, 500


def conclude(results: Sequence[Outcome | Failure], folder: str) -> CheckResult:
    """A failure with exit status 0 is a series that may not be checked."""
    reports = [result.report for result in results if isinstance(result, Outcome)]
    failures = [result for result in results if isinstance(result, Failure)]
    patches = [patch for report in reports for patch in report.patches]
    refused = {patch.patch.path for report in reports for patch in report.refused}
    shown = sorted(results, key=_fails, reverse=True)[:MOST_SERIES]
    omitted = [Section(OMISSION.format(len(results) - len(shown)))] * (len(results) > len(shown))
    unchecked = [f"{len(failures)} not checked"] if failures else []
    annotations = [
        note
        for patch in wording.by_attention(patches)
        for note in _annotations(patch, folder, patch.patch.path in refused)
    ]
    return CheckResult(
        "failure" if _fails(shown[0]) else "neutral" if failures else "success",
        ", ".join([wording.tally(patches), *unchecked] if reports else unchecked),
        fit([*(section for result in shown for section in _sections(result)), *omitted]),
        tuple(annotations[:MOST_ANNOTATIONS]),
    )


def _fails(result: Outcome | Failure) -> bool:
    if isinstance(result, Failure):
        return bool(result.exit_status)
    return bool(result.report.pending or unrefreshed(result.report) or faults(result))


def _sections(result: Outcome | Failure) -> list[Section]:
    if isinstance(result, Failure):
        return [Section(f"## {text(result.name)}", [[text(result.message)]], separator="\n\n")]
    report = result.report
    refresh = code(wording.command("refresh", report.series.name, "--to", report.to))
    stale = [
        f"`{patch.patch.name}` applies only with {patch.status}, which the build refuses."
        if patch in report.refused
        else f"`{patch.patch.name}` is {patch.status}: {reason_text(patch.reason)}"
        for patch in unrefreshed(report)
    ]
    drifted = bool(faults(result)) or any(patch.refreshed or patch.dropped for patch in report.patches)
    advice = f"\n\nTo refresh it, run {refresh} or comment `/patchbot fix`." * drifted
    return [
        Section(f"## {text(report.series.name)} at {text(report.to)}{advice}"),
        *sections.attention(report, todo=stale, blockers=faults(result)),
        *sections.drift(report),
        *sections.bullets("Notes", report.notes),
    ]


def _annotations(patch: PatchReport, folder: str, refused: bool) -> Iterator[Annotation]:
    def note(line: int | None, status: Status, message: str) -> Annotation:
        path, words = wording.printable(folder + patch.patch.path), wording.one_line(message)[:1000]
        if status in (Status.OFFSET, Status.FUZZ) and not refused:
            return Annotation(path, line or 1, "notice" if status is Status.OFFSET else "warning", status, words)
        return Annotation(path, line or 1, "failure", status, words)

    drifting = [hunk for hunk in patch.hunks if hunk.status is not Status.CLEAN]
    if drifting and patch.status in (Status.OFFSET, Status.FUZZ, Status.MERGED, Status.CONFLICT):
        yield from (note(hunk.patch_line, hunk.status, _drift(hunk, patch)) for hunk in drifting)
    elif patch.status is not Status.CLEAN:
        yield note(None, patch.status, reason_text(patch.reason))


def _drift(hunk: HunkReport, patch: PatchReport) -> str:
    which = f"Hunk {hunk.number} of {hunk.file}"
    if hunk.status in (Status.OFFSET, Status.FUZZ) and hunk.line is not None:
        return f"{which} applies at line {hunk.line}, with offset {hunk.offset or 0:+} and fuzz {hunk.fuzz}."
    return f"{which}: {reason_text(hunk.conflict.reason) if hunk.conflict else reason_text(patch.reason)}"
