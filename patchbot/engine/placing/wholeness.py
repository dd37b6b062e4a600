"""Hunks that fit one by one may still not work together once some are left out, or sent to another file."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from patchbot import lazy
from patchbot.engine.language import language_of
from patchbot.engine.lines.text import DISTINCTIVE, FileText
from patchbot.engine.results import FileResult, HunkResult
from patchbot.reasons import Reason, Why

IMPORTS = lazy.regex(rb"(?m)^(?:#\s*include|import |from \S+ import )")


def kept_whole(results: Sequence[HunkResult], old: FileText, path: str) -> tuple[HunkResult, ...]:
    """The results of one file's hunks, with those failed that would be incomplete."""
    if any(result.failure for result in results):
        return tuple(results)
    if _is_half_a_block(results, old, path):
        return tuple(_failed(result, Why.HALF_A_BLOCK) for result in results)
    if not language_of(path).wraps_freely or len({result.path for result in results if result.edits}) < 2:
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
        is_moved = not gone.isdisjoint(keys)
        return _failed(result, Why.HALF_A_MOVE) if is_moved else result

    return [replace(file, hunks=tuple(map(checked, file.hunks))) if gone else file for file in files]


def without_repeats(files: Sequence[FileResult]) -> list[FileResult]:
    """Where upstream took part of a patch and has gained the lines of the rest, it has only put those elsewhere."""
    if not any(hunk.taken for file in files for hunk in file.hunks):
        return list(files)

    def checked(result: HunkResult, file: FileResult) -> HunkResult:
        old, new, ours = file.alignment.old, result.text or FileText(), file.section.after or FileText()
        language = language_of(file.section.target)
        for edit in result.edits:
            keys = [key for key in map(bytes.strip, edit.added) if language.names_in(language.code_of(key))]
            if keys and all(new.count(key) >= ours.count(key) > old.count(key) for key in keys):
                return _failed(result, Why.ADDED_NEARBY)
        return result

    return [replace(file, hunks=tuple(checked(hunk, file) for hunk in file.hunks)) for file in files]


def _failed(result: HunkResult, failure: Reason) -> HunkResult:
    return HunkResult(taken=result.taken, failure=failure) if result.edits else result


def _is_half_a_block(results: Sequence[HunkResult], old: FileText, path: str) -> bool:
    """Whether the edits that upstream took open more or fewer blocks than they close."""
    taken = [edit for result in results for edit in result.taken]
    if not taken or not any(result.edits for result in results):
        return False
    language = language_of(path)

    def depth(lines: Iterable[bytes]) -> int:
        code = language.code_of(b"".join([b"\n", *lines]))
        words = sum(bool(found["open"]) - bool(found["close"]) for found in language.block.finditer(code))
        return words + code.count(b"{") - code.count(b"}")

    return sum(depth(edit.added) - depth(old.lines[edit.start : edit.end]) for edit in taken) != 0


def _added(results: Iterable[HunkResult]) -> bytes:
    return b"".join(line for result in results for edit in result.edits for line in edit.added)


def _needs(added: bytes, beside: bytes, elsewhere: bytes, path: str) -> bool:
    language = language_of(path)
    names = language.names_in(language.code_of(added))
    if names and IMPORTS.search(elsewhere) and not IMPORTS.search(beside):
        return True
    near, far = language.code_of(beside), language.code_of(elsewhere)
    shared = names & language.names_in(far)
    return any(language.declares(far, name) and not language.declares(near, name) for name in shared)
