"""One package's folder: the series that it holds, and its bump."""

import posixpath

from msgspec import Struct

from patchbot.recipes.changes import patch_edits
from patchbot.recipes.pkgsrc import patches
from patchbot.recipes.pkgsrc.distinfo import patch_lines
from patchbot.recipes.pkgsrc.moving import Moved, move
from patchbot.recipes.pkgsrc.package import Package, read_package
from patchbot.recipes.protocol import Bump, Rewrite
from patchbot.series import Series
from patchbot.settings import SeriesSettings
from patchbot.tree import Tree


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


def read_recipe(tree: Tree, folder: str, name: str, entry: SeriesSettings) -> PkgsrcRecipe:
    return PkgsrcRecipe(folder, read_package(tree, folder, name, entry))
