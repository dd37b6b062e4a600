"""Patch files to values and back, losing nothing, and what git and quilt would write for a change."""

from patchbot.diff.compression import MAX_PATCH_SIZE
from patchbot.diff.model import FileDiff, Hunk, Line, PatchFile, split_lines
from patchbot.diff.reader import looks_like_patch, parse

__all__ = ["MAX_PATCH_SIZE", "FileDiff", "Hunk", "Line", "PatchFile", "looks_like_patch", "parse", "split_lines"]
