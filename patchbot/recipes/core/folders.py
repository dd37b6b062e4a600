"""Builds that apply whatever a folder holds, in the order of the names or of a `series` file."""

import posixpath
from collections.abc import Iterator
from fnmatch import fnmatchcase

from patchbot.recipes import quilt
from patchbot.recipes.core.description import ListedPatch
from patchbot.recipes.core.spans import Span
from patchbot.recipes.patchfiles import load_patch, unpacked_by_name
from patchbot.recipes.text import read_text
from patchbot.series import Strip
from patchbot.tree import Tree, follow_links


def folder_entries(tree: Tree, folder: str, pattern: str, strip: Strip) -> Iterator[ListedPatch]:
    """Without a `series` file, the files that the shell's `pattern` matches. Options in that file are not heeded."""
    folder = follow_links(tree, folder)
    if series := read_text(tree, posixpath.join(folder, "series")):
        listed = [(entry.name, [Span.of_line(series, entry.line)]) for entry in quilt.entries(series)]
    else:
        names = [posixpath.basename(path) for path in tree.paths(folder) if posixpath.dirname(path) == folder]
        listed = [(name, []) for name in names if fnmatchcase(name, pattern) and not name.startswith(".")]
    for name, removal in listed:
        path = posixpath.join(folder, name)
        yield ListedPatch(unpacked_by_name(load_patch(tree, name, path, strip=strip)), path, removal)
