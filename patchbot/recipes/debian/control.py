"""Files of `Name: value` paragraphs, such as `debian/copyright` and version 5 of `debian/watch`."""

import re
from collections.abc import Iterator
from itertools import groupby

from patchbot import lazy
from patchbot.recipes.text import Text

FIELD = lazy.regex(r"^([^\s:]+):(.*(?:\n[ \t].*)*)", re.MULTILINE)
REPACK_FIELDS = ("files-excluded", "files-included")


def paragraphs(text: Text) -> Iterator[tuple[int, dict[str, str]]]:
    """The number of each one's first line, and its fields by their names in lower case."""
    lines = (line for line in text.lines() if not line.text.startswith("#"))
    for _, (first, *others) in groupby(lines, key=lambda line: not line.text.strip()):
        if fields := FIELD.findall("\n".join(line.text.rstrip() for line in (first, *others))):
            yield first.number, {name.lower(): re.sub(r"\n\s+", "\n", value).strip() for name, value in fields}


def excluded_globs(copyright_file: Text) -> tuple[str, ...]:
    """`Files-Excluded`, and `Files-Included` with a `!` before each. In them a bracket is only a bracket."""
    header = next((fields for _, fields in paragraphs(copyright_file)), {})
    excluded, included = (header.get(name, "").replace("[", "[[]").split() for name in REPACK_FIELDS)
    # mk-origtargz also matches the archive's top folder, which a leading `*/` may stand for.
    kept = (f"!{spelling}" for glob in included for spelling in (glob, glob.removeprefix("*/")) if excluded)
    return (*excluded, *dict.fromkeys(kept))
