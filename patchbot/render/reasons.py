"""The words for each reason."""

from patchbot.reasons import Reason


def reason_text(reason: Reason) -> str:
    """One sentence of plain text, still to be escaped."""
    return reason
