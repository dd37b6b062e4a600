"""What is new in a suggested patch, which may be one hunk among a hundred."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby

from msgspec.structs import replace

from patchbot.diff import FileDiff, Hunk, Line
from patchbot.diff.files import file_diffs
from patchbot.diff.hunks import USUAL_CONTEXT
from patchbot.diff.writer import written
from patchbot.render.wording import counted, hunk_numbers
from patchbot.report import PatchReport, Suggestion

LONG_LEAD = 20


def news(patch: PatchReport, suggestion: Suggestion, *, whole: bool = False) -> tuple[list[FileDiff], str]:
    """The suggestion less the hunks that only repeat the edits of one that fits, and a sentence that says so."""
    before, after = file_diffs(patch.patch.content), file_diffs(suggestion.content)
    if not after:
        return [], "It cannot be shown as a diff."
    old = list(zip(_all_edits(before), patch.hunks, strict=False))
    fitting = Counter(edits for edits, hunk in old if hunk.status.settled and not whole)
    kept = fitting & Counter(_all_edits(after))

    known = {run for diff in before for hunk in diff.hunks for _, run in _runs(hunk)}
    actions = set(map(_action, before))
    shown, unseen = [], kept.copy()
    for diff in after:
        hunks = tuple(hunk for hunk in diff.hunks if not _take(unseen, _edits(diff, hunk)))
        if not whole:
            hunks = tuple(_from_first_news(hunk, diff, known) for hunk in hunks)
        is_more_than_hunks = not diff.hunks or not is_plain(diff)
        if hunks or (is_more_than_hunks and (whole or _action(diff) not in actions)):
            shown.append(replace(diff, lead=b"", payload=b"", hunks=hunks))

    unseen = kept.copy()
    replaced = [hunk for edits, hunk in old if not (hunk.status.settled and _take(unseen, edits))]
    others = f" The edits of {counted(kept.total(), 'other hunk')} stay as they are." if kept else ""
    verb = "This stands in for" if shown else "It leaves out"
    return shown, f"{verb} {hunk_numbers(replaced)}.{others}" if replaced and old[1:] else others.strip()


def is_plain(diff: FileDiff) -> bool:
    """Whether its hunks are all that it does."""
    return diff.old.mode == diff.new.mode and not (diff.transfer or diff.old.absent or diff.new.absent)


def _from_first_news(hunk: Hunk, diff: FileDiff, known: Collection[tuple[Line, ...]]) -> Hunk:
    """Only the start of a long hunk is shown, so that must not be edits which the patch had before."""
    first = next((index for index, run in _runs(hunk) if run not in known), 0)
    if first <= LONG_LEAD:
        return hunk
    lead = hunk.lines[: first - USUAL_CONTEXT]
    old, new = (sum(line.op != op for line in lead) for op in "+-")
    return written(Hunk(hunk.old_start + old, hunk.new_start + new, hunk.lines[len(lead) :]), diff, binary=True)


def _runs(hunk: Hunk) -> Iterator[tuple[int, tuple[Line, ...]]]:
    """Of changed lines, each with its index."""
    for is_changed, run in groupby(enumerate(hunk.lines), key=lambda item: item[1].op != " "):
        indexes, lines = zip(*run, strict=True)
        if is_changed:
            yield indexes[0], lines


def _action(diff: FileDiff) -> tuple[object, ...]:
    """What it does to a file beside its hunks."""
    return diff.transfer, diff.payload, *((side.name, side.mode, side.absent) for side in (diff.old, diff.new))


def _edits(diff: FileDiff, hunk: Hunk) -> tuple[object, ...]:
    file = (diff.new.name or diff.old.name or "").rpartition("/")[2]
    return file, *(line for line in hunk.lines if line.op != " ")


def _all_edits(files: Iterable[FileDiff]) -> Iterator[tuple[object, ...]]:
    return (_edits(diff, hunk) for diff in files for hunk in diff.hunks)


def _take(left: Counter[tuple[object, ...]], edits: tuple[object, ...]) -> bool:
    left[edits] -= 1
    return left[edits] >= 0
