"""Upstream's source in the downstream repository itself, as git-buildpackage and vendoring keep it."""

import posixpath
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress

from msgspec import Struct

from patchbot.download import Downloads
from patchbot.engine import patched_files
from patchbot.errors import BadPatchError
from patchbot.report import Report
from patchbot.series import Series
from patchbot.tree import File, Tree

SAMPLE = 100


class ImportedSource(Struct, frozen=True):
    folder: str
    files: frozenset[str]
    """By their paths in the repository."""
    is_behind: bool
    """It is not yet that of the new release."""


def source_in(
    tree: Tree,
    paths: Collection[str],
    is_excluded: Callable[[str], bool],
    report: Report,
    old: str,
    downloads: Downloads,
) -> ImportedSource | None:
    """Found by the files that the patches change, and confirmed by the rest of the release."""
    targets = {hunk.file for patch in report.patches for hunk in patch.hunks}
    names = set(map(posixpath.basename, targets))
    alike = (path for path in paths if posixpath.basename(path) in names and not is_excluded(path))
    prefixes = Counter(path.removesuffix(file) for path in alike for file in targets if f"/{path}".endswith(f"/{file}"))
    if not prefixes:
        return None
    releases = downloads.trees([old, report.to])
    before, after = releases[old].listing(), releases[report.to].listing()
    changed = sorted(path for path in after if before.get(path) != after[path])
    changed = changed[:: len(changed) // SAMPLE + 1]
    present = set(paths)
    for prefix, _ in prefixes.most_common():
        files = frozenset(prefix + path for path in {*before, *after}) & present
        if 2 * len(files) <= min(len(before), len(after)):
            continue
        ours = tree.read([prefix + path for path in changed])
        found = {path: ours.get(prefix + path) for path in changed}
        is_old = _agreeing(found, releases[old], report.series)
        is_new = _agreeing(found, releases[report.to], report.carried)
        if is_old or is_new:
            return ImportedSource(prefix.rstrip("/"), files, is_behind=is_old > is_new)
    return None


def _agreeing(found: Mapping[str, File | None], release: Tree, series: Series) -> int:
    """How many of the files are the release's, with or without the patches applied."""
    states: list[Mapping[str, File | None]] = [release.read(found)]
    with suppress(BadPatchError):
        patches = [patch for patch in series.patches if not (patch.problem or patch.base)]
        states.append(patched_files(patches, release, tolerance=series.tolerance))
    return sum(
        any((known := state.get(path)) and known.content == file.content for state in states)
        for path, file in found.items()
        if file
    )
