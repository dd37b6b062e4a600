"""Which repositories may be tried unasked. A link is anyone's text, so it gets no login and no way into a network."""

from contextlib import suppress

from msgspec.structs import replace

from patchbot.errors import PatchbotError
from patchbot.upstream.access import Access, Policy, is_public, resolve
from patchbot.upstream.deadline import Deadline, within
from patchbot.upstream.git.remote import is_rewritten
from patchbot.upstream.urls import port_of, scheme_of, split_url

SECONDS_TO_ANSWER = 10
THIS_MACHINE = ("", "localhost", "127.0.0.1", "::1")


def access_for(url: str, archive_url: str, access: Access) -> Access | None:
    """A public archive may lead to public https. One on a private network, or on disk, leads nowhere else."""
    access = replace(access, credentials=None, deadline=Deadline(SECONDS_TO_ANSWER))
    if not access.policy.public_only and is_rewritten(url):
        return access
    if is_on_the_internet(archive_url):
        return access if access.policy.public_only else replace(access, policy=Policy(public_only=True))
    if scheme_of(url) == "file":
        return access if scheme_of(archive_url) == "file" else None
    hosts = {host_of(url), host_of(archive_url)}
    return access if len(hosts) == 1 or hosts.issubset(THIS_MACHINE) else None


def is_on_the_internet(url: str) -> bool:
    if host_of(url) not in THIS_MACHINE:
        with suppress(PatchbotError, TimeoutError):
            return all(
                map(is_public, within(SECONDS_TO_ANSWER, lambda: resolve(host_of(url), port_of(split_url(url)))))
            )
    return False


def host_of(url: str) -> str:
    return "" if scheme_of(url) == "file" else split_url(url).hostname or ""
