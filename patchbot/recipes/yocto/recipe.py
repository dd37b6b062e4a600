"""One recipe: where its version, sources and patches are written, and what else a bump does."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Self

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.recipes.core.description import Customs, Description, ListedPatch, Source
from patchbot.recipes.core.draft import Draft
from patchbot.recipes.core.recipe import COMMIT
from patchbot.recipes.core.spans import Span
from patchbot.recipes.core.values import UnknownError, Value
from patchbot.recipes.origin import mention
from patchbot.recipes.protocol import Bump
from patchbot.recipes.text import as_text
from patchbot.recipes.yocto.metadata import Layers, Metadata, adds_to, name_and_version
from patchbot.recipes.yocto.patches import Layout, licences, patch_entries, search_path
from patchbot.recipes.yocto.sources import DEPENDENCIES, Uri, remote, source_of
from patchbot.series import Tolerance
from patchbot.settings import SeriesSettings
from patchbot.tree import Tree

ENTRY_COST = 2000
SNAPSHOT = lazy.regex(r"git|svn|…")
INCLUDES = lazy.regex(rb"^(?:require|include)\s", re.MULTILINE)
ADDS = lazy.regex(r"\S*[:_](?:append|prepend|remove)|\w+\s*(?:[+.]=|=[+.])")
BACKPORT = lazy.regex(rb"^Upstream-Status: *(Backport|Submitted)", re.MULTILINE)
CVE_MARK = lazy.regex(r"^CVE: *(.*\S)", re.MULTILINE)


class YoctoRecipe(Description, frozen=True, kw_only=True):
    metadata: Metadata
    layers: Layers
    uris: Sequence[Uri]
    fetched: Sequence[Uri]
    """One for each of `sources`."""

    def finish(self, draft: Draft, bump: Bump, moved: Self | None) -> None:
        self._remove_emptied(draft, bump)
        self._follow_others(draft, bump, moved)
        for patch in (report.patch for report in bump.dropped):
            for cves in CVE_MARK.findall(patch.content.decode(errors="replace")):
                draft.todo.append(f"{patch.name} marked {cves} as fixed. If it is reported again, set CVE_STATUS.")
        if moved:
            draft.blockers += self._left_behind(draft, moved)
            self._move_preferences(draft, moved)
            draft.todo += self._reviews(draft, bump, moved)
            moved._check_branch(draft, bump)

    def error(self, reason: str) -> UsageError:
        spans = Value(*(uri.address for uri in self.fetched[:1])).spans
        own = next((span for span in spans if span.file.path in self.metadata.files), None)
        return own.error(reason) if own else UsageError(f"{self.metadata.path}: {reason}.")

    def _remove_emptied(self, draft: Draft, bump: Bump) -> None:
        """A statement that only added dropped patches to SRC_URI."""
        dropped = {report.patch.name for report in bump.dropped}
        removed = [span for entry in self.patches if entry.patch.name in dropped for span in entry.removal]
        for assignment in self.metadata.statements("SRC_URI"):
            statement, words = assignment.statement, assignment.value.words()
            is_emptied = words and all(word.span and any(map(word.span.overlaps, removed)) for word in words)
            if statement and is_emptied and ADDS.match(statement.text):
                draft.remove(statement.paragraph())

    def _follow_others(self, draft: Draft, bump: Bump, moved: Self | None) -> None:
        """A recipe for the same release moves along. One for another release must not lose or change a patch."""
        changed, dropped = draft.files(), {report.patch.path for report in bump.dropped}
        for other in self._neighbours(draft.original, list(draft.original.read(changed))):
            path, theirs = other.metadata.path, {entry.patch.path for entry in other.patches}
            included, patches = other.metadata.files.keys() & changed, theirs & changed.keys()
            is_same = other.version.shown == self.version.shown
            for each in patches & dropped if not included else ():
                draft.keep(each)
                patches -= {each} if draft.new_path(each) == each else set()
            if path in bump.companions or (moved and bump.completes and other.version.shown == bump.version):
                continue  # It makes its own bump, or whoever renamed this recipe has renamed that one too.
            if moved and is_same and included:
                other.move_version(draft, self.version.shown, bump.version)
                if other._inputs - self._inputs:
                    draft.blockers.append(f"{path} moves too. Check its own patches and checksums.")
            elif (shared := sorted(included | patches)) and (moved or not is_same):
                raise UsageError(f"{shared[0]} must change, but {path} uses it too. Give each recipe its own copy.")

    def _neighbours(self, tree: Tree, paths: Sequence[str]) -> Iterator["YoctoRecipe"]:
        """The recipes of the same name, those that name one of the files, and those nearby that include anything."""
        names = {posixpath.basename(path).encode(errors="surrogateescape") for path in paths}
        files = tree.read(path for path in tree.paths() if path.endswith((".bb", ".bbappend", ".inc")))
        naming = {path for path, file in files.items() if any(name in file.content for name in names)}
        homes = {posixpath.dirname(path) for path in (*naming, *self.metadata.files) if not path.endswith(".bbclass")}
        for path, file in files.items():
            is_near = posixpath.dirname(path) in homes and INCLUDES.search(file.content)
            is_namesake = name_and_version(path)[0] == name_and_version(self.metadata.path)[0]
            if (path in naming or is_near or is_namesake) and not (
                path.endswith(".inc") or path in self.metadata.files
            ):
                with suppress(UsageError):
                    yield from describe(self.layers, tree, path, SeriesSettings("", path))

    @property
    def _inputs(self) -> set[object]:
        """What must be checked or edited for another release."""
        pins = (span for source in self.sources for span in Value(source.commit or "").spans)
        checksums = (checksum.span for source in self.sources for checksum in source.checksums)
        return {*pins, *checksums, *(entry.patch.path for entry in self.patches)}

    def _check_branch(self, draft: Draft, bump: Bump) -> None:
        """BitBake refuses a commit that is not on the branch, as where that is `stable-1.2` and the release is 1.3."""
        if not (self.sources and self.sources[0].git) or self.fetched[0].get("nobranch") == "1":
            return
        branch = self.fetched[0].get("branch", "master")
        is_on_it = bump.downloads.is_on_branch(bump.version, branch)
        if is_on_it is None:  # Its name is all there is to go by.
            numbers = re.findall(r"\d+", branch)
            fits = numbers == re.findall(r"\d+", bump.version)[: len(numbers)]
            (draft.todo if fits else draft.blockers).append(f"Check that the new commit is on the branch {branch}.")
        elif not is_on_it:
            draft.blockers.append(f"{bump.version} is not on the branch {branch}. Change `branch=` in SRC_URI.")

    def _left_behind(self, draft: Draft, moved: Self) -> Iterator[str]:
        for append in self.metadata.appends:
            if not adds_to(draft.new_path(append), moved.metadata.path):
                yield f"{append} no longer matches the recipe's name. Rename it."
        for was, now in list(zip(self.sources, moved.sources, strict=False))[1:]:
            if was.commit and was.tag and now.tag and was.tag.shown != now.tag.shown:
                yield f"Set the SRCREV of {Value(was.git or '').shown} to the commit of {now.tag.shown}."
        schemes = {uri.scheme for uri in self.uris if uri not in self.fetched}.intersection(DEPENDENCIES)
        if schemes:
            task = "update_crates" if "crate" in schemes else "update_modules"
            yield f"Update the list of dependencies, as with `bitbake -c {task} {self.metadata['PN'].shown}`."

    def _move_preferences(self, draft: Draft, moved: Self) -> None:
        """BitBake only warns where the preferred version is gone, and may then take another layer's recipe."""
        name, (old, new) = self.metadata["PN"].shown, (each.metadata["PV"].shown for each in (self, moved))
        setting = re.compile(
            rf"""^(?:PREFERRED|REQUIRED)_VERSION_{re.escape(name)}(?::\S+)? *[?:]*= *["']([^"'\n]+)""", re.M
        )
        paths = [path for path in draft.original.paths() if "/conf/" in f"/{path}" and path.endswith((".conf", ".inc"))]
        for path, file in draft.original.read(paths).items():
            for found in setting.finditer((text := as_text(path, file.content)).content):
                if fnmatchcase(old, wanted := found[1].replace("%", "*")) and not fnmatchcase(new, wanted):
                    start = found[1].rstrip(".%")
                    moved_start = new if start == old else ".".join(new.split(".")[: start.count(".") + 1])
                    draft.replace(Span(text, *found.span(1)), moved_start + found[1][len(start) :])

    def _reviews(self, draft: Draft, bump: Bump, moved: Self) -> Iterator[str]:
        if COMMIT.fullmatch(self.version.shown):
            yield f"Check that PV, {self.metadata['PV'].shown}, still fits the new commit."
        if any(source.git for source in self.sources[1:]):
            yield "Review the SRCREV of the recipe's other repositories."
        if any(blocker.startswith("The licence") for blocker in draft.blockers):
            yield "Explain the licence's change in a `License-Update:` trailer of the commit."
        if cves := [name[len("CVE_STATUS[") : -1] for name in self.metadata.names() if name.startswith("CVE_STATUS[")]:
            yield f"Review CVE_STATUS for {', '.join(cves[:10])}{', and more' * (len(cves) > 10)}."
        for patch in (entry.patch for entry in self.patches if entry.patch.name in bump.pending):
            if status := BACKPORT.search(patch.content):
                yield f"{patch.name} has Upstream-Status: {status[1].decode()}, so {bump.version} may have it already."


