"""From a report to the commits that act on it."""

import posixpath
from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec import Struct, structs

from patchbot.disk.overlay import Overlay, contents
from patchbot.download import Download, Downloads
from patchbot.errors import UsageError
from patchbot.plan import Edit, Plan, Step
from patchbot.project import pending
from patchbot.project.hunks import beneath_each, hunks_digest
from patchbot.project.tracking import Tracked
from patchbot.rebase import pins
from patchbot.rebase.context import Context
from patchbot.rebase.edits import reviewed_edits
from patchbot.rebase.leftovers import Files, Findings, Leftovers, Outdated
from patchbot.rebase.resuming import is_resumed
from patchbot.recipes import as_renamed
from patchbot.recipes.protocol import Bump, Pinning, ReportOnlyError, Rewrite
from patchbot.render import commits
from patchbot.report import PatchReport, Report, Status
from patchbot.series import Base, Patch
from patchbot.tree import GITLINK, REGULAR, File, Tree, follow_links
from patchbot.upstream import Upstream

Patches = tuple[PatchReport, ...]


class Outcome(Struct, frozen=True):
    tracked: Tracked
    report: Report
    plan: Plan

    @property
    def needs_person(self) -> bool:
        return self.report.needs_person or bool(self.plan.blockers)


class Stage(Struct, frozen=True):
    """The repository after one of a plan's commits."""

    rewrite: Rewrite
    found: Findings
    files: Files
    """Every one that differs from the tree by then."""
    modes: Mapping[str, int]
    renamed: Mapping[str, str]


def plan_for(tracked: Tracked, report: Report, upstream: Upstream, context: Context) -> Plan:
    """A commit for each kind of change, so that a reviewer can skim the first.

    They are the mechanical refresh, the drops, the merges, and the suggestions that a person accepted.
    """
    _refuse_diverging_uses(report)
    try:
        return _Planner(tracked, report, upstream, context).plan()
    except ReportOnlyError as error:
        return Plan(todo=(str(error),))


