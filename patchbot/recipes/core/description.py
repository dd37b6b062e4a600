"""What a system says of one series: where things are written, and what its build accepts."""

import hashlib
import posixpath
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import ClassVar, Literal, Self

from msgspec import Struct

from patchbot.download import Download
from patchbot.errors import UsageError
from patchbot.recipes.core.draft import Draft
from patchbot.recipes.core.spans import Span
from patchbot.recipes.core.values import Value
from patchbot.recipes.core.versions import respell, spread
from patchbot.recipes.origin import mention
from patchbot.recipes.protocol import Bump
from patchbot.series import Patch, Tolerance
from patchbot.settings import SeriesSettings, UpstreamSettings
from patchbot.tree import Tree


class Checksum(Struct, frozen=True):
    algorithm: str
    """As hashlib names it, or `size`."""
    span: Span
    """Of the digest, in hex."""

    def digest_of(self, content: bytes) -> str:
        if self.algorithm not in hashlib.algorithms_guaranteed or self.algorithm.startswith("shake"):
            raise self.span.error(f"{self.algorithm} is no kind of checksum that patchbot knows")
        return hashlib.new(self.algorithm, content).hexdigest()

    def write(self, draft: Draft, digest: str) -> None:
        draft.replace(self.span, digest.upper() if self.span.text.isupper() else digest)


class Source(Struct, frozen=True, kw_only=True):
    """Something that the build downloads or clones."""

    urls: Sequence[Value] = ()
    """The file's address and its mirrors."""
    name: Value | None = None
    """What the build calls the file, if not as its address ends."""
    checksums: Sequence[Checksum] = ()
    listed_at: Sequence[Span] = ()
    """Where the file's name is repeated, as beside its checksums."""
    git: Value | None = None
    """The repository, where releases are to be its tags rather than the archives at `urls`."""
    tag: Value | None = None
    commit: Value | None = None
    """The commit that the recipe pins. That of the first source moves to the new release's."""
    made_by: str | None = None
    """Where the checksums are of an archive that the build makes itself: the command that gives them."""

    @property
    def filename(self) -> Value:
        if self.name is not None or not self.urls:
            return self.name or Value()
        return self.urls[0][self.urls[0].shown.rfind("/") + 1 :]

    @property
    def address(self) -> Value:
        """What decides the content."""
        return Value(self.urls[0] if self.urls else self.git or self.filename, self.commit or self.tag or "")

    def differs_from(self, other: "Source") -> bool:
        """An address that is not known has moved if anything that it is made from has."""
        ours, theirs = self.address, other.address
        if ours.known and theirs.known:
            return ours.shown != theirs.shown
        return [ours.shown, *(s.text for s in ours.spans)] != [theirs.shown, *(s.text for s in theirs.spans)]


class MovedSource(Struct, frozen=True):
    old: Source
    new: Source
    download: Download | None
    """None where the content stays, no checksum is recorded, or a blocker says that it cannot be had."""


class ListedPatch(Struct, frozen=True):
    patch: Patch
    path: str
    """Where the build finds it. Unlike `patch.path`, this may be a symlink."""
    removal: Sequence[Span] = ()
    """What a drop removes: its list item, its checksum's line, and whatever else is only about it."""
    checksums: Sequence[Checksum] = ()
    listed_at: Sequence[Span] = ()
    """Where its name is repeated, in case the version is a part of it."""


class Licence(Struct, frozen=True):
    path: str
    """In the release."""
    checksums: Sequence[Checksum] = ()
    first_line: int | None = None
    last_line: int | None = None


class Customs(Struct, frozen=True, kw_only=True):
    """These become the fields of the same names in `Series`."""

    tolerance: Tolerance
    subject: str
    signoff: bool = False
    renumber: bool = True
    style: Literal["author", "quilt"] = "author"


