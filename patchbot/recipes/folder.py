"""A folder of patches: in the order of its quilt `series` file, or else of their names."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from patchbot.diff import looks_like_patch
from patchbot.errors import UsageError
from patchbot.recipes import quilt
from patchbot.recipes.patchfiles import load_patches
from patchbot.recipes.protocol import Bump, Rewrite
from patchbot.recipes.text import Text, read_text
from patchbot.report import Failure
from patchbot.series import Patch, Series
from patchbot.settings import SETTINGS_FILE, SeriesSettings
from patchbot.tree import Tree, follow_links, inside

SERIES_FILE = "series"
PATCH_NAME = re.compile(r"\.(patch|diff)(\.(gz|bz2|xz|zst))?$", re.IGNORECASE)
SET_ASIDE = re.compile(
    r"^[.#]|(~|\.(disabled?|off|skip|unused|old|orig|rej|bak|save|swp|md|rst))$|^readme(\.txt)?$", re.I
)
ARCHIVE = re.compile(r"\.(tar(\.\w+)?|t[gbx]z2?|zip|crate|rpm|deb)$")
MOST_NAMED = 12


class FolderRecipe(Struct, frozen=True):
    path: str
    series: Series
    listing: Text | None
    """Its `series` file."""
    has_other_files: bool

    def rewrite(self, bump: Bump) -> Rewrite:
        files: dict[str, bytes | None] = {report.patch.path: report.refreshed for report in bump.refreshed}
        dropped = {report.patch.name for report in bump.dropped}
        if self.listing and dropped:
            files[self.listing.path] = quilt.without(self.listing, dropped)
        for name in dropped:
            # Not `patch.path`: of a symlink only the link goes, and a file elsewhere may serve others too.
            if (path := inside(posixpath.join(self.path, name))) and path.startswith(_prefix(self.path)):
                files[path] = None
        if dropped and len(dropped) == len(self.series.patches) and not self.has_other_files:
            files[posixpath.join(self.path, ".gitkeep")] = b""  # git has no empty folders, and `path` names this one.
        return Rewrite(files)


def discover(tree: Tree, paths: Sequence[str]) -> Iterator[str]:
    listed = {posixpath.dirname(path) for path in paths if posixpath.basename(path) == SERIES_FILE}
    listed = {folder for folder in listed if _lists_a_patch(tree, folder)}
    likely = {
        folder
        for folder, name in map(posixpath.split, paths)
        if PATCH_NAME.search(name) or posixpath.basename(folder) == "patches"
    }
    governed = tuple(map(_prefix, listed))
    bare = {folder for folder in likely if not _prefix(folder).startswith(governed) and _bare_patches(tree, folder, 1)}
    yield from (folder or "." for folder in sorted(listed | bare))


def recognises(tree: Tree, path: str) -> bool:
    return bool(tree.paths(follow_links(tree, path)))


def read(tree: Tree, paths: Sequence[str], entry: SeriesSettings) -> Iterator[FolderRecipe | Failure]:
    for path in paths:
        name = entry.name if len(paths) == 1 else f"{entry.name}/{path}"
        try:
            yield _read(tree, follow_links(tree, path), name, entry)
        except UsageError as error:
            yield Failure(name, str(error), error.exit_status)


def _read(tree: Tree, folder: str, name: str, entry: SeriesSettings) -> FolderRecipe:
    if not isinstance(entry.version, str):
        raise UsageError(f"The patches in {entry.path} need a `version`: the release that they apply to.")
    if entry.upstream is None:
        raise UsageError(f"The patches in {entry.path} need an `upstream`: git, archive, pypi, crate or directory.")
    strip = 1 if entry.strip is None else entry.strip
    listing = read_text(tree, posixpath.join(folder, SERIES_FILE))
    patches = quilt.listed_patches(tree, folder, listing, strip) if listing else _bare_patches(tree, folder, strip)
    others = set(_names(tree, folder)) - {posixpath.normpath(patch.name) for patch in patches}
    why = f"not listed in {listing.path}" if listing else "not patches, set aside, or in a subfolder"
    releases = (entry.upstream.directory or "").partition("{")[0]
    strays = {name for name in others if not (releases and (_prefix(folder) + name).startswith(releases))}
    notes = _ignored(strays - {SERIES_FILE, SETTINGS_FILE}, why)
    return FolderRecipe(
        folder, Series(name, entry.version, entry.upstream, patches, notes=notes), listing, bool(others)
    )


def _bare_patches(tree: Tree, folder: str, strip: int) -> tuple[Patch, ...]:
    """Known by their content. A file that is named like a patch counts as well, so that a damaged one is reported."""
    names = [name for name in _names(tree, folder) if "/" not in name and not SET_ASIDE.search(name)]
    wanted = (name for name in names if PATCH_NAME.search(name) or not ARCHIVE.search(name))  # These may be huge.
    files = load_patches(tree, folder, wanted, strip=strip)
    return tuple(file for file in files if PATCH_NAME.search(file.name) or looks_like_patch(file.content))


def _lists_a_patch(tree: Tree, folder: str) -> bool:
    try:
        listing = read_text(tree, posixpath.join(folder, SERIES_FILE))
        patches = quilt.listed_patches(tree, folder, listing) if listing else ()
    except UsageError:
        return False
    return any(looks_like_patch(patch.content) for patch in patches)


def _ignored(names: Iterable[str], why: str) -> tuple[str, ...]:
    visible = sorted(name for name in names if not name.startswith("."))
    more = f" and {len(visible) - MOST_NAMED} more" if len(visible) > MOST_NAMED else ""
    return (f"Ignored ({why}): {', '.join(visible[:MOST_NAMED])}{more}.",) if visible else ()


def _names(tree: Tree, folder: str) -> list[str]:
    return [path.removeprefix(_prefix(folder)) for path in tree.paths(folder)]


def _prefix(folder: str) -> str:
    return f"{folder}/" if folder else ""
