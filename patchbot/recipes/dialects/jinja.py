"""Jinja templates. Jinja only parses their expressions; what they come to is worked out here, or stays unknown."""

import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from jinja2 import Environment, TemplateSyntaxError, nodes
from msgspec import Struct

from patchbot import lazy
from patchbot.recipes.core.ports import PATCH_FILE
from patchbot.recipes.core.spans import Span
from patchbot.recipes.core.values import Fragment, Value
from patchbot.recipes.core.variables import Variables
from patchbot.tree import Tree

TAG = lazy.regex(r"\{(?:#.*?(?:#\}|\Z)|\{(.*?)(?:\}\}|\Z)|%[-+]?\s*(\w*)(.*?)(?:[-+]?%\}|\Z))", re.DOTALL)
LITERAL = lazy.regex(r"""'([^']*)'|"([^"]*)"|\b(\d+(?:\.\d+)?)\b""")
BLOCKS = ("if", "for", "macro", "raw", "call", "filter")
MAX_EXPRESSION = 10_000


def _formatted(form: str, *values: Any) -> str:
    """Only with plain fields, since a width could ask for any amount of memory."""
    first, *rest = re.split(r"%[sd]|\{\}", form)
    values = tuple(values[0]) if len(values) == 1 and isinstance(values[0], list) else values
    return first + "".join(f"{value}{text}" for value, text in zip(values, rest, strict=True))


STRING_METHODS = "split rsplit replace lower upper title capitalize strip lstrip rstrip startswith endswith partition"
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(str, name) for name in [*STRING_METHODS.split(), "rpartition", "removeprefix", "removesuffix"]},
    **{name: getattr(operator, name) for name in ("eq", "ne", "lt", "gt", "add", "sub", "neg", "getitem", "not_")},
    "lteq": operator.le,
    "gteq": operator.ge,
    "in": lambda item, within: item in within,
    "notin": lambda item, within: item not in within,
    "mul": lambda left, right: int.__mul__(left, right) + 0,  # Never a string's.
    "join": lambda left, right="": left.join(right) if isinstance(left, str) else right.join(map(str, left)),
    "int": int,
    "float": float,
    "string": str,
    "trim": str.strip,
    "list": list,
    "length": len,
    "first": operator.itemgetter(0),
    "last": operator.itemgetter(-1),
    "slice": lambda value, *bounds: value[slice(*bounds)],
    "items": lambda *items: list(items),
    "format": _formatted,
}
"""Methods, filters and operators alike."""
OPERATORS = {"Not": "not_", "Mod": "format"}


class JinjaTerm(Struct, frozen=True):
    """What an expression comes to."""

    data: Any
    value: Value
    """As it would be printed. If this is unknown, `data` means nothing."""

    @classmethod
    def of(cls, data: Any) -> "JinjaTerm":
        return cls(data, Value(str(data)))

    @property
    def truth(self) -> bool | None:
        return bool(self.data) if self.value.known else None


class _Tag(Struct):
    name: str
    """Empty for plain text, and `{{` for an expression."""
    content: Value
    branches: "list[tuple[_Tag, list[_Tag]]]"


