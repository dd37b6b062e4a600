"""Hunks that fit one by one may still not work together once some are left out, or sent to another file."""

import re
from collections.abc import Iterable, Sequence

from patchbot.engine.lines.syntax import code_of, declares, is_braced, is_program, names_in
from patchbot.engine.lines.text import Edit, Text
from patchbot.engine.merging.fate import HunkFate

OPENING = re.compile(rb"\{|#\s*if")
CLOSING = re.compile(rb"\}|#\s*endif")
IMPORTS = re.compile(rb"(?m)^(?:#\s*include|import |from \S+ import )")


def kept_whole(fates: Sequence[HunkFate], old: Text, path: str) -> tuple[HunkFate, ...]:
    """The fates of one file's hunks, with those failed that would be incomplete."""
    if any(fate.failure for fate in fates) or not is_program(path):
        return tuple(fates)
    if is_braced(path) and _nesting((edit for fate in fates for edit in fate.taken), old, path):
        return tuple(_failed(fate, "upstream opens or closes its block in another place") for fate in fates)
    if len({fate.path for fate in fates if fate.edits}) < 2:
        return tuple(fates)
    return tuple(
        _failed(fate, "its code is now in another file than what the patch declares for it")
        if _needs(
            _added([fate]),
            _added(other for other in fates if other.path == fate.path),
            _added(other for other in fates if other.path != fate.path),
            path,
        )
        else fate
        for fate in fates
    )


def _failed(fate: HunkFate, failure: str) -> HunkFate:
    return HunkFate(taken=fate.taken, failure=failure) if fate.edits else fate


def _nesting(edits: Iterable[Edit], old: Text, path: str) -> int:
    """How many more blocks the edits open than they close."""

    def depth(lines: Iterable[bytes]) -> int:
        code = code_of(b"".join(lines), path)
        return len(OPENING.findall(code)) - len(CLOSING.findall(code))

    return sum(depth(edit.added) - depth(old.lines[edit.start : edit.end]) for edit in edits)


def _added(fates: Iterable[HunkFate]) -> bytes:
    return b"".join(line for fate in fates for edit in fate.edits for line in edit.added)


def _needs(added: bytes, beside: bytes, elsewhere: bytes, path: str) -> bool:
    names = names_in(code_of(added, path))
    if names and IMPORTS.search(elsewhere) and not IMPORTS.search(beside):
        return True
    near, far = code_of(beside, path), code_of(elsewhere, path)
    return any(declares(far, name, path) and not declares(near, name, path) for name in names & names_in(far))
