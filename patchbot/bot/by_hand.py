"""Reports on a branch of patchbot's that a person has pushed to, as they left it."""

import re
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from patchbot.bot.carrying import faults, unrefreshed
from patchbot.bot.observe import Situation
from patchbot.bot.update import SeriesUpdate, Update
from patchbot.errors import UsageError
from patchbot.plan import Plan
from patchbot.project.config import load_settings
from patchbot.project.tracking import Tracked, track
from patchbot.rebase import Outcome
from patchbot.report import Failure, Report, Status
from patchbot.settings import SETTINGS_FILE
from patchbot.tree import Tree


def series_in(tree: Tree, situation: Situation) -> list[Tracked]:
    names = [tracked.name for tracked in situation.group]
    try:
        found = {item.name: item for item in track(tree, load_settings(tree), names)}
        if failure := next((item for item in found.values() if isinstance(item, Failure)), None):
            raise UsageError(failure.message)
    except UsageError as error:
        raise UsageError(f"on the branch {situation.branch}: {error}") from None
    return [item for name in names if isinstance(item := found.get(name), Tracked)]


def as_left_by_hand(situation: Situation, update: Update, checked: Sequence[Outcome]) -> Update:
    theirs, reports = [outcome.tracked for outcome in checked], [outcome.report for outcome in checked]
    forked = series_in(situation.fork_point, situation) if situation.fork_point else situation.group
    series = []
    for one, report, *sides in zip(update.series, reports, situation.group, theirs, forked, strict=True):
        now, *known = ({(patch.name, patch.content) for patch in side.series.patches} for side in sides)
        # Merging the pull request would leave these on a release that nobody has carried them to.
        series.append(_series_left_by_hand(one, report, {name for name, _ in now.difference(*known)}))
    found = [fault for outcome in checked for fault in faults(outcome)]
    blockers = dict.fromkeys([*found, *_standing_blockers(situation, update.plan, theirs)])
    return replace(update, series=tuple(series), blockers=tuple(blockers))


def _standing_blockers(situation: Situation, plan: Plan, theirs: Sequence[Tracked]) -> Iterator[str]:
    """One stands until a person has changed the settings or a file that it names; failing those, more than patches."""
    if not (plan.blockers and situation.files):
        return
    tree = situation.files.tree
    ours: Mapping[str, bytes | None] = {edit.path: edit.after for edit in plan.edits}
    files = tree.read(situation.changed)
    edited = {
        path
        for path in situation.changed
        if path not in ours or ours[path] != (files[path].content if path in files else None)
    }
    patches = {patch.path for tracked in (*situation.group, *theirs) for patch in tracked.series.patches}
    others = {path for path in edited - patches if not path.startswith(".patchbot/")}
    everything = set(situation.base.files.tree.paths())
    for blocker in plan.blockers:
        named = everything.intersection(word.strip("`.,:;()") for word in re.split(r"[\s:]", blocker)) - patches
        if not (others & {SETTINGS_FILE, *named} if named else others):
            yield blocker


def _series_left_by_hand(update: SeriesUpdate, branch: Report, unmerged: set[str]) -> SeriesUpdate:
    """The branch's own report decides. Where it merely finds our refresh in order, what we measured stays."""
    ours = {result.patch.name: result for result in update.report.patches}
    written = {patch.name: patch.content for patch in update.report.carried.patches}
    by_content = {content: name for name, content in written.items()}  # EasyBuild renames what it refreshes.
    theirs = [
        (result.patch.name if result.patch.name in ours else by_content.get(result.patch.content, ""), result)
        for result in branch.patches
    ]
    listed = {name for name, _ in theirs} | unmerged
    dropped = [result for name, result in ours.items() if result.dropped and name not in listed]
    untouched = {
        name: ours[name]
        for name, result in theirs
        if name in written
        and written[name] == result.patch.content
        and result.status is Status.CLEAN
        and not ours[name].pending
    }
    patches = (*(untouched.get(name, result) for name, result in theirs), *dropped)
    removed = [name for name, result in ours.items() if not result.dropped and name not in listed]
    notes = (*(f"`{name}` was removed or renamed by hand." for name in removed), *branch.notes)
    return replace(
        update,
        report=replace(branch, series=update.report.series, patches=patches, notes=notes),
        changes=(*untouched.values(), *dropped),
        unrefreshed=unrefreshed(branch),
        unmerged=tuple(result for name, result in ours.items() if name in unmerged),
    )
