"""Dockerfiles, Makefiles and scripts, read loosely: their variables, and their lines with those filled in."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec import Struct

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.recipes.lists import nearness
from patchbot.recipes.text import Text, read_text
from patchbot.tree import Tree

BUILD_FILE = lazy.regex(
    r"(Dockerfile|Containerfile|(GNU)?[Mm]akefile|[Jj]ustfile|PKGBUILD|APKBUILD|CMakeLists\.txt|build|WORKSPACE|MODULE"
    r"|.*(?i:versions?)|\.requirements|template|Earthfile|Rakefile|conanfile|setup)(\.\w+)?"
    r"|.*\.(sh|bash|ps1|mk|env|cmake|bzl|bazel|nix|ini|wrap|rb|bat|SlackBuild|[Dd]ockerfile)|(Dockerfile|Containerfile)[.-].*"
)
DATA_FILE = lazy.regex(r".*\.(json|ya?ml|toml)")
NOT_THE_BUILD = lazy.regex(r".*(\.(patch|diff|md|rst|lock)|lock\.\w+|package\.json|patchbot\.yaml)")
LONGEST_LINE = 2000
LARGEST_DATA_FILE = 32 * 2**10
DEEPEST_REFERENCE = 8
ASSIGNMENT = lazy.regex(
    r"""(?:(?:ARG|ENV|export|readonly|local|set)\s+|set\(|: "?\$\{)?["']?(?P<name>[A-Za-z_][\w-]*)["']?"""
    r"""(?:\s*[:?]{0,2}=\s*|:?\s+)["']?"""
    r"""(?:\$\{(?P=name):?[-=])?(?P<value>(?:\$\{[\w-]+\}|\$\(\w+\)|[^\s"'])+?)\}?["']?\)?[,;]?\s*(?:\\|#.*)?$"""
)
REFERENCES = [
    lazy.regex(pattern)
    for pattern in (
        r"\$\{\{\s*(?:\w+\.)?(\w+)\s*\}\}",  # ${{ env.NAME }}
        r"(?<!\$)\{(\w+)\}",  # Python's "{name}"
        r"\$\((\w+)\)",
        r"\$\((?:(?:shell )?cat |< ?)(?:[^\s()]*/)?\.?([\w-]+)[\w.]*\)",  # $(cat VERSION), whose file is the variable
        r"\$(\w+)",
        r"%\((\w+)\)s",
        r"""\w+\[["'](\w+)["']\]""",  # VARS["NAME"]
    )
]
CONCATENATION = lazy.regex(r"""["'] \+ (?:\$\{)?(\w+)\}?(?: \+ ["'])?""")
APPLY = lazy.regex(r"\bgit\b.*? (am|apply) |(?:(?<![\w./-])patch|PATCH\w*\}?) .*-N?p ?[0-9]|\bquilt push")
REFERENCE = lazy.regex(r"\$\{(\w+(?:-\w+)*)\}")


class Statement(Struct, frozen=True):
    """A line that is no comment."""

    file: str
    number: int
    paragraph: int
    """Lines with no blank line between them have the same."""
    text: str

    @property
    def uniform(self) -> str:
        """With every use of a variable written as ${NAME}."""
        text = self.text
        for reference in REFERENCES:
            text = reference.sub(r"${\1}", text)
        return CONCATENATION.sub(r"${\1}", text)


class Variable(Struct, frozen=True):
    name: str
    value: str
    statement: Statement
    lead: str
    """What stands before the value on its line."""


class BuildFiles:
    def __init__(self, texts: Sequence[Text]) -> None:
        self.statements = {text.path: list(_statements(text)) for text in texts}
        self.variables = [variable for lines in self.statements.values() for variable in _variables(lines)]
        self._by_name: dict[str, list[Variable]] = defaultdict(list)
        for variable in self.variables:
            self._by_name[variable.name.strip("_").lower()].append(variable)

    def variable(self, name: str, file: str) -> Variable | None:
        """The file's own, or else the nearest file's. A value that is only handed in, as `$1` is, does not count."""
        known = [
            found for found in self._by_name[name.strip("_").lower()] if not re.match(r"\$\{?(\d|\w+:)", found.value)
        ]
        return max(known, key=lambda found: nearness(found.statement.file, file), default=None)

    def expanded(self, statement: Statement, kept: re.Pattern[str]) -> str:
        """With its variables filled in, but for the unknown ones and those whose value matches `kept`."""

        def value(use: re.Match[str]) -> str:
            found = self.variable(use[1], statement.file)
            return found.value if found and not kept.fullmatch(found.value) else use[0]

        text = statement.uniform
        for _ in range(DEEPEST_REFERENCE):
            text = REFERENCE.sub(value, text)[:LONGEST_LINE]
        return text

    def paragraph(self, statement: Statement) -> list[Statement]:
        return [other for other in self.statements[statement.file] if other.paragraph == statement.paragraph]

    def mentions(self, name: str) -> list[Statement]:
        word = re.compile(rf"(?<![\w.-]){re.escape(name)}(?![\w.-])")
        lines = (line for lines in self.statements.values() for line in lines)
        return [line for line in lines if name in line.text and word.search(line.text)]

    def applies_only_with(self, program: str) -> bool:
        commands = (
            found for lines in self.statements.values() for line in lines for found in APPLY.finditer(line.text)
        )
        return {f"git {found[1]}" if found[1] else "patch" for found in commands} == {program}

    def ignores_whitespace(self) -> bool:
        texts = (line.text for lines in self.statements.values() for line in lines)
        commands = (text for text in texts if APPLY.search(text) and "--abort" not in text)
        return {"--ignore-whitespace" in text or "--ignore-space-change" in text for text in commands} == {True}


def read_build_files(tree: Tree, files: Sequence[str], folder: str) -> BuildFiles:
    """Those in the folder of patches or above it, those that mention it, and the small data files that these read."""

    def is_above(path: str) -> bool:
        return f"{folder}/".startswith(posixpath.join(posixpath.dirname(path), ""))

    def named(kind: re.Pattern[str]) -> list[str]:
        return [
            path for path in files if kind.fullmatch(posixpath.basename(path)) and not NOT_THE_BUILD.fullmatch(path)
        ]

    mention = folder if folder != "." else "\0"
    texts = [text for text in _texts(tree, named(BUILD_FILE)) if is_above(text.path) or mention in text.content]
    code = "\n".join(text.content for text in texts)
    read = {text.path for text in texts}
    wanted = (
        path
        for path in named(DATA_FILE)
        if path not in read and (is_above(path) or path in code or f"{posixpath.dirname(path)}/$" in code)
    )
    return BuildFiles([*texts, *(text for text in _texts(tree, list(wanted)) if len(text.content) < LARGEST_DATA_FILE)])


def read_manifests(tree: Tree, files: Sequence[str], folder: str) -> BuildFiles:
    """The workflows, and the data files anywhere that mention the folder, such as snap/snapcraft.yaml."""
    workflows = tree.paths(".github/workflows")
    others = (path for path in files if DATA_FILE.fullmatch(path) and not NOT_THE_BUILD.fullmatch(path))
    texts = _texts(tree, [path for path in others if path not in workflows])
    mentioning = (text for text in texts if f"{folder}/" in text.content and len(text.content) < LARGEST_DATA_FILE)
    return BuildFiles([*_texts(tree, workflows), *mentioning])


def _texts(tree: Tree, paths: Sequence[str]) -> Iterator[Text]:
    for path in paths:
        with suppress(UsageError):  # Too large, or a link that leads outside.
            if (text := read_text(tree, path)) and text.path == path:
                yield text


def _statements(text: Text) -> Iterator[Statement]:
    paragraph = 0
    for line in text.lines():
        code = line.text.strip()
        paragraph += not code
        if code and not code.startswith("#") and len(code) < LONGEST_LINE:
            yield Statement(text.path, line.number, paragraph, code)


def _variables(statements: Sequence[Statement]) -> Iterator[Variable]:
    for statement in statements:
        if len(statements) == 1 and re.fullmatch(r"[\w.+-]+", statement.text):  # A file such as VERSION is one value.
            yield Variable(
                posixpath.basename(statement.file).strip(".").partition(".")[0], statement.text, statement, ""
            )
        elif assigned := ASSIGNMENT.match(statement.uniform):
            lead = statement.text.rpartition(assigned["value"])[0] if assigned["value"] in statement.text else ""
            yield Variable(assigned["name"], assigned["value"], statement, lead)
