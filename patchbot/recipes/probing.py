"""The releases of a recipe that may compute their addresses in any way, as easyconfigs and Makefiles do.

The recipe is read a second time with a probe for its version, and wherever the probe turns up, the version goes.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count

from patchbot.download import Download, Downloads
from patchbot.errors import PatchbotError, UsageError
from patchbot.recipes.origin import completed, fill, index_upstream, names_releases, version_parts
from patchbot.settings import UpstreamSettings

PYPI = "pypi:/packages/source/"
"""Stands for PyPI's file host. Such an address is never fetched: files come through the configured index."""
PLAIN_VERSION = re.compile(r"[A-Za-z0-9][A-Za-z0-9._+~-]*")


def probe_for(version: str) -> str:
    """A version of the same shape, whose numbers occur nowhere else."""
    numbers = count(73_001)
    return re.sub(r"\d+", lambda _: str(next(numbers)), version)


def template_of(pinned: str, probed: str, version: str) -> str | None:
    """The template behind an address or tag, given it for `version` and for its probe. None where none fits."""
    template = probed
    for placeholder, value in version_parts(probe_for(version)).items():
        if value != version_parts(version)[placeholder]:
            template = template.replace(value, f"{{{placeholder}}}")
    return template if fill(template, version) == pinned != probed else None


def pypi_project(url: str) -> str | None:
    return index.pypi if (index := index_upstream(url)) else None


def upstream_or_hint(setting: UpstreamSettings | None, from_recipe: Callable[[], UpstreamSettings]) -> UpstreamSettings:
    if setting and names_releases(setting):
        return setting
    try:
        return completed(from_recipe(), setting)
    except UsageError as error:
        raise UsageError(f"{error} An `upstream` setting can say where releases come from.") from error


def check_version(version: str) -> None:
    """Upstream chooses its versions, and a recipe is a program: nothing but a version may be written into one."""
    if not PLAIN_VERSION.fullmatch(version):
        raise UsageError(f"{version!r} cannot be written into a recipe as a version.")


def fetch_first(downloads: Downloads, urls: Sequence[str]) -> Download:
    """From the first of a file's mirrors that has it."""
    for url in urls[:-1]:
        with suppress(PatchbotError):
            return downloads.download(url)
    return downloads.download(urls[-1])
