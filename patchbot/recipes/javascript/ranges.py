"""Versions and ranges, as npm writes them."""

import re
from collections.abc import Iterable

from semantic_version import NpmSpec, Version

from patchbot import lazy

NAME = r"(?:@[\w.~-]+/)?[\w.~-]+"
VERSION = r"\d{1,20}\.\d{1,20}\.\d{1,20}(?:-[0-9A-Za-z.-]+)?"
SIMPLE = lazy.regex(rf"(\^|~|>=|=|v|)({VERSION})")
ALIAS = lazy.regex(rf"npm:(?:({NAME})@)?")


def split_name(text: str) -> tuple[str, str]:
    """`@scope/name@1.2.3` as its name and what follows the `@`, if anything."""
    name, _, rest = text[1:].partition("@")
    return text[:1] + name, rest


def split_alias(specifier: str) -> tuple[str, str | None, str]:
    """`npm:other@^1.2.3` as its prefix, the package that it really names, and its range."""
    alias = ALIAS.match(specifier)
    return (alias[0], alias[1], specifier[alias.end() :]) if alias else ("", None, specifier)


def admits(wanted: str, version: str) -> bool:
    try:
        return bool(NpmSpec(re.sub(r"(?<=[<>=~^])\s+", "", wanted.strip())).match(Version(version)))
    except (ValueError, AttributeError, TypeError):  # A tag, an address, or a protocol such as `workspace:`.
        return False


def lowest(wanted: str) -> str | None:
    """The version that a range such as `^1.2.3` starts from."""
    simple = SIMPLE.fullmatch(wanted)
    return simple[2] if simple else None


def moved(wanted: str, version: str) -> str:
    """The range for a new version, in the style of the old."""
    if simple := SIMPLE.fullmatch(wanted):
        return simple[1] + version
    return wanted if admits(wanted, version) else f"^{version}"


def newest(versions: Iterable[str]) -> str:
    return max(versions, key=Version.coerce)
