"""Series that share a pin or a patch, and so move together."""

from collections.abc import Sequence

from patchbot.project.tracking import Tracked
from patchbot.report import Failure


def groups(everything: Sequence[Tracked | Failure]) -> list[list[Tracked | Failure]]:
    """Each in the order of the settings. Most hold one series."""
    members = {item.name: {item.name} for item in everything}
    for item in everything:
        for shared in item.shared if isinstance(item, Tracked) else ():
            if shared.other in members and members[shared.other] is not members[item.name]:
                joined = members[item.name] | members[shared.other]
                members |= dict.fromkeys(joined, joined)
    found: dict[int, list[Tracked | Failure]] = {}
    for item in everything:
        found.setdefault(id(members[item.name]), []).append(item)
    return list(found.values())
