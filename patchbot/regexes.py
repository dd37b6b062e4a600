"""Regular expressions that users supply. Each has a limit of size and of time, since a pull request can bring one."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from typing import TYPE_CHECKING

from patchbot.errors import UsageError

if TYPE_CHECKING:
    from regex import Match, Pattern

MAX_SECONDS = 2
MAX_EXPANDED = 10**6


@contextmanager
def bounded(pattern: str) -> "Iterator[Pattern[str]]":
    """Pass `timeout=MAX_SECONDS` to each search with it. It reads Perl's syntax too, and POSIX's classes."""
    import regex  # Unlike `re`, it can give up after a time.

    try:
        if prod(int(count) or 1 for count in re.findall(r"\{([0-9]{1,20})", pattern)) * len(pattern) > MAX_EXPANDED:
            raise OverflowError("its counted repeats are too large")
        compiled = regex.compile(pattern)
    except (regex.error, ValueError, OverflowError, RecursionError) as error:
        raise UsageError(f"the pattern `{pattern}` is no regular expression: {error}") from None
    try:
        yield compiled
    except (TimeoutError, MemoryError):
        raise UsageError(f"the pattern `{pattern}` takes more than the limit of {MAX_SECONDS} seconds") from None


def full_match(pattern: str, text: str) -> "Match[str] | None":
    with bounded(pattern) as compiled:
        return compiled.fullmatch(text, timeout=MAX_SECONDS)


def is_match(pattern: str, text: str) -> bool:
    return bool(full_match(pattern, text))
