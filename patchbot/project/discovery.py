"""Finds the series in a repository and proposes settings for them."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import msgspec
import yaml
from msgspec import Struct, structs

from patchbot.errors import PatchbotError
from patchbot.project.buildfiles import find_pin
from patchbot.recipes import folder, is_glob, matches, read_recipes, systems_for
from patchbot.report import Failure
from patchbot.settings import SeriesSettings
from patchbot.tree import Tree

MOST_ENTRIES = 10
"""With more recipes than this at one depth, a glob stands for them."""
RECIPE_FILE = re.compile(r"\.(eb|spec)$")
GENERIC_FOLDERS = ("", ".", "patches", "patch", "debian", "files", "diffs", "SPECS", "SOURCES")
HEADER = "# The patch series that patchbot carries. `patchbot schema settings` describes every key.\n"


class Proposal(Struct, frozen=True):
    text: str
    """The patchbot.yaml that `init` would write; empty where no series was found."""
    notes: tuple[str, ...]
    entries: tuple[SeriesSettings, ...]


def propose_settings(tree: Tree, name: str = "main") -> Proposal:
    """`name` is for a series at the top of the repository that nothing else names."""
    files = [path for path in tree.paths() if not any(part.startswith(".") for part in path.split("/")[:-1])]
    entries: list[SeriesSettings] = []
    notes: list[str] = []
    *systems, _ = systems_for(files)
    recipes = [list(system.discover(tree, files)) for system in systems]
    for paths in recipes:
        for path, label in _grouped(paths):
            entries.append(SeriesSettings(name=label or name, path=path))
            notes += _unreadable(tree, entries[-1]) if path in paths else []
    folders = _unclaimed(list(folder.discover(tree, files)), [path for paths in recipes for path in paths], files)
    globs = [entry.path.split("/") for entry in entries if is_glob(entry.path)]
    if strays := [path for path in folders if any(matches(path.split("/"), glob) for glob in globs)]:
        notes.append(f"Left out, as patches without a recipe in a tree of recipes: {', '.join(strays)}.")
        folders = [path for path in folders if path not in strays]
    for path in folders:
        entry = SeriesSettings(name=_label(path), path=path)
        entry, found = find_pin(tree, files, entry, alone=len(folders) == 1)
        entries.append(structs.replace(entry, name=entry.name or name))
        notes += found
    entries = _distinctly_named(entries)
    wanting = [entry.path in folders for entry in entries]
    text = HEADER + "series:\n" + "".join(map(_written, entries, wanting)) if entries else ""
    return Proposal(text, tuple(notes), tuple(entries))


def _grouped(paths: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Values for `path`, each with a name."""
    if len(paths) > MOST_ENTRIES and not all(map(RECIPE_FILE.search, paths)):
        # A glob of files and one of folders would both cover the same packages.
        paths = [posixpath.dirname(path) or "." if RECIPE_FILE.search(path) else path for path in paths]
    by_shape = defaultdict(list)
    for path in paths:
        found = RECIPE_FILE.search(path)
        by_shape[path.count("/"), found[0] if found else ""].append(path)
    for (_, suffix), alike in by_shape.items():
        if len(alike) <= MOST_ENTRIES:
            yield from ((path, _label(path)) for path in alike)
            continue
        columns = [set(column) for column in zip(*(path.split("/") for path in alike), strict=True)]
        parts = [column.pop() if len(column) == 1 else "*" for column in columns]
        glob = "/".join(parts) + (suffix if parts[-1] == "*" else "")
        yield glob, _label(glob.partition("*")[0].rstrip("/"))


def _label(path: str) -> str:
    """The package's name as its path tells it; empty where it does not."""
    parts = re.sub(r"\.spec$|-[0-9][^/]*\.eb$|\.eb$", "", path).split("/")
    return next((part for part in reversed(parts) if part not in GENERIC_FOLDERS), "").lstrip("-")


def _unclaimed(folders: Sequence[str], recipes: Sequence[str], files: Sequence[str]) -> list[str]:
    """Less the folders that hold a recipe's patches, even where the newest easyconfig there lists none."""
    beside_specs = {posixpath.dirname(path) for path in recipes if path.endswith(".spec")}
    beside_specs |= {posixpath.join(posixpath.dirname(home), "SOURCES") for home in beside_specs}
    homes = {_plain(path) for path in recipes} | {posixpath.dirname(path) for path in files if path.endswith(".eb")}

    def claimed(path: str) -> bool:
        parts = path.split("/")
        return path in beside_specs or any("/".join(parts[:length]) in homes for length in range(len(parts) + 1))

    return [path for path in folders if not claimed(_plain(path))]


def _plain(folder: str) -> str:
    return "" if folder == "." else folder


def _unreadable(tree: Tree, entry: SeriesSettings) -> list[str]:
    try:
        return [f"{item.name}: {item.message}" for item in read_recipes(tree, entry) if isinstance(item, Failure)]
    except PatchbotError as error:
        return [f"{entry.name}: {error}"]


def _distinctly_named(entries: Sequence[SeriesSettings]) -> list[SeriesSettings]:
    names = [entry.name for entry in entries]
    return [
        structs.replace(entry, name=f"{entry.name}-{names[: index + 1].count(entry.name)}")
        if entry.name in names[:index]
        else entry
        for index, entry in enumerate(entries)
    ]


def _written(entry: SeriesSettings, is_folder: bool) -> str:
    """With what a folder of patches still lacks as comments to fill in."""
    data = {key: value for key, value in msgspec.to_builtins(entry).items() if value}
    lines = yaml.safe_dump([data], sort_keys=False, allow_unicode=True, width=1000).splitlines()
    if is_folder and entry.version is None:
        lines += [
            '  # version: "1.2.3"  # The release that the patches apply to. Where the build names it, point there:',
            '  # version: {file: Dockerfile, pattern: "ARG VERSION={version}"}',
        ]
    if is_folder and entry.upstream is None:
        lines += ["  # upstream:", "  #   git: https://example.org/project.git", '  #   tag: "v{version}"']
    return "".join(f"  {line}\n" for line in lines)
