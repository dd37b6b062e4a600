"""What a bump would leave stale in the rest of the repository: `outdated` says what, and `search` finds it."""

from patchbot.rebase.leftovers.findings import Findings
from patchbot.rebase.leftovers.outdated import Files, Outdated
from patchbot.rebase.leftovers.search import Leftovers

__all__ = ["Files", "Findings", "Leftovers", "Outdated"]
