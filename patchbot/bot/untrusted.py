"""The series that anyone's pull request touches. Its files are only read: it names no upstream and no command."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from patchbot.bot.observe import BaseBranch
from patchbot.errors import UsageError
from patchbot.project.config import load_settings
from patchbot.project.tracking import Tracked, track
from patchbot.report import Failure
from patchbot.settings import SETTINGS_FILE
from patchbot.tree import Tree

UNTRUSTED = "Not checked: its upstream is named only by this pull request. It is checked once that is merged."
BYPASSED = (
    "This pull request moves to {}, but the patch stays on {}, which another package keeps installed. "
    "Override that version, or give the new one a copy of the patch."
)
OTHER_UPSTREAM = "The base branch's upstream was used, not this pull request's."


def touched_series(base: BaseBranch, start: Tree, tree: Tree, changed: Collection[str]) -> Iterator[Tracked | Failure]:
    """As `tree` has them, which builds on `start`. A failure with exit status 0 is a series that may not be checked."""
    trusted = track(base.files.tree, base.settings)
    unchanged = {
        item.name: item.series
        for item in (trusted if start is base.files.tree else _read(start))
        if isinstance(item, Tracked)
    }
    before = {item.name: item for item in trusted if isinstance(item, Tracked)}
    entries = {entry.name: entry for entry in base.settings.series}
    for item in _read(tree):
        old = before.get(item.name)
        if isinstance(item, Failure):
            is_theirs = _touches(changed, old) if old else item.name != SETTINGS_FILE or SETTINGS_FILE in changed
            if is_theirs and item not in trusted:
                yield item
        elif (was := unchanged.get(item.name)) and len(item.series.unpatched) > len(was.unpatched):
            yield Failure(item.name, BYPASSED.format(" and ".join(item.series.unpatched), item.series.version), 1)
        elif item.series != unchanged.get(item.name) or any(path in changed for path in item.entry.files):
            given = entries[item.entry.name].upstream if item.entry.name in entries else None
            if (upstream := old.series.upstream if old else given) is None:
                yield Failure(item.name, UNTRUSTED, 0)
                continue
            notes = (OTHER_UPSTREAM,) * (upstream != item.series.upstream) + item.series.notes
            entry = replace(item.entry, upstream=given, verify=None, resolve_with=None)
            yield replace(item, entry=entry, series=replace(item.series, upstream=upstream, notes=notes))


def _read(tree: Tree) -> list[Tracked | Failure]:
    try:
        return track(tree, load_settings(tree))
    except UsageError as error:
        return [Failure(SETTINGS_FILE, str(error), error.exit_status)]


def _touches(changed: Collection[str], tracked: Tracked) -> bool:
    files = {SETTINGS_FILE, tracked.record, *tracked.entry.files, *(patch.path for patch in tracked.series.patches)}
    return any(path in files or f"{path}/".startswith(f"{tracked.recipe.path}/") for path in changed)
