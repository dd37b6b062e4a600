"""Judges a patch that does not apply to the release that it should have been written for."""

from collections.abc import Sequence

from msgspec.structs import replace

from patchbot.diff import PatchFile
from patchbot.engine.apply import Application, apply_patch
from patchbot.engine.originals import Original
from patchbot.engine.stack import Stack
from patchbot.engine.text import has_substance
from patchbot.engine.verdict import Verdict
from patchbot.report import Status


def judge_stray(original: Original, measured: Application, unsettled: Sequence[Original]) -> Verdict | None:
    """None where it was evidently written for the new release, which can then stand as its base."""
    assert original.parsed and original.applied
    version = original.base.version
    if not measured.problem:
        if _is_unmistakable(measured) and not _is_applied(original, original.parsed, measured.before):
            return None
        return Verdict(
            Status.CONFLICT, f"It does not apply to {version}, so its place in the new release cannot be confirmed."
        )
    if blocker := _lender(original, unsettled):
        return Verdict(Status.BLOCKED, f"Builds on {blocker.patch.name}, which is not settled.")
    if _is_applied(original, original.parsed, original.applied.before):
        return Verdict(Status.BROKEN, f"It does not apply to {version}, which seems to have it already.")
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


def _is_applied(original: Original, parsed: PatchFile, stack: Stack) -> bool:
    undone = apply_patch(replace(original.patch, reverse=not original.patch.reverse), parsed, stack)
    return not undone.problem and not any(match.fuzz for match in undone.matches)


def _lender(original: Original, unsettled: Sequence[Original]) -> Original | None:
    """The earlier patch that adds lines which this one looks for in vain."""
    wanted = {
        (section.source, line)
        for section in original.sections
        for hunk, match in zip(section.hunks, section.matches, strict=True)
        for line in hunk.old
        if not match and has_substance(line) and not (section.before and section.before.count(line.strip()))
    }

    def lends(earlier: Original) -> bool:
        lines = (
            (section.target, line) for section in earlier.sections for hunk in section.hunks for line in hunk.lines
        )
        return any(line.op == "+" and (path, line.text) in wanted for path, line in lines)

    return next(filter(lends, unsettled), None)
