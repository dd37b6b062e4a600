"""The connection that the `GITHUB_*` variables describe."""

import ctypes
import os

from patchbot.errors import UsageError
from patchbot.github.connection import API_URL, SERVER_URL, Connection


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
    api_url, server_url = (os.environ.get(f"GITHUB_{kind}_URL", "").rstrip("/") for kind in ("API", "SERVER"))
    # Either implies the other, so that a token for another server never goes to github.com.
    server_url = server_url or (SERVER_URL if api_url in ("", API_URL) else api_url.removesuffix("/api/v3"))
    api_url = api_url or (API_URL if server_url == SERVER_URL else f"{server_url}/api/v3")
    return Connection(repository, lambda: token, api_url, server_url)


def _take_variable(name: str) -> str:
    """Unsetting alone would leave the value in what `ps e` and /proc show of this process."""
    getenv = ctypes.CDLL(None).getenv
    getenv.restype = ctypes.c_void_p
    if address := getenv(name.encode()):
        ctypes.memset(address, 0, len(ctypes.string_at(address)))
    return os.environ.pop(name, "")
