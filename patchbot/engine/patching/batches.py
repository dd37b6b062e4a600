"""Which of a patch's diffs the build's program applies in one go.

git's renames and copies read their source as it was before that, whatever other diffs of the batch do to it.
"""

from collections.abc import Iterator, Sequence

from patchbot.diff import PatchFile, mailbox
from patchbot.series import Tolerance


def batch_numbers(parsed: PatchFile, targets: Sequence[str], tolerance: Tolerance) -> list[int]:
    """One for each diff. `targets` are the files that they write."""
    order_matters = len(set(targets)) < len(targets) or any(diff.transfer for diff in parsed.files)
    if tolerance.program == "git apply" or not order_matters:
        return [0] * len(parsed.files)
    if tolerance.program == "git am":
        return [number for number, mail in enumerate(mailbox.mails(parsed)) for _ in mail.files]
    return list(_gnu_batches(parsed, targets))


def _gnu_batches(parsed: PatchFile, targets: Sequence[str]) -> Iterator[int]:
    """GNU patch holds back what git's diffs write, until it meets a plain diff or one of those files again."""
    number, held = 0, set[str]()
    for diff, target in zip(parsed.files, targets, strict=True):
        if not diff.is_git or target in held:
            number, held = number + 1, set()
        yield number
        if not diff.is_git:
            number += 1
        elif not (diff.old.absent or diff.transfer):  # It knows them again by their inodes, which new ones lack.
            held.add(target)
