"""What patchbot remembers of a pull request, hidden in the last line of its body."""

import json
import re
from datetime import datetime

from msgspec import Struct, ValidationError, convert, to_builtins

from patchbot.bot.verdicts import Verdict
from patchbot.errors import UsageError
from patchbot.forges.protocol import Pull

BRANCH_PREFIX = "patchbot/"
FORMAT = 1
# Nothing that comes from a patch or a log starts a line of the body, so nothing there can pass for a marker.
MARKER = re.compile(r"^<!-- patchbot:(\d+) (\{.*\}) -->", re.MULTILINE)


class Marker(Struct, frozen=True, omit_defaults=True):
    series: str
    """The first of those that move together here."""
    pinned: str
    """The base branch's version when the body was written. The versions of several series are joined by spaces."""
    version: str
    folder: str = ""
    """Where patchbot.yaml lies, as a repository may hold several."""
    base: str = ""
    """The branch that it was made for. A person may have pointed it at another."""
    refreshes: str = ""
    """Where the version stays: a digest of the files that it changes, as they were."""
    recipe: str = ""
    date: datetime | None = None
    """That of its changelog entries."""
    drops: tuple[str, ...] = ()
    """The keys of the patches that people chose to drop."""
    accepts: tuple[str, ...] = ()
    """The keys of the suggestions that people accepted."""
    heard: int = 0
    """The id of the last comment that was obeyed."""
    verdict: Verdict | None = None
    other_verdicts: dict[str, Verdict] = {}
    """By name, those of the series after the first."""
    withdrawn: bool = False
    """Closed by patchbot, rather than refused by a person."""
    refusal: str = ""
    """What the forge said when it last refused to merge."""
    behind: bool = False
    """Whether that was because the branch must first take in its base."""

    # What patchbot has done once, and leaves alone if a person undoes it.
    draft: bool = False
    drafting: bool = False
    """Written just before it is made a draft, so that a run that is killed there still knows the draft for its own."""
    auto_merge: str | None = None
    """The commit for which it was turned on."""
    labels: tuple[str, ...] = ()
    reviewers: tuple[str, ...] = ()

    @property
    def versions(self) -> list[str]:
        """One for each series."""
        return self.version.split(" ")

    def verdict_of(self, name: str) -> Verdict | None:
        return self.verdict if name == self.series else self.other_verdicts.get(name)

    def __str__(self) -> str:
        return hidden(f"patchbot:{FORMAT}", self)


def hidden(tag: str, value: Struct) -> str:
    """A comment in HTML, which holds nothing that could end it, mention someone or link to an issue."""
    fields = json.dumps(to_builtins(value), separators=(",", ":"))
    harmless = re.sub("[<>@#]", lambda match: f"\\u{ord(match[0]):04x}", fields)
    return f"<!-- {tag} {harmless} -->"


def read_marker(pull: Pull) -> Marker | None:
    """None where a person has removed or damaged it."""
    found = MARKER.findall(pull.body)
    if not found:
        return None
    number, fields = found[-1]
    if int(number) > FORMAT:
        raise UsageError(f"pull request {pull.number} was written by a newer patchbot (format {number}); upgrade")
    try:
        return convert(json.loads(fields), Marker)
    except (ValueError, ValidationError):
        return None


def with_marker(body: str, marker: Marker) -> str:
    return MARKER.sub(lambda _: str(marker), body)
