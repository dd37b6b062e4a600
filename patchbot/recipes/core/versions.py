"""The edits that put another version where a recipe has the pinned one."""

import re
from collections.abc import Iterable

from patchbot.recipes.core.spans import Span
from patchbot.recipes.core.values import Fragment, Value
from patchbot.recipes.origin import mention
from patchbot.regexes import full_match

MAX_FRAGMENTS = 8
BRANCH_FOLDERS = (r"(?:(?<=/)|(?<=/v)){}(?=(?:\.x)?/)", r"(?:^|(?<=[/-])|(?<=/v)){}(?=(?:\.x)?/|$)")
"""Where the version's first part, and its first two, are taken to follow it."""


def spread(value: Value, version: str) -> dict[Span, str]:
    """Shares the version out among the places that make up `value`, as in `$(MAJOR).$(MINOR)`. Empty if it cannot."""
    free = [fragment for fragment in value.fragments if fragment.span and re.search(r"\d", fragment.text)]

    def by_numbers(fragment: Fragment) -> str:
        return re.sub(r"\d+", r"\\d+", re.escape(fragment.text))

    def by_dots(fragment: Fragment) -> str:
        """Each takes as many parts as it has, and the last takes the rest."""
        return ".+" if fragment is free[-1] else r"\.".join(part and "[^.]+" for part in fragment.text.split("."))

    for shape in (by_numbers, by_dots) if 0 < len(free) <= MAX_FRAGMENTS else ():
        pattern = "".join(
            f"({shape(fragment)})" if fragment in free else re.escape(fragment.text) for fragment in value.fragments
        )
        if match := full_match(pattern, version):
            return {fragment.span: text for fragment, text in zip(free, match.groups(), strict=True) if fragment.span}
    return {}


def respell(spans: Iterable[Span], old: str, new: str) -> dict[Span, str]:
    """Wherever they spell the version out, as `1.2.3`, `1_2_3` or `1-2-3`, or name a folder `1.2` or `v1` after it."""
    spellings = {old.replace(".", mark): new.replace(".", mark) for mark in "_-."}
    patterns = [mention(spelling).pattern for spelling in spellings]
    for length, folder in enumerate(BRANCH_FOLDERS[: old.count(".")], 1):
        old_branch, new_branch = (".".join(version.split(".")[:length]) for version in (old, new))
        spellings[old_branch] = new_branch
        patterns.append(folder.format(re.escape(old_branch)))
    pattern = re.compile("|".join(patterns))
    return {span.part(*match.span()): spellings[match[0]] for span in spans for match in pattern.finditer(span.text)}
