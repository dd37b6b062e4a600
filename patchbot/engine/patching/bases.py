"""Each patch of a series on the tree that it was last good for."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial

from msgspec import Struct

from patchbot.diff import Line, PatchFile
from patchbot.engine.lines.text import has_substance
from patchbot.engine.patching.apply import Application, AppliedDiff, apply_patch, is_applied, read_patch
from patchbot.engine.patching.release import Release
from patchbot.engine.patching.stack import Stack, same_file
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
    def paths(self) -> set[str]:
        return self.applied.paths if self.applied else set()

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
    found: list[BaseApplication] = []
    rebuilder = _Rebuilder(series, releases, read)
    for patch in series.patches:
        try:
            content = read(patch)
            stack = rebuilder.stack(patch, patch.base, found) if patch.base else pinned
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


class _Rebuilder:
    """Puts together the tree that a patch was written for.

    Where a patch beneath it has been rewritten, added or removed since, that would pass for upstream's work.
    So the tree has the patches as they are now, as long as that leaves the patch in its place.
    """

    def __init__(self, series: Series, releases: Mapping[str, Release], read: Callable[[Patch], PatchFile]) -> None:
        self._series, self._releases, self._read = series, releases, read
        self._present = {patch.name: patch for patch in series.patches}

    def stack(self, patch: Patch, base: Base, earlier: Sequence[BaseApplication]) -> Stack:
        beneath, stack = self._with_rewritten(patch, base)
        paths, names = possible_paths(patch, self._read(patch)), {one.name for one in beneath}
        for removed in (one for one in beneath if one.name not in self._present and self._is_lacking(one)):
            with suppress(BadPatchError):
                rest = tuple(one for one in beneath if one is not removed)
                if self._commute(patch, removed, without := self._stacked(patch, Base(base.version, rest)), stack):
                    beneath, stack = rest, without
        for added in earlier:
            is_applied_now = not added.problem and added.base.version in (base.version, self._series.version)
            if is_applied_now and added.patch.name not in names and not paths.isdisjoint(added.paths):
                on_top = apply_patch(added.patch, added.parsed, stack, only=paths).after
                stack = on_top if self._commute(patch, added.patch, stack, on_top) else stack
        return stack

    def _with_rewritten(self, patch: Patch, base: Base) -> tuple[tuple[Patch, ...], Stack]:
        with suppress(BadPatchError):
            if (beneath := tuple(map(self._updated, base.beneath))) != base.beneath:
                stack = self._stacked(patch, Base(base.version, beneath), unsure={*beneath} - {*base.beneath})
                if apply_patch(patch, self._read(patch), stack).is_unmistakable:
                    return beneath, stack
        return base.beneath, self._stacked(patch, base)

    def _updated(self, earlier: Patch) -> Patch:
        now, read = self._present.get(earlier.name, earlier), self._read
        return earlier if now.content == earlier.content or _changes(read(now)) == _changes(read(earlier)) else now

    def _stacked(self, patch: Patch, base: Base, unsure: Collection[Patch] = ()) -> Stack:
        renames = any(diff.transfer for earlier in base.beneath for diff in self._read(earlier).files)
        stack, paths = Stack(self._releases[base.version]), possible_paths(patch, self._read(patch))
        for earlier in base.beneath:
            applied = apply_patch(earlier, self._read(earlier), stack, only=None if renames else paths)
            if earlier in unsure and not applied.is_unmistakable:
                raise BadPatchError("it was rewritten for another release")
            stack = applied.after
        return stack

    def _is_lacking(self, removed: Patch) -> bool:
        """Whether the pinned release lacks it. One that upstream took stays beneath."""
        parsed, pinned = self._read(removed), Stack(self._releases[self._series.version])
        return not (apply_patch(removed, parsed, pinned).problem or is_applied(removed, parsed, pinned))

    def _commute(self, patch: Patch, other: Patch, without: Stack, on_top: Stack) -> bool:
        """Whether both orders give the same files. `on_top` is `without`, with the `other` patch applied."""
        first, last = (apply_patch(patch, self._read(patch), stack) for stack in (without, on_top))
        second = apply_patch(other, self._read(other), first.after, only=first.paths)
        is_same = all(same_file(second.after.get(path), last.after.get(path)) for path in first.paths | last.paths)
        return is_same and not (first.problem or second.problem or last.problem)


def _changes(parsed: PatchFile) -> list[Line]:
    """What stays the same when a patch is only refreshed."""
    return [line for diff in parsed.files for hunk in diff.hunks for line in hunk.lines if line.op != " "]
