"""A version or checksum that lives in a file of the build, such as a Dockerfile."""

import re
from bisect import bisect
from collections.abc import Iterator
from itertools import accumulate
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
    trimmed = [line.text.rstrip() for line in lines]  # So that `$` matches however lines end.
    offsets = list(accumulate((len(line) + 1 for line in trimmed), initial=0))
    searches = (_values(regex, "\n".join(trimmed), kind) for regex in _readings(location.pattern, kind))
    found = [(bisect(offsets, at) - 1, at, value) for at, value in next(filter(None, searches), [])]
    if not found:
        raise UsageError(f"{location.file} has no {kind} that matches `{location.pattern}`")
    first, _, value = found[0]
    if len({(trimmed[index].strip(), value) for index, _, value in found}) > 1:
        numbers = ", ".join(str(index + 1) for index in sorted({index for index, _, _ in found})[:10])
        raise UsageError(f"{location.file}: `{location.pattern}` matches on lines {numbers}. Make it match just one.")
    if not re.fullmatch(SHAPES[kind], value):
        fix = f"The pattern needs {{{kind}}}, or a group around the {kind} alone."
        raise UsageError(f"{location.file}, line {first + 1}: `{value}` is no {kind}. {fix}")
    return Located(text, value, tuple(lines[index].start + at - offsets[index] for index, at, _ in found))


def _values(regex: re.Pattern[str], content: str, kind: Kind) -> list[tuple[int, str]]:
    """Each with its position. A group that repeats the value counts too, as in a URL that holds it twice."""
    groups = range(1, regex.groups + 1) or [0]
    found = set()
    for match in regex.finditer(content):
        texts = [match[group] for group in groups if match[group]]
        likely = [text for text in texts if re.search("[0-9]", text)] or texts  # Not the ARG of (ARG|ENV).
        if value := match.groupdict().get(kind, likely[0] if likely else None):
            found |= {(match.start(group), value) for group in groups if match[group] == value}
    return sorted(found)


def _readings(pattern: str, kind: Kind) -> Iterator[re.Pattern[str]]:
    """With a placeholder, a pattern is plain text first, and a regular expression where that finds nothing."""
    is_template = f"{{{kind}}}" in pattern
    if is_template:
        yield _compile(_escaped(pattern), kind)
    try:
        yield _compile(pattern, kind)
    except (re.error, OverflowError, RecursionError) as error:
        if not is_template:
            raise UsageError(f"The pattern `{pattern}` is no regular expression: {error}") from None


def _compile(regex: str, kind: Kind) -> re.Pattern[str]:
    start = r"(?<!\w)" if f"{{{kind}}}" in regex and re.match(r"[\w{]", regex) else ""
    regex = regex.replace(f"{{{kind}}}", f"(?P<{kind}>{SHAPES[kind]})", 1).replace(f"{{{kind}}}", f"((?P={kind}))")
    for name, shape in SHAPES.items():
        regex = regex.replace(f"{{{name}}}", shape)
    regex = re.sub(r"(?<!\\)\(\?<(?=\w)", "(?P<", regex)  # A named group, as most other languages write it.
    return re.compile(start + regex, re.MULTILINE)


def _escaped(pattern: str) -> str:
    """All but its placeholders, a leading `^` and a final `$`. A space stands for any number."""
    regex = re.escape(pattern.strip().removeprefix("^").removesuffix("$"))
    regex = re.sub(r"\\\{(version|checksum)\\\}", r"{\1}", re.sub(r"(\\[ \t])+", r"[ \\t]+", regex))
    return "^" * pattern.startswith("^") + regex + "$" * pattern.endswith("$")
