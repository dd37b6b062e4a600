"""The messages of a plan's commits."""

import re
from collections.abc import Sequence

from patchbot import lazy
from patchbot.render.markdown.text import BREAK
from patchbot.render.reasons import reason_text
from patchbot.render.wording import counted, evidence_lines, one_line, tally
from patchbot.report import PatchReport, Report

MOST_NAMES = 3
CI_DIRECTIVE = lazy.regex(
    r"\[[^\]\n]{0,20}(?:\bskip|skip\b|\bno[ _-]ci\b)[^\]\n]{0,20}\]|\bskip-checks\s*:|\bNO_CI\b",
    re.IGNORECASE,
)
"""Such as `[skip ci]`, `[actions skip]`, `skip-checks: true` and `***NO_CI***`."""
SCOPE = lazy.regex(r"(\S+: |\[\S+\] )(\w)")


def starts_ci(message: str) -> str:
    """Breaks each directive that would keep CI from running, such as one in a quoted subject of upstream's."""
    return CI_DIRECTIVE.sub(lambda match: re.sub("(?i)s(?=kip)|n(?=o.ci)", rf"\g<0>{BREAK}", match[0]), message)


def subject(reports: Sequence[Report]) -> str:
    """Of a commit or a pull request, by the custom of the first series that moves."""
    moving = [report for report in reports if report.to != report.series.version]
    if not moving:
        return _scoped(reports, "Refresh the patches", "of")
    first = moving[0]
    alike = [report for report in moving if report.to == first.to]
    values = {"name": _names(alike), "old": first.series.version, "new": first.to}
    others = "".join(f", {report.series.name} to {report.to}" for report in moving if report.to != first.to)
    return re.sub(r"\{(name|old|new)\}", lambda match: values[match[1]], first.series.subject) + others


def refresh_message(report: Report, refreshed: Sequence[PatchReport]) -> str:
    return _message(
        subject([report]),
        [f"Against {one_line(report.to)}: {tally(report.patches)}."],
        _listed("Refreshed:", refreshed),
        _listed("Left for a person:", report.pending),
    )


def drop_message(report: Report, dropped: Sequence[PatchReport]) -> str:
    return _message(
        _scoped([report], f"Drop {counted(len(dropped), 'patch')}", "from"),
        *([_entry(patch), *(f"  {line}" for line in _grounds(patch))] for patch in dropped),
    )


def merge_message(report: Report, merged: Sequence[PatchReport]) -> str:
    return _message(
        _scoped([report], f"Merge {counted(len(merged), 'patch')}", "of") + f" with {report.to}",
        _listed("GNU patch would fail or go wrong on these:", merged),
    )


def accept_message(report: Report, accepted: Sequence[PatchReport]) -> str:
    return _message(
        _scoped([report], f"Accept {counted(len(accepted), 'suggestion')}", "for"),
        [
            f"- {one_line(one.patch.name)}: {one_line(reason_text(one.suggestion.how))}"
            for one in accepted
            if one.suggestion
        ],
    )


def _scoped(reports: Sequence[Report], deed: str, preposition: str) -> str:
    """`Drop 1 patch from zlib`; or `package/zlib: drop 1 patch`, where the custom starts with the package."""
    if not (custom := SCOPE.match(reports[0].series.subject)):
        return f"{deed} {preposition} {_names(reports)}"
    return custom[1].replace("{name}", _names(reports)) + (deed.lower() if custom[2].islower() else deed)


def _names(reports: Sequence[Report]) -> str:
    *names, last = [report.series.name for report in reports]
    if len(names) >= MOST_NAMES:
        return f"{names[0]} and {len(names)} more"
    return f"{', '.join(names)} and {last}" if names else last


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


def _message(first_line: str, *paragraphs: list[str]) -> str:
    return "\n\n".join([one_line(first_line), *("\n".join(lines) for lines in paragraphs if lines)]) + "\n"
