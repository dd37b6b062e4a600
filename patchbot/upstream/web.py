"""HTTP requests, each hop of which must pass the access policy."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import urljoin

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import HTTPError

from patchbot import __version__
from patchbot.errors import UnavailableError, UsageError
from patchbot.upstream.access import Access
from patchbot.upstream.urls import NotFoundError, printable, scheme_of, split_url, without_login

MAX_REDIRECTS = 10
TIMEOUT = (30, 120)
"""Seconds to connect, and seconds of silence."""


class Session(requests.Session):
    def get_redirect_target(self, resp: requests.Response) -> None:
        """`get` follows redirects itself."""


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
        with Session() as session:
            session.headers.update({"User-Agent": f"patchbot/{__version__}", **headers})
            session.trust_env = not access.policy.public_only
            session.verify = os.environ.get("REQUESTS_CA_BUNDLE") or True
            with follow(session, url, access.with_login_of(url)) as response:
                yield response
    except (requests.RequestException, HTTPError) as error:
        raise UnavailableError(printable(f"cannot download {url} ({root_cause(error)})")) from None


def follow(session: Session, first: str, access: Access) -> requests.Response:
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


def request(session: Session, url: str, access: Access) -> requests.Response:
    *others, last = access.policy.addresses(url) or [""]
    for address in others:
        try:
            return request_at(address, session, url, access)
        except requests.ConnectionError:
            continue
    return request_at(last, session, url, access)


def request_at(address: str, session: Session, url: str, access: Access) -> requests.Response:
    login, url = access.login(url), without_login(url)
    session.get_adapter("https://").close()
    session.mount("https://", PinnedAdapter(address) if address else HTTPAdapter())
    headers = {"Host": split_url(url).netloc} if address else {}
    auth = (login[0].encode(), login[1].encode()) if login else None
    return session.get(url, auth=auth, headers=headers, stream=True, timeout=TIMEOUT)  # type: ignore[arg-type]


def require_success(response: requests.Response, url: str) -> None:
    if response.status_code != requests.codes.ok:
        kind = NotFoundError if response.status_code in (404, 410) else UnavailableError
        raise kind(f"cannot download {printable(url)} (HTTP status {response.status_code})")


def root_cause(error: BaseException) -> BaseException:
    while deeper := error.__cause__ or error.__context__:
        error = deeper
    return error
