"""The Python in BitBake's `${@…}`, as far as it only takes strings apart and joins them. Nothing is run."""

import ast
import warnings
from collections.abc import Callable, Mapping
from typing import Any

from patchbot import lazy
from patchbot.recipes.core.values import Value
from patchbot.recipes.core.variables import Variables

MAX_SOURCE = 10_000
METHODS = lazy.regex(r"join|lower|upper|replace|remove(prefix|suffix)|r?split|r?partition|[lr]?strip")


def _trimmed(version: str, parts: int = 2) -> str:
    return ".".join(version.split(".")[:parts])


FUNCTIONS: dict[str, Callable[..., str]] = {
    "oe.utils.trim_version": _trimmed,
    "gnome_verdir": lambda version: version.rpartition(".")[0] or version,
    "xfce_verdir": _trimmed,
}
"""Those that a layer may take from another, which the repository lacks."""
BEYOND = (SyntaxError, ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError, MemoryError)


def parsed(source: str) -> ast.stmt | None:
    """The first statement."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source).body[0] if len(source) <= MAX_SOURCE else None
    except BEYOND:
        return None


def evaluated(source: Value, variables: Variables, definitions: Mapping[str, str]) -> Value:
    """`definitions` has the text of each `def` by its name."""
    evaluator = _Evaluator(variables, definitions)
    try:
        statement = parsed(source.shown) if source.known else None
        result = evaluator.value(statement.value, {}) if isinstance(statement, ast.Expr) else None
    except BEYOND:
        result = None
    if isinstance(result, str):
        return Value.computed(lambda *_: result, source, *evaluator.inputs)
    reason = "only the build can run this Python; give the variable under `variables`"
    return Value.unknown(reason, variables.place, source, *evaluator.inputs)


class _Evaluator:
    def __init__(self, variables: Variables, definitions: Mapping[str, str]) -> None:
        self._variables, self._definitions = variables, definitions
        self.inputs: list[Value] = []

    def value(self, node: ast.expr | None, names: Mapping[str, Any]) -> Any:
        """Raises one of BEYOND for anything else."""
        with self._variables.budget:
            result = self._value(node, names)
        self._variables.budget.spend(_size(result))
        return result

    def _value(self, node: ast.expr | None, names: Mapping[str, Any]) -> Any:
        match node:
            case None | ast.Name("d"):
                return None
            case ast.Constant(constant):
                return constant
            case ast.Name(name):
                return names[name]
            case ast.UnaryOp(ast.USub(), operand):
                return -self.value(operand, names)
            case ast.BinOp(left, ast.Add(), right):
                return self.value(left, names) + self.value(right, names)
            case ast.BoolOp(ast.Or(), [left, right]):
                return self.value(left, names) or self.value(right, names)
            case ast.Slice(lower, upper, step):
                return slice(*(self.value(each, names) for each in (lower, upper, step)))
            case ast.Subscript(whole, index):
                return self.value(whole, names)[self.value(index, names)]
            case ast.Call(function, arguments, []):
                return self._call(function, [self.value(argument, names) for argument in arguments], names)
        raise ValueError

    def _call(self, function: ast.expr, arguments: list[Any], names: Mapping[str, Any]) -> Any:
        name = ast.unparse(function)
        if name == "d.getVar":
            self.inputs.append(value := self._variables[arguments[0]])
            return value.shown if value.known else None
        if isinstance(function, ast.Attribute) and METHODS.fullmatch(function.attr):
            text = self.value(function.value, names)
            self._variables.budget.spend((len(text) + 1) * (1 + _size(arguments)))
            return getattr(str, function.attr)(text, *arguments)
        self._variables.budget.spend(len(source := self._definitions.get(name, "")))
        match parsed(source):
            case ast.FunctionDef(args=ast.arguments(args=parameters), body=[ast.Return(result)]):
                return self.value(result, dict(zip((each.arg for each in parameters), arguments, strict=True)))
        return FUNCTIONS[name](*arguments)


def _size(value: object) -> int:
    if isinstance(value, list | tuple):
        return len(value) + sum(map(_size, value))
    return len(value) if isinstance(value, str | bytes) else 0
