"""What an upstream may reach, with which credentials, and where it keeps what it fetched."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

from msgspec import Struct, field
from msgspec.structs import replace

from patchbot.errors import UnavailableError, UsageError
from patchbot.upstream.deadline import Deadline
from patchbot.upstream.urls import port_of, printable, scheme_of, split_url, without_login

Progress = Callable[[str, int, int | None], None]
"""Is told what is being fetched, the bytes so far and the total if known. The two are equal once it is over."""


class Policy(Struct, frozen=True):
    """By default, anything that the user could reach. `Policy(public_only=True)` is for untrusted settings."""

    public_only: bool = False
    """Only https at public addresses, and none of this machine's own git settings, proxies or logins."""
    hosts: frozenset[str] = frozenset()
    """Exceptions, as `host` or `host:port`: these may have any address, and may use http."""

    def addresses(self, url: str) -> list[str]:
        """Refuses a forbidden URL. Connections must go to the addresses returned, if any: DNS may change its answer."""
        if not self.public_only:
            return []
        if scheme_of(url) in ("http", "https"):
            parts = split_url(url)
            host, port = parts.hostname or "", port_of(parts)
            if {host, f"{host}:{port}"} & {listed.lower() for listed in self.hosts}:
                return []
            if parts.scheme == "https" and host.isascii():
                addresses = resolve(host, port)
                if all(is_public(address) for address in addresses):
                    return addresses
        raise UsageError(f"{printable(url)} is not allowed here: upstreams must use https at a public address")


def resolve(host: str, port: int) -> list[str]:
    import socket

    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise UnavailableError(f"cannot find the host {host}: {error}") from error
    return list(dict.fromkeys(str(address[0]) for *_, address in found))


def is_public(address: str) -> bool:
    from ipaddress import IPv6Address, ip_address, ip_network

    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        if ip.ipv4_mapped or ip in ip_network("64:ff9b::/96"):  # These stand for the IPv4 address in their last bytes.
            return is_public(str(ip_address(ip.packed[-4:])))
        return ip.is_global and ip in ip_network("2000::/3") and not (ip.sixtofour or ip.teredo)
    return ip.is_global and not ip.is_multicast and ip not in ip_network("192.0.0.0/24")


class Credentials(Struct, frozen=True):
    """A token for one server, such as `https://github.com`. No other scheme, host or port ever sees it."""

    server: str
    token: Callable[[], str]
    """Called for each request, so it may renew the token."""
    user: str | None = "x-access-token"
    """None for a bearer token."""


class Access(Struct, frozen=True):
    cache: Path
    """Shared by all who are given it, so users who must not see each other's upstreams each need their own."""
    policy: Policy = Policy()
    progress: Progress | None = None
    credentials: Credentials | None = None
    root: Path | None = None
    """Where an upstream's plain paths start. Only with it may a `directory` lie outside the repository."""
    timeout: float | None = None
    """The most seconds that a series may wait for the network, whatever its settings say."""
    deadline: Deadline = field(default_factory=Deadline)
    """Each upstream that is opened gets its own."""
    answers: Path | None = None
    """Where `one_run` keeps what servers have answered."""

    @contextmanager
    def one_run(self) -> Iterator["Access"]:
        """Within it, each upstream is asked for its releases only once, also by forked processes."""
        from tempfile import TemporaryDirectory

        with TemporaryDirectory(prefix="patchbot-run-", ignore_cleanup_errors=True) as folder:
            yield replace(self, answers=Path(folder))

    def login(self, url: str) -> tuple[str | None, str] | None:
        """The user and password for an http(s) URL: its own, else the token if that is for its server."""
        credentials = self.with_login_of(url).credentials
        if credentials and origin(credentials.server) == origin(url):
            return credentials.user, credentials.token()
        return None

    def with_login_of(self, url: str) -> "Access":
        """Lets a login written in `url` serve for all of its server."""
        if scheme_of(url) not in ("http", "https") or (parts := split_url(url)).username is None:
            return self
        password = unquote(parts.password or "")
        return replace(self, credentials=Credentials(without_login(url), lambda: password, unquote(parts.username)))

    def report(self, name: str, done: int, total: int | None) -> None:
        if self.progress:
            self.progress(name, done, total)


def origin(url: str) -> tuple[str, str | None, int]:
    parts = split_url(url)
    return parts.scheme, parts.hostname, port_of(parts)
