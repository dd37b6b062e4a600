"""Lets a merge tool or a coding agent try each pending patch, in a work tree that is thrown away afterwards."""

import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct
from msgspec.structs import replace

from patchbot.diff.compression import unpacked
from patchbot.engine import Releases, carry, lost_edits
from patchbot.errors import BadPatchError, UsageError
from patchbot.rebase.suggestions import rewritten
from patchbot.render.task import task
from patchbot.render.wording import place, printable
from patchbot.report import PatchReport, Report
from patchbot.resolve import review
from patchbot.resolve.opening import OPENABLE, lay_release, open_patch
from patchbot.resolve.worktree import WorkTree
from patchbot.series import Attempt
from patchbot.settings import SeriesSettings
from patchbot.tree import Commit
from patchbot.verify import verify
from patchbot.verify.command import run_command

WITHHELD = re.compile(
    r"GIT_\w+|ACTIONS_\w+|CI_\w*(?:TOKEN|PASSWORD|URL|JWT)\w*"
    r"|(?:PATCHBOT|GITHUB|GH|GITEA|FORGEJO|GITLAB)_\w*(?:TOKEN|KEY|SECRET)"
)
"""An agent needs its own key, and so gets the user's environment, but nothing with which to write to the forge."""
NOT_RUNNABLE = (126, 127)
LAST_LINES = 10


class Trial(Struct, frozen=True):
    """What came of running the command on one patch."""

    name: str
    content: bytes | None = None
    remark: str = ""
    """Why there is no content, or what it leaves out."""
    log: str = ""
    conclusive: bool = True
    """False after an accident, which is no reason not to try again."""

    def recorded(self, command: str, version: str) -> dict[str, Attempt]:
        return {self.name: Attempt(command, version, self.content)} if self.conclusive else {}


def attempts(report: Report, entry: SeriesSettings, command: str, releases: Releases) -> dict[str, Attempt]:
    """By patch name, for `rebase.suggestions.with_attempts`."""
    tried = trials(report, entry, command, releases)
    return {name: one for trial in tried for name, one in trial.recorded(command, report.to).items()}


def trials(
    report: Report,
    entry: SeriesSettings,
    command: str,
    releases: Releases,
    say: Callable[[str], None] = lambda _: None,
) -> Iterator[Trial]:
    """On each pending patch that this command has yet to see on this release. None builds on another's result."""
    wanted = {patch.patch.name for patch in report.pending if patch.status in OPENABLE} - {
        patch.name
        for patch in report.carried.patches
        if any((old.command, old.version) == (command, report.to) for old in patch.attempts)
    }
    if not wanted:
        return
    pinned = carry(report.carried, report.to, releases)
    failed_alone: list[tuple[Trial, Trial]] = []
    with TemporaryDirectory(prefix="patchbot-resolve-", ignore_cleanup_errors=True) as folder:
        work = WorkTree(Path(folder) / "work")
        for patch in (patch for patch in pinned.pending if patch.patch.name in wanted):
            if not work.exists():
                shutil.rmtree(work.path, ignore_errors=True)
                work.path.mkdir(parents=True, exist_ok=True)
                lay_release(work, pinned.series, releases, say)
            say(f"Trying {patch.patch.name}")
            trial = _try(work, pinned, patch, entry, command, releases)
            if trial.content and (failure := _failed_verify(pinned, [trial], entry, releases)):
                failed_alone.append((trial, failure))
            else:
                yield trial
    yield from _together(pinned, failed_alone, entry, releases)


def _together(
    pinned: Report, failed_alone: Sequence[tuple[Trial, Trial]], entry: SeriesSettings, releases: Releases
) -> list[Trial]:
    """A build may need several of the pending patches before it passes."""
    results = [trial for trial, _ in failed_alone]
    passes = len(results) > 1 and not _failed_verify(pinned, results, entry, releases)
    return results if passes else [failure for _, failure in failed_alone]


