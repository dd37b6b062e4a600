"""HTTP requests, each hop of which must pass the access policy."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from threading import Timer
from typing import Any
from urllib.parse import urljoin

import requests
from requests.adapters import HTTPAdapter
from requests.auth import AuthBase, HTTPBasicAuth
from urllib3.exceptions import HTTPError

from patchbot import __version__
from patchbot.errors import UnavailableError, UsageError
from patchbot.upstream.access import Access
from patchbot.upstream.deadline import within
from patchbot.upstream.urls import NotFoundError, printable, scheme_of, split_url, without_login

MAX_REDIRECTS = 10
TIMEOUT = (30, 120)
"""Seconds to connect, and seconds of silence."""


class OneHopSession(requests.Session):
    def get_redirect_target(self, resp: requests.Response) -> None:
        """`get` follows redirects itself."""


class Bearer(AuthBase):
    def __init__(self, token: str) -> None:
        self._token = token

    def __call__(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request


class PinnedAdapter(HTTPAdapter):
    """Connects to an address that was checked, while TLS still verifies the host's name."""

    def __init__(self, address: str) -> None:
        super().__init__()
        self._address = address

    def build_connection_pool_key_attributes(self, *arguments: Any, **keywords: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*arguments, **keywords)
        return {**host, "host": self._address}, {**pool, "server_hostname": host["host"]}


@contextmanager
def get(url: str, access: Access, headers: Mapping[str, str]) -> Iterator[requests.Response]:
    """The final response, with its body unread. Failures while it is read are reported as the network's too."""
    try:
        with access.deadline.waiting(printable(url)) as seconds, OneHopSession() as session:
            end = time.monotonic() + seconds
            session.headers.update({"User-Agent": f"patchbot/{__version__}", **headers})
            session.trust_env = not access.policy.public_only
            session.verify = os.environ.get("REQUESTS_CA_BUNDLE") or True
            with within(seconds, lambda: follow(session, url, access.with_login_of(url))) as response:
                # A timeout on the socket would never end a body that trickles.
                timer = Timer(end - time.monotonic() + 0.01, hang_up, [response])
                timer.start()
                try:
                    yield response
                finally:
                    timer.cancel()
                    timer.join()
    except (requests.RequestException, HTTPError) as error:
        raise UnavailableError(printable(f"cannot download {url} ({root_cause(error)})")) from None


def hang_up(response: requests.Response) -> None:
    with suppress(OSError, ValueError, RuntimeError):  # It has ended by itself.
        response.raw.shutdown()


def follow(session: OneHopSession, first: str, access: Access) -> requests.Response:
    url = first
    for _ in range(MAX_REDIRECTS):
        response = request(session, url, access)
        if not response.is_redirect:
            return response
        response.close()
        target = redirect_target(url, response.headers["Location"])
        if scheme_of(target) not in ("https", scheme_of(url)):
            raise UsageError(f"{printable(first)} redirects to {printable(target)!r}, which is less safe")
        url = target
    raise UnavailableError(f"{printable(first)} redirects more than {MAX_REDIRECTS} times")


def redirect_target(url: str, location: str) -> str:
    try:
        return urljoin(url, location)
    except ValueError:
        raise UnavailableError(f"{printable(url)} redirects to something that is no URL") from None


def request(session: OneHopSession, url: str, access: Access) -> requests.Response:
    *others, last = access.policy.addresses(url) or [""]
    for address in others:
        try:
            return request_at(address, session, url, access)
        except requests.ConnectionError:
            continue
    return request_at(last, session, url, access)


def request_at(address: str, session: OneHopSession, url: str, access: Access) -> requests.Response:
    login, url = access.login(url), without_login(url)
    session.get_adapter("https://").close()
    session.mount("https://", PinnedAdapter(address) if address else HTTPAdapter())
    headers = {"Host": split_url(url).netloc} if address else {}
    auth = (
        (HTTPBasicAuth(login[0].encode(), login[1].encode()) if login[0] is not None else Bearer(login[1]))
        if login
        else None
    )
    return session.get(url, auth=auth, headers=headers, stream=True, timeout=TIMEOUT)


def require_success(response: requests.Response, url: str) -> None:
    if response.status_code != requests.codes.ok:
        kind = NotFoundError if response.status_code in (404, 410) else UnavailableError
        raise kind(f"cannot download {printable(url)} (HTTP status {response.status_code})")


def root_cause(error: BaseException) -> BaseException:
    while deeper := error.__cause__ or error.__context__:
        error = deeper
    return error
