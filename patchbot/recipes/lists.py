"""Patches that a build lists by name, in a file of any syntax: a script, a Makefile, YAML or JSON."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence

from patchbot import lazy
from patchbot.recipes.text import Replacement, Text, TextLine

PATCH_NAME = lazy.regex(r"\.(patch|diff)(\.(gz|bz2|xz|zst))?$", re.IGNORECASE)
COMMENT = lazy.regex(r"(?:^|\s)(?:#(?!\{|\s*define\b)|//)|^\s*(?:/\*|\*\s|<!--|dnl\s|REM\s|::|;;|--\s)")
WORD = lazy.regex(r"[\w.+@~/-]+")
VALUE = r"""(?:[^\s"',;<>|&=()\[\]]|\$\(\w+\)|"\$\{?\w+\}?")+(?<!:)"""
ITEM = rf"""(["']?)(?:[0-9a-f]{{32,}}\s+)?{VALUE}\1|\{{[^{{}}]*:[^{{}}]*\}}"""
"""A name, perhaps after its digest; or a whole object, as in `{type: patch, path: fix.patch}`."""
ENTRY = lazy.regex(rf"\s*(?:-\s+(?:[\w-]+:\s+)?|[\w.:-]+\s*\+=\s*)?(?:{ITEM})\s*,?\s*\\?\s*")
COMMAND = lazy.regex(
    r"\s*(?:RUN |- |&& )?(?:COPY|ADD|(?!(?:export|set|local|readonly|declare)\b|[A-Z_]+ |-)[\w./-]+) (?![:?+]?=)"
    r"""(?:[^;&|()\[\]{}:"']|"[^"]*"|'[^']*'|\$\{\w+\}|\$\(\w+\))*"""
)
"""Not an assignment, nor a keyword such as CMake's PATCH_COMMAND, which the next lines may belong to."""
RENAMES = lazy.regex(r"""(?:^|\s)(?:cp|mv|ln|install|COPY|ADD)\s.*[^\s/."']["']?\s*$""")
"""The lines below may use the copy's name."""
CHAINED = lazy.regex(r"(&&|;)?\s*\\\s*$")
OPENS_BLOCK = lazy.regex(r"(?:\b(?:then|else|do)|\)\s*\{)\s*\\?\s*$")
ENDS_BLOCK = lazy.regex(r"\s*(?:(?:fi|else|elif|done|end)\b|\})")
WANTS_COMMAND = lazy.regex(r"(?:&&|\|)\s*$")
WANTS_OPERAND = lazy.regex(r"""(?:<\s*\\|[\s"'](?:-\w+|--input|apply|am|cat|cp|COPY|ADD)["']?,?\s*\\?)\s*$""")
WANTS_VALUE = lazy.regex(r"(?:\w\(|= \(|:)\s*$")
"""One line after this is an argument or a value. Several are a list."""
SKIPPED = lazy.regex(r"""[\s('"]SKIP[\s)'"]""")


def code_of(line: TextLine) -> str:
    return COMMENT.split(line.text, maxsplit=1)[0]


def names_in(code: str) -> Iterator[str]:
    """Each word that could be a path, less what stands before its last variable or `..`."""
    for word in WORD.finditer(code):
        name = word[0].partition("/")[2] if code[: word.start()].endswith("$") else word[0]
        yield re.sub(r"^(?:.*\.\./|[./]*/)", "", name)


def stem(path: str) -> str:
    return PATCH_NAME.sub("", path)


def may_name(name: str, path: str) -> bool:
    """Either may have more folders in front, as a build that copies its patches elsewhere has."""
    return f"/{path}".endswith(f"/{name}") or ("/" in path and f"/{name}".endswith(f"/{path}"))


def nearness(one: str, other: str) -> int:
    """How many parts two paths share."""
    return len(posixpath.commonprefix([one.split("/"), other.split("/")]))


def listed_lines(listing: Text, paths: Collection[str]) -> dict[str, list[TextLine]]:
    """The lines that name each of the `paths`, in the order of the list.

    Some lists have the folder to which the build copies the patches, and some leave out `.patch`.
    """
    for spell, in_any_folder in ((str, False), (str, True), (stem, False)):
        by_name: dict[str, list[str]] = {}
        for path in paths:
            by_name.setdefault(posixpath.basename(spell(path)), []).append(path)
        found: dict[str, list[TextLine]] = {}
        for line in listing.lines():
            for name in names_in(code_of(line)):
                namesakes = by_name.get(posixpath.basename(name), [])
                for path in [path for path in namesakes if in_any_folder or may_name(name, spell(path))][:1]:
                    found.setdefault(path, []).append(line)
        if found:
            return found
    return {}


def goes_by_position(text: Text) -> bool:
    """A list of checksums with SKIP in it does, so it must lose an item together with the list of patches."""
    return bool(SKIPPED.search(text.content))


def is_entry(lines: Sequence[TextLine], line: TextLine) -> bool:
    """Whether the line holds one item of a list and nothing else."""
    code, (before, after) = code_of(line), _neighbours(lines, line)
    if not ENTRY.fullmatch(code) or sum(map(_is_patch, names_in(code))) > 1:
        return False
    if is_item := code.lstrip().startswith("- "):
        has_more = _indent(after) > _indent(code)
    else:
        has_more = "=" in code and _continues(code)
    is_value = not is_item and WANTS_VALUE.search(before) and not any(map(_is_patch, names_in(after)))
    return not (has_more or is_value or WANTS_OPERAND.search(f" {before}"))


def _is_command(lines: Sequence[TextLine], line: TextLine) -> bool:
    """Whether the line is one whole command about one patch, alone or in the middle of a chain."""
    code, (before, after) = code_of(line), _neighbours(lines, line)
    command = CHAINED.sub("", code)
    if not COMMAND.fullmatch(command) or RENAMES.search(command) or sum(map(_is_patch, names_in(code))) > 1:
        return False
    if OPENS_BLOCK.search(before) and ENDS_BLOCK.match(after):
        return False  # An empty block is an error.
    if link := CHAINED.search(before):
        own = CHAINED.search(code)
        return code.lstrip().startswith("&&") or bool(own and own[1] and link[1] in (own[1], None))
    is_whole_block = max(_indent(before), _indent(after)) < _indent(code)
    return not (_continues(code) or is_whole_block or _indent(after) > _indent(code) or WANTS_COMMAND.search(before))


def removals(text: Text, gone: Collection[TextLine]) -> list[Replacement]:
    """Where the last item of a list goes, so does the `\\` before it, or a comma that the last item went without."""
    lines, numbers = text.lines(), {line.number for line in gone}
    edits = [lines[number - 1].removal() for number in numbers]
    for number in numbers - {number - 1 for number in numbers}:
        kept = next((line for line in reversed(lines[:number]) if line.number not in numbers), None)
        last = code_of(lines[number - 1]).rstrip()
        if (
            kept
            and (separator := re.search(r"(\s*\\|,)(?=\s*$)", code_of(kept)))
            and not last.endswith(separator[0][-1])
        ):
            edits.append(Replacement(kept.start + separator.start(), kept.start + separator.end()))
        elif kept and _was_only_item(lines, kept, lines[number - 1]):
            end = kept.start + len(code_of(kept).rstrip())
            edits.append(Replacement(end, end, " []"))
    return edits


def _was_only_item(lines: Sequence[TextLine], key: TextLine, last: TextLine) -> bool:
    """In YAML, where a key with no items would be null."""
    dash, after = code_of(last).partition("- ")[0], _neighbours(lines, last)[1]
    return code_of(key).rstrip().endswith(":") and not dash.strip() and not after.startswith(f"{dash}- ")


def without(listing: Text, paths: Collection[str], dropped: Collection[str]) -> bytes:
    """The list less the lines of the `dropped` paths. A line that holds more than that stays."""
    lines, listed = listing.lines(), {} if goes_by_position(listing) else listed_lines(listing, paths)
    needed = {line for path in listed if path not in dropped for line in listed[path]}
    named = {line for path in dropped for line in listed.get(path, ())} - needed
    return listing.replace(
        removals(listing, [line for line in named if is_entry(lines, line) or _is_command(lines, line)])
    )


def _neighbours(lines: Sequence[TextLine], line: TextLine) -> tuple[str, str]:
    """The nearest code above and below."""
    above, below = range(line.number - 2, -1, -1), range(line.number, len(lines))
    before, after = (next(filter(str.strip, (code_of(lines[at]) for at in side)), "") for side in (above, below))
    return before, after


def _is_patch(name: str) -> bool:
    return bool(PATCH_NAME.search(name))


def _indent(code: str) -> int:
    return len(code) - len(code.lstrip())


def _continues(code: str) -> bool:
    return code.rstrip().endswith("\\")
