"""JSON and YAML files whose keys and values can be changed in place, with every other byte kept."""

import json
from typing import Any

import yaml
from msgspec import Struct

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.recipes.text import Replacement, Text, as_text, read_text
from patchbot.tree import Tree

Keys = tuple[str, ...]
"""The way to a value, such as ("dependencies", "ms")."""
NOT_IN_YAML = lazy.regex("[\t\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


class DataDocument(Struct, frozen=True):
    text: Text
    data: dict[str, Any]

    @property
    def path(self) -> str:
        return self.text.path

    def section(self, keys: Keys) -> dict[str, Any]:
        return section(self.data, *keys)

    def strings(self, keys: Keys) -> dict[str, str]:
        return {key: value for key, value in self.section(keys).items() if isinstance(value, str)}

    def with_value(self, keys: Keys, value: str) -> "DataDocument":
        parent, index = self._find(keys)
        return self._with_scalar(parent.value[index][1], value)

    def with_key(self, keys: Keys, key: str) -> "DataDocument":
        if key != keys[-1] and key in self.section(keys[:-1]):
            raise UsageError(f"{self.path} lists {key} already. Remove it or {keys[-1]}.")
        parent, index = self._find(keys)
        return self._with_scalar(parent.value[index][0], key)

    def without(self, keys: Keys) -> "DataDocument":
        """A section goes with its last entry."""
        parent, index = self._find(keys)
        if len(parent.value) == 1 and len(keys) > 1:
            return self.without(keys[:-1])
        key, value = parent.value[index]
        start, end = key.start_mark.index, _end(value)
        if not parent.flow_style:
            start = self.text.content.rfind("\n", 0, start) + 1
            end = self.text.content.find("\n", end - 1) + 1 or len(self.text.content)
        elif index + 1 < len(parent.value):
            end = parent.value[index + 1][0].start_mark.index
        elif index:
            start = _end(parent.value[index - 1][1])
        return self._with(Replacement(start, end))

    def _with_scalar(self, node: yaml.ScalarNode, value: str) -> "DataDocument":
        if node.value == value:
            return self
        if node.style == '"':
            written = json.dumps(value, ensure_ascii=False)
        else:
            written = yaml.safe_dump(value, default_style="'" if node.style else None, width=2**20).partition("\n")[0]
        if self.text.content[node.start_mark.index] in "&|>":
            line = node.start_mark.line + 1
            raise UsageError(f"{self.path}, line {line} has to change. Write its value on one line, with no anchor.")
        return self._with(Replacement(node.start_mark.index, node.end_mark.index, written))

    def _with(self, replacement: Replacement) -> "DataDocument":
        return parse_document(as_text(self.path, self.text.replace([replacement])))

    def _find(self, keys: Keys) -> tuple[yaml.MappingNode, int]:
        """JSON is read as the YAML that it nearly is, since PyYAML tells where each value stands."""
        try:
            node: Any = yaml.compose(NOT_IN_YAML.sub(" ", self.text.content), yaml.BaseLoader)
            for key in keys:
                parent = node
                index = max(index for index, (name, _) in enumerate(parent.value) if name.value == key)
                node = parent.value[index][1]
        except (yaml.YAMLError, ValueError, RecursionError):
            raise UsageError(f"{self.path} has to change at {' > '.join(keys)}, but is written too oddly.") from None
        return parent, index


def section(data: Any, *keys: str) -> dict[str, Any]:
    """The mapping at `keys`; empty where there is none."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def read_document(tree: Tree, path: str) -> DataDocument | None:
    text = read_text(tree, path)
    return parse_document(text) if text else None


def parse_document(text: Text) -> DataDocument:
    is_yaml = text.path.endswith((".yaml", ".yml"))
    try:
        data = (yaml.safe_load(text.content) or {}) if is_yaml else json.loads(text.content)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        problem = " ".join(str(error).split())
        raise UsageError(f"{text.path} is not valid {'YAML' if is_yaml else 'JSON'}: {problem}") from None
    if not isinstance(data, dict):
        raise UsageError(f"{text.path} should hold keys with values")
    return DataDocument(text, data)


def _end(node: yaml.Node) -> int:
    """A block's own end lies past the comments that follow it."""
    is_block = isinstance(node, yaml.MappingNode) and not node.flow_style
    return _end(node.value[-1][1]) if is_block else int(node.end_mark.index)
