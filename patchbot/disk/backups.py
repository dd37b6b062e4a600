"""Copies of the files that a refresh replaces or removes and that git could not restore."""

import hashlib
import os
import subprocess
import time
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from patchbot.disk.journal import FileChange
from patchbot.tree import File

BACKUPS = ".patchbot/backups"


def backups_for(root: Path, changes: Sequence[FileChange]) -> tuple[str, list[FileChange]]:
    """A new folder, and the files to make in it. git is told to ignore them."""
    replaced = {change.path: change.before for change in changes if change.before and not change.is_submodule}
    known = _indexed(root)
    stamp = time.strftime("%Y-%m-%dT%H%M%S")
    folders = (f"{BACKUPS}/{stamp}{f'-{number}' if number > 1 else ''}" for number in count(1))
    folder = next(folder for folder in folders if not (root / folder).exists())
    copies = [
        FileChange(f"{folder}/{path}", None, file)
        for path, file in replaced.items()
        if not _is_blob(file.content, known.get(path))
    ]
    if copies and not os.path.lexists(root / BACKUPS / ".gitignore"):
        copies.insert(0, FileChange(f"{BACKUPS}/.gitignore", None, File(b"*\n")))
    return folder, copies


def _indexed(root: Path) -> dict[str, str]:
    """The id of each file in git's index; nothing where there is no repository, or no git."""
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "--stage", "-z"]
    try:
        listing = subprocess.run(command, cwd=root, stdin=subprocess.DEVNULL, capture_output=True, check=False).stdout
    except FileNotFoundError:
        return {}
    entries = (os.fsdecode(entry).partition("\t") for entry in listing.split(b"\0") if entry)
    return {path: facts.split()[1] for facts, _, path in entries}


def _is_blob(content: bytes, blob_id: str | None) -> bool:
    algorithm = "sha256" if blob_id and len(blob_id) == 64 else "sha1"
    return (
        hashlib.new(algorithm, b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest() == blob_id
    )
