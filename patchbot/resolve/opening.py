"""Puts one patch into the work tree, above the settled patches before it."""

from collections.abc import Iterator
from itertools import takewhile

from patchbot.disk.overlay import Overlay
from patchbot.engine import Releases, patched_files, three_way
from patchbot.render import wording
from patchbot.render.reasons import reason_text
from patchbot.report import PatchReport, Report, Status
from patchbot.resolve.review import has_markers
from patchbot.resolve.session import Opened, fingerprint
from patchbot.resolve.worktree import WorkTree
from patchbot.tree import File


def open_patch(work: WorkTree, report: Report, patch: PatchReport, releases: Releases) -> Opened:
    series, name = report.series, patch.patch.name
    files = three_way(series, name, releases).files
    release = releases.trees([series.version])[series.version]

    work.rewind()
    stack: dict[str, File | None] = patched_files([], release, series.excluded)
    for earlier in takewhile(lambda other: other.name != name, report.carried.patches):
        if not earlier.base and not earlier.problem:
            changed = patched_files([earlier], Overlay(release, stack))
            stack |= changed
            work.stage(changed)
            work.commit(earlier.name)

    conflicted = [file for file in files if file.conflicted]
    work.stage({file.path: file.merged for file in files})
    work.mark_unmerged({file.path: (file.base, file.current, file.patched) for file in conflicted})
    return Opened(
        name=name,
        reason=reason_text(patch.reason),
        fingerprint=fingerprint(series, name),
        parent=work.head(),
        paths=tuple(file.path for file in files),
        conflicted=tuple(file.path for file in conflicted),
        unmarked=tuple(file.path for file in conflicted if not has_markers(file.merged)),
        gone=tuple(file.path for file in conflicted if file.current is None),
        hints=tuple(dict.fromkeys(_hints(patch))),
    )


def _hints(patch: PatchReport) -> Iterator[str]:
    """What the files do not show: the evidence for a drop, and where vanished code has gone."""
    if patch.status is Status.SUPERSEDED:
        if patch.cves:
            yield f"names {', '.join(patch.cves)}"
        yield from wording.evidence_lines(patch.evidence)
    for hunk in patch.hunks:
        if hunk.conflict and (home := hunk.conflict.likely_home):
            yield f"the code of {hunk.file} #{hunk.number} has most likely gone to {wording.place(home)}"
