"""Finds the series in a repository and proposes settings for them."""

from patchbot.project.discovery.folders import Questions
from patchbot.project.discovery.proposal import ProposedSettings, propose_settings

__all__ = ["ProposedSettings", "Questions", "propose_settings"]
