"""Lets a person settle pending patches, one at a time, in a git work tree of the pinned release."""

from patchbot.resolve.resolver import Resolver
from patchbot.resolve.session import Opened

__all__ = ["Opened", "Resolver"]
