"""What is new in a suggested patch, which may be one hunk among a hundred."""

from collections import Counter
from collections.abc import Iterator

from patchbot.diff import FileDiff, Hunk, parse
from patchbot.errors import BadPatchError
from patchbot.render.wording import counted, hunk_numbers
from patchbot.report import PatchReport, Suggestion


def news(patch: PatchReport, suggestion: Suggestion) -> tuple[bytes, str]:
    """The suggestion less the hunks that only repeat the edits of one that fits, and a sentence that says so."""
    try:
        before, after = parse(patch.patch.content).files, parse(suggestion.content).files
    except BadPatchError:
        return suggestion.content, ""
    old = list(zip(_all_edits(before), patch.hunks, strict=False))
    fitting = Counter(edits for edits, hunk in old if hunk.status.settled)
    kept = fitting & Counter(_all_edits(after))

    shown, unseen = [], kept.copy()
    for diff in after:
        hunks = [hunk.raw for hunk in diff.hunks if not _take(unseen, _edits(diff, hunk))]
        if hunks or not diff.hunks or diff.old.mode != diff.new.mode or diff.transfer:
            shown += [diff.header, *hunks]

    unseen = kept.copy()
    replaced = [hunk for edits, hunk in old if not (hunk.status.settled and _take(unseen, edits))]
    if not (kept and replaced):
        return b"".join(shown), ""
    others = counted(kept.total(), "other hunk")
    return b"".join(shown), f"This stands in for {hunk_numbers(replaced)}. The edits of {others} stay as they are."


def _edits(diff: FileDiff, hunk: Hunk) -> tuple[object, ...]:
    file = (diff.new.name or diff.old.name or "").rpartition("/")[2]
    return file, *(line for line in hunk.lines if line.op != " ")


def _all_edits(files: tuple[FileDiff, ...]) -> Iterator[tuple[object, ...]]:
    return (_edits(diff, hunk) for diff in files for hunk in diff.hunks)


def _take(left: Counter[tuple[object, ...]], edits: tuple[object, ...]) -> bool:
    left[edits] -= 1
    return left[edits] >= 0
