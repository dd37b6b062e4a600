"""What a packaging system provides. Each is a plain module, listed in `recipes.SYSTEMS`."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Protocol, runtime_checkable

from msgspec import Struct

from patchbot.download import Downloads
from patchbot.errors import UsageError
from patchbot.plan import LockUpdate
from patchbot.report import Failure, PatchReport
from patchbot.series import Series
from patchbot.settings import SeriesSettings
from patchbot.tree import Tree


class ReportOnlyError(UsageError):
    """The recipe can be checked, but another tool writes its patches, so a refresh must leave it alone."""


class Author(Struct, frozen=True):
    name: str = "patchbot"
    email: str = "patchbot@patchbot.invalid"


class Bump(Struct, frozen=True):
    """The changes to make. A patch in neither list keeps its bytes and its entry."""

    version: str
    """May be the pinned one."""
    refreshed: tuple[PatchReport, ...]
    dropped: tuple[PatchReport, ...]
    downloads: Downloads
    author: Author
    date: datetime
    pending: frozenset[str] = frozenset()
    """The names of the patches that stay behind, written for an older release."""
    completes: bool = False
    """Whether it finishes a move to `version` that someone has begun, so that no package of it was built yet."""
    companions: frozenset[str] = frozenset()
    """The paths of the other recipes that share the pin, and that make the same bump as series of their own."""


class Rewrite(Struct, frozen=True):
    files: Mapping[str, bytes | None]
    """Each file's new content, by its path in the repository; None removes it."""
    renamed: Mapping[str, str] = {}
    """The new names of the patches that the recipe now lists differently, by their old names."""
    path: str | None = None
    """The recipe's new path, where the bump makes a new file of it."""
    todo: tuple[str, ...] = ()
    """What remains for a person."""
    blockers: tuple[str, ...] = ()
    """Why the build would not yet get what was checked, such as a digest that only the build can make.

    Any lines after a blocker's first are a diff.
    """
    modes: Mapping[str, int] = {}
    """Of those `files` that are executable or symlinks, which matters where one is renamed."""
    restored: Mapping[str, bytes] = {}
    """The recipes that stay beside a bump's copy, and get back the version that someone changed in place."""
    lock_update: LockUpdate | None = None
    derive: Callable[[Tree], Mapping[str, bytes | None]] | None = None
    """Gives the files that are computed from others, from the repository as it is after every other edit."""


class Recipe(Protocol):
    @property
    def path(self) -> str: ...

    @property
    def series(self) -> Series: ...

    def rewrite(self, bump: Bump) -> Rewrite:
        """The edits for a bump, always from the recipe as it was read. Writes nothing."""


class Resumed(Struct, frozen=True):
    """The base of a recipe that has edits to make even at the pin, with no patch changed."""


class Identifier(Struct, frozen=True):
    """A checksum or a commit, by which the build knows the release."""

    kind: str
    """`commit`, or an algorithm as hashlib names it."""
    values: tuple[str, ...]
    """In hex. The build takes any one of them."""
    where: str
    addresses: tuple[str, ...] | None
    """Of the archive or the repository, as the recipe gives them. None where the build asks upstream's index too."""

    @property
    def is_commit(self) -> bool:
        return self.kind == "commit"

    def fits(self, true_values: Iterable[str]) -> bool:
        values = tuple(value.lower() for value in self.values)
        return any(true.startswith(values) if self.is_commit else true in values for true in true_values)


@runtime_checkable
class Identifying(Protocol):
    def identifiers(self) -> Iterable[Identifier]:
        """Without the checksums of an archive that the build makes itself."""


@runtime_checkable
class Resumable(Identifying, Protocol):
    def resume(self, former: str, before: Recipe | None, bump: Bump) -> Recipe | None:
        """The recipe whose `rewrite` also finishes the move from `former` to the pin. None where nothing is left to do.

        `before` is the recipe ahead of that move, where the history has it. `bump` is to the pin, and changes no patch.
        """


@runtime_checkable
class Pinning(Protocol):
    def pin_places(self) -> Iterable[tuple[str, int]]:
        """The file and position of the release's checksums and commit. Recipes that share one move together."""


class System(Protocol):
    def discover(self, tree: Tree, paths: Sequence[str]) -> Iterable[str]:
        """The recipes with patches among all of the repository's `paths`, each as a value for the `path` setting."""

    def claims(self, folders: Collection[str], recipes: Sequence[str], paths: Sequence[str]) -> Iterable[str]:
        """Those of the `folders` of patches that belong to this system, given the `recipes` that it discovered."""

    def package_name(self, path: str) -> str:
        """As far as a recipe's path tells it; empty where it does not."""

    def recognises(self, tree: Tree, path: str) -> bool: ...

    def read(self, tree: Tree, paths: Sequence[str], entry: SeriesSettings) -> Iterable[Recipe | Failure]:
        """The series in those of the entry's `paths` that this system recognises.

        `entry.version` is a string or None by now. It and `entry.upstream` fill in or override what a recipe says.
        A single series takes the entry's name; several are named `ENTRY/PACKAGE`.
        """
