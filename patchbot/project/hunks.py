"""What a patch is, apart from its name and its header."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import lru_cache

from patchbot.diff import Line
from patchbot.diff.files import file_diffs, file_names
from patchbot.series import Patch


def hunks_digest(patch: Patch) -> str:
    """Changes with a hunk's lines, line numbers or file. Not with the header, or with how an editor ends lines."""
    return _digest(patch.content)


@lru_cache(maxsize=4096)  # A search of the history meets most patches at every commit.
def _digest(content: bytes) -> str:
    facts = [
        (
            [side.name and side.name.split("/", 1)[-1] for side in (diff.old, diff.new)],
            diff.payload.split(),
            [(hunk.old_start, [(op, text.rstrip()) for op, text in hunk.lines]) for hunk in diff.hunks],
        )
        for diff in file_diffs(content)
    ]
    return hashlib.sha256(ascii(facts).encode() if facts else content.replace(b"\r\n", b"\n")).hexdigest()


def hunk_places(patch: Patch) -> set[tuple[int, bytes]]:
    """Where each hunk starts, and the lines that it expects there."""
    hunks = (hunk for diff in file_diffs(patch.content) for hunk in diff.hunks if hunk.old)
    return {(hunk.old_start, b"".join(map(bytes.rstrip, hunk.old))) for hunk in hunks}


def changed_lines(patch: Patch) -> frozenset[Line]:
    """What a refresh leaves the same."""
    hunks = (hunk for diff in file_diffs(patch.content) for hunk in diff.hunks)
    return frozenset(line for hunk in hunks for line in hunk.lines if line.op != " ")


def beneath_each(patches: Sequence[Patch]) -> Iterator[tuple[Patch, ...]]:
    """For each patch, the earlier ones that may shape its files. Those with a base of their own are not applied."""
    users: dict[str, set[int]] = {}
    for index, patch in enumerate(patches):
        diffs = file_diffs(patch.content)
        names = file_names(diffs)
        earlier = {other for name in names for other in users.get(name, ())}
        yield tuple(patches[other] for other in sorted(earlier))
        if not patch.base:
            renames = any(diff.transfer for diff in diffs)
            for name in names:
                users.setdefault(name, set()).update([index, *(earlier if renames else ())])
