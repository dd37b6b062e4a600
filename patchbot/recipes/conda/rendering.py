"""A recipe as one platform's build sees it. What depends on anything else, such as Python's version, is kept."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.recipes.core.spans import Span
from patchbot.recipes.core.values import Value
from patchbot.recipes.dialects.jinja import Jinja, JinjaTerm
from patchbot.recipes.dialects.yaml import Node, parse
from patchbot.recipes.text import Text, TextLine
from patchbot.tree import Tree

PLATFORMS = {
    "linux-64": "",
    "osx-64": "",
    "win-64": "",
    "linux-aarch64": "aarch64",
    "linux-ppc64le": "ppc64le",
    "linux-s390x": "s390x",
    "linux-riscv64": "riscv64",
    "linux-armv7l": "armv7l",
    "linux-32": "linux32",
    "osx-arm64": "arm64",
    "win-32": "win32",
    "emscripten-wasm32": "emscripten|wasm32",
}
"""Each with what a recipe must mention to be read for it."""
NAMES = (
    "linux osx win emscripten wasi aarch64 arm64 ppc64le s390x riscv64 armv6l armv7l wasm32 linux32 linux64 win32 win64"
)
SECTIONS = ("context", "package", "recipe", "source", "cache", "build", "about")
SELECTOR = lazy.regex(r"\[([^\[\]]+)\]([^()\[\]]*)$")
EXPRESSION = lazy.regex(r"\$\{\{(.*?)(?:\}\}|\Z)", re.DOTALL)
NUMBER = lazy.regex(r"^[ \t]+number:[ \t]*([^\n#]+)", re.MULTILINE)


def facts_of(platform: str) -> dict[str, Any]:
    system, _, machine = platform.partition("-")
    return {
        **{name: name in (system, machine, system + machine) for name in NAMES.split()},
        "unix": system != "win",
        "x86": machine in ("32", "64"),
        "x86_64": machine == "64",
        "target_platform": platform,
        "host_platform": platform,
    }


class Rendering(Jinja):
    def __init__(
        self, tree: Tree, path: str, platform: str, given: Mapping[str, str], assumed: str | None = None
    ) -> None:
        super().__init__(tree, given, facts_of(platform), assumed)
        if not (text := self.open(path)):
            raise UsageError(f"{path} is missing.")
        self.is_meta = path.endswith("meta.yaml")
        """For conda-build, the file is a template of YAML. For rattler-build, it is YAML with expressions in it."""
        self.document = Value(Span(text, 0, len(text.content)))
        if self.is_meta:
            self.document = self.expand(Value(*(part for line in text.lines() for part in self._selected(text, line))))
        has_source = re.search(r"^(?:source|cache)\b", self.document.shown, re.MULTILINE)
        self.root = parse(self.document, SECTIONS if has_source else (*SECTIONS, "outputs"), self.budget, path)
        for name, node in self.root["context"].pairs():
            self.assign(name, self._typed(node))

    def value(self, node: Node) -> Value:
        written = node.scalar
        if self.is_meta:
            return written
        return self._paid(written.sub(EXPRESSION, lambda found: self.evaluate(written.group(found, 1)).value))

    def items(self, node: Node) -> Iterator[Node]:
        """Of a list, with what its `if` items may add."""
        for item in node.items():
            with self.budget:
                self.budget.spend(200)
                if not item["if"]:
                    yield item
                    continue
                guarded = " ".join(each.scalar.shown for key in ("then", "else") for each in item[key].items())
                truth = self.decide(item["if"].scalar, guarded)
                for key in ["then", "else"] if truth is None else ["then" if truth else "else"]:
                    yield from self.items(item[key])

    def field(self, node: Node, *keys: str) -> Value:
        """It is unknown if the key is there twice, under conditions that were not decided."""
        values = [self.value(each) for key in keys for each in node.every(key)]
        if len({value.shown for value in values}) > 1:
            reason = f"only the build can tell which {keys[0]} counts; give what decides it under `variables`"
            return Value.unknown(reason, next(iter(Value(*values).spans), None), *values)
        return values[-1] if values else Value()

    @property
    def is_skipped(self) -> bool:
        for skip in (item for node in self.root["build"].every("skip") for item in node.items()):
            is_sure = not any(span.overlaps(other) for span in skip.written.spans for other in self.unsure)
            if is_sure and self.evaluate(skip.scalar).truth:
                return True
        return False

    def build_numbers(self) -> Iterator[Span]:
        """Of the package and its outputs: the number itself, or the variable that it is computed from."""
        for found in NUMBER.finditer(self.document.shown):
            number = self.document.group(found, 1).strip(" \r\"'")
            if not self.is_meta:
                number = number.sub(EXPRESSION, lambda inner: self.evaluate(number.group(inner, 1)).value)  # noqa: B023
            named = (term.value.span for name, term in self.assigned if re.search("build|num", name, re.IGNORECASE))
            spans = [span for span in named if span and span in number.spans] or filter(None, [number.span])
            yield from (span for span in spans if span.text.isdecimal())

    def _selected(self, text: Text, line: TextLine) -> list[Span | str]:
        """conda-build takes any brackets at the end of a line for a selector, and any in a comment."""
        whole, code = Span.of_line(text, line), line.text.rstrip()
        self.budget.spend(30)
        if code.lstrip().startswith("#"):
            return ["\n"]
        found = SELECTOR.search(code)
        before = code[: found.start()].rpartition("#")[0] if found else ""
        if not found or not (before or (found.start() and not found[2])):
            return [whole]
        kept = whole.part(0, len(before) or found.start())
        truth = self.decide(Value(whole.part(*found.span(1))), kept.text)
        if truth is None:
            self.unsure.add(kept)
            if re.match(r"\s*\{%-?\s*set\b.*=", kept.text):
                return ["{% if undecided() %}", kept, "{% endif %}\n"]
        return [] if truth is False else [kept, "\n"]

    def _typed(self, node: Node) -> JinjaTerm:
        written = node.scalar
        if (whole := EXPRESSION.match(written.shown)) and whole.end() == len(written):
            return self.evaluate(written.group(whole, 1))
        value = self.value(node)
        is_plain = node.written.shown == value.shown and re.fullmatch(r"[1-9]\d{0,8}|0|true|false", value.shown)
        return self.evaluate(value) if is_plain else JinjaTerm(value.shown, value)
