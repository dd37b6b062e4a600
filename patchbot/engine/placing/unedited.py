"""Finds the hunks that an edit to a patch, or another tool's refresh, has left written for an older release."""

from itertools import accumulate

from msgspec.structs import replace

from patchbot.engine.patching.apply import Application, AppliedDiff
from patchbot.engine.patching.gnu import Match
from patchbot.engine.patching.stack import Stack, same_file
from patchbot.engine.placing.merge import merge_patch
from patchbot.engine.tree_changes import TreeChanges


def misplaced_hunk(then: Application, now: Application, changes: TreeChanges) -> tuple[int, str] | None:
    """The number and file of a hunk that is written for the old release, and does not apply where it now belongs."""
    for old, new in zip(then.sections, now.sections, strict=True):
        kept = _unedited(old, new) if old.before else []
        if kept and not _belong(kept, old, new, now.before, changes):
            alone = (index for index in kept if not _belong([index], old, new, now.before, changes))
            return next(alone, kept[0]) + 1, old.source
    return None


def misplaced_in_refresh(
    then: Application, pushed: Application, now: Application, changes: TreeChanges
) -> tuple[int, str] | None:
    """The number and file of a hunk that is still where GNU patch put it, and does not belong there.

    `then` and `pushed` are the patch's earlier form on its base and on the new release. A hunk that is elsewhere `now`,
    or makes other edits, is a person's work.
    """
    merge = merge_patch(then.sections, now.before, changes)
    for old, new, merged in zip(then.sections, pushed.sections, merge.files, strict=True):
        matches = {index: match for index, match in enumerate(new.matches) if match and old.before and not old.problem}
        kept = {index: number for index, match in matches.items() if (number := _hunk_making(match, new, now))}
        astray = [index for index in kept if merged.hunks[index].edits != matches[index].edits]
        # The merge may have stopped only for another hunk, which a person has rewritten since.
        if astray and not _belong(list(kept), old, new, now.before, changes):
            return kept[astray[0]], new.source
    return None


def _hunk_making(match: Match, section: AppliedDiff, now: Application) -> int | None:
    """The number of the hunk that makes these edits. Judged by the result, since diff may cut them another way."""
    if not (before := section.before):
        return None
    start, end = max(match.edits[0].start - 1, 0), match.edits[-1].end + 1
    made = before.excerpt(start, end, match.edits).lines
    for other in now.sections:
        if other.source == section.source and other.after and not other.problem:
            shifts = accumulate((edit.growth for edit in other.edits), initial=start)
            if any(other.after.lines[at : at + len(made)] == made for at in shifts):
                return max(sum(edits[0].start <= end for edits in other.hunk_edits), 1)
    return None


def is_partly_rewritten(then: Application, now: Application) -> bool:
    pairs = zip(then.sections, now.sections, strict=True)
    return bool(then.problem) or any(len(_unedited(old, new)) < len(old.hunks) for old, new in pairs)


def halves(then: Application, now: Application) -> tuple[list[AppliedDiff], Stack] | None:
    """What is still to be merged from the old release, and the new one with the rewritten hunks on it.

    None where that would lose a hunk, as one that fits neither release.
    """
    left, stack = [], now.before
    for old, new in zip(then.sections, now.sections, strict=True):
        kept = _unedited(old, new) if old.before else []
        if len(kept) == len(old.hunks) and not old.problem:
            left.append(old)
            continue
        rewritten = _only([index for index in range(len(new.hunks)) if index not in kept], new)
        if rewritten.problem or None in rewritten.matches or (kept and new.diff.transfer):
            return None
        left += [_only(kept, old)] if kept else []
        stack = stack.with_files(rewritten.files)
    return (left, stack) if len({new.target for new in now.sections}) == len(now.sections) else None


def _unedited(old: AppliedDiff, new: AppliedDiff) -> list[int]:
    """The hunks that fit the old release at least as well as the new."""

    def misfit(match: Match) -> tuple[int, bool]:
        return match.fuzz, match.offset != 0

    pairs = enumerate(zip(old.matches, new.matches, strict=True))
    return [index for index, (then, now) in pairs if then and (not now or misfit(then) <= misfit(now))]


def _belong(kept: list[int], old: AppliedDiff, new: AppliedDiff, stack: Stack, changes: TreeChanges) -> bool:
    """Whether these hunks apply to the new release as a merge from the base would place them."""
    old, new = _only(kept, old), _only(kept, new)
    if None in new.matches:
        return False
    merge = merge_patch([old], stack.with_files({new.source: new.before}), changes)
    return not merge.failed and same_file(merge.after.get(new.target), new.after)


def _only(kept: list[int], section: AppliedDiff) -> AppliedDiff:
    if len(kept) == len(section.hunks):
        return section
    hunks, matches = tuple(section.hunks[index] for index in kept), tuple(section.matches[index] for index in kept)
    part = replace(section, hunks=hunks, matches=matches, problem=None)
    return replace(part, after=part.before and part.before.edited(part.edits))
