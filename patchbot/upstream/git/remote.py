"""Talks to an upstream repository, as far as the access policy allows."""

import os
import posixpath
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from msgspec import Struct

from patchbot.errors import UnavailableError, UsageError
from patchbot.upstream.access import Access
from patchbot.upstream.answers import ask_once
from patchbot.upstream.git.command import bare_environment, configured, run_git, user_environment
from patchbot.upstream.urls import port_of, printable, scheme_of, split_url, without_login

NAME = "patchbot-upstream"
DISCOVERY = "/info/refs?service=git-upload-pack"
NETWORK_SCHEMES = ("https", "http", "ssh", "git")
LISTING_SECONDS = 120
SETTINGS = (
    # The repository's own settings never name the remote, so no read can start a fetch, and no URL is stored.
    (f"remote.{NAME}.promisor", "true"),
    (f"remote.{NAME}.partialCloneFilter", "blob:none"),
    ("protocol.version", "2"),
    ("core.hooksPath", os.devnull),
    ("core.fsync", "none"),
    ("fetch.unpackLimit", "1"),  # A pack arrives whole or not at all.
    ("fetch.fsckObjects", "false"),
    ("fetch.writeCommitGraph", "false"),
    ("fetch.prune", "false"),
    ("pack.writeReverseIndex", "false"),
    ("http.lowSpeedLimit", "1"),
    ("http.lowSpeedTime", "300"),
)
LOGIN_HELPER = r"""!f() { printf 'username=%s\npassword=%s\n' "$PATCHBOT_GIT_USER" "$PATCHBOT_GIT_PASSWORD"; }; f"""


class RemoteRef(Struct, frozen=True):
    id: str
    """What to ask the server for: the tag object of an annotated tag, else the commit."""
    commit: str


