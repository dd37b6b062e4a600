"""What maintainers ask of a pull request: its tick boxes, and `/patchbot` comments."""

import hashlib
import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from patchbot.project.hunks import hunks_digest
from patchbot.series import Patch

FRESH_START, ACCEPT = "fresh-start", "accept-"
BOX = re.compile(r"^[-*] \[([ xX])\] <!-- patchbot:(was-)?([\w-]+) -->", re.MULTILINE)
COMMAND = re.compile(
    r"\s*/patchbot[ \t]+(?:(drop|keep|accept)(?:[ \t]+(\S.*?))?|(fresh[ -]start|run|fix))[ \t]*\r?$", re.MULTILINE
)


class Choices(Struct, frozen=True):
    drops: frozenset[str] = frozenset()
    """The keys of the patches to drop."""
    accepts: frozenset[str] = frozenset()
    """The keys of the suggestions to take."""
    fresh_start: bool = False
    heard: int = 0
    """The id of the last comment that these choices take in."""
    replies: tuple[str, ...] = ()
    """Why commands in new comments could not be obeyed, in Markdown."""

    def replying(self, reply: str) -> "Choices":
        return replace(self, replies=(*self.replies, reply))

    def choosing(self, key: str, chosen: bool) -> "Choices":
        if key == FRESH_START:
            return replace(self, fresh_start=chosen)
        if key.startswith(ACCEPT):
            return replace(self, accepts=self.accepts | {key} if chosen else self.accepts - {key})
        return replace(self, drops=self.drops | {key} if chosen else self.drops - {key})


def name_key(patch: Patch) -> str:
    """Stands for its name in the body, whatever characters that has."""
    return hashlib.sha256(patch.name.encode(errors="surrogateescape")).hexdigest()[:10]


def patch_key(patch: Patch) -> str:
    """A request holds for these hunks. Whoever changes them may have put another fix there."""
    return f"{name_key(patch)}-{hunks_digest(patch)[:10]}"


def suggestion_key(patch: Patch, suggestion: bytes) -> str:
    """An acceptance holds for the very text that was shown."""
    return f"{ACCEPT}{patch_key(patch)}-{hashlib.sha256(suggestion).hexdigest()[:16]}"


def is_suggestion_for(key: str, patch: Patch) -> bool:
    return key.startswith(f"{ACCEPT}{patch_key(patch)}-")


def offered_keys(body: str) -> set[str]:
    """Of the suggestions that it shows."""
    return {key for _, _, key in BOX.findall(body) if key.startswith(ACCEPT)}


def box(key: str, label: str, ticked: bool = False) -> str:
    """The box also records how patchbot left it, so that a change shows."""
    return f"- [x] <!-- patchbot:was-{key} --> {label}" if ticked else f"- [ ] <!-- patchbot:{key} --> {label}"


def new_ticks(body: str) -> dict[str, bool]:
    """The boxes that were ticked or cleared since patchbot wrote the body, by key."""
    return {key: mark != " " for mark, was, key in BOX.findall(body) if (mark != " ") != bool(was)}


def commands(comment: str) -> Iterator[tuple[str, str]]:
    """The verb and the patch's name of each command that the comment starts with. One further down is a quotation."""
    position = 0
    while match := COMMAND.match(comment, position):
        yield match[1] or match[3].replace(" ", "-"), (match[2] or "").strip("`")
        position = match.end()
