"""The value of a Python expression, as far as it follows from literals. Nothing that a recipe names is called."""

import ast
from collections import ChainMap
from collections.abc import Iterator, MutableMapping
from typing import Any

from patchbot import lazy
from patchbot.recipes.core.budget import Budget
from patchbot.recipes.easybuild.terms import Term, UnreadableError, plain

Scope = MutableMapping[str, Term]

STRING_METHODS = {"format", "join", "lower", "lstrip", "replace", "rsplit", "rstrip", "split", "strip", "upper"}
FANCY_FORMAT = lazy.regex(r"%(\([^)]{0,99}\))?[-#+ .\d]{0,9}(\*|\d{3})")
FANCY_FIELD = lazy.regex(r"\{\w*[.:!\[]")


class Evaluator:
    def __init__(self, path: str) -> None:
        self.path, self._line = path, 1
        self.budget = Budget(lambda: f"{path}, line {self._line}")

    def term(self, node: ast.expr, scope: Scope) -> Term:
        """Never fails for what is merely unknown: that matters only to whoever needs the value."""
        self._line = node.lineno
        try:
            with self.budget:
                value = self._value(node, scope)
        except UnreadableError as error:
            value = error
        except (TypeError, ValueError, LookupError, ArithmeticError) as error:
            value = UnreadableError(self.path, node, f"this expression fails ({type(error).__name__})")
        value, origin = (value.value, value.origin) if isinstance(value, Term) else (value, node)
        self.budget.spend(20 + (len(value) if isinstance(value, str | list | tuple | dict) else 0))
        return Term(value, self.path, node, origin)

    def plain(self, node: ast.expr, scope: Scope) -> Any:
        return plain(self.term(node, scope), self.budget)

    def wrap(self, value: Any, node: ast.expr) -> Term:
        if isinstance(value, dict):
            value = {key: self.wrap(item, node) for key, item in value.items()}
        elif isinstance(value, list | tuple):
            value = type(value)(self.wrap(item, node) for item in value)
        return Term(value, self.path, node, node)

    def bind(self, target: ast.expr, term: Term, scope: Scope) -> None:
        match target:
            case ast.Name(name):
                scope[name] = term
            case ast.Tuple(targets) | ast.List(targets) if len(targets) == len(term.items()):
                for inner, item in zip(targets, term.items(), strict=True):
                    self.bind(inner, item, scope)
            case _:
                raise self.unsupported(target)

    def unsupported(self, node: ast.expr | ast.stmt) -> UnreadableError:
        return UnreadableError(self.path, node, "this cannot be read without running the recipe")

    def _value(self, node: ast.expr, scope: Scope) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name) if name in scope:
                return scope[name]
            case ast.Name(name):
                raise UnreadableError(self.path, node, f"{name} is not known here; give it under `variables`")
            case ast.List(items) | ast.Set(items):
                return [self.term(item, scope) for item in self._unstarred(items)]
            case ast.Tuple(items):
                return tuple(self.term(item, scope) for item in self._unstarred(items))
            case ast.Dict(keys, values) if None not in keys:
                return {self.plain(k, scope): self.term(v, scope) for k, v in zip(keys, values, strict=True) if k}
            case ast.JoinedStr(pieces):
                return "".join(self.plain(piece, scope) for piece in pieces)
            case ast.FormattedValue(value, -1, None):
                return str(self.plain(value, scope))
            case ast.BinOp(left, operator, right):
                return self._operation(node, self.term(left, scope), operator, self.term(right, scope))
            case ast.UnaryOp(ast.USub(), operand):
                return -self.plain(operand, scope)
            case ast.Subscript(container, ast.Slice(lower, upper, step)):
                bounds = (bound and self.plain(bound, scope) for bound in (lower, upper, step))
                return self.term(container, scope).known()[slice(*bounds)]
            case ast.Subscript(container, index):
                return self.term(container, scope).known()[self.plain(index, scope)]
            case ast.Compare(left, [ast.Eq() | ast.NotEq() as operator], [right]):
                return (self.plain(left, scope) == self.plain(right, scope)) == isinstance(operator, ast.Eq)
            case ast.Compare(left, [ast.In() | ast.NotIn() as operator], [right]):
                return (self.plain(left, scope) in self.plain(right, scope)) == isinstance(operator, ast.In)
            case ast.IfExp(test, body, otherwise):
                return self.term(body if self.plain(test, scope) else otherwise, scope)
            case ast.ListComp(item, [loop]) | ast.GeneratorExp(item, [loop]):
                return [self.term(item, inner) for inner in self._turns(loop, scope)]
            case ast.Call(ast.Attribute(subject, method), arguments, []) if method in STRING_METHODS:
                return self._string_method(
                    node, self.term(subject, scope), method, [self.plain(a, scope) for a in arguments]
                )
        raise self.unsupported(node)

    def _unstarred(self, items: list[ast.expr]) -> list[ast.expr]:
        for item in items:
            if isinstance(item, ast.Starred):
                raise self.unsupported(item)
        return items

    def _turns(self, loop: ast.comprehension, scope: Scope) -> Iterator[Scope]:
        for item in self.term(loop.iter, scope).items():
            inner = ChainMap({}, scope)
            self.bind(loop.target, item, inner)
            if all(self.plain(test, inner) for test in loop.ifs):
                yield inner

    def _operation(self, node: ast.expr, left: Term, operator: ast.operator, right: Term) -> Any:
        match operator, left.known(), right.known():
            case ast.Add(), first, second:
                return first + second
            case ast.Mod(), str(template), _ if not FANCY_FORMAT.search(template):
                arguments = plain(right, self.budget)
                self.budget.spend(template.count("%") * len(str(arguments)))
                return template % arguments
            case (ast.Mult(), str() | list() as repeated, int(times)) | (ast.Mult(), int(times), list() as repeated):
                self.budget.spend(len(repeated) * abs(times))
                return repeated * times
        raise self.unsupported(node)

    def _string_method(self, node: ast.expr, subject: Term, method: str, arguments: list[Any]) -> Term:
        string = subject.string()
        if method == "format" and FANCY_FIELD.search(string):
            raise self.unsupported(node)
        self.budget.spend(len(string) * len(str(arguments)))
        return self.wrap(getattr(string, method)(*arguments), node)
