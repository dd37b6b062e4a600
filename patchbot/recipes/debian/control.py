"""Files of `Name: value` paragraphs, such as `debian/copyright` and version 5 of `debian/watch`."""

import re

from msgspec import Struct

from patchbot.recipes.text import Text

FIELD = re.compile(r"([^\s:]+):(.*)")


class Paragraph(Struct, frozen=True):
    line: int
    fields: dict[str, str]
    """By their names in lower case."""


def paragraphs(text: Text) -> list[Paragraph]:
    found: list[tuple[int, dict[str, list[str]]]] = []
    value: list[str] | None = None
    for line in text.lines():
        if not line.text.strip():
            value = None
        elif line.text.startswith("#"):
            continue
        elif field := FIELD.match(line.text):
            if value is None:
                found.append((line.number, {}))
            value = found[-1][1][field[1].lower()] = [field[2].strip()]
        elif value is not None:
            value.append(line.text.strip())
    return [
        Paragraph(line, {name: "\n".join(parts).strip() for name, parts in fields.items()}) for line, fields in found
    ]


def excluded_globs(copyright_file: Text) -> tuple[str, ...]:
    """`Files-Excluded`, and `Files-Included` with a `!` before each. In them a bracket is only a bracket."""
    fields = next(iter(paragraphs(copyright_file)), Paragraph(1, {})).fields
    excluded, included = (
        fields.get(f"files-{kind}", "").replace("[", "[[]").split() for kind in ("excluded", "included")
    )
    # mk-origtargz also matches the archive's top folder, which a leading `*/` may stand for.
    kept = (f"!{spelling}" for glob in included for spelling in (glob, glob.removeprefix("*/")) if excluded)
    return (*excluded, *dict.fromkeys(kept))
