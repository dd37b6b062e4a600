"""Chooses, for each measured series, between opening, updating, closing, pushing and doing nothing."""

from collections.abc import Collection
from functools import partial

from msgspec.structs import replace

from patchbot.errors import PatchbotError
from patchbot.github import description, desired
from patchbot.github.client import Client
from patchbot.github.clone import Clone, MovedError, PushError
from patchbot.github.job import Action, Entry, Job
from patchbot.github.proposal import Proposal, propose
from patchbot.github.reconcile import Publication, side_feature, withdraw
from patchbot.github.situation import Base, Ours, Situation, observe, own, read_base
from patchbot.github.transport import LockedOutError
from patchbot.github.vacancy import find_vacancy
from patchbot.project.tracking import Tracked, track
from patchbot.report import Failure

ATTEMPTS = 3
"""For a series whose branch or pull request keeps changing under us."""


class Keeper:
    """Of one repository's pull requests, for one run."""

    def __init__(self, job: Job, client: Client, clone: Clone, max_open: int) -> None:
        self._job, self._client, self._clone, self._max_open = job, client, clone, max_open
        self._ours = self._own_pulls()
        self._open = len(self._ours)
        self._pushed_to: set[str] = set()
        self.warnings: list[str] = []

    def observe(self, base: Base, tracked: Tracked) -> Situation:
        return observe(self._client, self._clone, base, tracked, self._ours.get((base.branch, tracked.name)))

    def close_all_but(self, base: Base, names: set[str]) -> None:
        for (branch, name), ours in self._ours.items():
            if branch == base.branch and name not in names:
                self._close_stray(ours, f"The base branch no longer has a series named {name}.")

    def close_outside(self, bases: Collection[str]) -> None:
        for (branch, _), ours in self._ours.items():
            if branch == ours.marker.base and branch not in bases:
                self._close_stray(ours, f"The settings no longer look after {branch}.")

    def settle(self, situation: Situation, proposal: Proposal | Failure) -> Entry:
        """Does what one series calls for, measuring it again whenever what it was measured on has moved."""
        stale, attempt = situation.base.branch in self._pushed_to, 0
        while True:
            attempt += 1
            try:
                if stale:
                    situation = self._observe_again(situation)
                    proposal = self._propose(situation)
                if isinstance(proposal, Failure):
                    return measured(situation, proposal)
                return self._act(situation, proposal)
            except PatchbotError as error:
                stale = isinstance(error, MovedError) and attempt < ATTEMPTS
                if not stale:
                    return measured(situation, failure_of(situation.tracked.name, error))

    def _act(self, situation: Situation, proposal: Proposal) -> Entry:
        entry = measured(situation, proposal)
        if situation.ours:
            if reason := desired.reason_to_close(situation, proposal):
                if not self._withdraw(situation.ours, reason):
                    return replace(entry, action=Action.TAKEN)
                return replace(entry, action=Action.CLOSE, pull=entry.pull if proposal.plan.steps else None)
            if not (proposal.plan.steps or situation.by_hand):
                return entry
            return self._publish(replace(entry, action=Action.UPDATE), situation, proposal, situation.branch)
        if not proposal.plan.steps:
            return entry

        vacancy = find_vacancy(self._client, self._clone, situation, proposal)
        if vacancy.branch is None:
            refused = vacancy.obstacle and vacancy.obstacle.state == "closed"
            return replace(entry, action=Action.REFUSED if refused else Action.TAKEN, pull=vacancy.obstacle)
        if pushed := self._push_directly(situation, proposal):
            return pushed
        if self._open >= self._max_open:
            return replace(entry, action=Action.CAPPED)
        self._open += 1
        situation = replace(situation, head=vacancy.head)
        return self._publish(replace(entry, action=Action.OPEN), situation, proposal, vacancy.branch)

    def _publish(self, entry: Entry, situation: Situation, proposal: Proposal, branch: str) -> Entry:
        setting = desired.merge_setting(situation)
        required = self._client.required_checks(situation.base.branch) if setting == "auto" else set()
        wait = desired.reason_to_wait(situation, proposal, required)
        describe = partial(description.body, situation, proposal, branch, description.merging(setting, wait))
        if self._job.dry_run:
            body = describe(desired.new_marker(situation, proposal))
            return replace(entry, title=description.title(proposal.report), body=body)

        def warn(message: str) -> None:
            self.warnings.append(f"{entry.name}: {message}")

        publication = Publication(self._client, self._clone, warn, situation, proposal, describe)
        pull = publication.publish(branch, auto_merge=setting == "auto" and wait is None)
        return replace(entry, pull=pull, title=pull.title, body=pull.text)

    def _push_directly(self, situation: Situation, proposal: Proposal) -> Entry | None:
        """A ref remembers each push, so that one that a person has reverted is not pushed again."""
        if desired.merge_setting(situation) != "push" or desired.reason_to_wait(situation, proposal, set()):
            return None
        base, memento = situation.base, situation.memento(proposal.refreshes or proposal.report.to)
        if self._clone.tip(memento):
            return None
        if self._job.dry_run:
            return replace(measured(situation, proposal), action=Action.PUSH)
        commit = self._clone.commit(proposal.plan, base.commit, proposal.date)
        try:
            self._clone.push(base.branch, commit, base.commit)
        except PushError as error:
            self.warnings.append(f"{situation.tracked.name}: opening a pull request instead, as {error}")
            return None
        self._pushed_to.add(base.branch)
        with side_feature(self.warnings.append, "record the push"):
            self._clone.move(memento, commit, None)
        situation = self._observe_again(situation)
        return replace(measured(situation, self._propose(situation)), action=Action.PUSH)

    def _close_stray(self, ours: Ours, reason: str) -> None:
        with side_feature(self.warnings.append, f"close pull request {ours.pull.number}"):
            self._withdraw(ours, reason)

    def _withdraw(self, ours: Ours, reason: str) -> bool:
        """False where we have done so before, and a person has reopened it."""
        if ours.marker.withdrawn:
            return False
        if not self._job.dry_run:
            withdraw(self._client, self._clone, self.warnings.append, ours, reason)
        self._open -= 1
        return True

    def _own_pulls(self) -> dict[tuple[str, str], Ours]:
        pulls = sorted(self._client.open_pulls(), key=lambda pull: pull.number)
        return {(ours.pull.base.ref, ours.marker.series): ours for ours in own(self._client, pulls, self._clone.folder)}

    def _observe_again(self, situation: Situation) -> Situation:
        self._ours = self._own_pulls()
        self._open = len(self._ours)
        base = read_base(self._client, self._clone, situation.base.branch)
        tracked, *_ = track(base.tree, base.settings, [situation.tracked.name])
        if isinstance(tracked, Failure):
            raise MovedError(tracked.message)
        return self.observe(base, tracked)

    def _propose(self, situation: Situation) -> Proposal | Failure:
        return propose(situation, self._job.access, self._job.verifier)


def measured(situation: Situation, proposal: Proposal | Failure) -> Entry:
    tracked, pull = situation.tracked, situation.ours.pull if situation.ours else None
    entry = Entry(name=tracked.name, base=situation.base.branch, tracked=tracked, pull=pull)
    if isinstance(proposal, Failure):
        return replace(entry, failure=proposal)
    plan = proposal.plan
    stuck = not (plan.steps or situation.by_hand) and bool(plan.todo or proposal.report.pending)
    return replace(
        entry,
        action=Action.STUCK if stuck else Action.NOTHING,
        todo=plan.todo if stuck else (),
        report=proposal.report,
        newest=proposal.newest,
        needs_person=proposal.needs_person or stuck,
        verdict=proposal.verdict,
    )


def failure_of(name: str, error: PatchbotError) -> Failure:
    if isinstance(error, LockedOutError):
        raise error
    return Failure(name, str(error), error.exit_status)
