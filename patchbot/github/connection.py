"""Where a repository is, and how to prove who we are."""

import re
from collections.abc import Callable, Mapping

from msgspec import Struct

from patchbot.errors import UsageError

API_URL = "https://api.github.com"
SERVER_URL = "https://github.com"
BRANCH_PREFIX = "patchbot/"


def addresses(environment: Mapping[str, str]) -> tuple[str, str]:
    """The API's and the server's. Either implies the other, so a token for another server never goes to github.com."""
    api_url, server_url = (environment.get(f"GITHUB_{kind}_URL", "").rstrip("/") for kind in ("API", "SERVER"))
    server_url = server_url or (SERVER_URL if api_url in ("", API_URL) else api_url.removesuffix("/api/v3"))
    return api_url or (API_URL if server_url == SERVER_URL else f"{server_url}/api/v3"), server_url


class Connection(Struct, frozen=True):
    repository: str
    """As `owner/name`."""
    token: Callable[[], str]
    """Called again for each git transfer, and when GitHub refuses the last token."""
    api_url: str = API_URL
    server_url: str = SERVER_URL
    login: str | None = None
    """Whose token it is; None asks GitHub."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w-][\w.-]*/[\w.-]+", self.repository, re.ASCII):
            raise UsageError("GITHUB_REPOSITORY must have the form OWNER/NAME.")
        if not re.fullmatch(r"https?://([\w.-]+|\[[\da-f:]+\])(:\d+)?(/\S*)?", self.api_url):
            raise UsageError("GITHUB_API_URL must be an http or https address, with no credentials in it.")

    @property
    def url(self) -> str:
        return f"{self.server_url.rstrip('/')}/{self.repository}"
