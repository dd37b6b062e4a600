"""What maintainers ask of a pull request: its tick boxes, and `/patchbot` comments."""

import hashlib
import re
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from patchbot.github.records import Comment

FRESH_START = "fresh-start"
BOX = re.compile(r"^[-*] \[([ xX])\] <!-- patchbot:(was-)?([\w-]+) -->", re.MULTILINE)
COMMAND = re.compile(r"\s*/patchbot[ \t]+(?:(drop|keep)[ \t]+(\S.*?)|(fresh[ -]start|run))[ \t]*\r?$", re.MULTILINE)


class Choices(Struct, frozen=True):
    drops: frozenset[str] = frozenset()
    """The keys of the patches to drop."""
    fresh_start: bool = False
    heard: int = 0
    """The id of the last comment that these choices take in."""
    unknown: tuple[str, ...] = ()
    """The names in new comments that are no patch of the series."""

    def choosing(self, key: str, chosen: bool) -> "Choices":
        if key == FRESH_START:
            return replace(self, fresh_start=chosen)
        return replace(self, drops=self.drops | {key} if chosen else self.drops - {key})


def patch_key(name: str) -> str:
    """Stands for a patch in the body, whatever characters its name has."""
    return hashlib.sha256(name.encode(errors="surrogateescape")).hexdigest()[:10]


def box(key: str, label: str, ticked: bool = False) -> str:
    """The box also records how patchbot left it, so that a change shows."""
    return f"- [x] <!-- patchbot:was-{key} --> {label}" if ticked else f"- [ ] <!-- patchbot:{key} --> {label}"


def new_ticks(body: str) -> dict[str, bool]:
    """The boxes that were ticked or cleared since patchbot wrote the body, by key."""
    return {key: mark != " " for mark, was, key in BOX.findall(body) if (mark != " ") != bool(was)}


def has_new_ticks(body: str) -> bool:
    return bool(new_ticks(body))


def is_command(comment: str) -> bool:
    return COMMAND.match(comment) is not None


def commands(comment: Comment) -> Iterable[tuple[str, str]]:
    """The verb and the patch's name of each command that the comment starts with. One further down is a quotation."""
    position = 0
    while match := COMMAND.match(comment.text, position):
        yield match[1] or match[3].replace(" ", "-"), (match[2] or "").strip("`")
        position = match.end()
