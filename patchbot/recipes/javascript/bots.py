"""Whether Renovate or Dependabot is set up to bump a package."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

from msgspec import Struct

from patchbot.errors import UsageError
from patchbot.recipes.javascript.documents import read_document, section
from patchbot.recipes.text import read_text
from patchbot.tree import Tree

RENOVATE_FILES = (
    *(f"{folder}renovate.{kind}" for folder in ("", ".github/", ".gitlab/") for kind in ("json", "jsonc", "json5")),
    *(f".renovaterc{ending}" for ending in ("", ".json", ".jsonc", ".json5")),
)
NAME_MATCHERS = ("matchPackageNames", "matchDepNames")
ECOSYSTEMS = {"npm", "bun"}


class Bots(Struct, frozen=True):
    """Settings that cannot be read count as none: their bot stops too."""

    renovate: dict[str, Any] | None
    dependabot: list[dict[str, Any]]

    def bumping(self, package: str, manifest: str) -> str | None:
        if self.renovate is not None and _renovates(self.renovate, package, manifest):
            return "Renovate"
        return "Dependabot" if any(_updates(entry, package, manifest) for entry in self.dependabot) else None


def read_bots(tree: Tree) -> Bots:
    updates = []
    for path in (".github/dependabot.yml", ".github/dependabot.yaml"):
        with suppress(UsageError):
            document = read_document(tree, path)
            updates += _mappings(document.data, "updates") if document else []
    return Bots(_renovate_settings(tree), updates)


def _renovate_settings(tree: Tree) -> dict[str, Any] | None:
    with suppress(UsageError, ValueError, RecursionError):
        for text in filter(None, (read_text(tree, path) for path in RENOVATE_FILES)):
            import json5

            return section(json5.loads(text.content))
        manifest = read_document(tree, "package.json")
        return manifest.section(("renovate",)) if manifest and "renovate" in manifest.data else None
    return None


def _renovates(settings: dict[str, Any], package: str, manifest: str) -> bool:
    """Presets are not fetched, and a rule that depends on more than the name is taken not to switch it off."""
    enabled = settings.get("enabled") is not False and section(settings, "npm").get("enabled") is not False
    for rule in _mappings(settings, "packageRules"):
        conditions = [key for key in rule if key.startswith(("match", "exclude"))]
        known = [key for key in conditions if key in NAME_MATCHERS]
        applies = all(_matches(package, list(_strings(rule, key))) for key in known)
        if "enabled" in rule and applies and (known == conditions or rule["enabled"]):
            enabled = bool(rule["enabled"])
    managers = set(_strings(settings, "enabledManagers")) or ECOSYSTEMS
    is_ignored = any(path in manifest or fnmatchcase(manifest, path) for path in _strings(settings, "ignorePaths"))
    return enabled and not (
        is_ignored or managers.isdisjoint(ECOSYSTEMS) or package in _strings(settings, "ignoreDeps")
    )


def _matches(name: str, patterns: list[str]) -> bool:
    """Globs and `/regular expressions/`, of which a leading `!` excludes. Only an expression's plain start is read."""

    def fits(pattern: str) -> bool:
        if expression := re.fullmatch(r"/(\^?)(.*?)(\$?)/i?", pattern):
            plain = expression[2].replace("\\", "").replace(".*", "*")
            pattern = f"{'' if expression[1] else '*'}{plain}{'' if expression[3] else '*'}"
        return fnmatchcase(name, pattern)

    wanted = [pattern for pattern in patterns if not pattern.startswith("!")]
    return any(map(fits, wanted or ["*"])) and not any(fits(one[1:]) for one in patterns if one.startswith("!"))


def _updates(entry: dict[str, Any], package: str, manifest: str) -> bool:
    folder = f"/{posixpath.dirname(manifest)}"
    globs = (
        posixpath.normpath(f"/{glob.lstrip('/')}")
        for key in ("directory", "directories")
        for glob in _strings(entry, key)
    )

    def names(rule: dict[str, Any]) -> bool:
        return fnmatchcase(package, str(rule.get("dependency-name", "*")))

    return (
        not ECOSYSTEMS.isdisjoint(_strings(entry, "package-ecosystem"))
        and any(fnmatchcase(folder, glob) for glob in globs)
        and entry.get("open-pull-requests-limit") != 0
        and any(map(names, _mappings(entry, "allow") or [{}]))
        and not any(names(rule) for rule in _mappings(entry, "ignore") if rule.keys() == {"dependency-name"})
    )


def _strings(data: dict[str, Any], key: str) -> Iterator[str]:
    value = data.get(key)
    return (item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str))


def _mappings(data: dict[str, Any], key: str) -> list[dict[str, Any]]:
    value = data.get(key)
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
