"""A release with patches on top of it."""

import os
import posixpath
from collections.abc import Mapping

from patchbot.engine.lines.text import FileText
from patchbot.engine.patching.release import Release
from patchbot.tree import SYMLINK, File, inside

Files = Mapping[str, FileText | None]
"""By path; None for a file that was removed."""
MAX_RECENT = 64


def as_file(text: FileText | None) -> File | None:
    return text.file if text else None


def same_file(one: FileText | None, other: FileText | None) -> bool:
    return one.mode == other.mode and one.same_as(other) if one and other else one is other


def same_kind(one: FileText | None, other: FileText | None) -> bool:
    """False where just one of two files is a symlink."""
    return not (one and other) or (one.mode == SYMLINK) == (other.mode == SYMLINK)


class Stack:
    """Immutable. Each patch of a series keeps its own, so they share all but their most recent files."""

    def __init__(self, release: Release, older: Files | None = None, recent: Files | None = None) -> None:
        self.release = release
        self._older = {} if older is None else older
        self._recent = recent or {}

    @property
    def changed(self) -> Files:
        return {**self._older, **self._recent}

    def get(self, path: str) -> FileText | None:
        if path in self._recent:
            return self._recent[path]
        return self._older[path] if path in self._older else self.release.get(path)

    def link_target(self, path: str) -> str | None:
        """Where `path` points, if it is a symlink that stays inside the tree."""
        if not (link := self.get(path)) or link.mode != SYMLINK:
            return None
        target = inside(posixpath.join(posixpath.dirname(path), os.fsdecode(link.content)))
        return target and self.release.real_path(target)

    def since(self, beneath: "Stack") -> Files:
        """What was put on top of `beneath`."""
        ours = self._recent if self._older is beneath._older else self.changed
        return {
            path: text
            for path, text in ours.items()
            if text is not beneath._recent.get(path, beneath._older.get(path, False))
        }

    def with_files(self, files: Files) -> "Stack":
        recent = {**self._recent, **files}
        if len(recent) > MAX_RECENT:
            return Stack(self.release, {**self._older, **recent})
        return Stack(self.release, self._older, recent)
