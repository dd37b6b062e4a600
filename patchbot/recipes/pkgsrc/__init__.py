"""pkgsrc and pkgsrc-wip: a folder with a Makefile, `distinfo` and `patches/patch-*`."""

import posixpath
from collections.abc import Iterator, Sequence

from msgspec import Struct

from patchbot.errors import UsageError
from patchbot.recipes.changes import patch_edits
from patchbot.recipes.pkgsrc import patches
from patchbot.recipes.pkgsrc.distinfo import patch_lines
from patchbot.recipes.pkgsrc.moving import Moved, move
from patchbot.recipes.pkgsrc.package import Package, read_package
from patchbot.recipes.protocol import Bump, Rewrite
from patchbot.report import Failure
from patchbot.series import Series
from patchbot.settings import SeriesSettings
from patchbot.tree import Tree, follow_links


class PkgsrcRecipe(Struct, frozen=True):
    path: str
    package: Package

    @property
    def series(self) -> Series:
        return self.package.series

    def rewrite(self, bump: Bump) -> Rewrite:
        package, distinfo = self.package, self.package.distinfo
        moves = bump.version != self.series.version
        moved = move(package, bump) if moves else Moved(todo=["Raise PKGREVISION if the built package changes."])
        files = moved.files | patch_edits(bump, package.patch_folder)
        todo = [*moved.todo, *(review for report in bump.refreshed for review in patches.reviews(report))]
        renamed, dropped = patches.renames(package, bump), {report.patch.name for report in bump.dropped}
        changes, added = dict(moved.distinfo), {}
        for patch in self.series.patches:
            content = files.get(patch.path) or patch.content
            if new_name := renamed.get(patch.name):
                files[posixpath.join(package.patch_folder, patch.name)] = None
                files[posixpath.join(package.patch_folder, new_name)] = content
                changes[patch.name], added[new_name] = [], patch_lines(new_name, content)
            elif patch.name not in distinfo.entries:
                continue
            elif patch.name in dropped:
                changes[patch.name] = []
            elif not patch.problem and not distinfo.vouches_for(patch.name, content):
                changes[patch.name] = patch_lines(patch.name, content)
                if content == patch.content:
                    todo.append(f"Review {patch.name}: it had changed since its checksum was taken, and has a new one.")
        files[distinfo.text.path] = distinfo.changed(changes, added)
        return Rewrite(files, renamed, todo=tuple(todo))


def discover(tree: Tree, paths: Sequence[str]) -> Iterator[str]:
    files = set(paths)
    folders = (posixpath.dirname(path) for path in paths if posixpath.basename(path).startswith("patch-"))
    for package, name in map(posixpath.split, dict.fromkeys(folders)):
        if name == "patches" and {posixpath.join(package, file) for file in ("Makefile", "distinfo")} <= files:
            yield package or "."


def recognises(tree: Tree, path: str) -> bool:
    folder = _folder(tree, path)
    makefile, distinfo = (posixpath.join(folder, name) for name in ("Makefile", "distinfo"))
    found = tree.read([makefile, distinfo])
    return makefile in found and (distinfo in found or b"mk/bsd.pkg.mk" in found[makefile].content)


def read(tree: Tree, paths: Sequence[str], entry: SeriesSettings) -> Iterator[PkgsrcRecipe | Failure]:
    folders = list(dict.fromkeys(_folder(tree, path) for path in paths))
    several = len(folders) > 1
    common = posixpath.commonpath([posixpath.dirname(folder) for folder in folders] or [""])
    for folder in folders:
        # In a tree, a package that borrows another's patches is carried with their owner.
        if several and not tree.paths(posixpath.join(folder, "patches")):
            continue
        name = f"{entry.name}/{folder.removeprefix(common).lstrip('/')}" if several else entry.name
        try:
            yield PkgsrcRecipe(folder, read_package(tree, folder, name, entry))
        except UsageError as error:
            yield Failure(name, str(error), error.exit_status)


def _folder(tree: Tree, path: str) -> str:
    return follow_links(tree, posixpath.dirname(path) if posixpath.basename(path) == "Makefile" else path)