class _Planner:
    def __init__(self, tracked: Tracked, report: Report, upstream: Upstream, context: Context) -> None:
        self._tracked, self._report, self._context, self._tree = tracked, report, context, context.tree
        self._reviewed_edits = reviewed_edits(tracked.series, report, upstream)
        self._downloads = _NotedDownloads(upstream)
        self._outdated = Outdated(tracked, report, upstream, self._downloads, context)
        self._leftovers = Leftovers(tracked, report, self._outdated, context.tree)
        self._pin = pins.pin_for(tracked, report.to, upstream)

    def plan(self) -> Plan:
        tracked, report = self._tracked, self._report
        refreshed = tuple(patch for patch in report.patches if patch.refreshed is not None and not patch.dropped)
        accepted = tuple(patch for patch in refreshed if patch.suggestion)
        carried = tuple(patch for patch in refreshed if not patch.suggestion)
        mechanical = tuple(patch for patch in carried if patch.status is not Status.MERGED)
        merged = tuple(patch for patch in carried if patch.status is Status.MERGED)
        droppable = tuple(patch for patch in report.patches if patch.dropped)

        first = self._stage(mechanical, ())
        second = self._stage(mechanical, droppable, first) if droppable else first
        mismatches = tracked.mismatches if report.to == tracked.series.version else ()
        listed, is_blocked = second.found.listed, second.found.behind or second.found.stale or mismatches
        held = tuple(patch for patch in droppable if is_blocked or patch.patch.path in listed)
        dropped = tuple(patch for patch in droppable if patch not in held)
        if held:
            second = self._stage(mechanical, dropped, first) if dropped else first
        third = self._stage(carried, dropped, first) if merged else second
        last = self._stage(refreshed, dropped, first) if accepted else third
        if tracked.series.upstream.key and report.to != tracked.series.version:
            self._downloads.release_download(report.to)  # Checks its signature, even where no checksum is written.

        record = self._record_edits(last, held)
        stages = [
            (commits.refresh_message(report, mechanical), first),
            (commits.drop_message(report, dropped), second),
            (commits.merge_message(report, merged), third),
            (commits.accept_message(report, accepted), last),
        ]
        return Plan(
            steps=tuple(_steps(self._tree, stages, record)),
            todo=(
                *last.rewrite.todo,
                *self._downloads.unverified(but=self._outdated.olds or [tracked.series.version]),
                *last.found.todo,
            ),
            blockers=(*mismatches, *last.rewrite.blockers, *structs.replace(last.found, listed=listed).blockers),
            lock_update=last.rewrite.lock_update,
            held=tuple(patch.patch.name for patch in held),
        )

    def _stage(self, refreshed: Patches, dropped: Patches, before_drops: Stage | None = None) -> Stage:
        tracked, tree = self._tracked, self._tree
        rewrite = self._rewrite(refreshed, dropped)
        spared = _spared(tracked, before_drops.rewrite, rewrite) if before_drops else set()
        files = {path: content for path, content in rewrite.files.items() if path not in spared}
        # A pin may lie in a file that the recipe edits too, so it is set on top.
        files |= pins.location_edits(Overlay.of(tree, files), tracked, self._report.to, self._downloads)
        found = self._leftovers.search(files, rewrite)
        files, modes = self._outdated.renames.applied(found.files, rewrite.modes)
        renamed = {**dict(self._renamed_patches()), **rewrite.renamed}

        def moved(path: str) -> str:
            now = as_renamed(tree, path)
            if (rewrite.path or now != path) and follow_links(tree, now) == tracked.recipe.path:
                return rewrite.path or now
            return self._outdated.renames.moved(pins.without_names(path, {patch.patch.path for patch in dropped}))

        version = self._pin if tracked.entry.version == tracked.series.version != self._pin else None
        files |= pins.settings_edit(tree, tracked.entry, version, moved, renamed)
        files |= rewrite.restored
        if rewrite.derive:
            kept = {path: file.mode for path, file in tree.read(files).items()} | modes
            edited = {path: None if new is None else File(new, kept.get(path, REGULAR)) for path, new in files.items()}
            files |= rewrite.derive(Overlay(tree, edited))
        return Stage(rewrite, found, files, modes, renamed)

    def _rewrite(self, refreshed: Patches, dropped: Patches) -> Rewrite:
        series, report, context = self._tracked.series, self._report, self._context
        if report.to == series.version and not (refreshed or dropped or series.faults or is_resumed(self._tracked)):
            return Rewrite({})
        behind = frozenset(patch.patch.name for patch in report.pending)
        bump = Bump(report.to, refreshed, dropped, self._downloads, context.author, context.now, pending=behind)
        sharing = (use for use in self._tracked.shared if use.path is None and not use.same_recipe)
        companions = frozenset(use.recipe for use in sharing if use.recipe)
        bump = structs.replace(bump, completes=self._tracked.is_behind, companions=companions)
        return self._tracked.recipe.rewrite(bump)

    def _renamed_patches(self) -> Iterator[tuple[str, str]]:
        for patch in self._tracked.series.patches if self._outdated.renames.moves else ():
            parts = self._outdated.renames.moved(patch.path).split("/")
            name = posixpath.join(*parts[-len(patch.name.split("/")) :])
            if patch.path.endswith(patch.name) and name != patch.name:
                yield patch.name, name

    def _record_edits(self, last: Stage, held: Patches) -> Files:
        tracked, path = self._tracked, pending.record_path(self._tracked.name)
        patches = (*self._report.carried.patches, *self._with_bases(held))
        # Whoever takes this plan has seen its doubts and accepted conflicts. The history would raise them again.
        seen = (one for one in self._report.patches if one.doubts or (one.suggestion and one.status.settled))
        reviewed = (one.patch for one in seen if _has_the_same_hunks(one))
        stays = self._report.to == tracked.series.version and tracked.confirmed
        names = {patch.name for patch in tracked.series.patches if stays and hunks_digest(patch) in tracked.confirmed}
        renumbered = (patch for patch in patches if patch.name in names)
        record = pending.record_for(
            structs.replace(self._report.carried, patches=patches),
            last.renamed,
            former=self._outdated.olds if last.found.behind else (),
            stale=last.found.stale,
            confirmed=tracked.confirming(*reviewed, *renumbered, *self._reviewed_edits).confirmed,
        )
        record = record and structs.replace(record, version=self._pin)
        recorded = pending.read_record(self._tree, path, tracked.series) if tracked.record == path else None
        if record and recorded and pending.says_the_same(record, recorded):
            return {}
        return {tracked.record or path: None} | {path: pending.encode(record) if record else None}

    def _with_bases(self, held: Patches) -> Iterator[Patch]:
        """From its base, a later refresh finds again that upstream has the patch."""
        series, patches = self._tracked.series, [patch.patch for patch in held]
        for patch, beneath in zip(series.patches, beneath_each(series.patches), strict=True) if held else ():
            if patch in patches:
                yield structs.replace(patch, base=patch.base or Base(series.version, beneath))


