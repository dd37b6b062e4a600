"""From the address at which a recipe downloads its release to the upstream that has all releases.

A recipe may compute the address in any way. So it is read a second time with a probe for its version,
and wherever the probe turns up, the version goes.
"""

import re
from collections.abc import Callable
from itertools import count

from msgspec import structs

from patchbot.errors import UsageError
from patchbot.settings import UpstreamSettings

PYPI = "pypi:/packages/source/"
"""Stands for PyPI's file host. Such an address is never fetched: files come through the configured index."""
PYPI_PROJECT = re.compile(r"/packages/source/[^/]/([\w.-]+)/")
CRATE = re.compile(r"/api/v1/crates/([\w-]+)/|^https://[^/]*\bcrates\b[^/]*/crates/([\w-]+)/")
PLAIN_VERSION = re.compile(r"[A-Za-z0-9][A-Za-z0-9._+~-]*")


def probe_for(version: str) -> str:
    """A version of the same shape, whose numbers occur nowhere else."""
    numbers = count(73_001)
    return re.sub(r"\d+", lambda _: str(next(numbers)), version)


def template_of(pinned: str, probed: str, version: str) -> str | None:
    """The template behind an address or tag, given it for `version` and for its probe. None where none fits."""
    template = probed
    for placeholder, value in _spellings(probe_for(version)).items():
        template = template.replace(value, placeholder)
    filled = template
    for placeholder, value in _spellings(version).items():
        filled = filled.replace(placeholder, value)
    return template if filled == pinned != probed else None


def _spellings(version: str) -> dict[str, str]:
    whole = {"{version}": ".", "{version_underscores}": "_", "{version_dashes}": "-"}
    parts = zip(("{major}", "{minor}", "{micro}"), re.split(r"[._-]", version), strict=False)
    return {
        **{placeholder: version.replace(".", separator) for placeholder, separator in whole.items()},
        **{placeholder: part for placeholder, part in parts if re.search(r"\d", part)},
    }


def pypi_project(url: str) -> str | None:
    return match[1] if (match := PYPI_PROJECT.search(url)) else None


def upstream_at(template: str) -> UpstreamSettings:
    if project := pypi_project(template):
        return UpstreamSettings(pypi=project)
    if crate := CRATE.search(template):
        return UpstreamSettings(crate=crate[1] or crate[2])
    return UpstreamSettings(archive=template)


def chosen_upstream(setting: UpstreamSettings | None, from_recipe: Callable[[], UpstreamSettings]) -> UpstreamSettings:
    """A setting that names a source stands alone. One with only details, such as `index`, adds to the recipe's."""
    if setting and (setting.git or setting.archive or setting.pypi or setting.crate or setting.directory):
        return setting
    try:
        found = from_recipe()
    except UsageError as error:
        raise UsageError(f"{error} Or set `upstream`." if "`" in str(error) else f"{error} Set `upstream`.") from error
    details = {key: value for key, value in structs.asdict(setting or UpstreamSettings()).items() if value}
    return structs.replace(found, **details)


def check_version(version: str) -> None:
    """Upstream chooses its versions, and a recipe is a program: nothing but a version may be written into one."""
    if not PLAIN_VERSION.fullmatch(version):
        raise UsageError(f"{version!r} cannot be written into a recipe as a version.")
