"""From tracked series to reports and plans. `series` tells the story."""

from patchbot.project.tracking import Tracked, track
from patchbot.rebase.context import Context
from patchbot.rebase.series import Outcome, Request, check_all, each_series, harm_to_others, rebase, rebase_all

__all__ = [
    "Context",
    "Outcome",
    "Request",
    "Tracked",
    "check_all",
    "each_series",
    "harm_to_others",
    "rebase",
    "rebase_all",
    "track",
]
