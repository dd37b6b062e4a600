"""Picks, from some files of a release, those that code from a given file is likely to have gone to."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable
from functools import cached_property

from patchbot.engine.lines.syntax import C_FAMILY
from patchbot.engine.lines.text import Text
from patchbot.engine.patching.release import Release

FEW = 40
"""So many files of one language are all worth reading, wherever they are."""
MANY = 2000
MAX_IN_FOLDER = 300


class Kin:
    def __init__(self, release: Release, paths: Iterable[str]) -> None:
        self._release = release
        self.paths = sorted(paths)
        self._relatives: dict[tuple[str, bool], dict[str, Text]] = {}

    def named(self, name: str) -> list[str]:
        return [path for path in self._by_stem.get(_stem(name), ()) if path.rpartition("/")[2] == name]

    def near(self, path: str, widely: bool = False) -> list[str]:
        """The other files in its language: those of its folder, and beyond it a few or, `widely`, many."""
        neighbours = _nearest(path, self._by_folder.get(folder_and_family(path), []), MAX_IN_FOLDER)
        family = self._by_family.get(_family(path), [])
        beyond = _nearest(path, family, MANY) if widely else family if len(family) <= FEW else []
        namesakes = _nearest(path, self._by_stem.get(_stem(path), []), FEW)
        namesakes = [other for other in namesakes if widely or _family(other) == _family(path)]
        return [other for other in dict.fromkeys([*namesakes, *neighbours, *beyond]) if other != path]

    def of(self, path: str, widely: bool = False) -> dict[str, Text]:
        if (path, widely) not in self._relatives:
            self._relatives[path, widely] = self.read(self.near(path, widely))
        return self._relatives[path, widely]

    def read(self, paths: Collection[str]) -> dict[str, Text]:
        self._release.fetch(paths)
        return {path: text for path in paths if (text := self._release.get(path))}

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        return self._grouped(_stem)

    @cached_property
    def _by_family(self) -> dict[str, list[str]]:
        return self._grouped(_family)

    @cached_property
    def _by_folder(self) -> dict[str, list[str]]:
        return self._grouped(folder_and_family)

    def _grouped(self, key: Callable[[str], str]) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for path in self.paths:
            groups.setdefault(key(path), []).append(path)
        return groups


def _nearest(path: str, paths: list[str], count: int) -> list[str]:
    first = max(min(bisect_left(paths, path) - count // 2, len(paths) - count), 0)
    return paths[first : first + count]


def _stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0].lower()


def _family(path: str) -> str:
    name = path.rpartition("/")[2]
    return "c" if name.endswith(C_FAMILY) else name.rpartition(".")[2] if "." in name else ""


def folder_and_family(path: str) -> str:
    """A pattern, which also serves as the path of any such file."""
    return f"{path.rpartition('/')[0]}/*.{_family(path)}"
