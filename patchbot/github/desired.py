"""What should exist, as pure functions of what does and of what was measured."""

from typing import Literal

from msgspec.structs import replace

from patchbot.github.marker import Marker
from patchbot.github.proposal import Proposal
from patchbot.github.records import STATUS_CONTEXT, CommitStatus
from patchbot.github.situation import Situation
from patchbot.github.verdicts import PASSING
from patchbot.render.wording import counted, tally
from patchbot.report import Status

LONGEST_STATUS = 140


def reason_to_close(situation: Situation, proposal: Proposal) -> str | None:
    if situation.ours is None:
        return None
    pinned = situation.tracked.series.version
    if proposal.overtaken:
        return f"The base branch has moved to {pinned} by other means."
    if not (proposal.plan.steps or proposal.plan.todo or situation.by_hand):
        return f"Nothing is left to change: the base branch pins {pinned}, the newest release that the settings allow."
    return None


def commit_status(proposal: Proposal) -> CommitStatus:
    report = proposal.report
    if report.pending:
        return CommitStatus("failure", f"{counted(len(report.pending), 'patch')} left for a person")
    if proposal.unrefreshed:
        return CommitStatus("failure", f"Run patchbot refresh for {counted(len(proposal.unrefreshed), 'patch')}")
    if proposal.unmerged:
        return CommitStatus("failure", f"The base branch has {counted(len(proposal.unmerged), 'patch')} to merge here")
    if report.needs_person:
        return CommitStatus("failure", "The verify command regressed")
    return CommitStatus("success", f"Settled: {tally(report.patches)}"[:LONGEST_STATUS])


def merge_setting(situation: Situation) -> Literal["pr", "auto", "push"]:
    return situation.tracked.entry.merge or situation.base.settings.bot.merge


def reason_to_wait(situation: Situation, proposal: Proposal, required_checks: set[str]) -> str | None:
    """Why the series may not land by itself, although its `merge` setting asks for that."""
    report = proposal.report
    if proposal.needs_person:
        return "it needs a person"
    if situation.by_hand:
        return "a person has taken over the branch"
    if any(patch.status is Status.MERGED or patch.dropped_on_request for patch in report.patches):
        return "a patch was merged or dropped on request, which calls for a review"
    if proposal.plan.todo:
        return "there are things to do before merging"
    if report.verification and report.verification.outcome in PASSING:
        return None
    if merge_setting(situation) == "push":
        return None if report.to == report.series.version else "a new version needs a passed `verify`"
    # Our own status says that the patches apply, not that they build.
    return None if required_checks - {STATUS_CONTEXT} else "it needs a passed `verify` or required checks"


def new_marker(situation: Situation, proposal: Proposal) -> Marker:
    report, choices = proposal.report, situation.choices
    return replace(
        situation.ours.marker if situation.ours else Marker(report.series.name, "", "", situation.base.folder),
        pinned=report.series.version,
        version=report.to,
        base=situation.base.branch,
        refreshes=proposal.refreshes,
        drops=tuple(sorted(choices.drops)),
        heard=choices.heard,
        verdict=proposal.verdict,
        withdrawn=False,
    )
