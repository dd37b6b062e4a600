"""Requests to GitHub's API, through its faults: rate limits, expired tokens, and replies that get lost."""

import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import requests
from github import Auth, Github, GithubException
from github.Requester import Requester

from patchbot import __version__
from patchbot.errors import UnavailableError
from patchbot.github.connection import Connection

ATTEMPTS = 4
LONGEST_WAIT = 120
"""In seconds. A rate limit that lasts longer ends the run, and the next run takes it up."""

T = TypeVar("T")


class GitHubError(UnavailableError):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        """None where no reply came."""


class LockedOutError(GitHubError):
    """The token is dead or its rate limit spent, so every further request would fail too."""


class Transport:
    """Not for sharing between threads: PyGithub can hand one of them another's reply."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._requester = self._sign_in()

    def close(self) -> None:
        self._requester.close()

    def send(self, method: str, path: str, body: Any = None, *, look: Callable[[], Any] | None = None) -> Any:
        """A write that is not safe to repeat needs `look`, which finds what a request without a reply has made."""
        return self._persist(
            f"{method} {path}", lambda: self._requester.requestJsonAndCheck(method, path, input=body)[1], look
        )

    def pages(self, path: str, **query: str) -> Iterator[Any]:
        """The items of a list, each page fetched when it is reached."""
        url: str | None = path
        while url:
            headers, items = self._page(url, query)
            yield from items
            links = requests.utils.parse_header_links(headers.get("link", ""))
            url, query = next((link["url"] for link in links if link.get("rel") == "next"), None), {}

    def graphql(self, query: str, **variables: Any) -> Any:
        return self._persist("a GraphQL request", lambda: self._requester.graphql_query(query, variables)[1]["data"])

    def mutate(self, name: str, **arguments: str) -> None:
        self._persist(name, lambda: self._requester.graphql_named_mutation(name, arguments, "clientMutationId"))

    def _page(self, url: str, query: dict[str, str]) -> tuple[dict[str, Any], Any]:
        parameters = {"per_page": "100", **query}
        return self._persist(f"GET {url}", lambda: self._requester.requestJsonAndCheck("GET", url, parameters))

    def _sign_in(self) -> Requester:
        return Github(
            auth=Auth.Token(self._connection.token()),
            base_url=self._connection.api_url.rstrip("/"),
            user_agent=f"patchbot/{__version__}",
            retry=None,  # PyGithub's own would repeat a write that succeeded.
            seconds_between_requests=None,
            # GitHub asks for a second between writes. A plain-HTTP server is a local one, with no such limit.
            seconds_between_writes=1 if self._connection.api_url.startswith("https:") else None,
        ).requester

    def _persist(self, what: str, request: Callable[[], T], look: Callable[[], T | None] | None = None) -> T:
        attempt = 0
        while True:
            attempt += 1
            try:
                return request()
            except (GithubException, requests.RequestException) as cause:
                error, wait = _diagnose(what, cause, attempt)
            if wait is None or wait > LONGEST_WAIT or attempt == ATTEMPTS:
                raise error
            time.sleep(wait)
            if error.status == 401:
                self._requester.close()
                self._requester = self._sign_in()
            elif look and not isinstance(error, LockedOutError) and (made := look()) is not None:
                return made


def _diagnose(what: str, cause: Exception, attempt: int) -> tuple[GitHubError, float | None]:
    """The error to raise, and the seconds after which another attempt may help."""
    backoff = 2.0 ** (attempt - 3)
    if not isinstance(cause, GithubException):
        return GitHubError(f"GitHub did not answer {what} ({type(cause).__name__})"), backoff
    message = f"GitHub answered {what} with {cause.status}: {_explanation(cause.data)}"
    headers = cause.headers or {}
    if cause.status == 401:
        return LockedOutError(f"{message}; the token is wrong or has expired", 401), 0 if attempt == 1 else None
    if cause.status >= 500:
        return GitHubError(message, cause.status), backoff
    if cause.status != 429 and "retry-after" not in headers and "rate limit" not in message.lower():
        return GitHubError(message, cause.status), None
    if headers.get("retry-after", "").isdigit():
        wait = float(headers["retry-after"])
    elif headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdigit():
        wait = max(int(headers["x-ratelimit-reset"]) - time.time(), 0) + 1
    else:
        wait = 60  # GitHub's advice for a secondary limit that names no time.
    return LockedOutError(f"{message}; try again in {wait:.0f} s", cause.status), wait


def _explanation(reply: Any) -> str:
    parts = [reply, *reply.get("errors", [])] if isinstance(reply, dict) else []
    messages = (part.get("message") if isinstance(part, dict) else part for part in parts)
    return ": ".join(str(message) for message in messages if message) or "no reason given"
