"""Requests to a forge's API, through its faults: rate limits, expired tokens, renames, and replies that get lost."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import urlencode, urljoin, urlsplit

import msgspec
import requests

from patchbot import __version__
from patchbot.forges.connection import Connection
from patchbot.forges.protocol import ForgeError, LockedOutError, RefusedError

ATTEMPTS = 4
MOST_REDIRECTS = 5
SILENT_SECONDS = 30
LONGEST_WAIT = 120
"""In seconds. A rate limit that lasts longer ends the run, and the next run takes it up."""

T = TypeVar("T")


class Transport:
    def __init__(self, connection: Connection, forge: str, advice: str, seconds_between_writes: float = 0) -> None:
        """`advice` is for a server that does not answer as this forge does."""
        self._connection, self._forge, self._advice = connection, forge, advice
        self._token = connection.token()
        self._pause, self._next_write = seconds_between_writes, 0.0
        self._session = requests.Session()
        self._session.headers.update({"User-Agent": f"patchbot/{__version__}", "Accept": "application/json"})
        self._session.auth = self._sign  # A plain header would give way to ~/.netrc.

    def close(self) -> None:
        self._session.close()

    def get(self, kind: type[T], path: str, **query: str) -> T:
        return self.call(kind, "GET", f"{path}?{urlencode(query)}" if query else path)

    def pages(self, kind: type[T], path: str, **query: str) -> Iterator[T]:
        """Each page of a list, fetched when it is reached. Of a link to the next, only the query counts."""
        following, seen = urlencode(query), set()
        while following not in seen:
            seen.add(following)
            reply = self._persist("GET", f"{path}?{following}", None, None)
            assert reply is not None
            yield self._decode(kind, reply, f"GET {path}")
            if not (following := reply.links.get("next", {}).get("url", "").partition("?")[2]):
                return
        raise ForgeError(f"the pages of {self._forge}'s answer to GET {path} go round in a circle; {self._advice}")

    def items(self, kind: type[list[T]], path: str, **query: str) -> Iterator[T]:
        return (item for page in self.pages(kind, path, **query) for item in page)

    def send(self, method: str, path: str, body: Any = None, *, done: Callable[[], bool] | None = None) -> None:
        """A write that is not safe to repeat needs `done`, which tells whether a request without a reply arrived."""
        self._persist(method, path, body, done)

    def call(
        self, kind: type[T], method: str, path: str, body: Any = None, *, look: Callable[[], T | None] | None = None
    ) -> T:
        """`look` is as `done`, and finds what the lost reply would have held."""
        found: list[T] = []

        def done() -> bool:
            found.extend([made] if look and (made := look()) is not None else [])
            return bool(found)

        reply = self._persist(method, path, body, done)
        return found[0] if reply is None else self._decode(kind, reply, f"{method} {path}")

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _decode(self, kind: type[T], reply: requests.Response, what: str) -> T:
        try:
            return msgspec.json.decode(reply.content, type=kind)
        except (msgspec.DecodeError, RecursionError) as error:
            raise ForgeError(f"the answer to {what} is not one of {self._forge}'s ({error}); {self._advice}") from None

    def _persist(self, method: str, path: str, body: Any, done: Callable[[], bool] | None) -> requests.Response | None:
        what, attempt = f"{method} {path.partition('?')[0]}", 0
        while True:
            attempt += 1
            backoff: float | None = 2.0 ** (attempt - 3)
            try:
                reply = self._request(method, path, body)
            except requests.RequestException as cause:
                error, wait = ForgeError(f"{self._forge} did not answer {what} ({type(cause).__name__})"), backoff
            else:
                if 200 <= reply.status_code < 300:
                    return reply
                error, wait = _diagnose(f"{self._forge} answered {what}", reply, attempt, backoff)
            if wait is None or wait > LONGEST_WAIT or attempt == ATTEMPTS:
                raise error
            time.sleep(wait)
            if error.status == 401:
                self._token = self._connection.token()
            elif done and not isinstance(error, LockedOutError) and done():
                return None

    def _request(self, method: str, path: str, body: Any) -> requests.Response:
        """A renamed repository redirects. The request is sent again as it was, and only to the same server."""
        url = self._connection.api_url + path if path.startswith("/") else path
        content = None if body is None else msgspec.json.encode(body)
        headers = {} if body is None else {"Content-Type": "application/json"}
        if method != "GET" and not (isinstance(body, dict) and body.get("query", "").startswith("query")):
            time.sleep(max(0, self._next_write - time.monotonic()))
            self._next_write = time.monotonic() + self._pause
        for _ in range(MOST_REDIRECTS):
            reply = self._session.request(
                method, url, data=content, headers=headers, timeout=SILENT_SECONDS, allow_redirects=False
            )
            if not reply.is_redirect:
                if reply.ok and reply.headers.get("content-type", "").startswith("text/html"):
                    raise ForgeError(f"{method} {path} was answered with a web page; {self._advice}")
                return reply
            target = urljoin(url, reply.headers["location"])
            if urlsplit(target)[:2] != urlsplit(url)[:2]:
                raise ForgeError(f"{method} {path} leads to another server, which gets no token; {self._advice}")
            url = target
        raise ForgeError(f"{method} {path} is redirected again and again; {self._advice}")


def _diagnose(
    what: str, reply: requests.Response, attempt: int, backoff: float | None
) -> tuple[ForgeError, float | None]:
    """The error to raise, and the seconds after which another attempt may help."""
    status, headers = reply.status_code, reply.headers
    message = f"{what} with {status}: {_explanation(reply)}"
    if status == 401:
        return LockedOutError(f"{message}; the token is wrong or has expired", 401), 0 if attempt == 1 else None
    if status >= 500 and status != 501:
        return ForgeError(message, status), backoff
    if status != 429 and "retry-after" not in headers and "rate limit" not in message.lower():
        return RefusedError(message, status), None
    if headers.get("retry-after", "").isdigit():
        wait = float(headers["retry-after"])
    elif headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdigit():
        wait = max(int(headers["x-ratelimit-reset"]) - time.time(), 0) + 1
    else:
        wait = 60  # GitHub's advice for a secondary limit that names no time.
    return LockedOutError(f"{message}; try again in {wait:.0f} s", status), wait


def _explanation(reply: requests.Response) -> str:
    with suppress(msgspec.DecodeError, RecursionError):
        return ": ".join(messages_in(msgspec.json.decode(reply.content)))[:500] or "no reason given"
    return "no reason given"


def messages_in(value: Any) -> Iterator[str]:
    """Each forge nests them in its own way."""
    if isinstance(value, str) and value:
        yield value
    elif isinstance(value, list):
        yield from (message for item in value for message in messages_in(item))
    elif isinstance(value, dict):
        yield from messages_in([value.get(key) for key in ("message", "error", "errors", "base")])
