"""A version or checksum that lives in a file of the build, such as a Dockerfile."""

import re
from typing import Literal

from msgspec import Struct

from patchbot.errors import UsageError
from patchbot.recipes.text import Replacement, Text, read_text
from patchbot.settings import Location
from patchbot.tree import Tree

Kind = Literal["version", "checksum"]
SHAPES = {"version": r"\w(?:[\w.+~-]*\w)?", "checksum": r"[0-9A-Fa-f]{32,128}"}


class Located(Struct, frozen=True):
    text: Text
    value: str
    starts: tuple[int, ...]

    def replaced_by(self, new: str) -> bytes:
        return self.text.replace(Replacement(start, start + len(self.value), new) for start in self.starts)


def locate(tree: Tree, location: Location, kind: Kind) -> Located:
    """A pattern may match more than once only on identical lines, as in the stages of a Dockerfile."""
    text = read_text(tree, location.file)
    if text is None:
        raise UsageError(f"{location.file}, which should hold the {kind}, is missing")
    lines = text.lines()
    trimmed = "\n".join(line.text.rstrip() for line in lines)  # So that `$` matches however lines end.
    matches = [match for match in _compile(location.pattern, kind).finditer(trimmed) if match[1]]
    if not matches:
        raise UsageError(f"{location.file} has no {kind} that matches `{location.pattern}`")
    hits = [(lines[trimmed.count("\n", 0, match.start(1))], match) for match in matches]
    if len({(line.text.strip(), match[1]) for line, match in hits}) > 1:
        numbers = ", ".join(str(line.number) for line, _ in hits[:10])
        raise UsageError(f"{location.file}: `{location.pattern}` matches on lines {numbers}. Make it match just one.")
    value = matches[0][1]
    if not re.fullmatch(SHAPES[kind], value):
        raise UsageError(f"{location.file}, line {hits[0][0].number}: `{value}` is no {kind}")
    found = {
        match.start(group) for match in matches for group in range(1, len(match.groups()) + 1) if match[group] == value
    }
    starts = (lines[trimmed.count("\n", 0, at)].start + at - trimmed.rfind("\n", 0, at) - 1 for at in found)
    return Located(text, value, tuple(starts))


def _compile(pattern: str, kind: Kind) -> re.Pattern[str]:
    if f"{{{kind}}}" in pattern:
        return re.compile(_as_regex(pattern, kind), re.MULTILINE)
    try:
        compiled = re.compile(pattern, re.MULTILINE)
    except (re.error, OverflowError, RecursionError) as error:
        raise UsageError(f"The pattern `{pattern}` is no regular expression: {error}") from None
    if not compiled.groups:
        raise UsageError(f"The pattern `{pattern}` needs {{{kind}}}, or a group around the {kind}")
    return compiled


def _as_regex(pattern: str, kind: Kind) -> str:
    """Literal text that starts at a word's start, apart from its placeholders, a leading `^` and a final `$`."""
    regex = re.escape(pattern.strip().removeprefix("^").removesuffix("$"))
    regex = re.sub(r"(\\[ \t])+", r"[ \\t]+", regex)
    for name, shape in SHAPES.items():
        placeholder = re.escape(f"{{{name}}}")
        if name == kind:
            regex = regex.replace(placeholder, f"({shape})", 1).replace(placeholder, r"(\1)")
        else:
            regex = regex.replace(placeholder, shape)
    start = "^" if pattern.startswith("^") else r"(?<!\w)" if re.match(r"[\w{]", pattern) else ""
    return start + regex + ("$" if pattern.endswith("$") else "")
