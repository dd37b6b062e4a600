"""The title and the body of a series' pull request."""

import shlex

from patchbot.github.choices import FRESH_START, box, patch_key
from patchbot.github.marker import Marker
from patchbot.github.proposal import Proposal
from patchbot.github.situation import Situation
from patchbot.render import wording
from patchbot.render.markdown import report as sections
from patchbot.render.markdown.fitting import LIMIT, Section, fit
from patchbot.render.markdown.text import code, fenced, inert, paragraphs, text
from patchbot.report import PatchReport, Report, Status

LONGEST_TITLE = 200
NOT_READY = "[Not ready] "
"""Leads the title of a pull request that should be a draft and is none."""


def title(report: Report) -> str:
    name, version = report.series.name, report.to
    plain = f"Update {name} to {version}" if version != report.series.version else f"Refresh the patches of {name}"
    return inert(wording.one_line(plain))[:LONGEST_TITLE]


def body(situation: Situation, proposal: Proposal, branch: str, merging: str | None, marker: Marker) -> str:
    """`merging` is a sentence on whether it lands by itself."""
    report = proposal.report
    parts = [
        Section(_headline(proposal)),
        *_stepped_back(situation, proposal),
        *sections.attention(report, _how_to_settle(situation, branch), proposal.plan.todo),
        *sections.drift(report),
        *sections.changes(proposal.changes),
        *sections.bullets("Notes", [*filter(None, [_verification(situation, report), merging]), *report.notes]),
        *_boxes(situation, report),
    ]
    return paragraphs(fit(parts, LIMIT - len(str(marker))), str(marker))


def merging(setting: str, reason_to_wait: str | None) -> str | None:
    if setting == "push":
        return f"Not pushed directly: {reason_to_wait or 'the push was refused or reverted, or this was already open'}."
    if setting == "auto":
        return f"No auto-merge: {reason_to_wait}." if reason_to_wait else "This qualifies for auto-merge."
    return None


def _headline(proposal: Proposal) -> str:
    report = proposal.report
    series = report.series
    count = len({result.patch.name for result in (*report.pending, *proposal.unrefreshed, *proposal.unmerged)})
    if report.to == series.version:
        what = f"Refreshes the patches of **{text(series.name)}** against {text(report.to)}"
    else:
        what = f"Carries **{text(series.name)}** from {text(series.version)} to **{text(report.to)}**"
    if count:
        verdict = f"**Not ready to merge: {wording.counted(count, 'patch')} need{'s' * (count == 1)} a person.**"
    else:
        verdict = "**Not ready to merge: the build regressed.**" if report.needs_person else "Every patch is settled."
    return f"{what}. {verdict}\n\n{wording.tally(report.patches)}."


def _stepped_back(situation: Situation, proposal: Proposal) -> list[Section]:
    if not situation.by_hand:
        return []
    lines = ["[!NOTE]", "A person has pushed here, so patchbot leaves the branch alone and reports on it as it stands."]
    if proposal.newest not in (proposal.report.to, proposal.report.series.version):
        lines.append(f"The newest release is {text(proposal.newest)}; a fresh start moves to it.")
    if proposal.unmerged:
        changed = sections.names(proposal.unmerged)
        lines.append(
            f"**Merge {code(situation.base.branch)} into this branch**: it has since gained or changed {changed} "
            f"(on {text(proposal.report.to)}: {wording.tally(proposal.unmerged)})."
        )
    if proposal.unrefreshed:
        refresh = wording.command("refresh", situation.tracked.name, "--to", proposal.report.to)
        lines.append(
            f"**Run {code(refresh)} here**, or the build goes wrong on {sections.names(proposal.unrefreshed)}."
        )
    return [Section("\n".join(f"> {line}" for line in lines))]


def _how_to_settle(situation: Situation, branch: str) -> str:
    commands = [
        f"git fetch origin && git switch {shlex.quote(branch)}",
        *([f"cd {shlex.quote(situation.base.folder)}"] if situation.base.folder else []),
        wording.command("resolve", situation.tracked.name),
        "# Edit the files that it names, and repeat this until none is left:",
        wording.command("resolve", "--continue"),
        "git add --all && git commit && git push",
    ]
    ticking = "" if situation.by_hand else " To drop one instead, tick its box at the end."
    return paragraphs(
        f"These patches are as they were. Settle them with the commands below, or with quilt or an editor, "
        f"and push: patchbot checks the result and marks this ready.{ticking}",
        fenced("\n".join(commands), "sh"),
    )


def _verification(situation: Situation, report: Report) -> str | None:
    if not situation.tracked.entry.verify or report.needs_person:
        return None
    if report.verification is None:
        return "`verify` has not run on this content."
    return f"`verify`: {report.verification.outcome}. {report.verification.reason}"


def _boxes(situation: Situation, report: Report) -> list[Section]:
    kept = " The commits that are here now are kept on another branch." if situation.by_hand else ""
    fresh_start = box(FRESH_START, f"**Fresh start**: rebuild this branch on its base.{kept}")
    heading = "### Ask patchbot\n\nTick a box, and the next run acts on it.\n"
    if situation.by_hand:
        return [Section(heading, closing=fresh_start)]
    likely, others = [], []
    for patch in sorted(sections.by_attention(report.patches), key=_likelier_drops_first):
        advice = _advice(patch)
        item = [box(patch_key(patch.patch.name), f"Drop {code(patch.patch.name)}{advice}", patch.dropped_on_request)]
        if patch.pending or patch.dropped_on_request:
            likely.append(item)
        elif not patch.dropped:
            others.append(item)
    more = [Section("<details><summary>Drop a settled patch</summary>\n", others, "</details>")] if others else []
    return [Section(f"{heading}\n{fresh_start}", likely), *more]


def _likelier_drops_first(patch: PatchReport) -> tuple[bool, bool]:
    return not patch.dropped_on_request, patch.status is not Status.SUPERSEDED


def _advice(patch: PatchReport) -> str:
    if patch.status is not Status.SUPERSEDED:
        return ""
    return " (advised, but it names a CVE: read the evidence)" if patch.cves else " (advised)"
