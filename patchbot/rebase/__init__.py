"""From tracked series to reports and plans. `series` tells the story."""

from patchbot.project.hunks import hunks_digest
from patchbot.project.repository import Downstream
from patchbot.project.tracking import Tracked, track
from patchbot.rebase.context import Context
from patchbot.rebase.groups import groups, harm_to_others
from patchbot.rebase.planning import Outcome
from patchbot.rebase.series import Request, check_all, each_series, rebase, rebase_all, target, traced

__all__ = [
    "Context",
    "Downstream",
    "Outcome",
    "Request",
    "Tracked",
    "check_all",
    "each_series",
    "groups",
    "harm_to_others",
    "hunks_digest",
    "rebase",
    "rebase_all",
    "target",
    "traced",
    "track",
]
