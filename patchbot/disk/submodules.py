"""Moves a submodule of a work tree."""

from pathlib import Path

from patchbot.upstream.git.command import GitError, run_git, user_environment


def move_submodule(root: Path, path: str, commit: str) -> None:
    """In its checkout, where git refuses to overwrite edits. Also in the index: a commit may be told to ignore it."""

    def git(folder: Path, *arguments: str) -> None:
        run_git(f"move the submodule {path} to {commit[:12]}", ["-C", str(folder), *arguments], user_environment())

    folder = root / path
    if (folder / ".git").exists():
        try:
            git(folder, "cat-file", "-e", f"{commit}^{{commit}}")
        except GitError:
            git(folder, "fetch", "--quiet", "--tags", "--no-recurse-submodules", "origin", commit)
        git(folder, "checkout", "--quiet", "--detach", commit)
    git(folder.parent, "update-index", "--cacheinfo", f"160000,{commit},{_from_top(folder)}")


def _from_top(folder: Path) -> str:
    return str(folder.relative_to(next(parent for parent in folder.parents if (parent / ".git").exists())))
