"""From a run's summary to the branches, paths and upstreams whose changes call for another."""

import posixpath
import re
from collections.abc import Iterator

from patchbot.app.jobs import Watch
from patchbot.bot.job import Summary
from patchbot.project import pending
from patchbot.project.tracking import Tracked
from patchbot.settings import SETTINGS_FILE
from patchbot.tree import inside
from patchbot.upstream.urls import without_login


def watch_of(summary: Summary, server: str) -> Watch:
    paths = {SETTINGS_FILE, pending.FOLDER}
    upstreams: set[str] = set()
    for result in summary.results:
        if result.tracked is None:
            paths.add("")  # Nothing tells which file would mend a series that could not be read.
        else:
            paths.update(fixed_part(path) for path in paths_of(result.tracked))
            upstreams.update(upstreams_on(server, result.tracked))
    bases = {result.base for result in summary.results}
    return Watch(tuple(sorted(bases)), tuple(sorted(outermost(paths))), tuple(sorted(upstreams)))


def paths_of(tracked: Tracked) -> Iterator[str]:
    entry, recipe, upstream = tracked.entry, tracked.recipe.path, tracked.series.upstream
    patches = [patch.path for patch in tracked.series.patches]
    is_folder = any(patch.startswith(f"{recipe}/") for patch in patches)
    yield from (entry.path, recipe if is_folder else posixpath.dirname(recipe), *patches)
    yield from entry.files
    yield from filter(None, (upstream.directory, upstream.key))


def fixed_part(path: str) -> str:
    """The folder above a glob's first wildcard, a template's first placeholder, or a name that JSON cannot hold."""
    return inside(re.split(r"[^/]*[*?\[{\udc80-\udcff]", path)[0]) or ""


def outermost(paths: set[str]) -> Iterator[str]:
    for path in paths:
        parts = path.split("/") if path else []
        if not any("/".join(parts[:count]) in paths for count in range(len(parts))):
            yield path


def upstreams_on(server: str, tracked: Tracked) -> Iterator[str]:
    for url in filter(None, (tracked.series.upstream.git, tracked.series.upstream.archive)):
        if match := re.match(rf"{re.escape(server.lower())}/([\w.-]+/[\w.-]+)", without_login(url).lower()):
            yield match[1].removesuffix(".git")
