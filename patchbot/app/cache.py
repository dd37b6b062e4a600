"""A worker's disk: one folder for each repository, so that none can read what another has fetched."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from patchbot.app.jobs import MEGABYTE, Repository

SIZE_FILE = "size"


class Cache:
    def __init__(self, root: Path, cap_mb: int, job_mb: int) -> None:
        self.folders = root / "repositories"
        self.locks = root / "locks"
        self.cap = cap_mb * MEGABYTE
        self.most_kept = job_mb * MEGABYTE // 2  # What a job inherits counts against its limit, so leave it room.
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folders.mkdir(exist_ok=True)

    @contextmanager
    def lent_to(self, repository: Repository) -> Iterator[tuple[Path, Path]]:
        """A folder that is kept between jobs, and an empty one that is not."""
        folder = self.folders / folder_name(repository)
        kept, scratch, size = folder / "cache", folder / "scratch", folder / SIZE_FILE
        with self.lock(folder):
            _, inherited, _ = usage(folder)
            if inherited is None or inherited > self.most_kept:
                shutil.rmtree(folder, ignore_errors=True)
            size.unlink(missing_ok=True)
            kept.mkdir(parents=True, exist_ok=True)
            scratch.mkdir()
            try:
                yield kept, scratch
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
                size.write_text(str(folder_size(kept)))

    def prune(self, installed: Collection[Repository]) -> None:
        """Removes what belongs to no installed repository, then the least recently used until the rest fits."""
        names = {folder_name(repository) for repository in installed}
        room = self.cap
        for _, size, folder in sorted(map(usage, self.folders.iterdir()), reverse=True):
            if folder.name in names and size is not None and size <= room:
                room -= size
                continue
            with suppress(Timeout), self.lock(folder).acquire(blocking=False):
                shutil.rmtree(folder, ignore_errors=True)

    def lock(self, folder: Path) -> FileLock:
        return FileLock(self.locks / folder.name, timeout=30)


def folder_name(repository: Repository) -> str:
    return f"{repository.installation}-{repository.id}"


def usage(folder: Path) -> tuple[float, int | None, Path]:
    """When its last job ended and what that left. The size is None while a job runs, and after its worker died."""
    try:
        return (folder / SIZE_FILE).stat().st_mtime, int((folder / SIZE_FILE).read_text()), folder
    except (OSError, ValueError):
        return 0, None, folder


def folder_size(folder: Path) -> int:
    total = 0
    for parent, folders, files in os.walk(folder):
        for name in folders + files:
            with suppress(OSError):
                total += os.lstat(f"{parent}/{name}").st_blocks * 512
    return total
