"""Where a rebase happens, and on whose behalf."""

from datetime import UTC, datetime, timedelta

from msgspec import Struct, field, structs

from patchbot.project.repository import Downstream, Past
from patchbot.project.tracking import Tracked
from patchbot.recipes.protocol import Author
from patchbot.tree import Tree
from patchbot.upstream import Access, Upstream, open_upstream

RECENT = timedelta(days=30)


class Context(Struct, frozen=True):
    tree: Tree
    """The downstream repository."""
    access: Access
    author: Author = field(default_factory=Author)
    now: datetime = field(default_factory=lambda: datetime.now(UTC))
    repository: Downstream | None = None
    """Its history, up to the commit that `tree` is or builds on."""
    trusted: Tree | None = None
    """The base branch, where `tree` is a stranger's pull request. Registries and signing keys are read from it."""

    def recently(self, past: Past) -> datetime:
        """Before the last commit: in a repository that has lain idle since, nobody has looked at a change."""
        return min(self.now, past.date(past.head)) - RECENT

    def open_upstream(self, tracked: Tracked) -> Upstream:
        settings, given = tracked.series.upstream, tracked.entry.upstream
        from_submodule = any(location.submodule for _, location in tracked.entry.locations) and not (
            given and given.git
        )
        if from_submodule and self.repository and settings.git and settings.git.startswith(("./", "../")):
            settings = structs.replace(settings, git=self.repository.beside_origin(settings.git))
        files = self.tree if settings.directory or self.trusted is None else self.trusted
        return open_upstream(settings, files, self.access, tracked.series.patches)
