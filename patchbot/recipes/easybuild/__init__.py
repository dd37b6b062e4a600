"""EasyBuild: easyconfigs, which list patches that many of them share."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from patchbot.errors import UsageError
from patchbot.recipes.easybuild.easyconfig import Easyconfig
from patchbot.recipes.easybuild.reading import Variant, read_variant
from patchbot.recipes.easybuild.rewriting import rewrite_variants
from patchbot.recipes.easybuild.selection import packages_in
from patchbot.recipes.probing import upstream_or_hint
from patchbot.recipes.protocol import Bump, Rewrite
from patchbot.report import Failure
from patchbot.series import Patch, Series
from patchbot.settings import SeriesSettings
from patchbot.tree import Tree, follow_links

ARCHIVE_FOLDER = "__archive__"


class EasyBuildRecipe(Struct, frozen=True):
    path: str
    series: Series
    tree: Tree
    variants: Sequence[Variant]

    def rewrite(self, bump: Bump) -> Rewrite:
        return rewrite_variants(self.tree, self.series, self.variants, bump)


def discover(tree: Tree, paths: Sequence[str]) -> Iterator[str]:
    for folder, files in _by_folder(_unarchived(paths)).items():
        if any(b"patches" in file.content for file in tree.read(files).values()):
            packages = packages_in(tree, files, SeriesSettings(name=folder, path=folder))
            if any(package.error or any(map(_has_patches, package.configs)) for package in packages):
                yield files[0] if len(files) == 1 else folder or "."


def recognises(tree: Tree, path: str) -> bool:
    return bool(_easyconfigs_at(tree, path))


def read(tree: Tree, paths: Sequence[str], entry: SeriesSettings) -> Iterator[EasyBuildRecipe | Failure]:
    folders = _by_folder(file for path in _unarchived(paths) or paths for file in _easyconfigs_at(tree, path))
    packages = [package for files in folders.values() for package in packages_in(tree, files, entry)]
    names = Counter(package.name for package in packages)
    for package in packages:
        own_name = package.name if names[package.name] == 1 else posixpath.join(package.folder, package.name)
        name = entry.name if len(packages) == 1 else f"{entry.name}/{own_name}"
        try:
            if package.error:
                raise package.error
            if len(packages) == 1 or any(map(_has_patches, package.configs)):
                yield _recipe(tree, name, package.configs, entry)
        except UsageError as error:
            yield Failure(name, str(error), error.exit_status)


def _unarchived(paths: Iterable[str]) -> list[str]:
    return [path for path in paths if ARCHIVE_FOLDER not in path.split("/")]


def _easyconfigs_at(tree: Tree, path: str) -> list[str]:
    if path.endswith(".eb"):
        return [path]
    folder = follow_links(tree, path)
    return _by_folder(tree.paths(folder)).get(folder, [])


def _by_folder(paths: Iterable[str]) -> dict[str, list[str]]:
    folders = defaultdict(list)
    for path in dict.fromkeys(paths):
        if path.endswith(".eb"):
            folders[posixpath.dirname(path)].append(path)
    return folders


def _has_patches(config: Easyconfig) -> bool:
    try:
        return any(not entry.copied for part in config.parts for entry in part.entries())
    except UsageError:
        return "patches" in config.text.content  # Reading it will give the reason.


def _recipe(tree: Tree, name: str, configs: Sequence[Easyconfig], entry: SeriesSettings) -> EasyBuildRecipe:
    first, *others = sorted((read_variant(tree, c, entry.strip) for c in configs), key=lambda v: -len(v.patches))
    if not (first.patches or first.index or first.part.listed("sources")):
        unchecked = f" Not checked: {', '.join(first.unchecked)}." if first.unchecked else ""
        raise UsageError(f"{first.config.text.path} has no source that goes by its version.{unchecked}")
    upstream = upstream_or_hint(entry.upstream, first.upstream)
    variants = [first, *(other for other in others if _origin(other) == _origin(first))]
    left_out = [other.config.text.path for other in others if _origin(other) != _origin(first)]
    notes = [f"Left out, for it has another source: {path}." for path in left_out]
    notes += dict.fromkeys(f"Not checked: {unchecked}." for variant in variants for unchecked in variant.unchecked)
    patches = _merged([list(variant.patches.values()) for variant in variants])
    if any(tuple(variant.patches.values()) != patches for variant in variants):
        notes.append("The variants list different patches, which were checked together as one series.")
    series = Series(name, first.config.version, upstream, patches, notes=tuple(notes))
    return EasyBuildRecipe(first.config.text.path, series, tree, variants)


def _origin(variant: Variant) -> list[str]:
    return [source.address for source in variant.part.sources()[:1]]


def _merged(lists: Sequence[Sequence[Patch]]) -> tuple[Patch, ...]:
    """Each patch that only a later list has goes after the one that it follows there."""
    merged = list(lists[0])
    for patches in lists[1:]:
        position = 0
        for patch in patches:
            if patch not in merged:
                merged.insert(position, patch)
            position = merged.index(patch) + 1
    return tuple(merged)
