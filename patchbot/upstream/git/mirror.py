"""The part of an upstream repository that the cache holds.

Objects are asked for by id, so nothing here can go stale. A ref is written for each once it has arrived whole.
"""

import shutil
from collections.abc import Collection
from pathlib import Path

from patchbot.upstream.cache import Slot
from patchbot.upstream.git.command import bare_environment
from patchbot.upstream.git.remote import Ref, Remote
from patchbot.upstream.git.repository import Repository

ARRIVED = "refs/arrived"
CONFIG = "[core]\nrepositoryformatversion = 1\nbare = true\n"
SHA256 = "[extensions]\nobjectFormat = sha256\n"


class Mirror:
    """Holds commits and their trees, with or without their ancestors, and the blobs that were asked for."""

    def __init__(self, remote: Remote, *, ancestors: bool = False) -> None:
        self.remote = remote
        self._ancestors = ancestors
        self._slot = Slot(remote.access, "history" if ancestors else "git", remote.url)
        path = self._slot.path / "repository"
        # Reads see each commit's true parents, whether or not those are here.
        self.repository = Repository(path, bare_environment() | {"GIT_DIR": str(path), "GIT_SHALLOW_FILE": ""})

    def fetch_commits(self, refs: Collection[Ref]) -> None:
        if not self._absent(refs):
            return
        with self._slot.writing() as lock:
            if absent := self._absent(refs):
                wanted = [f"+{object_id}:{ARRIVED}/{object_id}" for object_id in absent]
                options = ["--filter=blob:none"] if self._ancestors else ["--filter=blob:none", "--depth=1"]
                self._prepare(absent[0])
                self.remote.fetch(self.repository.path, wanted, options, lock, negotiate=self._ancestors)

    def fetch_blobs(self, ids: Collection[str]) -> None:
        if not ids:
            return
        with self._slot.writing() as lock:
            if missing := self._missing(ids):
                self._prepare(missing[0])
                self.remote.fetch(self.repository.path, missing, ["--filter=blob:none"], lock, negotiate=False)

    def _absent(self, refs: Collection[Ref]) -> list[str]:
        return sorted({ref.id for ref in refs if not (self.repository.path / ARRIVED / ref.id).exists()})

    def _missing(self, ids: Collection[str]) -> list[str]:
        answers = self.repository.run("cat-file", "--batch-check=%(objectname)", "--buffer", lines=sorted(set(ids)))
        return [line.split()[0] for line in answers.decode().splitlines() if line.endswith(" missing")]

    def _prepare(self, example_id: str) -> None:
        """Makes the repository, or clears away what a killed fetch left in it. Needs the lock."""
        path = self.repository.path
        if not (path / "HEAD").exists():
            create_repository(path, CONFIG + (SHA256 if len(example_id) == 64 else ""))
        for pattern in ("*.lock", "shallow_*", f"{ARRIVED}/*.lock", "objects/pack/tmp_*", "objects/pack/*.keep"):
            for leftover in path.glob(pattern):
                leftover.unlink()


def create_repository(path: Path, config: str) -> None:
    """What `git init` does, without a process or the user's templates. HEAD comes last, and marks it complete."""
    shutil.rmtree(path, ignore_errors=True)
    for folder in ("objects", "refs"):
        (path / folder).mkdir(parents=True)
    (path / "config").write_text(config)
    (path / "HEAD.lock").write_text("ref: refs/heads/main\n")
    (path / "HEAD.lock").rename(path / "HEAD")
