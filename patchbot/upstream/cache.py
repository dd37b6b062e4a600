"""The cache: one folder for each repository or download, shared by any number of processes.

The locks are the kernel's, so a kill releases them.
"""

import fcntl
import hashlib
import os
import shutil
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from patchbot.errors import UnavailableError
from patchbot.upstream.access import Access
from patchbot.upstream.urls import printable, without_login

LAYOUT = "upstreams-1"
IN_USE, WRITING, SOURCE, SUSPECT, REMOVED = "in-use", "writing", "source", "suspect", ".removed"


def default_cache() -> Path:
    if folder := os.environ.get("PATCHBOT_CACHE"):
        return Path(folder).absolute()
    import platformdirs

    return platformdirs.user_cache_path("patchbot")


@contextmanager
def disk_errors(doing: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnavailableError(f"cannot {doing}: {error}") from error


class Slot:
    """One folder of the cache. It is not pruned while this object lives."""

    def __init__(self, access: Access, kind: str, url: str) -> None:
        key = hashlib.sha256(os.fsencode(without_login(url))).hexdigest()[:32]
        self.path = access.cache.absolute() / LAYOUT / f"{kind}-{key}"
        self._source = printable(url)
        with disk_errors(f"use the cache in {access.cache}"):
            if (self.path / SUSPECT).exists():
                remove_if_idle(self.path)
            weakref.finalize(self, os.close, self._claim())

    def distrust(self) -> None:
        """Makes the next run that finds the folder idle start it afresh."""
        with suppress(OSError):
            (self.path / SUSPECT).touch()

    def _claim(self) -> int:
        while True:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            # The folder may be pruned at any moment until the lock is held.
            with suppress(FileNotFoundError), (self.path / IN_USE).open("a+b") as file:
                fcntl.flock(file, fcntl.LOCK_SH)
                if os.path.samestat(os.fstat(file.fileno()), (self.path / IN_USE).stat()):
                    os.utime(file.fileno())
                    return os.dup(file.fileno())

    @contextmanager
    def writing(self) -> Iterator[int]:
        """Excludes other writers. A child that is given the descriptor keeps them out even if we are killed."""
        with disk_errors(f"write to the cache in {self.path}"), (self.path / WRITING).open("ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            try:
                with (self.path / SOURCE).open("ab") as source:
                    if not source.tell():
                        source.write(os.fsencode(self._source))
                yield file.fileno()
            finally:
                fcntl.flock(file, fcntl.LOCK_UN)


class CacheEntry(Struct, frozen=True):
    path: Path
    kind: str
    """Such as `git`, `download`, `report` or, for the files of an archive that was not downloaded, `archive`."""
    source: str
    size: int
    used: float
    """When it was last used, in seconds since the epoch."""


def list_cache(cache: Path) -> list[CacheEntry]:
    """Most recently used first."""
    entries = []
    with disk_errors(f"read the cache in {cache}"):
        for folder in (cache / LAYOUT).glob("*-*"):
            with suppress(FileNotFoundError):
                entries.append(describe(folder))
    return sorted(entries, key=lambda entry: -entry.used)


def describe(folder: Path) -> CacheEntry:
    size = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                size += Path(parent, name).lstat().st_size
    source = os.fsdecode((folder / SOURCE).read_bytes()) if (folder / SOURCE).exists() else ""
    used = (folder / IN_USE if (folder / IN_USE).exists() else folder).stat().st_mtime
    return CacheEntry(folder, folder.name.partition("-")[0], source, size, used)


def prune_cache(cache: Path, *, max_age: float) -> list[CacheEntry]:
    """Removes and returns what was unused for `max_age` seconds. Entries that a running job uses stay."""
    old = [entry for entry in list_cache(cache) if time.time() - entry.used >= max_age]
    with disk_errors(f"prune the cache in {cache}"):
        removed = [entry for entry in old if remove_if_idle(entry.path)]
        for leftover in (cache / LAYOUT).glob(f"*{REMOVED}"):
            shutil.rmtree(leftover, ignore_errors=True)
    return removed


def remove_if_idle(folder: Path) -> bool:
    try:
        with (folder / IN_USE).open("ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not os.path.samestat(os.fstat(file.fileno()), (folder / IN_USE).stat()):
                return False
            # Renamed first, so that nobody ever finds half an entry.
            doomed = folder.rename(folder.with_name(os.urandom(8).hex() + REMOVED))
    except (BlockingIOError, FileNotFoundError):
        return False
    shutil.rmtree(doomed, ignore_errors=True)
    return True
