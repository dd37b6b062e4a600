"""Lets a person, or a command of theirs, settle pending patches one at a time, in a git work tree of the release."""

from patchbot.resolve.resolver import Resolver
from patchbot.resolve.unattended import attempts

__all__ = ["Resolver", "attempts"]
