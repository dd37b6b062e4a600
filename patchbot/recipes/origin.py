"""From the address of one release, as a recipe gives it, to the upstream of all releases."""

import re
from collections.abc import Callable

from msgspec import structs

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.settings import UpstreamSettings
from patchbot.templates import EXTENSION, expand, version_parts

PYPI = "pypi:/packages/source/"
"""Stands for PyPI's file host. Such an address is never fetched: files come through the configured index."""
# Indexes are known by the shape of their addresses, which their mirrors and redirectors share.
ON_PYPI = lazy.regex(r"^pypi:(?=[^/]+/)|/packages/source/[^/]/|//pypi\.[^/]+/(?:simple/|project/|pypi/|(?!packages/))")
CRATE = lazy.regex(r"^crate:|/api/v1/crates/|//static\.[^/]+/crates/|[?&]upstream=crates\b[^/]*/")
PROJECT = lazy.regex(r"[\w.-]+")


def mention(version: str) -> re.Pattern[str]:
    """Finds the version where it is not a part of another. After a letter, a bare number is a name's, as in libxml2."""
    start = r"(?<!\d)" if re.search(r"[._-]", version) else r"(?:(?<![^\W_])|(?<=\bv))"
    return re.compile(rf"{start}(?<!\d\.){re.escape(version)}(?!\.?\d)")


def url_template(url: str, version: str) -> str:
    """Puts placeholders where the URL's path spells the version, or has a folder named after the version's start."""
    host, path = re.findall(r"^(\w+://[^/]*)?(.*)", url, re.DOTALL)[0]
    parts = version_parts(version)
    for name in ("version", "version_underscores", "version_dashes"):
        path = mention(parts[name]).sub(f"{{{name}}}", path)
    return f"{host}{with_branch_folders(path, version)}"


def with_branch_folders(url: str, version: str) -> str:
    """Puts placeholders where a folder is named after the version's start, as `v2.4/` or `demo-2.x/` is."""
    for start in ("{major}.{minor}", "{major}"):
        folder = rf"([/-]v?){re.escape(expand(start, version))}(?=(?:\.x)?/)"
        url = re.sub(folder, rf"\g<1>{start}", url) if "." in version else url
    return url


def index_upstream(url: str) -> UpstreamSettings | None:
    """The project on PyPI or the crate that the address belongs to."""
    if (index := ON_PYPI.search(url)) and (name := PROJECT.match(url, index.end())):
        return UpstreamSettings(pypi=name[0])
    if (index := CRATE.search(url)) and (name := PROJECT.match(url, index.end())):
        return UpstreamSettings(crate=name[0])
    return None


def names_releases(setting: UpstreamSettings | None) -> bool:
    kinds = "git", "archive", "pypi", "crate", "npm", "directory"
    return any(getattr(setting, kind, None) for kind in kinds)


def choose_upstream(setting: UpstreamSettings | None, from_recipe: Callable[[], UpstreamSettings]) -> UpstreamSettings:
    """A setting that says where releases are replaces the recipe's word. Any other adds to it, as a key does."""
    setting = setting or UpstreamSettings()
    replaces = names_releases(setting)
    if replaces and not setting.archive:
        return setting
    try:
        found = from_recipe()
    except UsageError as error:
        if replaces:
            return setting
        raise UsageError(
            f"{str(error).rstrip('.')}. An `upstream` setting can say where releases come from."
        ) from error
    # The recipe's own archive is repeated to give it a `git`, which must not cost it the recipe's key.
    if replaces and not _same_archive(setting.archive or "", found.archive or ""):
        return setting
    if replaces:
        found = structs.replace(found, index=None)
    elif not (found.pypi or found.crate):  # A glob's `index` is for those of its recipes that use a package index.
        setting = structs.replace(setting, index=None)
    defaults = structs.asdict(UpstreamSettings())
    return structs.replace(found, **{name: v for name, v in structs.asdict(setting).items() if v != defaults[name]})


def _same_archive(given: str, found: str) -> bool:
    """A recipe may know only the file's name, and the page that links to it."""
    given = given if "://" in found else given.rpartition("/")[2]
    return given.startswith(found.removesuffix(EXTENSION) + ".") if found.endswith(EXTENSION) else given == found
