"""A series as it stood at earlier commits of the downstream repository."""

import posixpath
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache, cached_property, partial
from itertools import product, takewhile

from msgspec import Struct, structs

from patchbot.disk.overlay import Overlay
from patchbot.errors import UsageError
from patchbot.project import pending
from patchbot.project.config import load_settings
from patchbot.project.hunks import beneath_each, changed_lines, hunk_places, hunks_digest
from patchbot.project.repository import Past
from patchbot.project.tracking import Tracked, read_entry, with_record
from patchbot.series import Base, Patch
from patchbot.settings import SETTINGS_FILE, SeriesSettings
from patchbot.tree import Tree, read_file

YEAR = timedelta(days=365)
LOOK_BACK = (YEAR, 4 * YEAR, None)
"""How far each try reads the log. git takes many seconds for all of a large repository's."""


class Earlier(Struct, frozen=True, dict=True):
    """The series at one commit."""

    tracked: Tracked
    tree: Tree
    commit: str

    @property
    def version(self) -> str:
        return self.tracked.series.version

    @cached_property
    def positions(self) -> dict[str, int]:
        """Of each patch, by its `hunks_digest`."""
        return {hunks_digest(patch): index for index, patch in enumerate(self.tracked.series.patches)}

    @cached_property
    def bases(self) -> dict[str, Base]:
        """What each patch was applied to then, by its `hunks_digest`."""
        patches = self.tracked.series.patches
        beneath = list(beneath_each(patches))
        return {digest: patches[at].base or Base(self.version, beneath[at]) for digest, at in self.positions.items()}

    def before_edits(self, patches: Mapping[str, Patch]) -> dict[str, str]:
        """For each of today's patches that has changed but kept a hunk's place, its digest now and then."""
        edited = {digest: patch for digest, patch in patches.items() if digest not in self.positions}
        gone = (patch for patch in self.tracked.series.patches if edited and hunks_digest(patch) not in patches)
        owners = {place: hunks_digest(patch) for patch in gone for place in hunk_places(patch)}
        return {now: owners[at] for now, patch in edited.items() for at in sorted(hunk_places(patch) & owners.keys())}

    def before_refresh(self, patches: Mapping[str, Patch]) -> dict[str, Patch]:
        """For each of today's patches that has changed, by its name: the one of that name then, or with its edits."""
        changed = [patch for digest, patch in patches.items() if digest not in self.positions]
        gone = [patch for patch in self.tracked.series.patches if changed and hunks_digest(patch) not in patches]
        by_name, by_edits = {patch.name: patch for patch in gone}, {changed_lines(patch): patch for patch in gone}
        return {
            now.name: then for now in changed if (then := by_name.get(now.name) or by_edits.get(changed_lines(now)))
        }


