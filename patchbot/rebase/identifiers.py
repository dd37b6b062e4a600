"""Whether the checksums and the commit that someone wrote into a recipe are those of the release that is checked."""

from contextlib import suppress

from patchbot.errors import PatchbotError
from patchbot.recipes.origin import url_template
from patchbot.recipes.protocol import Identifier, Recipe, Resumable
from patchbot.series import Series
from patchbot.upstream import Upstream


def wrong_identifiers(
    recipe: Resumable, series: Series, before: Recipe | None, former: str, upstream: Upstream
) -> dict[Identifier, str]:
    """Each with a sentence. `before` is the recipe ahead of its move from `former`."""
    version = series.version

    def is_same_source(now: Identifier) -> bool:
        """Where patchbot has the release from another address than the build, the two must have agreed before."""
        archive = None if now.is_commit else upstream.release_download(version)
        if (archive.url if archive else series.upstream.git) in now.addresses:
            return True
        if not isinstance(before, Resumable):
            return False
        alike = (one for one in before.identifiers() if _source(one, former) == _source(now, version))
        return any(_fits(one, _true_values(one, former, upstream)) for one in alike)

    return {
        one: f"{one.where}: this {one.kind} is not the one of {version} as it was checked, which is {true[0]}."
        for one in recipe.identifiers()
        if (true := _true_values(one, version, upstream)) and not _fits(one, true) and is_same_source(one)
    }


def _true_values(identifier: Identifier, version: str, upstream: Upstream) -> list[str]:
    """Empty where patchbot has the release in another form. An annotated tag's id serves as its commit."""
    with suppress(PatchbotError):  # Carrying reports a release that cannot be read.
        if identifier.is_commit:
            return list(filter(None, [upstream.commit(version), upstream.tag_id(version)]))
        if (archive := upstream.release_download(version)) and identifier.kind in archive.digests:
            return [archive.digests[identifier.kind]]
    return []


def _fits(identifier: Identifier, true_values: list[str]) -> bool:
    values = tuple(value.lower() for value in identifier.values)
    return any(true.startswith(values) if identifier.is_commit else true in values for true in true_values)


def _source(identifier: Identifier, version: str) -> list[str]:
    return [identifier.kind, *(url_template(address, version) for address in identifier.addresses)]