class Description(Struct, frozen=True, kw_only=True):
    """A system subclasses this to override the methods that it needs."""

    version: Value
    """As upstream spells it. A `version` setting takes its place, so it may be unknown."""
    sources: Sequence[Source]
    """The first is the release that is patched."""
    hashed: Collection[str] = ()
    """Where checksums are in a file of their own: the names that it lists."""
    patches: Sequence[ListedPatch]
    customs: Customs
    builds: Iterable[Sequence[str]] = ()
    """Where some patches are conditional: the names of those that each build applies. It is gone through once."""
    owned: Sequence[str] = ()
    """The folders whose patch files a drop may delete. A file elsewhere may serve other recipes, so it stays."""
    versioned: Sequence[str] = ()
    """The files and folders that the build finds by the version in their last name. A bump renames them."""
    spellings: Sequence[Value] = ()
    """Other values that may spell the version out, such as the folder that the archive unpacks to."""
    revision: str | None = None
    """What the system calls the package's own revision."""
    reset: Mapping[Span, str] = {}
    """The edits that start the revision anew for another version."""
    builds_unrecorded: ClassVar[bool] = False
    """Whether a package can be built and shipped without the entry that `unrecorded` misses."""
    licences: Sequence[Licence] = ()
    upstream: UpstreamSettings | None = None
    """Only where the first source does not tell it."""
    pinned_in: str | None = None
    """Where the version is set, if the recipe only adds patches to one outside the repository."""
    links: Sequence[str] = ()
    """Addresses that may lead to upstream's repository, such as the home page."""
    notes: Sequence[str] = ()
    part: str = ""
    """Tells the series of one recipe apart, and ends their names."""

    def complete_upstream(self, found: UpstreamSettings) -> UpstreamSettings:
        """Adds to what the first source tells, as a signing key does."""
        return found

    def move_version(self, draft: Draft, old: str, new: str) -> None:
        """Also called with a made-up version, to see where it turns up in the address."""
        edits = spread(self.version, new) if self.version.shown == old else {}
        values = [self.version, *self.spellings]
        for source in self.sources[:1]:
            values += *source.urls, source.filename, source.tag or Value()
        others = respell(Value(*values).spans, old, new)
        draft.replace_all(edits | {span: text for span, text in others.items() if not any(map(span.overlaps, edits))})
        for path in sorted(self.versioned, key=len):
            folder, name = posixpath.split(path)
            draft.move(path, posixpath.join(draft.new_path(folder), mention(old).sub(lambda _: new, name)))

    def prepare(self, draft: Draft, bump: Bump) -> None:
        """Further edits for a new version that change what is downloaded. The recipe is then read again."""

    def record_sources(self, draft: Draft, sources: Sequence[MovedSource]) -> None:
        """Writes the new names and checksums."""
        for source in sources:
            name = source.new.filename
            draft.replace_all(dict.fromkeys(source.old.listed_at, name.text) if source.old.listed_at else {})
            if download := source.download:
                digests = download.digests | {"size": str(download.size)}
                for checksum in source.old.checksums:
                    if checksum.algorithm in digests:
                        checksum.write(draft, digests[checksum.algorithm])
                    else:
                        draft.blockers.append(f"{checksum.span.where}: put the {checksum.algorithm} of {download.url}.")

    def finish(self, draft: Draft, bump: Bump, moved: Self | None) -> None:
        """The system's own last edits, checks and reminders, such as files that are derived from `draft.tree()`.

        `moved` is the recipe as it reads at the new version, before any drop; None where the version stays.
        """

    def unrecorded(self, tree: Tree, former: str) -> str | None:
        """Names the changelog or index that every bump extends, if it ends at the `former` version."""
        return None

    def error(self, reason: str) -> UsageError:
        """Names the line that has most to do with what is fetched."""
        values = [value for source in self.sources[:1] for value in (source.commit, source.tag, source.filename)]
        spans = Value(*filter(None, values), self.version).spans
        return spans[0].error(reason) if spans else UsageError(f"{reason[:1].upper()}{reason[1:]}.")


Describe = Callable[[Tree, str, SeriesSettings], Iterable[Description]]
"""Reads the recipe at a path, with one description for each of its series."""
