"""A check run on anyone's pull request. Its files are only read: it names no upstream and runs no command."""

from collections.abc import Iterator, Sequence
from contextlib import closing

from msgspec.structs import replace

from patchbot.engine import carry
from patchbot.errors import UsageError
from patchbot.github.client import Client
from patchbot.github.clone import Clone
from patchbot.github.job import Job, NoSettingsError
from patchbot.github.proposal import unrefreshed
from patchbot.github.records import Annotation, Check
from patchbot.github.situation import Base, read_base
from patchbot.project.config import load_settings
from patchbot.project.tracking import Tracked, track
from patchbot.render import wording
from patchbot.render.markdown import report as sections
from patchbot.render.markdown.fitting import OMISSION, Section, fit
from patchbot.render.markdown.text import code, text
from patchbot.render.reasons import reason_text
from patchbot.report import Failure, HunkReport, PatchReport, Report, Status
from patchbot.series import Base as PatchBase
from patchbot.series import Series
from patchbot.settings import SETTINGS_FILE, Location
from patchbot.tree import Tree
from patchbot.upstream import Access, open_upstream

MOST_SERIES, MOST_ANNOTATIONS = 20, 500
LEVELS = {Status.OFFSET: "notice", Status.FUZZ: "warning"}
UNTRUSTED = "Not checked: its upstream is named only by this pull request. It is checked once that is merged."


def check_pull(job: Job, number: int) -> Check | None:
    """None where the pull request is closed, or touches no series."""
    with closing(Clone(job.clone, job.connection)) as clone, closing(Client(job.connection)) as client:
        pull = client.pull(number)
        if pull.state != "open" or pull.head.sha is None:
            return None
        try:
            base = read_base(client, clone, pull.base.ref)
        except NoSettingsError:
            return None
        changed = {path.removeprefix(clone.folder) for path in client.changed_files(number)}
        results = list(_check(base, _as_merged(client, clone, base, pull.head.sha), changed, job.access))
        if not results:
            return None
        check = _conclude(results, clone.folder)
        if not job.dry_run:
            client.post_check(pull.head.sha, check)
        return check


def _as_merged(client: Client, clone: Clone, base: Base, head: str) -> Tree:
    """Or a pull request that lags behind a bump would be blamed for the patches that the bump has refreshed."""
    fork = client.merge_base(base.commit, head)
    merged = clone.merged(fork, base.commit, head) if fork and fork != base.commit else None
    return merged or clone.tree(head)


def _check(base: Base, tree: Tree, changed: set[str], access: Access) -> Iterator[Report | Failure]:
    """A failure with exit status 0 is a series that may not be checked."""
    trusted = track(base.tree, base.settings)
    before = {item.name: item for item in trusted if isinstance(item, Tracked)}
    upstreams = {entry.name: entry.upstream for entry in base.settings.series}
    try:
        found = track(tree, load_settings(tree) if SETTINGS_FILE in changed else base.settings)
    except UsageError as error:
        found = [Failure(SETTINGS_FILE, str(error), error.exit_status)]
    for item in found:
        old = before.get(item.name)
        if isinstance(item, Failure):
            if item not in trusted and (old is None or _touches(changed, old)):
                yield item
        elif _touches(changed, item) and not (old and old.series == item.series):
            if (upstream := old.series.upstream if old else upstreams.get(item.entry.name)) is None:
                yield Failure(item.name, UNTRUSTED, 0)
                continue
            series = replace(_bumped(old.series, item.series) if old else item.series, upstream=upstream)
            notes = ["The base branch's upstream was used, not this pull request's."] * (
                upstream != item.series.upstream
            )
            try:
                report = carry(series, series.version, open_upstream(upstream, tree, access))
                yield replace(report, notes=(*notes, *report.notes))
            except UsageError as error:
                yield item.failure(error)


