"""Reads a build log: how each patch applied, and why the build failed."""

from collections.abc import Iterable

from patchbot.buildlog import BuildLog
from patchbot.logs.cause import CauseReader
from patchbot.logs.patches import PatchReader
from patchbot.logs.text import log_blocks, text_blocks

__all__ = ["CauseReader", "log_blocks", "read_log", "text_blocks"]


def read_log(blocks: Iterable[str]) -> BuildLog:
    causes, patches = CauseReader(), PatchReader()
    for block in blocks:
        causes.read(block)
        patches.read(block)
    cause, quotes = causes.verdict()
    return BuildLog(cause, quotes, patches.reports())
