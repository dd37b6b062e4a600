"""Variables of a script that runs from top to bottom, through conditions that only a build can decide."""

import re
from collections.abc import Mapping, Sequence

from msgspec import Struct

from patchbot.recipes.core.ports import PATCH_FILE
from patchbot.recipes.core.spans import Span
from patchbot.recipes.core.values import Fragment, Value, joined
from patchbot.recipes.core.variables import Variables
from patchbot.tree import Tree

Choices = Mapping[str, int]
"""The branch that a build takes, by its block's condition. In any other block it takes `else`, or no branch."""


class _OpenBlock(Struct):
    statement: Span
    condition: str | None
    """None for a loop or a group, which every build enters."""
    before: dict[str, Value]
    outcomes: list[dict[str, Value]]
    has_else: bool = False


class Branching(Variables):
    """Every branch is read. After the block, a variable that they left different holds the items of them all.

    It ends in a separator that is unknown. So its `text` is refused, and as a list it gives all that it may hold.
    With `choices`, the script is read as that one build runs it.
    """

    SEPARATOR: str
    ITEM: re.Pattern[str]

    def __init__(self, tree: Tree, given: Mapping[str, str], choices: Choices | None = None) -> None:
        super().__init__(tree, given)
        self._choices = choices
        self._builds: dict[tuple[tuple[str, int], ...], None] = {}
        self.values: dict[str, Value] = {}
        self._blocks: list[_OpenBlock] = []

    def __contains__(self, name: str) -> bool:
        return name in self.given or name in self.values

    def __getitem__(self, name: str) -> Value:
        if name in self.given:
            return Value(self.given[name])
        return self._paid(self.values[name]) if name in self.values else self.undefined(name)

    def unknown(self, name: str, *inputs: Value) -> Value:
        return Value.unknown(f"only the build can tell what {name} is; give it under `variables`", self.place, *inputs)

    def whole(self, value: Value) -> Value:
        """For use as one string, or a part of one, where several possible items would pass for a single value."""
        doubt = next(
            (fragment.unknown for fragment in value.fragments if fragment.unknown and fragment.text == self.SEPARATOR),
            None,
        )
        return Value.unknown(doubt[1], doubt[0], value) if doubt else value

    @property
    def builds(self) -> list[Choices]:
        """One that takes no branch, and one for each branch that has a say in the patches. Empty if none has."""
        return [{}, *map(dict, self._builds)] if self._builds else []

    @property
    def is_reached(self) -> bool:
        """Whether the chosen build gets to this statement."""
        return self._choices is None or all(
            self._choices[block.condition] == len(block.outcomes)
            if block.condition in self._choices
            else block.has_else
            for block in self._blocks
            if block.condition is not None
        )

    def note_branch(self, *inner: tuple[str, int]) -> None:
        """Says that the present branch has a say in the patches."""
        path = ((block.condition, len(block.outcomes)) for block in self._blocks if block.condition is not None)
        if choices := (*path, *inner):
            self._builds[choices] = None

    def begin_block(self, statement: Span, condition: str | None) -> None:
        self.budget.spend(100 + 10 * len(self.values))
        self._blocks.append(_OpenBlock(statement, condition, dict(self.values), []))

    def begin_branch(self, *, is_else: bool = False) -> None:
        self.budget.spend(100 + 10 * len(self.values))
        for block in self._blocks[-1:]:
            block.outcomes.append(self.values)
            block.has_else, self.values = is_else, dict(block.before)

    def end_block(self) -> None:
        if not self._blocks:
            return
        block = self._blocks.pop()
        outcomes = [*block.outcomes, self.values, *([] if block.has_else else [block.before])]
        if self._choices is not None and block.condition is not None:
            self.values = dict(outcomes[min(self._choices.get(block.condition, -1), len(outcomes) - 1)])
            return
        changed = {name for each in outcomes for name, value in each.items() if block.before.get(name) is not value}
        self.budget.spend(10 * len(changed) * len(outcomes))
        values = (each[name].shown for each in outcomes for name in changed if name in each)
        if block.condition is not None and any(map(PATCH_FILE.search, values)):
            for branch in range(len(outcomes) - 1):
                self.note_branch((block.condition, branch))
        self.values = block.before | {
            name: self._either(name, block.statement, [each.get(name, Value()) for each in outcomes])
            for name in changed
        }

    def _either(self, name: str, statement: Span, values: Sequence[Value]) -> Value:
        longest = sorted(map(self._paid, values), key=lambda value: -len(self.ITEM.findall(value.shown)))
        items = {(item.shown, item.spans): item for value in longest for item in value.words(self.ITEM)}
        if len({(value.shown, value.spans) for value in values}) == 1:
            return values[0]
        reason = f"only the build can tell what {name} is; give it under `variables`"
        return Value(joined(self.SEPARATOR, items.values()), Fragment(self.SEPARATOR, unknown=(statement, reason)))
