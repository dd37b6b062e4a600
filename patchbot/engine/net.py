"""A patch as one diff for each file, where a mailbox has several. A file is followed through its renames and copies."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec.structs import replace

from patchbot.diff import FileDiff
from patchbot.diff.model import Side
from patchbot.engine.lines.text import FileText
from patchbot.engine.patching.apply import AppliedDiff
from patchbot.engine.patching.gnu import match_hunks
from patchbot.engine.patching.stack import Stack, same_file, same_kind
from patchbot.engine.placing.merge import merge_patch
from patchbot.engine.results import Merge
from patchbot.engine.tree_changes import TreeChanges
from patchbot.engine.writing.regenerate import with_hunks
from patchbot.series import Patch, Tolerance


def net_merge(merge: Merge, stack: Stack, changes: TreeChanges) -> Merge:
    """That merge into `stack` with each file's diffs joined, as a second cannot go above a conflict in the first."""
    sections = [file.section for file in merge.files]
    if all(len(history) == 1 for history in _histories(sections, ())):
        return merge
    taken = {index for index, file in enumerate(merge.files) if file.taken}
    return merge_patch(one_diff_per_file(sections, taken), stack, changes)


def one_diff_per_file(sections: Sequence[AppliedDiff], taken: Collection[int] = ()) -> list[AppliedDiff]:
    """For merging only: the joined diffs have no header. A file that becomes a symlink, or back, keeps its two."""
    return [replace(diff, batch=0) for history in _histories(sections, taken) for diff in _joined(history)]


def _histories(sections: Sequence[AppliedDiff], taken: Collection[int]) -> Iterable[list[AppliedDiff]]:
    """Each file's diffs, in the order in which the files get their last names.

    A file's first diffs stay apart while upstream has `taken` them, since what undoes one is still to be done.
    """
    histories: dict[int, list[AppliedDiff]] = {}
    holders: dict[str, int] = {}
    for index, section in enumerate(sections):
        holder = holders.get(section.source, index)
        own = histories.get(holder, [])
        if section.diff.transfer == "copy":
            own = [earlier for earlier in own if earlier.batch < section.batch]
        elif section.diff.transfer:
            histories.pop(holder, None)
        elif own and same_kind(own[0].before, section.after):
            own.append(section)
            continue
        else:
            own = []
        histories[index] = [*own, section]
        if own or index not in taken:
            holders[section.target] = index
    return histories.values()


def _joined(history: Sequence[AppliedDiff]) -> Iterator[AppliedDiff]:
    first, last = history[0], history[-1]
    if first is last:
        yield first
        return
    is_copy = any(section.diff.transfer == "copy" for section in history)
    before, after = None if is_copy and not last.after else first.before, last.after
    source = first.source if before else last.target
    target = last.target if after else source
    if source == target and same_file(before, after):
        return
    diff = FileDiff(
        b"",
        b"",
        Side(source, before is None),
        Side(target, after is None, after.mode if after and not (before and before.mode == after.mode) else None),
        transfer=None if source == target else "copy" if is_copy else "rename",
        payload=max(section.diff.payload for section in history),
    )
    authors = [hunk for section in history for hunk in section.hunks]
    diff = with_hunks(Patch("", ""), diff, authors, before, after, Tolerance())
    matches = tuple(match_hunks(before or FileText(), diff.hunks))
    yield replace(
        first, diff=diff, hunks=diff.hunks, source=source, target=target, before=before, after=after, matches=matches
    )
