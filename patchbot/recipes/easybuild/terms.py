"""The values of an easyconfig, each with the place where it is written."""

import ast
from typing import Any, TypeVar

from msgspec import Struct

from patchbot.errors import UsageError

MAX_DEPTH = 64
MAX_WORK = 5_000_000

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


class Budget:
    """Bounds the work on one file: a few lines can describe a value of any size."""

    def __init__(self) -> None:
        self._left = MAX_WORK

    def spend(self, amount: int, term: Term) -> None:
        self._left -= amount
        if self._left < 0:
            raise UsageError(str(term.error(f"its values grow past the limit of {MAX_WORK:,} items")))

    def plain(self, term: Term, depth: int = 0) -> Any:
        """The value as Python would have it."""
        value = term.known()
        self.spend(len(value) + 10 if isinstance(value, str) else 10, term)
        if depth > MAX_DEPTH:
            raise term.error(f"nested deeper than the limit of {MAX_DEPTH}")
        if isinstance(value, dict):
            return {key: self.plain(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(self.plain(item, depth + 1) for item in value)
        return value
