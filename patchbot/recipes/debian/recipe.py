"""One `debian` folder: the series that it holds, and its bump."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from msgspec import Struct

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.recipes import quilt
from patchbot.recipes.changes import patch_edits
from patchbot.recipes.debian.changelog import Changelog, read_changelog
from patchbot.recipes.debian.control import excluded_globs
from patchbot.recipes.debian.source import find_upstream
from patchbot.recipes.debian.watch import WatchEntry, entries, followed_range
from patchbot.recipes.origin import choose_upstream
from patchbot.recipes.patchfiles import load_patches, unpacked_by_name
from patchbot.recipes.protocol import Bump, ReportOnlyError, Rewrite
from patchbot.recipes.text import Text, read_text
from patchbot.series import Patch, Series, Tolerance
from patchbot.settings import SeriesSettings
from patchbot.tree import Tree

SINGLE_PATCH = lazy.regex(r"^[ \t]*(?:--)?(single-debian-patch)\b", re.MULTILINE)


class DebianRecipe(Struct, frozen=True):
    path: str
    series: Series
    folder: str
    changelog: Changelog
    watch: WatchEntry | None
    listing: Text | None
    other_listings: tuple[Text, ...]
    """The series files of other vendors."""
    generated: str | None
    """Why its patches must not be edited."""

    def rewrite(self, bump: Bump) -> Rewrite:
        if self.generated:
            raise ReportOnlyError(self.generated)
        moves = bump.version != self.series.version
        elsewhere = {entry.name for listing in self.other_listings for entry in quilt.entries(listing)}
        files = patch_edits(bump, posixpath.join(self.folder, "patches"), elsewhere)
        if self.listing and bump.dropped:
            files[self.listing.path] = quilt.without(self.listing, {report.patch.name for report in bump.dropped})
        if moves or bump.dropped or bump.refreshed:
            files[self.changelog.text.path] = self.changelog.with_entry(bump, self.watch, moves=moves)
        return Rewrite(files, todo=tuple(self._todo(bump.version)) if moves else ())

    def _todo(self, version: str) -> Iterator[str]:
        branch = self.series.release_range
        if self.watch and branch and followed_range(self.watch, version) != branch:
            yield f"Update {self.folder}/watch, which follows only {branch}."
        fetch = "Fetch and repack" if self.series.excluded or self.changelog.version["repack"] else "Fetch"
        yield f"{fetch} the orig tarball of {version}: uscan --download-current-version"
        for listing in self.other_listings:
            yield f"Check the patches of {listing.path}."
        yield f"Review the dependencies in {self.folder}/control, and {self.folder}/copyright."


def read_recipe(tree: Tree, path: str, folder: str, name: str, entry: SeriesSettings) -> DebianRecipe:
    def text(file: str) -> Text | None:
        return read_text(tree, posixpath.join(folder, file))

    if not (log := text("changelog")):
        raise UsageError(f"{folder}/changelog is missing")
    changelog = read_changelog(log)
    package = changelog.heading["package"]
    watch = None
    with suppress(UsageError):  # Where the watch file is needed, finding the upstream says what is wrong.
        watch = entries(tree, folder, package)[0]
    version = entry.version if isinstance(entry.version, str) else changelog.pinned_version(watch)
    notes: list[str] = []
    upstream = choose_upstream(entry.upstream, lambda: find_upstream(tree, folder, package, version, notes))
    if upstream is entry.upstream:  # What the watch file says is then beside the point.
        notes.clear()

    listing = text(f"patches/{entry.variables.get('vendor', 'debian').lower()}.series") or text("patches/series")
    listings = [read_text(tree, file) for file in series_files(tree.paths(posixpath.join(folder, "patches")))]
    others = tuple({other.path: other for other in listings if other and other != listing}.values())
    # dpkg-source ignores a patch's options and allows no fuzz. In the older formats quilt itself runs.
    by_dpkg = "(quilt)" in (text("source/format") or Text("", "")).content
    patch_folder, patches = posixpath.join(folder, "patches"), tuple[Patch, ...]()
    if listing and by_dpkg:
        patches = load_patches(tree, patch_folder, (listed.name for listed in quilt.entries(listing)))
    elif listing:
        patches = quilt.listed_patches(tree, patch_folder, listing, 1 if entry.strip is None else entry.strip)
    copyright_file = text("copyright")
    excluded = excluded_globs(copyright_file) if copyright_file else ()
    generated = _generated(text(".git-dpm"), text("source/options"), text("source/local-options"), changelog, patches)

    notes += [f"Not checked: {other.path}. Choose it with the variable `vendor`." for other in others]
    if changelog.version["repack"] and not excluded:
        notes.append("The orig tarball is repacked, but no Files-Excluded says how, so no file was left out.")
    series = Series(
        name,
        version,
        upstream,
        tuple(map(unpacked_by_name, patches)),
        excluded=excluded,
        release_range=followed_range(watch, version) if watch else None,
        notes=(generated, *notes) if generated else tuple(notes),
        tolerance=Tolerance(fuzz=0 if by_dpkg else 2),
        subject=f"{changelog.heading['package']}: New upstream release {{new}}",
    )
    return DebianRecipe(path, series, folder, changelog, watch, listing, others, generated)


def series_files(paths: Iterable[str]) -> list[str]:
    return [path for path in paths if re.search(r"(^|/)patches/(\w+\.)?series$", path)]


def _generated(
    dpm: Text | None, options: Text | None, local_options: Text | None, changelog: Changelog, patches: tuple[Patch, ...]
) -> str | None:
    # Packages that have left git-dpm often keep its file, which then names a tarball of long ago.
    marked = any(re.search(rb"^Patch-Name: ", patch.content, re.MULTILINE) for patch in patches)
    if dpm and (marked or f"_{changelog.orig_version}.orig" in dpm.content):
        return f"git-dpm generates these patches from commits ({dpm.path}), so they are only checked. Rebase with it."
    for file in (options, local_options):
        if file and (option := SINGLE_PATCH.search(file.content)):
            where = f"{file.path}, line {file.line_number(option.start(1))}"
            return f"dpkg-source generates patches from the tree ({where}), so they are only checked."
    return None
