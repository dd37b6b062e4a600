"""The names of refreshed patches. Other easyconfigs share the old files, so each gets a new one."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from itertools import count

from patchbot.tree import Tree

VERSION = r"[-_]v?\d[^\W_]*(?:\.[^\W_]+)*(?=[-_]|$)"


def new_paths(
    tree: Tree, found_at: Mapping[str, str], package: str, version: str, contents: Mapping[str, bytes]
) -> dict[str, str]:
    """The new paths of the patches that have new `contents`, by their old paths.

    Every patch reserves its name, refreshed or not, so that no name depends on which others are refreshed.
    """
    paths: dict[str, str] = {}
    for old, listed in found_at.items():
        for path in _candidates(listed, package, version):
            existing = tree.read([path]).get(path)
            if path not in paths.values() and (existing is None or existing.content == contents.get(old)):
                paths[old] = path
                break
    return {old: paths[old] for old in contents}


def _candidates(path: str, package: str, version: str) -> Iterator[str]:
    """`Name-version_description.patch`, then the same with a number."""
    folder, name = posixpath.split(path)
    stem, ending = re.findall(r"(?s)(.*?)(?:\.patch(\.gz|\.bz2|\.xz)?)?\Z", name)[0]
    own = re.escape(package)
    starts = [rf"({own}){VERSION}", rf"([a-z][^_]*?)(?=-v?\d+\.){VERSION}", rf"({own})(?=[-_]|$)"]
    if match := next(filter(None, (re.match(start, stem, re.IGNORECASE) for start in starts)), None):
        stem = f"{match[1]}-{version}{stem[match.end() :]}"
    else:
        stem = f"{package}-{version}_{stem}"
    for number in count(1):
        yield posixpath.join(folder, f"{stem}-{number}.patch{ending}" if number > 1 else f"{stem}.patch{ending}")
