"""A patch series, whatever packaging system it came from."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct, structs

from patchbot import lazy
from patchbot.settings import UpstreamSettings

COMMIT_ID = lazy.regex("[0-9a-f]{40}|[0-9a-f]{64}")
"""A version that is a commit."""
Strip = int | Literal["guess", "basename"]
"""`patch -pN`; the lowest level at which a file exists, as EasyBuild guesses; or no `-p` at all."""


class Patch(Struct, frozen=True):
    name: str
    """As the series lists it."""
    path: str
    """Of its file in the downstream repository, symlinks resolved."""
    content: bytes = b""
    strip: Strip = 1
    directory: str = ""
    """The folder of the release in which it is applied."""
    reverse: bool = False
    binary: bool = False
    """`patch --binary`: carriage returns are never stripped."""
    problem: str | None = None
    """Why the recipe could not supply it, as a sentence. Such a patch is `broken`."""
    keep: bool = False
    base: "Base | None" = None
    """Set while the patch is pending: it was written for an older release than the series pins."""
    attempts: "tuple[Attempt, ...]" = ()
    """What `resolve --with` made of these very bytes, oldest first."""


class Attempt(Struct, frozen=True):
    """One command's try at a pending patch, on one release."""

    command: str
    version: str
    content: bytes | None = None
    """The rewritten patch; None where the command left no sound one."""


class Base(Struct, frozen=True):
    """The tree that a pending patch last applied to."""

    version: str
    beneath: tuple[Patch, ...] = ()
    """The earlier patches that shaped its files there, as they were then."""
    hunk: tuple[int, str] | None = None
    """Where other hunks have been rewritten since: the number and file of one that has not, and must be."""
    is_refreshed: bool = False
    """That `hunk` was given the context of the place where GNU patch put it, which may be a wrong one."""


class Tolerance(Struct, frozen=True):
    """What the program that applies the patches accepts. By default, what GNU patch does."""

    program: Literal["patch", "git apply", "git am"] = "patch"
    offset: int | None = None
    """In lines; None for any."""
    fuzz: int = 2
    whitespace: Literal["exact", "trailing", "any"] = "exact"
    """Which white space may differ between a hunk and the file."""
    empty: bool = True
    """Whether a patch file may be empty."""
    blind_deletes: bool = False
    """Whether a deletion with no hunk, as `git diff --irreversible-delete` writes it, removes the file unread."""
    anchors: bool = True
    """Whether a hunk with less context on one side belongs at that end of the file."""

    def accepts(self, offset: int, fuzz: int) -> bool:
        return fuzz <= self.fuzz and (self.offset is None or abs(offset) <= self.offset)


class Series(Struct, frozen=True):
    name: str
    version: str
    upstream: UpstreamSettings
    patches: tuple[Patch, ...]
    renumber: bool = True
    """False where the custom is to leave a patch alone when only its line numbers changed."""
    excluded: tuple[str, ...] = ()
    """Globs of what a repack removes from each release; `*` also matches `/`. A leading `!` names what stays."""
    release_range: str | None = None
    """The releases that the recipe itself follows, as the `releases.range` setting writes them."""
    notes: tuple[str, ...] = ()
    """What a reader should know of how the recipe was read, such as files that were ignored or not checked."""
    tolerance: Tolerance = Tolerance()
    style: Literal["author", "quilt"] = "author"
    """How a refreshed patch is written: as its author wrote it, or byte for byte as `quilt refresh` would."""
    subject: str = "Update {name} to {new}"
    """The custom for a bump's commit subject and pull request title. `{old}` stands for the pin."""
    signoff: bool = False
    """Whether the custom is to sign commits off."""
    faults: tuple[str, ...] = ()
    """Why the build does not get these patches as the recipe stands. Each fails `check`, and `refresh` repairs it."""
    bumped_by: str | None = None
    """The other bot, such as Renovate, that is set up to move the pin. patchbot then opens no bump of its own."""
    locked: bool = False
    """Whether a lock file decides what is built. The old version in any other place is then no leftover of a bump."""
    unpatched: tuple[str, ...] = ()
    """The other versions that the project itself asks for, and that get no patch. A pull request may add none."""
    builds: tuple[tuple[str, ...], ...] = ()
    """The names of the patches that each build applies, in its order, where `patches` as one stack would mislead."""

    def only(self, names: Sequence[str]) -> "Series":
        """As one of `builds` has it."""
        others = {patch.name for patch in self.patches}.difference(names)

        def alone(patch: Patch) -> Patch:
            beneath = tuple(each for each in patch.base.beneath if each.name not in others) if patch.base else ()
            return structs.replace(patch, base=patch.base and structs.replace(patch.base, beneath=beneath))

        own = sorted((each for each in self.patches if each.name not in others), key=lambda p: names.index(p.name))
        return structs.replace(self, patches=tuple(map(alone, own)), builds=())

    def build_with(self, name: str | None = None) -> "Series":
        """The first build, or the first that applies this patch above all that it was written on."""
        base = next((patch.base for patch in self.patches if patch.name == name), None)
        beneath = {patch.name for patch in base.beneath} if base else set()
        having = [names for names in self.builds if name is None or name in names]
        return self.only(max(having, key=lambda names: len(beneath.intersection(names)))) if having else self
