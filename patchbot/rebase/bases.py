"""Gives each patch the release that it was written for, whoever has moved the pin since.

Following a patch from there costs a download. So one that fits the pin beyond mistake is followed only across a recent
move, and the cache remembers a series for which that changed nothing.
"""

import hashlib
from collections.abc import Mapping

from msgspec import Struct, structs

from patchbot import __version__
from patchbot.diff.files import file_diffs
from patchbot.engine import bases_before_refresh, carry
from patchbot.errors import PatchbotError, UnavailableError
from patchbot.project.hunks import beneath_each, hunks_digest
from patchbot.project.past import Earlier, SeriesPast
from patchbot.project.repository import Past
from patchbot.project.tracking import Tracked
from patchbot.rebase.context import Context
from patchbot.rebase.edits import still_needed, with_unsettled_edits
from patchbot.rebase.resuming import is_resumed, with_rest_of_bump
from patchbot.render.wording import counted
from patchbot.report import PatchReport, Status
from patchbot.series import Base, Patch, Series
from patchbot.upstream import Upstream
from patchbot.upstream.cache import Slot

MOST_NAMED = 5


class Traced(Struct, frozen=True):
    tracked: Tracked
    doubtful: tuple[Patch, ...] = ()
    """The patches that are in a wrong place at the pin, or may be."""


def with_bases(
    tracked: Tracked, context: Context, upstream: Upstream, to: str, written_for: str | None = None
) -> Tracked:
    """`written_for` is a person's word on all of the patches. It overrides the history and the record."""
    tracked = with_unsettled_edits(tracked, context.tree, upstream)
    series, traced = tracked.series, _trace(tracked, context, upstream, to)
    if written_for is None:
        return traced.tracked
    version = upstream.spelt_like(series.version, written_for)
    if is_resumed(traced.tracked):
        tracked = traced.tracked
    elif version != series.version:
        tracked = with_rest_of_bump(tracked, version, None, context, upstream)
    series = tracked.series
    patches = tuple(structs.replace(patch, base=None) for patch in series.patches)
    if version != series.version:
        stacks = zip(patches, beneath_each(patches), strict=True)
        patches = tuple(structs.replace(patch, base=Base(version, beneath)) for patch, beneath in stacks)
        return structs.replace(tracked.moved_from(version), series=structs.replace(series, patches=patches))
    found = traced.tracked.series.patches
    if any(patch.base for patch in found):  # One that does not even apply to the pin keeps its base.
        plain = carry(structs.replace(series, patches=patches), version, upstream).patches
        patches = tuple(based if result.pending else result.patch for based, result in zip(found, plain, strict=True))
    confirmed = traced.tracked.confirming(*traced.doubtful, *(patch for patch in series.patches if patch.base))
    return structs.replace(confirmed, series=structs.replace(series, patches=patches))


def _trace(tracked: Tracked, context: Context, upstream: Upstream, to: str) -> Traced:
    if context.repository:
        with context.repository.past() as past:
            if past:
                return _trace_in(past, tracked, context, upstream, to)
    if to != tracked.series.version:  # A look at the pin would double the work of every bump outside a repository.
        return Traced(tracked)
    return _unconfirmed(tracked, _Fit(tracked, upstream).unsure(), "there is no git history")


