"""Carries out a plan in a folder, all or nothing.

A journal with every file's old content is written first and removed last. While it exists, as after a kill,
`snapshot` shows the folder as it was, and the next `write` begins by putting it back.
"""

import fcntl
import os
import stat
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from patchbot.disk.backups import BACKUPS, backups_for
from patchbot.disk.journal import JOURNAL, FileChange, decode_journal, encode_journal
from patchbot.disk.overlay import Overlay, contents
from patchbot.disk.submodules import move_submodule
from patchbot.disk.unpack import remove_empty_parents
from patchbot.errors import UnavailableError, UsageError
from patchbot.plan import Edit, Plan
from patchbot.tree import GITLINK, File, Tree, follow_links
from patchbot.upstream import folder_tree


@contextmanager
def snapshot(root: Path) -> Iterator[Tree]:
    """The folder's files, each as it is first read. No `write` runs meanwhile; the tree stays usable afterwards."""
    with _locked(root, fcntl.LOCK_SH):
        changes = _interrupted(root)
        staged = dict.fromkeys(str(_staging(Path(change.path))) for change in changes)
        yield Overlay(folder_tree(root), staged | {change.path: change.before for change in _made(root, changes)})


def write(root: Path, plan: Plan, relied_on: Mapping[str, bytes | None] = {}) -> str | None:
    """Returns the folder of the backups, if any were needed.

    Refuses where a file is not as the plan found it, be it one to edit or one that the plan only `relied_on`.
    """
    try:
        with _locked(root, fcntl.LOCK_EX):
            _undo(root, _interrupted(root))
            found = _contents(root, [*relied_on, *(edit.path for edit in plan.edits)])
            if all(found[edit.path] == edit.after for edit in plan.edits):
                return None  # There was nothing to do, or a run beside this one did it.
            for path, expected in {**relied_on, **{edit.path: edit.before for edit in plan.edits}}.items():
                _expect(path, found[path], expected)
            changes = [_change(root, edit) for edit in plan.edits]
            folder, backups = backups_for(root, changes)
            _apply(root, [*backups, *changes])
            return folder if backups else None
    except OSError as error:
        state = "Run it again to undo what was written." if is_interrupted(root) else "Nothing was changed."
        raise UnavailableError(f"Cannot write in {root}: {error}. {state}") from error


def is_interrupted(root: Path) -> bool:
    return os.path.lexists(root / JOURNAL)


def _apply(root: Path, changes: Sequence[FileChange]) -> None:
    for change in changes:
        _refuse_detours(root, change.path)
    try:
        _stage(root / JOURNAL, File(encode_journal(changes), 0o600), durable=True).replace(root / JOURNAL)
        # All is staged first, so that a full disk shows before any file is replaced.
        staged = {
            change.path: _stage(root / change.path, change.after, durable=change.path.startswith(BACKUPS))
            for change in changes
            if change.after and not change.is_submodule
        }
        for change in changes:
            expected = change.before.content if change.before else None
            _expect(change.path, _contents(root, [change.path])[change.path], expected)
            if change.after and change.is_submodule:
                move_submodule(root, change.path, change.after.content.decode())
            elif change.after:
                staged[change.path].replace(root / change.path)
            else:
                _remove(root, change.path)
        (root / JOURNAL).unlink()
    except BaseException:
        _undo(root, changes)
        raise


def _undo(root: Path, changes: Sequence[FileChange]) -> None:
    for change in changes:
        _remove(root, str(_staging(Path(change.path))))
    for change in reversed(_made(root, changes)):
        if change.before and change.is_submodule:
            move_submodule(root, change.path, change.before.content.decode())
        elif change.before:
            _stage(root / change.path, change.before).replace(root / change.path)
        elif not change.path.startswith(BACKUPS):  # A backup may be the last copy of a file that was edited since.
            _remove(root, change.path)
    for leftover in (root / JOURNAL, _staging(root / JOURNAL)):
        if os.path.lexists(leftover):
            leftover.unlink()


def _interrupted(root: Path) -> list[FileChange]:
    journal = _contents(root, [JOURNAL])[JOURNAL]
    changes = [] if journal is None else decode_journal(journal)
    for change in changes:
        _refuse_detours(root, change.path)
    return changes


def _made(root: Path, changes: Sequence[FileChange]) -> list[FileChange]:
    """Those that the folder shows. A file that is neither old nor new is someone's edit, which is never undone."""
    found = _contents(root, [change.path for change in changes])
    return [change for change in changes if found[change.path] == (change.after and change.after.content)]


def _change(root: Path, edit: Edit) -> FileChange:
    if edit.before is None:
        return FileChange(edit.path, None, None if edit.after is None else File(edit.after, edit.mode or 0))
    mode = GITLINK if edit.mode == GITLINK else (root / edit.path).lstat().st_mode
    after = None if edit.after is None else File(edit.after, 0 if stat.S_ISLNK(mode) else mode)
    return FileChange(edit.path, File(edit.before, mode), after)


def _staging(path: Path) -> Path:
    return path.with_name(f".{path.name[-50:]}.{zlib.crc32(os.fsencode(path.name)):08x}.patchbot~")


def _stage(path: Path, file: File, *, durable: bool = False) -> Path:
    """Writes the file beside its place, ready to be renamed into it. A mode of 0 leaves it to the umask."""
    staged = _staging(path)
    staged.parent.mkdir(parents=True, exist_ok=True)
    staged.unlink(missing_ok=True)
    if stat.S_ISLNK(file.mode):
        staged.symlink_to(os.fsdecode(file.content))
        return staged
    with staged.open("xb") as stream:
        if file.mode:
            staged.chmod(stat.S_IMODE(file.mode) & 0o777)
        stream.write(file.content)
        if durable:
            stream.flush()
            os.fsync(stream.fileno())
    return staged


def _remove(root: Path, path: str) -> None:
    with suppress(FileNotFoundError, NotADirectoryError):
        (root / path).unlink()
    remove_empty_parents(root, path)


def _refuse_detours(root: Path, path: str) -> None:
    folder, _, name = path.rpartition("/")
    through_link = follow_links(folder_tree(root), folder) != folder
    if through_link or name in ("", ".", "..") or path.startswith("/") or ".git" in path.lower().split("/"):
        raise UsageError(f"Will not write {path}: it lies behind a symlink, or is no file of the repository")


def _expect(path: str, found: bytes | None, expected: bytes | None) -> None:
    if found != expected:
        raise UnavailableError(f"{path} changed while patchbot was working, so nothing was written. Run it again.")


def _contents(root: Path, paths: Sequence[str]) -> dict[str, bytes | None]:
    return contents(folder_tree(root), paths)


@contextmanager
def _locked(root: Path, kind: int) -> Iterator[None]:
    """The lock is the kernel's, on the folder itself, so a kill leaves nothing behind."""
    descriptor = os.open(root, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, kind)
        yield
    finally:
        os.close(descriptor)
