"""Plain patch files: a folder, a glob or one file. In the order of the file that lists them, or else of their names."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile

from msgspec import Struct, structs

from patchbot import lazy
from patchbot.diff import looks_like_patch
from patchbot.errors import UsageError
from patchbot.recipes import is_glob, lists, matches, quilt
from patchbot.recipes.lists import PATCH_NAME
from patchbot.recipes.patchfiles import load_patches
from patchbot.recipes.protocol import Bump, Rewrite
from patchbot.recipes.text import Text, read_text
from patchbot.report import Failure
from patchbot.series import Patch, Series, Tolerance
from patchbot.settings import SETTINGS_FILE, SeriesSettings
from patchbot.tree import Tree, follow_links, inside

SERIES_FILE = "series"
PLACEHOLDER = ".gitkeep"
"""Stays behind when the last patch is dropped: git has no empty folders, and `path` must still lead somewhere."""
SET_ASIDE = lazy.regex(
    r"^[.#]|(~|\.(disabled?|off|skip|unused|old|orig|rej|bak|save|swp|md|rst))$|^readme(\.txt)?$", re.I
)
ARCHIVE = lazy.regex(r"\.(tar(\.\w+)?|t[gbx]z2?|zip|crate|rpm|deb)$")
MOST_NAMED = 12


class FolderRecipe(Struct, frozen=True):
    path: str
    """Of the folder, in which the patches have their names."""
    series: Series
    listing: Text | None
    """Its `series` file, or the one that `listed_in` names."""
    is_quilt: bool
    has_other_files: bool
    left_out: frozenset[str]
    """The names of those that a reader may have taken for its patches."""

    def ignored(self, but: Collection[str]) -> tuple[str, ...]:
        """A note on the files that are left out, `but` for the paths that other series have."""
        names = sorted(name for name in self.left_out if name[0] != "." and _prefix(self.path) + name not in but)
        why = f"not listed in {self.listing.path}" if self.listing else "not patches, set aside, or in a subfolder"
        more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
        return (f"Ignored ({why}): {', '.join(names[:MOST_NAMED])}{more}.",) if names else ()

    def rewrite(self, bump: Bump) -> Rewrite:
        files: dict[str, bytes | None] = {report.patch.path: report.refreshed for report in bump.refreshed}
        dropped = {report.patch.name for report in bump.dropped}
        if self.listing and dropped and self.is_quilt:
            files[self.listing.path] = quilt.without(self.listing, dropped)
        elif self.listing and dropped:
            paths = [_prefix(self.path) + patch.name for patch in self.series.patches]
            files[self.listing.path] = lists.without(
                self.listing, paths, [_prefix(self.path) + name for name in dropped]
            )
        for name in (report.patch.name for report in bump.dropped):
            # Not `patch.path`: of a symlink only the link goes, and a file elsewhere may serve others too.
            if (path := inside(posixpath.join(self.path, name))) and path.startswith(_prefix(self.path)):
                files[path] = None
        if dropped and len(dropped) == len(self.series.patches) and not self.has_other_files:
            files[posixpath.join(self.path, PLACEHOLDER)] = b""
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
    return _is_folder(tree, path) or bool(_patches_among(tree, *posixpath.split(path), strip=1))


def is_emptied(tree: Tree, entry: SeriesSettings) -> bool:
    """Whether `path` names patch files of which the last one was dropped."""
    return bool(tree.read([posixpath.join(follow_links(tree, _folder_of(entry.path)), PLACEHOLDER)])) and (
        is_glob(entry.path) or bool(PATCH_NAME.search(entry.path))
    )


def read(tree: Tree, paths: Sequence[str], entry: SeriesSettings) -> Iterator[FolderRecipe | Failure]:
    """Each folder is a series. Where `paths` has only files, they are one together."""
    folders = [path for path in paths if _is_folder(tree, path)]
    for path in folders or [_folder_of(entry.path)]:
        name = f"{entry.name}/{path}" if folders[1:] else entry.name
        try:
            yield _read(tree, follow_links(tree, path), name, entry, whole=bool(folders))
        except UsageError as error:
            yield Failure(name, str(error), error.exit_status)


def _read(tree: Tree, folder: str, name: str, entry: SeriesSettings, *, whole: bool) -> FolderRecipe:
    if entry.commit and not isinstance(entry.version, str):
        raise UsageError("git cannot fetch a short commit id. Write it in full in the build, or add `version`.")
    if not isinstance(entry.version, str):
        raise UsageError(f"The patches in {entry.path} need a `version`: the release that they apply to.")
    if entry.upstream is None:
        raise UsageError(f"The patches in {entry.path} need an `upstream`: git, archive, pypi, crate or directory.")
    strip = 1 if entry.strip is None else entry.strip
    listing = read_text(tree, entry.listed_in or posixpath.join(folder, SERIES_FILE))
    if entry.listed_in and listing is None:
        raise UsageError(f"{entry.listed_in}, which should list the patches, is missing")
    is_quilt = entry.listed_in is None or posixpath.basename(entry.listed_in) == SERIES_FILE
    wanted = posixpath.relpath(entry.path, _folder_of(entry.path) or ".")

    def is_chosen(name: str) -> bool:
        return whole or name == wanted or matches(posixpath.normpath(name).split("/"), wanted.split("/"))

    names = list(filter(is_chosen, _names(tree, folder)))
    if entry.subfolders and (listing or not whole):
        raise UsageError("`subfolders` needs a `path` that is a folder, and no file that lists the patches.")
    if listing and is_quilt:
        patches = tuple(patch for patch in quilt.listed_patches(tree, folder, listing, strip) if is_chosen(patch.name))
    elif listing:
        missing = list(filter(is_chosen, _missing(listing, folder, names)))
        patches = _as_listed(listing, folder, _patches_among(tree, folder, *names, *missing, strip=strip))
    elif whole:
        layers = ("", *map(posixpath.normpath, entry.subfolders))
        patches = tuple(patch for layer in layers for patch in _bare_patches(tree, folder, strip, layer))
    else:
        patches = _patches_among(tree, folder, *names, strip=strip)
    others = set(names) - {posixpath.normpath(patch.name) for patch in patches}
    releases = (entry.upstream.directory or "").partition("{")[0]
    strays = {name for name in others if not (releases and (_prefix(folder) + name).startswith(releases))}
    used = {posixpath.dirname(patch.name) for patch in patches}
    notes = tuple(f"The subfolder {one} has no patches." for one in entry.subfolders if one.rstrip("/") not in used)
    if not (whole or patches):
        notes += (f"No patch matches {entry.path}. If upstream has taken the last one, remove this series.",)
    series = Series(name, entry.version, entry.upstream, patches, notes=notes, tolerance=_tolerance(entry))
    strays -= {listing.path.removeprefix(_prefix(folder))} if listing else set()
    return FolderRecipe(
        folder, series, listing, is_quilt, bool(others), frozenset(strays - {SERIES_FILE, SETTINGS_FILE})
    )


def _tolerance(entry: SeriesSettings) -> Tolerance:
    tolerance = Tolerance(entry.applied_with, whitespace="any" if entry.ignore_whitespace else "exact")
    return tolerance if entry.applied_with == "patch" else structs.replace(tolerance, fuzz=0, empty=False)


def _as_listed(listing: Text, folder: str, patches: Sequence[Patch]) -> tuple[Patch, ...]:
    by_path = {_prefix(folder) + patch.name: patch for patch in patches}
    listed = lists.listed_lines(listing, by_path)
    if patches and not listed:
        raise UsageError(f"{listing.path} names none of the patches, such as {patches[0].name}. Check `listed_in`.")
    return tuple(by_path[path] for path in listed)


def _missing(listing: Text, folder: str, names: Sequence[str]) -> set[str]:
    """The patches that the list expects in this folder in vain."""
    listed = (name for line in listing.lines() for name in lists.names_in(lists.code_of(line)))
    here = (name for name in listed if PATCH_NAME.search(name) and folder and posixpath.dirname(name) == folder)
    return set(map(posixpath.basename, here)).difference(names)


def _bare_patches(tree: Tree, folder: str, strip: int, subfolder: str = "") -> tuple[Patch, ...]:
    names = (name for name in _names(tree, folder) if posixpath.dirname(name) == subfolder)
    return _patches_among(tree, folder, *names, strip=strip)


def _patches_among(tree: Tree, folder: str, *names: str, strip: int) -> tuple[Patch, ...]:
    """Known by their content. A file that is named like a patch counts as well, so that a damaged one is reported."""
    in_use = (name for name in names if not SET_ASIDE.search(posixpath.basename(name)))
    wanted = (name for name in in_use if PATCH_NAME.search(name) or not ARCHIVE.search(name))  # These may be huge.
    files = load_patches(tree, folder, wanted, strip=strip)
    return tuple(file for file in files if PATCH_NAME.search(file.name) or looks_like_patch(file.content))


def _is_folder(tree: Tree, path: str) -> bool:
    return bool(tree.paths(follow_links(tree, path)))


def _folder_of(pattern: str) -> str:
    """The deepest one that holds all of the files that match."""
    return "/".join(takewhile(lambda part: not is_glob(part), posixpath.normpath(pattern).split("/")[:-1]))


def _lists_a_patch(tree: Tree, folder: str) -> bool:
    try:
        listing = read_text(tree, posixpath.join(folder, SERIES_FILE))
        patches = quilt.listed_patches(tree, folder, listing) if listing else ()
    except UsageError:
        return False
    return any(looks_like_patch(patch.content) for patch in patches)


def _names(tree: Tree, folder: str) -> list[str]:
    return [path.removeprefix(_prefix(folder)) for path in tree.paths(folder)]


def _prefix(folder: str) -> str:
    return f"{folder}/" if folder else ""
