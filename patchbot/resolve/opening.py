"""Puts one patch into the work tree, above the settled patches before it."""

from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile

from patchbot.disk.overlay import Overlay
from patchbot.engine import Releases, patched_files, three_way
from patchbot.reasons import Reason
from patchbot.render import wording
from patchbot.render.reasons import reason_text
from patchbot.report import Doubt, PatchReport, Report, Status
from patchbot.resolve.review import has_markers
from patchbot.resolve.session import OpenPatch, fingerprint
from patchbot.resolve.worktree import WorkTree
from patchbot.series import Series
from patchbot.tree import File
from patchbot.upstream import MissingSubmodulesError

OPENABLE = (Status.CONFLICT, Status.SUPERSEDED)


def lay_release(work: WorkTree, series: Series, releases: Releases, say: Callable[[str], None]) -> None:
    release = releases.trees([series.version])[series.version]
    try:
        release.export(work.path)
    except MissingSubmodulesError as error:  # One that a patch touches has been read by now.
        say(f"The work tree is made without what could not be fetched: {error}")
    work.create(patched_files([], release, series.excluded), f"{series.name} {series.version}")


def open_patch(work: WorkTree, report: Report, patch: PatchReport, releases: Releases) -> OpenPatch:
    series, name = report.series, patch.patch.name

    def label(reasons: Sequence[Reason]) -> str:
        return wording.one_line(f"upstream {series.version}: {' '.join(map(reason_text, reasons))}").removesuffix(":")

    merge = three_way(series, name, releases, label)
    files = merge.files
    release = releases.trees([series.version])[series.version]

    work.rewind()
    stack: dict[str, File | None] = patched_files([], release, series.excluded)
    for earlier in takewhile(lambda other: other.name != name, report.carried.build_with(name).patches):
        if not earlier.base and not earlier.problem:
            changed = patched_files([earlier], Overlay(release, stack), (), series.tolerance)
            stack |= changed
            work.stage(changed)
            work.commit(earlier.name)

    conflicted = [file for file in files if file.conflicted]
    work.stage({file.path: file.merged for file in files})
    work.mark_unmerged({file.path: (file.base, file.current, file.patched) for file in conflicted})
    unmarked = tuple(file.path for file in conflicted if not has_markers(file.merged))
    return OpenPatch(
        name=name,
        reason=reason_text(patch.reason),
        fingerprint=fingerprint(series, name),
        parent=work.head(),
        paths=tuple(file.path for file in files),
        conflicted=tuple(file.path for file in conflicted),
        unmarked=unmarked,
        gone=tuple(file.path for file in conflicted if file.current is None),
        hints=tuple(dict.fromkeys([*_hints(patch, series, unmarked), *map(_doubt, merge.doubts())])),
    )


def _hints(patch: PatchReport, series: Series, unmarked: Sequence[str]) -> Iterator[str]:
    """What the files do not show: the evidence for a drop, reasons that have no marker, and where code has gone."""
    if patch.suggestion:
        name, here = patch.patch.name, (series.name, "--to", series.version)
        accepts = (word for one in (*patch.suggestion.needs, name) for word in ("--accept", one))
        yield f"It has a suggestion. To see it: {wording.command('check', *here, '--show', name)}"
        yield f"To take it: {wording.command('refresh', *here, *accepts)}"
    if patch.status is Status.SUPERSEDED:
        if patch.cves:
            yield f"names {', '.join(patch.cves)}"
        yield from wording.evidence_lines(patch.evidence)
    for hunk in patch.hunks:
        if hunk.conflict and hunk.file in unmarked:
            yield f"{hunk.file}: {reason_text(hunk.conflict.reason)}"
        if hunk.conflict and (home := hunk.conflict.likely_home):
            yield wording.likely_home(hunk, home)


def _doubt(doubt: Doubt) -> str:
    return f"Doubt: {reason_text(doubt.reason)} {wording.doubted_line(doubt)}"
