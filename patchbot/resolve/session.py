"""Where the work tree lives, and what `resolve` remembers from one command to the next."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import msgspec
from msgspec import Struct

from patchbot.disk.unpack import lay
from patchbot.errors import UsageError
from patchbot.series import Series
from patchbot.tree import File

FOLDER = ".patchbot/resolve"
FORMAT = 1


class OpenPatch(Struct, frozen=True):
    """The patch that is in the work tree."""

    name: str
    reason: str
    fingerprint: str
    parent: str
    """The commit of the patches beneath it."""
    paths: tuple[str, ...]
    conflicted: tuple[str, ...]
    unmarked: tuple[str, ...]
    """The conflicted files that have no markers to remove, so that only `git add` or `git rm` can settle them."""
    gone: tuple[str, ...] = ()
    """Those of them that the release does not have."""
    hints: tuple[str, ...] = ()


class ResolveState(Struct, frozen=True):
    names: tuple[str, ...] = ()
    """The series that were asked for; empty for all."""
    skipped: tuple[tuple[str, str], ...] = ()
    """Series and patch."""
    series: str = ""
    version: str = ""
    """With `series`, the release in the work tree."""
    unedited: str = ""
    """A snapshot of the work tree that holds no unsaved edit."""
    opened: OpenPatch | None = None
    backed_up: bool = False
    """Whether the person has been told where backups go."""
    format: int = FORMAT


class ResolveFolder(Struct, frozen=True):
    """It is inside the repository, so that patchbot finds its settings from within the work tree."""

    root: Path

    @property
    def work(self) -> Path:
        return self.root / FOLDER / "work"

    @property
    def _record(self) -> Path:
        return self.work / ".git/patchbot.json"

    def load(self) -> ResolveState | None:
        if self.work.resolve() != self.root.resolve() / FOLDER / "work":
            raise UsageError(f"Will not work in {self.work}: it lies behind a symlink.")
        if not self._record.exists():
            return None
        try:
            data = json.loads(self._record.read_bytes())
            if data["format"] > FORMAT:
                raise UsageError(f"{self.work} was made by a newer patchbot. Upgrade patchbot.")
            return msgspec.convert(data, ResolveState)
        except (ValueError, KeyError, TypeError, msgspec.ValidationError) as error:
            raise UsageError(f"{self._record} is damaged ({error}). Move {self.work} away and begin again.") from None

    def save(self, session: ResolveState) -> None:
        staged = self._record.with_suffix(".new")
        staged.write_text(json.dumps(msgspec.to_builtins(session)))
        staged.replace(self._record)

    @contextmanager
    def making(self) -> Iterator[Path]:
        """An empty folder that becomes the work tree once it is complete."""
        lay({f"{FOLDER}/.gitignore": File(b"*\n")}, self.root)
        folder = self.work.with_name("unfinished")
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        try:
            yield folder
            folder.rename(self.work)
        finally:
            shutil.rmtree(folder, ignore_errors=True)  # On a full disk, half a release would keep it full.

    def set_aside(self) -> Path:
        kept = next(path for number in count(1) if not (path := self.work.with_name(f"kept-{number}")).exists())
        return self.work.rename(kept)

    def remove(self) -> None:
        self._record.unlink()
        shutil.rmtree(self.work)


def fingerprint(series: Series, name: str) -> str:
    """Of all that the work tree was made from: the pin, the patch and the patches before it."""
    digest = hashlib.sha256(series.version.encode(errors="surrogateescape"))
    for patch in series.patches:
        digest.update(hashlib.sha256(patch.content).digest())
        if patch.name == name:
            break
    return digest.hexdigest()
