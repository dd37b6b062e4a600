"""Judges a patch that does not apply to the release that it should have been written for."""

from collections.abc import Sequence

from patchbot.engine.patching.apply import Application, is_applied
from patchbot.engine.patching.originals import Original
from patchbot.engine.verdict import Verdict, blocked_by
from patchbot.report import Status


def judge_stray(original: Original, measured: Application, unsettled: Sequence[Original]) -> Verdict | None:
    """None where it was evidently written for the new release, which can then stand as its base."""
    assert original.applied
    patch, parsed, version = original.patch, original.parsed, original.base.version
    if not measured.problem and _is_unmistakable(measured) and not is_applied(patch, parsed, measured.before):
        return None
    if is_applied(patch, parsed, original.applied.before):
        return Verdict(Status.BROKEN, f"It does not fit {version}, which seems to have it already.")
    if not measured.problem:
        return Verdict(Status.CONFLICT, f"It does not apply to {version}, so its place here cannot be confirmed.")
    if blocker := _lender(original, unsettled):
        return blocked_by(blocker)
    return Verdict(Status.BROKEN, f"It applies to neither release: in {version}, {original.problem}.")


def _is_unmistakable(measured: Application) -> bool:
    return all(
        match
        and not match.fuzz
        and (not match.offset or len(section.before.find([line.strip() for line in hunk.old])) == 1)
        for section in measured.sections
        if section.before
        for hunk, match in zip(section.hunks, section.matches, strict=True)
        if hunk.old
    )


def _lender(original: Original, unsettled: Sequence[Original]) -> Original | None:
    """The earlier patch that adds lines which this one looks for in vain."""
    wanted = {
        (section.source, line)
        for section in original.sections
        for hunk, match in zip(section.hunks, section.matches, strict=True)
        for line in hunk.old
        if not match and not (section.before and section.before.count(line.strip()))
    }
    return next((earlier for earlier in unsettled if not wanted.isdisjoint(earlier.added)), None)