def _has_the_same_hunks(report: PatchReport) -> bool:
    refreshed = structs.replace(report.patch, content=report.refreshed or report.patch.content)
    return hunks_digest(refreshed) == hunks_digest(report.patch)


class _NotedDownloads:
    """Sees which downloads a plan rests on: a new checksum blesses whatever was fetched."""

    def __init__(self, downloads: Downloads) -> None:
        self._downloads = downloads
        self._used: dict[str, Download | None] = {}

    def release_download(self, version: str) -> Download | None:
        download = self._used[version] = self._downloads.release_download(version)
        return download

    def sdist_download(self, project: str, version: str) -> Download:
        download = self._used[f"{project} {version}"] = self._downloads.sdist_download(project, version)
        return download

    def submodule_commit(self, version: str, path: str) -> str | None:
        return self._downloads.submodule_commit(version, path)

    def commit(self, version: str) -> str | None:
        return self._downloads.commit(version)

    def identifiers(self, version: str, kind: str) -> list[str]:
        return self._downloads.identifiers(version, kind)

    def is_on_branch(self, version: str, branch: str) -> bool | None:
        return self._downloads.is_on_branch(version, branch)

    def trees(self, versions: Collection[str]) -> Mapping[str, Tree]:
        return self._downloads.trees(versions)

    def download(self, url: str) -> Download:
        download = self._used[url] = self._downloads.download(url)
        return download

    def unverified(self, but: Collection[str]) -> list[str]:
        doubtful = {used.url: used for key, used in self._used.items() if used and key not in but and not used.verified}
        return [
            f"{download.filename} was not verified by a signature or a published checksum. "
            f"Compare its SHA-256 with upstream's: {download.digests['sha256']}"
            for download in doubtful.values()
        ]


def _refuse_diverging_uses(report: Report) -> None:
    """A file that is applied twice, in two folders or once in reverse, can only change where both uses agree."""
    fates: dict[str, tuple[bytes | None, bool]] = {}
    for patch in report.patches:
        fate = patch.refreshed, patch.dropped
        if not patch.patch.problem and fates.setdefault(patch.patch.path, fate) != fate:
            raise UsageError(f"{patch.patch.path} is applied twice, and the uses now differ. Give each its own copy.")


def _spared(tracked: Tracked, before_drops: Rewrite, after_drops: Rewrite) -> set[str]:
    """The dropped files that another series needs. They can stay only where a list, not the folder, names patches."""
    edits_a_list = any(
        content != before_drops.files.get(path) and not path.endswith(".gitkeep")
        for path, content in after_drops.files.items()
    )
    removed = {path for path, content in after_drops.files.items() if content is None}
    # A recipe knows what its own other series list, and one on the same pin drops the same patches.
    is_recipe = isinstance(tracked.recipe, Pinning)
    alike = {use.other for use in tracked.shared if use.same_recipe or (use.path is None and is_recipe)}
    return removed & {use.path for use in tracked.shared if use.other not in alike} if edits_a_list else set()


def _steps(tree: Tree, stages: Sequence[tuple[str, Stage]], record: Files) -> Iterator[Step]:
    """A step holds what differs from the stage before."""
    paths = [*record, *(path for _, stage in stages for path in stage.files)]
    current = original = contents(tree, paths)
    links = {path: GITLINK for path, file in tree.read(paths).items() if file.mode == GITLINK}
    for message, stage in stages:
        wanted, modes = {**original, **record, **stage.files}, {**links, **stage.modes}
        changed = (path for path in wanted if wanted[path] != current[path])
        edits = tuple(Edit(path, current[path], wanted[path], modes.get(path)) for path in changed)
        # The record alone is worth no commit where another follows.
        is_record_only = all(edit.path in record for edit in edits)
        if edits and not (is_record_only and stage.files != stages[-1][1].files):
            yield Step(message, edits)
            current = wanted
