"""Hunks that fit one by one may still not work together once some are left out, or sent to another file."""

import re
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from patchbot.engine.lines.syntax import code_of, declares, is_braced, is_program, names_in
from patchbot.engine.lines.text import DISTINCTIVE, Text
from patchbot.engine.merging.fate import FileFate, HunkFate

OPENING = re.compile(rb"\{|#\s*if")
CLOSING = re.compile(rb"\}|#\s*endif")
OPENING_WORD = re.compile(rb"(?im)^[ \t@.]*(?:if(?:n?eq|n?def)?|case|for|foreach|while)\b")
CLOSING_WORD = re.compile(rb"(?im)^[ \t.]*(?:end(?:if|for|foreach|while)?|fi|esac|done)\b")
IMPORTS = re.compile(rb"(?m)^(?:#\s*include|import |from \S+ import )")


def kept_whole(fates: Sequence[HunkFate], old: Text, path: str) -> tuple[HunkFate, ...]:
    """The fates of one file's hunks, with those failed that would be incomplete."""
    if any(fate.failure for fate in fates):
        return tuple(fates)
    if _is_half_a_block(fates, old, path):
        return tuple(_failed(fate, "upstream opens or closes its block in another place") for fate in fates)
    if not is_program(path) or len({fate.path for fate in fates if fate.edits}) < 2:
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


def without_half_moves(files: Sequence[FileFate]) -> list[FileFate]:
    """Where upstream has removed the lines that a patch moves, it has either moved them too or is done with them."""
    gone = {
        key
        for file in files
        for hunk in file.hunks
        for edit in hunk.taken
        for key in set(file.alignment.old.keys[edit.start : edit.end]) - set(map(bytes.strip, edit.added))
    }

    def checked(fate: HunkFate) -> HunkFate:
        keys = [key for edit in fate.edits for key in map(bytes.strip, edit.added) if len(key) >= DISTINCTIVE]
        is_moved = 2 * sum(key in gone for key in keys) > len(keys)
        return _failed(fate, "upstream has moved or removed the lines that it moves here") if is_moved else fate

    return [replace(file, hunks=tuple(map(checked, file.hunks))) if gone else file for file in files]


def _failed(fate: HunkFate, failure: str) -> HunkFate:
    return HunkFate(taken=fate.taken, failure=failure) if fate.edits else fate


def _is_half_a_block(fates: Sequence[HunkFate], old: Text, path: str) -> bool:
    """Whether the edits that upstream took open more or fewer blocks than they close."""
    taken = [edit for fate in fates for edit in fate.taken]
    if not taken or not any(fate.edits for fate in fates):
        return False
    added = code_of(b"".join(line for edit in taken for line in edit.added), path)
    removed = code_of(b"".join(line for edit in taken for line in old.lines[edit.start : edit.end]), path)

    def gained(pattern: re.Pattern[bytes]) -> int:
        return len(pattern.findall(added)) - len(pattern.findall(removed))

    closes_by_word = not is_braced(path) and CLOSING_WORD.search(added + removed + _added(fates))
    return gained(OPENING) != gained(CLOSING) or bool(closes_by_word and gained(OPENING_WORD) != gained(CLOSING_WORD))


def _added(fates: Iterable[HunkFate]) -> bytes:
    return b"".join(line for fate in fates for edit in fate.edits for line in edit.added)


def _needs(added: bytes, beside: bytes, elsewhere: bytes, path: str) -> bool:
    names = names_in(code_of(added, path))
    if names and IMPORTS.search(elsewhere) and not IMPORTS.search(beside):
        return True
    near, far = code_of(beside, path), code_of(elsewhere, path)
    return any(declares(far, name, path) and not declares(near, name, path) for name in names & names_in(far))
