"""The files that a patch touches, for callers that do not know which program applies it."""

import posixpath
from collections.abc import Iterable, Sequence
from contextlib import suppress

from patchbot.diff.model import FileDiff
from patchbot.diff.reader import parse
from patchbot.errors import BadPatchError


def file_diffs(content: bytes) -> Sequence[FileDiff]:
    """None of a patch that cannot be read."""
    with suppress(BadPatchError):
        return parse(content).files
    with suppress(BadPatchError):
        return parse(content, "git am").files
    return ()


def file_names(diffs: Iterable[FileDiff]) -> set[str]:
    """Without their folders, so that the strip level does not matter."""
    return {posixpath.basename(side.name) for diff in diffs for side in (diff.old, diff.new) if side.name}
