"""The one bump for every described recipe: edit, read again, confirm that the address moved, and hash."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct, structs

from patchbot.download import Download
from patchbot.errors import PatchbotError, UsageError
from patchbot.recipes.changes import check_version
from patchbot.recipes.core.description import Describe, Description, ListedPatch, MovedSource, Source
from patchbot.recipes.core.draft import Draft
from patchbot.recipes.core.licences import check_licences
from patchbot.recipes.core.resuming import BegunBump
from patchbot.recipes.core.values import Value
from patchbot.recipes.fetching import Wanted, fetch, fetch_release
from patchbot.recipes.origin import names_releases
from patchbot.recipes.protocol import Bump, Identifier, Recipe, Rewrite
from patchbot.series import Patch, Series
from patchbot.settings import SeriesSettings
from patchbot.templates import expand
from patchbot.tree import Tree, inside

COMMIT = re.compile(r"(?<![\da-f])[\da-f]{40}(?![\da-f])")


class DescribedRecipe(Struct, frozen=True):
    path: str
    series: Series
    description: Description
    siblings: Sequence[Description]
    """The recipe's other series."""
    tree: Tree
    entry: SeriesSettings
    describe: Describe
    begun: BegunBump | None = None
    """Set where the recipe is read with the version put back, to finish that bump."""

    def rewrite(self, bump: Bump) -> Rewrite:
        draft, description, moved = Draft(self.tree), self.description, None
        if bump.version != self.series.version and COMMIT.fullmatch(description.version.shown):
            # A recipe that pins a commit gets the release's commit.
            bump = structs.replace(bump, version=bump.downloads.commit(bump.version) or bump.version)
        if bump.version != self.series.version:
            moved = self._move(draft, bump)
        elif not (bump.refreshed or bump.dropped):
            return Rewrite({})
        elif description.revision and not bump.completes:
            draft.todo.append(f"Raise {description.revision} if the built package changes.")
        self._edit_patches(draft, bump)
        description.finish(draft, bump, moved)
        self._confirm_patches(draft, bump)
        return draft.rewrite(self.path)

    def pin_places(self) -> Iterator[tuple[str, int]]:
        for source in self.description.sources[:1]:
            spans = *(checksum.span for checksum in source.checksums), *Value(source.commit or "").spans
            yield from ((span.file.path, span.start) for span in spans)

    def identifiers(self) -> Iterator[Identifier]:
        for source in self.description.sources[:1]:
            urls = tuple(url.shown for url in source.urls)
            for checksum in () if source.made_by else source.checksums:
                yield Identifier(checksum.algorithm, (checksum.span.text,), checksum.span.where, urls)
            if (commit := source.commit) and commit.span and commit.shown != self.series.version:
                yield Identifier("commit", (commit.shown,), commit.span.where, (Value(source.git or "").shown,))

    def resume(self, former: str, before: Recipe | None, bump: Bump) -> Recipe | None:
        from patchbot.recipes.core.rewinding import resume  # It builds on this module.

        tree = before.tree if isinstance(before, DescribedRecipe) else None
        return resume(self, former, tree, bump) if self.description.sources else None

    def read_again(self, draft: Draft, version: str) -> Description:
        entry = structs.replace(self.entry, version=self.entry.version and version)
        found = list(self.describe(draft.tree(), draft.new_path(self.path), entry))
        # A platform's own series ends with its last patch, and is then the common one.
        return next((each for each in found if each.part == self.description.part), found[0])

    def _move(self, draft: Draft, bump: Bump) -> Description:
        old, pin = self.description, self.series.version
        check_version(bump.version)
        if not old.sources and not old.pinned_in:
            raise old.error("the recipe downloads nothing, so there is no release to move")
        old.move_version(draft, pin, bump.version)
        if old.pinned_in:
            draft.blockers.append(f"The version is set in {old.pinned_in}. Check that the build gets {bump.version}.")
            return self.read_again(draft, bump.version)
        with draft.sparing(self.begun.wrote if self.begun and bump.completes else None):
            self._move_commit(draft, bump)
            if self.begun and bump.completes and self.begun.may_be_built:
                draft.todo += [f"Raise {old.revision} if {bump.version} was built already."] if old.revision else []
            else:
                draft.replace_all(old.reset)
            old.prepare(draft, bump)

        new = self.read_again(draft, bump.version)
        self._confirm_move(new, bump.version)
        pairs = list(zip(old.sources, new.sources, strict=True))
        old.record_sources(draft, [MovedSource(*pair, self._download(draft, bump, *pair)) for pair in pairs])
        for was, now in zip(old.patches, new.patches, strict=True):
            self.follow_patch(draft, was, now)
        check_licences(draft, old.licences, bump.downloads, pin, bump.version)
        return new

    def _confirm_move(self, new: Description, version: str) -> None:
        old, pin, template = self.description, self.series.version, self.series.upstream.archive or ""
        if len(old.sources) != len(new.sources) or len(old.patches) != len(new.patches):
            raise old.error("the version decides which sources or patches there are, so make this bump by hand")
        was, now = old.sources[0], new.sources[0]
        if not self.has_moved(was, now):
            raise old.error(f"{pin} is not spelt out here, so the build would fetch the old release")
        if not was.commit and set(COMMIT.findall(was.address.shown)) & set(COMMIT.findall(now.address.shown)):
            raise old.error("the source names a commit, so the build would fetch the old release")
        if old.version.shown == pin and new.version.shown != version:
            raise old.error(f"found no edit that makes the version {version}; it would be {new.version.shown}")
        before, after = ([url.shown for url in source.urls] for source in (was, now))
        if expand(template, pin) in before and expand(template, version) not in after:
            raise old.error(f"the build would fetch {now.address.shown}, not {expand(template, version)}")

    def has_moved(self, old: Source, new: Source) -> bool:
        return new.differs_from(old) or (old is self.description.sources[0] and self._has_new_commit)

    @property
    def _has_new_commit(self) -> bool:
        """Whether whoever began the bump has moved it."""
        commit = self.description.sources[0].commit
        return bool(self.begun and commit and commit.span and self.begun.wrote(commit.span))

    def _move_commit(self, draft: Draft, bump: Bump) -> None:
        pinned = self.description.sources[0].commit
        pin = self.begun.version if self.begun and self._has_new_commit else self.series.version
        if not pinned or pinned.text == pin or (bump.completes and self._has_new_commit):
            return
        if not (span := pinned.span):
            raise self.description.error("the commit is computed, so it cannot be moved")
        if (commit := bump.downloads.commit(bump.version)) is None:
            raise span.error(f"the commit of {bump.version} is not known; name the repository as `upstream.git`")
        if not (bump.downloads.commit(pin) or "").startswith(pinned.text.lower()):
            draft.blockers.append(
                f"{span.where} pinned {pinned.text}, which is not the commit of {pin}. "
                f"Check that {bump.version} has all that it had."
            )
        draft.replace(span, commit[: len(pinned)])

    def _download(self, draft: Draft, bump: Bump, old: Source, new: Source) -> Download | None:
        if not old.checksums or not self.has_moved(old, new):
            return None
        if self.begun and bump.completes and not self.begun.left_digest(old):
            return None
        name, where = new.filename.shown, old.checksums[0].span.where
        if new.made_by:
            draft.blockers.append(f"{where}: the build makes {name} itself. Take its checksum from `{new.made_by}`.")
            return None
        wanted = Wanted([url.shown for url in new.urls if url.known], posixpath.basename(name), bump.version)
        download, why = None, "The recipe gives no address that patchbot can fetch."
        try:
            if old is self.description.sources[0]:
                download = fetch_release(self.series, bump, wanted, " ".join(each.span.text for each in old.checksums))
            elif not wanted.index or bump.version in wanted.filename:  # Else it has a version of its own.
                download = fetch(bump, wanted)
        except PatchbotError as error:
            if not names_releases(self.entry.upstream):  # Else the recipe's own addresses may be out of use.
                raise
            why = str(error)
        if download is None:
            draft.blockers.append(f"{where}: put the checksum of {name} there. {why}")
        elif wanted.is_respelt(download):
            raise self.description.error(f"the new release's file is {download.filename}, not {wanted.filename}")
        return download

    def follow_patch(self, draft: Draft, was: ListedPatch, now: ListedPatch) -> None:
        """A patch that the recipe names after the version is renamed with it."""
        if now.patch.name != was.patch.name:
            draft.renamed[was.patch.name] = now.patch.name
            draft.replace_all(dict.fromkeys(was.listed_at, now.patch.name))
        if now.patch.problem and not was.patch.problem:
            if not ((old := self._owned(was)) and (new := inside(now.path))):
                raise UsageError(f"{was.path} must become {now.path}, but other recipes may use it. Copy it there.")
            draft.move(old, new)

    def _owned(self, entry: ListedPatch) -> str | None:
        """Its path, if that is in one of the recipe's own folders."""
        path = inside(entry.path)
        return path if path and path.startswith(tuple(each and f"{each}/" for each in self.description.owned)) else None

    def _edit_patches(self, draft: Draft, bump: Bump) -> None:
        entries = self.description.patches
        for report in bump.refreshed:
            draft.write(report.patch.path, report.refreshed)
            for checksum in (c for entry in entries if entry.patch.path == report.patch.path for c in entry.checksums):
                checksum.write(draft, checksum.digest_of(report.refreshed or b""))
        names = {report.patch.name for report in bump.dropped}
        dropped = [entry for entry in entries if entry.patch.name in names]
        removed = {span for entry in dropped for span in entry.removal}
        draft.remove(*removed)
        others = (entry for sibling in self.siblings for entry in sibling.patches)
        still_listed = {entry.path for entry in others if entry.removal and removed.isdisjoint(entry.removal)}
        for entry in dropped:
            if (path := self._owned(entry)) and entry.path not in still_listed:
                draft.write(path, None)

    def _confirm_patches(self, draft: Draft, bump: Bump) -> None:
        """The build must get just the patches that were checked, in their order unless a new name sorts elsewhere."""
        dropped = {report.patch.name for report in bump.dropped}
        refreshed = {report.patch.path: report.refreshed for report in bump.refreshed}
        kept = [patch for patch in self.series.patches if patch.name not in dropped]
        found = [entry.patch for entry in self.read_again(draft, bump.version).patches]
        expected = [_use(p, draft.renamed.get(p.name, p.name), refreshed.get(p.path) or p.content) for p in kept]
        applied = [_use(patch, patch.name, patch.content) for patch in found]
        if applied != expected and not (draft.renamed and Counter(applied) == Counter(expected)):
            stuck = ", ".join(sorted(dropped & {patch.name for patch in found}))
            what = f"would still apply {stuck}" if stuck else "would apply other patches than were checked"
            raise UsageError(f"{self.path or '.'}: after this bump the build {what}. Make it by hand.")


def _use(patch: Patch, name: str, content: bytes) -> tuple[object, ...]:
    return name, content, patch.strip, patch.directory, patch.reverse
