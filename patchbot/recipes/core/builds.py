"""Patches that only some builds get."""

from collections.abc import Iterable, Sequence
from itertools import islice

from patchbot.diff.files import file_diffs, file_names
from patchbot.errors import UsageError
from patchbot.series import Patch

MAX_BUILDS = 64


def differing_builds(
    patches: Sequence[Patch], builds: Iterable[Sequence[str]], where: str
) -> tuple[tuple[str, ...], ...]:
    """For `Series.builds`, from the names that each build applies.

    Empty unless some build lacks a patch that a later one of its own shares a file with. One check then serves all.
    """
    known, stacks = {patch.name for patch in patches}, list(islice(builds, MAX_BUILDS + 1)) if patches[1:] else []
    if len(stacks) > MAX_BUILDS:
        raise UsageError(f"{where}: its patches have more conditions than the limit of {MAX_BUILDS}.")
    distinct = dict.fromkeys(tuple(dict.fromkeys(name for name in names if name in known)) for names in stacks)
    files = {patch.name: file_names(file_diffs(patch.content)) for patch in patches if len(distinct) > 1}

    def beneath(name: str, stack: Sequence[str]) -> list[str]:
        return [other for other in stack[: stack.index(name)] if files[other] & files[name]]

    whole = list(files)
    differs = files and any(beneath(name, stack) != beneath(name, whole) for stack in distinct for name in stack)
    return tuple(filter(None, distinct)) if differs else ()