def describe(layers: Layers, tree: Tree, path: str, entry: SeriesSettings) -> Iterator[YoctoRecipe]:
    given = entry.version if isinstance(entry.version, str) else None
    is_append = path.endswith(".bbappend")
    metadata = Metadata(tree, layers, path, entry.variables | ({"PV": given} if given and is_append else {}))
    listed = metadata.get("SRC_URI")
    metadata.budget.spend(ENTRY_COST * len(listed.shown.split()))
    uris = [Uri.of(word) for word in listed.words()]
    fetched = remote(uris, metadata["PV"].shown)
    if is_append and not metadata.is_set("SRCREV") and not any(source_of(uri, metadata).git for uri in fetched[:1]):
        fetched = []  # What it adds is not the release.
    sources = [source_of(uri, metadata) for uri in fetched]
    version = Value(given) if given else _version(metadata, sources)
    layout, folders = Layout(metadata, fetched), search_path(metadata)
    found = list(patch_entries(metadata, uris, layout, folders, entry.strip))
    files = [*(each for each in metadata.files if not each.endswith(".bbclass")), *filter(tree.paths, folders)]
    name = name_and_version(path)[0]
    yield YoctoRecipe(
        version=version,
        sources=sources,
        patches=[each for each in found if isinstance(each, ListedPatch)],
        customs=Customs(tolerance=Tolerance(fuzz=0), subject=f"{name}: upgrade {{old}} -> {{new}}", signoff=True),
        builds=([Uri.of(word).path.shown for word in value.words()] for value in metadata.in_each_build("SRC_URI")),
        owned=folders,
        versioned=[each for each in files if mention(version.shown).search(posixpath.basename(each))],
        spellings=[
            *metadata.included,
            *(metadata.get(variable) for variable in ("S", "FILESEXTRAPATHS", "CVE_VERSION")),
            *(uri.parameters.get("downloadfilename", Value()) for uri in fetched[:1]),
        ],
        reset=dict.fromkeys(_revisions(metadata), ""),
        licences=list(licences(metadata, layout)),
        pinned_in=f"the layer that has the recipe for {name}" if is_append and not sources else None,
        links=[url.text for url in metadata.get("HOMEPAGE").words() if url.known],
        notes=[
            *(f"Not read, as this repository lacks it: {each}." for each in metadata.unread),
            *(each for each in found if isinstance(each, str)),
            *dict.fromkeys(_unknown_entries(uris, fetched)),
        ],
        metadata=metadata,
        layers=layers,
        uris=uris,
        fetched=fetched,
    )


def _version(metadata: Metadata, sources: Sequence[Source]) -> Value:
    """A recipe for a commit between releases says so in PV, as in `1.2+git`. That commit is then the pin."""
    if not metadata.is_set("PV") and not (sources and sources[0].commit):
        return Value.unknown(f"{metadata.path} has no version of its own; set `version` and `upstream`", None)
    version = metadata["PV"]
    if sources and (commit := sources[0].commit) and not sources[0].tag and SNAPSHOT.search(version.shown):
        return commit
    return version


def _revisions(metadata: Metadata) -> Iterator[Span]:
    statements = (assignment.statement for assignment in metadata.assignments("PR"))
    return (statement for statement in statements if statement and statement.file.path == metadata.path)


def _unknown_entries(uris: Sequence[Uri], fetched: Sequence[Uri]) -> Iterator[str]:
    for uri in uris:
        if uri not in fetched and not uri.is_patch and uri.address.shown.endswith("…") and uri.scheme in ("", "file"):
            try:
                uri.address.text  # noqa: B018 (it raises the reason)
            except UnknownError as error:
                yield f"An entry of SRC_URI was not read. {error}"
