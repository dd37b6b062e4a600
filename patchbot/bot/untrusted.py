"""The series that anyone's pull request touches. Its files are only read: it names no upstream and no command."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from patchbot.bot.carrying import moved_by_others
from patchbot.bot.observe import BaseBranch
from patchbot.errors import UsageError
from patchbot.project.config import load_settings
from patchbot.project.tracking import Tracked, track
from patchbot.recipes.protocol import Identifying
from patchbot.report import Failure
from patchbot.settings import SETTINGS_FILE, SeriesSettings, UpstreamSettings
from patchbot.tree import Tree

UNTRUSTED = "Not checked: its upstream is named only by this pull request. It is checked once that is merged."
UNREADABLE = "Not checked, as it cannot be read on the base branch either: {}"
BYPASSED = (
    "This pull request moves to {}, but the patch stays on {}, which another package keeps installed. "
    "Override that version, or give the new one a copy of the patch."
)
OTHER_UPSTREAM = "Not checked against the upstream that this pull request names, only against the base branch's."


def touched_series(base: BaseBranch, start: Tree, tree: Tree, changed: Collection[str]) -> Iterator[Tracked | Failure]:
    """As `tree` has them, which builds on `start`. A failure with exit status 0 is a series that may not be checked."""
    trusted = track(base.files.tree, base.settings)
    at_start = trusted if start is base.files.tree else _read(start)
    unchanged = {item.name: item for item in at_start if isinstance(item, Tracked)}
    before = {item.name: item for item in trusted if isinstance(item, Tracked)}
    entries = {entry.name: entry for entry in base.settings.series}
    for item in _read(tree):
        old, was = before.get(item.name), unchanged.get(item.name)
        if isinstance(item, Failure) and item in trusted:
            if _touches_unreadable(changed, item, entries.get(item.name)):
                yield Failure(item.name, UNREADABLE.format(item.message), 0)
        elif isinstance(item, Failure):
            if _touches(changed, old) if old else item.name != SETTINGS_FILE or SETTINGS_FILE in changed:
                yield item
        elif was and len(item.series.unpatched) > len(was.series.unpatched):
            yield Failure(item.name, BYPASSED.format(" and ".join(item.series.unpatched), item.series.version), 1)
        elif not was or _built(item) != _built(was) or any(path in changed for path in item.entry.files):
            given = entries[item.entry.name].upstream if item.entry.name in entries else None
            if (upstream := old.series.upstream if old else given) is None:
                yield Failure(item.name, UNTRUSTED, 0)
                continue
            entry = replace(item.entry, upstream=given, verify=None, resolve_with=None)
            item = moved_by_others(item, was.series.version) if was else item
            is_other = _source(item.series.upstream) not in (_source(upstream), was and _source(was.series.upstream))
            series = replace(item.series, upstream=upstream)
            yield replace(item, entry=entry, series=series, has_other_upstream=is_other)
            if is_other:
                yield Failure(item.name, OTHER_UPSTREAM, 0)


def _read(tree: Tree) -> list[Tracked | Failure]:
    try:
        return track(tree, load_settings(tree))
    except UsageError as error:
        return [Failure(SETTINGS_FILE, str(error), error.exit_status)]


def _built(tracked: Tracked) -> object:
    """What decides the source that the build gets."""
    identifiers = tracked.recipe.identifiers() if isinstance(tracked.recipe, Identifying) else ()
    return tracked.series, [one.values for one in identifiers]


def _source(upstream: UpstreamSettings) -> UpstreamSettings:
    """Without the settings that leave a release's files the same."""
    return replace(upstream, signature=None, key=None, timeout=1, find_history=True, links=())


def _touches_unreadable(changed: Collection[str], failure: Failure, entry: SeriesSettings | None) -> bool:
    """Which files it has is not known, beyond those that its entry or its error names."""
    places = (entry.path, *entry.files) if entry else ()
    return any(
        path in failure.message or any(f"{path}/".startswith(f"{place.rstrip('/')}/") for place in places)
        for path in changed
    )


def _touches(changed: Collection[str], tracked: Tracked) -> bool:
    files = {SETTINGS_FILE, tracked.record, *tracked.entry.files, *(patch.path for patch in tracked.series.patches)}
    return any(path in files or f"{path}/".startswith(f"{tracked.recipe.path}/") for path in changed)
