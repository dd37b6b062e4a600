"""Which patches `%prep` applies: in what order, at what level and in which folder."""

import getopt
import re
import shlex
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from patchbot.errors import UsageError
from patchbot.recipes.rpm.spec import MAX_PATCHES, DeclaredFile, PrepCommand, Spec
from patchbot.recipes.rpm.unknown import doubt, is_known, known
from patchbot.recipes.rpm.workdir import WorkingDirectory
from patchbot.series import Strip

MAX_ARGUMENTS_LENGTH = 10_000
SETUP = "a:b:cCDn:TqvNS:p:z:"
OPTIONS = {
    "patch": "P:p:REb:z:F:d:o:Z",
    "autopatch": "vqp:m:M:",
    **dict.fromkeys(("setup", "autosetup", "forgeautosetup"), SETUP),
}
STRIPS_ONE = {"git", "git_am", "hg", "quilt"}


class Arguments(Struct, frozen=True):
    options: dict[str, str]
    numbers: tuple[str, ...]
    """The patches that it names, in rpm's order: those of `-P` first."""


class PatchUse(Struct, frozen=True):
    declaration: DeclaredFile
    command: PrepCommand | None
    """None where `%prep` is implied, or applies it in a way that is not read."""
    strip: Strip
    directory: str = ""
    reverse: bool = False
    problem: str | None = None
    tool: str = "patch"
    """As `%autosetup -S` names it."""
    fuzz: int | None = None


def arguments(spec: Spec, command: PrepCommand) -> Arguments:
    if len(command.arguments) > MAX_ARGUMENTS_LENGTH:
        raise UsageError(
            f"{spec.where(command.statement)} is longer than the limit of {MAX_ARGUMENTS_LENGTH:,} characters"
        )
    try:
        words = shlex.split(re.split(r"(?:^|\s)#|;|&&|\|\|", command.arguments)[0])
        pairs, rest = getopt.gnu_getopt(words, OPTIONS.get(command.name, ""))
    except (ValueError, getopt.GetoptError) as error:
        raise UsageError(f"{spec.where(command.statement)}: cannot read %{command.name}: {error}") from None
    numbers = (*(value for option, value in pairs if option == "-P"), *rest)
    # Until 4.20, a bare %patch meant the one numbered 0.
    return Arguments({option[1]: value for option, value in pairs}, numbers or ("0",) * (command.name == "patch"))


def applications(spec: Spec) -> list[PatchUse]:
    found = list(islice(_applications(spec), MAX_PATCHES + 1))
    if len(found) > MAX_PATCHES:
        raise UsageError(f"{spec.text.path} applies more than the limit of {MAX_PATCHES:,} patches")
    return found


def _applications(spec: Spec) -> Iterator[PatchUse]:
    place = WorkingDirectory(spec)
    scm = spec.macros.value("__scm") if spec.macros.has("__scm") else "patch"
    for command in _commands(spec):
        if not command.statement.active:
            continue
        if not command.name:
            place.follow(command)
        elif command.name not in OPTIONS:
            place.set_up(command, {})
        else:
            given = arguments(spec, command)
            if command.name.endswith("setup"):
                place.set_up(command, given.options)
                scm = given.options.get("S", scm)
            if command.name != "setup" and "N" not in given.options:
                yield from _applied_by(spec, command, given, place, scm)


def _commands(spec: Spec) -> list[PrepCommand]:
    if spec.prep is None and (system := spec.tags.get("buildsystem")):
        options = spec.tags.get("buildoption(prep)")
        return [PrepCommand(system.statement, "autosetup", f"-C -p1 {options.value if options else ''}")]
    return spec.prep or []


def _applied_by(
    spec: Spec, command: PrepCommand, given: Arguments, place: WorkingDirectory, scm: str
) -> Iterator[PatchUse]:
    options, where, by_hand = given.options, spec.where(command.statement), command.name == "patch"
    selected = _selected(spec, command, given)
    if not selected:
        return
    default: Strip = 0 if by_hand else 1 if known(scm, f"{where}: the tool") in STRIPS_ONE else "basename"
    strip = _number(options["p"], where) if "p" in options else default
    directory, problem = place.within_release(options.get("d", ""))
    if "o" in options:
        problem = f"{where}: with -o, the patch changes a copy of its file"
    problem, tool = problem and f"{problem}.", "patch" if by_hand else scm
    fuzz = _number(options["F"], where) if "F" in options else None
    for declaration in selected:
        if not is_known(name := declaration.filename):
            raise UsageError(f"{spec.where(declaration.statement)}: the patch's name {doubt(name)}.")
        yield PatchUse(declaration, command, strip, directory, "R" in options, problem, tool, fuzz)


def _selected(spec: Spec, command: PrepCommand, given: Arguments) -> list[DeclaredFile]:
    where = spec.where(command.statement)
    numbers = [] if command.name.endswith("setup") else [_number(word, where) for word in given.numbers]
    low, high = (_number(given.options[key], where) if key in given.options else None for key in "mM")
    for number in numbers:
        if number not in spec.numbered and not command.statement.guards:
            raise UsageError(f"{where} applies patch {number}, which is not declared")
    if numbers:
        chosen = [patch for number in numbers for patch in spec.numbered.get(number, ())]
    else:
        chosen = [
            patch for patch in spec.patches if (low or 0) <= patch.number and (high is None or patch.number <= high)
        ]
    by_number = numbers or low is not None or high is not None
    if by_number and (unsettled := next((patch for patch in chosen if not patch.settled), None)):
        raise UsageError(
            f"{where} picks patches by number, but the number of the one on line {unsettled.statement.line} depends "
            "on a condition. Number that patch, or settle the condition under `variables`."
        )
    return [patch for patch in chosen if not patch.statement.excludes(command.statement)]


def _number(word: str, where: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", known(word, f"{where}: an argument")):
        raise UsageError(f"{where}: {word!r} is not a number")
    return int(word)
