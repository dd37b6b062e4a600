"""The connection that the `GITHUB_*` variables describe."""

import ctypes
import os

from patchbot.errors import UsageError
from patchbot.github.connection import Connection, addresses


def connection_from_environment(required: bool) -> Connection | None:
    """Takes the token out of the environment, so that no program that we start can read it there."""
    token = _take_variable("GITHUB_TOKEN").strip()
    repository = os.environ.get("GITHUB_REPOSITORY", "").strip()
    if not (token and repository):
        if not required:
            return None
        missing = "GITHUB_REPOSITORY to OWNER/NAME" if token else "GITHUB_TOKEN to a token that may push"
        raise UsageError(f"Set {missing}. `patchbot run --dry-run` shows the pull requests without it.")
    if not (token.isascii() and token.isprintable()):
        raise UsageError("GITHUB_TOKEN holds a line break or another character that no token has.")
    return Connection(repository, lambda: token, *addresses(os.environ))


def _take_variable(name: str) -> str:
    """Unsetting alone would leave the value in what `ps e` and /proc show of this process."""
    getenv = ctypes.CDLL(None).getenv
    getenv.restype = ctypes.c_void_p
    if address := getenv(name.encode()):
        ctypes.memset(address, 0, len(ctypes.string_at(address)))
    return os.environ.pop(name, "")
