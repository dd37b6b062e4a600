"""The patchbot.yaml for a repository: an entry for each recipe or tree of recipes, then for the plain folders."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, count
from posixpath import commonprefix, dirname, splitext

import msgspec
import yaml
from msgspec import Struct, structs

from patchbot.errors import PatchbotError
from patchbot.project.discovery.folders import FolderReader, Questions, listed
from patchbot.project.discovery.matching import is_for_patches
from patchbot.project.discovery.trial import Trials
from patchbot.recipes import folder, is_glob, matches, read_recipes, systems_for
from patchbot.recipes.protocol import System
from patchbot.report import Failure
from patchbot.settings import SeriesSettings
from patchbot.tree import Tree
from patchbot.upstream import Access

MOST_ENTRIES = 10
"""With more recipes than this at one depth, a glob stands for them."""
GENERIC_FOLDERS = ("", ".", "patches", "patch", "files", "diffs")
HEADER = "# The patch series that patchbot carries. `patchbot schema settings` describes every key.\n"
UNKNOWN_VERSION = [
    '  # version: "1.2.3"  # The release that the patches apply to. Where the build names it, point there:',
    '  # version: {file: Dockerfile, pattern: "ARG VERSION={version}"}',
]
UNKNOWN_UPSTREAM = ["  # upstream:", "  #   git: https://example.org/project.git", '  #   tag: "v{version}"']


class ProposedSettings(Struct, frozen=True):
    text: str
    """The patchbot.yaml that `init` would write; empty where no series was found."""
    entries: tuple[SeriesSettings, ...]
    notes: tuple[str, ...]
    missing: tuple[str, ...]
    """What a person must add before `check` can work."""


def propose_settings(
    tree: Tree, name: str = "main", access: Access | None = None, questions: Questions | None = None
) -> ProposedSettings:
    """`name` is for a series that nothing else names. Without `access`, no patch is tried on a release."""
    files = [path for path in tree.paths() if not any(part.startswith(".") for part in path.split("/")[:-1])]
    folders = list(folder.discover(tree, files))
    recipes: list[SeriesSettings] = []
    missing: list[str] = []
    *systems, _ = systems_for(files)
    for system in systems:
        paths = list(system.discover(tree, files))
        claimed = set(system.claims(folders, paths, files))
        folders = [path for path in folders if path not in claimed]
        for entry in _entries(system, paths, files, name):
            recipes.append(entry)
            missing += _unreadable(tree, entry) if entry.path in paths else []

    notes = []
    globs = [entry.path.split("/") for entry in recipes if is_glob(entry.path)]
    is_crowded = globs and len(folders) > MOST_ENTRIES
    if strays := [path for path in folders if is_crowded or any(matches(path.split("/"), glob) for glob in globs)]:
        notes.append(f"Left out, as patches without a recipe in a tree of recipes: {listed(strays)}.")
        folders = [path for path in folders if path not in strays]
    reader = FolderReader(tree, files, Trials(tree, access), questions)
    for path in sorted(folders, key=is_for_patches, reverse=True):
        reader.add(path, _label(path) or name)

    entries = _distinctly_named([*recipes, *reader.found.entries])
    text = "".join(_written(entry, is_folder=index >= len(recipes)) for index, entry in enumerate(entries))
    return ProposedSettings(
        text and f"{HEADER}series:\n{text}",
        tuple(entries),
        (*notes, *reader.found.notes),
        (*missing, *reader.found.missing),
    )


def _entries(system: System, paths: Sequence[str], files: Sequence[str], name: str) -> Iterator[SeriesSettings]:
    recipe_files = set(paths).intersection(files)
    if len(paths) > MOST_ENTRIES and recipe_files != set(paths):
        # A glob of files and one of folders would both cover the same packages.
        paths = [dirname(path) or "." if path in recipe_files else path for path in paths]
    by_shape = defaultdict(list)
    for path in paths:
        by_shape[path.count("/"), splitext(path)[1] if path in recipe_files else ""].append(path)
    for (_, suffix), alike in by_shape.items():
        if len(alike) <= MOST_ENTRIES:
            for path in alike:
                package = system.package_name(path) or system.package_name(f"{name}/{path}")  # As in curl-feedstock.
                yield SeriesSettings(name=package.lstrip("-") or name, path=path)
            continue
        columns = [set(column) for column in zip(*(path.split("/") for path in alike), strict=True)]
        parts = [column.pop() if len(column) == 1 else "*" for column in columns]
        glob = "/".join(parts) + (suffix if parts[-1] == "*" else "")
        yield SeriesSettings(name=_label(dirname(commonprefix(alike))) or name, path=glob)


def _label(path: str) -> str:
    return next((part for part in reversed(path.split("/")) if part not in GENERIC_FOLDERS), "").lstrip("-")


def _unreadable(tree: Tree, entry: SeriesSettings) -> list[str]:
    try:
        return [f"{item.name}: {item.message}" for item in read_recipes(tree, entry) if isinstance(item, Failure)]
    except PatchbotError as error:
        return [f"{entry.name}: {error}"]


def _distinctly_named(entries: Sequence[SeriesSettings]) -> list[SeriesSettings]:
    named: dict[str, SeriesSettings] = {}
    for entry in entries:
        numbered = (f"{entry.name}-{number}" for number in count(2))
        by_folder = [] if is_glob(entry.path) else [f"{entry.name}-{_label(entry.path)}"]
        options = chain([entry.name], by_folder if _label(entry.path) not in ("", entry.name) else [], numbered)
        name = next(name for name in options if name not in named)
        named[name] = structs.replace(entry, name=name)
    return list(named.values())


def _written(entry: SeriesSettings, *, is_folder: bool) -> str:
    """With what a folder of patches still lacks as comments to fill in."""
    data = {key: value for key, value in msgspec.to_builtins(entry).items() if value != {}}
    lines = yaml.safe_dump([data], sort_keys=False, allow_unicode=True, width=1000).splitlines()
    if is_folder and entry.version is None:
        lines += UNKNOWN_VERSION
    if is_folder and entry.upstream is None and not any(place.submodule for _, place in entry.locations):
        lines += UNKNOWN_UPSTREAM
    return "".join(f"  {line}\n" for line in lines)
