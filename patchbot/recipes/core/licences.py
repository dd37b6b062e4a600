"""Licence files whose digests a recipe holds. A change in one is for a person to judge."""

from collections.abc import Sequence
from difflib import unified_diff

from patchbot.diff import split_lines
from patchbot.download import Downloads
from patchbot.recipes.core.description import Licence
from patchbot.recipes.core.draft import Draft
from patchbot.tree import Tree, inside, read_file

MAX_DIFF_LINES = 60
MAX_COMPARED_LINES = 5000


def check_licences(draft: Draft, licences: Sequence[Licence], downloads: Downloads, old: str, new: str) -> None:
    trees = downloads.trees([old, new]) if licences else {}
    for licence in licences:
        before, after = (_lines(trees[version], licence) for version in (old, new))
        if before == after or (after and _is_recorded(licence, after)):
            continue
        if after is None:
            draft.blockers.append(f"The licence file {licence.path} is not in {new}. Find what took its place.")
            continue
        unwritten = ""
        for checksum in licence.checksums:
            was, now = (checksum.digest_of(b"".join(lines)) for lines in (before or [], after))
            if checksum.span.text.lower() == was:
                checksum.write(draft, now)
            else:  # As where a patch changes the file.
                unwritten = f" Then correct its checksum ({checksum.span.where})."
        message = f"The licence in {licence.path} has changed. Review it.{unwritten}"
        draft.blockers.append("\n".join([message, *_diff(before or [], after)]))


def _is_recorded(licence: Licence, lines: Sequence[bytes]) -> bool:
    """Whoever wrote the new digest has seen the change."""
    content = b"".join(lines)
    return bool(licence.checksums) and all(one.span.text.lower() == one.digest_of(content) for one in licence.checksums)


def _lines(tree: Tree, licence: Licence) -> list[bytes] | None:
    if inside(licence.path) is None or (content := read_file(tree, licence.path)) is None:
        return None
    return list(split_lines(content))[max((licence.first_line or 1) - 1, 0) : licence.last_line]


def _diff(before: Sequence[bytes], after: Sequence[bytes]) -> list[str]:
    old, new = ([line.decode(errors="replace") for line in lines[:MAX_COMPARED_LINES]] for lines in (before, after))
    lines = [line.rstrip("\r\n") for line in unified_diff(old, new, n=1)][2:]
    more = len(lines) - MAX_DIFF_LINES
    return lines[:MAX_DIFF_LINES] + ([f"… and {more} more lines"] if more > 0 else [])
