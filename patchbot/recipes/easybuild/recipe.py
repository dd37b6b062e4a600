"""One package's easyconfigs: the series that its variants share, and its bump."""

from collections.abc import Sequence

from msgspec import Struct

from patchbot.errors import UsageError
from patchbot.recipes.easybuild.easyconfig import Easyconfig
from patchbot.recipes.easybuild.reading import Variant, read_variant
from patchbot.recipes.easybuild.rewriting import rewrite_variants
from patchbot.recipes.origin import choose_upstream
from patchbot.recipes.protocol import Bump, Rewrite
from patchbot.series import Patch, Series
from patchbot.settings import SeriesSettings
from patchbot.tree import Tree

SUBJECT = "{name} v{new}"


class EasyBuildRecipe(Struct, frozen=True):
    path: str
    series: Series
    tree: Tree
    variants: Sequence[Variant]

    def rewrite(self, bump: Bump) -> Rewrite:
        return rewrite_variants(self.tree, self.series, self.variants, bump)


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
    if any(tuple(variant.patches.values()) != patches for variant in variants):
        notes.append("The variants list different patches, which were checked together as one series.")
    # Easyconfigs share their patches, so a copy with other line numbers would only be one more to look after.
    series = Series(name, first.config.version, upstream, patches, renumber=False, notes=tuple(notes), subject=SUBJECT)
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