def _trace_in(past: Past, tracked: Tracked, context: Context, upstream: Upstream, to: str) -> Traced:
    series, history = tracked.series, SeriesPast(tracked, context.tree, past)
    moved = past.deep_enough(lambda: history.last_move(context.recently(past)))
    if moved is False:
        return Traced(tracked)
    last = moved if isinstance(moved, Earlier) else None
    if last:
        tracked, before, is_committed = tracked.moved_from(last.version), last.tracked.recipe, history.has_pin()
        tracked = with_rest_of_bump(tracked, last.version, before, context, upstream, is_committed=is_committed)
        series = tracked.series
    memo = _Memo(context, tracked, last)
    if memo.is_healthy():
        return Traced(tracked)

    upstream.trees({series.version, to})  # In one fetch.
    fit = _Fit(tracked, upstream)
    unsure = fit.unsure(offsets=series.renumber or last is not None)
    earlier = last or past.deep_enough(lambda: history.before_changes(context.recently(past)))
    written = past.deep_enough(lambda: history.bases_despite_reverts(unsure, earlier)) if moved else None
    if written is None:
        return _unconfirmed(tracked, unsure, "this checkout lacks the history, and could not fetch it")
    across = {digest: base for digest, base in (last.bases if last else {}).items() if digest in fit.patches}
    needed = {base.version for base in written.values()} - {series.version}
    gone = _gone(upstream, {base.version for base in (*across.values(), *written.values())} - {series.version}, needed)
    lost = {digest: unsure[digest] for digest, base in written.items() if base.version in gone}
    bases = across | {digest: base for digest, base in written.items() if digest not in lost}
    bases = {digest: base for digest, base in bases.items() if base.version not in (*gone, series.version)}
    edited = fit.bases_before_edits(last) | (past.deep_enough(lambda: history.bases_before_edits(unsure)) or {})
    edited = {digest: base for digest, base in edited.items() if digest not in bases and base.version != series.version}
    gone |= _gone(upstream, {base.version for base in edited.values()} - gone.keys(), set())
    edited = {digest: base for digest, base in edited.items() if base.version not in gone}
    bases |= still_needed(series, edited, upstream)
    if earlier:
        try:
            bases = _before_refresh(earlier, series, fit, history, past, upstream) | bases
        except PatchbotError as error:
            gone[earlier.version] = error

    traced = _followed(tracked, bases, fit, upstream)
    if not (traced.doubtful or lost or any(isinstance(error, UnavailableError) for error in gone.values())):
        memo.set_healthy()
    unconfirmed = _unconfirmed(traced.tracked, lost, f"upstream no longer has {', '.join(sorted(needed & set(gone)))}")
    return Traced(unconfirmed.tracked, traced.doubtful + unconfirmed.doubtful)


def _before_refresh(
    earlier: Earlier, series: Series, fit: "_Fit", history: SeriesPast, past: Past, upstream: Upstream
) -> dict[str, Base]:
    """The bases of those that were since refreshed in another place than patchbot would have carried them to."""
    forms = earlier.before_refresh({digest: result.patch for digest, result in fit.patches.items()})
    if not forms:
        return {}
    then = _Fit(earlier.tracked, upstream)
    unsure = then.unsure(offsets=series.renumber).keys() & set(map(hunks_digest, forms.values()))
    written = past.deep_enough(lambda: history.bases(unsure, earlier.commit)) or {}
    useless = {earlier.version, *_gone(upstream, {base.version for base in written.values()}, set())}
    bases = {digest: base for digest, base in written.items() if base.version not in useless}
    followed = _followed(earlier.tracked, bases, then, upstream).tracked.series
    if followed.version == series.version and not any(patch.base for patch in followed.patches):
        return {}
    needed = bases_before_refresh(followed, series, {name: form.name for name, form in forms.items()}, upstream)
    return {digest: needed[result.patch.name] for digest, result in fit.patches.items() if result.patch.name in needed}


def _followed(tracked: Tracked, bases: Mapping[str, Base], fit: "_Fit", upstream: Upstream) -> Traced:
    """The series gets the bases only if they make a difference at the pin."""
    series, based = tracked.series, _based(tracked.series, bases)
    results = zip(fit.report.patches, carry(based, series.version, upstream).patches, strict=True) if bases else ()
    differing = [now for plain, now in results if hunks_digest(now.patch) in bases and not _agree(plain, now)]
    if not differing:
        return Traced(tracked)
    versions = ", ".join(sorted({now.patch.base.version for now in differing if now.patch.base}))
    note = f"The version has moved since some patches' hunks last changed, so they are carried from {versions}."
    if any(now.pending and now.applies_anyway for now in differing):
        note += f" If those that apply are right as they are, `refresh --from {series.version}` says so."
    based = structs.replace(based, notes=(*series.notes, note))
    return Traced(structs.replace(tracked, series=based), tuple(now.patch for now in differing))


