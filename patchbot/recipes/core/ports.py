"""What recipes share that list their sources and patches beside a version of their own, as ports trees do."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import Self

from msgspec import Struct, structs

from patchbot.recipes.core.description import Checksum, Description, Source
from patchbot.recipes.core.draft import Draft
from patchbot.recipes.core.spans import Span
from patchbot.recipes.core.values import Value
from patchbot.recipes.origin import mention
from patchbot.recipes.protocol import Bump
from patchbot.settings import UpstreamSettings

HEX = re.compile(r"(?=\d*[a-f])[\da-f]{7,40}")
COMMIT_ARCHIVE = re.compile(rf"(\w+://.+?)(?:/-)?/(?:archive|get|snapshot)/({HEX.pattern})(?=/|\.tar|\.zip)")
SNAPSHOT_VERSION = re.compile(r"20\d\d[-.]?[01]\d[-.]?[0-3]\d|git")
UPLOAD = re.compile(r"/[\da-f]{32,}/")
PATCH_FILE = re.compile(r"\.(?:patch|diff)\b")


class Unchecked(Struct, frozen=True):
    """A patch that the build may apply, and that is no part of the series."""

    name: str
    why: str
    source: int = 0
    """The index of the source that it is for."""


class Port(Description, frozen=True, kw_only=True):
    unchecked: Sequence[Unchecked] = ()
    label: Value | None = None
    """The package's own version, where `version` is the commit of a snapshot."""

    def with_notes(self) -> Self:
        notes = (f"Not checked: {patch.name} ({patch.why})." for patch in self.unchecked)
        return structs.replace(self, notes=list(dict.fromkeys([*self.notes, *notes])))

    def complete_upstream(self, found: UpstreamSettings) -> UpstreamSettings:
        if UPLOAD.search(found.archive or ""):
            raise self.error("the address holds an id that no other release has")
        return found

    def finish(self, draft: Draft, bump: Bump, moved: Self | None) -> None:
        refreshed = {posixpath.basename(report.patch.path) for report in bump.refreshed}
        for patch in self.unchecked:
            for report in bump.dropped:
                if posixpath.basename(report.patch.path) == patch.name:  # It has another use.
                    draft.keep(report.patch.path)
            is_moved = moved and moved.sources[patch.source].differs_from(self.sources[patch.source])
            if is_moved or patch.name in refreshed:
                draft.blockers.append(f"See whether {patch.name} still applies. It was not checked: {patch.why}.")
        if moved and self.label:
            draft.blockers.append(f"Give the package a version for the new commit, in place of {self.label.shown}.")


def checksums_in(algorithm: str, digest: Value) -> list[Checksum]:
    """One that is not written out in one place gets a name that no download has, so a person is asked for it."""
    if digest.span:
        return [Checksum(algorithm, digest.span)]
    places = [*digest.spans, *(fragment.unknown[0] for fragment in digest.fragments if fragment.unknown)]
    return [Checksum(f"{algorithm} digest", place) for place in filter(None, places[:1])]


def with_commit(source: Source) -> Source:
    """A forge's archive of a commit follows the repository."""
    for url in source.urls[:1]:
        if url.known and (found := COMMIT_ARCHIVE.match(url.shown)):
            repository = Value(found[1].removesuffix(".git"), ".git")
            return structs.replace(source, git=repository, commit=url.group(found, 2))
    return source


def snapshot_commit(version: Value, sources: Sequence[Source]) -> Value | None:
    """A version such as 2030-01-31 or 1.2_git20300131 names no release, so the commit is the pin."""
    commit = sources[0].commit if sources else None
    return commit if commit and len(commit) == 40 and SNAPSHOT_VERSION.search(version.shown) else None


def follows(source: Source, version: Value) -> bool:
    address = Value(*source.urls, source.tag or "")
    is_made_from = any(span.overlaps(pin) for span in address.spans for pin in version.spans)
    return is_made_from or bool(version and mention(version.shown).search(address.shown))


def with_comment(item: Span, rest: re.Pattern[str]) -> Span:
    """Of whole lines in a list: with the comment above, unless another item, which `rest` matches, shares that."""
    content, start = item.file.content, item.start
    if item != item.whole_lines() or rest.match(content, item.end):
        return item
    while start:
        above = content.rfind("\n", 0, start - 1) + 1
        if not content[above:start].lstrip().startswith("#") or re.search(r"\.(patch|diff)\s*$", content[above:start]):
            break
        start = above
    return Span(item.file, start, item.end)


def unlisted(files: Sequence[str], listed: Sequence[str], code: str) -> Iterator[Unchecked]:
    """The patch files that the recipe's `code` names in some way that was not followed."""
    known = set(map(posixpath.basename, listed))
    for name in dict.fromkeys(map(posixpath.basename, files)):
        if PATCH_FILE.search(name) and name not in known and re.search(rf"(?<![\w.-]){re.escape(name)}", code):
            yield Unchecked(name, "it is named outside the list of patches")
