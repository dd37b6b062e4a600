"""Whether a series may have a new pull request, and on which branch."""

from msgspec import Struct
from msgspec.structs import replace

from patchbot.github.client import Client
from patchbot.github.clone import Clone, Head
from patchbot.github.records import Pull
from patchbot.github.situation import Ours, Situation, own


class Vacancy(Struct, frozen=True):
    branch: str | None
    """None where there is no place for it."""
    head: Head | None = None
    obstacle: Pull | None = None
    """Closed, it was refused or reverted; open, it is someone else's."""


def find_vacancy(client: Client, clone: Clone, situation: Situation, version: str) -> Vacancy:
    """The series' usual branch, or one named for the version while a person's unmerged commits lie on that."""
    pinned = situation.tracked.series.version
    branches = (situation.branch, situation.branch_for(version))
    pulls = [pull for branch in branches for pull in client.pulls_from(branch)]
    refused = (ours.pull for ours in own(client, pulls, clone.folder) if _refuses(ours, pinned, version))
    if obstacle := next((pull for pull in pulls if pull.state == "open"), None) or next(refused, None):
        return Vacancy(None, obstacle=obstacle)
    merged = {pull.head.sha for pull in pulls if pull.merged_at}
    for branch in branches:
        head = clone.head(branch)
        if head and head.commit in merged:
            return Vacancy(branch, replace(head, base=None))  # Free to take, but not to offer again.
        if head is None or head.base:
            return Vacancy(branch, head)
    return Vacancy(None)


def _refuses(closed: Ours, pinned: str, version: str) -> bool:
    marker = closed.marker
    if marker.version != version:
        return False
    if closed.pull.merged_at:
        return version != pinned  # It was reverted.
    # Our own closing counts only after a bump by hand, which a second pull request would merely polish.
    return not marker.withdrawn or marker.pinned != pinned == version
