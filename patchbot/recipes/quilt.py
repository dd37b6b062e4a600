"""quilt's `series` file: one patch a line, with options for `patch` and comments."""

import posixpath
import re
from collections.abc import Collection

from msgspec import Struct, structs

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.recipes.patchfiles import load_patch
from patchbot.recipes.text import Text, TextLine
from patchbot.series import Patch
from patchbot.tree import Tree

COMMENT = lazy.regex(r"(?:^|\s)#")
FIRST_OPTION = lazy.regex(r"\s(?=--?[A-Za-z]\S*(?:\s|$))(?!\S*\.(?:patch|diff)(?:\s|$))")
OPTION = lazy.regex(
    r"""(?:-p\s*|--strip[= ])(?P<strip>[0-9]{1,3})\b
      | (?:-d\s*|--directory[= ])(?P<directory>\S+)
      | (?P<reverse>-R|--reverse)\b
      | (?P<binary>--binary)\b
      | (?:-F\s*|--fuzz[= ])[0-9]+\b | -[ENfst]\b  # These change nothing about a patch that applies exactly.
      | (?P<unknown>\S+)""",
    re.VERBOSE,
)


class SeriesLine(Struct, frozen=True):
    name: str
    options: str
    line: TextLine


def entries(series: Text) -> list[SeriesLine]:
    """The patches that are listed and not commented out. A name runs up to the first option, so it may hold spaces."""
    found = []
    for line in series.lines():
        if "\r" in line.text.strip() or "\0" in line.text:  # One comment could hide every patch.
            raise UsageError(f"{series.path}, line {line.number}: save it as UTF-8, with LF or CRLF line endings")
        if listed := COMMENT.split(line.text, maxsplit=1)[0].strip():
            name, *options = FIRST_OPTION.split(listed, maxsplit=1)
            found.append(SeriesLine(name.rstrip(), "".join(options), line))
    return found


def listed_patches(tree: Tree, folder: str, series: Text, strip: int = 1) -> tuple[Patch, ...]:
    """The patches in `folder` as quilt would apply them, at `strip` unless their options say otherwise."""
    return tuple(
        _with_options(load_patch(tree, entry.name, posixpath.join(folder, entry.name), strip=strip), entry, series)
        for entry in entries(series)
    )


def without(series: Text, names: Collection[str]) -> bytes:
    """The file less the lines that list `names`. Comments on lines of their own stay."""
    return series.replace(entry.line.removal() for entry in entries(series) if entry.name in names)


def _with_options(patch: Patch, entry: SeriesLine, series: Text) -> Patch:
    for option in OPTION.finditer(entry.options):
        if option["strip"]:
            patch = structs.replace(patch, strip=int(option["strip"]))
        elif option["directory"]:
            patch = structs.replace(patch, directory=option["directory"])
        elif option["reverse"]:
            patch = structs.replace(patch, reverse=True)
        elif option["binary"]:
            patch = structs.replace(patch, binary=True)
        elif option["unknown"]:
            problem = f"{series.path}, line {entry.line.number}: the option {option['unknown']} is not supported."
            return structs.replace(patch, problem=problem)
    return patch
