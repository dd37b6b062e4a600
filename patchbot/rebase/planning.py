"""From a report to the commits that act on it."""

from collections.abc import Collection, Mapping, Sequence

from patchbot.disk.overlay import Overlay, contents
from patchbot.download import Download, Downloads
from patchbot.errors import UsageError
from patchbot.plan import Edit, Plan, Step
from patchbot.project import pending
from patchbot.project.tracking import Tracked
from patchbot.rebase import pins
from patchbot.rebase.context import Context
from patchbot.recipes.protocol import Bump, ReportOnlyError, Rewrite
from patchbot.render import commits
from patchbot.report import PatchReport, Report, Status
from patchbot.tree import Tree

Files = Mapping[str, bytes | None]


def plan_for(tracked: Tracked, report: Report, downloads: Downloads, context: Context) -> Plan:
    """Up to three commits, so that a reviewer can skim the first: the mechanical refresh, the drops, the merges."""
    _refuse_diverging_uses(report)
    tree, pin, noted = context.tree, tracked.series.version, _NotedDownloads(downloads)
    refreshed = tuple(patch for patch in report.patches if patch.refreshed is not None and not patch.dropped)
    mechanical = tuple(patch for patch in refreshed if patch.status is not Status.MERGED)
    merged = tuple(patch for patch in refreshed if patch.status is Status.MERGED)
    dropped = tuple(patch for patch in report.patches if patch.dropped)

    def rewrite(refreshed: tuple[PatchReport, ...], dropped: tuple[PatchReport, ...]) -> Rewrite:
        if report.to == pin and not refreshed and not dropped:
            return Rewrite({})
        return tracked.recipe.rewrite(Bump(report.to, refreshed, dropped, noted, context.author, context.now))

    try:
        first = rewrite(mechanical, ())
        second = rewrite(mechanical, dropped) if dropped else first
        last = rewrite(refreshed, dropped) if merged else second
    except ReportOnlyError as error:
        return Plan(todo=(str(error),))
    if tracked.series.upstream.key and report.to != pin:
        noted.release_download(report.to)  # Checks its signature, even where no checksum is written.
    spared = _spared(tracked, first, second)
    record = _record_edits(tree, tracked, report, last.renamed)
    digest = pins.new_checksum(tree, tracked, report.to, noted)

    def files(rewrite: Rewrite) -> Files:
        own = {path: content for path, content in rewrite.files.items() if path not in spared}
        # A pin may lie in a file that the recipe edits too, so it is set on top.
        located = pins.location_edits(Overlay.of(tree, own), tracked, report.to, digest)
        return {**record, **own, **located, **pins.settings_edit(tree, tracked, report.to, rewrite)}

    stages = [
        (commits.refresh_message(report, mechanical), files(first)),
        (commits.drop_message(report, dropped), files(second)),
        (commits.merge_message(report, merged), files(last)),
    ]
    mentions = pins.leftover_mentions(pins.location_edits(tree, tracked, report.to, digest), pin)
    return Plan(_steps(tree, stages), (*last.todo, *noted.unverified(but=pin), *mentions), last.blockers)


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

    def trees(self, versions: Collection[str]) -> Mapping[str, Tree]:
        return self._downloads.trees(versions)

    def download(self, url: str) -> Download:
        download = self._used[url] = self._downloads.download(url)
        return download

    def unverified(self, but: str) -> list[str]:
        doubtful = {used.url: used for key, used in self._used.items() if used and key != but and not used.verified}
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
    return removed & {use.path for use in tracked.shared} if edits_a_list else set()


def _record_edits(tree: Tree, tracked: Tracked, report: Report, renamed: Mapping[str, str]) -> Files:
    path, record = pending.record_path(tracked.name), pending.record_for(report.carried, renamed)
    if tracked.record == path and pending.says_the_same(path, contents(tree, [path])[path], record):
        return {}
    return {tracked.record or path: None} | {path: record}


def _steps(tree: Tree, stages: Sequence[tuple[str, Files]]) -> tuple[Step, ...]:
    """Each stage names every file that differs from the tree by then; a step holds what differs from the last."""
    original = contents(tree, [path for _, files in stages for path in files])
    steps, current = [], original
    for message, files in stages:
        wanted = {**original, **files}
        if edits := tuple(Edit(path, current[path], after) for path, after in wanted.items() if after != current[path]):
            steps.append(Step(message, edits))
        current = wanted
    return tuple(steps)
