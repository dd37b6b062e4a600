"""The values of an easyconfig, each with the place where it is written."""

import ast
from typing import Any, TypeVar

from msgspec import Struct

from patchbot.errors import UsageError
from patchbot.recipes.core.budget import Budget

T = TypeVar("T")


class UnreadableError(UsageError):
    def __init__(self, path: str, node: ast.expr | ast.stmt, reason: str) -> None:
        super().__init__(f"{path}, line {node.lineno}: {reason}.")


class Term(Struct, frozen=True):
    value: Any
    """A scalar; a list, tuple or dict that holds terms; or the `UnreadableError` that says why it is unknown."""
    path: str
    node: ast.expr
    """The expression as it stands here, which may be just a variable's name."""
    origin: ast.expr
    """The expression that first gave the value."""

    def error(self, reason: str) -> UnreadableError:
        return UnreadableError(self.path, self.node, reason)

    def known(self) -> Any:
        if isinstance(self.value, UnreadableError):
            raise self.value.with_traceback(None)
        return self.value

    def expect(self, kind: type[T], what: str) -> T:
        if not isinstance(value := self.known(), kind):
            raise self.error(f"expected {what}")
        return value

    def string(self) -> str:
        return self.expect(str, "a string")

    def items(self) -> list["Term"]:
        return list(self.value if isinstance(self.value, tuple) else self.expect(list, "a list"))

    def fields(self) -> dict[str, "Term"]:
        return self.expect(dict, "a dictionary")


def plain(term: Term, budget: Budget | None = None) -> Any:
    """The value as Python would have it."""
    value, budget = term.known(), budget or Budget(lambda: f"{term.path}, line {term.node.lineno}")
    with budget:
        if isinstance(value, dict):
            return {key: plain(item, budget) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(plain(item, budget) for item in value)
    budget.spend(len(value) if isinstance(value, str) else 0)
    return value
