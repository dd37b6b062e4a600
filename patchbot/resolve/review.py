"""Reads a person's resolution out of the work tree, and refuses one that is unfinished."""

import re
from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from patchbot import engine
from patchbot.diff.compression import unpacked
from patchbot.errors import UsageError
from patchbot.render.reasons import reason_text
from patchbot.resolve.session import OpenPatch
from patchbot.resolve.worktree import Files, WorkTree
from patchbot.series import Series
from patchbot.tree import SYMLINK, File

MARKER = re.compile(rb"^[ \t]*((?:<{7}|\|{7}|>{7})(?: [^\r\n]*)?|={7})[ \t]*\r?$", re.MULTILINE)
OPENING = re.compile(rb"<{7} upstream \S+?(?:: (.*?))?\r?")
ALL_BUT_THE_PATCHS_SIDE = re.compile(rb"^<{7} .*?^={7}\r?\n|^>{7} [^\n]*\n", re.MULTILINE | re.DOTALL)
NAMES_SHOWN = 8
BACKUP_ENDINGS = ("~", "#", ".orig", ".porig", ".rej")


class UnfinishedError(UsageError):
    def __init__(self, problem: str, advice: str) -> None:
        super().__init__(f"{problem} {advice}")
        self.problem = problem


class Resolution(Struct, frozen=True):
    content: bytes
    """The rewritten patch."""
    changed: Files


def resolution(work: WorkTree, snapshot: str, opened: OpenPatch, series: Series) -> Resolution:
    if not work.builds_on(opened.parent):
        raise UnfinishedError(
            f"HEAD no longer builds on the earlier patches, so {opened.name} might undo them.",
            f"In {work.path}, go back with `git switch patched`. "
            f"If the files are right as they are: git reset --soft {opened.parent}",
        )
    patch = next(patch for patch in series.patches if patch.name == opened.name)
    changed = work.changed(opened.parent, snapshot)
    paths = {*opened.paths, *changed, *engine.named_paths(patch, series)}
    before, after = work.read(opened.parent, paths), work.read(snapshot, paths)
    text = unpacked(patch.content)
    if marked := [f"{path}:{line}" for path in changed if (line := _leftover(before[path], after[path], text))]:
        raise UnfinishedError(f"Conflict markers are left at {some(marked)}.", f"Remove them in {work.path}.")
    if undecided := sorted(work.unmerged() & set(opened.unmarked)):
        raise UnfinishedError(
            f"Nothing is decided for {some(undecided)}.",
            f"In {work.path}, `git add` a file as it should be, "
            "or `git rm` it once its changes are made elsewhere or not needed.",
        )
    if not changed:
        raise UnfinishedError(f"{opened.name} would change nothing.", "To remove it: patchbot resolve --drop")
    return Resolution(engine.rewrite_patch(patch, before, after, series), {path: after[path] for path in changed})


def objections(resolved: Resolution, series: Series, name: str, releases: engine.Releases) -> list[str]:
    """What would stop a carried patch, and a whole file taken from the patch's side by `git checkout --theirs`."""
    reverted = [
        file.path
        for file in engine.three_way(series, name, releases).files
        if file.patched and file.merged and has_markers(file.merged) and resolved.changed.get(file.path) == file.patched
        if ALL_BUT_THE_PATCHS_SIDE.sub(b"", file.merged.content).split() != file.patched.content.split()
    ]
    return [
        *(f"It undoes all of upstream's changes to {path}, also those outside the conflicts." for path in reverted),
        *map(reason_text, engine.objections(series, name, resolved.content, releases)),
    ]


def new_sources(work: WorkTree) -> list[str]:
    """An untracked text file may be the person's, or the build's. Only they know."""
    return [path for path in work.untracked() if not path.endswith(BACKUP_ENDINGS) and _is_text(work, path)]


def open_conflicts(work: WorkTree, path: str) -> list[tuple[int, str]]:
    """The line and the reason of each conflict that is still marked in a file."""
    lines = (work.path / path).read_bytes().split(b"\n") if (work.path / path).is_file() else []
    found = ((number, OPENING.fullmatch(line)) for number, line in enumerate(lines, 1))
    return [(number, (match[1] or b"").decode(errors="replace")) for number, match in found if match]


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


def some(names: Sequence[str]) -> str:
    more = len(names) - NAMES_SHOWN
    return ", ".join(names[:NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")
