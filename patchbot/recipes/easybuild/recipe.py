"""One package's easyconfigs: the series that its variants share, and its bump."""

from collections.abc import Iterator, Sequence

from msgspec import Struct, structs

from patchbot.errors import UsageError
from patchbot.recipes.core.builds import differing_builds
from patchbot.recipes.core.draft import Draft
from patchbot.recipes.core.resuming import resumed
from patchbot.recipes.easybuild import checksums
from patchbot.recipes.easybuild.easyconfig import Easyconfig
from patchbot.recipes.easybuild.reading import Variant, read_variant
from patchbot.recipes.easybuild.rewriting import rewrite_variants
from patchbot.recipes.fetching import DIGEST
from patchbot.recipes.origin import choose_upstream
from patchbot.recipes.protocol import Bump, Identifier, Recipe, Rewrite
from patchbot.series import Patch, Series
from patchbot.settings import SeriesSettings
from patchbot.tree import Tree

SUBJECT = "{name} v{new}"
SHA256_LENGTH = 64


class EasyBuildRecipe(Struct, frozen=True):
    path: str
    series: Series
    tree: Tree
    variants: Sequence[Variant]
    entry: SeriesSettings

    def rewrite(self, bump: Bump) -> Rewrite:
        return rewrite_variants(self.tree, self.series, self.variants, bump)

    def identifiers(self) -> Iterator[Identifier]:
        for variant in self.variants:
            digests = tuple(sorted(_source_digests(variant)))
            for source in variant.part.sources()[:1]:
                if {*map(len, digests)} == {SHA256_LENGTH} and not source.repository:
                    yield Identifier("sha256", digests, variant.config.text.path, source.urls)

    def resume(self, former: str, before: Recipe | None, bump: Bump) -> Recipe | None:
        """A copy for the new version is made anew. An easyconfig that was edited in place gets its version back."""
        if isinstance(before, EasyBuildRecipe):
            old = {digest for variant in before.variants for digest in _source_digests(variant)}
        else:
            old = set(archive.digests.values() if (archive := bump.downloads.release_download(former)) else ())
        if not (stale := [variant for variant in self.variants if old & _source_digests(variant)]):
            return None
        undo = Draft(self.tree)
        configs = [variant.at_version(former) for variant in stale]
        for variant, config in zip(stale, configs, strict=True):
            is_copy = config.text.path == variant.config.conventional_path
            undo.write(config.text.path, None if is_copy else config.text.replace())
        entry = structs.replace(self.entry, upstream=self.series.upstream)
        rewound = read_recipe(undo.tree(), self.series.name, configs, entry)
        return resumed(self, rewound, undo, [f"The checksum in {config.text.path}" for config in configs], bump)


def read_recipe(tree: Tree, name: str, configs: Sequence[Easyconfig], entry: SeriesSettings) -> EasyBuildRecipe:
    first, *others = sorted((read_variant(tree, c, entry.strip) for c in configs), key=lambda v: -len(v.patches))
    if not (first.patches or first.index or first.part.listed("sources")):
        unchecked = f" Not checked: {', '.join(first.unchecked)}." if first.unchecked else ""
        raise UsageError(f"{first.config.text.path} has no source that goes by its version.{unchecked}")
    upstream = choose_upstream(entry.upstream, first.upstream)
    variants = [first, *(other for other in others if _origin(other) == _origin(first))]
    left_out = [other.config.text.path for other in others if _origin(other) != _origin(first)]
    notes = [f"Left out, for it has another source: {path}." for path in left_out]
    notes += dict.fromkeys(f"Not checked: {unchecked}." for variant in variants for unchecked in variant.unchecked)
    patches = _merged([list(variant.patches.values()) for variant in variants])
    lists = ([patch.name for patch in variant.patches.values()] for variant in variants)
    builds = differing_builds(patches, lists, first.config.text.path)
    # Easyconfigs share their patches, so a copy with other line numbers would only be one more to look after.
    series = Series(
        name,
        first.config.version,
        upstream,
        patches,
        renumber=False,
        notes=tuple(notes),
        subject=SUBJECT,
        builds=builds,
    )
    return EasyBuildRecipe(first.config.text.path, series, tree, variants, entry)


def _source_digests(variant: Variant) -> set[str]:
    return set(DIGEST.findall(str(checksums.values(variant.part)[:1])))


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
