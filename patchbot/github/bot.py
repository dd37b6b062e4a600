"""One run over one repository, from start to finish."""

from collections.abc import Sequence
from contextlib import closing, suppress
from functools import partial

from msgspec.structs import replace

from patchbot.config import load_settings
from patchbot.errors import PatchbotError, UsageError
from patchbot.github import description, desired
from patchbot.github.client import Client, GitHubError, LockedOutError
from patchbot.github.clone import Clone, MovedError, PushError
from patchbot.github.dashboard import update_dashboard
from patchbot.github.job import Action, Entry, Job, NoSettingsError, Summary
from patchbot.github.proposal import Proposal, propose, propose_all
from patchbot.github.reconcile import Publication, new_marker, side_feature, withdraw
from patchbot.github.situation import Base, Ours, Situation, Vacancy, find_vacancy, observe, own, read_base
from patchbot.github.verdicts import Verifier
from patchbot.report import Failure
from patchbot.settings import SETTINGS_FILE
from patchbot.tracking import Tracked, track
from patchbot.tree import Tree
from patchbot.upstream import Access

ATTEMPTS = 3
"""For a series whose branch or pull request keeps changing under us."""


def run(job: Job) -> Summary:
    with closing(Clone(job.clone, job.connection)) as clone, closing(Client(job.connection, job.dry_run)) as client:
        branch = client.repository.default_branch
        try:
            default = read_base(client, clone, branch)
        except UsageError as error:
            if not (job.dry_run or isinstance(error, NoSettingsError)):
                with suppress(GitHubError):  # The settings would have said whether a new dashboard is welcome.
                    update_dashboard(
                        client, clone.folder, [_failed(branch, _failure(SETTINGS_FILE, error))], create=False
                    )
            raise
        return _Run(job, client, clone, default).everything()


def preview(tree: Tree, access: Access, verifier: Verifier, names: Sequence[str] = (), jobs: int = 1) -> Summary:
    """The pull requests that these files call for, with no word to GitHub."""
    base = Base("", "", tree, load_settings(tree))
    found = track(tree, base.settings, names)
    entries = {item.name: _failed(base.branch, item) for item in found if isinstance(item, Failure)}
    situations = [Situation(base, item) for item in found if isinstance(item, Tracked)]
    for situation, proposal in zip(situations, propose_all(situations, access, verifier, jobs), strict=True):
        entry = _measured(situation, proposal)
        if isinstance(proposal, Proposal) and proposal.plan.steps:
            body = description.body(situation, proposal, situation.branch, None, new_marker(situation, proposal))
            entry = replace(entry, action=Action.OPEN, title=description.title(proposal.report), body=body)
        entries[entry.name] = entry
    return Summary(tuple(entries[item.name] for item in found))


