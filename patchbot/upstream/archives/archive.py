"""A release's archive, once it is on disk."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

import msgspec
from msgspec.structs import replace

from patchbot.download import Download
from patchbot.errors import UnavailableError
from patchbot.upstream.access import Access
from patchbot.upstream.archives.contents import Contents, open_contents
from patchbot.upstream.archives.members import Member, open_members
from patchbot.upstream.cache import Slot, disk_errors
from patchbot.upstream.downloads import DIGESTS, RECORD, DownloadRecord, Fetched, measure_file
from patchbot.upstream.urls import printable


class Archive:
    """What is learnt from it is kept in the cache under its SHA-256."""

    def __init__(self, fetched: Fetched, access: Access) -> None:
        self.fetched = fetched
        self._name = printable(fetched.url)
        self._slot = fetched.slot or Slot(access, "archive", fetched.url)
        self._first_seen = self._status()
        self._sha256 = cache(fetched.sha256)

    def contents(self) -> Contents:
        try:
            return open_contents(self._slot, self._sha256(), self._name, self._members)
        except UnavailableError:
            self.fetched.forget()
            raise

    def describe(self) -> Download:
        return replace(self.fetched, record=self.fetched.record or self._local_record()).describe()

    def _local_record(self) -> DownloadRecord:
        """All of its digests take ten times as long as the one that shows that they still hold."""
        file = self._slot.path / RECORD
        with suppress(OSError, msgspec.DecodeError):
            record = msgspec.json.decode(file.read_bytes(), type=DownloadRecord)
            if record.digests.keys() >= set(DIGESTS) and record.digests["sha256"] == self._sha256():
                return record
        record = measure_file(self.fetched.path)
        self._require_unchanged()
        with self._slot.writing():
            file.write_bytes(msgspec.json.encode(record))
        return record

    @contextmanager
    def _members(self) -> Iterator[Iterator[Member]]:
        with open_members(self.fetched.path, self._name) as members:
            yield members
        self._require_unchanged()

    def _require_unchanged(self) -> None:
        """A local file can be replaced at any time. Its files and its digests must be of the same bytes."""
        if not self.fetched.slot and self._status() != self._first_seen:
            raise UnavailableError(f"{self._name} changed while it was being read; try again")

    def _status(self) -> tuple[int, int, int]:
        with disk_errors(f"read {self._name}"):
            status = self.fetched.path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns
