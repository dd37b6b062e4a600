"""The repository that a command runs in, and what only a command line knows: the user, the cores, the terminal."""

import os
import subprocess
import sys
from collections.abc import Collection
from pathlib import Path

from msgspec import Struct, structs

from patchbot import disk
from patchbot.cli.progress import progress_on_stderr
from patchbot.errors import UsageError
from patchbot.project.config import load_settings
from patchbot.project.tracking import Tracked, nearest, track
from patchbot.rebase import Context, Downstream
from patchbot.recipes.protocol import Author
from patchbot.report import Failure
from patchbot.settings import SETTINGS_FILE, SeriesSettings, Settings, UpstreamSettings
from patchbot.upstream import Access, default_cache


class OpenedProject(Struct, frozen=True):
    root: Path
    settings: Settings
    context: Context
    series: list[Tracked | Failure]


def open_project(names: Collection[str] | None = None, *, whole_pins: bool = False) -> OpenedProject:
    """The series called `names`, or all, in the nearest folder that holds patchbot.yaml."""
    return _open(find_root(), None, names or (), whole_pins=whole_pins)


def project_from_flags(
    path: str, version: str | None, upstream: UpstreamSettings | None, strip: int | None, names: Collection[str]
) -> OpenedProject:
    """One series without a settings file. Its root is the nearest folder that holds this one and the patches."""
    here = Path.cwd()
    patches = Path(os.path.normpath(here / path))
    root = Path(os.path.commonpath([here, patches]))
    if upstream and root != here:
        git = str(here / upstream.git) if upstream.git and ":" not in upstream.git else upstream.git
        upstream = structs.replace(upstream, git=git, directory=upstream.directory and str(here / upstream.directory))
    entry = SeriesSettings(
        name=patches.name, path=str(patches.relative_to(root)), version=version, upstream=upstream, strip=strip
    )
    return _open(root, Settings(series=(entry,)), names)


def _open(root: Path, settings: Settings | None, names: Collection[str], *, whole_pins: bool = False) -> OpenedProject:
    with disk.snapshot(root) as tree:
        if disk.is_interrupted(root):
            print("patchbot: a refresh was interrupted; do not build until `refresh` has run again.", file=sys.stderr)
        settings = settings or load_settings(tree)
        context = Context(tree, user_access(root), repository=Downstream(root))
        return OpenedProject(root, settings, context, track(tree, settings, names, whole_pins=whole_pins))


def find_root() -> Path:
    try:
        here = Path.cwd()
    except FileNotFoundError:
        raise UsageError("This folder was removed, as a finished work tree is. `cd` to one that exists.") from None
    # The release in the work tree of `resolve` may have settings of its own.
    folders = (folder for folder in (here, *here.parents) if "/.patchbot/resolve/" not in str(folder))
    root = next((folder for folder in folders if (folder / SETTINGS_FILE).is_file()), None)
    if root is None:
        misnamed = next(
            (name for name in ("patchbot.yml", ".patchbot.yaml", ".patchbot.yml") if Path(name).exists()), None
        )
        fix = f"Rename {misnamed}." if misnamed else "`patchbot init` writes one."
        raise UsageError(f"There is no {SETTINGS_FILE} here or in any folder above. {fix}")
    return root


def listed_name(project: OpenedProject, wanted: str) -> str:
    """The name under which exactly one of the series lists a patch, which the user may also give by its path."""
    path = os.path.relpath(os.path.realpath(wanted), project.root)
    patches = [(one.name, patch) for one in project.series if isinstance(one, Tracked) for patch in one.series.patches]
    names = {patch.name for _, patch in patches}
    name = wanted if wanted in names else next((patch.name for _, patch in patches if patch.path == path), None)
    if name is None:
        if failure := next((one for one in project.series if isinstance(one, Failure)), None):
            raise UsageError(f"{failure.name}: {failure.message}")
        raise UsageError(f"There is no patch named {wanted}. {nearest(wanted, names)}")
    if len(owners := sorted({owner for owner, patch in patches if patch.name == name})) > 1:
        raise UsageError(f"{name} is in {' and '.join(owners)}. Name the series.")
    return name


def user_access(root: Path | None = None) -> Access:
    return Access(default_cache(), progress=progress_on_stderr(), root=root)


def user_author(root: Path) -> Author:
    """Who signs changelog entries: as Debian's tools are told, else as git is, else patchbot itself."""
    named, _, address = os.environ.get("DEBEMAIL", "").rstrip("> ").rpartition("<")
    git = _git_user(root)
    name = os.environ.get("DEBFULLNAME") or named.strip() or git.get("user.name")
    email = address.strip() or git.get("user.email")
    return Author(" ".join(name.split()), "".join(email.split())) if name and email else Author()


def _git_user(root: Path) -> dict[str, str]:
    command = ["git", "config", "--null", "--get-regexp", r"^user\.(name|email)$"]
    try:
        listing = subprocess.run(command, cwd=root, stdin=subprocess.DEVNULL, capture_output=True, check=False).stdout
    except FileNotFoundError:
        return {}
    return {key: value for key, _, value in (item.partition("\n") for item in os.fsdecode(listing).split("\0"))}


def job_count(jobs: int | None) -> int:
    return jobs or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
