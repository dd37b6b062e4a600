"""The variables that an easyconfig sets. One that a statement beyond this reader may have changed is unknown."""

import ast
from collections.abc import Mapping, Sequence
from typing import Any

from patchbot.errors import UsageError
from patchbot.recipes.easybuild.expressions import STRING_METHODS, Evaluator
from patchbot.recipes.easybuild.terms import UnreadableError


class Interpreter:
    def __init__(self, path: str, constants: Mapping[str, Any], given: Mapping[str, str]) -> None:
        """`given` stands in for the variables that turn out unknown."""
        self._evaluator, self._given = Evaluator(path), given
        nowhere = ast.Constant(None, lineno=1, col_offset=0)
        self.scope = {name: self._evaluator.wrap(value, nowhere) for name, value in {**constants, **given}.items()}
        self.skipped: list[ast.stmt] = []
        """The statements in branches that were not taken."""

    def follow(self, statements: Sequence[ast.stmt]) -> None:
        for statement in statements:
            try:
                self._follow(statement)
            except UnreadableError as error:
                self._forget(statement, error)

    def _follow(self, statement: ast.stmt) -> None:
        evaluator, scope = self._evaluator, self.scope
        match statement:
            case ast.Assign(targets, value):
                term = evaluator.term(value, scope)
                for target in targets:
                    evaluator.bind(target, term, scope)
                term.known()
            case ast.AugAssign(ast.Name(name) as target, ast.Add(), value):
                if isinstance((before := evaluator.term(target, scope)).value, list):
                    before.value.extend(evaluator.term(value, scope).items())
                else:
                    total = ast.copy_location(ast.BinOp(target, ast.Add(), value), statement)
                    scope[name] = evaluator.term(total, scope)
            case ast.Expr(ast.Call(ast.Attribute(subject, "append" | "extend" as method), [argument], [])):
                added = evaluator.term(argument, scope)
                items = evaluator.term(subject, scope).expect(list, "a list")
                items.extend(added.items() if method == "extend" else [added])
            case ast.If(test, body, otherwise):
                taken, skipped = (body, otherwise) if evaluator.plain(test, scope) else (otherwise, body)
                self.skipped += skipped
                self.follow(taken)
            case ast.For(target, items, body, []) if not _jumps(statement):
                size = sum(1 for _ in ast.walk(statement))
                for item in evaluator.term(items, scope).items():
                    evaluator.budget.spend(40 * size)
                    evaluator.bind(target, item, scope)
                    self.follow(body)
            case ast.Pass() | ast.Expr(ast.Constant()):
                pass
            case _:
                raise evaluator.unsupported(statement)

    def _forget(self, statement: ast.stmt, error: UnreadableError) -> None:
        for node in ast.walk(statement):
            match node:
                case ast.Name(name, ast.Store() | ast.Del()):
                    self.scope[name] = self._evaluator.wrap(self._given.get(name, error), node)
                case ast.Expr(ast.Call(ast.Name(name))) if name != "print":
                    raise UsageError(str(self._evaluator.unsupported(node)))  # It may change any variable at all.
                case ast.AugAssign(changed) | ast.Subscript(changed, _, ast.Store() | ast.Del()):
                    self._spoil(changed, error)
                case ast.Call(ast.Attribute(changed, method)) if method not in {"get", *STRING_METHODS}:
                    self._spoil(changed, error)

    def _spoil(self, changed: ast.expr, error: UnreadableError) -> None:
        """In place, since other variables may hold the same list or dictionary."""
        while isinstance(changed, ast.Subscript | ast.Attribute):
            changed = changed.value
        term = self.scope.get(changed.id) if isinstance(changed, ast.Name) else None
        unknown = self._evaluator.wrap(error, changed)
        if term and isinstance(term.value, list):
            term.value[:] = [unknown]
        elif term and isinstance(term.value, dict):
            term.value.update(dict.fromkeys([*term.value, "patches"], unknown))


def _jumps(loop: ast.stmt) -> bool:
    return any(isinstance(node, ast.Break | ast.Continue) for node in ast.walk(loop))
