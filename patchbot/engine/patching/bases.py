"""Each patch of a series on the tree that it was last good for."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial

from msgspec import Struct

from patchbot.diff import Line, PatchFile
from patchbot.engine.lines.text import has_substance
from patchbot.engine.patching.apply import Application, AppliedDiff, apply_patch, is_applied, read_patch
from patchbot.engine.patching.release import Release
from patchbot.engine.patching.stack import Stack
from patchbot.engine.patching.targets import possible_paths
from patchbot.errors import BadPatchError
from patchbot.series import Base, Patch, Series


class BaseApplication(Struct, frozen=True, dict=True):
    patch: Patch
    base: Base
    parsed: PatchFile = PatchFile(())
    applied: Application | None = None
    """On its base; None where the patch cannot be read."""
    problem: str | None = None
    """Why it cannot be read, or does not apply to its base."""

    @property
    def sections(self) -> Sequence[AppliedDiff]:
        return self.applied.sections if self.applied else ()

    @cached_property
    def added(self) -> set[tuple[str, bytes]]:
        """The lines of substance, each with its file."""
        return self._lines("+")

    @cached_property
    def removed(self) -> set[tuple[str, bytes]]:
        return self._lines("-")

    def _lines(self, op: str) -> set[tuple[str, bytes]]:
        lines = ((section.target, line) for section in self.sections for hunk in section.hunks for line in hunk.lines)
        return {(path, line.text) for path, line in lines if line.op == op and has_substance(line.text)}


def base_applications(series: Series, releases: Mapping[str, Release]) -> list[BaseApplication]:
    """Also reads from every release, in one batch each, the files that the series touches."""
    read = cache(partial(read_patch, tolerance=series.tolerance))
    paths: set[str] = set()
    for patch in set(_all_patches(series)):
        with suppress(BadPatchError):
            paths |= possible_paths(patch, read(patch))
    for release in releases.values():
        release.fetch(paths)

    pinned = Stack(releases[series.version])
    stacked: list[tuple[Patch, set[str]]] = []
    former_names: dict[str, set[str]] = {}
    found = []
    present = {patch.name: patch for patch in series.patches}
    for patch in series.patches:
        try:
            content = read(patch)
            stack = _rebuild(patch, patch.base, present, releases[patch.base.version], read) if patch.base else pinned
            applied = apply_patch(patch, content, stack)
        except BadPatchError as error:
            found.append(BaseApplication(patch, patch.base or Base(series.version), problem=str(error)))
            continue
        own, problem = applied.paths, applied.problem
        if not problem and any(match.fuzz for match in applied.matches) and is_applied(patch, content, stack):
            problem = "it would be applied a second time"
        own |= {name for path in own for name in former_names.get(path, ())}
        former_names |= {section.target: own for section in applied.sections if section.diff.transfer}
        beneath = tuple(earlier for earlier, touched in stacked if not touched.isdisjoint(own))
        found.append(BaseApplication(patch, patch.base or Base(series.version, beneath), content, applied, problem))
        if not (patch.base or problem):
            pinned = applied.after
            stacked.append((patch, own))
    return found


def _all_patches(series: Series) -> Iterator[Patch]:
    for patch in series.patches:
        yield patch
        yield from patch.base.beneath if patch.base else ()


def _rebuild(
    patch: Patch, base: Base, present: Mapping[str, Patch], release: Release, read: Callable[[Patch], PatchFile]
) -> Stack:
    """A patch beneath that was rewritten since counts as it is now, or its rewriting would pass for upstream's work."""

    def stacked(beneath: Sequence[Patch]) -> Stack:
        stack, renames = Stack(release), any(diff.transfer for earlier in beneath for diff in read(earlier).files)
        for earlier in beneath:
            applied = apply_patch(earlier, read(earlier), stack, only=None if renames else paths)
            if earlier not in base.beneath and not applied.is_unmistakable:
                raise BadPatchError("it was rewritten for another release")
            stack = applied.after
        return stack

    def updated(earlier: Patch) -> Patch:
        now = present.get(earlier.name, earlier)
        return earlier if now.content == earlier.content or _changes(read(now)) == _changes(read(earlier)) else now

    paths = possible_paths(patch, read(patch))
    with suppress(BadPatchError):
        beneath = tuple(map(updated, base.beneath))
        if beneath != base.beneath and apply_patch(patch, read(patch), stack := stacked(beneath)).is_unmistakable:
            return stack
    return stacked(base.beneath)


def _changes(parsed: PatchFile) -> list[Line]:
    """What stays the same when a patch is only refreshed."""
    return [line for diff in parsed.files for hunk in diff.hunks for line in hunk.lines if line.op != " "]