class SeriesPast:
    """Each question may raise ShallowError, and can be asked again once the checkout is deeper."""

    def __init__(self, tracked: Tracked, tree: Tree, past: Past) -> None:
        self._tracked = tracked
        self._tree = tree
        self._past = past
        self._at = cache(self._read)

    def last_move(self, since: datetime) -> Earlier | bool:
        """The series before its pin last moved. True where that may have been before `since`, False if it never has."""
        pin, entry = self._tracked.series.version, self._tracked.entry
        if (committed := self._at(self._past.head)) is None or committed.version != pin:
            return committed or False
        if not self._past.parents(self._past.head):
            return False
        # Many pins may share a file, and only the commits that touch this one are worth reading.
        is_spelt_out = entry.version and not any(location.submodule for _, location in entry.locations)
        for commit in self._past.changes(self._past.head, self._pin_paths, since, pin if is_spelt_out else None):
            before = [state for parent in self._past.parents(commit.id) if (state := self._at(parent))]
            if not before:
                return False
            if all(state.version != pin for state in before):
                return before[0]
        return True

    def before_changes(self, since: datetime) -> Earlier | None:
        """The series before the changes that its patches have had since then."""
        paths = [patch.path for patch in self._tracked.series.patches]
        return self._at(self._past.before_changes(paths, since)[-1]) if paths else None

    def has_pin(self) -> bool:
        """Whether the last commit has it, and not only the working tree."""
        committed = self._at(self._past.head)
        return committed is not None and committed.version == self._tracked.series.version

    def had_before_move(self, path: str, word: str) -> bool:
        """Whether the file held this word when the pin was still the previous one."""
        earlier = self.last_move(self._past.date(self._past.head) - YEAR)
        return isinstance(earlier, Earlier) and word.encode() in (read_file(earlier.tree, path) or b"")

    def bases_before_edits(self, patches: Mapping[str, Patch]) -> dict[str, Base]:
        """For each patch that was edited as the pin last moved, or since: the base that it had before."""
        earlier = self.last_move(self._past.date(self._past.head) - YEAR) if patches else None
        if not isinstance(earlier, Earlier):
            return {}
        digests = earlier.before_edits(patches)
        bases = self.bases(digests.values(), earlier.commit)
        return {now: bases[then] for now, then in digests.items() if then in bases}

    def bases_despite_reverts(self, digests: Collection[str], earlier: Earlier | None) -> dict[str, Base]:
        """A patch that is again as it was `earlier` has the base that it had then."""
        found = self.bases(digests, earlier.commit) if earlier else {}
        return found | self.bases(set(digests) - found.keys())

    def bases(self, digests: Collection[str], at: str | None = None) -> dict[str, Base]:
        """For each patch, the pin at the time that its hunks last changed, or that a person confirmed it."""
        found: dict[str, Base] = {}
        at = at or self._past.head
        starts = {at: {digest for digest in digests if self._holds(at, digest)}}
        while starts:
            start, wanted = starts.popitem()
            for digest, commit in self._last_changes(start, wanted):
                state = self._at(commit)
                assert state
                found[digest] = state.bases[digest]
                parents = () if digest in state.tracked.confirmed else self._past.parents(commit)
                # Only its header or its name changed.
                if parent := next((parent for parent in parents if self._holds(parent, digest)), None):
                    starts.setdefault(parent, set()).add(digest)
        return found

    def _last_changes(self, start: str, digests: Collection[str]) -> Iterator[tuple[str, str]]:
        """Each digest with the last commit that wrote or confirmed the patch. Failing that, with one that listed it."""
        if not digests or (state := self._at(start)) is None:
            return
        paths = {digest: state.tracked.series.patches[state.positions[digest]].path for digest in digests}
        record = pending.record_path(state.tracked.name)
        watched = {*paths.values(), record, state.tracked.recipe.path, *self._pin_paths}
        left = set(digests)
        for age in LOOK_BACK:
            log = self._past.changes(start, watched, self._past.date(start) - age if age else None)
            for commit, digest in product(log, sorted(left)):
                then = self._at(commit.id) if digest in left and commit.paths & {paths[digest], record} else None
                if then and digest in (then.positions if paths[digest] in commit.paths else then.tracked.confirmed):
                    left.remove(digest)
                    yield digest, commit.id
            if not left:
                return
        for digest in left:
            yield digest, [start, *takewhile(partial(self._holds, digest=digest), (commit.id for commit in log))][-1]

    def _holds(self, commit: str, digest: str) -> bool:
        return (state := self._at(commit)) is not None and digest in state.positions

    @cached_property
    def _pin_paths(self) -> list[str]:
        entry, recipe = self._tracked.entry, self._tracked.recipe.path
        if isinstance(entry.version, str):
            return [SETTINGS_FILE]
        return [location.path for _, location in entry.locations] or [self._home(recipe)]

    def _home(self, path: str) -> str:
        """A recipe's folder: the recipe itself may have a new name for each release."""
        return posixpath.dirname(path) if self._tree.read([path]) else path

    def _read(self, commit: str) -> Earlier | None:
        tree, now = Overlay(self._past.tree(commit), {}), self._tracked
        for entry in self._entries(tree):
            found = [item for item in read_entry(tree, entry) if isinstance(item, Tracked)]
            named = [item for item in found if item.name.rpartition("/")[2] == now.name.rpartition("/")[2]]
            if named or len(found) == 1:
                series = structs.replace((named or found)[0].series, name=now.name)
                tracked = with_record(tree, structs.replace((named or found)[0], series=series))
                return Earlier(tracked, tree, commit) if isinstance(tracked, Tracked) else None
        return None

    def _entries(self, tree: Tree) -> Iterator[SeriesSettings]:
        """The settings of that time, and then today's: a build is often older than its patchbot.yaml."""
        now, then = self._tracked.entry, self._entry_then(tree)
        for entry in filter(None, [then, None if then == now or isinstance(now.version, str) else now]):
            if self._tracked.name != now.name:  # One of many recipes, of which the others need not be read.
                recipe = self._tracked.recipe.path
                yield from (
                    structs.replace(entry, path=path or ".") for path in dict.fromkeys([recipe, self._home(recipe)])
                )
                yield structs.replace(entry, path=posixpath.join(self._home(recipe), posixpath.basename(entry.path)))
            else:
                yield entry

    def _entry_then(self, tree: Tree) -> SeriesSettings | None:
        now = self._tracked.entry
        with suppress(UsageError):
            if read_file(tree, SETTINGS_FILE) == read_file(self._tree, SETTINGS_FILE):
                return now
            entries = load_settings(tree).series
            by_name, by_path = {entry.name: entry for entry in entries}, {entry.path: entry for entry in entries}
            return by_name.get(now.name) or by_path.get(now.path)
        return None
