"""A YAML file whose scalars are all strings, so that 1.10 stays 1.10, and whose every value knows its place."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NoReturn

import yaml
from msgspec import Struct
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from patchbot.errors import UsageError
from patchbot.recipes.text import Replacement, Text

MAX_SIZE = 2**20
MAX_DEPTH = 20
MAX_VALUES = 100_000
"""With every alias expanded."""
NULLS = ("", "~", "null", "Null", "NULL")
Keys = Sequence[str | int]
"""The way to a value, such as ("series", 0, "version")."""


class YamlFile(Struct, frozen=True):
    text: Text
    root: Node

    def data(self) -> object:
        """Dictionaries, lists and strings. A key without a value is left out."""
        budget = iter(range(MAX_VALUES))

        def plain(node: Node, depth: int) -> object:
            if next(budget, None) is None or depth > MAX_DEPTH:
                self._refuse(node, f"aliases expand past the limit of {MAX_VALUES:,} values or {MAX_DEPTH} levels")
            if isinstance(node, SequenceNode):
                return [plain(item, depth + 1) for item in node.value]
            if not isinstance(node, MappingNode):
                return node.value
            own = {key: plain(value, depth + 1) for key, (_, value) in self._pairs(node).items() if not _null(value)}
            if not isinstance(inherited := own.pop("<<", {}), dict):
                self._refuse(node, "`<<` takes one mapping")
            return inherited | own

        return plain(self.root, 0)

    def refuse(self, keys: Keys, problem: str) -> NoReturn:
        """Blames the line of the last of `keys` that the file spells out."""
        self._refuse(self._trail(keys)[-1][0], problem)

    def with_value(self, keys: Keys, new: str) -> bytes:
        return self._with_scalar(keys, new, is_key=False)

    def with_key(self, keys: Keys, new: str) -> bytes:
        return self._with_scalar(keys, new, is_key=True)

    def _with_scalar(self, keys: Keys, new: str, *, is_key: bool) -> bytes:
        trail = self._trail(keys)
        node = trail[-1][0 if is_key else 1]
        start = node.start_mark.index
        if len(trail) <= len(keys) or any(self.text.content[value.start_mark.index] == "&" for _, value in trail):
            self.refuse(keys, f"`{keys[-1]}` has to change, but is shared through an anchor. Write it out in place.")
        end = start + len(self.text.content[start : node.end_mark.index].rstrip())
        return self.text.replace([Replacement(start, end, scalar(new, getattr(node, "style", None)))])

    def _trail(self, keys: Keys) -> list[tuple[Node, Node]]:
        """The key and value nodes from the root on, as far as `keys` lead."""
        trail = [(self.root, self.root)]
        for key in keys:
            node = trail[-1][1]
            if isinstance(node, SequenceNode) and isinstance(key, int):
                trail.append((node.value[key], node.value[key]))
            elif isinstance(node, MappingNode) and (pair := self._pairs(node).get(str(key))):
                trail.append(pair)
            else:
                break
        return trail

    def _pairs(self, node: MappingNode) -> dict[str, tuple[Node, Node]]:
        pairs: dict[str, tuple[Node, Node]] = {}
        for key, value in node.value:
            if not isinstance(key, ScalarNode):
                self._refuse(key, "a value that starts with `{` or `[` needs quotes")
            if key.value in pairs:
                first = pairs[key.value][0].start_mark.line + 1
                self._refuse(key, f"`{key.value}` is repeated from line {first}. Remove one, or start a new `- ` item.")
            pairs[key.value] = key, value
        return pairs

    def _refuse(self, node: Node, problem: str) -> NoReturn:
        raise UsageError(f"{self.text.path}, line {node.start_mark.line + 1}: {problem}")


def scalar(value: str, style: str | None = None) -> str:
    """`value` as YAML on one line: in the quotes that `style` names, or in any where it needs them."""
    quotes = style if style in ("'", '"') else None
    listed = yaml.safe_dump([value], default_style=quotes, default_flow_style=True, allow_unicode=True, width=MAX_SIZE)
    return listed.strip()[1:-1]


def _null(node: Node) -> bool:
    return isinstance(node, ScalarNode) and not node.style and node.value in NULLS


@lru_cache(maxsize=2)  # A refresh reads the settings, and each series then edits them.
def parse_yaml(text: Text) -> YamlFile:
    if len(text.content) > MAX_SIZE:
        raise UsageError(f"{text.path} is larger than the limit of {MAX_SIZE >> 20} MiB")
    try:
        root = _BoundedLoader(text).get_single_node()
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        fix = ". A value with {version} in it needs quotes here." if "got '{'" in str(error.problem) else ""
        raise UsageError(f"{text.path}{line}: not valid YAML: {error.problem}{fix}") from None
    except yaml.reader.ReaderError as error:
        line = f", line {text.line_number(error.position)}"
        raise UsageError(f"{text.path}{line}: a control character, or not UTF-8. Save the file as UTF-8.") from None
    except (ValueError, OverflowError) as error:  # PyYAML lets these out for an escape or number past its range.
        raise UsageError(f"{text.path}: not valid YAML: {error}") from None
    if root is None:
        raise UsageError(f"{text.path} is empty. `patchbot init --force` writes it anew.")
    return YamlFile(text, root)


class _BoundedLoader(yaml.BaseLoader):
    def __init__(self, text: Text) -> None:
        super().__init__(text.content)
        self._path = text.path
        self._depth = self._values = 0

    def get_event(self) -> yaml.Event:
        event: yaml.Event = super().get_event()  # type: ignore[no-untyped-call]
        self._depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        self._values += 1
        if self._depth > MAX_DEPTH:
            raise UsageError(f"{self._path} is nested deeper than the limit of {MAX_DEPTH} levels")
        if self._values > MAX_VALUES:
            raise UsageError(f"{self._path} has more than the limit of {MAX_VALUES:,} values")
        return event