class Remote:
    def __init__(self, url: str, access: Access) -> None:
        if url.startswith("-") or not url.isprintable() or scheme_of(url) not in (*NETWORK_SCHEMES, "file"):
            raise UsageError(f"{printable(url)!r} is not a git URL that patchbot can use")
        self.is_local = scheme_of(url) == "file"
        self.url = str(Path(access.root or "", url).absolute()) if self.is_local and "://" not in url else url
        self.access = access
        self.name = printable(url)
        self._redirected: str | None = None
        self._refs: dict[str, RemoteRef] | None = None
        self._failure: str | None = None

    def local_objects(self) -> Path | None:
        """Where a repository on this machine keeps its objects, if the policy lets that be read."""
        if not self.is_local or self.access.policy.public_only:
            return None
        root = Path(unquote(self.url.removeprefix("file://")) if "://" in self.url else self.url)
        return next(filter(Path.is_dir, (root / ".git/objects", root / "objects")), None)

    def refs(self) -> dict[str, RemoteRef]:
        """Tags and branches, as `tags/NAME` and `heads/NAME`. They are asked for once."""
        if self._failure:
            raise UnavailableError(self._failure)
        try:
            self._refs = self._refs or self._read_refs()
        except UnavailableError as error:
            self._failure = str(error)
            raise
        return self._refs

    def _read_refs(self) -> dict[str, RemoteRef]:
        output = ask_once(self.access, f"refs {self.url}", lambda: self._list("--tags", "--heads", NAME))
        ids = {
            name: object_id
            for object_id, name in re.findall(r"(?m)^([0-9a-f]{40,64})\trefs/(.+)$", os.fsdecode(output))
        }
        if not ids:  # git takes any web page for the listing of an empty repository.
            raise UnavailableError(f"{self.name} lists no branch or tag: it is empty, or answered with a web page")
        return {
            name: RemoteRef(ids[name], ids.get(name + "^{}", ids[name])) for name in ids if not name.endswith("^{}")
        }

    def default_branch(self) -> str | None:
        found = re.match(r"ref: refs/heads/(.+)\tHEAD", os.fsdecode(self._list("--symref", NAME, "HEAD")))
        return found[1] if found else None

    def _list(self, *arguments: str) -> bytes:
        # Without a GIT_DIR, git would take settings from whatever repository it is started in.
        environment = self._environment() | {"GIT_DIR": os.devnull}
        with self.access.deadline.waiting(self.name, LISTING_SECONDS) as seconds:
            return run_git(f"reach {self.name}", ["ls-remote", *arguments], environment, timeout=seconds)

    def fetch(self, into: Path, wanted: Sequence[str], options: Sequence[str], lock: int, negotiate: bool) -> None:
        arguments = ["-c", f"fetch.negotiationAlgorithm={'default' if negotiate else 'noop'}", f"--git-dir={into}"]
        arguments += ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc"]
        arguments += ["--recurse-submodules=no", "--stdin", *options, NAME]
        environment = self._environment()
        self.access.report(self.name, 0, None)
        try:
            with self.access.deadline.waiting(self.name) as seconds:
                run_git(f"fetch from {self.name}", arguments, environment, wanted, [lock], seconds)
        finally:
            self.access.report(self.name, 0, 0)

    def submodule(self, url: str) -> "Remote":
        """The repository that this one's .gitmodules calls `url`."""
        if url.startswith(("./", "../")):
            url = join_url(self.url, url)
        if scheme_of(url) == "file" and not self.is_local:
            raise UsageError(f"{self.name} has a submodule at {printable(url)!r}, but may not use this machine's files")
        return Remote(url, self.access)

    def _environment(self) -> dict[str, str]:
        policy = self.access.policy
        url, settings = self.url, list(SETTINGS)
        environment = bare_environment() if policy.public_only else user_environment()
        # The user's own insteadOf rules may lead to a mirror on disk.
        environment["GIT_ALLOW_PROTOCOL"] = ":".join(NETWORK_SCHEMES + (() if policy.public_only else ("file",)))
        # A fetch that misses an object may start another for it, and that one another, without end.
        environment["GIT_NO_LAZY_FETCH"] = "1"
        if policy.public_only:
            url = self._destination()
            settings += [("http.followRedirects", "false"), *pinned(url, policy.addresses(url))]
        if scheme_of(url) in ("http", "https"):
            if login := self.access.with_login_of(self.url).login(url):
                # Unlike a header, a helper is bound to its server even after a redirect.
                parts = split_url(without_login(url))
                helper = f"credential.{parts.scheme}://{parts.netloc}.helper"
                settings += [(helper, ""), (helper, LOGIN_HELPER)]
                environment |= {"PATCHBOT_GIT_USER": login[0] or "", "PATCHBOT_GIT_PASSWORD": login[1]}
            url = without_login(url)
        return configured(environment, [*settings, (f"remote.{NAME}.url", url)])

    def _destination(self) -> str:
        """Where redirects lead. git cannot be made to check each one, so it is told to follow none."""
        if self._redirected is None:
            from patchbot.upstream import web

            self.access.policy.addresses(self.url)
            with web.get(self.url.rstrip("/") + DISCOVERY, self.access, {"Git-Protocol": "version=2"}) as response:
                self._redirected = response.url.removesuffix(DISCOVERY) if response.ok else self.url
        return self._redirected


def is_rewritten(url: str) -> bool:
    """Whether one of the user's insteadOf rules applies."""
    environment = user_environment() | {"GIT_DIR": os.devnull}
    return run_git("read git's settings", ["ls-remote", "--get-url", "--", url], environment).strip() != os.fsencode(
        url
    )


def pinned(url: str, addresses: Sequence[str]) -> list[tuple[str, str]]:
    """The setting that makes git connect to these addresses, whatever DNS says by then."""
    parts = split_url(url)
    if not addresses or parts.hostname in addresses:
        return []
    listed = ",".join(f"[{address}]" if ":" in address else address for address in addresses)
    return [("http.curloptResolve", f"{parts.hostname}:{port_of(parts)}:{listed}")]


def join_url(base: str, relative: str) -> str:
    """As git does for submodules: `base` counts as a folder. The result stays on the same host."""
    host = re.match(r"[\w+.-]+://[^/]*|[^/]+:|", base)
    assert host
    return host[0] + posixpath.normpath(posixpath.join(base[host.end() :] or "/", relative))
