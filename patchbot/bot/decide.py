"""What should happen, as a pure function of what exists and of what was measured."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from patchbot.bot.choices import is_suggestion_for, suggestion_key
from patchbot.bot.job import Action
from patchbot.bot.marker import Marker
from patchbot.bot.observe import BranchState, OwnPull, Situation
from patchbot.bot.update import Update
from patchbot.bot.verdicts import PASSING
from patchbot.forges.protocol import CHECK_NAME, STATUS_NAME, CommitStatus, Pull
from patchbot.render.markdown.text import code, text
from patchbot.render.wording import counted, tally
from patchbot.report import PatchReport, Status

LONGEST_STATUS = 140
STEPPED_BACK = (
    "This branch now has commits that are not mine, so I will not push to it again. I still check it on every run "
    "and keep the description and the status current. To hand it back, tick **Fresh start**."
)


class Leave(Struct, frozen=True):
    """Write nothing."""

    why: Action
    pull: Pull | None = None


class Close(Struct, frozen=True):
    ours: OwnPull
    reason: str


class Push(Struct, frozen=True):
    """Straight to the base branch."""


class Landing(Struct, frozen=True):
    merge: bool = False
    auto_merge: bool = False
    """With `merge`, only should that be refused."""
    note: str | None = None
    """Why it is not to land by itself, although the settings ask for that."""

    @property
    def wanted(self) -> bool:
        return self.merge or self.auto_merge


class Publish(Struct, frozen=True, kw_only=True):
    """What the branch and the pull request are to be."""

    branch: str
    tip: str | None
    """Where the branch is now."""
    rebuild: bool
    draft: bool
    marker: Marker
    status: CommitStatus | None
    landing: Landing
    comments: tuple[tuple[str, str], ...] = ()
    """Each with its topic, on which patchbot speaks only once."""
    labels: tuple[str, ...] = ()
    reviewers: tuple[str, ...] = ()


Decision = Leave | Close | Push | Publish


def decide(situation: Situation, update: Update, state: BranchState | None, room: bool) -> Decision:
    """`state` is there wherever `may_go` says so. `room` is whether `max_open` allows another pull request."""
    ours = situation.ours
    if ours and (reason := _reason_to_close(situation, update)):
        # One that we have closed before was reopened by a person.
        return Leave(Action.TAKEN, ours.pull) if ours.marker.withdrawn else Close(ours, reason)
    if not (ours or update.plan.steps or update.waits):
        return Leave(Action.STUCK if update.needs_person or update.plan.todo else Action.NOTHING)
    if state is None:
        return Leave(Action.CAPPED)
    if ours is None:
        if state.occupant:
            return Leave(Action.TAKEN, state.occupant)
        if refusal := next((one.pull for one in state.closed if _refuses(one, update)), None):
            return Leave(Action.REFUSED, refusal)
        if _would_push(situation, update) and state.may_push and not state.from_fork:
            return Push()
        if not room:
            return Leave(Action.CAPPED)
    return _publish(situation, update, state)


def may_go(situation: Situation, update: Update, room: bool) -> bool:
    """Whether the decision depends on the state of the branch, which costs requests to look at."""
    if situation.ours:
        return _reason_to_close(situation, update) is None
    return bool(update.plan.steps) and (room or _would_push(situation, update))


def new_marker(situation: Situation, update: Update) -> Marker:
    first, *others = update.series
    return replace(
        situation.ours.marker if situation.ours else Marker(situation.name, "", "", situation.base.folder),
        pinned=update.pinned,
        version=update.version,
        base=situation.base.name,
        refreshes=update.refreshes,
        recipe=situation.group[0].recipe.path,
        date=update.date if situation.base.commit else None,
        drops=tuple(sorted(situation.choices.drops)),
        accepts=tuple(sorted(situation.choices.accepts if situation.by_hand else update.accepted)),
        heard=situation.choices.heard,
        verdict=first.verdict,
        other_verdicts={one.report.series.name: one.verdict for one in others if one.verdict},
        withdrawn=False,
    )


def _reason_to_close(situation: Situation, update: Update) -> str | None:
    if update.overtaken and (situation.by_hand or not update.plan.steps):
        return f"The base branch has moved to {update.pinned} by other means."
    if update.plan.steps or situation.by_hand:
        return None
    if left := (*update.blockers, *update.plan.todo):
        return f"patchbot has nothing left to commit. {' '.join(left)}"
    if other_bot := next((tracked.series.bumped_by for tracked in situation.group if tracked.series.bumped_by), None):
        return f"Updates are left to {other_bot}."
    return (
        f"Nothing is left to change: the base branch pins {update.pinned}, the newest release that the settings allow."
    )


def _refuses(closed: OwnPull, update: Update) -> bool:
    if closed.marker.version != update.version:
        return False
    if closed.pull.state == "merged":
        return update.moves or closed.marker.refreshes == update.refreshes  # It was reverted.
    # A refusal of the bump says nothing of a repair after someone else has made it.
    return not closed.marker.withdrawn and (update.moves or closed.marker.pinned == update.pinned)


def _publish(situation: Situation, update: Update, state: BranchState) -> Publish:
    ours, settings, choices = situation.ours, situation.base.settings.bot, situation.choices
    rebuild = not situation.by_hand and (choices.fresh_start or not state.current or _behind(situation, state))
    marker = new_marker(situation, update)
    labelled = {*marker.labels, *(ours.pull.labels if ours else ())}
    asked = {*marker.reviewers, *((*ours.pull.reviewers, ours.pull.author) if ours else ())}
    comments = [("stepped-back", STEPPED_BACK)] * situation.by_hand
    comments += [(f"unknown-{choices.heard}", " ".join(choices.replies))] * bool(choices.replies)
    comments += [] if situation.by_hand else _unmet_acceptances(situation, update)
    has_rights = not state.from_fork
    return Publish(
        branch=state.branch,
        tip=state.head.commit if state.head else None,
        rebuild=rebuild,
        draft=update.needs_person,
        marker=marker,
        status=_commit_status(update) if has_rights else None,
        landing=_landing(situation, update, replace(state, checks={}) if rebuild else state, rebuild),
        comments=tuple(comments),
        labels=tuple(label for label in settings.labels if label not in labelled and has_rights),
        reviewers=tuple(name for name in settings.reviewers if name not in asked and has_rights),
    )


def _unmet_acceptances(situation: Situation, update: Update) -> list[tuple[str, str]]:
    def why(patch: PatchReport, key: str) -> str:
        name, now = code(patch.patch.name), patch.suggestion
        if now and key == suggestion_key(patch.patch, now.content):
            return f"The suggestion for {name} builds on that for {', '.join(map(code, now.needs))}. Accept them all."
        return f"The suggestion that was accepted for {name} is not the one for {text(update.version)}. Look again."

    return [
        (f"unmet-{key}", why(patch, key))
        for key in sorted(situation.choices.accepts - update.accepted)
        for patch in update.patches
        if patch.pending and is_suggestion_for(key, patch.patch)
    ]


def _behind(situation: Situation, state: BranchState) -> bool:
    """The branch follows every move of its base only where the rules ask for that."""
    head, ours = state.head, situation.ours
    if head is None or head.base == situation.base.commit:
        return False
    return state.rules.up_to_date or state.behind or bool(ours and ours.marker.behind)


def _commit_status(update: Update) -> CommitStatus:
    unrefreshed = [patch for one in update.series for patch in one.unrefreshed]
    unmerged = [patch for one in update.series for patch in one.unmerged]
    if pending := [patch for patch in update.patches if patch.pending]:
        return CommitStatus("failure", f"{counted(len(pending), 'patch')} left for a person")
    if unrefreshed:
        return CommitStatus("failure", f"Run patchbot refresh for {counted(len(unrefreshed), 'patch')}")
    if unmerged:
        return CommitStatus("failure", f"The base branch has {counted(len(unmerged), 'patch')} to merge here")
    if update.blockers:
        return CommitStatus("failure", "The build would not get what was checked")
    if update.needs_person:
        return CommitStatus("failure", "The verify command regressed")
    return CommitStatus("success", f"Settled: {tally(update.patches)}"[:LONGEST_STATUS])


def _reason_to_review(situation: Situation, update: Update) -> str | None:
    """Why the update may not land by itself, whatever the build says."""
    if update.needs_person:
        return "it needs a person"
    if situation.by_hand:
        return "a person has taken over the branch"
    if any(patch.doubts for patch in update.patches):
        return "there are doubts, which call for a review"
    if any(patch.status is Status.MERGED or patch.dropped_on_request for patch in update.patches):
        return "a patch was merged or dropped on request, which calls for a review"
    if update.plan.todo:
        return "there are things to do before merging"
    if unverified := [one.unverified for one in update.series if one.unverified]:
        return f"{_listed(unverified)} was not verified by a signature or a published checksum"
    return None


def _verified(update: Update) -> bool:
    outcomes = (one.report.verification for one in update.series)
    return all(verification and verification.outcome in PASSING for verification in outcomes)


def _reason_not_to_push(situation: Situation, update: Update) -> str | None:
    if reason := _reason_to_review(situation, update):
        return reason
    if _verified(update):
        return None
    if update.moves:
        return "a new version needs a passed `verify`"
    return "a drop needs a passed `verify`" if any(patch.dropped for patch in update.patches) else None


def _would_push(situation: Situation, update: Update) -> bool:
    return situation.merge == "push" and _reason_not_to_push(situation, update) is None


def _landing(situation: Situation, update: Update, state: BranchState, rebuild: bool) -> Landing:
    setting, ours = situation.merge, situation.ours
    if setting == "pr":
        return Landing()
    if state.from_fork:
        return Landing(note="It does not land by itself, since it comes from a fork.")
    if setting == "push":
        reason = _reason_not_to_push(situation, update) or "the push was refused or reverted, or this was already open"
        return Landing(note=f"Not pushed directly: {reason}.")
    if waiting := _reason_to_review(situation, update):
        return Landing(note=f"No auto-merge: {waiting}.")
    landing = _by_checks(situation, update, state)
    if ours and not rebuild and state.head and ours.marker.auto_merge == state.head.commit:
        # It is on, or a person has turned it off.
        return replace(landing, merge=False, auto_merge=landing.wanted)
    return landing


def _by_checks(situation: Situation, update: Update, state: BranchState) -> Landing:
    """patchbot's own status and check say that the patches apply, not that they build."""
    builds = set(situation.base.settings.bot.builds) - {STATUS_NAME, CHECK_NAME}
    if not (builds or _verified(update)):
        return Landing(note="No auto-merge: it needs a passed `verify`, or checks that `forge.builds` names.")
    checks = {name: result for name, result in (state.checks or {}).items() if name != STATUS_NAME}
    if failed := [
        name for name, result in checks.items() if result == "failure" or (result == "skipped" and name in builds)
    ]:
        return Landing(note=f"No auto-merge: {_listed(failed)} did not pass.")

    rules = state.rules
    finished = {name for name, result in checks.items() if result != "pending"}
    required = rules.required_checks - {STATUS_NAME} - finished
    if rules.auto_merge and required and builds - finished <= required:
        return Landing(auto_merge=True)
    if state.checks is None:
        return Landing(note="No auto-merge: the token may not read the checks.")
    if awaited := (builds | required | set(checks)) - finished:
        return Landing(note=f"Not merged yet: patchbot merges it on its first run after {_listed(awaited)} passed.")
    return Landing(merge=True, auto_merge=rules.auto_merge)


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in sorted(names)[:10])
