"""Reads a person's resolution out of the work tree, and refuses one that is unfinished."""

import re
from collections import Counter
from collections.abc import Sequence

from patchbot.errors import UsageError
from patchbot.resolve.session import Opened
from patchbot.resolve.worktree import Files, WorkTree
from patchbot.tree import SYMLINK, File

MARKER = re.compile(rb"^[ \t]*((?:<{7}|\|{7}|>{7})(?: [^\r\n]*)?|={7})[ \t]*\r?$", re.MULTILINE)
NAMES_SHOWN = 8
BACKUP_ENDINGS = ("~", "#", ".orig", ".rej")


def resolution(work: WorkTree, snapshot: str, opened: Opened, patch: bytes) -> tuple[Files, Files]:
    """The patch's files, and any others that were changed, before and after."""
    if not work.builds_on(opened.parent):
        raise UsageError(
            f"HEAD in {work.path} no longer builds on the earlier patches, so {opened.name} might undo them. "
            f"Go back with `git switch patched`. If the files are right as they are: git reset --soft {opened.parent}"
        )
    changed = work.changed(opened.parent, snapshot)
    paths = list(dict.fromkeys([*opened.paths, *changed]))
    before, after = work.read(opened.parent, paths), work.read(snapshot, paths)
    if marked := [f"{path}:{line}" for path in changed if (line := _leftover(before[path], after[path], patch))]:
        raise UsageError(f"Conflict markers are left at {_some(marked)}, in {work.path}. Nothing was written.")
    if undecided := sorted(work.unmerged() & set(opened.unmarked)):
        raise UsageError(
            f"Nothing is decided for {_some(undecided)}. In {work.path}, `git add` a file as it should be, "
            "or `git rm` it once its changes are made elsewhere or not needed."
        )
    if not changed:
        raise UsageError(f"{opened.name} would change nothing. To remove it: patchbot resolve --drop")
    return before, after


def refuse_new_sources(work: WorkTree) -> None:
    """An untracked text file may be the person's, or the build's. Only they know."""
    if sources := [path for path in work.untracked() if not path.endswith(BACKUP_ENDINGS) and _is_text(work, path)]:
        raise UsageError(
            f"git does not track {_some(sources)}. In {work.path}, `git add` what belongs in the patch. "
            "To leave the rest out: patchbot resolve --continue --ignore-untracked"
        )


def has_markers(file: File | None) -> bool:
    return bool(file and any(marker.startswith(b"<") for marker in MARKER.findall(file.content)))


def _leftover(before: File | None, after: File | None, patch: bytes) -> int | None:
    """The line of a marker that neither the release nor the old patch accounts for, as they do an underline."""
    if after is None or after.mode == SYMLINK:
        return None
    added = b"\n".join(re.findall(rb"^[+!](.*)", patch, re.MULTILINE))
    allowed = Counter(MARKER.findall(before.content if before else b"") + MARKER.findall(added))
    for match in MARKER.finditer(after.content):
        allowed[match[1]] -= 1
        if allowed[match[1]] < 0:
            return after.content.count(b"\n", 0, match.start()) + 1
    return None


def _is_text(work: WorkTree, path: str) -> bool:
    if not (work.path / path).is_file():
        return False
    with (work.path / path).open("rb") as file:
        return b"\0" not in file.read(8000)


def _some(names: Sequence[str]) -> str:
    more = len(names) - NAMES_SHOWN
    return ", ".join(names[:NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")
