"""The steps of `patchbot resolve`. Each reads the repository afresh, since a person works there between them."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from patchbot import disk
from patchbot.disk.overlay import contents
from patchbot.engine import carry
from patchbot.errors import BadPatchError, PatchbotError, UnavailableError, UsageError
from patchbot.plan import Plan, Step
from patchbot.project import pending
from patchbot.project.config import load_settings
from patchbot.rebase import Context, Downstream, Outcome, Tracked, harm_to_others, hunks_digest, traced, track
from patchbot.rebase.combining import combine
from patchbot.rebase.locking import with_lock_files
from patchbot.rebase.planning import plan_for
from patchbot.rebase.suggestions import rewritten, with_attempts
from patchbot.recipes.protocol import Author
from patchbot.render.reasons import reason_text
from patchbot.report import Failure, PatchReport, Report, Status
from patchbot.resolve import review
from patchbot.resolve.opening import OPENABLE, lay_release, open_patch
from patchbot.resolve.session import OpenPatch, ResolveFolder, ResolveState, fingerprint
from patchbot.resolve.unattended import Trial, trials
from patchbot.resolve.worktree import WorkTree
from patchbot.settings import UpstreamSettings
from patchbot.tree import Tree
from patchbot.upstream import Access, Upstream

Result = TypeVar("Result")


class PinnedSeries(Struct, frozen=True):
    """A series as it stands on its pinned release."""

    tracked: Tracked
    context: Context
    upstream: Upstream
    report: Report

    @property
    def release(self) -> tuple[UpstreamSettings, str]:
        return self.tracked.series.upstream, self.tracked.series.version


class Resolver:
    def __init__(self, root: Path, access: Access, author: Author, say: Callable[[str], None]) -> None:
        self._folder, self._access, self._author, self._say = ResolveFolder(root), access, author, say
        self.work = self._folder.work
        self.session = self._folder.load() or ResolveState()

    def choose(self, names: Sequence[str]) -> None:
        if not self.session.opened:
            self.session = replace(self.session, names=tuple(names))
        elif names and not any(f"{self.session.series}/".startswith(f"{name}/") for name in names):
            self._refuse_second()

    def advance(self) -> list[Report | Failure]:
        """Opens the next patch that needs a person. If there is none, tidies up and returns how each series stands."""
        if self.session.opened:
            return []
        results: list[Report | Failure] = []
        tree, everything = self._track(self.session.names)
        for tracked in everything:
            pinned = self._pin(tree, tracked)
            if isinstance(pinned, PinnedSeries) and self._open_next(pinned):
                return []
            results.append(pinned.report if isinstance(pinned, PinnedSeries) else pinned)
        self._close()
        return results

    def edit(self, series: str, name: str) -> None:
        """Afterwards, only the conflicts that the edit causes are opened."""
        if self.session.opened:
            self._refuse_second()
        pinned = self._pinned(series)
        patch = next(patch for patch in pinned.report.patches if patch.patch.name == name)
        if patch.dropped or patch.status is Status.BROKEN:
            raise UsageError(f"{name} cannot be opened, as it is {patch.status}. {reason_text(patch.reason)}")
        others = tuple((series, other.patch.name) for other in pinned.report.pending if other is not patch)
        self.session = replace(self.session, names=(series,), skipped=others)
        self._open(pinned, patch)

    def accept(self, *, ignore_untracked: bool, force: bool) -> Outcome:
        """Writes the work tree's changes into the open patch."""
        opened, pinned = self._current()
        work, series = WorkTree(self.work), pinned.tracked.series
        snapshot = work.snapshot()
        resolution = review.resolution(work, snapshot, opened, series)
        if not ignore_untracked and (sources := review.new_sources(work)):
            raise UsageError(
                f"git does not track {review.some(sources)}. In {work.path}, `git add` what belongs in the patch. "
                "To leave the rest out: patchbot resolve --continue --ignore-untracked"
            )
        if not force and (objections := review.objections(resolution, series, opened.name, pinned.upstream)):
            advice = "Mend that in the work tree. If it is right as it is: patchbot resolve --continue --force"
            raise UsageError(
                "\n".join([f"{opened.name} was not written.", *(f"  {one}" for one in objections), advice])
            )
        outcome = self._write(pinned, opened, resolution.content)
        self._save(unedited=snapshot, opened=None)
        new_first = sorted(resolution.changed, key=opened.paths.__contains__)
        self._say(f"{opened.name} now changes {review.some(new_first)}.")
        return outcome

    def conflicts(self) -> dict[str, list[tuple[int, str]]]:
        """By conflicted file, the line and reason of each marker that is left."""
        return {path: review.open_conflicts(WorkTree(self.work), path) for path in self._opened().conflicted}

    def try_command(
        self, names: Sequence[str], command: str, show: Callable[[Trial], None], *, again: bool
    ) -> Iterator[Report | Failure]:
        """Stores each result at once, since an agent may take long. Any patch that is open stays open."""
        tree, everything = self._track(names)
        for tracked in everything:
            pinned = self._pin(tree, tracked)
            try:
                yield self._try(pinned, command, show, again) if isinstance(pinned, PinnedSeries) else pinned
            except PatchbotError as error:
                yield tracked.failure(error) if isinstance(tracked, Tracked) else tracked

    def _try(self, pinned: PinnedSeries, command: str, show: Callable[[Trial], None], again: bool) -> Report:
        report, tracked = pinned.report, pinned.tracked
        forgotten = tuple(replace(patch, attempts=()) for patch in report.carried.patches)
        fresh = replace(report, carried=replace(report.carried, patches=forgotten)) if again else report
        written: dict[str, bytes | None] = {}
        for trial in trials(fresh, tracked.entry, command, pinned.upstream, self._say):
            show(trial)
            if attempt := trial.recorded(command, report.to):
                report = carry(with_attempts(report.series, attempt), report.to, pinned.upstream)
                planned = plan_for(tracked, report, pinned.upstream, pinned.context).edits
                record = (edit for edit in planned if edit.path.startswith(f"{pending.FOLDER}/"))
                edits = tuple(replace(edit, before=written.get(edit.path, edit.before)) for edit in record)
                disk.write(self._folder.root, Plan((Step("Record an attempt", edits),)), {})
                written |= {edit.path: edit.after for edit in edits}
        return report

    def drop(self) -> Outcome:
        opened, pinned = self._current()
        work = WorkTree(self.work)
        snapshot = work.snapshot()
        took_upstream = work.head() == opened.parent and not work.changed(opened.parent, snapshot)
        outcome = self._write(pinned, opened, None)
        self._save(unedited=snapshot if took_upstream else self.session.unedited, opened=None)
        return outcome

    def skip(self) -> None:
        self._save(skipped=(*self.session.skipped, (self.session.series, self._opened().name)), opened=None)

    def abort(self) -> None:
        """What earlier steps wrote stays written."""
        if not self.session.series:
            self._opened()
        self._close()

    def _opened(self) -> OpenPatch:
        if self.session.opened is None:
            raise UsageError("No patch is open. Begin with: patchbot resolve")
        return self.session.opened

    def _refuse_second(self) -> None:
        raise UsageError(f"{self._opened().name} is open in {self.work}. Finish with --continue or --abort first.")

    def _current(self) -> tuple[OpenPatch, PinnedSeries]:
        opened = self._opened()
        pinned = self._pinned(self.session.series)
        if fingerprint(pinned.tracked.series, opened.name) != opened.fingerprint:
            raise UsageError(
                f"The version, {opened.name} or a patch before it has changed since the work tree was made. "
                "Undo that, or begin again after `patchbot resolve --abort`, which keeps your edits."
            )
        return opened, pinned

    def _track(self, names: Sequence[str]) -> tuple[Tree, list[Tracked | Failure]]:
        with disk.snapshot(self._folder.root) as tree:
            return tree, track(tree, load_settings(tree), names)

    def _pin(self, tree: Tree, tracked: Tracked | Failure) -> PinnedSeries | Failure:
        if isinstance(tracked, Failure):
            return tracked
        context = Context(tree, self._access, self._author, repository=Downstream(self._folder.root))
        try:
            upstream = context.open_upstream(tracked)
            tracked = traced(tracked, context, upstream)
            report = carry(tracked.series, tracked.series.version, upstream)
        except PatchbotError as error:
            return tracked.failure(error)
        return PinnedSeries(tracked, context, upstream, report)

    def _pinned(self, series: str) -> PinnedSeries:
        tree, everything = self._track([series])  # An entry's name stands for all of its series.
        return _succeeded(self._pin(tree, next((one for one in everything if one.name == series), everything[0])))

    def _write(self, pinned: PinnedSeries, opened: OpenPatch, content: bytes | None) -> Outcome:
        path = next(patch.path for patch in pinned.tracked.series.patches if patch.name == opened.name)
        outcome = _with_patch(pinned, path, content)
        # Other platforms' series may list the same files, and must take the same change.
        edited = {edit.path for edit in outcome.plan.edits}
        sharing = dict.fromkeys(use.other for use in pinned.tracked.shared if use.path in edited)
        others = [
            _with_patch(one, path, content) for one in map(self._pinned, sharing) if one.release == pinned.release
        ]
        everyone = {one.tracked.name: one for one in (outcome, *others)}
        for one in everyone.values():
            if harm := harm_to_others(one, everyone):
                raise UsageError(harm)
        if not outcome.plan.steps and outcome.plan.todo:  # The recipe is one that patchbot can only report on.
            raise UsageError(" ".join(outcome.plan.todo))
        if outcome.plan.lock_update:
            outcome = _succeeded(with_lock_files([outcome], pinned.context)[0])
        if others:
            plan, results = combine([outcome, *others])
            for result in results:
                _succeeded(result)
            outcome = replace(outcome, plan=plan)
        paths = [patch.path for one in everyone.values() for patch in one.report.series.patches]
        relied_on = contents(pinned.context.tree, paths)
        if (backups := disk.write(self._folder.root, outcome.plan, relied_on)) and not self.session.backed_up:
            self._say(
                f"Each step saves the files that git could not restore under {(self._folder.root / backups).parent}"
            )
            self.session = replace(self.session, backed_up=True)
        return outcome

    def _open_next(self, pinned: PinnedSeries) -> bool:
        for patch in pinned.report.pending:
            if patch.status in OPENABLE and (pinned.tracked.name, patch.patch.name) not in self.session.skipped:
                try:
                    self._open(pinned, patch)
                except BadPatchError as error:
                    self._say(f"{patch.patch.name} cannot be opened: {error}")
                else:
                    return True
        return False

    def _open(self, pinned: PinnedSeries, patch: PatchReport) -> None:
        series = pinned.tracked.series
        if (self.session.series, self.session.version) == (series.name, series.version):
            self._keep_edits(WorkTree(self.work))
        else:
            self._close()
            with self._folder.making() as folder:
                lay_release(WorkTree(folder), series, pinned.upstream, self._say)
        work = WorkTree(self.work)
        self._save(series=series.name, version=series.version, unedited=work.snapshot())
        try:
            opened = open_patch(work, pinned.report, patch, pinned.upstream)
        except BadPatchError:
            self._save(unedited=work.snapshot())  # What was laid so far is no one's edit.
            raise
        self._save(unedited=work.snapshot(), opened=opened)

    def _keep_edits(self, work: WorkTree) -> None:
        if work.differs_from(self.session.unedited):
            branch = work.save_on_branch("Edits that went into no patch")
            self._say(f"Your edits went into no patch. They are on the work tree's branch {branch}.")

    def _close(self) -> None:
        if not self.work.exists():
            return
        if self.session.series:
            work = WorkTree(self.work)
            if not work.differs_from(self.session.unedited) and not work.holds_other_work():
                self._folder.remove()
        if self.work.exists():
            kept = self._folder.set_aside()
            self._say(f"The work tree holds edits or files that are in no patch, so it is kept as {kept}")
        self.session = replace(self.session, series="", version="", opened=None)

    def _save(self, **changes: object) -> None:
        self.session = replace(self.session, **changes)
        self._folder.save(self.session)


def _with_patch(pinned: PinnedSeries, path: str, content: bytes | None) -> Outcome:
    """The series once the patch at `path`, if it has one, is `content`. None drops it."""
    tracked, report = pinned.tracked, pinned.report
    if name := next((patch.name for patch in report.carried.patches if patch.path == path), None):
        report = rewritten(report, name, content, pinned.upstream)
        # Nothing else would show that a person has been here, if the hunks stay as they were.
        pending_hunks = {hunks_digest(patch) for patch in tracked.series.patches if patch.base}
        written = (patch for patch in report.carried.patches if patch.name == name)
        tracked = tracked.confirming(*(patch for patch in written if hunks_digest(patch) in pending_hunks))
    return Outcome(tracked, report, plan_for(tracked, report, pinned.upstream, pinned.context))


def _succeeded(result: Result | Failure) -> Result:
    if isinstance(result, Failure):
        kind = UsageError if result.exit_status == UsageError.exit_status else UnavailableError
        raise kind(f"{result.name}: {result.message}")
    return result