class Jinja(Variables):
    def __init__(
        self, tree: Tree, given: Mapping[str, str], facts: Mapping[str, Any], assumed: str | None = None
    ) -> None:
        """With `assumed`, that condition on patches holds and the other `undecided` ones do not."""
        super().__init__(tree, given)
        self._assumed = assumed
        self.undecided: dict[str, None] = {}
        self.bound = {name: JinjaTerm.of(data) for name, data in facts.items()}
        self.assigned: list[tuple[str, JinjaTerm]] = []
        self.unsure: set[Span] = set()
        """The text that is there only under a condition that the build decides."""

    def substitute(self, written: Value) -> Value:
        """Every branch that the build may take is in the result."""
        self.budget.spend(500 * written.shown.count("{"))
        return Value(*self._rendered(_blocks(written), is_sure=True))

    def assign(self, name: str, term: JinjaTerm, *, is_sure: bool = True) -> None:
        self.assigned.append((name, term))
        before = self.bound.get(name, JinjaTerm.of(None))
        self.bound[name] = term if is_sure else self._unknown(name, term, before)

    def evaluate(self, expression: Value) -> JinjaTerm:
        self.budget.spend(200 + 10 * len(expression))
        self.place = next(iter(expression.spans), self.place)
        node = _parsed(expression.shown) if len(expression) < MAX_EXPRESSION else None
        found = list(LITERAL.finditer(expression.shown))
        literals = {match[match.lastindex or 0]: expression.group(match, match.lastindex or 0) for match in found[::-1]}
        return self._term(node, literals) if node else self._unknown(expression.shown.strip()[:40])

    def decide(self, condition: Value, guarded: str) -> bool | None:
        """Whether it holds. `guarded` is the text that depends on it."""
        truth = self.evaluate(condition).truth
        if truth is not None or not PATCH_FILE.search(guarded):
            return truth
        self.undecided[words := " ".join(condition.shown.split())] = None
        return None if self._assumed is None else words == self._assumed

    def _rendered(self, tags: Sequence[_Tag], *, is_sure: bool) -> Iterator[Value]:
        for tag in tags:
            self.budget.spend(50)
            if not tag.name:
                self.unsure.update(() if is_sure else tag.content.spans)
                yield self._paid(tag.content)
            elif tag.name == "{{":
                yield self.evaluate(tag.content).value
            elif tag.name in ("set", "do"):
                self._set(tag, is_sure=is_sure)
            elif tag.name in ("if", "for"):
                with self.budget:
                    yield from (self._if if tag.name == "if" else self._for)(tag, is_sure)

    def _set(self, tag: _Tag, *, is_sure: bool) -> None:
        targets, equals, _ = tag.content.shown.partition("=") if tag.name == "set" else ("", "", "")
        term = self.evaluate(tag.content[len(targets + equals) :])
        names = re.findall(r"\w+", targets)
        for index, name in enumerate(names):
            part = self._apply("getitem", term, JinjaTerm.of(index)) if len(names) > 1 else term
            self.assign(name, part, is_sure=is_sure)

    def _if(self, tag: _Tag, is_sure: bool) -> Iterator[Value]:
        guarded = " ".join(each.content.shown for _, body in tag.branches for each in body)
        for head, body in tag.branches:
            truth = head.name == "else" or self.decide(head.content, guarded)
            is_sure = is_sure and truth is not None
            if truth is not False:
                yield from self._rendered(body, is_sure=is_sure)
            if truth:
                return

    def _for(self, tag: _Tag, is_sure: bool) -> Iterator[Value]:
        targets = re.split(r"\sin\b", tag.content.shown)[0]
        items, names = self.evaluate(tag.content[len(targets) + 3 :]), re.findall(r"\w+", targets)
        is_known = items.value.known and isinstance(items.data, list) and len(names) == 1
        outer = dict(self.bound)
        for index in range(len(items.data) if is_known else 1):
            for name in names:
                self.bound[name] = (
                    self._apply("getitem", items, JinjaTerm.of(index)) if is_known else self._unknown(name)
                )
            yield from self._rendered(tag.branches[0][1], is_sure=is_sure and is_known)
        self.bound = outer | {name: term for name, term in self.bound.items() if not term.value.known}

    def _term(self, node: Any, literals: Mapping[str, Value]) -> JinjaTerm:
        def term(inner: Any) -> JinjaTerm:
            with self.budget:
                return self._term(inner, literals) if inner else JinjaTerm.of(None)

        kind = type(node).__name__
        match node:
            case nodes.Const():
                return JinjaTerm(node.value, literals.get(str(node.value), Value(str(node.value))))
            case nodes.Name() if node.name in self.given:
                return JinjaTerm.of(self.given[node.name])
            case nodes.Name():
                found = self.bound.get(node.name) or self._unknown(node.name)
                return JinjaTerm(found.data, self._paid(found.value))
            case nodes.And() | nodes.Or():
                left, decides = term(node.left), kind == "Or"
                if left.truth is decides:
                    return left
                right = term(node.right)
                if left.truth is None:
                    return JinjaTerm.of(decides) if right.truth is decides and isinstance(right.data, bool) else left
                return right
            case nodes.CondExpr():
                if (test := term(node.test)).truth is None:
                    return JinjaTerm(None, Value.computed(str, Value(test.value, term(node.expr1).value)))
                return term(node.expr1) if test.truth else term(node.expr2) if node.expr2 else JinjaTerm.of("")
            case nodes.Concat():
                return JinjaTerm((value := Value(*(term(part).value for part in node.nodes))).shown, value)
            case nodes.Compare() if len(node.ops) == 1:
                return self._apply(node.ops[0].op, term(node.expr), term(node.ops[0].expr))
            case nodes.BinExpr():
                return self._apply(OPERATORS.get(kind, kind.lower()), term(node.left), term(node.right))
            case nodes.UnaryExpr():
                return self._apply(OPERATORS.get(kind, kind.lower()), term(node.node))
            case nodes.Getitem(arg=nodes.Slice() as part):
                return self._apply("slice", *map(term, (node.node, part.start, part.stop, part.step)))
            case nodes.Getitem():
                return self._apply("getitem", term(node.node), term(node.arg))
            case nodes.List() | nodes.Tuple():
                return self._apply("items", *map(term, node.items))
            case nodes.Filter(kwargs=[]):
                return self._apply(node.name, *map(term, (node.node, *node.args)))
            case nodes.Call(node=nodes.Getattr() as method, kwargs=[]):
                if isinstance(method.node, nodes.Name) and method.attr not in FUNCTIONS:  # It may change a list.
                    self.bound[method.node.name] = self._unknown(method.node.name, term(method.node))
                return self._apply(method.attr, *map(term, (method.node, *node.args)))
        return self._unknown("this expression")

    def _apply(self, name: str, *arguments: JinjaTerm) -> JinjaTerm:
        inputs = Value(*(argument.value for argument in arguments))
        if not inputs.known:
            return JinjaTerm(None, Value.computed(str, inputs))
        sizes = [len(argument.value) for argument in arguments] or [0]
        self.budget.spend(100 + sum(sizes) + (sizes[0] * sizes[-1] if name in ("join", "replace") else 0))
        with suppress(ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            data = FUNCTIONS[name](*(argument.data for argument in arguments))
            if name == "add" and isinstance(data, str):
                return JinjaTerm(data, inputs)
            is_same = arguments and str(data) == arguments[0].value.shown
            return JinjaTerm(data, arguments[0].value if is_same else Value(Fragment(str(data), None, inputs.spans)))
        return self._unknown(f"`{name}` here", *arguments)

    def _unknown(self, what: str, *inputs: JinjaTerm) -> JinjaTerm:
        reason = f"only the build can tell what {what} is; give it under `variables`"
        return JinjaTerm(None, Value.unknown(reason, self.place, *(term.value for term in inputs)))


def _blocks(template: Value) -> list[_Tag]:
    text, position = template.shown, 0
    top: list[_Tag] = []
    stack: list[_Tag] = []
    for match in TAG.finditer(text):
        body = stack[-1].branches[-1][1] if stack else top
        plain = template[position : match.start()]
        body.append(_Tag("", plain[: len(plain.shown.rstrip())] if match[0][2:3] == "-" else plain, []))
        position = match.end()
        while match[0][-3:-2] == "-" and text[position : position + 1].isspace():
            position += 1
        name = match[2] or ("{{" if match[1] else "#")
        tag = _Tag(name, template.group(match, 3) if match[2] else template.group(match, 1).strip("-"), [])
        if name.startswith("end"):
            del stack[-1:]
        elif name in ("elif", "else") and stack:
            stack[-1].branches.append((tag, []))
        else:
            body.append(tag)
            if name in BLOCKS or (name == "set" and "=" not in match[3]):
                tag.branches.append((tag, []))
                stack.append(tag)
    if stack:
        raise Value(stack[-1].content, template).spans[0].error(f"this `{stack[-1].name}` has no end")
    return [*top, _Tag("", template[position:], [])]


@lru_cache(maxsize=1024)
def _parsed(expression: str) -> nodes.Node | None:
    with suppress(TemplateSyntaxError, RecursionError, ValueError, SyntaxError):
        match Environment().parse(f"{{{{ {expression} }}}}").body:
            case [nodes.Output(nodes=[node])]:
                return node
    return None
