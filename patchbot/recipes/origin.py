"""From the address of one release, as a recipe gives it, to the upstream of all releases."""

import re

from msgspec import structs

from patchbot.settings import UpstreamSettings

# Indexes are known by the shape of their addresses, which their mirrors and redirectors share.
PYPI = re.compile(r"^pypi:(?=[^/]+/)|/packages/source/[^/]/|//pypi\.[^/]+/(?:simple/|project/|pypi/|(?!packages/))")
CRATE = re.compile(r"^crate:|/api/v1/crates/|//static\.crates\.[^/]+/crates/|[?&]upstream=crates\.[^/]+/")
PROJECT = re.compile(r"[\w.-]+")


def version_parts(version: str) -> dict[str, str]:
    """What each placeholder of a template stands for."""
    major, minor, micro, *_ = *re.split(r"[._-]", version), "0", "0"
    return {
        "version": version,
        "version_underscores": version.replace(".", "_"),
        "version_dashes": version.replace(".", "-"),
        "major": major,
        "minor": minor,
        "micro": micro,
    }


def fill(template: str, version: str) -> str:
    parts = version_parts(version)
    return re.sub(r"\{(\w+)\}", lambda match: parts.get(match[1], match[0]), template)


def url_template(url: str, version: str) -> str:
    """Puts placeholders where the URL's path spells the version, or has a folder named after the version's start."""
    host, path = re.findall(r"^(\w+://[^/]*)?(.*)", url, re.DOTALL)[0]
    parts = version_parts(version)
    for name in ("version", "version_underscores", "version_dashes"):
        # After a letter, a bare number is more likely a part of the name, as in `libxml2`.
        before = r"(?<![\d{])(?<!\d\.)" if "." in version else r"(?:(?<![^\W_])|(?<=\bv))(?<!\d\.)"
        path = re.sub(rf"{before}{re.escape(parts[name])}(?!\.?\d)", f"{{{name}}}", path)
    for start in ("{major}.{minor}", "{major}"):
        folder = rf"((?:/|-)v?){re.escape(fill(start, version))}(?=(?:\.x)?/)"
        path = re.sub(folder, rf"\g<1>{start}", path) if "." in version else path
    return f"{host}{path}"


def index_upstream(url: str) -> UpstreamSettings | None:
    """The project on PyPI or the crate that the address belongs to."""
    if (index := PYPI.search(url)) and (name := PROJECT.match(url, index.end())):
        return UpstreamSettings(pypi=name[0])
    if (index := CRATE.search(url)) and (name := PROJECT.match(url, index.end())):
        return UpstreamSettings(crate=name[0])
    return None


def names_releases(upstream: UpstreamSettings | None) -> bool:
    """Whether the setting says where the releases' files are, so that the recipe's word is not needed."""
    return upstream is not None and any(
        (upstream.git, upstream.archive, upstream.pypi, upstream.crate, upstream.directory)
    )


def completed(found: UpstreamSettings, setting: UpstreamSettings | None) -> UpstreamSettings:
    """The recipe's upstream with what the setting adds to it, such as a key, a tag pattern or an index."""
    given = structs.asdict(setting) if setting else {}
    return structs.replace(found, **{name: value for name, value in given.items() if value})