class _Run:
    def __init__(self, job: Job, client: Client, clone: Clone, default: Base) -> None:
        self._job, self._client, self._clone = job, client, clone
        self._warnings: list[str] = []
        self._default = default
        self._settings = self._default.settings.github
        self._ours = self._own_pulls()
        self._open = len(self._ours)
        self._pushed_to: set[str] = set()

    def everything(self) -> Summary:
        entries: list[Entry] = []
        for branch in dict.fromkeys(self._settings.bases or [self._default.branch]):
            try:
                entries += self._look_after(self._default if branch == self._default.branch else self._base(branch))
            except PatchbotError as error:
                entries.append(_failed(branch, _failure(branch, error)))
        if self._settings.dashboard and not (self._job.dry_run or self._job.names):
            with side_feature(self._warnings.append, "update the dashboard"):
                update_dashboard(self._client, self._clone.folder, entries)
        return Summary(tuple(entries), tuple(self._warnings))

    def _look_after(self, base: Base) -> list[Entry]:
        found = track(base.tree, base.settings, self._job.names)
        failures = [_failed(base.branch, item) for item in found if isinstance(item, Failure)]
        situations = [self._observe(base, item) for item in found if isinstance(item, Tracked)]
        if not (failures or self._job.names or self._job.dry_run):
            self._close_orphans(base, {item.name for item in found})

        # Those with a pull request go first, as closing one makes room for another.
        situations.sort(key=lambda situation: situation.ours is None)
        proposals = propose_all(situations, self._job.access, self._job.verifier, self._job.jobs)
        entries = {entry.name: entry for entry in [*failures, *map(self._persevere, situations, proposals)]}
        return [entries[item.name] for item in found]

    def _close_orphans(self, base: Base, names: set[str]) -> None:
        for (branch, name), ours in self._ours.items():
            if branch == base.branch and name not in names:
                with side_feature(self._warnings.append, f"close pull request {ours.pull.number}"):
                    self._withdraw(ours, f"The base branch no longer has a series named {name}.")

    def _persevere(self, situation: Situation, proposal: Proposal | Failure) -> Entry:
        """Settles one series, measuring it again whenever what it was measured on has moved."""
        stale, attempt = situation.base.branch in self._pushed_to, 0
        while True:
            attempt += 1
            try:
                if stale:
                    situation = self._observe_again(situation)
                    proposal = self._propose(situation)
                if isinstance(proposal, Failure):
                    return _measured(situation, proposal)
                return self._settle(situation, proposal)
            except PatchbotError as error:
                stale = isinstance(error, MovedError) and attempt < ATTEMPTS
                if not stale:
                    return _measured(situation, _failure(situation.tracked.name, error))

    def _settle(self, situation: Situation, proposal: Proposal) -> Entry:
        entry = _measured(situation, proposal)
        if situation.ours:
            if reason := desired.reason_to_close(situation, proposal):
                self._withdraw(situation.ours, reason)
                return replace(entry, action=Action.CLOSE, pull=entry.pull if proposal.plan.steps else None)
            return self._publish(replace(entry, action=Action.UPDATE), situation, proposal, situation.branch)
        if not proposal.plan.steps:
            return entry

        vacancy = find_vacancy(self._client, self._clone, situation, proposal.report.to)
        if vacancy.branch is None:
            return replace(entry, action=_obstructed(vacancy), pull=vacancy.obstacle)
        if pushed := self._push_directly(situation, proposal):
            return pushed
        if self._open >= self._settings.max_open:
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
            body = describe(new_marker(situation, proposal))
            return replace(entry, title=description.title(proposal.report), body=body)

        def warn(message: str) -> None:
            self._warnings.append(f"{entry.name}: {message}")

        publication = Publication(self._client, self._clone, warn, situation, proposal, describe)
        pull = publication.publish(branch, auto_merge=setting == "auto" and wait is None)
        return replace(entry, pull=pull, title=pull.title, body=pull.text)

    def _push_directly(self, situation: Situation, proposal: Proposal) -> Entry | None:
        if desired.merge_setting(situation) != "push" or desired.reason_to_wait(situation, proposal, set()):
            return None
        if not self._job.dry_run:
            base = situation.base
            try:
                self._clone.push(
                    base.branch, self._clone.commit(proposal.plan, base.commit, proposal.date), base.commit
                )
            except PushError as error:
                self._warnings.append(f"{situation.tracked.name}: opening a pull request instead, as {error}")
                return None
            self._pushed_to.add(base.branch)
            situation = self._observe_again(situation)
            return replace(_measured(situation, self._propose(situation)), action=Action.PUSH)
        return replace(_measured(situation, proposal), action=Action.PUSH)

    def _withdraw(self, ours: Ours, reason: str) -> None:
        if not self._job.dry_run:
            withdraw(self._client, self._clone, ours, reason)
        self._open -= 1

    def _own_pulls(self) -> dict[tuple[str, str], Ours]:
        pulls = sorted(self._client.open_pulls(), key=lambda pull: pull.number)
        return {(ours.pull.base.ref, ours.marker.series): ours for ours in own(self._client, pulls, self._clone.folder)}

    def _base(self, branch: str) -> Base:
        return read_base(self._client, self._clone, branch)

    def _observe(self, base: Base, tracked: Tracked) -> Situation:
        return observe(self._client, self._clone, base, tracked, self._ours.get((base.branch, tracked.name)))

    def _observe_again(self, situation: Situation) -> Situation:
        self._ours = self._own_pulls()
        self._open = len(self._ours)
        base = self._base(situation.base.branch)
        tracked, *_ = track(base.tree, base.settings, [situation.tracked.name])
        if isinstance(tracked, Failure):
            raise MovedError(tracked.message)
        return self._observe(base, tracked)

    def _propose(self, situation: Situation) -> Proposal | Failure:
        return propose(situation, self._job.access, self._job.verifier)


def _obstructed(vacancy: Vacancy) -> Action:
    return Action.REFUSED if vacancy.obstacle and vacancy.obstacle.state == "closed" else Action.TAKEN


def _measured(situation: Situation, proposal: Proposal | Failure) -> Entry:
    tracked, pull = situation.tracked, situation.ours.pull if situation.ours else None
    entry = Entry(name=tracked.name, base=situation.base.branch, tracked=tracked, pull=pull)
    if isinstance(proposal, Failure):
        return replace(entry, failure=proposal)
    return replace(
        entry,
        report=proposal.report,
        newest=proposal.newest,
        needs_person=proposal.needs_person,
        verdict=proposal.verdict,
    )


def _failed(branch: str, failure: Failure) -> Entry:
    return Entry(name=failure.name, base=branch, failure=failure)


def _failure(name: str, error: PatchbotError) -> Failure:
    if isinstance(error, LockedOutError):
        raise error
    return Failure(name, str(error), error.exit_status)
