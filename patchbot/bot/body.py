"""The title and the body of a pull request."""

import shlex

from patchbot.bot.choices import FRESH_START, box, patch_key, suggestion_key
from patchbot.bot.marker import Marker
from patchbot.bot.observe import Situation
from patchbot.bot.update import SeriesUpdate, Update
from patchbot.project.tracking import Tracked
from patchbot.render import commits, wording
from patchbot.render.markdown import report as sections
from patchbot.render.markdown.fitting import LIMIT, Section, fit
from patchbot.render.markdown.text import code, fenced, inert, paragraphs, text
from patchbot.report import PatchReport, Report, Status

LONGEST_TITLE = 200
MOST_SERIES = 20
RESERVE = 500
"""In bytes, for what `starts_ci` adds."""


def title(update: Update) -> str:
    subject = commits.subject([one.report for one in update.series])
    return commits.starts_ci(inert(wording.one_line(subject)))[:LONGEST_TITLE]


def body(
    situation: Situation,
    update: Update,
    marker: Marker,
    branch: str,
    waiting: str | None = None,
    fork: str | None = None,
) -> str:
    """`waiting` says why it does not land by itself, and `fork` is the address of the fork that holds the branch."""
    several = len(update.series) > 1
    parts = [Section(_headline(update)), *_stepped_back(situation, update)]
    parts += sections.bullets("The build would not get what was checked", update.blockers)
    parts += sections.bullets("Before merging", update.plan.todo)
    notes = list(filter(None, [waiting or _landing(marker)]))
    pairs = sorted(zip(situation.group, update.series, strict=True), key=lambda pair: not pair[1].needs_person)
    for tracked, one in pairs[:MOST_SERIES]:
        report = one.report
        own_notes = [*filter(None, [_verification(tracked, report)]), *report.notes]
        parts += [
            *[Section(f"## {text(tracked.name)}")] * several,
            *sections.attention(report, _how_to_settle(situation, report, branch, fork)),
            *sections.drift(report),
            *sections.changes(one.changes),
            *sections.bullets("Notes", own_notes if several else [*notes, *own_notes]),
        ]
    more = [f"{tracked.name}: {wording.tally(one.report.patches)}." for tracked, one in pairs[MOST_SERIES:]]
    parts += sections.bullets("All together", [*notes, *more] if several else [])
    parts += _boxes(situation, update)
    # A squash merge may copy the body into the commit message.
    return paragraphs(commits.starts_ci(fit(parts, LIMIT - RESERVE - len(str(marker)))), str(marker))


def _landing(marker: Marker) -> str | None:
    if marker.auto_merge:
        return "patchbot turned on auto-merge."
    return f"Not merged yet, and each run tries again: {marker.refusal}" if marker.refusal else None


def _headline(update: Update) -> str:
    count = len({(one.report.series.name, patch.patch.name) for one in update.series for patch in one.left})
    if count:
        verdict = f"**Not ready to merge: {wording.counted(count, 'patch')} need{'s' * (count == 1)} a person.**"
    elif update.blockers:
        verdict = "**Not ready to merge: the build would not get what was checked.**"
    else:
        verdict = "**Not ready to merge: the build regressed.**" if update.needs_person else "Every patch is settled."
    what = " ".join(_what(one.report) for one in update.series[:MOST_SERIES])
    return f"{what} {verdict}\n\n{wording.tally(update.patches)}."


def _what(report: Report) -> str:
    series = report.series
    if report.to == series.version:
        return f"Refreshes the patches of **{text(series.name)}** against {text(report.to)}."
    return f"Carries **{text(series.name)}** from {text(series.version)} to **{text(report.to)}**."


def _stepped_back(situation: Situation, update: Update) -> list[Section]:
    if not situation.by_hand:
        return []
    lines = ["[!NOTE]", "A person has pushed here, so patchbot leaves the branch alone and reports on it as it stands."]
    lines += dict.fromkeys(line for one in update.series[:MOST_SERIES] for line in _advice_by_hand(situation, one))
    return [Section("\n".join(f"> {line}" for line in lines))]


def _advice_by_hand(situation: Situation, one: SeriesUpdate) -> list[str]:
    report, lines = one.report, []
    if one.newest not in (report.to, report.series.version):
        lines.append(f"The newest release is {text(one.newest)}; a fresh start moves to it.")
    if one.unmerged:
        lines.append(
            f"**Merge {code(situation.base.name)} into this branch**: it has since gained or changed "
            f"{sections.names(one.unmerged)} (on {text(report.to)}: {wording.tally(one.unmerged)})."
        )
    if one.unrefreshed:
        refresh = wording.command("refresh", report.series.name, "--to", report.to)
        lines.append(f"**Run {code(refresh)} here**, or the build goes wrong on {sections.names(one.unrefreshed)}.")
    return lines


def _how_to_settle(situation: Situation, report: Report, branch: str, fork: str | None) -> str:
    name, remote = shlex.quote(branch), shlex.quote(fork or "")
    commands = [
        f"git fetch {remote} {name}:{name} && git switch {name}" if fork else f"git fetch origin && git switch {name}",
        *([f"cd {shlex.quote(situation.base.folder)}"] if situation.base.folder else []),
        wording.command("resolve", report.series.name),
        "# Edit the files that it names, and repeat this until none is left:",
        wording.command("resolve", "--continue"),
        "git add --all && git commit && git push" + (f" {remote} {name}" if fork else ""),
    ]
    ticking = "" if situation.by_hand else " To drop one instead, tick its box at the end."
    if any(patch.suggestion for patch in report.pending):
        accept = wording.command("refresh", report.series.name, "--to", report.to, "--accept", "NAME")
        how = f"run {code(accept)}" if situation.by_hand else "tick its box there"
        ticking += f" To accept a suggestion, {how}."
    return paragraphs(
        f"These patches are as they were. Settle them with the commands below, or with quilt or an editor, "
        f"and push: patchbot checks the result and marks this ready.{ticking}",
        fenced("\n".join(commands), "sh"),
    )


def _verification(tracked: Tracked, report: Report) -> str | None:
    if not tracked.entry.verify or report.needs_person:
        return None
    if report.verification is None:
        return "`verify` has not run on this content."
    return f"`verify`: {report.verification.outcome}. {report.verification.reason}"


def _boxes(situation: Situation, update: Update) -> list[Section]:
    kept = " The commits that are here now are kept on another branch." if situation.by_hand else ""
    fresh_start = box(FRESH_START, f"**Fresh start**: rebuild this branch on its base.{kept}")
    heading = "### Ask patchbot\n\nTick a box, and the next run acts on it.\n"
    if situation.by_hand:
        return [Section(heading, closing=fresh_start)]
    patches = {patch_key(patch.patch): patch for patch in wording.by_attention(update.patches)}
    likely, others = [], []
    for key, patch in sorted(patches.items(), key=lambda item: _likelier_drops_first(item[1])):
        name = code(patch.patch.name)
        if patch.suggestion and not patch.dropped:
            needs = ", ".join(map(code, patch.suggestion.needs))
            label = f"Accept the suggestion for {name}" + f" (with that for {needs})" * bool(needs)
            likely.append([box(suggestion_key(patch.patch, patch.suggestion.content), label, not patch.pending)])
        item = [box(key, f"Drop {name}{_advice(patch)}", patch.dropped_on_request)]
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
