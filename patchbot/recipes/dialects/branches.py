"""Variables of a script that runs from top to bottom, through conditions that only a build can decide."""

import re
from collections.abc import Mapping, Sequence

from msgspec import Struct

from patchbot.recipes.core.spans import Span
from patchbot.recipes.core.values import Fragment, Value, joined
from patchbot.recipes.core.variables import Variables
from patchbot.tree import Tree


class _OpenBlock(Struct):
    statement: Span
    before: dict[str, Value]
    outcomes: list[dict[str, Value]]
    has_else: bool = False


class Branching(Variables):
    """Every branch is read. After the block, a variable that they left different holds the items of them all.

    It ends in a separator that is unknown. So its `text` is refused, and as a list it gives all that it may hold.
    """

    SEPARATOR: str
    ITEM: re.Pattern[str]

    def __init__(self, tree: Tree, given: Mapping[str, str]) -> None:
        super().__init__(tree, given)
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

    def begin_block(self, statement: Span) -> None:
        self.budget.spend(100 + 10 * len(self.values))
        self._blocks.append(_OpenBlock(statement, dict(self.values), []))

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
        changed = {name for each in outcomes for name, value in each.items() if block.before.get(name) is not value}
        self.budget.spend(10 * len(changed) * len(outcomes))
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
