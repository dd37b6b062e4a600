"""Regular expressions that are compiled when they are first used.

A small `refresh` imports some two hundred, and uses a third of them. Compiling them all took a seventh of its time.
"""

import re
from typing import AnyStr, cast


class _Pattern:
    def __init__(self, pattern: str | bytes, flags: int) -> None:
        self.pattern = pattern
        self._flags = flags

    def __getattr__(self, name: str) -> object:
        if name.startswith("_"):  # `copy` and `pickle` ask before they have set the attributes above.
            raise AttributeError(name)
        found = vars(self)[name] = getattr(re.compile(self.pattern, self._flags), name)
        return found


def regex(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """For a module's constant. Call its methods: the functions of `re` do not take it."""
    return cast(re.Pattern[AnyStr], _Pattern(pattern, flags))
