"""One spec: the series that it holds, and its bump."""

import posixpath
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from msgspec import Struct

from patchbot.errors import UsageError
from patchbot.recipes.changes import patch_edits
from patchbot.recipes.origin import choose_upstream
from patchbot.recipes.protocol import Bump, Rewrite
from patchbot.recipes.rpm import lookaside, patches, source
from patchbot.recipes.rpm.prep import Application, applications
from patchbot.recipes.rpm.release import changelog_edit, release_edit
from patchbot.recipes.rpm.removal import drop_edits
from patchbot.recipes.rpm.spec import Spec
from patchbot.recipes.rpm.version import with_version
from patchbot.recipes.text import read_text
from patchbot.series import Series
from patchbot.settings import SeriesSettings
from patchbot.tree import Tree


class RpmRecipe(Struct, frozen=True):
    path: str
    series: Series
    tree: Tree
    folder: str
    """Of its sources and patches."""
    spec: Spec
    applied: Sequence[Application]
    own_upstream: bool
    """Whether releases come from the spec's addresses rather than from a setting."""

    def rewrite(self, bump: Bump) -> Rewrite:
        moves = bump.version != self.series.version
        dropped = {report.patch.name for report in bump.dropped}
        files = patch_edits(bump, self.folder, self._named_by_neighbours(dropped))
        shared = self._named_by_neighbours({report.patch.name for report in bump.refreshed})
        todo = [f"Check the other specs that name {name}, which was refreshed." for name in sorted(shared)]
        if not (moves or dropped):  # The package that is built stays the same.
            return Rewrite(files, todo=tuple(todo))

        spec = self.spec
        if moves:
            spec = with_version(spec, self.series.version, bump.version)
            listing = read_text(self.tree, posixpath.join(self.folder, lookaside.FILE))
            checksums, uploads = lookaside.update(
                listing, self.spec, spec, self.series, bump, own_upstream=self.own_upstream
            )
            files |= checksums
            todo += *uploads, *self._after_a_new_version()
        spec = spec.edited(drop_edits(spec, dropped) if dropped else [])
        self._confirm_patches(spec, dropped)

        if (release := release_edit(spec, restart=moves)) is None:
            todo.append(f"{'Reset' if moves else 'Raise'} Release in {self.path}.")
        spec = spec.edited(release or [])
        if separate_log := self.tree.read([self.path.removesuffix(".spec") + ".changes"]):
            todo += (f"Add an entry to {path}." for path in separate_log)
        files[spec.text.path] = spec.text.replace([] if separate_log else changelog_edit(spec, bump, moves=moves))
        return Rewrite(files, todo=tuple(todo))

    def _after_a_new_version(self) -> Iterator[str]:
        if idle := patches.unapplied(self.spec, self.applied):
            yield f"Check the patches that the default build does not apply: {patches.listing(idle)}."
        yield f"Review the dependencies and %files in {self.path}."

    def _confirm_patches(self, edited: Spec, dropped: Collection[str]) -> None:
        """The edited spec must declare and apply all the other patches just as before."""
        with suppress(UsageError):
            if _outline(edited) == [each for each in _outline(self.spec) if each[0] not in dropped]:
                return
        lines = sorted({use.command.statement.line for use in self.applied if use.command})
        where = f"{self.path}, line {', '.join(map(str, lines))}" if lines else self.path
        raise UsageError(f"{where}: macros choose among the patches, and this bump would change that. Make it by hand.")

    def _named_by_neighbours(self, names: Collection[str]) -> set[str]:
        """Specs in one folder share their patches."""
        if not names:
            return set()
        here = posixpath.dirname(self.path)
        specs = {path for path in self.tree.paths(here) if path.endswith(".spec") and posixpath.dirname(path) == here}
        texts = [file.content.decode(errors="surrogateescape") for file in self.tree.read(specs - {self.path}).values()]
        return {name for name in names if any(name in text for text in texts)}


def read_recipe(tree: Tree, path: str, name: str, entry: SeriesSettings) -> RpmRecipe:
    if not (text := read_text(tree, path)):
        raise UsageError(f"{path} is missing")
    folder = _source_folder(tree, path)
    spec = Spec(text, entry.variables, lambda included: read_text(tree, posixpath.join(folder, included)))
    version = entry.version if isinstance(entry.version, str) else source.pinned_version(spec)
    applied = patches.applied(spec, entry.strip)
    upstream = choose_upstream(entry.upstream, lambda: source.upstream(tree, folder, spec, version))
    listed = patches.load(tree, folder, spec, applied)
    series = Series(name, version, upstream, listed, notes=tuple(patches.notes(spec, applied)))
    return RpmRecipe(path, series, tree, folder, spec, applied, upstream is not entry.upstream)


def _outline(spec: Spec) -> list[tuple[object, ...]]:
    uses = ((use.declaration.filename, use.strip, use.reverse) for use in applications(spec))
    return [*uses, *((patch.filename,) for patch in spec.patches)]


def _source_folder(tree: Tree, path: str) -> str:
    folder = posixpath.dirname(path)
    sources = posixpath.join(posixpath.dirname(folder), "SOURCES")
    return sources if posixpath.basename(folder) == "SPECS" and tree.paths(sources) else folder