def _touches(changed: set[str], tracked: Tracked) -> bool:
    entry = tracked.entry
    pins = [entry.version.file] if isinstance(entry.version, Location) else []
    files = {SETTINGS_FILE, tracked.record, *pins, *(patch.path for patch in tracked.series.patches)}
    return any(path in files or f"{path}/".startswith(f"{tracked.recipe.path}/") for path in changed)


def _bumped(old: Series, new: Series) -> Series:
    """Where the version moves, a patch that keeps its bytes is followed from the release that it was good for."""
    if old.version == new.version:
        return new
    bases = {
        patch.content: patch.base or PatchBase(old.version, tuple(p for p in old.patches[:index] if not p.base))
        for index, patch in enumerate(old.patches)
    }
    return replace(
        new, patches=tuple(replace(patch, base=patch.base or bases.get(patch.content)) for patch in new.patches)
    )


def _conclude(results: Sequence[Report | Failure], folder: str) -> Check:
    reports = [result for result in results if isinstance(result, Report)]
    failures = [result for result in results if isinstance(result, Failure)]
    patches = [patch for report in reports for patch in report.patches]
    shown = sorted(results, key=_fails, reverse=True)[:MOST_SERIES]
    omitted = [Section(OMISSION.format(len(results) - len(shown)))] * (len(results) > len(shown))
    unchecked = [f"{len(failures)} not checked"] if failures else []
    annotations = [note for patch in sections.by_attention(patches) for note in _annotations(patch, folder)]
    return Check(
        "failure" if _fails(shown[0]) else "neutral" if failures else "success",
        ", ".join([wording.tally(patches), *unchecked] if reports else unchecked),
        fit([*(section for result in shown for section in _sections(result)), *omitted]),
        tuple(annotations[:MOST_ANNOTATIONS]),
    )


def _fails(result: Report | Failure) -> bool:
    return bool(result.exit_status if isinstance(result, Failure) else result.pending or unrefreshed(result))


def _sections(result: Report | Failure) -> list[Section]:
    if isinstance(result, Failure):
        return [Section(f"## {text(result.name)}", [[text(result.message)]], separator="\n\n")]
    refresh = code(wording.command("refresh", result.series.name, "--to", result.to))
    stale = [f"`{patch.patch.name}` is {patch.status}: {reason_text(patch.reason)}" for patch in unrefreshed(result)]
    drifted = any(patch.refreshed or patch.dropped for patch in result.patches)
    return [
        Section(f"## {text(result.series.name)} at {text(result.to)}" + f"\n\nTo refresh it, run {refresh}." * drifted),
        *sections.attention(result, todo=stale),
        *sections.drift(result),
        *sections.bullets("Notes", result.notes),
    ]


def _annotations(patch: PatchReport, folder: str) -> Iterator[Annotation]:
    def note(line: int | None, status: Status, message: str) -> Annotation:
        path, level = wording.printable(folder + patch.patch.path), LEVELS.get(status, "failure")
        return Annotation(path, line or 1, line or 1, level, status, wording.one_line(message)[:1000])

    drifting = [hunk for hunk in patch.hunks if hunk.status is not Status.CLEAN]
    if drifting and patch.status in (Status.OFFSET, Status.FUZZ, Status.MERGED, Status.CONFLICT):
        yield from (note(hunk.patch_line, hunk.status, _drift(hunk, patch)) for hunk in drifting)
    elif patch.status is not Status.CLEAN:
        yield note(None, patch.status, reason_text(patch.reason))


def _drift(hunk: HunkReport, patch: PatchReport) -> str:
    which = f"Hunk {hunk.number} of {hunk.file}"
    if hunk.status in (Status.OFFSET, Status.FUZZ) and hunk.line is not None:
        return f"{which} applies at line {hunk.line}, with offset {hunk.offset or 0:+} and fuzz {hunk.fuzz}."
    return f"{which}: {reason_text(hunk.conflict.reason) if hunk.conflict else reason_text(patch.reason)}"