class _Fit:
    """How the patches fit the pin, taken as written for it."""

    def __init__(self, tracked: Tracked, upstream: Upstream) -> None:
        series = tracked.series
        self.report = carry(series, series.version, upstream)
        own = {hunks_digest(patch.patch): patch for patch in self.report.patches if _is_open(patch.patch)}
        self.patches = {digest: patch for digest, patch in own.items() if digest not in tracked.confirmed}
        paths = {hunk.file for patch in self.patches.values() for hunk in patch.hunks}
        files = upstream.trees([series.version])[series.version].read(paths)
        self._files = {path: _squeezed(file.content) for path, file in files.items()}

    def unsure(self, *, offsets: bool = False) -> dict[str, Patch]:
        """Those that may be in a wrong place, by their digests."""
        sure = (Status.CLEAN,) if offsets else (Status.CLEAN, Status.OFFSET)
        return {
            digest: patch.patch
            for digest, patch in self.patches.items()
            if patch.status not in sure or self._has_lookalike(patch)
        }

    def bases_before_edits(self, last: Earlier | None) -> dict[str, Base]:
        """Across a recent move, even an exact fit may be the wrong place."""
        patches = {digest: result.patch for digest, result in self.patches.items()}
        return {now: last.bases[then] for now, then in last.before_edits(patches).items()} if last else {}

    def _has_lookalike(self, patch: PatchReport) -> bool:
        files = [self._files.get(path, b"") for path in {hunk.file for hunk in patch.hunks}]
        blocks = (_squeezed(b"".join(hunk.old)) for diff in file_diffs(patch.patch.content) for hunk in diff.hunks)
        return any(file.find(block) != file.rfind(block) for block in blocks if block for file in files)


class _Memo:
    """Remembers that following the patches from their bases changed nothing."""

    def __init__(self, context: Context, tracked: Tracked, last: Earlier | None) -> None:
        series = tracked.series
        patches = [(hunks_digest(patch), _is_open(patch)) for patch in series.patches]
        facts = series.upstream, series.version, last and last.version, series.renumber, sorted(tracked.confirmed)
        self._key = hashlib.sha256(ascii([__version__, facts, patches]).encode()).hexdigest()
        self._slot = Slot(context.access, "bases", series.upstream.git or series.name)

    def is_healthy(self) -> bool:
        return (self._slot.path / self._key).exists()

    def set_healthy(self) -> None:
        with self._slot.writing():
            (self._slot.path / self._key).touch()


def _gone(upstream: Upstream, versions: set[str], needed: set[str]) -> dict[str, PatchbotError]:
    """The releases that cannot be had. A failed download of one that is `needed` says nothing, and ends the run."""
    gone = {}
    for version in versions:
        try:
            upstream.trees([version])
        except PatchbotError as error:
            if version in needed and isinstance(error, UnavailableError):
                raise
            gone[version] = error
    return gone


def _based(series: Series, bases: Mapping[str, Base]) -> Series:
    """A patch above one with an older base was written on that one as the build applied it."""
    patches, above = [], False
    for patch, beneath in zip(series.patches, beneath_each(series.patches), strict=True):
        base = bases.get(hunks_digest(patch)) if _is_open(patch) else None
        above = above or base is not None
        is_based = above and _is_open(patch)
        patches.append(structs.replace(patch, base=base or Base(series.version, beneath)) if is_based else patch)
    return structs.replace(series, patches=tuple(patches))


def _is_open(patch: Patch) -> bool:
    """Neither the record nor the recipe has said what it was written for."""
    return not (patch.base or patch.problem)


def _agree(plain: PatchReport, based: PatchReport) -> bool:
    same = (plain.status, plain.refreshed) == (based.status, based.refreshed)
    return same and not (based.pending or based.dropped or based.doubts)


def _unconfirmed(tracked: Tracked, patches: Mapping[str, Patch], why: str) -> Traced:
    if not patches:
        return Traced(tracked)
    names = [patch.name for patch in patches.values()]
    listed = ", ".join(names) if len(names) <= MOST_NAMED else counted(len(names), "patch")
    note = f"The place of {listed} could not be confirmed: {why}. `--from` says which release they were written for."
    series = structs.replace(tracked.series, notes=(*tracked.series.notes, note))
    return Traced(structs.replace(tracked, series=series), tuple(patches.values()))


def _squeezed(content: bytes) -> bytes:
    return content.translate(None, b" \t\r")
