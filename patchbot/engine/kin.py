"""Picks, from some files of a release, those that code from a given file is likely to have gone to."""

from bisect import bisect_left
from collections.abc import Collection, Iterable
from functools import cached_property

from patchbot.engine.release import Release
from patchbot.engine.syntax import C_FAMILY
from patchbot.engine.text import Text

MAX_RELATIVES = 300


class Kin:
    def __init__(self, release: Release, paths: Iterable[str]) -> None:
        self._release = release
        self.paths = sorted(paths)
        self._relatives: dict[str, dict[str, Text]] = {}

    def named(self, name: str) -> list[str]:
        return [path for path in self._by_stem.get(_stem(name), ()) if path.rpartition("/")[2] == name]

    def read(self, paths: Collection[str]) -> dict[str, Text]:
        self._release.fetch(paths)
        return {path: text for path in paths if (text := self._release.get(path))}

    def of(self, path: str) -> dict[str, Text]:
        """The other files with its stem, and the nearest of those in its language."""
        if path not in self._relatives:
            family = self._by_family.get(_family(path), [])
            first = max(min(bisect_left(family, path) - MAX_RELATIVES // 2, len(family) - MAX_RELATIVES), 0)
            namesakes = self._by_stem.get(_stem(path), [])[:MAX_RELATIVES]
            nearest = [*namesakes, *family[first : first + MAX_RELATIVES]]
            self._relatives[path] = self.read([other for other in nearest if other != path])
        return self._relatives[path]

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        return _grouped((_stem(path), path) for path in self.paths)

    @cached_property
    def _by_family(self) -> dict[str, list[str]]:
        return _grouped((_family(path), path) for path in self.paths)


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for key, path in pairs:
        groups.setdefault(key, []).append(path)
    return groups


def _stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]


def _family(path: str) -> str:
    name = path.rpartition("/")[2]
    return "c" if name.endswith(C_FAMILY) else name.rpartition(".")[2] if "." in name else ""