def _try(
    work: WorkTree, pinned: Report, patch: PatchReport, entry: SeriesSettings, command: str, releases: Releases
) -> Trial:
    name, series = patch.patch.name, pinned.series
    work.clean()
    try:
        opened = open_patch(work, pinned, patch, releases)
    except BadPatchError as error:
        return Trial(name, remark=f"It cannot be opened: {error}")
    files = {"PATCHBOT_TASK": work.path.with_name("task.md"), "PATCHBOT_PATCH": work.path.with_name("old.patch")}
    commits = _commits(patch, series.version, releases)
    files["PATCHBOT_TASK"].write_text(task(series, patch, opened.conflicted, commits, entry.verify), encoding="utf-8")
    files["PATCHBOT_PATCH"].write_bytes(unpacked(patch.patch.content))
    untouched = work.snapshot(), work.unmerged()

    with _keeping_modes([work.path / path for path in opened.paths]):
        finished = run_command(command, work.path, entry.verify_timeout, _environment(files))

    log = "\n".join(printable(finished.output).splitlines()[-LAST_LINES:])
    if finished.status != 0:
        end = f"exited with {finished.status}" if finished.status else f"ran for over {entry.verify_timeout} seconds"
        return Trial(name, remark=f"The command {end}.", log=log, conclusive=finished.status not in NOT_RUNNABLE)
    if not work.exists():
        return Trial(name, remark="The command removed the work tree's repository.", log=log)
    try:
        if (snapshot := work.snapshot(), work.unmerged()) == untouched:
            return Trial(name, remark="The command changed nothing.", log=log)
        resolution = review.resolution(work, snapshot, opened, series)
        objections = review.objections(resolution, series, name, releases)
        if lost := list(dict.fromkeys(map(place, lost_edits(series, name, resolution.content, releases)))):
            objections.insert(0, f"The result lacks the patch's edit at {review.some(lost)}.")
        if objections:
            return Trial(name, remark=" ".join(objections))
        rewritten(pinned, name, resolution.content, releases)
    except review.UnfinishedError as error:
        return Trial(name, remark=error.problem, log=log)
    except (UsageError, BadPatchError) as error:
        return Trial(name, remark=str(error))
    left_out = review.new_sources(work)
    remark = f"It leaves out {review.some(left_out)}, which the command did not `git add`." if left_out else ""
    return Trial(name, resolution.content, remark)


@contextmanager
def _keeping_modes(paths: Sequence[Path]) -> Iterator[None]:
    """A tool that saves by replacing the file, as wiggle does, loses its executable bit."""

    def is_plain(path: Path) -> bool:
        return path.is_file() and not path.is_symlink()

    modes = {path: path.stat().st_mode for path in filter(is_plain, paths)}
    yield
    for path in filter(is_plain, modes):
        path.chmod(modes[path])


def _environment(files: Mapping[str, Path]) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if not WITHHELD.fullmatch(name)}
    return inherited | {name: str(path) for name, path in files.items()}


def _commits(patch: PatchReport, version: str, releases: Releases) -> list[Commit]:
    """Those that changed the conflicting lines, with their whole messages."""
    conflicts = [(hunk, hunk.conflict) for hunk in patch.hunks if hunk.conflict and hunk.conflict.commits]
    if not (conflicts and patch.patch.base and (history := releases.history(patch.patch.base.version, version))):
        return []
    ids = {commit.id for _, conflict in conflicts for commit in conflict.commits}
    paths = {hunk.file for hunk, _ in conflicts} | {conflict.where.file for _, conflict in conflicts if conflict.where}
    return [commit for commit in history.commits(paths) if commit.id in ids]


def _failed_verify(pinned: Report, results: Sequence[Trial], entry: SeriesSettings, releases: Releases) -> Trial | None:
    """Builds the settled patches with these. The other pending ones are left out."""
    if not entry.verify:
        return None
    try:
        for trial in results:
            pinned = rewritten(pinned, trial.name, trial.content, releases)
    except UsageError as error:
        return Trial(results[0].name, remark=str(error))
    patches = tuple(patch for patch in pinned.carried.patches if not patch.base and not patch.problem)
    settled = replace(pinned.carried, patches=patches)
    built = verify(Report(settled, (), settled), entry, releases)
    if built.outcome == "passed":
        return None
    remark = f"`verify` does not pass with the command's result. {built.reason}"
    return Trial(results[0].name, None, remark, built.excerpt, conclusive=built.outcome != "spurious")
