"""Carries a series from one release to another. No I/O but through `Tree` and `History`."""

from patchbot.engine.replay import Drops, Releases, carry
from patchbot.engine.stack import patched_files

__all__ = ["Drops", "Releases", "carry", "patched_files"]
