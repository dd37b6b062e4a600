"""Where a repository is, and how to prove who we are."""

import re
from collections.abc import Callable, Mapping
from typing import Literal

from msgspec import Struct

API_URL = "https://api.github.com"
SERVER_URL = "https://github.com"

Kind = Literal["github", "gitea", "gitlab"]
ADDRESS = re.compile(r"https?://([\w.-]+|\[[\da-f:]+\])(:\d+)?(/\S*)?")


def github_addresses(environment: Mapping[str, str]) -> tuple[str, str]:
    """The API's and the server's. Either implies the other, so a token for another server never goes to github.com."""
    api_url, server_url = (environment.get(f"GITHUB_{kind}_URL", "").rstrip("/") for kind in ("API", "SERVER"))
    server_url = server_url or (SERVER_URL if api_url in ("", API_URL) else api_url.removesuffix("/api/v3"))
    return api_url or api_of("github", server_url), server_url


def api_of(kind: Kind, server_url: str) -> str:
    if kind == "github" and server_url == SERVER_URL:
        return API_URL
    return server_url + {"github": "/api/v3", "gitea": "/api/v1", "gitlab": "/api/v4"}[kind]


class Connection(Struct, frozen=True):
    repository: str
    """As `owner/name`; GitLab has more levels."""
    token: Callable[[], str]
    """Called again for each git transfer, and when the forge refuses the last token."""
    api_url: str = API_URL
    server_url: str = SERVER_URL
    login: str | None = None
    """Whose token it is; None asks the forge."""
    kind: Kind = "github"

    def git_url(self, repository: str) -> str:
        return f"{self.server_url.rstrip('/')}/{repository}.git"
