"""Carries a series from one release to another. No I/O but through `Tree` and `History`."""

from patchbot.engine.conditional import carry
from patchbot.engine.markers import FileSides, ThreeWay, three_way
from patchbot.engine.patching.apply import patched_files
from patchbot.engine.replay import Drops, Releases, bases_before_refresh, bases_still_needed, lost_edits, objections
from patchbot.engine.writing.regenerate import named_paths, rewrite_patch

__all__ = [
    "Drops",
    "FileSides",
    "Releases",
    "ThreeWay",
    "bases_before_refresh",
    "bases_still_needed",
    "carry",
    "lost_edits",
    "named_paths",
    "objections",
    "patched_files",
    "rewrite_patch",
    "three_way",
]
