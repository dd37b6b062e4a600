"""Each patch of a series on the tree that it was last good for."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache

from msgspec import Struct

from patchbot.diff import PatchFile
from patchbot.engine.apply import Application, Section, apply_patch, read_patch
from patchbot.engine.release import Release
from patchbot.engine.stack import Stack
from patchbot.engine.targets import possible_paths
from patchbot.errors import BadPatchError
from patchbot.series import Base, Patch, Series


class Original(Struct, frozen=True):
    patch: Patch
    base: Base
    parsed: PatchFile | None = None
    applied: Application | None = None
    """On its base. Both are None where the patch cannot be read."""
    problem: str | None = None
    """Why it cannot be read, or does not apply to its base."""

    @property
    def sections(self) -> Sequence[Section]:
        return self.applied.sections if self.applied else ()


def originals(series: Series, releases: Mapping[str, Release]) -> list[Original]:
    """Also reads from every release, in one batch each, the files that the series touches."""
    read = cache(read_patch)
    paths: set[str] = set()
    for patch in set(_all_patches(series)):
        with suppress(BadPatchError):
            paths |= possible_paths(patch, read(patch))
    for release in releases.values():
        release.fetch(paths)

    pinned = Stack(releases[series.version])
    stacked: list[tuple[Patch, set[str]]] = []
    found = []
    for patch in series.patches:
        try:
            content = read(patch)
            stack = _rebuild(patch.base, possible_paths(patch, content), releases, read) if patch.base else pinned
            applied = apply_patch(patch, content, stack)
        except BadPatchError as error:
            found.append(Original(patch, patch.base or Base(series.version), problem=str(error)))
            continue
        own = applied.paths
        beneath = tuple(earlier for earlier, touched in stacked if not touched.isdisjoint(own))
        found.append(Original(patch, patch.base or Base(series.version, beneath), content, applied, applied.problem))
        if not (patch.base or applied.problem):
            pinned = applied.after
            stacked.append((patch, own))
    return found


def _all_patches(series: Series) -> Iterator[Patch]:
    for patch in series.patches:
        yield patch
        yield from patch.base.beneath if patch.base else ()


def _rebuild(base: Base, paths: set[str], releases: Mapping[str, Release], read: Callable[[Patch], PatchFile]) -> Stack:
    stack = Stack(releases[base.version])
    for patch in base.beneath:
        stack = apply_patch(patch, read(patch), stack, only=paths).after
    return stack
