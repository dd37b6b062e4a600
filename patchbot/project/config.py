"""Loads patchbot.yaml. Whatever is wrong with it is named with its line and, where one is likely, the fix."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NoReturn

import msgspec

from patchbot.errors import UsageError
from patchbot.project.yamlfile import Keys, YamlFile, parse_yaml
from patchbot.recipes.text import Text, read_text
from patchbot.settings import (
    SETTINGS_FILE,
    CommitSettings,
    ForgeSettings,
    Location,
    PatchSettings,
    ReleaseSettings,
    SeriesSettings,
    Settings,
    SettingsSection,
    UpstreamSettings,
)
from patchbot.tree import Tree, inside

SECTIONS: dict[str, type[SettingsSection]] = {
    "": Settings,
    "series": SeriesSettings,
    "upstream": UpstreamSettings,
    "version": Location,
    "checksum": Location,
    "commit": Location,
    "unrelated": Location,
    "releases": ReleaseSettings,
    "patches": PatchSettings,
    "github": ForgeSettings,
    "forge": ForgeSettings,
    "commits": CommitSettings,
}
"""By the key that each stands under."""
KINDS = {"object": "keys with values", "array": "a list", "str": "text", "int": "a number", "bool": "true or false"}


def load_settings(tree: Tree) -> Settings:
    text = read_text(tree, SETTINGS_FILE)
    if text is None:
        raise UsageError(f"There is no {SETTINGS_FILE}. `patchbot init` writes one.")
    return _parsed(text)


@lru_cache(maxsize=4)
def _parsed(text: Text) -> Settings:
    """Each of a thousand series may ask."""
    return settings_in(parse_yaml(text))


def settings_in(file: YamlFile) -> Settings:
    try:
        settings = msgspec.convert(file.data(), Settings, strict=False)
    except msgspec.ValidationError as error:
        _explain(file, str(error))
    if settings.forge and settings.github:
        file.refuse(("forge",), "`forge` and `github` are two names for one section. Keep one")
    names = set()
    for index, entry in enumerate(settings.series):
        if entry.name in names:
            file.refuse(("series", index, "name"), f"two series are named `{entry.name}`")
        names.add(entry.name)
        for keys, problem in _problems(entry):
            file.refuse(("series", index, *keys), problem)
    return settings


def _problems(entry: SeriesSettings) -> Iterator[tuple[Keys, str]]:
    if not re.fullmatch(r"[^\s-].*", entry.name) or re.search("[\0-\x1f\x7f-\x9f\ud800-\udfff]", entry.name):
        yield ["name"], "a name is one line of text that does not start with `-`"
    if inside(entry.path) is None:
        yield ["path"], f"`{entry.path}` leads outside the repository"
    if isinstance(entry.version, str) and not re.fullmatch(r"\w\S*", entry.version):
        yield ["version"], f"`{entry.version}` is no version"
    lines = [("unrelated", item) for item in entry.unrelated if isinstance(item, Location)]
    for key, location in [*entry.locations, *lines]:
        if location.submodule and key not in ("version", "commit"):
            yield [key], "`submodule` goes under `version` or `commit`"
        elif location.submodule and (location.file or location.pattern):
            yield [key], "give either `submodule`, or `file` and `pattern`"
        elif not (location.submodule or (location.file and location.pattern)):
            yield [key], f"`{'pattern' if location.file else 'file'}` is missing"


def _explain(file: YamlFile, error: str) -> NoReturn:
    """Puts msgspec's "PROBLEM - at `$.series[0].name`" in the words of someone who writes YAML."""
    problem, _, place = error.partition(" - at `$")
    keys: list[str | int] = [int(key) if key.isdigit() else key for key in re.findall(r"\w+", place)]
    section = next((key for key in reversed(keys) if isinstance(key, str)), "")
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        file.refuse([*keys, unknown[1]], f"unknown key `{unknown[1]}`. {_likely_fix(unknown[1], section)}")
    if missing := re.fullmatch(r"Object missing required field (`.*`)", problem):
        file.refuse(keys, f"{missing[1]} is missing")
    subject = f"`{section}`" if section else "the file"
    if expected := re.match(r"Expected `([\w |]+)`, got", problem):
        kinds = " or ".join(KINDS[kind] for kind in expected[1].split(" | ") if kind in KINDS)
        file.refuse(keys, f"{subject} takes {kinds}")
    file.refuse(keys, f"{subject}: {problem.replace('enum ', '')}")


def _likely_fix(key: str, section: str) -> str:
    from difflib import get_close_matches

    known = SECTIONS[section].__struct_fields__
    if home := next((name for name, other in SECTIONS.items() if key in other.__struct_fields__), None):
        return f"It belongs under `{home}`: check its indentation."
    if close := get_close_matches(key.lower(), known, n=1):
        return f"Did you mean `{close[0]}`?"
    return f"The keys here are {', '.join(known)}."
