"""The expressions of `%if` and `%[…]`, after their macros were expanded. None is a value that is not known."""

import operator
from collections import deque
from collections.abc import Callable
from typing import Any

from patchbot import lazy
from patchbot.recipes.rpm.unknown import is_known

Result = int | str | None
MAX_TOKENS = 200
TOKEN = lazy.regex(r'v?"[^"]*"|[\w\0.]+|&&|\|\||[<>=!]=|\S')
OPERATORS: dict[str, tuple[int, Callable[[Any, Any], Result]]] = {
    "==": (3, operator.eq),
    "!=": (3, operator.ne),
    "<": (3, operator.lt),
    "<=": (3, operator.le),
    ">": (3, operator.gt),
    ">=": (3, operator.ge),
    "+": (4, operator.add),
    "-": (4, operator.sub),
}
PRECEDENCE = {"?": 1, "&&": 2, "||": 2} | {name: level for name, (level, _) in OPERATORS.items()}
"""Unlike C, rpm gives `&&` and `||` one level."""


def evaluate(expression: str) -> Result:
    tokens = deque(TOKEN.findall(expression))
    if len(tokens) > MAX_TOKENS:
        return None
    try:
        value = _binary(tokens, 1)
    except (IndexError, TypeError, ValueError):
        return None
    return None if tokens else value


def _binary(tokens: deque[str], level: int) -> Result:
    left = _operand(tokens)
    while tokens and PRECEDENCE.get(tokens[0], 0) >= level:
        name = tokens.popleft()
        if name == "?":
            yes = _binary(tokens, 1)
            _expect(tokens, ":")
            no = _binary(tokens, 1)
            left = None if left is None else yes if left else no
        else:
            left = _apply(name, left, _binary(tokens, PRECEDENCE[name] + 1))
    return left


def _apply(name: str, left: Result, right: Result) -> Result:
    if name in ("&&", "||"):
        deciding = [side for side in (left, right) if side is not None and bool(side) == (name == "||")]
        return deciding[0] if deciding else None if left is None else right
    if left is None or type(left) is not type(right):
        return None
    result = OPERATORS[name][1](left, right)
    return int(result) if isinstance(result, bool) else result


def _operand(tokens: deque[str]) -> Result:
    token = tokens.popleft()
    if token == "(":
        value = _binary(tokens, 1)
        _expect(tokens, ")")
        return value
    if token == "!":
        value = _operand(tokens)
        return None if value is None else int(not value)
    if not is_known(token) or token.startswith('v"'):
        return None
    return token[1:-1] if token.startswith('"') else int(token)


def _expect(tokens: deque[str], token: str) -> None:
    if tokens.popleft() != token:
        raise ValueError(token)
