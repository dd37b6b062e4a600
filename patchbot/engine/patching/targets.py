"""Which file a diff's names lead to."""

import posixpath
import re
from collections.abc import Iterator

from patchbot.diff import PatchFile
from patchbot.diff.model import Side
from patchbot.engine.patching.stack import Stack
from patchbot.errors import BadPatchError
from patchbot.series import Patch
from patchbot.tree import inside


def possible_paths(patch: Patch, parsed: PatchFile) -> set[str]:
    """All that the patch may read or write, at any strip level that it may be given."""
    names = {side.name for diff in parsed.files for side in (diff.old, diff.new) if side.name}
    paths = (_joined(patch, name, level) for name in names for level in _levels(patch, name))
    return {safe for path in paths if path and (safe := inside(path))}


def strip_level(patch: Patch, parsed: PatchFile, stack: Stack) -> int | None:
    """-1 keeps only the base name. None where it is to be guessed, and no file of the patch exists."""
    if patch.strip != "guess":
        return _levels(patch, "")[0]
    for name in (diff.new.name for diff in parsed.files if diff.new.name):
        for level in _levels(patch, name):
            if (path := inside(_joined(patch, name, level) or "/")) and stack.get(path):
                return level
    return None


def side_paths(patch: Patch, sides: tuple[Side, Side], level: int, stack: Stack) -> list[str | None]:
    """As GNU patch does, this passes over a name that leads outside the tree as long as the other is good."""
    joined = [side.name and _joined(patch, side.name, level) for side in sides]
    paths = [_safe(path, stack) if path else None for path in joined]
    if any(paths):
        return paths
    name = sides[1].name or sides[0].name
    if any(joined):
        raise BadPatchError(f"the path {name} leads outside the tree")
    raise BadPatchError(f"the path {name} has too few folders for -p{level}" if name else "a diff in it names no file")


def best_path(paths: Iterator[str]) -> str | None:
    return min(paths, key=lambda path: (path.count("/"), len(posixpath.basename(path)), len(path)), default=None)


def _levels(patch: Patch, name: str) -> range:
    if patch.strip == "guess":
        return range(name.count("/") + 1)
    level = -1 if patch.strip == "basename" else patch.strip
    return range(level, level + 1)


def _joined(patch: Patch, name: str, level: int) -> str | None:
    kept = re.split("/+", name)[level:]
    return posixpath.join(patch.directory, "/".join(kept)) if any(kept) else None


def _safe(path: str, stack: Stack) -> str | None:
    plain = inside(path)
    real = stack.release.real_path(plain) if plain and ".git" not in plain.lower().split("/") else None
    return real if stack.release.tolerance.program == "patch" else real and plain  # git follows no symlinked folder.
