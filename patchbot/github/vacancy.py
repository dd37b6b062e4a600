"""Whether a series may have a new pull request, and on which branch."""

from itertools import count

from msgspec import Struct
from msgspec.structs import replace

from patchbot.github.client import Client
from patchbot.github.clone import Clone, Head
from patchbot.github.proposal import Proposal
from patchbot.github.records import Pull
from patchbot.github.situation import Ours, Situation, own


class Vacancy(Struct, frozen=True):
    branch: str | None
    """None where there is no place for it."""
    head: Head | None = None
    obstacle: Pull | None = None
    """Closed, it was refused or reverted; open, it is someone else's."""


def find_vacancy(client: Client, clone: Clone, situation: Situation, proposal: Proposal) -> Vacancy:
    """The series' usual branch, or a numbered one while a person's unmerged commits lie on that.

    Numbers are taken in turn, so every earlier pull request lies before the first that is unused.
    """
    places: list[Vacancy] = []
    pulls: list[Pull] = []
    for number in count(1):
        branch = situation.branch + f"--{number}" * (number > 1)
        earlier, head = client.pulls_from(branch), clone.head(branch)
        pulls += earlier
        if head and head.commit in {pull.head.sha for pull in earlier if pull.merged_at}:
            places.append(Vacancy(branch, replace(head, base=None)))  # Free to take, but not to offer again.
        elif head is None or head.base:
            places.append(Vacancy(branch, head))
        if number > 1 and places and not earlier:
            break
    refused = (ours.pull for ours in own(client, pulls, clone.folder) if _refuses(ours, proposal))
    obstacle = next((pull for pull in pulls if pull.state == "open"), None) or next(refused, None)
    return Vacancy(None, obstacle=obstacle) if obstacle else places[0]


def _refuses(closed: Ours, proposal: Proposal) -> bool:
    marker, pinned, version = closed.marker, proposal.report.series.version, proposal.report.to
    if marker.version != version:
        return False
    if closed.pull.merged_at:
        return version != pinned or marker.refreshes == proposal.refreshes  # It was reverted.
    # Our own closing counts only after a bump by hand, which a second pull request would merely polish.
    return not marker.withdrawn or marker.pinned != pinned == version
