"""Files on disk: read as one snapshot, and written all or nothing."""

from patchbot.disk.writing import is_interrupted, snapshot, write

__all__ = ["is_interrupted", "snapshot", "write"]
