"""A JavaScript bundle is named after a hash of its content, so every release renames it."""

from collections.abc import Sequence

from patchbot import lazy

HASH = lazy.regex(r"(?<=[./-])(?:[\w-]{8}|[0-9a-f]{10,32})(?=(?:\.min|\.d)?\.(?:[cm]?[jt]s|css)(?:\.map)?$)")
RANDOM = lazy.regex(r"\d.*[A-Za-z]|(?:[A-Z].*){3}")


def without_hash(path: str) -> str:
    """`chunks/dep-B0xT9_qa.js` as `chunks/dep-*.js`. Eight letters that look like words, as in `my-utils`, stay."""
    return HASH.sub(lambda found: "*" if RANDOM.search(found[0]) else found[0], path)


def rehashed(path: str, departed: Sequence[str], arrived: Sequence[str]) -> str | None:
    """A vanished bundle's new name, where just one came and one went under that name but for the hash."""
    if (pattern := without_hash(path)) == path:
        return None
    went, came = ([other for other in paths if without_hash(other) == pattern] for paths in (departed, arrived))
    return came[0] if went == [path] and len(came) == 1 else None
