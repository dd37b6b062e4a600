"""One `.eb` file, parsed and never run."""

import ast
import posixpath
import warnings
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import chain

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.recipes.easybuild.parts import Part
from patchbot.recipes.easybuild.spans import SyntaxEdits
from patchbot.recipes.easybuild.statements import Interpreter
from patchbot.recipes.easybuild.templates import ALIASES, CONSTANTS, dependency_templates, fill, package_templates
from patchbot.recipes.easybuild.terms import Term
from patchbot.recipes.text import Replacement, Text, as_text

MAX_SIZE = 2**20
MAX_ENTRIES = 5000
PYTHON_EASYBLOCK = lazy.regex(r"Python(Package|Bundle)$")


class Easyconfig:
    def __init__(self, text: Text, given: Mapping[str, str], syntax: ast.Module) -> None:
        variables = Interpreter(text.path, CONSTANTS, given)
        variables.follow(syntax.body)
        self.text, self.given, self.syntax = text, given, syntax
        self.parameters = {ALIASES.get(name, name): term for name, term in variables.scope.items()}
        self.skipped = variables.skipped

    @property
    def name(self) -> str:
        return self._required("name").string()

    @property
    def version(self) -> str:
        return self._required("version").string()

    @property
    def toolchain(self) -> tuple[str, str]:
        term = self._required("toolchain")
        if not {"name", "version"} <= (fields := term.fields()).keys():
            raise term.error("the toolchain needs a name and a version")
        return fields["name"].string(), fields["version"].string()

    @property
    def conventional_path(self) -> str:
        toolchain = "" if self.toolchain[0] == "system" else "-{}-{}".format(*self.toolchain)
        prefix, suffix = self._affix("versionprefix"), self._affix("versionsuffix")
        filename = f"{self.name}-{prefix}{self.version}{toolchain}{suffix}.eb"
        if "/" in filename:
            raise UsageError(f"{self.text.path}: {filename} cannot be the name of a file.")
        return posixpath.join(posixpath.dirname(self.text.path), filename)

    @cached_property
    def spans(self) -> SyntaxEdits:
        return SyntaxEdits(self.text, self.syntax)

    @cached_property
    def parts(self) -> list[Part]:
        """The package itself comes first."""
        version, templates = self._required("version"), self._templates(self.name, self.version)
        package = Part("package", self.name, version, self.parameters, templates, self._is_python("easyblock"))
        parts, entries = [], 0
        for part in chain([package], self._extensions(package), self._components(package)):
            entries += 1 + sum(len(part.listed(name)) for name in ("patches", "postinstallpatches"))
            if entries > MAX_ENTRIES:
                raise part.version.error(f"there are more extensions and patches than the limit of {MAX_ENTRIES:,}")
            parts.append(part)
        return parts

    def edited(self, replacements: Iterable[Replacement]) -> "Easyconfig":
        try:
            content = self.text.replace(replacements)
        except ValueError as error:  # They overlap, as where one list is both the patches and the checksums.
            raise UsageError(f"{error}.") from error
        return parse(as_text(self.text.path, content), self.given)

    def at_version(self, version: str) -> "Easyconfig":
        """With the literal that gives the version changed."""
        term = self._required("version")
        if not self.spans.is_literal(term.origin):
            raise term.error("the version is computed, so there is no one place in which to change it")
        return self.edited([self.spans.literal(term.origin, version)])

    def _required(self, parameter: str) -> Term:
        if parameter not in self.parameters:
            raise UsageError(f"{self.text.path} sets no {parameter}.")
        return self.parameters[parameter]

    def _affix(self, parameter: str) -> str:
        return fill(term, self.parts[0].templates) if (term := self.parameters.get(parameter)) else ""

    def _is_python(self, parameter: str) -> bool:
        term = self.parameters.get(parameter)
        return bool(term and isinstance(term.value, str) and PYTHON_EASYBLOCK.search(term.value))

    @cached_property
    def _shared_templates(self) -> dict[str, str]:
        templates = {"github_account": self.name.lower(), "bitbucket_account": self.name.lower(), **self.given}
        templates |= {"versionprefix": "", "versionsuffix": ""}
        templates["toolchain_name"], templates["toolchain_version"] = self.toolchain
        for name in ("github_account", "bitbucket_account", "versionprefix", "versionsuffix"):
            if (term := self.parameters.get(name)) and isinstance(term.value, str):
                templates[name] = term.value
            elif term:
                del templates[name]
        for name in ("dependencies", "builddependencies"):
            if (term := self.parameters.get(name)) and isinstance(term.value, list):
                for dependency in term.value:
                    templates |= dependency_templates(dependency)
        return templates

    def _templates(self, name: str, version: str, parameters: Mapping[str, Term] | None = None) -> dict[str, str]:
        account = (parameters or {}).get("github_account")
        own = {"github_account": account.string()} if account else {}
        return self._shared_templates | package_templates(name, version) | own

    def _extensions(self, package: Part) -> Iterator[Part]:
        defaults = self.parameters.get("exts_default_options")
        inherited = {name: term for name, term in self.parameters.items() if name == "source_urls"}
        on_pypi = package.on_pypi or self._is_python("exts_defaultclass")
        if self.name == "Python":  # Its easyblock sends extensions to PyPI, whatever its own `source_urls` are.
            inherited, on_pypi = {}, True
        for name, version, own in self._members(package, "exts_list"):
            parameters = inherited | (defaults.fields() if defaults else {}) | (own.fields() if own else {})
            templates = self._templates(name, package.fill(version), parameters)
            yield Part("extension", name, version, parameters, templates, on_pypi, own, package)

    def _components(self, package: Part) -> Iterator[Part]:
        defaults, on_pypi = self.parameters.get("default_component_specs"), self._is_python("default_easyblock")
        for name, version, own in self._members(package, "components"):
            parameters = (defaults.fields() if defaults else {}) | (own.fields() if own else {})
            templates = self._templates(name, package.fill(version), parameters)
            yield Part("component", name, version, parameters, templates, on_pypi, own, package)

    def _members(self, package: Part, parameter: str) -> Iterator[tuple[str, Term, Term | None]]:
        for member in package.listed(parameter):
            match member.known():
                case [name, version, *options]:
                    yield package.fill(name), version, options[0] if options else None


def parse(text: Text, given: Mapping[str, str]) -> Easyconfig:
    if len(text.content) > MAX_SIZE:
        raise UsageError(f"{text.path} is larger than the limit of {MAX_SIZE >> 20} MiB.")
    try:
        with warnings.catch_warnings(action="ignore"):  # Of odd escapes in strings, which real recipes are full of.
            syntax = ast.parse(text.content.encode(errors="replace").decode())
        return Easyconfig(text, given, syntax)
    except SyntaxError as error:
        raise UsageError(f"{text.path}, line {error.lineno or 1}: {error.msg}.") from error
    except ValueError as error:
        raise UsageError(f"{text.path} is not Python: {error}.") from error
    except (RecursionError, MemoryError) as error:
        raise UsageError(f"{text.path} is nested too deeply to be read.") from error
