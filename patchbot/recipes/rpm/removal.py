"""Edits that take dropped patches out of a spec, and leave every number that is in use with its patch."""

import re
from collections.abc import Collection, Iterator, Mapping

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.recipes.rpm.patches import NUMBERED, is_code, shell_users
from patchbot.recipes.rpm.spec import TAG, DeclaredFile, PrepCommand, Spec
from patchbot.recipes.rpm.statements import LogicalLine
from patchbot.recipes.rpm.tidy import removals
from patchbot.recipes.text import Replacement

ARGUMENT = lazy.regex(
    r"""(?:(?<=^%patch)|\s+(?:-P\s*)?)(?P<number>[0-9]{1,9})(?!\S)
      | \s+-(?P<bound>[mM])\s*(?P<limit>[0-9]{1,9})(?!\S)
      | \s+-[pbzFdo]\s*\S+
      | \s+\#.*""",
    re.VERBOSE,
)


def drop_edits(spec: Spec, names: Collection[str]) -> list[Replacement]:
    everywhere = sorted((*spec.patches, *spec.unused), key=lambda patch: patch.statement.line)
    dropped = [patch for patch in everywhere if patch.filename in names]
    gone = {patch.number for patch in spec.patches if patch.filename in names}
    # Unnumbered patches in a branch that is not taken have no number yet.
    others = [
        patch for patch in everywhere if patch.filename not in names and (patch.spelled or patch.statement.active)
    ]
    commands = [command for command in spec.prep or () if command.name in ("patch", "autopatch")]
    _refuse_what_would_break(spec, gone, others, commands)

    in_use = bool(shell_users(spec)) or any(_uses_numbers(command) for command in commands)
    pins, numbers = _renumber(spec, names) if in_use else ([], {})
    lines, edits = [patch.statement for patch in dropped], pins
    for command in commands:
        changes = _command_edits(command, gone, numbers)
        if changes is None:
            lines.append(command.statement)
        else:
            edits += changes
    for line in set(spec.statements).difference(lines):
        for match in NUMBERED.finditer(line.text) if is_code(line) else ():
            edits += _set_number(line, match, 1, numbers.get(int(match[1])))
    return [*edits, *removals(spec, lines)]


def _refuse_what_would_break(
    spec: Spec, gone: set[int], others: list[DeclaredFile], commands: list[PrepCommand]
) -> None:
    for number, user in shell_users(spec).items():
        if number in gone:
            raise UsageError(f"{spec.where(user)} uses patch {number}, which is to be dropped. Remove both by hand.")
    named = {int(match["number"]) for command in commands for match in _arguments(command) if match["number"]}
    orphaned = gone & named
    for patch in others:
        if patch.number in orphaned:
            raise UsageError(
                f"{spec.where(patch.statement)} gives the number {patch.number} to another patch than the one that is "
                "to be dropped. Give each its own."
            )


def _arguments(command: PrepCommand) -> list[re.Match[str]]:
    return [match for match in ARGUMENT.finditer(command.statement.text) if match["number"] or match["bound"]]


def _uses_numbers(command: PrepCommand) -> bool:
    return command.name == "patch" or bool(_arguments(command))


def _renumber(spec: Spec, names: Collection[str]) -> tuple[list[Replacement], dict[int, int]]:
    """A tag is given the number that it had. A line of `%patchlist` cannot be: the map has each patch's new number."""
    pins, numbers, highest = [], {}, -1
    for patch in spec.patches:
        if patch.filename in names:
            continue
        tag = TAG.match(patch.statement.text)
        is_tag = tag is not None and tag["name"].lower() == "patch"
        number = patch.number if patch.spelled or (is_tag and patch.number > highest) else highest + 1
        if tag and not patch.spelled and number != highest + 1:
            # The number takes the place of padding, so that the names stay in their column.
            colon, value = patch.statement.at + tag.start("number"), patch.statement.at + tag.start("value")
            gap = spec.text.content[colon:value]
            pins.append(
                Replacement(colon, value, f"{number}: ".ljust(len(gap)) if "\t" not in gap else f"{number}{gap}")
            )
        numbers[patch.number], highest = number, max(highest, number)
    return pins, numbers


def _command_edits(command: PrepCommand, gone: set[int], numbers: Mapping[int, int]) -> list[Replacement] | None:
    """None where nothing is left for the command to apply."""
    line, found = command.statement, _arguments(command)
    named = [match for match in found if match["number"]]
    if named and all(int(match["number"]) in gone for match in named):
        return None
    if command.name == "patch" and not named:
        is_bare = "%" not in line.text[1:].partition(" -b")[0]  # Then it means patch 0; else a macro names one.
        return None if is_bare and 0 in gone else []
    edits = []
    for match in named:
        if int(match["number"]) in gone:
            edits.append(Replacement(line.at + match.start(), line.at + match.end()))
        else:
            edits += _set_number(line, match, "number", numbers.get(int(match["number"])))
    for match in found:
        if match["bound"]:
            edits += _set_number(line, match, "limit", _bound(match["bound"], int(match["limit"]), numbers))
    return edits


def _bound(option: str, limit: int, numbers: Mapping[int, int]) -> int:
    """The limit that parts the remaining patches as before. It moves only if patches would cross it."""
    first_above = limit + (option == "M")
    lowest = min((new for old, new in numbers.items() if old >= first_above), default=first_above)
    return max(limit - max(first_above - lowest, 0), 0)


def _set_number(line: LogicalLine, match: re.Match[str], group: str | int, number: int | None) -> Iterator[Replacement]:
    if number is not None and number != int(match[group]):
        yield Replacement(line.at + match.start(group), line.at + match.end(group), str(number))
