"""A version, commit or checksum that lives in a file of the build, such as a Dockerfile, or in a submodule."""

import re
from bisect import bisect
from contextlib import suppress
from itertools import accumulate
from typing import TYPE_CHECKING

from msgspec import Struct

from patchbot.errors import UsageError
from patchbot.project.submodules import submodule_commit
from patchbot.recipes.text import Replacement, Text, read_text
from patchbot.regexes import MAX_SECONDS, bounded
from patchbot.series import COMMIT_ID
from patchbot.settings import Location, PinKind, SeriesSettings
from patchbot.tree import Tree, inside

if TYPE_CHECKING:
    from regex import Match

SHAPES = {"version": r"\w(?:[\w.+~-]*\w)?", "commit": r"[0-9a-f]{7,64}", "checksum": r"[0-9A-Fa-f]{32,128}"}


class Located(Struct, frozen=True):
    """A submodule's text is its commit id."""

    kind: PinKind
    location: Location
    text: Text
    value: str
    starts: tuple[int, ...]

    @property
    def lines(self) -> list[int]:
        return sorted({self.text.line_number(start) for start in self.starts})

    def replaced_by(self, new: str) -> bytes:
        return self.text.replace(Replacement(start, start + len(self.value), new) for start in self.starts)


def locate_all(tree: Tree, entry: SeriesSettings) -> list[Located]:
    return [locate(tree, location, kind) for kind, location in entry.locations]


def pin_of(tree: Tree, entry: SeriesSettings) -> str | None:
    """The version that the settings give or point at. Failing that, the commit; None where a recipe has the pin."""
    if isinstance(entry.version, str):
        return entry.version
    found = [locate(tree, location, kind) for kind, location in entry.locations if kind != "checksum"]
    versions = (place.value for place in found if place.kind == "version")
    commits = (place.value for place in found if COMMIT_ID.fullmatch(place.value))
    return next(versions, None) or next(commits, None)


def locate(tree: Tree, location: Location, kind: PinKind) -> Located:
    """A pattern may match more than once only on identical lines, as in the stages of a Dockerfile."""
    if location.submodule:
        path = inside(location.submodule) or location.submodule
        commit = submodule_commit(tree, path)
        return Located("commit", location, Text(path, commit), commit, (0,))
    text = read_text(tree, location.file)
    if text is None:
        raise UsageError(f"{location.file}, which should hold the {kind}, is missing")
    if kind == "version" and "{commit}" in location.pattern and "{version}" not in location.pattern:
        kind = "commit"
    lines = text.lines()
    trimmed = [line.text.rstrip() for line in lines]  # So that `$` matches however lines end.
    offsets = list(accumulate((len(line) + 1 for line in trimmed), initial=0))
    values = _values(_matches(location.pattern, kind, "\n".join(trimmed)), kind)
    found = [(bisect(offsets, at) - 1, at, value) for at, value in values]
    if not found:
        raise UsageError(f"{location.file} has no {kind} that matches `{location.pattern}`")
    first, _, value = found[0]
    if len({(trimmed[index].strip(), value) for index, _, value in found}) > 1:
        numbers = ", ".join(str(index + 1) for index in sorted({index for index, _, _ in found})[:10])
        raise UsageError(f"{location.file}: `{location.pattern}` matches on lines {numbers}. Make it match just one.")
    if not re.fullmatch(SHAPES[kind], value):
        fix = f"The pattern needs {{{kind}}}, or a group around the {kind} alone."
        raise UsageError(f"{location.file}, line {first + 1}: `{value}` is no {kind}. {fix}")
    starts = tuple(lines[index].start + at - offsets[index] for index, at, _ in found)
    return Located(
        "commit" if kind == "version" and COMMIT_ID.fullmatch(value) else kind, location, text, value, starts
    )


def line_matches(pattern: str, line: str) -> bool:
    return any(
        _search(pattern, reading, "version", line) for reading in filter(_is_regex, [_escaped(pattern), pattern])
    )


def _values(matches: "list[Match[str]]", kind: PinKind) -> list[tuple[int, str]]:
    """Each with its position. A group that repeats the value counts too, as in a URL that holds it twice."""
    found = set()
    for match in matches:
        groups = range(1, match.re.groups + 1) or [0]
        texts = [match[group] for group in groups if match[group]]
        likely = [text for text in texts if re.search("[0-9]", text)] or texts  # Not the ARG of (ARG|ENV).
        if value := match.groupdict().get(kind, likely[0] if likely else None):
            found |= {(match.start(group), value) for group in groups if match[group] == value}
    return sorted(found)


def _matches(pattern: str, kind: PinKind, content: str) -> "list[Match[str]]":
    """With a placeholder, a pattern is plain text first, and a regular expression where that finds nothing."""
    if f"{{{kind}}}" not in pattern:
        return _search(pattern, pattern, kind, content)
    plain = _search(pattern, _escaped(pattern), kind, content)
    return plain or (_search(pattern, pattern, kind, content) if _is_regex(pattern) else [])


def _search(pattern: str, reading: str, kind: PinKind, content: str) -> "list[Match[str]]":
    source = _filled(reading, kind)
    try:
        with bounded(source) as compiled:
            return list(compiled.finditer(content, timeout=MAX_SECONDS))
    except UsageError as error:
        raise UsageError(str(error).replace(source, pattern)) from None


def _is_regex(pattern: str) -> bool:
    with suppress(UsageError), bounded(_filled(pattern, "version")):
        return True
    return False


def _filled(source: str, kind: PinKind) -> str:
    start = r"(?<!\w)" if f"{{{kind}}}" in source and re.match(r"[\w{]", source) else ""
    source = source.replace(f"{{{kind}}}", f"(?P<{kind}>{SHAPES[kind]})", 1).replace(f"{{{kind}}}", f"((?P={kind}))")
    for name, shape in SHAPES.items():
        source = source.replace(f"{{{name}}}", shape)
    return f"(?m){start}{source}"


def _escaped(pattern: str) -> str:
    """All but its placeholders, a leading `^` and a final `$`. A space stands for any number."""
    source = re.escape(pattern.strip().removeprefix("^").removesuffix("$"))
    source = re.sub(rf"\\\{{({'|'.join(SHAPES)})\\\}}", r"{\1}", re.sub(r"(\\[ \t])+", r"[ \\t]+", source))
    return "^" * pattern.startswith("^") + source + "$" * pattern.endswith("$")
