"""One spec: where its version, sources and patches are written, and what else a bump does."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Self

from patchbot.errors import UsageError
from patchbot.recipes.changes import packaged_version
from patchbot.recipes.core.description import Customs, Description, ListedPatch
from patchbot.recipes.core.draft import Draft
from patchbot.recipes.core.spans import Span
from patchbot.recipes.core.values import Value
from patchbot.recipes.core.versions import respell, spread
from patchbot.recipes.protocol import Bump
from patchbot.recipes.rpm import patches, source
from patchbot.recipes.rpm.prep import PatchUse
from patchbot.recipes.rpm.release import newest_entry, write_release
from patchbot.recipes.rpm.removal import drop_edits
from patchbot.recipes.rpm.spec import Spec
from patchbot.recipes.rpm.unknown import is_known, known
from patchbot.recipes.text import Text, read_text
from patchbot.settings import SeriesSettings, UpstreamSettings
from patchbot.tree import Tree

SETUP_FOLDER = re.compile(r"^%(?:auto)?setup\b.{0,200}?[ \t]-\w{0,9}n[ \t]+(\S+)", re.MULTILINE)


class RpmPackage(Description, frozen=True, kw_only=True):
    sources: Sequence[source.SpecSource]
    tree: Tree
    spec: Spec
    applied: Sequence[PatchUse]

    builds_unrecorded = True

    def complete_upstream(self, found: UpstreamSettings) -> UpstreamSettings:
        return source.with_key(found, self.tree, self.owned[0], self.spec, self.version.text)

    def move_version(self, draft: Draft, old: str, new: str) -> None:
        """In the tag, and wherever Source0 or what is named after it, as its signature is, spells the version out."""
        spec, main = self.spec, self.sources[0].declaration
        if not (tag := spec.tags.get("version")):
            raise self.error("the spec needs a Version to be bumped")
        if not (edits := spread(spec.traced(tag), packaged_version(new.partition("+")[0], tag.value))):
            raise spec.span(tag.written).error(f"found no edit of Version that makes it {new}")
        if any("-" in text for text in edits.values()):
            raise spec.span(tag.written).error(f"{new} cannot be a Version")
        alike = [each for each in spec.sources if each.url.startswith(main.url.rpartition(".")[0])]
        places = {spec.span(place) for each in alike for place in each.inputs}
        others = respell({*places, *_setup_folders(spec)}, old, new)
        draft.replace_all(edits | {span: text for span, text in others.items() if not any(map(span.overlaps, edits))})

    def prepare(self, draft: Draft, bump: Bump) -> None:
        """A patch whose name holds `%{version}` has it spelled out, so that the spec goes on naming the same file."""
        spec = self.spec
        moved = {patch.statement.line: patch for patch in spec.read_again(draft.tree()).patches}
        for patch in spec.patches:
            if moved.get(patch.statement.line, patch).filename != patch.filename:
                name = known(patch.value, f"{spec.where(patch.statement)}: the patch")
                draft.replace(spec.span(patch.written), name.replace("%", "%%"))

    def finish(self, draft: Draft, bump: Bump, moved: Self | None) -> None:
        spec, dropped = self.spec, {report.patch.name for report in bump.dropped}
        shared = self._named_by_neighbours({report.patch.name for report in bump.refreshed})
        draft.todo += (f"Check the other specs that name {name}, which was refreshed." for name in sorted(shared))
        for name in self._named_by_neighbours(dropped):
            draft.keep(posixpath.join(self.owned[0], name))
        for edit in drop_edits(spec, dropped) if dropped else ():
            draft.replace(spec.span((edit.start, edit.end)), edit.new)
        if moved:
            draft.todo += self._reviews(moved)
        if moved or dropped:  # Else the package that is built stays the same.
            write_release(draft, spec, bump, moves=bool(moved))

    def unrecorded(self, tree: Tree, former: str) -> str | None:
        is_behind = newest_entry(self.spec, former) and not newest_entry(self.spec, self.version.shown)
        return f"the %changelog of {self.spec.text.path}" if is_behind else None

    def error(self, reason: str) -> UsageError:
        return self.spec.span(self.sources[0].declaration.written if self.sources else (0, 0)).error(reason)

    def _reviews(self, moved: Self) -> Iterator[str]:
        changed = [(old, new) for old, new in zip(self.sources, moved.sources, strict=True) if new.differs_from(old)]
        if uploads := dict.fromkeys(new.filename.shown for old, new in changed if old.checksums):
            yield f"Upload {', '.join(uploads)} to the lookaside cache."
        for new in (new for old, new in changed if not old.checksums):
            name = new.filename.shown if new.filename.known else f"Source{new.declaration.number}"
            yield f"Provide {name} ({moved.spec.where(new.declaration.statement)})."
        if idle := patches.unapplied(self.spec, self.applied):
            yield f"Check the patches that the default build does not apply: {patches.listing(idle)}."
        yield f"Review the dependencies and %files in {self.spec.text.path}."

    def _named_by_neighbours(self, names: Collection[str]) -> set[str]:
        """Specs in one folder share their patches."""
        here = posixpath.dirname(own := self.spec.text.path)
        specs = {path for path in self.tree.paths(here) if names and re.fullmatch(r"/?[^/]+\.spec", path[len(here) :])}
        texts = [file.content.decode(errors="surrogateescape") for file in self.tree.read(specs - {own}).values()]
        return {name for name in names if any(name in text for text in texts)}


def _setup_folders(spec: Spec) -> Iterator[Span]:
    """As in `%setup -n demo-1.2`."""
    for found in SETUP_FOLDER.finditer(spec.text.content):
        yield spec.span(found.span(1))


def describe(tree: Tree, path: str, entry: SeriesSettings) -> Iterator[RpmPackage]:
    if not (text := read_text(tree, path)):
        raise UsageError(f"{path} is missing")
    folder = _source_folder(tree, path)
    spec = Spec(text, entry.variables, lambda name: _included(tree, folder, name, entry))
    applied = patches.applied(spec, entry.strip)
    listed = source.lookaside(read_text(tree, posixpath.join(folder, "sources")))
    yield RpmPackage(
        version=Value(entry.version if isinstance(entry.version, str) else source.pinned_version(spec)),
        sources=source.sources(spec, listed),
        hashed=listed,
        patches=[
            ListedPatch(each, posixpath.join(folder, each.name)) for each in patches.load(tree, folder, spec, applied)
        ],
        customs=Customs(tolerance=patches.tolerance(spec, applied), subject="Update {name} to {new}"),
        builds=patches.builds(applied),
        owned=[folder],
        links=[tag.value for name in ("vcs", "url") if (tag := spec.tags.get(name)) and is_known(tag.value)],
        notes=tuple(patches.notes(spec, applied)),
        tree=tree,
        spec=spec,
        applied=applied,
    )


def _source_folder(tree: Tree, path: str) -> str:
    folder = posixpath.dirname(path)
    sources = posixpath.join(posixpath.dirname(folder), "SOURCES")
    return sources if posixpath.basename(folder) == "SPECS" and tree.paths(sources) else folder


def _included(tree: Tree, folder: str, name: str, entry: SeriesSettings) -> Text | None:
    """A build's script often copies it in: it is the nearest file of that name above the sources, or the only one."""
    if name in entry.variables:
        return read_text(tree, entry.variables[name]) if entry.variables[name] else Text(name, "")
    parts = folder.split("/")
    above = (read_text(tree, posixpath.join(*parts[:depth], name)) for depth in range(len(parts), -1, -1))
    if text := next(filter(None, above), None):
        return text
    copies = {
        text.content: text for path in tree.paths() if path.endswith(f"/{name}") and (text := read_text(tree, path))
    }
    return copies.popitem()[1] if len(copies) == 1 else None
