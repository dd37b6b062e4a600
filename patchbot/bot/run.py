"""One run over one repository: observe, measure, decide and apply, for one pull request after another."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial

from msgspec.structs import replace

from patchbot.bot import apply, body
from patchbot.bot.clone import MovedError, PushError
from patchbot.bot.dashboard import update_dashboard
from patchbot.bot.decide import Close, Leave, Publish, Push, decide, may_go, new_marker
from patchbot.bot.job import Action, Job, NoSettingsError, SeriesResult, Summary
from patchbot.bot.measure import Measurer
from patchbot.bot.memo import Memo
from patchbot.bot.observe import (
    BaseBranch,
    OwnPull,
    Revision,
    Situation,
    observe,
    observe_branch,
    own,
    read_base,
    with_left_branches,
)
from patchbot.bot.results import is_stuck, results_of, unreached
from patchbot.bot.review import review_pull
from patchbot.bot.update import Update
from patchbot.bot.verdicts import Verifier
from patchbot.bot.workspace import Workspace, open_workspace
from patchbot.errors import PatchbotError, UnavailableError, UsageError
from patchbot.forges.protocol import ForgeError, LockedOutError, Pull
from patchbot.project.config import load_settings
from patchbot.project.tracking import Tracked, track
from patchbot.rebase.groups import groups
from patchbot.rebase.parallel import as_finished
from patchbot.report import Failure
from patchbot.settings import SETTINGS_FILE
from patchbot.upstream import Access

ATTEMPTS = 3
"""For a series whose branch or pull request keeps changing under us."""


def run(job: Job) -> Summary:
    with job.access.one_run() as access, open_workspace(replace(job, access=access)) as space:
        default = _default_base(space)
        settings, stopped = default.settings.bot, None
        this = _Run(space, settings.max_open)
        bases = dict.fromkeys(settings.bases or [default.name])
        try:
            if not job.names:
                this.close_outside(bases)
            for branch in bases:
                this.look_after(default if branch == default.name else branch)
            if settings.dashboard and not (job.dry_run or job.names or job.fork):
                with space.trying_to("update the dashboard"):
                    update_dashboard(space.forge, space.clone.folder, list(this.results.values()))
        except LockedOutError as error:
            stopped = f"{error}. The next run goes on from here."
        finally:
            this.memo.save()
        return Summary(tuple(this.results.values()), tuple(space.warnings), stopped)


def preview(files: Revision, access: Access, verifier: Verifier, names: Sequence[str] = (), jobs: int = 1) -> Summary:
    """The pull requests that these files call for, with no word to a forge."""
    base = BaseBranch("", "", files, load_settings(files.tree))
    found = _wanted(base, track(files.tree, base.settings), names)
    results = {item.name: unreached(base, item) for group in found for item in group}
    situations = [Situation(base, group) for group in _readable(found)]
    with access.one_run() as shared:
        for situation, update in _measured(Measurer(shared, verifier).measure, situations, jobs):
            if isinstance(update, Failure) or not update.plan.steps:
                rows = results_of(situation, update, Action.STUCK if is_stuck(update) else Action.NOTHING)
            else:
                words = body.body(situation, update, new_marker(situation, update), situation.branch)
                rows = results_of(situation, update, Action.OPEN, None, body.title(update), words)
            results |= {row.name: row for row in rows}
    return Summary(tuple(results.values()))


def _default_base(space: Workspace) -> BaseBranch:
    branch, job = space.forge.repository.default_branch, space.job
    try:
        return read_base(space, branch)
    except UsageError as error:
        if not (job.dry_run or job.fork or isinstance(error, NoSettingsError)):
            result = SeriesResult(name=SETTINGS_FILE, base=branch, failure=_failure(SETTINGS_FILE, error))
            with suppress(ForgeError):  # The settings would have said whether a new dashboard is welcome.
                update_dashboard(space.forge, space.clone.folder, [result], create=False)
        raise


class _Run:
    """What one run knows of the repository's pull requests, and what it has done so far."""

    def __init__(self, space: Workspace, max_open: int) -> None:
        self._space, self._job, self._max_open = space, space.job, max_open
        self._ends = time.monotonic() + (space.job.seconds or float("inf"))
        self._moved_bases: set[str] = set()
        self._pulls: list[Pull] = []
        self._ours: dict[tuple[str, str], OwnPull] = {}
        self._open = 0
        self._list_pulls()
        self.memo = Memo(space)
        self.results: dict[tuple[str, str], SeriesResult] = {}

    def close_outside(self, bases: Collection[str]) -> None:
        for (branch, _), ours in self._ours.items():
            if branch == ours.marker.base and branch not in bases:
                self._close_unwanted(ours, f"The settings no longer look after {branch}.")

    def look_after(self, base: BaseBranch | str) -> None:
        name = base if isinstance(base, str) else base.name
        try:
            self._look_after(read_base(self._space, base) if isinstance(base, str) else base)
        except PatchbotError as error:
            self.results[name, name] = SeriesResult(name=name, base=name, failure=_failure(name, error))

    def _look_after(self, base: BaseBranch) -> None:
        everything = track(base.files.tree, base.settings)
        found = _wanted(base, everything, self._job.names)
        self._note([unreached(base, item) for group in found for item in group])
        if not self._job.names:
            self._close_without_series(base, found)
        measurer = Measurer(self._job.access, self._job.verifier, self._space.author(base.settings.commits))

        # Those with a pull request go first, as closing one makes room for another. What failed last time goes last.
        situations = [Situation(base, group) for group in _readable(found)]
        situations.sort(key=self.memo.failed)
        offered = [one for one in situations if (base.name, one.name) in self._ours]
        rest = [one for one in situations if (base.name, one.name) not in self._ours]
        self._settle_all(measurer, self._recall(measurer, list(self._observed(offered)))[1])
        waiting, changed = (with_left_branches(self._space, some) for some in self._recall(measurer, rest))
        while waiting and (room := self._max_open - self._open) > 0:
            self._settle_all(measurer, waiting[:room])
            del waiting[:room]
        self._settle_all(measurer, changed)
        if not (self._job.names or self._job.fork):
            self._repair_others(base)

    def _observed(self, situations: Sequence[Situation]) -> Iterator[Situation]:
        for one in situations:
            ours = self._ours[one.base.name, one.name]
            try:
                yield observe(self._space, one.base, one.group, ours)
            except PatchbotError as error:
                self._note(results_of(replace(one, ours=ours), _failure(one.name, error)))

    def _recall(self, measurer: Measurer, situations: Sequence[Situation]) -> tuple[list[Situation], list[Situation]]:
        """Takes the last run's word for those with no news. Gives those that wait for room, and those with news."""
        known = [one for one in situations if self.memo.may_have(one)]
        batches = [known[start :: self._job.jobs] for start in range(self._job.jobs)]  # A fork each would cost more.
        listings = as_finished(
            lambda batch: {one.name: measurer.listed_releases(one) for one in batch if self._has_time},
            list(filter(None, batches)),
            self._job.jobs,
            lambda *_: {},
        )
        releases = {name: listed for _, listing in listings for name, listed in listing.items()}
        waiting, changed = [], []
        for situation in situations:
            listed = releases.get(situation.name)
            try:
                results = self.memo.recall(situation, listed) if isinstance(listed, str) else None
            except PatchbotError as error:
                listed = _failure(situation.name, error)
            if isinstance(listed, Failure):
                self._note(results_of(situation, listed))
                self.memo.remember_failure(situation)
            elif results is None or (results[0].action is Action.CAPPED and situation.merge == "push"):
                changed.append(situation)
            else:
                self._note(results)
                waiting += [situation] * (results[0].action is Action.CAPPED)
        return waiting, changed

    def _settle_all(self, measurer: Measurer, situations: Sequence[Situation]) -> None:
        def measure(situation: Situation) -> Update | Failure:
            return measurer.measure(situation, room=self._open < self._max_open)

        for situation, update in _measured(measure, situations if self._has_time else (), self._job.jobs):
            self.memo.forget(situation)
            self._note(results := self._settle(measurer, situation, update))
            if results[0].failure:
                self.memo.remember_failure(situation)
            if not self._has_time:
                return

    def _settle(self, measurer: Measurer, situation: Situation, update: Update | Failure) -> list[SeriesResult]:
        """Does what one group calls for, measuring it again whenever what it was measured on has moved."""
        goes = isinstance(update, Update) and may_go(situation, update, self._open < self._max_open)
        stale, attempt = goes and situation.base.name in self._moved_bases, 0
        while True:
            attempt += 1
            try:
                if stale:
                    situation = self._observe_again(situation)
                    update = measurer.measure(situation)
                if isinstance(update, Failure):
                    return results_of(situation, update)
                results = self._act(situation, update)
                if results[0].action in (Action.PUSH, Action.MERGE) and not self._job.dry_run:
                    self._moved_bases.add(situation.base.name)
                    return self._after_landing(measurer, situation, results)
                return results
            except PatchbotError as error:
                stale = isinstance(error, MovedError) and attempt < ATTEMPTS
                if not stale:
                    return results_of(situation, _failure(situation.name, error))

    def _act(self, situation: Situation, update: Update, may_push: bool = True) -> list[SeriesResult]:
        space, room = self._space, self._open < self._max_open
        state, committer, warnings = None, None, len(space.warnings)
        if may_go(situation, update, room):
            series = [tracked.series for tracked in situation.group]
            committer = space.committer(situation.base.settings.commits, series, situation.base.name)
            state = observe_branch(space, situation, update, committer, self._pulls)
            state = replace(state, may_push=state.may_push and may_push)
        results = partial(results_of, situation, update)

        match decide(situation, update, state, room):
            case Leave(why, pull):
                self.memo.remember(situation, update, left := results(why, pull))
                return left
            case Close() as decision:
                self._close(decision)
                return results(Action.CLOSE, decision.ours.pull)
            case Push():
                try:
                    if committer and not self._job.dry_run:
                        apply.push(space, situation, update, committer)
                except PushError as error:
                    space.warnings.append(f"{situation.name}: opening a pull request instead, as {error}")
                    return self._act(situation, update, may_push=False)
                return results(Action.PUSH)
            case Publish() as wanted:
                action, pull = (Action.UPDATE, situation.ours.pull) if situation.ours else (Action.OPEN, None)
                # A failure counts too, or a fault that every series meets would leave a branch for each.
                self._open += situation.ours is None
                if committer and not self._job.dry_run:
                    pull = apply.Publication(space, situation, update, wanted).publish(committer)
                    self._open -= pull.state == "merged"
                    published = results(Action.MERGE if pull.state == "merged" else action, pull)
                    if len(space.warnings) == warnings:  # Or something is left to try again.
                        self.memo.remember_pull(situation, update, published, pull, wanted.status)
                    return published
                words = body.body(situation, update, wanted.marker, wanted.branch, wanted.landing.note)
                return results(action, pull, body.title(update), words)

    def _after_landing(
        self, measurer: Measurer, situation: Situation, landed: list[SeriesResult]
    ) -> list[SeriesResult]:
        """The dashboard shows the series as the next run will find it."""
        situation = replace(self._observe_again(situation), ours=None, head=None)
        results = results_of(situation, measurer.measure(situation), landed[0].action)
        return [replace(result, pull=landed[0].pull) for result in results]

    def _close_without_series(self, base: BaseBranch, found: Sequence[Sequence[Tracked | Failure]]) -> None:
        leaders = {item.name: group[0].name for group in found for item in group}
        unreadable = {item.name.partition("/")[0] for group in found for item in group if isinstance(item, Failure)}
        readable = {item.recipe.path for group in found for item in group if isinstance(item, Tracked)}
        for (branch, name), ours in self._ours.items():
            if branch != base.name or leaders.get(name) == name:
                continue
            if name in leaders:
                self._close_unwanted(ours, f"{name} now moves together with {leaders[name]}.")
                continue
            recipe, tree = ours.marker.recipe, base.files.tree
            is_gone = bool(recipe) and (recipe in readable or not (tree.read([recipe]) or tree.paths(recipe)))
            if is_gone or name.partition("/")[0] not in unreadable:  # A recipe that cannot be read may hide a series.
                self._close_unwanted(ours, f"The base branch no longer has a series named {name}.")

    def _close_unwanted(self, ours: OwnPull, reason: str) -> None:
        """Not one that a person has reopened."""
        if not ours.marker.withdrawn:
            with self._space.trying_to(f"close pull request {ours.pull.number}"):
                self._close(Close(ours, reason))

    def _close(self, decision: Close) -> None:
        if not self._job.dry_run:
            apply.close(self._space, decision)
        self._pulls = [pull for pull in self._pulls if pull.number != decision.ours.pull.number]
        self._open -= 1

    def _repair_others(self, base: BaseBranch) -> None:
        for pull in self._pulls:
            if pull.base == base.name and pull.author in base.settings.bot.fix and self._has_time:
                try:
                    review_pull(self._space, pull)
                except PatchbotError as error:
                    self._space.warnings.append(f"could not repair {pull.reference}: {_failure('', error).message}")

    def _observe_again(self, situation: Situation) -> Situation:
        self._list_pulls()
        base = read_base(self._space, situation.base.name)
        found = _readable(_wanted(base, track(base.files.tree, base.settings), ()))
        if (group := next((group for group in found if group[0].name == situation.name), None)) is None:
            raise MovedError(f"{situation.name} was changed on {base.name} during the run")
        return observe(self._space, base, group, self._ours.get((base.name, situation.name)))

    def _list_pulls(self) -> None:
        self._pulls = sorted(self._space.forge.open_pulls(), key=lambda pull: pull.number)
        self._ours = {(ours.pull.base, ours.marker.series): ours for ours in own(self._space, self._pulls)}
        self._open = len(self._ours)

    def _note(self, results: Sequence[SeriesResult]) -> None:
        self.results |= {(result.base, result.name): result for result in results}

    @property
    def _has_time(self) -> bool:
        return time.monotonic() < self._ends


def _wanted(
    base: BaseBranch, everything: Sequence[Tracked | Failure], names: Sequence[str]
) -> list[list[Tracked | Failure]]:
    """In groups. Naming one series of a group names them all."""
    named = {item.name for item in track(base.files.tree, base.settings, names)} if names else None
    return [group for group in groups(everything) if named is None or any(item.name in named for item in group)]


def _readable(found: Sequence[Sequence[Tracked | Failure]]) -> list[tuple[Tracked, ...]]:
    return list(filter(None, (tuple(item for item in group if isinstance(item, Tracked)) for group in found)))


def _measured(
    measure: Callable[[Situation], Update | Failure], situations: Sequence[Situation], jobs: int
) -> Iterator[tuple[Situation, Update | Failure]]:
    def crashed(situation: Situation, how: str) -> Failure:
        return situation.group[0].failure(UnavailableError(f"Its process {how}."))

    with closing(as_finished(measure, situations, jobs, crashed)) as updates:
        yield from ((situations[index], update) for index, update in updates)


def _failure(name: str, error: PatchbotError) -> Failure:
    if isinstance(error, LockedOutError):
        raise error
    return Failure(name, str(error), error.exit_status)
