"""Where a repository is, and how to prove who we are."""

from collections.abc import Callable

from msgspec import Struct

API_URL = "https://api.github.com"
SERVER_URL = "https://github.com"


class Connection(Struct, frozen=True):
    repository: str
    """As `owner/name`."""
    token: Callable[[], str]
    """Called again for each git transfer, and when GitHub refuses the last token."""
    api_url: str = API_URL
    server_url: str = SERVER_URL
    login: str | None = None
    """Whose token it is; None asks GitHub."""

    @property
    def url(self) -> str:
        return f"{self.server_url.rstrip('/')}/{self.repository}"
