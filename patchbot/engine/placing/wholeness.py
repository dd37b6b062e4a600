"""Hunks that fit one by one may still not work together once some are left out, or sent to another file."""

import re
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from patchbot.engine.language import code_of, declares, is_braced, is_program, names_in
from patchbot.engine.lines.text import DISTINCTIVE, FileText
from patchbot.engine.results import FileResult, HunkResult
from patchbot.reasons import Reason, Why

OPENING = re.compile(rb"\{|#\s*if")
CLOSING = re.compile(rb"\}|#\s*endif")
OPENING_WORD = re.compile(rb"(?im)^[ \t@.]*(?:if(?:n?eq|n?def)?|case|for|foreach|while)\b")
CLOSING_WORD = re.compile(rb"(?im)^[ \t.]*(?:end(?:if|for|foreach|while)?|fi|esac|done)\b")
IMPORTS = re.compile(rb"(?m)^(?:#\s*include|import |from \S+ import )")


def kept_whole(results: Sequence[HunkResult], old: FileText, path: str) -> tuple[HunkResult, ...]:
    """The results of one file's hunks, with those failed that would be incomplete."""
    if any(result.failure for result in results):
        return tuple(results)
    if _is_half_a_block(results, old, path):
        return tuple(_failed(result, Why.HALF_A_BLOCK) for result in results)
    if not is_program(path) or len({result.path for result in results if result.edits}) < 2:
        return tuple(results)
    return tuple(
        _failed(result, Why.DECLARATION_LEFT_BEHIND)
        if _needs(
            _added([result]),
            _added(other for other in results if other.path == result.path),
            _added(other for other in results if other.path != result.path),
            path,
        )
        else result
        for result in results
    )


def without_half_moves(files: Sequence[FileResult]) -> list[FileResult]:
    """Where upstream has removed the lines that a patch moves, it has either moved them too or is done with them."""
    gone = {
        key
        for file in files
        for hunk in file.hunks
        for edit in hunk.taken
        for key in set(file.alignment.old.keys[edit.start : edit.end]) - set(map(bytes.strip, edit.added))
    }

    def checked(result: HunkResult) -> HunkResult:
        keys = [key for edit in result.edits for key in map(bytes.strip, edit.added) if len(key) >= DISTINCTIVE]
        is_moved = 2 * sum(key in gone for key in keys) > len(keys)
        return _failed(result, Why.HALF_A_MOVE) if is_moved else result

    return [replace(file, hunks=tuple(map(checked, file.hunks))) if gone else file for file in files]


def _failed(result: HunkResult, failure: Reason) -> HunkResult:
    return HunkResult(taken=result.taken, failure=failure) if result.edits else result


def _is_half_a_block(results: Sequence[HunkResult], old: FileText, path: str) -> bool:
    """Whether the edits that upstream took open more or fewer blocks than they close."""
    taken = [edit for result in results for edit in result.taken]
    if not taken or not any(result.edits for result in results):
        return False
    added = code_of(b"".join(line for edit in taken for line in edit.added), path)
    removed = code_of(b"".join(line for edit in taken for line in old.lines[edit.start : edit.end]), path)

    def gained(pattern: re.Pattern[bytes]) -> int:
        return len(pattern.findall(added)) - len(pattern.findall(removed))

    closes_by_word = not is_braced(path) and CLOSING_WORD.search(added + removed + _added(results))
    return gained(OPENING) != gained(CLOSING) or bool(closes_by_word and gained(OPENING_WORD) != gained(CLOSING_WORD))


def _added(results: Iterable[HunkResult]) -> bytes:
    return b"".join(line for result in results for edit in result.edits for line in edit.added)


def _needs(added: bytes, beside: bytes, elsewhere: bytes, path: str) -> bool:
    names = names_in(code_of(added, path))
    if names and IMPORTS.search(elsewhere) and not IMPORTS.search(beside):
        return True
    near, far = code_of(beside, path), code_of(elsewhere, path)
    return any(declares(far, name, path) and not declares(near, name, path) for name in names & names_in(far))
