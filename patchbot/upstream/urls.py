"""Addresses as git and downloads write them: URLs, scp's `host:path`, and plain paths."""

import re
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit

from patchbot import lazy
from patchbot.errors import UsageError

LOGIN = lazy.regex(r"(?<=://)[^/\s]*@")
QUERY = lazy.regex(r"(://[^\s?]*)\?[^\s']*")


class NotFoundError(UsageError):
    """Upstream answered, and has no such tag or file."""


def without_login(url: str) -> str:
    return LOGIN.sub("", url, count=1)


def printable(text: str) -> str:
    """The text less the logins and queries of its URLs, either of which may be a secret."""
    return QUERY.sub(r"\1", LOGIN.sub("", text))


def scheme_of(url: str) -> str:
    """The transport that git would choose, so `file` for a plain path."""
    if match := re.match(r"([A-Za-z][\w+.-]*)(://|::)", url):
        return match[1].lower() + ("::" if match[2] == "::" else "")
    return "ssh" if re.match(r"[^/]+:", url) else "file"


def split_url(url: str) -> SplitResult:
    """Refuses what two parsers could take for different hosts."""
    try:
        parts = urlsplit(url)
        plain = parts.port != 0 and re.fullmatch(r"([^@\\\s]*@)?([\w.-]+|\[[\da-fA-F:.]+\])(:\d+)?", parts.netloc)
    except ValueError:
        plain = None
    if not plain or not url.isprintable():
        # Where a password holds a slash, nothing tells it from the path.
        raise UsageError(f"{printable(re.sub('://.*@', '://', url))!r} is not a valid URL")
    return parts


def local_path(url: str) -> Path:
    if not (match := re.fullmatch(r"(?i)file://(?:localhost)?(/[^#]*)(#.*)?", url)):
        raise UsageError(f"{printable(url)} is not a URL; a file on this machine is written file:///path")
    return Path(unquote(match[1]))


def port_of(parts: SplitResult) -> int:
    return parts.port or (443 if parts.scheme == "https" else 80)
