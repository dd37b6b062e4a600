"""Numbers that a bump outdates, and that mean nothing alone: an archive's size, and the parts of a version."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from patchbot import lazy
from patchbot.project.words import stem_of, words_of
from patchbot.recipes.text import TextLine

NEAR = 4
"""How many lines may lie between a digest and its size."""
PARTS = {"major": 0, "minor": 1, "patch": 2, "micro": 2, "patchlevel": 2}
PART = lazy.regex(
    r"""(?i)(?<![\w.-])([\w.-]*?)(major|minor|micro|patch(?:level)?)([\w.-]*)["']?[\s:?=]+["']?([0-9]{1,9})(?![\w.])"""
)


def sizes_in(code: str, size: int) -> Iterator[tuple[int, int]]:
    return (found.span() for found in re.finditer(rf"(?<![\w.+/-]){size}(?![\w.+/-])", code))


def lines_near(lines: Sequence[TextLine], line: TextLine) -> Sequence[TextLine]:
    return lines[max(line.number - 1 - NEAR, 0) : line.number + NEAR]


def split_versions(lines: Iterable[tuple[TextLine, str]]) -> Iterator[tuple[str, Mapping[int, tuple[TextLine, int]]]]:
    """Each name that has lines such as `CURL_MAJOR = 8` and `CURL_MINOR = 5`, with its numbers by their position."""
    groups: dict[tuple[str, ...], dict[int, tuple[TextLine, int]]] = {}
    for line, code in lines:
        for before, part, after, number in PART.findall(code[:1000]):
            if part.lower() in words_of(before + part + after):
                groups.setdefault(stem_of(f"{before} {after}"), {})[PARTS[part.lower()]] = line, int(number)
    return ((" ".join(name), parts) for name, parts in groups.items() if {0, 1} <= parts.keys())
