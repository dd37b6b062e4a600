"""Reads the commits between two commits of one repository, and their diffs."""

import io
import os
import re
from collections.abc import Collection, Iterator, Sequence

from patchbot import lazy
from patchbot.diff import Hunk, Line
from patchbot.diff.unified import OPS
from patchbot.tree import Change, Commit, inside
from patchbot.upstream.git.mirror import Mirror

SHOW = ("log", "--root", "--no-renames", "--no-abbrev", "--ignore-submodules", "--stdin")
FILE_RECORD = lazy.regex(rb"\n?:\d+ \d+ (\w+) (\w+) \w+\0([^\0]+)\0")
COMMIT_RECORD = lazy.regex(rb"\0(\w+)\0([^\0]*)\0((?:" + FILE_RECORD.pattern + rb")*)")

Blobs = tuple[str, str]
"""A file's blob before a commit and after it. One that does not exist is all zeros."""


class Log:
    def __init__(self, mirror: Mirror, old: str, new: str) -> None:
        self._mirror = mirror
        self._between = [new, f"^{old}"]
        self._blobs: dict[tuple[str, str], Blobs] = {}
        """By commit and path, as far as they were listed."""

    def commits(self, paths: Collection[str]) -> list[Commit]:
        walk = ["--full-history", "--no-merges", "--topo-order", "--reverse"]
        return list(self._log(walk, self._between, paths))

    def changes(self, commits: Collection[Commit]) -> dict[str, Sequence[Change]]:
        ids = [commit.id for commit in commits]
        paths = {path for commit in commits for path in commit.paths}
        blobs, wanted = self._blobs, [(commit.id, path) for commit in commits for path in commit.paths]
        if not all(map(blobs.__contains__, wanted)):
            list(self._log(["--no-walk"], ids, paths))
        diffs = self._diffs(ids, paths, {blobs[one] for one in wanted})
        return {
            commit.id: [change for path in commit.paths for change in changes_in(diffs, path, blobs[commit.id, path])]
            for commit in commits
        }

    def _log(self, options: Sequence[str], revisions: Sequence[str], paths: Collection[str]) -> Iterator[Commit]:
        wanted = {path for path in paths if path and inside(path) == path}
        if not wanted:
            return
        log = self._show([*options, "-z", "--raw", "--format=%x00%H%x00%B"], revisions, wanted)
        for commit_id, message, records, *_ in COMMIT_RECORD.findall(log):
            files = {os.fsdecode(path): (old.decode(), new.decode()) for old, new, path in FILE_RECORD.findall(records)}
            if changed := {path: blobs for path, blobs in files.items() if path in wanted}:
                self._blobs |= {(commit_id.decode(), path): blobs for path, blobs in changed.items()}
                yield Commit(commit_id.decode(), message.decode(errors="replace").strip(), tuple(changed))

    def _diffs(self, ids: Sequence[str], paths: Collection[str], pairs: Collection[Blobs]) -> dict[Blobs, bytes]:
        """The hunks for each pair of blobs. File names are left unread: they are the hard part of a diff."""
        if not pairs:
            return {}
        self._mirror.fetch_blobs({blob for pair in pairs for blob in pair if blob.strip("0")})
        output = self._show(["--no-walk", "--format=", "--patch", "--unified=3", "--full-index"], ids, paths)
        found = re.findall(rb"(?m)^index (\w+)\.\.(\w+).*\n--- .*\n\+\+\+ .*\n((?:[-+ @\\].*\n)*)", output)
        return {(old.decode(), new.decode()): hunks for old, new, hunks in found}

    def _show(self, options: Sequence[str], revisions: Sequence[str], paths: Collection[str]) -> bytes:
        plain = [path for path in sorted(paths) if "\n" not in path and not path.endswith("\r")]
        odd = set(paths).difference(plain)  # Standard input takes any number of paths, but only one to a line.
        return self._mirror.repository.run(*SHOW, *options, "--", *odd, lines=[*revisions, "--", *plain])


def changes_in(diffs: dict[Blobs, bytes], path: str, blobs: Blobs) -> Iterator[Change]:
    """Binary files and changes of mode or type have no hunks."""
    from unidiff.patch import PatchSet

    if blobs not in diffs:
        return
    (file,) = PatchSet(io.StringIO("--- a\n+++ b\n" + diffs[blobs].decode("latin-1")))
    for hunk in file:
        lines: list[Line] = []
        for line in hunk:
            if op := OPS.get(line.line_type.encode()):
                lines.append(Line(op, line.value.encode("latin-1")))
            else:  # "\ No newline at end of file"
                lines[-1] = lines[-1]._replace(text=lines[-1].text.removesuffix(b"\n"))
        whole = Hunk(max(hunk.source_start - 1, 0), 0, tuple(lines))
        yield from (Change.within(path, whole.old, *run, offset=whole.old_start) for run in whole.runs)
