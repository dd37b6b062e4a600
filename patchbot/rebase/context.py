"""Where a rebase happens, and on whose behalf."""

from datetime import UTC, datetime

from msgspec import Struct, field

from patchbot.recipes.protocol import Author
from patchbot.tree import Tree
from patchbot.upstream import Access


class Context(Struct, frozen=True):
    tree: Tree
    """The downstream repository."""
    access: Access
    author: Author = field(default_factory=Author)
    now: datetime = field(default_factory=lambda: datetime.now(UTC))
