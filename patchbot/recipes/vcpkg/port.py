"""One port: its version, its patches, and what else a bump changes."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Self

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.recipes.core.description import Customs, Licence, ListedPatch
from patchbot.recipes.core.draft import Draft
from patchbot.recipes.core.ports import Port, Unchecked, follows, snapshot_commit, unlisted, with_comment
from patchbot.recipes.core.spans import Span
from patchbot.recipes.core.values import Value
from patchbot.recipes.patchfiles import load_patch, never_unpacked
from patchbot.recipes.protocol import Bump
from patchbot.recipes.text import read_text
from patchbot.recipes.vcpkg.database import VERSION_KEYS, Checkout, Database, set_revision
from patchbot.recipes.vcpkg.documents import JsonMember, members
from patchbot.recipes.vcpkg.portfile import KEYWORD, Fetch, Portfile
from patchbot.report import Status
from patchbot.series import Strip, Tolerance
from patchbot.settings import SeriesSettings, UpstreamSettings
from patchbot.tree import Tree

MANIFEST, PORTFILE = "vcpkg.json", "portfile.cmake"
TOLERANCE = Tolerance("git apply", fuzz=0, whitespace="any", empty=False)
NEXT_ITEM = lazy.regex(r"[ \t]*[^\s#)]")
TRAILING_COMMENT = lazy.regex(r"[ \t]+#(?!\[)[^\r\n]*")
NUMBER = r"(?:0|[1-9]\d*)"
TAIL = r"(?:-[\w.-]+)?(?:\+[\w.-]+)?"
SCHEMES = {
    "version": rf"{NUMBER}(?:\.{NUMBER})*{TAIL}",
    "version-semver": rf"{NUMBER}\.{NUMBER}\.{NUMBER}{TAIL}",
    "version-date": rf"\d{{4}}-\d\d-\d\d(?:\.{NUMBER})*",
    "version-string": "[^#]+",
}


class VcpkgPort(Port, frozen=True, kw_only=True):
    folder: str
    manifest: Mapping[str, JsonMember]
    key: str
    """That of the version in the manifest."""
    portfile: Portfile
    is_dated: bool
    """Whether the pin is a commit, and the version its date."""

    def complete_upstream(self, found: UpstreamSettings) -> UpstreamSettings:
        branch = next(fetch.branch for fetch in self.portfile.fetches if fetch.source is self.sources[0])
        if branch and branch.known and (self.is_dated or self.label):
            return UpstreamSettings(git=found.git, branch=branch.shown, export=found.export)
        return super().complete_upstream(found)

    def prepare(self, draft: Draft, bump: Bump) -> None:
        if self.is_dated:
            draft.replace(self.manifest[self.key].value, f'"{bump.date:%Y-%m-%d}"')
            draft.todo.append(f"{self.key} has the day of this bump. The custom is the day of upstream's commit.")

    def finish(self, draft: Draft, bump: Bump, moved: Self | None) -> None:
        super().finish(draft, bump, moved)
        self._tidy(draft, {report.patch.name for report in bump.dropped})
        version, database = (moved or self).manifest[self.key].data, Database(draft.original, self.folder)
        if moved and not re.fullmatch(SCHEMES[self.key], version):
            draft.blockers.append(f"{version} is no valid {self.key}. Choose another key in {MANIFEST}.")
        written = self.manifest.get("port-version")
        old = written.data if written and isinstance(written.data, int) else 0
        recorded, revision = database.trees(version), 0 if moved else old
        # What users may have fetched never changes. A version whose pending patch failed never built, and is mended.
        changed = (*bump.refreshed, *bump.dropped)
        never_built = any(each.patch.base and each.status not in (Status.CLEAN, Status.OFFSET) for each in changed)
        if bump.completes and database.is_newest(version):  # Whoever moved the version has just added the entry.
            revision = max(recorded, default=0)
        elif revision in recorded and (moved or not never_built):
            revision = max(recorded) + 1
        if revision:
            draft.replace_all(set_revision(self.manifest, self.key, revision))
        elif written and moved:
            draft.remove(written.removal)
        if database:
            if (checkout := database.checkout(draft.original, self.manifest[self.key].data, old)) is None:
                # Without CRLF, the old id was merely out of date. With it, git may store other bytes than these.
                (draft.blockers if database.has_crlf(draft.original) else draft.todo).append(
                    f"{self.folder} did not match its git-tree. "
                    "Commit it, and run `vcpkg x-add-version --overwrite-version` to be sure of the new one."
                )
            elif checkout.converted:
                draft.todo.append(f"The git-tree of {self.folder} is for LF line endings. Let git convert the CRLF.")
            draft.derive = partial(database.recorded, self.key, version, revision, checkout or Checkout())
        elif not (moved or bump.completes):
            draft.todo.append("Raise port-version if the built package changes.")

    def unrecorded(self, tree: Tree, former: str) -> str | None:
        database = Database(tree, self.folder)
        return database.path if database and not database.trees(self.manifest[self.key].data) else None

    def _tidy(self, draft: Draft, dropped: set[str]) -> None:
        """PATCHES goes with its last item, and so does a command that only adds to a list."""
        removed = [span for entry in self.patches if entry.patch.name in dropped for span in entry.removal]
        for command in (each for each in self.portfile.commands if any(map(each.span.overlaps, removed))):
            kept = [token for token in command.tokens if _is_left(token, removed)]
            if command.name in ("list", "vcpkg_list") and len(kept) == 2 and kept[0].text != "SET":
                draft.remove(command.span.list_item())
            for token, following in zip(kept, [*kept[1:], None], strict=False):
                is_empty = token.text == "PATCHES" and (not following or KEYWORD.fullmatch(following.text))
                if is_empty and command.name not in ("set", "list", "vcpkg_list"):
                    draft.remove(token.list_item() if token.list_item() == token.whole_lines() else _with_gap(token))


def describe(tree: Tree, folder: str, entry: SeriesSettings) -> Iterator[VcpkgPort]:
    if not (text := read_text(tree, posixpath.join(folder, MANIFEST))):
        raise UsageError(f"{folder or '.'} has no {MANIFEST}. `vcpkg format-manifest` converts a CONTROL file.")
    manifest = members(text)
    key = next((key for key in VERSION_KEYS if key in manifest and isinstance(manifest[key].data, str)), None)
    if not key:
        raise UsageError(f"{text.path} has no version.")
    version, name = Value(manifest[key].value)[1:-1], _string(manifest, "name") or posixpath.basename(folder)
    read = partial(Portfile, tree, posixpath.join(folder, PORTFILE), name, version, entry.variables)
    portfile = read()
    fetches = sorted(portfile.fetches, key=lambda each: _rank(each, version))
    sources = [fetch.source for fetch in fetches]
    patches, unchecked = list[ListedPatch](), list[Unchecked]()
    for index, fetch in enumerate(fetches):
        strip: Strip = entry.strip if entry.strip is not None else "guess" if fetch.keeps_top else 1
        for item in fetch.patches:
            if download := portfile.fetch_of(item):
                unchecked.append(Unchecked(download.source.filename.shown, "it is downloaded", index))
            elif item.shown.startswith("…/"):
                unchecked.append(Unchecked(posixpath.basename(item.shown), "the build makes it", index))
            elif index:
                unchecked.append(Unchecked(posixpath.basename(item.shown), "it is for another source", index))
            else:
                patches.append(_entry(tree, folder, portfile, item, strip))
    listed = [*(each.path for each in patches), *(each.name for each in unchecked)]
    code = " ".join(token.text for command in portfile.commands for token in command.tokens)
    unchecked += unlisted(tree.paths(folder), listed, code)
    commit = snapshot_commit(version, sources)
    is_dated = bool(commit and re.fullmatch(SCHEMES["version-date"], version.shown))
    release = portfile.fetches.index(fetches[0]) if fetches else -1
    handle = f"<source {release}>/"
    yield VcpkgPort(
        version=commit or version,
        label=version if commit and not is_dated else None,
        sources=sources,
        patches=_once(patches),
        unchecked=unchecked,
        customs=Customs(tolerance=TOLERANCE, subject=f"[{re.sub('[{}]', '', name)}] Update to {{new}}"),
        builds=(
            [_path(folder, item).removeprefix(f"{folder}/") for item in fetch.patches if item.known]
            for choices in portfile.builds
            for fetch in read(choices).fetches[release : release + 1]
        ),
        owned=[folder],
        spellings=list(_tag_names(fetches[:1])),
        licences=[Licence(each.removeprefix(handle)) for each in portfile.licences if each.startswith(handle)],
        links=[_string(manifest, "homepage")],
        folder=folder,
        manifest=manifest,
        key=key,
        portfile=portfile,
        is_dated=is_dated,
    ).with_notes()


def _is_left(token: Span, removed: Sequence[Span]) -> bool:
    """Whether any of it is, as of `"a.patch;b.patch"` where one goes."""
    gone = [span for span in removed if span.overlaps(token)]
    places = (token.start + at for at, character in enumerate(token.text) if character not in '";')
    return not gone or any(not any(span.start <= place < span.end for span in gone) for place in places)


def _string(manifest: Mapping[str, JsonMember], key: str) -> str:
    return str(manifest[key].data) if key in manifest else ""


def _rank(fetch: Fetch, version: Value) -> tuple[bool, ...]:
    """The release is the first unpacked source that has the version and patches, or else comes closest."""
    is_versioned = follows(fetch.source, version)
    return not fetch.is_unpacked, not is_versioned, not (is_versioned and fetch.patches)


def _path(folder: str, item: Value) -> str:
    return posixpath.normpath(posixpath.join("/", folder, item.text)).lstrip("/")


def _entry(tree: Tree, folder: str, portfile: Portfile, item: Value, strip: Strip) -> ListedPatch:
    path = _path(folder, item)
    patch = never_unpacked(load_patch(tree, path.removeprefix(f"{folder}/"), path, strip=strip))
    found = portfile.token_of(item)
    if found and ";" in found[1].text and (own := item.span):  # One argument holds a list.
        is_last = not own.file.content.startswith(";", own.end)
        return ListedPatch(patch, path, [Span(own.file, own.start - is_last, own.end + (not is_last))])
    return ListedPatch(patch, path, [with_comment(_item(found[1]), NEXT_ITEM)] if found else [])


def _item(token: Span) -> Span:
    """A closing parenthesis on its line moves up to the item before, unless a comment is in the way."""
    is_last = token.file.content.startswith(")", token.end)
    if is_last:
        return _with_gap(token)
    removal, comment = token.list_item(), TRAILING_COMMENT.match(token.file.content, token.end)
    return Span(token.file, removal.start, max(removal.end, comment.end())) if comment else removal


def _with_gap(token: Span) -> Span:
    start = len(token.file.content[: token.start].rstrip())
    is_commented = "#" in Span(token.file, start - 1, start).whole_lines().text
    return token.list_item() if is_commented else Span(token.file, start, token.end)


def _once(entries: Sequence[ListedPatch]) -> list[ListedPatch]:
    """Several branches may each list the same patch."""
    found: dict[str, ListedPatch] = {}
    for entry in entries:
        earlier = found[entry.path].removal if entry.path in found else ()
        found[entry.path] = ListedPatch(entry.patch, entry.path, [*earlier, *entry.removal])
    return list(found.values())


def _tag_names(fetches: Sequence[Fetch]) -> Iterator[Value]:
    """As in `REF 1f0e2d… # v1.2`, and in `FETCH_REF v1.2`."""
    for fetch in fetches:
        for found in re.finditer(r"\bREF[ \t]+\S+[ \t]*(#.*)|\bFETCH_REF\s+(\S+)", fetch.command.span.text):
            yield Value(fetch.command.span.part(*found.span(found.lastindex or 0)))
