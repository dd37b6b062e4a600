"""A release with patches on top of it."""

import os
import posixpath
from collections.abc import Mapping

from patchbot.engine.lines.text import FileText
from patchbot.engine.patching.release import Release
from patchbot.tree import SYMLINK, File, inside

Files = Mapping[str, FileText | None]
"""By path; None for a file that was removed."""


def as_file(text: FileText | None) -> File | None:
    return text.file if text else None


def same_file(one: FileText | None, other: FileText | None) -> bool:
    return one.mode == other.mode and one.same_as(other) if one and other else one is other


class Stack:
    """Immutable."""

    def __init__(self, release: Release, changed: Files | None = None) -> None:
        self.release = release
        self.changed = changed or {}

    def get(self, path: str) -> FileText | None:
        return self.changed[path] if path in self.changed else self.release.get(path)

    def link_target(self, path: str) -> str | None:
        """Where `path` points, if it is a symlink that stays inside the tree."""
        if not (link := self.get(path)) or link.mode != SYMLINK:
            return None
        target = inside(posixpath.join(posixpath.dirname(path), os.fsdecode(link.content)))
        return target and self.release.real_path(target)

    def since(self, beneath: "Stack") -> Files:
        """What was put on top of `beneath`."""
        return {path: text for path, text in self.changed.items() if text is not beneath.changed.get(path, False)}

    def with_files(self, files: Files) -> "Stack":
        return Stack(self.release, {**self.changed, **files})
