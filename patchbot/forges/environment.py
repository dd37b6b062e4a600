"""The connection that CI's variables describe, or else `PATCHBOT_FORGE` and the clone's `origin`."""

import ctypes
import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

from patchbot.errors import UsageError
from patchbot.forges.connection import ADDRESS, Connection, Kind, api_of, github_addresses

KINDS: dict[str, Kind] = {"github": "github", "gitea": "gitea", "forgejo": "gitea", "gitlab": "gitlab"}
KNOWN_HOSTS: dict[str, Kind] = {
    "github.com": "github",
    "gitea.com": "gitea",
    "codeberg.org": "gitea",
    "gitlab.com": "gitlab",
    "salsa.debian.org": "gitlab",
    "gitlab.alpinelinux.org": "gitlab",
}
REMOTE = re.compile(
    r"(?:(?P<scheme>https?)://(?:[^/]*@)?(?P<server>[^/]+)/"
    r"|ssh://(?:[^/]*@)?(?P<host>[^/:]+)(?::\d+)?/"
    r"|(?:[^/]*@)?(?P<short>[^/:]+):(?!//)/?)"
    r"(?P<path>.+?)(?:\.git)?/?"
)
NAME = r"[\w-][\w.-]*(/[\w.-]+)"


def connection_from_environment(root: Path, required: bool) -> Connection | None:
    """Takes the tokens out of the environment, so that no program that we start can read them there."""
    own_token, github_token = (_take_variable(name).strip() for name in ("PATCHBOT_TOKEN", "GITHUB_TOKEN"))
    try:
        return _connection(root, os.environ, own_token, github_token)
    except _UnsetError as error:
        if not required:
            return None
        raise UsageError(f"{error} `patchbot run --dry-run` shows the pull requests without it.") from None


def forge_kind(root: Path, environment: Mapping[str, str]) -> Kind | None:
    if named := environment.get("PATCHBOT_FORGE", "").strip().lower():
        if named not in KINDS:
            raise UsageError(f"PATCHBOT_FORGE must be github, gitea or gitlab, not {named}.")
        return KINDS[named]
    if kind := _kind_of_ci(environment):
        return kind
    origin = origin_of(root)
    return KNOWN_HOSTS.get(origin[0].partition("://")[2]) if origin else None


def origin_of(root: Path) -> tuple[str, str] | None:
    """The web address of its server, and the path there."""
    asked = subprocess.run(["git", "config", "remote.origin.url"], cwd=root, capture_output=True, check=False)
    return split_remote(os.fsdecode(asked.stdout).strip())


def split_remote(url: str) -> tuple[str, str] | None:
    if not (parts := REMOTE.fullmatch(url)):
        return None
    return f"{parts['scheme'] or 'https'}://{parts['server'] or parts['host'] or parts['short']}", parts["path"]


class _UnsetError(UsageError):
    pass


def _connection(root: Path, environment: Mapping[str, str], own_token: str, github_token: str) -> Connection:
    if not (own_token or github_token):
        raise _UnsetError("Set PATCHBOT_TOKEN, or GITHUB_TOKEN, to a token that may push.")
    kind, of_ci = forge_kind(root, environment), _kind_of_ci(environment)
    if kind == of_ci == "gitlab":
        names = "CI_PROJECT_PATH", "CI_API_V4_URL"
        repository, api, server = (environment.get(name, "").rstrip("/") for name in (*names, "CI_SERVER_URL"))
    elif kind and (kind == of_ci or (of_ci, kind) == ("github", "gitea")) and not _elsewhere(kind, environment):
        names = "GITHUB_REPOSITORY", "GITHUB_API_URL"
        repository, (api, server) = environment.get("GITHUB_REPOSITORY", "").strip(), github_addresses(environment)
        api = api if kind == "github" else api_of(kind, server)
    else:
        names = "The path of `origin`", "The address of `origin`"
        server, repository = _from_origin(root, kind)
        api = api_of(kind or "github", server)
        # GITHUB_TOKEN is often set for other tools, so only a server that is said to be GitHub gets it.
        github_token = github_token if kind == "github" else ""

    token = own_token or (github_token if kind != "gitlab" else "")
    if not token:
        raise _UnsetError("Set PATCHBOT_TOKEN to a token that may push.")
    if not (token.isascii() and token.isprintable()):
        variable = "PATCHBOT_TOKEN" if own_token else "GITHUB_TOKEN"
        raise UsageError(f"{variable} holds a line break or another character that no token has.")
    if not repository:
        raise _UnsetError(f"Set {names[0]} to OWNER/NAME.")
    if not re.fullmatch(NAME + "+" * (kind == "gitlab"), repository, re.ASCII):
        raise UsageError(f"{names[0]} must have the form OWNER/NAME.")
    if not ADDRESS.fullmatch(api):
        raise UsageError(f"{names[1]} must be an http or https address, with no credentials in it.")
    return Connection(repository, lambda: token, api, server, kind=kind or "github")


def _kind_of_ci(environment: Mapping[str, str]) -> Kind | None:
    """Gitea's and Forgejo's runners set GitHub's variables too."""
    if environment.get("GITLAB_CI"):
        return "gitlab"
    if environment.get("GITEA_ACTIONS") or environment.get("FORGEJO_ACTIONS"):
        return "gitea"
    named = any(environment.get(f"GITHUB_{name}") for name in ("REPOSITORY", "API_URL", "SERVER_URL"))
    return "github" if named else None


def _elsewhere(kind: Kind, environment: Mapping[str, str]) -> bool:
    """Whether GitHub's variables speak of github.com, while the repository is on another forge."""
    return kind != "github" and github_addresses(environment) == github_addresses({})


def _from_origin(root: Path, kind: Kind | None) -> tuple[str, str]:
    origin = origin_of(root)
    if origin is None:
        raise _UnsetError("Set GITHUB_REPOSITORY to OWNER/NAME, or give the clone an `origin` on the forge.")
    if kind is None:
        raise _UnsetError(f"Set PATCHBOT_FORGE to github, gitea or gitlab, whichever {origin[0]} runs.")
    server, path = origin
    if kind == "gitlab":
        return server, path
    *folder, owner, name = ["", *path.split("/")]  # Gitea may be served from a folder.
    return server + "/".join(folder), f"{owner}/{name}"


def _take_variable(name: str) -> str:
    """Unsetting alone would leave the value in what `ps e` and /proc show of this process."""
    getenv = ctypes.CDLL(None).getenv
    getenv.restype = ctypes.c_void_p
    if address := getenv(name.encode()):
        ctypes.memset(address, 0, len(ctypes.string_at(address)))
    return os.environ.pop(name, "")
