"""Patched files on disk, for a build or for a person to edit."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

from patchbot.errors import BadPatchError
from patchbot.tree import EXECUTABLE, SYMLINK, File, inside


def lay(files: Mapping[str, File | None], root: Path) -> None:
    """Writes the files below `root`, and removes those that are None. Never writes through a symlink."""
    for path, file in files.items():
        with suppress(FileNotFoundError, IsADirectoryError, NotADirectoryError):
            _below(root, path).unlink()
            if file is None:
                remove_empty_parents(root, path)
    for path, file in files.items():
        try:
            if file:
                _write(_below(root, path), file)
        except (FileExistsError, IsADirectoryError, NotADirectoryError):
            raise BadPatchError(f"{path} needs a file where the release has a folder, or the reverse") from None


def remove_empty_parents(root: Path, path: str) -> None:
    """As git and GNU patch do after removing a file."""
    with suppress(OSError):
        for parent in PurePosixPath(path).parents[:-1]:
            (root / parent).rmdir()


def _write(target: Path, file: File) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if file.mode == SYMLINK:
        target.symlink_to(file.content.decode(errors="surrogateescape"))
    else:
        target.write_bytes(file.content)
        target.chmod(0o755 if file.mode == EXECUTABLE else 0o644)


def _below(root: Path, path: str) -> Path:
    plain = PurePosixPath(path)
    through_link = any((root / folder).is_symlink() for folder in plain.parents[:-1])
    if inside(path) != path or through_link or ".git" in (part.lower() for part in plain.parts):
        raise BadPatchError(f"{path} leads outside the release's files")
    return root / path
