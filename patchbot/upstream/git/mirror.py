"""The part of an upstream repository that the cache holds.

Objects are asked for by id, so nothing here can go stale. A ref is written for each once it has arrived whole.
"""

import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from patchbot.tree import File
from patchbot.upstream.cache import Slot
from patchbot.upstream.git.command import GitError, bare_environment
from patchbot.upstream.git.remote import Remote, RemoteRef
from patchbot.upstream.git.repository import Entries, LocalRepository

ARRIVED = "refs/arrived"
NO_BLOBS = "--filter=blob:none"
ANY_DEPTH = f"--depth={2**31 - 1}"
CONFIG = "[core]\nrepositoryformatversion = 1\nbare = true\n"
SHA256 = "[extensions]\nobjectFormat = sha256\n"


class Mirror:
    """Holds commits and their trees, with or without their ancestors, and the blobs that were asked for."""

    def __init__(self, remote: Remote, *, ancestors: bool = False) -> None:
        self.remote = remote
        self._source = remote.local_objects()
        self._ancestors = ancestors or self._source is not None
        self._present: set[str] = set()
        self._slot = Slot(remote.access, "history" if ancestors else "git", remote.url)
        path = self._slot.path / "repository"
        environment = bare_environment() | {"GIT_DIR": str(path)}
        if not ancestors:
            environment["GIT_SHALLOW_FILE"] = ""  # Reads see each commit's parents, whether or not those are here.
        if self._source:  # A repository on this machine is read where it is; copying it would gain nothing.
            environment["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = '"{}"'.format(
                re.sub(r'["\\]', r"\\\g<0>", str(self._source))
            )
            if (shallow := self._source.with_name("shallow")).exists():
                environment["GIT_SHALLOW_FILE"] = str(shallow)
        self.repository = LocalRepository(path, environment, on_failure=self._slot.distrust)

    def fetch_commits(self, refs: Collection[RemoteRef]) -> None:
        if not self._absent(refs):
            return
        if self._source:
            with self._slot.writing():
                self._prepare(self._absent(refs)[0])
            commits = {ref.commit for ref in refs}
            if len(self.repository.commits(commits)) == len(commits):
                self._present.update(ref.id for ref in refs)
                return
        # An upstream that is itself shallow gives its history only with a depth, which costs other servers dearly.
        attempts = [[NO_BLOBS], [NO_BLOBS, ANY_DEPTH]] if self._ancestors else [[NO_BLOBS, "--depth=1"]]
        with self._slot.writing() as lock:
            for options in attempts:
                if absent := self._absent(refs):
                    self._prepare(absent[0])
                    wanted = [f"+{object_id}:{ARRIVED}/{object_id}" for object_id in absent]
                    self._fetch(wanted, options, lock, negotiate=self._ancestors)
        self._present.update(ref.id for ref in refs)

    def descends(self, later: RemoteRef, earlier: RemoteRef) -> bool:
        """Whether `earlier` is an ancestor of `later`. A no is kept: each run asks it of each pin and newer release."""
        denial = self._slot.path / f"{later.commit}-lacks-{earlier.commit}"
        if later.commit == earlier.commit or denial.exists():
            return False
        if not (answer := self._descends(later, earlier)):
            with self._slot.writing():
                denial.touch()
        return answer

    def _descends(self, later: RemoteRef, earlier: RemoteRef) -> bool:
        """Their dates mostly tell that it does not, without the history."""
        self.fetch_commits([later, earlier])
        commits = self.repository.commits([later.commit, earlier.commit])
        if len(commits) < 2 or later.commit in commits[earlier.commit].parents:  # A tag may name a tree.
            return False
        if not self._source and commits[earlier.commit].time > commits[later.commit].time:
            return False
        history = self.with_ancestors
        history.fetch_commits([later, earlier])
        return not history.repository.run("rev-list", "-1", earlier.commit, f"^{later.commit}")

    @property
    def with_ancestors(self) -> "Mirror":
        return self if self._ancestors else self._history

    @cached_property
    def _history(self) -> "Mirror":
        return Mirror(self.remote, ancestors=True)

    def files(self, entries: Entries, also_fetch: Collection[str]) -> Iterator[tuple[str, File]]:
        absent = dict(entries)
        for path, file in self.repository.files_here(entries) if self._source else ():
            del absent[path]
            yield path, file
        if absent:
            self.fetch_blobs([*(object_id for _, object_id in absent.values()), *also_fetch])
            yield from self.repository.files(absent)

    def fetch_blobs(self, ids: Collection[str]) -> None:
        if self._present.issuperset(ids):
            return
        with self._slot.writing() as lock:
            if missing := self._missing(ids):
                self._prepare(missing[0])
                self._fetch(missing, [NO_BLOBS], lock, negotiate=False)
            self._present.update(ids)

    def _fetch(self, wanted: Sequence[str], options: Sequence[str], lock: int, *, negotiate: bool) -> None:
        try:
            self.remote.fetch(self.repository.path, wanted, options, lock, negotiate)
        except GitError as error:
            if "unadvertised object" in str(error) or "dumb http" in str(error):
                self._fetch_everything(lock, [] if "dumb http" in str(error) else [ANY_DEPTH])
                return
            if "bad object" in str(error) or self._slot.path.name in str(error):
                self._slot.distrust()
            raise

    def _fetch_everything(self, lock: int, depth: Sequence[str]) -> None:
        """For an old server, which gives out nothing by id, and for one that only serves files."""
        (self.repository.path / "shallow").unlink(missing_ok=True)  # Or the server assumes that we have those files.
        everything = [f"+refs/{kind}/*:refs/{kind}/*" for kind in ("heads", "tags")]
        self.remote.fetch(self.repository.path, everything, ["--no-filter", "--prune", *depth], lock, negotiate=False)

    def _absent(self, refs: Collection[RemoteRef]) -> list[str]:
        ids = {ref.id for ref in refs} - self._present
        return sorted(object_id for object_id in ids if not (self.repository.path / ARRIVED / object_id).exists())

    def _missing(self, ids: Collection[str]) -> list[str]:
        answers = self.repository.run("cat-file", "--batch-check=%(objectname)", "--buffer", lines=sorted(set(ids)))
        return [line.split()[0] for line in answers.decode().splitlines() if line.endswith(" missing")]

    def _prepare(self, example_id: str) -> None:
        """Makes the repository, or clears away what a killed fetch left in it. Needs the lock."""
        path = self.repository.path
        if not (path / "HEAD").exists():
            create_repository(path, CONFIG + (SHA256 if len(example_id) == 64 else ""))
        for pattern in ("*.lock", "shallow_*", "refs/**/*.lock", "objects/pack/tmp_*", "objects/pack/*.keep"):
            for leftover in path.glob(pattern):
                leftover.unlink()


def create_repository(path: Path, config: str) -> None:
    """What `git init` does, without a process or the user's templates. HEAD comes last, and marks it complete."""
    shutil.rmtree(path, ignore_errors=True)
    for folder in ("objects/pack", "refs"):
        (path / folder).mkdir(parents=True)
    (path / "config").write_text(config)
    (path / "HEAD.lock").write_text("ref: refs/heads/main\n")
    (path / "HEAD.lock").rename(path / "HEAD")
