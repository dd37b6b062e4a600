"""Failures that patchbot expects. The message names the subject and, where one is known, the fix."""


class PatchbotError(Exception):
    exit_status = 3


class UsageError(PatchbotError):
    """A command, a setting or a recipe is wrong: trying again will not help."""

    exit_status = 2


class UnavailableError(PatchbotError):
    """The network or the disk failed, so nothing is known about what was asked for."""

    exit_status = 3


class BadPatchError(UsageError):
    """The bytes are no patch, or a damaged one."""
