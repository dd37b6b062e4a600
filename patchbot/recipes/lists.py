"""Patches that a build lists by name, in a file of any syntax: a script, a Makefile, YAML or JSON."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence

from patchbot.recipes.text import Replacement, Text, TextLine

PATCH_NAME = re.compile(r"\.(patch|diff)(\.(gz|bz2|xz|zst))?$", re.IGNORECASE)
COMMENT = re.compile(r"(?:^|\s)(?:#(?!\{|\s*define\b)|//)|^\s*(?:/\*|\*\s|<!--|dnl\s|REM\s|::|;;|--\s)")
WORD = re.compile(r"[\w.+@~/-]+")
VALUE = r"""(?:[^\s"',;<>|&=()\[\]]|\$\(\w+\))+"""
ENTRY = re.compile(rf"""\s*(?:-\s+|[\w.:-]+\s*\+=\s*)?(["']?)(?:[0-9a-f]{{32,}}\s+)?{VALUE}\1\s*,?\s*\\?\s*""")
COMMAND = re.compile(r"""\s*(?:RUN |- |&& )?[\w./-]+ (?:[^;&|()\[\]{}:"']|"[^"]*"|'[^']*'|\$\{\w+\}|\$\(\w+\))*""")
CHAINED = re.compile(r"(?:&&|;)?\s*\\\s*$")
OPENS_BLOCK = re.compile(r"(?:\b(?:then|else|do)|\)\s*\{)\s*$")
ENDS_BLOCK = re.compile(r"\s*(?:(?:fi|else|elif|done|end)\b|\})")
WANTS_OPERAND = re.compile(r"(?:[<=]|\s-\w+|\b(?:apply|am|cat|cp|COPY|ADD))\s*\\\s*$")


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
    """The lines that name each of the `paths`, in the order of the list. Some lists leave out `.patch`."""
    for spell in (str, stem):
        by_name: dict[str, list[str]] = {}
        for path in paths:
            by_name.setdefault(posixpath.basename(spell(path)), []).append(path)
        found: dict[str, list[TextLine]] = {}
        for line in listing.lines():
            for name in names_in(code_of(line)):
                namesakes = by_name.get(posixpath.basename(name), [])
                for path in [path for path in namesakes if may_name(name, spell(path))][:1]:
                    found.setdefault(path, []).append(line)
        if found:
            return found
    return {}


def is_entry(lines: Sequence[TextLine], line: TextLine) -> bool:
    """Whether the line holds one item of a list and nothing else."""
    before = code_of(lines[line.number - 2]) if line.number > 1 else ""
    is_operand = WANTS_OPERAND.search(before) and not before.rstrip(" \t\\").endswith("=")
    starts_a_list = "=" in code_of(line) and _continues(line)
    return bool(ENTRY.fullmatch(code_of(line))) and not (is_operand or starts_a_list)


def _is_command(lines: Sequence[TextLine], line: TextLine) -> bool:
    """Whether the line is one whole command about one patch, alone or in the middle of a chain."""
    code, continued = code_of(line), line.number > 1 and _continues(lines[line.number - 2])
    in_chain = continued and (code.lstrip().startswith("&&") or re.search(r"(&&|;)\s*\\\s*$", code))
    before = [other for other in map(code_of, lines[: line.number - 1]) if other.strip()]
    after = [other for other in map(code_of, lines[line.number :]) if other.strip()]
    if before and after and OPENS_BLOCK.search(before[-1]) and ENDS_BLOCK.match(after[0]):
        return False  # An empty block is an error.
    return (
        bool(in_chain or not (continued or _continues(line)))
        and bool(COMMAND.fullmatch(CHAINED.sub("", code)))
        and sum(bool(PATCH_NAME.search(name)) for name in names_in(code)) <= 1
    )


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
    return edits


def without(listing: Text, paths: Collection[str], dropped: Collection[str]) -> bytes:
    """The list less the lines of the `dropped` paths. A line that holds more than that stays."""
    lines, listed = listing.lines(), listed_lines(listing, paths)
    needed = {line for path in listed if path not in dropped for line in listed[path]}
    named = {line for path in dropped for line in listed.get(path, ())} - needed
    return listing.replace(
        removals(listing, [line for line in named if is_entry(lines, line) or _is_command(lines, line)])
    )


def _continues(line: TextLine) -> bool:
    return code_of(line).rstrip().endswith("\\")
