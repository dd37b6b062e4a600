"""What the search has moved, and what it leaves to a person."""

from itertools import chain

from msgspec import Struct, field

from patchbot.disk.overlay import Overlay
from patchbot.rebase.leftovers.scope import texts_in
from patchbot.recipes.text import TextLine
from patchbot.tree import Tree

MOST_NAMED = 20
SILENCE = "If it is no concern, add it to `unrelated`."


class Reference(Struct, frozen=True):
    """A line, or else a symlink, that asks for a patch."""

    patch: str
    path: str
    line: TextLine | None = None

    def blocker(self, tree: Tree) -> str:
        """The line was found in the file as the drop would leave it. `tree` has the file as it will be."""
        if self.line is None:
            return f"{self.path} still links to {self.patch}. Remove it. {SILENCE}"
        lines = [line for text in texts_in(tree, [self.path]) for line in text.lines()[self.line.number - 1 :]]
        number = next((line.number for line in lines if line.text == self.line.text), self.line.number)
        return f"{self.path}, line {number} still asks for {self.patch}. Remove it there. {SILENCE}"


class Findings(Struct):
    tree: Tree
    files: dict[str, bytes | None]
    """The bump's files, with what could be moved."""
    behind: list[str] = field(default_factory=list)
    """Where the build may still get the old release."""
    listed: dict[str, list[Reference]] = field(default_factory=dict)
    """By its path, where the build still asks for a patch that is to be removed."""
    stale: dict[str, list[str]] = field(default_factory=dict)
    """By its text, where the build has an old digest or an old name."""
    todo: list[str] = field(default_factory=list)

    @property
    def blockers(self) -> list[str]:
        listed = (use.blocker(Overlay.of(self.tree, self.files)) for use in chain(*self.listed.values()))
        every = list(dict.fromkeys(chain(self.behind, listed, *self.stale.values())))
        more = [f"There are {len(every) - MOST_NAMED} more such places."] if len(every) > MOST_NAMED else []
        return every[:MOST_NAMED] + more
