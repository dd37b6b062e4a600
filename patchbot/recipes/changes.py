"""What a bump writes in any system: the version, the patch files and the changelog's items."""

import posixpath
import re
from collections.abc import Collection

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.recipes.protocol import Author, Bump
from patchbot.report import Status
from patchbot.tree import inside

PLAIN_VERSION = lazy.regex(r"[A-Za-z0-9][A-Za-z0-9._+~-]*")
PRERELEASE = lazy.regex(r"(?<=\d)[._-]?(?=(?:alpha|beta|pre|rc|dev|[ab](?=\d))[.-]?\d*$)", re.IGNORECASE)


def patch_edits(bump: Bump, folder: str, still_used: Collection[str] = ()) -> dict[str, bytes | None]:
    """Of a dropped patch that is a symlink only the link goes, and one outside `folder` may serve others, so stays."""
    files: dict[str, bytes | None] = {report.patch.path: report.refreshed for report in bump.refreshed}
    for name in (report.patch.name for report in bump.dropped):
        if name not in still_used and (plain := inside(name)):
            files[posixpath.join(folder, plain)] = None
    return files


def patch_news(bump: Bump) -> list[str]:
    """The changelog's items about patches."""
    dropped = {
        f"Drop {report.patch.name}" + (", applied upstream" if report.status is Status.UPSTREAMED else ""): None
        for report in bump.dropped
    }
    return [*dropped, *(["Refresh patches"] if bump.refreshed else [])]


def signature(author: Author) -> str:
    return " ".join(f"{author.name} <{author.email}>".split())


def check_version(version: str) -> None:
    """Upstream chooses its versions, and a recipe is a program: nothing but a version may be written into one."""
    if not PLAIN_VERSION.fullmatch(version):
        raise UsageError(f"{version!r} cannot be written into a recipe as a version.")


def packaged_version(version: str, current: str) -> str:
    """rpm and dpkg need a tilde to sort a pre-release before its release, unless the `current` one went without."""
    untilded = "~" not in current and PRERELEASE.search(current)
    return version if untilded else PRERELEASE.sub("~", version, count=1)
